//! Calls, loops, effects and failure.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use insta::assert_snapshot;

use super::{Nowhere, check, literals};
use crate::op::{BinaryOp::*, *};
use crate::testing::*;
use crate::*;

/// Records host calls, which return their arguments, and cancels after some polls.
#[derive(Default)]
struct Echo {
    calls: RefCell<Vec<String>>,
    polls: Cell<usize>,
}

impl Outside for Echo {
    fn call(&self, call: &CustomCall, _: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        self.calls.borrow_mut().push(format!("{} {arguments:?}", call.target));
        Ok(arguments.to_vec())
    }

    fn is_cancelled(&self) -> bool {
        self.polls.replace(self.polls.get() + 1) > 1000
    }
}

fn failure(entry: Arc<Computation>, arguments: &str) -> String {
    evaluate(&Module::new(entry), &literals(arguments), &Echo::default()).unwrap_err().to_string()
}

/// Doubles the first value while it is less than the second.
fn double_until() -> Op {
    let body = computation("s32[] s32[]", |b, p| {
        let doubled = b.add(Op::Binary(Add), &[p[0], p[0]])?;
        b.add(Op::Tuple, &[doubled, p[1]])
    });
    Op::While { condition: comparator(Direction::Lt, "s32[] s32[]"), body }
}

#[test]
fn control_flow() {
    check(double_until(), "s32[] 3; s32[] 20", "s32[] 24; s32[] 20");
    check(double_until(), "s32[] 30; s32[] 20", "s32[] 30; s32[] 20");
    let pick = |number: usize| computation("s8[] s8[]", |b, p| b.add(Op::Tuple, &[p[number]]));
    for (index, result) in [(0, "s8[] 5"), (1, "s8[] 6"), (2, "s8[] 6"), (-1, "s8[] 6")] {
        check(Op::Conditional(vec![pick(0), pick(1)]), &format!("s32[] {index}; s8[] 5; s8[] 6"), result);
    }
    check(fusion(FusionKind::Loop, combiner(Add, "s8"), &[], 1), "s8[] 5; s8[] 6", "s8[] 11");
}

#[test]
fn the_deepest_calls_fit_on_the_stack() {
    let reduce = |combiner| Op::Reduce { dimensions: dims(&[]), combiner };
    let nested = (2..Computation::MAX_DEPTH).fold(combiner(Add, "s8"), |inner, _| applying(reduce(inner), "s8[] s8[]"));
    check(reduce(nested), "s8[] 5; s8[] 6", "s8[] 11");
}

#[test]
fn an_update_leaves_other_readers_alone() {
    let entry = computation("s8[2] s8[1] s32[]", |b, p| {
        let x = b.add(Op::Unary(UnaryOp::Negate), &[p[0]])?;
        let updated = b.add(Op::DynamicUpdateSlice, &[x, p[1], p[2]])?;
        b.add(Op::Tuple, &[x, updated])
    });
    let results = evaluate(&Module::new(entry), &literals("s8[2] 1 2; s8[1] 9; s32[] 0"), &Nowhere);
    assert_eq!(results.unwrap(), literals("s8[2] -1 -2; s8[2] 9 -2"));
}

#[test]
fn effects_run_in_order_even_when_unused() {
    let entry = computation("(s8[];token[];f32[])", |b, p| {
        let returned = b.add(host_call("first", "(token[];s8[];f32[])"), p)?;
        let root = b.add(Op::GetTupleElement(2), &[returned])?;
        let token = b.add(Op::AfterAll, &[])?;
        b.add(host_call("second", "token[]"), &[token])?;
        Ok(root)
    });
    let echo = Echo::default();
    assert_eq!(evaluate(&Module::new(entry), &literals("s8[] 1; f32[] 2"), &echo).unwrap(), literals("f32[] 2"));
    assert_eq!(*echo.calls.borrow(), ["first [s8[] [1.0], f32[] [2.0]]", "second []"]);
}

#[test]
fn failures() {
    assert_snapshot!(failure(applying(double_until(), "s32[] s32[]"), "s32[] 0; s32[] 1"), @"the run was cancelled");
    assert_snapshot!(failure(doubling_calls(100), "s32[] 0"), @"the run was cancelled");
    assert_snapshot!(failure(combiner(Add, "s8"), "s8[] 1"), @"the number of arguments must be 2, not 1");
    assert_snapshot!(failure(combiner(Add, "s8"), "s8[] 1; u8[] 1"), @"argument 1 must be s8[], not u8[]");
    assert_snapshot!(failure(applying(host_call("echo", "f32[]"), "s8[]"), "s8[] 1"), @"host call `echo` at an unknown place: result 0 must be f32[], not s8[]");
    let vast = Op::Broadcast { sizes: dims(&[ArrayShape::MAX_ELEMENTS]), dimensions: dims(&[]) };
    assert_snapshot!(failure(applying(vast, "f64[]"), "f64[] 1"), @"out of memory: cannot allocate 2251799813685248 bytes for a host array f64[281474976710656]");
}

#[test]
fn one_op() {
    let (add, operands) = (Op::Binary(Add), literals("s8[] 5; s8[] 6"));
    assert_eq!(evaluate_op(&add, operands[0].shape(), &operands).unwrap(), literal("s8[] 11"));
    assert_snapshot!(evaluate_op(&add, &ArrayShape::scalar(ElementType::F32), &operands).unwrap_err(), @"invalid add(s8[], s8[]) at an unknown place: its result is s8[], not f32[]");
}
