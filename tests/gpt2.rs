//! The model of `examples/gpt2`, with small random weights, beside a plain GPT-2 that has no cache.

mod backends;
#[path = "../examples/gpt2/src/int4.rs"]
mod int4;
#[path = "../examples/gpt2/src/model.rs"]
mod model;

use std::collections::HashMap;
use std::sync::LazyLock;

use backends::on_every_backend;
use model::{Config, Model};
use ndarray::{Array1, Array2, ArrayD, Axis, Ix2, s};
use xlift::{Client, InterpBackend};

const CONFIG: Config =
    Config { n_layer: 2, n_head: 2, n_embd: 32, n_positions: 70, layer_norm_epsilon: 1e-5, eos_token_id: -1 };
const VOCABULARY: usize = 101;
/// The text goes on into a second block of the cache.
static PROMPT: LazyLock<[i32; 61]> = LazyLock::new(|| std::array::from_fn(|n| (n * n % VOCABULARY) as i32));

type Weights = HashMap<String, ArrayD<f32>>;

fn random_model(client: &Client, config: Config) -> (Model, Weights) {
    let (mut random, mut weights, width) = (fastrand::Rng::with_seed(1), Weights::new(), config.n_embd);
    let model = Model::new(client, config, |name| {
        let (layer, part) = name.rsplit_once('.').unwrap();
        let matrix = match layer.splitn(3, '.').last().unwrap() {
            "wte" => vec![VOCABULARY, width],
            "wpe" => vec![config.n_positions, width],
            "attn.c_attn" => vec![width, 3 * width],
            "attn.c_proj" => vec![width, width],
            "mlp.c_fc" => vec![width, 4 * width],
            "mlp.c_proj" => vec![4 * width, width],
            _ => vec![width],
        };
        let dims = if part == "bias" { &matrix[matrix.len() - 1..] } else { &matrix };
        let (middle, range) = if part == "weight" && dims.len() == 1 { (1.0, 1.0) } else { (0.0, 0.5) };
        let array = ArrayD::from_shape_simple_fn(dims, || middle + (random.f32() - 0.5) * range);
        client.from_ndarray(weights.entry(name.to_owned()).or_insert(array))
    });
    (model.unwrap(), weights)
}

fn generate(client: &Client, model: &Model, temperature: f32, draws: &[f32]) -> Vec<i32> {
    model.generator(PROMPT.len() + draws.len(), temperature).unwrap()(&*PROMPT, draws).unwrap();
    let outfeed = client.outfeed();
    (0..outfeed.len()).map(|_| outfeed.pop().unwrap()[0].as_slice().unwrap()[0]).collect()
}

fn softmax(scores: Array1<f32>) -> Array1<f32> {
    let powers = (&scores - scores.fold(f32::MIN, |a, &b| a.max(b))).exp();
    &powers / powers.sum()
}

