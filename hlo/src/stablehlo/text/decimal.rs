//! Decimal text, rounded once to a floating-point type.

use std::cmp::Ordering;

use crate::ElementType;

/// The bits of the float that is nearest to `text`, with ties to even.
pub fn round_decimal(text: &str, element: ElementType) -> Option<u64> {
    match element {
        ElementType::F64 => Some(text.parse::<f64>().ok()?.to_bits()),
        ElementType::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
        _ => round_narrow(text, element),
    }
}

/// Goes through `f64`. That rounds twice, which matters only if it lands halfway between two narrow values: then the
/// digits decide.
fn round_narrow(text: &str, element: ElementType) -> Option<u64> {
    let wide: f64 = text.parse().ok()?;
    let bits = wide.to_bits();
    if !wide.is_normal() || bits % 2 == 1 {
        return Some(element.encode(wide));
    }
    let [smaller, nearest, larger] = [bits - 1, bits, bits + 1].map(|bits| element.encode(f64::from_bits(bits)));
    if smaller == larger {
        return Some(nearest);
    }
    // No halfway value has 200 digits. Digits alone order two numbers this close, unless a power of ten parts them.
    let (given, halfway) = (significant_digits(text), significant_digits(&format!("{wide:.200e}")));
    Some(match given.cmp(&halfway) {
        Ordering::Greater if halfway == "1" && given.starts_with('9') => smaller,
        Ordering::Less => smaller,
        Ordering::Equal => nearest,
        Ordering::Greater => larger,
    })
}

fn significant_digits(text: &str) -> String {
    let digits: String = text.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}
