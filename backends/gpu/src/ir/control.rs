//! Variables, branches and loops. A value that is made inside a block must not be used after it.

use super::builder::Runs;
use super::{Builder, Expr, IntoVal, Operand, Reg, Stmt, Type, Val};

/// A register that can be assigned to.
#[derive(Clone, Copy)]
pub struct Variable<'b> {
    builder: &'b Builder,
    reg: Reg,
    ty: Type,
}

impl<'b> Variable<'b> {
    /// What it holds now.
    pub fn get(self) -> Val<'b> {
        self.builder.pinned(self.ty, Expr::Copy(Operand::Reg(self.reg)))
    }

    /// Assigns to it.
    pub fn set(self, value: impl IntoVal<'b>) {
        self.builder.push(Stmt::Set(self.reg, value.into_val(self.builder, self.ty).operand()));
    }
}

fn get_all<'b>(variables: &[Variable<'b>]) -> Vec<Val<'b>> {
    variables.iter().map(|variable| variable.get()).collect()
}

fn set_all<'b>(variables: &[Variable<'b>], values: Vec<Val<'b>>) {
    debug_assert_eq!(variables.len(), values.len());
    variables.iter().zip(values).for_each(|(variable, value)| variable.set(value));
}

impl Builder {
    /// A new variable.
    pub fn variable(&self, initial: Val) -> Variable<'_> {
        let (reg, ty) = (self.register(initial.ty()), initial.ty());
        self.push(Stmt::Let(reg, Expr::Copy(initial.operand())));
        Variable { builder: self, reg, ty }
    }

    fn variables(&self, initial: &[Val]) -> Vec<Variable<'_>> {
        initial.iter().map(|&value| self.variable(value)).collect()
    }

    fn maybe(&self, body: impl FnOnce()) -> Vec<Stmt> {
        self.open(Runs::Maybe);
        body();
        self.close()
    }

    /// `if condition { then }`
    pub fn when(&self, condition: Val, then: impl FnOnce()) {
        self.branch(condition, then, || ());
    }

    /// `if condition { then } else { otherwise }`
    pub fn branch(&self, condition: Val, then: impl FnOnce(), otherwise: impl FnOnce()) {
        match condition.known() {
            Some(0) => otherwise(),
            Some(_) => then(),
            None => self.push(Stmt::If(condition.operand(), self.maybe(then), self.maybe(otherwise))),
        }
    }

    /// `if condition { then } else { otherwise }`, for values that cannot be computed regardless, such as loads.
    pub fn guarded<'b>(
        &'b self,
        condition: Val,
        otherwise: &[Val<'b>],
        then: impl FnOnce() -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        if condition.known() == Some(1) {
            return then();
        }
        let variables = self.variables(otherwise);
        self.when(condition, || set_all(&variables, then()));
        get_all(&variables)
    }

    /// `while condition { body }`
    pub fn while_loop<'b>(&'b self, condition: impl FnOnce() -> Val<'b>, body: impl FnOnce()) {
        self.looping(Runs::Repeatedly, || (condition(), ()), |()| body());
    }

    fn looping<'b, T>(&'b self, runs: Runs, head: impl FnOnce() -> (Val<'b>, T), body: impl FnOnce(T)) {
        self.open(runs);
        let (condition, passed) = head();
        let head = self.take();
        body(passed);
        self.push(Stmt::While { head, condition: condition.operand(), body: self.close() });
    }

    /// `while state[0] { state = step(state) }`, for a loop that seldom runs: nothing is hoisted from it.
    pub fn repeat<'b>(&'b self, state: &[Val<'b>], step: impl FnOnce(&[Val<'b>]) -> Vec<Val<'b>>) -> Vec<Val<'b>> {
        let variables = self.variables(state);
        self.looping(Runs::Apart, || (variables[0].get(), ()), |()| set_all(&variables, step(&get_all(&variables))));
        get_all(&variables)
    }

    /// `for counter in (start..end).step_by(step) { body(counter) }`, with signs.
    pub fn for_range<'b>(
        &'b self,
        start: Val<'b>,
        end: impl IntoVal<'b>,
        step: impl IntoVal<'b>,
        body: impl FnOnce(Val<'b>),
    ) {
        self.fold_range(start, end, step, &[], |counter, _| {
            body(counter);
            Vec::new()
        });
    }

    /// The same, with a state that each iteration replaces. Returns the last.
    pub fn fold_range<'b>(
        &'b self,
        start: Val<'b>,
        end: impl IntoVal<'b>,
        step: impl IntoVal<'b>,
        state: &[Val<'b>],
        body: impl FnOnce(Val<'b>, &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        let (end, step) = (end.into_val(self, start.ty()), step.into_val(self, start.ty()));
        if start.known().is_some()
            && end.known().is_some()
            && step.known().is_some()
            && end.le(start + step).known() == Some(1)
        {
            return self.guarded(start.lt(end), state, || body(start, state));
        }
        let (counter, variables) = (self.variable(start), self.variables(state));
        let head = || {
            let now = counter.get();
            (now.lt(end), now)
        };
        self.looping(Runs::Repeatedly, head, |now| {
            set_all(&variables, body(now, &get_all(&variables)));
            counter.set(now + step);
        });
        get_all(&variables)
    }
}
