//! What surrounds a run: its arguments, its memory, its threads and its cancellation.

use std::sync::{Arc, mpsc};
use std::thread;

use xlift::{Buffer, CancelHandle, Client, Error, Stage};

use crate::case::compile;
use crate::{backends, on_every_backend};

const ACCUMULATE: &str = "
    module @accumulate {
      func.func @main(%sum: tensor<3xf32> {tf.aliasing_output = 0 : i32}, %x: tensor<3xf32>) -> tensor<3xf32> {
        %next = stablehlo.add %sum, %x : tensor<3xf32>
        return %next : tensor<3xf32>
      }
    }";

fn vector(client: &Client, values: &[f32]) -> Buffer {
    client.buffer(&[values.len()], values).unwrap()
}

fn values(buffer: &Buffer) -> Vec<f32> {
    buffer.to_vec().unwrap()
}

/// What tells a buffer's memory from all other, on any device.
fn address(buffer: &Buffer) -> *const () {
    Arc::as_ptr(&buffer.device().unwrap().hold()).cast()
}

#[test]
fn a_donated_buffer_becomes_the_result() {
    on_every_backend(|client| {
        let accumulate = compile(&client, ACCUMULATE);
        let (mut sum, x) = (vector(&client, &[0.0; 3]), vector(&client, &[1.0, 2.0, 3.0]));
        let memory = address(&sum);
        for _ in 0..3 {
            let next = accumulate.run_donating([sum.donate(), x.lend()]).unwrap().remove(0);
            assert_eq!(sum.to_literal().unwrap_err().to_string(), "this f32[3] was donated to a run");
            assert_eq!(address(&next), memory);
            sum = next;
        }
        assert_eq!(values(&sum), [3.0, 6.0, 9.0]);
    });
}

#[test]
fn a_lent_or_shared_buffer_is_not_overwritten() {
    on_every_backend(|client| {
        let accumulate = compile(&client, ACCUMULATE);
        let x = vector(&client, &[1.0, 2.0, 3.0]);
        let lent = accumulate.run([&x, &x]).unwrap();
        let shared = accumulate.run_donating([x.clone().donate(), x.lend()]).unwrap();
        assert_eq!([&lent[0], &shared[0], &x].map(values), [[2.0, 4.0, 6.0], [2.0, 4.0, 6.0], [1.0, 2.0, 3.0]]);
    });
}

#[test]
fn wrong_arguments_are_named_and_not_taken() {
    on_every_backend(|client| {
        let accumulate = compile(&client, ACCUMULATE);
        let (mut sum, mut spent) = (vector(&client, &[1.0; 3]), vector(&client, &[0.0; 3]));
        accumulate.run_donating([spent.donate(), sum.lend()]).unwrap();

        let error = accumulate.run_donating([sum.donate()]).unwrap_err();
        assert_eq!(error.to_string(), "`accumulate` takes 2 arguments, but was given 1");
        let (short, integers) = (vector(&client, &[1.0]), client.buffer(&[3], &[1, 2, 3]).unwrap());
        let others = backends().into_iter().filter(|(_, other)| other.backend_name() != client.backend_name());
        let foreign = others.map(|(_, other)| vector(&other, &[0.0; 3]));
        for wrong in [short, integers, spent].into_iter().chain(foreign) {
            let error = accumulate.run_donating([sum.donate(), wrong.lend()]).unwrap_err();
            let parameter = format!("parameter 1 of `accumulate` is f32[3] on {}", client.backend_name());
            assert_eq!(error.to_string(), format!("{parameter}, but its argument is {wrong:?}"));
        }
        assert_eq!(values(&sum), [1.0; 3]);
    });
}

