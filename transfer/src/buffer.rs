//! Arrays on a device.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use xlift_hlo::ArrayShape;

use crate::Event;

/// A backend's own handle to an allocation, which it frees when dropped.
pub trait DeviceMemory: Any + Send + Sync {
    /// The name of the backend that owns it.
    fn backend(&self) -> &'static str;

    /// Whether the last buffer that has it may overwrite it. Memory that is borrowed from the host is only read.
    fn is_writable(&mut self) -> bool {
        true
    }
}

/// A row-major array on a device, with 2- and 4-bit elements [packed](crate::packing). Clones share the memory.
#[derive(Clone)]
pub struct DeviceBuffer {
    shape: ArrayShape,
    memory: Arc<dyn DeviceMemory>,
    /// Ends when the memory holds the array.
    pub defined: Event,
}

impl DeviceBuffer {
    /// Wraps an allocation of at least [`ArrayShape::device_bytes`].
    pub fn new(shape: ArrayShape, memory: impl DeviceMemory, defined: Event) -> Self {
        Self { shape, memory: Arc::new(memory), defined }
    }

    /// The shape.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The name of the backend that it belongs to.
    pub fn backend(&self) -> &'static str {
        self.memory.backend()
    }

    /// The allocation, if it is of type `M`.
    pub fn memory<M: DeviceMemory>(&self) -> Option<&M> {
        (&*self.memory as &dyn Any).downcast_ref()
    }

    /// Whether nothing else shares the memory, so that overwriting it cannot be observed.
    pub fn is_exclusive(&mut self) -> bool {
        Arc::get_mut(&mut self.memory).is_some_and(DeviceMemory::is_writable)
    }

    /// Keeps the memory alive, and from being overwritten by a run that the buffer is donated to.
    pub fn hold(&self) -> Arc<dyn Any + Send + Sync> {
        self.memory.clone()
    }

    /// The same memory as an array of another shape. This is how a donated argument becomes a result.
    ///
    /// # Panics
    /// If the shapes differ in size.
    pub fn reinterpret(&self, shape: &ArrayShape) -> Self {
        assert_eq!(shape.device_bytes(), self.shape.device_bytes(), "{} cannot become {shape}", self.shape);
        Self { shape: shape.clone(), memory: self.memory.clone(), defined: self.defined.clone() }
    }
}

impl fmt::Debug for DeviceBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.shape, self.backend())
    }
}
