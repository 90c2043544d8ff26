use xlift::{Client, Literal};

use crate::case::{check, run};

/// A loop that runs `body` on `%a`, `%b` and `%c`, which start as 1 2 3, 4 5 6 and 7 8 9, and goes on with `next`.
#[track_caller]
fn check_loop(trips: i32, body: &str, next: &str, [a, b, c]: [&str; 3]) {
    let types = "tensor<i32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>";
    check(&format!(
        "in %trips s32[] {trips}
         in %x s32[3] 1 2 3
         in %y s32[3] 4 5 6
         in %z s32[3] 7 8 9
         %zero = stablehlo.constant dense<0> : tensor<i32>
         %end:4 = stablehlo.while(%i = %zero, %a = %x, %b = %y, %c = %z) : {types}
         cond {{
           %go = stablehlo.compare LT, %i, %trips, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
           stablehlo.return %go : tensor<i1>
         }} do {{
           %one = stablehlo.constant dense<1> : tensor<i32>
           %after = stablehlo.add %i, %one : tensor<i32>
           {body}
           stablehlo.return %after, {next} : {types}
         }}
         out %end#1 s32[3] {a}
         out %end#2 s32[3] {b}
         out %end#3 s32[3] {c}"
    ));
}

#[test]
fn loops_swap_rotate_and_repeat_their_state() {
    check_loop(0, "", "%b, %a, %c", ["1 2 3", "4 5 6", "7 8 9"]);
    check_loop(3, "", "%b, %a, %c", ["4 5 6", "1 2 3", "7 8 9"]);
    check_loop(5, "", "%b, %c, %a", ["7 8 9", "1 2 3", "4 5 6"]);
    check_loop(2, "", "%b, %c, %c", ["7 8 9", "7 8 9", "7 8 9"]);
    check_loop(1, "", "%z, %x, %a", ["7 8 9", "1 2 3", "1 2 3"]);
}

#[test]
fn a_loop_reads_its_old_state_while_it_makes_the_new() {
    let sum = "%sum = stablehlo.add %a, %b : tensor<3xi32>";
    check_loop(4, sum, "%b, %sum, %sum", ["14 19 24", "23 31 39", "23 31 39"]);
    let reverse = "%back = stablehlo.reverse %a, dims = [0] : tensor<3xi32>";
    check_loop(3, reverse, "%back, %b, %a", ["3 2 1", "4 5 6", "1 2 3"]);
}

#[test]
fn a_loop_too_long_for_one_procedure_swaps_all_its_state() {
    const ARRAYS: usize = 300;
    let each = |text: &str, joint| Vec::from_iter((0..ARRAYS).map(|n| text.replace('?', &n.to_string()))).join(joint);
    let (array, types) = ("tensor<200xi32>", each("tensor<200xi32>", ", "));
    let [parameters, state, reversed, results] =
        [&format!("%x?: {array}"), "%a? = %x?", "%b?", "%end#?"].map(|text| each(text, ", "));
    let body = each(&format!("%b? = stablehlo.reverse %a?, dims = [0] : {array}"), "\n");
    let module = xlift::parse(&format!(
        "func.func @main({parameters}, %trips: tensor<i32>) -> ({types}) {{
           %one = stablehlo.constant dense<1> : tensor<i32>
           %end:{} = stablehlo.while({state}, %i = %one) : {types}, tensor<i32>
           cond {{
             %go = stablehlo.compare LE, %i, %trips, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
             stablehlo.return %go : tensor<i1>
           }} do {{
             {body}
             %after = stablehlo.add %i, %one : tensor<i32>
             stablehlo.return {reversed}, %after : {types}, tensor<i32>
           }}
           return {results} : {types}
         }}",
        ARRAYS + 1
    ));
    let arrays = |step: i32| {
        let values = move |n: i32| Vec::from_iter((0..200).map(|at| 1000 * n + step * (2 * at - 199)));
        Vec::from_iter((0..ARRAYS as i32).map(|n| Literal::new(&[200], &values(n)).unwrap()))
    };
    let inputs = [arrays(1), vec![Literal::scalar(3i32)]].concat();
    assert!(run(&Client::cpu().unwrap(), &module.unwrap(), &inputs).unwrap() == arrays(-1));
}

#[test]
fn a_loop_fills_an_array_in_place() {
    let copy = "%item = stablehlo.dynamic_slice %b, %i, sizes = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<1xi32>
                %filled = stablehlo.dynamic_update_slice %a, %item, %i
                    : (tensor<3xi32>, tensor<1xi32>, tensor<i32>) -> tensor<3xi32>";
    check_loop(2, copy, "%filled, %b, %c", ["4 5 3", "4 5 6", "7 8 9"]);
    check_loop(2, copy, "%filled, %b, %a", ["4 5 3", "4 5 6", "4 2 3"]);
}

#[test]
fn loops_nest() {
    let inner = "%inner:2 = stablehlo.while(%j = %zero, %sum = %a) : tensor<i32>, tensor<3xi32>
                 cond {
                   %more = stablehlo.compare LE, %j, %i, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
                   stablehlo.return %more : tensor<i1>
                 } do {
                   %k = stablehlo.add %j, %one : tensor<i32>
                   %grown = stablehlo.add %sum, %b : tensor<3xi32>
                   stablehlo.return %k, %grown : tensor<i32>, tensor<3xi32>
                 }";
    check_loop(3, inner, "%inner#1, %b, %a", ["25 32 39", "4 5 6", "13 17 21"]);
}

#[test]
fn a_branch_index_out_of_range_takes_the_last() {
    for (index, result) in [(0, "1 2"), (1, "-1 -2"), (2, "9 9"), (3, "9 9"), (-1, "9 9")] {
        check(&format!(
            r#"in %index s32[] {index}
               in %x f32[2] 1 2
               %y = "stablehlo.case"(%index) ({{
                 stablehlo.return %x : tensor<2xf32>
               }}, {{
                 %negated = stablehlo.negate %x : tensor<2xf32>
                 stablehlo.return %negated : tensor<2xf32>
               }}, {{
                 %nines = stablehlo.constant dense<9.0> : tensor<2xf32>
                 stablehlo.return %nines : tensor<2xf32>
               }}) : (tensor<i32>) -> tensor<2xf32>
               out %y f32[2] {result}
               out %x f32[2] 1 2"#
        ));
    }
}

#[test]
fn a_branch_in_a_loop_swaps_its_state() {
    let swap_once = r#"%first = stablehlo.compare EQ, %i, %zero, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
                       %pair:2 = "stablehlo.if"(%first)
                           ({ stablehlo.return %b, %a : tensor<3xi32>, tensor<3xi32> },
                            { stablehlo.return %a, %b : tensor<3xi32>, tensor<3xi32> })
                           : (tensor<i1>) -> (tensor<3xi32>, tensor<3xi32>)"#;
    check_loop(4, swap_once, "%pair#0, %pair#1, %c", ["4 5 6", "1 2 3", "7 8 9"]);
}
