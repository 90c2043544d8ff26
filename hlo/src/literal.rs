//! Arrays on the host.

use std::fmt;
use std::sync::Arc;

use num_complex::Complex;

use crate::{ArrayShape, ElementType, Error, NativeType, Result};

/// An immutable row-major array on the host. Cloning is cheap, and equality compares bits.
///
/// Nothing is packed: a 2-, 4- or 6-bit element sits in the low bits of a byte whose other bits are zero, and a `pred`
/// is a byte that holds 0 or 1.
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
        Self::scalar_from_wide_bits(T::TYPE, value.wide_bits())
    }

    /// An array with no dimensions, from the low bits of `bits`.
    pub fn scalar_from_bits(element: ElementType, bits: u64) -> Self {
        Self::scalar_from_wide_bits(element, bits.into())
    }

    /// An array with no dimensions, from the low bits of `bits`, of which there are enough for any type.
    pub fn scalar_from_wide_bits(element: ElementType, bits: u128) -> Self {
        let words: [u64; 2] = bytemuck::cast(bits & element.value_mask());
        Self::from_words(ArrayShape::scalar(element), words[..element.host_bytes().div_ceil(8)].to_vec())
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
        } else if shape.element.value_bits() < 8 {
            let mask = shape.element.value_mask() as u8;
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

    /// The scalar that the array repeats, unless it is empty or its elements differ in any bit.
    pub(crate) fn repeated_scalar(&self) -> Option<Self> {
        let (bytes, element) = (self.bytes(), self.shape.element);
        let is_uniform = bytes.starts_with(bytes.get(element.host_bytes()..)?);
        is_uniform.then(|| Self::scalar_from_wide_bits(element, self.wide_bits(0)))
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
    ///
    /// # Panics
    /// If the elements are `c128`s, which need [`wide_bits`](Self::wide_bits).
    #[inline]
    pub fn bits(&self, position: usize) -> u64 {
        assert_ne!(self.shape.element, ElementType::C128, "the element is wider than 64 bits");
        self.wide_bits(position) as u64
    }

    /// The bits of an element of any type, extended with zeros. A real part is below its imaginary part.
    #[inline]
    pub fn wide_bits(&self, position: usize) -> u128 {
        read_element(&self.words, self.shape.element, position)
    }

    /// The element at a row-major position of an array of integers or `pred`s.
    pub fn integer(&self, position: usize) -> i128 {
        let (bits, spare) = (self.bits(position), 64 - self.shape.element.bits());
        if self.shape.element.is_signed() { i128::from((bits << spare) as i64 >> spare) } else { i128::from(bits) }
    }

    /// The element at a row-major position, or its real part, as the nearest `f64`.
    pub fn number(&self, position: usize) -> f64 {
        match self.shape.element {
            element if element.is_complex() => self.complex(position).re,
            element if element.is_float() => element.decode(self.bits(position)),
            _ => self.integer(position) as f64,
        }
    }

    /// The element at a row-major position, as the nearest complex number.
    pub fn complex(&self, position: usize) -> Complex<f64> {
        if !self.shape.element.is_complex() {
            return self.number(position).into();
        }
        let real = self.shape.element.real();
        let part = |number| real.decode(read_element(&self.words, real, 2 * position + number) as u64);
        Complex::new(part(0), part(1))
    }
}

/// The bits of an element among words that hold them as a literal's do.
#[inline]
pub(crate) fn read_element(words: &[u64], element: ElementType, position: usize) -> u128 {
    match element.host_bytes() {
        1 => bytemuck::cast_slice::<_, u8>(words)[position].into(),
        2 => bytemuck::cast_slice::<_, u16>(words)[position].into(),
        4 => bytemuck::cast_slice::<_, u32>(words)[position].into(),
        8 => words[position].into(),
        _ => bytemuck::cast([words[2 * position], words[2 * position + 1]]),
    }
}

impl fmt::Debug for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        write!(f, "{} ", self.shape)?;
        let mut list = f.debug_list();
        for Complex { re, im } in (0..self.shape.elements().min(SHOWN)).map(|position| self.complex(position)) {
            match self.shape.element.is_complex() {
                true => list.entry(&format_args!("({re:?}, {im:?})")),
                false => list.entry(&re),
            };
        }
        if self.shape.elements() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::literal;

    #[test]
    fn a_scalar_of_any_type_keeps_only_its_own_bits() {
        for &element in ElementType::ALL {
            let filled = Literal::from_bytes(ArrayShape::scalar(element), &vec![0xff; element.host_bytes()]).unwrap();
            assert_eq!(filled, Literal::scalar_from_wide_bits(element, u128::MAX));
            assert_eq!(filled.wide_bits(0).count_ones() as usize, element.value_bits());
        }
    }

    #[test]
    fn elements_read_as_numbers() {
        assert_eq!(Literal::scalar(Complex::new(1.5, -2.0)), literal("c128[] 1.5,-2"));
        assert_eq!(format!("{:?}", literal("c64[2] 1,2 -0,inf")), "c64[2] [(1.0, 2.0), (-0.0, inf)]");
        assert_eq!(format!("{:?}", literal("f6e2m3fn[2] 0x1f 0x21")), "f6e2m3fn[2] [7.5, -0.125]");
        assert_eq!(literal("c128[2] 1,2 3,4").number(1), 3.0);
        assert_eq!(literal("s4[] -3").complex(0), Complex::new(-3.0, 0.0));
    }
}
