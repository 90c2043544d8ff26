//! Corner cases of single instructions, with the values that the PTX manual's definitions give.

use crate::device::run;

/// Each line is `code => bits`. The code leaves its result in `%r0`, `%h0`, `%d0` or `%p0`: the last that it names.
/// It runs in a full warp and in a lone lane, which take different ways through the interpreter.
fn check(cases: &str) {
    let mut wrong = Vec::new();
    for (code, expected) in cases.lines().map(|line| line.split_once(" => ").expect(line)) {
        let stores = [
            ("%r0", "st.global.b32 [%d3], %r0;"),
            ("%h0", "st.global.b16 [%d3], %h0;"),
            ("%d0", "st.global.b64 [%d3], %d0;"),
            ("%p0", "@%p0 st.global.b32 [%d3], 1;"),
        ];
        let store = stores.iter().max_by_key(|(register, _)| code.rfind(register)).unwrap().1;
        let words = run(1, 33, &format!("mad.wide.u32 %d3, %t, 8, %out; {code}; {store}")).unwrap();
        let found = [0, 64].map(|index| u64::from(words[index + 1]) << 32 | u64::from(words[index]));
        if found != [u64::from_str_radix(expected, 16).unwrap(); 2] {
            wrong.push(format!("{code}: expected {expected}, found {found:x?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn integers() {
    check(
        "add.sat.s32 %r0, 0x7fffffff, 1 => 7fffffff
        sub.sat.s32 %r0, -2, 0x7fffffff => 80000000
        mul.hi.s32 %r0, -2, 3 => ffffffff
        mul.hi.u32 %r0, -2, 3 => 2
        mul.hi.u64 %d0, -1, -1 => fffffffffffffffe
        mul.hi.s64 %d0, -1, -1 => 0
        mul.wide.s32 %d0, -2, 3 => fffffffffffffffa
        mad.wide.u32 %d0, -1, 2, 0x100000002 => 300000000
        div.s32 %r0, -7, 2 => fffffffd
        rem.s32 %r0, -7, 2 => ffffffff
        div.u32 %r0, -7, 2 => 7ffffffc
        mov.u32 %r1, 0; div.u32 %r0, 1, %r1 => deadbeef
        add.u32 %r1, -1, 3; div.u32 %r0, %r1, 2 => 1
        min.u32 %r0, -1, 1 => 1
        min.s16 %h0, -1, 1 => ffff
        abs.s32 %r0, 0x80000000 => 80000000
        setp.lo.u32 %p0, -1, 1 => 0
        setp.lt.s64 %p0, -1, 1 => 1
        mov.pred %p1, 1; setp.eq.or.u32 %p0, 1, 2, !%p1 => 0
        mov.pred %p1, 1; setp.eq.xor.u32 %p0, 1, 1, %p1 => 0",
    );
}

#[test]
fn bits() {
    check(
        "shl.b32 %r0, 1, 32 => 0
        shl.b64 %d0, 1, 64 => 0
        shr.u32 %r0, -1, 33 => 0
        shr.s32 %r0, -8, 200 => ffffffff
        shf.l.wrap.b32 %r0, 0x80000000, 1, 33 => 3
        shf.r.clamp.b32 %r0, 1, 2, 40 => 2
        popc.b32 %r0, -1 => 20
        clz.b32 %r0, 0 => 20
        clz.b64 %r0, 1 => 3f
        brev.b32 %r0, 3 => c0000000
        bfind.s32 %r0, -1 => ffffffff
        bfind.shiftamt.u32 %r0, 2 => 1e
        bfe.s32 %r0, 0xf0, 4, 4 => ffffffff
        bfe.u32 %r0, 0x80000000, 28, 8 => 8
        bfe.s32 %r0, 0x80000000, 40, 4 => ffffffff
        bfe.s32 %r0, -1, 4, 0 => 0
        bfi.b32 %r0, 0xff, 1, 28, 8 => f0000001
        prmt.b32 %r0, 0x33221180, 0x77665544, 0x8740 => ff774480
        lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a => 1a
        mov.b32 %r1, -1; mov.b32 %r2, 2; mov.b64 %d0, {%r1, %r2} => 2ffffffff
        mov.b32 %r1, 0x12345678; mov.b32 {%h1, %h0}, %r1 => 1234",
    );
}

#[test]
fn floats() {
    check(
        "add.rn.f32 %r0, 0f3F800000, 0f33800000 => 3f800000
        add.rp.f32 %r0, 0f3F800000, 0f00000001 => 3f800001
        add.rp.ftz.f32 %r0, 0f3F800000, 0f00000001 => 3f800000
        sub.rm.f32 %r0, 1.0, 1.0 => 80000000
        mul.rz.f32 %r0, 0f7F7FFFFF, 2.0 => 7f7fffff
        mul.ftz.f32 %r0, 0f80800000, 0.5 => 80000000
        add.f32 %r0, 0fFFC00001, 1.0 => 7fffffff
        add.sat.f32 %r0, 0f7FC00000, 1.0 => 0
        add.sat.f32 %r0, 1.0, 1.0 => 3f800000
        fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002 => 28800000
        div.rz.f32 %r0, 1.0, 3.0 => 3eaaaaaa
        div.rp.f64 %d0, 1.0, 3.0 => 3fd5555555555556
        sqrt.rp.f32 %r0, 2.0 => 3fb504f4
        sqrt.rn.f32 %r0, -1.0 => 7fffffff
        min.f32 %r0, 0f00000000, 0f80000000 => 80000000
        max.f32 %r0, 0f7FC00000, 1.0 => 3f800000
        max.NaN.f32 %r0, 0f7FC00000, 1.0 => 7fffffff
        copysign.f32 %r0, -1.0, 2.0 => c0000000
        neg.f32 %r0, 0f00000000 => 80000000
        setp.ne.f32 %p0, 0f7FC00000, 1.0 => 0
        setp.neu.f32 %p0, 0f7FC00000, 1.0 => 1
        setp.eq.ftz.f32 %p0, 0f00000001, 0f80000000 => 1
        testp.normal.f32 %p0, 0f00000000 => 1
        mov.b32 %r1, 0x7bff3c00; add.f16x2 %r0, %r1, %r1 => 7c004000
        mov.b16 %h1, 0x4000; fma.rn.bf16 %h0, %h1, %h1, %h1 => 40c0",
    );
}

#[test]
fn conversions() {
    check(
        "cvt.rzi.s32.f32 %r0, 0f7F800000 => 7fffffff
        cvt.rzi.u32.f32 %r0, 0fBF800000 => 0
        cvt.rzi.s8.f32 %r0, 0fC4000000 => ffffff80
        cvt.rni.s32.f32 %r0, 0f40200000 => 2
        cvt.rmi.s32.f32 %r0, 0f80000001 => ffffffff
        cvt.rzi.s32.f32 %r0, 0f7FC00000 => 0
        cvt.rzi.s64.f32 %d0, 0f7FC00000 => 8000000000000000
        cvt.rzi.u32.f64 %r0, 0d7FF8000000000000 => 80000000
        cvt.rpi.f32.f32 %r0, 0fBF000000 => 80000000
        cvt.rzi.u64.f32 %d0, 0f5F000000 => 8000000000000000
        cvt.rn.f32.u32 %r0, 0xffffffff => 4f800000
        cvt.rn.f32.s32 %r0, -16777217 => cb800000
        cvt.rz.f32.u32 %r0, 0xffffffff => 4f7fffff
        cvt.rn.f32.u64 %r0, 0x8000008000000001 => 5f000001
        cvt.rn.f16.f32 %h0, 0f477FF000 => 7c00
        cvt.rz.f16.f32 %h0, 0f477FF000 => 7bff
        cvt.rn.f16.f64 %h0, 0d3FF0020000000001 => 3c01
        cvt.rn.bf16.f32 %h0, 0f3F818000 => 3f82
        cvt.rn.bf16.f32 %h0, 0fFFC00000 => 7fff
        cvt.rn.relu.f16x2.f32 %r0, 0f3F800000, 0fBF800000 => 3c000000
        mov.b16 %h1, 1; cvt.f32.f16 %r0, %h1 => 33800000
        cvt.sat.u8.s32 %r0, -5 => 0
        mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1 => ffffff80
        cvt.u64.s32 %d0, -1 => ffffffffffffffff",
    );
}

#[test]
fn memory() {
    check(
        "st.shared.u32 [%slot], 0x80; ld.shared.s8 %r0, [%slot] => ffffff80
        ld.const.u32 %r1, [table+4]; ld.const.u32 %r2, [table+8]; add.u32 %r0, %r1, %r2 => 6
        cvt.u64.u32 %d1, %slot; cvta.shared.u64 %d1, %d1; st.u32 [%d1], 9; ld.shared.u32 %r0, [%slot] => 9
        .local .u32 own[2]; st.local.u32 [own+4], 7; ld.local.u32 %r0, [own+4] => 7
        red.global.add.f32 [%d3], 0f00000001; ld.global.u32 %r0, [%d3] => 0
        st.shared.u32 [%slot], 0; red.shared.add.f32 [%slot], 0f00000001; ld.shared.u32 %r0, [%slot] => 1
        red.global.add.f64 [%d3], 0d0000000000000001; ld.global.u64 %d0, [%d3] => 1
        atom.global.cas.b32 %r1, [%d3], 1, 5; atom.global.cas.b32 %r1, [%d3], 0, 6; ld.global.u32 %r0, [%d3] => 6
        red.global.min.s32 [%d3], -3; atom.global.exch.b32 %r0, [%d3], 0 => fffffffd
        red.global.dec.u32 [%d3], 4; ld.global.u32 %r0, [%d3] => 4",
    );
}