#[test]
fn a_result_that_cannot_be_allocated_refuses_the_run() {
    let program = "
        func.func @main(%x: tensor<f32> {tf.aliasing_output = 0 : i32}) -> (tensor<f32>, tensor<LENGTHxf32>) {
          %y = stablehlo.negate %x : tensor<f32>
          %huge = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<LENGTHxf32>
          return %y, %huge : tensor<f32>, tensor<LENGTHxf32>
        }";
    on_every_backend(|client| {
        let mut x = client.buffer(&[], &[1f32]).unwrap();
        // A host may promise any size that it can address. A GPU promises only what it has, and has a largest grid.
        let length =
            if ["cuda", "opencl"].contains(&client.backend_name()) { "200000000000" } else { "200000000000000" };
        let compiled = client.compile(&xlift::parse(&program.replace("LENGTH", length)).unwrap());
        // A GPU knows as it compiles.
        let error = compiled.and_then(|executable| executable.run_donating([x.donate()])).unwrap_err();
        assert!(matches!(&error, Error::OutOfMemory { purpose, .. } if purpose.contains(&format!("f32[{length}]"))));
        assert_eq!(values(&x), [1.0]);
    });
}

#[test]
fn many_threads_share_one_executable() {
    const LENGTH: usize = 1 << 17;
    let vector_type = format!("tensor<{LENGTH}xf32>");
    let program = format!(
        "func.func @main(%x: {vector_type} {{tf.aliasing_output = 0 : i32}}, %step: {vector_type}) -> {vector_type} {{
           %reversed = stablehlo.reverse %x, dims = [0] : {vector_type}
           %next = stablehlo.add %reversed, %step : {vector_type}
           return %next : {vector_type}
         }}"
    );
    on_every_backend(|client| {
        let (advance, step) = (compile(&client, &program), vector(&client, &vec![1.0; LENGTH]));
        let ramp = |start: usize| (start..start + LENGTH).map(|value| value as f32).collect::<Vec<_>>();
        let work = |start: usize| {
            let mut state = vector(&client, &ramp(start));
            for _ in 0..6 {
                state = advance.run_donating([state.donate(), step.lend()]).unwrap().remove(0);
            }
            assert!(values(&state) == ramp(start + 6));
        };
        thread::scope(|scope| (0..6).for_each(|number| drop(scope.spawn(move || work(number * 100)))));
    });
}

#[test]
fn an_endless_loop_is_cancelled() {
    let program = "
        func.func @main(%limit: tensor<i32>) -> tensor<i32> {
          %zero = stablehlo.custom_call @started() {has_side_effect = true} : () -> tensor<i32>
          %end = stablehlo.while(%i = %zero) : tensor<i32>
          cond {
            %go = stablehlo.compare NE, %i, %limit, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %go : tensor<i1>
          } do {
            %two = stablehlo.constant dense<2> : tensor<i32>
            %next = stablehlo.add %i, %two : tensor<i32>
            stablehlo.return %next : tensor<i32>
          }
          return %end : tensor<i32>
        }";
    on_every_backend(|mut client| {
        let (started, has_started) = mpsc::channel();
        client.register("started", move |_, _| Ok(started.send(()).map(|()| vec![xlift::Literal::scalar(0)])?));
        let (count, handle) = (compile(&client, program), CancelHandle::new());
        let [odd, mut even] = [7, 8].map(|limit| client.buffer(&[], &[limit]).unwrap());
        let run = thread::scope(|scope| {
            let runner = scope.spawn(|| count.launch([odd.lend()], &handle).unwrap());
            has_started.recv().unwrap();
            handle.cancel();
            runner.join().unwrap()
        });
        assert!(matches!(run.results[0].to_literal(), Err(Error::Cancelled)));
        assert!(matches!(count.run(&run.results), Err(Error::Cancelled)));
        assert!(matches!(run.wait(), Err(Error::Cancelled)));

        assert!(matches!(count.launch([even.donate()], &handle), Err(Error::Cancelled)));
        assert_eq!(count.run([&even]).unwrap()[0].to_vec::<i32>().unwrap(), [8]);
    });
}

#[test]
fn what_does_not_exist_is_named() {
    assert!(Client::named("abacus").unwrap_err().to_string().starts_with("there is no backend `abacus`: choose"));
    let error = Client::named("interp").unwrap().dump(&xlift::parse(ACCUMULATE).unwrap(), Stage::Clif).unwrap_err();
    assert_eq!(error.to_string(), "the interp backend has no `clif` stage");
}
