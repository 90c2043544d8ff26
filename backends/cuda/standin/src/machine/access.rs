//! Loads, stores and atomics, in every state space.

use super::order::Order;
use super::shadow::{Shadow, Use};
use super::warp::Warp;
use super::{Fault, Machine};
use crate::alu::Combiner;
use crate::lanes::{Column, Mask, WARP, lanes};
use crate::memory::{Memory, POISON, within};
use crate::ptx::{Access, Instruction, Kernel, Space, VARIABLE_SPACING};

pub struct Spaces<'a> {
    memory: &'a mut Memory,
    global_shadow: &'a mut Shadow,
    parameters: Vec<u8>,
    /// The bytes of each variable.
    shared: Vec<Vec<u8>>,
    shared_shadow: Shadow,
    /// The bytes of each variable, by thread.
    local: Vec<Vec<Vec<u8>>>,
    pub order: Order,
}

/// What the lanes of a warp ask of memory.
pub struct Request<'a> {
    access: &'a Access,
    addresses: Column,
    size: usize,
    kind: Use,
    first_thread: usize,
}

fn lowest(mask: Mask) -> Mask {
    mask & mask.wrapping_neg()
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
fn resolve(space: Space, address: u64) -> (Space, u64) {
    if space != Space::Generic {
        return (space, address);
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
    pub fn new(
        kernel: &Kernel,
        dynamic_shared: usize,
        parameters: &[u8],
        memory: &'a mut Memory,
        global_shadow: &'a mut Shadow,
    ) -> Self {
        global_shadow.clear();
        let mut shared = variables(&kernel.shared);
        shared[0] = vec![POISON; dynamic_shared];
        Self {
            memory,
            global_shadow,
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

    /// Checks the accesses of some lanes, and hands each lane's bytes to `action`. An error names the lane.
    #[inline]
    pub fn touch(
        &mut self,
        request: &Request,
        mask: Mask,
        mut action: impl FnMut(usize, &mut [u8]),
    ) -> Result<(), (usize, String)> {
        let &Request { access, ref addresses, size, kind, first_thread } = request;
        // Lanes mostly share an allocation, which is then looked up once. Otherwise they go one by one.
        let (mut left, mut group) = (mask, mask);
        while left != 0 {
            let (low, high, bits) = lanes(group)
                .map(|lane| addresses[lane])
                .fold((u64::MAX, 0, 0), |(low, high, bits), it| (low.min(it), high.max(it), bits | it));
            let (first, (space, start)) = (group.trailing_zeros() as usize, resolve(access.space, low));
            let placed =
                |lane, message| (lane, format!("{message}, in {} memory", format!("{space:?}").to_lowercase()));
            let (span, alone) = (((high - low) as usize).saturating_add(size), group.is_power_of_two());
            let (bytes, shadow) = match space {
                _ if bits & (size as u64 - 1) != 0 => {
                    (Err(format!("misaligned access of {size} bytes at {start:#x}")), None)
                }
                Space::Generic | Space::Global => (self.memory.bytes(start, span), Some(&mut *self.global_shadow)),
                Space::Shared => (in_variable(&mut self.shared, start, span), Some(&mut self.shared_shadow)),
                Space::Const => (self.memory.bytes(start, span), None),
                Space::Param => (within(&mut self.parameters, start as usize, span), None),
                Space::Local => (
                    in_variable(self.local.get_mut(first_thread + first).map_or(&mut [], |own| own), start, span),
                    None,
                ),
            };
            match bytes {
                Ok(bytes) if alone || space != Space::Local => {
                    if let Some(shadow) = shadow {
                        for lane in lanes(group) {
                            let (address, stamp) =
                                (addresses[lane] - low + start, self.order.stamp(first_thread + lane, access.strong));
                            shadow
                                .record(address, size, kind, stamp, &self.order)
                                .map_err(|it| placed(lane, it.to_string()))?;
                        }
                    }
                    lanes(group).for_each(|lane| action(lane, &mut bytes[(addresses[lane] - low) as usize..][..size]));
                    left &= !group;
                }
                Err(message) if alone => return Err(placed(first, message)),
                _ => {}
            }
            group = lowest(left);
        }
        Ok(())
    }
}

impl Warp {
    #[inline]
    pub fn request<'a>(&self, at: &Instruction, access: &'a Access, size: usize, kind: Use) -> Request<'a> {
        let addresses = self.columns[at.reads[0]].map(|base| base.wrapping_add(access.offset) & access.address_mask);
        Request { access, addresses, size, kind, first_thread: self.thread(0) }
    }

    pub fn load(&mut self, spaces: &mut Spaces, at: &Instruction, access: &Access, mask: Mask) -> Result<(), Fault> {
        let (size, extend) = (access.ty.bytes(), access.ty.extender());
        let kind = if access.non_coherent { Use::ReadNonCoherent } else { Use::Read };
        spaces.order.has_observed |= access.strong;
        let request = self.request(at, access, size * at.writes.len(), kind);
        let outcome = if let [result] = at.writes[..] {
            let column = &mut self.columns[result];
            spaces.touch(&request, mask, |lane, bytes| column[lane] = extend(read_value(bytes)))
        } else {
            spaces.touch(&request, mask, |lane, bytes| {
                for (index, &result) in at.writes.iter().enumerate() {
                    self.columns[result][lane] = extend(read_value(&bytes[index * size..][..size]));
                }
            })
        };
        outcome.map_err(|(lane, message)| self.fault(at, 1 << lane, message))
    }

    pub fn store(&self, spaces: &mut Spaces, at: &Instruction, access: &Access, mask: Mask) -> Result<(), Fault> {
        let (size, values) = (access.ty.bytes(), &at.reads[1..]);
        if access.releases {
            spaces.order.fence();
        }
        let outcome = spaces.touch(&self.request(at, access, size * values.len(), Use::Write), mask, |lane, bytes| {
            for (index, &value) in values.iter().enumerate() {
                write_value(&mut bytes[index * size..][..size], self.columns[value][lane]);
            }
        });
        outcome.map_err(|(lane, message)| self.fault(at, 1 << lane, message))
    }

    pub fn update(
        &mut self,
        Machine { spaces, rng, .. }: &mut Machine,
        at: &Instruction,
        access: &Access,
        combine: &Combiner,
        mask: Mask,
    ) -> Result<(), Fault> {
        if access.releases {
            spaces.order.fence();
        }
        spaces.order.has_observed |= !at.writes.is_empty();
        let request = self.request(at, access, access.ty.bytes(), Use::Update);
        let mut shuffled: [usize; WARP] = std::array::from_fn(|lane| lane);
        rng.shuffle(&mut shuffled);
        let outcome = shuffled.into_iter().try_for_each(|lane| {
            spaces.touch(&request, mask & 1 << lane, |lane, bytes| {
                let global = resolve(access.space, request.addresses[lane]).0 == Space::Global;
                let values = [1, at.reads.len() - 1].map(|index| self.columns[at.reads[index]][lane]);
                let old = read_value(bytes);
                write_value(bytes, combine(old, values, global));
                if let Some(&result) = at.writes.first() {
                    self.columns[result][lane] = old;
                }
            })
        });
        outcome.map_err(|(lane, message)| self.fault(at, 1 << lane, message))
    }
}
