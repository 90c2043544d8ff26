//! MLIR's text, read into the generic op tree in one pass, with no token stream in between.

mod attributes;
mod decimal;
mod dense;
mod locations;
mod operations;
mod pretty;
mod structured;
mod tokens;
mod types;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::locations::LocationTable;
use self::tokens::Cursor;
use super::tree::{Attribute, Program, Value};
use super::types::{Quantization, TypeId, Types};
use crate::{ElementType, Error, Result};

/// How deeply regions, types, attributes and locations may nest in each other. The parser recurses on nothing else.
const MAX_NESTING: usize = 200;

/// The error is boxed to keep the result of each token small.
type Parsed<T = ()> = Result<T, Box<Error>>;

struct Parser<'s> {
    source: &'s str,
    file: Arc<str>,
    cursor: Cursor,
    nesting: usize,
    types: Types<'s>,
    /// Each spelling of a type so far, and each alias of one.
    spelled_types: FxHashMap<&'s str, TypeId>,
    /// What each spelling of a quantized element stores, and how.
    quantized_elements: FxHashMap<&'s str, (ElementType, Option<Rc<Quantization>>)>,
    attribute_aliases: FxHashMap<&'s str, Attribute<'s>>,
    locations: LocationTable<'s>,
    /// The values in scope.
    visible: FxHashMap<&'s str, Range<Value>>,
    /// The keys of `visible`, in order of definition.
    defined: Vec<&'s str>,
}

/// The parts of a text that lines of `// -----` separate, each with the number of its first line.
pub fn parts(source: &str) -> impl Iterator<Item = (u32, &str)> {
    let (mut starts, mut offset) = (vec![(1, 0)], 0);
    for (index, line) in source.split_inclusive('\n').enumerate() {
        if line.trim() == "// -----" {
            starts.push((u32::try_from(index + 1).unwrap_or(u32::MAX), offset));
        }
        offset += line.len();
    }
    let ends: Vec<_> = starts[1..].iter().map(|&(_, start)| start).chain([source.len()]).collect();
    starts.into_iter().zip(ends).map(|((line, start), end)| (line, &source[start..end]))
}

pub fn parse<'s>(source: &'s str, file_name: &str, first_line: u32) -> Result<Program<'s>> {
    let parser = Parser {
        source: source.strip_prefix('\u{FEFF}').unwrap_or(source),
        file: file_name.into(),
        cursor: Cursor::on_line(first_line),
        nesting: 0,
        types: Types::default(),
        spelled_types: FxHashMap::default(),
        quantized_elements: FxHashMap::default(),
        attribute_aliases: FxHashMap::default(),
        locations: LocationTable::new(),
        visible: FxHashMap::default(),
        defined: Vec::new(),
    };
    parser.program().map_err(|error| *error)
}

impl<'s> Parser<'s> {
    fn program(mut self) -> Parsed<Program<'s>> {
        let (mut operations, mut resources) = (Vec::new(), FxHashMap::default());
        self.advance(0);
        while let Some(next) = self.peek() {
            match next {
                b'#' => self.attribute_alias()?,
                b'!' => self.type_alias()?,
                b'{' if self.eat("{-#") => self.file_metadata(&mut resources)?,
                _ => operations.push(self.operation()?),
            }
        }
        if let Some((place, alias)) = self.locations.first_undefined() {
            return Err(self.error_at(place, format!("the location `{alias}` is never defined")));
        }
        Ok(Program { file: self.file, operations, types: self.types, locations: self.locations.finish(), resources })
    }

    /// Reads something that may contain its own kind.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error_at(self.place(), format!("the text nests more than {MAX_NESTING} levels deep")));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }
}
