//! An inspection as plain data, which pages and graphs are made from.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use xlift_codegen::all_instructions;
use xlift_codegen::plan::{BufferId, Entry, Home, Origin, Plan, Work};
use xlift_report::{diff, shorten};

use super::{Buffer, Change, Frame, Inspection, Listing, Op, Place, Report, Section, Sources, Step};
use crate::{Builder, Instruction, Location, MemorySpace, Module, Position, Result, Stage};

/// How many lines a page holds on each side of one that an op came from.
const NEARBY_LINES: u32 = 2;
/// A page holds the diffs of programs of at most this many instructions.
const DIFFED_INSTRUCTIONS: usize = 4000;

impl Inspection {
    /// What each pass did.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.changes_within(usize::MAX)
    }

    /// All that is known, for a page or a graph. Of a backend with no kernels, that is only the program as it was read.
    ///
    /// ```
    /// use xlift::inspect::{Inspection, Passes, Sources};
    ///
    /// let module = xlift::parse(
    ///     "func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
    ///        %y = stablehlo.tanh %x : tensor<64xf32>
    ///        return %y : tensor<64xf32>
    ///      }",
    /// )?;
    /// let report = Inspection::new("cpu", &module, &Passes::default())?.report(&mut Sources::from_files())?;
    /// assert_eq!(report.steps[0].notes, ["the `tanh` at <text>:2 is stored: it is a result"]);
    /// assert!(report.to_html().starts_with("<!doctype html>"));
    /// # Ok::<(), xlift::Error>(())
    /// ```
    pub fn report(&self, sources: &mut Sources) -> Result<Report> {
        let text = |name: &str, text: String| Section { name: name.into(), text: shorten(&text), steps: Vec::new() };
        let (name, backend) = (self.module.name.clone(), self.backend().to_owned());
        let mut report =
            Report { name, backend, texts: vec![text("hlo", format!("{:#}", self.module))], ..Report::default() };
        let Some(generator) = self.generator() else { return Ok(report) };
        let (plan, optimized) = (self.plan()?, self.trail()?.end());
        report.texts.push(text("optimized", format!("{optimized:#}")));
        report.texts.push(text("buffers", self.text(Stage::Buffers)?));
        report.changes = self.changes_within(DIFFED_INSTRUCTIONS)?;
        for stage in generator.stages() {
            let section = |xlift_codegen::Section { name, text, steps }| Section { name, text, steps };
            let sections = self.listing(stage)?.sections.into_iter().map(section).collect();
            report.listings.push(Listing { name: stage.name().into(), sections });
        }

        let mut places = Places::default();
        report.steps =
            plan.outline().iter().map(|entry| step(entry, plan, optimized, &mut places)).collect::<Result<_>>()?;
        (report.buffers, report.arena_bytes, report.peak) = (buffers(plan, optimized), plan.arena_bytes, plan.peak());
        report.places = places.0.into_iter().collect();
        report.sources = excerpts(&report.places, sources);
        Ok(report)
    }

    fn changes_within(&self, most_instructions: usize) -> Result<Vec<Change>> {
        let trail = self.trail()?;
        let befores = [&trail.start].into_iter().chain(trail.outcomes.iter().map(|outcome| &outcome.module));
        let changes = befores.zip(&trail.outcomes).map(|(before, outcome)| {
            let after = &outcome.module;
            let instructions = (all_instructions(before).count(), all_instructions(after).count());
            let is_short = instructions.0.max(instructions.1) <= most_instructions;
            let changed = || is_short.then(|| diff(&format!("{before:#}"), &format!("{after:#}")));
            let diff = if before == after { Some(String::new()) } else { changed() };
            Change { pass: outcome.name.into(), seconds: outcome.time.as_secs_f64(), instructions, diff }
        });
        Ok(changes.collect())
    }
}

#[derive(Default)]
struct Places(IndexSet<Place>);

impl Places {
    fn number(&mut self, location: &Location) -> usize {
        let frames = location.stack.iter().flat_map(|stack| stack.iter().map(frame)).collect();
        self.0.insert_full(Place { name: location.name.as_deref().map(str::to_owned), frames }).0
    }
}

pub(super) fn frame(Position { file, line, column }: &Position) -> Frame {
    Frame { file: file.to_string(), line: *line, column: *column }
}

