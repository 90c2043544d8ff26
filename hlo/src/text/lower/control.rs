//! Calls, loops and branches. XLA passes each of the last two one value, where ours take any number.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::frame::{Frame, Ids, exactly};
use super::site::Site;
use crate::composed;
use crate::op::{Fusion, FusionKind};
use crate::text::parse::Scanner;
use crate::text::spelling::{self, FUSION_KINDS};
use crate::{Builder, Computation, ElementType, Id, Op, Result, Shape};

impl Frame<'_, '_> {
    pub fn while_loop(&mut self, site: &Site) -> Result<Id> {
        let [state] = exactly(site, &site.node.operands)?;
        let state = self.parts(state)?;
        let (condition, body) = (site.callee("condition")?, self.returning_tuple(site.callee("body")?)?);
        let end = self.add(Op::While { condition, body }, &state)?;
        self.as_declared(site, end)
    }

    pub fn conditional(&mut self, site: &Site) -> Result<Id> {
        let (&index, passed) = site.node.operands.split_first().ok_or_else(|| site.invalid("it needs an index"))?;
        let (mut index, mut passed) = (self.value(index)?, passed.to_vec());
        let branches = if self.array(site, &[index], 0)?.element == ElementType::Pred {
            index = self.add(Op::Convert(ElementType::S32), &[index])?;
            passed.reverse();
            vec![site.callee("false_computation")?, site.callee("true_computation")?]
        } else {
            site.callees("branch_computations")?
        };
        if branches.len() != passed.len() || branches.is_empty() {
            return Err(site.invalid("it needs one operand for each of its branches, and at least one"));
        }

        let mut parts = IndexMap::<usize, Ids, FxBuildHasher>::default();
        for &operand in &passed {
            if !parts.contains_key(&operand) {
                let own = self.parts(operand)?;
                site.expand(branches.len().saturating_mul(own.len()), "arguments of branches")?;
                parts.insert(operand, own);
            }
        }
        // Each of our branches takes the arguments of all.
        let all: IndexSet<Id, FxBuildHasher> = parts.values().flatten().copied().collect();
        let is_shared = parts.len() == 1;
        let arguments = if is_shared { parts[0].clone() } else { all.iter().copied().collect() };
        let shapes: Vec<_> = arguments.iter().map(|&id| self.builder[id].shape.clone()).collect();
        let adapt = |(branch, operand): (&Arc<Computation>, &usize)| match branch.result_shape() {
            Shape::Tuple(_) if is_shared => Ok(branch.clone()),
            _ if is_shared => self.adapter(branch, &shapes, 0..shapes.len()),
            _ => self.adapter(branch, &shapes, parts[operand].iter().filter_map(|id| all.get_index_of(id))),
        };
        let branches = branches.iter().zip(&passed).map(adapt).collect::<Result<_>>()?;
        let result = self.add(Op::Conditional(branches), &[&[index], &arguments[..]].concat())?;
        self.as_declared(site, result)
    }

    pub fn scan(&mut self, site: &Site, operands: &[Id]) -> Result<Id> {
        let (attributes, body) = (site.attributes, self.returning_tuple(site.callee("to_apply")?)?);
        let count = operands.len().checked_sub(attributes.integer("num_carries")?);
        let (inputs, carries) = operands.split_at(count.ok_or_else(|| site.invalid("it lacks some of its carries"))?);
        let (dimension, is_reversed) = (attributes.dimension()?, attributes.flag("is_reverse")?);
        let length = if inputs.is_empty() { site.array_at(0)?.dims.get(dimension).copied() } else { None };
        let results = composed::scan(&mut self.builder, &body, inputs, carries, dimension, length, is_reversed)?;
        self.results(site, &results)
    }

    /// The parts of a node's result if that is a tuple, or else the result alone.
    fn parts(&mut self, index: usize) -> Result<Ids> {
        if self.is_folded[index] {
            return self.values(&self.body.nodes[index].operands);
        }
        let id = self.value(index)?;
        match &self.builder[id].shape {
            _ if self.builder[id].op == Op::Tuple => Ok(self.builder[id].operands.clone()),
            Shape::Tuple(parts) => (0..parts.len()).map(|part| self.add(Op::GetTupleElement(part), &[id])).collect(),
            _ => Ok(Ids::from_slice(&[id])),
        }
    }

    /// Undoes the tuple that an [`adapter`](Self::adapter) puts around a bare result.
    fn as_declared(&mut self, site: &Site, tuple: Id) -> Result<Id> {
        let is_wrapped = !matches!(site.shape, Shape::Tuple(_)) && self.builder[tuple].shape.parts().len() == 1;
        if is_wrapped { self.add(Op::GetTupleElement(0), &[tuple]) } else { Ok(tuple) }
    }

    fn returning_tuple(&self, callee: Arc<Computation>) -> Result<Arc<Computation>> {
        if matches!(callee.result_shape(), Shape::Tuple(_)) {
            return Ok(callee);
        }
        let shapes: Vec<_> = callee.parameters().iter().map(|&id| callee[id].shape.clone()).collect();
        self.adapter(&callee, &shapes, 0..shapes.len())
    }

    /// A computation that takes these shapes, passes some of them to `callee`, and returns its result as a tuple.
    fn adapter(
        &self,
        callee: &Arc<Computation>,
        shapes: &[Shape],
        passed: impl Iterator<Item = usize>,
    ) -> Result<Arc<Computation>> {
        let mut builder = Builder::new(callee.name());
        builder.location = self.builder.location.clone();
        let parameters = shapes.iter().map(|shape| builder.parameter(shape.clone())).collect::<Result<Ids>>()?;
        let mut root = builder.add(Op::Call(callee.clone()), &passed.map(|at| parameters[at]).collect::<Ids>())?;
        if !matches!(callee.result_shape(), Shape::Tuple(_)) {
            root = builder.add(Op::Tuple, &[root])?;
        }
        builder.finish(root)
    }
}

/// One of our own fusions, or else a plain call. The passes inline both, so neither is trusted to fit a backend.
pub fn fusion(site: &Site) -> Result<Op> {
    let body = site.callee("calls")?;
    site.attributes.ignore(&["kind"]);
    let is_ours = site.attributes.raw("backend_config").is_some_and(|config| {
        FUSION_KINDS.iter().any(|&kind| config.starts_with(&format!(r#"{{"kind":"{}""#, spelling::fusion_kind(kind))))
    });
    if !is_ours {
        return Ok(Op::Call(body));
    }
    let (kind, rows, stages) = site.attributes.required("backend_config", fusion_settings)?;
    Ok(Op::Fusion(Arc::new(Fusion { kind, body, stages, rows, notes: Default::default() })))
}

fn fusion_settings(scanner: &mut Scanner) -> Result<(FusionKind, usize, Vec<Id>)> {
    scanner.expect(r#"{"kind":""#)?;
    let kind = scanner.choice(&FUSION_KINDS, spelling::fusion_kind)?;
    ["\"", ",", r#""rows""#, ":"].into_iter().try_for_each(|token| scanner.expect(token))?;
    let rows = scanner.integer()?;
    [",", r#""stages""#, ":"].into_iter().try_for_each(|token| scanner.expect(token))?;
    let stages = scanner.list(["[", "]"], |scanner| Ok(Id::new(scanner.integer::<u32>()? as usize)))?;
    scanner.expect("}").map(|()| (kind, rows, stages))
}
