//! Arrays on a device, and how they are handed to a run.

use std::fmt;
use std::sync::Arc;

use xlift_transfer::DeviceBuffer;

use crate::{ArrayShape, Backend, Error, Literal, NativeType, Result};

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

    /// Copies the array to the host, once the run that computes it has ended.
    pub fn to_literal(&self) -> Result<Literal> {
        self.backend.transfer_manager().to_literal(self.device()?)?.wait()
    }

    /// Copies the elements to the host in row-major order, if they are of type `T`.
    pub fn to_vec<T: NativeType>(&self) -> Result<Vec<T>> {
        Ok(self.to_literal()?.as_slice()?.to_vec())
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
