//! Constant arrays, as MLIR stores them.

use crate::{ArrayShape, Dims, ElementType, Literal, Result};

/// A constant array. When all elements are the same, only one need be stored.
#[derive(Clone)]
pub struct Dense {
    pub dims: Dims,
    /// Every element, or a scalar that stands for them all.
    pub values: Literal,
}

impl Dense {
    /// Keeps one element if all are the same, so that how a constant is spelt makes no difference.
    pub fn new(values: Literal) -> Self {
        Self { dims: values.shape().dims.clone(), values: values.repeated_scalar().unwrap_or(values) }
    }

    /// Reads MLIR's raw form: little-endian elements of whole bytes, or just one. Older writers pack `i1` into bits.
    pub fn from_bytes(shape: &ArrayShape, bytes: &[u8]) -> Result<Self> {
        let is_pred = shape.element == ElementType::Pred;
        let is_splat =
            if is_pred { matches!(bytes, [0 | 1 | 0xFF]) } else { bytes.len() == shape.element.host_bytes() };
        let values = if is_splat {
            Literal::from_bytes(ArrayShape::scalar(shape.element), bytes)
        } else if is_pred && shape.elements() > 1 && bytes.len() == shape.elements().div_ceil(8) {
            Literal::fill(shape.clone(), |elements| {
                for (position, element) in elements.iter_mut().enumerate() {
                    *element = (bytes[position / 8] >> (position % 8)) & 1;
                }
                Ok(())
            })
        } else {
            Literal::from_bytes(shape.clone(), bytes)
        };
        Ok(Self { dims: shape.dims.clone(), ..Self::new(values?) })
    }

    /// The elements of a constant of integers, in row-major order.
    pub fn integers(&self) -> Option<impl Iterator<Item = i128>> {
        let positions = (0..self.dims.iter().product()).map(|at| if self.is_splat() { 0 } else { at });
        (!self.values.shape().element.real().is_float()).then(|| positions.map(|at| self.values.integer(at)))
    }

    pub fn is_splat(&self) -> bool {
        self.values.shape().rank() < self.dims.len()
    }
}
