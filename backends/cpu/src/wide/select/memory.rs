//! Loads and stores, which touch no byte but their own.
//!
//! Part of a vector moves in pieces. AVX-512 uses a mask in place of three or more. Fewer are as quick, and unlike a
//! masked access they pass straight from a store to a load, and never wait for a store to the bytes beside them.

use iced_x86::Code::*;
use xlift_codegen::kernel::Type::{self, I32, I64};

use super::{Selector, Value};
use crate::loops::bytes::{lane_bytes, pieces};
use crate::loops::{Address, Cell, Class, Expr, Reg};
use crate::wide::instructions::{LOAD, Packed, SHUFFLE_BYTES, STORE};
use crate::wide::machine::{Arg, Encoding, Form, Guard, Memory, View, Width};

/// The parts of a vector that single values are put into and taken from.
const BLOCK_BYTES: usize = 16;
/// How many ops, one after another, a gather does again for each address.
const INDEX_DEPTH: usize = 4;

/// The instruction that spreads neighbouring cells over the lanes.
fn extension(cell: Cell) -> Option<Packed> {
    Some(match (cell.bytes, cell.signed) {
        (1, false) => Packed(VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128),
        (1, true) => Packed(VEX_Vpmovsxbd_ymm_xmmm64, EVEX_Vpmovsxbd_zmm_k1z_xmmm128),
        (2, false) => Packed(VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256),
        (2, true) => Packed(VEX_Vpmovsxwd_ymm_xmmm128, EVEX_Vpmovsxwd_zmm_k1z_ymmm256),
        _ => return None,
    })
}

/// Its inverse.
fn truncation(cell: Cell) -> Option<Packed> {
    match cell.bytes {
        1 => Some(Packed(INVALID, EVEX_Vpmovdb_xmmm128_k1z_zmm)),
        2 => Some(Packed(INVALID, EVEX_Vpmovdw_ymmm256_k1z_zmm)),
        _ => None,
    }
}

