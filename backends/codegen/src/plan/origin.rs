//! The instruction that a step was planned for, and what users want to know of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, ops};

use xlift_hlo::op::{BinaryOp, UnaryOp};
use xlift_hlo::passes::Reduction;
use xlift_hlo::{Computation, Id, Instruction, Op, Position};

/// An instruction of an optimized module.
#[derive(Clone)]
pub struct Origin {
    /// The computation that it is in.
    pub computation: Arc<Computation>,
    /// Its place there.
    pub id: Id,
}

/// Roughly what one run of a step does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// The bytes that it must read and write, if each is moved once.
    pub bytes: f64,
    /// Its floating-point operations. A math function counts as one.
    pub flops: f64,
}

impl ops::Deref for Origin {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        &self.computation[self.id]
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mention())
    }
}

impl Origin {
    /// The ops that it performs: those of its fusion, or else itself. Constants are shared by all who use them, so they
    /// and their broadcasts say nothing of where it came from, and are left out unless they are all.
    pub fn members(&self) -> Vec<&Instruction> {
        self.weighed().into_iter().map(|(member, _)| member).collect()
    }

    /// One position on each source line that it came from, in order.
    pub fn sources(&self) -> Vec<&Position> {
        let positions = self.members().into_iter().filter_map(|member| member.location.position());
        BTreeMap::from_iter(positions.rev().map(|at| ((&at.file, at.line), at))).into_values().collect()
    }

    /// The costliest op of the source line whose ops cost the most, by a rough count.
    pub fn principal(&self) -> &Instruction {
        let line = |member: &Instruction| member.location.position().map(|at| (at.file.clone(), at.line));
        let (members, mut totals) = (self.weighed(), BTreeMap::<_, f64>::new());
        for (member, weight) in members.iter().filter(|(member, _)| line(member).is_some()) {
            *totals.entry(line(member)).or_default() += weight;
        }
        let total = |member| totals.get(&line(member)).copied().unwrap_or(-1.0);
        let heaviest = members.iter().max_by(|a, b| total(a.0).total_cmp(&total(b.0)).then(a.1.total_cmp(&b.1)));
        heaviest.map_or(self, |(member, _)| member)
    }

    /// The op that uses the value of one of its operands, past any that only rearrange it.
    pub(super) fn reader_of(&self, operand: usize) -> &Instruction {
        let Op::Fusion(fusion) = &self.op else { return self };
        let mut reader = fusion.body.parameters()[operand];
        for (id, instruction) in fusion.body.iter() {
            let only_rearranges = matches!(
                fusion.body[reader].op,
                Op::Parameter { .. } | Op::Reshape(_) | Op::Broadcast { .. } | Op::Transpose(_)
            );
            if only_rearranges && instruction.op != Op::Tuple && instruction.operands.contains(&reader) {
                reader = id;
            }
        }
        &fusion.body[reader]
    }

    /// The op that gives one part of its result.
    pub(super) fn maker_of(&self, part: usize) -> &Instruction {
        let Op::Fusion(fusion) = &self.op else { return self };
        let result = &fusion.body[fusion.body.results().get(part).copied().unwrap_or(fusion.body.root())];
        if matches!(result.op, Op::GetTupleElement(_)) { &fusion.body[result.operands[0]] } else { result }
    }

    /// What one run of it does.
    pub fn work(&self) -> Work {
        let size = |it: &Instruction| it.shape.arrays().iter().map(|array| array.device_bytes() as f64).sum::<f64>();
        let Op::Fusion(fusion) = &self.op else {
            let read: f64 = self.operands.iter().map(|&id| size(&self.computation[id])).sum();
            return Work { bytes: read + size(self), flops: routine_flops(&self.computation, self) };
        };
        let (body, shares) = (&fusion.body, shares(&fusion.body));
        let read: f64 = body.parameters().iter().map(|&id| size(&body[id]) * shares[id.index()]).sum();
        let written = |&id: &Id| size(&body[id]) * updated_share(body, &body[id]).unwrap_or(1.0);
        let is_float = |it: &Instruction| it.shape.arrays().iter().any(|array| array.element.is_float());
        let flops = body.iter().filter(|(_, it)| is_float(it)).map(|(id, _)| flops(body, id) * shares[id.index()]);
        Work { bytes: read + body.results().iter().map(written).sum::<f64>(), flops: flops.fold(0.0, |a, b| a + b) }
    }

