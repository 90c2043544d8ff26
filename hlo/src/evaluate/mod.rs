//! The reference evaluator, which defines what ops mean.
//!
//! It is the oracle for the passes and for code generation, so what it repeats of their logic is meant to be repeated.
//! An element is its [`Bits`], so that one routine serves every element type. Nothing checks an index: inference has.

mod bounded;
mod communication;
mod complex;
mod draft;
mod elementwise;
mod float;
mod fourier;
mod function;
mod indexing;
mod integer;
mod movement;
mod product;
mod random;
mod reduction;
mod scalar;
mod sort;
#[cfg(test)]
mod tests;
mod triangular;
mod value;
mod view;

use draft::Draft;
use function::ScalarFunction;
use value::Value;

use crate::infer::infer;
use crate::op::CustomCall;
use crate::{ArrayShape, Computation, Error, Literal, Location, Module, Op, Outside, Result, Shape};

/// The bits of an element of any type, extended with zeros.
type Bits = u128;

/// Runs a module on the arrays of [`Module::parameters`], and returns those of [`Module::results`].
pub fn evaluate(module: &Module, arguments: &[Literal], outside: &dyn Outside) -> Result<Vec<Literal>> {
    let entry = &module.entry;
    let shapes: Vec<_> = entry.parameters().iter().map(|&id| entry[id].shape.clone()).collect();
    let arguments = Value::unflatten(&shapes, arguments, "argument").map_err(Error::InvalidArgument)?;
    Ok(Value::flatten(vec![run(entry, arguments, outside)?]))
}

/// Applies one op to arrays. `shape` is the array that inference gives for them. Host calls fail.
pub fn evaluate_op(op: &Op, shape: &ArrayShape, operands: &[Literal]) -> Result<Literal> {
    let (result, location) = (Shape::from(shape.clone()), Location::default());
    let shapes: Vec<Shape> = operands.iter().map(|operand| operand.shape().clone().into()).collect();
    let shapes: Vec<_> = shapes.iter().collect();
    let invalid = |reason| Error::invalid_op(op, &shapes, &location, reason);
    let inferred = infer(op, &shapes).map_err(invalid)?;
    if inferred != result {
        return Err(invalid(format!("its result is {inferred}, not {result}")));
    }
    let operands = operands.iter().cloned().map(Value::Array).collect();
    Ok(apply(op, &result, &location, operands, &Nowhere)?.into_array())
}

/// Surroundings with no host functions.
struct Nowhere;

