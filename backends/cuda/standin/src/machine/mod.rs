//! Runs a kernel: one block at a time, and in it one warp at a time from barrier to barrier.

mod access;
mod collective;
mod order;
mod shadow;
mod warp;

use fastrand::Rng;

use crate::lanes::{WARP, lanes, true_lanes};
use crate::memory::Memory;
use crate::ptx::{Kernel, Op};
use access::Spaces;
pub use shadow::Shadow;
use warp::{Stop, Warp};

#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
}

/// What one thread did wrong.
struct Fault {
    thread: usize,
    line: u32,
    message: String,
}

/// What the warps of a launch share.
struct Machine<'a> {
    kernel: &'a Kernel,
    geometry: Geometry,
    spaces: Spaces<'a>,
    rng: &'a mut Rng,
    step_budget: u64,
}

fn coordinates(index: u64, sizes: [u32; 3]) -> [u64; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [index % x, index / x % y, index / (x * y)]
}

/// Runs a launch to its end, or to its first fault. No warp may execute more than `step_budget` instructions.
pub fn run(
    kernel: &Kernel,
    geometry: Geometry,
    parameters: &[u8],
    memory: &mut Memory,
    shadow: &mut Shadow,
    rng: &mut Rng,
    step_budget: u64,
) -> Result<(), String> {
    let mut blocks: Vec<u64> = (0..geometry.grid.map(u64::from).iter().product()).collect();
    rng.shuffle(&mut blocks);
    let spaces = Spaces::new(kernel, geometry.dynamic_shared, parameters, memory, shadow);
    let mut machine = Machine { kernel, geometry, spaces, rng, step_budget };
    let mut spare_warps = Vec::new();
    blocks.into_iter().try_for_each(|block| {
        let block = coordinates(block, geometry.grid);
        machine.run_block(block, &mut spare_warps).map_err(|Fault { thread, line, message }| {
            let thread = coordinates(thread as u64, geometry.block);
            format!("kernel {}, line {line}, block {block:?}, thread {thread:?}: {message}", kernel.name)
        })
    })
}

impl Machine<'_> {
    fn threads(&self) -> usize {
        self.geometry.block.iter().product::<u32>() as usize
    }

    fn run_block(&mut self, block: [u64; 3], spare: &mut Vec<Warp>) -> Result<(), Fault> {
        self.spaces.start_block();
        let mut unstarted: Vec<usize> = (0..self.threads().div_ceil(WARP)).collect();
        self.rng.shuffle(&mut unstarted);
        let mut waiting: Vec<Warp> = Vec::new();
        for index in unstarted {
            // A kernel without barriers thus runs in one set of registers.
            let mut warp = spare.pop().unwrap_or_else(|| Warp::new(self.kernel));
            warp.start(self, block, index);
            match warp.run(self)? {
                Stop::Barrier => waiting.push(warp),
                Stop::Exit => spare.push(warp),
            }
        }
        while !waiting.is_empty() {
            self.release(&mut waiting)?;
            self.rng.shuffle(&mut waiting);
            for mut warp in std::mem::take(&mut waiting) {
                match warp.run(self)? {
                    Stop::Barrier => waiting.push(warp),
                    Stop::Exit => spare.push(warp),
                }
            }
        }
        Ok(())
    }

    /// Completes a barrier, which every thread of the block must have reached.
    fn release(&mut self, waiting: &mut [Warp]) -> Result<(), Fault> {
        let (first, threads) = (&waiting[0], self.threads());
        let (pc, barrier) = (first.pc, &self.kernel.code[first.pc]);
        let arrived: usize = waiting.iter().filter(|warp| warp.pc == pc).map(|warp| lanes(warp.active).count()).sum();
        if arrived != threads {
            let message = format!("divergent barrier, which {arrived} of {threads} threads reach");
            return Err(first.fault(barrier, first.active, message));
        }
        if let Op::Barrier(Some(vote)) = barrier.op {
            let votes = waiting.iter().map(|warp| true_lanes(&warp.columns[barrier.reads[1]]) & warp.active);
            let result = collective::tally(vote, votes.map(u32::count_ones).sum(), threads as u32);
            waiting.iter_mut().for_each(|warp| warp.broadcast(barrier.writes[0], warp.active, result));
        }
        waiting.iter_mut().for_each(|warp| warp.pc += 1);
        self.spaces.order.barrier();
        Ok(())
    }
}
