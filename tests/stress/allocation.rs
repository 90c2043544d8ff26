//! Refusing each large allocation of a call in turn.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::{ptr, thread};

use xlift::ElementType::{C64, F32, U8};
use xlift::op::FftKind;
use xlift::{ArrayShape, Client, Error, FeedArray, HostArray, InterpBackend, Op, Result, Tensor};

use crate::backends::on_every_backend;
use crate::{cpus, filled, in_own_process, sole_value};

/// Smaller allocations are never refused. Their size does not follow that of an array.
const LARGE: usize = 16 << 10;

/// How many more large allocations are granted.
static GRANTS: AtomicIsize = AtomicIsize::new(isize::MAX);
static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_EXEMPT: Cell<bool> = const { Cell::new(false) };
}

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

fn rationed(bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if bytes < LARGE || IS_EXEMPT.get() || GRANTS.fetch_sub(1, SeqCst) > 0 {
        return allocate();
    }
    HAS_REFUSED.store(true, SeqCst);
    ptr::null_mut()
}

// SAFETY: each call fails, or is that of the system's allocator.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        rationed(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        rationed(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Does `work` on a thread that has no scratch yet, with only so many large allocations. Says whether it wanted more.
fn with_grants<T: Send>(grants: isize, work: impl FnOnce() -> T + Send) -> (T, bool) {
    // The pool gives up all that it keeps before an allocation fails.
    let impossible = HostArray::strided(&ArrayShape::new(U8, &[ArrayShape::MAX_ELEMENTS]), &[0], 0, &[0]).unwrap();
    assert!(matches!(Client::new(InterpBackend).upload(&impossible), Err(Error::OutOfMemory { .. })));
    GRANTS.store(grants, SeqCst);
    let outcome = thread::scope(|scope| scope.spawn(work).join());
    GRANTS.store(isize::MAX, SeqCst);
    (outcome.unwrap(), HAS_REFUSED.swap(false, SeqCst))
}

/// Grants `work` no large allocation, then one, and so on until it has enough. `check` is told whether it succeeded.
fn refusing_each<T: Send>(work: impl Fn() -> Result<T> + Sync, mut check: impl FnMut(Option<T>)) {
    for grants in 0.. {
        let (outcome, has_refused) = with_grants(grants, &work);
        let has_succeeded = outcome.is_ok();
        check(outcome.inspect_err(|error| assert!(error.to_string().contains("out of memory"), "{error}")).ok());
        if has_succeeded || !has_refused {
            return assert!(has_succeeded && grants > 0, "it ended at {grants} allocations");
        }
    }
}

type Work = for<'g> fn(Tensor<'g>) -> Tensor<'g>;

/// Steps that need memory of each kind, after a variable of these dimensions has been updated in place.
const STEPS: &[(&str, &[usize], Work)] = &[
    ("stages", &[16, 20_000], |x| (x + ramp(x)).softmax(-1).cumsum(-1)),
    ("a product", &[200, 200], |x| x.matmul(x + ramp(x))),
    ("products in tiles", &[8, 512, 32], |x| x.matmul(ramp(x).transpose()).softmax(-1).matmul(x)),
    ("short sorts", &[16, 4096], |x| (x + ramp(x)).sort(-1)),
    ("a long sort", &[1 << 18], |x| (x + ramp(x)).sort(-1)),
    ("a top-k", &[8, 8192], |x| (x + ramp(x)).top_k(4000)[0]),
    ("transforms", &[1024, 32], |x| {
        let transform = Op::Fft { kind: FftKind::Forward, lengths: x.dims() };
        (x + ramp(x)).cast(C64).apply(transform, &[]).abs()
    }),
];

fn ramp(like: Tensor) -> Tensor {
    like.graph().arange(F32, like.shape().elements()).sin().reshape(&like.dims())
}

#[test]
fn a_call_that_is_refused_memory_changes_no_variable() {
    in_own_process("", || {
        let small: Work = |x| x.cumsum(0) * x;
        let cases = STEPS.iter().map(|step| (cpus().pop().unwrap(), *step));
        for (client, (name, dims, work)) in cases.chain([(Client::new(InterpBackend), ("all", &[2, 4096][..], small))])
        {
            println!("{name}");
            let variable = filled(&client, "x", dims, 0f32);
            let step = client.function("step", |graph, []| {
                let x = graph.variable(&variable);
                x.assign(x.read() + 1);
                [work(x.read())]
            });
            let expected = step.call([]).unwrap()[0].to_literal().unwrap();
            let check = |results: Option<[xlift::Buffer; 1]>| {
                assert_eq!(sole_value::<f32>(&variable), if results.is_some() { 1.0 } else { 0.0 });
                assert!(results.is_none_or(|[result]| result.to_literal().unwrap() == expected));
            };
            filled(&client, "x", dims, 0f32);
            refusing_each(|| step.call([]), check);
        }
    });
}

