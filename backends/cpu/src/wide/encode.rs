//! Turns machine IR into instructions on the homes of its variables.
//!
//! What lives in memory passes through scratch registers: `rax` for an address, `rdx` for a general value, two
//! vector registers and two masks. Those moves leave the flags alone.

use iced_x86::Code::{self, *};
use iced_x86::IcedError;
use xlift_codegen::kernel::Type;

use super::allocate::{Allocation, Home, MASK_SCRATCH, RAX, RDX, VECTOR_SCRATCH};
use super::assembler::{Assembler, Location, Place, RSP};
use super::instructions::{self, LOAD, STORE};
use super::machine::{Arg, Bank, Encoding, Form, Inst, Memory, Op, Program, Var, View, Width};
use crate::link;

const PAGE_BYTES: u32 = 4096;
const LOOP_ALIGNMENT: usize = 32;
const ADDRESS: Place = Place::Register(RAX, Width::Qword);
const STACK_POINTER: Place = Place::Register(RSP, Width::Qword);

pub(super) fn encode(program: &Program, allocation: &Allocation) -> Result<link::Code, IcedError> {
    let pool = &program.pool;
    let mut bytes = Vec::with_capacity(pool.len() + 8 * program.insts.len());
    bytes.extend_from_slice(pool);
    let assembler = Assembler::new(bytes, program.labels);
    let mut encoder =
        Encoder { assembler, allocation, encoding: program.encoding, widest: program.widest, streams: program.streams };
    encoder.prologue();
    let mut ranges = vec![&program.insts[..]];
    while let Some(range) = ranges.pop() {
        encoder.range(range, &mut ranges);
    }
    Ok(link::Code { bytes: encoder.assembler.finish()?, entry: pool.len(), relocations: Vec::new() })
}

struct Encoder<'a> {
    assembler: Assembler,
    allocation: &'a Allocation,
    encoding: Encoding,
    widest: Width,
    streams: bool,
}

/// The scratch register of this number for a value.
fn scratch(width: Width, number: usize) -> Place {
    let register = match width.bank() {
        Bank::General => RDX,
        Bank::Vector => VECTOR_SCRATCH[number],
        Bank::Mask => MASK_SCRATCH[number],
    };
    Place::Register(register, width)
}

/// Which of three sources an op should overwrite: the one in its target, or else one that must be loaded anyway.
fn overwritten(places: [Place; 3], target: Place) -> usize {
    let find = |test: &dyn Fn(Place) -> bool| places.iter().rposition(|&place| test(place));
    find(&|place| place == target).or_else(|| find(&|place| !place.is_register())).unwrap_or(2)
}

