//! Where each variable is live, what it costs in memory, and which variables share a home.

use super::machine::{Form, Inst, Kind, Op, Program, Var};

/// How often cold code is taken to run, next to the code around it.
const COLD_FREQUENCY: f32 = 1e-6;

/// A variable keeps its home from after instruction `start` until instruction `end`, which may reuse it for its result.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub start: u32,
    pub end: u32,
    /// How often it is read or written.
    accesses: f32,
}

impl Interval {
    const UNSEEN: Self = Self { start: u32::MAX, end: 0, accesses: 0.0 };
}

pub(super) struct Liveness {
    intervals: Vec<Interval>,
    /// For each variable, the one that it was merged into, or itself.
    parents: Vec<Var>,
    /// How many instructions before each one are not cold.
    clock: Vec<u32>,
}

pub(super) fn analyze(program: &Program) -> Liveness {
    let count = program.kinds.len();
    let mut liveness = Liveness {
        intervals: vec![Interval::UNSEEN; count],
        parents: (0..count as u32).map(Var).collect(),
        clock: Vec::with_capacity(program.insts.len()),
    };
    for assignment in liveness.measure(program) {
        liveness.compute_in_place(program, assignment);
    }
    liveness.merge_ties(program);
    for var in 0..count {
        liveness.parents[var] = liveness.find(Var(var as u32));
    }
    liveness
}

/// A move to a variable that was written before, and whose old value is dead from `dead_from` on.
struct Assignment {
    target: Var,
    position: u32,
    dead_from: u32,
}

impl Liveness {
    /// The variable whose home this one shares.
    pub(super) fn root(&self, var: Var) -> Var {
        self.parents[var.index()]
    }

    /// The variables that need a home of their own.
    pub(super) fn roots(&self) -> impl Iterator<Item = Var> {
        (0..self.parents.len() as u32).map(Var).filter(|&var| self.root(var) == var && self.interval(var).end != 0)
    }

    pub(super) fn interval(&self, var: Var) -> Interval {
        self.intervals[var.index()]
    }

    /// What a register saves for each instruction that this variable holds it.
    pub(super) fn density(&self, var: Var) -> f32 {
        let Interval { start, end, accesses } = self.interval(var);
        accesses / (1 + self.clock[end as usize] - self.clock[start as usize]) as f32
    }

    fn measure(&mut self, program: &Program) -> Vec<Assignment> {
        let mut assignments = Vec::new();
        // The start of each open loop, and the variables from outside it that stay live to its end.
        let mut loops: Vec<(u32, Vec<Var>)> = Vec::new();
        let mut enclosing = Vec::new();
        let (mut frequency, mut cold_depth, mut time, mut block_start) = (1.0, 0, 0, 0);
        for (position, inst) in (0..).zip(&program.insts) {
            self.clock.push(time);
            time += u32::from(cold_depth == 0);
            match *inst {
                Inst::Op(ref op) => {
                    let mut access = |this: &mut Self, var: Var, end: u32| {
                        let interval = &mut this.intervals[var.index()];
                        let outermost = loops.partition_point(|&(start, _)| start < interval.start);
                        if let Some((start, carried)) = loops.get_mut(outermost)
                            && interval.end <= *start
                        {
                            carried.push(var);
                        }
                        // A constant is never stored, so it loses less by staying in memory.
                        let cost = if matches!(program.kinds[var.index()], Kind::Constant(..)) { 0.25 } else { 1.0 };
                        let accesses = interval.accesses + cost * frequency;
                        *interval = Interval { start: interval.start.min(position), end, accesses };
                    };
                    op.for_each_source(|var| access(self, var, position));
                    if let Some(result) = op.result {
                        let Interval { start, end, .. } = self.interval(result.var);
                        if op.form == Form::Move && start < position {
                            assignments.push(Assignment {
                                target: result.var,
                                position,
                                dead_from: end.max(block_start),
                            });
                        }
                        access(self, result.var, position + 1);
                    }
                    continue;
                }
                Inst::EnterLoop { trips, .. } => {
                    loops.push((position, Vec::new()));
                    enclosing.push(frequency);
                    frequency *= trips;
                }
                Inst::LeaveLoop => {
                    for var in loops.pop().into_iter().flat_map(|(_, carried)| carried) {
                        self.intervals[var.index()].end = position;
                    }
                    frequency = enclosing.pop().unwrap_or(frequency);
                }
                Inst::EnterCold => {
                    cold_depth += 1;
                    enclosing.push(frequency);
                    frequency *= COLD_FREQUENCY;
                }
                Inst::LeaveCold => {
                    cold_depth -= 1;
                    frequency = enclosing.pop().unwrap_or(frequency);
                }
                Inst::Label(_) | Inst::Jump(..) | Inst::Return(_) => {}
            }
            block_start = position;
        }
        assignments
    }

    /// Computes the new value of an accumulator in its own home, as far back as its old value is dead.
    fn compute_in_place(&mut self, program: &Program, Assignment { target, mut position, dead_from }: Assignment) {
        while let Inst::Op(op) = &program.insts[position as usize]
            && let Some(source) = self.dying_source(program, op, position, dead_from)
        {
            position = self.interval(source).start;
            self.merge(source, target);
        }
    }

    /// Lets each result that overwrites a source share its home, if that source dies there. One from an earlier block
    /// is left alone, as its long life might cost the result its register.
    fn merge_ties(&mut self, program: &Program) {
        let mut block_start = 0;
        for (position, inst) in (0..).zip(&program.insts) {
            let Inst::Op(op) = inst else {
                block_start = position;
                continue;
            };
            if let Some(result) = op.result
                && self.root(result.var) == result.var
                && self.interval(result.var).start == position
                && let Some(source) = self.dying_source(program, op, position, block_start)
            {
                self.merge(result.var, source);
            }
        }
    }

    /// A tied source of an op that is born no earlier than `earliest`, and that the op is the last to read.
    fn dying_source(&mut self, program: &Program, op: &Op, position: u32, earliest: u32) -> Option<Var> {
        let kind = program.kinds[op.result?.var.index()];
        op.tied().find_map(|source| {
            let source = self.find(source);
            let Interval { start, end, .. } = self.interval(source);
            (end == position && start >= earliest && program.kinds[source.index()] == kind).then_some(source)
        })
    }

    fn find(&mut self, mut var: Var) -> Var {
        while self.root(var) != var {
            self.parents[var.index()] = self.root(self.root(var));
            var = self.root(var);
        }
        var
    }

    fn merge(&mut self, root: Var, into: Var) {
        let (merged, into) = (self.interval(root), self.find(into));
        self.parents[root.index()] = into;
        let interval = &mut self.intervals[into.index()];
        interval.end = interval.end.max(merged.end);
        interval.accesses += merged.accesses;
    }
}
