//! A loop over the slices of arrays.

use std::sync::Arc;

use crate::composed::check::checked_static;
use crate::composed::{Term, compose};
use crate::infer::infer_arrays;
use crate::{ArrayShape, Builder, Computation, Id, Op, Result, Shape};

/// `chlo.scan`. The body takes a slice of each input and then the carries, and returns a tuple of a slice of each
/// output and then the carries. The results are the outputs and then the carries.
pub fn scan(
    builder: &mut Builder,
    body: &Arc<Computation>,
    inputs: &[Id],
    carries: &[Id],
    dimension: usize,
    length: Option<usize>,
    is_reversed: bool,
) -> Result<Vec<Id>> {
    let (length, outputs) = checked_static(builder, "scan", &[inputs, carries].concat(), |operands| {
        let (inputs, carries) = operands.split_at(inputs.len());
        output_shapes(body, inputs, carries, dimension, length)
    })?;
    compose(builder, |formula| {
        let blanks = outputs.iter().map(|output| formula.filled(output.element, &output.dims, 0.0));
        let mut state: Vec<_> = inputs.iter().map(|&id| formula.term(id)).chain(blanks).collect();
        state.extend(carries.iter().map(|&id| formula.term(id)));
        if length > 0 {
            state = formula.repeat(length, &state, |turn, state| {
                let (inputs, results) = state.split_at(inputs.len());
                let (outputs, carries) = results.split_at(outputs.len());
                let index = if is_reversed { (length - 1) as f64 - turn } else { turn };
                let slices = inputs.iter().map(|input| input.read_along(dimension, index, 1).squeezed(dimension));
                let arguments = slices.chain(carries.iter().copied());
                let returned = turn.formula.add(Op::Call(body.clone()), &arguments.collect::<Vec<_>>());
                let is_tuple = matches!(body.result_shape(), Shape::Tuple(_));
                let next = (0..results.len()).map(|number| {
                    let part = if is_tuple { returned.part(number) } else { returned };
                    outputs
                        .get(number)
                        .map_or(part, |output| output.write_along(dimension, index, Term::stack(&[part], dimension)))
                });
                inputs.iter().copied().chain(next).collect()
            });
        }
        state[inputs.len()..].iter().map(|result| result.id).collect()
    })
}

/// The length of a scan that keeps the rules, and the shapes of its outputs.
fn output_shapes(
    body: &Arc<Computation>,
    inputs: &[&ArrayShape],
    carries: &[&ArrayShape],
    dimension: usize,
    mut length: Option<usize>,
) -> Result<(usize, Vec<ArrayShape>), String> {
    let mut arguments = Vec::new();
    for input in inputs {
        let size = *input.dims.get(dimension).ok_or_else(|| format!("{input} has no dimension {dimension}"))?;
        let length = *length.get_or_insert(size);
        if size != length {
            return Err(format!("dimension {dimension} of {input} must have size {length}"));
        }
        arguments.push(ArrayShape::new(input.element, &input.sizes_of(&input.dimensions_except(&[&[dimension]]))));
    }
    let length = length.ok_or("it needs an input or a length")?;
    let returned =
        infer_arrays(&Op::Call(body.clone()), arguments.into_iter().chain(carries.iter().copied().cloned()))?;
    let carries: Vec<Shape> = carries.iter().map(|&carry| carry.clone().into()).collect();
    let slices = returned.parts().strip_suffix(&carries[..]);
    let slices = slices.ok_or_else(|| format!("the body returns {returned}, which does not end with the carries"))?;
    let stack = |slice: &Shape| {
        let output = slice.as_array().filter(|slice| dimension <= slice.rank()).cloned();
        let mut output = output.ok_or_else(|| format!("{slice} cannot be stacked along dimension {dimension}"))?;
        output.dims.insert(dimension, length);
        Ok(output)
    };
    Ok((length, slices.iter().map(stack).collect::<Result<_, String>>()?))
}
