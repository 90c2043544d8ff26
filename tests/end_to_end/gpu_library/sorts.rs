//! Sorts and selections. A tile is 2,048 records on `NVIDIA`, and 256 on `BARE`.

use fastrand::Rng;
use xlift::{ElementType, Literal, Module};

use super::{BARE, NVIDIA, any_bits, check, client, module, run, small_numbers};

/// A sort of arrays of some types along the middle dimension. The comparator's parameters are `a0`, `b0`, `a1`, ...
fn sort(types: &[&str], [outer, length, inner]: [usize; 3], comparator: &str) -> Module {
    let each =
        |text: &dyn Fn(usize, &str) -> String| Vec::from_iter(types.iter().enumerate().map(|(n, ty)| text(n, ty)));
    let scalars =
        each(&|n, ty| format!("a{n} = {ty}[] parameter({})\nb{n} = {ty}[] parameter({})\n", 2 * n, 2 * n + 1));
    let shapes = each(&|_, ty| format!("{ty}[{outer},{length},{inner}]"));
    let parameters = each(&|n, _| format!("x{n} = {} parameter({n})\n", shapes[n])).concat();
    let (shapes, names) = (shapes.join(", "), each(&|n, _| format!("x{n}")).join(", "));
    let result = if types.len() == 1 { shapes } else { format!("({shapes})") };
    let entry = format!("{parameters}y = {result} sort({names}), dimensions={{1}}, is_stable=true, to_apply=before");
    module(&format!("before {{\n{}{comparator}\n}}", scalars.concat()), &entry)
}

const LESS: &str = "less = pred[] compare(a0, b0), direction=LT";
/// An order that no key can be found for.
const BY_DIFFERENCE: &str = "difference = f32[] subtract(a0, b0)
    zero = f32[] constant(0)
    less = pred[] compare(difference, zero), direction=LT";

#[test]
fn stable_around_every_tile_edge() {
    let rng = &mut Rng::with_seed(1);
    for comparator in [LESS, BY_DIFFERENCE] {
        let short = [[1, 2, 1], [300, 3, 1], [5, 8, 3], [2, 9, 70], [3, 255, 1], [1, 256, 2]];
        for sizes in short.into_iter().chain([[2, 257, 2], [1, 512, 1], [1, 513, 1], [1, 1400, 1]]) {
            check("sort", &sort(&["f32", "s32"], sizes, comparator), &[NVIDIA, BARE], |x| small_numbers(x, 40, rng));
        }
        for length in [2048, 2049, 4500] {
            let module = sort(&["f32", "s32"], [1, length, 1], comparator);
            check("sort", &module, &[NVIDIA], |x| small_numbers(x, 500, rng));
        }
    }
}

#[test]
fn keys_and_payloads_of_every_width() {
    let rng = &mut Rng::with_seed(2);
    let total = "greater = pred[] compare(a0, b0), direction=GT, type=TOTALORDER";
    for (types, comparator) in
        [(&["u64"][..], LESS), (&["s8", "f64", "pred", "bf16", "u16"], LESS), (&["f16", "u8"], total)]
    {
        for sizes in [[3, 20, 2], [1, 600, 1]] {
            check("sort", &sort(types, sizes, comparator), &[BARE], |x| any_bits(x, rng));
        }
    }
}

#[test]
fn the_greatest_key_is_not_taken_for_padding() {
    let rng = &mut Rng::with_seed(3);
    for length in [5, 700] {
        check("sort", &sort(&["u32", "s32"], [2, length, 1], LESS), &[BARE], |x| small_numbers(x, 1, rng));
    }
}

#[test]
fn several_keys_even_too_many_to_carry() {
    let rng = &mut Rng::with_seed(4);
    for count in [2, 3] {
        let mut comparator = format!("before{0} = pred[] compare(a{0}, b{0}), direction=LT\n", count - 1);
        for n in (0..count - 1).rev() {
            comparator += &format!(
                "less{n} = pred[] compare(a{n}, b{n}), direction=LT
                 tie{n} = pred[] compare(a{n}, b{n}), direction=EQ
                 broken{n} = pred[] and(tie{n}, before{})
                 before{n} = pred[] or(less{n}, broken{n})\n",
                n + 1
            );
        }
        for sizes in [[4, 30, 1], [2, 600, 1]] {
            let module = sort(&["s64", "u64", "s64", "f32"], sizes, &comparator);
            check("sort", &module, &[BARE], |x| small_numbers(x, 2, rng));
        }
    }
}

#[test]
fn an_inconsistent_comparator_still_permutes() {
    let scrambled = "product = s32[] multiply(a0, b0)
        bits = s32[] popcnt(product)
        sum = s32[] add(bits, a0)
        one = s32[] constant(1)
        odd = s32[] and(sum, one)
        before = pred[] compare(odd, one), direction=EQ";
    for comparator in [scrambled, "always = pred[] constant(true)"] {
        for length in [7, 256, 1900] {
            let numbers = Vec::from_iter(0..length as i32);
            let input = Literal::new(&[1, length, 1], &numbers).unwrap();
            let results = run(&client(BARE), &sort(&["s32"], [1, length, 1], comparator), &[input]);
            let mut result = results[0].as_slice::<i32>().unwrap().to_vec();
            result.sort_unstable();
            assert_eq!(result, numbers);
        }
    }
}

fn top_k(element: ElementType, [rows, length, k]: [usize; 3]) -> Module {
    let result = format!("({element}[{rows},{k}], s32[{rows},{k}])");
    module("", &format!("x = {element}[{rows},{length}] parameter(0)\ny = {result} topk(x), k={k}, largest=true"))
}

#[test]
fn top_k_of_every_type_in_total_order() {
    use ElementType::*;
    let rng = &mut Rng::with_seed(5);
    for element in [Pred, S8, U8, S16, U16, S32, U32, S64, U64, F8E5M2, F16, BF16, F32, F64] {
        check("sort", &top_k(element, [3, 50, 50]), &[NVIDIA], |x| any_bits(x, rng));
        check("top_k_groups", &top_k(element, [2, 301, 5]), &[NVIDIA], |x| any_bits(x, rng));
    }
}

#[test]
fn top_k_breaks_ties_by_position() {
    let rng = &mut Rng::with_seed(6);
    let sizes = [[70, 5, 1], [2, 256, 3], [3, 257, 1], [2, 257, 16], [1, 600, 599], [2, 4099, 1], [2, 5001, 70]];
    for (sizes, limit) in sizes.into_iter().flat_map(|sizes| [0, 3, 1000].map(|limit| (sizes, limit))) {
        check("sort", &top_k(ElementType::F32, sizes), &[NVIDIA, BARE], |x| small_numbers(x, limit, rng));
    }
}
