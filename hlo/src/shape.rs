//! Shapes of arrays, tuples and tokens.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::ElementType;

/// A short list of sizes or dimension numbers.
pub type Dims = SmallVec<[usize; 4]>;

/// Where an array lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MemorySpace {
    /// The device's own memory.
    #[default]
    Device,
    /// Host memory that the device can reach.
    Host,
}

impl MemorySpace {
    /// The space of one of JAX's memory kinds. All host memory is pinned.
    pub fn of_kind(kind: &str) -> Option<Self> {
        match kind {
            "device" => Some(Self::Device),
            "pinned_host" | "unpinned_host" => Some(Self::Host),
            _ => None,
        }
    }
}

/// The element type and dimensions of a row-major array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShape {
    /// The type of each element.
    pub element: ElementType,
    /// The size of each dimension, or its bound.
    pub dims: Dims,
    /// Bit `d` is set when `dims[d]` is only an upper bound.
    pub bounded: u64,
    /// Where the array lives.
    pub memory: MemorySpace,
}

impl ArrayShape {
    /// The most dimensions that an array may have.
    pub const MAX_RANK: usize = 64;
    /// The most elements that an array may have, not counting dimensions of size 0. Offsets in bits fit an `i64`.
    pub const MAX_ELEMENTS: usize = 1 << 48;

    /// A static shape in device memory.
    pub fn new(element: ElementType, dims: &[usize]) -> Self {
        Self { element, dims: dims.into(), bounded: 0, memory: MemorySpace::Device }
    }

    /// The shape with no dimensions.
    pub fn scalar(element: ElementType) -> Self {
        Self::new(element, &[])
    }

    /// The same dimensions with another element type.
    pub fn with_element(&self, element: ElementType) -> Self {
        Self { element, ..self.clone() }
    }

    /// The same array in a memory space.
    pub fn in_memory(&self, memory: MemorySpace) -> Self {
        Self { memory, ..self.clone() }
    }

    /// Whether two shapes are the same but for their memory spaces.
    pub fn agrees_with(&self, other: &Self) -> bool {
        (self.element, &self.dims, self.bounded) == (other.element, &other.dims, other.bounded)
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// Whether the shape is within [`MAX_RANK`](Self::MAX_RANK) and [`MAX_ELEMENTS`](Self::MAX_ELEMENTS), and, if it
    /// is bounded, has sizes that fit an `s32`. The shapes of instructions and literals always are; the sizes
    /// below can overflow for others.
    pub fn is_within_limits(&self) -> bool {
        let elements = self.dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim.max(1)));

        self.rank() <= Self::MAX_RANK
            && self.has_room_for_sizes()
            && elements.is_some_and(|count| count <= Self::MAX_ELEMENTS)
    }

    /// Whether the sizes that a bounded array stores each fit an `s32`.
    pub(crate) fn has_room_for_sizes(&self) -> bool {
        self.bounded == 0 || self.dims.iter().all(|&dim| i32::try_from(dim).is_ok())
    }

    /// Whether the size of this dimension is only an upper bound.
    pub fn is_bounded(&self, dimension: usize) -> bool {
        dimension < Self::MAX_RANK && self.bounded >> dimension & 1 == 1
    }

    /// Whether an array of the type and sizes of `given` is one of this shape: equal to it, or within its bounds.
    pub fn admits(&self, given: &Self) -> bool {
        let fits = |dim| given.dims[dim] == self.dims[dim] || self.is_bounded(dim) && given.dims[dim] < self.dims[dim];
        given.element == self.element && given.rank() == self.rank() && (0..self.rank()).all(fits)
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.dims.iter().product()
    }

    /// The distance, in elements, between neighbours along each dimension.
    pub fn strides(&self) -> Dims {
        let mut strides: Dims = smallvec::smallvec![1; self.rank()];
        for dim in (1..self.rank()).rev() {
            strides[dim - 1] = strides[dim] * self.dims[dim];
        }
        strides
    }

    /// The sizes of the given dimensions.
    pub fn sizes_of(&self, dimensions: &[usize]) -> Dims {
        dimensions.iter().map(|&dim| self.dims[dim]).collect()
    }

    /// The numbers of the dimensions that are in none of the lists, ascending.
    pub fn dimensions_except(&self, lists: &[&[usize]]) -> Dims {
        (0..self.rank()).filter(|dim| !lists.iter().any(|list| list.contains(dim))).collect()
    }

    /// The size on any device: the elements, packed, and for a bounded shape one `s32` size for each dimension.
    pub fn device_bytes(&self) -> usize {
        let sizes = if self.bounded == 0 { 0 } else { self.rank() * size_of::<i32>() };
        (self.elements() * self.element.bits()).div_ceil(8) + sizes
    }
}

