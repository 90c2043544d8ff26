//! Dumps, profiles and checks, and the manners of the command.

use std::io::{self, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::Value;

use crate::folder::*;

const PROGRAM: &str = r#"func.func @main(%x: tensor<999xf32>) -> tensor<999xf32> {
  %dead = stablehlo.abs %x : tensor<999xf32>
  %less = stablehlo.negate %x : tensor<999xf32> loc("model.py":1:7)
  %root = stablehlo.sqrt %less : tensor<999xf32> loc("model.py":2:7)
  return %root : tensor<999xf32>
}"#;

fn folder() -> Folder {
    Folder::with(&[("p.mlir", PROGRAM.as_bytes()), ("model.py", b"less = -x\nroot = jnp.sqrt(less)\n")])
}

#[test]
fn passes_can_be_watched_stopped_after_and_left_out() {
    let folder = folder();
    let diff = folder.xlift("dump p.mlir --diff");
    let pruned = diff.split("=== ").find(|part| part.starts_with("early-prune: 5 instructions become 4, in ")).unwrap();
    let changed: Vec<_> = pruned.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(changed, ["-  abs.1 = f32[999] abs(parameter.0)"]);
    assert!(diff.contains("=== pad: no change, in ") && !diff.contains('\x1b'), "{diff}");

    let has =
        |options: &str| ["abs(", "fusion("].map(|op| folder.xlift(&format!("dump p.mlir {options}")).contains(op));
    let choices = ["--after expand", "--after prune", "--passes flatten,prune", "--skip simplify"];
    assert_eq!(choices.map(has), [[true, false], [false, false], [false, false], [false, true]]);
    let lines =
        ["--skip early-prune,prune", "--passes simplify", "--after prune --stage asm", "--diff --backend interp"];
    assert_snapshot!(lines.map(|options| folder.xlift(&format!("dump p.mlir {options}"))).concat(), @r"
    [1] error: the `tile` pass needs the `prune` pass, which was left out: the `abs` at p.mlir:2 is dead code
    [1] error: the `simplify` pass needs the `flatten` pass, which was left out: it would change this program
    [1] error: planning needs the `fuse` pass, which was left out: kernels are made from fusions
    [1] error: the interp backend runs a program as it was read, with no passes or kernels
    ");
    for (options, expected) in [
        ("--html p.mlir", "must be different files"),
        ("--html a --graphviz a", "must be different files"),
        ("--stage hlo --skip pad", "`--stage hlo` is the program before any pass"),
        ("--stage buffers --kernel kernel0", "--kernel needs a stage that has code"),
        ("--diff --html -", "a page or a graph needs a file"),
        ("--skip fold", "invalid value 'fold'"),
    ] {
        let output = folder.xlift(&format!("dump p.mlir {options}"));
        assert!(output.starts_with("[2] error: ") && output.contains(expected), "{output}");
    }
}

#[test]
fn one_kernel_is_shown_with_its_source_lines() {
    let folder = folder();
    for stage in ["kernel", "clif", "asm", "ptx", "opencl"] {
        let line = format!("dump p.mlir --stage {stage} --kernel kernel0");
        let text = folder.xlift(&line);
        assert!(text.contains("// step 0 from model.py:1, 2\n") && !text.contains("program:"), "{text}");
        assert_eq!(text, folder.xlift(&line));
    }
    assert_snapshot!(folder.xlift("dump p.mlir --stage asm --kernel kernel9"), @"[1] error: the program has no kernel `kernel9`: the `buffers` stage lists them");
}

#[test]
fn a_page_quotes_the_source_unless_told_not_to() {
    let folder = folder();
    assert_eq!(folder.xlift("dump p.mlir --html p.html"), "");
    let page = io::read_to_string(folder.open("p.html")).unwrap();
    assert!(page.contains("root = jnp.sqrt(less)") && page == folder.xlift("dump p.mlir --html -"));
    assert!(!folder.xlift("dump p.mlir --html - --no-source").contains("jnp.sqrt"));
    assert!(folder.xlift("dump p.mlir --graphviz -").contains(r#"[label="sqrt\nf32[999]\nmodel.py:2"]"#));
}

#[test]
fn a_profile_is_a_table_json_a_trace_and_a_page() {
    let folder = folder();
    let table = folder.xlift("bench p.mlir --profile");
    assert!(
        table.contains("kernel0  model.py:2 sqrt") && table.contains("100.0%  model.py:2  root = jnp.sqrt(less)"),
        "{table}"
    );
    let json: Value = serde_json::from_str(&folder.xlift("bench p.mlir --json --trace t.json --html p.html")).unwrap();
    let step = &json["profile"]["steps"][0];
    assert!(
        step["name"] == "kernel0" && step["calls"] == 1 && json["profile"]["lines"][0]["source"]["line"] == 2,
        "{json}"
    );
    let trace: Value = serde_json::from_reader(folder.open("t.json")).unwrap();
    assert_eq!(trace["traceEvents"][1]["name"], "kernel0 model.py:2");
    assert!(io::read_to_string(folder.open("p.html")).unwrap().contains(r#""timings":[{"#));
    assert_snapshot!(folder.xlift("bench p.mlir --profile --backend interp"), @"[1] error: the interp backend runs a program as it was read, with no passes or kernels");
}

#[test]
fn checks_quote_the_line_to_blame() {
    let folder = folder();
    let found = folder.xlift("run p.mlir --random-inputs --check-nans");
    assert!(found.starts_with("[1] error: the `sqrt` at model.py:2 makes a NaN at [0] of f32[999], from -"), "{found}");
    assert!(found.contains("2 | root = jnp.sqrt(less)\n  |        ^^^^^^^^"), "{found}");
    for pair in ["--compare interp", "--backend interp --compare cpu"] {
        let agreed = folder.xlift(&format!("run p.mlir --random-inputs {pair}"));
        assert!(agreed.ends_with("\ncpu and interp agree on every kernel, and on the results\n"), "{agreed}");
    }
    assert!(folder.xlift("run p.mlir --compare interp --tolerance=-1").starts_with("[2] error: "));
}

#[test]
fn a_dash_is_standard_input() {
    let folder = Folder::with(&[("p.mlir", &identity("2xi8"))]);
    let piped = |line: &str, input: &[u8]| {
        let mut command = folder.command(line);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(piped("dump - --stage buffers", PROGRAM.replace(" loc(", " // ").as_bytes()).contains("from <stdin>:3, 4"));
    assert_eq!(piped("run p.mlir --input -", &npy("|i1", "2,", &[9, 7])), "result 0: s8[2] [9, 7]\n");
    assert_eq!(piped("check -", b"func.func @main() { return }"), "1 passed, 0 failed\n");
    assert_eq!(piped("run - --input -", &identity("2xi8")), "error: -: standard input can stand for only one file\n");
}

#[test]
fn help_has_examples_shells_get_completions_and_colour_can_be_forced() {
    let folder = folder();
    for command in ["run", "bench", "check", "dump", "devices", "completions"] {
        assert!(folder.xlift(&format!("{command} --help")).contains("Examples:\n"), "{command}");
    }
    assert!(
        ["bash", "zsh", "fish"]
            .iter()
            .all(|shell| folder.xlift(&format!("completions {shell}")).contains("check-nans"))
    );
    let forced =
        folder.command("dump p.mlir --diff").env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap();
    assert!(String::from_utf8(forced.stdout).unwrap().contains("\x1b[31m-  abs.1"));
}
