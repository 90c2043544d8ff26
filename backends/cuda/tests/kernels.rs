//! Kernels in thread IR, printed and launched. Each op must give what kernel IR defines.

use std::sync::Arc;

use xlift_cuda::CudaDevice;
use xlift_gpu::ir::Type::{Bool, F32, F64, I32, I64};
use xlift_gpu::ir::{
    Address, Binary, Cell, Conversion, Expr, Kernel, Memory, Operand, Reg, Relation, Stmt, Type, Unary,
};
use xlift_gpu::run::{Device, Fence, Stream, Work};

const THREAD: Reg = Reg(0);

/// Runs a block with a thread for each word of a buffer, twice: as a launch, and from a recording.
fn run(registers: &[Type], body: Vec<Stmt>, buffers: &[Vec<u64>]) -> Vec<Vec<u64>> {
    if std::env::var_os("XLIFT_TEST_GPU").is_none_or(|value| value != "1") {
        xlift_cuda_standin::install();
    }
    let (device, threads) = (CudaDevice::open().unwrap(), buffers[0].len());
    let (registers, body) = ([&[I32], registers].concat(), [vec![Stmt::Let(THREAD, Expr::Thread)], body].concat());
    let name = "a \"name\"; }\n".to_owned();
    let kernel =
        Kernel { name, buffers: buffers.len(), scalars: 0, blocks: 1, threads, shared_bytes: 0, registers, body };
    let work = Work::Kernel(Arc::new(device.load(&[&kernel]).unwrap().remove(0)), Vec::new());

    let bytes: Vec<_> = buffers.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
    let (memory, pinned) = (device.allocate(bytes.len()).unwrap(), device.allocate_pinned(bytes.len()).unwrap());
    let (memory, mut pinned) = (memory.unwrap(), pinned.unwrap());
    let (start, pinned) = (CudaDevice::address(&memory), pinned.as_mut());
    let addresses: Vec<_> = (0..buffers.len()).map(|number| start + 8 * threads * number).collect();
    let recording = device.record(&[(&work, addresses.clone())]).unwrap().unwrap();
    let mut recording = [None, Some(recording)];
    let [launched, replayed] = recording.each_mut().map(|recording| {
        pinned.copy_from_slice(&bytes);
        // SAFETY: the memory has the size of the bytes, and the stream is waited for before they are read.
        unsafe {
            device.upload(Stream::Compute, pinned, start).unwrap();
            recording.as_mut().map_or_else(|| device.submit(&work, &addresses), |it| device.replay(it)).unwrap();
            device.download(Stream::Compute, start, pinned).unwrap();
        }
        device.fence(Stream::Compute).unwrap().wait().unwrap();
        Vec::from_iter(pinned.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
    });
    assert_eq!(launched, replayed);
    launched.chunks(threads).map(<[u64]>::to_vec).collect()
}

fn word(memory: Memory) -> Address {
    Address { memory, index: Some((THREAD, 8)), offset: 0 }
}

fn cell(ty: Type) -> Cell {
    Cell { bytes: (ty.bits() / 8) as u8, signed: false }
}

fn load(reg: u32, memory: Memory, ty: Type) -> Stmt {
    Stmt::Load([Reg(reg)][..].into(), word(memory), cell(ty))
}

fn store(memory: Memory, ty: Type, reg: u32) -> Stmt {
    Stmt::Store(word(memory), cell(ty), [Operand::Reg(Reg(reg))][..].into())
}

fn samples(ty: Type) -> Vec<u64> {
    if ty.is_float() {
        let numbers = [0.0, 0.5, 1.5, 2.5, 1.0 / 3.0, 3e9, 1e-40, 1e-310, 3e38, f64::INFINITY, f64::NAN];
        return numbers.iter().flat_map(|&x| [ty.rounded(x), ty.rounded(-x)]).collect();
    }
    let numbers = [0, 1, 3, 7, 31, 32, 63, 64, 641, 0x0100_0001, 1 << 31, (1 << 32) + 1, 1 << 63];
    numbers.iter().flat_map(|&x: &u64| [x, !x].map(|x| x & ty.all_ones())).collect()
}

/// Checks an expression on pairs of values, apart from those whose result is not defined.
fn check(
    [from, to]: [Type; 2],
    pairs: impl IntoIterator<Item = [u64; 2]>,
    expr: impl Fn(Operand, Operand) -> Expr,
    expected: impl Fn(u64, u64) -> Option<u64>,
) {
    let pairs: Vec<_> = pairs.into_iter().filter(|&[a, b]| expected(a, b).is_some()).collect();
    let ([a, b, result], stored) = ([1, 2, 3].map(|n| Operand::Reg(Reg(n))), if to == Bool { I32 } else { to });
    let [one, zero] = [1, 0].map(|bits| Operand::Constant(I32, bits));
    let body = vec![
        load(1, Memory::Buffer(0), from),
        load(2, Memory::Buffer(1), from),
        Stmt::Let(Reg(3), expr(a, b)),
        Stmt::Let(Reg(4), if to == Bool { Expr::Select(result, one, zero) } else { Expr::Copy(result) }),
        store(Memory::Buffer(2), stored, 4),
    ];
    let buffers = [0, 1, 2].map(|side| pairs.iter().map(|pair| *pair.get(side).unwrap_or(&0)).collect());
    for (&[x, y], &found) in pairs.iter().zip(&run(&[from, from, to, stored], body, &buffers)[2]) {
        let wanted = expected(x, y).unwrap();
        let both_nan = to.is_float() && to.number(found).is_nan() && to.number(wanted).is_nan();
        assert!(
            found == wanted || both_nan,
            "{:?} of {from} {x:#x}, {y:#x} is {found:#x}, not {wanted:#x}",
            expr(a, b)
        );
    }
}

fn all_pairs(ty: Type) -> Vec<[u64; 2]> {
    samples(ty).into_iter().flat_map(|a| samples(ty).into_iter().map(move |b| [a, b])).collect()
}

#[test]
fn arithmetic_and_comparisons() {
    use Binary::*;
    for ty in [I32, I64, F32, F64] {
        let bitwise = [DivUnsigned, And, Or, Xor, Shl, Shr, Sar].into_iter().filter(|_| !ty.is_float());
        for op in [Add, Sub, Mul, Div, Greater, Lesser].into_iter().chain(bitwise) {
            let overflows = |a, b| op == Div && a == 1 << (ty.bits() - 1) && b == ty.all_ones();
            let exists = |a, b| ty.is_float() || !matches!(op, Div | DivUnsigned) || (b != 0 && !overflows(a, b));
            check(
                [ty; 2],
                all_pairs(ty),
                |a, b| Expr::Binary(op, a, b),
                |a, b| exists(a, b).then(|| op.apply(ty, a, b)),
            );
        }
        let unsigned = (!ty.is_float()).then_some(Relation::Below);
        for test in [Relation::Eq, Relation::Ne, Relation::Lt, Relation::Le].into_iter().chain(unsigned) {
            check(
                [ty, Bool],
                all_pairs(ty),
                |a, b| Expr::Compare(test, a, b),
                |a, b| Some(test.holds(ty, a, b).into()),
            );
        }
    }
}

#[test]
fn roundings_and_conversions() {
    for from in [I32, I64, F32, F64] {
        let singles = || samples(from).into_iter().map(|a| [a, 0]);
        let ops = [Unary::Sqrt, Unary::Floor, Unary::Ceil, Unary::Trunc, Unary::Nearest];
        for op in ops.into_iter().filter(|_| from.is_float()) {
            check([from; 2], singles(), |a, _| Expr::Unary(op, a), |a, _| Some(op.apply(from, a)));
        }
        for to in [I32, I64, F32, F64] {
            let bitcast = (from.bits() == to.bits()).then_some(Conversion::Bitcast);
            let extend = ([from, to] == [I32, I64]).then_some(Conversion::ZeroExtend);
            for op in [Conversion::Numeric].into_iter().chain(bitcast).chain(extend) {
                let truncates = op == Conversion::Numeric && from.is_float() && !to.is_float();
                let fits = |a| !truncates || from.number(a).abs() < (1u64 << (to.bits() - 1)) as f64;
                check(
                    [from, to],
                    singles(),
                    |a, _| Expr::Convert(op, a),
                    |a, _| fits(a).then(|| op.apply(from, to, a)),
                );
            }
        }
    }
}

#[test]
fn division_by_a_constant() {
    for ty in [I32, I64] {
        for divisor in samples(ty).into_iter().chain([2, 10, 14, 96]).filter(|&divisor| divisor > 0) {
            let last = ty.all_ones() / divisor * divisor;
            let pairs = samples(ty).into_iter().chain([divisor - 1, divisor, last - 1, last]).map(|a| [a, divisor]);
            let divide = |a, _| Expr::Binary(Binary::DivUnsigned, a, Operand::Constant(ty, divisor));
            check([ty; 2], pairs, divide, u64::checked_div);
        }
    }
}

#[test]
fn a_kernel_may_have_more_buffers_than_a_launch_can_pass() {
    for count in [3072, 3073, 7000] {
        let buffers: Vec<_> = (0..count).map(|number| vec![number, count - 1 - number]).collect();
        let last = Memory::Buffer(count as usize - 1);
        let body = vec![load(1, Memory::Buffer(1), I32), load(2, Memory::Picked(Reg(1)), I64), store(last, I64, 2)];
        assert_eq!(run(&[I32, I64], body, &buffers).last().unwrap(), &[1, 1]);
    }
}
