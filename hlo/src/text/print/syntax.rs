//! Lists, strings and names.

use std::fmt::{self, Display, Write};

/// The items with a separator between them.
pub fn joined(separator: &str, items: impl IntoIterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        for (position, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if position == 0 { "" } else { separator })?;
        }
        Ok(())
    })
}

/// Numbers, as in `{0,2}`.
pub fn braced(numbers: &[usize]) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{{{}}}", joined(",", numbers)))
}

/// A string of any bytes, with C's escapes.
pub fn quoted(bytes: impl AsRef<[u8]>) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        for &byte in bytes.as_ref() {
            match byte {
                b'"' | b'\\' => write!(f, "\\{}", char::from(byte))?,
                b' '..=b'~' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:03o}")?,
            }
        }
        f.write_char('"')
    })
}

/// The nearest thing to `name` that can stand unquoted.
pub fn identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
    if plain.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { plain } else { format!("_{plain}") }
}
