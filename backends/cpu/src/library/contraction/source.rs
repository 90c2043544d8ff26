//! Reading vectors from an operand, whatever its type in memory and wherever its lanes lie.

#![expect(unsafe_op_in_unsafe_fn, reason = "each body is loads whose contract is the function's own")]

use std::marker::PhantomData;

use crate::library::vector::{Array, Integers, Stored, Vector};

/// A type in memory, and the lanes that it becomes.
pub(super) trait Source {
    type Vector: Vector;
    const BITS: usize;

    /// Loads a whole vector, from this element of an array on.
    ///
    /// # Safety
    /// The machine has the vector, and the array has the elements.
    unsafe fn load(array: *const u8, element: usize) -> Self::Vector;
}

/// Elements that `V` also stores.
pub(super) struct Whole<V, S>(PhantomData<(V, S)>);

impl<V: Vector, S: Stored<V>> Source for Whole<V, S> {
    type Vector = V;
    const BITS: usize = 8 * size_of::<S>();

    #[inline(always)]
    unsafe fn load(array: *const u8, element: usize) -> V {
        S::load(array.cast::<S>().add(element))
    }
}

/// Integers of 4, 8 or 16 bits.
pub(super) struct Narrow<V, const BITS: usize, const SIGNED: bool>(PhantomData<V>);

impl<V: Integers, const BITS: usize, const SIGNED: bool> Source for Narrow<V, BITS, SIGNED> {
    type Vector = V;
    const BITS: usize = BITS;

    #[inline(always)]
    unsafe fn load(array: *const u8, element: usize) -> V {
        if BITS > 4 {
            return V::widen(array.add(element * (BITS / 8)), BITS, SIGNED);
        }
        let (from, mut bytes) = (array.add(element / 2), [0; 8]);
        from.copy_to_nonoverlapping(bytes.as_mut_ptr(), V::LANES / 2);
        let mut word = u64::from_le_bytes(bytes);
        if element % 2 == 1 {
            word = word >> 4 | u64::from(*from.add(V::LANES / 2)) << (4 * V::LANES - 4);
        }
        V::nibbles(word, SIGNED)
    }
}

/// Integers that are multiplied as floats.
pub(super) struct AsFloats<S>(PhantomData<S>);

impl<S: Source<Vector: Integers<Floats: Vector>>> Source for AsFloats<S> {
    type Vector = <S::Vector as Integers>::Floats;
    const BITS: usize = S::BITS;

    #[inline(always)]
    unsafe fn load(array: *const u8, element: usize) -> Self::Vector {
        S::load(array, element).to_floats()
    }
}

/// One matrix of an operand.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub array: *const u8,
    /// The element that its offsets count from.
    pub origin: isize,
    /// The array has at least this many elements.
    pub end: usize,
}

impl Matrix {
    /// Loads a vector from `offset` on. Any lanes past the end of the array are arbitrary.
    ///
    /// # Safety
    /// The machine has the vector, and the array has the first element.
    #[inline(always)]
    pub unsafe fn load<S: Source>(&self, offset: isize) -> S::Vector {
        let element = (self.origin + offset) as usize;
        if element + S::Vector::LANES <= self.end {
            return S::load(self.array, element);
        }
        S::load(self.tail(element, S::BITS).as_ptr().cast(), element * S::BITS % 8 / S::BITS)
    }

    /// The last bytes of the array, from that of `element` on, with room for any vector.
    #[cold]
    unsafe fn tail(self, element: usize, bits: usize) -> [u64; 8] {
        let (first, mut words) = (element * bits / 8, [0u64; 8]);
        self.array.add(first).copy_to_nonoverlapping(words.as_mut_ptr().cast(), (self.end * bits).div_ceil(8) - first);
        words
    }

    /// Where `offset` lies, in an array of elements of `bits`.
    #[inline(always)]
    pub fn address(&self, offset: isize, bits: usize) -> *const u8 {
        self.array.wrapping_offset(((self.origin + offset) * bits as isize) >> 3)
    }
}

/// A way to load lanes that are not adjacent: as a few windows of adjacent elements, from which they are picked.
pub(super) struct Gather<V: Vector> {
    pub windows: usize,
    starts: V::Lanes<isize>,
    sources: V::Lanes<V::Lanes<i32>>,
}

impl<V: Vector> Gather<V> {
    #[inline(always)]
    pub fn empty() -> Self {
        Self { windows: 0, starts: V::Lanes::repeat(0), sources: V::Lanes::repeat(V::Lanes::repeat(-1)) }
    }

    /// Plans for the lanes at `offsets`, and says whether `most` windows are enough.
    #[inline(always)]
    pub fn plan(&mut self, offsets: &[isize], most: usize) -> bool {
        let mut left = V::Lanes::repeat(isize::MAX);
        left.as_mut()[..offsets.len()].copy_from_slice(offsets);
        self.windows = 0;
        loop {
            let start = left.as_ref().iter().fold(isize::MAX, |least, &offset| least.min(offset));
            if start == isize::MAX || self.windows == most {
                return start == isize::MAX;
            }
            self.starts.as_mut()[self.windows] = start;
            for (source, offset) in self.sources.as_mut()[self.windows].as_mut().iter_mut().zip(left.as_mut()) {
                let is_within = *offset < start + V::LANES as isize;
                (*source, *offset) = if is_within { ((*offset - start) as i32, isize::MAX) } else { (-1, *offset) };
            }
            self.windows += 1;
        }
    }

    /// The lanes, counted from `offset`.
    ///
    /// # Safety
    /// The machine has `V`, and the matrix has the lanes.
    #[inline(always)]
    pub unsafe fn load<S: Source<Vector = V>>(&self, matrix: &Matrix, offset: isize) -> V {
        let mut lanes = V::zero();
        for (start, sources) in self.starts.as_ref().iter().zip(self.sources.as_ref()).take(self.windows) {
            lanes = lanes.pick(matrix.load::<S>(offset + start), sources);
        }
        lanes
    }
}
