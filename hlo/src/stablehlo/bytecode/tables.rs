//! The sections of a file, split into entries that are not yet decoded.

use super::cursor::{Cursor, Read};

pub const MAGIC: &[u8] = b"ML\xEFR";
/// The version of MLIR's container in which every release of StableHLO since 0.15 is written.
const VERSION: u64 = 6;

const STRINGS: usize = 0;
const DIALECTS: usize = 1;
const ENTRY_BYTES: usize = 2;
const ENTRY_SIZES: usize = 3;
const OPERATIONS: usize = 4;
const PROPERTIES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Builtin,
    Vhlo,
    Other,
}

/// An attribute or a type.
#[derive(Clone, Copy)]
pub enum Encoded<'s> {
    /// The name of a dialect, and a code and fields that it defines.
    Binary(Dialect, &'s str, Cursor<'s>),
    /// MLIR's text, for what has no code.
    Text(&'s str),
}

pub struct Tables<'s> {
    /// The offset of the bytecode in its file.
    pub origin: usize,
    pub strings: Vec<&'s [u8]>,
    /// The dialect and the name of each kind of op.
    pub op_names: Vec<(&'s str, &'s str)>,
    pub attributes: Vec<Encoded<'s>>,
    pub types: Vec<Encoded<'s>>,
    pub properties: Vec<Cursor<'s>>,
    pub operations: Cursor<'s>,
}

impl<'s> Tables<'s> {
    pub fn read(mut file: Cursor<'s>) -> Read<Self> {
        let origin = file.offset();
        header(&mut file)?;
        let mut sections = [None; PROPERTIES + 1];
        while !file.is_empty() {
            let (id, contents) = file.section(origin)?;
            if sections.get_mut(usize::from(id)).is_some_and(|section| section.replace(contents).is_some()) {
                return Err(contents.fault(format!("section {id} appears twice")));
            }
        }
        let section = |id: usize| sections[id].ok_or_else(|| file.fault(format!("it ends without section {id}")));

        let strings = strings(section(STRINGS)?)?;
        let name = |at: &mut Cursor<'s>| -> Read<_> {
            let (index, flag) = at.flagged()?;
            Ok((at.name(at.entry(&strings, index, "string").and_then(|name| short(*at, name))?)?, flag))
        };
        let mut names = section(DIALECTS)?;
        let dialects: Vec<_> = names.list(|at| {
            let (dialect, has_version) = name(at)?;
            if has_version {
                at.section(origin)?;
            }
            Ok(dialect)
        })?;
        let count = names.natural()?;
        let op_names = grouped(&mut names, &dialects, count, |dialect, at| Ok((dialect, name(at)?.0)))?;
        if let Some((dialect, _)) = op_names.iter().find(|(dialect, _)| matches!(*dialect, "func" | "stablehlo")) {
            return Err(format!(
                "this is MLIR bytecode with the `{dialect}` dialect, whose encoding is not stable; save the program \
                 with `jax.export` or `serialize_portable_artifact`, or as text"
            )
            .into());
        }

        let (mut sizes, mut bytes) = (section(ENTRY_SIZES)?, section(ENTRY_BYTES)?);
        let counts = [sizes.natural()?, sizes.natural()?];
        let mut entries = |count| grouped(&mut sizes, &dialects, count, |dialect, at| entry(dialect, at, &mut bytes));
        Ok(Self {
            origin,
            op_names,
            attributes: entries(counts[0])?,
            types: entries(counts[1])?,
            properties: section(PROPERTIES)?.list(Cursor::blob)?,
            operations: section(OPERATIONS)?,
            strings,
        })
    }

    /// The string that the next number refers to.
    pub fn string(&self, at: &mut Cursor) -> Read<&'s [u8]> {
        let index = at.natural()?;
        at.entry(&self.strings, index, "string").copied()
    }
}

fn header(file: &mut Cursor) -> Read {
    if file.take(MAGIC.len())?.rest() != MAGIC {
        return Err(file.fault("it does not start as MLIR bytecode does"));
    }
    let version = file.unsigned()?;
    let length = file.rest().iter().position(|&byte| byte == 0).unwrap_or(file.rest().len());
    let producer = &file.take(length + 1)?.rest()[..length.min(64)];
    if version != VERSION {
        let producer = producer.escape_ascii();
        return Err(format!(
            "this is version {version} of MLIR bytecode, from `{producer}`, and xlift reads version {VERSION}; save \
             the program for StableHLO 1.0 or later, or as text"
        )
        .into());
    }
    Ok(())
}

/// The lengths come first, in reverse, and count a closing zero.
fn strings(mut section: Cursor<'_>) -> Read<Vec<&[u8]>> {
    let lengths: Vec<_> = section.list(Cursor::natural)?;
    lengths.into_iter().rev().map(|length| Ok(without_zero(section.take(length)?.rest()))).collect()
}

fn without_zero(string: &[u8]) -> &[u8] {
    string.strip_suffix(&[0]).unwrap_or(string)
}

/// Bounds the name of a dialect or an op, since any number of entries may share it.
fn short<'s>(at: Cursor, name: &'s [u8]) -> Read<&'s [u8]> {
    const LONGEST: usize = 256;
    if name.len() > LONGEST { Err(at.fault(format!("a name is longer than {LONGEST} bytes"))) } else { Ok(name) }
}

/// Reads `count` items that come in runs, each of one dialect.
fn grouped<'s, T>(
    at: &mut Cursor<'s>,
    dialects: &[&'s str],
    count: usize,
    mut item: impl FnMut(&'s str, &mut Cursor<'s>) -> Read<T>,
) -> Read<Vec<T>> {
    let mut items = Vec::with_capacity(count.min(at.rest().len()));
    while items.len() < count {
        let index = at.natural()?;
        let dialect = at.entry(dialects, index, "dialect")?;
        for _ in 0..at.natural()? {
            items.push(item(dialect, at)?);
        }
    }
    if items.len() > count {
        return Err(at.fault(format!("a table has {} entries, not {count}", items.len())));
    }
    Ok(items)
}

fn entry<'s>(name: &'s str, sizes: &mut Cursor<'s>, bytes: &mut Cursor<'s>) -> Read<Encoded<'s>> {
    let (size, is_binary) = sizes.flagged()?;
    let contents = bytes.take(size)?;
    let dialect = match name {
        "builtin" => Dialect::Builtin,
        "vhlo" => Dialect::Vhlo,
        _ => Dialect::Other,
    };
    Ok(if is_binary {
        Encoded::Binary(dialect, name, contents)
    } else {
        Encoded::Text(contents.name(without_zero(contents.rest()))?)
    })
}