impl Outside for Nowhere {
    fn call(&self, call: &CustomCall, location: &Location, _: &[Literal]) -> Result<Vec<Literal>> {
        Err(Error::Unsupported {
            what: format!("host call `{}` outside a run", call.target),
            location: location.clone(),
        })
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Runs every instruction in order. A value moves into its last user, which frees it or overwrites it.
fn run(computation: &Computation, arguments: Vec<Value>, outside: &dyn Outside) -> Result<Value> {
    if outside.is_cancelled() {
        return Err(Error::Cancelled);
    }
    let mut uses = vec![0usize; computation.instructions().len()];
    let operands = computation.instructions().iter().flat_map(|instruction| &instruction.operands);
    for id in operands.chain([&computation.root()]) {
        uses[id.index()] += 1;
    }

    let mut arguments = arguments.into_iter();
    let mut values: Vec<Option<Value>> = Vec::with_capacity(uses.len());
    for (id, instruction) in computation.iter() {
        let value = if let Op::Parameter { .. } = instruction.op {
            arguments.next().expect("there is an argument for each parameter")
        } else {
            let operands = instruction.operands.iter().map(|operand| {
                let (left, slot) = (&mut uses[operand.index()], &mut values[operand.index()]);
                *left -= 1;
                if *left == 0 { slot.take() } else { slot.clone() }.expect("a value lives until its last use")
            });
            match bounded::is_bounded(computation, instruction) {
                true => bounded::apply_bounded(computation, instruction, operands.collect(), outside)?,
                false => {
                    apply(&instruction.op, &instruction.shape, &instruction.location, operands.collect(), outside)?
                }
            }
        };
        values.push((uses[id.index()] > 0).then_some(value));
    }
    Ok(values[computation.root().index()].take().expect("the root lives to the end"))
}

/// Applies an op to values of any shape.
fn apply(
    op: &Op,
    shape: &Shape,
    location: &Location,
    mut operands: Vec<Value>,
    outside: &dyn Outside,
) -> Result<Value> {
    match op {
        Op::Parameter { number, .. } => Err(Error::InvalidArgument(format!("parameter {number} has no value"))),
        Op::Tuple => Ok(Value::Tuple(operands.into())),
        Op::GetTupleElement(index) => Ok(operands[0].parts()[*index].clone()),
        Op::AfterAll => Ok(Value::Token),
        Op::SetDimensionSize(_) => Err(Error::InvalidArgument(format!("{} needs a computation around it", op.name()))),
        Op::Call(callee) => run(callee, operands, outside),
        Op::Fusion(fusion) => run(&fusion.body, operands, outside),
        Op::While { condition, body } => {
            while run(condition, operands.clone(), outside)?.into_array().bits(0) == 1 {
                operands = run(body, operands, outside)?.parts().to_vec();
            }
            Ok(Value::Tuple(operands.into()))
        }
        Op::Conditional(branches) => {
            // Read without its sign, a negative index is too large, and so runs the last branch.
            let index = operands.remove(0).into_array().bits(0) as usize;
            run(&branches[index.min(branches.len() - 1)], operands, outside)
        }
        Op::Communicate(exchange) => communication::communicate(exchange, shape, location, operands, outside),
        Op::CustomCall(call) => {
            let results = outside.call(call, location, &Value::flatten(operands))?;
            let mismatch =
                |reason| Error::InvalidArgument(format!("host call `{}` at {location}: {reason}", call.target));
            Ok(Value::unflatten(std::slice::from_ref(shape), &results, "result").map_err(mismatch)?.remove(0))
        }
        _ => {
            let mut results = apply_to_arrays(op, &shape.arrays(), Value::flatten(operands), outside)?;
            Ok(match shape {
                Shape::Array(_) => Value::Array(results.remove(0)),
                _ => Value::Tuple(results.into_iter().map(Value::Array).collect()),
            })
        }
    }
}

/// Applies an op from arrays to arrays. If the first of those is empty, all are.
fn apply_to_arrays(
    op: &Op,
    shapes: &[&ArrayShape],
    operands: Vec<Literal>,
    outside: &dyn Outside,
) -> Result<Vec<Literal>> {
    let shape = shapes[0];
    if shape.elements() == 0 {
        return shapes.iter().map(|shape| Ok(Draft::zeroed(shape)?.finish())).collect();
    }
    let function = |computation| ScalarFunction::new(computation, outside);
    let result = match op {
        Op::Constant(literal) => Ok(literal.clone()),
        Op::Iota { dimension, .. } => movement::iota(shape, *dimension),

        Op::Unary(_)
        | Op::Binary(_)
        | Op::Compare(_)
        | Op::Select
        | Op::Clamp
        | Op::Fma
        | Op::Complex
        | Op::ReducePrecision { .. }
        | Op::Convert(_) => elementwise::map(op, shape, &operands),
        Op::Bitcast(_) => elementwise::bitcast(shape, &operands[0]),

        Op::Broadcast { dimensions, .. } => movement::broadcast(shape, &operands[0], dimensions),
        Op::Reshape(_) | Op::CopyTo(_) | Op::Barrier => Ok(operands[0].reinterpret(shape)),
        Op::Transpose(permutation) => movement::transpose(shape, &operands[0], permutation),
        Op::Reverse(dimensions) => movement::reverse(shape, &operands[0], dimensions),
        Op::Slice(ranges) => movement::slice(shape, &operands[0], ranges),
        Op::Concatenate(dimension) => movement::concatenate(shape, &operands, *dimension),
        Op::Pad(padding) => movement::pad(&operands[0], operands[1].wide_bits(0), padding),
        Op::DynamicSlice(_) => indexing::dynamic_slice(shape, &operands[0], &operands[1..]),
        Op::DynamicUpdateSlice => indexing::dynamic_update_slice(shape, operands),
        Op::Gather { dimensions, slice_sizes } => {
            indexing::gather(shape, &operands[0], &operands[1], dimensions, slice_sizes)
        }
        Op::Scatter { dimensions, combiner } => {
            return indexing::scatter(shapes, operands, dimensions, function(combiner));
        }

        Op::Reduce { dimensions, combiner } => {
            return reduction::reduce(shapes, &operands, dimensions, function(combiner));
        }
        Op::ReduceWindow { window, combiner } => {
            return reduction::reduce_window(shapes, &operands, window, function(combiner));
        }
        Op::SelectAndScatter { window, select, scatter } => {
            reduction::select_and_scatter(shape, &operands, window, function(select), function(scatter))
        }
        Op::Dot(dot) => product::dot(shape, &operands[0], &operands[1], dot),
        Op::Convolution(convolution) => product::convolution(shape, &operands[0], &operands[1], convolution),
        Op::Sort { dimension, comparator } => return sort::sort(shapes, &operands, *dimension, function(comparator)),
        Op::TopK(k) => return sort::top_k(shapes, &operands[0], *k),

        Op::Fft { kind, lengths } => fourier::fft(shape, &operands[0], *kind, lengths),
        Op::Cholesky { lower } => triangular::cholesky(shape, &operands[0], *lower),
        Op::TriangularSolve(solve) => triangular::solve(shape, &operands[0], &operands[1], *solve),
        Op::RandomBits { algorithm, .. } => return random::random_bits(shapes, &operands[0], *algorithm),
        Op::GetDimensionSize(dim) => Ok(Literal::scalar(operands[0].shape().dims[*dim] as i32)),

        Op::Parameter { .. }
        | Op::SetDimensionSize(_)
        | Op::Tuple
        | Op::GetTupleElement(_)
        | Op::Call(_)
        | Op::While { .. }
        | Op::Conditional(_)
        | Op::AfterAll
        | Op::CustomCall(_)
        | Op::Communicate(_)
        | Op::Fusion(_) => unreachable!("`apply` takes the ops that are not on arrays alone"),
    };
    Ok(vec![result?])
}
