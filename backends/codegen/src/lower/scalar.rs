//! Combiners and comparators as functions of kernel IR.

use xlift_hlo::{Computation, ElementType};

use super::elements::{Elements, Sources};
use crate::elementwise;
use crate::kernel::{Function, Graph, Type, Value};

/// Adds a call of a computation on scalars, and returns its results.
pub(super) fn call(graph: &mut Graph, callee: &Computation, arguments: &[Value]) -> Vec<Value> {
    let sources = Sources::new(callee);
    let mut elements = Elements::new(callee, &sources);
    std::mem::swap(&mut elements.graph, graph);
    callee.parameters().iter().zip(arguments).for_each(|(&parameter, &value)| elements.bind(parameter, value));
    // In order, so that nothing recurses far.
    for (id, _) in
        callee.iter().filter(|(_, instruction)| instruction.shape.as_array().is_some_and(|array| array.elements() == 1))
    {
        elements.one(id, &0.into());
    }
    let results = callee.results().iter().map(|&result| elements.one(result, &0.into())).collect();
    *graph = elements.graph;
    results
}

/// The element type of each parameter of a computation on scalars.
pub(super) fn parameters(callee: &Computation) -> Vec<ElementType> {
    callee.parameters().iter().map(|&parameter| callee[parameter].array().element).collect()
}

/// A sort's comparator, as a function of loaded elements.
pub fn comparator(callee: &Computation) -> Function {
    let elements = parameters(callee);
    let types: Vec<Type> = elements.iter().copied().map(elementwise::stored_type).collect();
    Function::new(&types, |graph, loaded| {
        let arguments: Vec<_> =
            elements.iter().zip(loaded).map(|(&element, &value)| elementwise::decode(graph, element, value)).collect();
        call(graph, callee, &arguments)
    })
}
