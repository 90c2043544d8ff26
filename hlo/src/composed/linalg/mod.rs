//! Factorizations of matrices: the built-in custom calls, and the other names that programs know them by.

mod foreign;
mod settings;
mod tiny;
mod tridiagonal;

use std::sync::Arc;

pub(crate) use foreign::{is_library_call, library_call};
use settings::Settings;
pub(crate) use tiny::{inline_factorization, is_tiny_factorization};

use super::Term;
use crate::ElementType::{self, S32, S64};
use crate::op::{CustomCall, SliceRange};
use crate::{ArrayShape, Op, Shape};

/// A custom call that every client answers. Its name is `xlift.` and the variant's, in snake case, and its settings are
/// a dictionary of the variant's fields. `docs/linalg.md` gives the operands and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Factorization {
    /// LU with partial pivoting.
    Lu,
    /// QR, as reflectors.
    Qr,
    /// QR with column pivoting.
    PivotedQr,
    /// The product `Q` of reflectors.
    FormQ,
    /// The product of a matrix with `Q` or its `adjoint`, on the `left` or the right.
    ApplyQ { left: bool, adjoint: bool },
    /// The Hessenberg form, as reflectors.
    Hessenberg,
    /// The tridiagonal form of a Hermitian matrix, from its `lower` or upper triangle.
    Tridiagonal { lower: bool },
    /// The eigenvectors and eigenvalues of a Hermitian matrix, from its `lower` or upper triangle.
    Eigh { lower: bool },
    /// The singular values, and perhaps the `vectors`, which are `full` or thin.
    Svd { vectors: bool, full: bool },
    /// The eigenvalues, and perhaps the `left` and `right` eigenvectors.
    Eig { left: bool, right: bool },
    /// The Schur form, and perhaps its `vectors`.
    Schur { vectors: bool },
    /// The solution of a system in compressed sparse rows.
    SparseSolve,
}

/// Writes both directions of the mapping between variants and calls.
macro_rules! calls {
    ($($target:literal $variant:ident { $($field:ident),* }),*) => {
        impl Factorization {
            /// The name of each.
            pub const TARGETS: &[&str] = &[$($target),*];

            /// The one that a call names, whatever its shapes, or what is wrong with its settings.
            pub fn named(call: &CustomCall) -> Result<Self, String> {
                let settings = Settings::new(&call.config);
                match call.target.as_str() {
                    $($target => Ok(Self::$variant { $($field: settings.flag(stringify!($field))?),* }),)*
                    other => Err(format!("`{other}` is not a factorization")),
                }
            }

            fn spelling(self) -> (&'static str, Vec<String>) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        ($target, vec![$(format!("{} = {}", stringify!($field), $field)),*])
                    })*
                }
            }
        }
    };
}

calls!(
    "xlift.lu" Lu {}, "xlift.qr" Qr {}, "xlift.pivoted_qr" PivotedQr {}, "xlift.form_q" FormQ {},
    "xlift.apply_q" ApplyQ { adjoint, left }, "xlift.hessenberg" Hessenberg {},
    "xlift.tridiagonal" Tridiagonal { lower }, "xlift.eigh" Eigh { lower }, "xlift.svd" Svd { full, vectors },
    "xlift.eig" Eig { left, right }, "xlift.schur" Schur { vectors }, "xlift.sparse_solve" SparseSolve {}
);

impl Factorization {
    /// Whether a call has the name of one.
    pub fn is_called(call: &CustomCall) -> bool {
        Self::TARGETS.contains(&call.target.as_str())
    }

    /// The one that a call of these operands asks for, or the rule that the call breaks.
    pub fn of(call: &CustomCall, operands: &[&ArrayShape]) -> Result<Self, String> {
        let factorization = Self::named(call)?;
        check_results(call, &factorization.results(operands)?).map(|()| factorization)
    }

    /// The call on operands of these shapes, or the rule that they break.
    pub fn op(self, operands: &[&ArrayShape]) -> Result<Op, String> {
        let (target, settings) = self.spelling();
        let config = if settings.is_empty() { Vec::new() } else { format!("{{{}}}", settings.join(", ")).into() };
        let result = Shape::tuple(self.results(operands)?.into_iter().map(Shape::from));
        Ok(Op::CustomCall(Arc::new(CustomCall { target: target.into(), config, has_effects: false, result })))
    }

