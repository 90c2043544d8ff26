use fastrand::Rng;
use xlift_hlo::{Complex, Op, evaluate_op};

use super::*;
use crate::library::testing::{rounded, run_op};

#[test]
fn every_kind_matches_the_evaluator() {
    let rng = &mut Rng::with_seed(1);
    let batches_and_lengths: [&[usize]; 13] = [
        &[1, 1],
        &[3, 2],
        &[700, 7],
        &[300, 64],
        &[1, 1031],
        &[2, 5, 1],
        &[2, 1, 6],
        &[9, 40, 37],
        &[2, 5, 6, 10],
        &[21, 210],
        &[19, 1],
        &[1, 22, 9],
        &[2, 63, 36],
    ];
    for (case, dims) in batches_and_lengths.into_iter().enumerate() {
        for (number, &kind) in FftKind::ALL.iter().enumerate() {
            let (element, epsilon) =
                [(ElementType::C64, f32::EPSILON.into()), (ElementType::C128, f64::EPSILON)][(case + number) % 2];
            let mut sizes = dims.to_vec();
            if kind == FftKind::RealInverse {
                sizes[dims.len() - 1] = dims[dims.len() - 1] / 2 + 1;
            }
            let numbers: Vec<_> = (0..sizes.iter().product()).map(|_| Complex::cis(rng.f64() * 7.0)).collect();
            let x = [rounded(if kind == FftKind::RealForward { element.real() } else { element }, &sizes, &numbers)];
            let op = Op::Fft { kind, lengths: dims[1..].into() };
            let results = run_op(&op, &x);
            let expected = evaluate_op(&op, results[0].shape(), &x).unwrap();
            let norm = |entry: &dyn Fn(usize) -> Complex<f64>| {
                (0..expected.shape().elements()).map(|at| entry(at).norm_sqr()).sum::<f64>().sqrt()
            };
            for found in &results {
                let error = norm(&|at| found.complex(at) - expected.complex(at)) / norm(&|at| expected.complex(at));
                assert!(error < 6.0 * epsilon, "{kind:?} of {element}{dims:?} is off by {error:e}");
            }
        }
    }
}
