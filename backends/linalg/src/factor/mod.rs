//! Factorizations of one matrix, with the results that LAPACK gives.
//!
//! `faer` supplies the products, the eigenvalues of large general matrices, and sparse LU. Its own LU divides by a zero
//! pivot, its QR skips columns that look dependent, its SVD is wrong for repeated values, and its Schur form is private,
//! so those are written here.

mod balance;
mod condense;
mod copies;
mod diagonalize;
mod eigen;
mod householder;
mod lanes;
mod lu;
mod number;
mod qr;
mod reduce;
mod rotations;
mod schur;
mod sparse;
mod spectral;
mod vectors;
mod work;

use faer::{MatMut, MatRef, c32, c64};

pub use number::Number;
pub use work::{Threads, alone};

/// Two matrices that are computed only if they are given.
type Wanted<'a, T> = [Option<MatMut<'a, T>>; 2];

/// The routines for elements of type `T`. Each reads its leading arguments, and fills all of the
/// others. Those that take [`Threads`] share their large products among them.
#[allow(clippy::type_complexity, reason = "these are signatures")]
pub struct Routines<T: Number> {
    /// `a`; `L` and `U` in one matrix, the row swapped with each, and the original number of each row.
    pub lu: fn(MatRef<'_, T>, MatMut<'_, T>, &mut [i32], &mut [i32], &Threads<'_>),
    /// `a`; `R` above its reflectors, and their scales.
    pub qr: fn(MatRef<'_, T>, MatMut<'_, T>, &mut [T], &Threads<'_>),
    /// `a`, and nonzero for each column that goes first; as `qr`, around each column's original number from 1.
    pub pivoted_qr: fn(MatRef<'_, T>, &[i32], MatMut<'_, T>, &mut [i32], &mut [T]),
    /// Reflectors and their scales; the first columns of their product `Q`.
    pub form_q: fn(MatRef<'_, T>, &[T], MatMut<'_, T>, &Threads<'_>),
    /// Reflectors, their scales, `c`, whether `Q` is on the left and whether it is the adjoint; the product.
    pub apply_q: fn(MatRef<'_, T>, &[T], MatRef<'_, T>, bool, bool, MatMut<'_, T>, &Threads<'_>),
    /// `a`; its Hessenberg form above the reflectors, and their scales.
    pub hessenberg: fn(MatRef<'_, T>, MatMut<'_, T>, &mut [T]),
    /// A Hermitian `a`, and whether its lower triangle is the one read; as `hessenberg`, around the two diagonals.
    pub tridiagonal: fn(MatRef<'_, T>, bool, MatMut<'_, T>, &mut [T::Part], &mut [T::Part], &mut [T]),
    /// A Hermitian `a`, and whether its lower triangle is the one read; its eigenvectors and ascending eigenvalues.
    pub eigh: fn(MatRef<'_, T>, bool, MatMut<'_, T>, &mut [T::Part], &Threads<'_>),
    /// `a`; its descending singular values, and `U` with the adjoint of `V`, both thin or both full.
    pub svd: fn(MatRef<'_, T>, &mut [T::Part], Option<[MatMut<'_, T>; 2]>, &Threads<'_>),
    /// `a`; its eigenvalues, and its left and right eigenvectors.
    pub eig: fn(MatRef<'_, T>, &mut [T::Complex], Wanted<'_, T::Complex>),
    /// `a`; its Schur form and vectors.
    pub schur: fn(MatRef<'_, T>, MatMut<'_, T>, Option<MatMut<'_, T>>),
    /// The values, columns and row starts of a sparse `a`, and `b`; the solution of `a x = b`.
    pub sparse_solve: fn(&[T], &[i64], &[i64], &[T], &mut [T]),
}

/// A type that has [`Routines`].
pub trait Factored: Number {
    /// They are in a `static`, so that this crate compiles them and no other does.
    fn routines() -> &'static Routines<Self>;
}

macro_rules! factored {
    ($($number:ty),*) => {
        $(impl Factored for $number {
            fn routines() -> &'static Routines<Self> {
                static ROUTINES: Routines<$number> = Routines {
                    lu: lu::lu,
                    qr: qr::qr,
                    pivoted_qr: qr::pivoted_qr,
                    form_q: qr::form_q,
                    apply_q: qr::apply_q,
                    hessenberg: reduce::hessenberg,
                    tridiagonal: reduce::tridiagonal,
                    eigh: spectral::eigh,
                    svd: spectral::svd,
                    eig: eigen::eig,
                    schur: schur::schur,
                    sparse_solve: sparse::solve,
                };
                &ROUTINES
            }
        })*
    };
}

factored!(f32, f64, c32, c64);
