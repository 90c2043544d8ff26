//! Reflectors `I - tau v v^H` as LAPACK stores them: `v` starts with a 1 that is left out. Matrices are stored by columns.

use faer::linalg::matmul::{matmul, matmul_with_conj};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};

use super::Number;
use super::vectors::{column, divide, inner_product, subtract_multiple};
use super::work::{Threads, in_bands, vectorized};

/// The reflectors that are applied as one product.
pub const BLOCK: usize = 32;
/// Below this many elements in a matrix, preparing a product with it costs more than it saves.
pub const FEW: usize = 2048;

/// Finds the reflector whose adjoint turns `x` into a real number and zeros. Leaves that number and then `v` in `x`,
/// and returns `tau`.
#[inline(always)]
pub fn reflect<T: Number>(x: &mut [T]) -> T {
    if x[0].exact().im == 0.0 && x[1..].iter().all(|&element| element == T::default()) {
        return T::default();
    }
    let (mut size, mut unit) = (length(x), 1.0);
    // Near underflow, the length and the divisor would have too few digits.
    if size < T::LEAST / T::EPSILON {
        unit = T::EPSILON * T::EPSILON;
        x.iter_mut().for_each(|element| *element *= T::of(unit.recip()));
        size = T::length(x);
    }
    let head = x[0].exact();
    let image = -size.copysign(head.re);
    divide(&mut x[1..], T::nearest(head - image));
    x[0] = T::of(image * unit);
    T::nearest(1.0 - head / image)
}

/// The Euclidean length. That of a short vector needs no scaling unless its squares overflow or vanish.
#[inline(always)]
fn length<T: Number>(x: &[T]) -> f64 {
    const SHORT: usize = 8;
    let squares = (x.len() <= SHORT).then(|| x.iter().map(|element| element.exact().norm_sqr()).sum::<f64>());
    squares.filter(|squares| (1e-280..1e280).contains(squares)).map_or_else(|| T::length(x), f64::sqrt)
}

/// Multiplies `c` on the left by one reflector.
pub fn apply_one<T: Number>(v: &[T], tau: T, mut c: MatMut<'_, T>) {
    if tau == T::default() {
        return;
    }
    vectorized(
        #[inline(always)]
        || {
            for index in 0..c.ncols() {
                let x = column(c.as_mut(), index);
                let weight = tau * (x[0] + inner_product(v, &x[1..]));
                x[0] -= weight;
                subtract_multiple(&mut x[1..], v, weight);
            }
        },
    );
}

/// Multiplies `c` on the left by the product of the reflectors below the diagonal of `packed`, or by its adjoint.
pub fn apply<T: Number>(packed: MatRef<'_, T>, taus: &[T], adjoint: bool, mut c: MatMut<'_, T>, threads: &Threads<'_>) {
    for block in in_order(taus.len().div_ceil(BLOCK), adjoint) {
        let (start, end) = (block * BLOCK, taus.len().min((block + 1) * BLOCK));
        apply_block(
            packed.get(start.., start..end),
            &taus[start..end],
            adjoint,
            c.as_mut().get_mut(start.., ..),
            threads,
        );
    }
}

/// The first `columns` of the product of the reflectors.
pub fn product<T: Number>(packed: MatRef<'_, T>, taus: &[T], columns: usize, threads: &Threads<'_>) -> Mat<T> {
    let mut q = Mat::identity(packed.nrows(), columns);
    for (block, taus) in taus.chunks(BLOCK).enumerate().rev() {
        let start = block * BLOCK;
        apply_block(packed.get(start.., start..start + taus.len()), taus, false, q.get_mut(start.., start..), threads);
    }
    q
}

/// The order in which the factors of a product, or of its adjoint, meet what it multiplies.
fn in_order(count: usize, adjoint: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if adjoint { index } else { count - 1 - index })
}

fn apply_block<T: Number>(
    packed: MatRef<'_, T>,
    taus: &[T],
    adjoint: bool,
    mut c: MatMut<'_, T>,
    threads: &Threads<'_>,
) {
    /// Up to this many rows, copying the reflectors costs less than a second product.
    const SHORT: usize = 128;

    let count = taus.len();
    if count == 1 || 4 * c.ncols() < count || c.nrows() * c.ncols() < FEW {
        for index in in_order(count, adjoint) {
            let v = packed.col(index).try_as_col_major().expect("the matrix is stored by columns").as_slice();
            let tau = if adjoint { taus[index].conjugate() } else { taus[index] };
            apply_one(&v[index + 1..], tau, c.as_mut().get_mut(index.., ..));
        }
        return;
    }
    // Only the top of `V` differs from what is stored.
    let (top, bottom) = packed.split_at_row(if packed.nrows() <= SHORT { packed.nrows() } else { count });
    let top = Mat::from_fn(top.nrows(), count, |row, column| match row > column {
        true => top[(row, column)],
        false => T::of(f64::from(row == column)),
    });
    let adjoint_times = |upper: MatRef<'_, T>, lower: MatRef<'_, T>| {
        let mut sum = times(top.as_ref(), true, upper);
        matmul_with_conj(
            sum.as_mut(),
            Accum::Add,
            bottom.transpose(),
            Conj::Yes,
            lower,
            Conj::No,
            T::of(1.0),
            Par::Seq,
        );
        sum
    };
    // The product is `I - V T V^H`, for an upper triangular `T`.
    let overlaps = adjoint_times(top.as_ref(), bottom);
    let mut t = Mat::<T>::zeros(count, count);
    for (last, &tau) in taus.iter().enumerate() {
        for row in 0..last {
            let sum = (row..last).fold(T::default(), |sum, inner| sum + t[(row, inner)] * overlaps[(inner, last)]);
            t[(row, last)] = -tau * sum;
        }
        t[(last, last)] = tau;
    }
    let work = 2 * count * c.nrows() * c.ncols();
    in_bands(c, work, threads, &|_, band| {
        let (upper, lower) = band.split_at_row_mut(top.nrows());
        let weights = times(t.as_ref(), adjoint, adjoint_times(upper.as_ref(), lower.as_ref()).as_ref());
        for (part, v) in [(upper, top.as_ref()), (lower, bottom)] {
            matmul(part, Accum::Add, v, weights.as_ref(), T::of(-1.0), Par::Seq);
        }
    });
}

/// `a` or its adjoint, times `b`.
pub fn times<T: Number>(a: MatRef<'_, T>, adjoint: bool, b: MatRef<'_, T>) -> Mat<T> {
    let (a, conjugate) = if adjoint { (a.transpose(), Conj::Yes) } else { (a, Conj::No) };
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    matmul_with_conj(c.as_mut(), Accum::Replace, a, conjugate, b, Conj::No, T::of(1.0), Par::Seq);
    c
}
