//! Watching a run, by calls to the host between its steps. Every backend makes those, so none needs to know of this.

use std::mem;
use std::sync::Arc;

use xlift_hlo::op::{CustomCall, FusionKind};
use xlift_hlo::{ArrayShape, Literal, Op, Result, Shape};

use super::copies::{Goal, Obstacle};
use super::{BufferId, CopyReason, Entry, Home, HostCall, Loop, Plan, Step};
use crate::library::LibraryCall;
use crate::lower;

/// A place in a run, by the numbers of the [outline](Plan::outline) before any probe was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// A run starts.
    Start,
    /// A step is about to start, and all before it have ended.
    Before(usize),
    /// A step has ended.
    After(usize),
}

/// The arrays that a probe is given.
pub type Watched = Vec<(BufferId, ArrayShape)>;

impl Probe {
    /// The host function that probes call.
    pub const TARGET: &str = "xlift.probe";

    /// The probe that makes a call.
    pub fn of(call: &CustomCall) -> Option<Self> {
        let code = usize::from_le_bytes(call.config[..].try_into().ok()?);
        Some([Self::Start, Self::Before(code / 3), Self::After(code / 3)][code % 3])
    }

    fn step(self, arguments: Watched) -> Step {
        let code = match self {
            Self::Start => 0,
            Self::Before(number) => 3 * number + 1,
            Self::After(number) => 3 * number + 2,
        };
        let (target, config) = (Self::TARGET.to_owned(), code.to_le_bytes().into());
        let call = CustomCall { target, config, has_effects: true, result: Shape::tuple([]) };
        let op = Op::CustomCall(Arc::new(call));
        Step::HostCall(HostCall { op, location: Default::default(), arguments, results: Vec::new() })
    }
}

impl Plan {
    /// Adds probes that show a step's [operands](Entry::operands) before, and [results](Entry::results) after.
    pub fn watch_arrays(&mut self) -> Result<()> {
        let around = |(number, entry): (usize, &Entry)| {
            let before = Probe::Before(number).step(entry.operands());
            let results = entry.results(self).into_iter().map(|(_, buffer, shape)| (buffer, shape));
            entry.is_leaf().then(|| [before, Probe::After(number).step(results.collect())])
        };
        let probes = self.outline().iter().enumerate().map(around).collect();
        self.surround(probes);
        let mut steps = mem::take(&mut self.steps);
        self.clear_unfilled(&mut steps)?;
        self.steps = steps;
        Ok(())
    }

    /// Copies zeros into what loops leave [unfilled](Loop::unfilled), since probes show whole arrays.
    fn clear_unfilled(&mut self, steps: &mut Vec<Step>) -> Result<()> {
        for mut step in mem::take(steps) {
            step.lists_mut().into_iter().try_for_each(|inner| self.clear_unfilled(inner))?;
            if let Step::Loop(Loop { origin, unfilled, .. }) = &step {
                let (goal, obstacle) = (Goal::Update, Obstacle::Constant);
                let reason = CopyReason { origin: origin.clone(), part: 0, goal, obstacle };
                for &buffer in unfilled {
                    let zeros = Literal::fill(self.buffers[buffer.0].shape.clone(), |_| Ok(()))?;
                    steps.push(Step::Copy(self.add_constant(zeros), buffer, reason.clone()));
                }
            }
            steps.push(step);
        }
        Ok(())
    }

    fn add_constant(&mut self, literal: Literal) -> BufferId {
        self.add_buffer(literal.shape().clone(), Home::Constant(literal))
    }

    /// Adds a probe before and after each step that `is_timed`. Each reads a byte, and so waits for a device.
    pub fn watch_time(&mut self, is_timed: impl Fn(&Entry) -> bool) {
        let byte = Literal::scalar(0u8);
        let watched = vec![(self.add_constant(byte.clone()), byte.shape().clone())];
        let pair = |number| [Probe::Before(number), Probe::After(number)].map(|probe| probe.step(watched.clone()));
        let around = |(number, entry): (usize, &Entry)| is_timed(entry).then(|| pair(number));
        let probes = self.outline().iter().enumerate().map(around).collect();
        self.surround(probes);
    }

    /// Puts probes before and after each entry of the outline that has some, and one at the start.
    fn surround(&mut self, probes: Vec<Option<[Step; 2]>>) {
        fn visit(steps: &mut Vec<Step>, probes: &mut impl Iterator<Item = Option<[Step; 2]>>) {
            for mut step in mem::take(steps) {
                let (before, after) = probes.next().flatten().map(<(_, _)>::from).unzip();
                match &mut step {
                    Step::Loop(repeat) => {
                        visit(&mut repeat.condition, probes);
                        // The test.
                        probes.next();
                        visit(&mut repeat.body, probes);
                    }
                    step => step.lists_mut().into_iter().for_each(|branch| visit(branch, probes)),
                }
                steps.extend(before.into_iter().chain([step]).chain(after));
            }
        }
        visit(&mut self.steps, &mut probes.into_iter());
        self.steps.insert(0, Probe::Start.step(Vec::new()));
    }
}

impl Entry<'_> {
    /// Where each operand of its [origin](Self::origin) is before it runs. Other steps have none.
    pub fn operands(&self) -> Watched {
        let Some(origin) = self.origin() else { return Vec::new() };
        let mut buffers = self.inputs.clone();
        if let Op::Fusion(fusion) = &origin.op
            && fusion.kind == FusionKind::Product
        {
            let numbers = lower::contraction(fusion).1;
            numbers.into_iter().zip(&self.inputs).for_each(|(number, &buffer)| buffers[number] = buffer);
        }
        buffers.into_iter().zip(origin.operands.iter().map(|&id| origin.computation[id].array().clone())).collect()
    }

    /// The arrays that it writes, each with its number among the results of its instruction.
    pub fn results(&self, plan: &Plan) -> Vec<(usize, BufferId, ArrayShape)> {
        let shapes: Vec<_> = match self.step {
            Step::Kernel(.., origin) | Step::Library(.., origin) => origin.shape.arrays(),
            Step::Copy(.., reason) => vec![reason.origin.shape.arrays()[reason.part]],
            // It only moves an array, which may be in host memory or on its way.
            Step::Transfer(..) => return Vec::new(),
            Step::HostCall(host) => host.results.iter().map(|(_, shape)| shape).collect(),
            _ => self.outputs.iter().map(|buffer| &plan.buffers[buffer.0].shape).collect(),
        };
        let part = |position: usize| match self.step {
            Step::Library(LibraryCall::Sort(sort), ..) => sort.results[position],
            _ => position,
        };
        let result = |(position, &buffer)| (part(position), buffer, shapes[part(position)].clone());
        self.outputs.iter().enumerate().map(result).collect()
    }
}
