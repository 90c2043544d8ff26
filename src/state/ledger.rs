//! What a graph knows of its variables, and how they become the parameters and results of a module.

use std::collections::HashMap;
use std::sync::Arc;

use super::status::{Site, Status};
use super::{Lease, Variable};
use crate::tensor::Cell;
use crate::{Alias, ArrayShape, Backend, Buffer, ElementType, Error, Graph, Module, Result, Tensor};

/// The state of a graph.
#[derive(Default)]
pub(crate) struct Ledger {
    /// That of the function being written.
    pub(super) backend: Option<Arc<dyn Backend>>,
    pub(super) entries: Vec<Entry>,
    /// The entry of each variable, by its address.
    pub(super) known: HashMap<usize, usize>,
    /// The entry of each temporary that has not been destroyed.
    pub(super) temporaries: HashMap<String, usize>,
    pub(super) status: Option<Status>,
    pub(super) sites: Vec<Site>,
    pub(super) uses_feeds: bool,
    /// Whether feed ops, and then loops, go through a [session](super::Session).
    pub(super) guards_feeds: bool,
    pub(super) guards_loops: bool,
}

/// A variable or a temporary.
#[derive(Clone)]
pub(super) struct Entry {
    pub variable: Option<Variable>,
    /// For errors.
    pub name: String,
    /// The shape that it has when a run starts, if it has a value.
    pub incoming: Option<ArrayShape>,
    /// One for each shape that it has during a run, in order. The last that is set is its value.
    pub versions: Vec<Version>,
    /// Whether the last is set unless an op has failed.
    pub is_surely_set: bool,
    pub is_written: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Version {
    pub value: Cell,
    pub is_set: Cell,
}

/// How to run a module that uses variables. Those with a value are its last parameters. After its own results come the
/// versions of those that it writes, and then perhaps a report: the status, and whether each version is set.
pub(crate) struct Contract {
    pub variables: Vec<Variable>,
    uses: Vec<Use>,
    sites: Vec<Site>,
    results: usize,
    has_report: bool,
    pub needs_session: bool,
    pub guards_feeds: bool,
}

struct Use {
    incoming: Option<ArrayShape>,
    /// None if it is only read.
    versions: usize,
}

impl Ledger {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend: Some(backend), ..Self::default() }
    }

    pub fn needs_a_function(&self) -> bool {
        self.status.is_some() || self.variables().next().is_some()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.entries.iter().filter_map(|entry| entry.variable.as_ref())
    }

    /// The ledger to write the function again with, if this one shows that it needs a session.
    pub fn guarded(&self, can_be_cancelled: bool) -> Option<Self> {
        let guards_feeds = self.uses_feeds && self.needs_a_function();
        let writes = self.entries.iter().any(|entry| entry.is_written && entry.variable.is_some());
        let guards_loops = can_be_cancelled && (writes || guards_feeds);
        (guards_feeds || guards_loops).then(|| Self {
            backend: self.backend.clone(),
            guards_feeds,
            guards_loops,
            ..Self::default()
        })
    }
}

impl Graph {
    /// Ends the graph of a function with this many arguments.
    pub(crate) fn finish_function(&self, arguments: usize, results: &[Tensor]) -> Result<(Module, Contract)> {
        let Ledger { entries, status, sites, guards_feeds, guards_loops, .. } = self.ledger.take();
        let (mut outputs, mut flags, mut aliases) = (results.to_vec(), Vec::new(), Vec::new());
        let (mut variables, mut uses, mut parameter) = (Vec::new(), Vec::new(), arguments);
        for Entry { variable, incoming, versions, is_written, .. } in entries {
            let Some(variable) = variable else { continue };
            let versions = if is_written || guards_feeds { &versions[..] } else { &[] };
            aliases.extend(incoming.as_ref().and(versions.first()).map(|_| Alias { parameter, result: outputs.len() }));
            parameter += usize::from(incoming.is_some());
            outputs.extend(versions.iter().map(|version| self.get(version.value)));
            flags.extend(versions.iter().map(|version| version.is_set));
            variables.push(variable);
            uses.push(Use { incoming, versions: versions.len() });
        }
        let has_report = status.is_some() || uses.iter().any(|it| it.versions > usize::from(it.incoming.is_some()));
        if has_report {
            let status = status.map_or([self.scalar(0i64); 3], |cells| cells.map(|cell| self.get(cell)));
            let flags = flags.into_iter().map(|flag| self.get(flag).cast(ElementType::S64));
            outputs.push(self.stack(&status.into_iter().chain(flags).collect::<Vec<_>>(), 0));
        }
        let module = Module { aliases, ..Module::new(self.finish(&outputs)?) };
        let needs_session = guards_feeds || guards_loops;
        Ok((
            module,
            Contract { variables, uses, sites, results: results.len(), has_report, needs_session, guards_feeds },
        ))
    }
}

impl Contract {
    /// Whether the variables had the shapes that the module is for, when last seen.
    pub fn may_fit(&self) -> bool {
        self.variables.iter().zip(&self.uses).all(|(variable, it)| variable.held_shape() == it.incoming)
    }

    /// Lets go of the variables that a run only reads, and says whether all have the shapes that the module is for.
    pub fn prepare(&self, lease: &mut Lease) -> bool {
        self.uses.iter().enumerate().filter(|(_, it)| it.versions == 0).for_each(|(number, _)| lease.share(number));
        lease.values.iter().zip(&self.uses).all(|(value, it)| value.as_ref().map(Buffer::shape) == it.incoming.as_ref())
    }

    /// Gives the variables their new values, and returns the function's own results or its first failure. A failure of
    /// the host has no error here.
    pub fn settle(
        &self,
        mut results: Vec<Buffer>,
        values: &mut [Option<Buffer>],
    ) -> Result<Result<Vec<Buffer>, Option<Error>>> {
        let report = results.pop_if(|_| self.has_report).map(|report| report.to_vec::<i64>()).transpose()?;
        let (status, flags) = report.as_deref().map_or((&[0; 3][..], &[][..]), |report| report.split_at(3));
        let mut versions = results.drain(self.results..).zip(flags.iter().chain(std::iter::repeat(&1)));
        for (value, it) in values.iter_mut().zip(&self.uses).filter(|(_, it)| it.versions > 0) {
            *value =
                versions.by_ref().take(it.versions).filter(|(_, is_set)| **is_set != 0).last().map(|(value, _)| value);
        }
        drop(versions);
        Ok(match (status[0] as usize).checked_sub(1) {
            None => Ok(results),
            Some(site) => Err(self.sites[site].error(status[1], status[2])),
        })
    }
}
