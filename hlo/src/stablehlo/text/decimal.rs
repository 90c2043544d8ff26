//! Decimal text, rounded once to a floating-point type.

use std::cmp::Ordering;

use crate::ElementType;

/// The bits of the float that is nearest to `text`, with ties to even.
pub fn round_decimal(text: &str, element: ElementType) -> Option<u64> {
    match element {
        ElementType::F64 => Some(text.parse::<f64>().ok()?.to_bits()),
        ElementType::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
        ElementType::F16 => round_narrow(text, 5, 10),
        ElementType::BF16 => round_narrow(text, 8, 7),
        _ => None,
    }
}

/// Goes through `f64`. That rounds twice, which matters only if it lands halfway between two narrow values: then the
/// digits decide.
fn round_narrow(text: &str, exponent_bits: u32, fraction_bits: i32) -> Option<u64> {
    let wide: f64 = text.parse().ok()?;
    let bias = (1 << (exponent_bits - 1)) - 1;
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let sign = u64::from(wide.is_sign_negative()) << exponent_bits << fraction_bits;
    let exponent = libm::ilogb(wide).max(1 - bias);
    if exponent > bias {
        return Some(sign | infinity);
    }
    let units = libm::scalbn(wide.abs(), fraction_bits - exponent);
    let below = (((exponent + bias - 1) as u64) << fraction_bits) + units as u64;
    // No halfway value has 200 digits, or is a power of ten, so digits alone order it and a number this close to it.
    let exactly = || significant_digits(text).cmp(&significant_digits(&format!("{wide:.200e}")));
    let step = match units.fract().total_cmp(&0.5).then_with(exactly) {
        Ordering::Less => 0,
        Ordering::Equal => below & 1,
        Ordering::Greater => 1,
    };
    Some(sign | (below + step))
}

fn significant_digits(text: &str) -> String {
    let digits: String = text.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}
