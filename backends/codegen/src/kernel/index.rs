//! Index arithmetic, simplified with ranges so that composed data movement leaves plain strides.

use std::sync::Arc;
use std::{fmt, ops};

use smallvec::{SmallVec, smallvec};

use super::Value;

/// A term of an [`Index`] that is not itself a sum.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// The counter of the nest's loop of this number, below this extent.
    Axis(usize, i64),
    /// An integer computed from data, known to lie from 0 to this bound.
    Data(Value, i64),
    /// An index that is not negative, divided by a positive constant.
    Quotient(Arc<Index>, i64),
    /// The remainder of such a division.
    Remainder(Arc<Index>, i64),
    /// An index, forced to lie from 0 to this bound.
    Clamp(Arc<Index>, i64),
}

impl Atom {
    /// The least and the greatest value.
    pub fn range(&self) -> (i64, i64) {
        match self {
            Self::Axis(_, extent) | Self::Remainder(_, extent) => (0, extent - 1),
            Self::Data(_, bound) => (0, *bound),
            Self::Quotient(index, divisor) => (index.low / divisor, index.high / divisor),
            Self::Clamp(index, bound) => (index.low.clamp(0, *bound), index.high.clamp(0, *bound)),
        }
    }

    /// The index that it is a function of.
    pub fn inner(&self) -> Option<&Index> {
        match self {
            Self::Axis(..) | Self::Data(..) => None,
            Self::Quotient(index, _) | Self::Remainder(index, _) | Self::Clamp(index, _) => Some(index),
        }
    }
}

type Terms = SmallVec<[(Atom, i64); 2]>;

/// A constant plus multiples of atoms, in one canonical form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Index {
    /// Sorted, with no atom twice and no zero factor.
    terms: Terms,
    offset: i64,
    low: i64,
    high: i64,
}

impl From<i64> for Index {
    fn from(offset: i64) -> Self {
        Self { terms: Terms::new(), offset, low: offset, high: offset }
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        match atom.range() {
            (low, high) if low == high => low.into(),
            (low, high) => Self { terms: smallvec![(atom, 1)], offset: 0, low, high },
        }
    }
}

impl Index {
    fn new(terms: Terms, offset: i64) -> Self {
        let (mut low, mut high) = (offset, offset);
        for (atom, factor) in &terms {
            let (least, greatest) = atom.range();
            low += (least * factor).min(greatest * factor);
            high += (least * factor).max(greatest * factor);
        }
        Self { terms, offset, low, high }
    }

    /// The atoms and their factors.
    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    /// The constant term.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// Bounds on the least and the greatest value.
    pub fn range(&self) -> (i64, i64) {
        (self.low, self.high)
    }

