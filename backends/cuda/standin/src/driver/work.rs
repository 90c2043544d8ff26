//! What a stream or a graph can be asked to do.

use std::sync::Arc;

use super::queue::Mark;
use super::{Driver, Error, Status};
use crate::machine::{self, Geometry};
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
            Work::Wait(_) | Work::Nothing => Ok(()),
        };
        outcome.map_err(|fault| self.report(Error::ILLEGAL_ADDRESS, format!("memory operation on a stream: {fault}")))
    }
}
