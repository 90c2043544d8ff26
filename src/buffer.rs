//! Arrays on a device, and how they are handed to a run.

use std::fmt;
use std::sync::Arc;

use xlift_transfer::{DeviceBuffer, bounded, packing};

use crate::{ArrayShape, Backend, Client, Error, HostBytes, Literal, MemorySpace, NativeType, Result};

/// An immutable array on a device. Cloning is cheap, and shares the memory.
#[derive(Clone)]
pub struct Buffer {
    state: State,
    backend: Arc<dyn Backend>,
}

#[derive(Clone)]
enum State {
    Live(DeviceBuffer),
    Donated(ArrayShape),
}

/// A buffer as the argument of a run.
#[derive(Debug)]
pub enum Argument<'a> {
    /// The run only reads it.
    Lent(&'a Buffer),
    /// The run takes it, and may reuse its memory for a result.
    Donated(&'a mut Buffer),
}

impl Buffer {
    pub(crate) fn new(device: DeviceBuffer, backend: Arc<dyn Backend>) -> Self {
        Self { state: State::Live(device), backend }
    }

    /// The shape.
    pub fn shape(&self) -> &ArrayShape {
        match &self.state {
            State::Live(device) => device.shape(),
            State::Donated(shape) => shape,
        }
    }

    /// The shape with the true size of each bounded dimension, which waits for the run that computes it.
    pub fn dynamic_shape(&self) -> Result<ArrayShape> {
        match self.shape() {
            shape if shape.bounded == 0 => Ok(shape.clone()),
            shape => Ok(bounded::live(shape, &self.device_bytes()?)?.0),
        }
    }

    /// The [`dynamic_shape`](Self::dynamic_shape) of each array of a tuple.
    pub fn read_dynamic_shapes(buffers: &[Self]) -> Result<Vec<ArrayShape>> {
        buffers.iter().map(Self::dynamic_shape).collect()
    }

    /// The memory that it takes on the device.
    pub fn size_in_bytes(&self) -> usize {
        self.shape().device_bytes()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.device().map_or(true, |device| device.defined.poll().is_some())
    }

    /// Blocks until the run or transfer that defines the array has ended, and fails if that did.
    pub fn wait(&self) -> Result<()> {
        self.device()?.defined.wait()
    }

    /// Copies the array to the host, once the run that computes it has ended. A bounded one gets its true sizes.
    pub fn to_literal(&self) -> Result<Literal> {
        self.backend.transfer_manager().to_literal(self.device()?)
    }

    /// Copies the arrays of a tuple to the host. All the transfers start before the first is awaited.
    pub fn to_literals(buffers: &[Self]) -> Result<Vec<Literal>> {
        let downloads = buffers.iter().map(|buffer| buffer.backend.transfer_manager().download(buffer.device()?));
        let downloads = downloads.collect::<Result<Vec<_>>>()?;
        buffers
            .iter()
            .zip(downloads)
            .map(|(buffer, bytes)| packing::to_literal(buffer.shape(), &bytes.wait()?))
            .collect()
    }

    /// Copies the elements to the host in row-major order, if they are of type `T`.
    pub fn to_vec<T: NativeType>(&self) -> Result<Vec<T>> {
        self.with_slice(|values: &[T]| {
            let mut copy = Vec::new();
            let refused = |_| Error::OutOfMemory { bytes: size_of_val(values), purpose: format!("a copy of {self:?}") };
            copy.try_reserve_exact(values.len()).map_err(refused)?;
            copy.extend_from_slice(values);
            Ok(copy)
        })?
    }

    /// Calls `read` with the elements in row-major order, if they are of type `T`. On the CPU nothing is copied.
    pub fn with_slice<T: NativeType, R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        let bytes = self.device_bytes()?;
        let (live, elements) = bounded::live(self.shape(), &bytes)?;
        Ok(read(packing::as_slice(&live, elements)?))
    }

    /// Copies the elements into a slice of their type and number.
    pub fn read_into<T: NativeType>(&self, target: &mut [T]) -> Result<()> {
        self.with_slice(|values| {
            self.check_room(values.len(), target.len(), "elements").map(|()| target.copy_from_slice(values))
        })?
    }

    /// Copies the elements into bytes of the form and number of [`Literal::bytes`], where nothing is packed.
    pub fn read_bytes(&self, target: &mut [u8]) -> Result<()> {
        let bytes = self.device_bytes()?;
        let (live, elements) = bounded::live(self.shape(), &bytes)?;
        self.check_room(live.elements() * live.element.host_bytes(), target.len(), "bytes")?;
        packing::unpack(live.element, elements, target);
        Ok(())
    }

    /// The bytes as the device holds them: 2- and 4-bit elements are packed, and a bounded array ends with its sizes.
    ///
    /// On the CPU they are the buffer's own. They outlive it, and donating it while they are held copies it.
    pub fn device_bytes(&self) -> Result<HostBytes> {
        self.backend.transfer_manager().download(self.device()?)?.wait()
    }

    /// Copies the array within its device, to memory that nothing shares.
    pub fn copy(&self) -> Result<Self> {
        Ok(Self::new(self.backend.transfer_manager().copy(self.device()?)?, self.backend.clone()))
    }

    /// The same array in pinned host memory, which a run can take and return. The copy does not block. On the CPU there
    /// is none.
    pub fn copy_to_host(&self) -> Result<Self> {
        self.in_memory(MemorySpace::Host)
    }

    /// The same array in the device's own memory.
    pub fn copy_to_device(&self) -> Result<Self> {
        self.in_memory(MemorySpace::Device)
    }

    /// The same array in a memory space. If it is there already, this is a clone.
    pub fn in_memory(&self, memory: MemorySpace) -> Result<Self> {
        Ok(Self::new(self.backend.transfer_manager().relocate(self.device()?, memory)?, self.backend.clone()))
    }

    /// The same array on the device of another client. Backends that compute on the host share its memory.
    pub fn copy_to(&self, client: &Client) -> Result<Self> {
        client.adopt(self.shape(), self.device_bytes()?)
    }

    fn check_room(&self, needed: usize, given: usize, unit: &str) -> Result<()> {
        match needed == given {
            true => Ok(()),
            false => Err(Error::InvalidArgument(format!("cannot read the {needed} {unit} of {self:?} into {given}"))),
        }
    }

    /// An argument that the run leaves as it is.
    pub fn lend(&self) -> Argument<'_> {
        Argument::Lent(self)
    }

    /// An argument that the run takes: once it has started, this buffer holds nothing. Clones keep their value.
    pub fn donate(&mut self) -> Argument<'_> {
        Argument::Donated(self)
    }

    /// Whether a run has taken this buffer.
    pub fn is_donated(&self) -> bool {
        matches!(self.state, State::Donated(_))
    }

    /// The backend's own view of the buffer, for code that works with device memory directly.
    pub fn device(&self) -> Result<&DeviceBuffer> {
        match &self.state {
            State::Live(device) => Ok(device),
            State::Donated(shape) => Err(Error::InvalidArgument(format!("this {shape} was donated to a run"))),
        }
    }
}

impl Argument<'_> {
    pub(crate) fn buffer(&self) -> &Buffer {
        match self {
            Self::Lent(buffer) => buffer,
            Self::Donated(buffer) => buffer,
        }
    }

    /// Whether a run can overwrite the memory without anyone seeing it.
    pub(crate) fn is_writable(&mut self) -> bool {
        match self {
            Self::Donated(Buffer { state: State::Live(device), .. }) => device.is_exclusive(),
            _ => false,
        }
    }

    /// Empties a donated buffer, now that its run has started.
    pub(crate) fn consume(self) {
        if let Self::Donated(buffer) = self {
            buffer.state = State::Donated(buffer.shape().clone());
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}{}", self.shape(), self.backend.name(), if self.is_donated() { ", donated" } else { "" })
    }
}
