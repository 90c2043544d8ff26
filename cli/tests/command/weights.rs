//! `--weights` and `signature`.

use std::fs;

use insta::assert_snapshot;
use zip::CompressionMethod;

use crate::folder::*;

const MODEL: &str = r#"
    func.func @main(%x: tensor<?xi8> loc("x"), %w: tensor<i8> loc("p['a']['w']"), %b: tensor<i8> loc("p['b']"))
        -> (tensor<?xi8>, tensor<i8> {jax.result_info = "result.gap"}) {
      %gap = stablehlo.subtract %w, %b : tensor<i8>
      return %x, %gap : tensor<?xi8>, tensor<i8>
    }"#;

fn folder() -> Folder {
    let (x, nine, two) = (npy("|i1", "1,", &[5]), npy("|i1", "", &[9]), npy("|i1", "", &[2]));
    let header =
        br#"{"a.w":{"dtype":"I8","shape":[],"data_offsets":[1,2]},"b":{"dtype":"I8","shape":[],"data_offsets":[0,1]}}"#;
    let safetensors = [&(header.len() as u64).to_le_bytes()[..], header, &[2, 9]].concat();
    let archive = |entries: &[(&str, &[u8])]| npz(CompressionMethod::Stored, entries);
    Folder::with(&[
        ("p.mlir", MODEL.as_bytes()),
        ("static.mlir", MODEL.replace('?', "1").as_bytes()),
        ("unnamed.mlir", &identity("i8")),
        ("x.npy", &x),
        ("b.npy", &two),
        ("w.safetensors", &safetensors),
        ("w.npz", &archive(&[("p/", b""), ("__MACOSX/p/._b.npy", b"?"), ("p/b.npy", &two), ("p/a/w.npy", &nine)])),
        ("part.npz", &archive(&[("a.w.npy", &nine)])),
        ("extra.npz", &archive(&[("c.npy", &nine)])),
        ("wide.npz", &archive(&[("b.npy", &x)])),
    ])
}

#[test]
fn weights_are_bound_by_name_and_inputs_fill_the_rest() {
    let folder = folder();
    for options in [
        "--weights w.safetensors --input x.npy",
        "--weights w.npz --weights x.npy",
        "--weights part.npz --input x.npy --input b.npy",
        "--weights w.npz --weights extra.npz --ignore-unused --input x.npy",
    ] {
        assert_eq!(folder.xlift(&format!("run p.mlir {options}")), "result 0: s8[1] [5]\nresult 1: s8[] 7\n");
    }
    assert!(folder.xlift("run static.mlir --weights w.npz --random-inputs").ends_with("result 1: s8[] 7\n"));
    assert!(folder.xlift("bench p.mlir --input x.npy --backend interp").contains("no --input for parameter 1"));
    assert!(folder.xlift("bench p.mlir --weights x.npy --backend interp").starts_with("backend    interp\n"));
}

#[test]
fn a_wrong_binding_is_explained() {
    let folder = folder();
    let lines = [
        "run p.mlir --weights part.npz --input x.npy",
        "run p.mlir --weights part.npz --weights extra.npz",
        "run p.mlir --weights wide.npz",
        "run p.mlir --weights w.safetensors --weights part.npz",
        "run p.mlir --weights w.npz --input x.npy --input b.npy",
        "run p.mlir --input w.safetensors",
        "run p.mlir --weights p.mlir",
        "run w.safetensors",
        "run unnamed.mlir --weights b.npy",
    ];
    assert_snapshot!(lines.map(|line| folder.xlift(line)).concat(), @"
    [1] error: no --weights or --input for parameter 2 (`p['b']`), s8[]: the files hold 2 of 3 arrays
    [1] error: extra.npz: c.npy: no parameter takes `c`; those without an array are `x`, `p['b']`. --ignore-unused skips such arrays
    [1] error: wide.npz: b.npy: parameter 2 (`p['b']`) is s8[], but the array is s8[1]
    [1] error: part.npz: a.w.npy: parameter 1 (`p['a']['w']`) already has an array, from w.safetensors: a.w
    [1] error: b.npy: too many arrays: the weights leave 1 parameters for --input
    [1] error: w.safetensors: safetensors keeps no order: bind its arrays by name, with --weights
    [1] error: p.mlir: this is not a file of arrays that xlift reads: .npy, .npz or safetensors
    [1] error: w.safetensors: this is a safetensors file, not a program; give it as weights
    [1] error: b.npy: the program has no names to bind arrays by: lower it with `debug_info=True`, or pass them in order
    ");
}

#[test]
fn order_decides_for_inputs_with_a_warning_if_names_disagree() {
    let output = folder().command("run p.mlir --input x.npy --input w.npz").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().ends_with("result 1: s8[] -7\n"));
    assert_snapshot!(String::from_utf8(output.stderr).unwrap(), @"warning: w.npz: p/b.npy feeds parameter 1 (`p['a']['w']`), not parameter 2 (`p['b']`): --input counts in order, and --weights binds by name");
}

#[test]
fn results_can_be_saved_as_safetensors() {
    let folder = folder();
    assert_eq!(folder.xlift("run p.mlir --weights w.npz --input x.npy --output out.safetensors"), "");
    let bytes = fs::read(folder.0.path().join("out.safetensors")).unwrap();
    let header: serde_json::Value = serde_json::from_slice(&bytes[8..bytes.len() - 2]).unwrap();
    assert_eq!((&header["arr_1"]["data_offsets"], &bytes[bytes.len() - 2..]), (&[1, 2].into(), &[5, 7][..]));
}

#[test]
fn the_signature_is_listed() {
    assert_snapshot!(folder().xlift("signature p.mlir"), @"
    parameter 0    s8[?]  x
    parameter 1    s8[]   p['a']['w']
    parameter 2    s8[]   p['b']
    result 0       s8[?]
    result 1       s8[]   result.gap
    ");
}
