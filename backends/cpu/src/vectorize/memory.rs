//! Loads and stores: the one place where elements become bytes and bits.

use smallvec::SmallVec;
use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::{Binary, Type};
use xlift_hlo::ElementType;

use super::arithmetic::{class, lane, splat};
use super::strided::{Strided, is_dense};
use crate::loops::{Address, Builder, Cell, Class, Expr, IndexOp, Operand, Reg, Stmt, Sum};

const BYTE: Cell = Cell { bytes: 1, signed: false };
const WORD: Class = Class::Scalar(Type::I32);

/// An array in memory.
#[derive(Clone, Copy)]
pub struct Array {
    /// The address of element zero.
    pub start: Address,
    /// The type of its elements.
    pub element: ElementType,
    /// How many it has, or for a local, each of its rows.
    pub elements: usize,
}

/// The elements that the lanes of a value belong to.
pub enum Positions {
    /// One, for a scalar.
    Single(Sum),
    /// This many neighbours. The first is a multiple of the last number.
    Adjacent(Sum, usize, usize),
    /// Evenly spaced.
    Strided(Strided),
    /// Any others.
    Apart(Vec<Sum>),
}

impl Positions {
    /// The same, counted from the element whose position is in `start`.
    pub fn shifted(&self, start: Reg) -> Self {
        let shift = |position: &Sum| {
            let mut position = position.clone();
            position.terms.push((start, 1));
            position
        };
        match self {
            Self::Single(position) => Self::Single(shift(position)),
            Self::Adjacent(first, lanes, _) => Self::Adjacent(shift(first), *lanes, 1),
            Self::Strided(access) => {
                Self::Strided(Strided { first: shift(&access.first), is_aligned: false, ..access.clone() })
            }
            Self::Apart(positions) => Self::Apart(positions.iter().map(shift).collect()),
        }
    }

    fn each(&self) -> SmallVec<[Sum; 8]> {
        match self {
            Self::Single(position) => smallvec::smallvec![position.clone()],
            Self::Adjacent(first, lanes, _) => (0..*lanes).map(|lane| first.plus(lane as i64)).collect(),
            Self::Strided(Strided { first, stride, lanes, .. }) => {
                (0..*lanes).map(|lane| first.plus(lane as i64 * stride)).collect()
            }
            Self::Apart(positions) => positions.iter().cloned().collect(),
        }
    }
}

/// How an element that is not packed lies in memory.
pub fn cell(element: ElementType) -> Cell {
    Cell { bytes: element.host_bytes() as u8, signed: element.is_signed() }
}

/// How a load is added: [`Builder::pure`], or [`Builder::pinned`] when the nest writes what it loads.
pub type Placement = fn(&mut Builder, Class, Expr) -> Reg;

impl Array {
    fn address(&self, builder: &mut Builder, position: &Sum) -> Address {
        builder.address(self.start, position, self.element.host_bytes())
    }

    pub fn load(&self, builder: &mut Builder, positions: &Positions, place: Placement) -> Reg {
        if self.element.is_packed() {
            return self.load_packed(builder, positions, place);
        }
        let expr = match positions {
            Positions::Single(position) => Expr::Load(self.address(builder, position), cell(self.element), 1),
            Positions::Adjacent(first, lanes, _) => {
                Expr::Load(self.address(builder, first), cell(self.element), *lanes)
            }
            Positions::Strided(access) if is_dense(access.stride, access.lanes) => {
                return self.load_dense(builder, access, place);
            }
            Positions::Strided(_) | Positions::Apart(_) => {
                Expr::Gather(positions.each().iter().map(|at| self.address(builder, at)).collect(), cell(self.element))
            }
        };
        place(builder, class(stored_type(self.element), !matches!(positions, Positions::Single(_))), expr)
    }

    /// Stores each lane of a vector, or a scalar at every position.
    pub fn store(&self, builder: &mut Builder, positions: &Positions, value: Reg) {
        match *positions {
            Positions::Adjacent(ref first, lanes, _) if !self.element.is_packed() => {
                let (address, value) = (self.address(builder, first), splat(builder, value));
                return builder.push(Stmt::Store(address, cell(self.element), lanes, value));
            }
            Positions::Adjacent(ref first, lanes, multiple) if self.fills_bytes(lanes, multiple) => {
                return self.store_bytes(builder, first, lanes, value);
            }
            Positions::Strided(ref access @ Strided { stride: -1, .. }) => {
                return self.store_reversed(builder, access, value);
            }
            _ => {}
        }
        for (number, position) in positions.each().iter().enumerate() {
            let value = lane(builder, value, number);
            if self.element.is_packed() {
                self.store_packed(builder, position, value);
            } else {
                let address = self.address(builder, position);
                builder.push(Stmt::Store(address, cell(self.element), 1, value));
            }
        }
    }

