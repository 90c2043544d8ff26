//! Seeded random programs, on which every backend must agree with the evaluator.
//!
//! Results are compared bit for bit. So only small integers go into floating-point sums, NaNs are removed before an op
//! that shows their bits, and an inexact op is either the last before a result, or has its result cut to integers.
//!
//! `XLIFT_SEEDS=FIRST..END` chooses the programs, and `XLIFT_TEST_BACKEND` one backend by its name in failures. With
//! `--nocapture` each seed is shown as it starts, to find a crash.

mod control;
mod elementwise;
mod graph;
mod indexing;
mod inspecting;
mod movement;
mod numerical;
mod operands;
mod products;
mod reductions;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use xlift::{Client, Computation, InterpBackend, Module, Stage};

use self::graph::{Graph, Scale};
use crate::backends::gpu;
use crate::case::{Case, possible_aliases, run};
use crate::mappings::with_small_gpus;
use crate::memory::{least_memory, limited};
use crate::{backends, lacking};

const MAX_STEPS: usize = 12;

pub fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("XLIFT_SEEDS") else { return default };
    let (first, end) = range.split_once("..").expect("XLIFT_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The program of a seed, cut short after `steps`, with the evaluator's results.
fn generate(seed: u64, scale: Scale, steps: usize) -> Case {
    let mut graph = Graph::entry(seed, scale);
    let (length, donates) = (graph.random.usize(1..=scale.steps), graph.random.bool());
    graph.grow(length.min(steps));
    let (mut module, inputs, tolerances) = graph.into_program();
    let expected = run(&Client::new(InterpBackend), &module, &inputs).unwrap();
    if donates {
        module.aliases = possible_aliases(&module);
    }
    Case { module, inputs, expected: expected.into_iter().zip(tolerances).collect() }
}

fn fault(case: &Case, client: &Client) -> Option<String> {
    panic::catch_unwind(AssertUnwindSafe(|| case.run(client).err())).unwrap_or_else(|_| Some("it panicked".into()))
}

/// Prints the shortest start of each failing program that still fails.
fn check(scale: Scale, seeds: Range<u64>, backends: &[(&str, Client)]) {
    let chosen = std::env::var("XLIFT_TEST_BACKEND").ok();
    let backends = Vec::from_iter(backends.iter().filter(|(name, _)| chosen.as_ref().is_none_or(|only| only == name)));
    let mut failed = Vec::new();
    for seed in seeds.filter(|_| !backends.is_empty()) {
        println!("seed {seed}");
        let case = generate(seed, scale, MAX_STEPS);
        let Some((name, client)) = backends.iter().find(|(_, client)| fault(&case, client).is_some()) else { continue };
        failed.push(seed);
        let mut starts = (1..=MAX_STEPS).map(|steps| generate(seed, scale, steps));
        let shortest = starts.find_map(|start| Some((fault(&start, client)?, start)));
        let (fault, Case { module, inputs, .. }) = shortest.unwrap_or(("it fails only sometimes".into(), case));
        println!("seed {seed} fails on {name}: {fault}\n{module}\narguments: {inputs:#?}\n");
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

#[test]
fn small_programs() {
    check(Scale::SMALL, seeds(0..400), &with_small_gpus());
}

#[test]
fn programs_on_a_gpu_that_emulates_all_floats() {
    check(Scale::SMALL, seeds(0..40), &[("the poorest GPU", lacking::client(lacking::POOREST))]);
}

/// The stand-in interprets every thread, so GPUs get half of the seeds.
fn check_sample(scale: Scale, count: u64) {
    let (gpus, hosts): (Vec<_>, Vec<_>) =
        with_small_gpus().into_iter().partition(|(_, client)| ["cuda", "opencl"].contains(&client.backend_name()));
    check(scale, seeds(0..count), &hosts);
    check(scale, seeds(0..count / 2), &gpus);
}

#[test]
fn medium_programs() {
    check_sample(Scale::MEDIUM, 24);
}

#[test]
fn large_programs() {
    check_sample(Scale::LARGE, 24);
}

#[test]
fn programs_run_in_the_least_memory_that_a_gpu_grants() {
    for seed in seeds(0..100) {
        let least = least_memory(&generate(seed, Scale::SMALL, MAX_STEPS).module);
        check(Scale::SMALL, seed..seed + 1, &[("a GPU that is just large enough", gpu(limited(least)))]);
    }
}

#[test]
fn programs_read_back_as_they_print() {
    let (_, cpu) = backends().pop().unwrap();
    for seed in seeds(0..200) {
        let mut graph = Graph::entry(seed, Scale::SMALL);
        graph.grow(MAX_STEPS / 2);
        let (module, ..) = graph.into_program();
        let read = |text: &str| xlift::parse(text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert!(read(&module.to_string()) == module, "seed {seed}:\n{module}");
        let optimized = cpu.dump(&module, Stage::Optimized).unwrap();
        assert_eq!(read(&optimized).to_string(), optimized, "seed {seed}");
    }
}

#[test]
fn the_generator_reaches_every_op() {
    fn collect(computation: &Computation, names: &mut BTreeSet<&'static str>) {
        for instruction in computation.instructions() {
            names.insert(instruction.op.name());
            instruction.op.callees().into_iter().for_each(|callee| collect(callee, names));
        }
    }
    let mut names = BTreeSet::new();
    for seed in 0..1000 {
        let mut graph = Graph::entry(seed, Scale::SMALL);
        graph.grow(MAX_STEPS);
        let (Module { entry, .. }, ..) = graph.into_program();
        collect(&entry, &mut names);
    }
    let others = "iota compare select clamp convert bitcast-convert broadcast reshape transpose reverse slice \
                  concatenate pad dynamic-slice dynamic-update-slice gather scatter reduce reduce-window \
                  select-and-scatter dot convolution sort topk call while conditional fma complex reduce-precision \
                  fft cholesky triangular-solve rng-bit-generator";
    let unary = xlift::op::UnaryOp::ALL.iter().map(|op| op.name());
    let binary = xlift::op::BinaryOp::ALL.iter().map(|op| op.name());
    let missing: Vec<_> = unary.chain(binary).chain(others.split(' ')).filter(|name| !names.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
