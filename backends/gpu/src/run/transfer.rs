//! The transfer manager of every GPU.

use std::slice;
use std::sync::Arc;

use xlift_hlo::{ArrayShape, Error, MemorySpace, Result};
use xlift_transfer::{DeviceBuffer, Event, Feeds, HostArray, HostBlock, HostBytes, TransferManager, check_limits};

use super::copies::host_pointer;
use super::queue::{Allocation, Passing, Queue};
use super::staging::CHUNK_BYTES;
use super::{Address, Device, Fence, Stream};

/// Up to this size an upload takes less time than handing it from one stream to another, and queues with the runs.
const SMALL_UPLOAD: usize = 64 << 10;
/// How many blocks a large upload passes over when runs are still using them, so that it overlaps with those runs.
const UPLOADS_AHEAD: usize = 2;

pub struct GpuTransferManager<D: Device> {
    pub queue: Arc<Queue<D>>,
}

fn allocate<D: Device>(queue: &Arc<Queue<D>>, shape: &ArrayShape, spare: usize) -> Result<Allocation<D>> {
    check_limits(shape)?;
    queue.allocate(shape.memory, shape.device_bytes(), spare, || format!("an array {shape} on {}", D::NAME))
}

/// A buffer for the compute stream to write, and its address.
pub fn new_buffer<D: Device>(queue: &Arc<Queue<D>>, shape: &ArrayShape) -> Result<(DeviceBuffer, Address)> {
    let memory = allocate(queue, shape, 0)?;
    let address = memory.address();
    Ok((DeviceBuffer::new(shape.clone(), memory, Event::ready(())), address))
}

fn memory<'a, D: Device>(queue: &Queue<D>, buffer: &'a DeviceBuffer) -> Result<&'a Allocation<D>> {
    let refusal = |why: &str| Error::InvalidArgument(format!("the {} backend cannot read {buffer:?}{why}", D::NAME));
    let memory: &Allocation<D> = buffer.memory().ok_or_else(|| refusal(""))?;
    match [memory.queue.device.number(), queue.device.number()] {
        [home, here] if home != here => Err(refusal(&format!(" of device {home} on device {here}"))),
        _ => Ok(memory),
    }
}

/// The address of a buffer, once it is in order for the compute stream to use it.
///
/// The buffer of another client is in that client's order, and goes back to its pool. So its work is waited for, and
/// `borrows` is set: the caller must wait for its own.
pub fn visit<D: Device>(queue: &Arc<Queue<D>>, buffer: &DeviceBuffer, borrows: &mut bool) -> Result<Address> {
    let memory = memory(queue, buffer)?;
    if !buffer.defined.is_watching() {
        buffer.defined.wait()?;
    }
    if !Arc::ptr_eq(&memory.queue, queue) {
        memory.queue.fence()?.wait()?;
        *borrows = true;
    }
    Ok(memory.address())
}

impl<D: Device> GpuTransferManager<D> {
    /// A buffer that `write` fills, given a stream and memory of the shape's size that the stream may use.
    fn filled(&self, shape: &ArrayShape, write: impl FnOnce(Stream, Address) -> Result<()>) -> Result<DeviceBuffer> {
        let (queue, device) = (&self.queue, &self.queue.device);
        if shape.device_bytes() <= SMALL_UPLOAD {
            let memory = allocate(queue, shape, 0)?;
            let written = write(Stream::Compute, memory.address());
            return Ok(DeviceBuffer::new(shape.clone(), memory, queue.event().and_then(|it| written.map(|()| it))?));
        }
        let memory = allocate(queue, shape, UPLOADS_AHEAD)?;
        memory.busy().map_or(Ok(()), |fence| device.follow(Stream::Upload, fence))?;
        let written = write(Stream::Upload, memory.address());
        // Runs that are queued already overlap with the copy, and later ones follow it.
        let arrival = device.fence(Stream::Upload)?;
        device.follow(Stream::Compute, &arrival)?;
        queue.fence().and(written)?;
        Ok(DeviceBuffer::new(shape.clone(), memory, Event::watching(Passing(Arc::new(arrival)))))
    }

