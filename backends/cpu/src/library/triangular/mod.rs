//! Cholesky factors and triangular solves. The tiles that tasks work on follow from the shape alone.

#[cfg(test)]
mod tests;

use std::marker::PhantomData;
use std::slice;

use xlift_codegen::library::{Cholesky, Solve, Triangles};
use xlift_hlo::op::{Transposition, TriangularSolve};
use xlift_hlo::{Complex, ElementType, Result};
use xlift_linalg::{MatMut, Scalar};

use super::{Run, Shared, share};
use crate::threads::Team;

/// The rows and columns of a tile.
const TILE: usize = 128;

/// A call on elements of type `T`.
struct Plan<C, T>(C, PhantomData<T>);

macro_rules! plan {
    ($call:expr) => {
        match $call.triangles.element {
            ElementType::F32 => Box::new(Plan($call, PhantomData::<f32>)),
            ElementType::F64 => Box::new(Plan($call, PhantomData::<f64>)),
            ElementType::C64 => Box::new(Plan($call, PhantomData::<Complex<f32>>)),
            ElementType::C128 => Box::new(Plan($call, PhantomData::<Complex<f64>>)),
            element => unreachable!("no routine takes matrices of {element}"),
        }
    };
}

pub(super) fn plan_cholesky(call: Cholesky) -> Box<dyn Run> {
    plan!(call)
}

pub(super) fn plan_solve(call: Solve) -> Box<dyn Run> {
    plan!(call)
}

/// Matrix `index` of a row-major batch, or its transpose, with these sizes after transposing.
///
/// # Safety
/// The batch holds that matrix, and no element that is accessed is written elsewhere meanwhile.
unsafe fn matrix<'a, T>(batch: *mut u8, index: usize, [rows, columns]: [usize; 2], transposed: bool) -> MatMut<'a, T> {
    let (row_stride, column_stride) = if transposed { (1, rows) } else { (columns, 1) };
    // SAFETY: the caller's promise.
    unsafe {
        let start = batch.cast::<T>().add(index * rows * columns);
        MatMut::from_raw_parts_mut(start, rows, columns, row_stride as isize, column_stride as isize)
    }
}

/// About how long one thread takes for a small routine with this many multiply-adds.
fn cycles<T>(multiply_adds: usize) -> usize {
    1000 + multiply_adds / 32 * size_of::<T>()
}

/// Column of tiles by column of tiles, from the left. An upper factor is the transpose of the transpose's lower one.
impl<T: Scalar> Run for Plan<Cholesky, T> {
    /// Room for a tile on the diagonal, and then for what factoring it takes.
    fn task_bytes(&self) -> usize {
        let width = TILE.min(self.0.triangles.order);
        width * width * size_of::<T>() + T::cholesky_scratch(width)
    }

    unsafe fn run(&self, buffers: &[*mut u8], _: *mut u8, team: &Team) -> Result<()> {
        let Cholesky { triangles: Triangles { batch, order, .. }, lower } = self.0;
        let buffers = Shared(buffers);
        // SAFETY: within a fork, each task writes its own tiles, and reads others only if an earlier fork wrote them.
        let view = |buffer: usize, index| unsafe { matrix::<T>(buffers.get()[buffer], index, [order; 2], !lower) };
        for start in (0..order).step_by(TILE) {
            let (width, tiles) = (TILE.min(order - start), (order - start).div_ceil(TILE));
            let rows_of = |tile: usize| (start + tile * TILE, TILE.min(order - start - tile * TILE));
            let corner_bytes = width * width * size_of::<T>();
            let stack_bytes = self.task_bytes() - corner_bytes;
            let work = cycles::<T>(width * width * (start + width));
            share(batch * tiles, work, self.task_bytes(), team, &|task, scratch| {
                let (index, (top, height)) = (task / tiles, rows_of(task % tiles));
                let tile = |buffer| view(buffer, index).submatrix_mut(top, start, height, width);
                let done = |top, height| view(1, index).submatrix(top, 0, height, start);
                if top > start {
                    view(1, index).submatrix_mut(start, top, width, height).fill(T::default());
                    tile(1).copy_from(tile(0));
                    return T::subtract_adjoint_product(tile(1), done(top, height), done(start, width));
                }
                // SAFETY: the scratch holds both, and is this task's own.
                let (mut corner, stack) = unsafe {
                    let stack = slice::from_raw_parts_mut(scratch.add(corner_bytes).cast(), stack_bytes);
                    (matrix::<T>(scratch, 0, [width; 2], true), stack)
                };
                corner.copy_from(tile(0));
                T::subtract_adjoint_product(corner.as_mut(), done(start, width), done(start, width));
                // A failure spreads to the last pivot.
                let is_definite = T::cholesky(corner.as_mut(), stack);
                tile(1).fill(if is_definite { T::default() } else { T::NAN });
                if is_definite {
                    tile(1).copy_from_triangular_lower(corner);
                }
            })?;
            share(batch * (tiles - 1), cycles::<T>(width * width * width), 0, team, &|task, _| {
                let (index, (top, height)) = (task / (tiles - 1), rows_of(1 + task % (tiles - 1)));
                let below = view(1, index).submatrix_mut(top, start, height, width);
                T::solve_lower(
                    view(1, index).submatrix(start, start, width, width),
                    true,
                    false,
                    below.transpose_mut(),
                );
            })?;
        }
        share(batch, 10, 0, team, &|index, _| {
            let mut factor = view(1, index);
            if T::is_nan_impl(&factor[(order - 1, order - 1)]) {
                factor.fill(T::NAN);
            }
        })
    }
}

/// Transposing `x a = b` brings `a` to the left, and reversing the unknowns makes an upper triangle a lower one.
impl<T: Scalar> Run for Plan<Solve, T> {
    unsafe fn run(&self, buffers: &[*mut u8], _: *mut u8, team: &Team) -> Result<()> {
        let Solve { triangles: Triangles { batch, order, .. }, vectors, form } = self.0;
        let TriangularSolve { left_side, lower, unit_diagonal, transposition } = form;
        let is_transposed = (transposition != Transposition::None) == left_side;
        let (tiles, buffers) = (vectors.div_ceil(TILE), Shared(buffers));
        share(batch * tiles, cycles::<T>(order * order * vectors.min(TILE)), 0, team, &|task, _| {
            let (buffers, index, first) = (buffers.get(), task / tiles, task % tiles * TILE);
            // SAFETY: each task writes its own vectors of the result, and reads only the operands besides.
            let (mut a, [b, x]) = unsafe {
                let sides = [1, 2].map(|buffer| matrix::<T>(buffers[buffer], index, [order, vectors], !left_side));
                (matrix::<T>(buffers[0], index, [order; 2], is_transposed), sides)
            };
            let [b, mut x] = [b, x].map(|side| side.subcols_mut(first, TILE.min(vectors - first)));
            x.copy_from(b);
            if lower == is_transposed {
                (a, x) = (a.reverse_rows_and_cols_mut(), x.reverse_rows_mut());
            }
            T::solve_lower(a.as_ref(), transposition == Transposition::Adjoint, unit_diagonal, x);
        })
    }
}
