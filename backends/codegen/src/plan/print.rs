//! The text of a plan, for people.

use std::fmt::{self, Formatter};

use xlift_hlo::Op;

use super::{BufferId, CopyReason, Home, Plan, Step};

impl fmt::Display for BufferId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// Steps show where they came from, except under `{:#}`.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "arena: {} bytes", self.arena_bytes)?;
        for (number, buffer) in self.buffers.iter().enumerate() {
            let home = match buffer.home {
                Home::Parameter(number) => format!("parameter {number}"),
                Home::Result(number) => format!("result {number}"),
                Home::Constant(_) => "constant".to_owned(),
                Home::Arena(offset) => format!("arena + {offset}"),
            };
            writeln!(f, "{}: {}, {} bytes, {home}", BufferId(number), buffer.shape, buffer.shape.device_bytes())?;
        }
        writeln!(f)?;
        self.write_steps(f, &self.steps, 0)
    }
}

impl Plan {
    fn write_steps(&self, f: &mut Formatter<'_>, steps: &[Step], indent: usize) -> fmt::Result {
        for step in steps {
            write!(f, "{:indent$}", "")?;
            let (name, inputs, outputs, location) = match step {
                Step::Kernel(number, buffers, location) => {
                    let (inputs, outputs) = buffers.split_at(self.kernels[*number].inputs);
                    (format!("kernel{number}"), inputs.to_vec(), outputs.to_vec(), location)
                }
                Step::Library(call, _, buffers, location) => {
                    let (name, inputs) = (call.name(), call.operands());
                    (name.to_owned(), buffers[..inputs].to_vec(), buffers[inputs..].to_vec(), location)
                }
                Step::HostCall(host) => {
                    let name = match &host.op {
                        Op::CustomCall(call) => format!("host {:?}", call.target),
                        op => op.name().to_owned(),
                    };
                    let mut inputs: Vec<_> = host.buffers().collect();
                    let outputs = inputs.split_off(host.arguments.len());
                    (name, inputs, outputs, &host.location)
                }
                Step::Copy(from, to, reason) => {
                    let why = match reason {
                        CopyReason::Preserve => "it is about to be overwritten, and is still needed or not donated",
                        CopyReason::Deliver => "it could not be computed there",
                    };
                    writeln!(f, "{to} = copy({from})  // {why}")?;
                    continue;
                }
                Step::Loop(repeat) => {
                    writeln!(f, "loop:")?;
                    self.write_steps(f, &repeat.condition, indent + 2)?;
                    writeln!(f, "{:indent$}  break unless {}", "", repeat.predicate)?;
                    self.write_steps(f, &repeat.body, indent + 2)?;
                    repeat
                        .swaps
                        .iter()
                        .try_for_each(|(state, next)| writeln!(f, "{:indent$}  swap {state}, {next}", ""))?;
                    continue;
                }
                Step::Branch(index, branches) => {
                    writeln!(f, "switch {index}:")?;
                    for (number, branch) in branches.iter().enumerate() {
                        writeln!(f, "{:indent$}  case {number}:", "")?;
                        self.write_steps(f, branch, indent + 4)?;
                    }
                    continue;
                }
            };
            write!(f, "{} = {name}({})", list(&outputs), list(&inputs))?;
            if f.alternate() { writeln!(f) } else { writeln!(f, "  // {}", location.to_string().escape_debug()) }?;
        }
        Ok(())
    }
}

fn list(buffers: &[BufferId]) -> String {
    buffers.iter().map(BufferId::to_string).collect::<Vec<_>>().join(", ")
}
