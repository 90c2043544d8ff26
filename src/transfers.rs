//! Moving arrays to a device.

use crate::{ArrayShape, Buffer, Client, HostArray, HostBytes, Literal, NativeType, Result};

impl Client {
    /// Copies row-major values to the device.
    pub fn buffer<T: NativeType>(&self, dims: &[usize], values: &[T]) -> Result<Buffer> {
        self.upload(&HostArray::from_slice(dims, values)?)
    }

    /// Moves row-major values to the device. On the CPU the vector's memory becomes the buffer's.
    pub fn buffer_from_vec<T: NativeType>(&self, dims: &[usize], values: Vec<T>) -> Result<Buffer> {
        let shape = HostArray::from_slice(dims, &values)?.shape().clone();
        self.adopt(&shape, HostBytes::from_vec(values))
    }

    /// Puts an array of any element type on the device. On the CPU they share their memory, unless it has to be packed.
    pub fn to_device(&self, literal: &Literal) -> Result<Buffer> {
        Ok(Buffer::new(self.backend.transfer_manager().to_device(literal)?, self.backend.clone()))
    }

    /// Puts the arrays of a tuple on the device. A program takes and returns them depth first.
    pub fn to_device_all(&self, literals: &[Literal]) -> Result<Vec<Buffer>> {
        literals.iter().map(|literal| self.to_device(literal)).collect()
    }

    /// Copies an array of any layout to the device. The host's memory is free again when this returns.
    ///
    /// ```
    /// use xlift::{ArrayShape, Client, ElementType, HostArray};
    ///
    /// let columns = [1, 4, 2, 5, 3, 6];
    /// let matrix = HostArray::strided(&ArrayShape::new(ElementType::U8, &[2, 3]), &columns, 0, &[1, 2])?;
    /// assert_eq!(Client::cpu()?.upload(&matrix)?.to_vec::<u8>()?, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn upload(&self, array: &HostArray) -> Result<Buffer> {
        Ok(Buffer::new(self.backend.transfer_manager().upload(array)?, self.backend.clone()))
    }

    /// A buffer with bytes that are in the form of [`Buffer::device_bytes`]. The CPU computes on them in place if they
    /// are aligned to their elements; otherwise they are copied. Borrowed bytes are never written: donation copies them.
    pub fn adopt(&self, shape: &ArrayShape, bytes: HostBytes) -> Result<Buffer> {
        Ok(Buffer::new(self.backend.transfer_manager().adopt(shape, bytes)?, self.backend.clone()))
    }
}
