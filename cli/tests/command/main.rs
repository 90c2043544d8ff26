//! Drives the `xlift` binary as a user does.

mod devices;
mod feeds;
mod folder;
mod inspect;
mod memory;
mod programs;
mod weights;

use std::{fs, io};

use insta::assert_snapshot;
use zip::{CompressionMethod, ZipArchive};

use crate::folder::*;

const STEP: &str = "
    func.func @main(%x: tensor<2xi8> {tf.aliasing_output = 0 : i32}, %y: tensor<2xi8>) -> (tensor<2xi8>, tensor<2xi8>) {
      %difference = stablehlo.subtract %x, %y : tensor<2xi8>
      return %difference, %y : tensor<2xi8>, tensor<2xi8>
    }";

/// What the identity function on `tensor` prints for an input file, and then what it saves.
fn check(tensor: &str, input: &[u8]) -> String {
    let folder = Folder::with(&[("p.mlir", &identity(tensor)), ("in", input)]);
    let printed = folder.xlift("run p.mlir --input in");
    match folder.xlift("run p.mlir --input in --output out.npy").is_empty() {
        true => printed + &saved(folder.open("out.npy")),
        false => printed,
    }
}

#[test]
fn arrays_are_read_shown_and_saved() {
    assert_snapshot!(check("f32", &npy("<f4", "", &1.5f32.to_le_bytes())), @r"
    result 0: f32[] 1.5
    '<f4' [] [0, 0, 192, 63]
    ");
    assert_snapshot!(check("0x3xf64", &npy("<f8", "0, 3", &[])), @r"
    result 0: f64[0,3] []
    '<f8' [0, 3] []
    ");
    assert_snapshot!(check("complex<f32>", &npy(">c8", "", [1f32, -2.0].map(f32::to_be_bytes).as_flattened())), @r"
    result 0: c64[] 1.0-2.0i
    '<c8' [] [0, 0, 128, 63, 0, 0, 0, 192]
    ");
    assert_snapshot!(check("2xi1", &npy("|b1", "2,", &[1, 0])), @r"
    result 0: pred[2] [true, false]
    '<b1' [2] [1, 0]
    ");
    assert_snapshot!(check("2xi16", &npy(">i2", "2,", &[1, 2, 255, 254])), @r"
    result 0: s16[2] [258, -2]
    '<i2' [2] [2, 1, 254, 255]
    ");
    assert_snapshot!(check("2x1x3xui8", &npy_in_order("|u1", "True", "2, 1, 3", &[1, 4, 2, 5, 3, 6])), @r"
    result 0: u8[2,1,3] [1, 2, 3, 4, 5, 6]
    '<u1' [2, 1, 3] [1, 2, 3, 4, 5, 6]
    ");
}

#[test]
fn raw_bytes_take_the_type_of_the_parameter() {
    assert_snapshot!(check("2xbf16", &npy("<V2", "2,", &[0x80, 0xbf, 0x00, 0x40])), @r"
    result 0: bf16[2] [-1.0, 2.0]
    '<V2' [2] [128, 191, 0, 64]
    ");
    assert_snapshot!(check("2xf8E4M3FN", &npy("|V1", "2,", &[0x38, 0xc0])), @r"
    result 0: f8e4m3fn[2] [1.0, -2.0]
    '<V1' [2] [56, 192]
    ");
    assert_snapshot!(check("2x2xui2", &npy_in_order("|V1", "True", "2, 2", &[0, 2, 1, 3])), @r"
    result 0: u2[2,2] [0, 1, 2, 3]
    '<V1' [2, 2] [0, 1, 2, 3]
    ");
    assert_snapshot!(check("3xi4", &npy("|V1", "3,", &[0x0f, 0xf8, 0x07])), @r"
    result 0: s4[3] [-1, -8, 7]
    '<V1' [3] [15, 8, 7]
    ");
}

#[test]
fn long_results_are_summarised() {
    let numbers = [3.0, f32::NAN, -1.0, 0.25, 0.0, 0.0, 0.0, 0.0, 7.75];
    let folder = Folder::with(&[
        ("p.mlir", &identity("9xf32")),
        ("in.npy", &npy("<f4", "9,", numbers.map(f32::to_le_bytes).as_flattened())),
    ]);
    assert_snapshot!(folder.xlift("run p.mlir --input in.npy"), @"result 0: f32[9] [3.0, NaN, -1.0, 0.25, 0.0, 0.0, 0.0, 0.0, ...] min -1.0, max 7.75, mean 1.25, 1 NaN");
}

#[test]
fn a_bad_array_is_refused() {
    let good = npy("|i1", "2,", &[41, 42]);
    let mut corrupt = npz(CompressionMethod::Stored, &[("x.npy", &good)]);
    let data = corrupt.windows(2).position(|pair| pair == [41, 42]).unwrap();
    corrupt[data] = 0;
    let inputs = [
        npy("<f8", "2,", &[0; 16]),
        npy("|i1", "1, 2", &[0; 2]),
        npy("|V1", "2,", &[0; 2]),
        npy("|O", "2,", &[]),
        npy("|i1", "4294967296, 4294967296, 4294967296", &[]),
        npy("|i1", &"(".repeat(50_000), &[]),
        npy("|i1", "2,", &[0]),
        npy("|i1", "2,", &[0; 3]),
        good[..20].to_vec(),
        Vec::new(),
        corrupt[..60].to_vec(),
        corrupt,
        npz(CompressionMethod::Stored, &[("x.npy", &good), ("y.npy", &good)]),
        npz(CompressionMethod::Stored, &[]),
    ];
    assert_snapshot!(inputs.map(|input| check("2xi8", &input)).concat(), @r"
    [1] error: in: parameter 0 is s8[2], but the array is f64[2]
    [1] error: in: parameter 0 is s8[2], but the array is s8[1,2]
    [1] error: in: parameter 0 is s8[2], but the array is '|V1'[2]
    [1] error: in: parameter 0 is s8[2], but the array is '|O'[2]
    [1] error: in: the array has too many elements
    [1] error: in: the header does not describe a plain array
    [1] error: in: the data ends too early
    [1] error: in: there is more data after the array
    [1] error: in: the data ends too early
    [1] error: in: this file is empty, where arrays were expected
    [1] error: in: invalid Zip archive: Could not find EOCD
    [1] error: in: x.npy: Invalid checksum
    [1] error: in: y.npy: too many arrays: the program has no parameter 1
    [1] error: no --input for parameter 0, s8[2]: the inputs hold 0 of 1 arrays
    ");
}

#[test]
fn an_archive_counts_in_stored_order() {
    let (x, y) = (npy("|i1", "2,", &[9, 7]), npy("|i1", "2,", &[1, 2]));
    let archive = npz(CompressionMethod::Deflated, &[("z.npy", &x), ("a.npy", &y)]);
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes()), ("in.npz", &archive), ("x.npy", &x), ("y.npy", &y)]);
    for backend in ["cpu", "interp"] {
        for inputs in ["--input in.npz", "--input x.npy --input y.npy"] {
            assert_eq!(folder.xlift(&format!("run p.mlir --backend {backend} {inputs} --output out.npz")), "");
            let mut results = ZipArchive::new(folder.open("out.npz")).unwrap();
            let arrays = ["arr_0.npy", "arr_1.npy"].map(|name| saved(results.by_name(name).unwrap()));
            assert_eq!(arrays, ["'<i1' [2] [8, 5]", "'<i1' [2] [1, 2]"]);
        }
    }
}

#[test]
fn with_no_gpu_a_run_says_why_and_a_dump_works() {
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes())]);
    let output = folder.command("bench p.mlir --backend cuda").env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.starts_with("error: the cuda backend is unavailable: NVIDIA's driver "), "{error}");
    assert_eq!(output.status.code(), Some(1));
    for backend in ["cpu", "cuda"] {
        assert!(folder.xlift(&format!("dump p.mlir --stage ptx --backend {backend}")).contains(".visible .entry"));
    }
    assert!(folder.xlift("dump p.mlir --stage buffers --backend cuda").starts_with("arena: "));
}

#[test]
fn a_failure_names_its_cause_and_leaves_no_file() {
    let x = npy("|i1", "2,", &[9, 7]);
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes()), ("bad.mlir", b"func.func @main("), ("x.npy", &x)]);
    fs::create_dir(folder.0.path().join("taken.npz")).unwrap();
    let before = folder.names();
    let lines = [
        "run missing.mlir",
        "run p.mlir --input missing.npy",
        "run p.mlir --input x.npy --output out.npz",
        "run p.mlir --input x.npy --input x.npy --output out.npy",
        "run p.mlir --input x.npy --input x.npy --output taken.npz",
        "dump p.mlir --stage clif --backend interp",
    ];
    assert_snapshot!(lines.map(|line| folder.xlift(line)).concat(), @r"
    [1] error: missing.mlir: No such file or directory (os error 2)
    [1] error: missing.npy: No such file or directory (os error 2)
    [1] error: no --input for parameter 1, s8[2]: the inputs hold 1 of 2 arrays
    [1] error: out.npy: an .npy file holds one array, but the program has 2: use .npz
    [1] error: taken.npz: Is a directory (os error 21)
    [1] error: the interp backend has no `clif` stage
    ");
    assert!(folder.xlift("run bad.mlir").starts_with("[1] error: bad.mlir:1:17: "));
    for line in [
        "run",
        "run p.mlir --backend abacus",
        "run p.mlir --output out.txt",
        "dump p.mlir --stage left",
        "run p.mlir --output a.npz --outfeed a.npz",
        "bench p.mlir --html p.mlir",
        "bench p.mlir --html - --trace -",
    ] {
        assert!(folder.xlift(line).starts_with("[2] error: "), "{line}");
    }
    assert_eq!(folder.names(), before);
}

#[test]
fn a_program_is_dumped_on_request_and_while_it_compiles() {
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes())]);
    let hlo = folder.xlift("dump p.mlir --stage hlo");
    assert!(hlo.starts_with("HloModule") && hlo.contains(" subtract("), "{hlo}");
    folder.command("run p.mlir").env("XLIFT_DUMP_TO", ".").output().unwrap();
    let name = folder.names().into_iter().find(|name| name.ends_with("-0000-main")).unwrap();
    assert_eq!(fs::read_dir(folder.0.path().join(&name)).unwrap().count(), 2);
    let [program, page] = ["program.hlo", "index.html"].map(|file| folder.open(&format!("{name}/{file}")));
    assert_eq!(io::read_to_string(program).unwrap(), hlo);
    assert_eq!(io::read_to_string(page).unwrap(), folder.xlift("dump p.mlir --html -"));
    let replayed = folder.xlift(&format!("run {name}/program.hlo --random-inputs"));
    assert!(replayed.starts_with("result 0: s8[2] ") && replayed == folder.xlift("run p.mlir --random-inputs"));
}

#[test]
fn a_closed_pipe_is_silent() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes())]);
    let output = folder.command("dump p.mlir --stage hlo").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn bench_reports_as_text_and_as_json() {
    let folder = Folder::with(&[("p.mlir", STEP.as_bytes()), ("x.npy", &npy("|i1", "2,", &[9, 7]))]);
    let layout = |line| {
        let pieces = folder.xlift(line).split_inclusive(' ').map(str::to_owned).collect::<Vec<_>>();
        let mask = |piece: &String| match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.') {
            rest if rest.len() < piece.len() => format!("#{rest}"),
            rest => rest.to_owned(),
        };
        pieces.iter().map(mask).collect::<String>()
    };
    assert_snapshot!(layout("bench p.mlir --backend interp"), @r"
    backend    interp
    compile    # ms (median of #; the first took # ms)
    run        # ms (median of #)
    temporary  # bytes
    kernels    #
    ");
    assert_snapshot!(layout("bench p.mlir --backend interp --input x.npy --input x.npy --json"), @r#"{"backend": "interp", "compile_seconds": #, "first_compile_seconds": #, "run_seconds": #, "runs": #, "temporary_bytes": #, "kernels": #}"#);
}
