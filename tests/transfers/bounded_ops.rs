//! A program on bounded arrays gives what the static program of their true sizes does.

use xlift::{Client, InterpBackend, Literal};

use crate::{compile, on_every_backend, run};

const BOUND: usize = 6;

const FUNCTIONS: &str = "
    add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) }
    max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] maximum(a, b) }
    less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = pred[] compare(a, b), direction=LT }
    both {
      a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] parameter(2)  d = f32[] parameter(3)
      sum = f32[] add(a, c)  least = f32[] minimum(b, d)  r = (f32[], f32[]) tuple(sum, least)
    }
    double { a = f32[#,3] parameter(0)  b = f32[#,3] add(a, a) }
    keep { a = f32[#,3] parameter(0) }
    is_small {
      a = f32[#,3] parameter(0)  one = f32[] constant(1)  limit = f32[] constant(1000)  size = f32[#,3] abs(a)
      sum = f32[] reduce(size, one), dimensions={0,1}, to_apply=add
      small = pred[] compare(sum, limit), direction=LT  some = pred[] compare(sum, one), direction=GT
      r = pred[] and(small, some)
    } ---";

/// `x` is small whole numbers, with NaNs for its padding.
const START: &str = "
    p = f32[#,3] parameter(0)  ones = f32[#,3] divide(p, p)  x = f32[#,3] multiply(p, ones)  seven = f32[] constant(7)";

/// In `body`, `#` is a bounded size, `$` the same as a plain number, `@` a bounded size three times as large, and `?`
/// the size of a slice of one row, if there is one.
#[track_caller]
fn check(body: &str) {
    let text = |mark: &str, size: usize| {
        let text = format!("{FUNCTIONS}{START}\n{body}").replace('$', &size.to_string());
        let text = text.replace('?', &size.min(1).to_string());
        text.replace('#', &format!("{mark}{size}")).replace('@', &format!("{mark}{}", 3 * size))
    };
    let oracle = Client::new(InterpBackend);
    let cases = [0, 1, 4, BOUND].map(|rows| {
        let values: Vec<_> = (0..rows * 3).map(|at| [3f32, -1.0, 2.0, 1.0, -4.0][at % 5]).collect();
        let input = [Literal::new(&[rows, 3], &values).unwrap()];
        (run(&oracle, &compile(&oracle, &text("", rows)), &input).unwrap(), input)
    });
    on_every_backend(|client| {
        let program = compile(&client, &text("<=", BOUND));
        for (expected, input) in &cases {
            assert_eq!(run(&client, &program, input).unwrap(), *expected, "{body}");
        }
    });
}

#[test]
fn elementwise_ops_cut_static_operands() {
    check(
        "s = f32[$,3] broadcast(seven), dimensions={}  i = f32[$,3] iota(), iota_dimension=0
         low = pred[#,3] compare(x, i), direction=LT  y = f32[#,3] select(low, s, x)  z = u8[#,3,4] bitcast-convert(y)",
    );
    check(
        "n = s32[] get-dimension-size(x), dimensions={0}  m = s32[] get-dimension-size(x), dimensions={1}  r = s32[] add(n, m)",
    );
}

#[test]
fn movement() {
    check("y = f32[2,#,3] broadcast(x), dimensions={1,2}  z = f32[3,2,#] transpose(y), dimensions={2,0,1}");
    check("y = f32[#,2] slice(x), slice={[0:$], [1:3]}  z = f32[#,2] reverse(y), dimensions={1}");
    check("y = f32[#,6] concatenate(x, p), dimensions={1}  z = f32[#,7] pad(y, seven), padding=0_0x1_0");
    check("y = f32[#,3] negate(x)  z = f32[@,3] concatenate(x, y, x), dimensions={0}");
    check("y = f32[1,#,1,3] reshape(x)  z = f32[@] reshape(y)");
    check(
        "i = s32[] constant(1)  y = f32[#,1] dynamic-slice(x, i, i), dynamic_slice_sizes={$,1}
         j = s32[] constant(2)  z = f32[#,3] dynamic-update-slice(x, y, i, j)",
    );
}

#[test]
fn reductions_count_their_start_once() {
    check("y = f32[3] reduce(x, seven), dimensions={0}, to_apply=add");
    check("y = f32[#] reduce(x, seven), dimensions={1}, to_apply=add");
    check("low = f32[] constant(-9)  y = f32[] reduce(x, low), dimensions={0,1}, to_apply=max");
    check("y = (f32[3], f32[3]) reduce(x, x, seven, seven), dimensions={0}, to_apply=both");
    check("y = f32[#,2] reduce-window(x, seven), window={size=1x2}, to_apply=max");
}

#[test]
fn products() {
    check("y = f32[3,3] dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}");
    check("y = f32[#,#] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}");
    check(
        "y = f32[#] dot(x, x), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={1}, rhs_contracting_dims={1}",
    );
    check("k = f32[3,2] iota(), iota_dimension=0  y = f32[#,2] convolution(x, k), dim_labels=bf_io->bf");
}

#[test]
fn sorting() {
    check("y = f32[#,3] sort(x), dimensions={0}, to_apply=less");
    check("y = f32[#,3] sort(x), dimensions={1}, to_apply=less");
    check("y = (f32[#,2], s32[#,2]) topk(x), k=2");
}

#[test]
fn a_bounded_batch_of_indices() {
    let rows = "table = f32[4,3] iota(), iota_dimension=0  first = f32[#,1] slice(x), slice={[0:$], [0:1]}
                rows = s8[#,1] convert(first)";
    check(&format!(
        "{rows}  y = f32[#,3] gather(table, rows), offset_dims={{1}}, collapsed_slice_dims={{0}}, start_index_map={{0}},
           index_vector_dim=1, slice_sizes={{1,3}}"
    ));
    check(&format!(
        "{rows}  y = f32[4,3] scatter(table, rows, x), update_window_dims={{1}}, inserted_window_dims={{0}},
           scatter_dims_to_operand_dims={{0}}, index_vector_dim=1, to_apply=add"
    ));
    check(&format!(
        "{rows}  y = f32[#] gather(x, rows), offset_dims={{}}, collapsed_slice_dims={{1}}, start_index_map={{1}},
           operand_batching_dims={{0}}, start_indices_batching_dims={{0}}, index_vector_dim=1, slice_sizes={{?,1}}"
    ));
}

#[test]
fn calls_loops_and_branches() {
    check("y = f32[#,3] call(x), to_apply=double  z = f32[#,3] while(y), condition=is_small, body=double");
    check(
        "small = pred[] call(x), to_apply=is_small
         y = f32[#,3] conditional(small, x, p), true_computation=double, false_computation=keep
         z = (f32[#,3], f32[]) tuple(y, seven)",
    );
}
