//! The transfer manager of backends that compute in host memory.

use std::slice;

use xlift_hlo::{ArrayShape, Error, Result};

use crate::array::check_limits;
use crate::{
    DeviceBuffer, DeviceMemory, Event, Feeds, Guard, HostArray, HostBlock, HostBytes, TransferManager, packing,
};

/// Keeps buffers in [`HostBlock`]s, or in the caller's own memory. Every transfer is complete when it returns.
#[derive(Clone, Copy, Debug)]
pub struct HostTransferManager {
    backend: &'static str,
}

struct HostMemory {
    storage: Storage,
    backend: &'static str,
}

enum Storage {
    Allocated(HostBlock),
    Adopted(HostBytes),
}

impl DeviceMemory for HostMemory {
    fn backend(&self) -> &'static str {
        self.backend
    }

    fn is_writable(&mut self) -> bool {
        match &mut self.storage {
            Storage::Allocated(_) => true,
            Storage::Adopted(bytes) => bytes.is_writable(),
        }
    }
}

impl HostTransferManager {
    /// A manager whose buffers belong to the backend of this name.
    pub const fn new(backend: &'static str) -> Self {
        Self { backend }
    }

    /// The first byte of a buffer, which is aligned to its elements. No kernel may read past the last.
    ///
    /// # Panics
    /// If the buffer did not come from a `HostTransferManager`.
    #[inline]
    pub fn pointer(buffer: &DeviceBuffer) -> *mut u8 {
        match &buffer.memory::<HostMemory>().expect("the buffer is in host memory").storage {
            Storage::Allocated(block) => block.as_ptr(),
            Storage::Adopted(bytes) => bytes.start(),
        }
    }

    /// Replaces the contents of a buffer.
    ///
    /// # Safety
    /// The buffer's memory is [writable](DeviceMemory::is_writable), and nothing else uses it during the call.
    ///
    /// # Panics
    /// If the buffer is not in host memory, or differs in size from the array.
    pub unsafe fn overwrite(buffer: &DeviceBuffer, array: &HostArray) -> Result<()> {
        // SAFETY: the memory is initialised and at least this large, and the caller has it to itself.
        array.write(unsafe { slice::from_raw_parts_mut(Self::pointer(buffer), buffer.shape().device_bytes()) })
    }

    fn buffer(&self, shape: &ArrayShape, storage: Storage) -> DeviceBuffer {
        DeviceBuffer::new(shape.clone(), HostMemory { storage, backend: self.backend }, Event::ready(()))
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
        check_limits(shape)?;
        let block = HostBlock::new(shape.device_bytes(), || format!("an array {shape} on {}", self.backend))?;
        Ok(self.buffer(shape, Storage::Allocated(block)))
    }

    fn upload(&self, array: &HostArray) -> Result<DeviceBuffer> {
        let buffer = self.allocate(array.shape())?;
        // SAFETY: the buffer is new.
        unsafe { Self::overwrite(&buffer, array) }?;
        Ok(buffer)
    }

    fn adopt(&self, shape: &ArrayShape, bytes: HostBytes) -> Result<DeviceBuffer> {
        packing::check(shape, &bytes)?;
        // A donated vector may become an array of wider elements.
        let alignment = if bytes.is_given() { size_of::<u64>() } else { shape.element.real().host_bytes() };
        let is_usable = bytes.as_ptr().addr().is_multiple_of(alignment) && Guard::chosen().is_none();
        if bytes.is_empty() || shape.bounded != 0 || !is_usable {
            return self.upload(&HostArray::packed(shape, &bytes)?);
        }
        Ok(self.buffer(shape, Storage::Adopted(bytes)))
    }

    fn download(&self, buffer: &DeviceBuffer) -> Result<Event<HostBytes>> {
        let contents = self.contents(buffer)?;
        // SAFETY: a defined buffer is not written while its memory is held.
        Ok(Event::ready(unsafe { HostBytes::kept_by(buffer.hold(), contents) }))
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
    use xlift_hlo::{ElementType, Literal};

    use super::*;

    const MANAGER: HostTransferManager = HostTransferManager::new("host");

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
