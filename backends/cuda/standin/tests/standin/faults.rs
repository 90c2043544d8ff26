//! One planted fault for each check, and where it has one, the nearest kernel that is right.

use std::ffi::CStr;

use cudarc::driver::sys::*;
use xlift_cuda_standin::isolated;

use crate::device::{module, run, stream};

#[track_caller]
fn fails(blocks: u32, threads: u32, body: &str, expected: &str) {
    let report = run(blocks, threads, body).expect_err(body);
    assert!(report.contains(expected), "{report}");
}

/// The body fails without the cure in place of its `CURE`, and passes with it.
#[track_caller]
fn needs(cure: &str, blocks: u32, threads: u32, body: &str, expected: &str) {
    fails(blocks, threads, &body.replace("CURE", ""), expected);
    run(blocks, threads, &body.replace("CURE", cure)).unwrap();
}

#[test]
fn a_report_names_the_line_block_and_thread() {
    let body = "setp.eq.u32 %p0, %b, 2; setp.eq.and.u32 %p0, %t, 40, %p0;\n@%p0 st.global.u32 [%out+512], 1;";
    let expected = "line 8, block [2, 0, 0], thread [40, 0, 0]: \
        out-of-bounds access of 4 bytes at offset 512 of 512, in global memory";
    assert_eq!(run(3, 64, body).unwrap_err(), expected);
}

#[test]
fn accesses_out_of_bounds() {
    fails(1, 1, "ld.global.u32 %r0, [%out+-4];", "at offset -4 of 512");
    fails(1, 1, "mov.u64 %d0, 0; ld.global.u32 %r0, [%d0];", "in no allocation");
    fails(1, 129, "st.shared.u32 [%slot], 1;", "at offset 512 of 512, in shared memory");
    fails(1, 1, "ld.const.u32 %r0, [table+12];", "at offset 12 of 12, in const memory");
    fails(1, 1, "ld.param.u32 %r0, [out+8];", "at offset 8 of 8, in param memory");
    fails(1, 1, ".local .u32 own[2]; st.local.u32 [own+8], 1;", "at offset 8 of 8, in local memory");
}

#[test]
fn misaligned_accesses() {
    fails(1, 1, "ld.global.u32 %r0, [%out+2];", "misaligned access of 4 bytes");
    fails(1, 1, "st.shared.v4.u32 [tile+8], {%t, %t, %t, %t};", "misaligned access of 16 bytes");
}

#[test]
fn races_within_a_block() {
    let exchange =
        |distance| format!("st.shared.u32 [%slot], %t; CURE xor.b32 %r0, %slot, {distance}; ld.shared.u32 %r1, [%r0];");
    needs("bar.warp.sync -1;", 1, 32, &exchange(4), "race between this read and a write");
    needs("bar.sync 0;", 1, 64, &exchange(4), "race between this read and a write");
    fails(1, 32, &exchange(4).replace("CURE", "shfl.sync.idx.b32 %r2, %t, 0, 31, -1;"), "race");
    let halves = "setp.lt.u32 %p0, %t, 16; selp.b32 %r3, 0xffff, 0xffff0000, %p0; bar.warp.sync %r3;";
    needs(halves, 1, 32, &exchange(4), "race");
    fails(1, 32, &exchange(64).replace("CURE", halves), "race");
    let overwrite = "ld.global.u32 %r0, [%out]; CURE setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%out], 1;";
    needs("bar.sync 0;", 1, 96, overwrite, "race");
    fails(1, 96, &overwrite.replace("CURE", "bar.warp.sync -1;"), "race");
    fails(1, 2, "st.global.u32 [%out], 1;", "race between this write and a write");
}

#[test]
fn races_are_found_to_the_byte() {
    let bytes = "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %out; st.global.u8 [%d0], %t;";
    assert_eq!(run(1, 4, bytes).unwrap()[0], 0x0302_0100);
    fails(1, 4, &format!("ld.global.u32 %r0, [%out]; {bytes}"), "race between this write and a read");
}

