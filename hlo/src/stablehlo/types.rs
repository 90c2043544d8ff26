//! The types of the op tree. Unlike HLO's shapes, they may be quantized or leave sizes open.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::{Index, Range, RangeInclusive};
use std::rc::Rc;
use std::{fmt, iter};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::tree::Value;
use crate::{ArrayShape, Dims, ElementKind, ElementType, Shape};

#[derive(PartialEq, Eq, Hash)]
pub enum Type<'s> {
    Tensor(Tensor),
    Tuple(TypeList),
    Token,
    /// What `async_start` gives. In HLO it is the value itself, or a tuple of several.
    Future(TypeList),
    /// The spelling of a type that HLO lacks. It is refused only where it is used.
    Other(Cow<'s, str>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tensor {
    /// `None` if even the rank is open.
    pub sizes: Option<Sizes>,
    /// The type that is stored. `index` is `s64`.
    pub element: ElementType,
    pub quantization: Option<Rc<Quantization>>,
}

pub type Sizes = SmallVec<[Size; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Size {
    Fixed(usize),
    /// `?`, with this bound in the type's encoding.
    AtMost(usize),
    /// `?`
    Open,
}

/// How stored integers stand for floats: `(stored - zero_point) * scale`.
#[derive(PartialEq)]
pub struct Quantization {
    pub expressed: ElementType,
    /// The integers that may be stored.
    pub range: RangeInclusive<i64>,
    /// The dimension along which there is a scale and a zero point for each element. Without one, there is one of each.
    pub axis: Option<usize>,
    pub scales: Vec<f64>,
    pub zero_points: Vec<i64>,
}

/// [`Types::intern`] lets no NaN in.
impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.expressed, &self.range, self.axis, &self.zero_points).hash(state);
        self.scales.iter().for_each(|scale| scale.to_bits().hash(state));
    }
}

/// The values of an integer type of fewer than 64 bits.
pub fn full_range(integer: ElementType) -> RangeInclusive<i64> {
    let count = 1i64 << integer.bits().min(62);
    if integer.is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

impl Tensor {
    /// The type of the numbers that the elements stand for.
    pub fn expressed(&self) -> ElementType {
        self.quantization.as_ref().map_or(self.element, |quantization| quantization.expressed)
    }

    /// The shape of what is stored, unless a size is open.
    pub fn shape(&self) -> Option<ArrayShape> {
        let mut shape = ArrayShape::scalar(self.element);
        for (dim, &size) in self.sizes.as_ref()?.iter().enumerate() {
            let (Size::Fixed(most) | Size::AtMost(most)) = size else { return None };
            shape.dims.push(most);
            shape.bounded |= u64::from(size != Size::Fixed(most)).unbounded_shl(dim as u32);
        }
        Some(shape)
    }

    /// Whether a value of this type may be stored in an array of this shape.
    pub fn admits(&self, shape: &ArrayShape) -> bool {
        let fits = |(dim, &size): (usize, &Size)| match size {
            Size::Fixed(size) => shape.dims[dim] == size && !shape.is_bounded(dim),
            Size::AtMost(bound) => shape.dims[dim] <= bound,
            Size::Open => true,
        };
        let has_sizes = |sizes: &Sizes| sizes.len() == shape.rank() && sizes.iter().enumerate().all(fits);
        self.element == shape.element && self.sizes.as_ref().is_none_or(has_sizes)
    }

    fn check(&self) -> Result<(), String> {
        let most = |&size: &Size| if let Size::Fixed(most) | Size::AtMost(most) = size { most } else { 1 };
        if !ArrayShape::new(self.element, &self.sizes.iter().flatten().map(most).collect::<Dims>()).is_within_limits() {
            let (rank, bits) = (ArrayShape::MAX_RANK, ArrayShape::MAX_ELEMENTS.ilog2());
            return Err(format!("this type is past the limit of {rank} dimensions and 2^{bits} elements"));
        }
        let fault = self.quantization.as_ref().and_then(|quantization| self.fault_of(quantization));
        fault.map_or(Ok(()), |fault| Err(format!("a quantized type needs {fault}")))
    }

    fn fault_of(&self, Quantization { expressed, range, axis, scales, zero_points }: &Quantization) -> Option<&str> {
        let count = match (axis, &self.sizes) {
            (None, _) => Some(Size::Fixed(1)),
            (Some(axis), Some(sizes)) => sizes.get(*axis).copied(),
            (Some(_), None) => Some(Size::Open),
        };
        let has_each = !matches!(count, Some(Size::Fixed(count)) if count != scales.len());
        let full = full_range(self.element);
        let is_expressed = |&scale: &f64| {
            let rounded = expressed.decode(expressed.encode(scale));
            scale.is_finite() && scale > 0.0 && rounded.is_finite() && rounded > 0.0
        };
        let rules = [
            (self.element.is_integer() && self.element.bits() <= 32, "to store integers of at most 32 bits"),
            (expressed.is_float(), "to express floats"),
            (
                !range.is_empty() && full.contains(range.start()) && full.contains(range.end()),
                "a range that it can store",
            ),
            (count.is_some(), "an axis that its tensor has"),
            (
                has_each && scales.len() == zero_points.len(),
                "one scale and zero point, or one for each place on its axis",
            ),
            (expressed.is_float() && scales.iter().all(is_expressed), "positive scales that it can express"),
            (zero_points.iter().all(|point| full.contains(point)), "zero points that it can store"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, need)| need)
    }
}

/// Names a type. Equal types have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

pub type TypeList = SmallVec<[TypeId; 4]>;

/// What is worked out once for each type.
struct Summary {
    shape: Option<Shape>,
    /// The first type within it that HLO lacks.
    other: Option<TypeId>,
    nesting: usize,
    parts: usize,
}

/// The types of a program, and of each of its values.
#[derive(Default)]
pub struct Types<'s> {
    distinct: IndexMap<Type<'s>, Summary, FxBuildHasher>,
    of_values: Vec<TypeId>,
}

