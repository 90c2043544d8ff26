//! Runs loop IR that makes no call. The first argument is zero, so that addresses are offsets into a slice.

use std::ops::ControlFlow;

use xlift_codegen::kernel::fused_multiply_add;

use super::*;
use crate::loops::{Condition, IndexOp};

/// Returns the status.
pub(super) fn run(procedure: &Procedure, memory: &mut [u8]) -> u32 {
    let mut machine = Machine { procedure, memory, registers: vec![[0; 16]; procedure.classes.len()] };
    machine.block(&procedure.body).break_value().unwrap_or(0)
}

/// The result, if the operands are valid.
pub(super) fn index(op: IndexOp, a: u64, b: u64) -> Option<u64> {
    Some(match op {
        IndexOp::Add => a.wrapping_add(b),
        IndexOp::Mul => a.wrapping_mul(b),
        IndexOp::Div => a.checked_div(b)?,
        IndexOp::And => a & b,
        IndexOp::Sar => (a as i64).checked_shr(b.try_into().ok()?)? as u64,
        IndexOp::Min => (a as i64).min(b as i64) as u64,
        IndexOp::Max => (a as i64).max(b as i64) as u64,
    })
}

struct Machine<'a> {
    procedure: &'a Procedure,
    memory: &'a mut [u8],
    registers: Vec<[u64; 16]>,
}

impl Machine<'_> {
    fn block(&mut self, block: &[Stmt]) -> ControlFlow<u32> {
        for statement in block {
            match *statement {
                Stmt::Let(reg, ref expr) => {
                    let class = self.procedure.classes[reg.index()];
                    for lane in 0..lanes(class, self.procedure.vector_bytes) {
                        self.registers[reg.index()][lane] = self.lane(class.element(), expr, lane);
                    }
                }
                Stmt::Set(target, source) => self.registers[target.index()] = self.registers[source.index()],
                Stmt::Store(address, cell, lanes, value) => {
                    for (lane, &bits) in self.registers[value.index()][..lanes].iter().enumerate() {
                        write(self.memory, self.offset(address) + lane * usize::from(cell.bytes), cell, bits);
                    }
                }
                Stmt::Stream(address, value) => {
                    let class = self.procedure.classes[value.index()];
                    self.block(&[Stmt::Store(address, cell(class), lanes(class, self.procedure.vector_bytes), value)])?;
                }
                Stmt::Prefetch(_) => {}
                Stmt::For { counter, start, end, step, ref body } => {
                    for value in (self.operand(start) as i64..self.operand(end) as i64).step_by(step as usize) {
                        self.registers[counter.index()][0] = value as u64;
                        self.block(body)?;
                    }
                }
                Stmt::While { ref head, condition, ref body, .. } => loop {
                    self.block(head)?;
                    if !self.holds(condition) {
                        break;
                    }
                    self.block(body)?;
                },
                Stmt::If(condition, ref then, ref otherwise) => {
                    self.block(if self.holds(condition) { then } else { otherwise })?;
                }
                Stmt::Call(..) => panic!("the interpreter makes no call"),
                Stmt::Return(status) => return ControlFlow::Break(status),
            }
        }
        ControlFlow::Continue(())
    }

    fn operand(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()][0],
            Operand::Constant(value) => value as u64,
        }
    }

    fn offset(&self, Address { base, index, offset }: Address) -> usize {
        let scaled = index.map_or(0, |(index, scale)| self.registers[index.index()][0].wrapping_mul(scale.into()));
        self.registers[base.index()][0].wrapping_add(scaled).wrapping_add_signed(offset.into()) as usize
    }

    fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::Below(a, b) => self.registers[a.index()][0] < self.operand(b),
            Condition::Any(mask, lanes) => self.registers[mask.index()][..lanes].iter().any(|&bits| bits != 0),
        }
    }

    /// Unspecified lanes are zero.
    fn lane(&self, ty: Type, expr: &Expr, lane: usize) -> u64 {
        let get = |reg: Reg, lane: usize| self.registers[reg.index()][lane];
        let type_of = |reg: Reg| self.procedure.classes[reg.index()].element();
        let selected = |mask| (0..16).filter(move |&lane| get(mask, lane) != 0);
        match *expr {
            Expr::Argument(number) => number as u64,
            Expr::Constant(bits) => bits,
            Expr::Lanes(ref lanes) => lanes.get(lane).copied().unwrap_or(0),
            Expr::Copy(a) => get(a, lane),
            Expr::Index(op, a, b) => index(op, get(a, 0), self.operand(b)).unwrap(),
            Expr::ToIndex(a) => type_of(a).signed(get(a, 0)) as u64,
            Expr::FromIndex(a) => get(a, 0) & ty.all_ones(),
            Expr::Load(_, _, lanes) if lane >= lanes => 0,
            Expr::Load(address, cell, _) => {
                read(self.memory, self.offset(address) + lane * usize::from(cell.bytes), cell)
            }
            Expr::Gather(ref addresses, cell) => {
                addresses.get(lane).map_or(0, |&address| read(self.memory, self.offset(address), cell))
            }
            Expr::Splat(a) => get(a, 0),
            Expr::Lane(a, lane) => get(a, lane),
            Expr::Shuffle(a, b, ref picks) => picks.get(lane).map_or(0, |&pick| {
                let (pick, count) = (usize::from(pick), lanes(Class::Vector(ty), self.procedure.vector_bytes));
                get([a, b][pick / count], pick % count)
            }),
            Expr::Compress(mask, a) => selected(mask).nth(lane).map_or(0, |lane| get(a, lane)),
            Expr::Count(mask) => selected(mask).count() as u64,
            Expr::Unary(op, a) => op.apply(ty, get(a, lane)),
            Expr::Binary(op, a, b) => op.apply(ty, get(a, lane), get(b, lane)),
            Expr::Compare(relation, a, b) => {
                ty.all_ones() * u64::from(relation.holds(type_of(a), get(a, lane), get(b, lane)))
            }
            Expr::Primitive(..) => panic!("primitives are checked against their formulas"),
            Expr::MulAdd(a, b, c) => fused_multiply_add(ty, [a, b, c].map(|reg| get(reg, lane))),
            Expr::Select(mask, a, b) => get(if get(mask, lane) != 0 { a } else { b }, lane),
            Expr::Convert(conversion, a) => conversion.apply(type_of(a), ty, get(a, lane)),
        }
    }
}

/// Checks that compiled code leaves the status and the memory that the interpreter does.
pub(super) fn check(target: &Target, procedure: &Procedure, initial: &[u8]) {
    let (mut expected, mut actual) = (initial.to_vec(), initial.to_vec());
    let status = target.load(procedure)(actual.as_mut_ptr());
    assert_eq!(status, run(procedure, &mut expected), "{}\n{procedure}", target.name);
    let difference = expected.iter().zip(&actual).position(|(expected, actual)| expected != actual);
    assert_eq!(difference, None, "{}: memory differs at this offset\n{procedure}", target.name);
}
