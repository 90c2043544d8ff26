//! One op of the tree: its parts with their kinds checked, and errors about it.

use std::iter;

use crate::stablehlo::locations::LocationId;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Entry, Integers, Operation, Program, Region, Value};
use crate::stablehlo::types::Tensor;
use crate::{ArrayShape, Dims, Error, Location, Result, Shape};

#[derive(Clone, Copy)]
pub struct Site<'p> {
    pub program: &'p Program<'p>,
    pub op: &'p Operation<'p>,
    /// What the op is imported as, which may not be what its name says.
    pub opcode: Opcode,
    /// The op's attributes, or the fields of one of them.
    entries: &'p [Entry<'p>],
    /// The values of its shape operands, as the attributes of its static form. They hide any of the same name.
    settled: &'p [Entry<'p>],
    /// The sizes of its last results, where shape operands gave them.
    result_sizes: &'p [Dims],
}

impl<'p> Site<'p> {
    pub fn new(program: &'p Program<'p>, op: &'p Operation<'p>) -> Self {
        Self { program, op, opcode: op.opcode, entries: &op.attributes, settled: &[], result_sizes: &[] }
    }

    pub fn as_op(self, opcode: Opcode) -> Self {
        Self { opcode, ..self }
    }

    pub fn with_no_attributes(self) -> Self {
        Self { entries: &[], ..self }
    }

