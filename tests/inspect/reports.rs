//! Profiles, pages and graphs.

use std::fs;

use serde_json::Value;
use xlift::inspect::{Inspection, Passes, Sources, pass_names};
use xlift::{Client, Error, Stage};

use crate::backends::on_every_backend;
use crate::{looping, module};

#[test]
fn a_profile_counts_the_calls_of_each_step_on_every_backend_with_kernels() {
    let program = looping("y = f32[4096] tanh(x)");
    on_every_backend(|client| {
        let profiler = match client.profile(&program) {
            Err(error) if client.backend_name() == "interp" => {
                return assert!(error.to_string().contains("no passes or kernels"));
            }
            profiler => profiler.unwrap(),
        };
        let x = client.buffer(&[4096], &[0.5f32; 4096]).unwrap();
        let expected = client.compile(&program).unwrap().run([&x]).unwrap()[0].to_literal().unwrap();
        for executable in profiler.executables().flat_map(|executable| [executable; 2]) {
            assert_eq!(executable.run([&x]).unwrap()[0].to_literal().unwrap(), expected);
        }
        let profile = profiler.profile(&mut Sources::default());
        let of = |op: &str| profile.steps.iter().find(|timing| timing.op == op).unwrap();
        let line = of("tanh").source.as_ref().map(|frame| frame.line);
        assert_eq!((profile.runs, of("tanh").calls, of("subtract").calls, line), (2, 20, 40, Some(6)));
        assert!(
            profile.steps.is_sorted_by(|a, b| a.seconds >= b.seconds) && profile.to_string().contains("p.hlo:6 tanh")
        );

        let trace: Value = serde_json::from_str(&profile.to_trace()).unwrap();
        let spans: Vec<_> =
            trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
        assert_eq!(spans.len() as u64, profile.steps.iter().map(|timing| timing.calls).sum::<u64>());
        let number = |event: &Value, key: &str| event[key].as_f64().unwrap();
        assert!(spans.is_sorted_by(|a, b| number(a, "ts") + number(a, "dur") <= number(b, "ts")));
    });
}

#[test]
fn work_counts_only_what_a_step_touches() {
    let program = module(
        "HloModule m, input_output_alias={ {0}: (0, {}, may-alias) }
         ENTRY main {
           table = f32[1000,64] parameter(0) i = s32[] parameter(1) w = f32[64,64] parameter(2) zero = s32[] constant(0)
           rows = f32[100,64] dynamic-slice(table, i, zero), dynamic_slice_sizes={100,64}
           product = f32[100,64] dot(rows, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
           next = f32[1000,64] dynamic-update-slice(table, product, i, zero)
           ROOT t = (f32[1000,64]) tuple(next)
         }",
    );
    let report =
        Inspection::new("cuda", &program, &Passes::default()).unwrap().report(&mut Sources::default()).unwrap();
    let work: Vec<_> = report.steps.iter().map(|step| (step.bytes.round() as usize, step.flops as usize)).collect();
    let rows = 100 * 64 * 4;
    assert_eq!(work, [(2 * rows + 4, 0), (2 * rows + 64 * 64 * 4, 2 * 100 * 64 * 64), (2 * rows + 4, 0)]);
}

#[test]
fn an_op_with_no_position_takes_that_of_its_call() {
    let program = xlift::parse(
        r#"func.func @main(%x: tensor<9xf32>) -> tensor<9xf32> {
             %y = call @helper(%x) : (tensor<9xf32>) -> tensor<9xf32> loc("user.py":7:4)
             return %y : tensor<9xf32>
           }
           func.func private @helper(%x: tensor<9xf32>) -> tensor<9xf32> {
             %y = stablehlo.tanh %x : tensor<9xf32> loc("tanh")
             return %y : tensor<9xf32>
           }"#,
    );
    assert!(Client::dump_for("cpu", &program.unwrap(), Stage::Kernel).unwrap().contains("// step 0 from user.py:7\n"));
}

#[test]
fn every_program_has_the_same_page_each_time_and_no_choice_of_passes_panics() {
    let folders = ["snapshots/programs", "tests/formats/files"].map(|folder| fs::read_dir(folder).unwrap());
    let modules: Vec<_> =
        folders.into_iter().flatten().filter_map(|file| xlift::load(file.unwrap().path()).ok()).collect();
    assert!(modules.len() > 15);
    for module in &modules {
        for backend in Client::backend_names() {
            let page = || {
                Inspection::new(backend, module, &Passes::default())?
                    .report(&mut Sources::default())
                    .map(|it| it.to_html())
            };
            assert!(page().unwrap() == page().unwrap(), "{} on {backend}", module.name);
        }
        let choices =
            pass_names().map(|name| vec![name]).chain([vec!["early-prune", "prune"], vec!["simplify", "prune"]]);
        for skip in choices.map(|names| names.into_iter().map(str::to_owned).collect()) {
            match Inspection::new("cpu", module, &Passes { skip, ..Passes::default() }).unwrap().text(Stage::Kernel) {
                Err(Error::InvalidArgument(reason)) => assert!(reason.contains("which was left out"), "{reason}"),
                outcome => _ = outcome.unwrap(),
            }
        }
    }
}

#[test]
fn only_source_files_are_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    ["model.py", "notes.txt"].iter().for_each(|name| fs::write(path(name), "one\ntwo\n").unwrap());
    fs::create_dir(path("folder.py")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(path("notes.txt"), path("link.py")).unwrap();
    let mut sources = Sources::from_files();
    assert_eq!(
        [0, 2, 3].map(|line| sources.line(&path("model.py"), line).map(str::to_owned)),
        [None, Some("two".into()), None]
    );
    assert!(
        ["notes.txt", "folder.py", "link.py", "missing.py"].iter().all(|name| sources.line(&path(name), 1).is_none())
    );
    assert_eq!(Sources::default().line(&path("model.py"), 1), None);
}
