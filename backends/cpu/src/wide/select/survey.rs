//! How each register is used, and above all how many of its lanes matter.
//!
//! An op takes the narrowest register that holds those lanes. So the tail of a loop, a short row, the last steps of a
//! reduction and the narrow values in a loop of wide ones cost no more on a machine with longer vectors.

use crate::loops::bytes::lane_bytes;
use crate::loops::{Class, Condition, Expr, Operand, Procedure, Reg, Stmt};

#[derive(Clone, Copy, Default)]
pub(super) struct Usage<'a> {
    pub definition: Option<&'a Expr>,
    /// The leading lanes that reach a store or a branch. A register with none is not computed.
    pub lanes: usize,
    pub reads: u32,
    /// How many of the reads take one lane.
    pub lane_reads: u32,
    pub assigned: bool,
}

/// The usage of each register, unless there is a call.
pub(super) fn survey(procedure: &Procedure) -> Option<Vec<Usage<'_>>> {
    let count = procedure.classes.len();
    let mut survey =
        Survey { procedure, usages: vec![Usage::default(); count], passed: vec![0; count], pending: Vec::new() };
    let (mut assignments, mut calls) = (Vec::new(), false);
    Stmt::walk(&procedure.body, &mut |statement| {
        let mut read = |reg| survey.read(reg, 1, true);
        match *statement {
            Stmt::Let(reg, ref expr) => survey.usages[reg.index()].definition = Some(expr),
            Stmt::Set(target, source) => {
                survey.usages[target.index()].assigned = true;
                assignments.push((target, source));
            }
            Stmt::Store(address, _, lanes, value) => {
                address.registers().for_each(read);
                survey.read(value, lanes, true);
            }
            Stmt::Stream(address, value) => {
                address.registers().for_each(read);
                survey.read(value, usize::MAX, true);
            }
            Stmt::Prefetch(address) => address.registers().for_each(read),
            Stmt::For { start, end, .. } => [start, end].into_iter().filter_map(Operand::reg).for_each(read),
            Stmt::While { condition, .. } | Stmt::If(condition, ..) => match condition {
                Condition::Below(a, b) => b.reg().into_iter().chain([a]).for_each(&mut read),
                Condition::Any(mask, lanes) => survey.read(mask, lanes, true),
            },
            Stmt::Call(..) => calls = true,
            Stmt::Return(_) => {}
        }
    });
    assignments.sort_unstable();
    // A register comes up again only when more of its lanes matter, so at most once for each.
    while let Some(reg) = survey.pending.pop() {
        let Usage { definition, lanes, assigned, .. } = survey.usages[reg.index()];
        let passed = std::mem::replace(&mut survey.passed[reg.index()], lanes);
        if passed == lanes {
            continue;
        }
        if let Some(expr) = definition {
            survey.pass_on(reg, expr, lanes, passed == 0);
        }
        if assigned {
            let own = &assignments[assignments.partition_point(|&(target, _)| target < reg)..];
            for &(_, source) in own.iter().take_while(|&&(target, _)| target == reg) {
                survey.read(source, lanes, passed == 0);
            }
        }
    }
    (!calls).then_some(survey.usages)
}

/// The lanes that a shuffle works on, when its sources have `count` each: all that it picks, and all that it fills.
pub(super) fn shuffled_lanes(picks: &[u8], count: usize) -> usize {
    picks.iter().map(|&pick| usize::from(pick) % count + 1).fold(picks.len(), usize::max)
}

struct Survey<'a> {
    procedure: &'a Procedure,
    usages: Vec<Usage<'a>>,
    /// The lanes of each register that its operands have been asked for.
    passed: Vec<usize>,
    pending: Vec<Reg>,
}

impl Survey<'_> {
    fn lane_count(&self, reg: Reg) -> usize {
        match self.procedure.classes[reg.index()] {
            Class::Vector(ty) => self.procedure.vector_bytes / lane_bytes(ty),
            Class::Index | Class::Scalar(_) => 1,
        }
    }

    fn read(&mut self, reg: Reg, lanes: usize, is_new: bool) {
        let (lanes, usage) = (lanes.min(self.lane_count(reg)), &mut self.usages[reg.index()]);
        usage.reads += u32::from(is_new);
        if lanes > usage.lanes {
            usage.lanes = lanes;
            self.pending.push(reg);
        }
    }

    /// Asks the operands of a register for what its leading lanes need.
    fn pass_on(&mut self, reg: Reg, expr: &Expr, lanes: usize, is_new: bool) {
        let needed = match *expr {
            Expr::Lane(vector, lane) => {
                self.usages[vector.index()].lane_reads += u32::from(is_new);
                lane + 1
            }
            Expr::Shuffle(_, _, ref picks) => shuffled_lanes(&picks[..lanes.min(picks.len())], self.lane_count(reg)),
            Expr::Compress(..) | Expr::Count(_) => usize::MAX,
            _ => lanes,
        };
        expr.for_each_operand(|operand| self.read(operand, needed, is_new));
    }
}
