use std::cell::Cell;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::op::{BinaryOp, CustomCall, Direction, Dot, UnaryOp};
use crate::testing::{applying, combiner, computation, dims, literal};
use crate::{Builder, Computation, ElementType, Error, Id, Literal, Location, Module, Op, Outside, Result, evaluate};

/// Answers each call for a seed with another.
#[derive(Default)]
struct Seeds(Cell<u64>);

impl Outside for Seeds {
    fn call(&self, call: &CustomCall, _: &Location, _: &[Literal]) -> Result<Vec<Literal>> {
        assert!(call.target == SEED_CALL && call.has_effects);
        Ok(vec![Literal::new(&[2], &[self.0.replace(self.0.get() + 1), 7])?])
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

fn literals(text: &str) -> Vec<Literal> {
    text.split_terminator(';').map(literal).collect()
}

fn numbers(array: &Literal) -> Vec<f64> {
    (0..array.shape().elements()).map(|position| array.number(position)).collect()
}

fn run(operands: &[Literal], layer: impl FnOnce(&mut Builder, &[Id]) -> Result<Vec<Id>>) -> Result<Vec<Literal>> {
    let mut builder = Builder::new("f");
    let parameters: Vec<_> = operands.iter().map(|array| builder.parameter(array.shape().clone()).unwrap()).collect();
    let results = layer(&mut builder, &parameters)?;
    let root = builder.add(Op::Tuple, &results)?;
    evaluate(&Module::new(builder.finish(root)?), operands, &Seeds::default())
}

/// Checks that a layer turns the operands into the results, or else that its error contains them.
#[track_caller]
fn check(operands: &str, results: &str, layer: impl FnOnce(&mut Builder, &[Id]) -> Result<Vec<Id>>) {
    match run(&literals(operands), layer) {
        Ok(found) => assert_eq!(found, literals(results)),
        Err(error) => {
            assert!(matches!(error, Error::InvalidOp { .. }) && error.to_string().contains(results), "{error}")
        }
    }
}

#[test]
fn batch_norm_follows_its_formulas() {
    let check = |kind, feature, operands: &str, results| {
        check(operands, results, |builder, x| batch_norm(builder, kind, 3.0, feature, x));
    };
    let x = "f32[2,2] 1 -2 3 0; f32[2] 4 8";
    check(BatchNorm::Training, 1, &format!("{x}; f32[2] 1 0"), "f32[2,2] -1 -4 3 4; f32[2] 2 -1; f32[2] 1 1");
    check(BatchNorm::Inference, 0, &format!("{x}; f32[2] 1 0; f32[2] 1 2; f32[2] 1 13"), "f32[2,2] 1 -5 2 -4");
    let operands = format!("{x}; f32[2] 2 -1; f32[2] 1 1; f32[2,2] 1 8 3 0");
    check(BatchNorm::Gradient, 1, &operands, "f32[2,2] -1.5 12 1.5 -12; f32[2] 1 -4; f32[2] 4 8");
    // The sum is beyond the range of `f16`.
    let operands = "f16[2,1] 60000 60000; f32[1] 1; f32[1] 5";
    check(BatchNorm::Training, 1, operands, "f16[2,1] 5 5; f32[1] 60000; f32[1] 0");

    check(BatchNorm::Training, 1, x, "it takes 3 operands, not 2");
    check(BatchNorm::Training, 2, &format!("{x}; f32[2] 1 0"), "has no dimension 2");
    check(BatchNorm::Training, 1, &format!("{x}; f32[1] 1"), "operand 2 must be floats of sizes [2]");
}

const DRAWS: usize = 4000;

fn draw(distribution: Distribution, bounds: &str) -> Vec<f64> {
    let twice = |builder: &mut Builder, x: &[Id]| {
        (0..2).map(|_| rng(builder, distribution, [x[0], x[1]], &[4, DRAWS / 4])).collect()
    };
    let results = run(&literals(bounds), twice).unwrap();
    assert_ne!(results[0], results[1], "{bounds}");
    numbers(&results[0])
}

/// Checks that this share of the numbers is below `limit`, to within four standard deviations.
#[track_caller]
fn assert_share(numbers: &[f64], limit: f64, share: f64) {
    let found = numbers.iter().filter(|&&number| number < limit).count() as f64 / DRAWS as f64;
    assert!((found - share).abs() <= 4.0 * (share * (1.0 - share) / DRAWS as f64).sqrt(), "{found} below {limit}");
}

#[test]
fn uniform_numbers_fill_their_range_evenly() {
    // A remainder of one word would favour the first third of the widest integer ranges.
    let ranges = [
        "s4[] -8; s4[] 7",
        "s8[] -1; s8[] 2",
        "u32[] 0; u32[] 0xc0000000",
        "s64[] 5; s64[] 8",
        "s64[] 0x8000000000000000; s64[] 0x4000000000000000",
        "bf16[] 256; bf16[] 262",
        "f32[] -3e38; f32[] 3e38",
        "f64[] -1; f64[] 5",
    ];
    for range in ranges {
        let (numbers, bounds) = (draw(Distribution::Uniform, range), literals(range));
        let (a, b) = (bounds[0].number(0), bounds[1].number(0));
        for thirds in [0.0, 1.0, 2.0, 3.0] {
            assert_share(&numbers, a + (b - a) * thirds / 3.0, thirds / 3.0);
        }
    }
}

#[test]
fn normal_numbers_have_the_quantiles_of_a_bell() {
    for ty in ["f16", "f32", "f64"] {
        let numbers = draw(Distribution::Normal, &format!("{ty}[] 1; {ty}[] 2"));
        for (limit, share) in [(-15.0, 0.0), (-3.0, 0.0228), (1.0, 0.5), (3.0, 0.8413), (17.0, 1.0)] {
            assert_share(&numbers, limit, share);
        }
    }
    let normal = |builder: &mut Builder, x: &[Id]| Ok(vec![rng(builder, Distribution::Normal, [x[0], x[1]], &[2])?]);
    check("s32[] 0; s32[] 1", "does not give s32", normal);
    check("f32[1] 0; f32[] 1", "two scalars", normal);
}

#[test]
fn map_applies_any_function_of_scalars() {
    let check = |function: &Arc<Computation>, operands, results| {
        check(operands, results, |builder, x| Ok(vec![map(builder, function, x)?]));
    };
    let exceeds_two = computation("s32[] s32[]", |builder, x| {
        let product = builder.add(Op::Call(combiner(BinaryOp::Multiply, "s32")), x)?;
        let two = builder.constant(Literal::scalar(2))?;
        builder.add(Op::Compare(Direction::Gt.into()), &[product, two])
    });
    check(&exceeds_two, "s32[2,2] 0 1 2 3; s32[2,2] 4 2 2 1", "pred[2,2] 0 0 1 1");
    check(&exceeds_two, "s32[1] 0; s32[2] 4 2", "must have the same dimensions");
    check(&exceeds_two, "s32[1] 0; f32[1] 4", "takes s32[] as argument 1");

    let branch = |op| {
        computation("f32[]", |builder, x| {
            let result = builder.add(Op::Unary(op), x)?;
            builder.add(Op::Tuple, &[result])
        })
    };
    let branching = applying(Op::Conditional(vec![branch(UnaryOp::Negate), branch(UnaryOp::Sqrt)]), "s32[] f32[]");
    check(&branching, "s32[2,2] 0 1 1 0; f32[2,2] 1 4 9 16", "f32[2,2] -1 2 3 -16");
    check(&branching, "s32[0,2]; f32[0,2]", "f32[0,2]");
    check(&branching, "s32[] 1; f32[] 4", "f32[] 2");
    check(&branch(UnaryOp::Negate), "f32[2] 1 2", "f32[2] -1 -2");
}

#[test]
fn scan_stacks_outputs_and_passes_carries() {
    let body = computation("s32[2] s32[2]", |builder, x| {
        let sum = builder.add(Op::Binary(BinaryOp::Add), x)?;
        builder.add(Op::Tuple, &[sum, sum])
    });
    let sums = |dimension, is_reversed, operands, results| {
        check(operands, results, |builder, x| scan(builder, &body, &x[..1], &x[1..], dimension, None, is_reversed));
    };
    sums(1, false, "s32[2,3] 1 2 3 4 5 6; s32[2] 0 10", "s32[2,3] 1 3 6 14 19 25; s32[2] 6 25");
    sums(0, true, "s32[3,2] 1 2 3 4 5 6; s32[2] 0 10", "s32[3,2] 9 22 8 20 5 16; s32[2] 9 22");
    sums(0, false, "s32[0,2]; s32[2] 0 10", "s32[0,2]; s32[2] 0 10");
    sums(2, false, "s32[0,2]; s32[2] 0 10", "has no dimension 2");
    sums(1, false, "s32[1,1] 0; s32[2] 0 10", "takes s32[2] as argument 0");

    let doubling = computation("s32[]", |builder, x| {
        let twice = builder.add(Op::Binary(BinaryOp::Add), &[x[0], x[0]])?;
        builder.add(Op::Tuple, &[x[0], twice])
    });
    let powers = |dimension, length, results| {
        check("s32[] 1", results, |builder, x| scan(builder, &doubling, &[], x, dimension, length, false));
    };
    powers(0, Some(3), "s32[3] 1 2 4; s32[] 8");
    powers(0, None, "it needs an input or a length");
    powers(1, Some(3), "cannot be stacked along dimension 1");
    powers(0, Some(usize::MAX), "elements");
}

/// The dimensions of a product such as `bmk,gbkn,bg,bmn`, in which `g` numbers the groups and `r` is ragged.
fn ragged_dimensions([lhs, rhs, _, result]: [&str; 4]) -> RaggedDot {
    let shared = |is_kept: bool| {
        let letters = || lhs.chars().filter(|&letter| rhs.contains(letter) && result.contains(letter) == is_kept);
        [lhs, rhs].map(|side| letters().map(|letter| side.find(letter).unwrap()).collect())
    };
    let dot = Dot { batch: shared(true), contracting: shared(false), element: ElementType::F32 };
    RaggedDot { dot, lhs_ragged: lhs.find('r').into_iter().collect(), rhs_group: rhs.find('g').into_iter().collect() }
}

#[test]
fn ragged_dot_matches_its_definition() {
    const LETTERS: &str = "bgkmnrxy";
    let products = [
        ["rk", "gkn", "g", "rn"],
        ["rbk", "nkgb", "g", "brn"],
        ["bxrky", "gbkn", "bxg", "bxryn"],
        ["mr", "rn", "g", "gmn"],
        ["xbrmy", "ynrbx", "bxg", "gbmn"],
    ];
    let rng = &mut Rng::with_seed(1);
    for arrays in products.into_iter().cycle().take(100) {
        let least = usize::from(rng.u8(..8) > 0);
        let extents: Vec<_> =
            LETTERS.chars().map(|letter| rng.usize(least..=if letter == 'r' { 9 } else { 3 })).collect();
        let extent = |letter| extents[LETTERS.find(letter).unwrap()];
        let [lhs_dims, rhs_dims, sizes_dims, result_dims] =
            arrays.map(|array| array.chars().map(extent).collect::<Vec<_>>());
        let mut fill = |dims: &[usize]| (0..dims.iter().product()).map(|_| rng.i32(-1..6)).collect::<Vec<_>>();
        let [lhs, rhs] =
            [&lhs_dims, &rhs_dims].map(|dims| fill(dims).into_iter().map(|x| x as f32).collect::<Vec<_>>());
        let sizes = fill(&sizes_dims);

        let mut expected = vec![0f32; result_dims.iter().product()];
        let used: String = LETTERS.chars().filter(|&letter| arrays.concat().contains(letter)).collect();
        for point in 0..used.chars().map(extent).product() {
            let outer = |letter| used.split_once(letter).unwrap().1.chars().map(extent).product::<usize>();
            let at = |letter| point / outer(letter) % extent(letter);
            let [left, right, size, result] =
                arrays.map(|array| array.chars().fold(0, |offset, letter| offset * extent(letter) + at(letter)));
            let end = |last: usize| sizes[size - at('g')..last].iter().map(|&size| size.max(0) as usize).sum::<usize>();
            if (end(size)..end(size + 1)).contains(&at('r')) {
                expected[result] += lhs[left] * rhs[right];
            }
        }
        let operands =
            [Literal::new(&lhs_dims, &lhs), Literal::new(&rhs_dims, &rhs), Literal::new(&sizes_dims, &sizes)];
        let layer = |builder: &mut Builder, x: &[Id]| {
            Ok(vec![ragged_dot(builder, &ragged_dimensions(arrays), [x[0], x[1], x[2]])?])
        };
        let found = run(&operands.map(Result::unwrap), layer).unwrap();
        assert_eq!(found[0].shape().dims, dims(&result_dims));
        assert_eq!(found[0].as_slice::<f32>().unwrap(), expected, "{arrays:?} {extents:?} {sizes:?}");
    }
}

#[test]
fn ragged_dot_keeps_its_groups_apart() {
    let check = |arrays, operands, results| {
        let ragged = ragged_dimensions(arrays);
        check(operands, results, |builder, x| Ok(vec![ragged_dot(builder, &ragged, [x[0], x[1], x[2]])?]));
    };
    check(["rk", "gk", "g", "r"], "f32[3,1] 1 2 3; f32[2,1] inf 5; u8[2] 1 1", "f32[3] inf 10 0");
    check(["rk", "gk", "g", "r"], "f32[3,1] 1 2 3; f32[2,1] 4 5; u64[2] 1 0xffffffffffffffff", "f32[3] 4 10 15");
    check(["r", "r", "g", "g"], "f32[4] inf 2 3 inf; f32[4] 1 4 5 1; s64[2] 1 2", "f32[2] inf 23");
    check(["rk", "rk", "g", "r"], "f32[2,1] 2 3; f32[2,1] 4 5; s32[2] 1 1", "f32[2] 8 15");

    check(["rk", "gk", "g", "r"], "f32[1,1] 1; f32[1,1] 1; s32[2] 1 0", "one group dimension of size 2");
    check(["rk", "gk", "g", "r"], "f32[1,1] 1; f32[1,1] 1; f32[1] 1", "a list of integers");
    check(["rk", "gk", "g", "r"], "f32[1,1] 1; f32[1,1] 1; s32[1,1] 1", "must have sizes [1]");
    check(["mk", "gk", "g", "m"], "f32[1,1] 1; f32[1,1] 1; s32[1] 1", "one ragged dimension");
    check(["r", "gr", "g", "g"], "f32[1] 1; f32[1,1] 1; s32[1] 1", "no group dimension");
}
