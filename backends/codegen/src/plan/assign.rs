//! Giving each array a buffer, and inserting the copies that this needs.
//!
//! A computation is planned knowing where its results must end up. Those destinations flow backwards through in-place
//! updates, so that an array is usually computed where it is wanted. A copy is added only where an array is overwritten
//! while still needed, or could not be computed in its destination.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xlift_hlo::composed::Factorization;
use xlift_hlo::op::{Fusion, FusionKind};
use xlift_hlo::{ArrayShape, Computation, Error, Id, Instruction, Module, Op, Result};

use super::moves::deliver;
use super::schedule::schedule;
use super::trips::trip_count;
use super::values::{Array, Arrays, updated_operand};
use super::{Buffer, BufferId, CopyReason, Home, HostCall, Loop, Plan, Step};
use crate::library::{LibraryCall, Sort, SortOrder, TopK};
use crate::lower;

/// The most steps in a plan. A loop or branch that is used in several places is planned once for each.
const MAX_STEPS: usize = 1 << 22;
/// Loop state of at least this many bytes is swapped, not copied, when it cannot be updated in place.
const SWAPPED_BYTES: usize = 512;
/// How many of a step's inputs are looked at for one whose buffer an output can take.
const RECYCLED_INPUTS: usize = 16;

/// The steps and buffers of a module, with every arena offset still zero.
pub(super) fn assign(module: &Module) -> Result<Plan> {
    let plan = Plan { buffers: Vec::new(), arena_bytes: 0, kernels: Vec::new(), steps: Vec::new() };
    let mut planner = Planner { plan, lowered: FxHashMap::default(), steps: 0 };
    let parameters = module.parameters().into_iter().enumerate();
    let parameters: Vec<_> = parameters.map(|(number, shape)| planner.buffer(shape, Home::Parameter(number))).collect();
    let donated: FxHashMap<_, _> =
        module.aliases.iter().map(|alias| (alias.result, parameters[alias.parameter])).collect();
    let results = module.results().into_iter().enumerate();
    let results = results.map(|(number, shape)| {
        donated.get(&number).copied().unwrap_or_else(|| planner.buffer(shape, Home::Result(number)))
    });
    let results: Vec<_> = results.collect();
    planner.plan.steps = planner.computation(&module.entry, &parameters, &results, None)?;
    Ok(planner.plan)
}

/// The number of a fusion's kernel, and its [`overwritable`](crate::kernel::Kernel::overwritable) pairs.
type Lowered = (usize, Arc<[(usize, usize)]>);

struct Planner {
    plan: Plan,
    lowered: FxHashMap<Arc<Fusion>, Lowered>,
    steps: usize,
}

/// The state of planning one computation.
struct Frame<'a> {
    computation: &'a Computation,
    arrays: Arrays,
    /// For each array: its buffer, the one that it should be computed in, and the time of its last read.
    buffers: Vec<Option<BufferId>>,
    wanted: Vec<Option<BufferId>>,
    last_read: Vec<usize>,
    /// For each buffer that may be written, the time of the last read of what it holds.
    busy_until: FxHashMap<BufferId, usize>,
    /// Buffers from this one on were made for this computation.
    first_own: BufferId,
    /// The time of the step being planned, from 1.
    now: usize,
    steps: Vec<Step>,
}

impl Planner {
    fn buffer(&mut self, shape: &ArrayShape, home: Home) -> BufferId {
        self.plan.buffers.push(Buffer { shape: shape.clone(), home });
        BufferId(self.plan.buffers.len() - 1)
    }

