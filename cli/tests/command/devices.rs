//! Listing and choosing devices, on a machine that has none but its processor.

use std::process::Output;

use crate::folder::{Folder, identity};

fn without_gpus(folder: &Folder, line: &str) -> Output {
    // The loader finds no platform in a folder with no `.icd` file.
    folder.command(line).env("CUDA_VISIBLE_DEVICES", "").env("OCL_ICD_VENDORS", folder.0.path()).output().unwrap()
}

#[test]
fn every_backend_is_listed_with_its_devices_or_a_reason() {
    let output = without_gpus(&Folder::with(&[]), "devices");
    let table = String::from_utf8(output.stdout).unwrap();
    let starts =
        ["backend  device", "cpu      0", "interp   0", "cuda     -       unavailable: NVIDIA's", "opencl   -"];
    assert!(output.status.success() && table.lines().count() == starts.len(), "{table}");
    assert!(table.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{table}");
}

#[test]
fn a_device_that_is_missing_is_named_and_a_dump_needs_none() {
    let folder = Folder::with(&[("p.mlir", &identity("2xf32"))]);
    for (line, start) in [
        ("bench p.mlir --backend opencl", "error: the opencl backend is unavailable: "),
        ("bench p.mlir --device 1", "error: the cpu backend has no device 1: it has 1, numbered from 0"),
    ] {
        let output = without_gpus(&folder, line);
        assert!(output.stderr.starts_with(start.as_bytes()) && output.status.code() == Some(1), "{output:?}");
    }
    assert!(without_gpus(&folder, "run p.mlir --random-inputs --device 0").status.success());
    assert!(without_gpus(&folder, "dump p.mlir --stage opencl").stdout.starts_with(b"#pragma OPENCL"));
}
