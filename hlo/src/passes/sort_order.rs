//! Recognises the comparators that order by keys.

use rustc_hash::FxHashMap;

use super::rewrite::{Ids, with_operands};
use crate::op::{BinaryOp, Direction};
use crate::{Computation, ElementType, Id, Instruction, Op};

/// How many leading operands a sort orders by, when its comparator is in canonical form: those operands are `u32` or
/// `u64` keys, ascending, with the first the most significant.
pub fn sort_key_count(comparator: &Computation) -> Option<usize> {
    let keys = sort_keys(comparator)?;
    let is_canonical = |(position, key): (usize, &Key)| {
        comparator.parameters().get(2 * position) == Some(&key.value)
            && matches!(comparator[key.value].array().element, ElementType::U32 | ElementType::U64)
            && !key.descending
    };
    keys.iter().enumerate().all(is_canonical).then_some(keys.len())
}

/// One term of a lexicographic order.
pub(super) struct Key {
    /// The comparator's instruction that computes the key of the first element.
    pub value: Id,
    pub descending: bool,
    /// Whether a float key is compared in total order.
    pub total_order: bool,
}

/// The keys of a comparator of the form `f(a) < f(b) || (f(a) == f(b) && ...)`, most significant first.
pub(super) fn sort_keys(comparator: &Computation) -> Option<Vec<Key>> {
    if comparator.has_effects() {
        return None;
    }
    let reader = Reader { comparator, mirrors: mirrors(comparator) };
    let mut keys = Vec::new();
    let mut order = comparator.root();
    loop {
        if let Some(last) = reader.strict_order(order) {
            keys.push(last);
            return Some(keys);
        }
        let (key, rest) = reader.either_way(order, BinaryOp::Or).find_map(|(first, tie)| {
            let key = reader.strict_order(first)?;
            let (_, rest) = reader.either_way(tie, BinaryOp::And).find(|&(test, _)| reader.is_tie(test, &key))?;
            Some((key, rest))
        })?;
        keys.push(key);
        order = rest;
    }
}

/// For each instruction that reads only the first element, the one that computes the same of the second.
fn mirrors(comparator: &Computation) -> Vec<Option<Id>> {
    let ids: FxHashMap<&Instruction, Id> = comparator.iter().map(|(id, instruction)| (instruction, id)).collect();
    let mut mirrors: Vec<Option<Id>> = Vec::new();
    for instruction in comparator.instructions() {
        mirrors.push(match instruction.op {
            Op::Parameter { number, .. } if number % 2 == 0 => comparator.parameters().get(number + 1).copied(),
            Op::Parameter { .. } => None,
            _ => {
                let operands: Option<Ids> = instruction.operands.iter().map(|id| mirrors[id.index()]).collect();
                operands.and_then(|operands| ids.get(&with_operands(instruction, operands)).copied())
            }
        });
    }
    mirrors
}

struct Reader<'a> {
    comparator: &'a Computation,
    mirrors: Vec<Option<Id>>,
}

impl Reader<'_> {
    /// The operands of `id` in both orders, if it is an `op`.
    fn either_way(&self, id: Id, op: BinaryOp) -> impl Iterator<Item = (Id, Id)> {
        let Instruction { op: found, operands, .. } = &self.comparator[id];
        (*found == Op::Binary(op))
            .then(|| [(operands[0], operands[1]), (operands[1], operands[0])])
            .into_iter()
            .flatten()
    }

    /// The relation and key of a comparison between `f(a)` and `f(b)`.
    fn comparison(&self, id: Id) -> Option<(Direction, Key)> {
        let Instruction { op: Op::Compare(comparison), operands, .. } = &self.comparator[id] else { return None };
        let swapped = self.mirrors[operands[0].index()] != Some(operands[1]);
        let (value, other) = (operands[usize::from(swapped)], operands[usize::from(!swapped)]);
        let descending = swapped != (comparison.direction == Direction::Gt);
        let key = Key { value, descending, total_order: comparison.total_order };
        (self.mirrors[value.index()] == Some(other)).then_some((comparison.direction, key))
    }

    fn strict_order(&self, id: Id) -> Option<Key> {
        let (direction, key) = self.comparison(id)?;
        matches!(direction, Direction::Lt | Direction::Gt).then_some(key)
    }

    fn is_tie(&self, id: Id, key: &Key) -> bool {
        self.comparison(id).is_some_and(|(direction, tested)| {
            direction == Direction::Eq && tested.value == key.value && tested.total_order == key.total_order
        })
    }
}
