//! The contractions that a vendor's BLAS can do without moving data first.

use xlift_codegen::library::{Axis, Contraction};
use xlift_hlo::ElementType;

/// A strided batch of `c = a * b`, with column-major matrices. Every size fits in an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gemm {
    /// The number of products.
    pub batch: usize,
    /// `[a, b, c]`. The last is not transposed.
    pub matrices: [Matrix; 3],
}

/// One side of a [`Gemm`], as it lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// Which of the contraction's buffers it is in.
    pub buffer: usize,
    /// The byte of that buffer at which it starts.
    pub start: usize,
    /// The type of its elements.
    pub element: ElementType,
    /// The length of a column, which is contiguous.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The elements from one column to the next, at least `rows`.
    pub leading: usize,
    /// The elements from one matrix of the batch to the next.
    pub batch_stride: usize,
    /// Whether the product takes its transpose.
    pub transposed: bool,
}

impl Gemm {
    pub(super) fn of(contraction: &Contraction) -> Option<Self> {
        let single = |axes: &[Axis]| match *axes {
            [] => Some(Axis { extent: 1, lhs: 0, rhs: 0, result: 0 }),
            [axis] => Some(axis).filter(|axis| i32::try_from(axis.extent).is_ok()),
            _ => None,
        };
        let (batch, depth) = (single(&contraction.batch)?, single(&contraction.depth)?);
        let free = [single(&contraction.rows)?, single(&contraction.columns)?];
        let matrix = |buffer: usize, down: Axis, across: Axis| {
            let stride = |axis: Axis| usize::try_from([axis.lhs, axis.rhs, axis.result][buffer]).ok();
            let element = if buffer == 2 { contraction.result } else { contraction.operands };
            let stored = |down: Axis, across: Axis, transposed| {
                let leading = if across.extent == 1 { down.extent } else { stride(across)? };
                let fits = (down.extent..=i32::MAX as usize).contains(&leading);
                (fits && (down.extent == 1 || stride(down)? == 1)).then_some(Matrix {
                    buffer,
                    start: contraction.origins.get(buffer).map_or(0, |origin| origin * element.host_bytes()),
                    element,
                    rows: down.extent,
                    columns: across.extent,
                    leading,
                    batch_stride: stride(batch)?,
                    transposed,
                })
            };
            stored(down, across, false).or_else(|| stored(across, down, true))
        };
        // A row-major result is the column-major product of the operands in the other order.
        [(1, 0), (0, 1)].into_iter().find_map(|(a, b)| {
            let c = matrix(2, free[a], free[b]).filter(|c| !c.transposed)?;
            Some(Self { batch: batch.extent, matrices: [matrix(a, free[a], depth)?, matrix(b, depth, free[b])?, c] })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(matrix: &Matrix, batch: usize, row: usize, column: usize) -> usize {
        let (row, column) = if matrix.transposed { (column, row) } else { (row, column) };
        assert!(row < matrix.rows && column < matrix.columns && matrix.rows <= matrix.leading);
        matrix.start / 4 + batch * matrix.batch_stride + column * matrix.leading + row
    }

    /// Every `[lhs, rhs, result]` of positions that a product multiplies and adds.
    fn terms(sizes: [usize; 4], term: impl Fn([usize; 4]) -> [usize; 3]) -> Vec<[usize; 3]> {
        let point = |n: usize| std::array::from_fn(|d| n / sizes[..d].iter().product::<usize>() % sizes[d]);
        let mut terms: Vec<_> = (0..sizes.iter().product()).map(point).map(term).collect();
        terms.sort_unstable();
        terms
    }

    #[test]
    fn a_gemm_has_the_terms_of_its_contraction() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..2000 {
            let sizes = [(); 4].map(|()| random.usize(1..4));
            let (mut strides, mut is_plain) = ([[0; 4]; 3], true);
            for (strides, mut roles) in strides.iter_mut().zip([[1, 3, 0], [2, 3, 0], [1, 2, 0]]) {
                random.shuffle(&mut roles);
                is_plain &= roles[0] != 0;
                roles.iter().fold(1, |stride, &role| {
                    strides[role] = stride;
                    stride * sizes[role] + random.usize(0..2)
                });
            }
            let axes = |role: usize| {
                let [lhs, rhs, result] = strides.map(|strides| strides[role] as isize);
                Vec::from_iter((sizes[role] > 1).then_some(Axis { extent: sizes[role], lhs, rhs, result }))
            };
            let (f32, [batch, rows, columns, depth]) = (ElementType::F32, [0, 1, 2, 3].map(axes));
            let contraction = Contraction {
                operands: f32,
                stored: [f32; 2],
                result: f32,
                origins: [5, 7],
                batch,
                rows,
                columns,
                depth,
            };
            let Some(Gemm { batch, matrices: [a, b, c] }) = Gemm::of(&contraction) else {
                assert!(!is_plain || sizes.contains(&1), "{contraction:?}");
                continue;
            };
            let expected = terms(sizes, |point| {
                [0, 1, 2].map(|side| [5, 7, 0][side] + (0..4).map(|d| point[d] * strides[side][d]).sum::<usize>())
            });
            let found = terms([batch, c.rows, c.columns, sizes[3]], |[n, i, j, k]| {
                let mut term = [0, 0, position(&c, n, i, j)];
                (term[a.buffer], term[b.buffer]) = (position(&a, n, i, k), position(&b, n, k, j));
                term
            });
            assert_eq!(found, expected, "{contraction:?}");
            accepted += 1;
        }
        assert!(accepted > 500);
    }
}
