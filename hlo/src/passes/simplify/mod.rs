//! Canonical forms, simplification, constant folding and CSE, in one forward walk over a flattened computation.
//!
//! Each instruction is offered to the rules as it is added, when its operands are already as simple as they get, and
//! what a rule adds is offered in turn. So nothing repeats to a fixed point. What is left dead is pruned afterwards.
//!
//! No rule is false for NaN, infinities or signed zeros, and only long reductions are reordered.

/// Returns what a rule has made, if it has fired.
macro_rules! try_rule {
    ($rewritten:expr) => {
        if let Some(id) = $rewritten? {
            return Ok(Some(id));
        }
    };
}

mod bitcast;
mod blocking;
mod constants;
mod control;
mod elementwise;
mod emit;
mod empty;
mod fold;
mod hoist;
mod indexing;
mod layout;
mod network;
mod products;
mod reduce;
mod selection;
mod slicing;
mod sort;
mod unroll;

pub(super) use constants::index_type;
pub use constants::right_identity;
pub(crate) use fold::is_foldable;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::rewrite::{Ids, Memo, Renaming, rewrite_scalar_callees};
use crate::{Builder, Computation, Id, Instruction, Op, Result, Shape};

/// How deeply rules may set off other rules before only those that the canonical form needs still apply. A slice could
/// otherwise sink through a chain of any length.
const MAX_RULE_DEPTH: usize = 24;

pub(super) fn simplify(entry: &Arc<Computation>) -> Result<Arc<Computation>> {
    simplify_within(entry, &mut Memo::default())
}

fn simplify_within(computation: &Arc<Computation>, memo: &mut Memo) -> Result<Arc<Computation>> {
    let mut simplifier = Simplifier::new(computation.name(), memo);
    let parameters = computation.parameters().iter().map(|&id| simplifier.parameter_like(&computation[id]));
    let parameters = parameters.collect::<Result<Ids>>()?;
    let results = simplifier.inline(computation, &parameters)?;
    simplifier.finish_like(computation, &results)
}

/// What stands for an instruction, when a rule applies to it. Several results are given as a `tuple`.
type Rewritten = Result<Option<Id>>;

/// Makes a computation, simplifying each instruction as it is added.
struct Simplifier<'a> {
    builder: Builder,
    /// The instructions without effects, by hash. A collision only loses a chance to share.
    known: FxHashMap<u64, Id>,
    memo: &'a mut Memo,
    rule_depth: usize,
}

impl<'a> Simplifier<'a> {
    fn new(name: &str, memo: &'a mut Memo) -> Self {
        Self { builder: Builder::new(name), known: FxHashMap::default(), memo, rule_depth: 0 }
    }

