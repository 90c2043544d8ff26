//! Drops what a flattened computation does not need: instructions, loop state, the arguments and results of branches,
//! the operands of sorts, and barriers.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::liveness::{Call, Site, liveness};
use super::rewrite::{Ids, Memo, Renaming, rewrite_scalar_callees};
use crate::{Builder, Computation, Id, Op, Result};

pub(super) fn prune(entry: &Arc<Computation>) -> Result<Arc<Computation>> {
    prune_keeping(entry, false)
}

/// Barriers that are kept until after the simplifier stop it from sharing what they stand between.
pub(super) fn prune_keeping(entry: &Arc<Computation>, keeps_barriers: bool) -> Result<Arc<Computation>> {
    prune_within(entry, keeps_barriers, &mut Memo::default())
}

/// Keeps all the parameters and results of `computation`.
fn prune_within(computation: &Arc<Computation>, keeps_barriers: bool, memo: &mut Memo) -> Result<Arc<Computation>> {
    let all = |ids: &[Id]| (0..ids.len()).collect::<Vec<_>>();
    let sites = liveness(computation);
    Pruner { sites: &sites, keeps_barriers, memo }.rebuild(
        0,
        &all(computation.parameters()),
        &all(computation.results()),
    )
}

struct Pruner<'a> {
    sites: &'a [Site<'a>],
    keeps_barriers: bool,
    memo: &'a mut Memo,
}

impl Pruner<'_> {
    /// The live instructions of a site, with the parameters and results at these positions.
    fn rebuild(&mut self, site: usize, parameters: &[usize], results: &[usize]) -> Result<Arc<Computation>> {
        let Site { computation, live, calls, .. } = &self.sites[site];
        let mut builder = Builder::new(computation.name());
        let mut renaming = Renaming::new(computation);
        for parameter in parameters.iter().map(|&number| computation.parameters()[number]) {
            builder.location = computation[parameter].location.clone();
            renaming.set(parameter, builder.parameter(computation[parameter].shape.clone())?);
        }
        let mut kept_results: FxHashMap<Id, Vec<usize>> = FxHashMap::default();
        for (id, instruction) in computation.iter() {
            if !live[id.index()] || renaming.contains(id) {
                continue;
            }
            let new = if let Some(call) = calls.get(&id) {
                let results = kept_results.entry(id).or_insert(call.results.iter().copied().collect());
                let operands: Ids = call.operands.iter().map(|&kept| renaming[instruction.operands[kept]]).collect();
                builder.location = instruction.location.clone();
                builder.add(self.narrow(&instruction.op, call, results)?, &operands)?
            } else if instruction.op == Op::Barrier && !self.keeps_barriers {
                renaming[instruction.operands[0]]
            } else {
                let mut copy = renaming.copy(instruction);
                if let Op::GetTupleElement(index) = &mut copy.op
                    && let Some(kept) = kept_results.get(&instruction.operands[0])
                {
                    // A sort that is left with one operand returns it bare.
                    if builder[copy.operands[0]].shape.as_array().is_some() {
                        renaming.set(id, copy.operands[0]);
                        continue;
                    }
                    *index = kept.partition_point(|position| position < index);
                }
                rewrite_scalar_callees(&mut copy.op, self.memo, |callee, memo| prune_within(callee, false, memo))?;
                builder.push(copy)
            };
            renaming.set(id, new);
        }
        let results: Ids = results.iter().map(|&position| renaming[computation.results()[position]]).collect();
        let root = &computation[computation.root()];
        builder.location = root.location.clone();
        let root = if root.op == Op::Tuple { builder.add(Op::Tuple, &results)? } else { results[0] };
        builder.finish(root)
    }

    /// `op`, with callees that take and return only what is needed.
    fn narrow(&mut self, op: &Op, call: &Call, results: &[usize]) -> Result<Op> {
        let first = call.sites.start;
        Ok(match op {
            Op::While { .. } => Op::While {
                condition: self.rebuild(first, results, &[0])?,
                body: self.rebuild(first + 1, results, results)?,
            },
            Op::Sort { dimension, .. } => {
                let pairs: Vec<_> = results.iter().flat_map(|position| [2 * position, 2 * position + 1]).collect();
                Op::Sort { dimension: *dimension, comparator: self.rebuild(first, &pairs, &[0])? }
            }
            _ => {
                let arguments: Vec<_> = call.operands.iter().skip(1).map(|position| position - 1).collect();
                let branches = call.sites.clone().map(|site| self.rebuild(site, &arguments, results));
                Op::Conditional(branches.collect::<Result<_>>()?)
            }
        })
    }
}
