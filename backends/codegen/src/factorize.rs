//! Performing a [`Factorization`] on the host, one matrix at a time.

use std::cell::OnceCell;
use std::mem;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use smallvec::SmallVec;
use xlift_hlo::composed::Factorization;
use xlift_hlo::op::CustomCall;
use xlift_hlo::{ArrayShape, Complex, ElementType, Error, Literal, Result};
use xlift_linalg::{Factored, MatMut, MatRef, Threads, alone};

use crate::HostResult;

/// Calls a task once for each index below a count, on any threads.
pub type Fork<'a> = dyn Fn(usize, &(dyn Fn(usize) + Sync)) -> Result<()> + 'a;

/// Arrays, each with its row-major bytes.
type Arrays<'a, B> = SmallVec<[(&'a ArrayShape, B); 4]>;

/// Fills the results of a call that [`Factorization::of`] has accepted. The threads share the matrices of a
/// batch, or the products within a single one.
pub fn factorize<'a>(
    call: &CustomCall,
    operands: impl Iterator<Item = (&'a ArrayShape, &'a [u8])>,
    results: impl Iterator<Item = (&'a ArrayShape, &'a mut [u8])>,
    fork: &Fork<'_>,
) -> Result<()> {
    /// The multiply-adds that are worth a task, and those that a call costs before it starts.
    const TASK_WORK: usize = 50_000;
    const CALL_WORK: usize = 2_000;

    let factorization = Factorization::named(call).map_err(Error::Internal)?;
    let (operands, results): (Arrays<_>, Arrays<_>) = (operands.collect(), results.collect());
    if results.iter().all(|(_, bytes)| bytes.is_empty()) {
        return Ok(());
    }
    let first = operands[0].0;
    let (leading, &[rows, columns]) = first.dims.split_last_chunk().unwrap_or((&[], &[1, 1]));
    let mut rest = Batch { count: leading.iter().product(), operands, results };
    let run = match first.element {
        ElementType::F32 => Batch::run::<f32>,
        ElementType::F64 => Batch::run::<f64>,
        ElementType::C64 => Batch::run::<Complex<f32>>,
        _ => Batch::run::<Complex<f64>>,
    };
    let share = TASK_WORK.div_ceil((rows * columns).saturating_mul(rows.min(columns)).saturating_add(CALL_WORK));
    if rest.count <= share {
        let failure = OnceCell::new();
        run(&mut rest, factorization, &|tasks, task| _ = fork(tasks, task).map_err(|error| failure.set(error)));
        return failure.into_inner().map_or(Ok(()), Err);
    }
    let tasks: Vec<_> = std::iter::from_fn(|| rest.take(share).map(Mutex::new)).collect();
    fork(tasks.len(), &|task| {
        run(&mut tasks[task].lock().unwrap_or_else(PoisonError::into_inner), factorization, &alone)
    })
}

/// The same as a host function, on the thread of the run.
pub(crate) fn factorize_literals(call: &CustomCall, arguments: &[Literal]) -> HostResult {
    fill_all(&call.result.arrays(), Vec::new(), &mut |results| {
        let operands = arguments.iter().map(|argument| (argument.shape(), argument.bytes()));
        factorize(call, operands, results.into_iter(), &|tasks, task| {
            (0..tasks).for_each(task);
            Ok(())
        })
    })
    .map_err(Into::into)
}

type Unfilled<'a> = Vec<(&'a ArrayShape, &'a mut [u8])>;

/// Literals of these shapes, whose bytes `write` is given all at once, after those that are `open` already.
fn fill_all(
    shapes: &[&ArrayShape],
    open: Unfilled<'_>,
    write: &mut dyn FnMut(Unfilled<'_>) -> Result<()>,
) -> Result<Vec<Literal>> {
    let Some((&shape, later)) = shapes.split_first() else { return write(open).map(|()| Vec::new()) };
    let mut literals = Vec::new();
    let first = Literal::fill(shape.clone(), |bytes| {
        let mut open: Unfilled<'_> = open;
        open.push((shape, bytes));
        fill_all(later, open, write).map(|later| literals = later)
    })?;
    literals.insert(0, first);
    Ok(literals)
}

/// Some consecutive matrices of each array.
struct Batch<'a> {
    count: usize,
    operands: Arrays<'a, &'a [u8]>,
    results: Arrays<'a, &'a mut [u8]>,
}

