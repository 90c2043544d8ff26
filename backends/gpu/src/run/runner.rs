//! Stepping through a script. The host waits only to read a predicate, a branch's index or a host call's arguments, or
//! to copy within its own memory.

use rustc_hash::FxHashMap;
use xlift_codegen::RunContext;
use xlift_codegen::plan::{BufferId, HostCall};
use xlift_hlo::{ArrayShape, Error, Outside, Result};
use xlift_transfer::HostBlock;

use super::queue::Queue;
use super::script::{Loop, Node, Swap, Test, Transfer};
use super::{Address, Device, Fence, Stream, Work};

/// The host stays between one and two times this many iterations ahead of the device. The device then never runs dry,
/// and has little left to do when a run is cancelled.
const ITERATIONS_AHEAD: u64 = 8;

/// The state of one run.
pub struct Runner<'a, D: Device> {
    queue: &'a Queue<D>,
    context: &'a RunContext,
    slots: Vec<Address>,
    /// The end of each transfer that is under way, by the slot that it writes.
    arrivals: FxHashMap<usize, D::Fence>,
}

impl<'a, D: Device> Runner<'a, D> {
    /// Queues a whole script.
    ///
    /// # Safety
    /// `slots` holds the memory that the script's plan asks for. What it writes belongs to this run alone.
    pub unsafe fn run(
        queue: &'a Queue<D>,
        context: &'a RunContext,
        slots: Vec<Address>,
        script: &[Node<D>],
    ) -> Result<()> {
        let mut runner = Self { queue, context, slots, arrivals: FxHashMap::default() };
        let outcome = runner.perform(script, 0);
        // A run that stops early frees its memory too, so the compute stream must follow what it left under way.
        let mut arrivals = runner.arrivals.values();
        outcome.and(arrivals.try_for_each(|arrival| queue.device.follow(Stream::Compute, arrival)))
    }

    /// `trip` counts the iterations of the innermost loop.
    fn perform(&mut self, nodes: &[Node<D>], trip: u64) -> Result<()> {
        nodes.iter().try_for_each(|node| match node {
            // SAFETY: the slots are this run's.
            Node::Sequence(sequence) => unsafe { sequence.submit(self.queue, &self.slots) },
            Node::Host(call) => self.call_host(call),
            Node::Transfer(transfer) => self.start(transfer, trip),
            Node::Await(slot) => {
                self.arrivals.remove(slot).map_or(Ok(()), |arrival| self.queue.device.follow(Stream::Compute, &arrival))
            }
            Node::Loop(repeat) => self.repeat(repeat),
            Node::Branch(index, branches) => {
                let index = u32::from_le_bytes(self.read(*index)?) as usize;
                self.perform(&branches[index.min(branches.len() - 1)], trip)
            }
        })
    }

    fn start(&mut self, Transfer { ends, bytes, rows }: &Transfer, trip: u64) -> Result<()> {
        let mut places = ends.map(|(slot, space)| (self.slots[slot], space));
        if let Some(rows) = rows {
            let Some(row) = rows.at(trip) else { return Ok(()) };
            places[usize::from(rows.is_store)].0.offset += row * rows.bytes;
        }
        // SAFETY: the slots are this run's, and the plan keeps other steps off them until the transfer is awaited.
        let arrival = unsafe { self.queue.start_copy(places, *bytes, |stream| self.queue.follow_compute(stream)) }?;
        self.arrivals.extend(arrival.map(|arrival| (ends[1].0, arrival)));
        Ok(())
    }

    fn repeat(&mut self, Loop { test, body, swaps }: &Loop<D>) -> Result<()> {
        let (mut trips, mut behind) = (0, None);
        while self.continues(test, trips)? {
            if self.context.is_cancelled() {
                return Err(Error::Cancelled);
            }
            self.perform(body, trips)?;
            self.swap(swaps);
            trips += 1;
            if matches!(test, Test::Count(_)) && trips % ITERATIONS_AHEAD == 0 {
                behind.replace(self.queue.fence()?).map_or(Ok(()), |fence| fence.wait())?;
            }
        }
        // What follows the loop expects the state at its first address, which may be a result's.
        if trips % 2 == 1 {
            self.swap(swaps);
            for &Swap { state, next, bytes } in swaps {
                // SAFETY: the two buffers have this size, and are live together.
                unsafe { self.queue.device.submit(&Work::Copy(bytes), &[self.slots[next], self.slots[state]]) }?;
            }
        }
        Ok(())
    }

    fn continues(&mut self, test: &Test<D>, trips: u64) -> Result<bool> {
        match test {
            Test::Count(count) => Ok(trips < *count),
            Test::Predicate(condition, predicate) => {
                self.perform(condition, trips)?;
                Ok(self.read(*predicate)? != [0])
            }
        }
    }

    fn swap(&mut self, swaps: &[Swap]) {
        swaps.iter().for_each(|swap| self.slots.swap(swap.state, swap.next));
    }

    fn read<const N: usize>(&self, scalar: BufferId) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        // SAFETY: the plan gives a predicate one byte, and an index four.
        unsafe { self.queue.read(Stream::Compute, [(self.slots[scalar.index()], &mut bytes[..])]) }?;
        Ok(bytes)
    }

    /// Copies the arguments of a call to the host.
    fn read_arguments(&self, call: &HostCall) -> Result<Vec<HostBlock>> {
        let block = |(_, shape): &(_, ArrayShape)| {
            HostBlock::new(shape.device_bytes(), || format!("an argument {shape} of a host call"))
        };
        let mut blocks = call.arguments.iter().map(block).collect::<Result<Vec<_>>>()?;
        let addresses = call.buffers().map(|buffer| self.slots[buffer.index()]);
        // SAFETY: each buffer holds an array of its argument's shape.
        unsafe { self.queue.read(Stream::Compute, addresses.zip(argument_bytes(call, &mut blocks))) }?;
        Ok(blocks)
    }

    fn call_host(&self, call: &HostCall) -> Result<()> {
        let mut blocks = self.read_arguments(call);
        let arguments = blocks.as_mut().map(|blocks| argument_bytes(call, blocks).map(|bytes| &*bytes));
        call.perform(self.context, arguments.map_err(|error| error.clone()), |number, bytes| {
            let (buffer, shape) = &call.results[number];
            if bytes.len() != shape.device_bytes() {
                return Err(Error::Internal(format!("the host gave {} bytes for {shape}", bytes.len())));
            }
            // SAFETY: the buffer is this run's, and has this size.
            unsafe { self.queue.write(Stream::Compute, self.slots[buffer.index()], bytes) }
        })
    }
}

fn argument_bytes<'a>(call: &HostCall, blocks: &'a mut [HostBlock]) -> impl Iterator<Item = &'a mut [u8]> {
    blocks.iter_mut().zip(&call.arguments).map(|(block, (_, shape))| block.first_bytes(shape.device_bytes()))
}
