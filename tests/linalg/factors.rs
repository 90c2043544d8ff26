//! The factors of random matrices multiply back to them.

use xlift::ElementType::{C64, C128, F32, F64, S32};
use xlift::{Client, Literal};

use crate::lapack::{Lapack, joined};
use crate::matrix::{Matrix, Number};
use crate::{call, clients, cpu};

/// Sizes that are inlined, unblocked and blocked.
const SIZES: &[[usize; 2]] = &[[1, 1], [3, 3], [4, 2], [2, 4], [11, 11], [70, 34], [19, 45]];
const SQUARES: &[[usize; 2]] = &[[1, 1], [2, 2], [5, 5], [36, 36]];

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
                let distance = |value: &Number| (value - expected.0[0][index]).norm();
                values.0[0].iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap()
            };
            Matrix::new(1, n, |_, index| nearest(index)).assert_near(&expected, element);
        }
    });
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
