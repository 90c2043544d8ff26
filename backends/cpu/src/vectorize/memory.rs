//! Loads and stores: the one place where elements become bytes and bits.

use smallvec::SmallVec;
use xlift_codegen::elementwise::stored_type;
use xlift_hlo::ElementType;

use super::arithmetic::{class, lane, splat};
use super::strided::{Strided, is_dense};
use crate::loops::{Address, Builder, Cell, Class, Expr, Reg, Stmt, Sum};

/// An array in memory.
#[derive(Clone, Copy)]
pub struct Array {
    /// The address of element zero.
    pub start: Address,
    /// The type of its elements.
    pub element: ElementType,
    /// How many it has, or for a local, each of its rows.
    pub elements: usize,
    /// Whether whole vectors are written past the caches.
    pub bypasses_caches: bool,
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

    pub fn each(&self) -> SmallVec<[Sum; 8]> {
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
    pub fn address(&self, builder: &mut Builder, position: &Sum) -> Address {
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
