//! The generic op tree: MLIR's structure, with values resolved and attributes named as in the generic form.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::{fmt, ops};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::dense::Dense;
use super::locations::{LocationId, Locations};
use super::opcode::Opcode;
use crate::{ElementKind, Position, Shape};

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
    pub name: &'s str,
    pub opcode: Opcode,
    pub operands: SmallVec<[Value; 2]>,
    pub results: Range<Value>,
    /// Properties and discardable attributes alike.
    pub attributes: Vec<Entry<'s>>,
    pub regions: Vec<Region<'s>>,
    pub location: LocationId,
    pub place: Place,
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
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn in_file(self, file: &Arc<str>) -> Position {
        Position { file: file.clone(), line: self.line, column: self.column }
    }
}

pub type Entry<'s> = (&'s str, Attribute<'s>);
pub type Integers = SmallVec<[i64; 4]>;

#[derive(Clone)]
pub enum Attribute<'s> {
    /// An integer, or a boolean as 0 or 1.
    Integer(i64),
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
    /// An attribute that means nothing to the importer.
    Opaque,
}

pub type TypeList = SmallVec<[TypeId; 4]>;

/// A function type.
#[derive(Default)]
pub struct Signature {
    pub inputs: TypeList,
    pub outputs: TypeList,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Type<'s> {
    Shape(Shape),
    /// The spelling of a type that HLO lacks.
    Other(&'s str),
}

/// Names a type. Equal types have equal ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeId(usize);

/// The types of a program, and of each of its values.
#[derive(Default)]
pub struct Types<'s> {
    distinct: IndexSet<Type<'s>, FxBuildHasher>,
    of_values: Vec<TypeId>,
}

impl<'s> Types<'s> {
    pub fn intern(&mut self, ty: Type<'s>) -> TypeId {
        TypeId(self.distinct.insert_full(ty).0)
    }

    /// Makes one new value of each type.
    pub fn new_values(&mut self, types: &[TypeId]) -> Range<Value> {
        let first = self.of_values.len();
        self.of_values.extend_from_slice(types);
        first..self.of_values.len()
    }

    pub fn value_count(&self) -> usize {
        self.of_values.len()
    }

    pub fn of(&self, value: Value) -> TypeId {
        self.of_values[value]
    }

    /// The types, between commas, for a message.
    pub fn spell(&self, types: impl IntoIterator<Item = TypeId>) -> String {
        types.into_iter().map(|ty| self[ty].to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl<'s> ops::Index<TypeId> for Types<'s> {
    type Output = Type<'s>;

    fn index(&self, id: TypeId) -> &Type<'s> {
        &self.distinct[id.0]
    }
}

/// Spells types as MLIR does, so that a message matches the text that it is about.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(spelling) => f.write_str(spelling),
            Self::Shape(Shape::Token) => f.write_str("!stablehlo.token"),
            Self::Shape(Shape::Tuple(parts)) => {
                let parts: Vec<_> = parts.iter().map(|part| Self::Shape(part.clone()).to_string()).collect();
                write!(f, "tuple<{}>", parts.join(", "))
            }
            Self::Shape(Shape::Array(array)) => {
                f.write_str("tensor<")?;
                array.dims.iter().try_for_each(|dim| write!(f, "{dim}x"))?;
                match array.element.kind() {
                    ElementKind::Pred => f.write_str("i1>"),
                    ElementKind::Signed => write!(f, "i{}>", array.element.bits()),
                    ElementKind::Unsigned => write!(f, "ui{}>", array.element.bits()),
                    ElementKind::Complex => write!(f, "complex<{}>>", array.element.real()),
                    ElementKind::Float => write!(f, "{}>", array.element),
                }
            }
        }
    }
}
