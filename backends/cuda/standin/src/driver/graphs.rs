//! Graphs: capturing the work of one stream, and launching it again.

use super::work::Work;
use super::{Driver, Error, Handle, Out, Status, give};

/// The work that a stream has been given since its capture began.
#[derive(Default)]
pub struct Capture {
    work: Vec<Work>,
    invalidated: bool,
}

impl Capture {
    pub fn add(&mut self, work: Work) -> Status {
        self.work.push(work);
        if self.invalidated { Err(Error::STREAM_CAPTURE_INVALIDATED) } else { Ok(()) }
    }
}

impl Driver {
    /// Fails if a stream is capturing, and then spoils its capture.
    pub(super) fn refuse_capture(&mut self, stream: Handle) -> Status {
        let Some(capture) = &mut self.stream(stream)?.capture else { return Ok(()) };
        capture.invalidated = true;
        let cause = format!("a call on the stream {stream:#x} that its capture does not allow");
        Err(self.report(Error::STREAM_CAPTURE_UNSUPPORTED, cause))
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: u32) -> Status {
    let mut driver = Driver::in_context()?;
    let capture = &mut driver.stream(stream)?.capture;
    if capture.is_some() {
        return Err(Error::ILLEGAL_STATE);
    }
    *capture = Some(Capture::default());
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, out: Out<Handle>) -> Status {
    let mut driver = Driver::in_context()?;
    let Capture { work, invalidated } = driver.stream(stream)?.capture.take().ok_or(Error::ILLEGAL_STATE)?;
    if invalidated {
        return give(out, 0).and(Err(Error::STREAM_CAPTURE_INVALIDATED));
    }
    give(out, driver.create(|driver| &mut driver.graphs, work))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    Driver::initialised()?.destroy("graph", |driver| &mut driver.graphs, graph).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, _flags: u64) -> Status {
    let mut driver = Driver::in_context()?;
    let instance = driver.find("graph", |driver| &mut driver.graphs, graph)?.clone();
    give(out, driver.create(|driver| &mut driver.instances, instance))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(instance: Handle) -> Status {
    Driver::initialised()?.destroy("executable graph", |driver| &mut driver.instances, instance).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(instance: Handle, stream: Handle) -> Status {
    let mut driver = Driver::in_context()?;
    let work = driver.find("executable graph", |driver| &mut driver.instances, instance)?.clone();
    work.into_iter().try_for_each(|work| driver.enqueue(stream, work).map(drop))
}
