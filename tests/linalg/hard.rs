//! Matrices on which a careless method loses its digits, or never ends.

use std::f64::consts::PI;

use xlift::ElementType::{self, C64, C128, F32, F64};

use crate::lapack::Lapack;
use crate::matrix::Matrix;
use crate::{call, cpu};

/// Hermitian matrices whose eigenvalues repeat, cluster, vanish or fall off.
fn hard_spectra(element: ElementType, n: usize) -> [Matrix; 6] {
    let (thin, noise) = (Matrix::random(element, n, 3), Matrix::random(element, n, n));
    let noise = |i: usize, j: usize| noise.0[i][j] + noise.0[j][i].conj();
    let wave = |at: usize, k: usize| (PI * (at as f64 + 0.5) * k as f64 / n as f64).cos() * (2.0 / n as f64).sqrt();
    [
        Matrix::new(n, n, noise),
        &thin * &thin.adjoint(),
        Matrix::new(n, n, |_, _| 1.0.into()),
        // It projects onto half of the cosines.
        Matrix::new(n, n, |i, j| (1..n / 2).map(|k| wave(i, k) * wave(j, k)).sum::<f64>().into()),
        Matrix::new(n, n, |i, j| noise(i, j) * 1e-6 + f64::from(i == j)),
        Matrix::new(n, n, |i, j| noise(i, j) * 0.7f64.powi((i + j) as i32)),
    ]
}

#[test]
fn hard_spectra_are_resolved_in_their_own_precision() {
    let (client, n) = (&cpu(2), 70);
    for element in [F32, F64, C64] {
        let lapack = Lapack { client, element };
        for a in hard_spectra(element, n) {
            let (input, results) = ([a.of(element)], format!("T[{n},{n}], R[{n}], s32[]"));
            let found = lapack.call("syevd/heevd", "mode = 'V', uplo = 'L'", &input, &results);
            (&(&found[0] * &found[1].on_diagonal(n, n)) * &found[0].adjoint()).assert_near(&a, element);
            lapack.assert_orthonormal(&found[0]);

            let results = format!("T[{n},{n}], R[{n}], T[{n},{n}], T[{n},{n}], s32[]");
            let [found, alone] = ["mode = 'S'", "mode = 'N'"].map(|mode| lapack.call("gesdd", mode, &input, &results));
            (&(&found[2] * &found[1].on_diagonal(n, n)) * &found[3]).assert_near(&a, element);
            lapack.assert_orthonormal(&found[2]);
            lapack.assert_orthonormal(&found[3].adjoint());
            alone[1].assert_near(&found[1], element);
            assert!(alone[1].reals().iter().rev().is_sorted());
        }
    }
}

#[test]
fn a_large_matrix_has_its_eigenvectors() {
    for element in [F64, C128] {
        Lapack { client: &cpu(1), element }.eig(&Matrix::random(element, 80, 80));
    }
}

#[test]
fn eigenvalues_survive_bad_scaling_and_defects() {
    let lapack = Lapack { client: &cpu(1), element: F64 };
    let mut values = lapack.eig(&Matrix::real(&[[2.0, 1e100], [1e-100, 2.0]]));
    values.0[0].sort_by(|a, b| a.re.total_cmp(&b.re));
    values.assert_near(&Matrix::real(&[[1.0, 3.0]]), F64);
    // A small conjugate pair above another, in a matrix that is large enough for `faer`.
    let mut pairs = Matrix::random(F64, 80, 80).band(80, 80, 0..);
    for (corner, size) in [(0, 1e-8), (2, 2e-8)] {
        pairs.0[corner][corner..corner + 2].copy_from_slice(&[0.0.into(), size.into()]);
        pairs.0[corner + 1][corner..corner + 2].copy_from_slice(&[(-size).into(), 0.0.into()]);
    }
    lapack.eig(&pairs);
    let jordan = Matrix::new(80, 80, |row, column| f64::from(row == column || row == column + 1).into());
    assert_eq!(lapack.eig(&jordan).reals(), [1.0; 80]);
}

#[test]
fn a_tall_matrix_keeps_a_small_singular_value() {
    let a = Matrix::new(2000, 2, |row, column| (1.0 + if row % 2 == 0 { 0.0 } else { column as f64 * 2e-12 }).into());
    let found = call(&cpu(1), "xlift.svd", "full = false, vectors = false", &[a.of(F64)], "f64[2]").unwrap();
    assert!((found[0].number(1) / (1e-12 * 1000f64.sqrt()) - 1.0).abs() < 1e-2);
}