/// The probability of each token after these.
fn expected(weights: &Weights, tokens: &[i32]) -> Array1<f32> {
    let matrix = |name: &str| weights[&format!("{name}.weight")].view().into_dimensionality::<Ix2>().unwrap();
    let vector = |name: &str, part| weights[&format!("{name}.{part}")].flatten();
    let linear = |name: &str, x: &Array2<f32>| x.dot(&matrix(name)) + vector(name, "bias");
    let normalize = |name: &str, x: &Array2<f32>| {
        let centred = x - x.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
        let deviation = (x.var_axis(Axis(1), 0.0) + CONFIG.layer_norm_epsilon).sqrt().insert_axis(Axis(1));
        centred / deviation * vector(name, "weight") + vector(name, "bias")
    };
    let rows: Vec<_> = tokens.iter().map(|&token| token as usize).collect();
    let mut x = matrix("wte").select(Axis(0), &rows) + matrix("wpe").slice(s![..rows.len(), ..]);
    let (width, head) = (CONFIG.n_embd, CONFIG.n_embd / CONFIG.n_head);
    for layer in 0..CONFIG.n_layer {
        let name = |part| format!("h.{layer}.{part}");
        let all = linear(&name("attn.c_attn"), &normalize(&name("ln_1"), &x));
        let mut mixed = Array2::zeros(x.dim());
        for (row, first) in (0..rows.len()).flat_map(|row| (0..width).step_by(head).map(move |first| (row, first))) {
            let [queries, keys, values] =
                [0, 1, 2].map(|n| n * width + first).map(|at| all.slice(s![..=row, at..at + head]));
            let shares = softmax(keys.dot(&queries.row(row)) / (head as f32).sqrt());
            mixed.slice_mut(s![row, first..first + head]).assign(&shares.dot(&values));
        }
        x += &linear(&name("attn.c_proj"), &mixed);
        let hidden = linear(&name("mlp.c_fc"), &normalize(&name("ln_2"), &x));
        x +=
            &linear(&name("mlp.c_proj"), &hidden.mapv(|h| h / (1.0 + (-1.595_769 * (h + 0.044715 * h.powi(3))).exp())));
    }
    softmax(matrix("wte").dot(&normalize("ln_f", &x).row(rows.len() - 1)))
}

#[test]
fn each_token_is_the_one_that_its_draw_picks() {
    let mut random = fastrand::Rng::with_seed(2);
    let draws = [(); 8].map(|()| random.f32());
    on_every_backend(|client| {
        let (model, weights) = random_model(&client, CONFIG);
        let [sampled, greedy] = [1.0, 0.0].map(|it| [&*PROMPT, &generate(&client, &model, it, &draws)[..]].concat());
        for (end, draw) in (PROMPT.len()..).zip(draws) {
            let (chances, token) = (expected(&weights, &sampled[..end]), sampled[end] as usize);
            let before = chances.slice(s![..token]).sum();
            assert!((before - 1e-4..before + chances[token] + 1e-4).contains(&draw), "token {end} of {sampled:?}");
            let chances = expected(&weights, &greedy[..end]);
            assert!(chances.iter().all(|&other| other <= chances[greedy[end] as usize]), "token {end} of {greedy:?}");
        }
    });
}

#[test]
fn the_text_ends_at_its_end_token() {
    let (client, draws) = (Client::cpu().unwrap(), [0.1, 0.9, 0.5, 0.3, 0.7]);
    let whole = generate(&client, &random_model(&client, CONFIG).0, 1.0, &draws);
    let model = random_model(&client, Config { eos_token_id: whole[2], ..CONFIG }).0;
    assert_eq!(generate(&client, &model, 1.0, &draws), whole[..3]);
    let error = model.generator(71, 0.0).err().unwrap();
    assert_eq!(error.to_string(), "71 tokens exceed the model's limit of 70");
}

#[test]
fn packing_keeps_each_element_within_a_step() {
    let (client, mut random) = (Client::cpu().unwrap(), fastrand::Rng::with_seed(3));
    let matrix: Vec<f32> = (0..64 * 96).map(|_| random.f32() * 2.0 - 1.0).collect();
    for axis in [0, 1] {
        let there_and_back = client.function("f", |_, [x]| [int4::dequantize(int4::quantize(x, axis), axis)]);
        let [back] = there_and_back.call([&client.buffer(&[64, 96], &matrix).unwrap()]).unwrap();
        assert!(back.to_vec::<f32>().unwrap().iter().zip(&matrix).all(|(a, b)| (a - b).abs() < 0.126));
    }
}

#[test]
fn packed_weights_give_the_same_text_on_every_backend() {
    let text = |client: Client| {
        let mut model = random_model(&client, CONFIG).0;
        model.quantize().unwrap();
        generate(&client, &model, 1.0, &[0.1, 0.9, 0.5, 0.3, 0.7, 0.2, 0.8, 0.4])
    };
    let evaluated = text(Client::new(InterpBackend));
    on_every_backend(|client| assert_eq!(text(client), evaluated));
}
