//! Transposing one tile of a matrix, in squares that fit in vector registers.

use std::mem::MaybeUninit;

/// The most rows and columns of a tile.
pub const TILE: usize = 64;
/// The bytes of a row of a square.
pub const VECTOR: usize = 16;

type Vector = [u8; VECTOR];

/// Fills `rows` by `columns` elements of `target`, whose rows are `step` apart. `column` gives the bytes from the
/// start of each. Both sizes fill a vector.
pub fn transpose<'a, const N: usize>(
    column: impl Fn(usize) -> &'a [u8],
    [rows, columns]: [usize; 2],
    target: &mut [[u8; N]],
    step: usize,
) {
    let side = VECTOR / N;
    // The last square overlaps the one before it.
    let starts = |size: usize| (0..size.div_ceil(side)).map(move |square| (square * side).min(size - side));
    // Rows that are a power of two apart evict each other from the cache, so each is written once, from here.
    let mut tile = [const { [MaybeUninit::<[u8; N]>::uninit(); TILE] }; TILE];
    for left in starts(columns) {
        let mut sources = [&[][..]; VECTOR];
        (0..side).for_each(|at| sources[at] = &column(left + at)[..rows * N]);
        for top in starts(rows) {
            let mut square = [[0; VECTOR]; VECTOR];
            (0..side).for_each(|at| square[at].copy_from_slice(&sources[at][top * N..][..VECTOR]));
            // Interleaving the two halves rotates the bits of each element's position by one.
            for _ in 0..side.ilog2() {
                let before = square;
                for at in 0..side / 2 {
                    [square[2 * at], square[2 * at + 1]] = interleave::<N>(before[at], before[at + side / 2]);
                }
            }
            for (row, vector) in tile[top..][..side].iter_mut().zip(&square) {
                row[left..][..side].write_copy_of_slice(vector.as_chunks().0);
            }
        }
    }
    for (run, row) in target.chunks_mut(step).zip(&tile[..rows]) {
        // SAFETY: the squares cover these rows and columns.
        run[..columns].copy_from_slice(unsafe { row[..columns].assume_init_ref() });
    }
}

/// The elements of two vectors in turn.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn interleave<const N: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    use std::arch::x86_64::*;
    let [a, b]: [__m128i; 2] = bytemuck::cast([a, b]);
    // SAFETY: every x86-64 has these instructions.
    bytemuck::cast(unsafe {
        match N {
            1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
        }
    })
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn interleave<const N: usize>(a: Vector, b: Vector) -> [Vector; 2] {
    let both: [u8; 2 * VECTOR] = std::array::from_fn(|at| [a, b][at / N % 2][at / (2 * N) * N + at % N]);
    bytemuck::cast(both)
}