    fn weighed(&self) -> Vec<(&Instruction, f64)> {
        let Op::Fusion(fusion) = &self.op else { return vec![(self, 1.0)] };
        let (body, shares) = (&fusion.body, shares(&fusion.body));
        let is_constant = |id: Id| matches!(body[id].op, Op::Constant(_));
        let counts = |(_, it): &(Id, &Instruction)| match it.op {
            Op::Parameter { .. } | Op::Constant(_) | Op::Tuple | Op::GetTupleElement(_) => false,
            Op::Broadcast { .. } => !is_constant(it.operands[0]),
            _ => true,
        };
        let members = body.iter().filter(counts).map(|(id, it)| (it, weight(body, id) * shares[id.index()]));
        Some(Vec::from_iter(members)).filter(|all| !all.is_empty()).unwrap_or_else(|| vec![(self.maker_of(0), 1.0)])
    }
}

/// The part of its array that an update in place writes.
fn updated_share(body: &Computation, update: &Instruction) -> Option<f64> {
    let values = match update.op {
        Op::DynamicUpdateSlice => update.operands[1],
        Op::Scatter { .. } => *update.operands.last()?,
        _ => return None,
    };
    Some((body[values].elements() as f64 / update.elements() as f64).min(1.0))
}

/// The part of each value in a fusion that its results need.
fn shares(body: &Computation) -> Vec<f64> {
    let mut shares = vec![0f64; body.instructions().len()];
    shares[body.root().index()] = 1.0;
    for (id, instruction) in body.iter().rev() {
        let own = shares[id.index()].min(1.0);
        shares[id.index()] = own;
        for (number, &operand) in instruction.operands.iter().enumerate() {
            shares[operand.index()] += match (&instruction.op, number) {
                (Op::Slice(_) | Op::DynamicSlice(_) | Op::Gather { .. }, 0) => {
                    own * instruction.elements() as f64 / body[operand].elements() as f64
                }
                (Op::DynamicUpdateSlice, 0) if id == body.root() => 0.0,
                (Op::Scatter { .. }, _) if number < instruction.shape.parts().len() => {
                    let is_loaded = matches!(body[operand].op, Op::Parameter { .. });
                    updated_share(body, instruction).filter(|_| is_loaded).unwrap_or(own)
                }
                _ => own,
            };
        }
    }
    shares
}

fn flops(body: &Computation, id: Id) -> f64 {
    let instruction = &body[id];
    let terms = match Reduction::of(body, id) {
        Some(Reduction::Terms(terms)) => terms as f64,
        _ => 1.0,
    };
    let each = match instruction.op {
        Op::Unary(_) | Op::Binary(_) | Op::Reduce { .. } | Op::ReduceWindow { .. } => terms,
        Op::Fma | Op::Dot(_) | Op::Convolution(_) => 2.0 * terms,
        Op::Scatter { .. } => return instruction.operands.last().map_or(0.0, |&it| body[it].elements() as f64),
        _ => return 0.0,
    };
    each * instruction.elements() as f64
}

/// About how many simple operations an instruction is worth.
fn weight(body: &Computation, id: Id) -> f64 {
    let instruction = &body[id];
    let elements = instruction.elements() as f64;
    match instruction.op {
        Op::Unary(op) if op.is_approximate() => 16.0 * elements,
        Op::Binary(op) if op.is_approximate() => 16.0 * elements,
        Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::Divide | BinaryOp::Remainder) => 4.0 * elements,
        Op::Reduce { .. } | Op::ReduceWindow { .. } => 1.5 * flops(body, id),
        Op::Gather { .. } => 4.0 * elements,
        Op::Scatter { .. } => 8.0 * flops(body, id),
        Op::DynamicUpdateSlice => 2.0 * body[instruction.operands[1]].elements() as f64,
        Op::Broadcast { .. } | Op::Reshape(_) => 0.0,
        _ => flops(body, id).max(0.5 * elements),
    }
}

/// The usual counts for the routines of a library.
fn routine_flops(computation: &Computation, instruction: &Instruction) -> f64 {
    let Some(first) = instruction.operands.first().and_then(|&id| computation[id].shape.as_array()) else { return 0.0 };
    let order = first.dims.last().copied().unwrap_or(1) as f64;
    let real_ops = if first.element.is_complex() { 4.0 } else { 1.0 };
    match &instruction.op {
        Op::Fft { lengths, .. } => {
            let points = first.elements().min(instruction.elements()) as f64;
            5.0 * points * (lengths.iter().product::<usize>() as f64).log2()
        }
        Op::Cholesky { .. } => real_ops * instruction.elements() as f64 * order / 3.0,
        Op::TriangularSolve(_) => real_ops * instruction.elements() as f64 * order,
        _ => 0.0,
    }
}
