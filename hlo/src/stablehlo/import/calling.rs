//! Ops that call computations. The importer recurses through these functions, so they keep their frames small.

use std::sync::Arc;

use super::Importer;
use super::emitter::{Emitter, Ids};
use super::regions::{Body, Closure, Ending, Input, declared_inputs};
use super::site::Site;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Region;
use crate::{ArrayShape, Computation, ElementType, Op, Result, Shape, composed};

impl<'p> Importer<'p> {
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
            Reduce | ReduceWindow | Scatter | SelectAndScatter | Sort | ApproxTopK | Map | AllReduce
            | ReduceScatter | CollectiveReduce => {
                let is_custom = site.op.opcode == CustomCall;
                let functions = if is_custom { self.called_computations(site) } else { self.scalar_regions(out) };
                functions.and_then(|functions| out.applying_op(functions, self.members.replicas))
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
        let (site, order) = (out.site, out.branch_order()?);
        // The other branches may be for other platforms, or for other shapes.
        if let Some(branch) = out.known_branch(&order)? {
            return self.inline(out, &site.op.regions[branch]);
        }
        let (closures, mut branches) = (self.close(out, false)?, Vec::new());
        for branch in order {
            branches.push(self.computation(site, "branch", &closures[branch], &[], Ending::Tuple)?.computation);
        }
        out.apply_unpacked(Op::Conditional(branches))
    }

    /// `chlo.scan`. The values that its body takes from outside go along as carries.
    #[inline(never)]
    fn scan(&mut self, out: &mut Emitter) -> Result<Ids> {
        let mut inputs = out.site.regions().and_then(|[region]| self.inputs(out, region, |_| false))?;
        let count = out.slice_scanned(&mut inputs)?;
        self.regions(out, [("step", inputs, Ending::LoopState)]).and_then(|[body]| out.scan(&body.computation, count))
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

    /// The computations of regions that run once for each element, and so take no extra operands.
    #[inline(never)]
    fn scalar_regions(&mut self, out: &mut Emitter) -> Result<Vec<Arc<Computation>>> {
        let (site, mut functions) = (out.site, Vec::new());
        for (closure, name, inputs) in self.scalar_closures(out)? {
            functions.push(self.computation(site, name, &closure, &inputs, Ending::Value)?.computation);
        }
        Ok(functions)
    }

    #[inline(never)]
    fn scalar_closures<'a>(&self, out: &mut Emitter<'a>) -> Result<Vec<(Closure<'a>, &'static str, Vec<Input>)>> {
        let (site, count) = (out.site, out.operands.len());
        let names: &[_] = match site.opcode {
            Opcode::SelectAndScatter => site.regions::<2>().map(|_| &["select", "scatter"])?,
            Opcode::Sort => site.regions::<1>().map(|_| &["comparator"])?,
            Opcode::Map => site.regions::<1>().map(|_| &["function"])?,
            _ => site.regions::<1>().map(|_| &["combiner"])?,
        };
        let closures = self.close(out, true)?;
        if out.operands.len() > count {
            let what = format!("use of an outside value, other than a constant, in the region of `{}`", site.op.name);
            return Err(site.unsupported(what));
        }
        let parts = closures.into_iter().zip(names).zip(&site.op.regions);
        parts.map(|((closure, &name), region)| Ok((closure, name, declared_inputs(site, region)?))).collect()
    }

    /// The function that a custom call names in place of a region.
    #[inline(never)]
    fn called_computations(&mut self, site: Site) -> Result<Vec<Arc<Computation>>> {
        let (function, inputs) = self.called_function(site)?;
        self.function(site, function, inputs).map(|body| vec![body.computation])
    }

    #[inline(never)]
    fn called_function(&self, site: Site) -> Result<(Site<'p>, Vec<Input>)> {
        let [name] = site.symbols("called_computations", site.items("called_computations")?)?[..] else {
            return Err(site.malformed("called_computations", "one function"));
        };
        let function = self.members.function(site, name)?;
        function.regions().and_then(|[body]| Ok((function, declared_inputs(function, body)?)))
    }
}

impl Emitter<'_> {
    /// The regions of an `if` or a `case`, in the order of the `s32` index that its operand becomes.
    #[inline(never)]
    fn branch_order(&mut self) -> Result<Vec<usize>> {
        let (site, [selector]) = (self.site, self.exactly()?);
        if site.opcode == Opcode::Case {
            return Ok((0..site.op.regions.len()).collect());
        }
        site.regions::<2>()?;
        if self.operand(0)?.element != ElementType::Pred {
            return Err(site.invalid("its condition must be a tensor<i1>"));
        }
        self.operands[0] = self.convert(selector, ElementType::S32)?;
        Ok(vec![1, 0])
    }

    /// The region that runs, if the index folds.
    #[inline(never)]
    fn known_branch(&mut self, order: &[usize]) -> Result<Option<usize>> {
        let index =
            self.scope.fold(self.operands[0])?.filter(|index| *index.shape() == ArrayShape::scalar(ElementType::S32));
        Ok(index.and_then(|index| order.get(index.bits(0) as usize).or(order.last()).copied()))
    }

    /// Takes the scanned dimension out of the inputs that have it, and returns their number.
    #[inline(never)]
    fn slice_scanned(&self, inputs: &mut [Input]) -> Result<usize> {
        let (site, dimension) = (self.site, self.site.natural("dimension")?);
        let count = match site.dims("operandSegmentSizes")?[..] {
            [scanned, carries] if scanned + carries == inputs.len() => scanned,
            _ => return Err(site.malformed("operandSegmentSizes", "the numbers of its inputs and carries")),
        };
        for Input { shape, .. } in &mut inputs[..count] {
            match shape {
                Shape::Array(array) if dimension < array.rank() => drop(array.dims.remove(dimension)),
                _ => return Err(site.invalid(format!("{shape} has no dimension {dimension}"))),
            }
        }
        Ok(count)
    }

    #[inline(never)]
    fn scan(&mut self, body: &Arc<Computation>, count: usize) -> Result<Ids> {
        let (site, passed) = (self.site, self.operands.len() - self.site.op.operands.len());
        let (dimension, length) = (site.natural("dimension")?, site.optional("scan_dim_size", Site::natural)?);
        let results = self.build(|builder, operands| {
            let (inputs, carries) = operands.split_at(count);
            composed::scan(builder, body, inputs, carries, dimension, length, site.flag("is_reverse")?)
        })?;
        Ok(results[..results.len() - passed].into())
    }
}
