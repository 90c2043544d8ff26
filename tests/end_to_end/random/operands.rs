//! Finding, adapting or making up the values that a step reads.

use xlift::ElementType::*;
use xlift::op::{BinaryOp, Direction, Padding};
use xlift::{ArrayShape, Dims, ElementType, Id, Literal, Op};

use super::graph::Graph;
use crate::arrays::{bits_of, from_bits};

/// The largest magnitude in a small value.
pub const SMALL_LIMIT: usize = 3;

/// `element`, or `f32` if that is a narrow float which lacks some integer up to `magnitude`.
pub fn exact_type(element: ElementType, magnitude: usize) -> ElementType {
    let is_exact = element.float_format().is_none_or(|format| {
        format.is_signed
            && magnitude <= 2 << format.mantissa_bits
            && magnitude as f64 <= element.decode(format.largest())
    });
    if is_exact || element.bits() >= 32 { element } else { F32 }
}

/// Whether arithmetic in this type rounds.
pub fn rounds(element: ElementType) -> bool {
    element.real().is_float()
}

impl Graph {
    /// Any type, and most often those of real programs.
    pub fn any_element(&mut self) -> ElementType {
        if self.random.bool() { self.choose(&[F32, F32, F32, S32]) } else { self.choose(ElementType::ALL) }
    }

    /// The size of one dimension: tiny, at the edge of a vector, or anything that suits the scale. A few are empty.
    pub fn size(&mut self) -> usize {
        match self.random.usize(..60) {
            0 => 0,
            1..24 => self.random.usize(1..=4),
            24..40 => self.choose(&[7, 8, 9, 15, 16, 17, 31, 32, 33]),
            _ => self.random.usize(1..=self.scale.side),
        }
    }

    pub fn any_dims(&mut self) -> Dims {
        loop {
            let rank = self.choose(&[0, 1, 1, 2, 2, 2, 3, 3, 4]);
            let mut dims: Dims = (0..rank).map(|_| self.size()).collect();
            while rank > 0 && (1..self.scale.least).contains(&dims.iter().product()) {
                let dim = &mut dims[self.random.usize(..rank)];
                *dim = *dim * self.random.usize(2..=3) + self.random.usize(..2);
            }
            if dims.iter().product::<usize>() >= self.scale.least && self.fits(&dims).is_some() {
                return dims;
            }
        }
    }

    /// An earlier value, most often the latest so that chains form, or sometimes a new one.
    pub fn pick(&mut self) -> Id {
        if self.values.is_empty() || self.one_in(10) {
            let shape = ArrayShape::new(self.any_element(), &self.any_dims());
            let is_small = self.one_in(3);
            let value = self.fresh(&shape, is_small);
            self.values.push(value);
        }
        let back = if self.one_in(3) { self.random.usize(..self.values.len()) } else { 0 };
        self.values[self.values.len() - 1 - back]
    }

    /// A value with at least one dimension, and one of its dimensions.
    pub fn pick_along(&mut self) -> Option<(Id, ArrayShape, usize)> {
        let x = self.pick();
        let shape = self.shape(x);
        let dim = self.random.choice(0..shape.rank())?;
        Some((x, shape, dim))
    }

    /// Any value of this shape.
    pub fn operand(&mut self, shape: &ArrayShape) -> Id {
        let alike: Vec<_> = self.values.iter().copied().filter(|&id| self.shape(id).dims == shape.dims).collect();
        match self.random.usize(..10) {
            0..4 if !alike.is_empty() => {
                let value = self.choose(&alike);
                self.convert(value, shape.element)
            }
            4 if !self.values.is_empty() => {
                let value = self.values[self.random.usize(..self.values.len())];
                self.adapt(value, shape)
            }
            5 => {
                let dimensions = self.subset(shape.rank());
                let sizes: Dims = dimensions.iter().map(|&dim| shape.dims[dim]).collect();
                let part = self.fresh(&ArrayShape::new(shape.element, &sizes), false);
                self.add(Op::Broadcast { sizes: shape.dims.clone(), dimensions }, &[part])
            }
            6 => {
                let number = self.choose(&[0.0, -0.0, 1.0, -1.0, 2.0, 3.0, 7.0, 8.0, 0.5]);
                self.splat(shape, number)
            }
            7 if shape.rank() > 0 && shape.element != Pred && self.random.bool() => {
                let dimension = self.random.usize(..shape.rank());
                self.add(Op::Iota { shape: shape.clone(), dimension }, &[])
            }
            _ => self.fresh(shape, false),
        }
    }

    /// A value of this shape that is made from the elements of another.
    pub fn adapt(&mut self, value: Id, shape: &ArrayShape) -> Id {
        let (value, from) = (self.convert(value, shape.element), self.shape(value));
        if from.dims == shape.dims {
            return value;
        }
        let flat = self.add(Op::Reshape([from.elements()][..].into()), &[value]);
        let resized = match shape.elements().checked_sub(from.elements()) {
            None => self.add(Op::Slice(vec![(0..shape.elements()).into()]), &[flat]),
            Some(missing) => {
                let one = self.scalar(shape.element, 1.0);
                self.add(Op::Pad(vec![Padding { high: missing as i64, ..Padding::default() }]), &[flat, one])
            }
        };
        self.add(Op::Reshape(shape.dims.clone()), &[resized])
    }

