//! What procedures look like as loop IR, CLIF and assembly.

use insta::assert_snapshot;
use xlift_codegen::kernel::{Binary, Relation};

use super::*;
use crate::loops::Condition;

/// Sums `max(x, 0) * y` over two arrays.
fn dot(vector_bytes: usize) -> Procedure {
    let class = Class::Vector(Type::F32);
    let mut builder = Builder::new(vector_bytes);
    let length = builder.define(Class::Index, Expr::Argument(1));
    let zero = builder.define(class, Expr::Constant(0));
    let sum = builder.define(class, Expr::Copy(zero));
    builder.repeat(Operand::Reg(length), vector_bytes / 4, |builder, counter| {
        let [x, y] = [0, 4096].map(|offset| builder.load(class, Address { index: Some((counter, 4)), ..at(offset) }));
        let positive = builder.define(class, Expr::Binary(Binary::Greater, x, zero));
        let next = builder.define(class, Expr::MulAdd(positive, y, sum));
        builder.block.push(Stmt::Set(sum, next));
    });
    builder.store(at(0), sum);
    builder.finish()
}

/// Stores each loop counter at an index from an array, which wraps if negative and is dropped if out of range.
fn scatter(vector_bytes: usize) -> Procedure {
    let class = Class::Scalar(Type::I32);
    let mut builder = Builder::new(vector_bytes);
    let [zero, size] = [0, 100].map(|bits| builder.define(class, Expr::Constant(bits)));
    builder.repeat(Operand::Constant(1000), 1, |builder, counter| {
        let index = builder.load(class, Address { index: Some((counter, 4)), ..at(0) });
        let negative = builder.define(class, Expr::Compare(Relation::Lt, index, zero));
        let wrapped = builder.define(class, Expr::Binary(Binary::Add, index, size));
        let index = builder.define(class, Expr::Select(negative, wrapped, index));
        let inside = builder.define(class, Expr::Compare(Relation::Below, index, size));
        let then = builder.nested(|builder| {
            let index = builder.define(Class::Index, Expr::ToIndex(index));
            builder.store(Address { index: Some((index, 8)), ..at(4096) }, counter);
        });
        builder.block.push(Stmt::If(Condition::Any(inside, 1), then, Vec::new()));
    });
    builder.finish()
}