    /// The byte that holds a packed element, and the number of the element's lowest bit.
    fn locate(&self, builder: &mut Builder, position: &Sum) -> (Address, Reg) {
        let bits = self.element.bits() as i64;
        let position = builder.sum(position.clone());
        let byte = builder.index(IndexOp::Div, position, Operand::Constant(8 / bits));
        let within = builder.index(IndexOp::And, position, Operand::Constant(8 / bits - 1));
        let shift = builder.index(IndexOp::Mul, within, Operand::Constant(bits));
        (builder.address(self.start, &Sum::of(byte, 1, 0), 1), builder.pure(WORD, Expr::FromIndex(shift)))
    }

    /// Whether neighbouring packed elements, from a multiple of `multiple`, are all of one cell.
    fn fills_bytes(&self, lanes: usize, multiple: usize) -> bool {
        multiple.is_multiple_of(8 / self.element.bits()) && matches!(lanes * self.element.bits(), 8 | 16 | 32)
    }

    /// The cell that such elements fill.
    fn bytes_of(&self, builder: &mut Builder, first: &Sum, lanes: usize) -> (Address, Cell) {
        let per_byte = 8 / self.element.bits() as i64;
        // The constant stays out of the division, so that unrolled copies share it.
        let whole = builder.sum(first.plus(first.offset % per_byte - first.offset));
        let byte = builder.index(IndexOp::Div, whole, Operand::Constant(per_byte));
        let address = builder.address(self.start, &Sum::of(byte, 1, first.offset / per_byte), 1);
        (address, Cell { bytes: (lanes * self.element.bits() / 8) as u8, ..BYTE })
    }

    /// Moves each element to its place in the cell, and joins the lanes.
    fn store_bytes(&self, builder: &mut Builder, first: &Sum, lanes: usize, value: Reg) {
        let (bits, value) = (self.element.bits(), splat(builder, value));
        let value = with_constant(builder, Binary::And, value, (1 << bits) - 1);
        let amounts = (0..lanes).map(|lane| (lane * bits) as u64).collect();
        let amounts = builder.pure(Class::Vector(Type::I32), Expr::Lanes(amounts));
        let mut joined = binary(builder, Binary::Shl, value, amounts);
        for half in (0..lanes.ilog2()).rev().map(|level| 1u8 << level) {
            let upper =
                builder.pure(Class::Vector(Type::I32), Expr::Shuffle(joined, joined, (half..2 * half).collect()));
            joined = binary(builder, Binary::Or, joined, upper);
        }
        let ((address, cell), word) = (self.bytes_of(builder, first, lanes), lane(builder, joined, 0));
        builder.push(Stmt::Store(address, cell, 1, word));
    }

    /// Moves each element to the top of its lane, and then down again to extend it.
    fn load_packed(&self, builder: &mut Builder, positions: &Positions, place: Placement) -> Reg {
        let bits = self.element.bits();
        let raised = match *positions {
            Positions::Adjacent(ref first, lanes, multiple) if self.fills_bytes(lanes, multiple) => {
                let (address, cell) = self.bytes_of(builder, first, lanes);
                let word = place(builder, WORD, Expr::Load(address, cell, 1));
                let word = builder.pure(Class::Vector(Type::I32), Expr::Splat(word));
                let amounts = (1..=lanes).map(|lane| (32 - lane * bits) as u64).collect();
                let amounts = builder.pure(Class::Vector(Type::I32), Expr::Lanes(amounts));
                binary(builder, Binary::Shl, word, amounts)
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
    fn store_packed(&self, builder: &mut Builder, position: &Sum, value: Reg) {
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

/// A vector with these scalars in its leading lanes.
pub fn assembled(builder: &mut Builder, scalars: &[Reg]) -> Reg {
    let ty = builder.ty(scalars[0]);
    let mut vector = builder.pure(Class::Vector(ty), Expr::Splat(scalars[0]));
    for (number, &scalar) in scalars.iter().enumerate().skip(1) {
        let mask = (0..=number).map(|lane| if lane == number { ty.all_ones() } else { 0 }).collect();
        let mask = builder.pure(Class::Vector(ty.integer()), Expr::Lanes(mask));
        let scalar = builder.pure(Class::Vector(ty), Expr::Splat(scalar));
        vector = builder.pure(Class::Vector(ty), Expr::Select(mask, scalar, vector));
    }
    vector
}
