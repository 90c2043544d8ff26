//! Logarithms and inverse functions. The inverse sines follow Kahan, "Branch cuts for complex elementary functions".

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use super::algebraic::{sign, sqrt};
use super::{Complex, angle, divide, extent, scale, scaled_modulus, swap};
use crate::evaluate::float::exact_sum;

/// Beyond this, a square would overflow, and 1 is long lost beside it.
const VAST: f64 = 1e150;

pub(super) fn log(z: Complex) -> Complex {
    let (modulus, exponent) = scaled_modulus(z);
    let re = if (0.5..2.0).contains(&modulus) {
        libm::log1p(norm_plus(z, -1.0)) / 2.0
    } else {
        libm::log(modulus) + f64::from(exponent) * LN_2
    };
    Complex::new(re, angle(z))
}

pub(super) fn log1p(z: Complex) -> Complex {
    let mut result = log(Complex::new(1.0 + z.re, z.im));
    if result.re.abs() < LN_2 {
        result.re =
            if z.im == 0.0 && z.re > -1.0 { libm::log1p(z.re) } else { libm::log1p(norm_plus(z, 2.0 * z.re)) / 2.0 };
    }
    result
}

/// `|z|^2 + addend`, with all its digits however much cancels.
fn norm_plus(z: Complex, addend: f64) -> f64 {
    let [(re, re_rest), (im, im_rest)] = [z.re, z.im].map(|x| (x * x, x.mul_add(x, -(x * x))));
    let mut terms = [re_rest, im_rest, re, im, addend];
    // Each sweep keeps the exact total, and moves another 53 bits of it into the last term.
    for _ in 0..3 {
        for last in 1..terms.len() {
            (terms[last], terms[last - 1]) = exact_sum(terms[last - 1], terms[last]);
        }
    }
    terms.iter().sum()
}

pub(super) fn asin(z: Complex) -> Complex {
    inverse_sines(z)[0]
}

pub(super) fn acos(z: Complex) -> Complex {
    inverse_sines(z)[1]
}

pub(super) fn acosh(z: Complex) -> Complex {
    let acos = acos(z);
    Complex::new(acos.im.abs(), acos.re.copysign(z.im))
}

/// `asin` and `acos`, whose imaginary parts differ only in sign.
fn inverse_sines(z: Complex) -> [Complex; 2] {
    let Complex { re: x, im: y } = z;
    let (asin, acos, im) = if extent(z) > VAST {
        (libm::atan2(x, y.abs()), libm::atan2(y.abs(), x), log(z).re + LN_2)
    } else if x == 0.0 {
        (x, FRAC_PI_2, libm::asinh(y.abs()))
    } else {
        let (below, above) = (sqrt(Complex::new(1.0 - x, y.abs())), sqrt(Complex::new(1.0 + x, y.abs())));
        let asin = libm::atan2(x, below.re * above.re + below.im * above.im);
        (asin, 2.0 * libm::atan2(below.re, above.re), libm::asinh(below.re * above.im + below.im * above.re))
    };
    [Complex::new(asin, im.copysign(y)), Complex::new(acos, -im.copysign(y))]
}

pub(super) fn atanh(z: Complex) -> Complex {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (re, im) = if extent(z) > VAST {
        (divide(Complex::ONE, z).re, if y.is_nan() || (x.is_nan() && y.is_finite()) { f64::NAN } else { FRAC_PI_2 })
    } else {
        let re = match x {
            0.0 => x,
            1.0 if y < 1.0 / VAST => (LN_2 - libm::log(y)) / 2.0,
            _ => libm::log1p(4.0 * x / (1.0 - x).mul_add(1.0 - x, y * y)) / 4.0,
        };
        (re, libm::atan2(2.0 * y, 0.0 - norm_plus(z, -1.0)) / 2.0)
    };
    Complex::new(re.copysign(z.re), im.copysign(z.im))
}

/// `-i log((x + iy) / sqrt(x^2 + y^2))`
pub(super) fn atan2(y: Complex, x: Complex) -> Complex {
    if x.im == 0.0 && y.im == 0.0 {
        return libm::atan2(y.re, x.re).into();
    }
    let (_, exponent) = libm::frexp(extent(x).max(extent(y)));
    let (x, y) = (scale(x, -exponent), scale(y, -exponent));
    // `x + iy` and `x - iy`, whose product is under the root.
    let (plus, minus) = (Complex::new(x.re - y.im, x.im + y.re), Complex::new(x.re + y.im, x.im - y.re));
    let turn = angle(sign(plus) * sqrt(sign(plus) * sign(minus)).conj());
    if extent(y) < extent(x) / 2.0 {
        // That angle has too few digits for a small result, but says whether to add half a turn.
        let small = swap(atanh(swap(divide(y, x))));
        return small + ((turn - small.re) / PI).round() * PI;
    }
    Complex::new(turn, (log(minus).re - log(plus).re) / 2.0)
}
