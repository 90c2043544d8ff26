//! Ctrl-C. A run occupies its caller's thread, so an interpreter cannot act on a signal until the run has ended.
//!
//! A host that asks for it gets a handler of SIGINT in front of its own, which cancels the run on its main thread.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;
use std::{mem, ptr};

use xlift::RunOptions;

/// The host may replace our handler at any time, as a notebook does for each cell. Finding out takes a system call, so
/// runs that follow each other closely do not all make it.
const MICROSECONDS_BETWEEN_CHECKS: u64 = 500;

struct Host {
    main_thread: usize,
    is_stopped_by_signal: extern "C" fn() -> bool,
    /// Those of every run on the main thread.
    options: RunOptions,
    /// The host's own handler, and the only one that ours goes in front of. One that came later might call ours in turn.
    handler: OnceLock<libc::sighandler_t>,
    is_running: AtomicBool,
    origin: Instant,
    next_check: AtomicU64,
}

static HOST: OnceLock<Host> = OnceLock::new();

/// Makes SIGINT cancel the runs on the thread with this `pthread_t`.
///
/// Whenever the host has set a handler since, `is_stopped_by_signal` is asked on that thread whether the handler
/// abandons the work under way. If it does not, as when it only notes that it is time to save and quit, runs finish.
#[unsafe(no_mangle)]
pub extern "C" fn XliftCancelOnInterrupt(main_thread: usize, is_stopped_by_signal: extern "C" fn() -> bool) {
    HOST.get_or_init(|| Host {
        main_thread,
        is_stopped_by_signal,
        options: RunOptions::default(),
        handler: OnceLock::new(),
        is_running: AtomicBool::new(false),
        origin: Instant::now(),
        next_check: AtomicU64::new(0),
    });
}

extern "C" fn on_signal(signal: c_int) {
    if let Some(host) = HOST.get()
        && let Some(&handler) = host.handler.get()
    {
        host.flag().store(true, Relaxed);
        // SAFETY: `sigaction` gave it as the address of a handler that takes only the signal.
        unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal) };
    }
}

impl Host {
    /// A signal handler may take no lock, so it sets this rather than call `cancel`.
    fn flag(&self) -> &AtomicBool {
        // SAFETY: the flag lives as long as its handle.
        unsafe { &*self.options.cancel.flag() }
    }

    fn keep_handler_in_front(&self) {
        let now = self.origin.elapsed().as_micros() as u64;
        if now < self.next_check.load(Relaxed) {
            return;
        }
        self.next_check.store(now + MICROSECONDS_BETWEEN_CHECKS, Relaxed);
        let ours = on_signal as extern "C" fn(c_int) as usize;
        // SAFETY: all zeros are a valid action, and the call only writes the present one there.
        let mut action = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGINT, ptr::null(), &mut action);
            action
        };
        let theirs = mem::replace(&mut action.sa_sigaction, ours);
        let is_plain_handler =
            action.sa_flags & libc::SA_SIGINFO == 0 && ![ours, libc::SIG_DFL, libc::SIG_IGN].contains(&theirs);
        if is_plain_handler && (self.is_stopped_by_signal)() && theirs == *self.handler.get_or_init(|| theirs) {
            // SAFETY: our handler takes only the signal, as the flags say, and neither locks nor allocates.
            unsafe { libc::sigaction(libc::SIGINT, &action, ptr::null_mut()) };
        }
    }
}

/// Watches for the signal during one run, if that is on the host's main thread.
pub struct Watch {
    host: Option<&'static Host>,
    /// Whether a callback of another run started this one.
    is_nested: bool,
}

impl Watch {
    pub fn start() -> Self {
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::pthread_self() } as usize;
        let host = HOST.get().filter(|host| host.main_thread == thread);
        let is_nested = host.is_some_and(|host| host.is_running.swap(true, Relaxed));
        if let Some(host) = host.filter(|_| !is_nested) {
            host.keep_handler_in_front();
            host.flag().store(false, Relaxed);
        }
        Self { host, is_nested }
    }

    /// The options for the run.
    pub fn options(&self) -> &'static RunOptions {
        static UNWATCHED: LazyLock<RunOptions> = LazyLock::new(RunOptions::default);
        self.host.map_or_else(|| &*UNWATCHED, |host| &host.options)
    }

    /// Whether the signal came. If so it comes again, since the host may have spent it on failing a callback.
    pub fn repeat_signal(&self) -> bool {
        let came = self.host.is_some_and(|host| host.flag().load(Relaxed));
        if came {
            // SAFETY: it has no preconditions.
            unsafe { libc::raise(libc::SIGINT) };
        }
        came
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.host.inspect(|host| host.is_running.store(self.is_nested, Relaxed));
    }
}