#[test]
fn loop_ir() {
    assert_snapshot!(dot(32), @"
    r0 = argument 0
    r1 = argument 1
    r2: f32x8 = 0x0
    r3: f32x8 = copy r2
    for r4 in 0..r1 by 8
      r5: f32x8 = load.u32x8 [r0+r4*4]
      r6: f32x8 = load.u32x8 [r0+r4*4+4096]
      r7: f32x8 = greater r5, r2
      r8: f32x8 = mul_add r7, r6, r3
      r3 <- r8
    store.u32x8 [r0], r3
    ");
    assert_snapshot!(scatter(32), @"
    r0 = argument 0
    r1: i32 = 0x0
    r2: i32 = 0x64
    for r3 in 0..1000 by 1
      r4: i32 = load.u32x1 [r0+r3*4]
      r5: i32 = lt r4, r1
      r6: i32 = add r4, r2
      r7: i32 = select r5, r6, r4
      r8: i32 = below r7, r2
      if any r8[..1]
        r9 = to_index r7
        store.u64x1 [r0+r9*8+4096], r3
    ");
}

#[test]
fn clif() {
    assert_snapshot!(cranelift::clif(&dot(16)), @"
    function u0:0(i64, i64, i64, i64) -> i32 system_v {
        const0 = 0x00000000000000000000000000000000

    block0(v0: i64, v1: i64, v2: i64, v3: i64):
        v4 = vconst.f32x4 const0
        v5 = iconst.i64 0
        v6 = icmp slt v5, v1  ; v5 = 0
        brif v6, block1(v4, v5), block2(v4)  ; v4 = const0, v5 = 0, v4 = const0

    block1(v7: f32x4, v8: i64):
        v9 = iconst.i64 2
        v10 = ishl v8, v9  ; v9 = 2
        v11 = iadd.i64 v0, v10
        v12 = load.f32x4 notrap v11
        v13 = iconst.i64 2
        v14 = ishl v8, v13  ; v13 = 2
        v15 = iadd.i64 v0, v14
        v16 = load.f32x4 notrap v15+4096
        v17 = fcmp.f32x4 lt v4, v12  ; v4 = const0
        v18 = bitcast.f32x4 little v17
        v19 = bitselect v18, v12, v4  ; v4 = const0
        v20 = fma v19, v16, v7
        v21 = iconst.i64 4
        v22 = iadd v8, v21  ; v21 = 4
        v23 = icmp slt v22, v1
        brif v23, block1(v20, v22), block2(v20)

    block2(v24: f32x4):
        store notrap v24, v0
        v25 = iconst.i32 0
        return v25  ; v25 = 0
    }
    ");
    assert_snapshot!(cranelift::clif(&scatter(16)), @"
    function u0:0(i64, i64, i64, i64) -> i32 system_v {
    block0(v0: i64, v1: i64, v2: i64, v3: i64):
        v4 = iconst.i32 0
        v5 = iconst.i32 100
        v6 = iconst.i64 0
        v7 = iconst.i64 1000
        jump block1(v6)  ; v6 = 0

    block1(v8: i64):
        v9 = iconst.i64 2
        v10 = ishl v8, v9  ; v9 = 2
        v11 = iadd.i64 v0, v10
        v12 = load.i32 notrap v11
        v13 = icmp slt v12, v4  ; v4 = 0
        v14 = iadd v12, v5  ; v5 = 100
        v15 = select v13, v14, v12
        v16 = icmp ult v15, v5  ; v5 = 100
        brif v16, block3, block4

    block3:
        v17 = sextend.i64 v15
        v18 = iconst.i64 3
        v19 = ishl v17, v18  ; v18 = 3
        v20 = iadd.i64 v0, v19
        store.i64 notrap v8, v20+4096
        jump block5

    block4:
        jump block5

    block5:
        v21 = iconst.i64 1
        v22 = iadd.i64 v8, v21  ; v21 = 1
        v23 = icmp slt v22, v7  ; v7 = 1000
        brif v23, block1(v22), block2

    block2:
        v24 = iconst.i32 0
        return v24  ; v24 = 0
    }
    ");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn cranelift_selects_one_maximum_and_its_constants_are_not_listed() {
    let mut procedure = dot(16);
    procedure.body[2] = Stmt::Let(Reg(2), Expr::Constant(0x3f80_0000));
    let text = Compiler::new().unwrap().compile(&procedure).unwrap().disassemble();
    assert_eq!((text.matches("maxps").count(), text.matches("cmpltps").count()), (1, 0), "{text}");
    assert!(text.ends_with("ret\n") || text.lines().last().unwrap().contains("jmp"), "{text}");
}

/// A loop that loads a vector of indices, and gathers at each.
fn gather(vector_bytes: usize) -> Procedure {
    let mut builder = Builder::new(vector_bytes);
    builder.repeat(Operand::Constant(1024), vector_bytes, |builder, counter| {
        let here = Address { index: Some((counter, 1)), ..at(0) };
        let indices = builder.load(Class::Vector(Type::I32), here);
        let indices: Vec<Reg> = (0..vector_bytes / 4)
            .map(|lane| {
                let scalar = builder.define(Class::Scalar(Type::I32), Expr::Lane(indices, lane));
                builder.define(Class::Index, Expr::ToIndex(scalar))
            })
            .collect();
        let addresses = indices.into_iter().map(|index| Address { index: Some((index, 4)), ..at(1024) }).collect();
        let class = Class::Vector(Type::F32);
        let gathered = builder.define(class, Expr::Gather(addresses, cell(class)));
        builder.store(here, gathered);
    });
    builder.finish()
}

/// The wide emitter writes the same bytes on any machine, though only some can run them.
fn wide(procedure: &Procedure) -> String {
    let code = crate::wide::compile(procedure).unwrap();
    crate::link::disassemble::x86(&code)
}

#[test]
fn wide_code_folds_loads_and_accumulates_in_place() {
    assert_snapshot!(wide(&dot(32)), @"
    20  vmovups ymm1, [0]
    28  mov rcx, 0
    2f  cmp rcx, rsi
    32  jge 0x60
    38  vmovups ymm2, [0]
    40  vmovups ymm0, [rdi+rcx*4]
    45  vmaxps ymm0, ymm0, ymm2
    49  vfmadd231ps ymm1, ymm0, [rdi+rcx*4+0x1000]
    53  lea rcx, [rcx+8]
    57  cmp rcx, rsi
    5a  jl 0x40
    60  vmovups [rdi], ymm1
    64  mov eax, 0
    69  vzeroupper
    6c  ret
    ");
}

/// A round of ThreeFry, on those of 7 words that a key makes wrap.
fn round(vector_bytes: usize) -> Procedure {
    let class = Class::Vector(Type::I32);
    let mut builder = Builder::new(vector_bytes);
    let x = builder.define(class, Expr::Load(at(0), cell(class), 7));
    let key = builder.load(Class::Scalar(Type::I32), at(64));
    let key = builder.define(class, Expr::Splat(key));
    let sum = builder.define(class, Expr::Binary(Binary::Add, x, key));
    let [left, right] = [(Binary::Shl, 13), (Binary::Shr, 19)].map(|(op, amount)| {
        let amount = builder.define(class, Expr::Constant(amount));
        builder.define(class, Expr::Binary(op, x, amount))
    });
    let rotated = builder.define(class, Expr::Binary(Binary::Or, left, right));
    let mixed = builder.define(class, Expr::Binary(Binary::Xor, sum, rotated));
    let is_small = builder.define(class, Expr::Compare(Relation::Below, sum, x));
    let result = builder.define(class, Expr::Select(is_small, mixed, x));
    builder.block.push(Stmt::Store(at(0), cell(class), 7, result));
    builder.finish()
}

#[test]
fn avx512_code_takes_masks_and_only_the_width_that_it_needs() {
    assert_snapshot!(wide(&round(64)), @"
    40  mov rcx, rdi
    43  kmovw k1, [0]
    4b  vmovups ymm1{k1}{z}, [rcx]
    51  vpaddd ymm2, ymm1, [rcx+0x40]{1to8}
    58  vprold ymm0, ymm1, 0xd
    5f  vpxord ymm0, ymm2, ymm0
    65  vpcmpltud k1, ymm2, ymm1
    6c  vblendmps ymm0{k1}, ymm1, ymm0
    72  kmovw k1, [0]
    7a  vmovups [rcx]{k1}, ymm0
    80  mov eax, 0
    85  vzeroupper
    88  ret
    ");
}

#[test]
fn wide_code_keeps_indices_in_general_registers() {
    assert_snapshot!(wide(&scatter(32)), @"
     0  mov r8, rdi
     3  mov rdi, 0
     a  nop [rax+rax]
    12  nop [rax+rax]
    1a  nop [rax+rax]
    20  mov ecx, [r8+rdi*4]
    24  lea esi, [rcx+0x64]
    27  cmp ecx, 0
    2d  cmovl ecx, esi
    30  cmp ecx, 0x64
    36  jae 0x47
    3c  movsxd rcx, ecx
    3f  mov [r8+rcx*8+0x1000], rdi
    47  lea rdi, [rdi+1]
    4b  cmp rdi, 0x3e8
    52  jl 0x20
    58  mov eax, 0
    5d  vzeroupper
    60  ret
    ");
    assert_snapshot!(wide(&gather(32)), @"
     0  mov rax, rsp
     3  and rsp, 0xffffffffffffffe0
     a  sub rsp, 0x40
    11  mov [rsp+0x38], rax
    16  mov rsi, rdi
    19  mov rdi, 0
    20  vmovups ymm0, [rsi+rdi]
    25  vmovups [rsp], ymm0
    2a  movsxd rcx, [rsp]
    2e  vmovd xmm0, [rsi+rcx*4+0x400]
    37  movsxd rcx, [rsp+4]
    3c  vpinsrd xmm0, xmm0, [rsi+rcx*4+0x400], 1
    47  movsxd rcx, [rsp+8]
    4c  vpinsrd xmm0, xmm0, [rsi+rcx*4+0x400], 2
    57  movsxd rcx, [rsp+0xc]
    5c  vpinsrd xmm1, xmm0, [rsi+rcx*4+0x400], 3
    67  movsxd rcx, [rsp+0x10]
    6c  vmovd xmm0, [rsi+rcx*4+0x400]
    75  movsxd rcx, [rsp+0x14]
    7a  vpinsrd xmm0, xmm0, [rsi+rcx*4+0x400], 1
    85  movsxd rcx, [rsp+0x18]
    8a  vpinsrd xmm0, xmm0, [rsi+rcx*4+0x400], 2
    95  movsxd rcx, [rsp+0x1c]
    9a  vpinsrd xmm0, xmm0, [rsi+rcx*4+0x400], 3
    a5  vinserti128 ymm0, ymm1, xmm0, 1
    ab  vmovups [rsi+rdi], ymm0
    b0  lea rdi, [rdi+0x20]
    b4  cmp rdi, 0x400
    bb  jl 0x20
    c1  mov rsp, [rsp+0x38]
    c6  mov eax, 0
    cb  vzeroupper
    ce  ret
    ");
}
