//! Shapes that make a vectoriser rearrange lanes, compared with the evaluator.

use xlift::ElementType::{F32, F64, S4, S32, U8};
use xlift::op::Padding;
use xlift::{ArrayShape, Client, ElementType, Graph, InterpBackend, Literal, Module, Op, Stage, Tensor};

use crate::arrays::{bits_of, from_bits};
use crate::case::run;
use crate::on_every_backend;

/// Whole numbers with many ties, whose sums are exact in any order.
fn input(element: ElementType, dims: &[usize]) -> Literal {
    let mut random = fastrand::Rng::with_seed(7);
    from_bits(&ArrayShape::new(element, dims), || bits_of(element, random.u64(..100) as f64))
}

fn agree(module: &Module, input: Literal) {
    let inputs = [input];
    let expected = run(&Client::new(InterpBackend), module, &inputs).unwrap();
    on_every_backend(|client| assert_eq!(run(&client, module, &inputs).unwrap(), expected, "{module}"));
}

fn check(dims: &[usize], body: impl for<'g> Fn(&'g Graph, Tensor<'g>) -> Vec<Tensor<'g>>) {
    for element in [F32, F64, S32, U8, S4] {
        let module = Graph::build("case", &[ArrayShape::new(element, dims)], |graph, x| body(graph, x[0])).unwrap();
        agree(&module, input(element, dims));
    }
}

#[test]
fn transposes_and_reversals() {
    check(&[35, 19], |_, x| vec![x.transpose(), x.flip(1), x.transpose().flip(0) + 1]);
}

#[test]
fn short_rows_are_interleaved() {
    for width in [2, 3, 4, 5, 7, 9, 16] {
        check(&[37, width], |graph, x| {
            let mut columns = x.split(1, width);
            columns.rotate_left(1);
            vec![graph.concatenate(&columns, 1) + 1, columns[0] * columns[1]]
        });
    }
}

#[test]
fn short_rows_meet_their_own_sums() {
    for width in [5, 6, 12] {
        check(&[35, width], |_, x| vec![x - x.sum(1).reshape(&[35, 1]), x.max(1)]);
    }
}

#[test]
fn several_rows_end_their_reductions_together() {
    for dims in [[3, 32], [13, 48], [21, 19]] {
        check(&dims, |_, x| vec![x.sum(1), x.max(1).flip(0), x.argmax(1)]);
    }
}

#[test]
fn a_result_larger_than_the_caches_is_written_whole() {
    let x: Vec<i32> = (0..5_300_003).collect();
    let (shape, input) = (ArrayShape::new(S32, &[x.len()]), [Literal::new(&[x.len()], &x).unwrap()]);
    let module = Graph::build("case", &[shape], |_, x| vec![x[0] + 1]).unwrap();
    let results = run(&Client::cpu().unwrap(), &module, &input).unwrap();
    assert!(results[0].as_slice::<i32>().unwrap().iter().copied().eq(1..=x.len() as i32));
}

#[test]
fn interior_padding_needs_no_division() {
    for (dims, low, high, interior) in
        [([21, 40], 0, 0, 1), ([30, 3], 0, 0, 1), ([19, 23], 1, 2, 2), ([9, 37], -1, 0, 1)]
    {
        let pad = Op::Pad([Padding { low, high, interior }; 2].into_iter().collect());
        check(&dims, |_, x| vec![x.apply(pad.clone(), &[x.graph().zeros(x.element(), &[]) + 5])]);
        let module = Graph::build("case", &[ArrayShape::new(F32, &dims)], |graph, x| {
            vec![x[0].apply(pad.clone(), &[graph.scalar(5f32)])]
        });
        let kernel = Client::cpu().unwrap().dump(&module.unwrap(), Stage::Kernel).unwrap();
        assert!(!kernel.contains("div(") && !kernel.contains("mod("), "{kernel}");
    }
}

#[test]
fn the_rows_of_a_piece_are_one_loop() {
    let module =
        Graph::build("case", &vec![ArrayShape::new(F32, &[50, 3]); 2], |graph, x| vec![graph.concatenate(x, 0)]);
    let kernel = Client::cpu().unwrap().dump(&module.unwrap(), Stage::Kernel).unwrap();
    assert_eq!(kernel.matches("for i0 < 150:").count(), 2, "{kernel}");
    check(&[11, 2, 3], |graph, x| vec![graph.concatenate(&[x, x + 1], 0), graph.concatenate(&[x, x + 1], 1)]);
}

#[test]
fn many_short_rows_are_sorted_across_the_lanes() {
    for (dims, axis) in [([520, 2], 1), ([9, 515], 0), ([513, 6], 1)] {
        check(&dims, |_, x| vec![x.sort(axis), x.argsort(axis)]);
        let module = Graph::build("case", &[ArrayShape::new(F32, &dims)], |_, x| vec![x[0].argsort(axis)]);
        let optimized = Client::cpu().unwrap().dump(&module.unwrap(), Stage::Optimized).unwrap();
        assert!(!optimized.contains(" sort("), "{optimized}");
    }
}

#[test]
fn scans_run_along_the_lanes() {
    check(&[3, 45], |_, x| vec![x.cumsum(1), x.flip(1).cumsum(1)]);
}

#[test]
fn an_argmax_keeps_the_first_of_ties_and_of_nans() {
    let module = xlift::parse(
        "func.func @main(%x: tensor<4x300xf32>) -> tensor<4xi32> {
           %iota = stablehlo.iota dim = 1 : tensor<4x300xi32>
           %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
           %first = stablehlo.constant dense<0> : tensor<i32>
           %best:2 = stablehlo.reduce(%x init: %least), (%iota init: %first) across dimensions = [1]
             : (tensor<4x300xf32>, tensor<4x300xi32>, tensor<f32>, tensor<i32>) -> (tensor<4xf32>, tensor<4xi32>)
             reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
             %greater = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
             %is_nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
             %wins = stablehlo.or %greater, %is_nan : tensor<i1>
             %equal = stablehlo.compare EQ, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
             %earlier = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> tensor<i1>
             %ties = stablehlo.and %equal, %earlier : tensor<i1>
             %stays = stablehlo.or %wins, %ties : tensor<i1>
             %value = stablehlo.select %wins, %a, %b : tensor<i1>, tensor<f32>
             %index = stablehlo.select %stays, %i, %j : tensor<i1>, tensor<i32>
             stablehlo.return %value, %index : tensor<f32>, tensor<i32>
           }
           return %best#1 : tensor<4xi32>
         }",
    )
    .unwrap();
    let mut values = input(F32, &[4, 300]).as_slice::<f32>().unwrap().to_vec();
    [300 + 23, 300 + 64, 300 + 297].into_iter().for_each(|position| values[position] = f32::NAN);
    values[600..900].fill(f32::NEG_INFINITY);
    values[1199] = 100.0;
    agree(&module, Literal::new(&[4, 300], &values).unwrap());
    assert!(Client::cpu().unwrap().dump(&module, Stage::Kernel).unwrap().contains("in any order"));
}
