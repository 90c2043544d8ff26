//! A program as the host steps through it: the longest sequences that the device can do alone, and what lies between.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use xlift_codegen::library::{Contraction, LibraryCall};
use xlift_codegen::plan::{self, BufferId, HostCall, Phase, Rows, Step};
use xlift_hlo::{MemorySpace, Result};

use super::sequence::{Command, Place, Sequence};
use super::{Device, Gemm, Work};
use crate::{Argument, Program};

/// A counted loop is unrolled to about this many commands, so that one replay queues many iterations.
const UNROLLED_COMMANDS: usize = 256;

pub enum Node<D: Device> {
    Sequence(Sequence<D>),
    Host(HostCall),
    Transfer(Transfer),
    /// Makes later work wait for the transfer to this slot.
    Await(usize),
    Loop(Loop<D>),
    Branch(BufferId, Vec<Vec<Self>>),
}

/// A copy that no sequence can hold: it has an end on the host, or its place differs between iterations.
pub struct Transfer {
    /// The slot that it reads and the one that it writes.
    pub ends: [(usize, MemorySpace); 2],
    pub bytes: usize,
    pub rows: Option<Rows>,
}

pub struct Loop<D: Device> {
    pub test: Test<D>,
    pub body: Vec<Node<D>>,
    pub swaps: Vec<Swap>,
}

pub enum Test<D: Device> {
    Count(u64),
    /// The steps before each test, and the `pred` that is read.
    Predicate(Vec<Node<D>>, BufferId),
}

/// Two slots that exchange their addresses after each iteration.
pub struct Swap {
    pub state: usize,
    pub next: usize,
    pub bytes: usize,
}

/// Loads the code that a program needs, and lays out its steps.
pub fn write<D: Device>(device: &D, program: &Program, vendor_products: bool) -> Result<Vec<Node<D>>> {
    let mut steps = Vec::new();
    program.plan.for_each_step(|step| steps.push(step));
    let mut writer = Writer { program, kernels: FxHashMap::default(), products: FxHashMap::default() };
    for contraction in steps.iter().copied().filter_map(contraction).filter(|_| vendor_products) {
        if !writer.products.contains_key(contraction)
            && let Some(gemm) = Gemm::of(contraction)
            && let Some(product) = device.product(&gemm)
        {
            writer.products.insert(contraction, (Arc::new(Work::Product(product)), gemm));
        }
    }
    let ours = steps.into_iter().filter(|step| writer.product(step).is_none());
    let used: BTreeSet<_> = ours.flat_map(|step| program.launches(step)).map(|launch| launch.kernel).collect();
    let loaded = device.load(&Vec::from_iter(used.iter().map(|&number| &program.kernels[number])))?;
    writer.kernels = used.into_iter().zip(loaded.into_iter().map(Arc::new)).collect();
    Ok(writer.section(&program.plan.steps).finish())
}

fn contraction(step: &Step) -> Option<&Contraction> {
    if let Step::Library(LibraryCall::Contraction(contraction), ..) = step { Some(contraction) } else { None }
}

struct Writer<'a, D: Device> {
    program: &'a Program,
    kernels: FxHashMap<usize, Arc<D::Kernel>>,
    products: FxHashMap<&'a Contraction, (Arc<Work<D>>, Gemm)>,
}

impl<'a, D: Device> Writer<'a, D> {
    fn product(&self, step: &'a Step) -> Option<&(Arc<Work<D>>, Gemm)> {
        self.products.get(contraction(step)?)
    }

    fn section(&self, steps: &'a [Step]) -> Section<D> {
        let mut section = Section::new();
        for step in steps {
            match step {
                Step::Kernel(_, buffers, _) | Step::Library(_, _, buffers, _) => {
                    self.launch(step, buffers, &mut section)
                }
                Step::Copy(from, to, _) => section.copy(from.index(), to.index(), self.program.plan.bytes(*to)),
                Step::Transfer(Phase::Await, transfer) => section.push(Node::Await(transfer.to.index())),
                Step::Transfer(_, transfer) => self.transfer(transfer, &mut section),
                Step::HostCall(call) => section.push(Node::Host(call.clone())),
                Step::Loop(repeat) => self.repeat(repeat, &mut section),
                Step::Branch(index, branches) => {
                    section.push(Node::Branch(*index, branches.iter().map(|it| self.section(it).finish()).collect()));
                }
            }
        }
        section
    }

