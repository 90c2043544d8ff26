//! A contraction as a batch of matrix products, whose indices are the positions of nests of loops.

use std::cmp::Reverse;

use xlift_codegen::elementwise::stored_type;
use xlift_codegen::library::{Axis, Contraction};
use xlift_hlo::ElementType;

use crate::ir::{Type, Val};
use crate::{Argument, Capabilities};

/// Nested loops over one array, each an extent and a stride, innermost first.
#[derive(Clone)]
pub(super) struct Walk(Vec<(usize, isize)>);

impl Walk {
    fn new(axes: &[Axis], stride: fn(&Axis) -> isize) -> Self {
        let mut loops: Vec<(usize, isize)> = Vec::new();
        for axis in axes.iter().rev() {
            match loops.last_mut() {
                Some((extent, step)) if *step * *extent as isize == stride(axis) => *extent *= axis.extent,
                _ => loops.push((axis.extent, stride(axis))),
            }
        }
        Self(loops)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|&(extent, _)| extent).product()
    }

    /// How far apart neighbouring positions are. Those that are not apart at all gain nothing from being read together.
    fn spacing(&self) -> usize {
        self.0.first().map_or(usize::MAX, |&(_, stride)| spacing(stride))
    }

    /// The offset of a position below [`len`](Self::len).
    pub fn offset<'b>(&self, mut position: Val<'b>) -> Val<'b> {
        let mut offset = position.like(0);
        for (number, &(extent, stride)) in self.0.iter().enumerate() {
            offset = offset + if number + 1 == self.0.len() { position } else { position % extent } * stride;
            position = position / extent;
        }
        offset
    }
}

fn spacing(stride: isize) -> usize {
    if stride == 0 { usize::MAX } else { stride.unsigned_abs() }
}

/// One array, seen as a batch of matrices.
#[derive(Clone)]
pub(super) struct Matrices {
    pub buffer: Argument,
    pub element: ElementType,
    pub origin: usize,
    pub batch: Walk,
    /// An operand's lines and depth, or the result's rows and columns.
    pub sides: [Walk; 2],
}

impl Matrices {
    /// The side along which neighbouring threads should go.
    pub fn dense_side(&self) -> usize {
        usize::from(self.sides[1].spacing() <= self.sides[0].spacing())
    }

    /// How many neighbours along a side are always one aligned vector, up to a power of two.
    pub fn vector(&self, side: usize, most: usize) -> usize {
        let [(extent, 1), outer @ ..] = &self.sides[side].0[..] else { return 1 };
        let others = outer.iter().chain(&self.sides[1 - side].0).chain(&self.batch.0);
        let bits = others.fold(most | extent | self.origin, |bits, &(_, stride)| bits | stride.unsigned_abs());
        1 << bits.trailing_zeros()
    }

    /// A bound on its indices, and on the positions of its loops.
    fn reach(&self) -> usize {
        let walks = || self.sides.iter().chain([&self.batch]);
        let span: usize =
            walks().flat_map(|walk| &walk.0).map(|&(extent, step)| (extent - 1) * step.unsigned_abs()).sum();
        walks().map(Walk::len).fold(self.origin + span, usize::max)
    }
}

/// `result[row, column] = sum of operands[0][row, depth] * operands[1][column, depth]`
pub(super) struct Problem {
    pub operands: [Matrices; 2],
    /// Its columns are no further apart than its rows.
    pub result: Matrices,
    /// Whether the matrix instruction does the arithmetic.
    pub mma: bool,
    /// Whether one op multiplies and adds more quickly than two.
    pub fma: bool,
    /// Whether each op on the sums becomes dozens, so that few should be written out.
    pub is_emulated: bool,
    /// The type of the sums.
    pub sum: ElementType,
    pub index: Type,
}

impl Problem {
    pub fn new(call: &Contraction, capabilities: &Capabilities) -> Self {
        let strides: [fn(&Axis) -> isize; 3] = [|axis| axis.lhs, |axis| axis.rhs, |axis| axis.result];
        let densest_last = |axes: &[Axis], arrays: [usize; 2]| {
            let mut axes = axes.to_vec();
            axes.sort_by_key(|axis| {
                let [first, second] = arrays.map(|array| spacing(strides[array](axis)));
                Reverse((first.min(second), first))
            });
            axes
        };
        let [rows, columns] = [densest_last(&call.rows, [0, 2]), densest_last(&call.columns, [1, 2])];
        let depth = densest_last(&call.depth, [0, 1]);
        let matrices = |array: usize, element, origin, sides: [&[Axis]; 2]| Matrices {
            buffer: Argument::Step(array),
            element,
            origin,
            batch: Walk::new(&call.batch, strides[array]),
            sides: sides.map(|axes| Walk::new(axes, strides[array])),
        };
        let mut operands = [
            matrices(0, call.operands, call.origins[0], [&rows, &depth]),
            matrices(1, call.operands, call.origins[1], [&columns, &depth]),
        ];
        let mut result = matrices(2, call.result, 0, [&rows, &columns]);
        if result.dense_side() == 0 {
            operands.reverse();
            result.sides.reverse();
        }
        let sum = if call.operands == ElementType::F64 { ElementType::F64 } else { ElementType::F32 };
        let is_emulated = !capabilities.computes(stored_type(sum));
        Self {
            mma: capabilities.mma && !is_emulated && matches!(call.operands, ElementType::F16 | ElementType::BF16),
            fma: capabilities.fma && !is_emulated,
            is_emulated,
            sum,
            index: capabilities.index_type(operands.iter().map(Matrices::reach).fold(result.reach(), usize::max)),
            operands,
            result,
        }
    }

    /// The rows and columns of the result.
    pub fn sizes(&self) -> [usize; 2] {
        self.result.sides.each_ref().map(Walk::len)
    }

    pub fn depth(&self) -> usize {
        self.operands[0].sides[1].len()
    }

    /// The elements of the result.
    pub fn outputs(&self) -> usize {
        self.result.batch.len() * self.sizes().iter().product::<usize>()
    }

    /// The type of the operands in shared memory.
    pub fn staged(&self) -> ElementType {
        if self.mma { self.operands[0].element } else { self.sum }
    }
}
