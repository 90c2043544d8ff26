//! The graphs of the page, as boxes of text and lines between them.

use serde::Serialize;

use crate::flow::{Block, Node};
use crate::layout::{Point, layout};
use crate::{Report, Step};

/// The size of a character, which the page's style matches.
const CHARACTER: Point = (6.7, 15.0);
const PADDING: Point = (9.0, 6.0);
const LINE_CHARACTERS: usize = 30;
/// The most ops that a step's box lists.
const LISTED_OPS: usize = 6;
/// The ops that say the most of a step, and those that say the least. The others lie between.
const OP_RANKS: [&[&str]; 3] = [
    &["dot", "convolution", "reduce", "reduce-window", "scatter", "gather", "dynamic-update-slice", "dynamic-slice"],
    &["add", "subtract", "multiply", "negate", "slice", "transpose"],
    &["iota", "compare", "select", "convert", "and", "or"],
];
/// The most ops of a step that are drawn as a graph.
const DRAWN_OPS: usize = 200;

#[derive(Default, Serialize)]
pub struct Drawing {
    size: Point,
    boxes: Vec<Figure>,
    links: Vec<Link>,
}

#[derive(Default, Serialize)]
struct Figure {
    at: Point,
    size: Point,
    kind: String,
    /// The step, the buffer or the op that it stands for.
    number: usize,
    lines: Vec<Line>,
    /// The graphs inside it, with their titles and corners.
    inner: Vec<(String, Point, Drawing)>,
}

/// Text, which may stand for an op.
type Line = (String, Option<usize>);

#[derive(Serialize)]
struct Link {
    from: usize,
    to: usize,
    route: Option<Vec<Point>>,
}

/// The graph of some steps.
pub fn steps(report: &Report, block: &Block) -> Drawing {
    let end = |kind, buffer: usize, title: String| {
        figure(kind, buffer, vec![(title, None), (report.buffers[buffer].shape.clone(), None)])
    };
    let figure = |node: &Node| match *node {
        Node::Input(buffer) => end("buffer", buffer, report.input_name(buffer)),
        Node::Output(buffer) => end("buffer", buffer, format!("result {}", report.buffers[buffer].result.unwrap_or(0))),
        Node::Step(number, ref cases) => step(report, number, cases),
    };
    arrange(block.nodes.iter().map(figure).collect(), block.edges.iter().map(|edge| (edge.from, edge.to)).collect())
}

/// The graph of a step's ops, unless it has none or too many.
pub fn ops(step: &Step) -> Option<Drawing> {
    // A tuple only lists the results, which show that they are stored.
    let ops = step.ops.split_last().filter(|(last, _)| last.opcode == "tuple").map_or(&step.ops[..], |(_, rest)| rest);
    let figure = |(number, op): (usize, &crate::Op)| {
        let stores: String = op.writes.iter().map(|buffer| format!(" \u{2192} %{buffer}")).collect();
        let title = op.reads.map_or_else(|| format!("{}{stores}", op.opcode), |buffer| format!("%{buffer}"));
        let kind = if !stores.is_empty() {
            "op stored"
        } else if op.place.is_some() {
            "op"
        } else {
            "op minor"
        };
        figure(kind, number, vec![(title, None), (op.shape.clone(), None)])
    };
    let edges = ops.iter().enumerate().flat_map(|(to, op)| op.operands.iter().map(move |&from| (from, to)));
    (1..=DRAWN_OPS).contains(&ops.len()).then(|| arrange(ops.iter().enumerate().map(figure).collect(), edges.collect()))
}

fn step(report: &Report, number: usize, cases: &[(usize, Block)]) -> Figure {
    let step = &report.steps[number];
    let mut lines =
        vec![(format!("{number} {}", step.name), None), (report.line_of(step.place).unwrap_or_default(), None)];
    let rank =
        |op: &crate::Op| OP_RANKS.iter().position(|opcodes| opcodes.contains(&&*op.opcode)).map_or(1, |rank| 2 * rank);
    let only_renames = |op: &crate::Op| matches!(&*op.opcode, "reshape" | "broadcast") && op.writes.is_empty();
    let mut ops: Vec<_> =
        step.ops.iter().enumerate().filter(|(_, op)| op.place.is_some() && !only_renames(op)).collect();
    let listed = if ops.len() > LISTED_OPS { LISTED_OPS - 1 } else { ops.len() };
    ops.sort_by_key(|(_, op)| (op.shape.ends_with("[]") && op.writes.is_empty(), rank(op)));
    ops[..listed].sort_by_key(|&(position, _)| position);
    lines.extend(ops[..listed].iter().map(|&(at, op)| (format!("{} {}", op.opcode, op.shape), Some(at))));
    lines.extend((listed < ops.len()).then(|| (format!("and {} more", ops.len() - listed), None)));
    lines.extend(step.shapes.iter().take(2).filter(|_| ops.is_empty()).map(|shape| (shape.clone(), None)));

    let mut figure = figure(&step.kind, number, lines);
    let (mut left, top) = (PADDING.0, figure.size.1 + if step.kind == "branch" { CHARACTER.1 } else { 0.0 });
    for (case, block) in cases {
        let (drawing, title) =
            (steps(report, block), if step.kind == "branch" { format!("case {case}") } else { String::new() });
        let right = left + drawing.size.0 + PADDING.0;
        figure.size = (figure.size.0.max(right), figure.size.1.max(top + drawing.size.1 + PADDING.0));
        figure.inner.push((title, (left, top), drawing));
        left = right + 2.0 * PADDING.0;
    }
    figure
}

fn figure(kind: &str, number: usize, mut lines: Vec<Line>) -> Figure {
    for (text, _) in lines.iter_mut().filter(|(text, _)| text.chars().count() > LINE_CHARACTERS) {
        *text = text.chars().take(LINE_CHARACTERS - 1).chain(['\u{2026}']).collect();
    }
    let columns = lines.iter().map(|(text, _)| text.chars().count()).max().unwrap_or(0);
    let size =
        ((columns as f64 * CHARACTER.0 + 2.0 * PADDING.0).round(), lines.len() as f64 * CHARACTER.1 + 2.0 * PADDING.1);
    Figure { size, kind: kind.to_owned(), number, lines, ..Figure::default() }
}

fn arrange(mut boxes: Vec<Figure>, mut edges: Vec<(usize, usize)>) -> Drawing {
    edges.sort_unstable();
    edges.dedup();
    let layout = layout(&Vec::from_iter(boxes.iter().map(|figure| figure.size)), &edges);
    boxes.iter_mut().zip(layout.corners).for_each(|(figure, corner)| figure.at = corner);
    let links = edges.into_iter().zip(layout.routes).map(|((from, to), route)| Link { from, to, route }).collect();
    Drawing { size: layout.size, boxes, links }
}
