//! What the compiler makes of the programs in `snapshots/programs`. These stages are the same on every machine.

use xlift::{Client, CpuBackend, CpuOptions, Isa, Module, Stage};

fn client() -> Client {
    Client::new(CpuBackend::new(CpuOptions { isa: Isa::Portable, threads: 1 }).unwrap())
}

fn program(name: &str) -> Module {
    xlift::load(format!("snapshots/programs/{name}.mlir")).unwrap()
}

fn check(name: &str, stages: &[Stage]) {
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        for &stage in stages {
            let text = match stage {
                Stage::Ptx | Stage::OpenCl => Client::dump_for("cpu", &program(name), stage),
                _ => client().dump(&program(name), stage),
            };
            insta::assert_snapshot!(format!("{name}.{stage}"), text.unwrap());
        }
    });
}

const EVERY_STAGE: &[Stage] =
    &[Stage::Optimized, Stage::Buffers, Stage::Kernel, Stage::Clif, Stage::Ptx, Stage::OpenCl];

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
    check("split_columns", &[Stage::Ptx, Stage::OpenCl]);
}

#[test]
fn a_reduction_fuses_with_its_reader() {
    check("centre_rows", EVERY_STAGE);
}

#[test]
fn a_loop_updates_its_state_in_place() {
    check("counted_loop", EVERY_STAGE);
}

#[test]
fn kernels_read_packed_elements() {
    check("packed_halves", EVERY_STAGE);
}
