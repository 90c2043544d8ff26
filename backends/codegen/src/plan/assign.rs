//! Giving each array a buffer, and inserting the copies that this needs.
//!
//! A computation is planned knowing where its results must end up. Those destinations flow backwards through in-place
//! updates, so that an array is usually computed where it is wanted. A copy is added only where an array is overwritten
//! while still needed, or could not be computed in its destination.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use xlift_hlo::composed::Factorization;
use xlift_hlo::op::{Fusion, FusionKind};
use xlift_hlo::{ArrayShape, Computation, Error, Id, Instruction, Module, Op, Result};

use super::copies::{Goal, Obstacle, Scope};
use super::frame::Frame;
use super::moves::deliver;
use super::trips::counter;
use super::values::updated_operand;
use super::windows::examine;
use super::{BufferId, CopyReason, Home, HostCall, Independent, Loop, Origin, Plan, Step};
use crate::library::{LibraryCall, Sort, SortOrder, TopK};
use crate::lower;

/// The most steps in a plan. A loop or branch that is used in several places is planned once for each.
const MAX_STEPS: usize = 1 << 22;
/// Loop state of at least this many bytes is swapped, not copied, when it cannot be updated in place.
const SWAPPED_BYTES: usize = 512;
/// The most arrays that one loop swaps, the largest first. Allocating registers for their addresses is quadratic.
const MAX_SWAPS: usize = 256;
/// How many of a step's inputs are looked at for one whose buffer an output can take.
const RECYCLED_INPUTS: usize = 16;

/// The steps and buffers of a module, with every arena offset still zero.
pub(super) fn assign(module: &Module) -> Result<Plan> {
    let plan = Plan { buffers: Vec::new(), arena_bytes: 0, kernels: Vec::new(), steps: Vec::new() };
    let (lowered, donated, withheld) = Default::default();
    let mut planner = Planner { plan, lowered, steps: 0, donated, withheld };
    let parameters = module.parameters().into_iter().enumerate();
    let parameters: Vec<_> = parameters.map(|(number, shape)| planner.buffer(shape, Home::Parameter(number))).collect();
    let donated: FxHashMap<_, _> =
        module.aliases.iter().map(|alias| (alias.result, parameters[alias.parameter])).collect();
    planner.donated = donated.values().copied().collect();
    let results = module.results().into_iter().enumerate();
    let results = results.map(|(number, shape)| {
        donated.get(&number).copied().unwrap_or_else(|| planner.buffer(shape, Home::Result(number)))
    });
    let results: Vec<_> = results.collect();
    planner.plan.steps = planner.computation(&module.entry, Scope::Entry, &parameters, &results, None)?;
    Ok(planner.plan)
}

/// The number of a fusion's kernel, and its [`overwritable`](crate::kernel::Kernel::overwritable) pairs.
type Lowered = (usize, Arc<[(usize, usize)]>);

struct Planner {
    plan: Plan,
    lowered: FxHashMap<Arc<Fusion>, Lowered>,
    steps: usize,
    /// The parameters that are results too.
    donated: FxHashSet<BufferId>,
    /// Why the branches being planned may not overwrite these arguments.
    withheld: FxHashMap<BufferId, Obstacle>,
}

impl Planner {
    fn buffer(&mut self, shape: &ArrayShape, home: Home) -> BufferId {
        self.plan.add_buffer(shape.clone(), home)
    }

