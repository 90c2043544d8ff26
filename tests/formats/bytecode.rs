//! Bytecode means what its text means.

use insta::assert_snapshot;
use xlift::{Op, load};
use xlift_hlo::stablehlo::{Options, Source};

use crate::{errors, file, folder, patched, read};

#[test]
fn what_jax_sends_imports_like_its_text() {
    for name in ["dense_donated", "scan_cond", "composite_fma", "random_key_sdy", "qr_custom_call", "quantized"] {
        let [text, bytecode] = ["mlir", "mlirbc"].map(|kind| load(folder().join(name).with_extension(kind)).unwrap());
        assert_eq!(bytecode, text, "{name}");
    }
}

#[test]
fn each_version_of_an_op_imports_like_its_text() {
    let text = String::from_utf8(file("ops.mlir")).unwrap();
    let text = Source::text(&text, "ops.mlir").unwrap();
    for (version, too_new) in [("1.0.0", 4), ("1.13.0", 1), ("1.27.4", 0)] {
        let bytes = file(&format!("ops.{version}.mlirbc"));
        let bytecode = Source::bytecode(&bytes, version).unwrap();
        assert_eq!(bytecode.function_names().len() + too_new, text.function_names().len());
        for name in bytecode.function_names() {
            let options = Options { entry: Some(&name), ..Options::default() };
            assert_eq!(bytecode.import(&options).unwrap(), text.import(&options).unwrap(), "{name} in {version}");
        }
    }
}

#[test]
fn locations_are_kept() {
    let module = read(&file("dropped.exported")).unwrap();
    let mut instructions = module.entry.instructions().iter();
    let location = &instructions.find(|instruction| matches!(instruction.op, Op::Binary(_))).unwrap().location;
    let frames: Vec<_> = location.stack.as_deref().unwrap().iter().map(ToString::to_string).collect();
    assert_eq!(frames, ["generate.py:88:15", "generate.py:91:15"]);
    assert_eq!(location.name.as_deref(), Some("jit(dropped)/sub"));
}

#[test]
fn a_newer_producer_alone_is_no_reason_to_refuse() {
    let newer = patched("dense_donated.mlirbc", b"_v1.24.0", b"_v9.99.9");
    assert_eq!(read(&newer).unwrap(), read(&file("dense_donated.mlirbc")).unwrap());
}

#[test]
fn an_unknown_op_matters_only_where_it_is_needed() {
    let bytes = patched("ops.1.27.4.mlirbc", b"slice_v1", b"slice_v7");
    let source = Source::bytecode(&bytes, "p").unwrap();
    let import = |name| source.import(&Options { entry: Some(name), ..Options::default() });
    assert_eq!(import("windows").unwrap().results()[0].dims[..], [9]);
    assert_snapshot!(import("movement").unwrap_err(), @"unsupported op `vhlo.slice_v7` : (tensor<5x6xf32>) -> tensor<2x2xf32> at -:24:8");
}

#[test]
fn what_cannot_be_read_is_named() {
    let whole = file("dense_donated.mlirbc");
    assert_snapshot!(errors([
        patched("dense_donated.mlirbc", b"tanh_v2", b"tanh_v3"),
        patched("dense_donated.mlirbc", b"R\x0D", b"R\x09"),
        file("shard_map_2dev.mlirbc"),
        file("not_portable.mlirbc"),
        whole[..whole.len() / 2].to_vec(),
        whole[..4].to_vec(),
    ]), @"
    unsupported op `vhlo.tanh_v3` : (tensor<4x4xf32>) -> tensor<4x4xf32> at sample.py:9:47 (jit(<lambda>)/tanh)
    p: this is version 4 of MLIR bytecode, from `StableHLO_v1.24.0`, and xlift reads version 6; save the program for StableHLO 1.0 or later, or as text
    unsupported program for several devices (mhlo.num_partitions = 2) at p
    p: this is MLIR bytecode with the `func` dialect, whose encoding is not stable; save the program with `jax.export` or `serialize_portable_artifact`, or as text
    p: invalid bytecode at byte 462: it is cut short (bytes needed: 204, left: 193)
    p: invalid bytecode at byte 4: it is cut short (bytes needed: 1, left: 0)
    ");
}
