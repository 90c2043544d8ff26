//! What the compiler makes of the programs in `snapshots/programs`. These stages are the same on every machine.

use xlift::inspect::Passes;
use xlift::{Client, CpuBackend, CpuOptions, Isa, Module, Stage};

fn client() -> Client {
    Client::new(CpuBackend::new(CpuOptions { isa: Isa::Portable, threads: 1 }).unwrap())
}

fn program(name: &str) -> Module {
    xlift::load(format!("snapshots/programs/{name}.mlir")).unwrap()
}

/// The AVX2 code of one kernel. Cranelift's code follows the machine's own extensions, so it is left out.
fn x86(module: &Module, kernel: &str) -> xlift::Result<String> {
    let client = Client::new(CpuBackend::new(CpuOptions { isa: Isa::Avx2, threads: 1 })?);
    client.inspect(module, &Passes::default())?.kernel_text(Stage::Asm, kernel)
}

fn check(name: &str, stages: &[Stage]) {
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        for &stage in stages {
            let text = match stage {
                Stage::Ptx | Stage::OpenCl => Client::dump_for("cpu", &program(name), stage),
                Stage::Asm if Isa::detect() < Isa::Avx2 => continue,
                Stage::Asm => x86(&program(name), if name == "message_passing" { "kernel1" } else { "kernel0" }),
                _ => client().dump(&program(name), stage),
            };
            insta::assert_snapshot!(format!("{name}.{stage}"), text.unwrap());
        }
    });
}

const EVERY_STAGE: &[Stage] =
    &[Stage::Optimized, Stage::Buffers, Stage::Kernel, Stage::Clif, Stage::Asm, Stage::Ptx, Stage::OpenCl];

#[test]
fn message_passing_allocates_nothing_the_size_of_its_messages() {
    let node_bytes = 20_000 * 32 * size_of::<f32>();
    assert!(client().compile(&program("message_passing")).unwrap().temporary_bytes() <= node_bytes);
    check("message_passing", EVERY_STAGE);
}

#[test]
fn split_gates_is_one_kernel() {
    let executable = client().compile(&program("split_gates")).unwrap();
    assert_eq!((executable.kernel_count(), executable.temporary_bytes()), (1, 0));
    // Its math functions make the later stages too long to review.
    check("split_gates", &[Stage::Optimized, Stage::Buffers]);
}

#[test]
fn a_split_is_one_launch() {
    check("split_columns", &[Stage::Optimized, Stage::Kernel, Stage::Asm, Stage::Ptx, Stage::OpenCl]);
}

#[test]
fn a_reduction_fuses_with_its_reader() {
    check("centre_rows", EVERY_STAGE);
}

#[test]
fn a_loop_updates_its_state_in_place() {
    // Its kernels are so small that Cranelift compiles them.
    check("counted_loop", &Vec::from_iter(EVERY_STAGE.iter().copied().filter(|&stage| stage != Stage::Asm)));
}

#[test]
fn kernels_read_packed_elements() {
    check("packed_halves", EVERY_STAGE);
}

#[test]
fn elementwise_ops_are_one_loop() {
    check("scale_and_shift", EVERY_STAGE);
}

#[test]
fn products_go_to_the_library_or_fuse() {
    check("dense_layer", &[Stage::Optimized, Stage::Buffers, Stage::Kernel]);
}

#[test]
fn feeds_are_host_calls() {
    check("feeds", &[Stage::Optimized, Stage::Buffers, Stage::Kernel, Stage::Clif]);
}
