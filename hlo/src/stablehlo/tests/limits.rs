//! No text makes the reader panic, overflow its stack or blow up.

use super::{GENERIC, PRETTY, errors, function, read};
use crate::{Computation, Error};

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
    t.mlir:1:6: `tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>` is past the limit of 64 dimensions and 2^48 elements
    ");
}

#[test]
fn the_deepest_calls_are_read() {
    for source in [nested_cases(Computation::MAX_DEPTH - 1), call_chain(Computation::MAX_DEPTH - 1)] {
        assert_eq!(read(&source).unwrap().entry.depth(), Computation::MAX_DEPTH);
    }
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

#[test]
fn mutated_text_is_read_or_refused() {
    let extremes = ["", "0", "-1", "65", "9223372036854775807", "-9223372036854775808", "é", "\"", "\n", "//", "()"];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut outcomes = [0; 3];
    for source in [PRETTY, GENERIC, super::meaning::WINDOWS] {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%._".contains(byte);
        let tokens = source.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
        let tokens: Vec<_> = tokens.map(|token| str::from_utf8(token).unwrap()).collect();
        for _ in 0..1000 {
            let (mut mutant, at) = (tokens.clone(), rng.usize(..tokens.len()));
            let alike = tokens.iter().filter(|token| token.as_bytes()[0] == tokens[at].as_bytes()[0]);
            match rng.u8(..8) {
                0 => mutant.truncate(at),
                1 => drop(mutant.drain(at..tokens.len().min(at + rng.usize(..12)))),
                2 => mutant[at] = rng.choice(&tokens).unwrap(),
                3 | 4 => mutant[at] = rng.choice(extremes).unwrap(),
                _ => mutant[at] = rng.choice(alike.collect::<Vec<_>>()).unwrap(),
            }
            match read(&mutant.concat()) {
                Ok(_) => outcomes[0] += 1,
                Err(Error::Syntax { .. } | Error::File { .. }) => outcomes[1] += 1,
                Err(Error::InvalidOp { .. } | Error::Unsupported { .. }) => outcomes[2] += 1,
                Err(other) => panic!("an error with no place: {other}"),
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "the mutations miss a stage: {outcomes:?}");
}