impl Selector<'_> {
    pub(super) fn address(&mut self, address: Address) -> Memory {
        self.address_from(address, |this, reg| this.read(reg))
    }

    /// Leaves room in the offset for the bytes of a vector.
    fn address_from(&mut self, address: Address, read: fn(&mut Self, Reg) -> Value) -> Memory {
        let mut in_general = |reg| {
            let value = read(self, reg);
            self.in_general(I64, value).var
        };
        let (base, index) = (in_general(address.base), address.index.map(|(index, scale)| (in_general(index), scale)));
        let memory = Memory::At { base, index, offset: address.offset };
        if address.offset <= i32::MAX - self.encoding.vector_bytes() as i32 {
            return memory;
        }
        Memory::At { base: self.plain(Lea_r64_m, Width::Qword, 0, &[memory.into()]).var, index: None, offset: 0 }
    }

    /// An index of a gather, computed anew from its lanes: those of all its addresses would not fit in registers.
    fn afresh(&mut self, reg: Reg, depth: usize) -> Value {
        match self.recent(reg, u32::MAX) {
            Some(expr @ &Expr::ToIndex(lane)) if matches!(self.read(lane), Value::Cell(Memory::Slot(..))) => {
                self.expression(Class::Index, expr)
            }
            Some(&Expr::Index(op, a, b)) if depth > 0 && self.usages[reg.index()].reads == 1 => {
                let (op, b) = op.on_integers(b);
                let (a, known) = (self.afresh(a, depth - 1), self.operand(b));
                let b = b.reg().map_or(known, |b| self.afresh(b, depth - 1));
                self.scalar_binary(op, I64, a, b)
            }
            _ => self.read(reg),
        }
    }

    pub(super) fn prefetch(&mut self, address: Address) {
        let memory = self.address(address);
        self.push(Form::Plain(Prefetcht0_m8, Some(0)), None, &[memory.into()]);
    }

    /// The mask of the words of the leading lanes, if their cells are best moved under one.
    fn tail_mask(&mut self, ty: Type, lanes: usize) -> Option<View> {
        let words = lanes * lane_bytes(ty) / 4;
        (self.encoding == Encoding::Evex && lanes.count_ones() > 2).then(|| self.constant_mask((1 << words) - 1))
    }

    /// The register that holds the cells of a vector of 32-bit lanes.
    pub(super) fn cells_width(&self, cell: Cell) -> Width {
        Width::holding(self.width.bytes() / 4 * usize::from(cell.bytes))
    }

    pub(super) fn load(&mut self, class: Class, address: Address, cell: Cell, lanes: usize) -> Value {
        let memory = self.address(address);
        let Class::Vector(ty) = class else {
            let code = match (cell.bytes, cell.signed) {
                (1, false) => Movzx_r32_rm8,
                (1, true) => Movsx_r32_rm8,
                (2, false) => Movzx_r32_rm16,
                (2, true) => Movsx_r32_rm16,
                _ => return Value::Cell(memory),
            };
            return self.plain(code, Width::Dword, 0, &[memory.into()]).into();
        };
        if lanes * lane_bytes(ty) >= self.width.bytes() {
            return if cell.bytes < 4 { self.extend(memory.into(), cell) } else { Value::Row(memory) };
        }
        self.on_lanes(ty, lanes, |this| {
            if let Some(mask) = this.tail_mask(ty, lanes) {
                let loaded = this.plain(this.code(extension(cell).unwrap_or(LOAD)), this.width, 0, &[memory.into()]);
                this.guard(Guard { mask: mask.var, zeroes: true });
                return loaded.into();
            }
            let cells = this.assemble(pieces(lanes * usize::from(cell.bytes)), |_, start| memory.plus(start).into());
            this.extend(cells.into(), cell)
        })
    }

    pub(super) fn gather(&mut self, addresses: &[Address], cell: Cell) -> Value {
        let size = usize::from(cell.bytes);
        let pieces = (0..addresses.len().min(self.lanes)).map(|lane| (lane * size, size));
        let cells = self.assemble(pieces, |this, start| {
            this.address_from(addresses[start / size], |this, reg| this.afresh(reg, INDEX_DEPTH)).into()
        });
        self.extend(cells.into(), cell)
    }

    /// Spreads neighbouring cells over the lanes. Of a row in memory it reads only those cells.
    pub(super) fn extend(&mut self, cells: Arg, cell: Cell) -> Value {
        let Some(extension) = extension(cell) else { return self.in_variable(cells, self.width).into() };
        let lanes = self.plain(self.code(extension), self.width, 0, &[cells.at_width(self.cells_width(cell))]);
        self.variables[lanes.var.index()].cells = Some((cells, cell.bytes, self.epoch));
        lanes.into()
    }

    /// Joins `(start, size)` pieces into a vector. `source` gives the one at a start, as memory or a general variable.
    fn assemble(
        &mut self,
        pieces: impl Iterator<Item = (usize, usize)>,
        mut source: impl FnMut(&mut Self, usize) -> Arg,
    ) -> View {
        let (mut blocks, mut end) = ([Arg::None; 4], 0);
        for (start, size) in pieces {
            let (block, piece) = (&mut blocks[start / BLOCK_BYTES], source(self, start));
            *block = match size {
                ..BLOCK_BYTES => self.insert(*block, piece, size, start % BLOCK_BYTES / size).into(),
                _ if start > 0 => piece,
                _ => self.op(Form::Move, Width::holding(size), &[piece]).into(),
            };
            end = start + size;
        }
        let width = Width::holding(end);
        let insert = Packed(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8);
        let mut whole = self.in_variable(blocks[0], width);
        for (number, &block) in (0..).zip(&blocks).skip(1).filter(|(_, block)| **block != Arg::None) {
            let sources = [whole.var.view(width).into(), block, Arg::byte(number)];
            whole = self.plain(insert.code(self.encoding, width), width, 1, &sources);
        }
        whole
    }

    /// Puts a piece at a position in a block, or starts a block with it.
    fn insert(&mut self, block: Arg, piece: Arg, size: usize, position: usize) -> View {
        let (vex, evex) = match (size, position) {
            (8, 0) => return self.scalar_in_vector(I64, piece),
            (4, 0) => return self.scalar_in_vector(I32, piece),
            (8, _) => (VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8),
            (4, _) => (VEX_Vpinsrd_xmm_xmm_rm32_imm8, EVEX_Vpinsrd_xmm_xmm_rm32_imm8),
            (2, _) => (VEX_Vpinsrw_xmm_xmm_r32m16_imm8, EVEX_Vpinsrw_xmm_xmm_r32m16_imm8),
            _ => (VEX_Vpinsrb_xmm_xmm_r32m8_imm8, EVEX_Vpinsrb_xmm_xmm_r32m8_imm8),
        };
        let block = if block == Arg::None { self.zero_block().into() } else { block };
        self.plain(self.encoding.pick(vex, evex), Width::Xmm, 1, &[block, piece, Arg::byte(position as u8)])
    }

    /// Does an op that has no vector instruction on each lane in turn.
    pub(super) fn by_lanes<const N: usize>(
        &mut self,
        from: Type,
        to: Type,
        operands: [Value; N],
        compute: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let (lanes, size) = (self.lanes.min(self.lane_count(from)), lane_bytes(to));
        let slots = self.on_lanes(from, lanes, |this| operands.map(|operand| this.spill(from, operand)));
        self.assemble((0..lanes).map(|lane| (lane * size, size)), |this, start| {
            let result = compute(this, slots.map(|slot| Value::Cell(slot.plus(start / size * lane_bytes(from)))));
            this.general(to, result)
        })
        .into()
    }

    pub(super) fn store(&mut self, class: Class, address: Address, cell: Cell, value: Value) {
        let (ty, memory) = (class.element(), self.address(address));
        if matches!(class, Class::Vector(_)) || self.is_in_vector(value) {
            let vector = self.in_vector(ty, value);
            if let Some(mask) = self.tail_mask(ty, self.lanes) {
                let code = self.code(truncation(cell).unwrap_or(STORE));
                self.push(Form::Plain(code, Some(0)), None, &[memory.into(), vector.into()]);
                return self.guard(Guard { mask: mask.var, zeroes: false });
            }
            let cells = self.truncate(vector, cell);
            let cells = self.in_variable(cells, self.cells_width(cell));
            return self.store_pieces(memory, cells, self.lanes * usize::from(cell.bytes));
        }
        let (code, width) = match cell.bytes {
            1 => (Mov_rm8_r8, Width::Byte),
            2 => (Mov_rm16_r16, Width::Word),
            4 => (Mov_rm32_r32, Width::Dword),
            _ => (Mov_rm64_r64, Width::Qword),
        };
        let source = self.in_general(ty, value).var.view(width);
        self.push(Form::Plain(code, Some(0)), None, &[memory.into(), source.into()]);
    }

    /// Gathers the low bytes of the leading lanes at the start of a vector.
    pub(super) fn truncate(&mut self, vector: View, cell: Cell) -> Arg {
        let Some(truncation) = truncation(cell).filter(|_| self.lanes > 1) else { return vector.into() };
        // Memory may hold no more than the cells, so it serves only if they fill a register.
        let fills_register = self.width.bytes() / 4 * usize::from(cell.bytes) >= BLOCK_BYTES;
        if let Some((cells, bytes, epoch)) = self.variables[vector.var.index()].cells
            && (bytes, epoch) == (cell.bytes, self.epoch)
            && (fills_register || matches!(cells, Arg::View(_)))
        {
            return cells.at_width(self.cells_width(cell));
        }
        if truncation.exists(self.encoding) {
            return self.op(Form::Plain(self.code(truncation), None), self.cells_width(cell), &[vector.into()]).into();
        }
        let (bytes, words): ([u64; 2], &[u8]) =
            if cell.bytes == 1 { ([0x0c08_0400, 0], &[0, 4]) } else { ([0x0504_0100, 0x0d0c_0908], &[0, 1, 4, 5]) };
        // Bytes move only within each half, so a second shuffle joins the halves.
        let picks = self.constant_lanes(bytes.into_iter().cycle());
        let halves = self.plain(self.code(SHUFFLE_BYTES), self.width, 1, &[vector.into(), picks]).into();
        let joined = self.shuffle(I32, halves, halves, &words[..(self.lanes * usize::from(cell.bytes)).div_ceil(4)]);
        self.vector(I32, joined).at_width(Width::Xmm)
    }

    fn store_pieces(&mut self, memory: Memory, vector: View, bytes: usize) {
        let mut block = vector.var;
        for (start, size) in pieces(bytes) {
            if start > 0 && start % BLOCK_BYTES == 0 {
                block = self.extract(vector, Width::Xmm, start / BLOCK_BYTES).var;
            }
            let (width, position) = (Width::holding(size), Arg::byte((start % BLOCK_BYTES / size) as u8));
            let (code, position) = match (size, start % BLOCK_BYTES) {
                (BLOCK_BYTES.., _) => (STORE.code(self.encoding, width), Arg::None),
                (8, _) => (self.encoding.pick(VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm), Arg::None),
                (4, 0) => (self.encoding.pick(VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm), Arg::None),
                (4, _) => (self.encoding.pick(VEX_Vpextrd_rm32_xmm_imm8, EVEX_Vpextrd_rm32_xmm_imm8), position),
                (2, _) => (self.encoding.pick(VEX_Vpextrw_r32m16_xmm_imm8, EVEX_Vpextrw_r32m16_xmm_imm8), position),
                _ => (self.encoding.pick(VEX_Vpextrb_r32m8_xmm_imm8, EVEX_Vpextrb_r32m8_xmm_imm8), position),
            };
            let sources = [memory.plus(start).into(), block.view(width).into(), position];
            self.push(Form::Plain(code, Some(0)), None, &sources);
        }
    }
}
