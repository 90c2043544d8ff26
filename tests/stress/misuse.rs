//! Safe code that breaks its promises gets an error or a defined result, and nobody else's memory.

use std::mem;

use xlift::ElementType::{Pred, S32};
use xlift::inspect::Checks;
use xlift::{Alias, ArrayShape, CancelHandle, Error, FeedArray, FeedItem, Graph, HostBytes, Literal, Module};

use crate::backends::on_every_backend;
use crate::{filled, sole_value};

/// `[x, y]` to `[x + y, x - y]`, with these aliases.
fn butterfly(lengths: [usize; 2], pairs: &[(usize, usize)]) -> Module {
    let shapes = lengths.map(|length| ArrayShape::new(S32, &[length]));
    let module = Graph::build("butterfly", &shapes, |_, x| vec![x[0] + x[1], x[0] - x[1]]).unwrap();
    Module { aliases: pairs.iter().map(|&(parameter, result)| Alias { parameter, result }).collect(), ..module }
}

#[test]
fn memory_that_is_donated_twice_or_still_held_is_not_overwritten() {
    on_every_backend(|client| {
        let executable = client.compile(&butterfly([2, 2], &[(0, 0), (1, 1)])).unwrap();
        let vector = || client.buffer(&[2], &[3, 4]).unwrap();
        let run = |[mut x, mut y]: [xlift::Buffer; 2]| {
            let results = executable.run_donating([x.donate(), y.donate()]).unwrap();
            assert_eq!([0, 1].map(|number| results[number].to_vec::<i32>().unwrap()), [[6, 8], [0, 0]]);
        };
        let (x, y) = (vector(), vector());
        run([x.clone(), x]);
        let (held, given) = (y.device_bytes().unwrap(), HostBytes::from_vec(vec![3, 4]));
        let adopted = client.adopt(y.shape(), given.clone()).unwrap();
        run([y, adopted]);
        assert!([&*held, &*given] == [Literal::new(&[2], &[3, 4]).unwrap().bytes(); 2]);
        mem::forget(executable.launch([vector().donate(), vector().donate()], &CancelHandle::new()));
        run([vector(), vector()]);
    });
}

#[test]
fn no_way_of_compiling_takes_false_aliases() {
    on_every_backend(|client| {
        for pairs in [&[(1, 0)][..], &[(0, 0), (0, 1)], &[(2, 0)], &[(0, usize::MAX)]] {
            let module = butterfly([1000, 1], pairs);
            let checked = client.compile_checked(&module, Checks { nans: true, ..Checks::default() });
            for error in [client.compile(&module).err(), checked.err(), client.profile(&module).err()] {
                assert!(error.unwrap().to_string().contains("cannot alias"));
            }
        }
    });
}

#[test]
fn false_promises_about_indices_change_nothing() {
    let module = xlift::parse(
        "HloModule m
         add { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = s32[] add(a, b) }
         ENTRY main {
           x = s32[3] parameter(0)
           at = s32[6] parameter(1)
           taken = s32[6] gather(x, at), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0},
             index_vector_dim=1, slice_sizes={1}, indices_are_sorted=true
           ROOT y = s32[3] scatter(x, at, taken), update_window_dims={}, inserted_window_dims={0},
             scatter_dims_to_operand_dims={0}, index_vector_dim=1, indices_are_sorted=true, unique_indices=true, to_apply=add
         }",
    );
    on_every_backend(|client| {
        let x = client.buffer(&[3], &[1, 10, 100]).unwrap();
        let at = client.buffer(&[6], &[2, i32::MAX, 0, 2, i32::MIN, 3]).unwrap();
        let results = client.compile(module.as_ref().unwrap()).unwrap().run([&x, &at]).unwrap();
        assert_eq!(results[0].to_vec::<i32>().unwrap(), [2, 10, 300]);
    });
}

#[test]
fn no_byte_but_0_or_1_becomes_a_pred() {
    let (shape, bytes) = (ArrayShape::new(Pred, &[2]), || HostBytes::from_vec(vec![0u8, 2]));
    assert_eq!(Literal::from_bytes(shape.clone(), &bytes()).unwrap().as_slice::<bool>().unwrap(), [false, true]);
    assert!(FeedArray::adopt(&shape, bytes()).is_err() && FeedArray::from_device_bytes(&shape, &bytes()).is_err());
    on_every_backend(|client| assert!(client.adopt(&shape, bytes()).is_err()));
}

#[test]
fn a_supplier_that_panics_or_calls_a_function_costs_no_variable() {
    on_every_backend(|client| {
        let [total, calls] = ["total", "calls"].map(|name| filled(&client, name, &[], 0));
        let take = client.function("take", |graph, []| {
            graph.variable(&total).assign_add(graph.scalar(1));
            graph.variable(&total).assign_add(graph.infeed([ArrayShape::scalar(S32)])[0]);
            []
        });
        let count = client.function("count", move |graph, []| {
            graph.outfeed(&[]);
            [graph.variable(&calls).count_up_to(1)]
        });
        client.infeed().supply_with(move |_| {
            count.call([]).expect("there is one item");
            Ok(FeedItem::from_iter([FeedArray::new(&[], &[10])?]))
        });
        take.call([]).unwrap();
        assert!(matches!(take.call([]), Err(Error::InvalidArgument(reason)) if reason.contains("one item")));
        assert_eq!(sole_value::<i32>(&total), 12);
    });
}
