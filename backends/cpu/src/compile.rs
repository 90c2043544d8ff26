//! From a plan to procedures.

use xlift_codegen::plan::Plan;
use xlift_hlo::Result;

use crate::isa::Isa;
use crate::loops::Procedure;
use crate::program::{Callable, Layout, Program, kernel_procedure};
use crate::threads::Team;
use crate::vectorize::Tiling;

/// What the procedures of a plan are written for, and by.
pub struct Machine<'a> {
    pub isa: Isa,
    /// The width of the kernels' vectors.
    pub vector_bytes: usize,
    pub team: &'a Team,
}

/// What `emit` makes of each procedure, with its name, in the order that calls number them. The program's own is last.
pub fn procedures<T: Send>(
    plan: &Plan,
    layout: &Layout,
    machine @ &Machine { vector_bytes, team, .. }: &Machine,
    emit: impl Fn(&Procedure) -> Result<T> + Sync,
) -> Result<(Vec<(String, T)>, Program)> {
    let kernels: Vec<_> = plan.kernels.iter().collect();
    let emitted = team.map(&kernels, |&kernel| {
        let tiling = Tiling::new(kernel, vector_bytes);
        let code = (!tiling.is_trivial()).then(|| emit(&kernel_procedure(&tiling, vector_bytes)));
        (tiling, code.transpose())
    })?;

    let (mut procedures, mut callables) = (Vec::new(), Vec::new());
    for (number, (tiling, code)) in emitted.into_iter().enumerate() {
        let code = code?;
        callables.push(Callable { tiling, procedure: code.is_some().then_some(procedures.len()) });
        procedures.extend(code.map(|code| (format!("kernel{number}"), code)));
    }
    let program = Program::new(plan, layout, &callables, machine);
    for (number, helper) in program.helpers.iter().enumerate() {
        procedures.push((format!("helper{number}"), emit(helper)?));
    }
    procedures.push(("program".to_owned(), emit(&program.procedure)?));
    Ok((procedures, program))
}
