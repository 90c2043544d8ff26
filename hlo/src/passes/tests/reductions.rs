//! The splitting of long reductions.

use insta::assert_snapshot;

use super::*;
use crate::Op;

/// The reductions and dots of the optimised program.
fn check_split(parameters: &str, body: &str) -> String {
    let entry = check_module(&read(parameters, body), small_integers).entry;
    let steps = entry.instructions().iter().filter(|step| matches!(step.op, Op::Reduce { .. } | Op::Dot(_)));
    steps.map(|step| format!("{} -> {}", entry[step.operands[0]].shape, step.shape)).collect::<Vec<_>>().join("; ")
}

fn check_reduce(op: &str, input: &str, dimensions: &str, result: &str) -> String {
    let (_, element) = input.rsplit_once('x').unwrap();
    let body = format!(
        "%0 = $reduce(%x init: %init) applies ${op} across dimensions = [{dimensions}]
            : (T<{input}>, T<{element}>) -> T<{result}>
        return %0 : T<{result}>"
    );
    check_split(&format!("%x: T<{input}>, %init: T<{element}>"), &body)
}

#[test]
fn rows() {
    assert_snapshot!(check_reduce("add", "16384xf32", "0", "f32"), @"f32[16384] -> f32[]");
    assert_snapshot!(check_reduce("add", "2x1x20000xf32", "2", "2x1xf32"), @"f32[2,5,4000] -> f32[2,5]; f32[2,5] -> f32[2]");
    assert_snapshot!(check_reduce("maximum", "20011xi8", "0", "i8"), @"s8[4,4096] -> s8[4]; s8[4] -> s8[]; s8[3627] -> s8[]");
    assert_snapshot!(check_reduce("add", "3x70x100xbf16", "0, 1, 2", "bf16"), @"f32[3,2,35,100] -> f32[3,2]; f32[3,2] -> f32[]");
    assert_snapshot!(check_reduce("subtract", "20000xi32", "0", "i32"), @"s32[20000] -> s32[]");
}

#[test]
fn columns() {
    assert_snapshot!(check_reduce("add", "256x300xf32", "0", "300xf32"), @"f32[256,300] -> f32[300]");
    assert_snapshot!(check_reduce("add", "1000x70xf32", "0", "70xf32"), @"f32[20,50,70] -> f32[20,70]; f32[20,70] -> f32[70]");
    assert_snapshot!(check_reduce("xor", "1009x70xui8", "0", "70xui8"), @"u8[15,64,70] -> u8[15,70]; u8[15,70] -> u8[70]; u8[49,70] -> u8[70]");
    assert_snapshot!(check_reduce("add", "40x8x70x3xf32", "0, 1, 3", "70xf32"), @"f32[5,8,8,70,3] -> f32[5,70]; f32[5,70] -> f32[70]");
}

#[test]
fn dots_with_few_results() {
    let check_dot = |lhs: &str, rhs: &str, dimensions: &str, result: &str| {
        let body = format!(
            "%0 = $dot_general %x, %y, {dimensions} : (T<{lhs}>, T<{rhs}>) -> T<{result}>
            return %0 : T<{result}>"
        );
        check_split(&format!("%x: T<{lhs}>, %y: T<{rhs}>"), &body)
    };
    assert_snapshot!(check_dot("20011xf16", "20011xf16", "contracting_dims = [0] x [0]", "f16"), @"f16[4,4096] -> f32[4]; f32[4] -> f32[]; f16[3627] -> f32[]");
    assert_snapshot!(check_dot("20000x3xf32", "20000xf32", "contracting_dims = [0] x [0]", "3xf32"), @"f32[5,4000,3] -> f32[5,3]; f32[5,3] -> f32[3]");
    assert_snapshot!(check_dot("20000x2xf32", "20000x2xf32", "contracting_dims = [0] x [0]", "2x2xf32"), @"f32[20000,2] -> f32[2,2]");
    let batched = "batching_dims = [1] x [2], contracting_dims = [2, 0] x [1, 0]";
    assert_snapshot!(check_dot("6000x2x3xi32", "6000x3x2xi32", batched, "2xi32"), @"s32[2,3000,2,3] -> s32[2,3,2]; s32[2,3,2] -> s32[2]");
}
