//! How vectors lie in bytes, which is the same for every emitter.

use xlift_codegen::kernel::Type;

/// The width of the widest vectors.
pub(crate) const MOST_VECTOR_BYTES: usize = 64;

/// The size of one lane.
pub(crate) fn lane_bytes(ty: Type) -> usize {
    ty.bits() as usize / 8
}

/// A vector with these leading lanes, and zeros in the rest.
pub(crate) fn vector_of<const BYTES: usize>(ty: Type, lanes: impl IntoIterator<Item = u64>) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    for (lane, bits) in bytes.chunks_exact_mut(lane_bytes(ty)).zip(lanes) {
        lane.copy_from_slice(&bits.to_le_bytes()[..lane.len()]);
    }
    bytes
}

/// Splits the bytes of a vector into `(offset, size)` pairs. Each size is a power of two that divides its offset.
pub(crate) fn pieces(bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    let sizes = (0..=MOST_VECTOR_BYTES.ilog2()).rev().map(|power| 1 << power);
    sizes.filter(move |size| bytes & size != 0).map(move |size| (bytes & !(2 * size - 1), size))
}
