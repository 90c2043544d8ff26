//! Arrays in the caller's memory, on their way to a device.

use std::slice;

use xlift_hlo::{ArrayShape, Error, Literal, NativeType, Result};

use crate::strided::{Strides, extent};
use crate::{HostBlock, bounded, packing};

/// An array in host memory that is only borrowed, in any layout.
///
/// Unless it is [`packed`](Self::packed), an element of under 8 bits is in the low bits of a byte whose other bits are
/// ignored, and a `pred` is true if its byte is not zero.
#[derive(Clone, Debug)]
pub struct HostArray<'a> {
    /// On the device.
    shape: ArrayShape,
    /// With the true sizes.
    live: ArrayShape,
    bytes: &'a [u8],
    layout: Layout,
}

#[derive(Clone, Debug)]
enum Layout {
    /// The live elements, as a device holds them.
    Device,
    RowMajor,
    Strided(Strides),
}

impl<'a> HostArray<'a> {
    /// The little-endian bytes of row-major elements.
    pub fn new(shape: &ArrayShape, bytes: &'a [u8]) -> Result<Self> {
        check_limits(shape)?;
        if bytes.len() != shape.elements() * shape.element.host_bytes() {
            let given = bytes.len() as f64 / shape.element.host_bytes() as f64;
            return Err(Error::InvalidArgument(format!("{shape} has {} elements, not {given}", shape.elements())));
        }
        Ok(Self::with_layout(shape, bytes, Layout::RowMajor))
    }

    /// Row-major values.
    pub fn from_slice<T: NativeType>(dims: &[usize], values: &'a [T]) -> Result<Self> {
        let array = Self::new(&ArrayShape::new(T::TYPE, dims), bytemuck::cast_slice(values))?;
        Ok(Self { layout: Layout::Device, ..array })
    }

    /// The bytes that the array has on a device: 2- and 4-bit elements are [packed](crate::packing) already, and a
    /// bounded array ends with its sizes.
    pub fn packed(shape: &ArrayShape, bytes: &'a [u8]) -> Result<Self> {
        let (live, bytes) = packing::check(shape, bytes)?;
        Ok(Self { shape: shape.clone(), live, bytes, layout: Layout::Device })
    }

    /// Elements whose first is at byte `origin`, and which lie `byte_strides` apart along each dimension. A stride may
    /// be negative or zero, and need not be a multiple of an element's size.
    pub fn strided(shape: &ArrayShape, bytes: &'a [u8], origin: usize, byte_strides: &[isize]) -> Result<Self> {
        let (before, span) = checked_extent(shape, byte_strides)?;
        if span == 0 {
            return Self::new(shape, &[]);
        }
        let bytes = origin.checked_sub(before).and_then(|start| bytes.get(start..)?.get(..span)).ok_or_else(|| {
            let length = bytes.len();
            Error::InvalidArgument(format!(
                "{shape} with strides {byte_strides:?} from byte {origin} does not lie within {length} bytes"
            ))
        })?;
        let strides = Strides::new(&shape.dims, byte_strides, before, shape.element.host_bytes());
        Ok(Self::with_layout(
            shape,
            bytes,
            if strides.is_dense() { Layout::RowMajor } else { Layout::Strided(strides) },
        ))
    }

    /// As [`strided`](Self::strided), from the address of the first element.
    ///
    /// # Safety
    /// For `'a`, the bytes from the lowest element to the highest are readable, and nothing writes them.
    pub unsafe fn from_raw(shape: &ArrayShape, first: *const u8, byte_strides: &[isize]) -> Result<Self> {
        let (before, span) = checked_extent(shape, byte_strides)?;
        // SAFETY: as the caller promises.
        let bytes = if span == 0 { &[] } else { unsafe { slice::from_raw_parts(first.sub(before), span) } };
        Self::strided(shape, bytes, before, byte_strides)
    }

    /// The same array with a bounded shape, such as `f32[<=8,3]` for an `f32[5,3]`.
    pub fn within(self, bounds: &ArrayShape) -> Result<Self> {
        check_limits(bounds)?;
        if !bounds.admits(&self.live) {
            return Err(Error::InvalidArgument(format!("{} does not fit in {bounds}", self.live)));
        }
        Ok(Self { shape: bounds.clone(), ..self })
    }

    /// The shape that it has on a device.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// Whether a device would hold the very same bytes, so that they could be adopted instead of copied.
    pub fn is_device_form(&self) -> bool {
        let element = self.shape.element;
        self.shape.bounded == 0
            && match self.layout {
                Layout::Device => true,
                Layout::RowMajor => !element.is_packed() && packing::is_clean(element, self.bytes),
                Layout::Strided(_) => false,
            }
    }

    /// Those bytes, if it [`is_device_form`](Self::is_device_form).
    pub fn device_form(&self) -> Option<&'a [u8]> {
        self.is_device_form().then_some(self.bytes)
    }

    /// Writes every byte that the array has on a device.
    ///
    /// # Panics
    /// If `device` is not of the size of [`shape`](Self::shape).
    pub fn write(&self, device: &mut [u8]) -> Result<()> {
        let (element, data) = (self.shape.element, bounded::lay_out(&self.shape, &self.live, device));
        match &self.layout {
            Layout::Device => data.copy_from_slice(self.bytes),
            Layout::RowMajor => packing::pack(element, self.bytes, data),
            Layout::Strided(strides) if element.is_packed() => {
                let count = self.live.elements();
                let mut block = HostBlock::new(count, || format!("the elements of {} before packing", self.live))?;
                strides.copy(self.bytes, block.first_bytes(count));
                packing::pack(element, block.first_bytes(count), data);
            }
            Layout::Strided(strides) => strides.copy(self.bytes, data),
        }
        if !matches!(self.layout, Layout::Device) {
            packing::clean(element, data);
        }
        Ok(())
    }

    fn with_layout(shape: &ArrayShape, bytes: &'a [u8], layout: Layout) -> Self {
        Self { shape: shape.clone(), live: ArrayShape { bounded: 0, ..shape.clone() }, bytes, layout }
    }
}

impl<'a> From<&'a Literal> for HostArray<'a> {
    fn from(literal: &'a Literal) -> Self {
        let layout = if literal.shape().element.is_packed() { Layout::RowMajor } else { Layout::Device };
        Self::with_layout(&ArrayShape { bounded: 0, ..literal.shape().clone() }, literal.bytes(), layout)
    }
}

/// Refuses a shape that no device can hold.
pub fn check_limits(shape: &ArrayShape) -> Result<()> {
    match shape.is_within_limits() {
        true => Ok(()),
        false => Err(Error::InvalidArgument(format!("{shape} has too many elements or dimensions"))),
    }
}

fn checked_extent(shape: &ArrayShape, strides: &[isize]) -> Result<(usize, usize)> {
    check_limits(shape)?;
    let extent = (strides.len() == shape.rank()).then(|| extent(&shape.dims, strides, shape.element.host_bytes()));
    extent.flatten().ok_or_else(|| Error::InvalidArgument(format!("{shape} cannot have the strides {strides:?}")))
}