impl<'s> Types<'s> {
    /// The id of a type, or else the rule or limit that it breaks, as a sentence.
    pub fn intern(&mut self, ty: Type<'s>) -> Result<TypeId, String> {
        if let Some(known) = self.distinct.get_index_of(&ty) {
            return Ok(TypeId(known));
        }
        let (id, leaf) = (TypeId(self.distinct.len()), |shape| Summary { shape, other: None, nesting: 0, parts: 1 });
        let summary = match &ty {
            Type::Tensor(tensor) => tensor.check().map(|()| leaf(tensor.shape().map(Shape::Array)))?,
            Type::Token => leaf(Some(Shape::Token)),
            Type::Other(_) => Summary { other: Some(id), ..leaf(None) },
            Type::Future(parts) if parts.len() == 1 => {
                Summary { shape: self.shape(parts[0]).cloned(), ..self.summary_of_tuple(parts)? }
            }
            Type::Tuple(parts) | Type::Future(parts) => self.summary_of_tuple(parts)?,
        };
        self.distinct.insert(ty, summary);
        Ok(id)
    }

    fn summary_of_tuple(&self, parts: &[TypeId]) -> Result<Summary, String> {
        let inner = parts.iter().map(|part| &self.distinct[part.0]);
        let summary = Summary {
            shape: inner.clone().map(|part| part.shape.clone()).collect::<Option<_>>().map(Shape::Tuple),
            other: inner.clone().find_map(|part| part.other),
            nesting: 1 + inner.clone().map(|part| part.nesting).max().unwrap_or(0),
            parts: 1 + inner.map(|part| part.parts).sum::<usize>(),
        };
        let (nesting, parts) = (Shape::MAX_NESTING, Shape::MAX_PARTS);
        if summary.nesting > nesting || summary.parts > parts {
            return Err(format!("this type is past the limit of {nesting} levels of tuples and {parts} parts"));
        }
        Ok(summary)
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

    /// The shape of what a value of this type stores, unless a size is open or HLO lacks the type.
    pub fn shape(&self, id: TypeId) -> Option<&Shape> {
        self.distinct[id.0].shape.as_ref()
    }

    /// The first type within this one that HLO lacks.
    pub fn other_within(&self, id: TypeId) -> Option<TypeId> {
        self.distinct[id.0].other
    }

    pub fn tensor(&self, id: TypeId) -> Option<&Tensor> {
        if let Type::Tensor(tensor) = &self[id] { Some(tensor) } else { None }
    }

    /// Whether a value of this type may be stored in this shape.
    pub fn admits(&self, id: TypeId, shape: &Shape) -> bool {
        match (&self[id], shape) {
            (Type::Tensor(tensor), Shape::Array(array)) => tensor.admits(array),
            (Type::Token, Shape::Token) => true,
            (Type::Future(parts), _) if parts.len() == 1 => self.admits(parts[0], shape),
            (Type::Tuple(parts) | Type::Future(parts), Shape::Tuple(shapes)) => {
                parts.len() == shapes.len()
                    && iter::zip(parts, &**shapes).all(|(&part, shape)| self.admits(part, shape))
            }
            _ => false,
        }
    }

    /// The types, between commas and as MLIR spells them, so that a message matches the text that it is about.
    pub fn spell(&self, types: impl IntoIterator<Item = TypeId>) -> String {
        let one = |id| match &self[id] {
            Type::Tensor(tensor) => tensor.to_string(),
            Type::Tuple(parts) => format!("tuple<{}>", self.spell(parts.clone())),
            Type::Token => "!stablehlo.token".into(),
            Type::Future(parts) => format!("!stablehlo.future<{}>", self.spell(parts.clone())),
            Type::Other(spelling) => spelling.to_string(),
        };
        types.into_iter().map(one).collect::<Vec<String>>().join(", ")
    }
}

impl<'s> Index<TypeId> for Types<'s> {
    type Output = Type<'s>;

