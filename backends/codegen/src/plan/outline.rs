//! The steps of a plan as a numbered list, which dumps, pages and profiles are made from.

use xlift_hlo::op::FusionKind;
use xlift_hlo::{Location, Module, Op};

use super::{BufferId, Origin, Phase, Plan, Step, Work};
use crate::library::{Axis, LibraryCall};

/// A step, or the test of a loop. Its number is its position in the [outline](Plan::outline).
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// The step. A test has its loop.
    pub step: &'a Step,
    /// One of `kernel`, `library`, `copy`, `transfer`, `host`, `loop`, `test` and `branch`.
    pub kind: &'static str,
    /// What it calls.
    pub name: String,
    /// The number of the step that it is inside, and of the case if that is a branch.
    pub within: Option<(usize, usize)>,
    /// The buffers that it reads.
    pub inputs: Vec<BufferId>,
    /// The buffers that it writes.
    pub outputs: Vec<BufferId>,
}

impl Plan {
    /// Every step, with those of loops and branches after their own.
    pub fn outline(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        self.list(&self.steps, None, &mut entries);
        entries
    }

    fn list<'a>(&self, steps: &'a [Step], within: Option<(usize, usize)>, entries: &mut Vec<Entry<'a>>) {
        for step in steps {
            let entry = |kind, name: &str, buffers: &[BufferId], inputs: usize| {
                let (inputs, outputs) = buffers.split_at(inputs);
                Entry { step, kind, name: name.to_owned(), within, inputs: inputs.into(), outputs: outputs.into() }
            };
            let number = entries.len();
            match step {
                Step::Kernel(kernel, buffers, origin) => {
                    let mut entry = entry("kernel", &format!("kernel{kernel}"), buffers, self.kernels[*kernel].inputs);
                    // An update finds its array where it leaves it, since it was copied there if need be.
                    if matches!(&origin.op, Op::Fusion(fusion) if fusion.kind == FusionKind::InPlace) {
                        entry.inputs[..entry.outputs.len()].copy_from_slice(&entry.outputs);
                    }
                    entries.push(entry);
                }
                Step::Library(call, _, buffers, _) => {
                    entries.push(entry("library", call.name(), buffers, call.operands()))
                }
                Step::Copy(from, to, _) => entries.push(entry("copy", "copy", &[*from, *to], 1)),
                Step::Transfer(phase, transfer) => {
                    let (name, ends) = (transfer.name(*phase, self), [transfer.from, transfer.to]);
                    entries.push(entry("transfer", name, &ends[usize::from(*phase == Phase::Await)..], 1));
                }
                Step::HostCall(host) => {
                    let name = match &host.op {
                        Op::CustomCall(call) => format!("host {:?}", call.target),
                        op => op.name().to_owned(),
                    };
                    entries.push(entry("host", &name, &Vec::from_iter(host.buffers()), host.arguments.len()));
                }
                Step::Loop(repeat) => {
                    let within = Some((number, 0));
                    entries.push(entry("loop", "loop", &[], 0));
                    self.list(&repeat.condition, within, entries);
                    entries.push(Entry { within, ..entry("test", "break unless", &[repeat.predicate], 1) });
                    self.list(&repeat.body, within, entries);
                }
                Step::Branch(index, branches) => {
                    entries.push(entry("branch", "switch", &[*index], 1));
                    for (case, branch) in branches.iter().enumerate() {
                        self.list(branch, Some((number, case)), entries);
                    }
                }
            }
        }
    }
}

impl<'a> Entry<'a> {
    /// Whether it does work of its own, and holds no other steps.
    pub fn is_leaf(&self) -> bool {
        !matches!(self.kind, "loop" | "test" | "branch")
    }

    /// The instruction of a kernel or a library call.
    pub fn origin(&self) -> Option<&'a Origin> {
        match self.step {
            Step::Kernel(.., origin) | Step::Library(.., origin) => Some(origin),
            _ => None,
        }
    }

    /// Where it came from. For a kernel, that is its [principal](Origin::principal) op.
    pub fn location(&self) -> Option<&'a Location> {
        match self.step {
            Step::Copy(.., reason) => Some(&reason.origin.location),
            Step::HostCall(host) => Some(&host.location),
            Step::Loop(repeat) => Some(&repeat.origin.location),
            _ => self.origin().map(|origin| &origin.principal().location),
        }
    }

    /// Sentences on why it is a step of its own, and on what it does if no code shows that.
    pub fn notes(&self, module: &Module) -> Vec<String> {
        let mut notes = match self.step {
            Step::Copy(.., reason) => vec![reason.explain(module)],
            Step::Transfer(Phase::Whole | Phase::Start, transfer) => Vec::from_iter(transfer.note()),
            Step::Library(LibraryCall::Contraction(call), ..) => {
                let [batch, rows, columns, depth] = [&call.batch, &call.rows, &call.columns, &call.depth]
                    .map(|axes: &Vec<Axis>| axes.iter().map(|axis| axis.extent).product::<usize>());
                let count = if batch == 1 { "a product".to_owned() } else { format!("{batch} products") };
                vec![format!("{count} of {rows} x {depth} by {depth} x {columns}, in {}", call.operands)]
            }
            Step::Loop(repeat) if self.kind == "loop" => {
                let swaps = repeat.swaps.iter().map(|(state, next)| {
                    format!("{state} cannot be updated in place, so it swaps with {next} after each iteration")
                });
                let order = if repeat.independent.is_some() { ", in any order" } else { "" };
                let trips = repeat.trips.map(|trips| format!("it runs {trips} times{order}"));
                let unfilled = repeat
                    .unfilled
                    .iter()
                    .map(|state| format!("it writes all of {state}, and reads none, so it needs no first value"));
                let is_tiled = matches!(&repeat.origin.op, Op::While { body, .. } if body.name() == "tile");
                let maker =
                    is_tiled.then(|| "the `tile` pass made it, to keep some rows at a time in cache".to_owned());
                maker.into_iter().chain(trips).chain(swaps).chain(unfilled).collect()
            }
            _ => Vec::new(),
        };
        match self.origin().map(|origin| (origin, &origin.op)) {
            Some((_, Op::Fusion(fusion))) => notes.extend(fusion.notes.0.iter().cloned()),
            Some((origin, _)) => notes.push(format!("{} is stored: a library routine computes it", origin.mention())),
            None => {}
        }
        notes
    }

    /// What one run of it does.
    pub fn work(&self, plan: &Plan) -> Work {
        if let Step::Transfer(phase, transfer) = self.step {
            return Work { bytes: if *phase == Phase::Await { 0.0 } else { transfer.bytes(plan) as f64 }, flops: 0.0 };
        }
        let buffers = self.inputs.iter().chain(&self.outputs);
        let moved = || Work { bytes: buffers.fold(0.0, |sum, &buffer| sum + plan.bytes(buffer) as f64), flops: 0.0 };
        self.origin().map_or_else(moved, Origin::work)
    }
}
