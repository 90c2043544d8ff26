//! The bytes of a bounded array, as XLA lays them out.
//!
//! Its live elements come first, row-major in their true sizes. Padding fills the room that the bounds need, and then
//! comes an `s32` size for every dimension, with no gap for alignment.

use xlift_hlo::{ArrayShape, Error, Result};

/// The true shape of the array whose bytes on a device are `device`, and the bytes of its live elements.
pub fn live<'a>(shape: &ArrayShape, device: &'a [u8]) -> Result<(ArrayShape, &'a [u8])> {
    if shape.bounded == 0 {
        return Ok((shape.clone(), device));
    }
    let sizes = device[sizes_offset(shape)..].as_chunks().0.iter().map(|&size| i32::from_le_bytes(size));
    // A negative size becomes too large.
    let live = ArrayShape { dims: sizes.clone().map(|size| size as usize).collect(), bounded: 0, ..shape.clone() };
    if !shape.admits(&live) {
        return Err(Error::InvalidArgument(format!("{shape} cannot have the sizes {:?}", Vec::from_iter(sizes))));
    }
    let length = live.device_bytes();
    Ok((live, &device[..length]))
}

/// Writes the sizes of `live` and clears the padding. Returns the place of the live elements.
pub(crate) fn lay_out<'a>(shape: &ArrayShape, live: &ArrayShape, device: &'a mut [u8]) -> &'a mut [u8] {
    if shape.bounded == 0 {
        return device;
    }
    let (data, sizes) = device.split_at_mut(sizes_offset(shape));
    for (place, &size) in sizes.as_chunks_mut().0.iter_mut().zip(&live.dims) {
        *place = (size as i32).to_le_bytes();
    }
    let (elements, padding) = data.split_at_mut(live.device_bytes());
    padding.fill(0);
    elements
}

fn sizes_offset(shape: &ArrayShape) -> usize {
    shape.device_bytes() - shape.rank() * size_of::<i32>()
}