    /// The value, if it has only one.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.offset)
    }

    /// Whether it is zero or more, if its range decides that.
    pub(crate) fn is_not_negative(&self) -> Option<bool> {
        (self.low >= 0 || self.high < 0).then_some(self.low >= 0)
    }

    /// Calls `visit` on every atom, nested ones included.
    pub fn for_each_atom<'a>(&'a self, visit: &mut impl FnMut(&'a Atom)) {
        for (atom, _) in &self.terms {
            visit(atom);
            if let Some(inner) = atom.inner() {
                inner.for_each_atom(visit);
            }
        }
    }

    /// The data that it depends on.
    pub fn values(&self) -> SmallVec<[Value; 4]> {
        let mut values = SmallVec::new();
        self.for_each_atom(&mut |atom| {
            if let Atom::Data(value, _) = atom {
                values.push(*value);
            }
        });
        values
    }

    /// The factor of an axis's own term.
    pub fn stride(&self, axis: usize) -> i64 {
        let term = self.terms.iter().find(|(atom, _)| matches!(atom, Atom::Axis(number, _) if *number == axis));
        term.map_or(0, |(_, factor)| *factor)
    }

    /// Divides, rounding down.
    pub fn quotient(&self, divisor: i64) -> Self {
        if divisor == 1 {
            return self.clone();
        }
        let (whole, rest) = self.separate(divisor);
        if rest.high < divisor {
            return whole;
        }
        if let Some((unit, coarse, _)) = rest.digits(divisor) {
            return whole + coarse.quotient(divisor / unit);
        }
        whole
            + match (rest.terms.as_slice(), rest.offset) {
                ([(Atom::Quotient(inner, first), 1)], offset) => {
                    (Index::clone(inner) + offset * first).quotient(first * divisor)
                }
                ([(Atom::Remainder(inner, modulus), 1)], 0) if modulus % divisor == 0 => {
                    inner.quotient(divisor).remainder(modulus / divisor)
                }
                _ => Atom::Quotient(Arc::new(rest), divisor).into(),
            }
    }

    /// What [`quotient`](Self::quotient) leaves.
    pub fn remainder(&self, divisor: i64) -> Self {
        if divisor == 1 {
            return 0.into();
        }
        let (_, rest) = self.separate(divisor);
        if rest.high < divisor {
            return rest;
        }
        if let Some((unit, coarse, fine)) = rest.digits(divisor) {
            return coarse.remainder(divisor / unit) * unit + fine;
        }
        match (rest.terms.as_slice(), rest.offset) {
            ([(Atom::Remainder(inner, modulus), 1)], 0) if modulus % divisor == 0 => inner.remainder(divisor),
            _ => Atom::Remainder(Arc::new(rest), divisor).into(),
        }
    }

    /// Forces it to lie from 0 to `bound`.
    pub fn clamped(&self, bound: i64) -> Self {
        if self.low >= 0 && self.high <= bound {
            self.clone()
        } else {
            Atom::Clamp(Arc::new(self.clone()), bound).into()
        }
    }

    /// `(whole, rest)` with `self = whole * unit + rest`, where the least value of `rest` lies in `0..unit`.
    fn separate(&self, unit: i64) -> (Self, Self) {
        let (mut whole, mut rest) = (Terms::new(), Terms::new());
        for (atom, factor) in &self.terms {
            if factor % unit == 0 {
                whole.push((atom.clone(), factor / unit))
            } else {
                rest.push((atom.clone(), *factor))
            }
        }
        let rest = Self::new(rest, self.offset);
        let carry = rest.low.div_euclid(unit);
        (Self::new(whole, carry), rest + -carry * unit)
    }

    /// `(unit, coarse, fine)` with `self = coarse * unit + fine` and `fine` in `0..unit`, for a proper factor of `divisor`.
    fn digits(&self, divisor: i64) -> Option<(i64, Self, Self)> {
        let units =
            self.terms.iter().map(|(_, factor)| xlift_hlo::gcd(factor.unsigned_abs() as usize, divisor as usize));
        units.filter(|&unit| unit > 1).find_map(|unit| {
            let (coarse, fine) = self.separate(unit as i64);
            (fine.high < unit as i64).then_some((unit as i64, coarse, fine))
        })
    }

    /// `self + other * factor`, term by term.
    fn plus(mut self, other: &Self, factor: i64) -> Self {
        for (atom, scale) in &other.terms {
            match self.terms.binary_search_by(|(existing, _)| existing.cmp(atom)) {
                Ok(position) => self.terms[position].1 += scale * factor,
                Err(position) => self.terms.insert(position, (atom.clone(), scale * factor)),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        Self::new(self.terms, self.offset + other.offset * factor)
    }

    /// Puts back together what division took apart: `x / n * n + x % n` is `x`.
    pub(crate) fn rejoined(self) -> Self {
        let complexity = |index: &Self| {
            let mut count = 0;
            index.for_each_atom(&mut |atom| count += usize::from(atom.inner().is_some()));
            count
        };
        for (atom, factor) in &self.terms {
            let Atom::Remainder(inner, divisor) = atom else { continue };
            let joined = self.clone().plus(&atom.clone().into(), -factor).plus(inner, *factor);
            let joined = joined.plus(&inner.quotient(*divisor), -factor * divisor);
            if complexity(&joined) + 2 <= complexity(&self) && joined.low >= self.low && joined.high <= self.high {
                return joined.rejoined();
            }
        }
        self
    }
}

impl ops::Add for Index {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.plus(&other, 1)
    }
}

impl ops::Sub for Index {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(&other, -1)
    }
}

impl ops::Add<i64> for Index {
    type Output = Self;

    fn add(self, offset: i64) -> Self {
        Self { terms: self.terms, offset: self.offset + offset, low: self.low + offset, high: self.high + offset }
    }
}

impl ops::Mul<i64> for Index {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self::default().plus(&self, factor)
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |(atom, factor): &(Atom, i64)| {
            let atom = match atom {
                Atom::Axis(number, _) => format!("i{number}"),
                Atom::Data(value, _) => value.to_string(),
                Atom::Quotient(index, divisor) => format!("div({index}, {divisor})"),
                Atom::Remainder(index, divisor) => format!("mod({index}, {divisor})"),
                Atom::Clamp(index, bound) => format!("clamp({index}, {bound})"),
            };
            if *factor == 1 { atom } else { format!("{factor}*{atom}") }
        };
        let offset = (self.offset != 0 || self.terms.is_empty()).then(|| self.offset.to_string());
        f.write_str(&self.terms.iter().map(term).chain(offset).collect::<Vec<_>>().join(" + ").replace("+ -", "- "))
    }
}
