use crate::case::{check_algorithm, check_op};

#[track_caller]
fn fft(kind: &str, lengths: &str, input: &str, output: &str) {
    let settings = format!("{{fft_type = #stablehlo<fft_type {kind}>, fft_length = array<i64: {lengths}>}}");
    check_algorithm("stablehlo.fft", &settings, &[input], &[output]);
}

#[track_caller]
fn solve([left_side, lower, unit_diagonal]: [bool; 3], transposition: &str, inputs: &[&str], output: &str) {
    let settings = format!(
        "{{left_side = {left_side}, lower = {lower}, unit_diagonal = {unit_diagonal},
          transpose_a = #stablehlo<transpose {transposition}>}}"
    );
    check_algorithm("stablehlo.triangular_solve", &settings, inputs, &[output]);
}

#[test]
fn fourier_transforms() {
    fft("FFT", "4", "c64[4] 1,0 2,0 3,0 4,1", "c64[4] 10,1 -3,2 -2,-1 -1,-2");
    fft("IFFT", "2", "c128[2,2] 1,1 3,5 2,1 6,2", "c128[2,2] 2,3 -1,-2 4,1.5 -2,-0.5");
    fft("RFFT", "2, 4", "f32[2,4] 1 2 3 4 0 0 0 1", "c64[2,3] 11,0 -2,3 -3,0 9,0 -2,1 -1,0");
    fft("RFFT", "3", "f32[3] 1 2 3", "c64[2] 6,0 -1.5,0.8660254");
    // The first and last terms of a real signal's spectrum are real.
    fft("IRFFT", "4", "c64[3] 10,5 -2,2 -2,7", "f32[4] 1 2 3 4");
}

#[test]
fn cholesky_reads_one_triangle() {
    for (lower, a, factor) in [
        (true, "f32[3,3] 1 nan nan 2 20 nan 3 26 70", "f32[3,3] 1 0 0 2 4 0 3 5 6"),
        (false, "bf16[2,2] 4 2 nan 10", "bf16[2,2] 2 1 0 3"),
        (false, "c128[2,2] 4,0 2,4 0,0 14,0", "c128[2,2] 2,0 1,2 0,0 3,0"),
        (true, "f64[2,2,2] 1 0 2 1 1 0 0 4", "f64[2,2,2] nan nan nan nan 1 0 0 2"),
    ] {
        check_algorithm("stablehlo.cholesky", &format!("{{lower = {lower}}}"), &[a], &[factor]);
    }
}

#[test]
fn triangular_solves() {
    let a = "f32[2,2] 2 nan 3 4";
    solve([true, true, false], "NO_TRANSPOSE", &[a, "f32[2,1] 2 11"], "f32[2,1] 1 2");
    solve([true, true, false], "TRANSPOSE", &[a, "f32[2,1] 8 8"], "f32[2,1] 1 2");
    solve([false, true, true], "NO_TRANSPOSE", &["f64[2,2] nan nan 3 0", "f64[1,2] 7 2"], "f64[1,2] 1 2");
    solve([true, false, false], "ADJOINT", &["c64[2,2] 0,1 1,1 9,9 2,0", "c64[2,1] 0,-1 1,1"], "c64[2,1] 1,0 0,1");
}

#[test]
fn random_bits_are_those_of_xla() {
    for (algorithm, state, outputs) in [
        ("THREE_FRY", "u64[2] 0x123456789a -1", ["u64[2] 0x123456789a 1", "u32[3] 0xcc2c2c1e 0xe8e1bbd0 0x58952047"]),
        ("THREE_FRY", "u64[2] 0x123456789a 7", ["u64[2] 0x123456789a 9", "u16[2,2] 0xb539 0xa7fd 0xd471 0xb53c"]),
        ("PHILOX", "u64[3] 0x123456789a -1 5", ["u64[3] 0x123456789a 1 6", "u8[5] 0x81 0xd1 0x8e 0xdc 0xc6"]),
        ("DEFAULT", "u64[2] 0x123456789a 7", ["u64[2] 0x123456789a 8", "u64[] 0xa2d3f7f4ad691e6a"]),
    ] {
        let settings = format!("{{rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}}");
        check_op("stablehlo.rng_bit_generator", &settings, &[state], &outputs);
    }
}
