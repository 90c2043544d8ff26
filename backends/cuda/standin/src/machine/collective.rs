//! The instructions that the lanes of a warp execute together.

use super::access::read_value;
use super::shadow::Use;
use super::warp::Warp;
use super::{Fault, Machine};
use crate::alu::{Rounding, narrow, widen};
use crate::lanes::{ALL, Mask, Register, WARP, lanes, true_lanes};
use crate::ptx::{Access, Collective, Instruction, Kernel, Shuffle, Type, Vote};

/// The result of a vote that depends only on how many of the voters agree.
pub fn tally(vote: Vote, ayes: u32, voters: u32) -> u64 {
    match vote {
        Vote::All => (ayes == voters).into(),
        Vote::Any => (ayes > 0).into(),
        Vote::Uniform => (ayes == 0 || ayes == voters).into(),
        Vote::Count | Vote::Ballot => ayes.into(),
    }
}

/// The lane that a shuffle reads, if that is in range.
fn shuffle_source(mode: Shuffle, lane: usize, selector: u64, control: u64) -> Option<usize> {
    let [lane, selector, clamp, segment] = [lane as u64, selector, control, control >> 8].map(|it| it as i32 & 31);
    let (lowest, limit) = (lane & segment, lane & segment | clamp & !segment);
    let source = match mode {
        Shuffle::Up => return (lane - selector >= limit).then_some((lane - selector) as usize),
        Shuffle::Down => lane + selector,
        Shuffle::Butterfly => lane ^ selector,
        Shuffle::Index => lowest | selector & !segment,
    };
    (source <= limit).then_some(source as usize)
}

impl Warp {
    /// The lanes that the arriving ones wait for.
    pub fn members(&self, kernel: &Kernel, instruction: &Instruction, arriving: Mask) -> Result<Mask, Fault> {
        let register = instruction.reads[instruction.reads.len() - 1];
        self.check_set(kernel, instruction, register, arriving)?;
        let named = |lane: usize| self.columns[register][lane] as Mask;
        lanes(arriving).try_fold(0, |members, lane| match named(lane) >> lane & 1 {
            1 => Ok(members | named(lane)),
            _ => Err(self.fault(instruction, 1 << lane, "divergent warp operation, whose mask leaves this lane out")),
        })
    }

    /// Executes a collective in each group of lanes that name the same mask.
    pub fn collect(
        &mut self,
        machine: &mut Machine,
        at: &Instruction,
        op: &Collective,
        mask: Mask,
    ) -> Result<(), Fault> {
        let (masks, mut left) = (self.columns[at.reads[at.reads.len() - 1]].map(|it| it as Mask), mask);
        while let Some(first) = lanes(left).next() {
            let group = masks[first] & mask;
            if lanes(group).any(|lane| masks[lane] != masks[first]) {
                return Err(self.fault(at, group, "divergent warp operation, whose lanes name different masks"));
            }
            self.collect_group(machine, at, op, group)?;
            left &= !group;
        }
        Ok(())
    }

    fn collect_group(
        &mut self,
        machine: &mut Machine,
        at: &Instruction,
        op: &Collective,
        group: Mask,
    ) -> Result<(), Fault> {
        // A shuffle only moves its value, and `ldmatrix` may ignore some addresses.
        let lenient = usize::from(matches!(op, Collective::Shuffle(_) | Collective::LoadMatrix(..)));
        at.reads[lenient..].iter().try_for_each(|&register| self.check_set(machine.kernel, at, register, group))?;
        match op {
            Collective::Sync => machine.spaces.order.warp_barrier(self.index, group),
            Collective::Shuffle(mode) => self.shuffle(at, *mode, group),
            Collective::Vote(vote) => {
                let ayes = true_lanes(&self.columns[at.reads[0]]) & group;
                let result = match vote {
                    Vote::Ballot => ayes.into(),
                    _ => tally(*vote, ayes.count_ones(), group.count_ones()),
                };
                self.broadcast(at.writes[0], group, result);
            }
            Collective::Reduce(combine) => {
                let values = lanes(group).map(|lane| self.columns[at.reads[0]][lane]);
                let result = values.reduce(|sum, value| combine(sum, [value; 2], false));
                self.broadcast(at.writes[0], group, result.unwrap_or_default());
            }
            _ if group != ALL => return Err(self.fault(at, group, "divergent warp operation, which needs 32 lanes")),
            Collective::Mma(factors, sums) => self.multiply_matrices(at, *factors, *sums),
            Collective::LoadMatrix(access, transposes) => {
                self.load_matrices(machine, at, access, *transposes)?;
            }
        }
        Ok(())
    }

