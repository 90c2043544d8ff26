//! Splits PTX text into tokens: words, which keep their dots, and single marks.

use super::Type;

pub struct Lexer<'a> {
    rest: &'a str,
    rest_line: u32,
    /// The next token, which is empty at the end of the text.
    next: &'a str,
    /// The line of the last token taken.
    pub line: u32,
}

/// A constant, as it was written.
#[derive(Clone, Copy)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(f64),
}

impl Literal {
    /// Its bits as an operand of a type.
    pub fn bits(self, ty: Type) -> Result<u64, String> {
        match (self, ty) {
            (Self::Integer(value), Type::Pred) => Ok((value != 0).into()),
            (Self::Integer(value), _) if !ty.is_float() => Ok(value),
            (Self::Single(bits), Type::F32 | Type::Bits(32)) => Ok(bits.into()),
            (Self::Double(value), Type::F32) => Ok((value as f32).to_bits().into()),
            (Self::Double(value), Type::F64 | Type::Bits(64)) => Ok(value.to_bits()),
            _ => Err(format!("the constant does not suit the type {ty:?}")),
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { rest: text, rest_line: 1, next: "", line: 1 };
        lexer.take();
        lexer
    }

    pub fn peek(&self) -> &'a str {
        self.next
    }

    pub fn take(&mut self) -> &'a str {
        self.line = self.rest_line;
        self.skip_blanks();
        let length = match self.rest.as_bytes() {
            [] => 0,
            [b'"', rest @ ..] => rest.iter().position(|&byte| byte == b'"').map_or(1, |end| end + 2),
            [first, ..] if is_word_byte(*first) => self.word_length(),
            _ => self.rest.ceil_char_boundary(1),
        };
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        std::mem::replace(&mut self.next, token)
    }

    fn word_length(&self) -> usize {
        let mut length = 0;
        loop {
            match &self.rest.as_bytes()[length..] {
                [b':', b':', ..] => length += 2,
                [byte, ..] if is_word_byte(*byte) => length += 1,
                _ => return length,
            }
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest[2..].find("*/").map_or(0, |end| end + 4),
                bytes => bytes.iter().take_while(|byte| byte.is_ascii_whitespace()).count(),
            };
            if length == 0 {
                return;
            }
            let (blank, rest) = self.rest.split_at(length);
            self.rest_line += blank.bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.rest = rest;
        }
    }

    pub fn accept(&mut self, token: &str) -> bool {
        self.next == token && !self.take().is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        let found = self.take();
        if found == token { Ok(()) } else { Err(format!("expected `{token}`, found `{found}`")) }
    }

    pub fn name(&mut self) -> Result<&'a str, String> {
        let word = self.take();
        let is_name = word.starts_with(|first: char| first.is_ascii_alphabetic() || "_$%".contains(first));
        if is_name { Ok(word) } else { Err(format!("expected a name, found `{word}`")) }
    }

    pub fn at_literal(&self) -> bool {
        self.next.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    pub fn literal(&mut self) -> Result<Literal, String> {
        let negative = self.accept("-");
        let word = self.take();
        let digits = |text: &str, radix| u64::from_str_radix(text.trim_end_matches('U'), radix).ok();
        let literal = match word.split_at_checked(2) {
            Some(("0f" | "0F", hex)) if hex.len() == 8 => digits(hex, 16).map(|bits| Literal::Single(bits as u32)),
            Some(("0d" | "0D", hex)) if hex.len() == 16 => digits(hex, 16).map(f64::from_bits).map(Literal::Double),
            Some(("0x" | "0X", hex)) => digits(hex, 16).map(Literal::Integer),
            Some(("0b" | "0B", binary)) => digits(binary, 2).map(Literal::Integer),
            _ if word.contains('.') => word.parse().ok().map(Literal::Double),
            _ => digits(word, if word.starts_with('0') { 8 } else { 10 }).map(Literal::Integer),
        };
        match (literal, negative) {
            (Some(literal), false) => Ok(literal),
            (Some(Literal::Integer(value)), true) => Ok(Literal::Integer(value.wrapping_neg())),
            (Some(Literal::Double(value)), true) => Ok(Literal::Double(-value)),
            _ => Err(format!("expected a constant, found `{word}`")),
        }
    }

    pub fn integer(&mut self) -> Result<u64, String> {
        self.literal()?.bits(Type::Unsigned(64))
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