    fn launch(&self, step: &'a Step, buffers: &[BufferId], section: &mut Section<D>) {
        if let Some((work, gemm)) = self.product(step) {
            let places = gemm.matrices.map(|it| Place { slot: buffers[it.buffer].index(), offset: it.start });
            return section.open.push(Command { work: work.clone(), buffers: places.into() });
        }
        let place = |argument: &Argument| match *argument {
            Argument::Step(number) => Place { slot: buffers[number].index(), offset: 0 },
            Argument::Workspace(offset) => Place { slot: self.program.plan.buffers.len(), offset },
        };
        section.open.extend(self.program.launches(step).iter().map(|launch| Command {
            work: Arc::new(Work::Kernel(self.kernels[&launch.kernel].clone(), launch.scalars.clone())),
            buffers: launch.buffers.iter().map(place).collect(),
        }));
    }

    fn transfer(&self, transfer: &plan::Transfer, section: &mut Section<D>) {
        let (plan, rows) = (&self.program.plan, transfer.rows.clone());
        let end = |buffer: BufferId| (buffer.index(), plan.buffers[buffer.index()].shape.memory);
        match ([transfer.from, transfer.to].map(end), transfer.bytes(plan)) {
            ([(from, MemorySpace::Device), (to, MemorySpace::Device)], bytes) if rows.is_none() => {
                section.copy(from, to, bytes);
            }
            (ends, bytes) => section.push(Node::Transfer(Transfer { ends, bytes, rows })),
        }
    }

    fn repeat(&self, repeat: &'a plan::Loop, section: &mut Section<D>) {
        let swap = |&(state, next): &(BufferId, BufferId)| Swap {
            state: state.index(),
            next: next.index(),
            bytes: self.program.plan.bytes(state),
        };
        let (body, swaps) = (self.section(&repeat.body), Vec::from_iter(repeat.swaps.iter().map(swap)));
        let test = match repeat.trips {
            Some(trips) if body.nodes.is_empty() => return section.count(&body.open, &swaps, trips),
            Some(trips) => Test::Count(trips),
            None => Test::Predicate(self.section(&repeat.condition).finish(), repeat.predicate),
        };
        section.push(Node::Loop(Loop { test, body: body.finish(), swaps }));
    }
}

/// Nodes, and after them a sequence that may still grow.
struct Section<D: Device> {
    nodes: Vec<Node<D>>,
    open: Vec<Command<D>>,
}

impl<D: Device> Section<D> {
    fn new() -> Self {
        Self { nodes: Vec::new(), open: Vec::new() }
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.nodes.push(Node::Sequence(Sequence::new(mem::take(&mut self.open))));
        }
    }

    fn push(&mut self, node: Node<D>) {
        self.close();
        self.nodes.push(node);
    }

    fn finish(mut self) -> Vec<Node<D>> {
        self.close();
        self.nodes
    }

    fn copy(&mut self, from: usize, to: usize, bytes: usize) {
        if bytes > 0 {
            let buffers = [from, to].map(|slot| Place { slot, offset: 0 }).into();
            self.open.push(Command { work: Arc::new(Work::Copy(bytes)), buffers });
        }
    }

    /// Adds a counted loop whose body is one sequence. Its rounds are of an even number of iterations, which leaves
    /// swapped state where it began.
    fn count(&mut self, body: &[Command<D>], swaps: &[Swap], trips: u64) {
        let pair = if swaps.is_empty() { 1 } else { 2 };
        let round = (UNROLLED_COMMANDS / body.len().max(1)).max(1).next_multiple_of(pair) as u64;
        if trips >= round {
            let mut unrolled = Self::new();
            unrolled.unroll(body, swaps, round);
            self.push(Node::Loop(Loop {
                test: Test::Count(trips / round),
                body: unrolled.finish(),
                swaps: Vec::new(),
            }));
        }
        self.unroll(body, swaps, trips % round);
    }

    fn unroll(&mut self, body: &[Command<D>], swaps: &[Swap], trips: u64) {
        let partners: FxHashMap<_, _> =
            swaps.iter().flat_map(|swap| [(swap.state, swap.next), (swap.next, swap.state)]).collect();
        for trip in 0..trips {
            let place = |place: &Place| match partners.get(&place.slot) {
                Some(&slot) if trip % 2 == 1 => Place { slot, ..*place },
                _ => *place,
            };
            let renamed =
                |it: &Command<D>| Command { work: it.work.clone(), buffers: it.buffers.iter().map(place).collect() };
            self.open.extend(body.iter().map(renamed));
        }
        if trips % 2 == 1 {
            swaps.iter().for_each(|swap| self.copy(swap.next, swap.state, swap.bytes));
        }
    }
}