    /// Steps that leave the results in `destinations`, and write no other buffer that exists already. A loop's body may
    /// leave some to `swaps`.
    fn computation(
        &mut self,
        computation: &Arc<Computation>,
        scope: Scope,
        parameters: &[BufferId],
        destinations: &[BufferId],
        swaps: Option<&mut Vec<(BufferId, BufferId)>>,
    ) -> Result<Vec<Step>> {
        // In order, so that kernels are numbered as they are met.
        for instruction in computation.instructions() {
            if let Op::Fusion(fusion) = &instruction.op
                && fusion.kind != FusionKind::Product
            {
                self.kernel(fusion);
            }
        }
        let first_own = BufferId(self.plan.buffers.len());
        let mut frame = Frame::new(computation, scope, parameters, destinations, first_own, |it| self.kernel(it).1);
        for (id, instruction) in computation.iter() {
            if let Op::Constant(literal) = &instruction.op {
                frame.buffers[frame.arrays.of(id)[0]] =
                    Some(self.buffer(literal.shape(), Home::Constant(literal.clone())));
            }
        }
        self.steps += frame.order.len();
        if self.steps > MAX_STEPS {
            let what = format!("program of more than {MAX_STEPS} steps");
            return Err(Error::Unsupported { what, location: computation[computation.root()].location.clone() });
        }
        while let Some(&id) = frame.order.get(frame.now) {
            frame.now += 1;
            let step = self.step(&mut frame, id)?;
            frame.steps.push(step);
        }

        let results = frame.arrays.of(computation.root()).iter().map(|&array| frame.buffer(array));
        let moves =
            results.zip(destinations.iter().copied()).filter(|&(from, to)| from != to && self.plan.bytes(to) > 0);
        let mut moves: Vec<_> = moves.collect();
        if let Some(swaps) = swaps {
            let swapped = self.swapped(&frame, &moves);
            swaps.extend(moves.extract_if(.., |(from, _)| swapped.contains(from)).map(|(next, state)| (state, next)));
        }
        let moved: FxHashSet<_> = moves.iter().map(|&(_, to)| to).collect();
        let moved = destinations.iter().enumerate().filter(|(_, to)| moved.contains(to));
        let reasons: FxHashMap<_, _> = moved.map(|(number, &to)| (to, self.misplaced(&frame, number, to))).collect();
        let spare = |like: BufferId| self.buffer(&self.plan.buffers[like.0].shape.clone(), Home::Arena(0));
        deliver(moves, &mut frame.steps, |to| reasons[&to].clone(), spare);
        Ok(frame.steps)
    }

    /// The sources of the moves at the end of a loop's body that are better swapped than copied.
    fn swapped(&self, frame: &Frame, moves: &[(BufferId, BufferId)]) -> FxHashSet<BufferId> {
        let mut readers = FxHashMap::<BufferId, usize>::default();
        moves.iter().for_each(|&(from, _)| *readers.entry(from).or_default() += 1);
        let mut sources: Vec<_> = moves.iter().map(|&(from, _)| from).collect();
        sources.retain(|&from| frame.owns(from) && readers[&from] == 1 && self.plan.bytes(from) >= SWAPPED_BYTES);
        sources.sort_by_key(|&from| Reverse(self.plan.bytes(from)));
        sources.into_iter().take(MAX_SWAPS).collect()
    }

    fn step(&mut self, frame: &mut Frame, id: Id) -> Result<Step> {
        let computation = frame.computation;
        let instruction = &computation[id];
        let origin = frame.origin(id);
        let inputs: Vec<_> = frame.arrays.operands(instruction).map(|array| frame.buffer(array)).collect();
        let shapes = || instruction.operands.iter().map(|&operand| computation[operand].array());
        if let Op::Fusion(fusion) = &instruction.op
            && fusion.kind != FusionKind::Product
        {
            let (kernel, overwritable) = self.kernel(fusion);
            let may_overwrite =
                |input, part| fusion.kind == FusionKind::Loop && overwritable.contains(&(input, inputs.len() + part));
            let outputs = self.outputs(frame, id, &inputs, may_overwrite);
            return Ok(Step::Kernel(kernel, [inputs, outputs].concat(), origin));
        }
        // The host has read all its arguments before it writes a result, unless it factors them where they are.
        let reads_first = matches!(&instruction.op, Op::CustomCall(call) if !Factorization::is_called(call));
        let outputs = self.outputs(frame, id, &inputs, |_, _| reads_first);
        if let Some(call) = LibraryCall::claimed(computation, instruction) {
            return Ok(Step::Library(call, None, [inputs, outputs].concat(), origin));
        }
        Ok(match &instruction.op {
            Op::Fusion(fusion) => {
                let (contraction, [lhs, rhs]) = lower::contraction(fusion);
                Step::Library(
                    LibraryCall::Contraction(contraction),
                    None,
                    vec![inputs[lhs], inputs[rhs], outputs[0]],
                    origin,
                )
            }
            Op::Sort { dimension, comparator } => {
                let sort = Sort::new(shapes(), *dimension, comparator);
                let comparator = (sort.order == SortOrder::Comparator).then(|| Arc::new(lower::comparator(comparator)));
                let is_read = |part: &usize| frame.last_read[frame.arrays.of(id)[*part]] > frame.now;
                let sort = Sort { results: (0..outputs.len()).filter(is_read).collect(), ..sort };
                let buffers = inputs.into_iter().chain(sort.results.iter().map(|&part| outputs[part])).collect();
                Step::Library(LibraryCall::Sort(sort), comparator, buffers, origin)
            }
            Op::TopK(k) => {
                let top = TopK::new(computation[instruction.operands[0]].array(), *k);
                Step::Library(LibraryCall::TopK(top), None, [inputs, outputs].concat(), origin)
            }
            Op::CustomCall(_) | Op::Communicate(_) => {
                let arguments = inputs.into_iter().zip(shapes().cloned()).collect();
                let results = outputs.into_iter().zip(instruction.shape.arrays().into_iter().cloned()).collect();
                Step::HostCall(HostCall {
                    op: instruction.op.clone(),
                    location: origin.location.clone(),
                    arguments,
                    results,
                })
            }
            Op::While { condition, body } => Step::Loop(self.repeat(origin, condition, body, &outputs)?),
            Op::Conditional(branches) => {
                let branches =
                    branches.iter().map(|branch| self.computation(branch, Scope::Branch, &inputs[1..], &outputs, None));
                let branches = branches.collect::<Result<_>>()?;
                inputs.iter().for_each(|input| _ = self.withheld.remove(input));
                Step::Branch(inputs[0], branches)
            }
            op => {
                return Err(Error::Internal(format!("{} at {} was left outside a fusion", op.name(), origin.location)));
            }
        })
    }

