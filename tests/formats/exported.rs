//! Files from `Exported.serialize()` take the arguments of the function that was exported.

use insta::assert_snapshot;
use xlift::{Alias, ArrayShape, Client, ElementType, Literal, Module, Program};

use crate::{errors, file, patched, read};

fn floats(dims: &[usize], values: &[f32]) -> Literal {
    Literal::new(dims, values).unwrap()
}

/// The one result of a run on the CPU.
fn run(module: &Module, arguments: &[Literal]) -> Vec<f32> {
    let client = Client::cpu().unwrap();
    let arguments: Vec<_> = arguments.iter().map(|argument| client.to_device(argument).unwrap()).collect();
    let results = client.compile(module).unwrap().run(&arguments).unwrap();
    assert_eq!(results.len(), 1);
    results[0].to_vec().unwrap()
}

#[test]
fn dropped_arguments_are_still_parameters() {
    let module = read(&file("dropped.exported")).unwrap();
    let (unused, key) =
        (Literal::new(&[3, 1], &[xlift::bf16::ONE; 3]).unwrap(), Literal::new(&[2], &[0u32; 2]).unwrap());
    assert_eq!(run(&module, &[unused, floats(&[2], &[5.0, 7.0]), key, floats(&[2], &[1.0, 2.0])]), [4.0, 5.0]);
    assert_eq!(module.aliases, [Alias { parameter: 3, result: 0 }]);
}

#[test]
fn an_older_file_lists_its_arguments_in_full() {
    const IN_AVALS_IDXS: usize = 22;
    let mut bytes = file("dropped.exported");
    let root = usize::from(bytes[0]);
    let fields = root - usize::from(bytes[root]) + 4;
    bytes[fields + 2 * IN_AVALS_IDXS..][..2].fill(0);
    assert_eq!(read(&bytes).unwrap(), read(&file("dropped.exported")).unwrap());
}

#[test]
fn the_cpu_is_chosen_among_platforms_and_tokens_need_no_argument() {
    let module = read(&file("platforms.exported")).unwrap();
    assert_eq!(run(&module, &[Literal::scalar(0i32), floats(&[2], &[1.0, -2.0])]), [-1.0, 2.0]);
}

#[test]
fn without_the_cpu_the_first_platform_is_chosen() {
    let module = read(&patched("platforms.exported", b"\x03\0\0\0cpu", b"\x03\0\0\0xpu")).unwrap();
    assert!(module.to_string().contains("only_on_device"));
}

#[test]
fn a_polymorphic_export_is_specialized_and_checked() {
    let program = Program::from_bytes(&file("polymorphic.exported"), "p").unwrap();
    assert!(program.is_polymorphic());
    assert_eq!(program.parameter_elements(), [ElementType::F32; 2]);
    let specialize =
        |x: &[usize], y: &[usize]| program.specialize(&[x, y].map(|dims| ArrayShape::new(ElementType::F32, dims)));

    let arguments = [floats(&[2, 2], &[1.0, 2.0, 3.0, 4.0]), floats(&[2], &[8.0, 10.0])];
    assert_eq!(run(&specialize(&[2, 2], &[2]).unwrap(), &arguments), [1.5, 3.5, 4.0, 5.0]);
    assert_eq!(specialize(&[7, 2], &[7]).unwrap().results()[0].dims[..], [14]);

    let error = specialize(&[2, 2], &[3]).unwrap_err().to_string();
    assert!(error.contains("args[1].shape[0] (= 3) and the specification 'n' (= 2)"), "{error}");
    assert_snapshot!(program.module().unwrap_err(), @"p: the program is shape-polymorphic, so it needs the shapes of its arguments");
}

#[test]
fn what_cannot_be_called_is_named() {
    let kept = b"\x02\0\0\0\x01\0\x03\0";
    assert_snapshot!(errors([
        file("two_devices.exported"),
        file("dropped.exported")[..700].to_vec(),
        patched("dropped.exported", kept, b"\x02\0\0\0\x01\0\x04\0"),
        patched("dropped.exported", kept, b"\x03"),
        patched("dropped.exported", b"main\0", b"mail\0"),
        patched("dropped.exported", b"ML\xEFR", b"ML\xEFS"),
    ]), @"
    p: this function was exported for 2 devices, and xlift runs it on one
    p: invalid JAX export: `mlir_module_serialized` is damaged or cut short
    p: invalid JAX export: `module_kept_var_idx` is out of order or of range
    p: invalid JAX export: @main takes too few arguments
    p: invalid JAX export: it has no function @main
    p: invalid bytecode at byte 356: it does not start as MLIR bytecode does
    ");
}
