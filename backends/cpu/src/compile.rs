//! From a plan to procedures.

use xlift_codegen::plan::Plan;
use xlift_hlo::Result;

use crate::isa::Isa;
use crate::loops::Procedure;
use crate::program::{Callable, CompactLoops, Layout, Program, kernel_procedure};
use crate::threads::Team;
use crate::vectorize::Tiling;

/// What the procedures of a plan are written for, and by.
pub struct Machine<'a> {
    pub isa: Isa,
    pub team: &'a Team,
}

/// What `emit` makes of each procedure, with its name, in the order that calls number them. The program's own is last.
pub fn procedures<T: Send>(
    plan: &Plan,
    layout: &Layout,
    machine @ &Machine { isa, team }: &Machine,
    emit: impl Fn(&Procedure) -> Result<T> + Sync,
) -> Result<(Vec<(String, T)>, Program)> {
    let (kernels, vector_bytes) = (Vec::from_iter(&plan.kernels), isa.vector_bytes());
    let tilings = team.map(&kernels, |&kernel| Tiling::new(kernel, vector_bytes))?;
    let compact_loops = CompactLoops::find(plan, &tilings);
    let emitted =
        team.map(&Vec::from_iter(tilings.iter().zip(&compact_loops.is_called)), |&(tiling, &is_called)| {
            (is_called && !tiling.is_trivial()).then(|| emit(&kernel_procedure(tiling, vector_bytes))).transpose()
        })?;

    let (mut procedures, mut callables) = (Vec::new(), Vec::new());
    for (number, (tiling, code)) in tilings.into_iter().zip(emitted).enumerate() {
        let code = code?;
        callables.push(Callable { tiling, procedure: code.is_some().then_some(procedures.len()) });
        procedures.extend(code.map(|code| (format!("kernel{number}"), code)));
    }
    let program = Program::new(plan, layout, &callables, &compact_loops, machine);
    let helpers = program.helpers.iter().map(|helper| &helper.procedure);
    let emitted = team.map(&Vec::from_iter(helpers.chain([&program.procedure])), |&procedure| emit(procedure))?;
    let names = program.helpers.iter().enumerate().map(|(number, helper)| {
        helper.inlined.iter().fold(format!("helper{number}"), |name, kernel| name + &format!("+kernel{kernel}"))
    });
    for (name, code) in names.chain(["program".to_owned()]).zip(emitted) {
        procedures.push((name, code?));
    }
    Ok((procedures, program))
}
