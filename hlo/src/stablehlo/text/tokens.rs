//! Punctuation, words, numbers and strings. The cursor always rests on the start of a token.

use std::borrow::Cow;

use super::{Parsed, Parser};
use crate::Error;
use crate::stablehlo::tree::{Integers, Place};

#[derive(Clone, Copy)]
pub struct Cursor {
    pub offset: usize,
    /// Where the token before this one ended.
    last_end: usize,
    line: u32,
    line_start: usize,
}

impl Cursor {
    pub fn on_line(line: u32) -> Self {
        Self { offset: 0, last_end: 0, line, line_start: 0 }
    }

    pub fn place(self) -> Place {
        Place { line: self.line, column: u32::try_from(self.offset - self.line_start + 1).unwrap_or(u32::MAX) }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The number of bytes from `start` on that pass the test.
fn run(bytes: &[u8], start: usize, test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().skip(start).take_while(|&&byte| test(byte)).count()
}

impl<'s> Parser<'s> {
    fn rest(&self) -> &'s [u8] {
        &self.source.as_bytes()[self.cursor.offset..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.cursor.offset).copied()
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub(super) fn place(&self) -> Place {
        self.cursor.place()
    }

    /// The text of the tokens read since `start`.
    pub(super) fn since(&self, start: Cursor) -> &'s str {
        &self.source[start.offset..self.cursor.last_end.max(start.offset)]
    }

    /// Moves past `length` bytes of one line, and past the blanks and comments after them.
    pub(super) fn advance(&mut self, length: usize) {
        self.cursor.offset += length;
        self.cursor.last_end = self.cursor.offset;
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.cursor.offset += 1,
                Some(b'\n') => {
                    self.cursor.offset += 1;
                    self.cursor.line = self.cursor.line.saturating_add(1);
                    self.cursor.line_start = self.cursor.offset;
                }
                Some(b'/') if self.at("//") => {
                    self.cursor.offset += run(self.rest(), 0, |byte| !b"\n\r".contains(&byte))
                }
                _ => return,
            }
        }
    }

    fn take(&mut self, length: usize) -> &'s str {
        let token = &self.source[self.cursor.offset..][..length];
        self.advance(length);
        token
    }

    #[inline]
    pub(super) fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.at(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, punctuation: &str) -> Parsed {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_token(punctuation)) }
    }

    /// The word at the cursor, which is empty if there is none.
    pub(super) fn peek_word(&self) -> &'s str {
        let starts_word = self.peek().is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let length = if starts_word { run(self.rest(), 0, is_word_byte) } else { 0 };
        &self.source[self.cursor.offset..][..length]
    }

    pub(super) fn word(&mut self, what: &str) -> Parsed<&'s str> {
        match self.peek_word().len() {
            0 => Err(self.expected(what)),
            length => Ok(self.take(length)),
        }
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        !self.rest().get(word.len()).copied().is_some_and(is_word_byte) && self.eat(word)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Parsed {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// A name such as `%0`, `#loc` or `^bb0`, with its sigil.
    pub(super) fn name(&mut self, sigil: u8, what: &str) -> Parsed<&'s str> {
        let length = run(self.rest(), 1, |byte| is_word_byte(byte) || byte == b'-');
        if self.peek() == Some(sigil) && length > 0 { Ok(self.take(1 + length)) } else { Err(self.expected(what)) }
    }

    pub(super) fn at_number(&self) -> bool {
        matches!(self.rest(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
    }

    /// A size in a tensor's type, where `0x3` is not hexadecimal. It saturates.
    pub(super) fn size(&mut self) -> Option<usize> {
        let length = run(self.rest(), 0, |byte| byte.is_ascii_digit());
        (length > 0).then(|| self.take(length).parse().unwrap_or(usize::MAX))
    }

    /// The text of a decimal or hexadecimal integer, or of a decimal float.
    pub(super) fn number(&mut self) -> Parsed<&'s str> {
        if !self.at_number() {
            return Err(self.expected("a number"));
        }
        let rest = self.rest();
        let digits_from = |start| start + run(rest, start, |byte| byte.is_ascii_digit());
        let sign = usize::from(rest[0] == b'-');
        if rest[sign..].starts_with(b"0x") {
            return Ok(self.take(sign + 2 + run(rest, sign + 2, |byte| byte.is_ascii_hexdigit())));
        }
        let mut end = digits_from(sign);
        if rest.get(end) == Some(&b'.') {
            end = digits_from(end + 1);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = rest[end..] {
            end = digits_from(end + 2);
        }
        Ok(self.take(end))
    }

    pub(super) fn boolean(&mut self) -> Option<bool> {
        if self.eat_word("true") { Some(true) } else { self.eat_word("false").then_some(false) }
    }

    /// An integer that fits `T`, or a boolean as 0 or 1.
    pub(super) fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let start = self.cursor;
        let value = match self.boolean() {
            Some(truth) => Some(truth.into()),
            None => parse_integer(self.number()?),
        };
        let out_of_range =
            || self.error_at(start.place(), format!("`{}` is not an integer in range", self.since(start)));
        value.and_then(|value| value.try_into().ok()).ok_or_else(out_of_range)
    }

    /// `[1, 2]`
    pub(super) fn integer_list(&mut self) -> Parsed<Integers> {
        self.collect("[", "]", Self::integer)
    }

    /// The text between quotes, with its escapes as they are.
    pub(super) fn raw_string(&mut self) -> Parsed<&'s str> {
        if !self.at("\"") {
            return Err(self.expected("a string"));
        }
        let text = &self.source[self.cursor.offset + 1..];
        let is_escaped = |end: usize| text[..end].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        match text.match_indices('"').map(|(end, _)| end).find(|&end| !is_escaped(end)) {
            Some(end) if !text[..end].contains('\n') => {
                self.advance(end + 2);
                Ok(&text[..end])
            }
            _ => Err(self.error_at(self.place(), "this string does not end on its line")),
        }
    }

    pub(super) fn string(&mut self) -> Parsed<Cow<'s, [u8]>> {
        let place = self.place();
        unescape(self.raw_string()?).ok_or_else(|| self.error_at(place, "this string has an unknown escape"))
    }

    /// `@name` or `@"name"`
    pub(super) fn symbol(&mut self) -> Parsed<Cow<'s, [u8]>> {
        self.expect("@")?;
        if self.at("\"") { self.string() } else { Ok(self.word("a symbol")?.as_bytes().into()) }
    }

    /// Items between commas, up to and including `close`.
    pub(super) fn items_until(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(",") {
                return if self.eat(close) { Ok(()) } else { Err(self.expected(&format!("`,` or `{close}`"))) };
            }
        }
    }

    /// Items between commas, in brackets.
    pub(super) fn list(&mut self, open: &str, close: &str, item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.expect(open)?;
        self.items_until(close, item)
    }

    /// A [`list`](Self::list) whose items are kept.
    pub(super) fn collect<T, C: Default + Extend<T>>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<C> {
        let mut items = C::default();
        self.list(open, close, |parser| item(parser).map(|item| items.extend([item])))?;
        Ok(items)
    }

    /// Moves past the bracket at the cursor, its partner, and whatever lies between.
    pub(super) fn skip_group(&mut self) -> Parsed {
        let (open, close) = match self.peek() {
            Some(b'<') => (b'<', b'>'),
            Some(b'(') => (b'(', b')'),
            Some(b'[') => (b'[', b']'),
            Some(b'{') => (b'{', b'}'),
            _ => return Err(self.expected("a bracket")),
        };
        let (place, mut depth) = (self.place(), 0usize);
        loop {
            let is_plain = |byte| byte != open && byte != close && !matches!(byte, b'"' | b'\n' | b'/' | b'-');
            self.cursor.offset += run(self.rest(), 0, is_plain);
            match self.rest() {
                [] => return Err(self.error_at(place, format!("this `{}` is never closed", open as char))),
                [b'"', ..] => drop(self.raw_string()?),
                [b'\n', ..] | [b'/', b'/', ..] => self.advance(0),
                [b'-', b'>', ..] => self.advance(2),
                &[byte, ..] => {
                    self.advance(1);
                    depth = depth + usize::from(byte == open) - usize::from(byte == close);
                    if depth == 0 {
                        return Ok(());
                    }
                }
            }
        }
    }

    #[cold]
    pub(super) fn error_at(&self, place: Place, reason: impl Into<String>) -> Box<Error> {
        Box::new(Error::Syntax { position: place.in_file(&self.file), reason: reason.into() })
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<Error> {
        const SHOWN: usize = 24;
        let next = self.source[self.cursor.offset..].chars().take_while(|c| !c.is_ascii_whitespace()).take(SHOWN);
        let found = match next.map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect::<String>()
        {
            _ if self.peek().is_none() => "the end of the file".into(),
            text => format!("`{text}`"),
        };
        self.error_at(self.place(), format!("expected {what}, found {found}"))
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Box<Error> {
        self.expected(&format!("`{token}`"))
    }
}

/// The value of a [`Parser::number`], if it is an integer of up to 64 bits and a sign.
pub fn parse_integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some(sign * i128::from(magnitude.ok()?))
}

pub fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

fn unescape(text: &str) -> Option<Cow<'_, [u8]>> {
    let mut rest = text.as_bytes();
    if !rest.contains(&b'\\') {
        return Some(rest.into());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes.into()),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [b'\\', high, low, ..] => (hex_byte(high, low)?, 3),
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
