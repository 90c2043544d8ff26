//! Loads, stores and atomics, in every state space.

use super::order::Order;
use super::shadow::{Shadow, Use};
use super::warp::Warp;
use super::{Fault, Machine};
use crate::alu::Combiner;
use crate::lanes::{Mask, WARP, lanes};
use crate::memory::{Memory, POISON, within};
use crate::ptx::{Access, Instruction, Kernel, Space, VARIABLE_SPACING};

pub struct Spaces<'a> {
    memory: &'a mut Memory,
    global_shadow: Shadow,
    parameters: Vec<u8>,
    /// The bytes of each variable.
    shared: Vec<Vec<u8>>,
    shared_shadow: Shadow,
    /// The bytes of each variable, by thread.
    local: Vec<Vec<Vec<u8>>>,
    pub order: Order,
}

fn variables(sizes: &[usize]) -> Vec<Vec<u8>> {
    sizes.iter().map(|&size| vec![POISON; size]).collect()
}

#[inline]
fn in_variable(variables: &mut [Vec<u8>], address: u64, size: usize) -> Result<&mut [u8], String> {
    match variables.get_mut(((address / VARIABLE_SPACING) as usize).wrapping_sub(1)) {
        Some(variable) => within(variable, (address % VARIABLE_SPACING) as usize, size),
        None => Err(format!("out-of-bounds access at {address:#x}, which is in no variable")),
    }
}

/// The space that an address points into, and the address there.
#[inline]
fn resolve(access: &Access, base: u64) -> (Space, u64) {
    let address = base.wrapping_add(access.offset) & access.address_mask;
    if access.space != Space::Generic {
        return (access.space, address);
    }
    let windowed = [Space::Shared, Space::Local].into_iter().find(|space| space.window() >> 32 == address >> 32);
    windowed.map_or((Space::Global, address), |space| (space, address - space.window()))
}

#[inline]
pub fn read_value(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)),
    }
}

#[inline]
fn write_value(bytes: &mut [u8], value: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        size => bytes.copy_from_slice(&value.to_le_bytes()[..size]),
    }
}

impl<'a> Spaces<'a> {
    pub fn new(kernel: &Kernel, dynamic_shared: usize, parameters: &[u8], memory: &'a mut Memory) -> Self {
        let mut shared = variables(&kernel.shared);
        shared[0] = vec![POISON; dynamic_shared];
        Self {
            memory,
            global_shadow: Shadow::default(),
            parameters: parameters.into(),
            shared,
            shared_shadow: Shadow::of_unset_memory(),
            local: if kernel.local.is_empty() { Vec::new() } else { vec![variables(&kernel.local); 1024] },
            order: Order::default(),
        }
    }

    pub fn start_block(&mut self) {
        self.order.start_block();
        self.shared_shadow.clear();
        self.local.iter_mut().flatten().for_each(|variable| variable.fill(POISON));
    }

    /// Checks one thread's access, and returns the bytes that it touches.
    #[inline(always)]
    pub fn touch(
        &mut self,
        access: &Access,
        base: u64,
        size: usize,
        kind: Use,
        thread: usize,
    ) -> Result<&mut [u8], String> {
        let (space, address) = resolve(access, base);
        let placed = |message| format!("{message}, in {} memory", format!("{space:?}").to_lowercase());
        if address & (size as u64 - 1) != 0 {
            return Err(placed(format!("misaligned access of {size} bytes at {address:#x}")));
        }
        let (bytes, shadow) = match space {
            Space::Generic | Space::Global => (self.memory.bytes(address, size), Some(&mut self.global_shadow)),
            Space::Shared => (in_variable(&mut self.shared, address, size), Some(&mut self.shared_shadow)),
            Space::Const => (self.memory.bytes(address, size), None),
            Space::Param => (within(&mut self.parameters, address as usize, size), None),
            Space::Local => (in_variable(self.local.get_mut(thread).map_or(&mut [], |own| own), address, size), None),
        };
        let bytes = bytes.map_err(placed)?;
        if let Some(shadow) = shadow {
            shadow.record(address, size, kind, self.order.stamp(thread, access.strong), &self.order).map_err(placed)?;
        }
        Ok(bytes)
    }
}

impl Warp {
    #[inline(always)]
    pub fn touch<'s>(
        &self,
        spaces: &'s mut Spaces,
        (instruction, access): (&Instruction, &Access),
        lane: usize,
        size: usize,
        kind: Use,
    ) -> Result<&'s mut [u8], Fault> {
        let touched = spaces.touch(access, self.columns[instruction.reads[0]][lane], size, kind, self.thread(lane));
        touched.map_err(|message| self.fault(instruction, 1 << lane, message))
    }

    pub fn load(&mut self, spaces: &mut Spaces, load: &Instruction, access: &Access, mask: Mask) -> Result<(), Fault> {
        let (size, extend) = (access.ty.bytes(), access.ty.extender());
        let kind = if access.non_coherent { Use::ReadNonCoherent } else { Use::Read };
        spaces.order.has_observed |= access.strong;
        for lane in lanes(mask) {
            let bytes = self.touch(spaces, (load, access), lane, size * load.writes.len(), kind)?;
            for (index, &result) in load.writes.iter().enumerate() {
                self.columns[result][lane] = extend(read_value(&bytes[index * size..][..size]));
            }
        }
        Ok(())
    }

    pub fn store(&self, spaces: &mut Spaces, store: &Instruction, access: &Access, mask: Mask) -> Result<(), Fault> {
        let (size, values) = (access.ty.bytes(), &store.reads[1..]);
        if access.releases {
            spaces.order.fence();
        }
        for lane in lanes(mask) {
            let bytes = self.touch(spaces, (store, access), lane, size * values.len(), Use::Write)?;
            for (index, &value) in values.iter().enumerate() {
                write_value(&mut bytes[index * size..][..size], self.columns[value][lane]);
            }
        }
        Ok(())
    }

    pub fn update(
        &mut self,
        Machine { spaces, rng, .. }: &mut Machine,
        (atomic, access): (&Instruction, &Access),
        combine: &Combiner,
        mask: Mask,
    ) -> Result<(), Fault> {
        if access.releases {
            spaces.order.fence();
        }
        spaces.order.has_observed |= !atomic.writes.is_empty();
        let mut shuffled: [usize; WARP] = std::array::from_fn(|lane| lane);
        rng.shuffle(&mut shuffled);
        for lane in shuffled.into_iter().filter(|lane| mask >> lane & 1 == 1) {
            let global = resolve(access, self.columns[atomic.reads[0]][lane]).0 == Space::Global;
            let values = [1, atomic.reads.len() - 1].map(|index| self.columns[atomic.reads[index]][lane]);
            let bytes = self.touch(spaces, (atomic, access), lane, access.ty.bytes(), Use::Update)?;
            let old = read_value(bytes);
            write_value(bytes, combine(old, values, global));
            if let Some(&result) = atomic.writes.first() {
                self.columns[result][lane] = old;
            }
        }
        Ok(())
    }
}
