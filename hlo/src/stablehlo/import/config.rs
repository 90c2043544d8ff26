//! The settings of a custom call, as MLIR text that is the same however they were written.

use crate::stablehlo::dense::Dense;
use crate::stablehlo::tree::Attribute;
use crate::stablehlo::types::{Tensor, spell_element};
use crate::{ArrayShape, ElementKind, ElementType, Literal};

/// Aliases and shared attributes can stand for far more text than the input holds.
const MAX_BYTES: usize = 1 << 24;

/// The text, or why there is none. Keys are sorted, every number has its type, and a dense array is a constant.
pub fn config_text(settings: &Attribute) -> Result<String, String> {
    let mut text = String::new();
    write_attribute(&mut text, settings).map(|()| text)
}

fn write_attribute(out: &mut String, attribute: &Attribute) -> Result<(), String> {
    match attribute {
        Attribute::Integer(..) | Attribute::Float(..) => {
            write_number(out, &attribute.number().expect("it is a number"))
        }
        Attribute::Integers(values) => {
            let values = Literal::new(&[values.len()], values).map_err(|error| error.to_string())?;
            write_dense(out, &Dense::new(values));
        }
        Attribute::Dense(dense) => write_dense(out, dense),
        Attribute::String(bytes) => write_string(out, bytes),
        &Attribute::Element(element) => out.push_str(&spell_element(element)),
        Attribute::Array(items) => write_list(out, ['[', ']'], items.iter(), write_attribute)?,
        Attribute::Dictionary(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_key(|(key, _)| key);
            write_list(out, ['{', '}'], entries, |out, (key, value)| {
                let is_bare = key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                    && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
                if is_bare {
                    out.push_str(key)
                } else {
                    write_string(out, key.as_bytes())
                }
                out.push_str(" = ");
                write_attribute(out, value)
            })?;
        }
        Attribute::Opaque(spelling) if !spelling.is_empty() => out.push_str(spelling),
        Attribute::Opaque(_) | Attribute::Resource(_) | Attribute::Signature(_) => {
            return Err("with a value that is not a number, a string, an array or a dictionary".into());
        }
    }
    if out.len() > MAX_BYTES { Err(format!("of more than {MAX_BYTES} bytes")) } else { Ok(()) }
}

fn write_list<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut String, T) -> Result<(), String>,
) -> Result<(), String> {
    out.push(open);
    for (position, item) in items.into_iter().enumerate() {
        out.push_str(if position == 0 { "" } else { ", " });
        write(out, item)?;
    }
    out.push(close);
    Ok(())
}

fn write_string(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => out.push_str(&format!("\\{byte:02X}")),
        }
    }
    out.push('"');
}

fn write_number(out: &mut String, scalar: &Literal) {
    let element = scalar.shape().element;
    out.push_str(&spell_value(scalar, 0));
    if element != ElementType::Pred {
        out.push_str(&format!(" : {}", spell_element(element)));
    }
}

fn write_dense(out: &mut String, Dense { dims, values }: &Dense) {
    let (shape, strides) = (values.shape(), values.shape().strides());
    let edges_at = |position: usize| {
        shape.dims.iter().zip(&strides).filter(move |&(size, stride)| position.is_multiple_of(size * stride))
    };
    out.push_str("dense<");
    for position in (0..shape.elements()).filter(|_| !dims.contains(&0)) {
        out.push_str(if position == 0 { "" } else { ", " });
        out.extend(edges_at(position).map(|_| '['));
        out.push_str(&spell_value(values, position));
        out.extend(edges_at(position + 1).map(|_| ']'));
    }
    out.push_str(&format!("> : {}", Tensor::from(&ArrayShape::new(shape.element, dims))));
}

fn spell_value(values: &Literal, position: usize) -> String {
    let element = values.shape().element;
    match element.kind() {
        ElementKind::Pred => (values.bits(position) == 1).to_string(),
        ElementKind::Signed | ElementKind::Unsigned => values.integer(position).to_string(),
        ElementKind::Float => spell_float(values.number(position), element),
        ElementKind::Complex => {
            let number = values.complex(position);
            format!("({},{})", spell_float(number.re, element.real()), spell_float(number.im, element.real()))
        }
    }
}

/// The fewest digits that give the value back, with the point that MLIR asks for.
fn spell_float(value: f64, element: ElementType) -> String {
    let digits = if element == ElementType::F64 { format!("{value:?}") } else { format!("{:?}", value as f32) };
    match value.is_finite() {
        true if digits.contains('.') => digits,
        true => digits.replace('e', ".0e"),
        false => format!("0x{:X}", element.encode(value)),
    }
}
