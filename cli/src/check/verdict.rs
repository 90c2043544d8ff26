//! The comparisons that self-checking programs ask for. Any NaN matches any NaN.

use xlift::inspect::element;
use xlift::{HostResult, Literal};

use super::setting;

/// How near two arrays must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Exact,
    Absolute(f64),
    /// The least and the most steps from one float to the other.
    Ulps(u64, u64),
}

/// The checks that are custom calls, whose tolerances are fixed.
pub const CALLS: &[(&str, Tolerance)] = &[
    ("check.expect_eq", Tolerance::Exact),
    ("check.expect_close", Tolerance::Ulps(0, 3)),
    ("check.expect_almost_eq", Tolerance::Absolute(1e-3)),
    ("check.eq", Tolerance::Absolute(1e-4)),
];

/// The custom calls that the `check` dialect's ops are imported as.
pub const OPS: &[&str] = &["check.op.expect_eq", "check.op.expect_almost_eq", "check.op.expect_close"];

impl Tolerance {
    /// The tolerance of one of the [`OPS`], from its `key=value` settings.
    pub fn of_op(config: &[u8]) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let config = str::from_utf8(config)?;
        let setting = |key| setting(config, key);
        Ok(match (setting("tolerance"), setting("min_ulp_difference"), setting("max_ulp_difference")) {
            (Some(tolerance), ..) => Self::Absolute(tolerance.parse()?),
            (_, least, Some(most)) => Self::Ulps(least.unwrap_or("0").parse()?, most.parse()?),
            _ => Self::Exact,
        })
    }

    /// Fails at the first element that is too far from the one expected. Integers are always compared exactly.
    pub fn compare(self, arrays: &[Literal]) -> HostResult {
        let [actual, expected] = arrays else { return Err(format!("it takes 2 arrays, not {}", arrays.len()).into()) };
        let shape = actual.shape();
        if shape != expected.shape() {
            return Err(format!("it compares {shape} with {}", expected.shape()).into());
        }
        let mut wrong = (0..shape.elements()).filter(|&position| !self.holds(actual, expected, position));
        let Some(first) = wrong.next() else { return Ok(Vec::new()) };
        let [actual, expected] = [actual, expected].map(|array| element(array, first));
        let count = wrong.count() + 1;
        Err(format!("element {first} of {shape} is {actual}, not {expected} ({self:?}; {count} wrong in all)").into())
    }

    fn holds(self, actual: &Literal, expected: &Literal, position: usize) -> bool {
        let element = actual.shape().element;
        let Some(format) = element.real().float_format() else {
            return actual.bits(position) == expected.bits(position);
        };
        let parts = |array: &Literal| match element.is_complex() {
            true => vec![array.complex(position).re, array.complex(position).im],
            false => vec![array.number(position)],
        };
        // The floats of a type, numbered in order, with both zeros as 0.
        let magnitudes = (1u64 << (format.exponent_bits + format.mantissa_bits)) - 1;
        let rank = |x: f64| i128::from(element.real().encode(x) & magnitudes) * if x < 0.0 { -1 } else { 1 };
        let pairs = parts(actual).into_iter().zip(parts(expected));
        let is_same = |(a, b): (f64, f64)| a == b || (a.is_nan() && b.is_nan());
        match self {
            Self::Exact => pairs.into_iter().all(is_same),
            Self::Absolute(limit) => pairs.into_iter().all(|(a, b)| is_same((a, b)) || (a - b).abs() <= limit),
            Self::Ulps(least, most) => {
                let steps = |(a, b): (f64, f64)| match (is_same((a, b)), a.is_finite() && b.is_finite()) {
                    (true, _) => 0,
                    (_, true) => rank(a).abs_diff(rank(b)),
                    _ => u128::MAX,
                };
                (least.into()..=most.into()).contains(&pairs.map(steps).fold(0, u128::max))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use xlift::Complex;

    use super::*;

    fn holds(tolerance: Tolerance, actual: f32, expected: f32) -> bool {
        let as_complex = [actual, expected].map(|part| Literal::scalar(Complex::new(1.0, part)));
        let verdict = tolerance.compare(&[actual, expected].map(Literal::scalar)).is_ok();
        assert_eq!(tolerance.compare(&as_complex).is_ok(), verdict);
        verdict
    }

    #[test]
    fn each_tolerance_has_its_edge() {
        let above_one = |steps| f32::from_bits(1f32.to_bits() + steps);
        assert!(holds(Tolerance::Exact, 0.0, -0.0) && !holds(Tolerance::Exact, 1.0, above_one(1)));
        assert!(holds(Tolerance::Absolute(0.5), 1.0, 1.5) && !holds(Tolerance::Absolute(0.5), 1.0, 1.51));
        assert!(holds(Tolerance::Ulps(0, 3), 1.0, above_one(3)) && !holds(Tolerance::Ulps(0, 3), 1.0, above_one(4)));
        assert!(!holds(Tolerance::Ulps(2, 3), 1.0, above_one(1)));
        let tiny = f32::from_bits(2);
        assert!(holds(Tolerance::Ulps(0, 4), tiny, -tiny) && !holds(Tolerance::Ulps(0, 3), tiny, -tiny));
    }

    #[test]
    fn what_is_not_finite_matches_only_its_like() {
        for tolerance in [Tolerance::Exact, Tolerance::Absolute(1.0), Tolerance::Ulps(0, 3)] {
            assert!(holds(tolerance, f32::NAN, -f32::NAN) && holds(tolerance, f32::INFINITY, f32::INFINITY));
            assert!(!holds(tolerance, f32::NAN, 0.0) && !holds(tolerance, f32::MAX, f32::INFINITY));
        }
    }

    #[test]
    fn integers_are_exact() {
        assert!(Tolerance::Absolute(5.0).compare(&[Literal::scalar(1), Literal::scalar(2)]).is_err());
    }
}