    fn results(self, operands: &[&ArrayShape]) -> Result<Vec<ArrayShape>, String> {
        if self == Self::SparseSolve {
            return sparse_results(operands);
        }
        let (a, batch, [m, n]) = matrices(operands.first().copied())?;
        let array = |element, sizes: &[usize]| ArrayShape::new(element, &[batch, sizes].concat());
        let (element, real, k, steps) = (a.element, a.element.real(), m.min(n), n.saturating_sub(1));
        let (same, complex) = (array(element, &[m, n]), real.complex().unwrap_or(element));
        let size_of = |operand: usize, from_end: usize| {
            operands.get(operand).and_then(|shape| shape.dims.iter().nth_back(from_end).copied()).unwrap_or(0)
        };
        // No more reflectors than the matrix can hold.
        let taus = array(element, &[size_of(1, 0).min(k)]);
        let (others, results) = match self {
            Self::Lu => (vec![], vec![same, array(S32, &[k]), array(S32, &[m])]),
            Self::Qr => (vec![], vec![same, array(element, &[k])]),
            Self::PivotedQr => (vec![array(S32, &[n])], vec![same, array(S32, &[n]), array(element, &[k])]),
            Self::FormQ if m < n => return Err(format!("{a} has more columns than rows")),
            Self::FormQ => (vec![taus], vec![same]),
            Self::ApplyQ { left, .. } => {
                let c = array(element, &if left { [m, size_of(2, 0)] } else { [size_of(2, 1), m] });
                (vec![taus, c.clone()], vec![c])
            }
            Self::Svd { vectors, full } => {
                let [u, vh] = if full { [[m, m], [n, n]] } else { [[m, k], [k, n]] };
                let all = [array(real, &[k]), array(element, &u), array(element, &vh)];
                (vec![], all[..if vectors { 3 } else { 1 }].to_vec())
            }
            _ if m != n => return Err(format!("the matrices of {a} are not square")),
            Self::Hessenberg => (vec![], vec![same, array(element, &[steps])]),
            Self::Tridiagonal { .. } => {
                (vec![], vec![same, array(real, &[n]), array(real, &[steps]), array(element, &[steps])])
            }
            Self::Eigh { .. } => (vec![], vec![same, array(real, &[n])]),
            Self::Eig { left, right } => {
                let vectors = vec![array(complex, &[n, n]); usize::from(left) + usize::from(right)];
                (vec![], [vec![array(complex, &[n])], vectors].concat())
            }
            Self::Schur { vectors } => (vec![], vec![same; 1 + usize::from(vectors)]),
            Self::SparseSolve => unreachable!("it has no matrix"),
        };
        check_operands(operands, &[vec![array(element, &[m, n])], others].concat()).map(|()| results)
    }
}

fn sparse_results(operands: &[&ArrayShape]) -> Result<Vec<ArrayShape>, String> {
    let &[values, columns, starts, b] = operands else { return Err("it takes 4 operands".into()) };
    let (element, count, order) = (factored_type(values)?, values.elements(), b.elements());
    let indices = |shape: &ArrayShape, size| ArrayShape::new(if shape.element == S64 { S64 } else { S32 }, &[size]);
    let x = ArrayShape::new(element, &[order]);
    let expected = [ArrayShape::new(element, &[count]), indices(columns, count), indices(starts, order + 1), x.clone()];
    check_operands(operands, &expected).map(|()| vec![x])
}

fn factored_type(array: &ArrayShape) -> Result<ElementType, String> {
    match array.element.real() {
        ElementType::F32 | ElementType::F64 => Ok(array.element),
        _ => Err(format!("it takes f32, f64, c64 or c128, not {array}")),
    }
}

/// An operand that holds matrices, with its batch dimensions and their sizes.
fn matrices(operand: Option<&ArrayShape>) -> Result<(&ArrayShape, &[usize], [usize; 2]), String> {
    let a = operand.ok_or("it needs a matrix")?;
    let (batch, &sizes) = a.dims.split_last_chunk().ok_or_else(|| format!("it takes matrices, not {a}"))?;
    if sizes.iter().any(|&size| i32::try_from(size).is_err()) {
        return Err(format!("an s32 cannot number the rows and columns of {a}"));
    }
    factored_type(a).map(|_| (a, batch, sizes))
}

fn check_operands(operands: &[&ArrayShape], expected: &[ArrayShape]) -> Result<(), String> {
    if agree(operands, expected) { Ok(()) } else { Err(format!("its operands must be {}", listed(expected))) }
}

fn check_results(call: &CustomCall, expected: &[ArrayShape]) -> Result<(), String> {
    let declared = call.result.arrays();
    if declared.len() == call.result.parts().len() && agree(&declared, expected) {
        return Ok(());
    }
    Err(format!("it gives {}, but declares {}", listed(expected), call.result))
}

fn agree(shapes: &[&ArrayShape], expected: &[ArrayShape]) -> bool {
    let is_same = |(a, b): (&&ArrayShape, &ArrayShape)| a.element == b.element && a.dims == b.dims && a.bounded == 0;
    shapes.len() == expected.len() && shapes.iter().zip(expected).all(is_same)
}

fn listed(shapes: &[ArrayShape]) -> Shape {
    Shape::tuple(shapes.iter().cloned().map(Shape::from))
}

impl Term<'_> {
    /// The sum of the magnitudes of the parts, by which pivots are chosen.
    fn pivot_size(self) -> Self {
        let [real, imaginary] = self.parts();
        if self.element().is_complex() { real.abs() + imaginary.abs() } else { self.abs() }
    }

    /// The diagonal of each matrix that starts at this row and column.
    fn diagonal(self, row: usize, column: usize) -> Self {
        let (dims, [rows, columns]) = (self.dims(), self.sizes());
        let batch = &dims[..dims.len() - 2];
        let (start, count) = (row * columns + column, rows.saturating_sub(row).min(columns.saturating_sub(column)));
        let range = match count {
            0 => (0..0).into(),
            _ => SliceRange { start, limit: start + (count - 1) * (columns + 1) + 1, stride: columns + 1 },
        };
        self.reshape(&[batch, &[rows * columns]].concat()).slice_along(batch.len(), range)
    }
}
