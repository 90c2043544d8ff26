//! Turns each complex array into two real ones.
//!
//! What others see stays interleaved, and keeps its type: the entry's parameters and results, and those of host calls,
//! exchanges and library routines. Such an array is taken apart only for an op that needs its parts.

mod arithmetic;
mod elementwise;
mod exponential;
mod inverse;
mod movement;
mod parts;
mod products;
mod range;
mod value;

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use value::{Form, Value};

use crate::composed::{Formula, Term, compose};
use crate::op::{BinaryOp, UnaryOp};
use crate::passes::budget::Budget;
use crate::passes::rewrite::{Memo, any_instruction, rewrite_scalar_callees};
use crate::{Builder, Computation, Id, Instruction, Op, Result, Shape};

/// What stands for each array of an instruction's result.
type Values<'f> = SmallVec<[Value<'f>; 1]>;

pub(super) fn expand(entry: &Arc<Computation>) -> Result<Arc<Computation>> {
    Splitter { budget: Budget::default() }.rebuild(entry, Signature::all(&|_| Form::Whole), &mut Memo::default())
}

/// How a computation takes and returns each complex array, by its position.
#[derive(Clone, Copy)]
struct Signature<'a> {
    parameters: &'a dyn Fn(usize) -> Form,
    results: &'a dyn Fn(usize) -> Form,
    /// Whether the parameters are a sort's, which come as two elements of each real array in turn.
    is_comparator: bool,
}

impl<'a> Signature<'a> {
    fn all(forms: &'a dyn Fn(usize) -> Form) -> Self {
        Self { parameters: forms, results: forms, is_comparator: false }
    }

    fn declare<'f>(self, formula: &'f Formula, computation: &Computation) -> Vec<Value<'f>> {
        let parameters = computation.parameters().iter().enumerate().map(|(position, &id)| {
            formula.locate(&computation[id].location);
            Value::of_shape(computation[id].array(), (self.parameters)(position), |shape| formula.parameter(shape))
        });
        let mut parameters: Vec<_> = parameters.collect();
        for pair in parameters.chunks_mut(2).filter(|_| self.is_comparator) {
            if let [Value::Parts(first), Value::Parts(second)] = pair {
                std::mem::swap(&mut first.im, &mut second.re);
            }
        }
        parameters
    }

    /// Adds an op that takes and returns its arrays in this way.
    fn apply<'f>(self, formula: &'f Formula, op: Op, operands: &[Value<'f>], result: &Shape) -> Values<'f> {
        let result_term = formula.add(op, &arrays(operands, self.parameters));
        let mut terms = result_term.unbundle().into_iter();
        let value = |(position, shape)| {
            // After an error, which the formula keeps, there may be too few.
            Value::of_shape(shape, (self.results)(position), |_| terms.next().unwrap_or(result_term))
        };
        result.arrays().into_iter().enumerate().map(value).collect()
    }
}

fn arrays<'f>(values: &[Value<'f>], forms: &dyn Fn(usize) -> Form) -> Vec<Term<'f>> {
    values.iter().enumerate().flat_map(|(position, value)| value.arrays(forms(position))).collect()
}

struct Splitter {
    budget: Budget,
}

impl Splitter {
    fn rebuild(&self, old: &Arc<Computation>, signature: Signature, memo: &mut Memo) -> Result<Arc<Computation>> {
        if !any_instruction(old, &is_split) {
            return Ok(old.clone());
        }
        let mut builder = Builder::new(old.name());
        let root = compose(&mut builder, |formula| self.write(formula, old, signature, memo))??;
        builder.finish(root)
    }

    /// Returns the root.
    fn write(&self, formula: &Formula, old: &Computation, signature: Signature, memo: &mut Memo) -> Result<Id> {
        let parameters = signature.declare(formula, old);
        let mut values: Vec<Values> = Vec::with_capacity(old.instructions().len());
        for (id, instruction) in old.iter() {
            let before = formula.size();
            formula.locate(&instruction.location);
            let operands = instruction.operands.iter().flat_map(|operand| values[operand.index()].iter().copied());
            values.push(match instruction.op {
                Op::Parameter { number, .. } => smallvec![parameters[number]],
                Op::GetTupleElement(index) => smallvec![values[instruction.operands[0].index()][index]],
                Op::Tuple => operands.collect(),
                _ => self.split(formula, old, id, &operands.collect::<Vec<_>>(), memo)?,
            });
            self.budget.spend(formula.size() - before, "complex numbers are expanded", &instruction.location)?;
            if formula.has_failed() {
                // The formula keeps the error, and any instruction will do.
                return Ok(formula.add(Op::Tuple, &[]).id);
            }
        }
        let root = &old[old.root()];
        formula.locate(&root.location);
        Ok(match arrays(&values[old.root().index()], signature.results)[..] {
            [only] if root.op != Op::Tuple => only.id,
            ref results => formula.add(Op::Tuple, results).id,
        })
    }

