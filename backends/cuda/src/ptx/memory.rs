//! Choosing instructions for addresses, loads, stores and atomics.

use smallvec::smallvec;
use xlift_gpu::ir::{Address, Atomic, Cell, Kernel, Memory, Operand, Reg, Type};

use super::select::Selector;
use super::tree::{Entry, Instruction, Opcode, Pointer, Register, Space, Suffix, Symbol, Update, Value};
use super::{FILL_TABLE, PASSED_BUFFERS, needs_table};

const ADDRESS: Suffix = Suffix::Unsigned(64);
const PASSED: Pointer = Pointer { space: Space::Param, base: Value::Symbol(Symbol::Buffers), offset: 0 };

/// See [`FILL_TABLE`].
pub fn table_filler() -> Entry {
    let (name, registers, body) = Default::default();
    let kernel =
        Kernel { name, buffers: PASSED_BUFFERS, scalars: 0, blocks: 1, threads: 1, shared_bytes: 0, registers, body };
    let mut selector = Selector::new(&kernel);
    let number = selector.compute(Opcode::Mov, Suffix::Unsigned(32), Type::I32, &[Value::Symbol(Symbol::Block)]);
    let from = selector.indexed(Pointer { offset: 8, ..PASSED }, number, 8);
    let [address, table] = [from, PASSED].map(|pointer| selector.load_address(pointer));
    let to = selector.indexed(Pointer { space: Space::Global, base: table.into(), offset: 0 }, number, 8);
    selector.body.push(Instruction::Store(ADDRESS, to, smallvec![address]));
    selector.finish(FILL_TABLE.to_owned())
}

fn cell_suffix(cell: Cell, ty: Type) -> Suffix {
    match cell.bytes {
        1 | 2 if cell.signed => Suffix::Signed(8 * u32::from(cell.bytes)),
        1 | 2 => Suffix::Unsigned(8 * u32::from(cell.bytes)),
        _ => Suffix::unsigned(ty),
    }
}

impl Selector<'_> {
    pub fn load(&mut self, regs: &[Reg], address: Address, cell: Cell) {
        let from = self.pointer(address);
        let to = regs.iter().map(|&reg| self.register(reg)).collect();
        self.body.push(Instruction::Load(cell_suffix(cell, self.kernel.registers[regs[0].index()]), to, from));
    }

    pub fn store(&mut self, address: Address, cell: Cell, values: &[Operand]) {
        let (to, from) = (self.pointer(address), self.in_registers(values));
        self.body.push(Instruction::Store(cell_suffix(cell, from[0].class), to, from));
    }

    pub fn atomic(&mut self, old: Option<Reg>, atomic: Atomic, address: Address, value: Operand) {
        let ty = self.kernel.ty(value);
        let (update, suffix) = match atomic {
            Atomic::Add => (Update::Add, Suffix::unsigned(ty)),
            Atomic::Min => (Update::Min, Suffix::signed(ty)),
            Atomic::Max => (Update::Max, Suffix::signed(ty)),
            Atomic::MinUnsigned => (Update::Min, Suffix::unsigned(ty)),
            Atomic::MaxUnsigned => (Update::Max, Suffix::unsigned(ty)),
            Atomic::And => (Update::And, Suffix::bits(ty)),
            Atomic::Or => (Update::Or, Suffix::bits(ty)),
            Atomic::Xor => (Update::Xor, Suffix::bits(ty)),
            Atomic::Exchange => (Update::Exch, Suffix::bits(ty)),
            Atomic::CompareSwap(_) => (Update::Cas, Suffix::bits(ty)),
        };
        let expected = if let Atomic::CompareSwap(expected) = atomic { Some(expected) } else { None };
        let operands = expected.into_iter().chain([value]).map(|operand| self.value(operand)).collect();
        // These two have no `red`.
        let old = old.map(|old| self.register(old));
        let old = old.or_else(|| matches!(update, Update::Exch | Update::Cas).then(|| self.fresh(ty)));
        let cell = self.pointer(address);
        self.body.push(Instruction::Atomic(update, suffix, old, cell, operands));
    }

    fn pointer(&mut self, Address { memory, index, offset }: Address) -> Pointer {
        let (space, base) = match memory {
            Memory::Shared => (Space::Shared, Value::Symbol(Symbol::Scratch)),
            Memory::Buffer(number) => (Space::Global, self.buffer(number).into()),
            Memory::Picked(number) => {
                let (table, number) = (self.table(), self.register(number));
                let entry = self.indexed(table, number, 8);
                (Space::Global, self.load_address(entry).into())
            }
        };
        let pointer = match i32::try_from(offset) {
            Ok(offset) => Pointer { space, base, offset },
            Err(_) => {
                let far = [base, Value::Constant(Type::I64, offset as u64)];
                Pointer { space, base: self.compute(Opcode::Add, ADDRESS, Type::I64, &far).into(), offset: 0 }
            }
        };
        index.map_or(pointer, |(index, scale)| {
            let index = self.register(index);
            self.indexed(pointer, index, scale)
        })
    }

    /// `pointer + index * scale`
    fn indexed(&mut self, pointer: Pointer, index: Register, scale: u8) -> Pointer {
        let class = if matches!(pointer.space, Space::Shared) { Type::I32 } else { Type::I64 };
        let base = match pointer.base {
            Value::Symbol(_) => self.compute(Opcode::Mov, Suffix::unsigned(class), class, &[pointer.base]).into(),
            base => base,
        };
        let opcode = if index.class == class { Opcode::Mad } else { Opcode::MadWide };
        let operands = [index.into(), Value::Constant(index.class, scale.into()), base];
        Pointer { base: self.compute(opcode, Suffix::signed(index.class), class, &operands).into(), ..pointer }
    }

    fn load_address(&mut self, from: Pointer) -> Register {
        let address = self.fresh(Type::I64);
        self.body.push(Instruction::Load(ADDRESS, smallvec![address], from));
        address
    }

    /// Where the addresses of the buffers are.
    fn table(&mut self) -> Pointer {
        match needs_table(self.kernel) {
            true => Pointer { space: Space::Global, base: self.load_address(PASSED).into(), offset: 0 },
            false => PASSED,
        }
    }

    /// A buffer's address. It is loaded where it is first needed, so that a kernel with many holds few at a time.
    fn buffer(&mut self, number: usize) -> Register {
        if let Some(&base) = self.bases.iter().find_map(|block| block.get(&number)) {
            return base;
        }
        let entry = Pointer { offset: 8 * number as i32, ..self.table() };
        let base = self.load_address(entry);
        self.bases.last_mut().map(|block| block.insert(number, base));
        base
    }
}
