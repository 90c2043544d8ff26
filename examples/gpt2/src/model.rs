//! GPT-2 as one compiled program: it reads a prompt, and then loops, sending each new token to the outfeed.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use xlift::ElementType::{F32, S32};
use xlift::{Buffer, Client, Error, Graph, Result, Tensor, Variable};

use super::int4::{dequantize, quantize};

/// The names of the matrices in each layer.
const MATRICES: [&str; 4] = ["attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj"];
/// The positions of the cache that attention reads at a time.
const BLOCK: usize = 64;

/// What the weights' shapes do not say, under the names that `config.json` has.
#[derive(Clone, Copy, serde::Deserialize)]
pub struct Config {
    pub n_layer: usize,
    pub n_head: usize,
    pub n_embd: usize,
    pub n_positions: usize,
    pub layer_norm_epsilon: f32,
    pub eos_token_id: i32,
}

pub struct Model {
    client: Client,
    config: Config,
    weights: BTreeMap<String, Buffer>,
}

impl Model {
    /// Asks `load` for each weight, by its name in the checkpoint less `transformer.`.
    pub fn new(client: &Client, config: Config, mut load: impl FnMut(&str) -> Result<Buffer>) -> Result<Self> {
        if config.n_head == 0 || !config.n_embd.is_multiple_of(config.n_head) {
            return Err(Error::InvalidArgument(format!(
                "{} heads cannot share {} features",
                config.n_head, config.n_embd
            )));
        }
        let parts = || ["ln_1", "ln_2"].into_iter().chain(MATRICES);
        let layers = (0..config.n_layer).flat_map(|layer| parts().map(move |part| format!("h.{layer}.{part}")));
        let affine = layers.chain(["ln_f".into()]).flat_map(|name| [format!("{name}.weight"), format!("{name}.bias")]);
        let names = affine.chain(["wte.weight".into(), "wpe.weight".into()]);
        let weights = names.map(|name| load(&name).map(|weight| (name, weight))).collect::<Result<_>>()?;
        Ok(Self { client: client.clone(), config, weights })
    }

    /// Packs every matrix that is read whole for each token into four bits an element.
    pub fn quantize(&mut self) -> Result<()> {
        let pack = self.client.function("pack", |_, [matrix]| quantize(matrix.cast(F32), 0));
        for name in (0..self.config.n_layer).flat_map(|layer| MATRICES.map(|matrix| format!("h.{layer}.{matrix}"))) {
            let [integers, scales] = pack.call([&self.weights[&format!("{name}.weight")]])?;
            self.weights.extend([(format!("{name}.weight"), integers), (format!("{name}.scales"), scales)]);
        }
        // The embeddings have a large part in common, which adds the same to every logit, and features of very
        // different sizes. Left in, those would take up most of the four bits.
        let pack_head = self.client.function("pack_head", |_, [embeddings]| {
            let centred = embeddings.cast(F32) - embeddings.cast(F32).mean(0);
            let spread = centred.square().mean(0).sqrt().maximum(f32::MIN_POSITIVE);
            let [integers, scales] = quantize(centred / spread, 1);
            [integers, scales, spread]
        });
        let head = pack_head.call([&self.weights["wte.weight"]])?;
        self.weights.extend(["head.weight", "head.scales", "head.spread"].map(String::from).into_iter().zip(head));
        Ok(())
    }

    /// A function that continues a prompt by one token for each of `draws`, which are uniform in `[0, 1)`, or until the
    /// text ends. At a temperature of zero it takes the likeliest token. The caller must empty the outfeed meanwhile.
    pub fn generator(&self, capacity: usize, temperature: f32) -> Result<impl Fn(&[i32], &[f32]) -> Result<()> + Sync> {
        let Config { n_layer, n_head, n_embd, n_positions, eos_token_id, .. } = self.config;
        if capacity > n_positions {
            return Err(Error::InvalidArgument(format!("{capacity} tokens exceed the model's limit of {n_positions}")));
        }
        let dims = [capacity.next_multiple_of(BLOCK), n_head, n_embd / n_head];
        let zeros = self.client.function("zeros", |graph, []| [graph.zeros(F32, &dims)]);
        let store = || {
            let (variable, [zeros]) = (self.client.variable("", F32, &dims)?, zeros.call([])?);
            variable.assign(zeros).map(|()| variable)
        };
        let cache = (0..n_layer).map(|_| Ok([store()?, store()?])).collect::<Result<Vec<_>>>()?;

        let generate = self.client.variadic_function("generate", move |graph, arguments| {
            let (prompt, draws) = (arguments[0], arguments[1]);
            let weights = self.weights.keys().map(String::as_str).zip(arguments[2..].iter().copied()).collect();
            let network = Network { graph, config: self.config, weights, cache: &cache };
            let next = |tokens, first_position, number| {
                let logits = network.last_logits(tokens, first_position);
                let token = sample(logits, temperature, draws.take(0, number));
                graph.outfeed(&[token]);
                token
            };
            let (zero, one) = (graph.scalar(0), graph.scalar(1));
            let _ = graph.while_loop(
                [next(prompt, zero, zero), one],
                |[token, count]| token.ne(eos_token_id) & count.lt(draws.dim(0)),
                |[token, count]| [next(token.expand(0), count + prompt.dim(0) - 1, count), count + 1],
            );
            Vec::new()
        });
        Ok(move |prompt: &[i32], draws: &[f32]| {
            let inputs = [self.client.buffer(&[prompt.len()], prompt)?, self.client.buffer(&[draws.len()], draws)?];
            generate.call(&inputs.iter().chain(self.weights.values()).collect::<Vec<_>>()).map(drop)
        })
    }
}

