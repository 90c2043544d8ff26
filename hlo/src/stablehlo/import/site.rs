//! One op of the tree: its parts with their kinds checked, and errors about it.

use std::iter;

use crate::stablehlo::locations::LocationId;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Entry, Integers, Operation, Program, Region, Value};
use crate::{ArrayShape, Dims, Error, Location, Result, Shape};

#[derive(Clone, Copy)]
pub struct Site<'p> {
    pub program: &'p Program<'p>,
    pub op: &'p Operation<'p>,
    /// The op's attributes, or the fields of one of them.
    entries: &'p [Entry<'p>],
}

impl<'p> Site<'p> {
    pub fn new(program: &'p Program<'p>, op: &'p Operation<'p>) -> Self {
        Self { program, op, entries: &op.attributes }
    }

    /// A location of the op or of one of its arguments. If that names no file, the op's place stands in.
    pub fn location(self, id: LocationId) -> Location {
        let Location { name, stack } = self.program.locations.get(id).clone();
        Location { name, stack: stack.or_else(|| Some([self.op.place?.in_file(&self.program.file)].into())) }
    }

    /// The op's place in the file that was given, and then where the op came from.
    pub fn error_location(self) -> Location {
        let origin = self.program.locations.get(self.op.location);
        let frames = origin.stack.as_deref().unwrap_or_default().iter().cloned();
        let stack = self.op.place.map(|place| iter::once(place.in_file(&self.program.file)).chain(frames).collect());
        Location { name: origin.name.clone(), stack: stack.or_else(|| origin.stack.clone()) }
    }

    fn spell(self, values: impl Iterator<Item = Value>) -> String {
        self.program.types.spell(values.map(|value| self.program.types.of(value)))
    }

    #[cold]
    pub fn invalid(self, reason: impl Into<String>) -> Error {
        Error::InvalidOp {
            op: Opcode::lookup(self.op.name).1,
            operands: self.spell(self.op.operands.iter().copied()),
            location: self.error_location(),
            reason: reason.into(),
        }
    }

    #[cold]
    pub fn malformed(self, name: &str, kind: &str) -> Error {
        self.invalid(format!("`{name}` must be {kind}"))
    }

    #[cold]
    pub fn unsupported(self, what: String) -> Error {
        Error::Unsupported { what, location: self.error_location() }
    }

    #[cold]
    pub fn unsupported_op(self) -> Error {
        let (operands, results) = (self.spell(self.op.operands.iter().copied()), self.spell(self.op.results.clone()));
        let results = if self.op.results.len() == 1 { results } else { format!("({results})") };
        self.unsupported(format!("op `{}` : ({operands}) -> {results}", self.op.name))
    }

