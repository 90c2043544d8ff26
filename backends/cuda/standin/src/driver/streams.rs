//! Streams and events. There is no default stream, so none waits for another unless it is told to.

use super::queue::{Mark, Stream};
use super::work::Work;
use super::{Driver, Error, Handle, Out, Status, give};

impl Driver {
    fn event(&mut self, handle: Handle) -> Result<&mut Option<Mark>, Error> {
        self.find("event", |driver| &mut driver.events, handle)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<Handle>, _flags: u32) -> Status {
    give(out, Driver::in_context()?.create(|driver| &mut driver.streams, Stream::default()))
}

/// The stream's work still runs when something waits for it.
#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    driver.stream(stream)?.destroyed = true;
    driver.forget_idle_streams();
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    Driver::in_context()?.finish_stream(stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    let mut driver = Driver::in_context()?;
    let work = driver.event(event)?.map_or(Work::Nothing, Work::Wait);
    driver.enqueue(stream, work).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<Handle>, _flags: u32) -> Status {
    give(out, Driver::in_context()?.create(|driver| &mut driver.events, None))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    Driver::in_context()?.destroy("event", |driver| &mut driver.events, event).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    *driver.event(event)? = Some(driver.enqueue(stream, Work::Nothing)?);
    Ok(())
}

fn await_event(event: Handle, wait: fn(&mut Driver, Mark) -> Status) -> Status {
    let mut driver = Driver::in_context()?;
    let recorded = *driver.event(event)?;
    recorded.map_or(Ok(()), |mark| wait(&mut driver, mark))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    await_event(event, Driver::finish)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    await_event(event, Driver::poll)
}
