//! Between the host's byte for each 2- or 4-bit element, and a device's packed bytes.
//!
//! As in XLA, an array is one flat run with no padding between rows, and the first element of a byte is in its lowest
//! bits. The spare bits of the last byte mean nothing: packing clears them, and kernels may leave anything there.

use xlift_hlo::{ArrayShape, ElementType, Error, Literal, NativeType, Result};

use crate::array::check_limits;
use crate::bounded;

/// Writes the bytes of a literal in the form that they have on a device.
///
/// # Panics
/// If `device` is not the packed size of `host`.
pub fn pack(element: ElementType, host: &[u8], device: &mut [u8]) {
    match element.bits() {
        2 => pack_groups::<4>(host, device),
        4 => pack_groups::<2>(host, device),
        _ => device.copy_from_slice(host),
    }
}

/// Writes the bytes of a device's array in the form that they have in a literal, with no sign extension.
///
/// # Panics
/// If `device` is not the packed size of `host`.
pub fn unpack(element: ElementType, device: &[u8], host: &mut [u8]) {
    match element.bits() {
        2 => unpack_groups::<4>(device, host),
        4 => unpack_groups::<2>(device, host),
        _ => host.copy_from_slice(device),
    }
}

// Whole groups have a constant size and a loop of their own, so that it vectorises.
fn pack_groups<const N: usize>(host: &[u8], device: &mut [u8]) {
    assert_eq!(device.len(), host.len().div_ceil(N));
    let (bits, mask) = (8 / N, (1 << (8 / N)) - 1);
    let join = |group: &[u8]| group.iter().rev().fold(0, |byte, element| byte << bits | element & mask);
    let (groups, rest) = host.as_chunks::<N>();
    device.iter_mut().zip(groups).for_each(|(byte, group)| *byte = join(group));
    if let Some(last) = device.get_mut(groups.len()) {
        *last = join(rest);
    }
}

fn unpack_groups<const N: usize>(device: &[u8], host: &mut [u8]) {
    assert_eq!(device.len(), host.len().div_ceil(N));
    let (bits, mask) = (8 / N, (1 << (8 / N)) - 1);
    let split = |byte: u8, group: &mut [u8]| {
        group.iter_mut().enumerate().for_each(|(place, element)| *element = byte >> (place * bits) & mask);
    };
    let (groups, rest) = host.as_chunks_mut::<N>();
    device.iter().zip(&mut *groups).for_each(|(&byte, group)| split(byte, group));
    if let Some(&last) = device.get(groups.len()) {
        split(last, rest);
    }
}

/// Whether each `pred` or 6-bit float has its spare bits clear, as kernels expect.
pub(crate) fn is_clean(element: ElementType, device: &[u8]) -> bool {
    element.value_bits() == element.bits() || device.iter().fold(0, |all, byte| all | byte) >> element.value_bits() == 0
}

/// Makes bytes [clean](is_clean).
pub(crate) fn clean(element: ElementType, device: &mut [u8]) {
    if element == ElementType::Pred {
        device.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    } else if element.value_bits() < element.bits() {
        let mask = element.value_mask() as u8;
        device.iter_mut().for_each(|byte| *byte &= mask);
    }
}

/// Checks that bytes from outside are an array in device form, and returns what is [live](bounded::live) of it.
pub(crate) fn check<'a>(shape: &ArrayShape, device: &'a [u8]) -> Result<(ArrayShape, &'a [u8])> {
    check_limits(shape)?;
    if shape.device_bytes() != device.len() {
        return Err(Error::InvalidArgument(format!("{} bytes do not make an array {shape}", device.len())));
    }
    let (live, elements) = bounded::live(shape, device)?;
    if !is_clean(shape.element, elements) {
        let allowed = if shape.element == ElementType::Pred { "0 or 1" } else { "under 64" };
        return Err(Error::InvalidArgument(format!("each byte of {shape} must be {allowed}")));
    }
    Ok((live, elements))
}

/// The elements among the aligned bytes that a static array has on a device, if they are of type `T`.
pub fn as_slice<'a, T: NativeType>(shape: &ArrayShape, device: &'a [u8]) -> Result<&'a [T]> {
    let elements = (shape.element == T::TYPE).then(|| bytemuck::checked::try_cast_slice(device).ok());
    elements.flatten().ok_or_else(|| Error::InvalidArgument(format!("cannot read {shape} as {} elements", T::TYPE)))
}

/// A copy on the host of the array whose bytes on a device are `device`. A bounded one gets its true sizes.
pub fn to_literal(shape: &ArrayShape, device: &[u8]) -> Result<Literal> {
    let (live, device) = bounded::live(shape, device)?;
    Literal::fill(live, |host| {
        unpack(shape.element, device, host);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use ElementType::*;

    use super::*;

    fn check(element: ElementType, host: &[u8], device: &[u8]) {
        let (mut packed, mut unpacked) = (vec![0xff; device.len()], vec![0xff; host.len()]);
        pack(element, host, &mut packed);
        unpack(element, device, &mut unpacked);
        assert_eq!((&*packed, &*unpacked), (device, host));
    }

    #[test]
    fn the_bit_order_is_that_of_xla() {
        check(U4, &[1, 2, 3], &[0x21, 0x03]);
        check(S4, &[15, 8, 7, 1], &[0x8f, 0x17]);
        check(U2, &[1, 2, 3, 0, 1], &[0x39, 0x01]);
        check(S2, &[], &[]);
        check(Pred, &[1, 0, 1], &[1, 0, 1]);
    }

    #[test]
    fn spare_bits_are_ignored() {
        let (mut packed, mut unpacked) = ([0; 2], [0; 3]);
        pack(S4, &[0xff, 0xf8, 0x07], &mut packed);
        unpack(S4, &[0x21, 0xa3], &mut unpacked);
        assert_eq!((packed, unpacked), ([0x8f, 0x07], [1, 2, 3]));
    }
}