impl<'a> Batch<'a> {
    /// Takes up to `most` from the front, unless none is left.
    fn take(&mut self, most: usize) -> Option<Self> {
        let (whole, count) = (self.count, self.count.min(most));
        (count > 0).then(|| {
            self.count -= count;
            let operands = self.operands.iter_mut().map(|(shape, bytes)| {
                let front;
                (front, *bytes) = bytes.split_at(bytes.len() / whole * count);
                (*shape, front)
            });
            let results = self.results.iter_mut().map(|(shape, bytes)| {
                let (front, length);
                length = bytes.len() / whole * count;
                (front, *bytes) = mem::take(bytes).split_at_mut(length);
                (*shape, front)
            });
            Self { count, operands: operands.collect(), results: results.collect() }
        })
    }

    fn run<T: Factored<Part: Pod, Complex: Pod> + Pod>(&mut self, factorization: Factorization, threads: &Threads<'_>) {
        use Factorization::*;
        let routines = T::routines();
        while let Some(mut one) = self.take(1) {
            match factorization {
                Lu => (routines.lu)(one.matrix(0), one.next_matrix(), one.next(), one.next(), threads),
                Qr => (routines.qr)(one.matrix(0), one.next_matrix(), one.next(), threads),
                PivotedQr => {
                    (routines.pivoted_qr)(one.matrix(0), one.vector(1), one.next_matrix(), one.next(), one.next());
                }
                FormQ => (routines.form_q)(one.matrix(0), one.vector(1), one.next_matrix(), threads),
                ApplyQ { left, adjoint } => {
                    (routines.apply_q)(
                        one.matrix(0),
                        one.vector(1),
                        one.matrix(2),
                        left,
                        adjoint,
                        one.next_matrix(),
                        threads,
                    );
                }
                Hessenberg => (routines.hessenberg)(one.matrix(0), one.next_matrix(), one.next()),
                Tridiagonal { lower } => {
                    (routines.tridiagonal)(one.matrix(0), lower, one.next_matrix(), one.next(), one.next(), one.next());
                }
                Eigh { lower } => (routines.eigh)(one.matrix(0), lower, one.next_matrix(), one.next(), threads),
                Svd { vectors, .. } => {
                    (routines.svd)(
                        one.matrix(0),
                        one.next(),
                        vectors.then(|| [one.next_matrix(), one.next_matrix()]),
                        threads,
                    );
                }
                Eig { left, right } => {
                    (routines.eig)(one.matrix(0), one.next(), [left, right].map(|is| is.then(|| one.next_matrix())));
                }
                Schur { vectors } => {
                    (routines.schur)(one.matrix(0), one.next_matrix(), vectors.then(|| one.next_matrix()));
                }
                SparseSolve => {
                    (routines.sparse_solve)(one.vector(0), &one.indices(1), &one.indices(2), one.vector(3), one.next());
                }
            }
        }
    }

    /// An operand. The bytes of an empty one need not be aligned.
    fn vector<T: Pod>(&self, operand: usize) -> &'a [T] {
        let (_, bytes) = self.operands[operand];
        if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
    }

    fn matrix<T: Pod>(&self, operand: usize) -> MatRef<'a, T> {
        let [rows, columns] = sizes(self.operands[operand].0);
        MatRef::from_row_major_slice(self.vector(operand), rows, columns)
    }

    fn indices(&self, operand: usize) -> Vec<i64> {
        match self.operands[operand].0.element {
            ElementType::S32 => self.vector::<i32>(operand).iter().map(|&index| index.into()).collect(),
            _ => self.vector(operand).to_vec(),
        }
    }

    /// The first result that has not been taken.
    fn next<T: Pod>(&mut self) -> &'a mut [T] {
        let (_, bytes) = self.results.remove(0);
        if bytes.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(bytes) }
    }

    fn next_matrix<T: Pod>(&mut self) -> MatMut<'a, T> {
        let [rows, columns] = sizes(self.results[0].0);
        MatMut::from_row_major_slice_mut(self.next(), rows, columns)
    }
}

fn sizes(matrices: &ArrayShape) -> [usize; 2] {
    *matrices.dims.last_chunk().expect("the call has been checked")
}
