//! Finding the first NaN, and the first kernel on which two backends differ.

use xlift::inspect::{Checks, Passes};
use xlift::{Client, Error, InterpBackend, Module, Stage};

use crate::backends::{backends, on_every_backend};
use crate::{looping, module};

/// The finding of a checked run on one argument, or `fine`.
fn finding(client: &Client, module: &Module, checks: Checks, x: &[f32]) -> String {
    let argument = client.buffer(&module.parameters()[0].dims, x).unwrap();
    let (checked, plain) = (client.compile_checked(module, checks).unwrap(), client.compile(module).unwrap());
    let outcome = || match checked.run([&argument]) {
        Ok(results) => {
            assert_eq!(results[0].to_literal().unwrap(), plain.run([&argument]).unwrap()[0].to_literal().unwrap());
            "fine".to_owned()
        }
        Err(error @ Error::Check { .. }) => error.to_string(),
        Err(error) => panic!("{error}"),
    };
    let first = outcome();
    assert_eq!(outcome(), first, "a second run starts afresh");
    first
}

fn nans() -> Checks {
    Checks { nans: true, ..Checks::default() }
}

fn against_the_evaluator(tolerance: Option<f64>) -> Checks {
    Checks { reference: Some(Client::new(InterpBackend)), tolerance, ..Checks::default() }
}

#[test]
fn a_nan_is_traced_into_a_branch_of_a_loop() {
    let program = looping("y = f32[4096] sqrt(x)");
    let mut x = [100.0; 4096];
    on_every_backend(|client| assert_eq!(finding(&client, &program, nans(), &x), "fine"));
    x[77] = 4.0;
    on_every_backend(|client| {
        let found = finding(&client, &program, nans(), &x);
        assert!(found.starts_with("the `sqrt` at p.hlo:6 makes a NaN at [77] of f32[4096], from -1.0"), "{found}");
        assert!(client.backend_name() == "interp" || found.ends_with(", on call 2 of that step)"), "{found}");
    });
}

#[test]
fn a_nan_that_a_kernel_masks_is_not_blamed() {
    let program = module(
        "HloModule masked
         ENTRY main {
           x = f32[2] parameter(0) zeros = f32[2] constant({0, 0})
           logs = f32[2] log(x)
           positive = pred[2] compare(x, zeros), direction=GT
           safe = f32[2] select(positive, logs, zeros)
           ROOT y = f32[2] divide(safe, safe)
         }",
    );
    on_every_backend(|client| {
        let expected = match client.backend_name() {
            "interp" => "the `log` at p.hlo:4 makes a NaN at [1] of f32[2], from -1.0",
            _ => "the `divide` at p.hlo:7 makes a NaN at [1] of f32[2], from 0.0 and 0.0 (in kernel0, step 0)",
        };
        assert_eq!(finding(&client, &program, nans(), &[2.0, -1.0]), expected);
    });
}

