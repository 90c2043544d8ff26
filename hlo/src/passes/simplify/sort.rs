//! Brings sorts to the forms that a backend's routines take.

use std::sync::Arc;

use super::emit::is_mappable;
use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, Direction, UnaryOp};
use crate::passes::rewrite::Ids;
use crate::passes::sort_order::{Key, sort_key_count, sort_keys};
use crate::{Computation, ElementKind, ElementType, Id, Op, Result};

/// A type of whole bytes that holds every value of `element`.
fn unpacked(element: ElementType) -> ElementType {
    match element.is_packed() {
        true if element.is_float() => ElementType::F32,
        true => ElementType::U8.integer_like(element.is_signed()),
        false => element,
    }
}

/// A type that holds every value of `element`, and whose bits show their order in the usual way.
fn ordered(element: ElementType) -> ElementType {
    if element.lacks_infinities() { ElementType::F32 } else { unpacked(element) }
}

fn twice<T: Copy>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().flat_map(|item| [item; 2]).collect()
}

impl Simplifier<'_> {
    pub(super) fn expand_sort(
        &mut self,
        operands: &[Id],
        dimension: usize,
        comparator: &Arc<Computation>,
    ) -> Rewritten {
        if self.shape(operands[0]).dims[dimension] == 1 {
            return self.bundle(operands).map(Some);
        }
        if is_mappable(comparator)
            && sort_key_count(comparator).is_none()
            && let Some(keys) = sort_keys(comparator)
        {
            return self.sort_by_keys(operands, dimension, comparator, &keys).map(Some);
        }
        if operands.iter().any(|&operand| self.element(operand).is_packed()) {
            return self.sort_unpacked(operands, dimension, comparator).map(Some);
        }
        if is_mappable(comparator) { self.sort_by_network(operands, dimension, comparator) } else { Ok(None) }
    }

    fn sort_by_keys(
        &mut self,
        operands: &[Id],
        dimension: usize,
        comparator: &Computation,
        keys: &[Key],
    ) -> Result<Id> {
        let values = self.map(comparator, &twice(operands.iter().copied()))?;
        let mut keyed = keys.iter().map(|key| self.unsigned_key(values[key.value], key)).collect::<Result<Ids>>()?;
        keyed.extend_from_slice(operands);
        let elements = twice(keyed.iter().map(|&operand| self.element(operand)));
        let comparator = self.scalar_callee("by_keys", elements, |callee, parameters| {
            let (earlier, last) = parameters[..2 * keys.len()].split_at(2 * keys.len() - 2);
            let mut is_before = callee.compare(Direction::Lt, last[0], last[1])?;
            for pair in earlier.rchunks(2) {
                let is_less = callee.compare(Direction::Lt, pair[0], pair[1])?;
                let is_tie = callee.compare(Direction::Eq, pair[0], pair[1])?;
                let breaks_tie = callee.binary(BinaryOp::And, is_tie, is_before)?;
                is_before = callee.binary(BinaryOp::Or, is_less, breaks_tie)?;
            }
            Ok(Ids::from_slice(&[is_before]))
        })?;
        let sorted = self.add(Op::Sort { dimension, comparator }, &keyed)?;
        let sorted = self.unbundle(sorted)?;
        self.bundle(&sorted[keys.len()..])
    }

    /// A `u32` or `u64` for each of `values`, which ascends in the order that `key` asks for.
    fn unsigned_key(&mut self, values: Id, key: &Key) -> Result<Id> {
        let element = ordered(self.element(values));
        let unsigned = if element.bits() == 64 { ElementType::U64 } else { ElementType::U32 };
        let (signed, top) = (unsigned.integer_like(true), unsigned.bits() - 1);
        let mut bits = self.convert(values, element)?;
        if element.is_float() {
            if !key.total_order {
                // This makes -0 equal to +0.
                bits = self.binary_with(BinaryOp::Add, bits, 0.0)?;
            }
            bits = self.bitcast(bits, element.integer_like(true))?;
            bits = self.convert(bits, signed)?;
            // Negative floats descend as their bits ascend.
            let sign = self.binary_with(BinaryOp::ShiftRightArithmetic, bits, top as f64)?;
            let magnitude = self.binary_with(BinaryOp::ShiftRightLogical, sign, 1.0)?;
            bits = self.binary(BinaryOp::Xor, bits, magnitude)?;
        }
        bits = self.convert(bits, unsigned)?;
        if matches!(element.kind(), ElementKind::Signed | ElementKind::Float) {
            bits = self.binary_with(BinaryOp::Xor, bits, (1u64 << top) as f64)?;
        }
        if key.descending { self.unary(UnaryOp::Not, bits) } else { Ok(bits) }
    }

    fn sort_unpacked(&mut self, operands: &[Id], dimension: usize, comparator: &Computation) -> Result<Id> {
        let elements: Vec<_> = operands.iter().map(|&operand| self.element(operand)).collect();
        let pairs = twice(elements.iter().copied());
        let comparator =
            self.scalar_callee(comparator.name(), pairs.iter().copied().map(unpacked), |callee, parameters| {
                let arguments = callee.convert_each(parameters, &pairs)?;
                callee.inline(comparator, &arguments)
            })?;
        let operands = self.each(operands, |this, operand| this.convert(operand, unpacked(this.element(operand))))?;
        self.convert_results(Op::Sort { dimension, comparator }, &operands, &elements)
    }

    pub(super) fn expand_top_k(&mut self, x: Id, k: usize) -> Rewritten {
        let element = self.element(x);
        if ordered(element) == element {
            return Ok(None);
        }
        let x = self.convert(x, ordered(element))?;
        self.convert_results(Op::TopK(k), &[x], &[element, ElementType::S32]).map(Some)
    }

    fn convert_results(&mut self, op: Op, operands: &[Id], elements: &[ElementType]) -> Result<Id> {
        let results = self.add(op, operands)?;
        let results = self.unbundle(results)?;
        let results = self.convert_each(&results, elements)?;
        self.bundle(&results)
    }

    fn convert_each(&mut self, arrays: &[Id], elements: &[ElementType]) -> Result<Ids> {
        arrays.iter().zip(elements).map(|(&array, &element)| self.convert(array, element)).collect()
    }
}
