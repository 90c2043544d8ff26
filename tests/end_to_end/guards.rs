//! Guard pages stop a kernel that strays, and no other. They are chosen for a whole process, so these tests start more.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::{env, thread};

use xlift::{Backend, Client, CpuBackend, CpuOptions, Module, Result};
use xlift_codegen::Executable;
use xlift_codegen::kernel::{Action, Node, Type};
use xlift_codegen::plan::{Home, Plan, Step};
use xlift_hlo::passes::optimize;
use xlift_transfer::TransferManager;

use crate::arrays::from_bits;
use crate::case::run;

const SIGSEGV: i32 = 11;
/// Set in a process that is to run a faulty kernel, to the number of elements by which that misses.
const SHIFT: &str = "XLIFT_TEST_SHIFT";

/// Runs one test in a process with guard pages on this side.
fn guarded(side: &str, test: &str, settings: &[(&str, &str)]) -> Output {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([test, "--exact", "--nocapture"]).env("XLIFT_GUARD_PAGES", side).envs(settings.to_vec());
    command.output().unwrap()
}

/// Picks buffers by their home. A kernel's locals have none.
type Victim = fn(Option<&Home>) -> bool;

/// The CPU backend, whose kernels miss some `f32` buffers by this many elements.
struct Faulty(CpuBackend, Victim, i64);

// SAFETY: none, by design. It runs only in a child process, where a guard page stops each stray access.
unsafe impl Backend for Faulty {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn transfer_manager(&self) -> &dyn TransferManager {
        self.0.transfer_manager()
    }

    fn compile(&self, module: &Module) -> Result<Box<dyn Executable>> {
        let &Self(ref cpu, is_victim, shift) = self;
        let mut plan = Plan::new(&optimize(module, cpu.generator().unwrap().target())?)?;
        let mut kernels = plan.kernels.clone();
        plan.for_each_step(|step| {
            let Step::Kernel(number, buffers, _) = step else { return };
            let is_victim = |own: usize| is_victim(buffers.get(own).map(|buffer| &plan.buffers[buffer.index()].home));
            let kernel = &mut kernels[*number];
            for nest in kernel.nests.iter_mut().filter(|nest| !nest.axes.is_empty()) {
                let Action::Stores(stores) = &mut nest.action else { continue };
                let missed = stores[0].index.clone() + shift;
                if is_victim(stores[0].buffer) {
                    stores[0].index = missed;
                } else if let Some(input) = (0..kernel.inputs).find(|&input| is_victim(input) && buffers.len() == 3) {
                    stores[0].value = nest.graph.add(Type::F32, Node::Load(input, missed));
                }
            }
        });
        plan.kernels = kernels;
        cpu.load(module, plan)
    }
}

/// Checks that a program runs under guards, but not if it misses its victims by one element, in either direction.
fn check(victim: Victim, program: &str) {
    if let Ok(shift) = env::var(SHIFT) {
        let add = "add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }";
        let module = xlift::parse(&format!("HloModule m {add} {program}")).unwrap();
        let inputs: Vec<_> = module.parameters().into_iter().map(|shape| from_bits(shape, || 0)).collect();
        for shift in [0, shift.parse().unwrap()] {
            let cpu = CpuBackend::new(CpuOptions::from_env().unwrap()).unwrap();
            run(&Client::new(Faulty(cpu, victim, shift)), &module, &inputs).unwrap();
            println!("survived a shift of {shift}");
        }
        return;
    }
    for (side, shift) in [("end", "1"), ("start", "-1")] {
        let output = guarded(side, thread::current().name().unwrap(), &[(SHIFT, shift)]);
        assert!(String::from_utf8_lossy(&output.stdout).ends_with("survived a shift of 0\n"), "{side}: {output:?}");
        assert_eq!(output.status.signal(), Some(SIGSEGV), "{side}: {output:?}");
    }
}

const SUM: &str = "ENTRY main { x = f32[37] parameter(0) c = f32[37] constant({
    1,2,3,4,5,6,7,8,9,0, 1,2,3,4,5,6,7,8,9,0, 1,2,3,4,5,6,7,8,9,0, 1,2,3,4,5,6,7 }) ROOT y = f32[37] add(x, c) }";