#[test]
fn a_nan_from_an_argument_a_constant_or_a_routine_is_named_so() {
    let filling = module(
        "HloModule filling
         ENTRY main {
           x = f32[2] parameter(0) nan = f32[] constant(nan) zeros = f32[2] constant({0, 0})
           fill = f32[2] broadcast(nan), dimensions={}
           negative = pred[2] compare(x, zeros), direction=LT
           ROOT y = f32[2] select(negative, fill, x)
         }",
    );
    on_every_backend(|client| assert_eq!(finding(&client, &filling, nans(), &[1.0, 2.0]), "fine"));
    let cpu = Client::cpu().unwrap();
    let product = module(
        "HloModule product
         ENTRY main {
           x = f32[64,64] parameter(0)
           ROOT y = f32[64,64] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
         }",
    );
    let mut x = [0.0; 4096];
    x[65] = f32::INFINITY;
    let cases = [(&filling, &[1.0, -2.0][..]), (&filling, &[f32::NAN, 1.0]), (&product, &x)];
    insta::assert_snapshot!(cases.map(|(program, x)| finding(&cpu, program, nans(), x)).join("\n"), @r"
    the `select` at p.hlo:6 reads a NaN in f32[], from a constant (in kernel0, step 0)
    the `select` at p.hlo:6 reads a NaN at [0] of f32[2], from parameter 0 (in kernel0, step 0)
    the `dot` at p.hlo:4 makes a NaN at [0, 1] of f32[64,64] (in contraction, step 0)
    ");
}

#[test]
fn a_sum_in_another_order_is_the_first_difference_unless_that_is_tolerated() {
    let program =
        looping("s = f32[] reduce(x, zero), dimensions={0}, to_apply=add y = f32[4096] broadcast(s), dimensions={}");
    let x: Vec<_> = (0..4096).map(|at| 1e3 + (at as f32).sqrt()).collect();
    for (name, client) in backends().into_iter().filter(|(_, client)| client.backend_name() != "interp") {
        assert_eq!(finding(&client, &program, against_the_evaluator(None), &x), "fine", "{name}");
        let found = finding(&client, &program, against_the_evaluator(Some(0.0)), &x);
        let start = format!(
            "the first kernel that differs is that of the `reduce` at p.hlo:6: {} gives ",
            client.backend_name()
        );
        assert!(found.starts_with(&start) && found.contains(" and interp gives "), "{name}: {found}");
    }
}

#[test]
fn library_calls_are_compared_on_their_own_operands() {
    let program = module(
        "HloModule routines
         less { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] parameter(2) d = f32[] parameter(3)
                ROOT is = pred[] compare(a, b), direction=LT }
         ENTRY main {
           x = f32[64,128] parameter(0)
           n = f32[64,128] negate(x)
           left = f32[64,80] slice(n), slice={[0:64], [0:80]}
           p = f32[128,80] dot(x, left), lhs_contracting_dims={0}, rhs_contracting_dims={0}
           q = f32[128,80] floor(p)
           sorted = (f32[128,80], f32[128,80]) sort(q, p), dimensions={1}, is_stable=true, to_apply=less
           ROOT y = f32[128,80] get-tuple-element(sorted), index=1
         }",
    );
    let x: Vec<_> = (0..64 * 128).map(|at| (at as f32).sin()).collect();
    for (name, client) in backends().into_iter().filter(|(_, client)| client.backend_name() != "interp") {
        assert_eq!(
            finding(&client, &program, Checks { nans: true, ..against_the_evaluator(None) }, &x),
            "fine",
            "{name}"
        );
    }
}

#[test]
fn a_fill_that_the_cpu_drops_is_in_no_dump_and_leaves_no_stale_nan() {
    let program = module(
        "HloModule rows, input_output_alias={ {}: (0, {}, may-alias) }
         body {
           state = (s32[], f32[12,9]) parameter(0) i = s32[] get-tuple-element(state), index=0
           out = f32[12,9] get-tuple-element(state), index=1 zero = s32[] constant(0) one = s32[] constant(1)
           number = f32[] convert(i) row = f32[1,9] broadcast(number), dimensions={}
           new = f32[12,9] dynamic-update-slice(out, row, i, zero) j = s32[] add(i, one)
           ROOT next = (s32[], f32[12,9]) tuple(j, new)
         }
         test {
           state = (s32[], f32[12,9]) parameter(0) i = s32[] get-tuple-element(state), index=0 end = s32[] constant(12)
           ROOT more = pred[] compare(i, end), direction=LT
         }
         ENTRY main {
           stale = f32[12,9] parameter(0) zero = s32[] constant(0) filler = f32[] constant(77)
           fill = f32[12,9] broadcast(filler), dimensions={} start = (s32[], f32[12,9]) tuple(zero, fill)
           end = (s32[], f32[12,9]) while(start), condition=test, body=body
           ROOT y = f32[12,9] get-tuple-element(end), index=1
         }",
    );
    let cpu = Client::cpu().unwrap();
    let inspection = cpu.inspect(&program, &Passes::default()).unwrap();
    let [steps, kernels] = [Stage::Buffers, Stage::Kernel].map(|stage| inspection.text(stage).unwrap());
    assert!(steps.contains("so it needs no first value") && !kernels.contains("77"), "{steps}{kernels}");
    assert_eq!(finding(&cpu, &program, nans(), &[f32::NAN; 108]), "fine");
}
