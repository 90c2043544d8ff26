//! LU and QR of tiny matrices as straight-line code, in which each element of a matrix is an array along the batch.

use super::Factorization;
use crate::ElementType::S32;
use crate::composed::Term;
use crate::op::CustomCall;
use crate::{ArrayShape, Op};

/// The most rows and columns of a real matrix. A complex one takes four times the code, and may have half as many.
const UNROLLED: usize = 8;

/// Whether [`inline_factorization`] replaces this call.
pub(crate) fn is_tiny_factorization(call: &CustomCall, operands: &[&ArrayShape]) -> bool {
    let Ok(Factorization::Lu | Factorization::Qr | Factorization::FormQ) = Factorization::of(call, operands) else {
        return false;
    };
    let (a, most) = (operands[0], if operands[0].element.is_complex() { UNROLLED / 2 } else { UNROLLED });
    a.elements() > 0 && a.dims[a.rank() - 2..].iter().all(|&size| size <= most)
}

/// What stands for a call that is [tiny](is_tiny_factorization).
pub(crate) fn inline_factorization<'f>(call: &CustomCall, operands: &[Term<'f>]) -> Term<'f> {
    let (a, [rows, columns]) = (operands[0], operands[0].sizes());
    let batch = a.shape().elements() / (rows * columns);
    let elements = |x: Term<'f>| {
        let count = x.shape().elements() / batch;
        let x = x.reshape(&[batch, count]);
        (0..count).map(|index| x.at(1, index)).collect::<Vec<_>>()
    };
    let matrix = elements(a).chunks(columns).map(<[_]>::to_vec).collect();
    let results = match Factorization::named(call) {
        Ok(Factorization::Lu) => lu(matrix),
        Ok(Factorization::Qr) => qr(matrix),
        _ => vec![form_q(&matrix, &elements(operands[1]))],
    };
    let arrays = results.iter().zip(call.result.arrays());
    let arrays: Vec<_> = arrays.map(|(elements, shape)| Term::stack(elements, 1).reshape(&shape.dims)).collect();
    if call.result.as_array().is_some() { arrays[0] } else { a.formula.add(Op::Tuple, &arrays) }
}

type Rows<'f> = Vec<Vec<Term<'f>>>;

/// The elements of each result.
fn lu(mut a: Rows<'_>) -> Rows<'_> {
    let (rows, columns, first) = (a.len(), a[0].len(), a[0][0]);
    let number = |row: usize| first.formula.filled(S32, &first.dims(), row as f64);
    // Each row carries its number through the swaps.
    a.iter_mut().enumerate().for_each(|(row, elements)| elements.push(number(row)));
    let mut pivots = Vec::new();
    for step in 0..rows.min(columns) {
        let (best, pivot) = (step + 1..rows).fold((a[step][step].pivot_size(), number(step)), |(best, pivot), row| {
            let size = a[row][step].pivot_size();
            let is_better = size.gt(best);
            (is_better.select(size, best), is_better.select(number(row), pivot))
        });
        pivots.push(pivot);
        let (done, later) = a.split_at_mut(step + 1);
        let (displaced, head) = (done[step].clone(), &mut done[step]);
        for (row, elements) in (step + 1..).zip(&mut *later) {
            let is_pivot = pivot.eq(number(row));
            for ((element, head), &displaced) in elements.iter_mut().zip(&mut *head).zip(&displaced) {
                (*head, *element) = (is_pivot.select(*element, *head), is_pivot.select(displaced, *element));
            }
        }
        let divisor = best.ne(0.0).select(head[step], 1.0);
        for elements in later {
            let factor = elements[step] / divisor;
            elements[step] = factor;
            (step + 1..columns).for_each(|column| elements[column] = elements[column] - factor * head[column]);
        }
    }
    let permutation = a.iter_mut().filter_map(Vec::pop).collect();
    vec![a.concat(), pivots, permutation]
}

fn qr(mut a: Rows<'_>) -> Rows<'_> {
    let mut taus = Vec::new();
    for step in 0..a.len().min(a[0].len()) {
        let (head, element) = (a[step][step], a[step][step].element());
        // All that must vanish for the reflector to be the identity.
        let mut others = below(&a, step);
        if element.is_complex() {
            others = others.iter().flat_map(|other| other.parts()).chain([head.parts()[1]]).collect();
        }
        let Some(rest) = others.iter().map(|other| other.abs()).reduce(Term::max) else {
            taus.push(head.like(0.0));
            continue;
        };
        let (real, reflects) = (head.parts()[0], rest.ne(0.0));
        // Scaled, so that no square overflows or vanishes.
        let scale = rest.max(real.abs());
        let square = |part| (part / scale) * (part / scale);
        let length = others.iter().fold(square(real), |sum, &other| sum + square(other)).sqrt() * scale;
        let image = -length.copy_sign(real);
        let tau = reflects.select(1.0 - head.on_parts(|part| part / image), 0.0);
        let divisor = reflects.select(head - image.convert(element), 1.0);
        a[step][step] = reflects.select(image.convert(element), head);
        a[step + 1..].iter_mut().for_each(|row| row[step] = row[step] / divisor);
        let v = below(&a, step);
        reflect(&v, tau.conjugate(), &mut a[step..], step + 1);
        taus.push(tau);
    }
    vec![a.concat(), taus]
}

fn form_q<'f>(packed: &Rows<'f>, taus: &[Term<'f>]) -> Vec<Term<'f>> {
    let identity = |row| (0..packed[0].len()).map(|column| packed[0][0].like(f64::from(row == column))).collect();
    let mut q: Rows = (0..packed.len()).map(identity).collect();
    for (step, &tau) in taus.iter().enumerate().rev() {
        reflect(&below(packed, step), tau, &mut q[step..], step);
    }
    q.concat()
}

fn below<'f>(a: &Rows<'f>, step: usize) -> Vec<Term<'f>> {
    a[step + 1..].iter().map(|row| row[step]).collect()
}

/// Multiplies the columns of `rows` from `first` by `I - tau w w^H`, where `w` is 1 and then `v`.
fn reflect<'f>(v: &[Term<'f>], tau: Term<'f>, rows: &mut [Vec<Term<'f>>], first: usize) {
    let (head, rest) = rows.split_first_mut().expect("a reflector has a row");
    for (column, head) in head.iter_mut().enumerate().skip(first) {
        let weight = tau * rest.iter().zip(v).fold(*head, |sum, (row, along)| sum + along.conjugate() * row[column]);
        *head = *head - weight;
        rest.iter_mut().zip(v).for_each(|(row, &along)| row[column] = row[column] - weight * along);
    }
}
