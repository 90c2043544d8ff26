//! The generic op tree: MLIR's structure, with values resolved, and ops and attributes named as in the generic form of
//! today's StableHLO.
//!
//! An attribute that has a default may be absent. The importer takes each of the forms that a row lists.
//!
//! | in the generic form | in the tree |
//! | --- | --- |
//! | `3 : i32`, `true`, a unit attribute | `Integer(3, S32)`, `Integer(1, Pred)`, `Integer(1, Pred)` |
//! | `1.0e-3 : f32` | `Float`, of the value that the type holds |
//! | `"text"`, `@symbol`, an enum's case | `String`: `text`, `symbol`, `GT`, `THREE_FRY`. An empty `sym_visibility` is public |
//! | `array<i64: 1, 2>`, `array<i1: true>` | `Integers`, a `Dense`, or an `Array` of `Integer`s |
//! | `dense<...>`: `value`, `padding`, `replica_groups`, `source_target_pairs` | `Dense`; of a quantized type, what is stored |
//! | `[...]`: `arg_attrs`, `called_computations` | `Array` |
//! | `{...}`: `composite_attributes`, `backend_config`, `mhlo.backend_config` | `Dictionary`, in any order |
//! | `function_type` | `Signature` |
//! | `dimension_numbers`, `dot_dimension_numbers`, `scatter_dimension_numbers` | `Dictionary` of the fields, named as in the text; a convolution's as in its `raw` form |
//! | `channel_handle` | `Dictionary` with `handle`, and perhaps `type` |
//! | `algorithm` of a `dot_general` | `Dictionary` of the fields. A type is an `Element`, or `Opaque("tf32")` |
//! | `replica_groups` by mesh axes | `Dictionary`, whose fields are not read |
//! | `precision_config`, `result_accuracy`, `api_version`, layouts, aliases, shardings | Not read: anything, or absent |
//!
//! `builtin.unrealized_conversion_cast` returns its operands, and `sdy.mesh` is not read.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dense::Dense;
use super::locations::{LocationId, Locations};
use super::opcode::Opcode;
use super::types::{TypeList, Types};
use crate::{ElementType, Literal, Position};

/// A whole input, which borrows from its source.
pub struct Program<'s> {
    pub file: Arc<str>,
    /// The ops outside any region: one module, or what it would hold.
    pub operations: Vec<Operation<'s>>,
    pub types: Types<'s>,
    pub locations: Locations,
    /// The bytes behind each [`Attribute::Resource`].
    pub resources: FxHashMap<&'s str, Vec<u8>>,
}

/// A result or a block argument. Values are numbered densely across the program.
pub type Value = usize;

pub struct Operation<'s> {
    pub name: Cow<'s, str>,
    pub opcode: Opcode,
    pub operands: SmallVec<[Value; 2]>,
    pub results: Range<Value>,
    /// Properties and discardable attributes alike.
    pub attributes: Vec<Entry<'s>>,
    pub regions: Vec<Region<'s>>,
    pub location: LocationId,
    /// `None` in an input that has no lines.
    pub place: Option<Place>,
}

/// A region, which in StableHLO has one block.
#[derive(Default)]
pub struct Region<'s> {
    pub arguments: Vec<(Value, LocationId)>,
    pub operations: Vec<Operation<'s>>,
}

/// A spot in the input itself. As in MLIR, columns count bytes.
#[derive(Clone, Copy)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn in_file(self, file: &Arc<str>) -> Position {
        Position { file: file.clone(), line: self.line, column: self.column }
    }
}

pub type Entry<'s> = (&'s str, Attribute<'s>);
pub type Integers = SmallVec<[i64; 4]>;

#[derive(Clone)]
pub enum Attribute<'s> {
    /// An integer or a boolean, and its type. A `u64` past `i64::MAX` keeps its bits.
    Integer(i64, ElementType),
    Float(f64, ElementType),
    /// A list of `i64`.
    Integers(Integers),
    /// A string, a symbol or the case of an enum.
    String(Cow<'s, [u8]>),
    Array(Rc<[Attribute<'s>]>),
    /// A dictionary, or the fields of a struct such as `#stablehlo.gather`.
    Dictionary(Rc<[Entry<'s>]>),
    Dense(Dense),
    /// An array that is kept in [`Program::resources`], unless it was elided.
    Resource(&'s str),
    Signature(Rc<Signature>),
    /// The type of an element.
    Element(ElementType),
    /// An attribute that means nothing to the importer, as it is spelt. With no spelling, the text is empty.
    Opaque(&'s str),
}

impl Attribute<'_> {
    pub fn integer(value: i64) -> Self {
        Self::Integer(value, ElementType::S64)
    }

    pub fn boolean(value: bool) -> Self {
        Self::Integer(value.into(), ElementType::Pred)
    }

    /// An `Integer` or a `Float`, in its own type.
    pub fn number(&self) -> Option<Literal> {
        match *self {
            Self::Integer(value, element) => Some(Literal::scalar_from_bits(element, value as u64)),
            Self::Float(value, element) => Some(Literal::scalar_from_bits(element, element.encode(value))),
            _ => None,
        }
    }
}

/// A function type.
#[derive(Default)]
pub struct Signature {
    pub inputs: TypeList,
    pub outputs: TypeList,
}
