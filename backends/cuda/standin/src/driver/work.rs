//! What a stream or a graph can be asked to do.

use std::sync::Arc;

use super::queue::Mark;
use super::{Driver, Error, Status};
use crate::machine::{self, Geometry};
use crate::memory::Kind;
use crate::ptx::Kernel;

#[derive(Clone)]
pub enum Work {
    Launch {
        kernel: Arc<Kernel>,
        geometry: Geometry,
        parameters: Vec<u8>,
    },
    /// Among device and pinned memory, which is read only when the copy runs.
    Copy {
        to: u64,
        from: u64,
        size: usize,
    },
    /// From pageable memory, which was read when the copy was submitted.
    Upload {
        to: u64,
        bytes: Vec<u8>,
    },
    Fill {
        to: u64,
        pattern: Vec<u8>,
        count: usize,
    },
    Allocate(u64),
    Free(u64),
    Host {
        function: unsafe extern "C" fn(usize),
        argument: usize,
    },
    Wait(Mark),
    Nothing,
}

impl Driver {
    /// Does the part of some work that falls to the device.
    pub(super) fn perform(&mut self, work: &Work) -> Status {
        let memory = &mut self.memory;
        let outcome = match *work {
            Work::Launch { ref kernel, geometry, ref parameters } => {
                self.launches += 1;
                let outcome = machine::run(
                    kernel,
                    geometry,
                    parameters,
                    memory,
                    &mut self.shadow,
                    &mut self.rng,
                    self.step_budget,
                );
                return outcome.map_err(|fault| self.report(Error::LAUNCH_FAILED, fault));
            }
            Work::Copy { to, from, size } if (1..size as u64).contains(&to.abs_diff(from)) => {
                Err(format!("the {size} bytes at {from:#x} overlap those at {to:#x}"))
            }
            Work::Copy { to, from, size } => (memory.bytes(from, size).map(|bytes| bytes.to_vec()))
                .and_then(|bytes| memory.bytes(to, size).map(|target| target.copy_from_slice(&bytes))),
            Work::Upload { to, ref bytes } => memory.bytes(to, bytes.len()).map(|target| target.copy_from_slice(bytes)),
            Work::Fill { to, ref pattern, count } => {
                memory.bytes(to, count.saturating_mul(pattern.len())).map(|target| match pattern[..] {
                    [byte] => target.fill(byte),
                    _ => target.chunks_mut(pattern.len()).for_each(|element| element.copy_from_slice(pattern)),
                })
            }
            Work::Allocate(address) => (memory.allocation(address).map(|allocation| allocation.kind = Kind::Device))
                .ok_or_else(|| format!("{address:#x} was freed before its stream had allocated it")),
            Work::Free(address) => memory.free(address),
            Work::Host { .. } | Work::Wait(_) | Work::Nothing => Ok(()),
        };
        outcome.map_err(|fault| self.report(Error::ILLEGAL_ADDRESS, format!("memory operation on a stream: {fault}")))
    }
}
