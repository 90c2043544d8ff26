//! Loops and branches.

use insta::assert_snapshot;

use super::*;

/// A loop of `trips` iterations that counts in `%i`, and whose `step` makes `%next` of `%v`.
fn check_counted(trips: usize, step: &str) -> String {
    let body = format!(
        "%zero = $constant dense<0> : T<i32>
        %0:2 = $while(%i = %zero, %v = %x) : T<i32>, T<2xi32> cond {{
            %limit = $constant dense<{trips}> : T<i32>
            %more = $compare LT, %i, %limit : (T<i32>, T<i32>) -> T<i1>
            $return %more : T<i1>
        }} do {{
            {step}
            %one = $constant dense<1> : T<i32>
            %count = $add %i, %one : T<i32>
            $return %count, %next : T<i32>, T<2xi32>
        }}
        return %0#1 : T<2xi32>"
    );
    check("%x: T<2xi32>", &body)
}

#[test]
fn short_loops_unroll() {
    let shift = "
        %amount = $broadcast_in_dim %i, dims = [] : (T<i32>) -> T<2xi32>
        %next = $shift_left %v, %amount : T<2xi32>";
    let effect = "%next = $custom_call @log(%v) {has_side_effect = true} : (T<2xi32>) -> T<2xi32>";
    assert_snapshot!(check_counted(3, shift), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = s32[2] parameter(0)
      constant.1 = s32[] constant(1)
      broadcast.2 = s32[2] broadcast(constant.1), dimensions={}
      shift-left.3 = s32[2] shift-left(parameter.0, broadcast.2)
      constant.4 = s32[] constant(2)
      broadcast.5 = s32[2] broadcast(constant.4), dimensions={}
      shift-left.6 = s32[2] shift-left(shift-left.3, broadcast.5)
      ROOT tuple.7 = (s32[2]) tuple(shift-left.6)
    }
    ");
    let cases = [(8, shift, false), (9, shift, true), (0, effect, false), (1, effect, false), (2, effect, true)];
    for (trips, step, remains) in cases {
        assert_eq!(check_counted(trips, step).contains("while("), remains, "{trips} of {step}");
    }
}

