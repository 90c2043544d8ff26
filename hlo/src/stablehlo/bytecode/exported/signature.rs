//! What an export says of its arrays beyond its bytecode: formulas for open sizes, and where each argument is in the
//! pytree. Neither changes how the program runs, so a part that cannot be read is left out.

use std::ops::Range;

use super::{ARGUMENT_TYPES, ARGUMENTS, Exported, Field, Record, SHAPE};
use crate::{Port, Signature, Size};

const ARGUMENT_TREE: Field = (2, "in_tree");
const RESULTS: Field = (5, "out_avals");
const RESULT_TYPES: Field = (23, "out_avals_idxs");
const KIND: Field = (0, "kind");
const CHILDREN: Field = (1, "children");
const KEYS: Field = (2, "children_names");

const LEAF: u8 = 0;
const DICTIONARY: u8 = 4;
const CUSTOM: u8 = 5;

const LONGEST_FORMULA: usize = 256;
/// Nodes can be shared, so a small file could stand for paths of any total length.
const MOST_PATH_BYTES: usize = 1 << 24;

/// An array among the leaves of an argument.
struct Leaf {
    /// The keys that lead to it, as JAX writes them after the argument's name. A custom node does not store its own.
    path: Option<String>,
}

impl Exported<'_> {
    pub fn complete(&self, signature: &mut Signature) {
        let Signature { parameters, results } = signature;
        for (ports, indices, listed) in
            [(&mut *parameters, ARGUMENT_TYPES, ARGUMENTS), (results, RESULT_TYPES, RESULTS)]
        {
            if let Some(types) = self.types(indices, listed).ok().filter(|types| types.len() == ports.len()) {
                ports.iter_mut().zip(types).for_each(|(port, declared)| add_formulas(port, declared));
            }
        }
        if parameters.iter().any(|port| port.name.is_none()) {
            self.name_dropped(parameters);
        }
    }

    /// Names the parameters that the bytecode does not take, after the other leaves of their argument.
    fn name_dropped(&self, parameters: &mut [Port]) -> Option<()> {
        let [positional, keywords] = self.root.get::<Record>(ARGUMENT_TREE).ok()??.children()?.try_into().ok()?;
        let positional =
            positional.1.children()?.into_iter().enumerate().map(|(at, (_, it))| (format!("args[{at}]"), it));
        let keywords =
            keywords.1.children()?.into_iter().map(|(key, it)| (format!("kwargs{}", key.unwrap_or_default()), it));

        let (mut leaves, mut room) = (Vec::new(), MOST_PATH_BYTES);
        let mut arguments: Vec<(String, Range<usize>)> = Vec::new();
        for (name, tree) in positional.chain(keywords) {
            let start = leaves.len();
            tree.gather_leaves(&mut leaves, &mut room)?;
            arguments.push((name, start..leaves.len()));
        }
        (leaves.len() == parameters.len()).then_some(())?;
        for (fallback, range) in arguments {
            let (ports, leaves) = (&mut parameters[range.clone()], &leaves[range]);
            let stem = |(port, leaf): (&Port, &Leaf)| {
                port.name.as_ref()?.strip_suffix(leaf.path.as_ref()?.as_str()).map(str::to_owned)
            };
            let name = ports.iter().zip(leaves).find_map(stem).unwrap_or(fallback);
            for (port, leaf) in ports.iter_mut().zip(leaves).filter(|(port, _)| port.name.is_none()) {
                let length = name.len() + leaf.path.as_ref().map_or(0, String::len);
                room = room.checked_sub(length)?;
                port.name = leaf.path.as_ref().map(|path| format!("{name}{path}"));
            }
        }
        Some(())
    }
}

fn add_formulas(port: &mut Port, declared: Record) {
    let Some(sizes) = port.dims.as_mut().filter(|sizes| sizes.contains(&Size::Open(None))) else { return };
    for (size, formula) in sizes.iter_mut().zip(declared.items::<&[u8]>(SHAPE).unwrap_or_default()) {
        if *size == Size::Open(None) && formula.len() <= LONGEST_FORMULA {
            *size = Size::Open(str::from_utf8(formula).ok().map(str::to_owned));
        }
    }
}

impl Record<'_> {
    /// The children of a node of a pytree, each with the subscript that picks it.
    fn children(self) -> Option<Vec<(Option<String>, Self)>> {
        let (kind, keys) = (self.get(KIND).ok()?.unwrap_or(LEAF), self.items::<&[u8]>(KEYS).ok()?);
        keys.iter().try_fold(MOST_PATH_BYTES, |room, key| room.checked_sub(key.len()))?;
        let subscript = |index: usize| match kind {
            DICTIONARY => keys.get(index).map(|key| format!("['{}']", String::from_utf8_lossy(key))),
            CUSTOM => None,
            _ => Some(format!("[{index}]")),
        };
        Some(self.items(CHILDREN).ok()?.into_iter().enumerate().map(|(at, child)| (subscript(at), child)).collect())
    }

    fn gather_leaves(self, leaves: &mut Vec<Leaf>, room: &mut usize) -> Option<()> {
        let mut pending = vec![(Some(String::new()), self)];
        while let Some((path, node)) = pending.pop() {
            if node.get(KIND).ok()?.unwrap_or(LEAF) == LEAF {
                *room = room.checked_sub(size_of::<Leaf>())?;
                leaves.push(Leaf { path });
                continue;
            }
            for (subscript, child) in node.children()?.into_iter().rev() {
                let length = [&path, &subscript].into_iter().flatten().map(String::len).sum::<usize>();
                *room = room.checked_sub(length + size_of::<Self>())?;
                pending
                    .push((path.as_ref().zip(subscript).map(|(path, subscript)| format!("{path}{subscript}")), child));
            }
        }
        Some(())
    }
}
