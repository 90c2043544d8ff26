//! Programs that stream data in and out while they run.

use std::thread;
use std::time::Duration;

use xlift::op::{BinaryOp, Communication, CustomCall, Direction};
use xlift::{
    CancelHandle, Client, ElementType, Error, Executable, FeedArray, FeedItem, Literal, Module, Op, Result, RunOptions,
    Shape,
};

use crate::on_every_backend;
use crate::replicas::{add_exchange, arrays, computation};

/// Reads as many numbers as its argument says, and writes the total after each.
fn running_total(client: &Client) -> Executable {
    let number = Shape::array(ElementType::S32, &[]);
    let state = [number.clone(), number.clone(), Shape::Token];
    let condition = computation(state.clone(), |builder, state| {
        let zero = builder.constant(Literal::scalar(0))?;
        builder.add(Op::Compare(Direction::Gt.into()), &[state[0], zero])
    });
    let body = computation(state, |builder, state| {
        let read = add_exchange(builder, Communication::Infeed(number.clone()), &[state[2]])?;
        let [x, token] = [0, 1].map(|part| builder.add(Op::GetTupleElement(part), &[read]));
        let total = builder.add(Op::Binary(BinaryOp::Add), &[state[1], x?])?;
        let token = add_exchange(builder, Communication::Outfeed, &[total, token?])?;
        let one = builder.constant(Literal::scalar(1))?;
        let left = builder.add(Op::Binary(BinaryOp::Subtract), &[state[0], one])?;
        builder.add(Op::Tuple, &[left, total, token])
    });
    let main = computation([number, Shape::Token], |builder, x| {
        let zero = builder.constant(Literal::scalar(0))?;
        let end = builder.add(Op::While { condition, body }, &[x[0], zero, x[1]])?;
        builder.add(Op::GetTupleElement(2), &[end])
    });
    client.compile(&Module::new(main)).unwrap()
}

fn run(client: &Client, program: &Executable, count: i32, options: &RunOptions) -> Result<()> {
    program.launch_with([client.buffer(&[], &[count])?.lend()], options)?.wait().map(drop)
}

fn push(client: &Client, value: i32) -> Result<()> {
    client.infeed().push(&[FeedArray::new(&[], &[value])?])
}

fn pop(client: &Client) -> Result<i32> {
    Ok(client.outfeed().pop()?[0].as_slice()?[0])
}

#[track_caller]
fn check_still_usable(client: &Client, program: &Executable) {
    push(client, 5).unwrap();
    run(client, program, 1, &RunOptions::default()).unwrap();
    assert_eq!(pop(client).unwrap(), 5);
}

#[test]
fn a_loop_streams_through_small_queues() {
    on_every_backend(|client| {
        let program = running_total(&client);
        [client.infeed(), client.outfeed()].iter().for_each(|feed| feed.set_capacity(3, usize::MAX));
        thread::scope(|scope| {
            scope.spawn(|| (1..=500).for_each(|i| push(&client, i).unwrap()));
            scope.spawn(|| (1..=500).for_each(|i| assert_eq!(pop(&client).unwrap(), i * (i + 1) / 2)));
            run(&client, &program, 500, &RunOptions::default()).unwrap();
        });
        assert!(client.infeed().is_empty() && client.outfeed().is_empty());
    });
}

#[test]
fn tuples_and_empty_packed_and_large_arrays_pass_through() {
    let mut item = arrays("s4[3] -8 7 1; f32[0,2]; u2[5] 1 2 3 0 1; pred[2] 1 0");
    item.push(Literal::new(&[1000], &Vec::from_iter((0..1000).map(f64::from))).unwrap());
    let shapes: Vec<Shape> = item.iter().map(|x| x.shape().clone().into()).collect();
    let nested =
        Shape::tuple([Shape::tuple(shapes[..2].to_vec()), Shape::tuple([]), Shape::tuple(shapes[2..].to_vec())]);
    for (shape, item) in [(nested, &item[..]), (shapes[1].clone(), &item[1..2]), (Shape::tuple([]), &[])] {
        let echo = Module::new(computation([Shape::Token], |builder, token| {
            let read = add_exchange(builder, Communication::Infeed(shape), token)?;
            let [data, token] = [0, 1].map(|part| builder.add(Op::GetTupleElement(part), &[read]).unwrap());
            add_exchange(builder, Communication::Outfeed, &[data, token]).map(|_| data)
        }));
        on_every_backend(|client| {
            client.infeed().push(&FeedItem::from_literals(item).unwrap()).unwrap();
            assert_eq!(crate::case::run(&client, &echo, &[]).unwrap(), item);
            assert_eq!(client.outfeed().pop().unwrap().to_literals().unwrap(), item);
        });
    }
}

