//! Arithmetic in vector registers. A scalar takes the same instructions, and ignores all lanes but the first.

use xlift_codegen::kernel::Type::{self, I32, I64};
use xlift_codegen::kernel::{Binary, Conversion, Relation, Unary};

use super::{Selector, Value};
use crate::wide::instructions::{self, Packed};
use crate::wide::machine::{Arg, Form, Width};

impl Selector<'_> {
    /// Adds `instruction result, a, b, last`. Its lanes have the width of `ty`, or else `b` is no splat.
    pub(super) fn ordered(&mut self, instruction: Packed, ty: Type, a: Value, b: Value, last: Arg) -> Value {
        let sources = [self.in_vector(ty, a).into(), self.vector_or_splat(ty, b), last];
        self.plain(self.code(instruction), self.width, 1, &sources).into()
    }

    pub(super) fn commutative(&mut self, instruction: Packed, ty: Type, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.vector_or_splat(ty, value));
        let (a, b) = if matches!(a, Arg::View(_)) { (a, b) } else { (b, a) };
        let a = self.in_variable(a, self.width);
        self.op(Form::Commutative(self.code(instruction)), self.width, &[a.into(), b]).into()
    }

    pub(super) fn packed_unary(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        // Bit 3 of a rounding mode hides the inexact exception.
        let mode = match op {
            Unary::Sqrt => Arg::None,
            Unary::Nearest => Arg::byte(8),
            Unary::Floor => Arg::byte(9),
            Unary::Ceil => Arg::byte(10),
            Unary::Trunc => Arg::byte(11),
        };
        let source = self.vector(ty, a);
        self.plain(self.code(instructions::unary(op, ty)), self.width, 0, &[source, mode]).into()
    }

    pub(super) fn packed_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Value {
        use Binary::*;
        let (shift, instruction) = (instructions::shift_by_constant(op, ty), instructions::binary(op, ty));
        if let (true, Value::Constant(amount)) = (shift.exists(self.encoding), b) {
            let sources = [self.in_vector(ty, a).into(), Arg::byte(amount.min(64) as u8)];
            return self.op(Form::Plain(self.code(shift), None), self.width, &sources).into();
        }
        if let Some(result) = self.mask_logic(op, ty, a, b).or_else(|| self.binary_on_cell(op, ty, a, b)) {
            return result;
        }
        match (op, instruction.exists(self.encoding)) {
            (Add | Mul | And | Or | Xor, true) => self.commutative(instruction, ty, a, b),
            (_, true) => self.ordered(instruction, ty, a, b, Arg::None),
            (Greater | Lesser, false) => {
                let (low, high) = if op == Greater { (b, a) } else { (a, b) };
                let picks_first = self.packed_compare(Relation::Lt, ty, low, high);
                self.packed_select(ty, picks_first, a, b)
            }
            // Flipping a negative number before and after turns the zeros that are shifted in into ones.
            (Sar, false) => {
                let negative = self.packed_compare(Relation::Lt, ty, a, Value::Constant(0));
                let flipped = self.packed_binary(Xor, ty, a, negative);
                let shifted = self.packed_binary(Shr, ty, flipped, b);
                self.packed_binary(Xor, ty, shifted, negative)
            }
            (_, false) => self.divide(op, ty, a, b),
        }
    }

    /// An op on scalar floats that reads one of them straight from memory.
    fn binary_on_cell(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (a, cell) = match (a, b) {
            (_, Value::Cell(cell)) => (a, cell),
            (Value::Cell(cell), Value::Var(_)) if op != Binary::Sub => (b, cell),
            _ => return None,
        };
        let code = instructions::binary_on_cell(op, ty, self.encoding)?;
        let sources = [self.in_vector(ty, a).into(), cell.into()];
        Some(self.plain(code, Width::Xmm, 1, &sources).into())
    }

    /// The sources of an op that may have any one of them at an address.
    pub(super) fn three_sources(&mut self, ty: Type, operands: [Value; 3]) -> [Arg; 3] {
        let mut addressed = false;
        operands.map(|operand| {
            let source = self.vector_or_splat(ty, operand);
            let is_second = source.is_addressed() && std::mem::replace(&mut addressed, true);
            if is_second { self.in_variable(source, self.width).into() } else { source }
        })
    }

    pub(super) fn multiply_add(&mut self, ty: Type, operands: [Value; 3]) -> Value {
        let sources = self.three_sources(ty, operands);
        self.op(Form::MulAdd(ty), self.width, &sources).into()
    }

    pub(super) fn packed_convert(&mut self, conversion: Conversion, from: Type, to: Type, a: Value) -> Value {
        let lanes = self.lanes.min(self.lane_count(from));
        let [source_width, width] = [from, to].map(|ty| Width::of_lanes(ty, lanes));
        let instruction = instructions::convert(conversion, from, to);
        if (from, to) == (I64, I32) {
            let a = self.on_lanes(from, lanes, |this| this.in_vector(from, a).into());
            return self.shuffle(to, a, a, &[0, 2, 4, 6, 8, 10, 12, 14][..lanes]);
        }
        if !instruction.exists(self.encoding) {
            return self.convert_longs(from, to, a);
        }
        let source = self.on_lanes(from, lanes, |this| this.vector(from, a));
        self.plain(instruction.code(self.encoding, source_width.max(width)), width, 0, &[source]).into()
    }
}
