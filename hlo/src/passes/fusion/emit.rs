//! Rebuilding a computation with a `fusion` for each group.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::groups::{Group, in_memory, is_part};
use super::reasons::Reasons;
use super::role::{Role, Roles, destinations};
use super::stages::{Placement, Stages};
use crate::op::{Fusion, FusionKind};
use crate::passes::rewrite::{Ids, Renaming, control_callees, with_operands};
use crate::{Builder, Computation, Id, Op, Result};

struct Emitter<'a> {
    computation: &'a Computation,
    roles: &'a Roles,
    stages: &'a Stages,
    reasons: Option<Reasons<'a>>,
    builder: Builder,
    renaming: Renaming,
    /// Whether a group other than its maker needs each array.
    is_loaded: Vec<bool>,
}

pub(super) fn emit(
    computation: &Computation,
    roles: &Roles,
    stages: &Stages,
    groups: &[Group],
    reasons: Option<Reasons>,
    fuse: impl Fn(&Arc<Computation>) -> Result<Arc<Computation>>,
) -> Result<Arc<Computation>> {
    let (builder, renaming) = (Builder::new(computation.name()), Renaming::new(computation));
    let is_loaded = vec![false; computation.instructions().len()];
    let mut this = Emitter { computation, roles, stages, reasons, builder, renaming, is_loaded };
    for group in groups {
        let foreign = group.inputs.iter().map(|input| input.array).filter(|&array| !this.makes(group, array));
        let overwritten = this.overwritten(group).iter().map(|&array| in_memory(computation, stages, array));
        for array in foreign.chain(overwritten).collect::<Ids>() {
            this.is_loaded[array.index()] = true;
        }
    }
    this.is_loaded[in_memory(computation, stages, computation.root()).index()] = true;
    for &parameter in computation.parameters() {
        this.renaming.set(parameter, this.builder.push(computation[parameter].clone()));
    }
    for group in groups {
        let id = group.stages[0];
        match (roles.of(id), &computation[id].op) {
            (_, Op::Parameter { .. }) => {}
            (Role::Opaque, _) | (_, Op::Constant(_)) => this.opaque(id, &fuse)?,
            (Role::InPlace, _) => this.fusion(group, FusionKind::InPlace)?,
            (Role::Product, _) => this.fusion(group, FusionKind::Product)?,
            _ => this.fusion(group, FusionKind::Loop)?,
        }
    }
    let root = this.array(computation.root());
    this.builder.finish(root)
}

impl<'a> Emitter<'a> {
    /// The arrays that stand for the result of a stage or an opaque instruction.
    fn arrays(&self, id: Id) -> Ids {
        if self.computation[id].shape.as_array().is_some() {
            Ids::from_slice(&[id])
        } else {
            self.roles.users(id).into()
        }
    }

    fn makes(&self, group: &Group, array: Id) -> bool {
        let is_part = is_part(self.computation, self.roles, self.stages, array);
        group.stages.contains(if is_part { &self.computation[array].operands[0] } else { &array })
    }

    /// The arrays that an in-place group starts from.
    fn overwritten(&self, group: &Group) -> &'a [Id] {
        if self.roles.of(group.stages[0]) != Role::InPlace {
            return &[];
        }
        let chain = group.inlined.iter().copied().filter(|&id| self.roles.owner(id) == group.stages[0]);
        destinations(&self.computation[chain.min().unwrap_or(group.stages[0])])
    }

    /// The new name of an array in memory, which may be a reshape of one that is there already.
    fn array(&mut self, id: Id) -> Id {
        if !self.renaming.contains(id) {
            let source = self.renaming[in_memory(self.computation, self.stages, id)];
            self.renaming.set(id, self.builder.push(with_operands(&self.computation[id], Ids::from_slice(&[source]))));
        }
        self.renaming[id]
    }

    fn opaque(&mut self, id: Id, fuse: impl Fn(&Arc<Computation>) -> Result<Arc<Computation>>) -> Result<()> {
        let instruction = &self.computation[id];
        let operands = instruction.operands.iter().map(|&operand| self.array(operand)).collect();
        let mut copy = with_operands(instruction, operands);
        for callee in control_callees(&mut copy.op) {
            *callee = fuse(callee)?;
        }
        let new = self.builder.push(copy);
        self.rename(id, new);
        Ok(())
    }

    /// Makes `new` stand for `id`, and its parts for those of `id`.
    fn rename(&mut self, id: Id, new: Id) {
        self.renaming.set(id, new);
        for part in self.arrays(id).into_iter().filter(|&part| part != id) {
            self.renaming.set(part, self.builder.push(self.renaming.copy(&self.computation[part])));
        }
    }

    fn fusion(&mut self, group: &Group, kind: FusionKind) -> Result<()> {
        let computation = self.computation;
        let mut body = Builder::new("fused");
        let mut operands = Ids::new();
        // What is overwritten has parameters of its own, so that other reads of it show as a second operand.
        let mut overwritten = Ids::new();
        for &array in self.overwritten(group) {
            overwritten.push(body.parameter(computation[array].shape.clone())?);
            operands.push(self.array(array));
        }

        // A value that is both exposed and inlined appears twice.
        let inlined = group.inlined.iter().map(|&id| (id, false));
        let mut members: Vec<_> = inlined.chain(group.stages.iter().map(|&id| (id, true))).collect();
        members.sort_unstable();
        members.dedup();
        let mut inner = FxHashMap::default();
        let (mut stages, mut results, mut made) = (Vec::new(), Ids::new(), Ids::new());
        for (id, is_stage) in members {
            let is_writer = kind == FusionKind::InPlace && self.roles.owner(id) == group.stages[0];
            let mut sources = if is_writer { std::mem::take(&mut overwritten) } else { Ids::new() };
            for &operand in &computation[id].operands[sources.len()..] {
                if let std::collections::hash_map::Entry::Vacant(entry) = inner.entry(operand) {
                    entry.insert(body.parameter(computation[operand].shape.clone())?);
                    operands.push(self.array(operand));
                }
                sources.push(inner[&operand]);
            }
            let new = body.push(with_operands(&computation[id], sources));
            if !is_stage || self.stages.of(id) == Placement::Kept {
                inner.insert(id, new);
            }
            if !is_stage {
                continue;
            }
            stages.push(new);
            if kind == FusionKind::InPlace {
                (results, made) = (Ids::from_slice(&[new]), Ids::from_slice(&[id]));
                continue;
            }
            for array in self.arrays(id) {
                let mut part = new;
                if array != id {
                    part = body.push(with_operands(&computation[array], Ids::from_slice(&[new])));
                    inner.insert(array, part);
                }
                if self.is_loaded[array.index()] {
                    results.push(part);
                    made.push(array);
                }
            }
        }

        let location = &computation[made[made.len() - 1]].location;
        body.location = location.clone();
        self.builder.location = location.clone();
        let root = if let [only] = results[..] { only } else { body.add(Op::Tuple, &results)? };
        let notes = self.reasons.as_ref().map(|reasons| reasons.notes(&made)).unwrap_or_default();
        let fusion = Fusion { kind, body: body.finish(root)?, stages, rows: group.rows, notes };
        let new = self.builder.add(Op::Fusion(Arc::new(fusion)), &operands)?;
        if let [only] = made[..] {
            self.rename(only, new);
        } else {
            for (number, array) in made.into_iter().enumerate() {
                self.renaming.set(array, self.builder.add(Op::GetTupleElement(number), &[new])?);
            }
        }
        Ok(())
    }
}