#[test]
fn an_item_of_another_type_fails_the_run_and_stays() {
    on_every_backend(|client| {
        let program = running_total(&client);
        client.infeed().push(&[FeedArray::new(&[], &[1f32]).unwrap()]).unwrap();
        let error = run(&client, &program, 1, &RunOptions::default()).unwrap_err();
        assert_eq!(error.to_string(), "infeed at here failed: the next item of the infeed is (f32[]), not (s32[])");
        assert!(matches!(pop(&client), Err(Error::Aborted { .. })));
        assert_eq!(client.infeed().pop().unwrap()[0].as_slice::<f32>().unwrap(), [1.0]);
        check_still_usable(&client, &program);
    });
}

/// Calls `stop` once a run is under way and has nothing left to read. The run and a consumer must both get an error.
#[track_caller]
fn check_stop(timeout: Option<Duration>, stop: fn(&Client, &CancelHandle), expected: &str) {
    on_every_backend(|client| {
        let (program, options) = (running_total(&client), RunOptions { timeout, ..RunOptions::default() });
        push(&client, 1).unwrap();
        thread::scope(|scope| {
            let runner = scope.spawn(|| run(&client, &program, 2, &options));
            assert_eq!(pop(&client).unwrap(), 1);
            let consumer = scope.spawn(|| pop(&client));
            stop(&client, &options.cancel);
            assert_eq!(runner.join().unwrap().unwrap_err().to_string(), expected);
            let error = consumer.join().unwrap().unwrap_err();
            assert_eq!(error.to_string(), format!("a run that uses the feeds failed: {expected}"));
        });
        client.infeed().reopen();
        check_still_usable(&client, &program);
    });
}

#[test]
fn a_close_a_cancel_or_a_timeout_wakes_everyone() {
    check_stop(None, |client, _| client.infeed().close(), "infeed at here failed: the infeed is closed");
    check_stop(None, |_, cancel| cancel.cancel(), "the run was cancelled");
    check_stop(Some(Duration::from_millis(1)), |_, _| {}, "infeed at here failed: timed out after 1ms");
}

#[test]
fn a_full_outfeed_holds_the_program_back() {
    on_every_backend(|client| {
        client.outfeed().set_capacity(2, usize::MAX);
        (0..5).for_each(|_| push(&client, 1).unwrap());
        let hasty = RunOptions { timeout: Some(Duration::ZERO), ..RunOptions::default() };
        let error = run(&client, &running_total(&client), 5, &hasty).unwrap_err();
        assert!(
            matches!(error, Error::Exchange { op: "outfeed", source, .. } if matches!(*source, Error::TimedOut(_)))
        );
        assert_eq!((client.infeed().len(), pop(&client).unwrap(), pop(&client).unwrap()), (2, 1, 2));
    });
}

#[test]
fn only_runs_that_use_a_client_s_feeds_fail_them() {
    on_every_backend(|client| {
        let is_failed =
            |client: &Client| matches!(client.outfeed().with_timeout(Duration::ZERO).pop(), Err(Error::Aborted { .. }));
        let identity = Module::new(computation([Shape::array(ElementType::S32, &[])], |_, x| Ok(x[0])));
        assert!(client.compile(&identity).unwrap().run([]).is_err() && !is_failed(&client));
        assert!(running_total(&client).run([]).is_err() && is_failed(&client.clone()));
        assert!(!is_failed(&Client::named(client.backend_name()).unwrap()));
    });
}

#[test]
fn the_seed_call_needs_no_registration_and_never_repeats() {
    let result = Shape::array(ElementType::U64, &[2]);
    let call = CustomCall { target: xlift::composed::SEED_CALL.into(), config: Vec::new(), has_effects: true, result };
    let module = Module::new(computation([], |builder, _| builder.add(Op::CustomCall(call.into()), &[])));
    let mut words = std::collections::HashSet::new();
    on_every_backend(|client| {
        for _ in 0..2 {
            let seed = crate::case::run(&client, &module, &[]).unwrap().remove(0);
            assert!(seed.as_slice::<u64>().unwrap().iter().all(|&word| words.insert(word)));
        }
    });
}
