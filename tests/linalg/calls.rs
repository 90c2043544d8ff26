//! Batches, wrong calls and an exported program.

use xlift::ElementType::{F32, F64, S32};
use xlift::Literal;

use crate::matrix::Matrix;
use crate::{call, clients, cpu, run};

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
