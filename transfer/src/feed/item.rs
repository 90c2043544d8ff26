//! What a feed carries: arrays in host memory, in the form that they have on a device.

use std::sync::Arc;
use std::{fmt, ops, slice};

use smallvec::SmallVec;
use xlift_hlo::{ArrayShape, Literal, NativeType, Result};

use crate::{HostBlock, HostBytes, packing};

/// An array of up to this many words needs no allocation.
const INLINE_WORDS: usize = 8;

/// One immutable array of a [`FeedItem`]. Cloning is cheap.
#[derive(Clone)]
pub struct FeedArray {
    shape: ArrayShape,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    Inline([u64; INLINE_WORDS]),
    Pooled(Arc<HostBlock>),
    /// Of a type that is not packed.
    Shared(Literal),
    Adopted(HostBytes),
}

impl FeedArray {
    /// A copy of row-major values.
    pub fn new<T: NativeType>(dims: &[usize], values: &[T]) -> Result<Self> {
        Self::from_device_bytes(&ArrayShape::new(T::TYPE, dims), bytemuck::cast_slice(values))
    }

    /// The array of a literal, whose memory it shares unless the elements have to be packed.
    pub fn from_literal(literal: &Literal) -> Result<Self> {
        let shape = ArrayShape::new(literal.shape().element, &literal.shape().dims);
        if shape.element.is_packed() {
            return Self::fill(shape, |device| packing::pack(literal.shape().element, literal.bytes(), device));
        }
        Ok(Self { shape, storage: Storage::Shared(literal.clone()) })
    }

    /// A copy of the bytes that an array has on a device, with 2- and 4-bit elements [packed](crate::packing).
    pub fn from_device_bytes(shape: &ArrayShape, bytes: &[u8]) -> Result<Self> {
        let (live, bytes) = packing::check(shape, bytes)?;
        Self::fill(ArrayShape::new(live.element, &live.dims), |device| device.copy_from_slice(bytes))
    }

    /// The same, but the bytes are shared if they are aligned to their elements, and the shape is not bounded.
    pub fn adopt(shape: &ArrayShape, bytes: HostBytes) -> Result<Self> {
        if shape.bounded != 0 || !bytes.as_ptr().addr().is_multiple_of(shape.element.real().host_bytes()) {
            return Self::from_device_bytes(shape, &bytes);
        }
        packing::check(shape, &bytes)?;
        Ok(Self { shape: ArrayShape::new(shape.element, &shape.dims), storage: Storage::Adopted(bytes) })
    }

    fn fill(shape: ArrayShape, write: impl FnOnce(&mut [u8])) -> Result<Self> {
        let (length, mut words) = (shape.device_bytes(), [0; INLINE_WORDS]);
        if let Some(bytes) = bytemuck::bytes_of_mut(&mut words).get_mut(..length) {
            write(bytes);
            return Ok(Self { shape, storage: Storage::Inline(words) });
        }
        let mut block = HostBlock::new(length, || format!("an array {shape} of a feed"))?;
        write(block.first_bytes(length));
        Ok(Self { shape, storage: Storage::Pooled(Arc::new(block)) })
    }

    /// The shape.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The bytes, as a device holds them.
    pub fn device_bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Inline(words) => &bytemuck::bytes_of(words)[..self.shape.device_bytes()],
            // SAFETY: the block is at least this large, and has not been written since `fill`.
            Storage::Pooled(block) => unsafe { slice::from_raw_parts(block.as_ptr(), self.shape.device_bytes()) },
            Storage::Shared(literal) => literal.bytes(),
            Storage::Adopted(bytes) => bytes,
        }
    }

    /// The elements, without a copy, if they are of type `T`.
    pub fn as_slice<T: NativeType>(&self) -> Result<&[T]> {
        packing::as_slice(&self.shape, self.device_bytes())
    }

    /// The array as a literal.
    pub fn to_literal(&self) -> Result<Literal> {
        match &self.storage {
            Storage::Shared(literal) if *literal.shape() == self.shape => Ok(literal.clone()),
            _ => packing::to_literal(&self.shape, self.device_bytes()),
        }
    }
}

impl AsRef<[u8]> for FeedArray {
    fn as_ref(&self) -> &[u8] {
        self.device_bytes()
    }
}

impl fmt::Debug for FeedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.shape)
    }
}

/// The arrays that one `infeed` or `outfeed` op moves: those of its tuple, depth first.
#[derive(Clone, Debug, Default)]
pub struct FeedItem(SmallVec<[FeedArray; 2]>);

impl FeedItem {
    /// An item with an array for each literal.
    pub fn from_literals(literals: &[Literal]) -> Result<Self> {
        literals.iter().map(FeedArray::from_literal).collect()
    }

    /// A literal for each array.
    pub fn to_literals(&self) -> Result<Vec<Literal>> {
        self.iter().map(FeedArray::to_literal).collect()
    }
}

impl ops::Deref for FeedItem {
    type Target = [FeedArray];

    fn deref(&self) -> &[FeedArray] {
        &self.0
    }
}

impl FromIterator<FeedArray> for FeedItem {
    fn from_iter<I: IntoIterator<Item = FeedArray>>(arrays: I) -> Self {
        Self(arrays.into_iter().collect())
    }
}
