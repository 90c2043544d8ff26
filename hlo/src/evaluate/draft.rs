//! Memory that is being written. Every allocation whose size follows an array's is made here, and may fail.

use std::sync::Arc;

use super::Bits;
use super::scalar::from_complex;
use super::view::View;
use crate::literal::read_element;
use crate::{ArrayShape, Complex, Error, Literal, Result};

/// An array that can still change.
pub(super) struct Draft {
    shape: ArrayShape,
    words: Vec<u64>,
}

impl Draft {
    pub fn zeroed(shape: &ArrayShape) -> Result<Self> {
        Self::from_literal(shape, Literal::fill(shape.clone(), |_| Ok::<_, Error>(()))?)
    }

    /// An array of these elements, in row-major order.
    pub fn from_elements(shape: &ArrayShape, elements: impl Iterator<Item = Bits>) -> Result<Self> {
        let mut draft = Self::zeroed(shape)?;
        elements.enumerate().for_each(|(position, bits)| draft.set(position, bits));
        Ok(draft)
    }

    /// An array of the elements nearest to these numbers.
    pub fn from_numbers(shape: &ArrayShape, numbers: impl IntoIterator<Item = Complex<f64>>) -> Result<Self> {
        Self::from_elements(shape, numbers.into_iter().map(|z| from_complex(shape.element, z)))
    }

    /// Takes over the memory of `literal`, which is copied only if it is shared.
    pub fn from_literal(shape: &ArrayShape, literal: Literal) -> Result<Self> {
        let words = Arc::try_unwrap(literal.into_words()).or_else(|shared| try_collect(shared.iter().copied()))?;
        Ok(Self { shape: shape.clone(), words })
    }

    #[inline]
    pub fn get(&self, position: usize) -> Bits {
        read_element(&self.words, self.shape.element, position)
    }

    #[inline]
    pub fn set(&mut self, position: usize, bits: Bits) {
        match self.shape.element.host_bytes() {
            1 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u8,
            2 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u16,
            4 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u32,
            8 => self.words[position] = bits as u64,
            _ => self.words.as_chunks_mut::<2>().0[position] = bytemuck::cast(bits),
        }
    }

    /// Writes the elements of `source` in one view to another of the same sizes.
    pub fn copy(&mut self, to: &View, source: &Literal, from: &View) {
        to.positions().zip(from.positions()).for_each(|(to, from)| self.set(to, source.wide_bits(from)));
    }

    pub fn finish(self) -> Literal {
        Literal::from_words(self.shape, self.words)
    }
}

/// Collects working storage.
pub(super) fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let (mut all, count) = (Vec::new(), items.len());
    all.try_reserve_exact(count).map_err(|_| Error::OutOfMemory {
        bytes: count.saturating_mul(size_of::<T>()),
        purpose: format!("{count} intermediate values of the evaluator"),
    })?;
    all.extend(items);
    Ok(all)
}
