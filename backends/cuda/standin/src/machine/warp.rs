//! The registers of a warp, and its way through the code.
//!
//! Lanes that part at a branch become separate paths. The path that is furthest behind runs, so that they join again.

use super::{Fault, Machine, coordinates};
use crate::lanes::{ALL, Column, Mask, Register, WARP, lanes, true_lanes};
use crate::ptx::{Instruction, Kernel, Op, RegisterKind, Special};

pub enum Stop {
    Barrier,
    Exit,
}

/// Lanes that are at the same instruction.
#[derive(Clone, Copy)]
struct Path {
    pc: usize,
    lanes: Mask,
}

pub struct Warp {
    pub columns: Vec<Column>,
    /// For each register, the lanes in which it has a value.
    pub set: Vec<Mask>,
    initially_set: Vec<Mask>,
    specials: Vec<(Register, Special)>,
    pub index: usize,
    /// The lanes that have not exited.
    live: Mask,
    pub pc: usize,
    pub active: Mask,
    ready: Vec<Path>,
    /// Paths that wait, at a barrier or a collective, for other lanes.
    parked: Vec<Path>,
    steps: u64,
}

impl Warp {
    pub fn new(kernel: &Kernel) -> Self {
        let (mut columns, mut set, mut specials) = (Vec::with_capacity(kernel.registers.len()), Vec::new(), Vec::new());
        for (register, kind) in kernel.registers.iter().enumerate() {
            columns.push([if let RegisterKind::Constant(value) = kind { *value } else { 0 }; WARP]);
            set.push(if matches!(kind, RegisterKind::Declared(_)) { 0 } else { ALL });
            if let RegisterKind::Special(special) = kind {
                specials.push((register, *special));
            }
        }
        let (initially_set, ready, parked) = (set.clone(), Vec::new(), Vec::new());
        Self { columns, set, initially_set, specials, index: 0, live: 0, pc: 0, active: 0, ready, parked, steps: 0 }
    }

    /// Makes this the warp `index` of a block.
    pub fn start(&mut self, machine: &Machine, block: [u64; 3], index: usize) {
        let (geometry, first) = (machine.geometry, (index * WARP) as u64);
        self.live = ALL >> (WARP - (machine.threads() - index * WARP).min(WARP));
        (self.index, self.pc, self.active, self.steps) = (index, 0, self.live, 0);
        self.set.copy_from_slice(&self.initially_set);
        for &(register, special) in &self.specials {
            self.columns[register] = match special {
                Special::Thread(0) if geometry.block[1..] == [1, 1] => std::array::from_fn(|lane| first + lane as u64),
                Special::Thread(axis) => std::array::from_fn(|it| coordinates(first + it as u64, geometry.block)[axis]),
                Special::BlockSize(axis) => [geometry.block[axis].into(); WARP],
                Special::Block(axis) => [block[axis]; WARP],
                Special::GridSize(axis) => [geometry.grid[axis].into(); WARP],
                Special::Warp => [index as u64; WARP],
                Special::DynamicSharedSize => [geometry.dynamic_shared as u64; WARP],
                Special::OfLane(value) => std::array::from_fn(|lane| value(lane as u64)),
            };
        }
    }

    pub fn thread(&self, lane: usize) -> usize {
        self.index * WARP + lane
    }

    /// Blames the first of some lanes.
    #[cold]
    pub fn fault(&self, instruction: &Instruction, culprits: Mask, message: impl Into<String>) -> Fault {
        let thread = self.thread(culprits.trailing_zeros() as usize);
        Fault { thread, line: instruction.line, message: message.into() }
    }

    pub fn broadcast(&mut self, register: Register, mask: Mask, value: u64) {
        lanes(mask).for_each(|lane| self.columns[register][lane] = value);
        self.set[register] |= mask;
    }

    #[inline]
    pub fn check_set(&self, kernel: &Kernel, at: &Instruction, register: Register, mask: Mask) -> Result<(), Fault> {
        let unset = mask & !self.set[register];
        if unset != 0
            && let RegisterKind::Declared(name) = &kernel.registers[register]
        {
            return Err(self.fault(at, unset, format!("read of the unset register {name}")));
        }
        Ok(())
    }

    /// Runs until every lane has exited, or all that have not are at one barrier.
    pub fn run(&mut self, machine: &mut Machine) -> Result<Stop, Fault> {
        loop {
            let next_path = self.ready.iter().map(|path| path.pc).min().unwrap_or(usize::MAX);
            while self.active != 0 && self.pc < next_path {
                match machine.kernel.code.get(self.pc) {
                    None => self.exit(self.active),
                    Some(instruction) => match self.step(machine, instruction)? {
                        Step::Next => self.pc += 1,
                        Step::Jumped => {}
                        Step::PathsChanged => break,
                        Step::Barrier => return Ok(Stop::Barrier),
                    },
                }
            }
            if self.live == 0 {
                return Ok(Stop::Exit);
            }
            self.choose_path(machine.kernel)?;
        }
    }

