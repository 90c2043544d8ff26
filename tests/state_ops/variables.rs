//! Order, failure and sharing, within one thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use xlift::ElementType::{F32, S32};
use xlift::{ArrayShape, Client, Error, Graph, Stage, StateFault};

use crate::{on_every_backend, values, variable, vector};

#[test]
fn reads_and_updates_keep_their_order() {
    on_every_backend(|client| {
        let x = variable(&client, "x", &[2], &[1, 2]);
        let step = client.function("step", |graph, [rows]| {
            let x = graph.variable(&x);
            let before = x.read();
            x.scatter_add(rows, 10);
            let between = x.read();
            x.assign_sub(before);
            [before, between]
        });
        let kept = x.read().unwrap();
        let reads = step.call([&vector(&client, &[1, 1])]).unwrap().map(|read| read.to_vec::<i32>().unwrap());
        assert_eq!(reads, [[1, 2], [1, 22]]);
        assert_eq!((values::<i32>(&x), kept.to_vec::<i32>().unwrap()), (vec![0, 20], vec![1, 2]));
    });
}

#[test]
fn two_scatters_are_not_interleaved() {
    on_every_backend(|client| {
        let x = variable(&client, "x", &[2], &[0f32; 2]);
        let step = client.function("step", |graph, [rows, first, second]| {
            graph.variable(&x).scatter_add(rows, first);
            graph.variable(&x).scatter_add(rows, second);
            []
        });
        let (first, second) = (vector(&client, &[1e8f32, -1e8]), vector(&client, &[1f32, 1.0]));
        step.call([&vector(&client, &[0, 0]), &first, &second]).unwrap();
        assert_eq!(values::<f32>(&x), [2.0, 0.0]);
    });
}

#[test]
fn a_failure_keeps_earlier_updates_and_stops_later_ones() {
    on_every_backend(|client| {
        let [turns, table, late] = ["turns", "table", "late"].map(|name| variable(&client, name, &[3], &[0; 3]));
        let step = client.function("step", |graph, [one]| {
            graph.while_loop(
                [],
                |[]| graph.scalar(true),
                |[]| {
                    graph.variable(&turns).assign_add(one);
                    graph.variable(&table).scatter_add(graph.variable(&turns).read().reshape(&[1, 3]), 1);
                    []
                },
            );
            graph.variable(&late).assign_reshaping(one.slice(0, ..1));
            []
        });
        let error = step.call([&vector(&client, &[0, 1, 0])]).unwrap_err().to_string();
        assert!(error.starts_with("scatter_add on `table` at tests/state_ops/variables.rs:"), "{error}");
        assert!(error.ends_with("failed: indices[0, 1] is 3, which is not in 0..3"), "{error}");
        assert_eq!([&turns, &table, &late].map(values::<i32>), [[0, 3, 0], [4, 1, 1], [0; 3]]);
    });
}

#[test]
fn a_branch_may_initialize_a_variable() {
    on_every_backend(|client| {
        let x = client.variable("x", F32, &[]).unwrap();
        let step = client.function("step", |graph, [go]| {
            let x = graph.variable(&x);
            graph.branch(
                go & !x.is_initialized(),
                || {
                    x.assign(graph.scalar(5f32));
                    []
                },
                || [],
            );
            x.assign_add(graph.scalar(1f32));
            []
        });
        let call = |go: bool| step.call([&client.buffer(&[], &[go]).unwrap()]);
        assert!(matches!(call(false), Err(Error::State { op: "assign_add", fault: StateFault::Uninitialized, .. })));
        assert!(!x.is_initialized() && call(true).is_ok() && call(true).is_ok());
        assert_eq!(values::<f32>(&x), [7.0]);
    });
}

#[test]
fn a_loop_condition_may_update_a_variable() {
    on_every_backend(|client| {
        let counter = variable(&client, "counter", &[], &[0]);
        let step = client.function("step", |graph, []| {
            graph.while_loop(
                [graph.scalar(0)],
                |_| graph.variable(&counter).count_up_to(100).lt(4),
                |[turns]| [turns + 1],
            )
        });
        assert_eq!((step.call([]).unwrap()[0].to_vec::<i32>().unwrap(), values::<i32>(&counter)), (vec![4], vec![5]));
    });
}