impl Encoder<'_> {
    /// The size of the frame, which is aligned for vectors and ends with the caller's stack pointer.
    fn frame_bytes(&self) -> Option<u32> {
        let slots = self.allocation.frame_bytes;
        (slots > 0).then(|| (slots + 8).next_multiple_of(self.widest.bytes() as u32))
    }

    fn prologue(&mut self) {
        for &number in &self.allocation.saved {
            self.assembler.emit(Push_r64, &[Place::Register(number, Width::Qword)]);
        }
        let Some(size) = self.frame_bytes() else { return };
        self.transfer(ADDRESS, STACK_POINTER, Width::Qword);
        self.assembler
            .emit(And_rm64_imm32, &[STACK_POINTER, Place::Immediate(-(self.widest.bytes() as i32), Width::Qword)]);
        // Each page is touched in turn, so that an overflow meets the guard page.
        for taken in (0..size).step_by(PAGE_BYTES as usize) {
            let step = (size - taken).min(PAGE_BYTES);
            self.assembler.emit(Sub_rm64_imm32, &[STACK_POINTER, Place::Immediate(step as i32, Width::Qword)]);
            self.transfer(Place::stack(step - 8), ADDRESS, Width::Qword);
        }
    }

    fn epilogue(&mut self, status: u32) {
        if self.streams {
            self.assembler.emit(Sfence, &[]);
        }
        if let Some(size) = self.frame_bytes() {
            self.transfer(STACK_POINTER, Place::stack(size - 8), Width::Qword);
        }
        for &number in self.allocation.saved.iter().rev() {
            self.assembler.emit(Pop_r64, &[Place::Register(number, Width::Qword)]);
        }
        self.transfer(ADDRESS, Place::Immediate(status as i32, Width::Dword), Width::Dword);
        self.assembler.emit(VEX_Vzeroupper, &[]);
        self.assembler.emit(Retnq, &[]);
    }

    /// Encodes instructions, except for the cold ranges among them, which it adds to `postponed`.
    fn range<'a>(&mut self, insts: &'a [Inst], postponed: &mut Vec<&'a [Inst]>) {
        let (mut cold_depth, mut cold_start) = (0, 0);
        for (position, inst) in insts.iter().enumerate() {
            match *inst {
                Inst::EnterCold => {
                    if cold_depth == 0 {
                        cold_start = position + 1;
                    }
                    cold_depth += 1;
                }
                Inst::LeaveCold => {
                    cold_depth -= 1;
                    if cold_depth == 0 {
                        postponed.push(&insts[cold_start..position]);
                    }
                }
                _ if cold_depth > 0 => {}
                Inst::Op(ref op) => self.op(op),
                Inst::Label(label) => self.assembler.bind(label),
                Inst::Jump(code, target) => self.assembler.jump(code, target),
                Inst::Return(status) => self.epilogue(status),
                Inst::EnterLoop { aligned: true, .. } => self.assembler.align(LOOP_ALIGNMENT),
                Inst::EnterLoop { .. } | Inst::LeaveLoop => {}
            }
        }
    }

    fn home(&self, view: View) -> Place {
        match self.allocation.homes[view.var.index()] {
            Home::Register(number) => Place::Register(number, view.width),
            Home::Stack(offset) => Place::stack(offset),
            Home::Pool(offset) => Place::Memory(Location::Pool(offset)),
        }
    }

    /// Where an argument is. An address may overwrite `rdx` as well as `rax`, so it is placed before any value.
    fn place(&mut self, arg: Arg) -> Place {
        match arg {
            Arg::None => Place::None,
            Arg::View(view) => self.home(view),
            Arg::Immediate(value, width) => Place::Immediate(value, width),
            Arg::Incoming(number) => Place::Register(number, Width::Qword),
            Arg::Memory(memory) => Place::Memory(self.locate(memory)),
            Arg::Splat(memory, ty) => Place::Splat(self.locate(memory), ty),
        }
    }

    fn locate(&mut self, memory: Memory) -> Location {
        match memory {
            Memory::Pool(offset) => Location::Pool(offset),
            Memory::Slot(slot, offset) => match self.allocation.homes[slot.index()] {
                Home::Stack(start) => Location::stack(start + offset),
                _ => unreachable!("a slot is on the stack"),
            },
            Memory::At { base, index, offset } => {
                let base = self.pointer(base, RAX);
                let spare = if base == RAX { RDX } else { RAX };
                let index = index.map(|(index, scale)| (self.pointer(index, spare), scale));
                if let Some((RDX, _)) = index {
                    self.assembler.emit(Lea_r64_m, &[ADDRESS, Place::Memory(Location::At { base, index, offset: 0 })]);
                    return Location::At { base, index: None, offset };
                }
                Location::At { base, index, offset }
            }
        }
    }

    /// The register that holds a general variable, which is `spare` if it has none of its own.
    fn pointer(&mut self, var: Var, spare: u8) -> u8 {
        match self.home(var.view(Width::Qword)) {
            Place::Register(number, _) => number,
            home => {
                self.transfer(Place::Register(spare, Width::Qword), home, Width::Qword);
                spare
            }
        }
    }

    /// Copies a value of this width. A home on the stack is always written whole.
    fn transfer(&mut self, to: Place, from: Place, width: Width) {
        if to.at_width(width) == from.at_width(width) {
            return;
        }
        let (code, width) = match (to, from, width.bank()) {
            (Place::Register(..), Place::Immediate(_, Width::Dword), _) => (Mov_r32_imm32, Width::Dword),
            (Place::Register(..), Place::Immediate(..), _) => (Mov_rm64_imm32, Width::Qword),
            (Place::Register(..), Place::Splat(location, ty), _) => {
                let code = instructions::broadcast(ty).code(self.encoding, width);
                return self.assembler.emit(code, &[to.at_width(width), Place::Memory(location)]);
            }
            (Place::Register(..), _, Bank::Vector) => (LOAD.code(self.encoding, width), width),
            (Place::Register(..), _, Bank::Mask) => (VEX_Kmovw_kr_km16, width),
            (Place::Register(..), ..) if width == Width::Dword => (Mov_r32_rm32, width),
            (Place::Register(..), ..) => (Mov_r64_rm64, Width::Qword),
            (_, Place::Register(..), Bank::Vector) => (STORE.code(self.encoding, self.widest), self.widest),
            (_, Place::Register(..), Bank::Mask) => (VEX_Kmovw_m16_kr, width),
            (_, Place::Register(..), _) => (Mov_rm64_r64, Width::Qword),
            _ => {
                self.transfer(scratch(width, 0), from, width);
                return self.transfer(to, scratch(width, 0), width);
            }
        };
        self.assembler.emit(code, &[to.at_width(width), from.at_width(width)]);
    }

    /// The register that holds a value, which is a scratch register if it is in memory.
    fn in_register(&mut self, place: Place, width: Width, number: usize) -> Place {
        if place.is_register() {
            return place;
        }
        self.transfer(scratch(width, number), place, width);
        scratch(width, number)
    }

    fn op(&mut self, op: &Op) {
        let [a, b, _] = op.sources;
        let (home, width) = op.result.map_or((Place::None, Width::Qword), |result| (self.home(result), result.width));
        let target = if home.is_register() || home == Place::None { home } else { scratch(width, 0) };
        let computed = match op.form {
            Form::Move => self.place(a),
            Form::Plain(code, flexible) => {
                let guard = op.guard.map_or(Place::None, |guard| {
                    let mask = self.in_register(self.home(guard.mask.view(Width::Mask)), Width::Mask, 0);
                    let Place::Register(number, _) = mask else { unreachable!("it is in a register") };
                    Place::Guard(number, guard.zeroes)
                });
                self.plain(code, target, op.sources, flexible, guard)
            }
            Form::Commutative(code) => {
                let swapped = matches!((a, b), (Arg::View(a), Arg::View(_)) if !self.home(a).is_register());
                self.plain(code, target, if swapped { [b, a, Arg::None] } else { op.sources }, Some(1), Place::None)
            }
            Form::Tied { code, commutative } => {
                let (a, b) = (self.place(a), self.place(b));
                let (a, b) = if commutative && b == target { (b, a) } else { (a, b) };
                let target = if a != target && b.reads(target) { scratch(width, 0) } else { target };
                self.transfer(target, a, width);
                self.assembler.emit(code, &[target, b]);
                target
            }
            Form::MulAdd(ty) => self.multiply_add(ty, target, width, op.sources),
            Form::Ternary(code, table) => self.ternary(code, table, target, width, op.sources),
            Form::Overwriting(code) => {
                let [a, b, c] = op.sources.map(|source| self.place(source));
                let target = if a != target && [b, c].contains(&target) { scratch(width, 0) } else { target };
                self.overwrite(code, target, width, [a, b, c], Place::None)
            }
            Form::Divide { signed } => self.divide(signed, width, a, b),
        };
        self.transfer(home, computed, width);
    }

    fn plain(&mut self, code: Code, target: Place, sources: [Arg; 3], flexible: Option<u8>, guard: Place) -> Place {
        let mut operands = [target, self.place(sources[0]), self.place(sources[1]), self.place(sources[2]), guard];
        let mut taken = 0;
        for (position, source) in (0..).zip(sources) {
            let operand = &mut operands[usize::from(position) + 1];
            if let Arg::View(View { width, .. }) = source
                && !operand.is_register()
                && flexible != Some(position)
            {
                *operand = self.in_register(*operand, width, taken);
                taken += usize::from(width.bank() != Bank::General);
            }
        }
        self.assembler.emit(code, &operands);
        target
    }

    /// `target = a`, then `code target, b, c, last`.
    fn overwrite(&mut self, code: Code, target: Place, width: Width, [a, b, c]: [Place; 3], last: Place) -> Place {
        self.transfer(target, a, width);
        let b = self.in_register(b, width, 1);
        self.assembler.emit(code, &[target, b, c, last]);
        target
    }

    /// x86 has a form for each choice of the source to overwrite, and of the one in memory.
    fn multiply_add(&mut self, ty: Type, target: Place, width: Width, sources: [Arg; 3]) -> Place {
        let [into_addend, factor_in_memory, addend_in_memory] = instructions::multiply_add(ty);
        let places = sources.map(|source| self.place(source));
        let first = overwritten(places, target);
        let (instruction, second, third) = match (first, places) {
            (2, [a, b, _]) if a.is_register() => (into_addend, a, b),
            (2, [a, b, _]) => (into_addend, b, a),
            (_, [.., c]) if c.is_register() => (factor_in_memory, c, places[1 - first]),
            (_, [.., c]) => (addend_in_memory, places[1 - first], c),
        };
        let code = instruction.code(self.encoding, width);
        self.overwrite(code, target, width, [places[first], second, third], Place::None)
    }

    /// The sources may go in any order, with a truth table to match.
    fn ternary(&mut self, code: Code, table: u8, target: Place, width: Width, sources: [Arg; 3]) -> Place {
        let places = sources.map(|source| self.place(source));
        let mut order = [0, 1, 2];
        order.swap(0, overwritten(places, target));
        if !places[order[1]].is_register() {
            order.swap(1, 2);
        }
        let row = |new: u8| (0..3).map(|position| (new >> (2 - position) & 1) << (2 - order[position])).sum::<u8>();
        let table = (0..8).map(|new| i32::from(table >> row(new) & 1) << new).sum();
        self.overwrite(code, target, width, order.map(|source| places[source]), Place::Immediate(table, Width::Byte))
    }

    fn divide(&mut self, signed: bool, width: Width, dividend: Arg, divisor: Arg) -> Place {
        let (quotient, dividend, divisor) = (Place::Register(RAX, width), self.place(dividend), self.place(divisor));
        self.transfer(quotient, dividend, width);
        let (extend, signed_code, unsigned_code) =
            if width == Width::Qword { (Cqo, Idiv_rm64, Div_rm64) } else { (Cdq, Idiv_rm32, Div_rm32) };
        if signed {
            self.assembler.emit(extend, &[]);
        } else {
            self.transfer(Place::Register(RDX, width), Place::Immediate(0, Width::Dword), width);
        }
        self.assembler.emit(if signed { signed_code } else { unsigned_code }, &[divisor]);
        quotient
    }
}
