//! The product of the plane rotations that a QR iteration makes.
//!
//! Many sweeps are recorded, and then applied together to a few rows at a time. Those stay in the cache, each rotation
//! loads and stores one column of them, and threads take different rows.

use std::sync::{Mutex, PoisonError};

use faer::Mat;

use super::Number;
use super::work::{Threads, alone, vectorized_widely};

/// The rotations that are recorded before they are applied.
const RECORDED: usize = 1 << 14;

/// `[cosine, sine]` and `r`, such that the rotation turns `(x, y)` into `(r, 0)`.
#[inline(always)]
pub fn rotation(x: f64, y: f64) -> ([f64; 2], f64) {
    let square = x * x + y * y;
    let length = if square > 1e-280 { square.sqrt() } else { x.hypot(y) };
    if length == 0.0 { ([1.0, 0.0], 0.0) } else { ([x / length, y / length], length) }
}

/// `(x, y)`, turned.
#[inline(always)]
pub fn turned<R: Number>([cosine, sine]: [R; 2], x: R, y: R) -> (R, R) {
    (cosine * x + sine * y, cosine * y - sine * x)
}

/// One column of a band of rows: enough vectors to hide the wait for the rotation before.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Part([u64; 32]);

impl Part {
    const fn rows<R>() -> usize {
        size_of::<Self>() / size_of::<R>()
    }

    #[inline(always)]
    fn elements<R: Number>(&mut self) -> &mut [R] {
        // SAFETY: any bits are a `Number`, and a part is aligned for one and holds this many.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), Self::rows::<R>()) }
    }
}

/// An orthogonal matrix that starts as the identity.
pub struct Basis<'a, R> {
    /// For each band of rows, its part of each column.
    bands: Vec<Mutex<Vec<Part>>>,
    /// The first and last column of each recorded sweep.
    sweeps: Vec<[usize; 2]>,
    rotations: Vec<[R; 2]>,
    threads: &'a Threads<'a>,
}

impl<'a, R: Number> Basis<'a, R> {
    /// One of order 0 ignores all rotations.
    pub fn new(order: usize, threads: &'a Threads<'a>) -> Self {
        let band = |top: usize| {
            let mut columns = vec![Part::default(); order];
            columns[top..]
                .iter_mut()
                .zip(0..Part::rows::<R>())
                .for_each(|(column, row)| column.elements()[row] = R::of(1.0));
            Mutex::new(columns)
        };
        let rotations = Vec::with_capacity(RECORDED.min(2 * order * order) + order);
        Self {
            bands: (0..order).step_by(Part::rows::<R>()).map(band).collect(),
            sweeps: Vec::new(),
            rotations,
            threads,
        }
    }

    /// Announces one rotation for each column from `first` to just before `last`, of it and the next.
    pub fn start_sweep(&mut self, first: usize, last: usize) {
        if self.rotations.len() >= RECORDED {
            self.apply();
        }
        if !self.bands.is_empty() {
            self.sweeps.push([first, last]);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, [cosine, sine]: [f64; 2]) {
        if !self.bands.is_empty() {
            self.rotations.push([R::of(cosine), R::of(sine)]);
        }
    }

    fn apply(&mut self) {
        let Self { bands, sweeps, rotations, .. } = &*self;
        let threads = if rotations.len() < RECORDED / 8 { &alone } else { self.threads };
        threads(bands.len(), &|band| {
            let columns = &mut bands[band].lock().unwrap_or_else(PoisonError::into_inner)[..];
            vectorized_widely(
                #[inline(always)]
                || {
                    let mut rotations = rotations.iter();
                    for &[first, last] in sweeps {
                        let mut carried = columns[first];
                        for (column, &rotation) in (first..last).zip(&mut rotations) {
                            let (mut done, mut next) = (carried, columns[column + 1]);
                            for (x, y) in done.elements().iter_mut().zip(next.elements()) {
                                (*x, *y) = turned(rotation, *x, *y);
                            }
                            (columns[column], carried) = (done, next);
                        }
                        columns[last] = carried;
                    }
                },
            );
        });
        self.sweeps.clear();
        self.rotations.clear();
    }

    /// An identity matrix of these sizes, with the given columns of the product in its corner.
    pub fn into_columns<T: Number>(mut self, picked: &[usize], rows: usize, columns: usize) -> Mat<T> {
        self.apply();
        let mut matrix = Mat::identity(rows, columns);
        for (top, band) in (0..).step_by(Part::rows::<R>()).zip(self.bands) {
            let mut band = band.into_inner().unwrap_or_else(PoisonError::into_inner);
            for (column, &source) in picked.iter().enumerate() {
                let part = matrix.col_as_slice_mut(column)[top..picked.len()].iter_mut();
                part.zip(band[source].elements::<R>())
                    .for_each(|(element, value)| *element = T::nearest(value.exact()));
            }
        }
        matrix
    }
}
