//! The tensor builder.

use xlift::ElementType::{F32, S4, S32};
use xlift::{ArrayShape, Graph, Tensor, Window};

use crate::on_every_backend;

/// Checks what `body` makes of `[[0, 1, 2], [3, 4, 5]]`.
#[track_caller]
fn check(body: impl for<'g> Fn(&'g Graph, Tensor<'g>) -> Tensor<'g> + Send + Sync, dims: &[usize], expected: &[f32]) {
    on_every_backend(|client| {
        let x = client.buffer(&[2, 3], &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let [y] = client.function("case", |graph, [x]| [body(graph, x).cast(F32)]).call([&x]).unwrap();
        assert_eq!((&y.shape().dims[..], &y.to_vec::<f32>().unwrap()[..]), (dims, expected));
    });
}

fn mistake(body: impl for<'g> FnOnce(&'g Graph, Tensor<'g>) -> Tensor<'g>) -> String {
    Graph::build("case", &[ArrayShape::new(F32, &[2, 3])], |graph, x| vec![body(graph, x[0])]).unwrap_err().to_string()
}

#[test]
fn operators_broadcast() {
    check(|_, x| 1.0 - x * x.slice(1, 2..) + x.sum(0), &[2, 3], &[4.0, 4.0, 4.0, -11.0, -14.0, -17.0]);
    check(|_, x| (x.gt(1) & !x.eq(4)).select(x, -1), &[2, 3], &[-1.0, -1.0, 2.0, 3.0, -1.0, 5.0]);
    check(|_, x| (-x.cast(S32) >> 1).clamp(-2, -1), &[2, 3], &[-1.0, -1.0, -1.0, -2.0, -2.0, -2.0]);
}

#[test]
fn rearranging() {
    check(|_, x| x.transpose().flip(0).pad(0, 0, 1, 9).flatten(), &[8], &[2.0, 5.0, 1.0, 4.0, 0.0, 3.0, 9.0, 9.0]);
    check(|g, x| x.take(1, g.array(&[1, 2], &[2, 0])), &[2, 1, 2], &[2.0, 0.0, 5.0, 3.0]);
    check(|g, x| x.update_at(1, g.scalar(0), x.slice_at(1, g.scalar(7), 1)), &[2, 3], &[2.0, 1.0, 2.0, 5.0, 4.0, 5.0]);
    check(|g, x| g.stack(&x.split(0, 2), -1).squeeze(0), &[3, 2], &[0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    check(|_, x| x.cast(S4).split_sizes(1, &[1, -1])[1], &[2, 2], &[1.0, 2.0, 4.0, 5.0]);
    check(|g, _| g.arange(S32, 2).one_hot(3), &[2, 3], &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
}

#[test]
fn a_split_may_have_a_thousand_pieces() {
    on_every_backend(|client| {
        let x = client.buffer(&[2, 1000], &(0..2000).collect::<Vec<_>>()).unwrap();
        let pieces = client.variadic_function("split", |_, x| x[0].split(1, 1000)).call(&[&x]).unwrap();
        assert!((0..1000).map(|n| vec![n, 1000 + n]).eq(pieces.iter().map(|piece| piece.to_vec::<i32>().unwrap())));
    });
}

#[test]
fn such_a_split_is_one_kernel() {
    let module = Graph::build("split", &[ArrayShape::new(F32, &[2, 1000])], |_, x| x[0].split(1, 1000)).unwrap();
    assert_eq!(xlift::Client::cpu().unwrap().compile(&module).unwrap().kernel_count(), 1);
}

#[test]
fn reductions() {
    check(
        |g, x| g.stack(&[x.mean(..), x.max([0, 1]), x.min(-1).product(0), x.ge(0).all(..).cast(F32)], 0),
        &[4],
        &[2.5, 5.0, 0.0, 1.0],
    );
    check(|_, x| (x % 2).argmax(1), &[2], &[1.0, 0.0]);
    check(|_, x| (x / x).argmin(1), &[2], &[0.0, 0.0]);
    check(|_, x| x.cumsum(1), &[2, 3], &[0.0, 1.0, 3.0, 3.0, 7.0, 12.0]);
    check(|_, x| (-x / x * x).argsort(1), &[2, 3], &[2.0, 1.0, 0.0, 2.0, 1.0, 0.0]);
    check(|_, x| (-x).sort(0).top_k(1)[0], &[2, 1], &[-3.0, 0.0]);
    check(
        |_, x| (x * 1000).softmax(1) + (x * 1000).log_softmax(0),
        &[2, 3],
        &[-3000.0, -3000.0, -2999.0, 0.0, 0.0, 1.0],
    );
}

#[test]
fn products() {
    check(|_, x| x.matmul(x.transpose()), &[2, 2], &[5.0, 14.0, 14.0, 50.0]);
    check(|_, x| x.sum(1).matmul(x), &[3], &[36.0, 51.0, 66.0]);
    check(|_, x| x.sum(0).matmul(x.expand(-1)), &[2, 1], &[19.0, 64.0]);
    check(|_, x| x.slice(0, ..1).matmul(x.expand(-1)), &[2, 1, 1], &[5.0, 14.0]);
    check(
        |g, x| x.expand(-1).conv(g.array(&[2, 1, 1], &[1f32, 10.0]), Window::SAME),
        &[2, 3, 1],
        &[10.0, 21.0, 2.0, 43.0, 54.0, 5.0],
    );
    check(|_, x| x.expand(-1).mean_pool(2, Window::SAME.with_stride(2)), &[2, 2, 1], &[0.5, 2.0, 3.5, 5.0]);
    check(|_, x| x.reshape(&[1, 2, 3, 1]).max_pool(2, Window::VALID), &[1, 1, 2, 1], &[4.0, 5.0]);
}

#[test]
fn closures_nest_and_capture() {
    check(
        |g, x| {
            let total = g.temporary("total", F32, &[3]);
            g.repeat(g.scalar(4), [], |turn, []| {
                let [row] = g.branch(turn.lt(1), || [x.slice(0, ..1)], || [x.slice(0, 1..)]);
                total.assign_add(row.squeeze(0));
                []
            });
            g.destroy_temporary("total")
        },
        &[3],
        &[9.0, 13.0, 17.0],
    );
}

#[test]
fn the_first_mistake_names_its_line() {
    let (line, error) = (line!(), mistake(|_, x| (x + x.transpose()).softmax(7).split(0, 2)[1]));
    assert!(
        error.starts_with(&format!("invalid add(f32[2,3], f32[3,2]) at tests/state_ops/tensors.rs:{line}:")),
        "{error}"
    );
    assert!(error.ends_with("[2, 3] and [3, 2] do not broadcast together"), "{error}");
    let (line, error) = (line!(), mistake(|_, x| x.log_softmax(2)));
    assert!(error.contains(&format!("tensors.rs:{line}:")) && error.ends_with("there is no axis 2 among 2"), "{error}");

    assert!(mistake(|_, x| x.cast(S32) * 0.5).ends_with("s32 cannot hold 0.5"));
    assert!(mistake(|_, x| x.slice(1, ..0).argmax(1)).ends_with("axis 1 is empty"));
    assert!(mistake(|_, x| x.cast(S4) + 8).ends_with("s4 cannot hold 8"));
    assert!(
        mistake(|g, x| g.while_loop([x], |[x]| x.sum(..).lt(9), |[x]| [x.sum(0)])[0])
            .ends_with("the body takes (f32[2,3]), but gives (f32[3])")
    );
    assert!(mistake(|g, x| g.branch(x.gt(0), || [x], || [x])[0]).ends_with("the condition must be one pred"));
    let escaped = mistake(|g, x| {
        let inner = std::cell::Cell::new(x);
        g.repeat(g.scalar(1), [], |_, []| {
            inner.set(x + x);
            []
        });
        -inner.get()
    });
    assert!(escaped.ends_with("a tensor is used outside the loop or branch that made it"), "{escaped}");
}

#[test]
fn a_long_schedule_keeps_its_swapped_state() {
    on_every_backend(|client| {
        let rotate = client.function("rotate", |graph, [turns, x, y]| {
            graph.repeat(turns, [x, y], |_, [x, mut y]| {
                for _ in 0..300 {
                    y = y.update_at(0, y.slice(0, ..1).squeeze(0), y.slice(0, 1..2) + 1);
                }
                [x.flip(0) + y.slice(0, 1..2), y]
            })
        });
        let (x, y) = (crate::vector(&client, &(0..200).collect::<Vec<_>>()), crate::vector(&client, &[1; 20]));
        let [x, _] = rotate.call([&client.buffer(&[], &[3]).unwrap(), &x, &y]).unwrap();
        assert_eq!(x.to_vec::<i32>().unwrap(), (0..200).rev().map(|x| x + 301 + 601 + 901).collect::<Vec<_>>());
    });
}
