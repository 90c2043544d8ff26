//! Routines on strided matrices.

use std::mem::MaybeUninit;

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul_with_conj;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place_with_conj, solve_unit_lower_triangular_in_place_with_conj,
};
use faer::traits::ComplexField;
use faer::traits::ext::ComplexFieldExt;
use faer::traits::math_utils::one;
use faer::{Accum, Conj, MatMut, MatRef, Par, c32, c64};

/// The type of a matrix's elements.
pub trait Scalar: ComplexField<Canonical = Self> + Copy + Default + 'static {
    /// NaN in every part.
    const NAN: Self;

    /// The bytes of scratch, at any alignment, that [`cholesky`](Self::cholesky) needs.
    fn cholesky_scratch(order: usize) -> usize;

    /// Overwrites the lower triangle of `a` with its factor, and says whether it was positive definite. It is fastest
    /// when each column is contiguous.
    fn cholesky(a: MatMut<'_, Self>, scratch: &mut [MaybeUninit<u8>]) -> bool;

    /// Overwrites `b` with the solution of `a x = b`, from the lower triangle of `a` or of its conjugate.
    fn solve_lower(a: MatRef<'_, Self>, conjugate: bool, unit_diagonal: bool, b: MatMut<'_, Self>);

    /// Subtracts from `c` the product of `a` and the adjoint of `b`.
    fn subtract_adjoint_product(c: MatMut<'_, Self>, a: MatRef<'_, Self>, b: MatRef<'_, Self>);
}

/// The diagonal of a Hermitian matrix, and of its factor, is real.
fn make_diagonal_real<T: Scalar>(a: &mut MatMut<'_, T>) {
    for index in 0..a.nrows() {
        a[(index, index)] = a[(index, index)].as_real();
    }
}

macro_rules! scalars {
    ($($scalar:ty: $nan:expr),*) => {
        $(impl Scalar for $scalar {
            const NAN: Self = $nan;

            #[inline(never)]
            fn cholesky_scratch(order: usize) -> usize {
                cholesky_in_place_scratch::<Self>(order, Par::Seq, Default::default()).unaligned_bytes_required()
            }

            #[inline(never)]
            fn cholesky(mut a: MatMut<'_, Self>, scratch: &mut [MaybeUninit<u8>]) -> bool {
                make_diagonal_real(&mut a);
                let stack = MemStack::new(scratch);
                let outcome = cholesky_in_place(a.as_mut(), Default::default(), Par::Seq, stack, Default::default());
                make_diagonal_real(&mut a);
                outcome.is_ok()
            }

            #[inline(never)]
            fn solve_lower(a: MatRef<'_, Self>, conjugate: bool, unit_diagonal: bool, b: MatMut<'_, Self>) {
                let conjugate = if conjugate { Conj::Yes } else { Conj::No };
                match unit_diagonal {
                    true => solve_unit_lower_triangular_in_place_with_conj(a, conjugate, b, Par::Seq),
                    false => solve_lower_triangular_in_place_with_conj(a, conjugate, b, Par::Seq),
                }
            }

            #[inline(never)]
            fn subtract_adjoint_product(c: MatMut<'_, Self>, a: MatRef<'_, Self>, b: MatRef<'_, Self>) {
                matmul_with_conj(c, Accum::Add, a, Conj::No, b.transpose(), Conj::Yes, -one::<Self>(), Par::Seq);
            }
        })*
    };
}

scalars!(f32: f32::NAN, f64: f64::NAN, c32: c32::new(f32::NAN, f32::NAN), c64: c64::new(f64::NAN, f64::NAN));
