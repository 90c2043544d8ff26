//! The caller's end of host transfers: its send and receive callbacks, and `PJRT_CopyToDeviceStream`.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};

use xlift::{ArrayShape, HostChannels, HostResult, Literal};

use crate::abi::{List, Out, Owned, Query, Ref, Text, structs};
use crate::error::{Code, Error, Result};
use crate::event::Event;
use crate::lock;

/// Bytes whose receiver calls the deleter.
#[repr(C)]
pub struct Chunk {
    bytes: List<u8>,
    deleter: Option<extern "C" fn(*const u8, *mut c_void)>,
    owner: *mut c_void,
}

type MakeError = extern "C" fn(Code, Ref<u8>, usize) -> Owned<Error>;

#[repr(C)]
pub struct Callback<F> {
    channel: i64,
    state: Ref<c_void>,
    function: F,
}

pub type Sender = Callback<extern "C" fn(&mut Chunk, &MakeError, usize, bool, Ref<c_void>) -> Owned<Error>>;
pub type Receiver = Callback<extern "C" fn(Owned<Stream>, Ref<c_void>)>;

/// The callbacks of one run.
pub struct Callbacks {
    pub senders: List<Sender>,
    pub receivers: List<Receiver>,
}

fn find<F>(callbacks: &List<Callback<F>>, channel: i64) -> HostResult<&Callback<F>> {
    Ok(callbacks.items().iter().find(|callback| callback.channel == channel).ok_or("the run has no such callback")?)
}

impl HostChannels for Callbacks {
    fn on_send(&self, channel: i64, arrays: &[Literal]) -> HostResult<()> {
        extern "C" fn make_error(code: Code, message: Ref<u8>, length: usize) -> Owned<Error> {
            Error::new(code, Text::new(message, length).to_text()).into()
        }
        extern "C" fn free(_: *const u8, owner: *mut c_void) {
            // SAFETY: it is the box that was made for this chunk, whose deleter is called once.
            drop(unsafe { Box::from_raw(owner.cast::<Literal>()) });
        }
        let sender = find(&self.senders, channel)?;
        arrays.iter().try_for_each(|array| {
            let owner = Box::into_raw(Box::new(array.clone()));
            // SAFETY: the box is alive until the chunk is deleted.
            let bytes = unsafe { &*owner }.bytes();
            let mut chunk = Chunk { bytes: List::of(bytes), deleter: Some(free), owner: owner.cast() };
            let mut status = (sender.function)(&mut chunk, &(make_error as MakeError), bytes.len(), true, sender.state);
            status.take().map_or(Ok(()), |error| Err(error.message.into()))
        })
    }

    fn on_recv(&self, channel: i64, shapes: &[&ArrayShape]) -> HostResult {
        let receiver = find(&self.receivers, channel)?;
        let receive = |&shape: &&ArrayShape| -> HostResult<Literal> {
            let (full, wait) = mpsc::sync_channel(1);
            let size = shape.elements() * shape.element.host_bytes();
            let stream = Stream { shape: shape.clone(), size, progress: Mutex::default(), full };
            (receiver.function)(Owned::new(stream), receiver.state);
            if size == 0 {
                return Ok(Literal::from_bytes(shape.clone(), &[])?);
            }
            Ok(wait.recv().map_err(|_| format!("its stream was destroyed before it held all of {shape}"))??)
        };
        shapes.iter().map(receive).collect()
    }
}

/// Collects the bytes of an array that a run is waiting for. Any thread may add to it.
pub struct Stream {
    shape: ArrayShape,
    size: usize,
    progress: Mutex<Progress>,
    full: SyncSender<xlift::Result<Literal>>,
}

#[derive(Default)]
struct Progress {
    received: usize,
    /// Stays empty for an array that comes in one chunk.
    pieces: Vec<u8>,
}

impl Stream {
    fn add(&self, chunk: &[u8]) -> Result {
        let mut progress = lock(&self.progress);
        if chunk.len() > self.size - progress.received {
            return Err(Error::invalid(format!(
                "a chunk of {} bytes goes past the end of {}",
                chunk.len(),
                self.shape
            )));
        }
        progress.received += chunk.len();
        let is_whole = chunk.len() == self.size;
        if !is_whole {
            progress.pieces.extend_from_slice(chunk);
        }
        if progress.received == self.size && !chunk.is_empty() {
            let array = Literal::from_bytes(self.shape.clone(), if is_whole { chunk } else { &progress.pieces });
            self.full.send(array).map_err(|_| Error::new(Code::CANCELLED, "the run no longer waits for the array"))?;
        }
        Ok(())
    }
}

structs! {
    struct AddChunk { stream: Ref<Stream>, chunk: Ref<Chunk>, done: Out<Ref<Event>> }
}

pub fn add_chunk(args: &mut AddChunk) -> Result {
    let chunk = args.chunk.get()?;
    let added = args.stream.get().and_then(|stream| stream.add(chunk.bytes.items()));
    chunk.deleter.inspect(|delete| delete(chunk.bytes.first.as_ptr(), chunk.owner));
    added.map(|()| args.done.set(Event::success()))
}

pub fn total_bytes(args: &mut Query<Stream, usize>) -> Result {
    args.reply(|stream| stream.size)
}

pub fn granule_size(args: &mut Query<Stream, usize>) -> Result {
    args.reply(|_| 1)
}

pub fn current_bytes(args: &mut Query<Stream, usize>) -> Result {
    args.reply(|stream| lock(&stream.progress).received)
}
