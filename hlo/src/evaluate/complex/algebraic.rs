//! Quotients and roots.

use super::{Complex, angle, direction, extent, scale, scaled_modulus};

pub(in crate::evaluate) fn divide(z: Complex, w: Complex) -> Complex {
    if z.is_finite() && w.is_finite() && w != Complex::ZERO {
        let (norm, shift) = sum_of_products([[w.re, w.re], [w.im, w.im]]);
        let part = |products| {
            let (sum, exponent) = sum_of_products(products);
            libm::scalbn(sum / norm, exponent - shift)
        };
        return Complex::new(part([[z.re, w.re], [z.im, w.im]]), part([[z.im, w.re], [-z.re, w.im]]));
    }
    // A number with an infinite part is an infinity, whatever the other part is, and points along those parts.
    let bearing = |z: Complex| {
        let part = |x: f64| f64::from(x.is_infinite()).copysign(x);
        Complex::new(part(z.re), part(z.im))
    };
    if w == Complex::ZERO {
        z * f64::INFINITY.copysign(w.re)
    } else if extent(z).is_infinite() && w.is_finite() {
        bearing(z) * w.conj() * f64::INFINITY
    } else if z.is_finite() && extent(w).is_infinite() {
        scale(z, -1) * bearing(w).conj() * 0.0
    } else {
        Complex::new(f64::NAN, f64::NAN)
    }
}

/// `a * b + c * d` as a number and a power of two, with no overflow or underflow, and no digits lost if they cancel.
fn sum_of_products(products: [[f64; 2]; 2]) -> (f64, i32) {
    let [(a, b, first), (c, d, second)] = products.map(|factors| {
        let [(x, x_exponent), (y, y_exponent)] = factors.map(libm::frexp);
        (x, y, if x * y == 0.0 { i16::MIN.into() } else { x_exponent + y_exponent })
    });
    let exponent = first.max(second);
    let (a, c) = (libm::scalbn(a, first - exponent), libm::scalbn(c, second - exponent));
    (a.mul_add(b, c * d) - (-c).mul_add(d, c * d), exponent)
}

pub(super) fn sign(z: Complex) -> Complex {
    let (modulus, exponent) = scaled_modulus(z);
    if z == Complex::ZERO { Complex::ZERO } else { scale(z, -exponent) / modulus }
}

pub(super) fn sqrt(z: Complex) -> Complex {
    if z.im.is_infinite() {
        return Complex::new(f64::INFINITY, z.im);
    }
    if z == Complex::ZERO {
        return Complex::new(0.0, z.im);
    }
    let (modulus, exponent) = scaled_modulus(z);
    let large = libm::scalbn(((scale(z, -exponent).re.abs() + modulus) / 2.0).sqrt(), exponent / 2);
    let small = if z.re.is_infinite() && z.im.is_nan() { z.im } else { z.im.abs() / (2.0 * large) };
    if z.re < 0.0 { Complex::new(small, large.copysign(z.im)) } else { Complex::new(large, small.copysign(z.im)) }
}

pub(super) fn cbrt(z: Complex) -> Complex {
    let (modulus, exponent) = scaled_modulus(z);
    let (root, angle) = (libm::scalbn(libm::cbrt(modulus), exponent / 3), angle(z));
    if angle.abs() < 1e-100 {
        // The angle may have underflowed where the imaginary part of the root does not.
        return Complex::new(root, if z.im == 0.0 { z.im } else { z.im / (3.0 * root * root) });
    }
    direction(angle / 3.0) * root
}