    /// A value taken from a lane that is absent, or that has none, leaves the result unset.
    fn shuffle(&mut self, at: &Instruction, mode: Shuffle, group: Mask) {
        let (values, available) = (self.columns[at.reads[0]], self.set[at.reads[0]] & group);
        let result = at.writes[0];
        for lane in lanes(group) {
            let source = shuffle_source(mode, lane, self.columns[at.reads[1]][lane], self.columns[at.reads[2]][lane]);
            let from = source.unwrap_or(lane);
            self.columns[result][lane] = values[from];
            self.set[result] = self.set[result] & !(1 << lane) | (available >> from & 1) << lane;
            if let Some(&in_range) = at.writes.get(1) {
                self.broadcast(in_range, 1 << lane, source.is_some().into());
            }
        }
    }

    /// An element of the 8 by 8 matrix that a register holds as two 16-bit floats in each lane.
    fn tile_element(&self, tile: Register, ty: Type, row: usize, column: usize) -> f32 {
        widen(ty, self.columns[tile][row * 4 + column / 2] >> (column % 2 * 16)) as f32
    }

    fn multiply_matrices(&mut self, at: &Instruction, factors: Type, sums: Type) {
        let (a, b, c) = (&at.reads[..4], &at.reads[4..6], &at.reads[6..]);
        let left: [[f32; 16]; 16] = std::array::from_fn(|row| {
            std::array::from_fn(|k| self.tile_element(a[k / 8 * 2 + row / 8], factors, row % 8, k % 8))
        });
        let right: [[f32; 8]; 16] =
            std::array::from_fn(|k| std::array::from_fn(|column| self.tile_element(b[k / 8], factors, column, k % 8)));
        let product: [[u64; 8]; 16] = std::array::from_fn(|row| {
            let mut totals: [f32; 8] = std::array::from_fn(|column| match sums {
                Type::F32 => widen(sums, self.columns[c[row / 8 * 2 + column % 2]][row % 8 * 4 + column / 2]) as f32,
                _ => self.tile_element(c[row / 8], sums, row % 8, column),
            });
            for (factor, others) in left[row].iter().zip(&right) {
                totals.iter_mut().zip(others).for_each(|(total, other)| *total += factor * other);
            }
            totals.map(|total| narrow(sums, total.into(), Rounding::NearestTiesToEven))
        });
        for (index, &result) in at.writes.iter().enumerate() {
            self.columns[result] = std::array::from_fn(|lane| {
                let pair = |half: usize| &product[half * 8 + lane / 4][lane % 4 * 2..];
                if sums == Type::F32 { pair(index / 2)[index % 2] } else { pair(index)[0] | pair(index)[1] << 16 }
            });
            self.set[result] = ALL;
        }
    }

    fn load_matrices(
        &mut self,
        machine: &mut Machine,
        at: &Instruction,
        access: &Access,
        transposes: bool,
    ) -> Result<(), Fault> {
        let givers = ALL >> (WARP - 8 * at.writes.len());
        self.check_set(machine.kernel, at, at.reads[0], givers)?;
        let mut rows = [[0; 8]; WARP];
        let outcome = machine.spaces.touch(&self.request(at, access, 16, Use::Read), givers, |lane, bytes| {
            rows[lane] = std::array::from_fn(|column| read_value(&bytes[2 * column..][..2]));
        });
        outcome.map_err(|(lane, message)| self.fault(at, 1 << lane, message))?;
        for (matrix, &result) in rows.chunks(8).zip(&at.writes) {
            let element =
                |row: usize, column: usize| if transposes { matrix[column][row] } else { matrix[row][column] };
            self.columns[result] =
                std::array::from_fn(|lane| element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1) << 16);
            self.set[result] = ALL;
        }
        Ok(())
    }
}
