//! LAPACK's routines, by the names that JAX gives them.

use xlift::ElementType::{C64, C128, F32, F64};
use xlift::{Client, ElementType, Literal};

use crate::call;
use crate::matrix::{Matrix, Number};

/// One type of element on one backend.
pub struct Lapack<'a> {
    pub client: &'a Client,
    pub element: ElementType,
}

impl Lapack<'_> {
    /// In `results`, `T`, `R` and `C` are this type and its real and complex forms.
    #[track_caller]
    pub fn call(&self, routine: &str, settings: &str, inputs: &[Literal], results: &str) -> Vec<Matrix> {
        let element = self.element;
        let letter = ["s", "d", "c", "z"][[F32, F64, C64, C128].iter().position(|&known| known == element).unwrap()];
        let routine = routine.split('/').nth(element.is_complex().into()).unwrap_or(routine);
        let results = results.replace('T', element.name()).replace('R', element.real().name());
        let results = results.replace('C', element.real().complex().unwrap().name());
        let results = call(self.client, &format!("lapack_{letter}{routine}_ffi"), settings, inputs, &results);
        results.unwrap().iter().map(Matrix::from).collect()
    }

    /// The square product of reflectors.
    pub fn q(&self, packed: &Matrix, taus: &Matrix) -> Matrix {
        let ([m, _], k) = (packed.sizes(), taus.sizes()[1]);
        let padded = Matrix::new(m, m, |row, column| packed.0[row].get(column).copied().unwrap_or_default());
        let inputs = [padded.of(self.element), taus.literal(self.element, &[k])];
        let q = self.call("orgqr/ungqr", "", &inputs, &format!("T[{m},{m}]")).remove(0);
        self.assert_orthonormal(&q);
        q
    }

    #[track_caller]
    pub fn assert_orthonormal(&self, q: &Matrix) {
        (&q.adjoint() * q).assert_near(&Matrix::identity(q.sizes()[1]), self.element);
    }

    /// The eigenvalues, and the left and right eigenvectors, which it checks.
    pub fn eig(&self, a: &Matrix) -> Matrix {
        let [n, _] = a.sizes();
        let values = if self.element.is_complex() { format!("T[{n}]") } else { format!("T[{n}], T[{n}]") };
        let results = format!("{values}, C[{n},{n}], C[{n},{n}], s32[]");
        let found = self.call("geev", "compute_left = 'V', compute_right = 'V'", &[a.of(self.element)], &results);
        let [values @ .., left, right, _] = &found[..] else { unreachable!() };
        let values = joined(values);
        let diagonal = values.on_diagonal(n, n);
        (a * right).assert_near(&(right * &diagonal), self.element);
        (&left.adjoint() * a).assert_near(&(&diagonal * &left.adjoint()), self.element);
        (&right.adjoint() * right).band(n, n, 0..=0).assert_near(&Matrix::identity(n), self.element);
        values
    }
}

/// A complex vector, from itself or from its parts.
pub fn joined(parts: &[Matrix]) -> Matrix {
    let imaginary = |index: usize| parts.get(1).map_or(0.0.into(), |part| part.0[0][index] * Number::I);
    Matrix::new(1, parts[0].sizes()[1], |_, index| parts[0].0[0][index] + imaginary(index))
}
