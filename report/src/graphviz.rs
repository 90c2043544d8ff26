//! A program's graph in the language of Graphviz: each kernel is a cluster of its ops.

use std::fmt::{self, Formatter};

use crate::flow::{Block, Node, flow};
use crate::{Op, Report, one_line};

/// Graphviz refuses very long strings.
const LABEL_CHARACTERS: usize = 200;

impl Report {
    /// The graph, for `dot`.
    pub fn to_graphviz(&self) -> String {
        let graph = fmt::from_fn(|f| {
            writeln!(f, "digraph {{\n  label={}; labelloc=t; fontname=monospace;", label([&*self.name]))?;
            writeln!(
                f,
                "  node [shape=box, style=\"filled,rounded\", fillcolor=white, fontname=monospace, fontsize=10];"
            )?;
            writeln!(f, "  edge [color=gray40, fontname=monospace, fontsize=9];")?;
            self.write_block(f, &flow(self), "in")?;
            writeln!(f, "}}")
        });
        graph.to_string()
    }

    /// The names of the block's inputs start with `prefix`.
    fn write_block(&self, f: &mut Formatter<'_>, block: &Block, prefix: &str) -> fmt::Result {
        // The node that gives or takes a buffer.
        let end = |node: usize, is_there: &dyn Fn(&Op) -> bool| match block.nodes[node] {
            Node::Input(buffer) => vec![format!("{prefix}_{buffer}")],
            Node::Output(buffer) => vec![format!("out_{buffer}")],
            Node::Step(number, _) if self.steps[number].ops.is_empty() => vec![format!("step{number}")],
            Node::Step(number, _) => {
                let ops = self.steps[number].ops.iter().enumerate().filter(|(_, op)| is_there(op));
                ops.map(|(op, _)| format!("step{number}_{op}")).collect()
            }
        };
        for (position, node) in block.nodes.iter().enumerate() {
            match *node {
                Node::Input(number) | Node::Output(number) => {
                    let (buffer, name) = (&self.buffers[number], &end(position, &|_| true)[0]);
                    let result = buffer.result.filter(|_| matches!(node, Node::Output(_)));
                    let title = result.map_or_else(|| self.input_name(number), |result| format!("result {result}"));
                    writeln!(f, "  {name} [label={}, fillcolor=gray92];", label([&*title, &buffer.shape]))
                }
                Node::Step(number, ref cases) => self.write_step(f, number, cases),
            }?;
        }
        for edge in &block.edges {
            for from in end(edge.from, &|op| op.writes.contains(&edge.buffer)) {
                let reads = |op: &Op| op.reads == Some(edge.buffer);
                let mut targets = end(edge.to, &reads).into_iter();
                targets.try_for_each(|to| writeln!(f, "  {from} -> {to} [label=\" %{}\"];", edge.buffer))?;
            }
        }
        Ok(())
    }

    fn write_step(&self, f: &mut Formatter<'_>, number: usize, cases: &[(usize, Block)]) -> fmt::Result {
        let step = &self.steps[number];
        let title = label([&*format!("{number} {}", step.name), &self.line_of(step.place).unwrap_or_default()]);
        let colour = match &*step.kind {
            "kernel" => "#dbeafe",
            "library" => "#dcfce7",
            "copy" => "#fee2e2",
            "host" => "#f3e8ff",
            _ => "#fef9c3",
        };
        let tooltip = label(step.notes.iter().map(String::as_str));
        writeln!(f, "  subgraph cluster{number} {{\n  label={title}; tooltip={tooltip}; fontsize=11;")?;
        writeln!(f, "  style=\"filled,rounded\"; fillcolor=\"{colour}\"; color=gray60;")?;
        if step.ops.is_empty() {
            writeln!(
                f,
                "  step{number} [label={}];",
                label([&step.name].into_iter().chain(&step.shapes).map(String::as_str))
            )?;
        }
        for (position, op) in step.ops.iter().enumerate().filter(|(_, op)| op.opcode != "tuple") {
            let line = self.line_of(op.place).unwrap_or_default();
            let look = if op.reads.is_some() {
                "shape=point".to_owned()
            } else {
                format!("label={}", label([&*op.opcode, &op.shape, &line]))
            };
            writeln!(f, "  step{number}_{position} [{look}];")?;
            op.operands.iter().try_for_each(|from| writeln!(f, "  step{number}_{from} -> step{number}_{position};"))?;
        }
        for (case, block) in cases {
            let title = if step.kind == "branch" { format!("case {case}") } else { "each iteration".to_owned() };
            writeln!(f, "  subgraph cluster{number}_{case} {{\n  label=\"{title}\"; fillcolor=white;")?;
            self.write_block(f, block, &format!("in{number}_{case}"))?;
            writeln!(f, "  }}")?;
        }
        writeln!(f, "  }}")
    }
}

/// A string of these lines, in which Graphviz finds no escape and no entity.
fn label<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let escape = |line: &str| {
        let short: String = one_line(line).chars().take(LABEL_CHARACTERS).collect();
        short.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    let lines = lines.into_iter().filter(|line| !line.is_empty()).take(8);
    format!("\"{}\"", lines.map(escape).collect::<Vec<_>>().join("\\n"))
}
