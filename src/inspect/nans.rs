//! Finding the op that made a NaN.

use std::sync::Arc;

use xlift_codegen::RunContext;
use xlift_codegen::plan::Probe;
use xlift_hlo::passes::Trail;

use super::compare::{element, place};
use crate::op::CustomCall;
use crate::{
    Builder, Client, Computation, ElementType, Error, Executable, Id, Instruction, Literal, Location, Module, Op,
    Result, Shape,
};

fn is_nan(array: &Literal, at: usize) -> bool {
    let value = array.complex(at);
    value.re.is_nan() || value.im.is_nan()
}

fn first_nan(array: &Literal) -> Option<usize> {
    match array.shape().element {
        ElementType::F32 => array.as_slice::<f32>().ok()?.iter().position(|x| x.is_nan()),
        element if element.real().is_float() => (0..array.shape().elements()).find(|&at| is_nan(array, at)),
        _ => None,
    }
}

/// The first NaN of an array, as `a NaN at [1] of f32[2]`.
pub(super) fn describe(array: &Literal) -> Option<String> {
    first_nan(array).map(|at| format!("a NaN {}", place(array, at)))
}

/// Evaluates one step, and names its first op that makes a NaN which reaches a result. `homes` names the arguments.
pub(super) fn blame(step: &Module, arguments: &[Literal], homes: &[String]) -> Result<Option<(Location, String)>> {
    let (body, values) = (&*step.entry, values(&step.entry, arguments)?);
    let has_nan: Vec<_> = values.iter().map(|arrays| arrays.iter().any(|array| first_nan(array).is_some())).collect();
    // For each value whose NaN reaches a result, an op that passes it on.
    let (mut readers, mut first) = (vec![None; values.len()], None);
    readers[body.root().index()] = has_nan[body.root().index()].then_some(body.root());
    for (id, instruction) in body.iter().rev() {
        let Some(reader) = readers[id.index()] else { continue };
        let is_passed_on = |&(number, operand): &(usize, &Id)| match (&instruction.op, &values[operand.index()][..]) {
            (Op::Select, [side]) if number > 0 => {
                let picks = &values[instruction.operands[0].index()][0];
                (0..side.shape().elements()).any(|at| (picks.bits(at) == 1) == (number == 1) && is_nan(side, at))
            }
            _ => has_nan[operand.index()],
        };
        let sources: Vec<_> = instruction.operands.iter().enumerate().filter(is_passed_on).collect();
        let user = if only_moves(&instruction.op) { reader } else { id };
        sources.iter().for_each(|(_, source)| readers[source.index()] = Some(user));
        first = if sources.is_empty() { Some((id, reader)) } else { first };
    }
    Ok(first.map(|(id, reader)| {
        let source = match body[id].op {
            Op::Parameter { number, .. } => homes[number].split(", donated").next().unwrap_or_default().to_owned(),
            Op::Constant(_) => "a constant".to_owned(),
            _ => {
                let operands = body[id].operands.iter().flat_map(|operand| values[operand.index()].iter().cloned());
                return made(&body[id], &values[id.index()], &Vec::from_iter(operands));
            }
        };
        let user = if body[reader].op == Op::Tuple { &body[id] } else { &body[reader] };
        let found = values[id.index()].iter().find_map(describe).unwrap_or_default();
        (user.location.clone(), format!("{} reads {found}, from {source}", user.mention()))
    }))
}

fn only_moves(op: &Op) -> bool {
    matches!(op, Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::GetTupleElement(_))
}