    fn index(&self, id: TypeId) -> &Type<'s> {
        self.distinct.get_index(id.0).expect("an id belongs to its table").0
    }
}

/// A shape, as MLIR spells it.
pub fn spell_shape(shape: &Shape) -> String {
    match shape {
        Shape::Array(array) => Tensor::from(array).to_string(),
        Shape::Tuple(parts) => format!("tuple<{}>", parts.iter().map(spell_shape).collect::<Vec<_>>().join(", ")),
        Shape::Token => "!stablehlo.token".into(),
    }
}

/// An element type, as MLIR spells it.
pub fn spell_element(element: ElementType) -> String {
    match element.kind() {
        ElementKind::Pred => "i1".into(),
        ElementKind::Signed => format!("i{}", element.bits()),
        ElementKind::Unsigned => format!("ui{}", element.bits()),
        ElementKind::Complex => format!("complex<{}>", element.real()),
        ElementKind::Float if element.bits() > 8 => element.to_string(),
        ElementKind::Float => format!("f{}", element.name()[1..].to_uppercase()),
    }
}

impl From<&ArrayShape> for Tensor {
    fn from(shape: &ArrayShape) -> Self {
        let size = |(dim, &size)| if shape.is_bounded(dim) { Size::AtMost(size) } else { Size::Fixed(size) };
        Self {
            sizes: Some(shape.dims.iter().enumerate().map(size).collect()),
            element: shape.element,
            quantization: None,
        }
    }
}

/// Leaves out the scales and zero points, of which there may be thousands.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.sizes.is_some() { "tensor<" } else { "tensor<*x" })?;
        let sizes = self.sizes.as_deref().unwrap_or_default();
        for size in sizes {
            if let Size::Fixed(size) = size { write!(f, "{size}x") } else { f.write_str("?x") }?;
        }
        let element = spell_element(self.element);
        match &self.quantization {
            Some(quantization) => write!(f, "!quant.uniform<{element}:{}, ...>", spell_element(quantization.expressed)),
            None => f.write_str(&element),
        }?;
        if sizes.iter().any(|size| matches!(size, Size::AtMost(_))) {
            let bound = |size: &Size| if let Size::AtMost(bound) = size { bound.to_string() } else { "?".into() };
            write!(f, ", #stablehlo.bounds<{}>", sizes.iter().map(bound).collect::<Vec<_>>().join(", "))?;
        }
        f.write_str(">")
    }
}
