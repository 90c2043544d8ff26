//! What HLO's elementwise ops mean, in kernel IR.
//!
//! In a register, a `pred` is a `Bool`. An integer of up to 32 bits is an `I32`, extended with its sign if it has one
//! and otherwise with zeros. A float of under 32 bits is an `F32` that its own type can hold.

mod compare;
mod convert;
mod division;
mod float;
mod integer;
mod narrow_float;
mod primitive;
#[cfg(test)]
mod tests;

use xlift_hlo::op::BinaryOp;
use xlift_hlo::{ElementType, Op};

pub use self::primitive::Primitive;
use crate::kernel::{Graph, Type, Value};
use crate::math::build;

/// The type in which an element is computed.
pub fn register_type(element: ElementType) -> Type {
    match element {
        ElementType::Pred => Type::Bool,
        ElementType::S64 | ElementType::U64 => Type::I64,
        ElementType::F64 => Type::F64,
        _ if element.is_float() => Type::F32,
        _ => Type::I32,
    }
}

/// The type in which an element is loaded and stored.
pub fn stored_type(element: ElementType) -> Type {
    if element.bits() < 32 { Type::I32 } else { register_type(element) }
}

/// Turns what a load gives into an element in a register.
pub fn decode(graph: &mut Graph, element: ElementType, loaded: Value) -> Value {
    build(graph, [loaded], |[loaded]| if element.is_integer() { loaded } else { convert::from_bits(element, loaded) })
}

/// Turns an element in a register into what a store takes, which keeps only the low bits.
pub fn encode(graph: &mut Graph, element: ElementType, value: Value) -> Value {
    build(graph, [value], |[x]| match element.bits() {
        32.. => x,
        _ if element.is_integer() => integer::unwrapped(element, x),
        _ => convert::to_bits(element, x),
    })
}

/// An element in a register, from its bits in a literal.
pub fn constant(graph: &mut Graph, element: ElementType, bits: u64) -> Value {
    let bits = graph.constant(stored_type(element), bits);
    build(graph, [bits], |[bits]| convert::from_bits(element, bits))
}

/// [`Op::Convert`].
pub fn convert(graph: &mut Graph, from: ElementType, to: ElementType, value: Value) -> Value {
    build(graph, [value], |[x]| convert::convert(from, to, x))
}

/// [`Op::Binary`]. A reduction's accumulator goes in `a`, from which the chain to the result is shortest.
pub fn binary(graph: &mut Graph, op: BinaryOp, element: ElementType, a: Value, b: Value) -> Value {
    let formula = if element.is_float() { float::binary } else { integer::binary };
    build(graph, [a, b], |[a, b]| formula(op, element, a, b))
}

/// An elementwise op, whose last operand has the type `element`. A bitcast keeps the width.
///
/// # Panics
///
/// If the op is not elementwise, or shape inference would reject it.
pub fn apply(graph: &mut Graph, op: &Op, element: ElementType, operands: &[Value]) -> Value {
    match (op, operands) {
        (&Op::Unary(op), &[x]) if element.is_float() => build(graph, [x], |[x]| float::unary(op, element, x)),
        (&Op::Unary(op), &[x]) => build(graph, [x], |[x]| integer::unary(op, element, x)),
        (&Op::Binary(op), &[a, b]) => binary(graph, op, element, a, b),
        (Op::Fma, &[a, b, c]) => build(graph, [a, b, c], |operands| float::multiply_add(element, operands)),
        (&Op::Compare(how), &[a, b]) => build(graph, [a, b], |[a, b]| compare::compare(how, element, a, b)),
        (Op::Select, &[condition, a, b]) => graph.select(condition, a, b),
        (Op::Clamp, &[low, x, high]) => {
            let raised = binary(graph, BinaryOp::Maximum, element, x, low);
            binary(graph, BinaryOp::Minimum, element, raised, high)
        }
        (&Op::Convert(to), &[x]) => convert(graph, element, to, x),
        (&Op::Bitcast(to), &[x]) if to.bits() == element.bits() => {
            build(graph, [x], |[x]| convert::from_bits(to, convert::to_bits(element, x)))
        }
        _ => unreachable!("{} of {} operands is not elementwise", op.name(), operands.len()),
    }
}
