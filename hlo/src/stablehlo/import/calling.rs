//! Ops that call computations.

use std::sync::Arc;

use super::emitter::{Emitter, Ids};
use super::regions::Ending;
use super::site::Site;
use super::{Importer, settings};
use crate::stablehlo::opcode::Opcode;
use crate::{Builder, Computation, ElementType, Id, Op, Result, Shape};

impl<'p> Importer<'p> {
    /// Adds the instructions of any op, and returns its results.
    pub(super) fn lower(&mut self, out: &mut Emitter<'_, 'p>, operands: Ids) -> Result<Ids> {
        let site = out.site;
        match site.op.opcode {
            Opcode::Call | Opcode::Composite => {
                let name = site.string(if site.op.opcode == Opcode::Call { "callee" } else { "decomposition" })?;
                let callee = self.function(site, name)?;
                out.add_variadic(Op::Call(callee), &operands)
            }
            Opcode::ManualComputation => {
                let ([body], passed) = self.regions(out, [("manual", Ending::Value)])?;
                out.add_variadic(Op::Call(body), &[&*operands, &passed].concat())
            }
            Opcode::While => {
                let ([condition, body], passed) =
                    self.regions(out, [("condition", Ending::Value), ("body", Ending::LoopState)])?;
                let mut state = out.add_unpacked(Op::While { condition, body }, &[&*operands, &passed].concat())?;
                state.truncate(operands.len());
                Ok(state)
            }
            Opcode::If | Opcode::Case => self.conditional(out, operands),
            Opcode::Reduce | Opcode::ReduceWindow | Opcode::Scatter => {
                let [combiner] = self.scalar_regions(out, ["combiner"])?;
                out.combining_op(combiner, operands)
            }
            Opcode::SelectAndScatter => {
                let [select, scatter] = self.scalar_regions(out, ["select", "scatter"])?;
                out.select_and_scatter(select, scatter, operands)
            }
            Opcode::Sort => {
                let [comparator] = self.scalar_regions(out, ["comparator"])?;
                out.sort(comparator, operands)
            }
            _ => site.regions::<0>().and_then(|_| out.flat_op(operands)),
        }
    }

    /// The computations of an op's regions, and the extra operands that they take.
    fn regions<const N: usize>(
        &mut self,
        out: &Emitter<'_, 'p>,
        roles: [(&str, Ending); N],
    ) -> Result<([Arc<Computation>; N], Ids)> {
        out.site.regions::<N>()?;
        let (closures, passed) = self.close(out);
        let import = |(closure, (name, ending))| self.computation(out.site, name, closure, ending);
        let computations: Vec<_> = closures.into_iter().zip(roles).map(import).collect::<Result<_>>()?;
        Ok((std::array::from_fn(|index| computations[index].clone()), passed))
    }

    /// The computations of regions that run once for each element, and so take no extra operands.
    fn scalar_regions<const N: usize>(
        &mut self,
        out: &Emitter<'_, 'p>,
        names: [&str; N],
    ) -> Result<[Arc<Computation>; N]> {
        let (computations, passed) = self.regions(out, names.map(|name| (name, Ending::Value)))?;
        if !passed.is_empty() {
            let what =
                format!("use of an outside value, other than a constant, in the region of `{}`", out.site.op.name);
            return Err(out.site.unsupported(what));
        }
        Ok(computations)
    }

    fn conditional(&mut self, out: &mut Emitter<'_, 'p>, operands: Ids) -> Result<Ids> {
        let site = out.site;
        let &[mut index] = &*operands else { return Err(site.invalid("it takes one operand")) };
        let (mut closures, passed) = self.close(out);
        if site.op.opcode == Opcode::If {
            site.regions::<2>()?;
            if site.operand(0)?.element != ElementType::Pred {
                return Err(site.invalid("its condition must be a tensor<i1>"));
            }
            index = out.convert(index, ElementType::S32)?;
            closures.reverse();
        }
        let branches = closures.into_iter().map(|closure| self.computation(site, "branch", closure, Ending::Tuple));
        let branches = branches.collect::<Result<_>>()?;
        out.add_unpacked(Op::Conditional(branches), &[&[index], &*passed].concat())
    }
}

impl Emitter<'_, '_> {
    /// Widens `x` to the type of a combiner's parameter, as StableHLO does within one family of types. Inference
    /// refuses any other mismatch.
    fn promote(&mut self, x: Id, combiner: &Computation, parameter: usize) -> Result<Id> {
        let parameter = combiner.parameters().get(parameter).and_then(|&id| combiner[id].shape.as_array());
        let Some((from, to)) = self.array(x).zip(parameter).map(|(from, to)| (from.element, to.element)) else {
            return Ok(x);
        };
        let same_family = (from.is_float(), from.is_integer()) == (to.is_float(), to.is_integer());
        if same_family && from.bits() <= to.bits() { self.convert(x, to) } else { Ok(x) }
    }

    /// A `reduce`, `reduce_window` or `scatter`: its first and last operands are arrays that the combiner meets.
    fn combining_op(&mut self, combiner: Arc<Computation>, mut operands: Ids) -> Result<Ids> {
        let (site, count) = (self.site, operands.len() / 2);
        for parameter in 0..count {
            for position in [parameter, operands.len() - count + parameter] {
                operands[position] = self.promote(operands[position], &combiner, parameter)?;
            }
        }
        let op = match site.op.opcode {
            Opcode::Scatter => Op::Scatter { dimensions: settings::scatter(site)?, combiner },
            Opcode::ReduceWindow => Op::ReduceWindow { window: settings::pooling_window(site)?, combiner },
            _ => {
                let mut dimensions = site.dims("dimensions")?;
                dimensions.sort_unstable();
                Op::Reduce { dimensions, combiner }
            }
        };
        self.add_variadic(op, &operands)
    }

    fn select_and_scatter(
        &mut self,
        mut select: Arc<Computation>,
        scatter: Arc<Computation>,
        operands: Ids,
    ) -> Result<Ids> {
        let site = self.site;
        let narrow = site.operand(0)?.element;
        let promoted: Ids = operands.iter().map(|&x| self.promote(x, &scatter, 0)).collect::<Result<_>>()?;
        if let Some(wide) = self.array(promoted[0]).map(|x| x.element).filter(|&element| element != narrow) {
            // HLO has one type for both computations, so `select` gets its arguments narrowed back.
            let mut builder = Builder::new(select.name());
            let mut inner = Emitter::new(&mut builder, site);
            let mut argument = |number| {
                let parameter = inner.parameter(number, Shape::array(wide, &[]))?;
                inner.convert(parameter, narrow)
            };
            let arguments = [argument(0)?, argument(1)?];
            let root = inner.add(Op::Call(select), &arguments)?;
            select = builder.finish(root)?;
        }
        self.add_variadic(Op::SelectAndScatter { window: settings::pooling_window(site)?, select, scatter }, &promoted)
    }

    fn sort(&mut self, comparator: Arc<Computation>, operands: Ids) -> Result<Ids> {
        let site = self.site;
        let dimension = site.optional("dimension", Site::integer)?.unwrap_or(-1);
        let from_start = if dimension < 0 { dimension + site.operand(0)?.rank() as i64 } else { dimension };
        let dimension =
            from_start.try_into().map_err(|_| site.invalid(format!("there is no dimension {dimension}")))?;
        self.add_variadic(Op::Sort { dimension, comparator }, &operands)
    }
}
