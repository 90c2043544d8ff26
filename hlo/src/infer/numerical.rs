//! Fourier transforms, triangular matrices and random bits.

use super::Checked;
use super::rules::check_same_element;
use crate::op::{FftKind, RandomAlgorithm, TriangularSolve};
use crate::{ArrayShape, ElementType, Shape};

pub(super) fn fft(x: &ArrayShape, kind: FftKind, lengths: &[usize]) -> Checked<ArrayShape> {
    let count = lengths.len();
    require!((1..=x.rank().min(3)).contains(&count), "it cannot transform {count} dimensions of {x}");
    let (takes, gives) = match kind {
        FftKind::Forward | FftKind::Inverse => (x.element.real().complex(), x.element.real().complex()),
        FftKind::RealForward => (Some(x.element.real()), x.element.complex()),
        FftKind::RealInverse => (x.element.real().complex(), Some(x.element.real())),
    };
    let (true, Some(element)) = (takes == Some(x.element), gives) else {
        return Err(format!("{} does not take {}", kind.name(), x.element));
    };
    let sizes = |is_half: bool| {
        let mut dims = x.dims.clone();
        dims[x.rank() - count..].copy_from_slice(lengths);
        if is_half && lengths[count - 1] > 0 {
            dims[x.rank() - 1] = lengths[count - 1] / 2 + 1;
        }
        dims
    };
    require!(sizes(kind == FftKind::RealInverse) == x.dims, "the lengths {lengths:?} do not fit {x}");
    Ok(ArrayShape::new(element, &sizes(kind == FftKind::RealForward)))
}

pub(super) fn square_matrices(a: &ArrayShape) -> Checked<ArrayShape> {
    require!(a.element.real().is_float(), "it takes floats or complex numbers, not {}", a.element);
    require!(matches!(a.dims[..], [.., rows, columns] if rows == columns), "{a} must hold square matrices");
    Ok(ArrayShape::new(a.element, &a.dims))
}

pub(super) fn triangular_solve([a, b]: [&ArrayShape; 2], solve: TriangularSolve) -> Checked<ArrayShape> {
    square_matrices(a)?;
    check_same_element(a, b)?;
    let batch = a.rank() - 2;
    require!(b.rank() == a.rank() && a.dims[..batch] == b.dims[..batch], "{a} and {b} must have the same batch");
    require!(b.dims[batch + usize::from(!solve.left_side)] == a.dims[batch], "the matrices of {a} do not fit {b}");
    Ok(ArrayShape::new(b.element, &b.dims))
}

pub(super) fn random_bits(state: &ArrayShape, algorithm: RandomAlgorithm, shape: &ArrayShape) -> Checked<Shape> {
    let lengths: &[usize] = if algorithm == RandomAlgorithm::ThreeFry { &[2] } else { &[2, 3] };
    let fits = state.element == ElementType::U64 && matches!(state.dims[..], [length] if lengths.contains(&length));
    require!(fits, "{state} is not a state of {}", algorithm.name());
    let element = shape.element;
    let is_legal = !element.is_complex() && element.value_bits() == element.bits();
    require!(is_legal, "it gives integers or floats whose width is a power of two, not {element}");
    Ok(Shape::tuple([Shape::array(state.element, &state.dims), Shape::array(element, &shape.dims)]))
}
