//! Locations, donation and the choice of entry.

use super::{Options, Source, function, read};

#[test]
fn locations() {
    let describe = |location: &str| {
        let op = function(&format!("  %0 = stablehlo.negate %v : tensor<2xf32> {location}"));
        let source = format!(r#"#early = loc("g"(#late)) {op} #late = loc("b.py":3:4) #loop = loc("h"(#loop))"#);
        let location = read(&source).unwrap().entry.instructions()[3].location.clone();
        let stack: Vec<_> = location.stack.unwrap_or_default().iter().map(ToString::to_string).collect();
        format!("{} at {}", location.name.as_deref().unwrap_or("-"), stack.join(" < "))
            .replace(" at ", if stack.is_empty() { "" } else { " at " })
    };
    let locations = [
        "",
        "loc(unknown)",
        r#"loc("name")"#,
        r#"loc("caf\C3\A9.py":1:2 to :9)"#,
        r#"loc("a.py":1:2 to 3:4)"#,
        r#"loc("a.py":7)"#,
        r#"loc("jit(f)/neg"(callsite("f"("a.py":1:2) at callsite(#early at "c.py":5:6))))"#,
        "loc(callsite(unknown at #late))",
        r#"loc("neg:"("jit(f)/neg"(#late)))"#,
        r#"loc(fused<"why">["Neg:", unknown, "model/Neg", #late, "a.py":1:2])"#,
        "loc(#loop)",
    ];
    insta::assert_snapshot!(locations.map(describe).join("\n"), @r"
    - at t.mlir:2:3
    - at t.mlir:2:3
    name
    - at café.py:1:2
    - at a.py:1:2
    - at a.py:7:1
    jit(f)/neg at a.py:1:2 < b.py:3:4 < c.py:5:6
    - at b.py:3:4
    jit(f)/neg at b.py:3:4
    model/Neg at b.py:3:4
    h
    ");
}

#[test]
fn donation() {
    let describe = |[a, b, c]: [&str; 3]| {
        let source = format!(
            "func.func @main(%t: !stablehlo.token, %a: tensor<i32> {{{a}}}, %b: tensor<f32> {{{b}}}, %c: tensor<f64> {{{c}}})
               -> (!stablehlo.token, tensor<f32>, tensor<i32>) {{
               return %t, %b, %a : !stablehlo.token, tensor<f32>, tensor<i32>
             }}"
        );
        read(&source).map_or_else(|error| error.to_string(), |module| format!("{:?}", module.aliases))
    };
    let (donor, first, second) = ("jax.buffer_donor = true", "tf.aliasing_output = 1 : i32", "tf.aliasing_output = 2");
    let cases = [
        ["", first, "jax.buffer_donor = false"],
        [donor, donor, donor],
        [donor, second, ""],
        [first, first, ""],
        ["", "", first],
        ["tf.aliasing_output = 3", "", ""],
    ];
    insta::assert_snapshot!(cases.map(describe).join("\n"), @r"
    [Alias { parameter: 1, result: 0 }]
    [Alias { parameter: 0, result: 1 }, Alias { parameter: 1, result: 0 }]
    [Alias { parameter: 0, result: 0 }, Alias { parameter: 1, result: 1 }]
    invalid func.func() at t.mlir:1:1: argument 2 is aliased to result 1, which already has an alias
    invalid func.func() at t.mlir:1:1: argument 3 is aliased to result 1, which has another size
    invalid func.func() at t.mlir:1:1: argument 1 is aliased to result 3, which does not exist
    ");
}

#[test]
fn the_entry_is_main_or_the_only_public_function() {
    let cases = [
        ("func.func @f() { return } func.func @main() { return }", ["main", "main"]),
        ("module @m { func.func private @f() { return } func.func @g() { return } }", ["m", "g"]),
    ];
    for (source, names) in cases {
        let module = read(source).unwrap();
        assert_eq!([&module.name, module.entry.name()], names);
    }
}

#[test]
fn any_function_can_be_the_entry() {
    let text = "func.func private @f() { return } func.func private @declared()
        func.func @main(%t: !stablehlo.token, %x: tuple<tensor<?xbf16>, tensor<i4>>) { return }";
    let source = Source::text(text, "t.mlir").unwrap();
    assert_eq!(source.function_names(), ["f", "main"]);
    assert!(source.is_polymorphic());
    assert_eq!(source.signature().unwrap().to_string(), "parameter 0    bf16[?]\nparameter 1    s4[]\n");
    let import = |entry| source.import(&Options { entry: Some(entry), arguments: None });
    assert_eq!(import("f").unwrap().entry.name(), "f");
    assert_eq!(import("g").unwrap_err().to_string(), "t.mlir has no function @g");
}

#[test]
fn the_parts_of_a_file_keep_their_lines() {
    let text =
        "func.func @f() { return }\r\n// -----\r\n\n  %\n  // -----\nfunc.func @f() { return } // -----\n// -----";
    let describe = |part: crate::Result<Source>| {
        part.map_or_else(|error| error.to_string(), |part| part.function_names().concat())
    };
    let parts: Vec<_> = Source::texts(text, "t.mlir").map(describe).collect();
    assert_eq!(parts, ["f", "t.mlir:4:3: expected a value, found `%`", "f", ""]);
}

#[test]
fn hoisted_constants_are_named() {
    let source = r#"func.func @main(%c: tensor<f32> {jax.const = true} loc("c"), %x: tensor<f32> loc("x")) { return }"#;
    let entry = read(source).unwrap().entry;
    let names: Vec<_> = entry.parameters().iter().map(|&id| entry[id].location.name.as_deref()).collect();
    assert_eq!(names, [Some("jax.const"), Some("x")]);
}

#[test]
fn memory_kinds_become_spaces_and_copies() {
    let text = r#"func.func @main(%x: tensor<2xf32> {mhlo.memory_kind = "pinned_host"})
          -> (tensor<2xf32>, tensor<2xf32> {mhlo.memory_kind = "unpinned_host"}) {
        %h = stablehlo.custom_call @annotate_device_placement(%x) {has_side_effect = true,
          mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (tensor<2xf32>) -> tensor<2xf32>
        %d = stablehlo.custom_call @MoveToDevice(%h) : (tensor<2xf32>) -> tensor<2xf32>
        return %h, %d : tensor<2xf32>, tensor<2xf32>
    }"#;
    let module = crate::stablehlo::read_text(text, "a.mlir").unwrap();
    let spaces = |shapes: Vec<&crate::ArrayShape>| Vec::from_iter(shapes.iter().map(|shape| shape.memory));
    let (host, device) = (crate::MemorySpace::Host, crate::MemorySpace::Device);
    assert_eq!((spaces(module.parameters()), spaces(module.results())), (vec![host], vec![device, host]));
    assert_eq!(module.to_string().matches("custom_call_target=\"MoveTo").count(), 4);
    let error = crate::stablehlo::read_text(&text.replace("unpinned_host", "disk"), "a.mlir").unwrap_err();
    assert!(error.to_string().starts_with("unsupported memory kind `disk` at a.mlir:1"), "{error}");
}
