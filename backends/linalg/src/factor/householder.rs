//! Reflectors `I - tau v v^H` as LAPACK stores them: `v` starts with a 1 that is left out. Matrices are stored by columns.

use faer::linalg::matmul::dot::inner_prod;
use faer::linalg::matmul::{matmul, matmul_with_conj};
use faer::{Accum, ColRef, Conj, Mat, MatMut, MatRef, Par, RowRef};

use super::Number;
use super::number::column;

/// The reflectors that are applied as one product.
pub const BLOCK: usize = 32;

/// Finds the reflector whose adjoint turns `x` into a real number and zeros. Leaves that number and then `v` in `x`,
/// and returns `tau`.
pub fn reflect<T: Number>(x: &mut [T]) -> T {
    let (head, rest) = (x[0].exact(), T::length(&x[1..]));
    if rest == 0.0 && head.im == 0.0 {
        return T::default();
    }
    let image = -head.norm().hypot(rest).copysign(head.re);
    let divisor = T::nearest(head - image);
    x[1..].iter_mut().for_each(|element| *element = element.over(divisor));
    x[0] = T::of(image);
    T::nearest(1.0 - head / image)
}

/// Multiplies `c` on the left by one reflector.
pub fn apply_one<T: Number>(v: &[T], tau: T, mut c: MatMut<'_, T>) {
    if tau == T::default() {
        return;
    }
    for index in 0..c.ncols() {
        let x = column(c.as_mut(), index);
        let weight = tau * (x[0] + inner_prod(RowRef::from_slice(v), Conj::Yes, ColRef::from_slice(&x[1..]), Conj::No));
        x[0] -= weight;
        x[1..].iter_mut().zip(v).for_each(|(element, &along)| *element -= weight * along);
    }
}

/// Multiplies `c` on the left by the product of the reflectors below the diagonal of `packed`, or by its adjoint.
pub fn apply<T: Number>(packed: MatRef<'_, T>, taus: &[T], adjoint: bool, mut c: MatMut<'_, T>) {
    for block in in_order(taus.len().div_ceil(BLOCK), adjoint) {
        let (start, end) = (block * BLOCK, taus.len().min((block + 1) * BLOCK));
        apply_block(packed.get(start.., start..end), &taus[start..end], adjoint, c.as_mut().get_mut(start.., ..));
    }
}

/// The first `columns` of the product of the reflectors.
pub fn product<T: Number>(packed: MatRef<'_, T>, taus: &[T], columns: usize) -> Mat<T> {
    let mut q = Mat::identity(packed.nrows(), columns);
    for (block, taus) in taus.chunks(BLOCK).enumerate().rev() {
        let start = block * BLOCK;
        apply_block(packed.get(start.., start..start + taus.len()), taus, false, q.get_mut(start.., start..));
    }
    q
}

/// The order in which the factors of a product, or of its adjoint, meet what it multiplies.
fn in_order(count: usize, adjoint: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if adjoint { index } else { count - 1 - index })
}

fn apply_block<T: Number>(packed: MatRef<'_, T>, taus: &[T], adjoint: bool, mut c: MatMut<'_, T>) {
    /// Below this many elements of `c`, preparing a product costs more than it saves.
    const FEW: usize = 1024;

    let count = taus.len();
    if count == 1 || c.ncols() < count || c.nrows() * c.ncols() < FEW {
        for index in in_order(count, adjoint) {
            let v = packed.col(index).try_as_col_major().expect("the matrix is stored by columns").as_slice();
            let tau = if adjoint { taus[index].conjugate() } else { taus[index] };
            apply_one(&v[index + 1..], tau, c.as_mut().get_mut(index.., ..));
        }
        return;
    }
    let v = Mat::from_fn(packed.nrows(), count, |row, column| match row > column {
        true => packed[(row, column)],
        false => T::of(f64::from(row == column)),
    });
    // The product is `I - V T V^H`, for an upper triangular `T`.
    let overlaps = times(v.as_ref(), true, v.as_ref());
    let mut t = Mat::<T>::zeros(count, count);
    for (last, &tau) in taus.iter().enumerate() {
        for row in 0..last {
            let sum = (row..last).fold(T::default(), |sum, inner| sum + t[(row, inner)] * overlaps[(inner, last)]);
            t[(row, last)] = -tau * sum;
        }
        t[(last, last)] = tau;
    }
    let weights = times(t.as_ref(), adjoint, times(v.as_ref(), true, c.as_ref()).as_ref());
    matmul(c, Accum::Add, v.as_ref(), weights.as_ref(), T::of(-1.0), Par::Seq);
}

/// `a` or its adjoint, times `b`.
pub fn times<T: Number>(a: MatRef<'_, T>, adjoint: bool, b: MatRef<'_, T>) -> Mat<T> {
    let (a, conjugate) = if adjoint { (a.transpose(), Conj::Yes) } else { (a, Conj::No) };
    let mut c = Mat::zeros(a.nrows(), b.ncols());
    matmul_with_conj(c.as_mut(), Accum::Replace, a, conjugate, b, Conj::No, T::of(1.0), Par::Seq);
    c
}
