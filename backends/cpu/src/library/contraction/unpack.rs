//! Copies dense sums to the result, rounding them to its type on the way.

use super::pack::adjacent;
use crate::library::vector::{Array, Stored, Target, Vector};

/// Elements at `base + lines[i] + lanes[j]`.
pub(super) struct Strided<'a> {
    pub base: *mut u8,
    pub lines: &'a [isize],
    pub lanes: &'a [isize],
}

/// The type of [`unpack`].
pub(super) type Unpack = unsafe fn(*const u8, usize, &Strided<'_>);

/// Adds `count` scalars, rounded up to whole vectors, to those at `to`.
///
/// # Safety
/// The machine has `V`, and both places hold the vectors.
pub(super) unsafe fn add<V: Vector>(from: *const u8, count: usize, to: *mut u8) {
    // SAFETY: as the caller promises.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || {
                for lane in (0..count).step_by(V::LANES) {
                    let (from, to) = (from.cast::<V::Scalar>().add(lane), to.cast::<V::Scalar>().add(lane));
                    let sum: V = Stored::load(to);
                    Stored::store(to, sum.add(Stored::load(from)));
                }
            },
        );
    }
}

/// Copies lines of scalars that lie `stride` apart, and are padded to whole vectors, into `to`.
///
/// # Safety
/// The machine has `V`, `to` holds elements of type `S`, and `from` holds the lines.
pub(super) unsafe fn unpack<V: Vector, S: Stored<V>>(from: *const u8, stride: usize, to: &Strided<'_>) {
    let (base, lines, lanes) = (to.base.cast::<S>(), to.lines, to.lanes);
    // SAFETY: each square lies within the padded lines.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || {
                for (band, lines) in lines.chunks(V::LANES).enumerate() {
                    let is_vector = lines.len() == V::LANES && adjacent(&lines[..V::LANES]);
                    for (group, lanes) in lanes.chunks(V::LANES).enumerate() {
                        let from = from.cast::<V::Scalar>().add((band * stride + group) * V::LANES);
                        if is_vector && lanes.len() == V::LANES {
                            transpose_square::<V, S>(from, stride, base.offset(lines[0]), lanes);
                        } else {
                            unpack_square::<V, S>(from, stride, base, lines, lanes);
                        }
                    }
                }
            },
        );
    }
}

/// Like [`unpack`], for a whole square whose lines are adjacent in the result. It stays in registers.
#[inline(always)]
unsafe fn transpose_square<V: Vector, S: Stored<V>>(
    from: *const V::Scalar,
    stride: usize,
    to: *mut S,
    lanes: &[isize],
) {
    // SAFETY: only the elements that the tables name are written.
    unsafe {
        let mut square = V::Lanes::repeat(V::zero());
        for (index, vector) in square.as_mut().iter_mut().enumerate() {
            *vector = Stored::load(from.add(index * stride));
        }
        V::transpose(&mut square);
        for (&vector, &lane) in square.as_ref().iter().zip(&lanes[..V::LANES]) {
            S::store(to.offset(lane), vector);
        }
    }
}

/// Like [`unpack`], for at most one vector each of lines and lanes.
#[inline(always)]
unsafe fn unpack_square<V: Vector, S: Stored<V>>(
    from: *const V::Scalar,
    stride: usize,
    base: *mut S,
    lines: &[isize],
    lanes: &[isize],
) {
    // SAFETY: only the elements that the tables name are written.
    unsafe {
        let mut square = V::Lanes::repeat(V::zero());
        for (index, vector) in square.as_mut().iter_mut().enumerate() {
            *vector = Stored::load(from.add(index.min(lines.len() - 1) * stride));
        }
        let (lines, lanes) = if (lanes.len() == 1 || !adjacent(lanes)) && adjacent(lines) {
            V::transpose(&mut square);
            (lanes, lines)
        } else {
            (lines, lanes)
        };
        let rows = square.as_ref().iter().zip(lines);
        if lanes.len() == V::LANES && adjacent(&lanes[..V::LANES]) {
            for (&vector, &line) in rows {
                S::store(base.offset(line + lanes[0]), vector);
            }
        } else if lanes.len() > 1 && adjacent(lanes) {
            for (&vector, &line) in rows {
                S::store_first(base.offset(line + lanes[0]), lanes.len(), vector);
            }
        } else {
            for (&vector, &line) in rows {
                let mut staged = V::Lanes::repeat(S::default());
                S::store(staged.as_mut().as_mut_ptr(), vector);
                for (&element, &lane) in staged.as_ref().iter().zip(lanes) {
                    *base.offset(line + lane) = element;
                }
            }
        }
    }
}
