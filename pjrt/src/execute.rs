//! `PJRT_LoadedExecutable_Execute`, which runs a program on the calling thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;
use xlift::{HostChannels, Run, RunOptions};

use crate::abi::{List, Out, Owned, Ref, structs};
use crate::buffer::Buffer;
use crate::channels::{Callbacks, Receiver, Sender};
use crate::element::BufferType;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::executable::{Compiled, Executable};
use crate::interrupt;

/// A run with up to this many arguments keeps its list of them on the stack.
const INLINE_ARGUMENTS: usize = 4;

structs! {
    /// The two lists of callbacks have an entry for each device.
    struct Options {
        senders: Ref<Ref<Sender>>, receivers: Ref<Ref<Receiver>>, sender_count: usize, receiver_count: usize,
        _launch_id: i32, kept_arguments: List<usize>,
    }
    /// So have the arguments, the results and the events.
    struct Execute {
        executable: Ref<Executable>, options: Ref<Options>, arguments: Ref<Ref<Ref<Buffer>>>, device_count: usize,
        argument_count: usize, results: Ref<*mut Owned<Buffer>>, done: Option<&'static mut Out<Ref<Event>>>,
    }
}

impl Options {
    fn host_channels(&self) -> Option<Arc<dyn HostChannels>> {
        fn of_device<T>(lists: Ref<Ref<T>>, count: usize) -> List<T> {
            if count == 0 { List::EMPTY } else { List::new(lists.optional().copied().unwrap_or(Ref::NULL), count) }
        }
        let senders = of_device(self.senders, self.sender_count);
        let receivers = of_device(self.receivers, self.receiver_count);
        (self.sender_count > 0 || self.receiver_count > 0).then(|| Arc::new(Callbacks { senders, receivers }) as _)
    }
}

pub fn execute(args: &mut Execute) -> Result {
    let (executable, options) = (args.executable.get()?, args.options.checked()?);
    if executable.is_deleted.load(Ordering::Relaxed) {
        return Err(Error::invalid("the executable has been deleted"));
    }
    if args.device_count != 1 {
        return Err(Error::invalid(format!("xlift runs a program on one device, not {}", args.device_count)));
    }
    let arguments =
        List::new(if args.argument_count == 0 { Ref::NULL } else { *args.arguments.get()? }, args.argument_count);
    let slots = *args.results.get()?;
    let Run { results, done } = run(executable, arguments.items(), options)?;

    let (client, mut arrays) = (executable.client.get()?, results.into_iter());
    for (number, (&element, &memory)) in executable.results.types.iter().zip(&executable.results.memories).enumerate() {
        let array = if element == BufferType::TOKEN { None } else { arrays.next() };
        let buffer = Buffer::new(array.map_or_else(|| Buffer::token(client), Ok)?, client.memory(memory));
        // SAFETY: the API has the caller make room for each of the executable's results, and this is one of them.
        unsafe { slots.add(number).write(buffer) };
    }
    if let Some(event) = &mut args.done {
        event.set(Event::of(&done));
    }
    Ok(())
}

fn run(executable: &Compiled, arguments: &[Ref<Buffer>], options: &Options) -> Result<Run> {
    let types = &executable.parameters.types;
    if arguments.len() != types.len() {
        let (code, taken, given) = (&executable.code, types.len(), arguments.len());
        return Err(Error::invalid(format!("{code:?} takes {taken} arguments, but was given {given}")));
    }
    let mut inputs = SmallVec::<[Input; INLINE_ARGUMENTS]>::with_capacity(arguments.len());
    for (number, argument) in arguments.iter().enumerate().filter(|&(number, _)| types[number] != BufferType::TOKEN) {
        let buffer = argument.get()?;
        inputs.push(Input { number, buffer, array: buffer.array()?, is_donated: false });
    }
    // Every input has its share by now, so a buffer that is passed twice is copied rather than overwritten.
    for alias in executable.code.aliases() {
        let input = &mut inputs[alias.parameter];
        if !options.kept_arguments.items().contains(&input.number) {
            input.is_donated = true;
            input.buffer.replace(None);
        }
    }

    let given = inputs.iter_mut().map(Input::argument);
    let outcome = match options.host_channels() {
        None if executable.is_brief => {
            executable.code.run_donating(given).map(|results| Run { results, done: xlift::Event::ready(()) })
        }
        channels => run_watched(&executable.code, given, channels),
    };
    // A run that was refused has taken nothing.
    for input in inputs.iter().filter(|input| input.is_donated && !input.array.is_donated()) {
        input.buffer.replace(Some(input.array.clone()));
    }
    Ok(outcome?)
}

/// Starts a run that Ctrl-C can stop.
fn run_watched<'a>(
    code: &xlift::Executable,
    arguments: impl Iterator<Item = xlift::Argument<'a>>,
    host_channels: Option<Arc<dyn HostChannels>>,
) -> xlift::Result<Run> {
    let watch = interrupt::Watch::start();
    let run = code.launch_with(arguments, &RunOptions { host_channels, ..watch.options().clone() })?;
    match run.done.poll() {
        // An interrupted run fails only in its events, so that the caller goes on to act on the signal.
        Some(Err(error)) if !watch.repeat_signal() => Err(error.clone()),
        _ => Ok(run),
    }
}

/// An argument that is an array.
struct Input<'a> {
    /// Its position among all the arguments.
    number: usize,
    buffer: &'a Buffer,
    array: xlift::Buffer,
    is_donated: bool,
}

impl Input<'_> {
    fn argument(&mut self) -> xlift::Argument<'_> {
        if self.is_donated { self.array.donate() } else { self.array.lend() }
    }
}
