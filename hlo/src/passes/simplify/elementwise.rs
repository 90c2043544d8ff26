//! Rules for the ops that work on each element alone.

use smallvec::SmallVec;

use super::constants::{exact_reciprocal, right_absorber, right_identity};
use super::emit::long_dimensions;
use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, Direction, UnaryOp};
use crate::passes::rewrite::Ids;
use crate::{Dims, ElementKind, ElementType, Id, Instruction, Literal, Op};

/// A `bitcast-convert` counts, because one between widths is dealt with before any rule asks.
pub(super) fn is_elementwise(op: &Op) -> bool {
    matches!(
        op,
        Op::Unary(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Select
            | Op::Clamp
            | Op::Fma
            | Op::Convert(_)
            | Op::Bitcast(_)
    )
}

impl Simplifier<'_> {
    pub(super) fn simplify_elementwise(&mut self, instruction: &Instruction) -> Rewritten {
        try_rule!(match (&instruction.op, &instruction.operands[..]) {
            (&Op::Unary(op), &[x]) => self.simplify_unary(op, x),
            (&Op::Binary(op), &[lhs, rhs]) => self.simplify_binary(op, lhs, rhs),
            (&Op::Compare(comparison), &[lhs, rhs]) if lhs == rhs && !self.element(lhs).is_float() => {
                let holds = matches!(comparison.direction, Direction::Eq | Direction::Le | Direction::Ge);
                self.filled(Literal::scalar(holds), &instruction.array().dims).map(Some)
            }
            (Op::Select, &[condition, on_true, on_false]) => self.simplify_select(condition, on_true, on_false),
            (&Op::Convert(element), &[x]) => self.simplify_convert(x, element),
            (&Op::Bitcast(element), &[x]) => self.simplify_bitcast(x, element),
            _ => Ok(None),
        });
        self.compute_before_broadcast(instruction)
    }

    fn simplify_unary(&mut self, op: UnaryOp, x: Id) -> Rewritten {
        use UnaryOp::*;
        let Instruction { op: Op::Unary(inner), operands, .. } = &self.builder[x] else { return Ok(None) };
        match (op, inner) {
            // With no sign, a negation is NaN.
            _ if self.element(x).float_format().is_some_and(|format| !format.is_signed) => Ok(None),
            (Negate, Negate) | (Not, Not) => Ok(Some(operands[0])),
            (Abs, Abs | Negate) => self.unary(Abs, operands[0]).map(Some),
            _ => Ok(None),
        }
    }

    fn simplify_binary(&mut self, op: BinaryOp, lhs: Id, rhs: Id) -> Rewritten {
        use BinaryOp::*;
        if let Some(scalar) = self.splat(rhs) {
            return self.simplify_binary_with(op, [lhs, rhs], &scalar.clone());
        }
        match op {
            _ if op.is_commutative() && self.splat(lhs).is_some() => self.binary(op, rhs, lhs).map(Some),
            And | Or | Maximum | Minimum if lhs == rhs => Ok(Some(lhs)),
            Subtract | Xor if lhs == rhs && !self.element(lhs).is_float() => self.filled_like(lhs, 0.0).map(Some),
            _ => Ok(None),
        }
    }

    /// `rhs` repeats `scalar`.
    fn simplify_binary_with(&mut self, op: BinaryOp, [lhs, rhs]: [Id; 2], scalar: &Literal) -> Rewritten {
        use BinaryOp::*;
        let (element, bits) = (scalar.shape().element, scalar.bits(0));
        let is_unsigned_power = element.kind() == ElementKind::Unsigned && bits.is_power_of_two();
        let id = match op {
            _ if right_identity(op, element) == Some(bits) => lhs,
            _ if right_absorber(op, element) == Some(bits) => rhs,
            ShiftLeft | ShiftRightLogical if bits >= element.bits() as u64 => self.filled_like(lhs, 0.0)?,
            ShiftRightLogical if self.iota_bits(lhs).is_some_and(|used| bits >= used as u64) => {
                self.filled_like(lhs, 0.0)?
            }
            Power if scalar.number(0) == 2.0 => self.binary(Multiply, lhs, lhs)?,
            Divide if is_unsigned_power => self.binary_with(ShiftRightLogical, lhs, bits.ilog2().into())?,
            Remainder if is_unsigned_power => {
                let mask = self.filled(Literal::scalar_from_bits(element, bits - 1), &self.dims(lhs))?;
                self.binary(And, lhs, mask)?
            }
            Divide if element.is_float() => {
                let Some(reciprocal) = exact_reciprocal(scalar) else { return Ok(None) };
                let reciprocal = self.filled(reciprocal, &self.dims(lhs))?;
                self.binary(Multiply, lhs, reciprocal)?
            }
            _ => return Ok(None),
        };
        Ok(Some(id))
    }

    fn simplify_select(&mut self, condition: Id, on_true: Id, on_false: Id) -> Rewritten {
        if let Some(verdict) = self.splat(condition) {
            return Ok(Some(if verdict.bits(0) == 1 { on_true } else { on_false }));
        }
        let condition = &self.builder[condition];
        match condition.op {
            _ if on_true == on_false => Ok(Some(on_true)),
            Op::Unary(UnaryOp::Not) => self.select(condition.operands[0], on_false, on_true).map(Some),
            _ => Ok(None),
        }
    }

    fn simplify_convert(&mut self, x: Id, element: ElementType) -> Rewritten {
        let Instruction { op, operands, .. } = &self.builder[x];
        match op {
            _ if self.element(x) == element => Ok(Some(x)),
            Op::Iota { dimension, .. } if self.iota_bits(x).is_some_and(|used| counts_to(element, used)) => {
                self.iota(element, &self.dims(x), *dimension).map(Some)
            }
            Op::Convert(via) if via.holds_every(self.element(operands[0])) => {
                self.convert(operands[0], element).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn simplify_bitcast(&mut self, x: Id, element: ElementType) -> Rewritten {
        let Instruction { op, operands, .. } = &self.builder[x];
        match op {
            _ if self.element(x) == element => Ok(Some(x)),
            Op::Bitcast(_) if !self.element(operands[0]).is_complex() => self.bitcast(operands[0], element).map(Some),
            _ => Ok(None),
        }
    }

    /// How many low bits an integer iota uses, unless it wraps. JAX numbers its random values with a `u64` iota, whose
    /// halves are then a `u32` iota and zero.
    fn iota_bits(&self, id: Id) -> Option<usize> {
        let Op::Iota { shape, dimension } = &self.builder[id].op else { return None };
        let used = shape.dims[*dimension].next_power_of_two().ilog2() as usize;
        counts_to(shape.element, used).then_some(used)
    }

    /// When no operand varies along some dimension, does the work without it.
    fn compute_before_broadcast(&mut self, instruction: &Instruction) -> Rewritten {
        let sources = instruction.operands.iter().map(|&id| self.as_broadcast(id));
        let Some(sources) = sources.collect::<Option<SmallVec<[_; 3]>>>() else { return Ok(None) };
        let shape = instruction.array();
        let varies = |dim: &usize| sources.iter().any(|(_, dimensions)| dimensions.contains(dim));
        let varying: Dims = (0..shape.rank()).filter(varies).collect();
        if varying.len() == shape.rank() {
            return Ok(None);
        }
        let sizes = shape.sizes_of(&varying);
        let mut operands = Ids::new();
        for (source, dimensions) in &sources {
            let mut operand = self.reshape(*source, &shape.sizes_of(dimensions))?;
            if *dimensions != varying {
                let places: Dims = dimensions.iter().map(|dim| varying.partition_point(|other| other < dim)).collect();
                operand = self.broadcast(operand, &sizes, &places)?;
            }
            operands.push(operand);
        }
        let result = self.add(instruction.op.clone(), &operands)?;
        self.broadcast(result, &shape.dims, &varying).map(Some)
    }

    /// The elements that `id` only adds dimensions to, and the dimensions that they run along.
    fn as_broadcast(&self, id: Id) -> Option<(Id, Dims)> {
        let Instruction { op, operands, .. } = &self.builder[id];
        match op {
            Op::Broadcast { dimensions, .. } => Some((operands[0], dimensions.clone())),
            Op::Reshape(sizes) if sizes.iter().filter(|&&size| size != 1).eq(&self.shape(operands[0]).dims) => {
                Some((operands[0], long_dimensions(sizes)))
            }
            Op::Constant(literal) if literal.shape().elements() == 1 => Some((id, Dims::new())),
            _ => None,
        }
    }
}

/// Whether `element` is an integer type that holds every count of so many bits.
fn counts_to(element: ElementType, bits: usize) -> bool {
    element.is_integer() && bits + usize::from(element.is_signed()) <= element.bits()
}
