//! Operands, and the columns that stand for them.

use super::decode::Decoder;
use super::lexer::{Lexer, Literal};
use super::{Op, RegisterKind, Space, Type};
use crate::alu;
use crate::lanes::Register;

#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Name(&'a str),
    Negated(&'a str),
    Literal(Literal),
}

pub enum Operand<'a> {
    Scalar(Scalar<'a>),
    /// `{a, b}`, or the pair of results `a|b`.
    Vector(Vec<Scalar<'a>>),
    Address(Scalar<'a>, u64),
    /// `variable+offset`.
    Offset(&'a str, u64),
}

fn scalar<'a>(lexer: &mut Lexer<'a>) -> Result<Scalar<'a>, String> {
    match lexer.accept("!") {
        true => lexer.name().map(Scalar::Negated),
        false if lexer.at_literal() => lexer.literal().map(Scalar::Literal),
        false => lexer.name().map(Scalar::Name),
    }
}

pub fn operand<'a>(lexer: &mut Lexer<'a>) -> Result<Operand<'a>, String> {
    if lexer.accept("{") {
        let elements = lexer.list(scalar)?;
        return lexer.expect("}").map(|()| Operand::Vector(elements));
    }
    if lexer.accept("[") {
        let base = scalar(lexer)?;
        let offset = if lexer.accept("+") { lexer.integer()? } else { 0 };
        return lexer.expect("]").map(|()| Operand::Address(base, offset));
    }
    Ok(match scalar(lexer)? {
        first if lexer.accept("|") => Operand::Vector(vec![first, scalar(lexer)?]),
        Scalar::Name(name) if lexer.accept("+") => Operand::Offset(name, lexer.integer()?),
        only => Operand::Scalar(only),
    })
}

impl<'a> Decoder<'a, '_> {
    pub fn next_operand(&mut self) -> Result<Operand<'a>, String> {
        self.operands.pop_front().ok_or_else(|| "too few operands".into())
    }

    /// The number of elements in an operand that is still to be taken.
    pub fn width(&self, index: usize) -> usize {
        if let Some(Operand::Vector(elements)) = self.operands.get(index) { elements.len() } else { 1 }
    }

    fn elements(&mut self, count: usize) -> Result<Vec<Scalar<'a>>, String> {
        match self.next_operand()? {
            Operand::Scalar(only) if count == 1 => Ok(vec![only]),
            Operand::Vector(elements) if elements.len() == count => Ok(elements),
            Operand::Offset(name, offset) if count == 1 => {
                let (_, address) = self.scope.variable(name).ok_or_else(|| format!("`{name}` is no variable"))?;
                Ok(vec![Scalar::Literal(Literal::Integer(address.wrapping_add(offset)))])
            }
            _ => Err(format!("expected an operand of {count} elements")),
        }
    }

    fn temporary(&mut self) -> Register {
        self.scope.add_register(RegisterKind::Declared("_".into()))
    }

    /// Takes the next operand as `count` results.
    pub fn write(&mut self, count: usize) -> Result<(), String> {
        for element in self.elements(count)? {
            let register = match element {
                Scalar::Name("_") => Some(self.temporary()),
                Scalar::Name(name) => Some(self.scope.register(name)?.0),
                _ => None,
            };
            let register = register.filter(|&it| matches!(self.scope.kernel.registers[it], RegisterKind::Declared(_)));
            self.writes.push(register.ok_or("a result must go to a register")?);
        }
        Ok(())
    }

    /// Takes the next operand as `count` values of a type.
    pub fn read(&mut self, count: usize, ty: Type) -> Result<(), String> {
        for element in self.elements(count)? {
            let register = match element {
                Scalar::Literal(literal) => self.scope.constant(literal.bits(ty)?),
                Scalar::Name(name) => match self.scope.variable(name) {
                    Some((_, address)) => self.scope.constant(address),
                    None => self.scope.register(name)?.0,
                },
                Scalar::Negated(name) => {
                    let (predicate, negated) = (self.scope.register(name)?.0, self.temporary());
                    self.emit(Op::Compute(alu::lanewise(|[a]| !a)), vec![negated], vec![predicate]);
                    negated
                }
            };
            self.reads.push(register);
        }
        Ok(())
    }

    /// Takes the next operand as an address. Returns its offset, and the mask of the bits that it has.
    pub fn address(&mut self, space: Space) -> Result<(u64, u64), String> {
        let Operand::Address(Scalar::Name(name), offset) = self.next_operand()? else {
            return Err("expected an address".into());
        };
        let (base, bits) = match self.scope.variable(name) {
            Some((home, address)) if home == space => (self.scope.constant(address), 64),
            Some((home, address)) if space == Space::Generic => (self.scope.constant(home.window() + address), 64),
            Some((home, _)) => return Err(format!("`{name}` is in the {home:?} space")),
            None => self.scope.register(name).map(|(register, ty)| (register, ty.bits()))?,
        };
        self.reads.push(base);
        Ok((offset, u64::MAX >> (64 - bits)))
    }
}
