//! A transform by decimation in time, in place, of as many signals as a vector has lanes.

#![expect(unsafe_op_in_unsafe_fn, reason = "all that is unsafe is vectors, and places within one signal")]

use std::f64::consts::TAU;
use std::iter::successors;

use xlift_hlo::Complex;
use xlift_linalg::Real;

use crate::library::vector::Vector;

/// The factors that a length may have, in the order that they are taken out.
const RADICES: [usize; 5] = [7, 5, 3, 4, 2];

/// One element of each signal: the real parts, and the imaginary ones.
pub type Pair<V> = [V; 2];

/// The steps of a transform of one length, which scales nothing.
pub struct Butterflies<T> {
    /// Where each element of a signal must be at the start.
    pub places: Vec<u32>,
    stages: Vec<Stage<T>>,
}

/// Joins each `radix` neighbouring transforms of `span` elements into one.
struct Stage<T> {
    radix: usize,
    span: usize,
    /// The powers of the forward root of unity of order `radix`.
    roots: Vec<Complex<T>>,
    /// For each element of a span, its factor in each transform but the first.
    twiddles: Vec<Complex<T>>,
}

impl<T: Real> Butterflies<T> {
    /// There are none for a length with a large prime factor.
    pub fn new(length: usize, is_inverse: bool) -> Option<Self> {
        let (mut stages, mut span) = (Vec::new(), 1);
        while span < length {
            let radix = RADICES.into_iter().find(|&radix| (length / span).is_multiple_of(radix))?;
            let twiddles = (0..span).flat_map(|at| (1..radix).map(move |part| root(at * part, span * radix))).collect();
            stages.push(Stage { radix, span, roots: (0..radix).map(|power| root(power, radix)).collect(), twiddles });
            span *= radix;
        }
        // The inverse transform is the forward one of the mirrored signal.
        let place = |element: usize| {
            let mut rest = if is_inverse { (length - element) % length } else { element };
            let mut digit = |radix: usize| {
                let digit = rest % radix;
                rest /= radix;
                digit
            };
            stages.iter().rev().map(|stage| digit(stage.radix) * stage.span).sum::<usize>() as u32
        };
        Some(Self { places: (0..length).map(place).collect(), stages })
    }

    /// Leaves the spectra in order.
    ///
    /// # Safety
    /// The machine has the vectors, and there is a pair for each element.
    #[inline(always)]
    pub unsafe fn transform<V: Vector<Scalar = T>>(&self, signals: &mut [Pair<V>]) {
        for stage in &self.stages {
            match stage.radix {
                2 => stage.apply::<V, 2>(signals),
                3 => stage.apply::<V, 3>(signals),
                4 => stage.apply::<V, 4>(signals),
                5 => stage.apply::<V, 5>(signals),
                _ => stage.apply::<V, 7>(signals),
            }
        }
    }
}

/// A power of the forward root of unity, from an angle of at most an eighth of a turn, so that the axes are exact.
fn root<T: Real>(power: usize, order: usize) -> Complex<T> {
    let quarters = (4 * power + order / 2) / order;
    let within = Complex::cis(-TAU * ((4 * power) as f64 - (quarters * order) as f64) / (4 * order) as f64);
    let turned = successors(Some(within), |z| Some(Complex::new(z.im, -z.re))).nth(quarters).unwrap_or(within);
    Complex::new(T::rounded(turned.re), T::rounded(turned.im))
}

impl<T: Real> Stage<T> {
    #[inline(always)]
    unsafe fn apply<V: Vector<Scalar = T>, const RADIX: usize>(&self, signals: &mut [Pair<V>]) {
        let (span, roots) = (self.span, *self.roots.first_chunk::<RADIX>().expect("it is the stage's radix"));
        for joined in signals.chunks_exact_mut(RADIX * span) {
            for (at, twiddles) in self.twiddles.chunks_exact(RADIX - 1).enumerate() {
                let first = joined.as_mut_ptr().add(at);
                let mut x = [*first; RADIX];
                for (part, value) in x.iter_mut().enumerate() {
                    *value = *first.add(part * span);
                }
                if at > 0 {
                    for part in 1..RADIX {
                        x[part] = product(x[part], &twiddles[part - 1]);
                    }
                }
                butterfly(&mut x, &roots);
                for (part, value) in x.into_iter().enumerate() {
                    *first.add(part * span) = value;
                }
            }
        }
    }
}

/// The transform of `RADIX` elements.
#[inline(always)]
unsafe fn butterfly<V: Vector<Scalar: Real>, const RADIX: usize>(
    x: &mut [Pair<V>; RADIX],
    roots: &[Complex<V::Scalar>; RADIX],
) {
    match &mut x[..] {
        [a, b] => [*a, *b] = sum_and_difference(*a, *b),
        [a, b, c, d] => {
            let ([even_sum, even_difference], [odd_sum, odd_difference]) =
                (sum_and_difference(*a, *c), sum_and_difference(*b, *d));
            [*a, *c] = sum_and_difference(even_sum, odd_sum);
            [*d, *b] = with_quarter_turn(even_difference, odd_difference);
        }
        // An element and its mirror image share their cosines, and but for the sign their sines.
        _ => {
            let mut folded = *x;
            for part in 1..=RADIX / 2 {
                [folded[part], folded[RADIX - part]] = sum_and_difference(x[part], x[RADIX - part]);
                x[0] = sum_and_difference(x[0], folded[part])[0];
            }
            for result in 1..=RADIX / 2 {
                let (mut even, mut odd) = (folded[0], [V::zero(); 2]);
                for part in 1..=RADIX / 2 {
                    let root = &roots[part * result % RADIX];
                    for side in 0..2 {
                        even[side] = folded[part][side].mul_add(V::splat(&root.re), even[side]);
                        odd[side] = folded[RADIX - part][side].mul_add(V::splat(&root.im), odd[side]);
                    }
                }
                [x[result], x[RADIX - result]] = with_quarter_turn(even, odd);
            }
        }
    }
}

#[inline(always)]
unsafe fn sum_and_difference<V: Vector<Scalar: Real>>(a: Pair<V>, b: Pair<V>) -> [Pair<V>; 2] {
    [[a[0].add(b[0]), a[1].add(b[1])], [minus(a[0], b[0]), minus(a[1], b[1])]]
}

/// `a + i b` and `a - i b`.
#[inline(always)]
unsafe fn with_quarter_turn<V: Vector<Scalar: Real>>(a: Pair<V>, b: Pair<V>) -> [Pair<V>; 2] {
    [[minus(a[0], b[1]), a[1].add(b[0])], [a[0].add(b[1]), minus(a[1], b[0])]]
}

#[inline(always)]
unsafe fn product<V: Vector<Scalar: Real>>([re, im]: Pair<V>, factor: &Complex<V::Scalar>) -> Pair<V> {
    let cosine = V::splat(&factor.re);
    [re.mul_add(cosine, times(im, -factor.im)), im.mul_add(cosine, times(re, factor.im))]
}

/// The compiler turns this and [`times`] into the plain instructions.
#[inline(always)]
unsafe fn minus<V: Vector<Scalar: Real>>(a: V, b: V) -> V {
    b.mul_add(V::splat(&Real::rounded(-1.0)), a)
}

/// # Safety
/// The machine has the vectors.
#[inline(always)]
pub unsafe fn times<V: Vector<Scalar: Real>>(x: V, factor: V::Scalar) -> V {
    x.mul_add(V::splat(&factor), V::splat(&Real::rounded(-0.0)))
}
