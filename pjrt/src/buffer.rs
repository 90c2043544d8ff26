//! `PJRT_Buffer`.

use std::sync::Mutex;

use xlift::{ArrayShape, ElementType, HostArray, HostBytes};

use crate::abi::{Action, List, Owned, Query, Ref};
use crate::client::{Client, Device};
use crate::element::BufferType;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lock;
use crate::memory::Memory;

pub struct Buffer {
    pub shape: ArrayShape,
    memory: Ref<Memory>,
    state: Mutex<State>,
}

struct State {
    /// Gone once the buffer is deleted or donated.
    array: Option<xlift::Buffer>,
    /// One for each external reference. They keep the memory alive, and keep a run from overwriting it.
    pins: Vec<HostBytes>,
}

impl Buffer {
    pub fn new(array: xlift::Buffer, memory: Ref<Memory>) -> Owned<Self> {
        let shape = array.shape().clone();
        Owned::new(Self { shape, memory, state: Mutex::new(State { array: Some(array), pins: Vec::new() }) })
    }

    /// What stands for a token: JAX takes it for an empty array of booleans.
    pub fn token(client: &Client) -> Result<xlift::Buffer> {
        Ok(client.xlift.upload(&HostArray::new(&ArrayShape::new(ElementType::Pred, &[0]), &[])?)?)
    }

    /// A share in the array, which another thread's `delete` leaves alone.
    pub fn array(&self) -> Result<xlift::Buffer> {
        let array = lock(&self.state).array.clone();
        array.ok_or_else(|| Error::invalid(format!("a buffer {} has been deleted or donated", self.shape)))
    }

    /// Gives up the buffer's own share in its array, or puts one back.
    pub fn replace(&self, array: Option<xlift::Buffer>) {
        let previous = std::mem::replace(&mut lock(&self.state).array, array);
        // This may call back into the caller, so the lock is gone by now.
        drop(previous);
    }

    pub fn device(&self) -> Result<&Device> {
        self.memory.get()?.device.get()
    }

    fn host_bytes(&self) -> Result<HostBytes> {
        if !self.device()?.is_on_host() {
            return Err(Error::unimplemented("only a buffer of the CPU platform has an address to give"));
        }
        Ok(self.array()?.device_bytes()?)
    }
}

pub fn element_type(args: &mut Query<Buffer, BufferType>) -> Result {
    args.reply(|buffer| BufferType::of(buffer.shape.element))
}

pub fn dimensions(args: &mut Query<Buffer, List<usize>>) -> Result {
    args.reply(|buffer| List::of(&buffer.shape.dims))
}

pub fn dynamic_dimensions(args: &mut Query<Buffer, List<usize>>) -> Result {
    args.reply(|_| List::EMPTY)
}

pub fn size(args: &mut Query<Buffer, usize>) -> Result {
    args.reply(|buffer| buffer.shape.device_bytes())
}

pub fn device(args: &mut Query<Buffer, Ref<Device>>) -> Result {
    args.try_reply(|buffer| Ok(buffer.memory.get()?.device))
}

pub fn memory(args: &mut Query<Buffer, Ref<Memory>>) -> Result {
    args.reply(|buffer| buffer.memory)
}

pub fn delete(args: &mut Action<Buffer>) -> Result {
    args.subject.get()?.replace(None);
    Ok(())
}

pub fn is_deleted(args: &mut Query<Buffer, bool>) -> Result {
    args.reply(|buffer| lock(&buffer.state).array.is_none())
}

/// A caller that hears yes reads the memory in place, as it cannot where elements are packed.
pub fn is_on_cpu(args: &mut Query<Buffer, bool>) -> Result {
    args.try_reply(|buffer| Ok(buffer.device()?.is_on_host() && !buffer.shape.element.is_packed()))
}

/// Callers abort if this fails, so the error for a deleted buffer goes in the event.
pub fn ready_event(args: &mut Query<Buffer, Ref<Event>>) -> Result {
    args.reply(|buffer| match lock(&buffer.state).array.as_ref().map(xlift::Buffer::device) {
        Some(Ok(array)) => Event::of(&array.defined),
        _ => Event::of(&Err(xlift::Error::InvalidArgument("the buffer has been deleted or donated".into())).into()),
    })
}

pub fn address(args: &mut Query<Buffer, *const u8>) -> Result {
    args.try_reply(|buffer| {
        let pinned = lock(&buffer.state).pins.last().map(|bytes| bytes.as_ptr());
        pinned.map_or_else(|| Ok(buffer.host_bytes()?.as_ptr()), Ok)
    })
}

pub fn pin(args: &mut Action<Buffer>) -> Result {
    let buffer = args.subject.get()?;
    let bytes = buffer.host_bytes()?;
    lock(&buffer.state).pins.push(bytes);
    Ok(())
}

pub fn unpin(args: &mut Action<Buffer>) -> Result {
    let bytes = lock(&args.subject.get()?.state).pins.pop();
    bytes.map(drop).ok_or_else(|| Error::invalid("the buffer has no external reference to give up"))
}
