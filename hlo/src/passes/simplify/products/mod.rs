//! Rules for dots and convolutions.

mod phases;

use std::sync::Arc;

use super::constants::number;
use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, Convolution, Dot, Padding};
use crate::{ArrayShape, Dims, ElementType, Id, Op, Result};

impl Simplifier<'_> {
    pub(super) fn expand_dot(&mut self, operands: &[Id], dot: &Dot) -> Rewritten {
        self.convert_around_product(operands, dot.element, |element| Op::Dot(Arc::new(Dot { element, ..dot.clone() })))
    }

    pub(super) fn expand_convolution(&mut self, operands: &[Id], convolution: &Convolution) -> Rewritten {
        // Padding is a true zero, which a narrow float may lack.
        let is_plain = convolution.window.iter().all(|dim| dim.padding == Padding::default() && !dim.reversed);
        if is_plain || self.element(operands[0]).is_tiny_float() {
            return self.convert_around_product(operands, convolution.element, |element| {
                Op::Convolution(Arc::new(Convolution { element, ..convolution.clone() }))
            });
        }
        let mut plain = convolution.clone();
        let mut reversed = Dims::new();
        for (dim, &along) in plain.window.iter_mut().zip(&convolution.kernel.spatial) {
            reversed.extend(std::mem::take(&mut dim.reversed).then_some(along));
        }
        let kernel = self.add(Op::Reverse(reversed), &[operands[1]])?;
        // The phases of a product of floats need NaN in its type.
        let to = convolution.element;
        if !to.is_tiny_float() && (to.is_float() || !self.element(kernel).is_float()) {
            try_rule!(self.split_phases([operands[0], kernel], &plain));
        }
        let input = self.pad_with_zeros(operands[0], take_padding(&mut plain))?;
        self.add(Op::Convolution(Arc::new(plain)), &[input, kernel]).map(Some)
    }

    fn pad_with_zeros(&mut self, x: Id, padding: Vec<Padding>) -> Result<Id> {
        let zero = self.constant(number(self.element(x), 0.0))?;
        self.add(Op::Pad(padding), &[x, zero])
    }

    /// Leaves a product one type, or a 16-bit float type and its accumulator. `product` makes the op for a result type.
    fn convert_around_product(
        &mut self,
        operands: &[Id],
        to: ElementType,
        product: impl Fn(ElementType) -> Op,
    ) -> Rewritten {
        let from = self.element(operands[0]);
        let is_read = !from.is_tiny_float();
        let within = product_type(from, to);
        let is_widened = to.is_integer() && to != within;
        if is_read && !is_widened && (from == to || from.working() == to) {
            return Ok(None);
        }
        let operands = if is_read && from.working() == within {
            operands.into()
        } else {
            self.each(operands, |this, x| this.convert(x, within))?
        };
        let result = self.add(product(within), &operands)?;
        self.convert(result, to).map(Some)
    }

    pub(super) fn simplify_dot(&mut self, sides: [Id; 2], dot: &Dot, result: &ArrayShape) -> Rewritten {
        if dot.contracting[0].iter().any(|&dim| self.shape(sides[0]).dims[dim] != 1) {
            return self.split_dot(sides, dot, result);
        }
        // Each result is a sum of one product.
        let (mut factors, mut next_free) = (sides, dot.batch[0].len());
        for (side, factor) in factors.iter_mut().enumerate() {
            let shape = self.shape(*factor);
            let kept = shape.dimensions_except(&[&dot.contracting[side]]);
            let place = |dim: &usize| {
                dot.batch[side].iter().position(|batch| batch == dim).unwrap_or_else(|| {
                    next_free += 1;
                    next_free - 1
                })
            };
            let places: Dims = kept.iter().map(place).collect();
            *factor = self.reshape(*factor, &shape.sizes_of(&kept))?;
            *factor = self.convert(*factor, dot.element.working())?;
            *factor = self.broadcast(*factor, &result.dims, &places)?;
        }
        let product = self.binary(BinaryOp::Multiply, factors[0], factors[1])?;
        let sum = self.binary_with(BinaryOp::Add, product, 0.0)?;
        self.convert(sum, dot.element).map(Some)
    }
}

/// Takes the padding out of a convolution's window, as that of each dimension of its input.
fn take_padding(convolution: &mut Convolution) -> Vec<Padding> {
    let mut padding = vec![Padding::default(); convolution.window.len() + 2];
    for (dim, &along) in convolution.window.iter_mut().zip(&convolution.input.spatial) {
        padding[along] = std::mem::take(&mut dim.padding);
    }
    padding
}

/// The type in which the evaluator multiplies and sums operands of `from` for a result of `to`.
fn product_type(from: ElementType, to: ElementType) -> ElementType {
    match (from, to) {
        (ElementType::F64, _) | (_, ElementType::F64) => ElementType::F64,
        _ if from.is_float() || to.is_float() => ElementType::F32,
        (_, ElementType::Pred) => ElementType::U64,
        // Wrapping at each step gives what wrapping at the end would.
        _ if to.bits() < 32 => ElementType::S32,
        _ => to,
    }
}
