//! Specialises loops and branches to their operands.
//!
//! What is decided about a callee is decided before it is simplified, so each is simplified once however deeply they
//! nest.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Simplifier;
use crate::passes::rewrite::{Ids, with_operands};
use crate::{Builder, Computation, Id, Op, Result};

/// How many times a guess at which loop state is equal may be corrected before it is given up.
const MAX_REFINEMENTS: usize = 6;

/// Which arguments a specialised callee takes.
struct Signature {
    /// The positions of those that are still passed.
    passed: Vec<usize>,
    /// For each argument, its place among those, or none if the callee makes it for itself.
    places: Vec<Option<usize>>,
}

impl Signature {
    /// Passes the first of each class of equal arguments, unless it is sunk.
    fn new(classes: &[usize], is_sunk: impl Fn(usize) -> bool) -> Self {
        let (mut passed, mut places) = (Vec::new(), Vec::new());
        for (position, &first) in classes.iter().enumerate() {
            places.push(match first < position {
                true => places[first],
                false if is_sunk(position) => None,
                false => {
                    passed.push(position);
                    Some(passed.len() - 1)
                }
            });
        }
        Self { passed, places }
    }

    fn pick(&self, ids: &[Id]) -> Ids {
        self.passed.iter().map(|&position| ids[position]).collect()
    }
}

impl Simplifier<'_> {
    pub(super) fn simplify_while(
        &mut self,
        operands: &[Id],
        condition: &Computation,
        body: &Computation,
    ) -> Result<Id> {
        if let Some(results) = self.unroll(operands, condition, body)? {
            return self.add(Op::Tuple, &results);
        }
        let is_kept = |position: usize| body.results()[position] == body.parameters()[position];
        let signature = Signature::new(&equal_state(operands, body), |position| {
            self.is_empty(operands[position]) || (is_kept(position) && self.is_fixed(operands[position]))
        });
        let condition = self.specialize(condition, operands, &signature, condition.results())?;
        let body = self.specialize(body, operands, &signature, &signature.pick(body.results()))?;

        let is_invariant: Vec<bool> = body.results().iter().zip(body.parameters()).map(|(a, b)| a == b).collect();
        let looped = self.add_hoisted_while(signature.pick(operands), &is_invariant, condition, body)?;
        let results = signature.places.iter().zip(operands).map(|(place, &operand)| match *place {
            Some(place) if !is_invariant[place] => self.add(Op::GetTupleElement(place), &[looped]),
            _ => Ok(operand),
        });
        let results = results.collect::<Result<Ids>>()?;
        self.add(Op::Tuple, &results)
    }

    pub(super) fn simplify_conditional(
        &mut self,
        index: Id,
        arguments: &[Id],
        branches: &[Arc<Computation>],
    ) -> Result<Id> {
        let last = branches.len() - 1;
        let known =
            self.splat(index).map(|index| usize::try_from(index.integer(0)).map_or(last, |index| index.min(last)));
        if let Some(taken) = known.or((last == 0).then_some(0)) {
            let results = self.inline(&branches[taken], arguments)?;
            return self.add(Op::Tuple, &results);
        }
        let signature = Signature::new(&first_occurrences(arguments), |position| self.is_fixed(arguments[position]));
        let branches = branches.iter().map(|branch| self.specialize(branch, arguments, &signature, branch.results()));
        let op = Op::Conditional(branches.collect::<Result<_>>()?);
        self.add_verbatim(op, &[&[index], &signature.pick(arguments)[..]].concat())
    }

    /// `callee`, simplified, with the parameters of `signature` and these of its results.
    fn specialize(
        &mut self,
        callee: &Computation,
        arguments: &[Id],
        signature: &Signature,
        results: &[Id],
    ) -> Result<Arc<Computation>> {
        let mut inner = Simplifier::new(callee.name(), self.memo);
        let parameters =
            inner.each(&signature.pick(callee.parameters()), |inner, id| inner.parameter_like(&callee[id]))?;
        let arguments = signature.places.iter().zip(arguments).map(|(place, &argument)| match *place {
            Some(place) => Ok(parameters[place]),
            None => inner.copy_fixed(&self.builder, argument),
        });
        let arguments = arguments.collect::<Result<Ids>>()?;
        let results = inner.inline_all(callee, &arguments)?.all(results);
        inner.finish_like(callee, &results)
    }

    /// Makes a [fixed](Self::is_fixed) value of another computation in this one.
    fn copy_fixed(&mut self, from: &Builder, id: Id) -> Result<Id> {
        let operands = self.each(&from[id].operands, |this, operand| this.copy_fixed(from, operand))?;
        Ok(self.intern(with_operands(&from[id], operands)))
    }
}

/// For each key, the position of the first that equals it.
fn first_occurrences<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<usize> {
    let mut firsts = FxHashMap::default();
    keys.into_iter().enumerate().map(|(position, key)| *firsts.entry(key).or_insert(position)).collect()
}

/// For each element of a loop's state, the first that always equals it, as two counters may.
///
/// Elements that start equal are taken to stay so, until numbering the body's values on that assumption bears it out.
fn equal_state(operands: &[Id], body: &Computation) -> Vec<usize> {
    let distinct: Vec<usize> = (0..operands.len()).collect();
    let mut classes = first_occurrences(operands);
    for _ in 0..MAX_REFINEMENTS {
        if classes == distinct {
            break;
        }
        let (mut firsts, mut numbers) = (FxHashMap::default(), Vec::<Id>::new());
        for (id, instruction) in body.iter() {
            let operands: Ids = instruction.operands.iter().map(|operand| numbers[operand.index()]).collect();
            numbers.push(match &instruction.op {
                Op::Parameter { number, .. } => body.parameters()[classes[*number]],
                op if op.has_effects() => id,
                op => *firsts.entry((op, operands)).or_insert(id),
            });
        }
        let refined = first_occurrences(classes.iter().zip(body.results().iter().map(|id| numbers[id.index()])));
        if refined == classes {
            return classes;
        }
        classes = refined;
    }
    distinct
}
