//! One readable line about an array.

use xlift::inspect::element;
use xlift::{ElementKind, Literal};

const SHOWN: usize = 8;

/// The shape and the first elements in row-major order, and if that is not all of them, some statistics.
pub fn describe(array: &Literal) -> String {
    let (shape, count) = (array.shape(), array.shape().elements());
    let first = (0..count.min(SHOWN)).map(|position| element(array, position)).collect::<Vec<_>>().join(", ");
    match count {
        _ if shape.rank() == 0 => format!("{shape} {first}"),
        ..=SHOWN => format!("{shape} [{first}]"),
        _ if shape.element.is_complex() => format!("{shape} [{first}, ...]"),
        _ => format!("{shape} [{first}, ...] {}", statistics(array)),
    }
}

fn statistics(array: &Literal) -> String {
    let (count, kind) = (array.shape().elements(), array.shape().element.kind());
    let numbers = (0..count).filter(|&position| !array.number(position).is_nan());
    let (counted, sum) = numbers.clone().fold((0, 0.0), |(n, sum), position| (n + 1, sum + array.number(position)));
    if kind == ElementKind::Pred {
        return format!("{sum} true");
    }
    let order = |&a: &usize, &b: &usize| match kind {
        ElementKind::Float => array.number(a).total_cmp(&array.number(b)),
        _ => array.integer(a).cmp(&array.integer(b)),
    };
    let mut parts = Vec::new();
    if let Some((least, greatest)) = numbers.clone().min_by(order).zip(numbers.max_by(order)) {
        let mean = sum / counted as f64;
        // As an `f32` it is short, unless that type cannot hold it.
        let mean = if (mean as f32).is_normal() { format!("{:?}", mean as f32) } else { format!("{mean:?}") };
        parts.push(format!("min {}, max {}, mean {mean}", element(array, least), element(array, greatest)));
    }
    if counted < count {
        parts.push(format!("{} NaN", count - counted));
    }
    parts.join(", ")
}
