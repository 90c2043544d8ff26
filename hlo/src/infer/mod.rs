//! The shape of each op's result.
//!
//! Inference checks every rule that an op has, without overflow, so code that receives an instruction may index by
//! its attributes and multiply its sizes unchecked. A computed result is always in device memory, and an operand may
//! be in either space.

/// Returns the formatted reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err(format!($($reason)+));
        }
    };
}

mod bounded;
mod communication;
mod control;
mod elementwise;
mod indexing;
mod movement;
mod numerical;
mod product;
mod reduction;
mod rules;
#[cfg(test)]
mod tests;
mod window;

use rules::{all_arrays, arrays, check_shape, exactly};

use crate::{ArrayShape, Computation, Op, Shape};

/// A value, or a sentence that names the broken rule.
type Checked<T = ()> = Result<T, String>;

/// The shape of `op` applied to `operands`, or the rule that they break.
pub(crate) fn infer(op: &Op, operands: &[&Shape]) -> Checked<Shape> {
    let limit = Computation::MAX_DEPTH;
    require!(op.callees().iter().all(|callee| callee.depth() < limit), "calls are nested more than {limit} deep");
    let shape = result_shape(op, operands)?;
    check_shape(&shape)?;
    bounded::with_bounds(op, operands, shape)
}

/// [`infer`], for operands that are arrays.
pub(crate) fn infer_arrays(op: &Op, operands: impl IntoIterator<Item = ArrayShape>) -> Checked<Shape> {
    let shapes: Vec<Shape> = operands.into_iter().map(Shape::from).collect();
    infer(op, &shapes.iter().collect::<Vec<_>>())
}

fn result_shape(op: &Op, operands: &[&Shape]) -> Checked<Shape> {
    let only = || arrays(operands).map(|[x]| x);
    let array: ArrayShape = match op {
        Op::Parameter { shape, .. } => return exactly(operands).map(|[]| shape.clone()),
        Op::Constant(literal) => exactly(operands).map(|[]| literal.shape().clone())?,
        Op::Iota { shape, dimension } => exactly(operands).and_then(|[]| movement::iota(shape, *dimension))?,

        Op::Unary(op) => elementwise::unary(*op, only()?)?,
        Op::Binary(op) => elementwise::binary(*op, arrays(operands)?)?,
        Op::Compare(comparison) => elementwise::compare(*comparison, arrays(operands)?)?,
        Op::Select => elementwise::select(arrays(operands)?)?,
        Op::Clamp => elementwise::common(&arrays::<3>(operands)?)?,
        Op::Fma => elementwise::floats(&arrays::<3>(operands)?)?,
        Op::Complex => elementwise::complex(arrays(operands)?)?,
        Op::ReducePrecision { exponent_bits, .. } => elementwise::reduce_precision(only()?, *exponent_bits)?,
        Op::Convert(element) => ArrayShape::new(*element, &only()?.dims),
        Op::Bitcast(element) => elementwise::bitcast(only()?, *element)?,

        Op::Broadcast { sizes, dimensions } => movement::broadcast(only()?, sizes, dimensions)?,
        Op::Reshape(sizes) => movement::reshape(only()?, sizes)?,
        Op::Transpose(permutation) => movement::transpose(only()?, permutation)?,
        Op::Reverse(dimensions) => movement::reverse(only()?, dimensions)?,
        Op::Slice(ranges) => movement::slice(only()?, ranges)?,
        Op::Concatenate(dimension) => movement::concatenate(&all_arrays(operands)?, *dimension)?,
        Op::Pad(padding) => movement::pad(arrays(operands)?, padding)?,
        Op::DynamicSlice(sizes) => indexing::dynamic_slice(&all_arrays(operands)?, sizes)?,
        Op::DynamicUpdateSlice => indexing::dynamic_update_slice(&all_arrays(operands)?)?,
        Op::Gather { dimensions, slice_sizes } => indexing::gather(arrays(operands)?, dimensions, slice_sizes)?,
        Op::Scatter { dimensions, combiner } => return indexing::scatter(&all_arrays(operands)?, dimensions, combiner),

        Op::Reduce { dimensions, combiner } => return reduction::reduce(&all_arrays(operands)?, dimensions, combiner),
        Op::ReduceWindow { window, combiner } => {
            return reduction::reduce_window(&all_arrays(operands)?, window, combiner);
        }
        Op::SelectAndScatter { window, select, scatter } => {
            reduction::select_and_scatter(arrays(operands)?, window, select, scatter)?
        }
        Op::Dot(dot) => product::dot(arrays(operands)?, dot)?,
        Op::Convolution(convolution) => product::convolution(arrays(operands)?, convolution)?,
        Op::Sort { dimension, comparator } => return reduction::sort(&all_arrays(operands)?, *dimension, comparator),
        Op::TopK(k) => return reduction::top_k(only()?, *k),

        Op::Fft { kind, lengths } => numerical::fft(only()?, *kind, lengths)?,
        Op::Cholesky { .. } => numerical::square_matrices(only()?)?,
        Op::TriangularSolve(solve) => numerical::triangular_solve(arrays(operands)?, *solve)?,
        Op::RandomBits { algorithm, shape } => return numerical::random_bits(only()?, *algorithm, shape),

        Op::GetDimensionSize(dimension) => bounded::get_dimension_size(only()?, *dimension)?,
        Op::SetDimensionSize(dimension) => bounded::set_dimension_size(arrays(operands)?, *dimension)?,

        Op::CopyTo(space) => ArrayShape { bounded: 0, ..only()?.in_memory(*space) },
        Op::Barrier => {
            let x = only()?;
            require!(x.bounded == 0 && !x.element.is_complex(), "the operand must be real and not bounded");
            x.clone()
        }

        Op::Tuple => return Ok(Shape::tuple(operands.iter().copied().cloned())),
        Op::GetTupleElement(index) => return control::get_tuple_element(exactly(operands)?, *index),
        Op::Call(callee) => return control::call("callee", callee, operands).cloned(),
        Op::While { condition, body } => return control::while_loop(operands, condition, body),
        Op::Conditional(branches) => return control::conditional(operands, branches),
        Op::AfterAll => return control::after_all(operands),
        Op::CustomCall(call) => return Ok(call.result.clone()),
        Op::Communicate(exchange) => return communication::communicate(exchange, operands),
        Op::Fusion(fusion) => return control::fusion(operands, fusion),
    };
    Ok(array.into())
}
