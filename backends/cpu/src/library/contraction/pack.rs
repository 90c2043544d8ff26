//! Copies from strided arrays to the dense blocks that the kernels work on, converting the type on the way.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body reads what its tables name, and writes within the block")]

use super::source::{Gather, Matrix, Source};
use crate::library::blocks;
use crate::library::vector::{Array, CACHE_LINE, Integers, Stored, Target, Vector, prefetch};

/// How many lines are read side by side. A copy prefetches the next ones, as the hardware cannot guess where they are.
const STREAMS: usize = 8;
/// Loading a vector in more windows than this costs more than a transposition does.
const FEW_WINDOWS: usize = 3;

/// A dense block. It is cut into panels, in which the lanes of each line are adjacent.
#[derive(Clone, Copy)]
pub(super) struct Dense {
    pub start: *mut u8,
    /// The scalars from one line to the next, and from one panel to the next.
    pub line: usize,
    pub panel: usize,
    /// The lanes across a panel, a whole number of vectors.
    pub width: usize,
    /// How many neighbouring lines share each scalar, and how many neighbouring lanes do. One of the two is 1.
    pub sharing: [usize; 2],
    /// Added to each integer.
    pub bias: i32,
}

/// A way to write the lines of a [`Dense`] block.
pub(super) trait Line<V>: Copy {
    /// Whether elements can share a scalar.
    const SHARES: bool = false;

    /// Line `index` of the first panel. Lines that share their scalars are written in order.
    unsafe fn new(dense: &Dense, index: usize) -> Self;
    /// Writes `value` from `lane` on, in the panel that starts `panel` scalars after the first.
    unsafe fn put(self, panel: usize, lane: usize, value: V);
}

/// A line with a scalar for each element.
#[derive(Clone, Copy)]
pub(super) struct Scalars(*mut u8);

impl<V: Vector> Line<V> for Scalars {
    #[inline(always)]
    unsafe fn new(dense: &Dense, index: usize) -> Self {
        Self(dense.start.add(index * dense.line * size_of::<V::Scalar>()))
    }

    #[inline(always)]
    unsafe fn put(self, panel: usize, lane: usize, value: V) {
        Stored::store(self.0.cast::<V::Scalar>().add(panel + lane), value);
    }
}

/// A line of integers, several of which may share a scalar.
#[derive(Clone, Copy)]
pub(super) struct Fields<V> {
    start: *mut i32,
    bits: usize,
    /// Where this line's bits start in each scalar, or `None` if its lanes follow each other.
    shift: Option<usize>,
    bias: V,
}

impl<V: Integers> Line<V> for Fields<V> {
    const SHARES: bool = true;

    #[inline(always)]
    unsafe fn new(dense: &Dense, index: usize) -> Self {
        let [lines, lanes] = dense.sharing.map(usize::trailing_zeros);
        let (start, bits) = (dense.start.cast::<i32>().add((index >> lines) * dense.line), 32 >> (lines + lanes));
        Self { start, bits, shift: (lanes == 0).then_some(index * bits % 32), bias: V::splat(&dense.bias) }
    }

    #[inline(always)]
    unsafe fn put(self, panel: usize, lane: usize, value: V) {
        let (value, to) = (value.add(self.bias), self.start.add(panel));
        match self.shift {
            None => value.narrow(to.byte_add(lane * (self.bits / 8)).cast(), self.bits),
            Some(0) => store(to.add(lane), value.field(self.bits, 0)),
            Some(shift) => store(to.add(lane), value.field(self.bits, shift).add(load(to.add(lane)))),
        }
    }
}

#[inline(always)]
unsafe fn load<V: Vector>(from: *const V::Scalar) -> V {
    Stored::load(from)
}

#[inline(always)]
unsafe fn store<V: Vector>(to: *mut V::Scalar, value: V) {
    Stored::store(to, value);
}

/// The type of [`pack`].
pub(super) type Pack = unsafe fn(Matrix, &[isize], &[isize], Dense);

#[inline(always)]
pub(super) fn adjacent(offsets: &[isize]) -> bool {
    offsets.iter().zip(offsets[0]..).fold(true, |all, (&offset, expected)| all & (offset == expected))
}

/// The same for at most one vector of offsets. A whole one takes no loop.
#[inline(always)]
fn is_adjacent<V: Vector>(offsets: &[isize]) -> bool {
    if offsets.len() == V::LANES { adjacent(&offsets[..V::LANES]) } else { adjacent(offsets) }
}

/// Copies the elements at `lines[i] + lanes[j]`. The lanes that fill up the last vector are arbitrary.
///
/// # Safety
/// The machine has the vector, `from` holds those elements, and `to` has room for the panels.
pub(super) unsafe fn pack<S: Source, L: Line<S::Vector>>(from: Matrix, lines: &[isize], lanes: &[isize], to: Dense) {
    <S::Vector as Vector>::Target::enter(
        #[inline(always)]
        move || {
            let strip = <S::Vector as Vector>::Target::TILE_VECTORS * S::Vector::LANES;
            let has_strips = to.width.is_multiple_of(strip) || lanes.len() <= to.width;
            let is_strip = |lanes: &&[isize]| has_strips && adjacent(lanes);
            let whole = &lanes[..lanes.chunks_exact(strip).take_while(is_strip).count() * strip];
            // Each arm is compiled for its own sharing.
            match to.sharing {
                _ if whole.is_empty() => {}
                [4, 1] if L::SHARES => pack_strips::<_, S, L, 4>(from, lines, whole, Dense { sharing: [4, 1], ..to }),
                [2, 1] if L::SHARES => pack_strips::<_, S, L, 2>(from, lines, whole, Dense { sharing: [2, 1], ..to }),
                _ => pack_strips::<_, S, L, 1>(from, lines, whole, to),
            }
            if whole.len() == lanes.len() {
                return;
            }
            let mut gathers = [Gather::empty(), Gather::empty()];
            for (first, lanes) in
                (whole.len()..).step_by(S::Vector::LANES).zip(lanes[whole.len()..].chunks(S::Vector::LANES))
            {
                let place = [first / to.width * to.panel, first % to.width];
                pack_vector::<_, S, L>(from, lines, lanes, to, place, &mut gathers);
            }
        },
    );
}

