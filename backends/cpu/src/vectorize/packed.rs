//! Loads and stores of elements of 2 and 4 bits.

use std::ops::Range;

use smallvec::SmallVec;
use xlift_codegen::kernel::{Binary, Type};

use super::arithmetic::{lane, splat};
use super::memory::{Array, Placement, Positions, assembled};
use crate::loops::bytes::pieces;
use crate::loops::{Address, Builder, Cell, Class, Expr, IndexOp, Operand, Reg, Stmt, Sum};

const BYTE: Cell = Cell { bytes: 1, signed: false };
const WORD: Class = Class::Scalar(Type::I32);
const WORDS: Class = Class::Vector(Type::I32);

impl Array {
    /// The byte that holds a packed element, and the number of the element's lowest bit.
    fn locate(&self, builder: &mut Builder, position: &Sum) -> (Address, Reg) {
        let bits = self.element.bits() as i64;
        let position = builder.sum(position.clone());
        let byte = builder.index(IndexOp::Div, position, Operand::Constant(8 / bits));
        let within = builder.index(IndexOp::And, position, Operand::Constant(8 / bits - 1));
        let shift = builder.index(IndexOp::Mul, within, Operand::Constant(bits));
        (builder.address(self.start, &Sum::of(byte, 1, 0), 1), builder.pure(WORD, Expr::FromIndex(shift)))
    }

    /// The byte in which an element of any type starts.
    pub(super) fn byte_of(&self, builder: &mut Builder, position: &Sum) -> Address {
        if self.element.is_packed() { self.locate(builder, position).0 } else { self.address(builder, position) }
    }

    /// Whether neighbouring packed elements, from a multiple of `multiple`, are all of some bytes.
    pub(super) fn fills_bytes(&self, lanes: usize, multiple: usize) -> bool {
        [lanes, multiple].iter().all(|count| count.is_multiple_of(8 / self.element.bits()))
    }

    /// The cells that such elements fill, each with its lanes.
    fn cells(&self, builder: &mut Builder, first: &Sum, lanes: usize) -> Vec<(Address, Cell, Range<usize>)> {
        let per_byte = 8 / self.element.bits();
        // The constant stays out of the division, so that unrolled copies share it.
        let (bytes, within) = (first.offset / per_byte as i64, first.offset % per_byte as i64);
        let whole = builder.sum(first.plus(within - first.offset));
        let byte = builder.index(IndexOp::Div, whole, Operand::Constant(per_byte as i64));
        let words = |(start, size): (usize, usize)| (start..start + size).step_by(4).map(move |at| (at, size.min(4)));
        let cell = |(start, size): (usize, usize)| {
            let address = builder.address(self.start, &Sum::of(byte, 1, bytes + start as i64), 1);
            (address, Cell { bytes: size as u8, ..BYTE }, start * per_byte..(start + size) * per_byte)
        };
        pieces(lanes / per_byte).flat_map(words).map(cell).collect()
    }

    /// A vector with a number for each lane, given the lowest bit of its element in its cell.
    fn by_bit(
        &self,
        builder: &mut Builder,
        cells: &[(Address, Cell, Range<usize>)],
        number: impl Fn(usize) -> usize,
    ) -> Reg {
        let places = cells.iter().flat_map(|(.., lanes)| 0..lanes.len());
        builder.pure(WORDS, Expr::Lanes(places.map(|place| number(place * self.element.bits()) as u64).collect()))
    }

    /// Moves each element to its place in its cell, and joins the lanes of each cell.
    pub(super) fn store_bytes(&self, builder: &mut Builder, first: &Sum, lanes: usize, value: Reg) {
        let (cells, value) = (self.cells(builder, first, lanes), splat(builder, value));
        let value = with_constant(builder, Binary::And, value, (1 << self.element.bits()) - 1);
        let amounts = self.by_bit(builder, &cells, |bit| bit);
        let mut joined = binary(builder, Binary::Shl, value, amounts);
        for half in (0..cells[0].2.len().ilog2()).rev().map(|level| 1 << level) {
            let partners = cells.iter().flat_map(|(.., lanes)| {
                lanes.clone().map(move |lane| if half < lanes.len() { lane ^ half } else { lane } as u8)
            });
            let partners = builder.pure(WORDS, Expr::Shuffle(joined, joined, partners.collect()));
            joined = binary(builder, Binary::Or, joined, partners);
        }
        for (address, cell, lanes) in cells {
            let word = lane(builder, joined, lanes.start);
            builder.push(Stmt::Store(address, cell, 1, word));
        }
    }

    /// Moves each element to the top of its lane, and then down again to extend it.
    pub(super) fn load_packed(&self, builder: &mut Builder, positions: &Positions, place: Placement) -> Reg {
        let bits = self.element.bits();
        let raised = match *positions {
            Positions::Adjacent(ref first, lanes, multiple) if self.fills_bytes(lanes, multiple) => {
                let (cells, mut words) = (self.cells(builder, first, lanes), None);
                for (address, cell, lanes) in &cells {
                    let word = place(builder, WORD, Expr::Load(*address, *cell, 1));
                    let word = splat(builder, word);
                    words = Some(words.map_or(word, |earlier| {
                        let is_own =
                            (0..lanes.end).map(|lane| if lane < lanes.start { 0 } else { Type::I32.all_ones() });
                        let is_own = builder.pure(WORDS, Expr::Lanes(is_own.collect()));
                        builder.pure(WORDS, Expr::Select(is_own, word, earlier))
                    }));
                }
                let amounts = self.by_bit(builder, &cells, |bit| 32 - bits - bit);
                binary(builder, Binary::Shl, words.expect("lanes fill a cell"), amounts)
            }
            Positions::Single(ref position) => {
                let (address, shift) = self.locate(builder, position);
                let byte = place(builder, WORD, Expr::Load(address, BYTE, 1));
                let lowered = binary(builder, Binary::Shr, byte, shift);
                with_constant(builder, Binary::Shl, lowered, 32 - bits as u64)
            }
            _ => {
                let load = |position| self.load_packed(builder, &Positions::Single(position), place);
                let scalars: SmallVec<[Reg; 8]> = positions.each().into_iter().map(load).collect();
                return assembled(builder, &scalars);
            }
        };
        with_constant(
            builder,
            if self.element.is_signed() { Binary::Sar } else { Binary::Shr },
            raised,
            32 - bits as u64,
        )
    }

    /// Changes only the element's own bits. No other thread may be writing to its byte.
    pub(super) fn store_packed(&self, builder: &mut Builder, position: &Sum, value: Reg) {
        let (address, shift) = self.locate(builder, position);
        let old = builder.pinned(WORD, Expr::Load(address, BYTE, 1));
        let lowered = binary(builder, Binary::Shr, old, shift);
        let difference = binary(builder, Binary::Xor, lowered, value);
        let difference = with_constant(builder, Binary::And, difference, (1 << self.element.bits()) - 1);
        let difference = binary(builder, Binary::Shl, difference, shift);
        let new = binary(builder, Binary::Xor, old, difference);
        builder.push(Stmt::Store(address, BYTE, 1, new));
    }
}

fn binary(builder: &mut Builder, op: Binary, a: Reg, b: Reg) -> Reg {
    builder.pure(builder.class(a), Expr::Binary(op, a, b))
}

fn with_constant(builder: &mut Builder, op: Binary, a: Reg, bits: u64) -> Reg {
    let constant = builder.pure(builder.class(a), Expr::Constant(bits));
    binary(builder, op, a, constant)
}
