//! Copies between strided arrays and the dense blocks that the kernel works on, converting the type on the way.

use crate::library::blocks;
use crate::library::vector::{Array, CACHE_LINE, Stored, Target, Vector, prefetch};

/// How many lines are read side by side. Few enough for the hardware to prefetch each as a stream.
const STREAMS: usize = 8;
/// How many lines ahead a copy prefetches. The hardware cannot guess where the next line starts.
const LOOKAHEAD: usize = 6;

/// Elements at `base + lines[i] + lanes[j]`. In the dense form, the lanes of each line are adjacent.
pub(super) struct Strided<'a> {
    pub base: *mut u8,
    pub lines: &'a [isize],
    pub lanes: &'a [isize],
}

/// The type of [`pack`].
pub(super) type Pack = unsafe fn(&Strided<'_>, *mut u8);
/// The type of [`unpack`].
pub(super) type Unpack = unsafe fn(*const u8, usize, &Strided<'_>);

#[inline(always)]
fn adjacent(offsets: &[isize]) -> bool {
    offsets.iter().zip(offsets[0]..).fold(true, |all, (&offset, expected)| all & (offset == expected))
}

/// Whether `offsets` are one whole vector of adjacent elements.
#[inline(always)]
fn is_vector<V: Vector>(offsets: &[isize]) -> bool {
    offsets.len() == V::LANES && adjacent(&offsets[..V::LANES])
}

/// The distance between packed panels of `lines` by `width` scalars. The gap spreads them over the cache's sets.
pub(super) fn panel_stride(lines: usize, width: usize) -> usize {
    (lines + 2) * width
}

/// The vectors and the scalars in a line of a panel.
#[inline(always)]
fn panel_width<V: Vector, const TILED: bool>() -> (usize, usize) {
    let vectors = if TILED { V::Target::TILE_VECTORS } else { 1 };
    (vectors, vectors * V::LANES)
}

/// Copies `from` into panels whose lines are a tile or else one vector wide. The last vector is padded with zeros.
///
/// # Safety
/// The machine has `V`, `from` holds elements of type `S`, and `to` has room for the panels.
pub(super) unsafe fn pack<V: Vector, S: Stored<V>, const TILED: bool>(from: &Strided<'_>, to: *mut u8) {
    let (base, lines, lanes) = (from.base.cast::<S>().cast_const(), from.lines, from.lanes);
    let to = to.cast::<V::Scalar>();
    // SAFETY: each vector of lanes is copied to its own place in a panel.
    unsafe {
        V::Target::enter(
            #[inline(always)]
            move || {
                let (vectors, width) = panel_width::<V, TILED>();
                let panel_stride = panel_stride(lines.len(), width);
                let whole_panels = if adjacent(lanes) { lanes.len() / width } else { 0 };
                if whole_panels > 0 {
                    pack_lines::<V, S, TILED>(base.offset(lanes[0]), lines, whole_panels, to);
                }
                let (lanes, to) = (&lanes[whole_panels * width..], to.add(whole_panels * panel_stride));
                let band = if lanes.len() > width && adjacent(&lanes[..2]) { STREAMS } else { lines.len() };
                for band in blocks(0..lines.len(), band) {
                    for (vector, lanes) in lanes.chunks(V::LANES).enumerate() {
                        let place = vector / vectors * panel_stride + band.start * width + vector % vectors * V::LANES;
                        pack_vector::<V, S>(base, &lines[band.clone()], lanes, to.add(place), width);
                    }
                }
            },
        );
    }
}

/// Copies whole `panels` of adjacent lanes, reading each line from start to end.
#[inline(always)]
unsafe fn pack_lines<V: Vector, S: Stored<V>, const TILED: bool>(
    base: *const S,
    lines: &[isize],
    panels: usize,
    to: *mut V::Scalar,
) {
    let (vectors, width) = panel_width::<V, TILED>();
    let panel_stride = panel_stride(lines.len(), width);
    // SAFETY: each line has that many adjacent elements.
    unsafe {
        for (index, &line) in lines.iter().enumerate() {
            let (from, to) = (base.offset(line), to.add(index * width));
            let ahead = base.offset(*lines.get(index + LOOKAHEAD).unwrap_or(&line));
            for panel in 0..panels {
                for vector in 0..vectors {
                    let lane = vector * V::LANES;
                    if (lane * size_of::<S>()).is_multiple_of(CACHE_LINE) {
                        prefetch(ahead.add(panel * width + lane));
                    }
                    Stored::store(to.add(panel * panel_stride + lane), S::load(from.add(panel * width + lane)));
                }
            }
        }
    }
}

/// Copies one vector of `lanes` from each of `lines` to `to`, `stride` apart.
#[inline(always)]
unsafe fn pack_vector<V: Vector, S: Stored<V>>(
    base: *const S,
    lines: &[isize],
    lanes: &[isize],
    to: *mut V::Scalar,
    stride: usize,
) {
    // SAFETY: only the elements that the tables name are read.
    unsafe {
        let first = base.offset(lanes[0]);
        if is_vector::<V>(lanes) {
            for (index, &line) in lines.iter().enumerate() {
                Stored::store(to.add(index * stride), S::load(first.offset(line)));
            }
        } else if lanes.len() > 1 && adjacent(lanes) {
            for (index, &line) in lines.iter().enumerate() {
                Stored::store(to.add(index * stride), S::load_first(first.offset(line), lanes.len()));
            }
        } else {
            for (group, lines) in lines.chunks(V::LANES).enumerate() {
                let to = to.add(group * V::LANES * stride);
                let mut square = V::Lanes::repeat(V::zero());
                if lanes.len() == V::LANES && is_vector::<V>(lines) {
                    for (vector, &lane) in square.as_mut().iter_mut().zip(&lanes[..V::LANES]) {
                        *vector = S::load(base.offset(lane + lines[0]));
                    }
                    V::transpose(&mut square);
                    for (index, &vector) in square.as_ref().iter().enumerate() {
                        Stored::store(to.add(index * stride), vector);
                    }
                } else {
                    pack_ragged::<V, S>(base, lines, lanes, to, stride);
                }
            }
        }
    }
}

/// Like [`pack_vector`], for at most one vector of `lines`, when the lanes are not adjacent.
#[inline(always)]
unsafe fn pack_ragged<V: Vector, S: Stored<V>>(
    base: *const S,
    lines: &[isize],
    lanes: &[isize],
    to: *mut V::Scalar,
    stride: usize,
) {
    // SAFETY: only the elements that the tables name are read.
    unsafe {
        let mut square = V::Lanes::repeat(V::zero());
        if adjacent(lines) {
            for (vector, &lane) in square.as_mut().iter_mut().zip(lanes) {
                let from = base.offset(lane + lines[0]);
                *vector = if lines.len() == V::LANES { S::load(from) } else { S::load_first(from, lines.len()) };
            }
            V::transpose(&mut square);
        } else {
            // All elements are staged before any is loaded, as a load cannot forward from several recent stores.
            let mut staged = V::Lanes::repeat(V::Lanes::repeat(S::default()));
            for (staged, &line) in staged.as_mut().iter_mut().zip(lines) {
                for (element, &lane) in staged.as_mut().iter_mut().zip(lanes) {
                    *element = *base.offset(line + lane);
                }
            }
            for (vector, staged) in square.as_mut().iter_mut().zip(staged.as_ref()) {
                *vector = S::load(staged.as_ref().as_ptr());
            }
        }
        for (index, &vector) in square.as_ref()[..lines.len()].iter().enumerate() {
            Stored::store(to.add(index * stride), vector);
        }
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
                    for (group, lanes) in lanes.chunks(V::LANES).enumerate() {
                        let from = from.cast::<V::Scalar>().add((band * stride + group) * V::LANES);
                        unpack_square::<V, S>(from, stride, base, lines, lanes);
                    }
                }
            },
        );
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
        if is_vector::<V>(lanes) {
            for (&vector, &line) in rows {
                S::store(base.offset(line + lanes[0]), vector);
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
