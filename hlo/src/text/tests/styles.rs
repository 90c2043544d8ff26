//! The many ways to write one module.

use insta::assert_snapshot;

use super::*;
use crate::text::is_hlo;
use crate::{Alias, MemorySpace};

const PLAIN: &str = "HloModule m
ENTRY main {
  x = f32[2] parameter(0)
  y = f32[2] parameter(1)
  n = f32[2] negate(x)
  ROOT r = f32[2] subtract(n, y)
}";

#[test]
fn spelling_makes_no_difference() {
    let older =
        "HloModule m, is_scheduled=true, entry_computation_layout={(f32[2]{0}, /*index=1*/f32[2]{0})->f32[2]{0}}
        %unused (a: s8[]) -> s8[] { ROOT %a = s8[] parameter(0) }, execution_thread=\"host\"
        ENTRY %main.7 (x.1: f32[2], y: f32[2]) -> f32[2] {
          %x.1 = f32[2]{0} parameter(0), parameter_replication={false}, sharding={maximal device=0}
          %y = f32[2]{0:S(1)} parameter(1), frontend_attributes={a=\"}\\\"\",b={m = #sdy.mesh<[\"a\"=1]>}}
          %n = f32[2]{0} negate(f32[2]{0} %x.1), statistics={visualizing_index=1,x=0.5}, origin={{\"n\"}}
          %s = f32[2]{0} custom-call(%n), custom_call_target=\"Sharding\", sharding={replicated /* } */}
          ROOT %r = f32[2]{0} subtract(f32[2]{0} %s, f32[2]{0} %y), backend_config={\"outer\":[\"2\"]}
        }";
    let shuffled = "HloModule m ENTRY main { y = f32[2] parameter(1)  ROOT r = f32[2] subtract(n, y)
                    x = f32[2] parameter(0)  n = f32[2] negate(x) }";
    let littered = format!("\u{FEFF}// é\r\n/* a\r\n * b */{}\r\n// the end", PLAIN.replace('\n', " // }\r\n"));
    let bare = PLAIN.replace("HloModule m\nENTRY main", "m").replace("ROOT", "");
    for text in [older, shuffled, &littered, &bare] {
        assert!(is_hlo(text), "{text}");
        assert_eq!(read(text, "a").unwrap(), read(PLAIN, "b").unwrap(), "{text}");
    }
    for text in ["", "module {", "module @m {", "func.func @main(", "\"builtin.module\"() (", "#loc = loc(unknown)"] {
        assert!(!is_hlo(text), "{text}");
    }
}

#[test]
fn effects_keep_their_order_unless_they_wait_for_others() {
    let call = |name: &str, rest: &str| {
        format!("{name} = () custom-call(), custom_call_target=\"{name}\", custom_call_has_side_effect=true{rest}\n")
    };
    let lines = [call("a", ""), call("b", ", control-predecessors={%c}"), call("c", ""), call("d", "")].concat();
    let text = format!("{:#}", read(&with_entry(&lines, ""), "a").unwrap());
    assert_eq!(text.split('"').skip(1).step_by(2).collect::<String>(), "acbd");
}

#[test]
fn a_long_chain_may_be_listed_backwards() {
    let links: String = (1..50_000).rev().map(|n| format!("x{n} = s8[] negate(x{})\n", n - 1)).collect();
    let module = read(&with_entry(&format!("ROOT {links} x0 = s8[] parameter(0)"), ""), "a").unwrap();
    assert_eq!(module.entry.root().index(), 49_999);
}

#[test]
fn locations() {
    let text = r#"HloModule m
FileNames
1 "a.py"
2 "b.py"
FunctionNames
1 "f"
FileLocations
1 {file_name_id=1 function_name_id=1 line=6 end_line=6 column=2 end_column=44}
2 {file_name_id=2 function_name_id=1 line=3 end_line=3 column=-1 end_column=70}
StackFrames
1 {file_location_id=1 parent_frame_id=1}
2 {file_location_id=2 parent_frame_id=2}
3 {file_location_id=1 parent_frame_id=4}
ENTRY main {
  a = f32[] parameter(0), metadata={op_name="x"}
  b = f32[] negate(a), metadata={op_type="neg" op_name="jit(f)/neg" stack_frame_id=2}
  c = f32[] negate(b), metadata={source_file="\303\251\x21.py" source_line=4 profile_type={1}}
  d = f32[] negate(c), metadata={stack_frame_id=9}
  its_own_caller = f32[] negate(d), metadata={stack_frame_id=3}
}"#;
    let module = read(text, "m.hlo").unwrap();
    round_trip(&module);
    let locations = module.entry.instructions().iter().map(|each| &each.location);
    let lines: Vec<_> = locations.map(|at| format!("{at}, {} deep", at.stack.as_ref().unwrap().len())).collect();
    assert_snapshot!(lines.join("\n"), @r"
    m.hlo:15:3 (x), 1 deep
    b.py:3:0 (jit(f)/neg), 2 deep
    é!.py:4:0, 1 deep
    m.hlo:18:3, 1 deep
    a.py:6:2, 32 deep
    ");
}

#[test]
fn aliases_and_donors() {
    let text = "HloModule m, buffer_donor={ (0, {}), (1, {0}), (2, {}) },
                  input_output_alias={ {0}: (1, {1}, must-alias), {3}: (1, {0}) }
        ENTRY main { x = f32[2] parameter(0)  t = (token[], s32[2]) parameter(1)  y = u32[2] parameter(2)
                     i = s32[2] get-tuple-element(t), index=1  k = token[] after-all()
                     r = (s32[2], s32[2], f32[2], token[]) tuple(i, i, x, k) }";
    let expected = [(1, 0), (0, 2), (2, 1)].map(|(parameter, result)| Alias { parameter, result });
    assert_eq!(read(text, "a").unwrap().aliases, expected);
}

#[test]
fn bounds_and_memory_spaces() {
    let lines = "x = f32[<=4,2]{1,0} parameter(0)  h = f32[2]{0:S(5)} parameter(1)  d = f32[2]{0} copy(h)
                 n = f32[2]{0:S(5)} negate(h)  r = (f32[<=4,2], f32[2], f32[2]{0:S(5)}) tuple(x, d, h)";
    let module = read(&with_entry(lines, ""), "a").unwrap();
    round_trip(&module);
    let results: Vec<_> = module.results().iter().map(|array| (array.bounded, array.memory)).collect();
    assert_eq!(results, [(1, MemorySpace::Device), (0, MemorySpace::Device), (0, MemorySpace::Host)]);
}

#[test]
fn xla_has_three_ways_to_copy_to_the_host() {
    let lines = r#"x = f32[2] parameter(0)  a = f32[2]{0:S(5)} copy(x)
        started = (f32[2]{0:S(5)}, f32[2], u32[]) copy-start(x)  b = f32[2]{0:S(5)} copy-done(started)
        c = f32[2] custom-call(x), custom_call_target="annotate_device_placement", custom_call_has_side_effect=true,
          frontend_attributes={_xla_buffer_placement="pinned_host"}
        r = (f32[2], f32[2], f32[2]) tuple(a, b, c)"#;
    let module = read(&with_entry(lines, ""), "a").unwrap();
    assert!(module.entry.results().iter().all(|&id| module.entry[id].op == crate::Op::CopyTo(MemorySpace::Host)));
}

#[test]
fn the_settings_of_a_host_function_may_be_a_dictionary() {
    let line = r#"r = f32[] custom-call(), custom_call_target="f", api_version=API_VERSION_TYPED_FFI,
                  operand_layout_constraints={}, backend_config={uplo = 76 : ui8, s = "}"}"#;
    let module = read(&with_entry(line, ""), "a").unwrap();
    let crate::Op::CustomCall(call) = &module.entry[module.entry.root()].op else { panic!("{module}") };
    assert_eq!(call.config, br#"{uplo = 76 : ui8, s = "}"}"#);
}
