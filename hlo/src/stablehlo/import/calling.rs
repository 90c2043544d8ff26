//! Ops that call computations.

use std::sync::Arc;

use smallvec::smallvec;

use super::Importer;
use super::emitter::{Emitter, Ids};
use super::regions::{Body, Ending, Input, declared_inputs};
use super::site::Site;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Region;
use crate::{Computation, ElementType, Op, Result, Shape, composed};

impl Importer<'_> {
    /// Adds the instructions of any op, and returns its results.
    pub(super) fn lower(&mut self, out: &mut Emitter) -> Result<Ids> {
        use Opcode::*;
        let site = out.site;
        match site.opcode {
            Call | Composite => self.call(out),
            ManualComputation | AsyncStart => self.region_call(out),
            While => self.while_loop(out),
            If | Case => self.conditional(out),
            Scan => self.scan(out),
            Reduce | ReduceWindow | Scatter => {
                let [combiner] = self.scalar_regions(out, ["combiner"])?;
                out.combining_op(combiner)
            }
            SelectAndScatter => {
                let [select, scatter] = self.scalar_regions(out, ["select", "scatter"])?;
                out.select_and_scatter(select, scatter)
            }
            Sort | ApproxTopK => {
                let [comparator] = self.scalar_regions(out, ["comparator"])?;
                if site.opcode == Sort { out.sort(comparator) } else { out.approximate_top_k(comparator) }
            }
            Map => {
                let [function] = self.scalar_regions(out, ["function"])?;
                if !site.dims("dimensions")?.into_iter().eq(0..out.operand(0)?.rank()) {
                    return Err(site.malformed("dimensions", "every dimension, in order"));
                }
                Ok(smallvec![out.build(|builder, operands| composed::map(builder, &function, operands))?])
            }
            AllReduce | ReduceScatter | CollectiveReduce => {
                let [combiner] = self.scalar_regions(out, ["combiner"])?;
                out.folding_exchange(combiner, self.members.replicas)
            }
            ReplicaId | PartitionId | AllGather | AllToAll | CollectiveBroadcast | CollectivePermute
            | CrossReplicaSum | Send | Recv | Infeed | Outfeed => {
                site.regions::<0>().and_then(|_| out.exchange(self.members.replicas))
            }
            _ => site.regions::<0>().and_then(|_| out.flat_op()),
        }
    }

    /// What a region is told of the operands that its arguments stand for. Only those that `is_constant` accepts, by
    /// position, have the same value whenever it runs.
    fn inputs(&self, out: &mut Emitter, region: &Region, is_constant: impl Fn(usize) -> bool) -> Result<Vec<Input>> {
        let input = |position: usize| {
            let is_wanted = region.arguments.get(position).is_some_and(|(value, _)| self.shape_values.contains(value));
            let id = out.operands[position];
            let value = if is_wanted && is_constant(position) { out.scope.fold(id)? } else { None };
            Ok(Input { shape: out.scope.builder[id].shape.clone(), value })
        };
        (0..out.site.op.operands.len()).map(input).collect()
    }

    #[inline(never)]
    fn call(&mut self, out: &mut Emitter) -> Result<Ids> {
        let site = out.site;
        let function = self.members.function(site, site.callee()?)?;
        let [body] = function.regions()?;
        let inputs = self.inputs(out, body, |_| true)?;
        let callee = self.function(site, function, inputs)?;
        let results = out.apply_variadic(Op::Call(callee.computation.clone()))?;
        callee.with_constants(out, results)
    }

    /// An op that runs its region once, on its operands or on the values around it.
    #[inline(never)]
    fn region_call(&mut self, out: &mut Emitter) -> Result<Ids> {
        let site = out.site;
        let [region] = site.regions()?;
        let mut inputs = self.inputs(out, region, |_| true)?;
        if region.arguments.is_empty() {
            inputs.clear();
            out.operands.clear();
        }
        let name = if site.opcode == Opcode::AsyncStart { "async" } else { "manual" };
        let [body] = self.regions(out, [(name, inputs, Ending::Value)])?;
        let results = out.apply_variadic(Op::Call(body.computation.clone()))?;
        body.with_constants(out, results)
    }

    #[inline(never)]
    fn while_loop(&mut self, out: &mut Emitter) -> Result<Ids> {
        let ([condition, body], initial) = (out.site.regions()?, out.operands.clone());
        let is_unchanged = |position: usize| {
            let next = body.operations.last().and_then(|end| end.operands.get(position));
            body.arguments.get(position).is_some_and(|(current, _)| Some(current) == next)
        };
        let roles = [
            ("condition", self.inputs(out, condition, is_unchanged)?, Ending::Value),
            ("body", self.inputs(out, body, is_unchanged)?, Ending::LoopState),
        ];
        let [condition, body] = self.regions(out, roles)?.map(|body| body.computation);
        let mut state = out.apply_unpacked(Op::While { condition, body })?;
        state.truncate(initial.len());
        for (position, value) in out.site.op.results.clone().enumerate().take(initial.len()) {
            if self.shape_values.contains(&value) && is_unchanged(position) {
                state[position] = initial[position];
            }
        }
        Ok(state)
    }

    #[inline(never)]
    fn conditional(&mut self, out: &mut Emitter) -> Result<Ids> {
        let (site, [mut index]) = (out.site, out.exactly()?);
        let mut order: Vec<_> = (0..site.op.regions.len()).collect();
        if site.opcode == Opcode::If {
            site.regions::<2>()?;
            if out.operand(0)?.element != ElementType::Pred {
                return Err(site.invalid("its condition must be a tensor<i1>"));
            }
            index = out.convert(index, ElementType::S32)?;
            order.reverse();
        }
        // The other branches may be for other platforms, or for other shapes.
        if let Some(known) = out.scope.fold(index)?.filter(|known| known.shape().rank() == 0)
            && let Ok(&[chosen]) = known.as_slice::<i32>()
            && let Some(&branch) = order.get(chosen as u32 as usize).or(order.last())
        {
            return self.inline(out, &site.op.regions[branch]);
        }
        out.operands = smallvec![index];
        let closures = self.close(out, false)?;
        let import = |branch: usize| self.computation(site, "branch", &closures[branch], &[], Ending::Tuple);
        let branches = order.into_iter().map(import).map(|body| Ok(body?.computation)).collect::<Result<_>>()?;
        out.apply_unpacked(Op::Conditional(branches))
    }

    /// `chlo.scan`. The values that its body takes from outside go along as carries.
    #[inline(never)]
    fn scan(&mut self, out: &mut Emitter) -> Result<Ids> {
        let site = out.site;
        let ([region], dimension) = (site.regions()?, site.natural("dimension")?);
        let count = match site.dims("operandSegmentSizes")?[..] {
            [inputs, carries] if inputs + carries == out.operands.len() => inputs,
            _ => return Err(site.malformed("operandSegmentSizes", "the numbers of its inputs and carries")),
        };
        let mut inputs = self.inputs(out, region, |_| false)?;
        for Input { shape, .. } in &mut inputs[..count] {
            match shape {
                Shape::Array(array) if dimension < array.rank() => drop(array.dims.remove(dimension)),
                _ => return Err(site.invalid(format!("{shape} has no dimension {dimension}"))),
            }
        }
        let (length, is_reversed) = (site.optional("scan_dim_size", Site::natural)?, site.flag("is_reverse")?);
        let [body] = self.regions(out, [("step", inputs, Ending::LoopState)])?;
        let passed = out.operands.len() - site.op.operands.len();
        let results = out.build(|builder, operands| {
            composed::scan(
                builder,
                &body.computation,
                &operands[..count],
                &operands[count..],
                dimension,
                length,
                is_reversed,
            )
        })?;
        Ok(results[..results.len() - passed].into())
    }

    /// Imports an op's regions, and appends the outside values that they take to its operands.
    fn regions<const N: usize>(
        &mut self,
        out: &mut Emitter,
        roles: [(&str, Vec<Input>, Ending); N],
    ) -> Result<[Body; N]> {
        out.site.regions::<N>()?;
        let closures = self.close(out, false)?;
        let import = |(closure, (name, inputs, ending)): (_, (_, Vec<_>, _))| {
            self.computation(out.site, name, closure, &inputs, ending)
        };
        let bodies: Vec<_> = closures.iter().zip(roles).map(import).collect::<Result<_>>()?;
        Ok(std::array::from_fn(|index| bodies[index].clone()))
    }

    /// The computations that run once for each element, and so take no extra operands. A custom call names its own.
    #[inline(never)]
    fn scalar_regions<const N: usize>(&mut self, out: &mut Emitter, names: [&str; N]) -> Result<[Arc<Computation>; N]> {
        let (site, count) = (out.site, out.operands.len());
        let mut bodies = Vec::new();
        if site.op.opcode == Opcode::CustomCall {
            for name in site.symbols("called_computations", site.items("called_computations")?)? {
                let function = self.members.function(site, name)?;
                let [body] = function.regions()?;
                bodies.push(self.function(site, function, declared_inputs(function, body)?)?.computation);
            }
            return bodies.try_into().map_err(|_| site.malformed("called_computations", "one function"));
        }
        let (regions, closures) = (site.regions::<N>()?, self.close(out, true)?);
        if out.operands.len() > count {
            let what = format!("use of an outside value, other than a constant, in the region of `{}`", site.op.name);
            return Err(site.unsupported(what));
        }
        for ((closure, region), name) in closures.iter().zip(regions).zip(names) {
            bodies.push(
                self.computation(site, name, closure, &declared_inputs(site, region)?, Ending::Value)?.computation,
            );
        }
        Ok(std::array::from_fn(|index| bodies[index].clone()))
    }
}