    /// The declared shape of a value.
    pub fn shape(self, value: Value) -> Result<&'p Shape> {
        let types = &self.program.types;
        let is_quantized = types.tensor(types.of(value)).is_some_and(|tensor| tensor.quantization.is_some());
        let unsupported =
            || self.unsupported(format!("type `{}` in `{}`", self.spell(iter::once(value)), self.op.name));
        types.shape(types.of(value)).filter(|_| !is_quantized).ok_or_else(unsupported)
    }

    /// The declared shape of an operand that must be an array.
    pub fn operand(self, index: usize) -> Result<&'p ArrayShape> {
        self.array("operand", index, self.op.operands.get(index).copied())
    }

    /// The declared shape of the first result, which must be an array.
    pub fn result(self) -> Result<&'p ArrayShape> {
        self.array("result", 0, self.op.results.clone().next())
    }

    fn array(self, role: &str, index: usize, value: Option<Value>) -> Result<&'p ArrayShape> {
        let shape = value.map(|value| self.shape(value)).transpose()?;
        shape.and_then(Shape::as_array).ok_or_else(|| self.invalid(format!("it needs a tensor as {role} {index}")))
    }

    pub fn regions<const N: usize>(self) -> Result<&'p [Region<'p>; N]> {
        let regions = &self.op.regions[..];
        regions.try_into().map_err(|_| self.invalid(format!("its number of regions is {}, not {N}", regions.len())))
    }

    pub fn has(self, name: &str) -> bool {
        self.entries.iter().any(|(key, _)| *key == name)
    }

    pub fn required(self, name: &str) -> Result<&'p Attribute<'p>> {
        let mut found = self.entries.iter().filter(|(key, _)| *key == name);
        match (found.next(), found.next()) {
            (Some((_, attribute)), None) => Ok(attribute),
            (Some(_), Some(_)) => Err(self.invalid(format!("`{name}` is given twice"))),
            (None, _) => Err(self.invalid(format!("`{name}` is missing"))),
        }
    }

    /// Applies one of the readers below, if the attribute is there.
    pub fn optional<T>(self, name: &str, read: impl FnOnce(Self, &str) -> Result<T>) -> Result<Option<T>> {
        self.has(name).then(|| read(self, name)).transpose()
    }

    pub fn string(self, name: &str) -> Result<&'p [u8]> {
        match self.required(name)? {
            Attribute::String(bytes) => Ok(bytes),
            _ => Err(self.malformed(name, "a name or a string")),
        }
    }

    pub fn integer(self, name: &str) -> Result<i64> {
        match self.required(name)? {
            Attribute::Integer(value, _) => Ok(*value),
            _ => Err(self.malformed(name, "an integer")),
        }
    }

    pub fn natural(self, name: &str) -> Result<usize> {
        self.integer(name)?.try_into().map_err(|_| self.malformed(name, "at least 0"))
    }

    /// A boolean that is false by default.
    pub fn flag(self, name: &str) -> Result<bool> {
        Ok(self.optional(name, Self::integer)?.is_some_and(|value| value != 0))
    }

    /// A list of integers, or the row-major elements of a constant: at most two for each dimension.
    pub fn integers(self, name: &str) -> Result<Integers> {
        const MOST: usize = 2 * ArrayShape::MAX_RANK;
        let integers = match self.required(name)? {
            Attribute::Integers(values) => Some(values.clone()),
            Attribute::Array(items) => items
                .iter()
                .map(|item| if let Attribute::Integer(value, _) = item { Some(*value) } else { None })
                .collect(),
            Attribute::Dense(dense) if !dense.values.shape().element.is_float() => {
                let positions = (0..dense.dims.iter().product()).map(|at| if dense.is_splat() { 0 } else { at });
                positions.take(MOST + 1).map(|at| dense.values.integer(at).try_into().ok()).collect()
            }
            _ => None,
        };
        let short = integers.filter(|values: &Integers| values.len() <= MOST);
        short.ok_or_else(|| self.malformed(name, &format!("a list of at most {MOST} integers")))
    }

    pub fn dims(self, name: &str) -> Result<Dims> {
        let natural = |value: i64| value.try_into().map_err(|_| self.malformed(name, "free of negative numbers"));
        self.integers(name)?.into_iter().map(natural).collect()
    }

    /// A list that is empty by default.
    pub fn dims_or_empty(self, name: &str) -> Result<Dims> {
        Ok(self.optional(name, Self::dims)?.unwrap_or_default())
    }

    /// The same op, with the entries of this dictionary as its attributes.
    pub fn within(self, name: &str, dictionary: &'p Attribute<'p>) -> Result<Self> {
        match dictionary {
            Attribute::Dictionary(entries) => Ok(Self { entries, ..self }),
            _ => Err(self.malformed(name, "a set of named fields")),
        }
    }

    /// The fields of a struct. Most have a default, so a misspelt one must not pass.
    pub fn fields(self, name: &str, known: &[&str]) -> Result<Self> {
        let fields = self.within(name, self.required(name)?)?;
        match fields.entries.iter().find(|(key, _)| !known.contains(key)) {
            Some((unknown, _)) => Err(self.invalid(format!("`{name}` has no field `{unknown}`"))),
            None => Ok(fields),
        }
    }
}
