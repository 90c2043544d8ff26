//! Prints the worst error of each `f32` math function on the CPU, against the evaluator in `f64`.
//!
//! `cargo run --release --example ulp_sweep [STRIDE [FUNCTION]...]` tries one float in `STRIDE`, so 1 tries them all.

use xlift::op::UnaryOp;
use xlift::{Builder, Client, ElementType, Executable, Module, Op, Shape};

const BATCH: usize = 1 << 14;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stride =
        std::env::args().nth(1).map_or(Ok(1009), |text| text.parse::<std::num::NonZero<usize>>().map(usize::from))?;
    let names: Vec<_> = std::env::args().skip(2).collect();
    let functions = || UnaryOp::ALL.iter().copied().filter(|op| op.is_approximate());
    if let Some(name) = names.iter().find(|&name| functions().all(|op| op.name() != name)) {
        return Err(format!("no math function is called `{name}`").into());
    }
    let (cpu, interp) = (Client::named("cpu")?, Client::named("interp")?);
    for op in functions().filter(|op| names.is_empty() || names.iter().any(|name| name == op.name())) {
        let (tested, reference) = (compile(&cpu, op, ElementType::F32)?, compile(&interp, op, ElementType::F64)?);
        let mut floats = (0..=u32::MAX).step_by(stride).map(f32::from_bits).peekable();
        let (mut worst, mut culprit) = (0.0, 0.0);
        while floats.peek().is_some() {
            let batch: Vec<_> = (0..BATCH).map(|_| floats.next().unwrap_or(0.0)).collect();
            let wide: Vec<_> = batch.iter().copied().map(f64::from).collect();
            let actual = tested.run([&cpu.buffer(&[BATCH], &batch)?])?[0].to_vec::<f32>()?;
            let exact = reference.run([&interp.buffer(&[BATCH], &wide)?])?[0].to_vec::<f64>()?;
            for ((x, actual), exact) in batch.into_iter().zip(actual).zip(exact) {
                let error = ulps(actual, exact);
                if error > worst {
                    (worst, culprit) = (error, x);
                }
            }
        }
        println!("{:22} {worst:.2} ULPs at {culprit:e}", op.name());
    }
    Ok(())
}

fn compile(client: &Client, op: UnaryOp, element: ElementType) -> xlift::Result<Executable> {
    let mut builder = Builder::new(op.name());
    let x = builder.parameter(Shape::array(element, &[BATCH]))?;
    let result = builder.add(Op::Unary(op), &[x])?;
    client.compile(&Module::new(builder.finish(result)?))
}

/// The error in last places of the exact result. A wrong sign, NaN or infinity is infinitely wrong.
fn ulps(actual: f32, exact: f64) -> f64 {
    let rounded = exact as f32;
    if !actual.is_finite() || !rounded.is_finite() || actual.is_sign_negative() != exact.is_sign_negative() {
        let is_right = actual.to_bits() == rounded.to_bits() || actual.is_nan() && exact.is_nan();
        return if is_right { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(exact.to_bits() & f64::INFINITY.to_bits()).max(f32::MIN_POSITIVE.into());
    (f64::from(actual) - exact).abs() / (binade * f64::from(f32::EPSILON))
}
