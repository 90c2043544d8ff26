//! A loop on one thread.

use xlift_codegen::kernel::Type;
use xlift_codegen::plan::{BufferId, Loop};
use xlift_hlo::ElementType;

use super::Writer;
use crate::loops::{Class, Condition, Expr, IndexOp, Operand, Reg, Runs, Stmt, Sum};
use crate::runtime::CANCELLED;
use crate::vectorize::cell;

/// The iterations of a compact loop between two looks at the cancel flag.
const UNPOLLED_TRIPS: usize = 256;

impl Writer<'_> {
    pub(super) fn repeat(&mut self, repeat: &Loop) {
        let mut own = Vec::new();
        let mut variable = |this: &mut Self, buffer: BufferId| {
            this.moved.get(&buffer).copied().unwrap_or_else(|| {
                let address = this.address(buffer);
                let address = this.builder.sum(Sum::of(address.base, 1, address.offset.into()));
                own.push(buffer);
                *this.moved.entry(buffer).or_insert(this.builder.variable(address))
            })
        };
        let pairs: Vec<_> =
            repeat.swaps.iter().map(|&(state, next)| [variable(self, state), variable(self, next)]).collect();
        let homes: Vec<_> =
            pairs.iter().map(|&[state, _]| self.builder.pinned(Class::Index, Expr::Copy(state))).collect();
        let swap = |this: &mut Self, [state, next]: [Reg; 2]| this.builder.assign(&[state, next], &[next, state]);

        let iterate = |this: &mut Self| {
            this.steps(&repeat.body);
            pairs.iter().for_each(|&pair| swap(this, pair));
        };

        if let Some(trips) = repeat.trips.and_then(|trips| u32::try_from(trips).ok()) {
            let (trips, run) = (Operand::Constant(trips.into()), if self.inlines_kernels { UNPOLLED_TRIPS } else { 1 });
            let first = self.builder.open_for();
            self.builder.open(Runs::Apart);
            if run == 1 {
                iterate(self);
            } else {
                let end = self.builder.sum(Sum::of(first, 1, run as i64));
                let (end, counter) = (self.builder.index(IndexOp::Min, end, trips), self.builder.open_for());
                iterate(self);
                self.builder.close_for(counter, Operand::Reg(first), Operand::Reg(end), 1);
            }
            self.poll();
            self.builder.close_inline();
            self.builder.close_for(first, Operand::Constant(0), trips, run);
        } else {
            self.builder.open(Runs::Apart);
            self.steps(&repeat.condition);
            let (predicate, zero) = (self.load_index(repeat.predicate), self.builder.sum(Sum::default()));
            let (head, condition) = (self.builder.close(), Condition::Below(zero, Operand::Reg(predicate)));
            let body = self.block(|this| {
                iterate(this);
                this.poll();
            });
            self.builder.push(Stmt::While { head, condition, body, cold: false });
        }

        // After an odd number of swaps the state is not at home.
        for ((&(state, next), pair), home) in repeat.swaps.iter().zip(pairs).zip(homes) {
            let back = self.builder.index(IndexOp::Mul, home, Operand::Constant(-1));
            let distance = self.builder.index(IndexOp::Add, pair[0], Operand::Reg(back));
            let restore = self.block(|this| {
                this.copy(state, next);
                swap(this, pair);
            });
            self.builder.push(Stmt::If(Condition::Below(distance, Operand::Constant(1)), Vec::new(), restore));
        }
        for buffer in own {
            self.moved.remove(&buffer);
        }
    }

    /// Ends the run if it has been cancelled.
    fn poll(&mut self) {
        let load = Expr::Load(self.arguments[3].into(), cell(ElementType::Pred), 1);
        let flag = self.builder.pinned(Class::Scalar(Type::I32), load);
        let is_clear = Condition::Below(self.builder.pinned(Class::Index, Expr::ToIndex(flag)), Operand::Constant(1));
        self.builder.push(Stmt::If(is_clear, Vec::new(), vec![Stmt::Return(CANCELLED)]));
    }
}
