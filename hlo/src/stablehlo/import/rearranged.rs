//! Ops that are another op, once their operands or results are rearranged.

use super::emitter::{Emitter, Ids};
use crate::op::{BinaryOp, IndexingDimensions, UnaryOp};
use crate::stablehlo::opcode::Opcode;
use crate::{Dims, ElementType, Id, Op, Result};

impl Emitter<'_> {
    /// A `chlo.broadcast_*` op. Its operands line up at their last dimensions, unless it says otherwise.
    pub fn broadcasting_op(&mut self) -> Result<Ids> {
        let site = self.site;
        let shapes = (0..self.operands.len()).map(|position| Ok(self.operand(position)?.dims.clone()));
        let shapes = shapes.collect::<Result<Vec<_>>>()?;
        let rank = shapes.iter().map(Dims::len).max().unwrap_or(0);
        let given = site.dims_or_empty("broadcast_dimensions")?;
        let places = |dims: &Dims| match dims.len() < rank && !given.is_empty() {
            true => given.clone(),
            false => (rank - dims.len()..rank).collect(),
        };
        let mut sizes = Dims::from_elem(1, rank);
        for (place, size) in shapes.iter().flat_map(|dims| places(dims).into_iter().zip(dims.clone())) {
            if let Some(common @ 1) = sizes.get_mut(place) {
                *common = size;
            }
        }
        for (position, dims) in shapes.iter().enumerate().filter(|&(_, dims)| *dims != sizes) {
            let broadcast = Op::Broadcast { sizes: sizes.clone(), dimensions: places(dims) };
            self.operands[position] = self.add(broadcast, &[self.operands[position]])?;
        }
        self.site = site.as_op(Opcode::of_any_dialect(site.op.name.trim_start_matches("chlo.broadcast_")));
        self.flat_op()
    }

    /// StableHLO counts an `i1` as one bit, where HLO gives a `pred` a byte.
    pub fn bitcast(&mut self) -> Result<Id> {
        let ([x], to) = (self.exactly()?, self.site.result(0)?.element);
        let (from, mut dims) = (self.operand(0)?.element, self.operand(0)?.dims.clone());
        let word = |element: ElementType| ElementType::integer(false, element.value_bits());
        match (word(from), word(to)) {
            (_, Some(word)) if from == ElementType::Pred => {
                if dims.last() != Some(&word.bits()) {
                    return Err(self.site.invalid(format!("it needs a last dimension of {} bits", word.bits())));
                }
                self.compose(|formula| {
                    let bits = formula.term(x).convert(word) << formula.iota(word, &dims, dims.len() - 1);
                    bits.reduce(BinaryOp::Or, 0.0, &[dims.len() - 1]).bitcast(to).id
                })
            }
            (Some(word), _) if to == ElementType::Pred => self.compose(|formula| {
                let kept: Dims = (0..dims.len()).collect();
                dims.push(word.bits());
                let words = formula.term(x).bitcast(word).broadcast(&dims, &kept);
                ((words >> formula.iota(word, &dims, kept.len())) & 1.0).convert(to).id
            }),
            _ => self.add(Op::Bitcast(to), &[x]),
        }
    }

    /// `torch_index_select`, as a gather.
    pub fn index_select(&self) -> Result<Op> {
        let (x, index_rank) = (self.operand(0)?, self.operand(1)?.rank());
        let (dim, batch) = (self.dimension(self.site.integer("dim")?)?, self.site.integer("batch_dims")?);
        let batch = usize::try_from(if batch < 0 { batch + index_rank as i64 } else { batch }).unwrap_or(usize::MAX);
        if batch > dim.min(index_rank) {
            return Err(self.site.malformed("batch_dims", "at most `dim` and the rank of the indices"));
        }
        let after = dim + index_rank - batch;
        let dimensions = IndexingDimensions {
            window: (batch..dim).chain(after..after + x.rank() - dim - 1).collect(),
            collapsed: Dims::from_elem(dim, 1),
            indexed: Dims::from_elem(dim, 1),
            operand_batch: (0..batch).collect(),
            indices_batch: (0..batch).collect(),
            index_vector: index_rank,
            in_order: false,
        };
        let size = |(place, &size): (usize, &usize)| if place < batch || place == dim { size.min(1) } else { size };
        Ok(Op::Gather { dimensions: dimensions.into(), slice_sizes: x.dims.iter().enumerate().map(size).collect() })
    }

    /// The smallest values are the largest in the opposite order.
    pub fn top_k(&mut self) -> Result<Ids> {
        let top_k = Op::TopK(self.site.natural("k")?);
        if !self.site.has("largest") || self.site.flag("largest")? {
            return self.apply_unpacked(top_k);
        }
        let flip = Op::Unary(if self.operand(0)?.element.is_float() { UnaryOp::Negate } else { UnaryOp::Not });
        self.operands = self.apply(flip.clone())?;
        let mut results = self.apply_unpacked(top_k)?;
        results[0] = self.add(flip, &results[..1])?;
        Ok(results)
    }
}
