//! Making a buffer from the host's data or from another buffer, and reading one back.

use std::slice;
use std::sync::Arc;

use smallvec::SmallVec;
use xlift::{ArrayShape, HostArray, HostBytes, MemorySpace};

use crate::abi::{List, Out, Owned, Ref, Unused, structs};
use crate::buffer::Buffer;
use crate::client::{Client, Device};
use crate::element::BufferType;
use crate::error::{Error, Result};
use crate::event::{Event, Release};
use crate::layout::{Request, check_row_major};
use crate::memory::Memory;

/// The caller's memory is shared only where XLA shares it. Programs do change a NumPy array after `device_put`,
/// and rely on the copy that an array of ordinary alignment gets.
const SHARED_ALIGNMENT: usize = 64;
/// Below this, copying costs less than telling the caller when the memory is free.
const SHARED_MIN_BYTES: usize = 1024;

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
