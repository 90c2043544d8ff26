//! Finding what each instruction refers to, and an order in which each comes after all of that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Inside, Node, Source};
use crate::{Result, Shape};

/// What an instruction refers to, by name.
#[derive(Default)]
pub struct References<'s> {
    pub operands: SmallVec<[&'s str; 4]>,
    /// The operands that are written with their shapes.
    pub shapes: Vec<(&'s str, Shape)>,
    pub predecessors: Vec<&'s str>,
}

type Indices = SmallVec<[usize; 4]>;

/// Sets the operands of the nodes, and returns their order: that of the text, but for those that are needed earlier.
pub fn resolve(source: &Source, nodes: &mut [Node], references: &[References]) -> Result<Vec<usize>> {
    let mut indices = FxHashMap::with_capacity_and_hasher(nodes.len(), Default::default());
    for (index, &Node { name, .. }) in nodes.iter().enumerate() {
        if indices.insert(name, index).is_some() {
            return Err(source.error(name, format!("the instruction `{name}` is already defined")));
        }
    }
    let find = |name: &&str| {
        let missing = || source.error(name, format!("this computation has no instruction `{name}`"));
        indices.get(name).copied().ok_or_else(missing)
    };
    let mut needs: Vec<Indices> = Vec::with_capacity(nodes.len());
    for (index, References { operands, shapes, predecessors }) in references.iter().enumerate() {
        needs.push(operands.iter().chain(predecessors).map(find).collect::<Result<_>>()?);
        nodes[index].operands = needs[index][..operands.len()].into();
        for (name, written) in shapes {
            let declared = &nodes[find(name)?].shape;
            if !written.agrees_with(declared) {
                return Err(source.error(name, format!("`{name}` is {declared}, not {written}")));
            }
        }
    }
    for pair in parameters(source, nodes)?.windows(2) {
        needs[pair[1]].push(pair[0]);
    }
    post_order(&needs).map_err(|index| {
        let name = nodes[index].name;
        source.error(name, format!("`{name}` depends on itself"))
    })
}

/// The parameters, by number.
fn parameters(source: &Source, nodes: &[Node]) -> Result<Vec<usize>> {
    let numbered = |(index, node): (usize, &Node)| match node.inside {
        Inside::Number(number) => Some((number, index)),
        _ => None,
    };
    let mut parameters: Vec<_> = nodes.iter().enumerate().filter_map(numbered).collect();
    parameters.sort_unstable();
    let check = |(expected, (number, index)): (usize, (usize, usize))| match number.cmp(&expected) {
        std::cmp::Ordering::Equal => Ok(index),
        std::cmp::Ordering::Less => Err(source.error(nodes[index].name, format!("parameter {number} is given twice"))),
        std::cmp::Ordering::Greater => {
            Err(source.error(nodes[index].name, format!("there is a parameter {number}, but no parameter {expected}")))
        }
    };
    parameters.into_iter().enumerate().map(check).collect()
}

/// Each index after all that it needs, or an index on a cycle.
fn post_order(needs: &[Indices]) -> Result<Vec<usize>, usize> {
    #[derive(Clone, Copy)]
    enum State {
        New,
        Open,
        Placed,
    }
    let (mut states, mut order) = (vec![State::New; needs.len()], Vec::with_capacity(needs.len()));
    // Each index is taken twice: to be opened, and again when all that it needs is placed.
    let mut pending: Vec<_> = (0..needs.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = pending.pop() {
        match (states[index], is_ready) {
            (State::Placed, _) => {}
            (State::Open, false) => return Err(index),
            (State::Open, true) => {
                states[index] = State::Placed;
                order.push(index);
            }
            (State::New, _) => {
                states[index] = State::Open;
                pending.push((index, true));
                pending.extend(needs[index].iter().rev().map(|&need| (need, false)));
            }
        }
    }
    Ok(order)
}
