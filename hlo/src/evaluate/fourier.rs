//! Fourier transforms, computed in `f64`.

use std::f64::consts::FRAC_PI_2;
use std::iter::repeat_n;

use super::draft::{Draft, try_collect};
use super::view::View;
use crate::op::FftKind;
use crate::{ArrayShape, Literal, Result};

type Complex = crate::Complex<f64>;

pub(super) fn fft(shape: &ArrayShape, x: &Literal, kind: FftKind, lengths: &[usize]) -> Result<Literal> {
    let is_inverse = matches!(kind, FftKind::Inverse | FftKind::RealInverse);
    // The inverse transform is the forward one between two conjugations.
    let oriented = |z: Complex| if is_inverse { Complex::new(z.re, 0.0 - z.im) } else { z };
    let mut values = try_collect((0..x.shape().elements()).map(|position| oriented(x.complex(position))))?;

    // The last dimension is the one that may be a half spectrum, so the real side is next to it.
    let mut passes: Vec<_> = (shape.rank() - lengths.len()..).zip(lengths.iter().copied()).collect();
    if kind == FftKind::RealForward {
        passes.reverse();
    }
    let mut from = x.shape().clone();
    for (dim, length) in passes {
        let mut to = from.clone();
        to.dims[dim] = shape.dims[dim];
        let is_half = kind == FftKind::RealInverse && dim == shape.rank() - 1;
        values = transform_along(&values, [&from, &to], dim, length, is_half)?;
        from = to;
    }
    let divisor = if is_inverse { lengths.iter().product::<usize>() as f64 } else { 1.0 };
    Ok(Draft::from_numbers(shape, values.into_iter().map(|z| oriented(z) / divisor))?.finish())
}

/// Transforms each line along `dim`, which may hold only half of a real signal's spectrum, and keeps what fits.
fn transform_along(
    values: &[Complex],
    shapes: [&ArrayShape; 2],
    dim: usize,
    length: usize,
    is_half: bool,
) -> Result<Vec<Complex>> {
    let [from, to] = shapes.map(|shape| View::whole(shape).select(&shape.dimensions_except(&[&[dim]])));
    let stride = shapes[0].strides()[dim];
    let transform = Transform::new(length)?;
    let mut result = try_collect(repeat_n(Complex::ZERO, shapes[1].elements()))?;
    for (from, to) in from.positions().zip(to.positions()) {
        let at = |k: usize| values[from + k * stride];
        let line = transform.apply(|k| match is_half {
            true if k == 0 || 2 * k == length => at(k).re.into(),
            true if 2 * k > length => at(length - k).conj(),
            _ => at(k),
        })?;
        (0..shapes[1].dims[dim]).for_each(|k| result[to + k * stride] = line[k]);
    }
    Ok(result)
}

/// The forward transform of one length.
struct Transform {
    /// Half the roots of unity of a power of two: the length itself, or one that holds the convolution.
    roots: Vec<Complex>,
    length: usize,
    /// Any other length is a convolution, by Bluestein's method. These are its chirp and its kernel's spectrum.
    convolution: Option<(Vec<Complex>, Vec<Complex>)>,
}

impl Transform {
    fn new(length: usize) -> Result<Self> {
        let size = if length.is_power_of_two() { length } else { (2 * length).next_power_of_two() };
        let roots = try_collect((0..size / 2).map(|k| root_of_unity(k as u128, size)))?;
        let mut transform = Self { roots, length, convolution: None };
        if size != length {
            let chirp = try_collect((0..length).map(|k| root_of_unity((k as u128).pow(2), 2 * length)))?;
            let kernel =
                transform.radix_two(size, |k| chirp.get(k.min(size - k)).map_or(Complex::ZERO, Complex::conj))?;
            transform.convolution = Some((chirp, kernel));
        }
        Ok(transform)
    }

    fn apply(&self, signal: impl Fn(usize) -> Complex) -> Result<Vec<Complex>> {
        let Some((chirp, kernel)) = &self.convolution else { return self.radix_two(self.length, signal) };
        let size = kernel.len();
        let spectrum = self.radix_two(size, |k| chirp.get(k).map_or(Complex::ZERO, |chirp| chirp * signal(k)))?;
        let convolved = self.radix_two(size, |k| (spectrum[k] * kernel[k]).conj())?;
        try_collect(chirp.iter().zip(convolved).map(|(chirp, z)| chirp * z.conj() / size as f64))
    }

    fn radix_two(&self, size: usize, signal: impl Fn(usize) -> Complex) -> Result<Vec<Complex>> {
        let reversed = |k: usize| k.reverse_bits().unbounded_shr(usize::BITS - size.ilog2());
        let mut values = try_collect((0..size).map(|k| signal(reversed(k))))?;
        for half in (0..size.ilog2()).map(|level| 1 << level) {
            for block in values.chunks_exact_mut(2 * half) {
                let (evens, odds) = block.split_at_mut(half);
                for ((even, odd), root) in evens.iter_mut().zip(odds).zip(self.roots.iter().step_by(size / 2 / half)) {
                    let turned = *odd * root;
                    (*even, *odd) = (*even + turned, *even - turned);
                }
            }
        }
        Ok(values)
    }
}

/// `exp(-2 pi i k / n)`, which is exact at each quarter turn.
fn root_of_unity(k: u128, n: usize) -> Complex {
    let (quarters, rest) = (4 * k / n as u128, 4 * k % n as u128);
    let (sin, cos) = libm::sincos(FRAC_PI_2 * rest as f64 / n as f64);
    (0..quarters % 4).fold(Complex::new(cos, -sin), |z, _| Complex::new(z.im, -z.re))
}
