//! Listing and choosing devices, and a first run on OpenCL. `tools/check_opencl` runs the common tests there.

use xlift::{Client, GpuOptions, Literal, Stage};

use crate::backends::drivers::load_cuda;
use crate::backends::opencl;
use crate::case::run;

#[test]
fn a_listed_device_opens_or_says_why_not() {
    load_cuda();
    let devices = xlift::devices();
    for name in Client::backend_names() {
        let own = Vec::from_iter(devices.iter().filter(|device| device.backend == name));
        for device in &own {
            match (Client::on_device(name, device.number.unwrap_or(0)), &device.unavailable) {
                (Ok(client), None) => assert_eq!(client.backend_name(), name),
                (Err(error), Some(reason)) => assert!(error.to_string().ends_with(reason), "{error}"),
                (opened, _) => panic!("{device:?} gives {opened:?}"),
            }
        }
        if own[0].number.is_some() {
            let (count, error) = (own.len(), Client::on_device(name, own.len()).unwrap_err().to_string());
            assert_eq!(error, format!("the {name} backend has no device {count}: it has {count}, numbered from 0"));
        }
    }
}

#[test]
fn only_the_clients_of_its_device_can_use_a_buffer() {
    let Some(owner) = opencl(GpuOptions { device: Some(0), ..GpuOptions::default() }) else { return };
    let x = owner.buffer(&[2], &[3, 4]).unwrap();
    let negate = xlift::parse("HloModule m ENTRY main { x = s32[2] parameter(0)  ROOT y = s32[2] negate(x) }").unwrap();
    let usable = xlift::devices().into_iter().filter(|it| it.backend == "opencl" && it.unavailable.is_none());
    for number in usable.flat_map(|device| device.number) {
        match Client::on_device("opencl", number).unwrap().compile(&negate).unwrap().run([&x]) {
            Ok(results) => assert_eq!((number, results[0].to_vec().unwrap()), (0, vec![-3, -4])),
            Err(error) => assert!(error.to_string().ends_with(&format!("of device 0 on device {number}")), "{error}"),
        }
    }
}

#[test]
fn a_program_runs_on_opencl_and_its_names_stay_out_of_the_code() {
    let module = xlift::parse(
        r#"module @"m\0A#error" { func.func @main(%x: tensor<100xf32> loc("*/ #error")) -> tensor<f32> {
             %zero = stablehlo.constant dense<0.0> : tensor<f32>
             %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
                 : (tensor<100xf32>, tensor<f32>) -> tensor<f32> loc("\0A#error")
             return %sum : tensor<f32>
           } }"#,
    )
    .unwrap();
    let source = Client::dump_for("cpu", &module, Stage::OpenCl).unwrap();
    assert!(source.contains("barrier(") && !source.contains("#error"), "{source}");
    if let Some(client) = opencl(GpuOptions::default()) {
        let x = Literal::new(&[100], &Vec::from_iter((0..100u8).map(f32::from))).unwrap();
        assert_eq!(run(&client, &module, &[x]).unwrap(), [Literal::scalar(4950f32)]);
    }
}

#[test]
fn pinned_memory_may_be_larger_than_an_allocation_on_opencl() {
    let Some(client) = opencl(GpuOptions { memory_limit: Some(64 << 20), ..GpuOptions::default() }) else { return };
    // `tools/check_opencl` gives the device allocations of at most 256 MiB, and this stacks 280.
    let (row, stack) = ("s32[1,1048576]", "s32[70,1048576]");
    let state = format!("(s32[], {row}, {stack})");
    let parts = format!(
        "s = {state} parameter(0) i = s32[] get-tuple-element(s), index=0 x = {row} get-tuple-element(s), index=1
         all = {stack} get-tuple-element(s), index=2 zero = s32[] constant(0) one = s32[] constant(1)
         j = s32[] add(i, one)"
    );
    let text = format!(
        "HloModule m
         test {{ {parts} n = s32[] constant(70) ROOT more = pred[] compare(i, n), direction=LT }}
         write {{ {parts} ones = {row} broadcast(one), dimensions={{}} y = {row} add(x, ones)
                  new = {stack} dynamic-update-slice(all, y, i, zero) ROOT next = {state} tuple(j, y, new) }}
         read {{ {parts} saved = {row} dynamic-slice(all, i, zero), dynamic_slice_sizes={{1,1048576}}
                 y = {row} add(x, saved) ROOT next = {state} tuple(j, y, all) }}
         ENTRY main {{
           zero = s32[] constant(0) x = {row} broadcast(zero), dimensions={{}} empty = {stack} broadcast(zero), dimensions={{}}
           start = {state} tuple(zero, x, empty) written = {state} while(start), condition=test, body=write
           all = {stack} get-tuple-element(written), index=2
           again = {state} tuple(zero, x, all) end = {state} while(again), condition=test, body=read
           sums = {row} get-tuple-element(end), index=1 ROOT last = s32[1,1] slice(sums), slice={{[0:1], [1048575:1048576]}}
         }}"
    );
    let results = run(&client, &xlift::parse(&text).unwrap(), &[]).unwrap();
    assert_eq!(results, [Literal::new(&[1, 1], &[70 * 71 / 2]).unwrap()]);
}
