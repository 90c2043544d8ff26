//! Register allocation: the most densely used variables choose first, and the rest live in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::liveness::Liveness;
use super::machine::{Arg, Bank, Inst, Kind, Op, Program, Var};

/// The numbers of the general registers that the encoder keeps for itself, as division needs these two.
pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 2;
/// The numbers of the vector registers that it keeps.
pub(super) const VECTOR_SCRATCH: [u8; 2] = [15, 14];
/// The same for masks. Only the first can guard an op.
pub(super) const MASK_SCRATCH: [u8; 2] = [7, 0];

/// A set of registers: the general ones in bits 0 to 15, the masks from bit 16, and the vectors from bit 32.
type Registers = u64;
/// `rcx`, `rsi`, `rdi` and `r8` to `r11`.
const CALLER_SAVED: Registers = 0x0fc2;
/// `rbx`, `rbp` and `r12` to `r15`.
const CALLEE_SAVED: Registers = 0xf028;
const MASKS: Registers = 0x7e << 16;
const VEX_VECTORS: Registers = 0x3fff << 32;
const EVEX_VECTORS: Registers = 0xffff_3fff << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// The number of a register of the variable's kind.
    Register(u8),
    /// An offset from the stack pointer.
    Stack(u32),
    /// An offset in the constant pool.
    Pool(u32),
}

pub(super) struct Allocation {
    /// The home of each variable.
    pub homes: Vec<Home>,
    /// The size of the stack slots.
    pub frame_bytes: u32,
    /// The general registers that must be restored for the caller.
    pub saved: Vec<u8>,
}

pub(super) fn allocate(program: &Program, liveness: &Liveness) -> Allocation {
    let mut occupancy = Occupancy::new(program.insts.len());
    for (position, inst) in (0..).zip(&program.insts) {
        let Inst::Op(Op { sources: [Arg::Incoming(number), ..], .. }) = inst else { break };
        occupancy.occupy(0, position, 1 << number);
    }

    // Densities within a factor of two count as equal, and go in program order, which packs intervals well.
    let rank = |var: Var| u64::from(!liveness.density(var).to_bits() >> 23) << 32 | u64::from(var.0);
    let mut order: Vec<u64> = liveness.roots().map(rank).collect();
    order.sort_unstable();

    let mut homes = vec![Home::Stack(0); program.kinds.len()];
    let (mut used, mut vectors, mut words) = (0, Vec::new(), Vec::new());
    for var in order.into_iter().map(|rank| Var(rank as u32)) {
        let (kind, interval) = (program.kinds[var.index()], liveness.interval(var));
        let free = !occupancy.busy(interval.start, interval.end);
        let choices = match kind {
            Kind::Value(bank) | Kind::Constant(bank, _) => match bank {
                Bank::General if free & CALLER_SAVED != 0 => free & CALLER_SAVED,
                Bank::General => free & CALLEE_SAVED,
                Bank::Vector => free & program.encoding.pick(VEX_VECTORS, EVEX_VECTORS),
                Bank::Mask => free & MASKS,
            },
            Kind::Slot => 0,
        };
        match kind {
            _ if choices != 0 => {
                let bit = choices.trailing_zeros();
                occupancy.occupy(interval.start, interval.end, 1 << bit);
                used |= 1 << bit;
                homes[var.index()] = Home::Register(if bit < 32 { bit % 16 } else { bit - 32 } as u8);
            }
            Kind::Constant(_, offset) => homes[var.index()] = Home::Pool(offset),
            Kind::Value(Bank::General | Bank::Mask) => words.push(var),
            Kind::Value(Bank::Vector) | Kind::Slot => vectors.push(var),
        }
    }

    let mut frame_bytes = 0;
    for (mut spilled, size) in [(vectors, program.widest.bytes() as u32), (words, 8)] {
        spilled.sort_unstable_by_key(|&var| liveness.interval(var).start);
        let mut slots = BinaryHeap::new();
        for var in spilled {
            let interval = liveness.interval(var);
            let offset = match slots.peek() {
                Some(&Reverse((end, offset))) if end <= interval.start => {
                    slots.pop();
                    offset
                }
                _ => {
                    frame_bytes += size;
                    frame_bytes - size
                }
            };
            slots.push(Reverse((interval.end, offset)));
            homes[var.index()] = Home::Stack(offset);
        }
    }
    for var in 0..homes.len() {
        homes[var] = homes[liveness.root(Var(var as u32)).index()];
    }
    Allocation { homes, frame_bytes, saved: (0..16).filter(|number| used & CALLEE_SAVED & 1 << number != 0).collect() }
}

/// The registers that are taken at each position, as a segment tree. Two intervals meet when one holds the start of
/// the other, so each node records the intervals that start under it and those that cover it.
struct Occupancy {
    starting: Vec<Registers>,
    covering: Vec<Registers>,
    leaves: usize,
}

impl Occupancy {
    fn new(positions: usize) -> Self {
        Self { starting: vec![0; 2 * positions], covering: vec![0; 2 * positions], leaves: positions }
    }

    fn busy(&self, start: u32, end: u32) -> Registers {
        let mut busy = ancestors(self.leaves + start as usize).fold(0, |busy, node| busy | self.covering[node]);
        for_each_node(self.leaves + start as usize, self.leaves + end as usize, |node| busy |= self.starting[node]);
        busy
    }

    fn occupy(&mut self, start: u32, end: u32, register: Registers) {
        if start == end {
            return;
        }
        for node in ancestors(self.leaves + start as usize) {
            if self.starting[node] & register != 0 {
                break;
            }
            self.starting[node] |= register;
        }
        for_each_node(self.leaves + start as usize, self.leaves + end as usize, |node| self.covering[node] |= register);
    }
}

/// A node, and those above it.
fn ancestors(node: usize) -> impl Iterator<Item = usize> {
    (0..=node.ilog2()).map(move |level| node >> level)
}

/// Visits the fewest nodes that make up a range of leaves.
fn for_each_node(mut start: usize, mut end: usize, mut visit: impl FnMut(usize)) {
    while start < end {
        if start % 2 == 1 {
            visit(start);
        }
        if end % 2 == 1 {
            visit(end - 1);
        }
        (start, end) = (start.div_ceil(2), end / 2);
    }
}
