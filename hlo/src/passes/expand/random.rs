//! ThreeFry and Philox (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"), as elementwise arithmetic.
//!
//! Each encrypts consecutive values of a counter. Which word goes where in the result is as XLA has it.

use std::array::from_fn;

use crate::ArrayShape;
use crate::ElementType::{U32, U64};
use crate::composed::Term;
use crate::op::RandomAlgorithm;

/// The next state, and an array of `shape`, which may be empty.
pub(super) fn bits<'f>(state: Term<'f>, algorithm: RandomAlgorithm, shape: &ArrayShape) -> [Term<'f>; 2] {
    let [length] = state.sizes();
    // The key, then the counter. A short state of Philox has its key as the counter's upper half too.
    let [key, low, high] = from_fn(|index| halves(state.at(0, index % length)));
    let (counter, elements) = ([low, high].concat(), shape.elements());
    let is_wide = shape.element.bits() == 64;
    let join = |words: &[Term<'f>]| words.chunks(2).map(|pair| joined(pair[0], pair[1])).collect::<Vec<_>>();

    let (blocks, values) = if algorithm != RandomAlgorithm::ThreeFry {
        let blocks = elements.div_ceil(if is_wide { 2 } else { 4 });
        let words = philox(counted(&counter, blocks), key);
        let values = if is_wide { join(&words) } else { words.to_vec() };
        (blocks, Term::stack(&values, 1).reshape(&[blocks * values.len()]).slice_along(0, 0..elements))
    } else if is_wide {
        (elements, join(&three_fry(counted(&counter, elements), key))[0])
    } else {
        let [outer, size, inner] = split(&shape.dims);
        let pairs = size.div_ceil(2);
        let blocks = outer * pairs * inner;
        let words = three_fry(counted(&counter, blocks), key).map(|word| word.reshape(&[outer * pairs, inner]));
        (blocks, Term::stack(&words, 1).reshape(&[outer, 2 * pairs, inner]).slice_along(1, 0..size))
    };

    let counter: [_; 4] = advanced(&counter, state.formula.filled(U64, &[], blocks as f64));
    let next = join(&[&key[..], &counter].concat());
    let unsigned = shape.element.integer_like(false);
    [Term::stack(&next[..length], 0), values.reshape(&shape.dims).convert(unsigned).bitcast(shape.element)]
}

/// The sizes before, at and after the dimension along which ThreeFry's two words are neighbours: the first even one, or
/// else the first of the longest.
fn split(dims: &[usize]) -> [usize; 3] {
    let longest = || dims.iter().position(|size| Some(size) == dims.iter().max());
    let Some(dim) = dims.iter().position(|size| size % 2 == 0).or_else(longest) else { return [1; 3] };
    [dims[..dim].iter().product(), dims[dim], dims[dim + 1..].iter().product()]
}

/// The low and high `u32` of a `u64`.
fn halves(word: Term<'_>) -> [Term<'_>; 2] {
    [word, word >> 32.0].map(|half| half.convert(U32))
}

fn joined<'f>(low: Term<'f>, high: Term<'f>) -> Term<'f> {
    low.convert(U64) | high.convert(U64) << 32.0
}

/// The low words of the first `count` values of a counter.
fn counted<'f, const N: usize>(counter: &[Term<'f>], count: usize) -> [Term<'f>; N] {
    advanced(counter, counter[0].formula.iota(U64, &[count], 0))
}

/// The low words of a counter plus each of `steps`, which are less than 2^48. Narrow words make for longer vectors.
fn advanced<'f, const N: usize>(counter: &[Term<'f>], steps: Term<'f>) -> [Term<'f>; N] {
    let [mut addend, rest] = halves(steps);
    from_fn(|index| {
        let sum = counter[index].broadcast(&steps.dims(), &[]) + addend;
        let carry = sum.lt(addend).convert(U32);
        addend = if index == 0 { carry + rest } else { carry };
        sum
    })
}

/// ThreeFry-2x32 with 20 rounds.
fn three_fry<'f>([mut x, mut y]: [Term<'f>; 2], key: [Term<'f>; 2]) -> [Term<'f>; 2] {
    const ROTATIONS: [[f64; 4]; 2] = [[13.0, 15.0, 26.0, 6.0], [17.0, 29.0, 16.0, 24.0]];
    const PARITY: u32 = 0x1bd1_1bda;

    let (dims, keys) = (x.dims(), [key[0], key[1], key[0] ^ key[1] ^ f64::from(PARITY)]);
    for group in 0..=5 {
        x = x + keys[group % 3].broadcast(&dims, &[]);
        y = y + (keys[(group + 1) % 3] + group as f64).broadcast(&dims, &[]);
        for &rotation in ROTATIONS[group % 2].iter().filter(|_| group < 5) {
            x = x + y;
            y = x ^ (y << rotation | y >> (32.0 - rotation));
        }
    }
    [x, y]
}

/// Philox-4x32 with 10 rounds.
fn philox<'f>(block: [Term<'f>; 4], key: [Term<'f>; 2]) -> [Term<'f>; 4] {
    const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
    const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

    let dims = block[0].dims();
    (0..10).fold(block, |block, round| {
        let product = |pair: usize| halves(block[2 * pair].convert(U64) * f64::from(MULTIPLIERS[pair]));
        let key = |pair: usize| (key[pair] + f64::from(KEY_STEPS[pair].wrapping_mul(round))).broadcast(&dims, &[]);
        let [[low_0, high_0], [low_1, high_1]] = from_fn(product);
        [high_1 ^ block[1] ^ key(0), low_1, high_0 ^ block[3] ^ key(1), low_0]
    })
}