#[test]
fn only_a_new_shape_compiles_again() {
    on_every_backend(|client| {
        let (x, written) = (variable(&client, "x", &[2], &[1, 2]), AtomicUsize::new(0));
        let total = client.function("total", |graph, []| {
            written.fetch_add(1, Ordering::Relaxed);
            [graph.variable(&x).read().sum(..)]
        });
        let total = || total.call([]).unwrap()[0].to_vec::<i32>().unwrap()[0];
        assert_eq!([total(), total()], [3, 3]);
        assert!(x.assign(vector(&client, &[1, 2, 3])).is_err());
        client.variable("x", S32, &[2]).unwrap().assign_reshaping(vector(&client, &[1, 2, 3])).unwrap();
        assert_eq!((total(), written.load(Ordering::Relaxed)), (6, 2));
    });
}

#[test]
fn a_failed_host_call_loses_nothing() {
    on_every_backend(|mut client| {
        client.register("fail", |_, _| Err("no".into()));
        let x = variable(&client, "x", &[2], &[1, 2]);
        let step = client.function("step", |graph, []| {
            graph.variable(&x).assign_add(graph.variable(&x).read());
            let call = xlift::op::CustomCall {
                target: "fail".into(),
                config: Vec::new(),
                has_effects: true,
                result: xlift::Shape::tuple([]),
            };
            graph.op(xlift::Op::CustomCall(call.into()), &[]);
            []
        });
        assert!(matches!(step.call([]), Err(Error::HostCall { .. })));
        assert_eq!(values::<i32>(&x), [1, 2]);
    });
}

#[test]
fn a_table_is_updated_in_place_even_in_a_loop_with_feeds() {
    let client = Client::cpu().unwrap();
    let table = variable(&client, "table", &[10_000, 8], &[0f32; 80_000]);
    let train = client.function("train", |graph, [steps]| {
        graph.repeat(steps, [], |_, []| {
            let ([rows], table) = (graph.infeed([ArrayShape::new(S32, &[16])]), graph.variable(&table));
            let found = table.read().take(0, rows);
            table.scatter_sub(rows, found * 0.1);
            graph.outfeed(&[found.sum(..)]);
            []
        })
    });
    let module = train.module([ArrayShape::scalar(S32)]).unwrap();
    let plan = client.dump(&module, Stage::Buffers).unwrap();
    let large = plan.lines().filter(|line| line.contains("320000 bytes"));
    assert_eq!(large.count(), 1, "{plan}");
}

#[test]
fn state_needs_a_function_of_its_own_client() {
    let [client, other] = [(); 2].map(|()| Client::cpu().unwrap());
    let x = variable(&client, "x", &[], &[1]);
    let error = Graph::build("read", &[], |graph, _| vec![graph.variable(&x).read()]).unwrap_err();
    assert_eq!(error.to_string(), "`read` has state, so make it with `Client::function`");
    let error = other.function("read", |graph, []| [graph.variable(&x).read()]).call([]).unwrap_err();
    assert!(error.to_string().ends_with("`x` belongs to another client"), "{error}");
    assert_eq!(client.variable("x", F32, &[]).unwrap_err().to_string(), "`x` is s32[], not f32[]");
}

#[test]
fn a_size_past_its_bound_loses_nothing() {
    on_every_backend(|client| {
        let x = variable(&client, "x", &[2], &[1, 2]);
        let step = client.function("step", |graph, [size]| {
            graph.variable(&x).assign_add(graph.variable(&x).read());
            [graph.variable(&x).read().set_size(0, size)]
        });
        assert!(step.call([&client.buffer(&[], &[3]).unwrap()]).is_err());
        assert_eq!(values::<i32>(&x), [1, 2]);
    });
}