/// The type of an instruction's result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// One array.
    Array(ArrayShape),
    /// Several values.
    Tuple(Arc<[Shape]>),
    /// A value with no data, which orders effects.
    Token,
}

impl Shape {
    /// How deeply the tuples in an instruction's shape may nest.
    pub const MAX_NESTING: usize = 32;
    /// The most parts that an instruction's shape may have, counting those of nested tuples.
    pub const MAX_PARTS: usize = 1 << 18;

    /// A static array shape in device memory.
    pub fn array(element: ElementType, dims: &[usize]) -> Self {
        Self::Array(ArrayShape::new(element, dims))
    }

    /// A tuple of the given shapes.
    pub fn tuple(parts: impl IntoIterator<Item = Shape>) -> Self {
        Self::Tuple(parts.into_iter().collect())
    }

    /// The array shape, unless this is a tuple or a token.
    pub fn as_array(&self) -> Option<&ArrayShape> {
        match self {
            Self::Array(array) => Some(array),
            Self::Tuple(_) | Self::Token => None,
        }
    }

    /// The parts of a tuple, or else this shape alone.
    pub fn parts(&self) -> &[Shape] {
        match self {
            Self::Tuple(parts) => parts,
            Self::Array(_) | Self::Token => std::slice::from_ref(self),
        }
    }

    /// Whether two shapes are the same but for the memory spaces of their arrays.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => a.agrees_with(b),
            (Self::Tuple(a), Self::Tuple(b)) => {
                Arc::ptr_eq(a, b) || a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.agrees_with(b))
            }
            _ => self == other,
        }
    }

    /// A tuple of [every array](Self::arrays) in this shape.
    pub(crate) fn flattened(&self) -> Self {
        Self::tuple(self.arrays().into_iter().cloned().map(Self::from))
    }

    /// Every array in this shape, depth first. Tokens hold none.
    pub fn arrays(&self) -> Vec<&ArrayShape> {
        match self {
            Self::Array(array) => vec![array],
            Self::Tuple(parts) => parts.iter().flat_map(Self::arrays).collect(),
            Self::Token => Vec::new(),
        }
    }
}

impl From<ArrayShape> for Shape {
    fn from(array: ArrayShape) -> Self {
        Self::Array(array)
    }
}

impl fmt::Display for ArrayShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[", self.element)?;
        for (position, dim) in self.dims.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            write!(f, "{comma}{}{dim}", if self.is_bounded(position) { "<=" } else { "" })?;
        }
        f.write_str("]")?;
        if self.memory == MemorySpace::Host {
            let layout: Vec<_> = (0..self.rank()).rev().map(|dim| dim.to_string()).collect();
            write!(f, "{{{}:S(5)}}", layout.join(","))?;
        }
        Ok(())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(array) => array.fmt(f),
            Self::Tuple(parts) => write!(f, "({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Self::Token => f.write_str("token[]"),
        }
    }
}

/// The greatest common divisor of two sizes. Zero is a multiple of everything.
pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The permutation that undoes this one.
pub(crate) fn inverse_permutation(permutation: &[usize]) -> Dims {
    let mut inverse = Dims::from_elem(0, permutation.len());
    permutation.iter().enumerate().for_each(|(position, &dim)| inverse[dim] = position);
    inverse
}
