//! `PJRT_Buffer`, and the transfers to and from the host.

use std::slice;
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use xlift::{ArrayShape, ElementType, HostArray, HostBytes, MemorySpace};

use crate::abi::{Action, List, Out, Owned, Query, Ref, Unused, structs};
use crate::client::{Client, Device};
use crate::element::BufferType;
use crate::error::{Error, Result};
use crate::event::{Event, Release};
use crate::layout::{Request, check_row_major};
use crate::lock;
use crate::memory::Memory;

/// The caller's memory is shared only where XLA shares it. Programs do change a NumPy array after `device_put`,
/// and rely on the copy that an array of ordinary alignment gets.
const SHARED_ALIGNMENT: usize = 64;
/// Below this, copying costs less than telling the caller when the memory is free.
const SHARED_MIN_BYTES: usize = 1024;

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

    fn device(&self) -> Result<&Device> {
        self.memory.get()?.device.get()
    }

    fn host_bytes(&self) -> Result<HostBytes> {
        if !self.device()?.is_on_host() {
            return Err(Error::unimplemented("only a buffer of the CPU platform has an address to give"));
        }
        Ok(self.array()?.device_bytes()?)
    }
}

structs! {
    struct FromHost {
        client: Ref<Client>, data: *const u8, element: BufferType, dims: List<usize>, byte_strides: List<isize>,
        semantics: u32, _device: Unused, memory: Ref<Memory>, layout: Ref<Request>,
        done_with_data: Out<Ref<Event>>, buffer: Out<Owned<Buffer>>,
    }
    struct ToHost { buffer: Ref<Buffer>, layout: Ref<Request>, target: *mut u8, size: usize, done: Out<Ref<Event>> }
    struct CopyTo<T> { buffer: Ref<Buffer>, destination: Ref<T>, copy: Out<Owned<Buffer>> }
}

pub fn from_host(args: &mut FromHost) -> Result {
    let client = args.client.get()?;
    let memory = if args.memory.optional().is_some() { args.memory } else { client.memory(Memory::DEVICE) };
    let (array, done) = match args.element {
        BufferType::TOKEN => (Buffer::token(client)?, Event::success()),
        _ => upload(args, memory.get()?.space())?,
    };
    args.done_with_data.set(done);
    args.buffer.set(Buffer::new(array, memory));
    Ok(())
}

fn upload(args: &FromHost, memory: MemorySpace) -> Result<(xlift::Buffer, Ref<Event>)> {
    const IMMUTABLE_ZERO_COPY: u32 = 2;
    let client = &args.client.get()?.xlift;
    let shape = ArrayShape { memory, ..ArrayShape::new(args.element.element()?, args.dims.items()) };
    if !shape.is_within_limits() {
        return Err(Error::invalid(format!("{shape} has too many elements or dimensions")));
    }
    check_row_major(args.layout, shape.rank())?;
    let strides: SmallVec<[isize; 8]> = match args.byte_strides.items() {
        [] => shape.strides().iter().map(|stride| (stride * shape.element.host_bytes()) as isize).collect(),
        given => given.into(),
    };
    // SAFETY: the caller's data has this shape and these strides, and stays unchanged for as long as it has promised.
    let host = unsafe { HostArray::from_raw(&shape, args.data, &strides) }?;
    let is_shared = args.semantics == IMMUTABLE_ZERO_COPY
        && shape.device_bytes() >= SHARED_MIN_BYTES
        && args.data.addr().is_multiple_of(SHARED_ALIGNMENT)
        && host.is_device_form();
    if !is_shared {
        return Ok((client.upload(&host)?, Event::success()));
    }
    let release = Arc::<Release>::default();
    let event = Event::Release(release.clone());
    // SAFETY: the data is dense, and the caller keeps it as it is until the event.
    let bytes = unsafe { HostBytes::from_raw(args.data, shape.device_bytes(), move || release.announce()) };
    Ok((client.adopt(&shape, bytes)?, event.hand_over()))
}

/// With no target, this only tells the size that one needs.
pub fn to_host(args: &mut ToHost) -> Result {
    let buffer = args.buffer.get()?;
    check_row_major(args.layout, buffer.shape.rank())?;
    let needed = buffer.shape.elements() * buffer.shape.element.host_bytes();
    if args.target.is_null() {
        args.size = needed;
    } else if args.size < needed {
        return Err(Error::invalid(format!("{} takes {needed} bytes, not {}", buffer.shape, args.size)));
    } else {
        // SAFETY: the target is at least this large, and is ours until the event.
        buffer.array()?.read_bytes(unsafe { slice::from_raw_parts_mut(args.target, needed) })?;
    }
    args.done.set(Event::success());
    Ok(())
}

pub fn copy_to_memory(args: &mut CopyTo<Memory>) -> Result {
    args.copy.set(copy(args.buffer.get()?, args.destination)?);
    Ok(())
}

pub fn copy_to_device(args: &mut CopyTo<Device>) -> Result {
    args.copy.set(copy(args.buffer.get()?, args.destination.get()?.memory(Memory::DEVICE))?);
    Ok(())
}

fn copy(buffer: &Buffer, memory: Ref<Memory>) -> Result<Owned<Buffer>> {
    let (array, target, space) = (buffer.array()?, memory.get()?.device.get()?, memory.get()?.space());
    let copy = match std::ptr::eq(target, buffer.device()?) {
        true if space == buffer.shape.memory => array.copy(),
        true => array.in_memory(space),
        false => target.xlift.adopt(&buffer.shape.in_memory(space), array.device_bytes()?),
    };
    Ok(Buffer::new(copy?, memory))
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