#[test]
fn the_caller_does_the_work_of_helpers_that_are_refused_memory() {
    in_own_process("", || {
        for &(name, dims, work) in STEPS {
            println!("{name}");
            let client = cpus().pop().unwrap();
            let x = filled(&client, "x", dims, 1f32).read().unwrap();
            let module = xlift::Graph::build("step", &[x.shape().clone()], |_, x| vec![work(x[0])]).unwrap();
            let step = client.compile(&module).unwrap();
            let run = || step.run([&x]).unwrap()[0].to_literal().unwrap();
            let (result, _) = with_grants(0, || {
                IS_EXEMPT.set(true);
                run()
            });
            assert!(result == run());
        }
    });
}

#[test]
fn a_donated_argument_outlives_a_refusal() {
    in_own_process("", || {
        let (client, (_, dims, work)) = (cpus().pop().unwrap(), STEPS[1]);
        let shapes = [ArrayShape::new(F32, dims)];
        let mut module = xlift::Graph::build("step", &shapes, |_, x| vec![x[0] + 1, work(x[0] + 1)]).unwrap();
        module.aliases.push(xlift::Alias { parameter: 0, result: 0 });
        let (step, count) = (client.compile(&module).unwrap(), shapes[0].elements());
        let x = std::sync::Mutex::new(client.buffer(dims, &vec![0f32; count]).unwrap());
        refusing_each(
            || step.run_donating([x.lock().unwrap().donate()]),
            |results| match results {
                Some(results) => assert!(results[0].to_vec::<f32>().unwrap() == vec![1.0; count]),
                None => assert!(x.lock().unwrap().to_vec::<f32>().unwrap() == vec![0.0; count]),
            },
        );
    });
}

#[test]
fn a_call_that_is_refused_memory_at_a_feed_keeps_its_updates() {
    const DIMS: &[usize] = &[8192];
    in_own_process("", || {
        on_every_backend(|client| {
            let (variable, item) = (filled(&client, "x", DIMS, 0), FeedArray::new(DIMS, &[10; DIMS[0]]).unwrap());
            let serve = client.function("serve", |graph, []| {
                let x = graph.variable(&variable);
                x.assign(x.read() + 1);
                graph.outfeed(&[x.read()]);
                x.assign_add(graph.infeed([item.shape().clone()])[0]);
                []
            });
            let session = || {
                client.outfeed().reopen();
                thread::scope(|scope| {
                    let running = scope.spawn(|| serve.call([]));
                    // Reading makes the call lend its variable.
                    let reported = client.outfeed().pop().map(|_| variable.read().unwrap());
                    client.infeed().push(std::slice::from_ref(&item)).unwrap();
                    (running.join().unwrap(), reported.is_ok())
                })
            };
            session().0.unwrap();
            for grants in 0.. {
                filled(&client, "x", DIMS, 0);
                let ((outcome, has_reported), has_refused) = with_grants(grants, session);
                let value = sole_value::<i32>(&variable);
                assert!(outcome.is_ok() || has_refused, "{outcome:?}");
                match outcome {
                    Ok([]) => return assert!(value == 11 && grants > 0),
                    // The evaluator works on copies.
                    Err(_) if client.backend_name() == "interp" => assert!(value <= 1),
                    Err(_) => assert!(value == 1 || value == 0 && !has_reported),
                }
                assert!(client.backend_name() != "cpu" || client.infeed().len() == 1);
                client.infeed().clear();
            }
        });
    });
}

#[test]
fn copies_for_the_host_are_refused_with_an_error() {
    in_own_process("", || {
        let (client, values) = (Client::cpu().unwrap(), vec![7u8; 4 * LARGE]);
        let buffer = client.buffer(&[values.len()], &values).unwrap();
        refusing_each(|| buffer.to_vec::<u8>(), |copy| assert!(copy.is_none_or(|copy| copy == values)));
        refusing_each(|| buffer.to_literal(), |copy| assert!(copy.is_none_or(|copy| copy.bytes() == values)));
        let array = || FeedArray::new(&[values.len()], &values);
        refusing_each(array, |copy| assert!(copy.is_none_or(|copy| copy.device_bytes() == values)));
    });
}
