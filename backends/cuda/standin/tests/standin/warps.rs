//! Control flow, and the instructions that threads execute together.

use std::collections::BTreeSet;

use half::{bf16, f16};
use xlift_cuda_standin::isolated;

use crate::device::run;

/// The code leaves in `%r0` a function of the thread's number.
#[track_caller]
fn check(threads: u32, code: &str, expected: impl Fn(u32) -> u32) {
    let words = run(1, threads, &format!("{code}; st.global.u32 [%mine], %r0;")).unwrap();
    assert_eq!(words[..threads as usize], (0..threads).map(expected).collect::<Vec<_>>(), "{code}");
}

#[test]
fn shuffles() {
    check(32, "shfl.sync.up.b32 %r0, %t, 3, 0, -1", |t| t.checked_sub(3).unwrap_or(t));
    check(32, "shfl.sync.down.b32 %r0, %t, 3, 0x181f, -1", |t| if t % 8 < 5 { t + 3 } else { t });
    check(64, "shfl.sync.bfly.b32 %r0, %t, 5, 31, -1", |t| t ^ 5);
    check(32, "shfl.sync.idx.b32 %r0, %t, 33, 0x101f, -1", |t| t / 16 * 16 + 1);
    check(32, "shfl.sync.up.b32 %r1|%p0, %t, 2, 0x1800, -1; selp.u32 %r0, 1, 0, %p0", |t| (t % 8 >= 2).into());
}

#[test]
fn votes_and_reductions() {
    check(32, "setp.lt.u32 %p0, %t, 3; vote.sync.ballot.b32 %r0, !%p0, -1", |_| !7);
    check(64, "setp.lt.u32 %p0, %t, 40; vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 0, %p1", |t| (t < 32).into());
    check(32, "redux.sync.add.u32 %r0, %t, -1", |_| 496);
    check(70, "setp.lt.u32 %p0, %t, 50; bar.red.popc.u32 %r0, 0, %p0", |_| 50);
}

#[test]
fn lanes_that_part_join_again() {
    let triangle = "mov.u32 %r1, 0; mov.u32 %r2, %t;
        A: setp.eq.u32 %p0, %r2, 0; @%p0 bra B; add.u32 %r1, %r1, %r2; sub.u32 %r2, %r2, 1; bra A;
        B: shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1; bar.sync 0";
    check(96, triangle, |t| (t ^ 1) * ((t ^ 1) + 1) / 2);
    let detour = "mov.u32 %r1, 1; setp.lt.u32 %p0, %t, 4; @%p0 bra B; bra A;
        A: redux.sync.add.u32 %r0, %r1, -1; bra C; B: mov.u32 %r1, 2; bra A; C: bar.sync 0";
    check(32, detour, |_| 36);
    let some_exit =
        "setp.ge.u32 %p0, %t, 8; @%p0 bra A; vote.sync.ballot.b32 %r0, !%p0, -1; bra B; A: exit; B: not.b32 %r0, %r0";
    check(32, some_exit, |t| if t < 8 { !0xff } else { 0 });
}

#[test]
fn matrices_load_by_rows_or_by_columns() {
    // Each element holds its own index, and lane `n` gives the address of row `n`.
    let load = "mad.lo.u32 %r1, %t, 0x20002, 0x10000; st.shared.u32 [%slot], %r1; bar.warp.sync -1;
        mad.lo.u32 %r2, %t, 12, %slot; ldmatrix.sync.aligned.m8n8.x1";
    check(32, &format!("{load}.shared.b16 {{%r0}}, [%r2]"), |t| (2 * t) | (2 * t + 1) << 16);
    check(32, &format!("{load}.trans.shared.b16 {{%r0}}, [%r2]"), |t| (t % 4 * 16 + t / 4) * 0x10001 + (8 << 16));
}

#[test]
fn matrix_products_follow_the_fragment_layouts() {
    let a = |row: u32, k: u32| ((row * 5 + k * 3) % 11) as f32;
    let b = |k: u32, column: u32| ((k * 2 + column * 7) % 13) as f32;
    let to_f16: fn(f32) -> u16 = |value| f16::from_f32(value).to_bits();
    for (ty, encode) in [("f16", to_f16), ("bf16", |value| bf16::from_f32(value).to_bits())] {
        let mut code = String::new();
        for lane in 0..32 {
            let (group, pair) = (lane / 4, lane % 4 * 2);
            let a = (0..8).map(|i| a(group + i / 2 % 2 * 8, pair + i % 2 + i / 4 * 8));
            let elements: Vec<u16> = a.chain((0..4).map(|i| b(pair + i % 2 + i / 2 * 8, group))).map(encode).collect();
            code += &format!("setp.eq.u32 %p0, %t, {lane};");
            for (register, halves) in elements.chunks(2).enumerate() {
                code += &format!("@%p0 mov.b32 %r{register}, 0x{:04x}{:04x};", halves[1], halves[0]);
            }
        }
        code += &format!(
            ".reg .f32 %c<4>; mov.f32 %c0, 0.0; mov.f32 %c1, 1.0; mov.f32 %c2, 2.0; mov.f32 %c3, 3.0;
            mma.sync.aligned.m16n8k16.row.col.f32.{ty}.{ty}.f32
                {{%c0, %c1, %c2, %c3}}, {{%r0, %r1, %r2, %r3}}, {{%r4, %r5}}, {{%c0, %c1, %c2, %c3}};
            mad.wide.u32 %d0, %t, 16, %out; st.global.v4.f32 [%d0], {{%c0, %c1, %c2, %c3}};"
        );
        for (index, bits) in (0..).zip(run(1, 32, &code).unwrap()) {
            let (lane, i) = (index / 4, index % 4);
            let (row, column) = (lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2);
            assert_eq!(f32::from_bits(bits), (0..16).map(|k| a(row, k) * b(k, column)).sum::<f32>() + i as f32);
        }
    }
}

#[test]
fn the_seed_decides_the_order_of_blocks_warps_and_lanes() {
    isolated(|standin| {
        for (blocks, threads, number) in
            [(8, 1, "mov.u32 %r0, %b"), (1, 256, "shr.u32 %r0, %t, 5"), (1, 8, "mov.u32 %r0, %t")]
        {
            let last = |seed| {
                standin.set_seed(seed);
                run(blocks, threads, &format!("{number}; atom.global.exch.b32 %r1, [%out], %r0;")).unwrap()[0]
            };
            assert!((0..6).map(last).collect::<BTreeSet<_>>().len() > 1);
            assert_eq!(last(3), last(3));
        }
    });
}
