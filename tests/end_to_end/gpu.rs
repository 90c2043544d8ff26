//! What a GPU's runtime adds: recordings, unrolled loops, streams and a memory pool.

use std::sync::mpsc;
use std::thread;

use xlift::{Buffer, CancelHandle, Client, Error, Executable, GpuOptions, InterpBackend, Literal};

use crate::backends::gpu;
use crate::case::{compile, run};

fn client() -> Client {
    gpu(GpuOptions::default())
}

fn ramp(client: &Client, start: i32, length: usize) -> Buffer {
    client.buffer(&[length], &Vec::from_iter((start..).take(length))).unwrap()
}

const LENGTH: usize = 200;

/// A loop whose state cannot be updated in place. `start` defines `%first` and `%limit`.
fn reversals(start: &str, direction: &str, step: i32) -> String {
    let vector = format!("tensor<{LENGTH}xi32>");
    format!(
        "func.func @main(%x: {vector}) -> {vector} {{
           {start}
           %end:2 = stablehlo.while(%i = %first, %state = %x) : tensor<i32>, {vector}
           cond {{
             %go = stablehlo.compare {direction}, %i, %limit, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
             stablehlo.return %go : tensor<i1>
           }} do {{
             %step = stablehlo.constant dense<{step}> : tensor<i32>
             %next = stablehlo.add %i, %step : tensor<i32>
             %reversed = stablehlo.reverse %state, dims = [0] : {vector}
             %spread = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> {vector}
             %sum = stablehlo.add %reversed, %spread : {vector}
             stablehlo.return %next, %sum : tensor<i32>, {vector}
           }}
           return %end#1 : {vector}
         }}"
    )
}

fn bounds(first: i32, limit: i32) -> String {
    format!(
        "%first = stablehlo.constant dense<{first}> : tensor<i32>
         %limit = stablehlo.constant dense<{limit}> : tensor<i32>"
    )
}

#[track_caller]
fn check(program: &str, inputs: &[Literal]) {
    let module = xlift::parse(program).unwrap();
    let [ours, expected] = [client(), Client::new(InterpBackend)].map(|it| run(&it, &module, inputs).unwrap());
    assert!(ours == expected, "{program}");
}

#[test]
fn loops_of_any_count_leave_swapped_state_where_it_belongs() {
    let x = [Literal::new(&[LENGTH], &Vec::from_iter(0..LENGTH as i32)).unwrap()];
    for trips in [9, 10, 127, 128, 129, 391] {
        check(&reversals(&bounds(0, trips), "LT", 1), &x);
        check(&reversals(&bounds(3 * trips, 1), "GE", -3), &x);
    }
    (9..11).for_each(|trips| check(&reversals(&bounds(0, trips), "NE", 1), &x));
}

/// Runs the program of ten reversals on a new argument.
fn reverse_ten_times(client: &Client, executable: &Executable, start: i32) -> [Buffer; 2] {
    let x = ramp(client, start, LENGTH);
    let y = executable.run([&x]).unwrap().remove(0);
    assert_eq!(y.to_vec::<i32>().unwrap(), Vec::from_iter((start + 45..).take(LENGTH)));
    [x, y]
}

#[test]
fn replays_follow_the_addresses_of_each_run() {
    let client = client();
    let executable = compile(&client, &reversals(&bounds(0, 10), "LT", 1));
    let work = |seed| {
        let (mut random, mut held) = (fastrand::Rng::with_seed(seed), Vec::new());
        for start in 0..40 {
            held.extend(reverse_ten_times(&client, &executable, start));
            held.retain(|_| random.u8(..4) > 1);
        }
    };
    thread::scope(|scope| (0..3).for_each(|seed| drop(scope.spawn(move || work(seed)))));
}

#[test]
fn a_long_counted_loop_is_cancelled() {
    let (mut client, (started, has_started)) = (client(), mpsc::channel());
    client.register("started", move |_, _| Ok(started.send(()).map(|()| Vec::new())?));
    let start = bounds(0, i32::MAX) + "\nstablehlo.custom_call @started() {has_side_effect = true} : () -> ()";
    let (executable, handle) = (compile(&client, &reversals(&start, "LT", 1)), CancelHandle::new());
    let x = ramp(&client, 0, LENGTH);
    let outcome = thread::scope(|scope| {
        let runner = scope.spawn(|| executable.launch([x.lend()], &handle).unwrap().wait());
        has_started.recv().unwrap();
        handle.cancel();
        runner.join().unwrap()
    });
    assert!(matches!(outcome, Err(Error::Cancelled)));
}

