//! Inlines calls, takes tuples apart and drops tokens, so that only arrays pass between instructions.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::rewrite::{Ids, Memo, rewrite_scalar_callees, with_operands};
use crate::op::{Communication, CustomCall};
use crate::{Builder, Computation, Id, Instruction, Location, Op, Result, Shape};

pub(super) fn flatten(entry: &Computation) -> Result<Arc<Computation>> {
    let size = expanded_size(entry, &mut FxHashMap::default());
    Budget::default().spend(size, "calls are inlined", &entry[entry.root()].location)?;
    flatten_computation(entry, Root::Tuple, &Location::default(), &mut Memo::default())
}

fn expanded_size(computation: &Computation, sizes: &mut FxHashMap<*const Computation, usize>) -> usize {
    if let Some(&size) = sizes.get(&std::ptr::from_ref(computation)) {
        return size;
    }
    let callees = computation.instructions().iter().flat_map(|instruction| instruction.op.callees());
    let size = callees
        .map(|callee| expanded_size(callee, sizes))
        .fold(computation.instructions().len(), usize::saturating_add);
    sizes.insert(computation, size);
    size
}

/// How a computation returns its arrays.
#[derive(Clone, Copy, PartialEq)]
enum Root {
    Tuple,
    /// A tuple unless there is exactly one.
    Bare,
}

fn flatten_computation(
    computation: &Computation,
    root: Root,
    caller: &Location,
    memo: &mut Memo,
) -> Result<Arc<Computation>> {
    let mut flattener = Flattener { builder: Builder::new(computation.name()), memo };
    let mut arguments = Vec::new();
    for &parameter in computation.parameters() {
        let builder = &mut flattener.builder;
        builder.location = within(&computation[parameter].location, caller);
        arguments.push(Value::of_shape(&computation[parameter].shape, &mut |shape| builder.parameter(shape.clone()))?);
    }
    let results = arrays(&[flattener.inline(computation, &arguments, caller)?]);
    let mut builder = flattener.builder;
    builder.location = within(&computation[computation.root()].location, caller);
    let root = if root == Root::Bare && results.len() == 1 { results[0] } else { builder.add(Op::Tuple, &results)? };
    builder.finish(root)
}

/// JAX gives no position to the ops in its own functions, such as `where` and `cumsum`. They take that of the call.
fn within(location: &Location, caller: &Location) -> Location {
    Location { name: location.name.clone(), stack: location.stack.clone().or_else(|| caller.stack.clone()) }
}

/// The arrays that make up a value of the original program. A token is a tuple of none.
#[derive(Clone)]
enum Value {
    Array(Id),
    Tuple(Rc<[Value]>),
}

impl Value {
    /// A value whose arrays `next` makes, depth first.
    fn of_shape(shape: &Shape, next: &mut impl FnMut(&Shape) -> Result<Id>) -> Result<Self> {
        match shape {
            Shape::Array(_) => next(shape).map(Self::Array),
            Shape::Tuple(parts) => {
                parts.iter().map(|part| Self::of_shape(part, next)).collect::<Result<_>>().map(Self::Tuple)
            }
            Shape::Token => Ok(Self::Tuple(Rc::new([]))),
        }
    }

    fn push_arrays(&self, arrays: &mut Ids) {
        match self {
            Self::Array(id) => arrays.push(*id),
            Self::Tuple(parts) => parts.iter().for_each(|part| part.push_arrays(arrays)),
        }
    }
}

fn arrays<'a>(values: impl IntoIterator<Item = &'a Value>) -> Ids {
    let mut arrays = Ids::new();
    values.into_iter().for_each(|value| value.push_arrays(&mut arrays));
    arrays
}

struct Flattener<'a> {
    builder: Builder,
    memo: &'a mut Memo,
}

impl Flattener<'_> {
    fn inline(&mut self, computation: &Computation, arguments: &[Value], caller: &Location) -> Result<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(computation.instructions().len());
        for instruction in computation.instructions() {
            let operands = instruction.operands.iter().map(|id| &values[id.index()]);
            let location = || within(&instruction.location, caller);
            let value = match &instruction.op {
                Op::Parameter { number, .. } => arguments[*number].clone(),
                Op::Tuple => Value::Tuple(operands.cloned().collect()),
                Op::AfterAll => Value::Tuple(Rc::new([])),
                Op::GetTupleElement(index) => match &values[instruction.operands[0].index()] {
                    Value::Tuple(parts) => parts[*index].clone(),
                    Value::Array(_) => unreachable!("inference has shown the operand to be a tuple"),
                },
                Op::Call(callee) => self.inline(callee, &operands.cloned().collect::<Vec<_>>(), &location())?,
                Op::Fusion(fusion) => self.inline(&fusion.body, &operands.cloned().collect::<Vec<_>>(), &location())?,
                _ => self.add(instruction, arrays(operands), caller)?,
            };
            values.push(value);
        }
        Ok(values.swap_remove(computation.root().index()))
    }

    fn add(&mut self, instruction: &Instruction, operands: Ids, caller: &Location) -> Result<Value> {
        let mut flat = with_operands(instruction, operands);
        flat.location = within(&instruction.location, caller);
        if flat.shape.as_array().is_none() {
            flat.shape = flat.shape.flattened();
        }
        match &mut flat.op {
            Op::While { condition, body } => {
                *condition = flatten_computation(condition, Root::Bare, &flat.location, self.memo)?;
                *body = flatten_computation(body, Root::Tuple, &flat.location, self.memo)?;
            }
            Op::Conditional(branches) => {
                for branch in branches {
                    *branch = flatten_computation(branch, Root::Tuple, &flat.location, self.memo)?;
                }
            }
            Op::CustomCall(call) if call.result != flat.shape => {
                // The token was what kept such a call alive and in its place.
                let has_effects = call.has_effects || holds_token(&call.result);
                *call = Arc::new(CustomCall { has_effects, result: flat.shape.clone(), ..CustomCall::clone(call) });
            }
            Op::Communicate(exchange) if exchange.combiner().is_none() => {
                if let Communication::Recv(_, data) | Communication::Infeed(data) = Arc::make_mut(exchange) {
                    *data = flat.shape.clone();
                }
            }
            op => rewrite_scalar_callees(op, self.memo, |callee, memo| {
                flatten_computation(callee, Root::Bare, &Location::default(), memo)
            })?,
        }
        let id = self.builder.push(flat);
        if instruction.shape.as_array().is_some() {
            return Ok(Value::Array(id));
        }
        self.builder.location = self.builder[id].location.clone();
        let mut count = 0;
        Value::of_shape(&instruction.shape, &mut |_| {
            count += 1;
            self.builder.add(Op::GetTupleElement(count - 1), &[id])
        })
    }
}

fn holds_token(shape: &Shape) -> bool {
    match shape {
        Shape::Array(_) => false,
        Shape::Tuple(parts) => parts.iter().any(holds_token),
        Shape::Token => true,
    }
}