#[test]
fn a_read_outside_an_argument_is_caught() {
    check(|home| matches!(home, Some(Home::Parameter(_))), SUM);
}

#[test]
fn a_read_outside_a_constant_is_caught() {
    check(|home| matches!(home, Some(Home::Constant(_))), SUM);
}

#[test]
fn a_write_outside_a_result_is_caught() {
    check(|home| matches!(home, Some(Home::Result(_))), SUM);
}

/// Instructions that store the sines of `x` for a library routine, which makes `y` from them.
const TRANSFORM: &str = "t = f32[1001] sine(x) y = c64[501] fft(t), fft_type=RFFT, fft_length={1001}";

#[test]
fn a_write_outside_a_temporary_is_caught() {
    let program = format!("ENTRY main {{ x = f32[1001] parameter(0) {TRANSFORM} }}");
    check(|home| matches!(home, Some(Home::Arena(_))), &program);
}

#[test]
fn a_write_outside_a_temporary_of_shared_iterations_is_caught() {
    let state = "(s32[], f32[64,1001], c64[64,501])";
    let start = format!("s = {state} parameter(0) i = s32[] get-tuple-element(s), index=0");
    let program = format!(
        "test {{ {start} n = s32[] constant(64) ROOT more = pred[] compare(i, n), direction=LT }}
         body {{ {start} xs = f32[64,1001] get-tuple-element(s), index=1 ys = c64[64,501] get-tuple-element(s), index=2
                 zero = s32[] constant(0) one = s32[] constant(1) j = s32[] add(i, one)
                 row = f32[1,1001] dynamic-slice(xs, i, zero), dynamic_slice_sizes={{1,1001}}
                 x = f32[1001] reshape(row) {TRANSFORM} piece = c64[1,501] reshape(y)
                 new = c64[64,501] dynamic-update-slice(ys, piece, i, zero) ROOT next = {state} tuple(j, xs, new) }}
         ENTRY main {{ xs = f32[64,1001] parameter(0) ys = c64[64,501] parameter(1) zero = s32[] constant(0)
                       s = {state} tuple(zero, xs, ys) end = {state} while(s), condition=test, body=body
                       ROOT last = c64[64,501] get-tuple-element(end), index=2 }}"
    );
    check(|home| matches!(home, Some(Home::Arena(_))), &program);
}

/// A softmax, whose kernel keeps the exponentials in a local.
fn check_local(rows: usize) {
    let all = format!("f32[{rows},37]");
    let program = format!(
        "ENTRY main {{ x = {all} parameter(0) e = {all} exponential(x) zero = f32[] constant(0)
                       sum = f32[{rows}] reduce(e, zero), dimensions={{1}}, to_apply=add
                       sums = {all} broadcast(sum), dimensions={{0}} ROOT y = {all} divide(e, sums) }}"
    );
    check(|home| home.is_none(), &program);
}

#[test]
fn a_write_outside_a_local_is_caught() {
    check_local(3);
}

#[test]
fn a_write_outside_a_local_of_shared_tiles_is_caught() {
    check_local(4096);
}

#[test]
fn random_programs_stay_within_their_buffers() {
    for (side, small, large) in [("end", "400..480", "24..28"), ("start", "480..520", "28..30")] {
        let (name, _) = crate::backends().pop().unwrap();
        for (test, seeds) in [("random::small_programs", small), ("random::large_programs", large)] {
            let output = guarded(side, test, &[("XLIFT_SEEDS", seeds), ("XLIFT_TEST_BACKEND", name)]);
            assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{side}: {output:?}");
        }
    }
}

#[test]
fn another_side_is_refused() {
    let output = guarded("middle", "guards::a_write_outside_a_result_is_caught", &[(SHIFT, "0")]);
    let expected = r#"XLIFT_GUARD_PAGES is \"middle\", but must be `start` or `end`"#;
    assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
}
