//! What compiled code calls in Rust. Every call goes through one entry, never unwinds, and may fail.

use std::cell::Cell;
use std::slice;
use std::sync::{Arc, OnceLock};

use xlift_codegen::plan::HostCall;
use xlift_codegen::{Fork, RunContext, catch_panic, factorize};
use xlift_hlo::composed::Factorization;
use xlift_hlo::{Error, Op, Outside, Result};
use xlift_transfer::Partition;

use crate::library::{Comparator, Routine};
use crate::link::Image;
use crate::loops::Entry;
use crate::threads::Team;

/// The status of a run that saw its cancel flag.
pub const CANCELLED: u32 = 1;
/// The status of a run whose [`Run`] holds the error.
const FAILED: u32 = 2;
/// The bytes that one task of a copy moves.
const COPY_BYTES: usize = 256 << 10;

/// A step that needs Rust.
pub enum Service {
    /// Shares the tiles of a kernel out in this many tasks, or else one for each thread.
    Parallel { procedure: usize, tiles: usize, tasks: Option<usize>, scratch: Partition },
    /// See [`Iterations`].
    Iterations(Iterations),
    /// Runs a routine on this many buffers, perhaps with the procedure of a comparator.
    Library { routine: Arc<Routine>, buffers: usize, comparator: Option<usize> },
    /// Copies the first buffer to the second.
    Copy { bytes: usize },
    /// Calls the host, on the thread that started the run.
    Host(HostCall),
}

/// Shares out the iterations of a loop. Its procedure takes the table, a thread's memory, a [`Run`] and an iteration.
pub struct Iterations {
    pub procedure: usize,
    pub trips: u64,
    pub tasks: usize,
    /// See [`Independent::period`](xlift_codegen::plan::Independent::period).
    pub period: Option<u64>,
    pub scratch: Partition,
    /// The scratch that the routines of an iteration take besides.
    pub task_bytes: usize,
}

/// The state of one run.
#[repr(C)]
pub struct Run<'a> {
    /// First, where compiled code finds it.
    entry: Entry,
    services: &'a [Service],
    image: &'a Image,
    team: &'a Team,
    context: &'a RunContext,
    error: Cell<Option<Box<Error>>>,
}

/// The addresses of a step's buffers.
#[derive(Clone, Copy)]
struct Table(*const *mut u8);

// SAFETY: the table is only read, and the tasks of a step write different parts of its buffers.
unsafe impl Sync for Table {}

impl Table {
    fn as_ptr(&self) -> *const *mut u8 {
        self.0
    }

    /// # Safety
    /// The table has this many entries.
    unsafe fn entries<'a>(&self, count: usize) -> &'a [*mut u8] {
        // SAFETY: as the caller promises.
        if count == 0 { &[] } else { unsafe { slice::from_raw_parts(self.0, count) } }
    }
}

impl<'a> Run<'a> {
    pub fn new(services: &'a [Service], image: &'a Image, team: &'a Team, context: &'a RunContext) -> Self {
        Self { entry: serve, services, image, team, context, error: Cell::new(None) }
    }

    /// What the status of the program means.
    pub fn outcome(&self, status: u32) -> Result<()> {
        match (status, self.error.take()) {
            (0, _) => Ok(()),
            (_, Some(error)) => Err(*error),
            (_, None) => Err(Error::Cancelled),
        }
    }

    /// # Safety
    /// `table` and `workspace` are those that the program passes for this service.
    unsafe fn perform(&self, service: &Service, table: Table, workspace: *mut u8) -> Result<()> {
        match service {
            &Service::Parallel { procedure, tiles, tasks, ref scratch } => {
                let (kernel, tasks) = (self.image.entry(procedure), tasks.unwrap_or(self.team.threads().min(tiles)));
                let first = |task: usize| (task as u128 * tiles as u128 / tasks as u128) as usize;
                self.team.for_each_in(tasks, scratch, 0, &|task, scratch| {
                    // SAFETY: these are the kernel's buffers and scratch, and no other task has these tiles.
                    unsafe { kernel(table.as_ptr(), scratch.expose_provenance(), first(task), first(task + 1)) };
                })
            }
            // SAFETY: the table is the one that its procedure reads.
            Service::Iterations(iterations) => unsafe { self.iterate(iterations, table) },
            Service::Library { routine, buffers, comparator } => {
                let compare = comparator.map(|procedure| self.image.entry(procedure)).map(|compare| {
                    // SAFETY: a sort's table starts with its operands, and it compares only positions within them.
                    move |first, second| unsafe { compare(table.as_ptr(), 0, first, second) != 0 }
                });
                let compare = compare.as_ref().map(|compare| compare as &Comparator);
                // SAFETY: the plan gave the routine these buffers, and the program has made room for its workspace.
                unsafe { routine.run(table.entries(*buffers), workspace, compare, self.team) }
            }
            &Service::Copy { bytes } => self.team.for_each(bytes.div_ceil(COPY_BYTES), 0, &|task, _| {
                let start = task * COPY_BYTES;
                // SAFETY: both buffers have this size and are live, so they do not overlap.
                unsafe {
                    let buffers = table.entries(2);
                    buffers[1]
                        .add(start)
                        .copy_from_nonoverlapping(buffers[0].add(start), COPY_BYTES.min(bytes - start));
                }
            }),
            // SAFETY: the table holds the call's buffers.
            Service::Host(call) => unsafe { self.call_host(call, table) },
        }
    }

