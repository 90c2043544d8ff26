//! Dots, convolutions and `einsum`.

use super::emitter::Emitter;
use super::settings;
use super::site::Site;
use crate::composed::{self, Term, common_type};
use crate::op::{BinaryOp, Dot};
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Attribute;
use crate::{Dims, ElementType, Id, Op, Result};

impl Emitter<'_> {
    /// A dot or a convolution, whose two sides StableHLO lets differ in type.
    pub fn product(&mut self) -> Result<Id> {
        let (site, result) = (self.site, self.site.result(0)?.expressed());
        if let Some(name) = ["block_scaling_config", "sparsity_config"].into_iter().find(|name| site.has(name)) {
            return Err(site.unsupported(format!("attribute `{name}` of `{}`", site.op.name)));
        }
        let element = self.follow_algorithm(result)?;
        self.unify_sides(element)?;
        let (lhs, rhs) = (self.operand(0)?, self.operand(1)?);
        let op = match site.opcode {
            Opcode::Dot => Op::Dot(settings::dot(site, [lhs.rank(), rhs.rank()], element)?.into()),
            Opcode::DotGeneral => Op::Dot(settings::dot_general(site, element)?.into()),
            Opcode::Convolution => Op::Convolution(settings::convolution(site, &rhs.dims, element)?),
            _ => {
                let (ragged, operands) = (settings::ragged_dot(site, result)?, self.exactly()?);
                return self.build(|builder, _| composed::ragged_dot(builder, &ragged, operands));
            }
        };
        let product = self.apply(op)?[0];
        self.convert(product, result)
    }

    /// Rounds the sides as a dot's algorithm says, and returns the type to sum in. For `tf32`, or for several passes,
    /// the sides stay as they are, which is at least as exact.
    fn follow_algorithm(&mut self, result: ElementType) -> Result<ElementType> {
        let Some(algorithm) = self.site.optional("algorithm", Site::required)? else { return Ok(result) };
        let algorithm = self.site.within("algorithm", algorithm)?;
        let float = |name| match algorithm.required(name)? {
            &Attribute::Element(element) if element.is_float() => Ok(Some(element)),
            Attribute::Opaque("tf32") => Ok(None),
            _ => Err(algorithm.malformed(name, "a floating-point type")),
        };
        let is_single = algorithm.natural("num_primitive_operations")? == 1;
        for (side, name) in ["lhs_precision_type", "rhs_precision_type"].into_iter().enumerate() {
            if let Some(precision) = float(name)?
                && is_single
                && self.operand(side)?.element.is_float()
            {
                self.operands[side] = self.convert(self.operands[side], precision)?;
            }
        }
        Ok(float("accumulation_type")?.filter(|sum| result.is_float() && sum.bits() > result.bits()).unwrap_or(result))
    }

    fn unify_sides(&mut self, result: ElementType) -> Result<()> {
        let (lhs, rhs) = (self.operand(0)?.element, self.operand(1)?.element);
        if lhs != rhs {
            for side in 0..2 {
                self.operands[side] = self.convert(self.operands[side], common_type([lhs, rhs, result]))?;
            }
        }
        Ok(())
    }

    /// `einsum` or `unary_einsum`: each side loses the labels that are its alone, and then two sides meet in a dot.
    pub fn einsum(&mut self) -> Result<Id> {
        let (site, element) = (self.site, self.site.result(0)?.expressed());
        let ranks = (0..self.operands.len()).map(|side| Ok(self.operand(side)?.rank())).collect::<Result<Vec<_>>>()?;
        let equation = str::from_utf8(site.string("einsum_config")?).ok().and_then(|text| parse_equation(text, &ranks));
        let (inputs, output) =
            equation.ok_or_else(|| site.malformed("einsum_config", "an equation that fits its operands"))?;
        let mut sizes = Vec::new();
        for (side, labels) in inputs.iter().enumerate() {
            sizes.extend(labels.iter().zip(self.operand(side)?.dims.clone()));
        }
        if sizes.iter().any(|(label, size)| sizes.iter().any(|other| other.0 == *label && other.1 != *size)) {
            return Err(site.invalid("the dimensions with one label must have one size"));
        }
        if inputs.len() == 2 {
            self.unify_sides(element)?;
        }
        let operands = self.operands.clone();
        self.compose(|formula| {
            let side = |side: usize| {
                let is_shared = |label: &Label| inputs.get(1 - side).is_some_and(|other| other.contains(label));
                contract(formula.term(operands[side]), &inputs[side], |label| {
                    is_shared(label) || output.contains(label)
                })
            };
            let (mut x, mut labels) = side(0);
            if inputs.len() == 2 {
                let (rhs, rhs_labels) = side(1);
                let (shared, free): (Labels, Labels) = labels.iter().partition(|label| rhs_labels.contains(label));
                let (batch, summed): (Labels, Labels) = shared.iter().partition(|label| output.contains(label));
                let [on_batch, contracting] =
                    [&batch, &summed].map(|of| [places(of, &labels), places(of, &rhs_labels)]);
                x = x.apply(Op::Dot(Dot { batch: on_batch, contracting, element }.into()), &[rhs]);
                labels = batch
                    .into_iter()
                    .chain(free)
                    .chain(rhs_labels.into_iter().filter(|label| !shared.contains(label)))
                    .collect();
            }
            x.convert(element).transpose(&places(&output, &labels)).id
        })
    }
}

