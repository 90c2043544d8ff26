//! Rules that leave no kernel to make or read an empty array.
//!
//! Every empty value becomes a constant, and an op that reads one becomes what it means.

use std::sync::Arc;

use super::constants::number;
use super::indexing::scatter_operands;
use super::{Rewritten, Simplifier};
use crate::op::{IndexingDimensions, Padding, WindowDimension};
use crate::passes::rewrite::Ids;
use crate::{ArrayShape, Id, Instruction, Literal, Op, Result, Shape};

fn is_empty(shape: &Shape) -> bool {
    shape.as_array().is_some_and(|array| array.dims.contains(&0))
}

impl Simplifier<'_> {
    pub(super) fn is_empty(&self, id: Id) -> bool {
        is_empty(&self.builder[id].shape)
    }

    /// What stands for an instruction that has to stay, whatever its shape.
    pub(super) fn constant_if_empty(&mut self, id: Id) -> Result<Id> {
        if self.is_empty(id) { self.empty_constant(self.shape(id).clone()) } else { Ok(id) }
    }

    fn empty_constant(&mut self, shape: ArrayShape) -> Result<Id> {
        self.constant(Literal::from_bytes(ArrayShape::new(shape.element, &shape.dims), &[])?)
    }

    pub(super) fn remove_empty(&mut self, instruction: &Instruction) -> Rewritten {
        let Instruction { op, operands, shape, .. } = instruction;
        match op {
            Op::Constant(_) | Op::Tuple | Op::While { .. } | Op::Conditional(_) => Ok(None),
            Op::CustomCall(_) | Op::Communicate(_) => {
                let call = self.intern(instruction.clone());
                self.constant_if_empty(call).map(Some)
            }
            // The results of any other op have the same dimensions.
            _ if is_empty(&shape.parts()[0]) => {
                let parts = shape.arrays().into_iter().map(|part| self.empty_constant(part.clone()));
                let parts = parts.collect::<Result<Ids>>()?;
                self.bundle(&parts).map(Some)
            }
            _ if operands.iter().any(|&id| self.is_empty(id)) => self.remove_empty_operand(instruction),
            _ => Ok(None),
        }
    }

    /// The result is not empty.
    fn remove_empty_operand(&mut self, instruction: &Instruction) -> Rewritten {
        let Instruction { op, operands, shape, .. } = instruction;
        let result = shape.arrays()[0];
        let (inputs, inits) = operands.split_at(operands.len() / 2);
        let id = match op {
            Op::Concatenate(_) => {
                let pieces: Ids = operands.iter().copied().filter(|&id| !self.is_empty(id)).collect();
                self.add(op.clone(), &pieces)?
            }
            Op::Pad(_) => self.broadcast(operands[1], &result.dims, &[])?,
            Op::DynamicUpdateSlice => operands[0],
            Op::Dot(_) => self.zeros(result)?,
            // An empty input has padding, which makes it whole.
            Op::Convolution(_) if self.is_empty(operands[1]) => self.zeros(result)?,
            Op::Reduce { .. } => {
                let results = self.each(inits, |this, init| this.broadcast(init, &result.dims, &[]))?;
                self.bundle(&results)?
            }
            Op::ReduceWindow { window, combiner } => {
                let pad = Op::Pad(window.iter().map(|dim| dim.padding).collect());
                let padded = inputs.iter().zip(inits).map(|(&input, &init)| self.add(pad.clone(), &[input, init]));
                let padded = padded.collect::<Result<Ids>>()?;
                let window = window.iter().map(|&dim| WindowDimension { padding: Padding::default(), ..dim }).collect();
                self.add(Op::ReduceWindow { window, combiner: combiner.clone() }, &[&padded, inits].concat())?
            }
            Op::Gather { dimensions, slice_sizes } => {
                let (arrays, indices, dimensions) =
                    self.index_a_new_dimension(&operands[..1], operands[1], dimensions)?;
                let slice_sizes = slice_sizes.iter().copied().chain([1]).collect();
                self.add(Op::Gather { dimensions, slice_sizes }, &[arrays[0], indices])?
            }
            Op::Scatter { dimensions, combiner } => {
                let (arrays, indices, updates) = scatter_operands(operands);
                if self.is_empty(updates[0]) {
                    return self.bundle(arrays).map(Some);
                }
                let (arrays, indices, dimensions) = self.index_a_new_dimension(arrays, indices, dimensions)?;
                let scatter = Op::Scatter { dimensions, combiner: combiner.clone() };
                let scattered = self.add(scatter, &[&arrays[..], &[indices], updates].concat())?;
                let scattered = self.unbundle(scattered)?;
                let results = self.each(&scattered, |this, array| this.reshape(array, &result.dims))?;
                self.bundle(&results)?
            }
            _ => return Ok(None),
        };
        Ok(Some(id))
    }

    /// Gives index vectors of no parts a zero, for a dimension of size 1 that is added to `arrays`.
    fn index_a_new_dimension(
        &mut self,
        arrays: &[Id],
        indices: Id,
        dimensions: &IndexingDimensions,
    ) -> Result<(Ids, Id, Arc<IndexingDimensions>)> {
        let (mut dimensions, mut dims, mut index_dims) = (dimensions.clone(), self.dims(arrays[0]), self.dims(indices));
        dimensions.collapsed.push(dims.len());
        dimensions.indexed.push(dims.len());
        dims.push(1);
        index_dims[dimensions.index_vector] = 1;
        let arrays = self.each(arrays, |this, array| this.reshape(array, &dims))?;
        Ok((arrays, self.filled(number(self.element(indices), 0.0), &index_dims)?, Arc::new(dimensions)))
    }
}
