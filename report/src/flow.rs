//! The flow of arrays between the steps of a schedule, which itself names only buffers.

use std::collections::{BTreeMap, BTreeSet};

use crate::Report;

/// The steps of the program, of a loop, or of one case of a branch. Each node comes after those that it reads.
#[derive(Debug, Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug)]
pub enum Node {
    /// What a buffer holds when the block starts.
    Input(usize),
    /// A step, and the blocks inside it, each with the number of its case.
    Step(usize, Vec<(usize, Block)>),
    /// The result of the program that is in a buffer.
    Output(usize),
}

/// A buffer that one node leaves for another.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub buffer: usize,
}

/// The steps that are directly inside each case of each step, or with no key, inside none.
type Children = BTreeMap<Option<(usize, usize)>, Vec<usize>>;

/// The outermost block.
pub fn flow(report: &Report) -> Block {
    let mut children = Children::new();
    report.steps.iter().enumerate().for_each(|(number, step)| children.entry(step.within).or_default().push(number));
    let (mut block, mut writers) = connect(report, &children, children.get(&None).map_or(&[], Vec::as_slice));
    for (buffer, _) in report.buffers.iter().enumerate().filter(|(_, buffer)| buffer.result.is_some()) {
        block.add(Node::Output(buffer), [buffer], &mut writers);
    }
    block
}

/// A block of these steps, and the node that last wrote or first brought each buffer.
fn connect(report: &Report, children: &Children, steps: &[usize]) -> (Block, BTreeMap<usize, usize>) {
    let (mut block, mut writers) = (Block::default(), BTreeMap::new());
    for &number in steps {
        let step = &report.steps[number];
        let [mut reads, mut writes] = [&step.inputs, &step.outputs].map(|it| BTreeSet::from_iter(it.iter().copied()));
        let mut cases = Vec::new();
        for (key, steps) in children.range(Some((number, 0))..Some((number + 1, 0))) {
            let (inner, written) = connect(report, children, steps);
            let input = |node: &Node| if let Node::Input(buffer) = *node { Some(buffer) } else { None };
            reads.extend(inner.nodes.iter().filter_map(input));
            writes.extend(written.into_iter().filter(|&(_, node)| input(&inner.nodes[node]).is_none()).map(|it| it.0));
            cases.push((key.map_or(0, |(_, case)| case), inner));
        }
        let node = block.add(Node::Step(number, cases), reads, &mut writers);
        writers.extend(writes.into_iter().map(|buffer| (buffer, node)));
    }
    (block, writers)
}

impl Block {
    fn add(
        &mut self,
        node: Node,
        reads: impl IntoIterator<Item = usize>,
        writers: &mut BTreeMap<usize, usize>,
    ) -> usize {
        let mut source = |buffer: usize| {
            let input = || {
                self.nodes.push(Node::Input(buffer));
                self.nodes.len() - 1
            };
            (*writers.entry(buffer).or_insert_with(input), buffer)
        };
        let sources: Vec<_> = reads.into_iter().map(&mut source).collect();
        let to = self.nodes.len();
        self.nodes.push(node);
        self.edges.extend(sources.into_iter().map(|(from, buffer)| Edge { from, to, buffer }));
        to
    }
}
