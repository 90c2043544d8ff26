//! The tools for looking inside take every program.

use xlift::inspect::{Checks, Passes, Sources, pass_names};
use xlift::{Client, Error, InterpBackend};

use super::graph::Scale;
use super::{MAX_STEPS, generate, seeds};

#[test]
fn every_step_is_explained_and_agrees_with_the_evaluator_alone() {
    let (cpu, evaluator) = (Client::cpu().unwrap(), Client::new(InterpBackend));
    for seed in seeds(0..60) {
        println!("seed {seed}");
        let case = generate(seed, Scale::SMALL, MAX_STEPS);
        let report = cpu.inspect(&case.module, &Passes::default()).unwrap().report(&mut Sources::default()).unwrap();
        for step in report.steps.iter().filter(|step| matches!(&*step.kind, "kernel" | "library" | "copy")) {
            let has_reason = |note: &String| !note.ends_with(": ");
            assert!(!step.notes.is_empty() && step.notes.iter().all(has_reason), "{step:?}");
            assert!(step.bytes.is_finite() && step.flops.is_finite(), "{step:?}");
        }
        assert!(report.to_html().contains("\"graph\":") && report.to_graphviz().ends_with("}\n"));

        for skip in pass_names().map(|name| vec![name.to_owned()]) {
            let inspection = cpu.inspect(&case.module, &Passes { skip, ..Passes::default() }).unwrap();
            let outcome = inspection.text(xlift::Stage::Buffers);
            assert!(matches!(outcome, Ok(_) | Err(Error::InvalidArgument(_))), "{outcome:?}");
        }

        let run = |client: &Client, checks| {
            let arguments: Vec<_> = case.inputs.iter().map(|input| client.to_device(input).unwrap()).collect();
            client.compile_checked(&case.module, checks).unwrap().run(&arguments).map(drop)
        };
        run(&cpu, Checks { reference: Some(evaluator.clone()), ..Checks::default() }).unwrap();
        for client in [&cpu, &evaluator] {
            let outcome = run(client, Checks { nans: true, ..Checks::default() });
            assert!(matches!(outcome, Ok(()) | Err(Error::Check { .. })), "{outcome:?}");
        }
    }
}
