//! Addresses, loads, stores and atomics. Memory holds integers, whose bits floats take.

use xlift_gpu::ir::{Address, Atomic, Cell, Memory, Operand, Reg, Type};

use super::{Printer, signed_name, type_name};

/// The prelude's name for so many neighbouring cells.
fn cell_name(cell: Cell, count: usize) -> String {
    if count == 1 { cell.to_string() } else { format!("{cell}x{count}") }
}

/// A float as its bits, or the reverse. An integer needs no cast.
fn recast(float: Type, to: Type, value: String) -> String {
    if float.is_float() { format!("as_{}({value})", type_name(to)) } else { value }
}

impl Printer<'_> {
    pub(super) fn load(self, regs: &[Reg], address: Address, cell: Cell) -> String {
        let (first, ty) = (regs[0], self.kernel.registers[regs[0].index()]);
        let loaded = format!("*{}", self.pointer(address, &cell_name(cell, regs.len())));
        if regs.len() == 1 {
            return self.define(first, &recast(ty, ty, loaded));
        }
        let (vector, name) = (format!("{}{}", type_name(ty), regs.len()), format!("v{}", first.0));
        let parts = Vec::from_iter(regs.iter().enumerate().map(|(lane, reg)| format!("{reg} = {name}.s{lane}")));
        format!("{vector} {name} = as_{vector}({loaded}); {} {};", type_name(ty), parts.join(", "))
    }

    pub(super) fn store(self, address: Address, cell: Cell, values: &[Operand]) -> String {
        let (ty, name) = (self.kernel.ty(values[0]), cell_name(Cell { signed: false, ..cell }, values.len()));
        let parts = Vec::from_iter(values.iter().map(|&value| recast(ty, ty.integer(), self.value(value)))).join(", ");
        let stored = match values.len() {
            1 => parts,
            count => format!("({}{count})({parts})", type_name(ty.integer())),
        };
        format!("*{} = {stored};", self.pointer(address, &name))
    }

    /// A call that gives what the cell held.
    pub(super) fn atomic(self, op: Atomic, address: Address, value: Operand) -> String {
        let ty = self.kernel.ty(value);
        let function = match op {
            Atomic::Add => "add",
            Atomic::Min | Atomic::MinUnsigned => "min",
            Atomic::Max | Atomic::MaxUnsigned => "max",
            Atomic::And => "and",
            Atomic::Or => "or",
            Atomic::Xor => "xor",
            Atomic::Exchange => "xchg",
            Atomic::CompareSwap(_) => "cmpxchg",
        };
        let (cell, arguments) = match op {
            Atomic::Min | Atomic::Max => (signed_name(ty), self.signed(value)),
            Atomic::CompareSwap(old) => (type_name(ty), format!("{}, {}", self.value(old), self.value(value))),
            _ => (type_name(ty), self.value(value)),
        };
        let family = if ty == Type::I32 { "atomic" } else { "atom" };
        format!("{family}_{function}({}, {arguments})", self.pointer(address, cell))
    }

    /// The terms are added before they meet the pointer, since either alone may lie outside the buffer.
    fn pointer(self, Address { memory, index, offset }: Address, pointee: &str) -> String {
        let (space, base, suffix) = match memory {
            Memory::Buffer(number) => ("global", format!("buffer{number}"), "l"),
            Memory::Shared => ("local", "scratch".to_owned(), ""),
            Memory::Picked(_) => unreachable!("no OpenCL device has the capability"),
        };
        let distance = match index.map(|(index, scale)| (scale, self.signed(Operand::Reg(index)))) {
            None => offset.to_string(),
            Some((scale, index)) if offset == 0 => format!("{scale}{suffix} * {index}"),
            Some((scale, index)) => format!("({scale}{suffix} * {index} + {offset})"),
        };
        format!("({space} {pointee} *)({base} + {distance})")
    }
}
