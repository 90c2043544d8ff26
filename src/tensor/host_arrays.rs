//! Conversions from and to `ndarray`.

use ndarray::{Array, ArrayRef, Dimension};

use super::{Graph, Tensor};
use crate::{Buffer, Client, Error, NativeType, Result};

/// Calls `copy` with the elements in row-major order.
fn row_major<T: NativeType, D: Dimension, R>(array: &ArrayRef<T, D>, copy: impl FnOnce(&[usize], &[T]) -> R) -> R {
    let standard = array.as_standard_layout();
    copy(array.shape(), standard.as_slice().expect("the layout is standard"))
}

impl Client {
    /// Copies an `ndarray` array or view, of any layout, to the device.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let buffer = client.from_ndarray(&ndarray::array![[1, 2], [3, 4]].t())?;
    /// assert_eq!(buffer.to_ndarray::<i32, ndarray::Ix2>()?, ndarray::array![[1, 3], [2, 4]]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn from_ndarray<T: NativeType, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Buffer> {
        row_major(array, |dims, values| self.buffer(dims, values))
    }
}

impl Buffer {
    /// Copies the array to the host, if it has elements of type `T` and the rank of `D`.
    pub fn to_ndarray<T: NativeType, D: Dimension>(&self) -> Result<Array<T, D>> {
        let dims = self.dynamic_shape()?.dims;
        let array = Array::from_shape_vec(&dims[..], self.to_vec()?).and_then(Array::into_dimensionality);
        array.map_err(|_| {
            Error::InvalidArgument(format!("{} does not have {} axes", self.shape(), D::NDIM.unwrap_or(0)))
        })
    }
}

impl Graph {
    /// A fixed array, from an `ndarray` array or view.
    #[track_caller]
    pub fn from_ndarray<T: NativeType, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Tensor<'_> {
        self.location();
        row_major(array, |dims, values| self.array(dims, values))
    }
}
