//! No text makes the reader panic, overflow its stack or blow up.

use std::panic::catch_unwind;

use super::{GENERIC, NUMERICAL, NUMERICAL_GENERIC, Options, PRETTY, Source, errors, function, read};
use crate::{ArrayShape, Computation, ElementType, Error, verify};

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

fn nested_cases(depth: usize) -> String {
    function(&nest("\"stablehlo.case\"(%i) ({\n", "", "stablehlo.return}) : (tensor<i32>) -> ()\n", depth))
}

/// Functions that each call the next twice.
fn call_chain(length: usize) -> String {
    let call = |n| format!("call @f{n}() : () -> ()");
    let links = (1..length).map(|n| format!("func.func @f{n}() {{ {0} {0} return }}\n", call(n + 1)));
    format!("{}\n{}func.func @f{length}() {{ return }}", function(&call(1)), links.collect::<String>())
}

#[test]
fn deep_nesting_is_refused() {
    const DEEP: usize = 10_000;
    let sources = [
        nested_cases(DEEP),
        nested_cases(Computation::MAX_DEPTH),
        call_chain(DEEP),
        function(&"stablehlo.while() cond {\n".repeat(DEEP)),
        "func.func @f() {\n".repeat(DEEP),
        format!("!t = {}", "tuple<".repeat(DEEP)),
        format!("#a = {}", "[{a = ".repeat(DEEP)),
        format!("#a = loc({}", "callsite(fused[\"a\"(".repeat(DEEP)),
        format!("#a = dense<{}> : tensor<1xi8>", nest("[", "1", "]", DEEP)),
        format!("!t = tensor<{}f32>", "1x".repeat(65)),
        format!("!t = {}", nest("tensor<", "f32", ">", DEEP)),
        format!("!t = {}", nest("tuple<", "", ">", 33)),
    ];
    insta::assert_snapshot!(errors(sources), @r"
    t.mlir:202:1: the text nests more than 200 levels deep
    invalid stablehlo.case(tensor<i32>) at t.mlir:129:1: calls and regions are nested more than 128 deep
    invalid func.func() at t.mlir:132:1: calls and regions are nested more than 128 deep
    t.mlir:202:1: the text nests more than 200 levels deep
    t.mlir:202:1: the text nests more than 200 levels deep
    t.mlir:1:1211: the text nests more than 200 levels deep
    t.mlir:1:607: the text nests more than 200 levels deep
    t.mlir:1:1282: the text nests more than 200 levels deep
    t.mlir:1:13: expected a number, found `[[[[[[[[[[[[[[[[[[[[[[[[`
    t.mlir:1:6: this type is past the limit of 64 dimensions and 2^48 elements
    t.mlir:1:1412: the text nests more than 200 levels deep
    t.mlir:1:6: this type is past the limit of 32 levels of tuples and 262144 parts
    ");
}

#[test]
fn the_deepest_calls_are_read() {
    for source in [nested_cases(Computation::MAX_DEPTH - 1), call_chain(Computation::MAX_DEPTH - 1)] {
        assert_eq!(read(&source).unwrap().entry.depth(), Computation::MAX_DEPTH);
    }
}

#[test]
fn every_kind_of_region_nests_to_the_limit() {
    let regions = [
        (r#""stablehlo.sort"() ({"#, "}) : () -> ()"),
        (r#""stablehlo.while"() ({"#, "}, {stablehlo.return}) : () -> ()"),
        (r#""stablehlo.async_start"() ({"#, "}) : () -> ()"),
        ("chlo.scan() inits() dimension=0 {", "} : () -> ()"),
    ];
    for (open, close) in regions {
        let ops = nest(open, "", &format!("stablehlo.return {close}"), Computation::MAX_DEPTH);
        assert!(errors([function(&ops)]).ends_with("nested more than 128 deep"), "{open}");
    }
}

#[test]
fn calls_cannot_multiply_without_bound() {
    let link = |n: usize| {
        format!(
            "func.func @f{n}(%x: !v) {{
               %one = stablehlo.constant dense<1> : tensor<1xi8>
               %even = stablehlo.concatenate %x, %x, dim = 0 : (!v, !v) -> !v
               %odd = stablehlo.concatenate %even, %one, dim = 0 : (!v, tensor<1xi8>) -> !v
               call @f{next}(%even) : (!v) -> () call @f{next}(%odd) : (!v) -> () return }}",
            next = n + 1
        )
    };
    let source =
        format!("!v = tensor<?xi8> {} func.func @f40(%x: !v) {{ return }}", (0..40).map(link).collect::<String>());
    let options = Options { entry: Some("f0"), arguments: Some(&[ArrayShape::new(ElementType::S8, &[1])]) };
    let error = Source::text(&source, "t.mlir").unwrap().import(&options).unwrap_err().to_string();
    assert!(error.ends_with("so many shapes that more than 262144 ops repeat"), "{error}");
}

#[test]
fn a_long_chain_of_shape_arithmetic_folds() {
    const LINKS: usize = 30_000;
    let link = |n| format!("%{} = stablehlo.maximum %{n}, %{n} : tensor<1xi32>\n", n + 1);
    let chain: String = (0..LINKS).map(link).collect();
    let ops = format!(
        "%0 = stablehlo.constant dense<3> : tensor<1xi32> {chain}
         %y = stablehlo.dynamic_iota %{LINKS}, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>"
    );
    let entry = read(&function(&ops)).unwrap().entry;
    assert_eq!(entry.instructions().iter().rev().nth(1).unwrap().shape.to_string(), "f32[3]");
}

#[test]
fn chains_of_aliases_stay_small() {
    const LINKS: usize = 10_000;
    let mut source = String::from("#a0 = [] !t0 = tuple<>");
    for (n, next) in (0..LINKS).zip(1..) {
        source += &format!("#l{n} = loc(callsite(#l{next} at #l{next}))\n");
        source += &format!("#a{next} = [#a{n}, #a{n}] !t{next} = tuple<!t{n}, !t{n}>\n");
    }
    source += &format!("#l{LINKS} = loc(\"a.py\":1:1)");
    source += &function("%0 = stablehlo.negate %v : tensor<2xf32> loc(#l0)");
    assert_eq!(read(&source).unwrap().entry.instructions()[3].location.stack.as_ref().unwrap().len(), 32);
}

/// `XLIFT_FUZZ_ROUNDS` sets how many mutants of each program are tried.
#[test]
fn mutated_text_is_read_or_refused() {
    let rounds = std::env::var("XLIFT_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let extremes =
        ["", "0", "1", "-1", "65", "9223372036854775807", "-9223372036854775808", "é", "\"", "\n", "//", "()", "?"];
    let (mut rng, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 3]);
    let matrix = [ArrayShape::new(ElementType::F32, &[4, 3])];
    let fixed = [
        PRETTY,
        GENERIC,
        NUMERICAL,
        NUMERICAL_GENERIC,
        super::meaning::WINDOWS,
        super::host::EXCHANGES,
        super::host::CHECKS,
        super::quantized::LAYER,
    ];
    for (source, arguments) in
        fixed.map(|source| (source, None)).into_iter().chain([(super::dynamic::EXPORT, Some(&matrix[..]))])
    {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%._".contains(byte);
        let tokens = source.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
        let tokens: Vec<_> = tokens.map(|token| str::from_utf8(token).unwrap()).collect();
        for _ in 0..rounds {
            let mut mutant = tokens.clone();
            for _ in 0..rng.usize(1..3) {
                let at = rng.usize(..tokens.len());
                let alike = tokens.iter().filter(|token| token.as_bytes()[0] == tokens[at].as_bytes()[0]);
                match rng.u8(..16) {
                    0 => mutant[at..].fill(""),
                    1 | 2 => mutant[at..tokens.len().min(at + rng.usize(..12))].fill(""),
                    3 => mutant[at] = rng.choice(&tokens).unwrap(),
                    4..=7 => mutant[at] = rng.choice(extremes).unwrap(),
                    _ => mutant[at] = rng.choice(alike.collect::<Vec<_>>()).unwrap(),
                }
            }
            let mutant = mutant.concat();
            let import = || Source::text(&mutant, "t.mlir")?.import(&Options { entry: None, arguments });
            match catch_unwind(import).unwrap_or_else(|_| panic!("this program made it panic:\n{mutant}")) {
                Ok(module) => outcomes[0] += verify(&module).map(|()| 1).expect(&mutant),
                Err(Error::Syntax { .. } | Error::File { .. }) => outcomes[1] += 1,
                Err(Error::InvalidOp { .. } | Error::Unsupported { .. }) => outcomes[2] += 1,
                Err(other) => assert!(other.to_string().contains("t.mlir"), "an error with no place: {other}"),
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "the mutations miss a stage: {outcomes:?}");
}
