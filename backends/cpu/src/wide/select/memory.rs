//! Loads and stores. Part of a vector moves in pieces: that touches no other byte, and masked stores are slow on AMD.

use iced_x86::Code::*;
use xlift_codegen::kernel::Type::{self, I32, I64};

use super::{Selector, Value, lane_count};
use crate::loops::bytes::{lane_bytes, pieces};
use crate::loops::{Address, Cell, Class};
use crate::wide::VECTOR_BYTES;
use crate::wide::machine::{Arg, Form, Memory, View, Width};

const HALF_BYTES: usize = VECTOR_BYTES / 2;

impl Selector<'_> {
    /// Leaves room in the offset for the bytes of a vector.
    fn address(&mut self, address: Address) -> Memory {
        let base = self.in_general(I64, self.read(address.base)).var;
        let index = address.index.map(|(index, scale)| (self.in_general(I64, self.read(index)).var, scale));
        let memory = Memory::At { base, index, offset: address.offset };
        if address.offset <= i32::MAX - VECTOR_BYTES as i32 {
            return memory;
        }
        Memory::At { base: self.plain(Lea_r64_m, Width::Qword, 0, &[memory.into()]).var, index: None, offset: 0 }
    }

    pub(super) fn prefetch(&mut self, address: Address) {
        let memory = self.address(address);
        self.push(Form::Plain(Prefetcht0_m8, Some(0)), None, &[memory.into()]);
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
        let cells = if lanes == lane_count(ty) {
            Value::Row(memory)
        } else {
            self.assemble(pieces(lanes * usize::from(cell.bytes)), |_, start| memory.plus(start).into())
        };
        self.extend(cells, cell)
    }

    pub(super) fn gather(&mut self, addresses: &[Address], cell: Cell) -> Value {
        let size = usize::from(cell.bytes);
        let pieces = (0..addresses.len()).map(|lane| (lane * size, size));
        let cells = self.assemble(pieces, |this, start| this.address(addresses[start / size]).into());
        self.extend(cells, cell)
    }

    /// Spreads neighbouring cells over the lanes. Of a row in memory it reads only those cells.
    fn extend(&mut self, cells: Value, cell: Cell) -> Value {
        let code = match (cell.bytes, cell.signed) {
            (1, false) => VEX_Vpmovzxbd_ymm_xmmm64,
            (1, true) => VEX_Vpmovsxbd_ymm_xmmm64,
            (2, false) => VEX_Vpmovzxwd_ymm_xmmm128,
            (2, true) => VEX_Vpmovsxwd_ymm_xmmm128,
            _ => return cells,
        };
        let source = self.vector(I32, cells).at_width(Width::Xmm);
        self.plain(code, Width::Ymm, 0, &[source]).into()
    }

    /// Joins `(start, size)` pieces into a vector. `source` gives the one at a start, as memory or a general variable.
    fn assemble(
        &mut self,
        pieces: impl Iterator<Item = (usize, usize)>,
        mut source: impl FnMut(&mut Self, usize) -> Arg,
    ) -> Value {
        let mut halves = [Value::Constant(0); 2];
        for (start, size) in pieces {
            let (half, position) = (&mut halves[start / HALF_BYTES], start % HALF_BYTES / size);
            let piece = source(self, start);
            let (code, inserts) = match (size, position) {
                (16, _) => (VEX_Vmovups_xmm_xmmm128, false),
                (8, 0) => (VEX_Vmovq_xmm_rm64, false),
                (4, 0) => (VEX_Vmovd_xmm_rm32, false),
                (8, _) => (VEX_Vpinsrq_xmm_xmm_rm64_imm8, true),
                (4, _) => (VEX_Vpinsrd_xmm_xmm_rm32_imm8, true),
                (2, _) => (VEX_Vpinsrw_xmm_xmm_r32m16_imm8, true),
                _ => (VEX_Vpinsrb_xmm_xmm_r32m8_imm8, true),
            };
            *half = if inserts {
                let so_far = self.in_vector(I32, *half).var.view(Width::Xmm);
                self.plain(code, Width::Xmm, 1, &[so_far.into(), piece, Arg::byte(position as u8)]).into()
            } else {
                self.plain(code, Width::Xmm, 0, &[piece]).into()
            };
        }
        let [Value::Var(low), Value::Var(high)] = halves else { return halves[0] };
        let sources = [low.view(Width::Ymm).into(), high.view(Width::Xmm).into(), Arg::byte(1)];
        self.plain(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, Width::Ymm, 1, &sources).into()
    }

    /// Does an op that AVX2 lacks on each lane in turn.
    pub(super) fn by_lanes<const N: usize>(
        &mut self,
        from: Type,
        to: Type,
        operands: [Value; N],
        compute: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let (slots, size) = (operands.map(|operand| self.spill(from, operand)), lane_bytes(to));
        let pieces = (0..lane_count(from).min(lane_count(to))).map(|lane| (lane * size, size));
        self.assemble(pieces, |this, start| {
            let result = compute(this, slots.map(|slot| Value::Cell(slot.plus(start / size * lane_bytes(from)))));
            this.general(to, result)
        })
    }

    pub(super) fn store(&mut self, class: Class, address: Address, cell: Cell, lanes: usize, value: Value) {
        let (ty, memory) = (class.element(), self.address(address));
        if matches!(class, Class::Vector(_)) || self.is_in_vector(value) {
            let cells = self.truncate(ty, value, cell.bytes, lanes);
            return self.store_pieces(memory, cells, lanes * usize::from(cell.bytes));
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
    fn truncate(&mut self, ty: Type, value: Value, cell_bytes: u8, lanes: usize) -> View {
        let vector = self.in_vector(ty, value);
        let (bytes, words): ([u64; 2], &[u8]) = match cell_bytes {
            1 if lanes > 1 => ([0x0c08_0400, 0], &[0, 4]),
            2 if lanes > 1 => ([0x0504_0100, 0x0d0c_0908], &[0, 1, 4, 5]),
            _ => return vector,
        };
        // Bytes move only within each half, so a second shuffle joins the halves.
        let picks = self.constant_lanes(bytes.into_iter().cycle());
        let halves = self.plain(VEX_Vpshufb_ymm_ymm_ymmm256, Width::Ymm, 1, &[vector.into(), picks]).into();
        let joined = self.shuffle(I32, halves, halves, &words[..(lanes * usize::from(cell_bytes)).div_ceil(4)]);
        self.in_vector(I32, joined)
    }

    fn store_pieces(&mut self, memory: Memory, vector: View, bytes: usize) {
        if bytes == VECTOR_BYTES {
            return self.push(Form::Plain(VEX_Vmovups_ymmm256_ymm, Some(0)), None, &[memory.into(), vector.into()]);
        }
        let mut half = vector.var.view(Width::Xmm);
        for (start, size) in pieces(bytes) {
            if start == HALF_BYTES {
                let extract = Form::Plain(VEX_Vextracti128_xmmm128_ymm_imm8, None);
                half = self.op(extract, Width::Xmm, &[vector.into(), Arg::byte(1)]);
            }
            let position = (start % HALF_BYTES / size) as u8;
            let (code, position) = match (size, position) {
                (16, _) => (VEX_Vmovups_xmmm128_xmm, Arg::None),
                (8, _) => (VEX_Vmovsd_m64_xmm, Arg::None),
                (4, 0) => (VEX_Vmovss_m32_xmm, Arg::None),
                (4, _) => (VEX_Vpextrd_rm32_xmm_imm8, Arg::byte(position)),
                (2, _) => (VEX_Vpextrw_r32m16_xmm_imm8, Arg::byte(position)),
                _ => (VEX_Vpextrb_r32m8_xmm_imm8, Arg::byte(position)),
            };
            self.push(Form::Plain(code, Some(0)), None, &[memory.plus(start).into(), half.into(), position]);
        }
    }
}
