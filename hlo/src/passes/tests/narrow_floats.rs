//! The floats that lack infinities, NaN, -0 or a sign, in the ops that are not elementwise.

use super::*;
use crate::Op;
use crate::op::{BinaryOp, Comparison, Direction};
use crate::passes::right_identity;
use crate::testing::{applying, computation};

fn narrow_floats() -> impl Iterator<Item = ElementType> {
    ElementType::ALL.iter().copied().filter(|element| element.is_tiny_float())
}

fn every_value(element: ElementType) -> Vec<u64> {
    (0..=element.value_mask() as u64).collect()
}

#[test]
fn identities_hold_for_every_value() {
    for (element, &op) in narrow_floats().flat_map(|element| BinaryOp::ALL.iter().map(move |op| (element, op))) {
        let shape = ArrayShape::new(element, &[every_value(element).len()]);
        let mut builder = crate::Builder::new("main");
        let x = builder.parameter(shape.clone()).unwrap();
        let unit = builder.constant(array(&shape, right_identity(op, element).into_iter().cycle().chain([0; 256])));
        let Ok(root) = builder.add(Op::Binary(op), &[x, unit.unwrap()]) else { continue };
        let module = Module::new(builder.finish(root).unwrap());
        let optimized = check_module(&module, every_value);
        assert_same(&module, &optimized, &[array(&shape, every_value(element).into_iter())]);
        assert_eq!(optimized.entry.instructions().len() == 2, right_identity(op, element).is_some());
    }
}

#[test]
fn total_order_is_kept() {
    for element in narrow_floats() {
        let rows = format!("{element}[2,300]");
        check_module(&Module::new(applying(Op::TopK(200), &rows)), every_value);
        let order = Op::Compare(Comparison { direction: Direction::Gt, total_order: true });
        let comparator = applying(order, &format!("{element}[] {element}[]"));
        let sort = computation(&rows, |builder, x| builder.add(Op::Sort { dimension: 1, comparator }, x));
        check_module(&Module::new(sort), every_value);
    }
}