/// Copies strips of adjacent lanes, each as wide as a tile, from `GROUP` lines at a time.
#[inline(always)]
unsafe fn pack_strips<V: Vector, S: Source<Vector = V>, L: Line<V>, const GROUP: usize>(
    from: Matrix,
    lines: &[isize],
    lanes: &[isize],
    to: Dense,
) {
    let strip = V::Target::TILE_VECTORS * V::LANES;
    let band = if lanes.len() == strip { lines.len() } else { STREAMS };
    for band in blocks(0..lines.len(), band) {
        let (groups, rest) = lines[band.clone()].as_chunks::<GROUP>();
        let (mut panel, mut lane) = (0, 0);
        for lanes in lanes.chunks_exact(strip) {
            let from = Matrix { origin: from.origin + lanes[0], ..from };
            for (group, offsets) in (band.start / GROUP..).zip(groups) {
                for &ahead in lines.get(group * GROUP + STREAMS..(group + 1) * GROUP + STREAMS).unwrap_or(&[]) {
                    for line in 0..(strip * S::BITS / 8).div_ceil(CACHE_LINE) {
                        prefetch(from.address(ahead, S::BITS).wrapping_add(line * CACHE_LINE));
                    }
                }
                pack_strip::<V, S, L, GROUP>(from, offsets, group * GROUP, &to, [panel, lane]);
            }
            for (index, &offset) in (band.end - rest.len()..).zip(rest) {
                pack_strip::<V, S, L, 1>(from, &[offset], index, &to, [panel, lane]);
            }
            (panel, lane) = if lane + strip == to.width { (panel + to.panel, 0) } else { (panel, lane + strip) };
        }
    }
}

#[inline(always)]
unsafe fn pack_strip<V: Vector, S: Source<Vector = V>, L: Line<V>, const GROUP: usize>(
    from: Matrix,
    lines: &[isize; GROUP],
    first: usize,
    to: &Dense,
    [panel, lane]: [usize; 2],
) {
    for vector in 0..V::Target::TILE_VECTORS {
        // With the loads first, the compiler joins lines in registers.
        let mut values = [V::zero(); GROUP];
        for (value, line) in values.iter_mut().zip(lines) {
            *value = S::load(from.array, (from.origin + line) as usize + vector * V::LANES);
        }
        for (index, value) in values.into_iter().enumerate() {
            L::new(to, first + index).put(panel, lane + vector * V::LANES, value);
        }
    }
}

/// Copies at most one vector of `lanes` from each of `lines`.
#[inline(always)]
unsafe fn pack_vector<V: Vector, S: Source<Vector = V>, L: Line<V>>(
    from: Matrix,
    lines: &[isize],
    lanes: &[isize],
    to: Dense,
    [panel, lane]: [usize; 2],
    [across, along]: &mut [Gather<V>; 2],
) {
    if is_adjacent::<V>(lanes) {
        for (index, offset) in lines.iter().enumerate() {
            L::new(&to, index).put(panel, lane, from.load::<S>(offset + lanes[0]));
        }
        return;
    }
    let is_transposed = is_adjacent::<V>(&lines[..lines.len().min(V::LANES)]);
    let is_spread = is_transposed && lanes.len() > FEW_WINDOWS && lanes[0].abs_diff(lanes[1]) > FEW_WINDOWS;
    let is_near = !is_spread && across.plan(lanes, if is_transposed { FEW_WINDOWS } else { 2 * FEW_WINDOWS });
    let mut is_planned = is_near;
    let mut padded = V::Lanes::repeat(lanes[0]);
    padded.as_mut().iter_mut().zip(lanes).for_each(|(padded, &offset)| *padded = offset);
    let farthest = padded.as_ref().iter().fold(isize::MIN, |most, &offset| most.max(offset));
    for (group, lines) in lines.chunks(V::LANES).enumerate() {
        let (first, mut square) = (group * V::LANES, V::Lanes::repeat(V::zero()));
        let is_inside = (from.origin + lines[0] + farthest) as usize + V::LANES <= from.end;
        if !is_near && is_inside && is_adjacent::<V>(lines) {
            for (vector, offset) in square.as_mut().iter_mut().zip(padded.as_ref()) {
                *vector = S::load(from.array, (from.origin + lines[0] + offset) as usize);
            }
            V::transpose(&mut square);
            for (index, &vector) in square.as_ref().iter().enumerate() {
                if index < lines.len() {
                    L::new(&to, first + index).put(panel, lane, vector);
                }
            }
        } else if !is_near && along.plan(lines, FEW_WINDOWS) {
            let mut square = square;
            for (vector, &offset) in square.as_mut().iter_mut().zip(lanes) {
                *vector = along.load::<S>(&from, offset);
            }
            V::transpose(&mut square);
            for (index, &vector) in square.as_ref()[..lines.len()].iter().enumerate() {
                L::new(&to, first + index).put(panel, lane, vector);
            }
        } else {
            is_planned = is_planned || across.plan(lanes, V::LANES);
            for (index, &offset) in lines.iter().enumerate() {
                L::new(&to, first + index).put(panel, lane, across.load::<S>(&from, offset));
            }
        }
    }
}