/// A dimension in an equation. Those under an ellipsis come first in the order, and are numbered back from its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Elided(std::cmp::Reverse<usize>),
    Letter(char),
}

type Labels = Vec<Label>;

/// The labels of each operand and of the result in `ab,bc->ac`. With no arrow, the result has those that appear once.
fn parse_equation(text: &str, ranks: &[usize]) -> Option<(Vec<Labels>, Labels)> {
    let text: String = text.split_whitespace().collect();
    let (inputs, output) = text.split_once("->").map_or((&*text, None), |(inputs, output)| (inputs, Some(output)));
    let letter_count = |term: &str| term.chars().filter(|&letter| letter != '.').count();
    let labels = |term: &str, elided: usize| {
        let (before, elided, after) =
            term.split_once("...").map_or((term, 0, ""), |(before, after)| (before, elided, after));
        let letter = |letter: char| letter.is_alphabetic().then_some(Label::Letter(letter));
        let middle = (0..elided).rev().map(|place| Some(Label::Elided(std::cmp::Reverse(place))));
        before.chars().map(letter).chain(middle).chain(after.chars().map(letter)).collect::<Option<Labels>>()
    };
    if inputs.split(',').count() != ranks.len() || ranks.len() > 2 {
        return None;
    }
    let (mut sides, mut most_elided) = (Vec::new(), 0);
    for (term, &rank) in inputs.split(',').zip(ranks) {
        let elided = rank.checked_sub(letter_count(term))?;
        most_elided = most_elided.max(elided);
        sides.push(labels(term, elided).filter(|labels| labels.len() == rank)?);
    }
    let mut all = sides.concat();
    all.sort_unstable();
    let is_kept = |run: &&[Label]| run.len() == 1 || matches!(run[0], Label::Elided(_));
    let output = match output {
        Some(term) => labels(term, most_elided).filter(|output| output.iter().all(|label| all.contains(label)))?,
        None => all.chunk_by(Label::eq).filter(is_kept).map(|run| run[0]).collect(),
    };
    (output.len() <= all.len()).then_some((sides, output))
}

/// Where each of the labels first is among `all`.
fn places(labels: &[Label], all: &[Label]) -> Dims {
    labels.iter().filter_map(|label| all.iter().position(|other| other == label)).collect()
}

/// Takes the diagonal of each repeated label, and sums over the labels that are not kept.
fn contract<'f>(mut x: Term<'f>, labels: &[Label], is_kept: impl Fn(&Label) -> bool) -> (Term<'f>, Labels) {
    let (dims, mut summed, mut kept) = (x.dims(), Dims::new(), Labels::new());
    for (dim, first) in places(labels, labels).into_iter().enumerate() {
        if first != dim {
            let coordinate = |along| x.formula.iota(ElementType::S64, &dims, along);
            x = coordinate(first).eq(coordinate(dim)).select(x, 0.0);
        }
        if first == dim && is_kept(&labels[dim]) { kept.push(labels[dim]) } else { summed.push(dim) }
    }
    (if summed.is_empty() { x } else { x.reduce(BinaryOp::Add, 0.0, &summed) }, kept)
}
