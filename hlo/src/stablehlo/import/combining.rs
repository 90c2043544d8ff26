//! Ops that apply computations to elements.

use std::sync::Arc;

use super::emitter::{Emitter, Ids};
use super::scope::Scope;
use super::settings;
use super::site::Site;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::types::{Size, Tensor};
use crate::{Computation, ElementType, Op, Result, Shape, composed};

impl<'a> Emitter<'a> {
    /// An op with the computations of its regions, in a program of this many replicas.
    #[inline(never)]
    pub fn applying_op(&mut self, mut functions: Vec<Arc<Computation>>, replicas: usize) -> Result<Ids> {
        let first = functions.remove(0);
        match self.site.opcode {
            Opcode::Reduce | Opcode::ReduceWindow | Opcode::Scatter => self.combining_op(first),
            Opcode::SelectAndScatter => self.select_and_scatter(first, functions.remove(0)),
            Opcode::Sort => self.sort(first),
            Opcode::ApproxTopK => self.approximate_top_k(first),
            Opcode::Map => self.map(&first),
            _ => self.folding_exchange(first, replicas),
        }
    }

    /// The types of an operand and of the region's parameter that it meets, if StableHLO widens one to the other. That
    /// stays within one family of types, and inference refuses any other mismatch.
    fn promotion(&self, position: usize, region: usize, parameter: usize) -> Option<[&'a Tensor; 2]> {
        let (site, op) = (self.site, self.site.op);
        let &(parameter, _) = op.regions.get(region)?.arguments.get(parameter)?;
        let types = [site.tensor(*op.operands.get(position)?)?, site.tensor(parameter)?];
        let family = |element: ElementType| (element.is_integer(), element.is_float(), element.is_complex());
        let [from, to] = types.map(|tensor| (family(tensor.element), tensor.quantization.is_some()));
        (from == to && types[0].element.bits() <= types[1].element.bits()).then_some(types)
    }

    pub fn promote(&mut self, position: usize, region: usize, parameter: usize) -> Result<()> {
        if let Some([from, to]) = self.promotion(position, region, parameter) {
            self.operands[position] = self.cast(self.operands[position], from, to)?;
        }
        Ok(())
    }

    /// A `reduce`, `reduce_window` or `scatter`: its first and last operands are arrays that the combiner meets.
    fn combining_op(&mut self, combiner: Arc<Computation>) -> Result<Ids> {
        let (site, count) = (self.site, self.operands.len() / 2);
        for parameter in 0..count {
            self.promote(parameter, 0, parameter)?;
            self.promote(self.operands.len() - count + parameter, 0, parameter)?;
        }
        let op = match site.opcode {
            Opcode::Scatter => Op::Scatter { dimensions: settings::scatter(site)?, combiner },
            Opcode::ReduceWindow => Op::ReduceWindow { window: settings::pooling_window(site)?, combiner },
            _ => {
                let mut dimensions = site.dims("dimensions")?;
                dimensions.sort_unstable();
                Op::Reduce { dimensions, combiner }
            }
        };
        self.apply_variadic(op)
    }

    fn select_and_scatter(&mut self, mut select: Arc<Computation>, scatter: Arc<Computation>) -> Result<Ids> {
        let (site, [before, ..]) = (self.site, self.exactly::<3>()?);
        (0..3).try_for_each(|position| self.promote(position, 1, 0))?;
        if let Some([narrow, wide]) = self.promotion(0, 1, 0).filter(|_| self.operands[0] != before) {
            // HLO has one type for both computations, so `select` gets its arguments narrowed back.
            let mut scope = Scope::new(select.name());
            let mut inner = Emitter::new(&mut scope, site, Ids::new());
            for number in 0..2 {
                let parameter = inner.add(Op::Parameter { number, shape: Shape::array(wide.element, &[]) }, &[])?;
                let argument = inner.cast(parameter, wide, narrow)?;
                inner.operands.push(argument);
            }
            let root = inner.apply(Op::Call(select))?[0];
            select = scope.builder.finish(root)?;
        }
        self.apply_variadic(Op::SelectAndScatter { window: settings::pooling_window(site)?, select, scatter })
    }

    fn map(&mut self, function: &Arc<Computation>) -> Result<Ids> {
        if !self.site.dims("dimensions")?.into_iter().eq(0..self.operand(0)?.rank()) {
            return Err(self.site.malformed("dimensions", "every dimension, in order"));
        }
        self.build(|builder, operands| composed::map(builder, function, operands)).map(|x| Ids::from_slice(&[x]))
    }

    fn sort(&mut self, comparator: Arc<Computation>) -> Result<Ids> {
        let dimension = self.dimension(self.site.optional("dimension", Site::integer)?.unwrap_or(-1))?;
        self.apply_variadic(Op::Sort { dimension, comparator })
    }

    /// `@ApproxTopK(x..., init...)`, exactly. Unless it aggregates, its results may keep more than the top `k`.
    fn approximate_top_k(&mut self, comparator: Arc<Computation>) -> Result<Ids> {
        let site = self.site;
        let (name, config) = site.backend_config()?.ok_or_else(|| site.invalid("`mhlo.backend_config` is missing"))?;
        let config = site.within(name, config)?;
        let dimension = self.dimension(config.integer("reduction_dim")?)?;
        let declared = site.result(0)?.sizes.as_ref().and_then(|sizes| sizes.get(dimension));
        let kept = match (declared, site.result_dims(0).ok().and_then(|dims| dims.get(dimension).copied())) {
            (Some(&Size::Fixed(kept)), _) | (_, Some(kept)) => kept,
            _ => config.natural("top_k")?,
        };
        self.operands.truncate(self.operands.len() / 2);
        let sorted = self.apply_variadic(Op::Sort { dimension, comparator })?;
        if sorted.iter().any(|&x| self.array(x).is_none()) {
            return Err(site.invalid("it gives one result for each array"));
        }
        self.compose(|formula| sorted.iter().map(|&x| formula.term(x).slice_along(dimension, 0..kept).id).collect())
    }
}
