//! The kinds of program that the command takes.

use std::fs;

use insta::assert_snapshot;

use crate::folder::*;

#[test]
fn every_format_is_told_from_its_content() {
    let exported = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/formats/files/platforms.exported")).unwrap();
    let hlo = b"HloModule m ENTRY main { ROOT x = s8[2] parameter(0) }";
    let folder = Folder::with(&[("stablehlo", &identity("2xi8")), ("hlo", hlo), ("exported", &exported)]);
    for name in ["stablehlo", "hlo", "exported"] {
        assert!(folder.xlift(&format!("dump {name} --stage hlo")).starts_with("HloModule"), "{name}");
    }
}

#[test]
fn open_and_bounded_sizes_come_from_the_inputs() {
    let (open, bounded) = (identity("?xi8"), identity("?xi8, #stablehlo.bounds<2>"));
    let (one, three) = (npy("|i1", "1,", &[7]), npy("|i1", "3,", &[1, 2, 3]));
    let folder = Folder::with(&[("open", &open), ("bounded", &bounded), ("1", &one), ("3", &three)]);
    let lines = ["run open --input 3", "bench open", "run bounded --input 1", "run bounded --input 3"];
    assert_snapshot!(lines.map(|line| folder.xlift(line)).concat(), @r"
    result 0: s8[3] [1, 2, 3]
    [1] error: the program takes its sizes from its inputs: no --input for parameter 0, s8[?]: the inputs hold 0 of 1 arrays
    result 0: s8[1] [7]
    [1] error: 3: parameter 0 is s8[<=2], but the array is s8[3]
    ");
}

#[test]
fn an_error_shows_its_line_and_hints_at_captured_arrays() {
    let line = "%y = stablehlo.not %x : tensor<f32>";
    let bad = format!("func.func @main(%x: tensor<f32>) {{\n{line}\nreturn }}");
    let captured = br#"func.func @main(%x: tensor<f32> {jax.const = true}) { return }"#;
    let folder = Folder::with(&[("bad.mlir", bad.as_bytes()), ("captured.mlir", captured)]);
    let (shown, hinted) = (folder.xlift("run bad.mlir"), folder.xlift("run captured.mlir"));
    assert!(shown.contains("bad.mlir:2:1") && shown.contains(line), "{shown}");
    assert!(hinted.contains("The first 1 are arrays that the function captured (`jax.const`)"), "{hinted}");
}

#[test]
fn check_lists_failures_and_counts_files() {
    let expecting = |value: i32| {
        format!(
            "func.func @doubles() {{
               %x = stablehlo.constant dense<2> : tensor<i32>
               %y = stablehlo.add %x, %x : tensor<i32>
               check.expect_eq_const %y, dense<{value}> : tensor<i32>
               func.return
             }}"
        )
    };
    let folder = Folder::with(&[("right.mlir", expecting(4).as_bytes()), ("wrong.mlir", expecting(5).as_bytes())]);
    assert_eq!(folder.xlift("check right.mlir"), "1 passed, 0 failed\n");
    let output = folder.command("check .").output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    assert!(listing.starts_with("FAILED ./wrong.mlir\n") && listing.ends_with("\n1 passed, 1 failed\n"), "{listing}");
    assert_eq!(output.status.code(), Some(1));
}