#[test]
fn state_is_merged_sunk_dropped_and_hoisted() {
    let body = "
        %zero = $constant dense<0> : T<i32>
        %twos = $constant dense<2.0> : T<4xf32>
        %0:6 = $while(%i = %zero, %j = %zero, %v = %x, %fixed = %twos, %kept = %y, %unused = %x)
            : T<i32>, T<i32>, T<4xf32>, T<4xf32>, T<f32>, T<4xf32> cond {
            %limit = $constant dense<20> : T<i32>
            %more = $compare LT, %i, %limit : (T<i32>, T<i32>) -> T<i1>
            $return %more : T<i1>
        } do {
            %one = $constant dense<1> : T<i32>
            %i1 = $add %i, %one : T<i32>
            %j1 = $add %j, %one : T<i32>
            %spread = $broadcast_in_dim %kept, dims = [] : (T<f32>) -> T<4xf32>
            %scale = $multiply %spread, %fixed : T<4xf32>
            %v1 = $add %v, %scale : T<4xf32>
            %unused1 = $multiply %unused, %v : T<4xf32>
            $return %i1, %j1, %v1, %fixed, %kept, %unused1 : T<i32>, T<i32>, T<4xf32>, T<4xf32>, T<f32>, T<4xf32>
        }
        return %0#1, %0#2, %0#4 : T<i32>, T<4xf32>, T<f32>";
    assert_snapshot!(check("%x: T<4xf32>, %y: T<f32>", body), @"
    HloModule main

    condition.0 {
      arguments = (s32[], f32[4], f32[]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = f32[4] get-tuple-element(arguments), index=1
      parameter.2 = f32[] get-tuple-element(arguments), index=2
      constant.3 = s32[] constant(20)
      ROOT compare.4 = pred[] compare(parameter.0, constant.3), direction=LT
    }

    body.1 {
      arguments = (s32[], f32[4], f32[]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = f32[4] get-tuple-element(arguments), index=1
      parameter.2 = f32[] get-tuple-element(arguments), index=2
      constant.3 = s32[] constant(1)
      add.4 = s32[] add(parameter.0, constant.3)
      broadcast.5 = f32[4] broadcast(parameter.2), dimensions={}
      add.6 = f32[4] add(parameter.1, broadcast.5)
      ROOT tuple.7 = (s32[], f32[4], f32[]) tuple(add.4, add.6, parameter.2)
    }

    ENTRY main.2 {
      parameter.0 = f32[4] parameter(0)
      parameter.1 = f32[] parameter(1)
      constant.2 = s32[] constant(0)
      constant.3 = f32[] constant(2.0)
      multiply.4 = f32[] multiply(parameter.1, constant.3)
      arguments.5 = (s32[], f32[4], f32[]) tuple(constant.2, parameter.0, multiply.4)
      while.5 = (s32[], f32[4], f32[]) while(arguments.5), condition=condition.0, body=body.1
      get-tuple-element.6 = s32[] get-tuple-element(while.5), index=0
      get-tuple-element.7 = f32[4] get-tuple-element(while.5), index=1
      ROOT tuple.8 = (s32[], f32[4], f32[]) tuple(get-tuple-element.6, get-tuple-element.7, parameter.1)
    }
    ");
}

#[test]
fn an_invariant_effect_stays_in_its_loop() {
    let step = "
        %next = $custom_call @log(%x) {has_side_effect = true} : (T<2xi32>) -> T<2xi32>
        %again = $custom_call @log(%x) {has_side_effect = true} : (T<2xi32>) -> T<2xi32>";
    assert_snapshot!(check_counted(3, step), @r#"
    HloModule main

    condition.0 {
      arguments = (s32[], s32[2], s32[2]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = s32[2] get-tuple-element(arguments), index=1
      parameter.2 = s32[2] get-tuple-element(arguments), index=2
      constant.3 = s32[] constant(3)
      ROOT compare.4 = pred[] compare(parameter.0, constant.3), direction=LT
    }

    body.1 {
      arguments = (s32[], s32[2], s32[2]) parameter(0)
      parameter.0 = s32[] get-tuple-element(arguments), index=0
      parameter.1 = s32[2] get-tuple-element(arguments), index=1
      parameter.2 = s32[2] get-tuple-element(arguments), index=2
      custom-call.3 = s32[2] custom-call(parameter.2), custom_call_target="log", custom_call_has_side_effect=true
      custom-call.4 = s32[2] custom-call(parameter.2), custom_call_target="log", custom_call_has_side_effect=true
      constant.5 = s32[] constant(1)
      add.6 = s32[] add(parameter.0, constant.5)
      ROOT tuple.7 = (s32[], s32[2], s32[2]) tuple(add.6, custom-call.3, parameter.2)
    }

    ENTRY main.2 {
      parameter.0 = s32[2] parameter(0)
      constant.1 = s32[] constant(0)
      arguments.2 = (s32[], s32[2], s32[2]) tuple(constant.1, parameter.0, parameter.0)
      while.2 = (s32[], s32[2], s32[2]) while(arguments.2), condition=condition.0, body=body.1
      get-tuple-element.3 = s32[2] get-tuple-element(while.2), index=1
      ROOT tuple.4 = (s32[2]) tuple(get-tuple-element.3)
    }
    "#);
}

#[test]
fn branches() {
    let check_index = |index: &str| {
        let body = format!(
            r#"%index = {index} : T<i32>
            %0:2 = "$case"(%index) ({{
                %a = $negate %x : T<f32>
                $return %a, %y : T<f32>, T<f32>
            }}, {{
                %a = $abs %x : T<f32>
                $return %a, %y : T<f32>, T<f32>
            }}) : (T<i32>) -> (T<f32>, T<f32>)
            return %0#0 : T<f32>"#
        );
        check("%i: T<i32>, %x: T<f32>, %y: T<f32>", &body)
    };
    assert_snapshot!(check_index("$constant dense<-1>"), @"
    HloModule main

    ENTRY main.0 {
      parameter.0 = s32[] parameter(0)
      parameter.1 = f32[] parameter(1)
      parameter.2 = f32[] parameter(2)
      abs.3 = f32[] abs(parameter.1)
      ROOT tuple.4 = (f32[]) tuple(abs.3)
    }
    ");
    assert_snapshot!(check_index("$abs %i"), @"
    HloModule main

    branch.0 {
      arguments = (f32[]) parameter(0)
      parameter.0 = f32[] get-tuple-element(arguments), index=0
      negate.1 = f32[] negate(parameter.0)
      ROOT tuple.2 = (f32[]) tuple(negate.1)
    }

    branch.1 {
      arguments = (f32[]) parameter(0)
      parameter.0 = f32[] get-tuple-element(arguments), index=0
      abs.1 = f32[] abs(parameter.0)
      ROOT tuple.2 = (f32[]) tuple(abs.1)
    }

    ENTRY main.2 {
      parameter.0 = s32[] parameter(0)
      parameter.1 = f32[] parameter(1)
      parameter.2 = f32[] parameter(2)
      abs.3 = s32[] abs(parameter.0)
      arguments.4 = (f32[]) tuple(parameter.1)
      conditional.4 = (f32[]) conditional(abs.3, arguments.4, arguments.4), branch_computations={branch.0, branch.1}
      get-tuple-element.5 = f32[] get-tuple-element(conditional.4), index=0
      ROOT tuple.6 = (f32[]) tuple(get-tuple-element.5)
    }
    ");
}
