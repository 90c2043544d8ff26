//! Fourier transforms, for the backends that have none.
//!
//! Stockham's algorithm takes one small factor of the length at a time, as a product with that factor's matrix, and
//! needs no reordering. Bluestein's turns what is left into a convolution whose length is a power of two.

use std::f64::consts::FRAC_PI_2;

use crate::ElementType::{F64, S64};
use crate::composed::{Formula, Term};
use crate::op::{BinaryOp, FftKind, UnaryOp};
use crate::{ArrayShape, ElementType, Op, evaluate_op};

/// The largest factor that is preferred, and the largest that is cheaper than a convolution.
const RADIX: usize = 8;
const MAX_RADIX: usize = 64;
/// Up to this many roots of unity are a constant. More are computed at run time, so that a program stays small.
const TABLE: usize = 1 << 16;

/// The transform of `x`, which is not empty.
pub(super) fn expand<'f>(x: Term<'f>, kind: FftKind, lengths: &[usize]) -> Term<'f> {
    let (last, length) = (x.dims().len() - 1, lengths[lengths.len() - 1]);
    let is_inverse = matches!(kind, FftKind::Inverse | FftKind::RealInverse);
    let along = |x: Term<'f>, dim: usize| {
        let dims = x.dims();
        let Some((outer, [length, inner @ ..])) = dims.split_at_checked(dim) else { return x };
        transform(x.reshape(&[outer.iter().product(), *length, inner.iter().product()]), is_inverse).reshape(&dims)
    };
    let along_others = |x| (last + 1 - lengths.len()..last).fold(x, along);
    let normalized = |part| part / lengths.iter().product::<usize>() as f64;
    match kind {
        FftKind::Forward => along_others(along(x, last)),
        FftKind::Inverse => along_others(along(x, last)).on_parts(normalized),
        FftKind::RealForward => {
            along_others(along(x.apply(Op::Complex, &[x.like(0.0)]), last).slice_along(last, 0..length / 2 + 1))
        }
        FftKind::RealInverse => normalized(along(one_sided(along_others(x), last, length), last).unary(UnaryOp::Real)),
    }
}

/// A whole spectrum whose signal has, as its real part, the real signal of a half spectrum.
fn one_sided(half: Term<'_>, dimension: usize, length: usize) -> Term<'_> {
    let ([real, imaginary], dims) = (half.parts(), half.dims());
    let frequency = half.formula.iota(S64, &dims, dimension);
    // These terms stand for their mirror images too. The others are their own, and so are real.
    let is_paired = frequency.gt(0.0) & (frequency * 2.0).lt(length as f64);
    let half = is_paired.select(real * 2.0, real).apply(Op::Complex, &[is_paired.select(imaginary * 2.0, 0.0)]);
    half.resized(&[&dims[..dims.len().saturating_sub(1)], &[length]].concat())
}

/// The unscaled transform of `[outer, length, inner]` along its middle.
fn transform(mut x: Term<'_>, is_inverse: bool) -> Term<'_> {
    let whole @ [outer, mut length, mut inner] = x.sizes();
    let roots = Roots { formula: x.formula, element: x.element(), is_inverse };
    while let Some(radix) = (2..=RADIX).rev().chain(RADIX + 1..=MAX_RADIX).find(|radix| length % radix == 0) {
        let rest = length / radix;
        let matrix = roots.of_products([radix, radix], radix);
        x = matrix.dot(x.reshape(&[outer, radix, rest, inner]), &[], [1, 1], roots.element).transpose(&[1, 2, 0, 3]);
        if rest > 1 {
            x = x * roots.of_products([rest, radix], length).broadcast(&[outer, rest, radix, inner], &[1, 2]);
        }
        (length, inner) = (rest, radix * inner);
    }
    if length > 1 && !x.formula.has_failed() {
        x = by_convolution(x.reshape(&[outer, length, inner]), &roots);
    }
    x.reshape(&whole)
}

/// Since `2jk = j² + k² - (k - j)²`, a transform is a convolution with a chirp, between two products with one.
fn by_convolution<'f>(x: Term<'f>, roots: &Roots<'f>) -> Term<'f> {
    let [outer, length, inner] = x.sizes();
    let padded = (2 * length - 1).next_power_of_two();
    // Its second half holds the negative distances.
    let chirp = roots.table(&[padded], 2 * length, |formula| {
        let index = formula.iota(S64, &[padded], 0);
        [index.binary(BinaryOp::Minimum, padded as f64 - index); 2]
    });
    let times = |x: Term<'f>, factors: Term<'f>| x * factors.broadcast(&x.dims(), &[1]);
    let kernel = transform(chirp.conjugate().reshape(&[1, padded, 1]), false).reshape(&[padded]);
    let chirp = chirp.slice_along(0, 0..length);
    let spectrum = transform(times(x, chirp).resized(&[outer, padded, inner]), false);
    let convolved = transform(times(spectrum, kernel.on_parts(|part| part / padded as f64)), true);
    times(convolved.slice_along(1, 0..length), chirp)
}

/// Makes arrays of the roots of unity of one direction.
struct Roots<'f> {
    formula: &'f Formula,
    element: ElementType,
    is_inverse: bool,
}

impl<'f> Roots<'f> {
    /// The powers `row * column` of the root of order `period`.
    fn of_products(&self, dims: [usize; 2], period: usize) -> Term<'f> {
        self.table(&dims, period, |formula| [0, 1].map(|dimension| formula.iota(S64, &dims, dimension)))
    }

    /// The powers of the root of order `period` whose exponents have these two `s64` factors.
    fn table(&self, dims: &[usize], period: usize, factors: impl FnOnce(&Formula) -> [Term<'_>; 2]) -> Term<'f> {
        let call = Op::Call(self.formula.function("roots", [], |formula, _| {
            let [cos, sin] = on_circle(factors(formula), period as f64).map(|part| part.convert(self.element.real()));
            cos.apply(Op::Complex, &[if self.is_inverse { sin } else { -sin }])
        }));
        let shape = ArrayShape::new(self.element, dims);
        let constant = (shape.elements() <= TABLE).then(|| evaluate_op(&call, &shape, &[]).ok()).flatten();
        self.formula.add(constant.map_or(call, Op::Constant), &[])
    }
}

/// The cosine and sine of `a * b / period` turns. The nearest quarter turn is taken off exactly, in integers, where an
/// overflow cancels out.
fn on_circle([a, b]: [Term<'_>; 2], period: f64) -> [Term<'_>; 2] {
    let quarters = (a.convert(F64) * b.convert(F64) * (4.0 / period)).unary(UnaryOp::RoundNearestEven).convert(S64);
    let angle = (a * b * 4.0 - quarters * period).convert(F64) / period * FRAC_PI_2;
    let [cos, sin] = [UnaryOp::Cos, UnaryOp::Sin].map(|op| angle.unary(op));
    let [is_odd, is_opposite] = [1.0, 2.0].map(|bit| (quarters & bit).ne(0.0));
    [is_odd.select(-sin, cos), is_odd.select(cos, sin)].map(|part| is_opposite.select(-part, part))
}
