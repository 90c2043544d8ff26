//! The ops that the canonical form does without.

use insta::assert_snapshot;

use super::*;
use crate::Op;
use crate::passes::sort_key_count;

#[test]
fn windows_that_do_not_overlap_need_no_scatter() {
    let body = r#"
        %zero = $constant dense<0.0> : T<f32>
        %0 = "$select_and_scatter"(%x, %source, %zero)
            <{window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 2, 2>}> ({
        ^bb0(%a: T<f32>, %b: T<f32>):
            %keep = $compare GE, %a, %b, FLOAT : (T<f32>, T<f32>) -> T<i1>
            $return %keep : T<i1>
        }, {
        ^bb0(%a: T<f32>, %b: T<f32>):
            %sum = $add %a, %b : T<f32>
            $return %sum : T<f32>
        }) : (T<16x17xf32>, T<8x8xf32>, T<f32>) -> T<16x17xf32>
        return %0 : T<16x17xf32>"#;
    assert_snapshot!(check("%x: T<16x17xf32>, %source: T<8x8xf32>", body), @"
    HloModule main

    choose.0 {
      parameter.0 = f32[] parameter(0)
      parameter.1 = s32[] parameter(1)
      parameter.2 = f32[] parameter(2)
      parameter.3 = s32[] parameter(3)
      constant.4 = s32[] constant(0)
      compare.5 = pred[] compare(parameter.1, constant.4), direction=GE
      compare.6 = pred[] compare(parameter.0, parameter.2), direction=GE
      and.7 = pred[] and(compare.5, compare.6)
      select.8 = f32[] select(and.7, parameter.0, parameter.2)
      select.9 = s32[] select(and.7, parameter.1, parameter.3)
      ROOT tuple.10 = (f32[], s32[]) tuple(select.8, select.9)
    }

    ENTRY main.1 {
      parameter.0 = f32[16,17] parameter(0)
      parameter.1 = f32[8,8] parameter(1)
      constant.2 = f32[] constant(0.0)
      iota.3 = s32[272] iota(), iota_dimension=0
      reshape.4 = s32[16,17] reshape(iota.3)
      constant.5 = s32[] constant(-1)
      reduce-window.6 = (f32[8,8], s32[8,8]) reduce-window(parameter.0, reshape.4, constant.2, constant.5), window={size=2x2 stride=2x2}, to_apply=choose.0
      get-tuple-element.7 = s32[8,8] get-tuple-element(reduce-window.6), index=1
      broadcast.8 = s32[8,2,8,2] broadcast(get-tuple-element.7), dimensions={0,2}
      reshape.9 = s32[16,16] reshape(broadcast.8)
      pad.10 = s32[16,17] pad(reshape.9, constant.5), padding=0_0_0x0_1_0
      broadcast.11 = f32[8,2,8,2] broadcast(parameter.1), dimensions={0,2}
      reshape.12 = f32[16,16] reshape(broadcast.11)
      pad.13 = f32[16,17] pad(reshape.12, constant.2), padding=0_0_0x0_1_0
      broadcast.14 = f32[16,17] broadcast(constant.2), dimensions={}
      add.15 = f32[16,17] add(pad.13, broadcast.14)
      compare.16 = pred[16,17] compare(pad.10, reshape.4), direction=EQ
      select.17 = f32[16,17] select(compare.16, add.15, broadcast.14)
      ROOT tuple.18 = (f32[16,17]) tuple(select.17)
    }
    ");
}

/// Sorts `x` and `y`, of this type, by a comparator of `%a`, `%b` from `x` and `%c`, `%d` from `y` that sets `%before`.
/// Returns the sort's number of keys, and of operands, when only the sorted `y` is used.
fn check_sort(element: &str, comparator: &str, values: impl Fn(ElementType) -> Vec<u64>) -> (Option<usize>, usize) {
    let body = format!(
        r#"%0:2 = "$sort"(%x, %y) <{{dimension = 0 : i64}}> ({{
        ^bb0(%a: T<E>, %b: T<E>, %c: T<E>, %d: T<E>):
            {comparator}
            $return %before : T<i1>
        }}) : (T<50xE>, T<50xE>) -> (T<50xE>, T<50xE>)
        return %0#1 : T<50xE>"#
    );
    let typed = |text: &str| text.replace("COMPARED", "(T<E>, T<E>) -> T<i1>").replace("E>", &format!("{element}>"));
    let entry = check_module(&read(&typed("%x: T<50xE>, %y: T<50xE>"), &typed(&body)), values).entry;
    let sort = entry.instructions().iter().find(|instruction| matches!(instruction.op, Op::Sort { .. })).unwrap();
    (sort_key_count(sort.op.callees()[0]), sort.operands.len())
}

