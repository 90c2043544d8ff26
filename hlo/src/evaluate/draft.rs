//! Memory that is being written. Every allocation whose size follows an array's is made here, and may fail.

use std::sync::Arc;

use super::view::View;
use crate::{ArrayShape, Error, Literal, Result};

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
    pub fn from_elements(shape: &ArrayShape, elements: impl Iterator<Item = u64>) -> Result<Self> {
        let mut draft = Self::zeroed(shape)?;
        elements.enumerate().for_each(|(position, bits)| draft.set(position, bits));
        Ok(draft)
    }

    /// Takes over the memory of `literal`, which is copied only if it is shared.
    pub fn from_literal(shape: &ArrayShape, literal: Literal) -> Result<Self> {
        let words = Arc::try_unwrap(literal.into_words()).or_else(|shared| try_collect(shared.iter().copied()))?;
        Ok(Self { shape: shape.clone(), words })
    }

    #[inline]
    pub fn get(&self, position: usize) -> u64 {
        match self.shape.element.host_bytes() {
            1 => bytemuck::cast_slice::<_, u8>(&self.words)[position].into(),
            2 => bytemuck::cast_slice::<_, u16>(&self.words)[position].into(),
            4 => bytemuck::cast_slice::<_, u32>(&self.words)[position].into(),
            _ => self.words[position],
        }
    }

    #[inline]
    pub fn set(&mut self, position: usize, bits: u64) {
        match self.shape.element.host_bytes() {
            1 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u8,
            2 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u16,
            4 => bytemuck::cast_slice_mut(&mut self.words)[position] = bits as u32,
            _ => self.words[position] = bits,
        }
    }

    /// Writes the elements of `source` in one view to another of the same sizes.
    pub fn copy(&mut self, to: &View, source: &Literal, from: &View) {
        to.positions().zip(from.positions()).for_each(|(to, from)| self.set(to, source.bits(from)));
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
