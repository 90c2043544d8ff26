//! Runs kernel IR against the evaluator.

mod accuracy;
mod exact;
mod samples;

use xlift_hlo::{ArrayShape, ElementType, Literal, Op, evaluate_op};

use super::{apply, constant, decode, encode, stored_type};
use crate::kernel::{Binary, Conversion, Function, Node, Value, fused_multiply_add};

/// A vector of the low bits of `elements`.
fn literal(element: ElementType, elements: impl IntoIterator<Item = u64>) -> Literal {
    let bytes = elements.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(element.host_bytes()));
    let bytes: Vec<_> = bytes.collect();
    Literal::from_bytes(ArrayShape::new(element, &[bytes.len() / element.host_bytes()]), &bytes).unwrap()
}

/// What the evaluator gives, if the op takes these operands.
fn expected(op: &Op, result: ElementType, operands: &[Literal]) -> Option<Literal> {
    evaluate_op(op, &ArrayShape::new(result, &operands[0].shape().dims), operands).ok()
}

/// An op from loads to a store. An operand that repeats one element becomes a constant.
fn lower(op: &Op, result: ElementType, operands: &[Literal]) -> Function {
    let types: Vec<_> = operands.iter().map(|operand| stored_type(operand.shape().element)).collect();
    Function::new(&types, |graph, loads| {
        let values = operands.iter().zip(loads).map(|(operand, &load)| {
            let (element, first) = (operand.shape().element, operand.bits(0));
            let is_constant = (0..operand.shape().elements()).all(|position| operand.bits(position) == first);
            if is_constant { constant(graph, element, first) } else { decode(graph, element, load) }
        });
        let values: Vec<_> = values.collect();
        let value = apply(graph, op, operands.last().unwrap().shape().element, &values);
        vec![encode(graph, result, value)]
    })
}

/// What kernel IR gives.
fn actual(op: &Op, result: ElementType, operands: &[Literal]) -> Literal {
    let function = lower(op, result, operands);
    let load = |operand: &Literal, position| match operand.shape().element {
        element if element.is_signed() => operand.integer(position) as u64 & stored_type(element).all_ones(),
        _ => operand.bits(position),
    };
    let elements = (0..operands[0].shape().elements()).map(|position| {
        let arguments: Vec<_> = operands.iter().map(|operand| load(operand, position)).collect();
        interpret(&function, &arguments)[0]
    });
    literal(result, elements)
}

/// Runs a function as a target may: an invalid division fails, and a conversion that does not fit gives nonsense.
fn interpret(Function { graph, results }: &Function, arguments: &[u64]) -> Vec<u64> {
    let (mut known, mut states) = (Vec::<u64>::with_capacity(graph.values().len()), Vec::new());
    for value in graph.values() {
        let (ty, get) = (graph.ty(value), |value: &Value| known[value.index()]);
        let least = 1 << (ty.bits() - 1);
        known.push(match &graph[value] {
            Node::Constant(bits) => *bits,
            Node::Argument(number) => arguments[*number],
            Node::Unary(op, a) => op.apply(ty, get(a)),
            Node::Binary(op, a, b) => {
                let overflows = *op == Binary::Div && (get(a), get(b)) == (least, ty.all_ones());
                let divides = matches!(op, Binary::Div | Binary::DivUnsigned) && !ty.is_float();
                assert!(!(divides && (overflows || get(b) == 0)), "an invalid division");
                op.apply(ty, get(a), get(b))
            }
            Node::Compare(relation, a, b) => relation.holds(graph.ty(*a), get(a), get(b)).into(),
            Node::MulAdd(a, b, c) => fused_multiply_add(ty, [a, b, c].map(get)),
            Node::Select(condition, a, b) => get(if get(condition) == 1 { a } else { b }),
            Node::Convert(conversion, a) => {
                let from = graph.ty(*a);
                let truncates = *conversion == Conversion::Numeric && from.is_float() && !ty.is_float();
                let fits = || (-(least as f64)..least as f64).contains(&from.number(get(a)));
                if truncates && !fits() { 12345 } else { conversion.apply(from, ty, get(a)) }
            }
            Node::Primitive(primitive, operands) => {
                interpret(primitive.formula(ty), &operands.iter().map(get).collect::<Vec<_>>())[0]
            }
            Node::Repeat(state, step) => {
                let mut state: Vec<_> = state.iter().map(get).collect();
                while state[0] == 1 {
                    state = interpret(step, &state);
                }
                states.push(state);
                states.len() as u64 - 1
            }
            Node::Part(repeat, number) => states[get(repeat) as usize][*number],
            node => unreachable!("a function has no {node:?}"),
        });
    }
    results.iter().map(|result| known[result.index()]).collect()
}

/// One element of each operand, for a failure's message.
fn describe(op: &Op, operands: &[Literal], position: usize) -> String {
    let show = |x: &Literal| format!("{} {:e} ({:#x})", x.shape().element, x.number(position), x.bits(position));
    format!("{op:?} of {}", operands.iter().map(show).collect::<Vec<_>>().join(", "))
}
