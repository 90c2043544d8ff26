//! Lists of attributes. A value stays text until something asks for it, and what nothing asks for is refused.

use std::cell::Cell;
use std::str::FromStr;

use super::{Scanner, Source};
use crate::text::spelling::{CHANNEL_PAIRS, PLACEMENT, PREFIX};
use crate::{Dims, Result};

/// The attributes that say nothing about the values that a program computes.
const HINTS: &[&str] = &[
    // Where and when things run.
    PLACEMENT,
    "allow_spmd_sharding_propagation_to_output",
    "allow_spmd_sharding_propagation_to_parameters",
    "async_execution_thread",
    "cross_program_prefetch_index",
    "domain",
    "execution_thread",
    "is_scheduled",
    "outer_dimension_partitions",
    "parameter_replication",
    "replica_count",
    "schedule",
    "sharding",
    // How arrays are stored and passed.
    "alias_passthrough_params",
    "api_version",
    "backend_config",
    "constrain_layout",
    "entry_computation_layout",
    "infeed_config",
    "operand_layout_constraints",
    "outfeed_config",
    "outfeed_shape",
    "output_to_operand_aliasing",
    // Promises, and leave to be less exact than xlift is.
    "indices_are_sorted",
    "inferred_dimension",
    "is_associative",
    "is_composite",
    "is_stable",
    "operand_precision",
    "result_accuracy",
    "unique_indices",
    // For people and their tools.
    "debug_attributes",
    "metadata",
    "origin",
    "origin_recovery_table",
    "statistics",
];

/// The attributes of a module, a computation or an instruction.
pub struct Attributes<'s> {
    source: &'s Source<'s>,
    /// What they belong to.
    owner: &'s str,
    /// Names and the text of their values.
    entries: Vec<(&'s str, &'s str)>,
    /// A bit for each entry that was asked for.
    asked: Cell<u64>,
}

impl<'s> Scanner<'s> {
    /// Attributes, each after a comma. The frontend attributes that matter are listed among the others.
    pub fn attributes(&mut self, owner: &'s str) -> Result<Attributes<'s>> {
        let mut attributes = Attributes { source: self.source, owner, entries: Vec::new(), asked: Cell::new(0) };
        while self.eat(",") {
            let name = self.name("an attribute")?;
            self.expect("=")?;
            if name != "frontend_attributes" {
                attributes.push(name, self.value()?)?;
                continue;
            }
            self.fields(|name, scanner| {
                let value = scanner.value()?;
                let kept = name.strip_prefix(PREFIX).or([CHANNEL_PAIRS, PLACEMENT].contains(&name).then_some(name));
                kept.map_or(Ok(()), |name| attributes.push(name, value))
            })?;
        }
        Ok(attributes)
    }
}

impl<'s> Attributes<'s> {
    fn push(&mut self, name: &'s str, value: &'s str) -> Result<()> {
        if self.entries.iter().any(|&(known, _)| known == name) {
            return Err(self.source.error(name, format!("the attribute `{name}` is given twice")));
        }
        if self.entries.len() == u64::BITS as usize {
            return Err(self.source.error(name, format!("there are more than {} attributes", u64::BITS)));
        }
        self.entries.push((name, value));
        Ok(())
    }

    /// Each name, with a scanner of its value. This does not count as asking.
    pub fn iter(&self) -> impl Iterator<Item = (&'s str, Scanner<'s>)> {
        self.entries.iter().map(|&(name, value)| (name, self.source.scan(value)))
    }

    /// The text of a value.
    pub fn raw(&self, name: &str) -> Option<&'s str> {
        let position = self.entries.iter().position(|&(known, _)| known == name)?;
        self.asked.update(|asked| asked | 1 << position);
        Some(self.entries[position].1)
    }

    /// What `read` makes of a whole value. Frontend attributes hold theirs in quotes.
    pub fn optional<T>(&self, name: &str, read: impl FnOnce(&mut Scanner<'s>) -> Result<T>) -> Result<Option<T>> {
        let unquoted = |raw: &'s str| raw.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(raw);
        self.raw(name).map(|raw| self.whole(name, unquoted(raw), read)).transpose()
    }

    /// A value that is a string.
    pub fn string<T>(&self, name: &str, read: impl FnOnce(&mut Scanner<'s>) -> Result<T>) -> Result<Option<T>> {
        self.raw(name).map(|raw| self.whole(name, raw, read)).transpose()
    }

    fn whole<T>(&self, name: &str, text: &'s str, read: impl FnOnce(&mut Scanner<'s>) -> Result<T>) -> Result<T> {
        let mut scanner = self.source.scan(text);
        let value = read(&mut scanner)?;
        if scanner.rest.is_empty() { Ok(value) } else { Err(scanner.expected(&format!("the end of `{name}`"))) }
    }

    pub fn required<T>(&self, name: &str, read: impl FnOnce(&mut Scanner<'s>) -> Result<T>) -> Result<T> {
        self.present(name, self.optional(name, read)?)
    }

    /// The value of an attribute that must be there.
    pub fn present<T>(&self, name: &str, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.source.error(self.owner, format!("`{}` needs the attribute `{name}`", self.owner)))
    }

    pub fn integer<T: FromStr>(&self, name: &str) -> Result<T> {
        self.required(name, Scanner::integer)
    }

    /// False if it is left out.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.optional(name, Scanner::boolean)?.unwrap_or_default())
    }

    /// Empty if it is left out.
    pub fn dims(&self, name: &str) -> Result<Dims> {
        Ok(self.optional(name, Scanner::numbers)?.unwrap_or_default())
    }

    /// The one entry of `dimensions`.
    pub fn dimension(&self) -> Result<usize> {
        self.required("dimensions", |scanner| {
            scanner.expect("{")?;
            let dimension = scanner.integer()?;
            scanner.expect("}").map(|()| dimension)
        })
    }

    pub fn ignore(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.raw(name));
    }

    /// Refuses the first attribute that was never asked for, unless it is only a hint.
    pub fn finish(&self) -> Result<()> {
        let is_unread = |position: usize, name| self.asked.get() >> position & 1 == 0 && !HINTS.contains(&name);
        match self.entries.iter().enumerate().find(|&(position, &(name, _))| is_unread(position, name)) {
            Some((_, (name, _))) => {
                let reason = format!("the attribute `{name}` of `{}` is unknown, and may change results", self.owner);
                Err(self.source.error(name, reason))
            }
            None => Ok(()),
        }
    }
}
