//! Each test optimises a program, and checks that the result is canonical and means the same to the evaluator.

mod choice;
mod complex;
mod complex_functions;
mod control;
mod elementwise;
mod expansions;
mod movement;
mod narrow_floats;
mod numerical;
mod placement;
pub(super) mod random;
mod reductions;
mod structure;

use std::cell::RefCell;

use fastrand::Rng;

use super::{PASSES, Target, canonical, run};
use crate::op::CustomCall;
use crate::stablehlo::read_text;
use crate::{ArrayShape, ElementType, Literal, Location, Module, Outside, Result, evaluate};

pub(super) const TARGET: Target = Target {
    fused_product_limit: 4096,
    short_product_limit: usize::MAX,
    product_reads: |stored, multiplied| stored == multiplied && stored.is_float(),
    steady_matrices: 0..0,
    serial_work: 1024,
    parallel_rows: 8,
    cache_bytes: 64 << 10,
    tile_bytes: None,
    recomputes: true,
    claims: |_, _| false,
};

/// Reads a `main` of StableHLO text whose last line returns, with `T<` for `tensor<` and `$` for `stablehlo.`.
fn read(parameters: &str, body: &str) -> Module {
    let (_, results) = body.rsplit_once(" : ").expect("the last line returns");
    let text = format!("module {{ func.func @main({parameters}) -> ({results}) {{ {body} }} }}");
    read_text(&text.replace("T<", "tensor<").replace('$', "stablehlo."), "test.mlir").unwrap()
}

/// Runs the passes that make the canonical form.
pub(super) fn canonicalize(module: &Module) -> Result<Module> {
    canonicalize_for(&TARGET, module)
}

fn canonicalize_for(target: &Target, module: &Module) -> Result<Module> {
    let last = PASSES.iter().position(|&(name, _)| name == "tile").unwrap();
    run(&PASSES[..=last], module, target)
}

/// The optimised program, as text.
fn check(parameters: &str, body: &str) -> String {
    format!("{:#}", check_module(&read(parameters, body), special_values))
}

/// The optimised module, once it has been run beside the original on arguments drawn from `values`.
fn check_module(module: &Module, values: impl Fn(ElementType) -> Vec<u64>) -> Module {
    check_for(&TARGET, module, values)
}

fn check_for(target: &Target, module: &Module, values: impl Fn(ElementType) -> Vec<u64>) -> Module {
    let optimized = canonicalize_for(target, module).unwrap_or_else(|error| panic!("{error}\n{module:#}"));
    if let Err(flaw) = canonical::check(&optimized.entry) {
        panic!("{flaw:?}\n{module:#}\n{optimized:#}");
    }
    check_same(module, &optimized, values);
    optimized
}

/// Runs two modules on arguments drawn from `values`.
pub(super) fn check_same(module: &Module, optimized: &Module, values: impl Fn(ElementType) -> Vec<u64>) {
    let elements: usize = module.parameters().iter().map(|shape| shape.elements()).sum();
    let mut rng = Rng::with_seed(0);
    for _ in 0..(4096 / elements.max(1)).clamp(1, 8) {
        let draw = |shape: &ArrayShape| random_array(&mut rng, shape, &values(shape.element));
        let arguments: Vec<_> = module.parameters().into_iter().map(draw).collect();
        assert_same(module, optimized, &arguments);
    }
}

/// Results must match in every bit, except that any NaN is as good as another. So must the calls to the host.
fn assert_same(module: &Module, optimized: &Module, arguments: &[Literal]) {
    let [expected, found] = [module, optimized].map(|module| {
        let host = Host::default();
        let results = evaluate(module, arguments, &host).unwrap();
        let bits = |array: &Literal| {
            let reals = reals(array);
            let element = |position| (!reals.number(position).is_nan()).then(|| reals.bits(position));
            (array.shape().clone(), (0..reals.shape().elements()).map(element).collect::<Vec<_>>())
        };
        (results.iter().map(bits).collect::<Vec<_>>(), host.calls.take(), results)
    });
    assert_eq!(expected.1, found.1, "{module:#}\n{optimized:#}");
    assert_eq!(expected.0.len(), found.0.len());
    for number in 0..expected.0.len() {
        let is_same = expected.0[number] == found.0[number];
        let (expected, found) = (&expected.2[number], &found.2[number]);
        assert!(is_same, "{module:#}\n{optimized:#}\n{arguments:?}\nresult {number}\n{expected:?}\n{found:?}");
    }
}

/// The elements of an array in a row, or the parts of each if they are complex.
fn reals(array: &Literal) -> Literal {
    let element = array.shape().element.real();
    array.reinterpret(&ArrayShape::new(element, &[array.bytes().len() / element.host_bytes()]))
}

/// Records the calls with effects, and answers each with the number that have been made.
#[derive(Default)]
struct Host {
    calls: RefCell<Vec<(String, Vec<Literal>)>>,
}

impl Outside for Host {
    fn call(&self, call: &CustomCall, _: &Location, arguments: &[Literal]) -> Result<Vec<Literal>> {
        let mut calls = self.calls.borrow_mut();
        if call.has_effects {
            calls.push((call.target.clone(), arguments.to_vec()));
        }
        let answer = |shape: &ArrayShape| array(shape, std::iter::repeat(calls.len() as u64));
        Ok(call.result.arrays().into_iter().map(answer).collect())
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// A complex element takes two of `bits`.
fn array(shape: &ArrayShape, bits: impl Iterator<Item = u64>) -> Literal {
    let part = |bits: u64| bits.to_le_bytes().into_iter().take(shape.element.real().host_bytes());
    let bytes: Vec<u8> = bits.flat_map(part).take(shape.elements() * shape.element.host_bytes()).collect();
    Literal::from_bytes(shape.clone(), &bytes).unwrap()
}

fn random_array(rng: &mut Rng, shape: &ArrayShape, values: &[u64]) -> Literal {
    array(shape, std::iter::repeat_with(|| values[rng.usize(..values.len())]))
}

/// The bits of the values at which rules go wrong: NaN, infinities, zeros, subnormals and extremes, of both signs. For
/// a complex type, those of a part.
pub(super) fn special_values(element: ElementType) -> Vec<u64> {
    let Some(format) = element.real().float_format() else {
        let (width, sign) = (element.bits() as u64, 1u64 << (element.bits() - 1));
        return vec![0, 0, 1, 1, 2, 3, 4, width - 1, width, sign - 1, sign, sign + 1, u64::MAX - 1, u64::MAX];
    };
    let smallest_normal = 1 << format.mantissa_bits;
    let largest_power = format.largest() & !(smallest_normal - 1);
    let extremes = [1, smallest_normal / 2, smallest_normal, largest_power, format.largest()];
    let magnitudes = [0.0, 0.1, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN].map(|x| element.real().encode(x));
    let sign = if format.is_signed { format.sign_bit() } else { 0 };
    magnitudes.into_iter().chain(extremes).flat_map(|bits| [bits, bits ^ sign]).collect()
}

/// The bits of -1, 0 and 1, whose sums are exact in any order.
fn small_integers(element: ElementType) -> Vec<u64> {
    let real = element.real();
    [-1, 0, 1].map(|value: i64| if real.is_float() { real.encode(value as f64) } else { value as u64 }).into()
}
