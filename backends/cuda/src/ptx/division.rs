//! Unsigned division by a constant, as a multiplication (Granlund and Montgomery, 1994). `ptxas` does not do this,
//! and index arithmetic is full of such divisions.

use xlift_gpu::ir::Type;

use super::select::Selector;
use super::tree::{Opcode, Register, Suffix, Value};

impl Selector<'_> {
    /// The divisor is at least 2.
    pub fn divide_unsigned(&mut self, result: Register, dividend: Value, divisor: u64) {
        let (ty, suffix) = (result.class, Suffix::unsigned(result.class));
        let shift = (divisor - 1).ilog2();
        if divisor.is_power_of_two() {
            return self.emit(Opcode::Shr, suffix, result, &[dividend, amount(shift + 1)]);
        }
        let (scale, divisor) = (1u128 << (ty.bits() + shift), u128::from(divisor));
        let mut step = |opcode, a: Value, b: Value| Value::from(self.compute(opcode, suffix, ty, &[a, b]));
        let scaled = if scale.next_multiple_of(divisor) - scale <= 1 << shift {
            step(Opcode::MulHigh, dividend, low_bits(ty, scale.div_ceil(divisor)))
        } else {
            // The reciprocal needs one bit more than a register has. That bit adds the dividend.
            let excess = ((2 << shift) - divisor) << ty.bits();
            let high = step(Opcode::MulHigh, dividend, low_bits(ty, excess / divisor + 1));
            let gap = step(Opcode::Sub, dividend, high);
            let half = step(Opcode::Shr, gap, amount(1));
            step(Opcode::Add, high, half)
        };
        self.emit(Opcode::Shr, suffix, result, &[scaled, amount(shift)]);
    }
}

fn amount(bits: u32) -> Value {
    Value::Constant(Type::I32, bits.into())
}

fn low_bits(ty: Type, number: u128) -> Value {
    Value::Constant(ty, number as u64 & ty.all_ones())
}
