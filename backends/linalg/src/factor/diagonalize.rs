//! QR iterations that make a real matrix of two diagonals diagonal. Its largest element is near 1.

use std::ops::Range;

use super::Number;
use super::rotations::{Basis, rotation, turned};

/// The sweeps without a new value after which the iteration settles for an absolute error, and gives up.
const PATIENCE: usize = 30;
const MOST_SWEEPS: usize = 300;

/// A symmetric tridiagonal matrix, or an upper bidiagonal one.
pub struct Diagonals {
    pub main: Vec<f64>,
    /// As long as `main`, with a zero at the end.
    pub beside: Vec<f64>,
}

impl Diagonals {
    /// Leaves the eigenvalues in `main`, unless it fails.
    pub fn find_eigenvalues<R: Number>(&mut self, vectors: &mut Basis<'_, R>) -> Option<()> {
        self.iterate(R::EPSILON, |Self { main, beside }, Range { start, end }, _| {
            let last = end - 1;
            // Wilkinson's shift.
            let (half, corner) = ((main[last - 1] - main[last]) / 2.0, beside[last - 1]);
            let shift = main[last] - corner * corner / (half + rotation(half, corner).1.copysign(half));
            let (mut x, mut bulge) = (main[start] - shift, beside[start]);
            vectors.start_sweep(start, last);
            for at in start..last {
                let (turn, length) = rotation(x, bulge);
                if at > start {
                    beside[at - 1] = length;
                }
                let (upper, lower) = (turned(turn, main[at], beside[at]), turned(turn, beside[at], main[at + 1]));
                (main[at], x) = turned(turn, upper.0, lower.0);
                main[at + 1] = turned(turn, upper.1, lower.1).1;
                (bulge, beside[at + 1]) = (turn[1] * beside[at + 1], turn[0] * beside[at + 1]);
                beside[at] = x;
                vectors.push(turn);
            }
        })
    }

    /// Leaves the singular values in `main`, with any sign, unless it fails.
    pub fn find_singular_values<R: Number>(&mut self, u: &mut Basis<'_, R>, v: &mut Basis<'_, R>) -> Option<()> {
        self.iterate(R::EPSILON, |this, block, negligible| {
            let (first, last) = (block.start, block.end - 1);
            u.start_sweep(first, last);
            v.start_sweep(first, last);
            let mut is_singular = false;
            for element in this.main[block].iter_mut().filter(|element| element.abs() <= negligible) {
                (*element, is_singular) = (0.0, true);
            }
            let shift = lesser_singular_value(this.main[last - 1], this.beside[last - 1], this.main[last]);
            if is_singular || shift * shift <= f64::EPSILON * this.main[first].powi(2) {
                this.sweep_unshifted(first..last, u, v);
            } else {
                this.sweep_shifted(first..last, shift, u, v);
            }
        })
    }

    fn sweep_shifted<R: Number>(&mut self, steps: Range<usize>, shift: f64, u: &mut Basis<R>, v: &mut Basis<R>) {
        let (Self { main, beside }, start) = (self, steps.start);
        let (mut x, mut bulge) = ((main[start] - shift) * (main[start] + shift), main[start] * beside[start]);
        for at in steps {
            let (right, length) = rotation(x, bulge);
            if at > start {
                beside[at - 1] = length;
            }
            let (pivot, above) = turned(right, main[at], beside[at]);
            let left;
            (left, main[at]) = rotation(pivot, right[1] * main[at + 1]);
            (x, main[at + 1]) = turned(left, above, right[0] * main[at + 1]);
            (bulge, beside[at + 1]) = (left[1] * beside[at + 1], left[0] * beside[at + 1]);
            beside[at] = x;
            u.push(left);
            v.push(right);
        }
    }

    /// Demmel and Kahan's sweep, which subtracts nothing, and takes a zero on the diagonal to its end.
    fn sweep_unshifted<R: Number>(&mut self, steps: Range<usize>, u: &mut Basis<R>, v: &mut Basis<R>) {
        let (Self { main, beside }, Range { start, end: last }) = (self, steps);
        let (mut left, mut right) = ([1.0, 0.0], [1.0, 0.0]);
        for at in start..last {
            let length;
            (right, length) = rotation(main[at] * right[0], beside[at]);
            if at > start {
                beside[at - 1] = left[1] * length;
            }
            (left, main[at]) = rotation(left[0] * length, main[at + 1] * right[1]);
            u.push(left);
            v.push(right);
        }
        let rest = main[last] * right[0];
        (main[last], beside[last - 1]) = (rest * left[0], rest * left[1]);
    }

    /// Calls `sweep` with the last block that has no zero beside its diagonal, and the size that counts as zero, until
    /// none is left.
    #[inline(always)]
    fn iterate(&mut self, epsilon: f64, mut sweep: impl FnMut(&mut Self, Range<usize>, f64)) -> Option<()> {
        let (mut end, mut sweeps) = (self.main.len(), 0);
        while end > 1 {
            let negligible = if sweeps < PATIENCE { f64::EPSILON * f64::EPSILON } else { f64::EPSILON };
            let splits = |&at: &usize| {
                let around = self.main[at - 1].abs() + self.main[at].abs();
                self.beside[at - 1].abs() <= negligible + epsilon / 4.0 * around
            };
            let start = (1..end).rfind(splits).unwrap_or(0);
            if start > 0 {
                self.beside[start - 1] = 0.0;
            }
            if start + 1 == end {
                (end, sweeps) = (start, 0);
            } else if sweeps == MOST_SWEEPS {
                return None;
            } else {
                sweeps += 1;
                sweep(self, start..end, negligible);
            }
        }
        Some(())
    }
}

/// That of the matrix `[[a, b], [0, c]]`, where `b` is not zero.
fn lesser_singular_value(a: f64, b: f64, c: f64) -> f64 {
    let (a, c) = (a.abs(), c.abs());
    2.0 * a * c / (rotation(a + c, b).1 + rotation(a - c, b).1)
}
