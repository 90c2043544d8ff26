//! Streams, events and host functions.

use super::graphs::Capture;
use super::queue::{DEFAULT_STREAM, Mark, Stream};
use super::work::Work;
use super::{Driver, Error, Handle, Locked, Out, Status, give};

const NON_BLOCKING: u32 = 1;

/// What an event stood for when it was last recorded.
#[derive(Clone)]
pub enum Event {
    Unrecorded,
    At(Mark),
    Captured(Capture),
}

impl Driver {
    fn event(&mut self, handle: Handle) -> Result<&mut Event, Error> {
        self.find("event", |driver| &mut driver.events, handle)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<Handle>, flags: u32) -> Status {
    let mut stream = Stream::default();
    stream.blocking = flags & NON_BLOCKING == 0;
    give(out, Locked::in_context()?.create(|driver| &mut driver.streams, stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(out: Out<Handle>, flags: u32, _priority: i32) -> Status {
    cuStreamCreate(out, flags)
}

/// The stream's work still runs when something waits for it.
#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    if stream <= DEFAULT_STREAM {
        return Err(Error::INVALID_HANDLE);
    }
    driver.stream(stream)?.destroyed = true;
    driver.forget_idle_streams();
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    Locked::in_context()?.finish_stream(stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    driver.refuse_capture(stream)?;
    let end = driver.end_of(stream.max(DEFAULT_STREAM));
    driver.poll(end)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    let mut driver = Locked::in_context()?;
    let capturing = driver.stream(stream)?.capture.is_some();
    match driver.event(event)?.clone() {
        Event::Unrecorded => Ok(()),
        Event::At(_) if capturing => Err(driver.invalidate_capture(stream, Error::STREAM_CAPTURE_ISOLATION)),
        Event::At(mark) => driver.submit(stream, Work::Wait(mark)),
        Event::Captured(capture) => driver.join_capture(stream, capture),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    function: Option<unsafe extern "C" fn(usize)>,
    argument: usize,
) -> Status {
    Locked::in_context()?.submit(stream, Work::Host { function: function.ok_or(Error::INVALID_VALUE)?, argument })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<Handle>, _flags: u32) -> Status {
    give(out, Locked::in_context()?.create(|driver| &mut driver.events, Event::Unrecorded))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    Locked::in_context()?.destroy("event", |driver| &mut driver.events, event).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    let mut driver = Locked::in_context()?;
    *driver.event(event)? = match driver.stream(stream)?.capture.clone() {
        Some(capture) => Event::Captured(capture),
        None => Event::At(driver.enqueue(stream, Work::Nothing)?),
    };
    Ok(())
}

fn await_event(event: Handle, wait: fn(&mut Locked, Mark) -> Status) -> Status {
    let mut driver = Locked::in_context()?;
    match *driver.event(event)? {
        Event::Unrecorded => Ok(()),
        Event::At(mark) => wait(&mut driver, mark),
        Event::Captured(_) => Err(Error::CAPTURED_EVENT),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    await_event(event, Locked::finish)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    await_event(event, Locked::poll)
}