    /// Starts a callee for the instruction that is being rewritten.
    fn callee(&mut self, name: &str) -> Simplifier<'_> {
        let mut callee = Simplifier::new(name, self.memo);
        callee.builder.location = self.builder.location.clone();
        callee
    }

    fn parameter(&mut self, shape: Shape) -> Result<Id> {
        let id = self.builder.parameter(shape)?;
        self.constant_if_empty(id)
    }

    fn parameter_like(&mut self, parameter: &Instruction) -> Result<Id> {
        self.builder.location = parameter.location.clone();
        self.parameter(parameter.shape.clone())
    }

    /// Ends the computation, which returns `results` in the way that `original` returns its own.
    fn finish_like(mut self, original: &Computation, results: &[Id]) -> Result<Arc<Computation>> {
        let root = &original[original.root()];
        self.builder.location = root.location.clone();
        let root = if root.op == Op::Tuple { self.builder.add(Op::Tuple, results)? } else { results[0] };
        self.builder.finish(root)
    }

    /// Adds the instructions of `computation`, and returns its results.
    fn inline(&mut self, computation: &Computation, arguments: &[Id]) -> Result<Ids> {
        Ok(self.inline_all(computation, arguments)?.all(computation.results()))
    }

    /// Adds the instructions of `computation`, and returns what stands for each.
    fn inline_all(&mut self, computation: &Computation, arguments: &[Id]) -> Result<Renaming> {
        let mut renaming = Renaming::with_arguments(computation, arguments);
        for (id, instruction) in computation.iter() {
            let is_root_tuple = id == computation.root() && instruction.op == Op::Tuple;
            if !renaming.contains(id) && !is_root_tuple {
                renaming.set(id, self.import(renaming.copy(instruction))?);
            }
        }
        Ok(renaming)
    }

    /// Adds an instruction from another computation, whose operands are already renamed.
    fn import(&mut self, mut instruction: Instruction) -> Result<Id> {
        rewrite_scalar_callees(&mut instruction.op, self.memo, simplify_within)?;
        let outer = std::mem::replace(&mut self.builder.location, instruction.location.clone());
        let id = self.insert(instruction);
        self.builder.location = outer;
        id
    }

    /// Adds an op whose combiner or comparator, if it has one, is already simplified.
    fn add(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        self.insert(self.builder.inferred(op, operands)?)
    }

    /// Adds an op that no rule should see again.
    fn add_verbatim(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        Ok(self.intern(self.builder.inferred(op, operands)?))
    }

    fn insert(&mut self, instruction: Instruction) -> Result<Id> {
        self.rule_depth += 1;
        let rewritten = self.rewrite(&instruction);
        self.rule_depth -= 1;
        Ok(rewritten?.unwrap_or_else(|| self.intern(instruction)))
    }

    fn intern(&mut self, instruction: Instruction) -> Id {
        if instruction.op.has_effects() {
            return self.builder.push(instruction);
        }
        let hash = FxBuildHasher.hash_one(&instruction);
        if let Some(&twin) = self.known.get(&hash)
            && self.builder[twin] == instruction
        {
            return twin;
        }
        let id = self.builder.push(instruction);
        self.known.insert(hash, id);
        id
    }

    fn rewrite(&mut self, instruction: &Instruction) -> Rewritten {
        try_rule!(self.remove_empty(instruction));
        try_rule!(self.canonicalize(instruction));
        if self.rule_depth > MAX_RULE_DEPTH || instruction.op.has_effects() {
            return Ok(None);
        }
        try_rule!(self.improve(instruction));
        self.fold(instruction)
    }

    /// The rules that the canonical form depends on.
    fn canonicalize(&mut self, instruction: &Instruction) -> Rewritten {
        let Instruction { op, operands, .. } = instruction;
        match op {
            Op::Bitcast(element) => self.expand_bitcast(operands[0], *element),
            Op::Broadcast { sizes, dimensions } => self.simplify_broadcast(operands[0], sizes, dimensions),
            Op::Dot(dot) => self.expand_dot(operands, dot),
            Op::Convolution(convolution) => self.expand_convolution(operands, convolution),
            Op::Sort { dimension, comparator } => self.expand_sort(operands, *dimension, comparator),
            Op::TopK(k) => self.expand_top_k(operands[0], *k),
            Op::GetTupleElement(index) => {
                let tuple = &self.builder[operands[0]];
                Ok((tuple.op == Op::Tuple).then(|| tuple.operands[*index]))
            }
            Op::While { condition, body } => self.simplify_while(operands, condition, body).map(Some),
            Op::Conditional(branches) => self.simplify_conditional(operands[0], &operands[1..], branches).map(Some),
            _ => Ok(None),
        }
    }

    /// The rules that only make a program faster.
    fn improve(&mut self, instruction: &Instruction) -> Rewritten {
        let Instruction { op, operands, .. } = instruction;
        match op {
            Op::Constant(literal) => self.shrink_splat(literal),
            Op::Iota { shape, dimension } if shape.dims[*dimension] == 1 => self.zeros(shape).map(Some),
            _ if elementwise::is_elementwise(op) => self.simplify_elementwise(instruction),
            Op::Reshape(sizes) => self.simplify_reshape(operands[0], sizes),
            Op::Transpose(permutation) => self.simplify_transpose(operands[0], permutation),
            Op::Reverse(dimensions) => self.simplify_reverse(operands[0], dimensions),
            Op::Slice(ranges) => self.simplify_slice(operands[0], ranges, instruction.array()),
            Op::Concatenate(dimension) => self.simplify_concatenate(operands, *dimension),
            Op::Pad(padding) => self.simplify_pad(operands[0], padding),
            Op::DynamicSlice(sizes) => self.simplify_dynamic_slice(operands[0], &operands[1..], sizes),
            Op::DynamicUpdateSlice => {
                Ok((self.shape(operands[1]).dims == instruction.array().dims).then_some(operands[1]))
            }
            Op::Gather { dimensions, slice_sizes } => {
                self.simplify_gather([operands[0], operands[1]], dimensions, slice_sizes, instruction.array())
            }
            Op::Scatter { dimensions, combiner } => self.simplify_scatter(operands, dimensions, combiner),
            Op::Reduce { dimensions, combiner } => self.simplify_reduce(operands, dimensions, combiner),
            Op::Dot(dot) => self.simplify_dot([operands[0], operands[1]], dot, instruction.array()),
            _ => Ok(None),
        }
    }
}