#[test]
fn races_between_blocks() {
    fails(2, 32, "bar.sync 0; st.global.u32 [%mine], %b; bar.sync 0;", "of another block");
    assert_eq!(run(3, 64, "red.global.add.u32 [%out], 1;").unwrap()[0], 192);
    let peek = |load| format!("{load}.global.u32 %r0, [%out]; red.global.add.u32 [%out], 1;");
    fails(2, 1, &peek("ld"), "race");
    run(2, 1, &peek("ld.relaxed.gpu")).unwrap();
    let last_block_reads = "mad.wide.u32 %d0, %b, 4, %out; st.global.u32 [%d0], 1; CURE
        atom.global.add.u32 %r0, [%out+8], 1; setp.eq.u32 %p0, %r0, 1; @%p0 ld.global.u64 %d1, [%out];";
    needs("membar.gl;", 2, 1, last_block_reads, "of another block");
    fails(1, 1, "st.global.u32 [%out], 1; ld.global.nc.u32 %r0, [%out];", "non-coherent read");
}

#[test]
fn divergence() {
    fails(1, 64, "setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 0;", "divergent barrier, which 32 of 64 threads reach");
    fails(1, 32, "setp.lt.u32 %p0, %t, 5; @%p0 bra A; bar.sync 0; ret; A: bar.sync 0;", "divergent barrier");
    fails(1, 64, "setp.lt.u32 %p0, %t, 32; @%p0 bra A; bar.sync 0; ret; A: bar.sync 0;", "divergent barrier");
    let shuffle = "setp.lt.u32 %p0, %t, 16; @%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, MASK; bar.sync 0;";
    fails(1, 32, &shuffle.replace("MASK", "-1"), "divergent warp operation");
    fails(1, 32, &shuffle.replace("MASK", "0xff"), "leaves this lane out");
    run(1, 32, &shuffle.replace("MASK", "0xffff")).unwrap();
}

#[test]
fn unset_values() {
    let partly_set = "CURE setp.ne.u32 %p0, %t, 7; @%p0 mov.u32 %r0, 1; st.global.u32 [%mine], %r0;";
    needs("mov.u32 %r0, 0;", 1, 32, partly_set, "thread [7, 0, 0]: read of the unset register %r0");
    fails(1, 1, "@%p1 ret;", "unset register %p1");
    fails(1, 16, "shfl.sync.down.b32 %r0, %t, 1, 31, 0xffff; st.global.u32 [%mine], %r0;", "thread [15, 0, 0]");
    let one_block_writes = "CURE setp.eq.u32 %p0, %b, 0; @%p0 st.shared.u32 [tile], 1; ld.shared.u32 %r0, [tile];";
    needs(
        "st.shared.u32 [tile], 0;",
        2,
        1,
        one_block_writes,
        "block [1, 0, 0], thread [0, 0, 0]: read of unset memory",
    );
    fails(1, 1, "red.shared.add.u32 [tile], 1;", "read of unset memory");
}

#[test]
fn endless_kernels_and_traps() {
    isolated(|standin| {
        standin.set_step_budget(1000);
        fails(1, 32, "A: bra A;", "endless kernel");
        fails(1, 32, "trap;", "trap");
    });
}

#[test]
fn unknown_text_is_refused_in_the_log() {
    stream();
    for (body, expected) in [
        ("frob.u32 %r0, %t;", "line 7: frob.u32: unknown instruction"),
        ("add.cc.u32 %r0, %t, %t;", "line 7: add.cc.u32: unknown modifier .cc"),
        ("add.u32 %r16, %t, %t;", "line 7: add.u32: `%r16` is not declared"),
        ("add.u32 %r0, %t;", "line 7: add.u32: too few operands"),
        ("cvt.f32.s32 %r0, %t;", "line 7: cvt.f32.s32: expected a rounding"),
        ("mov.u32 %tid.x, 1;", "line 7: mov.u32: a result must go to a register"),
        ("bra NOWHERE;", "line 7: unknown label `NOWHERE`"),
    ] {
        let (text, mut log, mut loaded) = (module("refused", body), [0_u8; 256], std::ptr::null_mut());
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as _];
        // SAFETY: each option has its value.
        let status = unsafe {
            cuModuleLoadDataEx(&mut loaded, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        assert_eq!(status, CUresult::CUDA_ERROR_INVALID_PTX);
        assert_eq!(CStr::from_bytes_until_nul(&log).unwrap().to_str().unwrap(), expected);
    }
}
