//! Fourier transforms: one pass along the rows, and one along each other dimension.
//!
//! A pass over many short signals gives each a lane of a vector. Any other takes one signal at a time.

mod butterflies;
mod lanes;
mod single;
#[cfg(test)]
mod tests;

use bytemuck::Pod;
use xlift_codegen::library::Fft;
use xlift_hlo::op::FftKind;
use xlift_hlo::{ElementType, Result};
use xlift_linalg::Real;

use super::Run;
use super::vector::portable::Portable;
use super::vector::{Registers, Target, Vector};
use crate::threads::Team;

pub(super) fn plan(call: &Fft, registers: Registers) -> Box<dyn Run> {
    fn for_target<T: Target<F32: 'static, F64: 'static>>(call: &Fft) -> Plan {
        if call.real == ElementType::F64 { Plan::new::<T::F64>(call) } else { Plan::new::<T::F32>(call) }
    }
    Box::new(match registers {
        Registers::Portable => for_target::<Portable>(call),
        #[cfg(target_arch = "x86_64")]
        Registers::Avx2 => for_target::<super::vector::avx2::Avx2>(call),
        #[cfg(target_arch = "x86_64")]
        Registers::Avx512 => for_target::<super::vector::avx512::Avx512>(call),
    })
}

/// The transforms along one dimension.
trait Pass: Send + Sync {
    /// The scratch that each of its tasks takes.
    fn task_bytes(&self) -> usize;

    /// # Safety
    /// Both hold the arrays that the pass was planned for. They overlap only if it is along columns, and then wholly.
    unsafe fn run(&self, from: *const u8, to: *mut u8, team: &Team) -> Result<()>;
}

/// Transforms along the last dimension.
#[derive(Clone, Copy)]
struct Rows {
    kind: FftKind,
    count: usize,
    /// That of a signal.
    length: usize,
    /// What each result is multiplied by.
    scale: f64,
}

impl Rows {
    /// The length of a spectrum.
    fn width(self) -> usize {
        if matches!(self.kind, FftKind::Forward | FftKind::Inverse) { self.length } else { self.length / 2 + 1 }
    }

    /// The real numbers in a row of the operand, and of the result.
    fn parts(self) -> [usize; 2] {
        [FftKind::RealForward, FftKind::RealInverse]
            .map(|real| if self.kind == real { self.length } else { 2 * self.width() })
    }
}

/// Complex transforms of `[outer, length, inner]` along its middle.
#[derive(Clone, Copy)]
struct Columns {
    is_inverse: bool,
    outer: usize,
    length: usize,
    inner: usize,
}

fn is_inverse(kind: FftKind) -> bool {
    matches!(kind, FftKind::Inverse | FftKind::RealInverse)
}

/// About how long one thread takes for `count` transforms.
fn cycles(count: usize, length: usize) -> usize {
    count * length * (2 + length.ilog2() as usize / 2)
}

struct Plan {
    along_rows: Box<dyn Pass>,
    along_columns: Vec<Box<dyn Pass>>,
    /// The size of the spectrum, if the columns go first. A real result has no room for it between passes.
    staged_bytes: usize,
}

impl Plan {
    fn new<V: Vector<Scalar: Real + Pod> + 'static>(&Fft { kind, batch, ref lengths, .. }: &Fft) -> Self {
        let (&length, others) = lengths.split_last().expect("a transform has a dimension");
        let product = |sizes: &[usize]| sizes.iter().product::<usize>();
        let scale = if is_inverse(kind) { 1.0 / product(lengths) as f64 } else { 1.0 };
        let rows = Rows { kind, count: batch * product(others), length, scale };
        let along = |dim: usize| {
            let (outer, inner) = (batch * product(&others[..dim]), product(&others[dim + 1..]) * rows.width());
            let columns = Columns { is_inverse: is_inverse(kind), outer, length: others[dim], inner };
            lanes::along_columns::<V>(columns).unwrap_or_else(|| single::along_columns::<V::Scalar>(columns))
        };
        let along_columns: Vec<_> = (0..others.len()).filter(|&dim| others[dim] > 1).map(along).collect();
        let is_staged = kind == FftKind::RealInverse && !along_columns.is_empty();
        Self {
            along_rows: lanes::along_rows::<V>(rows).unwrap_or_else(|| single::along_rows::<V::Scalar>(rows)),
            along_columns,
            staged_bytes: if is_staged { rows.count * rows.parts()[0] * size_of::<V::Scalar>() } else { 0 },
        }
    }
}

impl Run for Plan {
    fn shared_bytes(&self) -> usize {
        self.staged_bytes
    }

    fn task_bytes(&self) -> usize {
        self.along_columns.iter().map(|pass| pass.task_bytes()).fold(self.along_rows.task_bytes(), usize::max)
    }

    unsafe fn run(&self, buffers: &[*mut u8], workspace: *mut u8, team: &Team) -> Result<()> {
        let (mut from, result) = (buffers[0].cast_const(), buffers[1]);
        // SAFETY: the caller's promise. Each pass reads what the one before has written.
        unsafe {
            if self.staged_bytes > 0 {
                for pass in &self.along_columns {
                    pass.run(std::mem::replace(&mut from, workspace), workspace, team)?;
                }
                return self.along_rows.run(from, result, team);
            }
            self.along_rows.run(from, result, team)?;
            self.along_columns.iter().try_for_each(|pass| pass.run(result, result, team))
        }
    }
}
