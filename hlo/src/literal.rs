//! Arrays on the host.

use std::fmt;
use std::sync::Arc;

use half::{bf16, f16};

use crate::{ArrayShape, ElementType, Error, NativeType, Result};

/// An immutable row-major array on the host. Cloning is cheap, and equality compares bits.
///
/// Nothing is packed: a 2- or 4-bit element sits in the low bits of a byte whose other bits are zero, and a `pred` is
/// a byte that holds 0 or 1.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Literal {
    shape: ArrayShape,
    /// Words, so that the bytes are aligned for every element type.
    words: Arc<Vec<u64>>,
}

impl Literal {
    /// An array of the given dimensions.
    pub fn new<T: NativeType>(dims: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(ArrayShape::new(T::TYPE, dims), bytemuck::cast_slice(values))
    }

    /// An array with no dimensions.
    pub fn scalar<T: NativeType>(value: T) -> Self {
        let mut word = 0u64;
        bytemuck::bytes_of_mut(&mut word)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self { shape: ArrayShape::scalar(T::TYPE), words: Arc::new(vec![word]) }
    }

    /// An array with no dimensions, from the low bits of `bits`.
    pub fn scalar_from_bits(element: ElementType, bits: u64) -> Self {
        let word = if element == ElementType::Pred { bits & 1 } else { bits & (u64::MAX >> (64 - element.bits())) };
        Self { shape: ArrayShape::scalar(element), words: Arc::new(vec![word]) }
    }

    /// An array from the little-endian bytes of its elements.
    pub fn from_bytes(shape: ArrayShape, bytes: &[u8]) -> Result<Self> {
        if shape.is_within_limits() && bytes.len() != shape.elements() * shape.element.host_bytes() {
            let given = bytes.len() as f64 / shape.element.host_bytes() as f64;
            return Err(Error::InvalidArgument(format!("{shape} has {} elements, not {given}", shape.elements())));
        }
        Self::fill(shape, |target| {
            target.copy_from_slice(bytes);
            Ok(())
        })
    }

    /// An array whose bytes, zero at first, are written in place. The spare bits of narrow elements are then cleared.
    pub fn fill<E: From<Error>>(shape: ArrayShape, write: impl FnOnce(&mut [u8]) -> Result<(), E>) -> Result<Self, E> {
        if !shape.is_within_limits() {
            return Err(Error::InvalidArgument(format!("{shape} has too many elements or dimensions")).into());
        }
        let length = shape.elements() * shape.element.host_bytes();
        let mut words = bytemuck::allocation::try_zeroed_vec(length.div_ceil(8))
            .map_err(|()| Error::OutOfMemory { bytes: length, purpose: format!("a host array {shape}") })?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..length];
        write(bytes)?;
        if shape.element == ElementType::Pred {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if shape.element.is_packed() {
            let mask = (1 << shape.element.bits()) - 1;
            bytes.iter_mut().for_each(|byte| *byte &= mask);
        }
        Ok(Self { shape, words: Arc::new(words) })
    }

    /// An array from words that hold its elements, with every spare bit clear.
    pub(crate) fn from_words(shape: ArrayShape, words: Vec<u64>) -> Self {
        Self { shape, words: Arc::new(words) }
    }

    /// The words that hold the elements.
    pub(crate) fn into_words(self) -> Arc<Vec<u64>> {
        self.words
    }

    /// The same elements under another shape, which has their type and number.
    pub(crate) fn reinterpret(&self, shape: &ArrayShape) -> Self {
        Self { shape: shape.clone(), words: self.words.clone() }
    }

    /// The shape.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The little-endian bytes of the elements.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.shape.elements() * self.shape.element.host_bytes()]
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: NativeType>(&self) -> Result<&[T]> {
        if self.shape.element != T::TYPE {
            return Err(Error::InvalidArgument(format!("cannot read {} as {} elements", self.shape, T::TYPE)));
        }
        Ok(bytemuck::checked::cast_slice(self.bytes()))
    }

    /// The bits of the element at a row-major position, extended with zeros.
    #[inline]
    pub fn bits(&self, position: usize) -> u64 {
        let size = self.shape.element.host_bytes();
        let offset = position * size;
        (self.words[offset / 8] >> (offset % 8 * 8)) & (u64::MAX >> (64 - 8 * size))
    }

    /// The element at a row-major position of an array of integers or `pred`s.
    pub fn integer(&self, position: usize) -> i128 {
        let (bits, spare) = (self.bits(position), 64 - self.shape.element.bits());
        if self.shape.element.is_signed() { i128::from((bits << spare) as i64 >> spare) } else { i128::from(bits) }
    }

    /// The element at a row-major position, as the nearest `f64`.
    pub fn number(&self, position: usize) -> f64 {
        let bits = self.bits(position);
        match self.shape.element {
            ElementType::F16 => f16::from_bits(bits as u16).to_f64(),
            ElementType::BF16 => bf16::from_bits(bits as u16).to_f64(),
            ElementType::F32 => f64::from(f32::from_bits(bits as u32)),
            ElementType::F64 => f64::from_bits(bits),
            _ => self.integer(position) as f64,
        }
    }
}

impl fmt::Debug for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        write!(f, "{} ", self.shape)?;
        let mut list = f.debug_list();
        list.entries((0..self.shape.elements().min(SHOWN)).map(|position| self.number(position)));
        if self.shape.elements() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}
