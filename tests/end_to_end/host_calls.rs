//! Programs that call back into Rust.

use std::io;
use std::sync::{Arc, Mutex};

use xlift::{Error, HostResult, Literal};

use crate::arrays::array;
use crate::case::run;
use crate::on_every_backend;

/// Sums `step(i)` for each `i` below the argument.
const SUM_OF_STEPS: &str = r#"
    func.func @main(%trips: tensor<i32>) -> tensor<i32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %end:2 = stablehlo.while(%i = %zero, %sum = %zero) : tensor<i32>, tensor<i32>
      cond {
        %go = stablehlo.compare LT, %i, %trips, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %step = stablehlo.custom_call @step(%i) {has_side_effect = true} : (tensor<i32>) -> tensor<i32> loc(#step)
        %after = stablehlo.add %i, %one : tensor<i32>
        %grown = stablehlo.add %sum, %step : tensor<i32>
        stablehlo.return %after, %grown : tensor<i32>, tensor<i32>
      }
      return %end#1 : tensor<i32>
    }
    #step = loc("model.py":12:4)"#;

/// Lets the fourth call do `fault`. The run must stop there, and the executable must still work.
#[track_caller]
fn check_fault(fault: fn() -> HostResult, check_error: impl Fn(Error)) {
    on_every_backend(|mut client| {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let record = calls.clone();
        client.register("step", move |_, arguments| {
            let i = arguments[0].as_slice::<i32>()?[0];
            record.lock().unwrap().push(i);
            if i == 3 { fault() } else { Ok(vec![Literal::scalar(10 * i)]) }
        });
        let executable = client.compile(&xlift::parse(SUM_OF_STEPS).unwrap()).unwrap();
        let sum = |trips: i32| executable.run([&client.buffer(&[], &[trips])?])?[0].to_vec::<i32>();
        check_error(sum(100).unwrap_err());
        assert_eq!(*calls.lock().unwrap(), [0, 1, 2, 3]);
        assert_eq!(sum(3).unwrap(), [30]);
    });
}

#[test]
fn a_failure_in_a_loop_keeps_its_type_and_location() {
    check_fault(
        || Err(io::Error::new(io::ErrorKind::TimedOut, "no data").into()),
        |error| {
            assert_eq!(error.to_string(), "host call `step` at model.py:12:4 failed: no data");
            let Error::HostCall { location, source, .. } = error else { panic!("{error:?}") };
            assert_eq!(location.position().map(|position| position.line), Some(12));
            assert_eq!(source.downcast_ref::<io::Error>().map(io::Error::kind), Some(io::ErrorKind::TimedOut));
        },
    );
}

#[test]
fn a_panic_becomes_an_error() {
    let message = "host call `step` at model.py:12:4 failed: it panicked: no luck";
    check_fault(|| panic!("no luck"), |error| assert_eq!(error.to_string(), message));
}

#[test]
fn a_wrong_result_becomes_an_error() {
    let message = "host call `step` at model.py:12:4 failed: it returned (f32[2]), not (s32[])";
    check_fault(|| Ok(vec![array("f32[2] 1 2")]), |error| assert_eq!(error.to_string(), message));
}

#[test]
fn an_unknown_function_does_not_compile() {
    on_every_backend(|client| {
        let error = client.compile(&xlift::parse(SUM_OF_STEPS).unwrap()).unwrap_err();
        assert!(matches!(error, Error::Unsupported { .. }));
        assert_eq!(
            error.to_string(),
            "unsupported custom call `step` returning s32[] (no host function has that name) at model.py:12:4"
        );
    });
}

#[test]
fn arrays_of_any_type_pass_both_ways() {
    let types = "tensor<3xi4>, tensor<0xf32>, tensor<2xi1>";
    let reversed = "tensor<2xi1>, tensor<0xf32>, tensor<3xi4>";
    let program = format!(
        "func.func @main(%a: tensor<3xi4>, %b: tensor<0xf32>, %c: tensor<2xi1>) -> ({reversed}) {{
           %negated = stablehlo.negate %a : tensor<3xi4>
           %r:3 = stablehlo.custom_call @reverse(%negated, %b, %c) : ({types}) -> ({reversed})
           return %r#0, %r#1, %r#2 : {reversed}
         }}"
    );
    on_every_backend(|mut client| {
        client.register("reverse", |_, arguments| Ok(arguments.iter().rev().cloned().collect()));
        let inputs = ["s4[3] 1 -2 3", "f32[0]", "pred[2] 1 0"].map(array);
        let results = run(&client, &xlift::parse(&program).unwrap(), &inputs).unwrap();
        assert_eq!(results, ["pred[2] 1 0", "f32[0]", "s4[3] -1 2 -3"].map(array));
    });
}

#[test]
fn effects_happen_once_each_and_in_order() {
    let log =
        |value: &str| format!("stablehlo.custom_call @log({value}) {{has_side_effect = true}} : (tensor<i32>) -> ()");
    let (x, square, i, zero) = (log("%x"), log("%square"), log("%i"), log("%zero"));
    let program = format!(
        r#"func.func @main(%x: tensor<i32>) -> tensor<i32> {{
             %zero = stablehlo.constant dense<0> : tensor<i32>
             %one = stablehlo.constant dense<1> : tensor<i32>
             %square = stablehlo.multiply %x, %x : tensor<i32>
             {square}
             {x}
             {x}
             %unused = stablehlo.while(%i = %zero) : tensor<i32>
             cond {{
               {i}
               %go = stablehlo.compare LT, %i, %x, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
               stablehlo.return %go : tensor<i1>
             }} do {{
               {square}
               %after = stablehlo.add %i, %one : tensor<i32>
               stablehlo.return %after : tensor<i32>
             }}
             "stablehlo.case"(%x) ({{
               {x}
               stablehlo.return
             }}, {{
               {zero}
               stablehlo.return
             }}) : (tensor<i32>) -> ()
             return %x : tensor<i32>
           }}"#
    );
    on_every_backend(|mut client| {
        let logged = Arc::new(Mutex::new(Vec::new()));
        let record = logged.clone();
        client.register("log", move |_, arguments| {
            record.lock().unwrap().push(arguments[0].integer(0));
            Ok(Vec::new())
        });
        run(&client, &xlift::parse(&program).unwrap(), &[Literal::scalar(2)]).unwrap();
        assert_eq!(*logged.lock().unwrap(), [4, 2, 2, 0, 4, 1, 4, 2, 0]);
    });
}
