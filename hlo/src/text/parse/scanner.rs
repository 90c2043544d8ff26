//! Names, numbers, strings and brackets. Every token is a slice of the source, which is how its place is found.

use std::cell::OnceCell;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, Position, Result};

/// A file's text.
pub struct Source<'s> {
    text: &'s str,
    file: Arc<str>,
    /// The offset of the end of each line.
    breaks: OnceCell<Vec<usize>>,
}

impl<'s> Source<'s> {
    pub fn new(text: &'s str, file: &str) -> Self {
        Self { text: text.trim_start_matches('\u{FEFF}'), file: file.into(), breaks: OnceCell::new() }
    }

    pub fn start(&'s self) -> Scanner<'s> {
        self.scan(self.text)
    }

    /// A scanner of a part of the text.
    pub fn scan(&'s self, part: &'s str) -> Scanner<'s> {
        Scanner { source: self, rest: without_blanks(part) }
    }

    /// Where a part of the text starts.
    pub fn position(&self, part: &str) -> Position {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        let breaks = self.breaks.get_or_init(|| self.text.match_indices('\n').map(|(offset, _)| offset).collect());
        let above = breaks.partition_point(|&end| end < offset);
        let column = offset - above.checked_sub(1).map_or(0, |line| breaks[line] + 1);
        let [line, column] = [above, column].map(|count| u32::try_from(count + 1).unwrap_or(u32::MAX));
        Position { file: self.file.clone(), line, column }
    }

    #[cold]
    pub fn error(&self, part: &str, reason: impl Into<String>) -> Error {
        Error::Syntax { position: self.position(part), reason: reason.into() }
    }
}

/// Skips blanks and comments. A comment that never ends is left, to be the next token.
fn without_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        text = match text.as_bytes() {
            [b'/', b'/', ..] => &text[text.find(['\n', '\r']).unwrap_or(text.len())..],
            [b'/', b'*', ..] => match text[2..].split_once("*/") {
                Some((_, after)) => after,
                None => return text,
            },
            _ => return text,
        };
    }
}

/// A place in a part of the source. It always rests on the start of a token.
#[derive(Clone, Copy)]
pub struct Scanner<'s> {
    pub source: &'s Source<'s>,
    pub rest: &'s str,
}

