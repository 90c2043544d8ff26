//! The elementwise functions of `chlo` that are not instructions.

mod bessel;
mod bits;
mod gamma;
mod polynomial;
#[rustfmt::skip]
mod tables;
#[cfg(test)]
mod tests;
mod zeta;

use super::check::checked;
use super::{Term, compose};
use crate::op::{UnaryOp, named_ops};
use crate::{ArrayShape, Builder, ElementType, Id, Op, Result};

named_ops! {
    /// An elementwise function, named as in `chlo`.
    Special {
        Atan "atan",
        BesselI1e "bessel_i1e",
        Conj "conj",
        Digamma "digamma",
        IsInf "is_inf",
        IsNegInf "is_neg_inf",
        IsPosInf "is_pos_inf",
        Lgamma "lgamma",
        MulHi "mulhi",
        NextAfter "next_after",
        Polygamma "polygamma",
        Square "square",
        Zeta "zeta",
    }
}

/// Applies a function to operands of one shape.
pub fn special(builder: &mut Builder, function: Special, operands: &[Id]) -> Result<Id> {
    checked(builder, function.name(), operands, |shapes| function.check(shapes))?;
    compose(builder, |formula| {
        let [x, y] = [0, operands.len() - 1].map(|number| formula.term(operands[number]));
        function.apply(x, y).id
    })
}

impl Special {
    fn check(self, shapes: &[&ArrayShape]) -> Result<(), String> {
        use Special::*;
        let count = if matches!(self, MulHi | NextAfter | Polygamma | Zeta) { 2 } else { 1 };
        if shapes.len() != count {
            return Err(format!("it takes {}", if count == 1 { "one operand" } else { "two operands" }));
        }
        let element = shapes[0].element;
        if shapes.iter().any(|shape| shape.element != element || shape.dims != shapes[0].dims) {
            return Err("its operands must have one shape".into());
        }
        let (is_legal, expected) = match self {
            Atan | Conj => (element.real().is_float(), "floats or complex numbers"),
            MulHi => (element.is_integer(), "integers"),
            Square => (element != ElementType::Pred, "numbers"),
            _ => (element.is_float(), "floats"),
        };
        if is_legal { Ok(()) } else { Err(format!("it takes {expected}, not {element}")) }
    }

    /// A function of one operand ignores `y`.
    fn apply<'f>(self, x: Term<'f>, y: Term<'f>) -> Term<'f> {
        let element = x.element();
        let wide = |x: Term<'f>| x.convert(element.working());
        match self {
            Self::Atan if element.is_complex() => {
                // atan(z) = -i atanh(i z)
                let [re, im] = x.parts();
                let [re, im] = complex(-im, re).unary(UnaryOp::Atanh).parts();
                complex(im, -re)
            }
            Self::Atan => x.atan2(1.0),
            Self::Conj => x.conjugate(),
            Self::Square if element.is_complex() => {
                let [re, im] = x.parts();
                // One factor is zero here, and the other may overflow.
                let cancels = re.abs().eq(im.abs()) & re.is_finite();
                complex((!cancels).select((re - im) * (re + im), 0.0), re * im * 2.0)
            }
            Self::Square => x * x,
            Self::IsInf => wide(x).is_infinite(),
            Self::IsNegInf => wide(x).eq(f64::NEG_INFINITY),
            Self::IsPosInf => wide(x).eq(f64::INFINITY),
            Self::MulHi => bits::mul_high(x, y),
            Self::NextAfter => bits::next_after(x, y),
            Self::BesselI1e => bessel::i1e(wide(x)).convert(element),
            Self::Lgamma => gamma::lgamma(wide(x)).convert(element),
            Self::Digamma => gamma::digamma(wide(x)).convert(element),
            Self::Polygamma => zeta::polygamma(wide(x), wide(y)).convert(element),
            Self::Zeta => zeta::zeta(wide(x), wide(y)).convert(element),
        }
    }
}

fn complex<'f>(re: Term<'f>, im: Term<'f>) -> Term<'f> {
    re.apply(Op::Complex, &[im])
}