/// The first token at which the running sum of the probabilities passes `draw`.
fn sample<'g>(logits: Tensor<'g>, temperature: f32, draw: Tensor<'g>) -> Tensor<'g> {
    if temperature == 0.0 {
        return logits.argmax(0);
    }
    let sums = ((logits - logits.max(0)) / temperature).exp().cumsum(0);
    sums.gt(draw * sums.max(0)).argmax(0)
}

/// The model within a graph.
struct Network<'g, 'm> {
    graph: &'g Graph,
    config: Config,
    weights: BTreeMap<&'m str, Tensor<'g>>,
    /// The keys and values of each layer, by position.
    cache: &'m [[Variable; 2]],
}

impl<'g> Network<'g, '_> {
    /// The scores of what follows these tokens, which go into the cache from this position on.
    fn last_logits(&self, tokens: Tensor<'g>, first_position: Tensor<'g>) -> Tensor<'g> {
        let positions = first_position + self.graph.arange(S32, tokens.dim(0));
        let mut x = self.part("wte", "weight").take(0, tokens) + self.part("wpe", "weight").take(0, positions);
        for (layer, cache) in self.cache.iter().enumerate() {
            let name = |part| format!("h.{layer}.{part}");
            let projections = self.linear(&name("attn.c_attn"), self.normalize(&name("ln_1"), x));
            x = x + self.linear(&name("attn.c_proj"), self.attend(projections, positions, cache));
            let hidden = self.linear(&name("mlp.c_fc"), self.normalize(&name("ln_2"), x));
            x = x + self.linear(&name("mlp.c_proj"), gelu(hidden));
        }
        let last = self.normalize("ln_f", x.slice(0, x.dim(0) - 1..)).squeeze(0);
        match self.weights.get("head.spread") {
            Some(&spread) => self.matrix("head", 1).matmul(last * spread),
            None => self.part("wte", "weight").matmul(last),
        }
    }

    /// Adds the keys and values to the cache, and attends to as many of its blocks as are in use.
    fn attend(&self, projections: Tensor<'g>, positions: Tensor<'g>, cache: &[Variable; 2]) -> Tensor<'g> {
        let (graph, count, Config { n_head, n_embd, .. }) = (self.graph, positions.dim(0), self.config);
        let parts = projections.reshape(&[count, 3 * n_head, n_embd / n_head]).split(1, 3);
        let cache = cache.each_ref().map(|store| graph.variable(store));
        cache.iter().zip(&parts[1..]).for_each(|(store, &new)| store.scatter_update(positions, new));
        let by_head = |x: Tensor<'g>| x.permute(&[1, 0, 2]);
        let queries = by_head(parts[0]) / ((n_embd / n_head) as f32).sqrt();

        // A softmax that is taken in parts: what is summed so far shrinks whenever a higher score turns up.
        let zeros = graph.zeros(F32, &[n_head, count, 1]);
        let start = [zeros.full_like(f32::NEG_INFINITY), zeros, queries.full_like(0)];
        let [_, total, mixed] = graph.repeat(positions.max(0) / BLOCK + 1, start, |block, [earlier, total, mixed]| {
            let [keys, values] = cache.map(|store| by_head(store.read().slice_at(0, block * BLOCK, BLOCK)));
            let is_visible = (graph.arange(S32, BLOCK) + block * BLOCK).le(positions.expand(1));
            let scores = is_visible.select(queries.matmul(keys.transpose()), f32::NEG_INFINITY);
            let highest = earlier.maximum(scores.max(-1).expand(-1));
            let (shares, kept) = ((scores - highest).exp(), (earlier - highest).exp());
            [highest, total * kept + shares.sum(-1).expand(-1), mixed * kept + shares.matmul(values)]
        });
        by_head(mixed / total).reshape(&[count, n_embd])
    }

    fn normalize(&self, name: &str, x: Tensor<'g>) -> Tensor<'g> {
        let centred = x - x.mean(-1).expand(-1);
        let scale = (centred.square().mean(-1).expand(-1) + self.config.layer_norm_epsilon).rsqrt();
        centred * scale * self.part(name, "weight") + self.part(name, "bias")
    }

    fn linear(&self, name: &str, x: Tensor<'g>) -> Tensor<'g> {
        x.matmul(self.matrix(name, 0)) + self.part(name, "bias")
    }

    fn matrix(&self, name: &str, summed_axis: isize) -> Tensor<'g> {
        match self.weights.get(&*format!("{name}.scales")) {
            Some(&scales) => dequantize([self.weights[&*format!("{name}.weight")], scales], summed_axis),
            None => self.part(name, "weight"),
        }
    }

    fn part(&self, name: &str, part: &str) -> Tensor<'g> {
        self.weights[&*format!("{name}.{part}")].cast(F32)
    }
}

fn gelu(x: Tensor<'_>) -> Tensor<'_> {
    x * 0.5 * (((x + x * x * x * 0.044715) * (2.0 / PI).sqrt()).tanh() + 1.0)
}
