//! Choosing passes, and the notes that fusion then leaves.

use insta::assert_snapshot;

use super::{TARGET, read};
use crate::passes::{Choice, Trail, optimize};
use crate::{Module, Op};

fn notes(module: &Module) -> String {
    let fusions = module.entry.instructions().iter().map(|instruction| match &instruction.op {
        Op::Fusion(fusion) => fusion.notes.0.iter().map(|note| format!("{note}\n")).collect(),
        _ => String::new(),
    });
    fusions.collect()
}

/// The notes on a program, which must fuse as it does when nobody asks.
fn explain(parameters: &str, body: &str) -> String {
    let module = read(parameters, body);
    let (plain, trail) =
        (optimize(&module, &TARGET).unwrap(), Trail::new(&module, &TARGET, &Choice::default()).unwrap());
    assert_eq!((&plain, &*notes(&plain)), (trail.end(), ""));
    notes(trail.end())
}

#[test]
fn a_product_needs_its_operands_in_memory() {
    let body = "%e = $exponential %x : T<64x64xf32>
        %p = $dot %e, %x : (T<64x64xf32>, T<64x64xf32>) -> T<64x64xf32>
        %y = $negate %p : T<64x64xf32>
        return %y : T<64x64xf32>";
    assert_snapshot!(explain("%x: T<64x64xf32>", body), @r"
    the `exponential` at test.mlir:1 is stored: the `dot` at test.mlir:2 is a library routine, which reads from memory
    the `dot` at test.mlir:2 is stored: a library routine computes it, and writes to memory
    the `negate` at test.mlir:3 is stored: it is a result
    ");
}

#[test]
fn a_costly_value_that_is_read_across_rows_is_stored() {
    let body = "%e = $exponential %x : T<64x64xf32>
        %t = $transpose %e, dims = [1, 0] : (T<64x64xf32>) -> T<64x64xf32>
        %y = $add %e, %t : T<64x64xf32>
        return %y : T<64x64xf32>";
    assert_snapshot!(explain("%x: T<64x64xf32>", body), @r"
    the `exponential` at test.mlir:1 is stored: it is costly, and its readers would compute each element 2 times; the `add` at test.mlir:3 reads it in another kernel, since the two cannot be cut into the same rows, so one kernel would have one thread
    the `add` at test.mlir:3 is stored: it is a result
    ");
}

#[test]
fn a_step_between_two_kernels_is_named() {
    let body = "%e = $exponential %x : T<64x64xf32>
        %p = $dot %e, %x : (T<64x64xf32>, T<64x64xf32>) -> T<64x64xf32>
        %y = $add %p, %e : T<64x64xf32>
        return %y : T<64x64xf32>";
    let expected =
        "the `add` at test.mlir:3 reads it in another kernel, since the `dot` at test.mlir:2 must run between";
    assert!(explain("%x: T<64x64xf32>", body).contains(expected));
}

#[test]
fn a_pass_can_be_left_out_unless_this_program_needs_it() {
    let complex =
        read("%z: T<4xcomplex<f32>>", "%y = $multiply %z, %z : T<4xcomplex<f32>>\nreturn %y : T<4xcomplex<f32>>");
    let spread = "%y = $broadcast_in_dim %x, dims = [0, 1] : (T<1x4xf32>) -> T<3x4xf32>\nreturn %y : T<3x4xf32>";
    let spread = read("%x: T<1x4xf32>", spread);
    let cases = [
        (&complex, "expand"),
        (&spread, "expand"),
        (&spread, "flatten"),
        (&spread, "simplify"),
        (&spread, "fuse"),
        (&spread, "fold"),
    ];
    let outcome = |(module, skip): (&Module, &str)| {
        let trail = Trail::new(module, &TARGET, &Choice { skip: vec![skip.into()], ..Choice::default() });
        trail
            .and_then(|trail| trail.optimized("a plan").map(|_| "fine".into()))
            .unwrap_or_else(|error| error.to_string())
    };
    assert_snapshot!(cases.map(outcome).join("\n"), @r"
    the `simplify` pass needs the `expand` pass, which was left out: it would change this program
    fine
    the `pad` pass needs the `flatten` pass, which was left out: it would change this program
    the `tile` pass needs the `simplify` pass, which was left out: the `broadcast` at test.mlir:1 is not in canonical form
    a plan needs the `fuse` pass, which was left out: kernels are made from fusions
    there is no pass `fold`: choose among flatten, pad, expand, early-prune, simplify, prune, tile, fuse
    ");
}
