//! Ops, regions and the values that they define.

use std::ops::Range;

use smallvec::SmallVec;

use super::Reader;
use super::cursor::{Cursor, Read};
use super::types::NONE;
use super::vhlo::{OWN, OpKind, Properties, Property};
use crate::stablehlo::locations::LocationId;
use crate::stablehlo::tree::{Attribute, Entry, Operation, Region, Value};
use crate::stablehlo::types::{TypeId, TypeList};

// The parts that an op may have.
const ATTRIBUTES: u8 = 0x01;
const RESULTS: u8 = 0x02;
const OPERANDS: u8 = 0x04;
const REGIONS: u8 = 0x10;
const USE_ORDERS: u8 = 0x20;
const PROPERTIES: u8 = 0x40;

/// The most ops that get room on the file's word alone.
const TRUSTED_COUNT: usize = 1024;

/// The slots of a region's values that are still to be defined.
type Free = Range<usize>;

impl<'s> Reader<'_, 's> {
    /// The one block of a region, or the ops outside any.
    pub(super) fn block(&mut self, at: &mut Cursor<'s>, mut free: Free) -> Read<Region<'s>> {
        let (count, has_arguments) = at.flagged()?;
        let mut region = Region::default();
        if has_arguments {
            region.arguments = at.list(|at| {
                let (index, has_location) = at.flagged()?;
                let ty = self.value_type(*at, index)?;
                let location = if has_location { self.locations.id(at)? } else { LocationId::UNKNOWN };
                Ok((self.define(*at, &[ty], &mut free)?.start, location))
            })?;
            if at.byte()? != 0 {
                skip_use_orders(at, region.arguments.len())?;
            }
        }
        region.operations.reserve_exact(count.min(TRUSTED_COUNT));
        for _ in 0..count {
            region.operations.push(self.operation(at, &mut free)?);
        }
        if free.is_empty() { Ok(region) } else { Err(at.fault("a region defines fewer values than it declares")) }
    }

    fn region(&mut self, at: &mut Cursor<'s>) -> Read<Region<'s>> {
        match at.natural()? {
            0 => return Ok(Region::default()),
            1 => {}
            blocks => return Err(at.fault(format!("a region has {blocks} blocks, and StableHLO allows one"))),
        }
        let (outer, count) = (self.slots.len(), at.natural()?);
        if count > self.tables.operations.rest().len() - outer {
            return Err(at.fault(format!("a region declares {count} values, which is more than the file can hold")));
        }
        self.slots.resize(outer + count, None);
        let region = self.nested(*at, |reader| reader.block(at, outer..outer + count))?;
        self.slots.truncate(outer);
        Ok(region)
    }

    /// Regions that use no outside value have a section, and number their values afresh.
    fn regions(&mut self, at: &mut Cursor<'s>) -> Read<Vec<Region<'s>>> {
        let (count, is_isolated) = at.flagged()?;
        let (outer, mut section) = (self.first_slot, None);
        if is_isolated {
            (self.first_slot, section) = (self.slots.len(), Some(at.section(self.tables.origin)?.1));
        }
        let mut regions = Vec::new();
        for _ in 0..count {
            regions.push(self.region(section.as_mut().unwrap_or(at))?);
        }
        self.first_slot = outer;
        Ok(regions)
    }

    fn define(&mut self, at: Cursor, types: &[TypeId], free: &mut Free) -> Read<Range<Value>> {
        let values = self.types.new_values(types);
        for value in values.clone() {
            let slot = free.next().ok_or_else(|| at.fault("a region defines more values than it declares"))?;
            self.slots[slot] = Some(value);
        }
        Ok(values)
    }

    fn operand(&self, at: &mut Cursor) -> Read<Value> {
        let index = at.natural()?;
        let value = *at.entry(&self.slots[self.first_slot..], index, "value")?;
        value.ok_or_else(|| at.fault(format!("value number {index} is used before it is defined")))
    }

    fn operation(&mut self, at: &mut Cursor<'s>, free: &mut Free) -> Read<Operation<'s>> {
        let index = at.natural()?;
        let (kind, parts) = (at.entry(self.op_kinds, index, "op name")?, at.byte()?);
        if parts & !(ATTRIBUTES | RESULTS | OPERANDS | REGIONS | USE_ORDERS | PROPERTIES) != 0 {
            return Err(at.fault(format!("`{}` has successors, or a part that no op has", kind.name)));
        }
        let has = |part: u8| parts & part != 0;
        let location = self.locations.id(at)?;
        let mut attributes = Vec::new();
        if has(ATTRIBUTES) {
            let Attribute::Dictionary(discardable) = self.next_attribute(at)? else {
                return Err(at.fault(format!("the attributes of `{}` are not a dictionary", kind.name)));
            };
            attributes.extend_from_slice(&discardable);
        }
        if has(PROPERTIES) {
            let index = at.natural()?;
            self.properties(kind, *at.entry(&self.tables.properties, index, "list of properties")?, &mut attributes)?;
        }
        let types = if has(RESULTS) { self.value_types(at)? } else { TypeList::new() };
        let operands = if has(OPERANDS) { at.list(|at| self.operand(at))? } else { SmallVec::new() };
        if has(USE_ORDERS) {
            skip_use_orders(at, types.len())?;
        }
        let regions = if has(REGIONS) { self.regions(at)? } else { Vec::new() };
        let results = self.define(*at, &types, free)?;
        let (name, opcode) = (kind.name.clone(), kind.opcode);
        Ok(Operation { name, opcode, operands, results, attributes, regions, location, place: None })
    }

    /// Adds the attributes that define an op, as the generic form names them.
    fn properties(&mut self, kind: &OpKind, mut stored: Cursor<'s>, attributes: &mut Vec<Entry<'s>>) -> Read {
        let properties = match &kind.properties {
            Properties::Listed(properties) => properties,
            Properties::Module => {
                if let (index, true) = stored.flagged()? {
                    attributes.push(("sym_name", self.attribute(stored, index)?));
                }
                return Ok(());
            }
            Properties::Ignored => return Ok(()),
        };
        let mut structs = SmallVec::<[(&str, Vec<Entry>); 2]>::new();
        attributes.reserve_exact(properties.iter().filter(|property| property.within == OWN).count());
        for &Property { within, name } in properties {
            let attribute = self.next_attribute(&mut stored)?;
            if matches!(attribute, Attribute::Opaque(NONE)) {
                continue;
            }
            match structs.iter_mut().find(|(known, _)| *known == within) {
                Some((_, fields)) => fields.push((name, attribute)),
                None if within == OWN => attributes.push((name, attribute)),
                None => structs.push((within, vec![(name, attribute)])),
            }
        }
        if !stored.is_empty() {
            return Err(stored.fault(format!("`{}` has more attributes than xlift knows of", kind.name)));
        }
        attributes.extend(structs.into_iter().map(|(name, fields)| (name, Attribute::Dictionary(fields.into()))));
        Ok(())
    }
}

/// MLIR records the order of each value's uses, which means nothing to a program.
fn skip_use_orders(at: &mut Cursor, values: usize) -> Read {
    for _ in 0..if values > 1 { at.natural()? } else { 1 } {
        if values > 1 {
            at.natural()?;
        }
        for _ in 0..at.flagged()?.0 {
            at.natural()?;
        }
    }
    Ok(())
}
