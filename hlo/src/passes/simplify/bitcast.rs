//! Expands a `bitcast-convert` between real widths into shifts.

use super::constants::number;
use super::{Rewritten, Simplifier};
use crate::op::BinaryOp;
use crate::{ElementType, Id, Instruction, Op, Result};

impl Simplifier<'_> {
    pub(super) fn expand_bitcast(&mut self, x: Id, to: ElementType) -> Rewritten {
        let from = self.element(x);
        if from.is_complex() || to.is_complex() {
            return self.rename_complex(x, to).map(Some);
        }
        if from.bits() == to.bits() {
            return Ok(None);
        }
        let (bits, word) = (self.bitcast(x, from.integer_like(false))?, to.integer_like(false));
        let words = if from.bits() > to.bits() { self.split_words(bits, word)? } else { self.join_words(bits, word)? };
        self.bitcast(words, to).map(Some)
    }

    /// Between a complex array and its pairs of reals. No other rule sees this, so none makes a complex op or constant.
    fn rename_complex(&mut self, x: Id, to: ElementType) -> Result<Id> {
        match &self.builder[x] {
            Instruction { op: Op::Bitcast(_), operands, .. } if self.element(operands[0]) == to => Ok(operands[0]),
            _ => self.add_verbatim(Op::Bitcast(to), &[x]),
        }
    }

    fn split_words(&mut self, x: Id, narrow: ElementType) -> Result<Id> {
        let (wide, mut dims) = (self.element(x), self.dims(x));
        let outer: Vec<usize> = (0..dims.len()).collect();
        dims.push(wide.bits() / narrow.bits());
        let copies = self.broadcast(x, &dims, &outer)?;
        let part = self.iota(wide, &dims, outer.len())?;
        let shift = self.binary_with(BinaryOp::Multiply, part, narrow.bits() as f64)?;
        let shifted = self.binary(BinaryOp::ShiftRightLogical, copies, shift)?;
        self.convert(shifted, narrow)
    }

    fn join_words(&mut self, x: Id, wide: ElementType) -> Result<Id> {
        let shape = self.shape(x).clone();
        let last = shape.rank() - 1;
        let mut words = self.filled(number(wide, 0.0), &shape.dims[..last])?;
        for position in 0..shape.dims[last] {
            let part = self.slice_along(x, last, position..position + 1)?;
            let part = self.reshape(part, &shape.dims[..last])?;
            let part = self.convert(part, wide)?;
            let part = self.binary_with(BinaryOp::ShiftLeft, part, (position * shape.element.bits()) as f64)?;
            words = self.binary(BinaryOp::Or, words, part)?;
        }
        Ok(words)
    }
}
