//! Random numbers from a fresh seed.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use crate::ElementType::{F64, U32, U64};
use crate::composed::check::checked_static;
use crate::composed::{Term, compose};
use crate::op::{BinaryOp, CustomCall, RandomAlgorithm, UnaryOp};
use crate::{ArrayShape, Builder, ElementType, Id, Op, Result, Shape};

/// What `rng` draws from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// From `a` up to `b`, which is left out.
    Uniform,
    /// With mean `a` and standard deviation `b`.
    Normal,
}

/// The custom call, with an effect, that gives each `rng` a fresh `u64[2]`.
pub const SEED_CALL: &str = "xlift.seed";

/// An array of random numbers, which differ on each run.
pub fn rng(builder: &mut Builder, distribution: Distribution, a_and_b: [Id; 2], dims: &[usize]) -> Result<Id> {
    let element = checked_static(builder, "rng", &a_and_b, |bounds| match (bounds[0], bounds[1]) {
        (a, b) if a.rank() + b.rank() > 0 || a.element != b.element => Err("it takes two scalars of one type".into()),
        (a, _) if a.element.is_complex() || (distribution == Distribution::Normal && !a.element.is_float()) => {
            Err(format!("this distribution does not give {}", a.element))
        }
        (a, _) => Ok(a.element),
    })?;
    let seed =
        CustomCall { target: SEED_CALL.into(), config: vec![], has_effects: true, result: Shape::array(U64, &[2]) };
    compose(builder, |formula| {
        let mut source = Source { state: formula.add(Op::CustomCall(Arc::new(seed)), &[]), dims };
        let [a, b] = a_and_b.map(|id| formula.term(id).broadcast(dims, &[]));
        let number = match distribution {
            Distribution::Uniform if element.is_float() => source.uniform_float(a, b),
            Distribution::Uniform => source.uniform_integer(a, b),
            Distribution::Normal => {
                let working = element.working();
                a.convert(working) + b.convert(working) * source.normal(working)
            }
        };
        number.convert(element).id
    })
}

/// Gives arrays of independent random numbers.
struct Source<'f, 'd> {
    state: Term<'f>,
    dims: &'d [usize],
}

impl<'f> Source<'f, '_> {
    fn bits(&mut self, element: ElementType) -> Term<'f> {
        let shape = ArrayShape::new(element, self.dims);
        let drawn = self.state.apply(Op::RandomBits { algorithm: RandomAlgorithm::ThreeFry, shape }, &[]);
        self.state = drawn.part(0);
        drawn.part(1)
    }

    /// Evenly spaced `f32`s or `f64`s from 0 up to 1, and the gap between them.
    fn fraction(&mut self, element: ElementType) -> (Term<'f>, f64) {
        let (word, digits) = if element == F64 { (U64, f64::MANTISSA_DIGITS) } else { (U32, f32::MANTISSA_DIGITS) };
        let gap = 0.5f64.powi(digits as i32);
        ((self.bits(word) >> f64::from(word.bits() as u32 - digits)).convert(element) * gap, gap)
    }

    fn normal(&mut self, element: ElementType) -> Term<'f> {
        // The middles of the gaps are symmetric, and never reach the poles at -1 and 1.
        let (fraction, gap) = self.fraction(element);
        (fraction * 2.0 - (1.0 - gap)).unary(UnaryOp::ErfInv) * SQRT_2
    }

    fn uniform_float(&mut self, a: Term<'f>, b: Term<'f>) -> Term<'f> {
        let working = a.element().working();
        let (fraction, _) = self.fraction(working);
        // `b - a` could overflow.
        let mixed = a.convert(working) * (1.0 - fraction) + b.convert(working) * fraction;
        // What rounds up to `b` goes to `a`, which nothing rounds up to.
        let rounded = mixed.convert(a.element()).binary(BinaryOp::Maximum, a);
        rounded.lt(b).select(rounded, a)
    }

    /// Scales a random fraction with at least 32 bits more than the range, which bounds the bias by 2^-32.
    fn uniform_integer(&mut self, a: Term<'f>, b: Term<'f>) -> Term<'f> {
        let (start, leading) = (a.convert(U64), self.bits(U64));
        let range = b.convert(U64) - start;
        let number = start + high_product(leading, range);
        if a.element().bits() < 64 {
            return number;
        }
        let low = leading * range;
        number + (low + high_product(self.bits(U64), range)).lt(low).convert(U64)
    }
}

/// The upper half of the product of two `u64`s.
fn high_product<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let (high, low) = (|word: Term<'f>| word >> 32.0, |word: Term<'f>| word & f64::from(u32::MAX));
    let first = high(x) * low(y) + high(low(x) * low(y));
    let second = low(x) * high(y) + low(first);
    high(x) * high(y) + high(first) + high(second)
}
