//! The memory that generated code is in.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;

use xlift::ElementType::F32;
use xlift::{ArrayShape, CancelHandle, Client, Executable, Graph, Op, Shape};

use crate::backends::backends;
use crate::{cpus, in_own_process};

const LENGTH: usize = 4096;

/// Adds `scale` times a constant table to its argument, twenty times over. It first calls `notify`, if that is named.
fn accumulator(client: &Client, scale: f32, notify: Option<&str>) -> Executable {
    let module = Graph::build("accumulate", &[ArrayShape::new(F32, &[LENGTH])], |graph, x| {
        if let Some(target) = notify.map(str::to_owned) {
            let call =
                xlift::op::CustomCall { target, config: Vec::new(), has_effects: true, result: Shape::tuple([]) };
            graph.op(Op::CustomCall(call.into()), &[]);
        }
        let table = graph.array(&[LENGTH], &ramp(scale));
        graph.repeat(graph.scalar(20), [x[0]], |_, [sum]| [sum + table]).to_vec()
    });
    client.compile(&module.unwrap()).unwrap()
}

fn ramp(scale: f32) -> Vec<f32> {
    (0..LENGTH).map(|position| position as f32 * scale).collect()
}

/// The bytes of executable memory that is in no file. It checks that no executable memory is writable.
fn generated_bytes() -> usize {
    let size = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        assert!(!fields[1].contains("wx"), "{line}");
        let [start, end] = [0, 1].map(|it| usize::from_str_radix(fields[0].split('-').nth(it).unwrap(), 16).unwrap());
        if fields[1].contains('x') && fields.len() == 5 { end - start } else { 0 }
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(size).sum()
}

#[test]
fn code_is_never_writable_and_is_freed_with_its_executable() {
    in_own_process("", || {
        for client in cpus() {
            let (before, is_done) = (generated_bytes(), AtomicBool::new(false));
            let mut executables: Vec<_> = thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(SeqCst) {
                        generated_bytes();
                    }
                });
                let compiled = scope.spawn(|| (1..6).map(|scale| accumulator(&client, scale as f32, None)).collect());
                let compiled = compiled.join();
                is_done.store(true, SeqCst);
                compiled.unwrap()
            });
            let zeros = client.buffer(&[LENGTH], &ramp(0.0)).unwrap();
            while let Some(executable) = executables.pop() {
                let (results, held) = (executable.run([&zeros]).unwrap(), generated_bytes());
                let scale = 20.0 * (executables.len() + 1) as f32;
                drop(executable);
                assert!(generated_bytes() < held && results[0].to_vec::<f32>().unwrap() == ramp(scale));
            }
            assert_eq!(generated_bytes(), before);
        }
    });
}

#[test]
fn a_run_outlives_its_executable_its_arguments_and_its_client() {
    for (name, client) in backends() {
        let (first, second) = (accumulator(&client, 1.0, None), accumulator(&client, 3.0, None));
        let (mut x, cancel) = (client.buffer(&[LENGTH], &ramp(0.0)).unwrap(), CancelHandle::new());
        let run = first.launch([x.donate()], &cancel).unwrap();
        drop(first);
        // These would take the memory of its constants and temporaries.
        let others = [(); 4].map(|()| client.buffer(&[LENGTH], &[f32::NAN; LENGTH]).unwrap());
        let next = second.launch([run.results[0].lend()], &cancel).unwrap();
        drop((second, run, others, client));
        assert!(next.wait().unwrap()[0].to_vec::<f32>().unwrap() == ramp(80.0), "on {name}");
    }
}

#[test]
fn an_owner_may_drop_an_executable_that_another_is_running() {
    for (name, mut client) in backends() {
        let owner = Arc::new(Mutex::new(None));
        let emptied = owner.clone();
        client.register("drop", move |_, _| {
            drop(emptied.lock().unwrap().take());
            Ok(Vec::new())
        });
        let executable = Arc::new(accumulator(&client, 1.0, Some("drop")));
        let x = client.buffer(&[LENGTH], &ramp(0.0)).unwrap();
        *owner.lock().unwrap() = Some((executable.clone(), client));
        let results = executable.run([&x]).unwrap();
        drop(Arc::into_inner(executable).expect("the owner has let go"));
        assert!(results[0].to_vec::<f32>().unwrap() == ramp(20.0), "on {name}");
    }
}