    /// A loop whose state is in these buffers.
    fn repeat(
        &mut self,
        origin: Origin,
        condition: &Arc<Computation>,
        body: &Arc<Computation>,
        state: &[BufferId],
    ) -> Result<Loop> {
        let counter = counter(&origin.computation, origin.id);
        let findings = counter.map(|counter| examine(&counter, condition, body)).unwrap_or_default();
        let predicate = self.buffer(condition[condition.root()].array(), Home::Arena(0));
        let condition = self.computation(condition, Scope::Condition, state, &[predicate], None)?;
        let mut swaps = Vec::new();
        let body = self.computation(body, Scope::Body, state, state, Some(&mut swaps))?;

        // What the windows show holds for the buffers if those are updated in place.
        let (mut arrays, mut moves_state) = (FxHashSet::from_iter(state), !swaps.is_empty());
        counter.iter().for_each(|counter| _ = arrays.remove(&state[counter.part]));
        let mut look = |step: &Step| moves_state |= matches!(step, Step::Copy(_, to, _) if arrays.contains(to));
        body.iter().for_each(|step| step.walk(&mut look));
        let independent = counter.filter(|_| findings.is_independent && !moves_state).map(|it| Independent {
            counter: state[it.part],
            element: origin.computation[origin.operands[it.part]].array().element,
            first: it.first,
            step: it.step,
            period: findings.period,
        });
        let overwritten = findings.overwritten.into_iter().map(|part| state[part]).collect();
        let trips = counter.map(|counter| counter.trips);
        Ok(Loop { origin, condition, predicate, trips, body, swaps, overwritten, unfilled: Vec::new(), independent })
    }

    fn kernel(&mut self, fusion: &Arc<Fusion>) -> Lowered {
        let lower = || {
            let kernel = lower::kernel(fusion);
            let overwritable = kernel.overwritable().into();
            self.plan.kernels.push(kernel);
            (self.plan.kernels.len() - 1, overwritable)
        };
        self.lowered.entry(fusion.clone()).or_insert_with(lower).clone()
    }