    /// A value of this shape whose sums are exact in any order.
    pub fn summand(&mut self, shape: &ArrayShape) -> Id {
        if self.random.bool() {
            return self.fresh(shape, rounds(shape.element));
        }
        let value = self.operand(shape);
        self.summable(value)
    }

    /// The value itself if its sums are exact in any order, or else small integers that depend on it.
    pub fn summable(&mut self, value: Id) -> Id {
        let element = self.element(value);
        if !rounds(element) || self.small.contains(&value) {
            return value;
        }
        let small = self.map_parts(value, |g, part| {
            let (integers, part) = (g.convert(part, S32), g.element(part));
            let [one, modulus] = [1, SMALL_LIMIT + 1].map(|number| g.splat(&g.shape(integers), number as f64));
            let reduced = if part == F8E8M0FNU {
                let exponent = g.binary(BinaryOp::And, integers, one);
                g.binary(BinaryOp::ShiftLeft, one, exponent)
            } else {
                g.binary(BinaryOp::Remainder, integers, modulus)
            };
            g.convert(reduced, part)
        });
        self.small.insert(small);
        small
    }

    /// As [`summable`](Self::summable), in a type that also holds any sum of this many terms exactly.
    pub fn summable_up_to(&mut self, value: Id, terms: usize) -> Id {
        let small = self.summable(value);
        let widened = self.convert(small, exact_type(self.element(value), terms * SMALL_LIMIT));
        if rounds(self.element(value)) {
            self.small.insert(widened);
        }
        widened
    }

    /// The value with 1 for each NaN, since the sign and payload of a computed NaN are unspecified.
    pub fn without_nans(&mut self, value: Id) -> Id {
        if !rounds(self.element(value)) || self.small.contains(&value) {
            return value;
        }
        let (is_nan, one) = (self.compare(Direction::Ne, value, value), self.splat(&self.shape(value), 1.0));
        self.add(Op::Select, &[is_nan, one, value])
    }

    pub fn index_type(&mut self) -> ElementType {
        self.choose(&[S32, S32, S32, S32, S64, U32, U64, S16, U8, S8])
    }

    /// Indices that are mostly below `limit`, with duplicates, near misses and wild values.
    pub fn indices(&mut self, shape: &ArrayShape, limit: usize) -> Id {
        if self.one_in(3) {
            let (any, modulus) = (self.operand(shape), self.splat(shape, limit as f64 + 1.0));
            return self.binary(BinaryOp::Remainder, any, modulus);
        }
        let literal = from_bits(shape, || match self.random.usize(..16) {
            0 => self.edge_bits(shape.element),
            1 => self.choose(&[u64::MAX, limit as u64, 1 << 32]),
            _ => self.random.u64(..limit.max(1) as u64),
        });
        self.supply(literal)
    }

    /// A new array, of small integers or of anything.
    fn fresh(&mut self, shape: &ArrayShape, is_small: bool) -> Id {
        let (element, limit) = (shape.element.real(), SMALL_LIMIT as i64);
        let small = if element == F8E8M0FNU { 1..=2 } else { -limit..=limit };
        // One NaN or infinity hides all else in a reduction, so many arrays have none.
        let edges = self.choose(&[0, 0, 1, 4]);
        let literal = from_bits(shape, || match self.random.usize(..16) {
            _ if element == Pred => self.random.u64(..2),
            _ if is_small => bits_of(element, self.random.i64(small.clone()) as f64),
            draw if draw < edges => self.edge_bits(element),
            draw if draw < 2 * edges => self.random.u64(..),
            draw if draw < 12 => bits_of(element, (self.random.f64() - 0.5) * 20.0),
            _ => bits_of(element, self.random.i64(-80..80) as f64 / 2.0),
        });
        let id = self.supply(literal);
        if is_small {
            self.small.insert(id);
        }
        id
    }

    fn edge_bits(&mut self, element: ElementType) -> u64 {
        if let Some(format) = element.float_format() {
            let [infinity, nan, one] = [f64::INFINITY, f64::NAN, 1.0].map(|number| element.encode(number));
            self.choose(&[0, 1, format.largest(), infinity, nan, one]) | self.choose(&[0, format.sign_bit()])
        } else {
            let sign = 1 << (element.bits() - 1);
            self.choose(&[0, 1, u64::MAX, sign, sign - 1, element.bits() as u64])
        }
    }

    /// Brings an array into the computation: as a parameter where that is possible, but for a few tiny constants.
    fn supply(&mut self, literal: Literal) -> Id {
        let is_constant = literal.shape().elements() <= 64 && self.one_in(5);
        match &mut self.inputs {
            Some(inputs) if !is_constant => {
                inputs.push(literal.clone());
                self.builder.parameter(literal.shape().clone()).unwrap()
            }
            _ => self.add(Op::Constant(literal), &[]),
        }
    }
}