fn negation(length: usize) -> String {
    let vector = format!("tensor<{length}xi32>");
    format!("func.func @main(%x: {vector}) -> {vector} {{ %y = stablehlo.negate %x : {vector} return %y : {vector} }}")
}

#[test]
fn an_upload_does_not_overwrite_what_a_queued_run_still_reads() {
    let (client, length) = (client(), 20_000);
    let negate = compile(&client, &negation(length));
    let launch = |start| negate.launch([ramp(&client, start, length).lend()], &CancelHandle::new()).unwrap();
    for (start, run) in (0..).zip(Vec::from_iter((0..8).map(launch))) {
        assert!(run.results[0].to_vec::<i32>().unwrap() == Vec::from_iter((start..).take(length).map(|x: i32| -x)));
    }
}

#[test]
fn a_run_takes_the_buffer_of_another_client() {
    let [owner, other] = [client(), client()];
    let run = compile(&other, &negation(3)).launch([ramp(&owner, 1, 3).lend()], &CancelHandle::new()).unwrap();
    drop(ramp(&owner, 7, 3));
    assert_eq!(run.wait().unwrap()[0].to_vec::<i32>().unwrap(), [-1, -2, -3]);
}

#[test]
fn running_out_of_memory_leaves_the_client_usable() {
    let client = gpu(GpuOptions { memory_limit: Some(100 << 10), ..GpuOptions::default() });
    let (negate, x) = (compile(&client, &negation(10_000)), ramp(&client, 0, 10_000));
    let obstacle = ramp(&client, 0, 7000);
    let error = negate.run([&x]).unwrap_err().to_string();
    assert_eq!(
        error,
        format!("out of memory: cannot allocate 40000 bytes for an array s32[10000] on {}", client.backend_name())
    );
    drop(obstacle);
    assert_eq!(negate.run([&x]).unwrap()[0].to_vec::<i32>().unwrap()[9999], -9999);
}

/// Tests that question the stand-in, and so cannot run on a GPU.
mod standin {
    use xlift_cuda_standin::{Live, isolated};

    use super::*;

    #[test]
    fn a_repeated_run_is_recorded_once_and_everything_is_released() {
        isolated(|standin| {
            let client = client();
            let executable = compile(&client, &reversals(&bounds(0, 10), "LT", 1));
            let live = [0, 1, 2, 3].map(|start| {
                reverse_ten_times(&client, &executable, start);
                (standin.live().graphs, standin.live().allocations)
            });
            assert_eq!(live, [0, 1, 1, 1].map(|graphs| (graphs, live[0].1)));
            drop((client, executable));
            assert_eq!((standin.live(), standin.faults()), (Live::default(), Vec::new()));
        });
    }

    #[test]
    fn a_counted_loop_is_queued_without_a_wait() {
        isolated(|standin| {
            let client = client();
            let (executable, x) = (compile(&client, &reversals(&bounds(0, 300), "LT", 1)), ramp(&client, 0, LENGTH));
            let run = executable.launch([x.lend()], &CancelHandle::new()).unwrap();
            let before_waiting = standin.launches();
            run.wait().unwrap();
            assert!(before_waiting < 300 && standin.launches() >= 300, "{before_waiting}");
        });
    }

    #[test]
    fn a_full_device_is_an_error_that_passes() {
        isolated(|standin| {
            standin.set_memory_limit(1 << 20);
            let client = client();
            let (first, bytes) = (ramp(&client, 0, 200_000), vec![7u8; 600_000]);
            assert!(matches!(client.buffer(&[bytes.len()], &bytes), Err(Error::OutOfMemory { .. })));
            drop(first);
            assert!(client.buffer(&[bytes.len()], &bytes).unwrap().to_vec::<u8>().unwrap() == bytes);
        });
    }
}
