//! Variables that several threads use.

use std::thread;

use xlift::ElementType::S32;
use xlift::{ArrayShape, CancelHandle, Client, Error, FeedArray, Function, RunOptions, Variable};

use crate::{on_every_backend, values, variable, vector};

#[test]
fn no_update_is_lost_whatever_the_order_of_the_variables() {
    on_every_backend(|client| {
        let [a, b] = ["a", "b"].map(|name| variable(&client, name, &[], &[0]));
        let steps = [[&a, &b], [&b, &a]].map(|[first, second]| {
            client.function("step", move |graph, []| {
                let (first, second) = (graph.variable(first), graph.variable(second));
                first.assign(first.read() + 1);
                second.assign_add(graph.scalar(1));
                [first.read() - second.read()]
            })
        });
        thread::scope(|scope| {
            for step in steps.iter().chain(&steps) {
                scope.spawn(|| {
                    (0..100).for_each(|_| assert_eq!(step.call([]).unwrap()[0].to_vec::<i32>().unwrap(), [0]))
                });
            }
        });
        assert_eq!([&a, &b].map(values::<i32>), [[400], [400]]);
    });
}

/// Adds each item of the infeed to a total, and reports that on the outfeed.
fn accumulate<'f>(client: &Client, total: &'f Variable) -> Function<'f, 0, 0> {
    client.function("accumulate", move |graph, []| {
        graph.while_loop(
            [],
            |[]| graph.scalar(true),
            |[]| {
                let [item] = graph.infeed([ArrayShape::new(S32, &[2])]);
                graph.variable(total).assign_add(item);
                graph.outfeed(&[graph.variable(total).read()]);
                []
            },
        )
    })
}

fn feed(client: &Client, item: [i32; 2]) -> Vec<i32> {
    client.infeed().push(&[FeedArray::new(&[2], &item).unwrap()]).unwrap();
    client.outfeed().pop().unwrap()[0].as_slice().unwrap().to_vec()
}

#[test]
fn a_run_that_waits_for_a_feed_lends_its_variables() {
    on_every_backend(|client| {
        let total = variable(&client, "total", &[2], &[0, 0]);
        let (run, folder) = (accumulate(&client, &total), tempfile::tempdir().unwrap());
        let double = client.function("double", |graph, []| {
            graph.variable(&total).assign_add(graph.variable(&total).read());
            []
        });
        thread::scope(|scope| {
            let running = scope.spawn(|| run.call([]));
            assert_eq!(feed(&client, [1, 2]), [1, 2]);
            assert_eq!(values::<i32>(&total), [1, 2]);
            client.container("").save(folder.path().join("saved")).unwrap();
            double.call([]).unwrap();
            assert_eq!(feed(&client, [10, 10]), [12, 14]);
            client.infeed().close();
            assert!(matches!(running.join().unwrap(), Err(Error::Closed("infeed"))));
        });
        assert_eq!(values::<i32>(&total), [12, 14]);
        assert!(matches!(client.outfeed().pop(), Err(Error::Aborted { .. })));
        client.container("").load(folder.path().join("saved")).unwrap();
        assert_eq!(values::<i32>(&total), [1, 2]);
    });
}

#[test]
fn a_waiting_run_fails_if_its_variable_is_reshaped() {
    on_every_backend(|client| {
        let total = variable(&client, "total", &[2], &[0, 0]);
        let run = accumulate(&client, &total);
        thread::scope(|scope| {
            let running = scope.spawn(|| run.call([]));
            feed(&client, [1, 2]);
            total.assign_reshaping(vector(&client, &[7, 8, 9])).unwrap();
            client.infeed().close();
            assert_eq!(
                running.join().unwrap().unwrap_err().to_string(),
                "`total` was reshaped while a run that uses it was waiting"
            );
        });
        assert_eq!(values::<i32>(&total), [7, 8, 9]);
    });
}

#[test]
fn a_cancelled_run_keeps_whole_updates() {
    on_every_backend(|client| {
        let [a, b] = ["a", "b"].map(|name| variable(&client, name, &[], &[0i64]));
        let count = client.function("count", |graph, []| {
            graph.outfeed(&[]);
            graph.while_loop(
                [],
                |[]| graph.scalar(true),
                |[]| {
                    [&a, &b].into_iter().for_each(|it| graph.variable(it).assign_add(graph.scalar(1i64)));
                    []
                },
            )
        });
        let options = RunOptions { cancel: CancelHandle::new(), ..RunOptions::default() };
        thread::scope(|scope| {
            let running = scope.spawn(|| count.call_with([], &options));
            client.outfeed().pop().unwrap();
            options.cancel.cancel();
            assert!(matches!(running.join().unwrap(), Err(Error::Cancelled)));
        });
        assert!(values::<i64>(&a) == values::<i64>(&b) && values::<i64>(&a)[0] > 0);
    });
}

#[test]
fn a_host_function_that_fails_undoes_no_other_threads_update() {
    on_every_backend(|mut client| {
        let total = variable(&client, "total", &[2], &[0, 0]);
        let held = total.clone();
        client.register("peek", move |_, _| Ok(held.read().map(|_| Vec::new())?));
        let run = client.function("run", |graph, []| {
            graph.outfeed(&[]);
            graph.variable(&total).assign_add(graph.infeed([ArrayShape::new(S32, &[2])])[0]);
            let (target, result) = ("peek".into(), xlift::Shape::tuple([]));
            let call = xlift::op::CustomCall { target, config: Vec::new(), has_effects: true, result };
            graph.op(xlift::Op::CustomCall(call.into()), &[]);
            []
        });
        thread::scope(|scope| {
            let running = scope.spawn(|| run.call([]));
            client.outfeed().pop().unwrap();
            total.assign(vector(&client, &[5, 6])).unwrap();
            client.infeed().push(&[FeedArray::new(&[2], &[1, 1]).unwrap()]).unwrap();
            let error = running.join().unwrap().unwrap_err().to_string();
            assert!(error.ends_with("a host function cannot use `total`, which its caller holds"), "{error}");
        });
        assert_eq!(values::<i32>(&total), [5, 6]);
    });
}
