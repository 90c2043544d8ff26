//! Times single ops of the tensor API, each as one call of a function. They have the names of their twins in
//! `bench/ops.py`, so that the sweep can set XLA's times beside them:
//!
//! `cargo bench --bench ops > times.txt && python bench/sweep.py --rust times.txt`

mod timing;

use std::time::Duration;

use fastrand::Rng;
use xlift::ElementType::{self, BF16, F32, F64, S32};
use xlift::{ArrayShape, Buffer, Client, Result, Tensor, Window};

/// A function of two arrays of one shape, and as many indices of rows as they have rows.
type Body = for<'g> fn([Tensor<'g>; 3]) -> Vec<Tensor<'g>>;
type Shapes = &'static [&'static [usize]];

const FLOATS: &[ElementType] = &[F32, F64, BF16];
const NUMBERS: &[ElementType] = &[F32, S32, F64, BF16];

const VECTORS: Shapes = &[&[10], &[10_007], &[1_000_003]];
const MATRICES: Shapes = &[&[3, 5], &[37, 129], &[1000, 1003], &[200_000, 3]];
const ROWS: Shapes = &[&[10], &[100_003], &[10_000, 19]];

const OPS: &[(&str, Body, &[ElementType], Shapes)] = &[
    ("add", |[x, y, _]| vec![x + y], NUMBERS, &[&[10], &[10_007], &[1_000_003], &[10_000_019]]),
    ("exp", |[x, ..]| vec![x.exp()], FLOATS, VECTORS),
    ("sigmoid", |[x, ..]| vec![x.sigmoid()], FLOATS, VECTORS),
    ("where", |[x, y, _]| vec![x.gt(y).select(x, y * 2)], NUMBERS, VECTORS),
    ("add_row", |[x, ..]| vec![x + x.slice(0, ..1)], NUMBERS, MATRICES),
    ("to_f16", |[x, ..]| vec![x.cast(ElementType::F16)], &[F32, F64], VECTORS),
    ("sum", |[x, ..]| vec![x.sum(..)], NUMBERS, VECTORS),
    ("sum_0", |[x, ..]| vec![x.sum(0)], NUMBERS, MATRICES),
    ("max_1", |[x, ..]| vec![x.max(1)], NUMBERS, MATRICES),
    ("argmax_1", |[x, ..]| vec![x.argmax(1)], NUMBERS, MATRICES),
    ("softmax_1", |[x, ..]| vec![x.softmax(1)], FLOATS, MATRICES),
    ("cumsum_1", |[x, ..]| vec![x.cumsum(1)], NUMBERS, MATRICES),
    ("transpose", |[x, ..]| vec![x.transpose()], NUMBERS, MATRICES),
    ("flip_1", |[x, ..]| vec![x.flip(1)], NUMBERS, MATRICES),
    ("slice", |[x, ..]| vec![x.slice(0, 1..).slice(1, 1..)], NUMBERS, MATRICES),
    ("concatenate_1", |[x, y, _]| vec![x.graph().concatenate(&[x, y, x], 1)], NUMBERS, MATRICES),
    ("take_0", |[x, _, rows]| vec![x.take(0, rows)], NUMBERS, MATRICES),
    ("max_pool_2_2", |[x, ..]| vec![x.max_pool(2, Window::SAME.with_stride(2))], &[F32], &[&[8, 56, 56, 32]]),
    ("sort", |[x, ..]| vec![x.sort(-1)], NUMBERS, ROWS),
    ("argsort", |[x, ..]| vec![x.argsort(-1)], NUMBERS, ROWS),
    ("top_2", |[x, ..]| x.top_k(2).to_vec(), NUMBERS, ROWS),
    ("matmul", |[x, y, _]| vec![x.matmul(y.transpose())], FLOATS, &[&[8, 8], &[257, 300]]),
];

fn noise(client: &Client, element: ElementType, dims: &[usize], random: &mut Rng) -> Result<Buffer> {
    let scale = if element.is_float() { 6.0 } else { 1e9 };
    let values = (0..dims.iter().product()).map(|_| (random.f64() - 0.5) * scale).collect();
    let [x] = client.function("cast", |_, [x]| [x.cast(element)]).call([&client.buffer_from_vec(dims, values)?])?;
    Ok(x)
}

fn main() -> Result<()> {
    let (client, random) = (Client::cpu()?, &mut Rng::with_seed(0));
    for (first_type, &(name, body, types, shapes)) in OPS.iter().enumerate() {
        let function = client.variadic_function(name, move |_, x| body([x[0], x[1], x[2]]));
        for (&element, &dims) in types.iter().cycle().skip(first_type).zip(shapes) {
            let (x, y) = (noise(&client, element, dims, random)?, noise(&client, element, dims, random)?);
            let rows = (0..dims[0]).map(|_| random.i32(0..dims[0] as i32)).collect();
            let rows = client.buffer_from_vec(&dims[..1], rows)?;
            let time = timing::median(Duration::from_millis(20), || function.call(&[&x, &y, &rows]).map(drop))?;
            println!("{name} {} {time:.2} us", ArrayShape::new(element, dims));
        }
    }
    Ok(())
}