    /// Gives each array of a step's result a buffer. One that the step updates starts as a copy if it cannot be had.
    fn outputs(
        &mut self,
        frame: &mut Frame,
        id: Id,
        inputs: &[BufferId],
        may_overwrite: impl Fn(usize, usize) -> bool,
    ) -> Vec<BufferId> {
        let instruction: &Instruction = &frame.computation[id];
        let mut positions = FxHashMap::<BufferId, SmallVec<[usize; 1]>>::default();
        inputs.iter().enumerate().for_each(|(position, &buffer)| positions.entry(buffer).or_default().push(position));
        let is_dying = |frame: &Frame, buffer: BufferId| frame.busy_until.get(&buffer) == Some(&frame.now);
        let mut outputs = Vec::new();
        for (part, shape) in instruction.shape.arrays().into_iter().enumerate() {
            let array = frame.arrays.of(id)[part];
            if frame.arrays.makers[array].0 != id {
                outputs.push(frame.buffer(array));
                continue;
            }
            let updated = updated_operand(instruction, part).map(|operand| inputs[operand]);
            let inherited = updated.filter(|buffer| is_dying(frame, *buffer) && positions[buffer].len() == 1);
            let can_take = |buffer: &BufferId| {
                let is_safe = |positions: &SmallVec<_>| positions.iter().all(|&input| may_overwrite(input, part));
                frame.busy_until[buffer] < frame.now
                    || (is_dying(frame, *buffer) && positions.get(buffer).is_some_and(is_safe))
            };
            // Reusing an input that ends here keeps the data in cache.
            let recycled = || {
                inputs
                    .iter()
                    .copied()
                    .take(RECYCLED_INPUTS)
                    .filter(|&input| frame.owns(input) && self.plan.bytes(input) == shape.device_bytes())
                    .find(can_take)
            };
            let buffer = inherited.or(frame.wanted[array].filter(can_take)).or_else(recycled);
            let buffer = buffer.unwrap_or_else(|| self.buffer(shape, Home::Arena(0)));
            if let Some(wanted) = frame.wanted[array].filter(|&wanted| wanted != buffer) {
                let source = updated_operand(instruction, part).filter(|_| inherited.is_some());
                let obstacle = match source.map(|operand| frame.arrays.of(instruction.operands[operand])[0]) {
                    Some(source) => frame.displaced.get(&source).cloned().unwrap_or(Obstacle::Inherited),
                    None => self.obstacle(frame, wanted),
                };
                frame.displaced.insert(array, obstacle);
            }
            if let Some(source) = updated.filter(|_| inherited.is_none()) {
                let obstacle = self.obstacle(frame, source);
                if matches!(instruction.op, Op::Conditional(_)) {
                    self.withheld.insert(source, obstacle);
                } else {
                    let reason = CopyReason { origin: frame.origin(id), part, goal: Goal::Update, obstacle };
                    frame.steps.push(Step::Copy(source, buffer, reason));
                }
            }
            // Even an array that nothing reads is written, so no other part of this result may share its buffer.
            frame.busy_until.insert(buffer, frame.last_read[array].max(frame.now + 1));
            frame.buffers[array] = Some(buffer);
            outputs.push(buffer);
        }
        outputs
    }

    /// Why the step being planned may not write a buffer.
    fn obstacle(&self, frame: &Frame, buffer: BufferId) -> Obstacle {
        let Some(&until) = frame.busy_until.get(&buffer) else {
            return match (self.withheld.get(&buffer), &self.plan.buffers[buffer.0].home) {
                (Some(obstacle), _) => obstacle.clone(),
                (_, Home::Constant(_)) => Obstacle::Constant,
                (_, &Home::Parameter(number)) if !self.donated.contains(&buffer) => Obstacle::Lent(number),
                _ => Obstacle::Outer,
            };
        };
        if until == usize::MAX {
            return Obstacle::Returned(frame.scope);
        }
        let Some(reader) = frame.order.get(until.wrapping_sub(1)).map(|&id| frame.origin(id)) else {
            return Obstacle::Taken;
        };
        let holds = |&operand: &Id| frame.buffers[frame.arrays.of(operand)[0]] == Some(buffer);
        match reader.operands.iter().rposition(holds) {
            Some(operand) if until == frame.now => Obstacle::ReadNow(reader, operand),
            Some(operand) => Obstacle::ReadLater(reader, operand),
            None => Obstacle::Taken,
        }
    }

    /// Why the result of this number is not in its destination.
    fn misplaced(&self, frame: &Frame, number: usize, destination: BufferId) -> CopyReason {
        let array = frame.arrays.of(frame.computation.root())[number];
        let (maker, part) = frame.arrays.makers[array];
        let withheld = self.withheld.get(&frame.buffer(array)).filter(|_| frame.scope == Scope::Branch);
        let obstacle = match frame.computation[maker].op {
            Op::Parameter { number, .. } => withheld.cloned().unwrap_or(Obstacle::Unchanged(number)),
            Op::Constant(_) => Obstacle::Constant,
            _ if frame.wanted[array] != Some(destination) => Obstacle::Repeated,
            _ => frame.displaced[&array].clone(),
        };
        CopyReason { origin: frame.origin(maker), part, goal: Goal::Result(frame.scope, number), obstacle }
    }
}
