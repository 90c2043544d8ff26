//! Factorizations, called by the names that JAX exports and checked by reconstruction.

#[path = "linalg/matrix.rs"]
mod matrix;

use std::f64::consts::PI;

use matrix::{Matrix, call, clients, cpu, run};
use xlift::ElementType::{C64, C128, F32, F64, S32};
use xlift::{Client, ElementType, Literal};

/// Sizes that are inlined, unblocked and blocked.
const SIZES: &[[usize; 2]] = &[[1, 1], [3, 3], [4, 2], [2, 4], [11, 11], [70, 34], [19, 45]];
const SQUARES: &[[usize; 2]] = &[[1, 1], [2, 2], [5, 5], [36, 36]];

/// One type of element on one backend.
struct Lapack<'a> {
    client: &'a Client,
    element: ElementType,
}

impl Lapack<'_> {
    /// In `results`, `T`, `R` and `C` are this type and its real and complex forms.
    #[track_caller]
    fn call(&self, routine: &str, settings: &str, inputs: &[Literal], results: &str) -> Vec<Matrix> {
        let element = self.element;
        let letter = ["s", "d", "c", "z"][[F32, F64, C64, C128].iter().position(|&known| known == element).unwrap()];
        let routine = routine.split('/').nth(element.is_complex().into()).unwrap_or(routine);
        let results = results.replace('T', element.name()).replace('R', element.real().name());
        let results = results.replace('C', element.real().complex().unwrap().name());
        let results = call(self.client, &format!("lapack_{letter}{routine}_ffi"), settings, inputs, &results);
        results.unwrap().iter().map(Matrix::from).collect()
    }

    /// The square product of reflectors.
    fn q(&self, packed: &Matrix, taus: &Matrix) -> Matrix {
        let ([m, _], k) = (packed.sizes(), taus.sizes()[1]);
        let padded = Matrix::new(m, m, |row, column| packed.0[row].get(column).copied().unwrap_or_default());
        let inputs = [padded.of(self.element), taus.literal(self.element, &[k])];
        let q = self.call("orgqr/ungqr", "", &inputs, &format!("T[{m},{m}]")).remove(0);
        self.assert_orthonormal(&q);
        q
    }

    #[track_caller]
    fn assert_orthonormal(&self, q: &Matrix) {
        (&q.adjoint() * q).assert_near(&Matrix::identity(q.sizes()[1]), self.element);
    }

    /// The eigenvalues, and the left and right eigenvectors, which it checks.
    fn eig(&self, a: &Matrix) -> Matrix {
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
fn joined(parts: &[Matrix]) -> Matrix {
    let imaginary = |index: usize| parts.get(1).map_or(0.0.into(), |part| part.0[0][index] * matrix::Number::I);
    Matrix::new(1, parts[0].sizes()[1], |_, index| parts[0].0[0][index] + imaginary(index))
}

fn on_random(sizes: &[[usize; 2]], test: impl Fn(&Lapack, &Matrix, [usize; 3])) {
    for client in &clients() {
        for element in [F32, F64, C64, C128] {
            for &[m, n] in sizes {
                test(&Lapack { client, element }, &Matrix::random(element, m, n), [m, n, m.min(n)]);
            }
        }
    }
}

#[test]
fn lu_reconstructs_the_swapped_rows_and_finds_a_zero_pivot() {
    on_random(SIZES, |lapack, a, [m, n, k]| {
        let mut a = a.clone();
        a.0.iter_mut().for_each(|row| row[k / 2] = 0.0.into());
        let found = lapack.call("getrf", "", &[a.of(lapack.element)], &format!("T[{m},{n}], s32[{k}], s32[]"));
        found[1].reals().iter().enumerate().for_each(|(row, &pivot)| a.0.swap(row, pivot as usize - 1));
        let mut lower = found[0].band(m, k, ..0);
        assert!(lower.0.iter().flatten().all(|factor| factor.norm() < 1.5));
        (0..k).for_each(|index| lower.0[index][index] = 1.0.into());
        (&lower * &found[0].band(k, n, 0..)).assert_near(&a, lapack.element);
        assert_eq!(found[2].reals(), [(k / 2 + 1) as f64]);
    });
}

#[test]
fn qr_reconstructs_and_its_q_applies_from_either_side() {
    on_random(SIZES, |lapack, a, [m, n, k]| {
        let element = lapack.element;
        let found = lapack.call("geqrf", "", &[a.of(element)], &format!("T[{m},{n}], T[{k}]"));
        let q = lapack.q(&found[0], &found[1]);
        (&q * &found[0].band(m, n, 0..)).assert_near(a, element);
        assert!(m == 1 || found[0].0[0][0].re * a.0[0][0].re < 0.0 && found[0].0[0][0].im == 0.0);
        for (left, c, expected) in [(true, a.clone(), &q.adjoint() * a), (false, a.adjoint(), &a.adjoint() * &q)] {
            let inputs = [found[0].of(element), found[1].literal(element, &[k]), c.of(element)];
            let (settings, result) = (format!("left = {left}, transpose = {left}"), inputs[2].shape().to_string());
            lapack.call("ormqr/unmqr", &settings, &inputs, &result)[0].assert_near(&expected, element);
        }
    });
}

#[test]
fn pivoted_qr_puts_the_marked_column_first_and_then_the_longest() {
    on_random(SIZES, |lapack, a, [m, n, k]| {
        let marks = Matrix::new(1, n, |_, column| f64::from(column == n - 1).into());
        let inputs = [a.of(lapack.element), marks.literal(S32, &[n])];
        let found = lapack.call("geqp3", "", &inputs, &format!("T[{m},{n}], s32[{n}], T[{k}]"));
        let origins = found[1].reals();
        let permuted = Matrix::new(m, n, |row, column| a.0[row][origins[column] as usize - 1]);
        (&lapack.q(&found[0], &found[2]) * &found[0].band(m, n, 0..)).assert_near(&permuted, lapack.element);
        assert_eq!(origins[0], n as f64);
        assert!((1..k).map(|index| -found[0].0[index][index].norm()).is_sorted());
    });
}

#[test]
fn singular_values_descend_and_reconstruct() {
    on_random(SIZES, |lapack, a, [m, n, k]| {
        for (mode, left, right) in [('S', k, k), ('A', m, n)] {
            let results = format!("T[{m},{n}], R[{k}], T[{m},{left}], T[{right},{n}], s32[]");
            let found = lapack.call("gesdd", &format!("mode = '{mode}'"), &[a.of(lapack.element)], &results);
            (&(&found[2] * &found[1].on_diagonal(left, right)) * &found[3]).assert_near(a, lapack.element);
            lapack.assert_orthonormal(&found[2]);
            lapack.assert_orthonormal(&found[3].adjoint());
            assert!(found[1].reals().iter().rev().is_sorted());
        }
    });
}

#[test]
fn hermitian_routines_read_one_triangle() {
    on_random(SQUARES, |lapack, a, [n, ..]| {
        let (element, steps) = (lapack.element, n - 1);
        let hermitian =
            Matrix::new(n, n, |i, j| a.0[i][j] + a.0[j][i].conj() + if i == j { 4.0 * n as f64 } else { 0.0 });
        for (uplo, band) in [('L', -99..=0), ('U', 0..=99)] {
            let (settings, input) = (format!("mode = 'V', uplo = '{uplo}'"), [hermitian.band(n, n, band).of(element)]);
            let found = lapack.call("syevd/heevd", &settings, &input, &format!("T[{n},{n}], R[{n}], s32[]"));
            (&(&found[0] * &found[1].on_diagonal(n, n)) * &found[0].adjoint()).assert_near(&hermitian, element);
            assert!(found[1].reals().is_sorted());

            let factor = lapack.call("potrf", &settings, &input, &format!("T[{n},{n}], s32[]")).remove(0);
            let lower = if uplo == 'L' { factor } else { factor.adjoint() };
            (&lower * &lower.adjoint()).assert_near(&hermitian, element);

            let results = format!("T[{n},{n}], R[{n}], R[{steps}], T[{steps}], s32[]");
            let reduced = lapack.call("sytrd/hetrd", &settings, &input, &results);
            let beside = |i: usize, j: usize| reduced[1 + i.abs_diff(j)].0[0][i.min(j)];
            let similar = Matrix::new(n, n, |i, j| if i.abs_diff(j) < 2 { beside(i, j) } else { 0.0.into() });
            let results = format!("T[{n},{n}], R[{n}], s32[]");
            lapack.call("syevd/heevd", &settings, &[similar.of(element)], &results)[1].assert_near(&found[1], element);
        }
    });
}

#[test]
fn hessenberg_and_schur_forms_are_similar_to_their_matrix() {
    on_random(&SQUARES[1..], |lapack, a, [n, ..]| {
        let (element, input) = (lapack.element, [a.of(lapack.element)]);
        let settings = format!("high = {n} : i32, low = 1 : i32");
        let found = lapack.call("gehrd", &settings, &input, &format!("T[{n},{n}], T[{}], s32[]", n - 1));
        let inner = lapack.q(&Matrix(found[0].0[1..].to_vec()), &found[1]);
        let q = Matrix::new(n, n, |i, j| if i.min(j) == 0 { f64::from(i == j).into() } else { inner.0[i - 1][j - 1] });
        (&(&q * &found[0].band(n, n, -1..)) * &q.adjoint()).assert_near(a, element);

        // A cycle defeats the usual shifts.
        for a in [a, &Matrix::new(n, n, |row, column| f64::from(row == (column + 1) % n).into())] {
            let values = if element.is_complex() { format!("T[{n}]") } else { format!("T[{n}], T[{n}]") };
            let results = format!("T[{n},{n}], T[{n},{n}], {values}, s32[], s32[]");
            let found = lapack.call("gees", "mode = 'V', sort = 'N'", &[a.of(element)], &results);
            let form = found[0].band(n, n, if element.is_complex() { 0.. } else { -1.. });
            (&(&found[1] * &form) * &found[1].adjoint()).assert_near(a, element);
            let (values, expected) = (joined(&found[2..found.len() - 2]), lapack.eig(a));
            let nearest = |index: usize| {
                let distance = |value: &matrix::Number| (value - expected.0[0][index]).norm();
                values.0[0].iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap()
            };
            Matrix::new(1, n, |_, index| nearest(index)).assert_near(&expected, element);
        }
    });
}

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
fn threads_share_the_products_within_one_matrix() {
    let (element, [m, n]) = (C128, [290, 270]);
    let a = Matrix::random(element, m, n);
    let [one, many] = [1, 3].map(|threads| {
        let lapack = Lapack { client: &cpu(threads), element };
        let lu = lapack.call("getrf", "", &[a.of(element)], &format!("T[{m},{n}], s32[{n}], s32[]"));
        let qr = lapack.call("geqrf", "", &[a.of(element)], &format!("T[{m},{n}], T[{n}]"));
        let inputs = [qr[0].of(element), qr[1].literal(element, &[n])];
        let q = lapack.call("ungqr", "", &inputs, &format!("T[{m},{n}]"));
        [&lu[0], &lu[1], &qr[0], &q[0]].map(|matrix| matrix.0.clone())
    });
    assert!(one == many);
    let [factors, pivots, packed, q] = many.map(Matrix);
    (&q * &packed.band(n, n, 0..)).assert_near(&a, element);
    let (mut swapped, mut lower) = (a, factors.band(m, n, ..0));
    pivots.reals().iter().enumerate().for_each(|(row, &pivot)| swapped.0.swap(row, pivot as usize - 1));
    (0..n).for_each(|index| lower.0[index][index] = 1.0.into());
    (&lower * &factors.band(n, n, 0..)).assert_near(&swapped, element);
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

#[test]
fn tridiagonal_solves_swap_rows() {
    on_random(&[[1, 1], [2, 3], [30, 2]], |lapack, x, [n, columns, _]| {
        let element = lapack.element;
        // The corners lie outside the matrix.
        let mut bands = Matrix::random(element, 3, n);
        bands.0[1][0] *= f64::from(n == 1);
        let a = Matrix::new(n, n, |i, j| if i.abs_diff(j) < 2 { bands.0[j + 1 - i][i] } else { 0.0.into() });
        let mut inputs: Vec<_> = bands.0.iter().map(|band| Matrix(vec![band.clone()]).literal(element, &[n])).collect();
        inputs.push((&a * x).of(element));
        let found = lapack.call("gtsv", "", &inputs, &format!("T[{n}], T[{n}], T[{n}], T[{n},{columns}], s32[]"));
        (&a * &found[3]).assert_near(&(&a * x), element);
        assert_eq!(found[4].reals(), [0.0]);
    });
}

#[test]
fn a_sparse_solve_sums_duplicates_and_gives_nan_without_a_solution() {
    let solve = |client: &Client, values: [f64; 4], columns: [i32; 4]| {
        let [values, b] = [&values[..], &[4.0, 9.0]].map(|numbers| Literal::new(&[numbers.len()], numbers).unwrap());
        let inputs = [values, Literal::new(&[4], &columns).unwrap(), Literal::new(&[3], &[0i64, 2, 4]).unwrap(), b];
        Matrix::from(&call(client, "xlift.sparse_solve", "", &inputs, "f64[2]").unwrap()[0]).reals()
    };
    for client in &clients() {
        assert_eq!(solve(client, [1.0, 1.0, 1.0, 2.0], [1, 1, 1, 0]), [3.5, 2.0]);
        for columns in [[0, 1, 0, 1], [0; 4], [0, 2, 0, 1], [0, -1, 0, 1]] {
            assert!(solve(client, [1.0; 4], columns).iter().all(|x| x.is_nan()));
        }
    }
}

/// Each call on one matrix, with its results. `B` is the batch and `N` the order.
const CALLS: &[(&str, &str, &str)] = &[
    ("xlift.lu", "", "f32[B,N,N], s32[B,N], s32[B,N]"),
    ("xlift.qr", "", "f32[B,N,N], f32[B,N]"),
    ("xlift.eigh", "lower = true", "f32[B,N,N], f32[B,N]"),
    ("xlift.svd", "full = true, vectors = true", "f32[B,N], f32[B,N,N], f32[B,N,N]"),
    ("xlift.eig", "left = false, right = true", "c64[B,N], c64[B,N,N]"),
    ("xlift.schur", "vectors = true", "f32[B,N,N], f32[B,N,N]"),
];

#[test]
fn each_matrix_of_a_batch_is_on_its_own_whatever_the_threads() {
    for (target, settings, results) in CALLS {
        for [batch, order] in [[40, 3], [40, 12], [0, 3], [2, 0]] {
            let results = results.replace('B', &batch.to_string()).replace('N', &order.to_string());
            let mut a = Matrix::random(F32, batch * order, order);
            a.0.iter_mut().step_by(order + 1).zip([f64::NAN, f64::INFINITY]).for_each(|(row, bad)| row[0] = bad.into());
            let input = [a.literal(F32, &[batch, order, order])];
            let [one, many] = [1, 3].map(|threads| call(&cpu(threads), target, settings, &input, &results).unwrap());
            assert_eq!(one, many);
            for (matrix, rows) in
                Matrix::from(&one[0]).0.concat().chunks(one[0].shape().strides()[0].max(1)).enumerate()
            {
                assert_eq!(rows.iter().all(|number| number.is_finite()), matrix >= 2, "{target} of matrix {matrix}");
            }
        }
    }
}

#[test]
fn a_wrong_call_is_refused_with_its_reason() {
    let [wide, whole] = [F32, S32].map(|element| Matrix::random(F32, 2, 3).of(element));
    for (target, settings, input, results, reason) in [
        ("xlift.eigh", "lower = true", &wide, "f32[2,3], f32[3]", "are not square"),
        ("xlift.eigh", "", &wide, "f32[2,3], f32[3]", "`lower` must be true or false"),
        ("xlift.qr", "", &whole, "s32[2,3], s32[2]", "it takes f32, f64, c64 or c128"),
        ("xlift.qr", "", &wide, "f32[2,3], f32[3]", "it gives (f32[2,3], f32[2]), but declares"),
        ("xlift.pivoted_qr", "", &wide, "f32[2,3]", "its operands must be (f32[2,3], s32[3])"),
        ("lapack_dgeqrf_ffi", "", &wide, "f32[2,3], f32[2]", "it takes f64"),
        ("lapack_sgetrf_ffi", "", &wide, "f32[2,3]", "but declares"),
        ("lapack_sgesdd_ffi", "mode = 'O'", &wide, "f32[2,3]", "`mode` must be"),
        ("lapack_spotrf_ffi", "uplo = 'L'", &wide, "f32[2,3], s32[]", "square"),
        ("lapack_sgtsv_ffi", "", &wide, "f32[2,3]", "it needs a matrix"),
    ] {
        let error = call(&cpu(1), target, settings, std::slice::from_ref(input), results).unwrap_err().to_string();
        assert!(error.contains(target) && error.contains(reason), "{error}");
    }
}

#[test]
fn an_exported_gaussian_process_has_the_gradient_of_its_loss() {
    let module = xlift::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/linalg/gaussian_process.exported")).unwrap();
    let [x, y] = [0, 1].map(|row| Matrix(vec![Matrix::random(F64, 2, 12).0.remove(row)]).literal(F64, &[12]));
    for client in &clients() {
        let at = |scale: f64| run(client, &module, &[Literal::scalar(scale), x.clone(), y.clone()]).unwrap();
        let slope = (at(0.50001)[0].number(0) - at(0.49999)[0].number(0)) / 0.00002;
        assert!((at(0.5)[1].number(0) / slope - 1.0).abs() < 1e-6);
    }
}