    /// # Safety
    /// `table` is the one that the program passes for these iterations.
    unsafe fn iterate(&self, iterations: &Iterations, table: Table) -> Result<()> {
        let &Iterations { procedure, trips, tasks, period, ref scratch, task_bytes } = iterations;
        let failure = OnceLock::new();
        let first = |task: usize| {
            let first = (task as u128 * u128::from(trips) / tasks as u128) as u64;
            first + u64::from(period.is_some_and(|period| first % period == period - 1))
        };
        let Self { services, image, context, .. } = *self;
        self.team.for_each_in(tasks, scratch, task_bytes, &|task, scratch| {
            let (run, body) = (Run::new(services, image, Team::alone(), context), image.entry(procedure));
            let state = std::ptr::from_ref(&run).expose_provenance();
            for iteration in (first(task)..first(task + 1).min(trips)).take_while(|_| failure.get().is_none()) {
                // SAFETY: the plan has shown that other tasks write none of the bytes that these iterations use.
                let status = unsafe { body(table.as_ptr(), scratch.expose_provenance(), state, iteration as usize) };
                if let Err(error) = run.outcome(if context.is_cancelled() { CANCELLED } else { status }) {
                    failure.get_or_init(|| error);
                }
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// # Safety
    /// `table` holds the buffers of the arguments, then those of the results.
    unsafe fn call_host(&self, call: &HostCall, table: Table) -> Result<()> {
        let HostCall { op, arguments, results, .. } = call;
        // SAFETY: as the caller promises.
        let (inputs, outputs) = unsafe { table.entries(arguments.len() + results.len()) }.split_at(arguments.len());
        let inputs = arguments.iter().zip(inputs).map(|((_, shape), &data)| {
            // SAFETY: the buffer holds an array of this shape.
            (shape, unsafe { slice::from_raw_parts(data, shape.device_bytes()) })
        });
        let output = |number: usize| {
            let (_, shape) = &results[number];
            // SAFETY: the buffer has this size and is asked for once. The plan gives a factorization's results buffers
            // of their own. Any other call has copied its arguments by now.
            (shape, unsafe { slice::from_raw_parts_mut(outputs[number], shape.device_bytes()) })
        };
        if let Op::CustomCall(call) = op
            && Factorization::is_called(call)
        {
            let fork: &Fork = &|tasks, task| self.team.for_each(tasks, 0, &|index, _| task(index));
            return factorize(call, inputs, (0..results.len()).map(output), fork);
        }
        call.perform(self.context, Ok(inputs.map(|(_, bytes)| bytes)), |number, bytes| {
            output(number).1.copy_from_slice(bytes);
            Ok(())
        })
    }
}

/// # Safety
/// The arguments are those that the program was written to pass, in a run of it.
unsafe extern "C" fn serve(table: *const *mut u8, workspace: usize, run: usize, service: usize) -> u32 {
    // SAFETY: the program passes on the `Run` that it was started with, which outlives it.
    let run = unsafe { &*std::ptr::with_exposed_provenance::<Run>(run) };
    let workspace = std::ptr::with_exposed_provenance_mut(workspace);
    // SAFETY: the program was written together with its services.
    let perform = || unsafe { run.perform(&run.services[service], Table(table), workspace) };
    let panicked = |message| Err(Error::Internal(format!("a step of the run panicked: {message}")));
    match catch_panic(perform).unwrap_or_else(panicked) {
        Ok(()) => 0,
        Err(error) => {
            run.error.set(Some(Box::new(error)));
            FAILED
        }
    }
}