    /// Steps that leave the results in `destinations`, and write no other buffer that exists already. A loop's body may
    /// leave some to `swaps`.
    fn computation(
        &mut self,
        computation: &Computation,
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
        let (mut frame, order) = Frame::new(computation, parameters, destinations, first_own, |it| self.kernel(it).1);
        for (id, instruction) in computation.iter() {
            if let Op::Constant(literal) = &instruction.op {
                frame.buffers[frame.arrays.of(id)[0]] =
                    Some(self.buffer(literal.shape(), Home::Constant(literal.clone())));
            }
        }
        self.steps += order.len();
        if self.steps > MAX_STEPS {
            let what = format!("program of more than {MAX_STEPS} steps");
            return Err(Error::Unsupported { what, location: computation[computation.root()].location.clone() });
        }
        for id in order {
            frame.now += 1;
            let step = self.step(&mut frame, id)?;
            frame.steps.push(step);
        }

        let results = frame.arrays.of(computation.root()).iter().map(|&array| frame.buffer(array));
        let moves =
            results.zip(destinations.iter().copied()).filter(|&(from, to)| from != to && self.plan.bytes(to) > 0);
        let mut moves: Vec<_> = moves.collect();
        if let Some(swaps) = swaps {
            let mut readers = FxHashMap::<BufferId, usize>::default();
            moves.iter().for_each(|&(from, _)| *readers.entry(from).or_default() += 1);
            let swappable = |&mut (from, _): &mut _| {
                frame.owns(from) && readers[&from] == 1 && self.plan.bytes(from) >= SWAPPED_BYTES
            };
            swaps.extend(moves.extract_if(.., swappable).map(|(next, state)| (state, next)));
        }
        deliver(moves, &mut frame.steps, |like| self.buffer(&self.plan.buffers[like.0].shape.clone(), Home::Arena(0)));
        Ok(frame.steps)
    }

    fn step(&mut self, frame: &mut Frame, id: Id) -> Result<Step> {
        let computation = frame.computation;
        let instruction = &computation[id];
        let location = instruction.location.clone();
        let inputs: Vec<_> = frame.arrays.operands(instruction).map(|array| frame.buffer(array)).collect();
        let shapes = || instruction.operands.iter().map(|&operand| computation[operand].array());
        if let Op::Fusion(fusion) = &instruction.op
            && fusion.kind != FusionKind::Product
        {
            let (kernel, overwritable) = self.kernel(fusion);
            let may_overwrite =
                |input, part| fusion.kind == FusionKind::Loop && overwritable.contains(&(input, inputs.len() + part));
            let outputs = self.outputs(frame, id, &inputs, may_overwrite);
            return Ok(Step::Kernel(kernel, [inputs, outputs].concat(), location));
        }
        // The host has read all its arguments before it writes a result, unless it factors them where they are.
        let reads_first = matches!(&instruction.op, Op::CustomCall(call) if !Factorization::is_called(call));
        let outputs = self.outputs(frame, id, &inputs, |_, _| reads_first);
        if let Some(call) = LibraryCall::claimed(computation, instruction) {
            return Ok(Step::Library(call, None, [inputs, outputs].concat(), location));
        }
        Ok(match &instruction.op {
            Op::Fusion(fusion) => {
                let (contraction, [lhs, rhs]) = lower::contraction(fusion);
                Step::Library(
                    LibraryCall::Contraction(contraction),
                    None,
                    vec![inputs[lhs], inputs[rhs], outputs[0]],
                    location,
                )
            }
            Op::Sort { dimension, comparator } => {
                let sort = Sort::new(shapes(), *dimension, comparator);
                let comparator = (sort.order == SortOrder::Comparator).then(|| Arc::new(lower::comparator(comparator)));
                let is_read = |part: &usize| frame.last_read[frame.arrays.of(id)[*part]] > frame.now;
                let sort = Sort { results: (0..outputs.len()).filter(is_read).collect(), ..sort };
                let buffers = inputs.into_iter().chain(sort.results.iter().map(|&part| outputs[part])).collect();
                Step::Library(LibraryCall::Sort(sort), comparator, buffers, location)
            }
            Op::TopK(k) => {
                let top = TopK::new(computation[instruction.operands[0]].array(), *k);
                Step::Library(LibraryCall::TopK(top), None, [inputs, outputs].concat(), location)
            }
            Op::CustomCall(_) | Op::Communicate(_) => {
                let arguments = inputs.into_iter().zip(shapes().cloned()).collect();
                let results = outputs.into_iter().zip(instruction.shape.arrays().into_iter().cloned()).collect();
                Step::HostCall(HostCall { op: instruction.op.clone(), location, arguments, results })
            }
            Op::While { condition, body } => {
                let trips = trip_count(instruction.operands.iter().map(|&id| &computation[id]), condition, body);
                let predicate = self.buffer(condition[condition.root()].array(), Home::Arena(0));
                let condition = self.computation(condition, &outputs, &[predicate], None)?;
                let mut swaps = Vec::new();
                let body = self.computation(body, &outputs, &outputs, Some(&mut swaps))?;
                Step::Loop(Loop { condition, predicate, trips, body, swaps })
            }
            Op::Conditional(branches) => {
                let branches = branches.iter().map(|branch| self.computation(branch, &inputs[1..], &outputs, None));
                Step::Branch(inputs[0], branches.collect::<Result<_>>()?)
            }
            op => return Err(Error::Internal(format!("{} at {location} was left outside a fusion", op.name()))),
        })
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
            if let Some(source) =
                updated.filter(|_| inherited.is_none() && !matches!(instruction.op, Op::Conditional(_)))
            {
                frame.steps.push(Step::Copy(source, buffer, CopyReason::Preserve));
            }
            // Even an array that nothing reads is written, so no other part of this result may share its buffer.
            frame.busy_until.insert(buffer, frame.last_read[array].max(frame.now + 1));
            frame.buffers[array] = Some(buffer);
            outputs.push(buffer);
        }
        outputs
    }
}

