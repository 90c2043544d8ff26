//! `PJRT_Event`.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, OnceLock};
use std::{ptr, thread};

use crate::abi::{Action, Destroy, Owned, Query, Ref, structs};
use crate::error::{Error, Result};
use crate::lock;

pub enum Event {
    Work(xlift::Event),
    Release(Arc<Release>),
}

/// Stands for all work that has succeeded already, so that most calls allocate no event.
static SUCCESS: Event = Event::Work(xlift::Event::ready(()));

/// The moment at which a buffer stops using the caller's memory. No thread waits for it, as it may never come.
#[derive(Default)]
pub struct Release {
    happened: OnceLock<()>,
    listeners: Mutex<Vec<Listener>>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Listener {
    function: extern "C" fn(Owned<Error>, Ref<c_void>),
    state: Ref<c_void>,
}

impl Listener {
    fn tell(self, outcome: Result) {
        (self.function)(Error::status(outcome), self.state);
    }
}

impl Release {
    pub fn announce(&self) {
        self.happened.get_or_init(|| ());
        let listeners = std::mem::take(&mut *lock(&self.listeners));
        listeners.into_iter().for_each(|listener| listener.tell(Ok(())));
    }
}

impl Event {
    pub fn success() -> Ref<Self> {
        Ref::to(&SUCCESS)
    }

    pub fn of(work: &xlift::Event) -> Ref<Self> {
        if let Some(Ok(())) = work.poll() { Self::success() } else { Self::Work(work.clone()).hand_over() }
    }

    /// A pointer for the caller to [`destroy`].
    pub fn hand_over(self) -> Ref<Self> {
        Ref::to(Owned::new(self).as_ptr())
    }

    fn is_ready(&self) -> bool {
        match self {
            Self::Work(work) => work.poll().is_some(),
            Self::Release(release) => release.happened.get().is_some(),
        }
    }

    fn wait(&self) -> Result {
        match self {
            Self::Work(work) => work.wait()?,
            Self::Release(release) => *release.happened.wait(),
        }
        Ok(())
    }
}

structs! {
    struct OnReady { event: Ref<Event>, listener: Listener }
}

pub fn destroy(args: &mut Destroy<Event>) -> Result {
    if ptr::eq(args.subject.as_ptr(), &SUCCESS) { Ok(()) } else { crate::abi::destroy(args) }
}

pub fn is_ready(args: &mut Query<Event, bool>) -> Result {
    args.reply(Event::is_ready)
}

pub fn wait(args: &mut Action<Event>) -> Result {
    args.subject.get()?.wait()
}

pub fn on_ready(args: &mut OnReady) -> Result {
    let (event, listener) = (args.event.get()?, args.listener);
    match event {
        Event::Work(work) if !event.is_ready() => {
            let work = Event::Work(work.clone());
            thread::spawn(move || listener.tell(work.wait()));
        }
        Event::Work(_) => listener.tell(event.wait()),
        Event::Release(release) => {
            lock(&release.listeners).push(listener);
            if event.is_ready() {
                release.announce();
            }
        }
    }
    Ok(())
}