    fn choose_path(&mut self, kernel: &Kernel) -> Result<(), Fault> {
        self.ready.push(Path { pc: self.pc, lanes: self.active });
        self.ready.retain(|path| path.lanes != 0);
        let Some(pc) = self.ready.iter().map(|path| path.pc).min() else {
            let Path { pc, lanes } = self.parked[0];
            let name = if matches!(kernel.code[pc].op, Op::Barrier(_)) { "barrier" } else { "warp operation" };
            let message = format!("divergent {name}, which the lanes {:#010x} never reach", self.live & !lanes);
            return Err(self.fault(&kernel.code[pc], lanes, message));
        };
        (self.pc, self.active) = (pc, take_paths(&mut self.ready, pc));
        Ok(())
    }

    fn exit(&mut self, mask: Mask) {
        self.live &= !mask;
        self.active &= !mask;
        // They may have been waiting for these lanes.
        self.ready.append(&mut self.parked);
    }

    /// Parks the lanes of `mask`, and lets the other active lanes go on.
    fn park(&mut self, mask: Mask) -> Step {
        self.parked.push(Path { pc: self.pc, lanes: mask });
        (self.pc, self.active) = (self.pc + 1, self.active & !mask);
        Step::PathsChanged
    }

    #[inline(always)]
    fn step(&mut self, machine: &mut Machine, instruction: &Instruction) -> Result<Step, Fault> {
        let mut mask = self.active;
        self.steps += 1;
        if let Some((predicate, negated)) = instruction.guard {
            self.check_set(machine.kernel, instruction, predicate, mask)?;
            mask &= true_lanes(&self.columns[predicate]) ^ if negated { ALL } else { 0 };
            if mask == 0 {
                return Ok(Step::Next);
            }
        }
        if !matches!(instruction.op, Op::Collective(_)) {
            instruction.reads.iter().try_for_each(|&it| self.check_set(machine.kernel, instruction, it, mask))?;
        }
        match &instruction.op {
            Op::Compute(apply) => apply(&mut self.columns, instruction.writes[0], &instruction.reads, mask),
            Op::Load(access) => self.load(&mut machine.spaces, instruction, access, mask)?,
            Op::Store(access) => self.store(&mut machine.spaces, instruction, access, mask)?,
            Op::Atomic(access, combine) => self.update(machine, instruction, access, combine, mask)?,
            Op::Fence => machine.spaces.order.fence(),
            Op::ActiveMask => self.broadcast(instruction.writes[0], mask, mask.into()),
            Op::Trap => return Err(self.fault(instruction, mask, "trap")),
            Op::Branch(_) if self.steps > machine.step_budget => {
                return Err(self.fault(instruction, mask, format!("endless kernel: {} steps so far", self.steps)));
            }
            &Op::Branch(target) if mask == self.active => {
                self.pc = target;
                return Ok(Step::Jumped);
            }
            &Op::Branch(target) => {
                self.ready.push(Path { pc: target, lanes: mask });
                (self.pc, self.active) = (self.pc + 1, self.active & !mask);
                return Ok(Step::PathsChanged);
            }
            Op::Exit => {
                self.exit(mask);
                self.pc += 1;
                return Ok(Step::PathsChanged);
            }
            Op::Barrier(_) => {
                mask |= take_paths(&mut self.parked, self.pc);
                self.active |= mask;
                return Ok(if mask == self.live { Step::Barrier } else { self.park(mask) });
            }
            Op::Collective(collective) => {
                mask |= take_paths(&mut self.parked, self.pc);
                self.active |= mask;
                if self.members(machine.kernel, instruction, mask)? & self.live & !mask != 0 {
                    return Ok(self.park(mask));
                }
                return self.collect(machine, instruction, collective, mask).map(|()| Step::Next);
            }
        }
        instruction.writes.iter().for_each(|&result| self.set[result] |= mask);
        Ok(Step::Next)
    }
}

/// What an instruction did to the flow of control.
enum Step {
    Next,
    Jumped,
    PathsChanged,
    Barrier,
}

/// Removes the paths that are at an instruction, and returns their lanes.
fn take_paths(paths: &mut Vec<Path>, pc: usize) -> Mask {
    paths.extract_if(.., |path| path.pc == pc).fold(0, |lanes, path| lanes | path.lanes)
}
