//! The transfer manager of backends that compute in host memory.

use std::slice;

use xlift_hlo::{ArrayShape, Error, Literal, Result};

use crate::{DeviceBuffer, DeviceMemory, Event, Feeds, HostBlock, TransferManager, packing};

/// Keeps buffers in [`HostBlock`]s. Every transfer is complete when it returns.
#[derive(Clone, Copy, Debug)]
pub struct HostTransferManager {
    backend: &'static str,
}

struct HostMemory {
    block: HostBlock,
    backend: &'static str,
}

impl DeviceMemory for HostMemory {
    fn backend(&self) -> &'static str {
        self.backend
    }
}

impl HostTransferManager {
    /// A manager whose buffers belong to the backend of this name.
    pub const fn new(backend: &'static str) -> Self {
        Self { backend }
    }

    /// The first byte of a buffer, as [`HostBlock::as_ptr`] gives it.
    ///
    /// # Panics
    /// If the buffer did not come from a `HostTransferManager`.
    #[inline]
    pub fn pointer(buffer: &DeviceBuffer) -> *mut u8 {
        buffer.memory::<HostMemory>().expect("the buffer is in host memory").block.as_ptr()
    }

    /// Replaces the contents of a buffer.
    ///
    /// # Safety
    /// Nothing else reads or writes the buffer's memory during the call.
    ///
    /// # Panics
    /// If the buffer is not in host memory, or differs in size from the literal.
    pub unsafe fn overwrite(buffer: &DeviceBuffer, literal: &Literal) {
        // SAFETY: the block is initialised and at least this large, and the caller has it to itself.
        let device = unsafe { slice::from_raw_parts_mut(Self::pointer(buffer), buffer.shape().device_bytes()) };
        packing::pack(literal.shape().element, literal.bytes(), device);
    }

    fn contents<'a>(&self, buffer: &'a DeviceBuffer) -> Result<&'a [u8]> {
        if buffer.backend() != self.backend {
            return Err(Error::InvalidArgument(format!("the {} backend cannot read {buffer:?}", self.backend)));
        }
        buffer.defined.wait()?;
        // SAFETY: the block is initialised and at least this large, and a defined buffer is not written while shared.
        Ok(unsafe { slice::from_raw_parts(Self::pointer(buffer), buffer.shape().device_bytes()) })
    }
}

impl TransferManager for HostTransferManager {
    fn allocate(&self, shape: &ArrayShape) -> Result<DeviceBuffer> {
        if shape.bounded != 0 || !shape.is_within_limits() {
            return Err(Error::InvalidArgument(format!("cannot allocate {shape}: it is dynamic or too large")));
        }
        let block = HostBlock::new(shape.device_bytes(), || format!("an array {shape} on {}", self.backend))?;
        Ok(DeviceBuffer::new(shape.clone(), HostMemory { block, backend: self.backend }, Event::ready(())))
    }

    fn to_device(&self, literal: &Literal) -> Result<DeviceBuffer> {
        let buffer = self.allocate(literal.shape())?;
        // SAFETY: the buffer is new.
        unsafe { Self::overwrite(&buffer, literal) };
        Ok(buffer)
    }

    fn to_literal(&self, buffer: &DeviceBuffer) -> Result<Event<Literal>> {
        packing::to_literal(buffer.shape(), self.contents(buffer)?).map(Event::ready)
    }

    fn copy(&self, buffer: &DeviceBuffer) -> Result<DeviceBuffer> {
        let source = self.contents(buffer)?;
        let copy = self.allocate(buffer.shape())?;
        // SAFETY: the copy is new, and as large as the source.
        unsafe { Self::pointer(&copy).copy_from_nonoverlapping(source.as_ptr(), source.len()) };
        Ok(copy)
    }

    fn open_feeds(&self) -> Feeds {
        Feeds::default()
    }
}

#[cfg(test)]
mod tests {
    use xlift_hlo::ElementType;

    use super::*;

    const MANAGER: HostTransferManager = HostTransferManager::new("host");

    #[test]
    fn every_type_survives_a_round_trip_and_a_copy() {
        let mut random = fastrand::Rng::with_seed(1);
        for &element in ElementType::ALL {
            for dims in [&[][..], &[0], &[1], &[3, 5], &[1027]] {
                let fill = |bytes: &mut [u8]| -> Result<()> {
                    random.fill(bytes);
                    Ok(())
                };
                let literal = Literal::fill(ArrayShape::new(element, dims), fill).unwrap();
                let buffer = MANAGER.to_device(&literal).unwrap();
                let mut copy = MANAGER.copy(&buffer).unwrap();
                assert!(copy.is_exclusive() && !buffer.clone().is_exclusive());
                assert_eq!(MANAGER.to_literal(&copy).unwrap().wait().unwrap(), literal);
            }
        }
    }

    #[test]
    fn errors_name_their_cause() {
        let huge = MANAGER.allocate(&ArrayShape::new(ElementType::F64, &[1 << 48])).unwrap_err();
        assert_eq!(
            huge.to_string(),
            "out of memory: cannot allocate 2251799813685248 bytes for an array f64[281474976710656] on host"
        );
        let mut buffer = MANAGER.to_device(&Literal::scalar(1f32)).unwrap();
        let foreign = HostTransferManager::new("other").copy(&buffer).unwrap_err();
        assert_eq!(foreign.to_string(), "the other backend cannot read f32[] on host");
        buffer.defined = Err(Error::Cancelled).into();
        assert!(matches!(MANAGER.to_literal(&buffer), Err(Error::Cancelled)));
    }
}
