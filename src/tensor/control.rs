//! Loops and branches, written as closures.

use std::sync::Arc;

use indexmap::IndexSet;

use super::scope::{Cell, Role, Scopes};
use super::{Graph, Tensor};
use crate::{ArrayShape, Builder, Computation, ElementType, Id, Op, Result};

/// A closure as a computation that returns a tuple.
struct Traced {
    computation: Arc<Computation>,
    inputs: IndexSet<Role>,
    outputs: IndexSet<Role>,
}

impl Graph {
    /// The state after `body` has been applied for as long as `condition` holds. Both may use any tensor or variable
    /// from outside.
    ///
    /// ```
    /// let client = xlift::Client::cpu()?;
    /// let gcd = client.function("gcd", |graph, pair| {
    ///     let [a, _] = graph.while_loop(pair, |[_, b]| b.ne(0), |[a, b]| [b, a % b]);
    ///     [a]
    /// });
    /// let [divisor] = gcd.call([&client.buffer(&[], &[84])?, &client.buffer(&[], &[18])?])?;
    /// assert_eq!(divisor.to_vec::<i32>()?, [6]);
    /// # Ok::<(), xlift::Error>(())
    /// ```
    #[track_caller]
    pub fn while_loop<'g, S: AsRef<[Tensor<'g>]> + AsMut<[Tensor<'g>]> + Clone>(
        &'g self,
        state: S,
        condition: impl Fn(S) -> Tensor<'g>,
        body: impl Fn(S) -> S,
    ) -> S {
        let condition = |tensors: &[Tensor<'g>]| condition(refilled(&state, tensors));
        let body = |tensors: &[Tensor<'g>]| body(refilled(&state, tensors)).as_ref().to_vec();
        refilled(&state, &self.repeat_while(state.as_ref(), &condition, &body))
    }

    /// The state after `count` turns of `body`, which is also given the number of the turn. The count is an integer
    /// scalar, and the number has its type.
    #[track_caller]
    pub fn repeat<'g, S: AsRef<[Tensor<'g>]> + AsMut<[Tensor<'g>]> + Clone>(
        &'g self,
        count: Tensor<'g>,
        state: S,
        body: impl Fn(Tensor<'g>, S) -> S,
    ) -> S {
        let counted = [&[count.full_like(0)], state.as_ref()].concat();
        let turn = |all: &[Tensor<'g>]| [&[all[0] + 1], body(all[0], refilled(&state, &all[1..])).as_ref()].concat();
        refilled(&state, &self.repeat_while(&counted, &|all| all[0].lt(count), &turn)[1..])
    }

    /// What one of two closures gives, which have results of the same shapes. Only that one runs.
    #[track_caller]
    pub fn branch<'g, S: AsRef<[Tensor<'g>]> + AsMut<[Tensor<'g>]> + Clone>(
        &'g self,
        condition: Tensor<'g>,
        on_true: impl FnOnce() -> S,
        on_false: impl FnOnce() -> S,
    ) -> S {
        let caller = self.location();
        self.check_condition("branch", condition);
        let index = condition.cast(ElementType::S32);
        let (on_true, results) = self.trace("on_true", &[], |_| on_true());
        let (on_false, others) = self.trace("on_false", &[], |_| on_false());
        let made = self.with_scopes("branch", &[condition], |scopes| {
            scopes.builder().location = caller;
            check_same(scopes, "one branch gives", results.as_ref(), "the other", others.as_ref())?;
            let branches = [on_false, on_true].map(|branch| branch.expect("no mistake was made"));
            let outputs: IndexSet<_> = branches.iter().flat_map(|branch| &branch.outputs).copied().collect();
            let cells = outputs.iter().filter(|role| matches!(role, Role::Cell(_)));
            let inputs = branches.iter().flat_map(|branch| &branch.inputs).chain(cells).copied().collect();
            let (operands, shapes) = operands(scopes, &inputs, &[])?;
            let branches = branches.iter().map(|branch| branch.adapted(&inputs, &shapes, Some(&outputs)));
            let (op, index) = (Op::Conditional(branches.collect::<Result<_>>()?), scopes.resolve(index.slot)?);
            let id = scopes.builder().add(op, &[&[index], &operands[..]].concat())?;
            distribute(scopes, id, &outputs)
        });
        refilled(&results, &made)
    }

    #[track_caller]
    fn repeat_while<'g>(
        &'g self,
        state: &[Tensor<'g>],
        condition: &dyn Fn(&[Tensor<'g>]) -> Tensor<'g>,
        body: &dyn Fn(&[Tensor<'g>]) -> Vec<Tensor<'g>>,
    ) -> Vec<Tensor<'g>> {
        let caller = self.location();
        // The body first, since the condition must know whether an op in it can fail.
        let (turn, next) = self.trace("body", state, |state| {
            let next = body(state);
            self.poll_for_cancellation();
            next
        });
        let (test, _) = self.trace("condition", state, |state| {
            let goes_on = condition(state);
            self.check_condition("while_loop", goes_on);
            [self.unless_failed(goes_on)]
        });
        if test.as_ref().is_some_and(|test| test.outputs.len() > 1) {
            // A condition cannot change a cell, so it moves to before the loop and to the end of the body.
            let tested = |state: Vec<Tensor<'g>>| [vec![condition(&state)], state].concat();
            return self.repeat_while(&tested(state.to_vec()), &|all| all[0], &|all| tested(body(&all[1..])))[1..]
                .to_vec();
        }
        let made = self.with_scopes("while_loop", state, |scopes| {
            scopes.builder().location = caller;
            check_same(scopes, "the body takes", state, "gives", &next)?;
            let [turn, test] = [turn, test].map(|closure| closure.expect("no mistake was made"));
            let roles = turn.inputs.iter().chain(&turn.outputs).chain(&test.inputs).copied().collect();
            let (operands, shapes) = operands(scopes, &roles, state)?;
            let (condition, body) =
                (test.adapted(&roles, &shapes, None)?, turn.adapted(&roles, &shapes, Some(&roles))?);
            let id = scopes.builder().add(Op::While { condition, body }, &operands)?;
            // What the body leaves alone keeps its tensor from before the loop.
            let changed = |(index, role): (usize, &Role)| {
                turn.outputs
                    .contains(role)
                    .then(|| scopes.builder().add(Op::GetTupleElement(index), &[id]).map(|part| (*role, part)))
            };
            let (roles, parts): (IndexSet<_>, Vec<_>) =
                roles.iter().enumerate().filter_map(changed).collect::<Result<_>>()?;
            let id = scopes.builder().add(Op::Tuple, &parts)?;
            distribute(scopes, id, &roles)
        });
        refilled(&state.to_vec(), &made)
    }

    fn check_condition(&self, op: &'static str, condition: Tensor) {
        let is_flag = condition.shape() == ArrayShape::scalar(ElementType::Pred);
        self.check(op, &[condition], || is_flag.then_some(()).ok_or("the condition must be one pred".to_owned()));
    }

    /// Runs a closure in a scope of its own. There is no computation after a mistake.
    fn trace<'g, S: AsRef<[Tensor<'g>]>>(
        &'g self,
        name: &str,
        like: &[Tensor<'g>],
        closure: impl FnOnce(&[Tensor<'g>]) -> S,
    ) -> (Option<Traced>, S) {
        self.scopes.borrow_mut().enter(name);
        let arguments: Vec<_> = like.iter().map(|like| self.parameter(&like.shape())).collect();
        let (results, mut traced) = (closure(&arguments), None);
        self.with_scopes("return", results.as_ref(), |scopes| {
            let own = results.as_ref().iter().enumerate().map(|(number, result)| (Role::Own(number), result.slot));
            let cells = scopes.changed_cells().into_iter().map(|(cell, slot)| (Role::Cell(cell), slot));
            let resolved = own.chain(cells).map(|(role, slot)| Ok((role, scopes.resolve(slot)?)));
            let (outputs, ids): (IndexSet<_>, Vec<_>) = resolved.collect::<Result<_>>()?;
            let (computation, inputs) = scopes.close(&ids)?;
            traced = Some(Traced { computation, inputs, outputs });
            Ok(Vec::new())
        });
        (traced, results)
    }

    /// A function of scalars of these types, which can use nothing from outside.
    pub(crate) fn scalar_function<'g, const N: usize, const M: usize>(
        &'g self,
        name: &str,
        elements: [ElementType; N],
        body: impl FnOnce([Tensor<'g>; N]) -> [Tensor<'g>; M],
    ) -> Option<Arc<Computation>> {
        let like = elements.map(|element| self.zeros(element, &[]));
        let Traced { computation, .. } = self.trace(name, &like, |arguments| body(refilled(&like, arguments))).0?;
        let &[result] = computation.results() else { return Some(computation) };
        let mut builder = Builder::new(name);
        for instruction in &computation.instructions()[..computation.root().index()] {
            builder.location = instruction.location.clone();
            builder.add(instruction.op.clone(), &instruction.operands).ok()?;
        }
        builder.finish(result).ok()
    }

    /// Runs `build` outside every loop and branch.
    pub(crate) fn at_top<T>(&self, build: impl FnOnce() -> T) -> T {
        let inner = self.scopes.borrow_mut().open.split_off(1);
        let built = build();
        self.scopes.borrow_mut().open.extend(inner);
        built
    }

    pub(crate) fn is_at_top(&self) -> bool {
        self.scopes.borrow().open.len() == 1
    }

    pub(crate) fn new_cell(&self, first: Tensor) -> Cell {
        self.scopes.borrow_mut().new_cell(first.slot)
    }

    pub(crate) fn get(&self, cell: Cell) -> Tensor<'_> {
        self.with_scopes("read", &[], |scopes| Ok(vec![scopes.get(cell)?])).pop().unwrap_or(self.placeholder())
    }

    pub(crate) fn set(&self, cell: Cell, value: Tensor) {
        self.scopes.borrow_mut().set(cell, value.slot);
    }
}

impl Traced {
    /// The closure as a computation of all the `inputs`. It returns its first result, or a tuple of the `outputs`, in
    /// which it passes on those that it does not change.
    fn adapted(
        &self,
        inputs: &IndexSet<Role>,
        shapes: &[ArrayShape],
        outputs: Option<&IndexSet<Role>>,
    ) -> Result<Arc<Computation>> {
        let mut builder = Builder::new(self.computation.name());
        let parameters = shapes.iter().map(|shape| builder.parameter(shape.clone())).collect::<Result<Vec<_>>>()?;
        let given = |role: &Role| parameters[inputs.get_index_of(role).expect("every role has a parameter")];
        let arguments: Vec<_> = self.inputs.iter().map(given).collect();
        let call = builder.add(Op::Call(self.computation.clone()), &arguments)?;
        let mut result = |role: &Role| match self.outputs.get_index_of(role) {
            Some(index) => builder.add(Op::GetTupleElement(index), &[call]),
            None => Ok(given(role)),
        };
        let root = match outputs {
            Some(outputs) => {
                outputs.iter().map(result).collect::<Result<Vec<_>>>().and_then(|parts| builder.add(Op::Tuple, &parts))
            }
            None => result(&Role::Own(0)),
        };
        builder.finish(root?)
    }
}

/// The instruction and the shape that each role has outside its closure.
fn operands(scopes: &mut Scopes, roles: &IndexSet<Role>, own: &[Tensor]) -> Result<(Vec<Id>, Vec<ArrayShape>)> {
    let operand = |role: &Role| {
        let slot = match *role {
            Role::Own(number) => own[number].slot,
            Role::Captured(slot) => slot,
            Role::Cell(cell) => scopes.get(cell)?,
        };
        Ok((scopes.resolve(slot)?, scopes.shape(slot).clone()))
    };
    roles.iter().map(operand).collect()
}

/// Sets the cells among the parts of a tuple, and returns the slots of the others.
fn distribute(scopes: &mut Scopes, tuple: Id, roles: &IndexSet<Role>) -> Result<Vec<usize>> {
    let mut own = Vec::new();
    for (slot, role) in scopes.arrays_of(tuple)?.into_iter().zip(roles) {
        match *role {
            Role::Cell(cell) => scopes.set(cell, slot),
            _ => own.push(slot),
        }
    }
    Ok(own)
}

fn check_same(scopes: &Scopes, first: &str, a: &[Tensor], second: &str, b: &[Tensor]) -> Result<()> {
    let [a, b] =
        [a, b].map(|side| side.iter().map(|it| scopes.shape(it.slot).to_string()).collect::<Vec<_>>().join(", "));
    if a == b { Ok(()) } else { Err(crate::Error::InvalidArgument(format!("{first} ({a}), but {second} ({b})"))) }
}

/// A container like `like` that holds these tensors, as far as there are any.
fn refilled<'g, S: AsMut<[Tensor<'g>]> + Clone>(like: &S, tensors: &[Tensor<'g>]) -> S {
    let mut filled = like.clone();
    filled.as_mut().iter_mut().zip(tensors).for_each(|(place, tensor)| *place = *tensor);
    filled
}
