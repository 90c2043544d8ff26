//! Arrays that a caller or a program puts in host memory, on every backend.

use xlift::{ArrayShape, Client, ElementType, GpuOptions, HostArray, Literal, MemorySpace, Stage};

use super::every_copy_overlaps;
use crate::backends::gpu;
use crate::case::{check, run};
use crate::on_every_backend;

#[test]
fn copies_keep_every_kind_of_array() {
    for (array, tensor) in
        [("s4[3] 1 -8 7", "3xi4"), ("c64[1] 1,-2", "1xcomplex<f32>"), ("f32[0]", "0xf32"), ("pred[] 1", "i1")]
    {
        check(&format!(
            "in %x {array}
             %away = stablehlo.custom_call @MoveToHost(%x) : (tensor<{tensor}>) -> tensor<{tensor}>
             %back = stablehlo.custom_call @MoveToDevice(%away) : (tensor<{tensor}>) -> tensor<{tensor}>
             out %back {array}"
        ));
    }
}

#[test]
fn a_buffer_moves_between_the_spaces() {
    on_every_backend(|client| {
        let values = Vec::from_iter(0..100_000);
        let away = client.buffer(&[values.len()], &values).unwrap().copy_to_host().unwrap();
        let [twin, back] = [away.copy().unwrap(), away.copy_to_device().unwrap()];
        let spaces = [&away, &twin, &back].map(|buffer| buffer.shape().memory);
        assert_eq!(spaces, [MemorySpace::Host, MemorySpace::Host, MemorySpace::Device]);
        assert!([away, twin, back].iter().all(|buffer| buffer.to_vec::<i32>().unwrap() == values));
    });
}

/// Adds its second argument to its first, which may be donated, in or between these kinds of memory.
fn accumulate(from: &str, to: &str) -> xlift::Module {
    xlift::parse(&format!(
        r#"!v = tensor<3xi32>
           func.func @main(%sum: !v {{mhlo.memory_kind = "{from}", tf.aliasing_output = 0 : i32}}, %x: !v)
               -> (!v {{mhlo.memory_kind = "{to}"}}) {{
             %next = stablehlo.add %sum, %x : !v
             return %next : !v
           }}"#
    ))
    .unwrap()
}

#[test]
fn a_run_takes_each_argument_from_either_space_and_changes_only_what_is_donated() {
    let kinds = [("device", MemorySpace::Device), ("pinned_host", MemorySpace::Host)];
    on_every_backend(|client| {
        for ((from, _), (to, space)) in kinds.into_iter().flat_map(|from| kinds.map(|to| (from, to))) {
            let executable = client.compile(&accumulate(from, to)).unwrap();
            for (_, given) in kinds {
                let x = client.buffer(&[3], &[1, 2, 3]).unwrap().in_memory(given).unwrap();
                let mut sum = executable.run([&x, &x]).unwrap().remove(0);
                let seen = sum.device_bytes().unwrap();
                for _ in 0..2 {
                    sum = executable.run_donating([sum.donate(), x.lend()]).unwrap().remove(0);
                }
                assert_eq!((sum.shape().memory, sum.to_vec::<i32>().unwrap()), (space, vec![4, 8, 12]));
                assert_eq!((x.to_vec::<i32>().unwrap(), seen[0]), (vec![1, 2, 3], 2));
            }
        }
    });
}

#[test]
fn a_bounded_array_keeps_its_size_on_the_host() {
    on_every_backend(|client| {
        let head = client.function("head", |_, [x]| [(x.copy_to_device() + 1).copy_to_host()]);
        let bounds = ArrayShape { bounded: 1, memory: MemorySpace::Host, ..ArrayShape::new(ElementType::S32, &[4]) };
        let x = client.upload(&HostArray::from_slice(&[2], &[5, 6]).unwrap().within(&bounds).unwrap()).unwrap();
        let [y] = head.call([&x]).unwrap();
        assert_eq!((y.shape(), y.to_vec::<i32>().unwrap()), (&bounds, vec![6, 7]));
    });
}

#[test]
fn a_copy_overlaps_with_the_kernel_that_overwrites_its_source() {
    let module = xlift::parse(
        r#"!m = tensor<64x64xf32>
           func.func @main(%x: !m) -> (!m {mhlo.memory_kind = "pinned_host"}, !m) {
             %z = stablehlo.dot %x, %x : (!m, !m) -> !m
             %kept = stablehlo.custom_call @MoveToHost(%z) : (!m) -> !m
             %y = stablehlo.multiply %z, %z : !m
             %next = stablehlo.dot %y, %x : (!m, !m) -> !m
             return %kept, %next : !m, !m
           }"#,
    )
    .unwrap();
    let client = gpu(GpuOptions::default());
    let plan = client.dump(&module, Stage::Buffers).unwrap();
    assert!(plan.contains("= copy-to-host(") && every_copy_overlaps(&plan), "{plan}");
    let results = run(&client, &module, &[Literal::new(&[64, 64], &[1f32; 4096]).unwrap()]).unwrap();
    assert!(results[0].as_slice::<f32>().unwrap() == [64.0; 4096]);
    assert!(results[1].as_slice::<f32>().unwrap() == [262_144.0; 4096]);
}

#[test]
fn on_the_cpu_a_copy_is_nothing() {
    let (client, plain) = (Client::cpu().unwrap(), accumulate("device", "device"));
    let placed = accumulate("pinned_host", "pinned_host");
    assert_eq!(client.dump(&placed, Stage::Kernel).unwrap().len(), client.dump(&plain, Stage::Kernel).unwrap().len());
    assert_eq!(client.compile(&placed).unwrap().temporary_bytes(), 0);
    let x = Literal::new(&[3], &[1, 2, 3]).unwrap();
    assert_eq!(run(&client, &placed, &[x.clone(), x.clone()]).unwrap()[0].as_slice::<i32>().unwrap(), [2, 4, 6]);
    let x = client.to_device(&x).unwrap();
    assert_eq!(x.copy_to_host().unwrap().device_bytes().unwrap().as_ptr(), x.device_bytes().unwrap().as_ptr());
}
