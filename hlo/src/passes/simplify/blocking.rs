//! Splits a long reduction in two, so that its blocks can go to different threads and a sum's error grows slowly.
//!
//! The blocks follow from the shape alone, so a result does not depend on the number of threads.

use std::sync::Arc;

use super::constants::{number, right_identity};
use super::emit::long_dimensions;
use super::{Rewritten, Simplifier};
use crate::op::{BinaryOp, Dot};
use crate::{ArrayShape, Dims, Id, Literal, Op, Result};

/// A run of more consecutive terms than this is split, into blocks of at most `ROW_BLOCK`.
const LONG_ROW: usize = 16_384;
const ROW_BLOCK: usize = 4096;
/// A reduction down more rows than this, of more than `LARGE_ARRAY` elements, is split every `COLUMN_BLOCK` at most.
const LONG_COLUMN: usize = 256;
const LARGE_ARRAY: usize = 1 << 16;
const COLUMN_BLOCK: usize = 64;
/// A dot with this many results can be shared among threads as it is.
const MANY_RESULTS: usize = 8;

/// Where nested loops are cut into blocks.
struct Cut {
    /// The loop that is cut. Those inside it are wholly within a block.
    position: usize,
    /// Its iterations in each block.
    block: usize,
}

impl Cut {
    /// Blocks of at most `most` iterations, fewer than the loops of `sizes` have. They leave no remainder if that can
    /// be had at half the size.
    fn new(sizes: &[usize], most: usize) -> Self {
        let (mut position, mut most) = (sizes.len() - 1, most);
        while sizes[position] <= most {
            most /= sizes[position];
            position -= 1;
        }
        let block = (most.div_ceil(2)..=most).rev().find(|&block| sizes[position].is_multiple_of(block));
        Self { position, block: block.unwrap_or(most) }
    }
}

/// The dimension to cut, and the block size. No dimension of `dims` has size 1.
fn reduction_cut(dims: &[usize], reduced: &[usize]) -> Option<(usize, usize)> {
    let is_kept = |dim: &usize| !reduced.contains(dim);
    let row_start = (0..dims.len()).rfind(is_kept).map_or(0, |dim| dim + 1);
    let count = |dims: &[usize]| dims.iter().product::<usize>();
    if count(&dims[row_start..]) > LONG_ROW {
        let cut = Cut::new(&dims[row_start..], ROW_BLOCK);
        return Some((row_start + cut.position, cut.block));
    }
    let column = &dims[..(0..dims.len()).find(is_kept)?];
    let cut = (count(column) > LONG_COLUMN && count(dims) > LARGE_ARRAY).then(|| Cut::new(column, COLUMN_BLOCK))?;
    Some((cut.position, cut.block))
}

impl Simplifier<'_> {
    /// `op` is commutative, and no reduced dimension has size 1.
    pub(super) fn split_reduce(&mut self, op: BinaryOp, x: Id, init: Id, dimensions: &[usize]) -> Rewritten {
        let shape = self.shape(x).clone();
        let long = long_dimensions(&shape.dims);
        let reduced: Dims = dimensions.iter().map(|dim| long.partition_point(|other| other < dim)).collect();
        let Some((dimension, block)) = reduction_cut(&shape.sizes_of(&long), &reduced) else { return Ok(None) };
        let element = if op == BinaryOp::Add { shape.element.working() } else { shape.element };
        let identity = right_identity(op, element).expect("commutative ops have identities");
        let identity = self.constant(Literal::scalar_from_bits(element, identity))?;

        let x = self.reshape(x, &shape.sizes_of(&long))?;
        let (x, init) = (self.convert(x, element)?, self.convert(init, element)?);
        let (blocks, remainder) = self.cut_into_blocks(x, dimension, block)?;
        let within = reduced.iter().filter(|&&dim| dim >= dimension).map(|dim| dim + 1).collect();
        let across = reduced.iter().copied().filter(|&dim| dim <= dimension).collect();
        let partials = self.reduce(op, blocks, identity, within)?;
        let total = self.reduce(op, partials, init, across)?;
        let remainder = self.reduce(op, remainder, identity, reduced)?;
        let total = self.binary(op, total, remainder)?;
        let total = self.convert(total, shape.element)?;
        self.reshape(total, &shape.sizes_of(&shape.dimensions_except(&[dimensions]))).map(Some)
    }

    /// Makes the blocks of a long dot with few results a batch dimension, and then sums over it.
    pub(super) fn split_dot(&mut self, sides: [Id; 2], dot: &Dot, result: &ArrayShape) -> Rewritten {
        let depth = self.shape(sides[0]).sizes_of(&dot.contracting[0]);
        let terms: usize = depth.iter().product();
        if terms <= LONG_ROW || result.elements() >= MANY_RESULTS {
            return Ok(None);
        }
        let batch: usize = result.dims[..dot.batch[0].len()].iter().product();
        let has_room = sides.iter().all(|&side| self.shape(side).rank() + result.rank() < ArrayShape::MAX_RANK);
        if !has_room || sides.iter().all(|&side| self.shape(side).elements() != batch * terms) {
            return Ok(None);
        }
        let Cut { position, block } = Cut::new(&depth, ROW_BLOCK);
        let wide = Dot { element: dot.element.working(), ..dot.clone() };
        let (mut blocked, mut blocks, mut remainders) = (wide.clone(), sides, sides);
        for side in 0..2 {
            let (outer, inner) = dot.contracting[side].split_at(position);
            let dimension = inner[0];
            (blocks[side], remainders[side]) = self.cut_into_blocks(sides[side], dimension, block)?;
            let moved = |&dim: &usize| dim + usize::from(dim >= dimension);
            blocked.batch[side] = dot.batch[side].iter().chain(outer).map(moved).chain([dimension]).collect();
            blocked.contracting[side] = inner.iter().map(moved).collect();
        }
        let across = (dot.batch[0].len()..blocked.batch[0].len()).collect();
        let partials = self.add(Op::Dot(Arc::new(blocked)), &blocks)?;
        let zero = self.constant(number(wide.element, 0.0))?;
        let mut total = self.reduce(BinaryOp::Add, partials, zero, across)?;
        if !self.is_empty(remainders[0]) {
            let remainder = self.add(Op::Dot(Arc::new(wide)), &remainders)?;
            total = self.binary(BinaryOp::Add, total, remainder)?;
        }
        self.convert(total, dot.element).map(Some)
    }

    /// `x` with `dimension` reshaped to `[blocks, block]`, and what is left over, which may be empty.
    fn cut_into_blocks(&mut self, x: Id, dimension: usize, block: usize) -> Result<(Id, Id)> {
        let mut dims = self.dims(x);
        let size = std::mem::replace(&mut dims[dimension], block);
        dims.insert(dimension, size / block);
        let end = size - size % block;
        let whole = self.slice_along(x, dimension, 0..end)?;
        Ok((self.reshape(whole, &dims)?, self.slice_along(x, dimension, end..size)?))
    }
}
