//! The text of kernel IR, for people.

use std::fmt::{self, Formatter};

use super::{Action, AxisKind, Function, Graph, Kernel, Nest, Node, Type, Value};

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, buffer) in self.buffers.iter().enumerate().filter(|(_, buffer)| buffer.elements > 0) {
            let role = match number {
                _ if number < self.inputs => "input",
                _ if number < self.inputs + self.outputs => "output",
                _ => "local",
            };
            writeln!(f, "  {role} b{number}: {}[{}]", buffer.element, buffer.elements)?;
        }
        if let Some(rows) = self.rows {
            writeln!(f, "  rows {rows}")?;
        }
        self.nests.iter().try_for_each(|nest| write_nest(f, nest))
    }
}

fn write_nest(f: &mut Formatter<'_>, nest: &Nest) -> fmt::Result {
    let axes = nest.axes.iter().enumerate().map(|(number, axis)| {
        let kind = match axis.kind {
            AxisKind::Parallel => "",
            AxisKind::Reduced => "reduced ",
            AxisKind::Ordered => "ordered ",
        };
        format!("{kind}i{number} < {}", axis.extent)
    });
    if nest.axes.is_empty() {
        writeln!(f, "  once:")
    } else {
        writeln!(f, "  for {}:", axes.collect::<Vec<_>>().join(", "))
    }?;
    let graph = &nest.graph;
    write_values(f, graph, &nest.values(), 4)?;
    match &nest.action {
        Action::Stores(stores) => stores.iter().try_for_each(|store| {
            writeln!(f, "    b{}[{}] = {}", store.buffer, store.index, list(graph, &[store.value]))
        }),
        Action::Fold(fold) => {
            let targets: Vec<_> = fold.targets.iter().map(|(buffer, index)| format!("b{buffer}[{index}]")).collect();
            let order = if fold.regrouping.is_some() { "in any order" } else { "in order" };
            writeln!(
                f,
                "    {} = fold {} from {}, {order}",
                targets.join(", "),
                list(graph, &fold.terms),
                list(graph, &fold.start)
            )?;
            write_function(f, "step", &fold.step, 6)?;
            write_function(f, "finish", &fold.finish, 6)
        }
        Action::Scatter(scatter) => {
            for update in &scatter.updates {
                let start = list(graph, &[update.start]);
                let targets: Vec<_> =
                    scatter.targets.iter().map(|buffer| format!("b{buffer}[{start} + {}]", scatter.offset)).collect();
                writeln!(f, "    update {} with {}", targets.join(", "), list(graph, &update.values))?;
            }
            write_function(f, "combine", &scatter.combine, 6)
        }
    }
}

fn write_function(f: &mut Formatter<'_>, name: &str, function: &Function, indent: usize) -> fmt::Result {
    let graph = &function.graph;
    writeln!(f, "{:indent$}{name} -> {}", "", list(graph, &function.results))?;
    write_values(f, graph, &graph.needed_by(function.results.iter().copied()), indent + 2)
}

fn write_values(f: &mut Formatter<'_>, graph: &Graph, values: &[Value], indent: usize) -> fmt::Result {
    for &value in values {
        let node = &graph[value];
        let operands = list(graph, &node.operands());
        let named = |name: &dyn fmt::Debug| format!("{} {operands}", format!("{name:?}").to_lowercase());
        let text = match node {
            Node::Constant(_) | Node::Argument(_) => continue,
            Node::Index(index) => index.to_string(),
            Node::NotNegative(index) => format!("{index} >= 0"),
            Node::Load(buffer, index) => format!("b{buffer}[{index}]"),
            Node::Unary(op, _) => named(op),
            Node::Binary(op, ..) => named(op),
            Node::Compare(relation, ..) => named(relation),
            Node::Convert(conversion, _) => named(conversion),
            Node::Primitive(primitive, _) => named(primitive),
            Node::MulAdd(..) => format!("muladd {operands}"),
            Node::Select(..) => format!("select {operands}"),
            Node::Repeat(..) => format!("repeat {operands}"),
            Node::Part(_, number) => format!("part {number} of {operands}"),
        };
        writeln!(f, "{:indent$}{value}: {} = {text}", "", graph.ty(value))?;
        if let Node::Repeat(_, step) = node {
            write_function(f, "step", step, indent + 2)?;
        }
    }
    Ok(())
}

/// Values as operands, with constants and arguments spelled out.
fn list(graph: &Graph, values: &[Value]) -> String {
    let operand = |&value: &Value| match (&graph[value], graph.ty(value)) {
        (Node::Argument(number), _) => format!("a{number}"),
        (&Node::Constant(bits), Type::Bool) => (bits == 1).to_string(),
        (&Node::Constant(bits), Type::F32) => format!("{:?}", f32::from_bits(bits as u32)),
        (&Node::Constant(bits), Type::F64) => format!("{:?}", f64::from_bits(bits)),
        (&Node::Constant(bits), ty) => ty.signed(bits).to_string(),
        _ => value.to_string(),
    };
    values.iter().map(operand).collect::<Vec<_>>().join(", ")
}