/// A module that does what one step does, to its operands.
pub(super) fn isolated(origin: &Origin) -> Result<Module> {
    if let crate::Op::Fusion(fusion) = &origin.op {
        return Ok(Module::new(fusion.body.clone()));
    }
    let mut builder = Builder::new(origin.op.name());
    let operands = origin.operands.iter().map(|&id| builder.parameter(origin.computation[id].shape.clone()));
    let operands = operands.collect::<Result<Vec<_>>>()?;
    builder.location = origin.location.clone();
    let root = builder.add(origin.op.clone(), &operands)?;
    builder.finish(root).map(Module::new)
}

fn step(entry: &Entry, plan: &Plan, module: &Module, places: &mut Places) -> Result<Step> {
    let numbers = |buffers: &[BufferId]| buffers.iter().map(|buffer| buffer.index()).collect();
    let (results, Work { bytes, flops }) = (entry.results(plan), entry.work(plan));
    let mut step = Step {
        name: entry.name.clone(),
        kind: entry.kind.into(),
        within: entry.within,
        inputs: numbers(&entry.inputs),
        outputs: numbers(&entry.outputs),
        shapes: results.iter().map(|(.., shape)| shape.to_string()).collect(),
        place: entry.location().map(|location| places.number(location)),
        notes: entry.notes(module),
        bytes,
        flops,
        ..Step::default()
    };
    let Some(origin) = entry.origin() else { return Ok(step) };
    let (alone, operands) = (isolated(origin)?, entry.operands());
    let members: IndexSet<_> = origin.members().into_iter().map(std::ptr::from_ref).collect();
    let is_routine = !matches!(origin.op, crate::Op::Fusion(_));
    let op = |it: &Instruction| {
        let reads =
            if let crate::Op::Parameter { number, .. } = it.op { Some(operands[number].0.index()) } else { None };
        let is_member = members.contains(&std::ptr::from_ref(it)) || (is_routine && reads.is_none());
        Op {
            opcode: it.op.name().into(),
            shape: it.shape.to_string(),
            operands: it.operands.iter().map(|id| id.index()).collect(),
            reads,
            writes: Vec::new(),
            place: is_member.then(|| places.number(&it.location)),
        }
    };
    step.ops = alone.entry.instructions().iter().map(op).collect();
    for (part, buffer, _) in results {
        let maker = alone.entry.results().get(part).copied().unwrap_or(alone.entry.root());
        step.ops[maker.index()].writes.push(buffer.index());
    }
    let text = format!("{alone:#}");
    step.hlo = shorten(text.split_once("\n\n").map_or(&text, |(_, computations)| computations));
    Ok(step)
}

fn buffers(plan: &Plan, module: &Module) -> Vec<Buffer> {
    let donated: BTreeMap<_, _> = module.aliases.iter().map(|alias| (alias.parameter, alias.result)).collect();
    let buffers = plan.buffers.iter().zip(plan.homes(module)).zip(plan.lifetimes());
    let buffers = buffers.map(|((buffer, home), live)| {
        let (name, offset, result) = match buffer.home {
            Home::Arena(offset) => {
                (String::new(), (buffer.shape.memory == MemorySpace::Device).then_some(offset), None)
            }
            Home::Result(number) => (String::new(), None, Some(number)),
            Home::Parameter(number) => {
                let name = module.entry[module.entry.parameters()[number]].location.name.as_deref();
                (name.map_or_else(|| format!("parameter {number}"), str::to_owned), None, donated.get(&number).copied())
            }
            Home::Constant(_) => ("constant".to_owned(), None, None),
        };
        Buffer { shape: buffer.shape.to_string(), bytes: buffer.shape.device_bytes(), name, home, offset, live, result }
    });
    buffers.collect()
}

/// The line of each frame, and those near each innermost one.
fn excerpts(places: &[Place], sources: &mut Sources) -> BTreeMap<String, BTreeMap<u32, String>> {
    let mut files = BTreeMap::<String, BTreeMap<u32, String>>::new();
    for (depth, Frame { file, line, .. }) in places.iter().flat_map(|place| place.frames.iter().enumerate()) {
        let reach = if depth == 0 { NEARBY_LINES } else { 0 };
        for number in line.saturating_sub(reach)..=line.saturating_add(reach) {
            if let Some(text) = sources.line(file, number) {
                files.entry(file.clone()).or_default().entry(number).or_insert_with(|| shorten(text).trim_end().into());
            }
        }
    }
    files
}