    /// A copy of an array, with this shape. One between the spaces overlaps with the runs that are queued already, if
    /// those do not define the array.
    fn copied(&self, buffer: &DeviceBuffer, shape: &ArrayShape) -> Result<DeviceBuffer> {
        let (queue, device, mut borrows) = (&self.queue, &self.queue.device, false);
        let from = (visit(queue, buffer, &mut borrows)?, buffer.shape().memory);
        let copy = allocate(queue, shape, if shape.memory == from.1 { 0 } else { UPLOADS_AHEAD })?;
        let order = |stream| match buffer.defined.poll() {
            Some(Ok(())) => copy.busy().map_or(Ok(()), |fence| device.follow(stream, fence)),
            _ => queue.follow_compute(stream),
        };
        // SAFETY: the copy is new, and as large as the source. The compute stream follows it before either is freed.
        let arrival = unsafe { queue.start_copy([from, (copy.address(), shape.memory)], shape.device_bytes(), order) }?;
        arrival.iter().try_for_each(|arrival| device.follow(Stream::Compute, arrival))?;
        let end = queue.fence()?;
        let defined = Event::watching(Passing(arrival.map_or(end, Arc::new)));
        if borrows {
            defined.wait()?;
        }
        Ok(DeviceBuffer::new(shape.clone(), copy, defined))
    }

    fn upload_to_host(&self, array: &HostArray) -> Result<DeviceBuffer> {
        let (shape, memory) = (array.shape(), allocate(&self.queue, array.shape(), UPLOADS_AHEAD)?);
        memory.busy().map_or(Ok(()), Fence::wait)?;
        // SAFETY: the memory has this size, and the device has finished with it.
        array.write(unsafe { slice::from_raw_parts_mut(host_pointer(memory.address()), shape.device_bytes()) })?;
        Ok(DeviceBuffer::new(shape.clone(), memory, Event::ready(())))
    }

    fn upload_bytes(&self, shape: &ArrayShape, bytes: &[u8]) -> Result<DeviceBuffer> {
        // SAFETY: `filled` gives memory of this size, in the stream's order.
        self.filled(shape, |stream, to| unsafe { self.queue.write(stream, to, &bytes[..shape.device_bytes()]) })
    }
}

impl<D: Device> TransferManager for GpuTransferManager<D> {
    fn allocate(&self, shape: &ArrayShape) -> Result<DeviceBuffer> {
        Ok(new_buffer(&self.queue, shape)?.0)
    }

    fn upload(&self, array: &HostArray) -> Result<DeviceBuffer> {
        let (shape, length) = (array.shape(), array.shape().device_bytes());
        if shape.memory == MemorySpace::Host {
            return self.upload_to_host(array);
        }
        if length <= CHUNK_BYTES {
            // SAFETY: `filled` gives memory of this size, in the stream's order.
            let write = |stream, to| unsafe { self.queue.write_with(stream, to, length, |pinned| array.write(pinned)) };
            return self.filled(shape, write);
        }
        if let Some(bytes) = array.device_form() {
            return self.upload_bytes(shape, bytes);
        }
        let mut block = HostBlock::new(length, || format!("an array {shape} on its way to {}", D::NAME))?;
        array.write(block.first_bytes(length))?;
        self.upload_bytes(shape, block.first_bytes(length))
    }

    fn download(&self, buffer: &DeviceBuffer) -> Result<Event<HostBytes>> {
        let (from, shape, length) =
            (memory(&self.queue, buffer)?.address(), buffer.shape(), buffer.shape().device_bytes());
        buffer.defined.wait()?;
        if shape.memory == MemorySpace::Host {
            // SAFETY: the buffer has this size and is defined, and no run overwrites one that is held.
            let bytes = unsafe { HostBytes::kept_by(buffer.hold(), slice::from_raw_parts(host_pointer(from), length)) };
            return Ok(Event::ready(bytes));
        }
        let mut block = HostBlock::new(length, || format!("an array {shape} from {}", D::NAME))?;
        let bytes: *mut [u8] = block.first_bytes(length);
        // SAFETY: the buffer has this size and is defined. The block's memory does not move with it, and is written
        // only before it is shared.
        unsafe {
            self.queue.read(Stream::Download, [(from, &mut *bytes)])?;
            Ok(Event::ready(HostBytes::kept_by(Arc::new(block), &*bytes)))
        }
    }

    fn copy(&self, buffer: &DeviceBuffer) -> Result<DeviceBuffer> {
        self.copied(buffer, buffer.shape())
    }

    fn relocate(&self, buffer: &DeviceBuffer, memory: MemorySpace) -> Result<DeviceBuffer> {
        match buffer.shape().memory == memory {
            true => Ok(buffer.clone()),
            false => self.copied(buffer, &buffer.shape().in_memory(memory)),
        }
    }

    fn open_feeds(&self) -> Feeds {
        Feeds::default()
    }
}
