//! The ways to hold a complex array, and the moves between them.

use smallvec::{SmallVec, smallvec};

use super::parts::Parts;
use crate::composed::{Formula, Term};
use crate::{ArrayShape, ElementType, Op};

/// A way to hold a complex array. A real array is always whole.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// In its own type.
    Whole,
    /// The same bytes as real numbers, with a last dimension of size 2.
    Pairs,
    /// As two real arrays.
    Parts,
}

/// An array in some [`Form`].
#[derive(Clone, Copy)]
pub(super) enum Value<'f> {
    Whole(Term<'f>),
    Pairs(Term<'f>),
    Parts(Parts<'f>),
}

impl<'f> Value<'f> {
    /// A value whose arrays `next` makes, given their shapes.
    pub fn of_shape(shape: &ArrayShape, form: Form, mut next: impl FnMut(ArrayShape) -> Term<'f>) -> Self {
        let real = |last: &[usize]| ArrayShape::new(shape.element.real(), &[&shape.dims, last].concat());
        match form {
            Form::Pairs if shape.element.is_complex() => Self::Pairs(next(real(&[2]))),
            Form::Parts if shape.element.is_complex() => Self::Parts(Parts::new(next(real(&[])), next(real(&[])))),
            _ => Self::Whole(next(shape.clone())),
        }
    }

    /// `op` of the real parts and `op` of the imaginary parts. A real operand, such as an index, goes to both.
    pub fn each_part(formula: &'f Formula, op: &Op, operands: &[Self]) -> Self {
        let pair = |x: &Self| if x.is_complex() { x.parts() } else { Parts::new(x.whole(), x.whole()) };
        let (re, im): (Vec<_>, Vec<_>) = operands.iter().map(pair).map(|pair| (pair.re, pair.im)).unzip();
        Self::Parts(Parts::new(formula.add(op.clone(), &re), formula.add(op.clone(), &im)))
    }

    pub fn is_complex(self) -> bool {
        !matches!(self, Self::Whole(array) if !array.element().is_complex())
    }

    /// The form in which a loop or a branch can take it with no copy.
    pub fn passed_as(self) -> Form {
        if let Self::Parts(_) = self { Form::Parts } else { Form::Pairs }
    }

    pub fn arrays(self, form: Form) -> SmallVec<[Term<'f>; 2]> {
        match form {
            Form::Pairs => smallvec![self.pairs()],
            Form::Parts if self.is_complex() => {
                let Parts { re, im } = self.parts();
                smallvec![re, im]
            }
            _ => smallvec![self.whole()],
        }
    }

    pub fn whole(self) -> Term<'f> {
        if let Self::Whole(array) = self {
            return array;
        }
        let pairs = self.pairs();
        pairs.bitcast(if pairs.element() == ElementType::F32 { ElementType::C64 } else { ElementType::C128 })
    }

    /// The bytes of the array, in a real type.
    pub fn pairs(self) -> Term<'f> {
        match self {
            Self::Whole(array) if self.is_complex() => array.bitcast(array.element().real()),
            Self::Whole(array) | Self::Pairs(array) => array,
            Self::Parts(parts) => {
                let dims = parts.re.dims();
                let Parts { re, im } = parts.map(|part| part.reshape(&[&dims, &[1][..]].concat()));
                re.apply(Op::Concatenate(dims.len()), &[im])
            }
        }
    }

    /// The imaginary part of a real array is zero.
    pub fn parts(self) -> Parts<'f> {
        match self {
            Self::Parts(parts) => parts,
            Self::Whole(array) if !self.is_complex() => Parts::new(array, array.like(0.0)),
            _ => {
                let pairs = self.pairs();
                let last = pairs.dims().len().saturating_sub(1);
                Parts::new(pairs.at(last, 0), pairs.at(last, 1))
            }
        }
    }

    /// A real type takes the real part.
    pub fn convert(self, to: ElementType) -> Self {
        match (self.is_complex(), to.is_complex()) {
            (true, true) => Self::Parts(self.parts().convert(to.real())),
            (false, true) => Self::Parts(Self::Whole(self.whole().convert(to.real())).parts()),
            (_, false) => Self::Whole(self.parts().re.convert(to)),
        }
    }
}
