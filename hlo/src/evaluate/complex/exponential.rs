//! Exponentials, powers and hyperbolic functions.

use std::f64::consts::LN_2;

use super::logarithm::log;
use super::{Complex, direction, divide, scaled_modulus};

/// Beyond this, `exp(-x)` is lost beside `exp(x)`.
const LARGE: f64 = 22.0;
/// `exp` overflows soon after this.
const NEAR_OVERFLOW: f64 = 700.0;

/// `z * power(x)`, for an exponential `power` that may overflow where a part of the product does not.
fn grow(z: Complex, power: impl Fn(f64) -> f64, x: f64) -> Complex {
    let factors = [1, 2].into_iter().find(|&count| power(x / f64::from(count)).is_finite()).unwrap_or(4);
    let factor = power(x / f64::from(factors));
    let part = |part: f64| if part == 0.0 { part } else { (0..factors).fold(part, |part, _| part * factor) };
    Complex::new(part(z.re), part(z.im))
}

pub(super) fn exp(z: Complex) -> Complex {
    grow(direction(z.im), libm::exp, z.re)
}

pub(super) fn exp2(z: Complex) -> Complex {
    const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
    let angle = z.im * LN_2;
    let rest = z.im.mul_add(LN_2, -angle) + z.im * LN_2_REST;
    grow(if rest == 0.0 { direction(angle) } else { direction(angle) * direction(rest) }, libm::exp2, z.re)
}

pub(super) fn expm1(z: Complex) -> Complex {
    let whole = exp(z);
    if z.re.abs() > 1.0 {
        return Complex::new(whole.re - 1.0, whole.im);
    }
    Complex::new(libm::expm1(z.re) * libm::cos(z.im) - 2.0 * libm::sin(z.im / 2.0).powi(2), whole.im)
}

pub(super) fn logistic(z: Complex) -> Complex {
    if z.re.abs() < 1.0 {
        // Near the poles, at odd multiples of `pi i`, `1 + exp(-z)` cancels and these sums do not.
        let cos = libm::cos(z.im / 2.0);
        let norm = 4.0 * (libm::sinh(z.re / 2.0).powi(2) + cos * cos);
        return Complex::new(libm::expm1(z.re) + 2.0 * cos * cos, libm::sin(z.im)) / norm;
    }
    let small = exp(if z.re < 0.0 { z } else { -z });
    divide(if z.re < 0.0 { small } else { Complex::ONE }, Complex::new(1.0 + small.re, small.im))
}

pub(super) fn power(z: Complex, w: Complex) -> Complex {
    if w == Complex::ZERO || z == Complex::ONE {
        return Complex::ONE;
    }
    if z == Complex::ZERO && w.re > 0.0 {
        return Complex::ZERO;
    }
    let log = log(z);
    if w.im != 0.0 {
        return exp(w * log);
    }
    let direction = direction(if log.im == 0.0 { log.im * w.re.signum() } else { log.im * w.re });
    match scaled_modulus(z) {
        // This spares a large logarithm its rounding.
        (modulus, 0) => grow(direction, |x| modulus.powf(x), w.re),
        _ => grow(direction, libm::exp, log.re * w.re),
    }
}

pub(super) fn sinh(z: Complex) -> Complex {
    hyperbolic(z, [false, true])
}

pub(super) fn cosh(z: Complex) -> Complex {
    hyperbolic(z, [true, false])
}

/// `direction(z.im)`, with each part multiplied by `cosh(z.re)` if it is even, or else by `sinh(z.re)`.
fn hyperbolic(z: Complex, is_even: [bool; 2]) -> Complex {
    let (x, direction) = (z.re, direction(z.im));
    let part = |part: f64, is_even: bool| {
        let (factor, excess) = (if is_even { libm::cosh } else { libm::sinh }, x.abs() - NEAR_OVERFLOW);
        if excess > 0.0 {
            return grow((part * factor(NEAR_OVERFLOW.copysign(x))).into(), libm::exp, excess).re;
        }
        match (part, factor(x)) {
            (0.0, factor) if factor.is_nan() => part,
            (_, zero @ 0.0) if part.is_nan() => zero,
            (_, factor) => part * factor,
        }
    };
    if x.is_infinite() && direction.is_nan() {
        // The modulus is known though the direction is not. C99 leaves the sign open, and this one keeps `sinh` odd.
        return Complex::new(if is_even[0] { x.abs() } else { x }, f64::NAN);
    }
    Complex::new(part(direction.re, is_even[0]), part(direction.im, is_even[1]))
}

pub(super) fn tanh(z: Complex) -> Complex {
    let (x, Complex { re: cos, im: sin }) = (z.re, direction(z.im));
    if x.is_infinite() && !z.im.is_finite() {
        Complex::new(x.signum(), 0.0)
    } else if z.im == 0.0 {
        Complex::new(libm::tanh(x), z.im)
    } else if x == 0.0 {
        Complex::new(x, libm::tan(z.im))
    } else if x.abs() > LARGE && z.im.is_finite() {
        Complex::new(x.signum(), 4.0 * sin * cos * libm::exp(-2.0 * x.abs()))
    } else {
        let sinh = libm::sinh(x);
        Complex::new(sinh * libm::cosh(x), sin * cos) / (sinh * sinh + cos * cos)
    }
}
