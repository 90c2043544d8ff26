//! Values held once for each thread of a warp.

pub const WARP: usize = 32;

/// One register in every lane. Bits above the register's width mean nothing: each reader drops them.
pub type Column = [u64; WARP];

/// An index into a warp's columns. Constants and special registers have columns too.
pub type Register = usize;

/// A set of lanes, with lane 0 in the lowest bit.
pub type Mask = u32;

pub const ALL: Mask = Mask::MAX;

/// The lanes of a mask, in ascending order.
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes in which a predicate holds.
pub fn true_lanes(predicate: &Column) -> Mask {
    predicate.iter().enumerate().fold(0, |mask, (lane, value)| mask | (*value as Mask & 1) << lane)
}