impl<'s> Scanner<'s> {
    fn take(&mut self, length: usize) -> &'s str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = without_blanks(rest);
        token
    }

    /// The run of ASCII bytes that pass the test, which may be empty.
    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'s str {
        self.take(self.rest.bytes().take_while(|&byte| byte.is_ascii() && test(byte)).count())
    }

    pub fn at(&self, text: &str) -> bool {
        self.rest.starts_with(text)
    }

    pub fn at_digit(&self) -> bool {
        self.rest.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.at(text).then(|| self.take(text.len())).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// A name or a keyword, without the `%` that may mark a name.
    pub fn name(&mut self, what: &str) -> Result<&'s str> {
        let mut after = Self { rest: self.rest.strip_prefix('%').unwrap_or(self.rest), ..*self };
        if !after.rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.expected(what));
        }
        let name = after.take_while(is_name_byte);
        *self = after;
        Ok(name)
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        !self.rest.as_bytes().get(keyword.len()).copied().is_some_and(is_name_byte) && self.eat(keyword)
    }

    /// One of some values, each of which is known by a name.
    pub fn choice<T: Copy>(&mut self, choices: &[T], name: impl Fn(T) -> &'static str) -> Result<T> {
        let found = choices.iter().copied().find(|&choice| self.eat_keyword(name(choice)));
        let names = || choices.iter().map(|&choice| format!("`{}`", name(choice))).collect::<Vec<_>>().join(" or ");
        found.ok_or_else(|| self.expected(&names()))
    }

    pub fn boolean(&mut self) -> Result<bool> {
        self.choice(&[true, false], |truth| if truth { "true" } else { "false" })
    }

    pub fn integer<T: FromStr>(&mut self) -> Result<T> {
        let sign = usize::from(self.at("-"));
        let digits = self.rest.bytes().skip(sign).take_while(u8::is_ascii_digit).count();
        if digits == 0 {
            return Err(self.expected("an integer"));
        }
        let text = self.take(sign + digits);
        text.parse().map_err(|_| self.source.error(text, format!("`{}` is out of range here", excerpt(text))))
    }

    /// A decimal number, `inf` or `nan`, with any sign.
    pub fn float(&mut self) -> Result<f64> {
        let start = *self;
        let text = self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.'));
        text.parse().map_err(|_| start.expected("a number"))
    }

    /// Items between commas, in brackets.
    pub fn each(&mut self, [open, close]: [&str; 2], mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }

    /// Like [`each`](Self::each), but keeps the items.
    pub fn list<T, C: Default + Extend<T>>(
        &mut self,
        brackets: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        self.each(brackets, |scanner| item(scanner).map(|item| items.extend([item]))).map(|()| items)
    }

    /// `{0,2}`
    pub fn numbers<C: Default + Extend<usize>>(&mut self) -> Result<C> {
        self.list(["{", "}"], Self::integer)
    }

    /// `{name=value name=value}`, where commas are optional. `field` reads each value.
    pub fn fields(&mut self, mut field: impl FnMut(&'s str, &mut Self) -> Result<()>) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            let name = self.name("a field's name or `}`")?;
            self.expect("=")?;
            field(name, self)?;
            self.eat(",");
        }
        Ok(())
    }

    /// The text of a value of any kind: all up to a blank, a comma or a closing bracket, outside brackets and strings.
    pub fn value(&mut self) -> Result<&'s str> {
        let (text, mut end, mut depth) = (self.rest, 0, 0usize);
        while let Some(&byte) = text.as_bytes().get(end) {
            match byte {
                b'"' => end += self.string_length(&text[end..])? - 1,
                b'{' | b'(' | b'[' => depth += 1,
                b'}' | b')' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => break,
                b'}' | b')' | b']' => depth -= 1,
                b'/' if matches!(text.as_bytes().get(end + 1), Some(b'/' | b'*')) => {
                    let after = without_blanks(&text[end..]);
                    if depth == 0 || after.starts_with("/*") {
                        break;
                    }
                    end = text.len() - after.len() - 1;
                }
                _ => {}
            }
            end += 1;
        }
        match (end, depth) {
            (0, _) => Err(self.expected("a value")),
            (_, 0) => Ok(self.take(end)),
            _ => Err(self.source.error(text, "a bracket in this value is never closed")),
        }
    }

    /// The length of the string that starts `text`, with its quotes.
    fn string_length(&self, text: &str) -> Result<usize> {
        let mut bytes = text.bytes().enumerate().skip(1);
        while let Some((offset, byte)) = bytes.next() {
            match byte {
                b'"' => return Ok(offset + 1),
                b'\\' => drop(bytes.next()),
                _ => {}
            }
        }
        Err(self.source.error(text, "this string never ends"))
    }

    /// The bytes of a string with C's escapes.
    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        if !self.at("\"") {
            return Err(self.expected("a string"));
        }
        let quoted = self.take(self.string_length(self.rest)?);
        let (mut rest, mut bytes) = (&quoted[1..quoted.len() - 1], Vec::new());
        while let Some((plain, escape)) = rest.split_once('\\') {
            let (byte, length) = unescape(escape).ok_or_else(|| self.source.error(escape, "this escape is unknown"))?;
            bytes.extend(plain.bytes().chain([byte]));
            rest = &escape[length..];
        }
        bytes.extend_from_slice(rest.as_bytes());
        Ok(bytes)
    }

    pub fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    #[cold]
    pub fn error(&self, reason: impl Into<String>) -> Error {
        self.source.error(self.rest, reason)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        match self.rest.split_ascii_whitespace().next() {
            Some(_) if self.at("/*") => self.error("this comment never ends"),
            Some(token) => self.error(format!("expected {what}, found `{}`", excerpt(token))),
            None => self.error(format!("expected {what}, but there is no more")),
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

/// The start of some text, safe to show on a terminal.
fn excerpt(text: &str) -> String {
    text.chars().take(32).collect::<String>().replace(char::is_control, "\u{FFFD}")
}

/// The byte that the text after a backslash stands for, and the length of that text.
fn unescape(escape: &str) -> Option<(u8, usize)> {
    let number = |start: usize, most: usize, radix: u32| {
        let end = start + escape[start..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Some((u8::from_str_radix(&escape[start..end], radix).ok()?, end))
    };
    match *escape.as_bytes().first()? {
        b'0'..=b'7' => number(0, 3, 8),
        b'x' => number(1, 2, 16),
        letter => {
            let known = b"abfnrtv\\'\"?".iter().position(|&known| known == letter)?;
            Some((b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[known], 1))
        }
    }
}
