//! The placement calls that stand for transfers until a module is planned.

use std::mem;

use rustc_hash::FxHashMap;
use xlift_hlo::passes::{PLACEMENT_CALL, placement_call};
use xlift_hlo::{MemorySpace, Op, Shape};

use super::overlap::OVERLAPPED_STEPS;
use super::uses::{Side, direct_uses};
use crate::plan::{BufferId, Home, HostCall, Phase, Plan, Rows, Step, Transfer};

/// What a placement call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// `[x]`, in host memory.
    ToHost,
    /// `[]`: a stack whose rows will all be stored.
    Unset,
    /// `[stack]`: rows of it. Or `[stack, rows]`: the stack with those stored.
    Rows(Rows),
}

impl Mark {
    pub fn of(op: &Op) -> Option<Self> {
        let Op::CustomCall(call) = op else { return None };
        let settings = (call.target == PLACEMENT_CALL).then(|| str::from_utf8(&call.config).ok())??;
        Some(match settings.split([' ', '=']).collect::<Vec<_>>()[..] {
            [""] => Self::ToHost,
            ["unset"] => Self::Unset,
            [verb, "first", first, "step", step, "trips", trips, "bytes", bytes] => Self::Rows(Rows {
                is_store: verb == "store",
                bytes: bytes.parse().ok()?,
                first: first.parse().ok()?,
                step: step.parse().ok()?,
                trips: 0..trips.parse().ok()?,
            }),
            _ => return None,
        })
    }

    pub fn call(&self, result: &Shape) -> Op {
        let settings = match self {
            Self::ToHost => String::new(),
            Self::Unset => "unset".to_owned(),
            Self::Rows(Rows { is_store, bytes, first, step, trips }) => {
                let verb = if *is_store { "store" } else { "load" };
                format!("{verb} first={first} step={step} trips={} bytes={bytes}", trips.end)
            }
        };
        placement_call(settings.into(), result.clone())
    }
}

/// A plan whose placement calls are transfers, each of which is [`Phase::Whole`].
pub(super) struct Marked {
    pub plan: Plan,
    /// For each buffer, whether the program wants it in host memory at some time.
    pub is_hosted: Vec<bool>,
    has_spares: bool,
}

pub(super) fn transfer(from: BufferId, to: BufferId, rows: Option<Rows>) -> Step {
    Step::Transfer(Phase::Whole, Transfer { from, to, rows })
}

impl Marked {
    /// Spare buffers take room, and let more transfers overlap with kernels.
    pub fn new(plan: &Plan, has_spares: bool) -> Self {
        let is_hosted = plan.buffers.iter().map(|buffer| buffer.shape.memory == MemorySpace::Host).collect();
        let mut this = Self { plan: plan.clone(), is_hosted, has_spares };
        let steps = mem::take(&mut this.plan.steps);
        this.plan.steps = this.lower(steps);
        this
    }

    fn lower(&mut self, steps: Vec<Step>) -> Vec<Step> {
        let mut lowered = Vec::with_capacity(steps.len());
        for step in steps {
            match step {
                Step::HostCall(call) if let Some(mark) = Mark::of(&call.op) => self.mark(mark, &call, &mut lowered),
                Step::Branch(index, branches) => {
                    lowered.push(Step::Branch(index, branches.into_iter().map(|it| self.lower(it)).collect()));
                }
                Step::Loop(mut repeat) => {
                    (repeat.condition, repeat.body) = (self.lower(repeat.condition), self.lower(repeat.body));
                    let mut after = Vec::new();
                    if self.has_spares {
                        repeat.body = self.stagger(repeat.body, &mut lowered, &mut after);
                    }
                    lowered.push(Step::Loop(repeat));
                    lowered.append(&mut after);
                }
                _ => lowered.push(step),
            }
        }
        if self.has_spares { self.set_aside(lowered) } else { lowered }
    }

    /// Steps in which an array that is overwritten soon after it leaves for the host goes by way of a spare buffer. A
    /// copy within the device is much quicker than waiting for the transfer.
    fn set_aside(&mut self, steps: Vec<Step>) -> Vec<Step> {
        let (mut next_write, mut reversed) = (FxHashMap::default(), Vec::with_capacity(steps.len()));
        for (time, step) in steps.into_iter().enumerate().rev() {
            let written = direct_uses(self, &step).into_iter().filter(|it| it.writes && it.side == Side::Device);
            match step {
                Step::Transfer(_, Transfer { from, to, rows: None })
                    if from != to
                        && self.is_hosted[to.index()]
                        && next_write.get(&from).is_some_and(|next| next - time <= OVERLAPPED_STEPS) =>
                {
                    let spare = self.spare(from);
                    reversed.extend([transfer(spare, to, None), transfer(from, spare, None)]);
                }
                _ => reversed.push(step),
            }
            next_write.extend(written.map(|it| (it.buffer, time)));
        }
        reversed.reverse();
        reversed
    }

    fn mark(&mut self, mark: Mark, call: &HostCall, steps: &mut Vec<Step>) {
        let (argument, result) = (|number: usize| call.arguments[number].0, call.results[0].0);
        let hosted = match mark {
            Mark::Unset => result,
            Mark::ToHost => {
                steps.push(transfer(argument(0), result, None));
                result
            }
            Mark::Rows(rows) if rows.is_store => {
                steps.extend((argument(0) != result).then(|| transfer(argument(0), result, None)));
                steps.push(transfer(argument(1), result, Some(rows)));
                result
            }
            Mark::Rows(rows) => {
                steps.push(transfer(argument(0), result, Some(rows)));
                argument(0)
            }
        };
        self.is_hosted[hosted.index()] = true;
    }

    /// A loop's body that loads rows one iteration early and stores them one late, each through a spare buffer.
    fn stagger(&mut self, body: Vec<Step>, before: &mut Vec<Step>, after: &mut Vec<Step>) -> Vec<Step> {
        let (mut stores, mut rest) = (Vec::new(), Vec::with_capacity(body.len()));
        for step in body {
            // Those that do not step are what an inner loop left before and after itself.
            let (from, to, rows) = match step {
                Step::Transfer(_, Transfer { from, to, rows: Some(rows) }) if rows.step != 0 => (from, to, rows),
                _ => {
                    rest.push(step);
                    continue;
                }
            };
            let last = rows.trips.end - 1;
            let spare = self.spare(if rows.is_store { from } else { to });
            if rows.is_store {
                after.push(transfer(spare, to, Some(rows.only(last))));
                stores.push(transfer(spare, to, Some(Rows { trips: 1..last + 1, ..rows })));
                rest.push(transfer(from, spare, None));
            } else {
                before.push(transfer(from, spare, Some(rows.only(0))));
                rest.push(transfer(spare, to, None));
                rest.push(transfer(from, spare, Some(Rows { first: rows.only(1).first, trips: 0..last, ..rows })));
            }
        }
        stores.append(&mut rest);
        stores
    }

    fn spare(&mut self, like: BufferId) -> BufferId {
        let shape = self.plan.buffers[like.index()].shape.in_memory(MemorySpace::Device);
        self.is_hosted.push(false);
        self.plan.add_buffer(shape, Home::Arena(0))
    }
}