#[test]
fn orders_become_keys() {
    let integers = ["i1", "i2", "ui4", "i8", "ui16", "i32", "ui32", "i64", "ui64"].map(|element| (element, ""));
    let floats = ["f16", "bf16", "f32", "f64"].map(|element| (element, ", TOTALORDER"));
    for (element, order) in integers.into_iter().chain(floats) {
        for relation in ["LT, %a, %b", "GT, %a, %b", "LT, %b, %a", "GT, %b, %a"] {
            let plain = format!("%before = $compare {relation}{order} : COMPARED");
            assert_eq!(check_sort(element, &plain, special_values), (Some(1), 2), "{element} {relation}");
        }
        let lexicographic = format!(
            "%first = $compare GT, %a, %b{order} : COMPARED
            %tie = $compare EQ, %b, %a{order} : COMPARED
            %second = $compare LT, %c, %d{order} : COMPARED
            %rest = $and %second, %tie : T<i1>
            %before = $or %first, %rest : T<i1>"
        );
        assert_eq!(check_sort(element, &lexicographic, special_values), (Some(2), 3), "{element}");
    }
}

#[test]
fn keys_may_be_computed() {
    let comparator = "
        %nan = $constant dense<0x7FC00000> : T<E>
        %a_is_nan = $compare NE, %a, %a : COMPARED
        %b_is_nan = $compare NE, %b, %b : COMPARED
        %left = $select %a_is_nan, %nan, %a : T<i1>, T<E>
        %right = $select %b_is_nan, %nan, %b : T<i1>, T<E>
        %before = $compare LT, %left, %right, TOTALORDER : COMPARED";
    assert_eq!(check_sort("f32", comparator, special_values), (Some(1), 2));
}

#[test]
fn a_partial_order_keeps_zeros_equal() {
    let is_number = |element, bits| !Literal::scalar_from_bits(element, bits).number(0).is_nan();
    let numbers = |element| special_values(element).into_iter().filter(|&bits| is_number(element, bits)).collect();
    assert_eq!(check_sort("f32", "%before = $compare LT, %a, %b : COMPARED", numbers), (Some(1), 2));
}

#[test]
fn few_elements_from_an_end_of_a_sort_are_selected() {
    let cases = [("0:3", 3, true), ("1:4:2", 2, true), ("67:70", 3, true), ("66:69:2", 2, true), ("30:33", 3, false)];
    for ((range, count, is_selected), mirrored) in cases.into_iter().flat_map(|case| [(case, ""), (case, "1")]) {
        let body = format!(
            r#"%0:2 = "$sort"(%x, %y) <{{dimension = 1 : i64}}> ({{
            ^bb0(%a: T<i2>, %b: T<i2>, %c: T<f32>, %d: T<f32>):
                %before = $compare GT, %a, %b : (T<i2>, T<i2>) -> T<i1>
                $return %before : T<i1>
            }}) : (T<3x70xi2>, T<3x70xf32>) -> (T<3x70xi2>, T<3x70xf32>)
            %1 = $reverse %0#1, dims = [{mirrored}] : T<3x70xf32>
            %2 = $slice %1 [1:3, {range}] : (T<3x70xf32>) -> T<2x{count}xf32>
            return %2 : T<2x{count}xf32>"#
        );
        let text = check("%x: T<3x70xi2>, %y: T<3x70xf32>", &body);
        assert_eq!([text.contains(" topk("), text.contains(" sort(")], [is_selected, !is_selected], "{text}");
    }
}

#[test]
fn other_comparators_stay() {
    let cases = [("LE, %a, %b", 2), ("LT, %a, %d", 2), ("GE, %c, %d", 1)];
    for (relation, operands) in cases {
        let comparator = format!("%before = $compare {relation} : COMPARED");
        assert_eq!(check_sort("i4", &comparator, special_values), (None, operands), "{relation}");
    }
}

#[test]
fn top_k_is_unpacked() {
    let body = "
        %values, %positions = chlo.top_k(%x, k = 2) : T<9xi4> -> (T<2xi4>, T<2xi32>)
        return %values, %positions : T<2xi4>, T<2xi32>";
    assert_snapshot!(check("%x: T<9xi4>", body), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = s4[9] parameter(0)
      convert.1 = s8[9] convert(parameter.0)
      topk.2 = (s8[2], s32[2]) topk(convert.1), k=2, largest=true
      get-tuple-element.3 = s8[2] get-tuple-element(topk.2), index=0
      get-tuple-element.4 = s32[2] get-tuple-element(topk.2), index=1
      convert.5 = s4[2] convert(get-tuple-element.3)
      ROOT tuple.6 = (s4[2], s32[2]) tuple(convert.5, get-tuple-element.4)
    }
    ");
}