    pub fn with_shapes(self, settled: &'p [Entry<'p>], result_sizes: &'p [Dims]) -> Self {
        Self { settled, result_sizes, ..self }
    }

    /// A location of the op or of one of its arguments. If that names no file, the op's place stands in, unless
    /// a framework has named the op and placed others. It then takes the position of whatever calls its function.
    pub fn location(self, id: LocationId) -> Location {
        let Location { name, stack } = self.program.locations.get(id).clone();
        let place = self.op.place.filter(|_| name.is_none() || !self.program.locations.name_files);
        Location { name, stack: stack.or_else(|| Some([place?.in_file(&self.program.file)].into())) }
    }

    /// The op's place in the file that was given, and then where the op came from. With neither, the file's name.
    pub fn error_location(self) -> Location {
        let origin = self.program.locations.get(self.op.location);
        let frames = origin.stack.as_deref().unwrap_or_default().iter().cloned();
        let stack = self.op.place.map(|place| iter::once(place.in_file(&self.program.file)).chain(frames).collect());
        let stack = stack.or_else(|| origin.stack.clone());
        Location { name: origin.name.clone().or_else(|| stack.is_none().then(|| self.program.file.clone())), stack }
    }

    fn spell(self, values: impl Iterator<Item = Value>) -> String {
        self.program.types.spell(values.map(|value| self.program.types.of(value)))
    }

    #[cold]
    pub fn invalid(self, reason: impl Into<String>) -> Error {
        Error::InvalidOp {
            op: Opcode::lookup(&self.op.name).1,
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

    /// Refuses a value of a type that HLO lacks.
    pub fn check_type(self, value: Value) -> Result<()> {
        let types = &self.program.types;
        let refuse = |other| Err(self.unsupported(format!("type `{}` in `{}`", types.spell([other]), self.op.name)));
        types.other_within(types.of(value)).map_or(Ok(()), refuse)
    }

    /// The declared shape of a value, which must leave no size open.
    pub fn shape(self, value: Value) -> Result<&'p Shape> {
        self.check_type(value)?;
        let open = || self.invalid(format!("nothing settles the sizes of {}", self.spell(iter::once(value))));
        self.program.types.shape(self.program.types.of(value)).ok_or_else(open)
    }

    /// The declared type of a value, if it is a tensor.
    pub fn tensor(self, value: Value) -> Option<&'p Tensor> {
        self.program.types.tensor(self.program.types.of(value))
    }

    /// The declared type of a result that must be a tensor.
    pub fn result(self, index: usize) -> Result<&'p Tensor> {
        let tensor = self.op.results.clone().nth(index).and_then(|value| self.tensor(value));
        tensor.ok_or_else(|| self.invalid(format!("it needs a tensor as result {index}")))
    }

    /// The sizes of a result that its operands' shapes do not give.
    pub fn result_dims(self, index: usize) -> Result<Dims> {
        match self.result_bounds(index)? {
            array if array.bounded == 0 => Ok(array.dims),
            bounded => Err(self.unsupported(format!("`{}` that gives the bounded {bounded}", self.op.name))),
        }
    }

    /// The shape of a result that must be a tensor, whose sizes may be bounds.
    pub fn result_bounds(self, index: usize) -> Result<ArrayShape> {
        self.result(index)?;
        Ok(self.result_shape(index)?.as_array().expect("a tensor is stored as an array").clone())
    }

    /// What a result stores, as its type or a shape operand says.
    pub fn result_shape(self, index: usize) -> Result<Shape> {
        match (index + self.result_sizes.len()).checked_sub(self.op.results.len()) {
            Some(settled) => Ok(Shape::array(self.result(index)?.element, &self.result_sizes[settled])),
            None => self.shape(self.op.results.start + index).cloned(),
        }
    }

    /// What the first `count` results store: one shape as it is, and any other number as a tuple.
    pub fn result_shapes(self, count: usize) -> Result<Shape> {
        let mut shapes = (0..count).map(|index| self.result_shape(index)).collect::<Result<Vec<_>>>()?;
        Ok(if count == 1 { shapes.remove(0) } else { Shape::tuple(shapes) })
    }

    pub fn regions<const N: usize>(self) -> Result<&'p [Region<'p>; N]> {
        let regions = &self.op.regions[..];
        regions.try_into().map_err(|_| self.invalid(format!("its number of regions is {}, not {N}", regions.len())))
    }

    pub fn has(self, name: &str) -> bool {
        self.settled.iter().chain(self.entries).any(|(key, _)| *key == name)
    }

    pub fn required(self, name: &str) -> Result<&'p Attribute<'p>> {
        if let Some((_, attribute)) = self.settled.iter().find(|(key, _)| *key == name) {
            return Ok(attribute);
        }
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

    pub fn float(self, name: &str) -> Result<f64> {
        match self.required(name)? {
            Attribute::Float(value, _) => Ok(*value),
            _ => Err(self.malformed(name, "a float")),
        }
    }

    /// What the case of an enum stands for.
    pub fn choice<T: Copy>(self, name: &str, cases: impl IntoIterator<Item = (&'static str, T)> + Clone) -> Result<T> {
        let given = self.string(name)?;
        let names = || cases.clone().into_iter().map(|(case, _)| case).collect::<Vec<_>>().join(", ");
        let found = cases.clone().into_iter().find(|(case, _)| case.as_bytes() == given);
        found.map(|(_, meaning)| meaning).ok_or_else(|| self.malformed(name, &format!("one of {}", names())))
    }

    /// The items of an array, which has none by default.
    pub fn items(self, name: &str) -> Result<&'p [Attribute<'p>]> {
        match self.optional(name, Self::required)? {
            None => Ok(&[]),
            Some(Attribute::Array(items)) => Ok(items),
            Some(_) => Err(self.malformed(name, "a list")),
        }
    }

    /// The names among the items of an array.
    pub fn symbols(self, name: &str, items: &'p [Attribute<'p>]) -> Result<Vec<&'p [u8]>> {
        let symbol = |item: &'p Attribute| if let Attribute::String(bytes) = item { Some(&**bytes) } else { None };
        items.iter().map(symbol).collect::<Option<_>>().ok_or_else(|| self.malformed(name, "a list of functions"))
    }

    /// The arguments of a function that have this attribute, by number.
    pub fn arguments_with(self, name: &str) -> Vec<usize> {
        let is_marked = |attributes| self.within("arg_attrs", attributes).is_ok_and(|argument| argument.has(name));
        let arguments = self.items("arg_attrs").unwrap_or_default().iter().enumerate();
        arguments.filter(|&(_, attributes)| is_marked(attributes)).map(|(number, _)| number).collect()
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
            Attribute::Dense(dense) => {
                dense.integers().and_then(|all| all.take(MOST + 1).map(|value| value.try_into().ok()).collect())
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
