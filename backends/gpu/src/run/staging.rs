//! Copies between the host and the device, through pinned memory. A large one goes in chunks, so that the host fills or
//! empties one while the device moves another.

use std::collections::VecDeque;
use std::sync::Arc;

use xlift_hlo::{Error, Result};

use super::pool::Block;
use super::queue::Queue;
use super::{Address, Device, Fence, Stream};

pub const CHUNK_BYTES: usize = 4 << 20;
/// The most bytes, and the most blocks, of one size that are under way before the host waits for one.
const WINDOW_BYTES: usize = 4 * CHUNK_BYTES;
const WINDOW_BLOCKS: usize = 64;

/// Pinned memory, which goes back to its pool when dropped.
struct Staged<'a, D: Device> {
    block: Option<Block<D::Pinned, D::Fence>>,
    queue: &'a Queue<D>,
}

impl<'a, D: Device> Staged<'a, D> {
    fn new(queue: &'a Queue<D>, bytes: usize) -> Result<Self> {
        let spare = (WINDOW_BYTES / bytes).min(WINDOW_BLOCKS);
        let block = queue.staging.take(bytes, spare, |capacity| queue.device.allocate_pinned(capacity))?;
        let purpose = || format!("pinned memory for a transfer on {}", D::NAME);
        Ok(Self { block: Some(block.ok_or_else(|| Error::OutOfMemory { bytes, purpose: purpose() })?), queue })
    }

    fn block(&mut self) -> &mut Block<D::Pinned, D::Fence> {
        self.block.as_mut().expect("it is there until the value is dropped")
    }

    /// The first bytes, once the device has finished with them.
    fn bytes(&mut self, length: usize) -> Result<&mut [u8]> {
        let block = self.block();
        block.busy.take().map_or(Ok(()), |fence| fence.wait())?;
        Ok(&mut block.memory.as_mut()[..length])
    }

    /// Notes that the device uses the memory until a stream gets to where it now ends.
    fn hand_to(&mut self, stream: Stream) -> Result<()> {
        self.block().busy = Some(Arc::new(self.queue.device.fence(stream)?));
        Ok(())
    }
}

impl<D: Device> Drop for Staged<'_, D> {
    fn drop(&mut self) {
        self.block.take().into_iter().for_each(|block| self.queue.staging.put(block));
    }
}

impl<D: Device> Queue<D> {
    /// Queues a copy to the device of the bytes that `fill` writes.
    ///
    /// # Safety
    /// `to` has room for them, and the stream's order keeps other work off it.
    pub(super) unsafe fn write_with(
        &self,
        stream: Stream,
        to: Address,
        length: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        if length == 0 {
            return Ok(());
        }
        let mut staged = Staged::new(self, length)?;
        let bytes = staged.bytes(length)?;
        fill(bytes)?;
        // SAFETY: the bytes are pinned, and the next line keeps them as they are until the copy has ended.
        unsafe { self.device.upload(stream, bytes, to) }?;
        staged.hand_to(stream)
    }

    /// Queues a copy to the device.
    ///
    /// # Safety
    /// As for [`write_with`](Self::write_with).
    pub(super) unsafe fn write(&self, stream: Stream, to: Address, bytes: &[u8]) -> Result<()> {
        bytes.chunks(CHUNK_BYTES).enumerate().try_for_each(|(number, chunk)| {
            let fill = |staged: &mut [u8]| {
                staged.copy_from_slice(chunk);
                Ok(())
            };
            // SAFETY: as the caller promises.
            unsafe { self.write_with(stream, to + number * CHUNK_BYTES, chunk.len(), fill) }
        })
    }

    /// Fills each slice from its address, after the work that a stream has been given.
    ///
    /// # Safety
    /// Each address has that many bytes, which no other stream is writing.
    pub(super) unsafe fn read<'a>(
        &self,
        stream: Stream,
        arrays: impl IntoIterator<Item = (Address, &'a mut [u8])>,
    ) -> Result<()> {
        let finish = |(mut staged, chunk): (Staged<D>, &mut [u8])| {
            staged.bytes(chunk.len()).map(|bytes| chunk.copy_from_slice(bytes))
        };
        let (mut started, mut under_way) = (VecDeque::new(), 0);
        for (from, bytes) in arrays {
            for (number, chunk) in bytes.chunks_mut(CHUNK_BYTES).enumerate() {
                let mut staged = Staged::new(self, chunk.len())?;
                // SAFETY: the bytes are pinned, and the next line keeps the host off them until the copy has ended.
                unsafe { self.device.download(stream, from + number * CHUNK_BYTES, staged.bytes(chunk.len())?) }?;
                staged.hand_to(stream)?;
                under_way += chunk.len();
                started.push_back((staged, chunk));
                let is_full = under_way >= WINDOW_BYTES || started.len() >= WINDOW_BLOCKS;
                if let Some(oldest) = started.pop_front_if(|_| is_full) {
                    under_way -= oldest.1.len();
                    finish(oldest)?;
                }
            }
        }
        started.into_iter().try_for_each(finish)
    }
}