/// The finding that an op has a NaN among its results. An elementwise op shows what it made it from.
fn made(instruction: &Instruction, results: &[Literal], operands: &[Literal]) -> (Location, String) {
    let found = results.iter().find_map(|array| Some((array, first_nan(array)?)));
    let words = found.map(|(array, at)| {
        let is_elementwise =
            instruction.is_pointwise() && operands.iter().all(|it| it.shape().dims == array.shape().dims);
        let operands: Vec<_> = operands.iter().filter(|_| is_elementwise).map(|operand| element(operand, at)).collect();
        let from = if operands.is_empty() { String::new() } else { format!(", from {}", operands.join(" and ")) };
        format!(" {}{from}", place(array, at))
    });
    let verb = if operands.iter().any(|operand| first_nan(operand).is_some()) { "passes on" } else { "makes" };
    (instruction.location.clone(), format!("{} {verb} a NaN{}", instruction.mention(), words.unwrap_or_default()))
}

/// The arrays of each instruction's result.
fn values(body: &Computation, arguments: &[Literal]) -> Result<Vec<Vec<Literal>>> {
    let mut builder = Builder::new(body.name());
    let all =
        body.instructions().iter().map(|it| builder.add(it.op.clone(), &it.operands)).collect::<Result<Vec<_>>>()?;
    let root = builder.add(Op::Tuple, &all)?;
    let mut arrays =
        xlift_hlo::evaluate(&Module::new(builder.finish(root)?), arguments, &RunContext::default())?.into_iter();
    Ok(body.instructions().iter().map(|it| arrays.by_ref().take(it.shape.arrays().len()).collect()).collect())
}

/// Compiles a module with a call to the host after each op that has float results.
pub(super) fn compile_watching_ops(client: &Client, module: &Module) -> Result<Executable> {
    let (mut client, mut watched) = (client.clone().without_dumps(), Vec::new());
    client.check_calls(module)?;
    let flat = Trail::flattened(module)?;
    let entry = watching(&flat.entry, true, &mut watched)?;
    client.register(Probe::TARGET, move |call, arrays| {
        let instruction: &Instruction = &watched[usize::from_le_bytes(call.config[..].try_into()?)];
        let (results, operands) = arrays.split_at(instruction.shape.arrays().len());
        let Some(found) = results.iter().find_map(describe) else { return Ok(Vec::new()) };
        let (location, finding) = match instruction.op {
            Op::Parameter { number, .. } => (instruction.location.clone(), format!("parameter {number} holds {found}")),
            _ => made(instruction, results, operands),
        };
        Err(Error::Check { location, finding }.into())
    });
    client.compile(&Module { entry, ..flat })
}

fn watching(computation: &Computation, is_entry: bool, watched: &mut Vec<Instruction>) -> Result<Arc<Computation>> {
    let (mut builder, mut names) = (Builder::new(computation.name()), Vec::<Id>::new());
    // A NaN that is only a constant is there on purpose, until an op passes it on.
    let mut is_constant = Vec::new();
    for instruction in computation.instructions() {
        let mut op = instruction.op.clone();
        match &mut op {
            Op::While { condition, body } => {
                (*condition, *body) = (watching(condition, false, watched)?, watching(body, false, watched)?);
            }
            Op::Conditional(all) => *all = all.iter().map(|it| watching(it, false, watched)).collect::<Result<_>>()?,
            _ => {}
        }
        let operands: Vec<_> = instruction.operands.iter().map(|id| names[id.index()]).collect();
        let moves = only_moves(&op) || matches!(op, Op::Convert(_));
        is_constant.push(matches!(op, Op::Constant(_)) || (moves && is_constant[instruction.operands[0].index()]));
        let is_watched = !is_constant[names.len()]
            && (is_entry || !matches!(op, Op::Parameter { .. }))
            && instruction.shape.arrays().iter().any(|array| array.element.real().is_float());
        builder.location = instruction.location.clone();
        let name = builder.add(op, &operands)?;
        if is_watched {
            let (target, config) = (Probe::TARGET.to_owned(), watched.len().to_le_bytes().into());
            let call = CustomCall { target, config, has_effects: true, result: Shape::tuple([]) };
            builder.add(Op::CustomCall(Arc::new(call)), &[&[name], &operands[..]].concat())?;
            watched.push(instruction.clone());
        }
        names.push(name);
    }
    builder.finish(names[computation.root().index()])
}
