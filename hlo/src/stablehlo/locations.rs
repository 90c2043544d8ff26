//! MLIR's locations, which form a graph, flattened to a name and a stack.

use std::sync::Arc;

use crate::{Location, Position};

/// Names a location.
#[derive(Clone, Copy)]
pub struct LocationId(usize);

impl LocationId {
    pub const UNKNOWN: Self = Self(0);
}

/// One of MLIR's locations, in terms of others.
pub enum Node {
    Leaf(Location),
    Alias(LocationId),
    Named(Arc<str>, LocationId),
    /// The callee, then the caller.
    CallSite([LocationId; 2]),
    Fused(Vec<LocationId>),
}

impl Node {
    fn parts(&self) -> &[LocationId] {
        match self {
            Self::Leaf(_) => &[],
            Self::Alias(part) | Self::Named(_, part) => std::slice::from_ref(part),
            Self::CallSite(parts) => parts,
            Self::Fused(parts) => parts,
        }
    }

    fn flatten(&self, known: &Locations) -> Location {
        match self {
            Self::Leaf(location) => location.clone(),
            Self::Alias(target) => known.get(*target).clone(),
            Self::Named(name, inner) => {
                let inner = known.get(*inner);
                let name = if is_op_type(name) { inner.name.as_ref().unwrap_or(name) } else { name };
                Location { name: Some(name.clone()), stack: inner.stack.clone() }
            }
            Self::CallSite(parts) => {
                let [callee, caller] = parts.map(|part| known.get(part));
                let stack = match (&callee.stack, &caller.stack) {
                    (Some(inner), Some(outer)) => {
                        Some(inner.iter().chain(&**outer).take(Location::MAX_FRAMES).cloned().collect())
                    }
                    (inner, outer) => inner.as_ref().or(outer.as_ref()).cloned(),
                };
                Location { name: callee.name.clone(), stack }
            }
            Self::Fused(parts) => {
                let parts = parts.iter().map(|&part| known.get(part));
                let name = parts.clone().filter_map(|part| part.name.as_ref()).min_by_key(|name| is_op_type(name));
                Location { name: name.cloned(), stack: parts.clone().find_map(|part| part.stack.clone()) }
            }
        }
    }
}

/// Frameworks put an op's type, such as `reduce:`, beside its fuller name.
fn is_op_type(name: &str) -> bool {
    name.ends_with(':')
}

/// The locations of a program while it is being read. A node may refer to a later one.
pub struct LocationGraph {
    nodes: Vec<Node>,
}

impl LocationGraph {
    pub fn new() -> Self {
        Self { nodes: vec![Node::Leaf(Location::default())] }
    }

    pub fn add(&mut self, node: Node) -> LocationId {
        self.nodes.push(node);
        LocationId(self.nodes.len() - 1)
    }

    pub fn add_position(&mut self, position: Position) -> LocationId {
        self.add(Node::Leaf(Location::at(position)))
    }

    pub fn replace(&mut self, id: LocationId, node: Node) {
        self.nodes[id.0] = node;
    }

    /// Flattens each node once, after its parts. A node that contains itself finds an unknown location there.
    pub fn flatten(self) -> Locations {
        let mut flat = Locations { all: vec![Location::default(); self.nodes.len()], name_files: false };
        let mut entered = vec![false; self.nodes.len()];
        let mut path = Vec::new();
        for root in 0..self.nodes.len() {
            let mut next = Some(root);
            loop {
                if let Some(node) = next.filter(|&node| !std::mem::replace(&mut entered[node], true)) {
                    path.push((node, self.nodes[node].parts().iter()));
                }
                let Some((node, parts)) = path.last_mut() else { break };
                next = parts.next().map(|part| part.0);
                if next.is_none() {
                    flat.all[*node] = self.nodes[*node].flatten(&flat);
                    path.pop();
                }
            }
        }
        flat.name_files = flat.all.iter().any(|location| location.stack.is_some());
        flat
    }
}

/// The locations of a program.
pub struct Locations {
    all: Vec<Location>,
    /// Whether any has a position.
    pub name_files: bool,
}

impl Locations {
    pub fn get(&self, id: LocationId) -> &Location {
        &self.all[id.0]
    }
}
