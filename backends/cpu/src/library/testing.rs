//! What the routines' tests share.

use std::sync::LazyLock;

use xlift_codegen::library::LibraryCall;
use xlift_hlo::{ArrayShape, Builder, Complex, ElementType, Literal, Op, evaluate_op};

use super::vector::Registers;
use super::{Comparator, Routine};
use crate::isa::Isa;
use crate::threads::Team;

static TEAMS: LazyLock<[Team; 3]> = LazyLock::new(|| [1, 2, 5].map(|threads| Team::new(threads).unwrap()));

/// Memory that is aligned to 8 bytes and no more, between margins that show a stray write.
struct Fenced {
    words: Vec<u64>,
    bytes: usize,
}

impl Fenced {
    /// As a float of any width this is NaN, so a stray read shows too.
    const FILL: u8 = 0xff;
    const MARGIN: usize = 72;

    fn new(bytes: usize) -> Self {
        Self { words: vec![u64::from_ne_bytes([Self::FILL; 8]); (bytes + 2 * Self::MARGIN).div_ceil(8)], bytes }
    }

    fn holding(contents: &[u8]) -> Self {
        let mut memory = Self::new(contents.len());
        bytemuck::cast_slice_mut(&mut memory.words)[Self::MARGIN..][..contents.len()].copy_from_slice(contents);
        memory
    }

    fn as_mut_ptr(&mut self) -> *mut u8 {
        self.words.as_mut_ptr().cast::<u8>().wrapping_add(Self::MARGIN)
    }

    fn contents(&self) -> Vec<u8> {
        let (before, rest) = bytemuck::cast_slice::<u64, u8>(&self.words).split_at(Self::MARGIN);
        let (contents, after) = rest.split_at(self.bytes);
        assert!(before.iter().chain(after).all(|&byte| byte == Self::FILL), "a write outside a buffer");
        contents.to_vec()
    }
}

/// Runs `call` with each kind of registers that this machine has, and returns the results of each. They must be the same for
/// every team.
pub fn run(
    call: &LibraryCall,
    operands: &[Vec<u8>],
    result_bytes: &[usize],
    comparator: Option<&Comparator<'_>>,
) -> Vec<Vec<Vec<u8>>> {
    let results = Registers::within(Isa::detect()).iter().map(|&registers| {
        let routine = Routine::with_registers(call, registers);
        let [first, others @ ..] = TEAMS.each_ref().map(|team| {
            let mut buffers: Vec<_> = operands.iter().map(|operand| Fenced::holding(operand)).collect();
            buffers.extend(result_bytes.iter().map(|&bytes| Fenced::new(bytes)));
            let pointers: Vec<_> = buffers.iter_mut().map(Fenced::as_mut_ptr).collect();
            let mut workspace = Fenced::new(routine.shared_bytes());
            // SAFETY: the machine has the instruction set, and the test gives the sizes that the call describes.
            unsafe { routine.run(&pointers, workspace.as_mut_ptr(), comparator, team) }.unwrap();
            workspace.contents();
            let mut contents: Vec<_> = buffers.iter().map(Fenced::contents).collect();
            let results = contents.split_off(operands.len());
            assert!(contents == operands, "an operand changed in {call:?}");
            results
        });
        assert!(others.iter().all(|other| *other == first), "the thread count matters for {registers:?} in {call:?}");
        first
    });
    results.collect()
}

/// The low `bytes` of each value, as an array in memory.
pub fn to_bytes(values: impl IntoIterator<Item = u64>, bytes: usize) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes().into_iter().take(bytes)).collect()
}

/// The result of the routine for a claimed `op`, with each kind of registers.
pub fn run_op(op: &Op, operands: &[Literal]) -> Vec<Literal> {
    let mut builder = Builder::new("f");
    let parameters: Vec<_> = operands.iter().map(|array| builder.parameter(array.shape().clone()).unwrap()).collect();
    let root = builder.add(op.clone(), &parameters).unwrap();
    let computation = builder.finish(root).unwrap();
    let (call, shape) = (LibraryCall::claimed(&computation, &computation[root]).unwrap(), computation[root].array());
    let operands: Vec<_> = operands.iter().map(|array| array.bytes().to_vec()).collect();
    let results = run(&call, &operands, &[shape.device_bytes()], None);
    results.iter().map(|results| Literal::from_bytes(shape.clone(), &results[0]).unwrap()).collect()
}

/// The array nearest to `numbers`, or to their real parts.
pub fn rounded(element: ElementType, dims: &[usize], numbers: &[Complex<f64>]) -> Literal {
    evaluate_op(&Op::Convert(element), &ArrayShape::new(element, dims), &[Literal::new(dims, numbers).unwrap()])
        .unwrap()
}