impl<'a> Frame<'a> {
    /// The frame, and the order of its steps.
    fn new(
        computation: &'a Computation,
        parameters: &[BufferId],
        destinations: &[BufferId],
        first_own: BufferId,
        mut overwritable: impl FnMut(&Arc<Fusion>) -> Arc<[(usize, usize)]>,
    ) -> (Self, Vec<Id>) {
        let arrays = Arrays::new(computation);
        let count = arrays.makers.len();
        let (mut buffers, mut wanted, mut last_read) = (vec![None; count], vec![None; count], vec![0; count]);
        let mut residents = FxHashMap::default();
        for (&parameter, &buffer) in computation.parameters().iter().zip(parameters) {
            buffers[arrays.of(parameter)[0]] = Some(buffer);
            residents.insert(buffer, arrays.of(parameter)[0]);
        }
        for (&array, &destination) in arrays.of(computation.root()).iter().zip(destinations) {
            wanted[array].get_or_insert(destination);
            last_read[array] = usize::MAX;
        }
        let updated = |array: Array| {
            let (maker, part) = arrays.makers[array];
            updated_operand(&computation[maker], part).map(|operand| arrays.of(computation[maker].operands[operand])[0])
        };
        let order =
            schedule(computation, &arrays, |array| updated(array).or_else(|| residents.get(&wanted[array]?).copied()));
        for (time, &id) in order.iter().enumerate() {
            arrays.operands(&computation[id]).for_each(|array| last_read[array] = last_read[array].max(time + 1));
        }
        for (time, &id) in order.iter().enumerate().rev() {
            for &array in arrays.of(id).iter().filter(|&&array| arrays.makers[array].0 == id) {
                if let Some(source) = updated(array).filter(|&source| last_read[source] == time + 1) {
                    wanted[source] = wanted[array];
                }
            }
            // What a kernel can overwrite with a result is best made where that is wanted, if nothing lives there.
            if let (Op::Fusion(fusion), inputs) = (&computation[id].op, &computation[id].operands)
                && fusion.kind == FusionKind::Loop
            {
                let mut is_served = vec![false; arrays.of(id).len()];
                for &(input, output) in overwritable(fusion).iter() {
                    let (source, part) = (arrays.of(inputs[input])[0], output - inputs.len());
                    let is_read_once = || arrays.operands(&computation[id]).filter(|&read| read == source).count() == 1;
                    let destination = wanted[arrays.of(id)[part]].filter(|buffer| !residents.contains_key(buffer));
                    if destination.is_some()
                        && !is_served[part]
                        && wanted[source].is_none()
                        && last_read[source] == time + 1
                        && is_read_once()
                    {
                        (wanted[source], is_served[part]) = (destination, true);
                    }
                }
            }
        }
        let busy = |&buffer: &BufferId| (buffer, residents.get(&buffer).map_or(0, |&array| last_read[array]));
        let busy_until = destinations.iter().map(busy).collect();
        (
            Self { computation, arrays, buffers, wanted, last_read, busy_until, first_own, now: 0, steps: Vec::new() },
            order,
        )
    }

    fn buffer(&self, array: Array) -> BufferId {
        self.buffers[array].expect("an array is made before it is read")
    }

    /// Whether a buffer is a temporary of this computation.
    fn owns(&self, buffer: BufferId) -> bool {
        buffer >= self.first_own && self.busy_until.contains_key(&buffer)
    }
}
