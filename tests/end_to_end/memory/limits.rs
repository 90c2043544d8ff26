//! What is swapped, left alone or refused under a limit.

use std::ops::Range;
use std::thread;

use xlift::{Client, Error, GpuOptions, HostArray, InterpBackend, Literal, Module, Stage};

use super::generator::generate;
use super::{least_memory, limited, peak};
use crate::backends::{cuda, gpu};
use crate::case::run;
use crate::random::seeds;

/// Runs a seed's program with no limit, in the least memory that it can have, and in between. Returns those plans.
fn check_seed(seed: u64) -> String {
    println!("seed {seed}");
    let (module, inputs) = generate(seed);
    let expected = run(&Client::new(InterpBackend), &module, &inputs).unwrap();
    let (least, most) = (least_memory(&module), peak(&gpu(GpuOptions::default()).compile(&module).unwrap()));
    let check = |options| {
        let client = gpu(options);
        let plan = client.dump(&module, Stage::Buffers).unwrap();
        assert!(run(&client, &module, &inputs).unwrap() == expected, "seed {seed}, {options:?}:\n{module}\n{plan}");
        plan
    };
    [GpuOptions::default(), limited(least), limited(least.midpoint(most.max(least)))].map(check).concat()
}

#[test]
fn random_programs_agree_with_the_evaluator_in_any_memory_that_they_are_granted() {
    const USUAL: Range<u64> = 0..16;
    let plans: String = seeds(USUAL).map(check_seed).collect();
    for sign in ["copy-to-host(", "copy-to-device(", "// into", "// from %", "+ i, for", "- i, for", "case 1:"] {
        assert!(plans.contains(sign) || seeds(USUAL) != USUAL, "{sign}");
    }
}

/// Two sorted arrays of 4 KiB, of which the first is idle while the second is made.
fn sorts() -> Module {
    let sort = |x| {
        format!(
            r#""stablehlo.sort"({x}) ({{ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
                 %less = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
                 stablehlo.return %less : tensor<i1> }}) : (!v) -> !v"#
        )
    };
    let [first, second] = ["%x", "%flipped"].map(sort);
    xlift::parse(&format!(
        r#"!v = tensor<1024xi32>
           func.func @sorts(%x: !v loc("x")) -> tensor<i32> {{
             %first = {first} loc("model.py":3:1)
             %flipped = stablehlo.not %first : !v loc("model.py":4:1)
             %second = {second} loc("model.py":5:1)
             %sum = stablehlo.dot %first, %second : (!v, !v) -> tensor<i32> loc("model.py":6:1)
             return %sum : tensor<i32>
           }}"#
    ))
    .unwrap()
}

#[test]
fn a_program_that_fits_is_left_alone() {
    let plan = |options| gpu(options).dump(&sorts(), Stage::Buffers).unwrap();
    let unlimited = plan(GpuOptions { swap: false, ..GpuOptions::default() });
    // Its argument and four temporaries, and the smallest block each for the result and the constants.
    let needed = 5 * 4096 + 2 * 256;
    assert_eq!(plan(limited(needed)), unlimited);
    assert_eq!(plan(limited(needed - 1)).matches("= copy-to-").count(), 2);
}

#[test]
fn a_refusal_names_the_peak_and_what_fills_it() {
    let error = cuda(limited(10_000)).compile(&sorts()).unwrap_err();
    insta::assert_snapshot!(error, @r"
    out of memory: cannot allocate 16896 bytes for the peak of `sorts` on cuda, even with swapping. The limit is 10000 bytes, and the peak with no swaps is 20992. The largest arrays on the device at the peak are:
      4096 bytes: s32[1024], parameter 0 `x`
      4096 bytes: s32[1024], temporary, from model.py:3:1
      4096 bytes: s32[1024], temporary, from model.py:5:1
      4096 bytes: u32[1024], temporary, from model.py:5:1
         4 bytes: s32[], result 0, from model.py:6:1
    ");
}

#[test]
fn other_arrays_on_the_device_are_left_their_room() {
    let client = gpu(limited(6 * 4096));
    let [x, _other] = [1, 2].map(|value| client.buffer(&[1024], &[value; 1024]).unwrap());
    assert_eq!(client.compile(&sorts()).unwrap().run([&x]).unwrap()[0].to_vec::<i32>().unwrap(), [-2048]);
}

#[test]
fn threads_share_a_program_that_swaps() {
    let (client, (module, inputs)) = (gpu(GpuOptions::default()), generate(1000));
    let (executable, expected) = (client.compile(&module).unwrap(), run(&client, &module, &inputs).unwrap());
    assert!(executable.host_temporary_bytes() > 0);
    let arguments = client.to_device_all(&inputs).unwrap();
    let work = || (0..3).all(|_| xlift::Buffer::to_literals(&executable.run(&arguments).unwrap()).unwrap() == expected);
    thread::scope(|scope| assert!([(); 3].map(|()| scope.spawn(work)).into_iter().all(|it| it.join().unwrap())));
}

#[test]
fn a_run_that_stops_with_a_transfer_under_way_harms_no_other() {
    let module = xlift::parse(
        "!v = tensor<4096xi32>
         func.func @main(%x: !v) -> (!v {mhlo.memory_kind = \"pinned_host\"}) {
           stablehlo.custom_call @check() {has_side_effect = true} : () -> ()
           return %x : !v
         }",
    )
    .unwrap();
    let mut client = gpu(GpuOptions::default());
    client.register("check", |_, _| Err("it fails".into()));
    let executable = client.compile(&module).unwrap();
    let (x, shape) = (client.buffer(&[4096], &[-1; 4096]).unwrap(), &executable.results()[0]);
    for value in 0..8 {
        assert!(matches!(executable.run([&x]), Err(Error::HostCall { .. })));
        // This takes the memory of that result. Reading `x` then waits for the stream that was to write it.
        let next = client.upload(&HostArray::new(shape, &[value; 4 * 4096]).unwrap()).unwrap();
        x.to_literal().unwrap();
        assert!(next.device_bytes().unwrap().iter().all(|&byte| byte == value));
    }
}

/// Tests that question the stand-in, and so cannot run on a GPU.
mod standin {
    use xlift_cuda_standin::{Live, isolated};

    use super::*;

    #[test]
    fn idle_blocks_make_room_for_code() {
        isolated(|standin| {
            // A kernel of this many arrays has a table of them, which the driver allocates as it is loaded.
            let (client, count) = (cuda(GpuOptions::default()), 3100);
            let mut builder = xlift::Builder::new("join");
            let shape = xlift::ArrayShape::new(xlift::ElementType::U8, &[1]);
            let pieces: Vec<_> = (0..count).map(|_| builder.parameter(shape.clone()).unwrap()).collect();
            let whole = builder.add(xlift::Op::Concatenate(0), &pieces).unwrap();
            standin.set_memory_limit(1 << 20);
            drop(client.buffer(&[1 << 20], &vec![0u8; 1 << 20]).unwrap());
            client.compile(&Module::new(builder.finish(whole).unwrap())).unwrap();
        });
    }

    #[test]
    fn by_default_the_limit_is_what_the_device_has_free() {
        isolated(|standin| {
            standin.set_memory_limit(19 << 10);
            let (client, x) = (cuda(GpuOptions::default()), Literal::new(&[1024], &[1; 1024]).unwrap());
            assert_eq!(run(&client, &sorts(), &[x]).unwrap(), [Literal::scalar(-2048)]);
            drop(client);
            assert_eq!((standin.live(), standin.faults()), (Live::default(), Vec::new()));
        });
    }
}
