//! The generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", with their output placed as in XLA.
//!
//! A state is a key and then a counter. An element of under 32 bits takes the low bits of a 32-bit word.

use std::cmp::Reverse;

use super::Bits;
use super::draft::Draft;
use crate::op::RandomAlgorithm;
use crate::{ArrayShape, Literal, Result};

pub(super) fn random_bits(shapes: &[&ArrayShape], state: &Literal, algorithm: RandomAlgorithm) -> Result<Vec<Literal>> {
    let (state, shape) = (state.as_slice::<u64>()?, shapes[1]);
    let (key, width) = (state[0], shape.element.bits().max(32));
    // A state with no high half for Philox's counter lends it the key.
    let counter = Bits::from(state[1]) | Bits::from(*state.get(2).unwrap_or(&key)) << 64;
    let is_three_fry = algorithm == RandomAlgorithm::ThreeFry;
    let layout = match (is_three_fry, width) {
        (true, 32) => Layout::pairs(shape),
        (true, _) => Layout { length: shape.elements(), inner: 1, words: 1 },
        (false, _) => Layout { length: shape.elements(), inner: 1, words: 128 / width },
    };
    let elements = (0..shape.elements()).map(|position| {
        let (block, word) = layout.source(position);
        let counter = counter.wrapping_add(block as Bits);
        let bits = if is_three_fry { three_fry(key, counter as u64).into() } else { philox(key, counter) };
        bits >> (word * width) & shape.element.value_mask()
    });
    let bits = Draft::from_elements(shape, elements)?.finish();
    let blocks = shape.elements().checked_sub(1).map_or(0, |last| layout.source(last).0 + 1);
    let counter = counter.wrapping_add(blocks as Bits);
    let next = [key.into(), counter, counter >> 64].into_iter().take(state.len());
    Ok(vec![Draft::from_elements(shapes[0], next)?.finish(), bits])
}

/// The `words` of each block go to neighbours along a dimension of this `length`, which are `inner` elements apart.
struct Layout {
    length: usize,
    inner: usize,
    words: usize,
}

impl Layout {
    /// Pairs along the first even dimension, or else the first of the longest.
    fn pairs(shape: &ArrayShape) -> Self {
        let dims = &shape.dims;
        let longest = || (0..dims.len()).min_by_key(|&dim| Reverse(dims[dim]));
        let dim = dims.iter().position(|size| size % 2 == 0).or_else(longest);
        let (length, inner) = dim.map_or((1, 1), |dim| (dims[dim], shape.strides()[dim]));
        Self { length, inner, words: 2 }
    }

    /// The block that gives an element, and which of its words.
    fn source(&self, position: usize) -> (usize, usize) {
        let Self { length, inner, words } = *self;
        let (outer, along) = (position / inner / length, position / inner % length);
        ((outer * length.div_ceil(words) + along / words) * inner + position % inner, along % words)
    }
}

/// Threefry-2x32, with 20 rounds.
fn three_fry(key: u64, counter: u64) -> u64 {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let [low, high]: [u32; 2] = bytemuck::cast(key);
    let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
    let inject = |[a, b]: [u32; 2], group: usize| {
        [a.wrapping_add(keys[group % 3]), b.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32)]
    };
    let round = |[a, b]: [u32; 2], rotation| [a.wrapping_add(b), a.wrapping_add(b) ^ b.rotate_left(rotation)];
    let start = inject(bytemuck::cast(counter), 0);
    bytemuck::cast(
        (0..5).fold(start, |words, group| inject(ROTATIONS[group % 2].into_iter().fold(words, round), group + 1)),
    )
}

/// Philox-4x32, with 10 rounds.
fn philox(key: u64, counter: u128) -> u128 {
    let multiply = |word: u32, factor: u64| bytemuck::cast::<u64, [u32; 2]>(u64::from(word) * factor);
    let (mut key, mut words): ([u32; 2], [u32; 4]) = (bytemuck::cast(key), bytemuck::cast(counter));
    for _ in 0..10 {
        let (first, second) = (multiply(words[0], 0xd251_1f53), multiply(words[2], 0xcd9e_8d57));
        words = [second[1] ^ words[1] ^ key[0], second[0], first[1] ^ words[3] ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    bytemuck::cast(words)
}