    fn split<'f>(
        &self,
        formula: &'f Formula,
        old: &Computation,
        id: Id,
        operands: &[Value<'f>],
        memo: &mut Memo,
    ) -> Result<Values<'f>> {
        let instruction @ Instruction { op, shape, .. } = &old[id];
        Ok(match op {
            Op::While { condition, body } => {
                let starts: Vec<_> = operands.iter().map(|operand| operand.passed_as()).collect();
                let forms = result_forms(body, &starts);
                let state = |position: usize| forms[position];
                let signature = Signature::all(&state);
                let (condition, body) =
                    (self.rebuild(condition, signature, memo)?, self.rebuild(body, signature, memo)?);
                signature.apply(formula, Op::While { condition, body }, operands, shape)
            }
            Op::Conditional(branches) => {
                let given: Vec<_> = operands.iter().map(|operand| operand.passed_as()).collect();
                let made: Vec<_> = branches.iter().map(|branch| result_forms(branch, &given[1..])).collect();
                let results = |position: usize| {
                    if made.iter().all(|forms| forms[position] == Form::Pairs) { Form::Pairs } else { Form::Parts }
                };
                let inner = Signature { parameters: &|position| given[position + 1], ..Signature::all(&results) };
                let branches = branches.iter().map(|branch| self.rebuild(branch, inner, memo));
                let op = Op::Conditional(branches.collect::<Result<_>>()?);
                Signature { parameters: &|position| given[position], ..inner }.apply(formula, op, operands, shape)
            }
            _ if !op.callees().is_empty() => {
                if let Some(real) = folding_each_part(formula, instruction) {
                    return Ok(smallvec![movement::fold(formula, real, operands)]);
                }
                let is_comparator = matches!(op, Op::Sort { .. });
                let (mut op, signature) = (op.clone(), Signature { is_comparator, ..Signature::all(&|_| Form::Parts) });
                rewrite_scalar_callees(&mut op, memo, |callee, memo| self.rebuild(callee, signature, memo))?;
                signature.apply(formula, op, operands, shape)
            }
            _ if is_edge(op) || !is_split(old, instruction) => {
                Signature::all(&|_| Form::Whole).apply(formula, op.clone(), operands, shape)
            }
            Op::Dot(_) | Op::Convolution(_) => smallvec![products::split(op, operands, instruction.array())],
            _ => smallvec![match elementwise::split(op, operands) {
                Some(value) => value,
                None => movement::split(formula, op, operands, instruction.array())?,
            }],
        })
    }
}

/// Whether the instruction makes or reads a complex array, or asks a real one for a part.
fn is_split(computation: &Computation, Instruction { op, operands, shape, .. }: &Instruction) -> bool {
    let is_complex = |shape: &Shape| shape.as_array().is_some_and(|array| array.element.is_complex());
    shape.parts().iter().any(is_complex)
        || operands.iter().any(|&operand| is_complex(&computation[operand].shape))
        || matches!(op, Op::Unary(UnaryOp::Real | UnaryOp::Imag))
}

/// Whether code that is not generated reads the op's operands and writes its results.
fn is_edge(op: &Op) -> bool {
    matches!(op, Op::CustomCall(_) | Op::Communicate(_) | Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_))
}

/// The form in which each result costs no copy, when the parameters come in these.
fn result_forms(computation: &Computation, parameters: &[Form]) -> Vec<Form> {
    let mut forms: Vec<Form> = Vec::with_capacity(computation.instructions().len());
    for Instruction { op, operands, .. } in computation.instructions() {
        forms.push(match op {
            Op::Parameter { number, .. } => parameters[*number],
            Op::GetTupleElement(_) | Op::Reshape(_) | Op::DynamicUpdateSlice => forms[operands[0].index()],
            _ if is_edge(op) || matches!(op, Op::Bitcast(_)) => Form::Pairs,
            _ => Form::Parts,
        });
    }
    computation.results().iter().map(|result| forms[result.index()]).collect()
}

/// The same fold of real numbers, if this one adds or overwrites complex ones. A plain sum can be blocked and scanned.
fn folding_each_part(formula: &Formula, Instruction { op, shape, .. }: &Instruction) -> Option<Op> {
    let element = shape.as_array().filter(|array| array.element.is_complex())?.element.real();
    let mut op = op.clone();
    let (Op::Reduce { combiner, .. } | Op::ReduceWindow { combiner, .. } | Op::Scatter { combiner, .. }) = &mut op
    else {
        return None;
    };
    let scalars = vec![Shape::array(element, &[]); 2];
    *combiner = match combiner[combiner.root()].op {
        Op::Parameter { number, .. } => formula.function(combiner.name(), scalars, |_, x| x[number]),
        _ if combiner.as_binary_op() == Some(BinaryOp::Add) => formula.function("add", scalars, |_, x| x[0] + x[1]),
        _ => return None,
    };
    Some(op)
}
