//! Loads and stores in CLIF. Part of a vector moves in pieces, so that no other byte is touched.

use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value};

use super::VECTOR_BYTES;
use super::translator::{Translator, vector_type};
use crate::loops::bytes::pieces;
use crate::loops::{Address, Cell};

pub(super) const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

/// A pointer, and an offset from it.
type Place = (Value, i32);

fn integer(bytes: usize) -> ir::Type {
    ir::Type::int_with_byte_size(bytes as u16).expect("a cell or a piece has the size of an integer")
}

impl Translator<'_> {
    /// Leaves room in the offset for the bytes of a vector.
    fn place(&mut self, address: Address) -> Place {
        if address.offset > i32::MAX - VECTOR_BYTES as i32 {
            return (self.pointer(address), 0);
        }
        (self.pointer(Address { offset: 0, ..address }), address.offset)
    }

    pub(super) fn pointer(&mut self, address: Address) -> Value {
        let mut pointer = self.value(address.base);
        if let Some((index, scale)) = address.index {
            let mut index = self.value(index);
            if scale > 1 {
                let power = self.constant(I64, scale.ilog2().into());
                index = self.ins().ishl(index, power);
            }
            pointer = self.ins().iadd(pointer, index);
        }
        if address.offset != 0 {
            let offset = self.ins().iconst(I64, i64::from(address.offset));
            pointer = self.ins().iadd(pointer, offset);
        }
        pointer
    }

    pub(super) fn load(&mut self, ty: ir::Type, address: Address, cell: Cell, lanes: usize) -> Value {
        let place = self.place(address);
        let bytes = usize::from(cell.bytes) * lanes;
        if !ty.is_vector() || bytes == VECTOR_BYTES {
            return self.load_cell(ty, place, cell);
        }
        let mut vector = self.load_pieces(place, bytes);
        if cell.bytes >= 4 {
            return self.bitcast(ty, vector);
        }
        vector = self.bitcast(vector_type(integer(cell.bytes.into())), vector);
        while self.type_of_value(vector) != ty {
            vector = if cell.signed { self.ins().swiden_low(vector) } else { self.ins().uwiden_low(vector) };
        }
        vector
    }

    fn load_cell(&mut self, ty: ir::Type, (pointer, offset): Place, cell: Cell) -> Value {
        match (cell.bytes, cell.signed) {
            (1, false) => self.ins().uload8(ty, UNALIGNED, pointer, offset),
            (1, true) => self.ins().sload8(ty, UNALIGNED, pointer, offset),
            (2, false) => self.ins().uload16(ty, UNALIGNED, pointer, offset),
            (2, true) => self.ins().sload16(ty, UNALIGNED, pointer, offset),
            _ => self.ins().load(ty, UNALIGNED, pointer, offset),
        }
    }

    /// A vector of any type that starts with these bytes.
    fn load_pieces(&mut self, (pointer, offset): Place, bytes: usize) -> Value {
        let first = 1 << bytes.ilog2();
        let (scalar, vector) = if first == 8 { (I64, I64X2) } else { (I32, I32X4) };
        let piece = self.load_cell(scalar, (pointer, offset), Cell { bytes: first, signed: false });
        pieces(bytes).skip(1).fold(self.ins().scalar_to_vector(vector, piece), |vector, (start, size)| {
            let piece = self.ins().load(integer(size), UNALIGNED, pointer, offset + start as i32);
            let vector = self.bitcast(vector_type(integer(size)), vector);
            self.ins().insertlane(vector, piece, (start / size) as u8)
        })
    }

    pub(super) fn store(&mut self, address: Address, cell: Cell, lanes: usize, mut value: Value) {
        let (pointer, offset) = self.place(address);
        let bytes = usize::from(cell.bytes) * lanes;
        if !self.type_of_value(value).is_vector() || bytes == VECTOR_BYTES {
            match cell.bytes {
                1 => self.ins().istore8(UNALIGNED, value, pointer, offset),
                2 => self.ins().istore16(UNALIGNED, value, pointer, offset),
                _ => self.ins().store(UNALIGNED, value, pointer, offset),
            };
            return;
        }
        if cell.bytes < 4 {
            let low_parts = [0, 1, 2, 3].map(|lane| lane * 4 / cell.bytes);
            value = self.shuffle(I8X16, [value, value], cell.bytes.into(), &low_parts);
        }
        for (start, size) in pieces(bytes) {
            let vector = self.bitcast(vector_type(integer(size)), value);
            let piece = self.ins().extractlane(vector, (start / size) as u8);
            self.ins().store(UNALIGNED, piece, pointer, offset + start as i32);
        }
    }
}
