//! Continues a text with GPT-2.

mod int4;
mod model;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use std::{fs, thread};

use clap::Parser;
use model::{Config, Model};
use serde_json::{Value, json};
use tokenizers::{DecodeOptions, EncodeOptions};
use xlift::{ArrayFile, Client};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Continues a text with GPT-2, on xlift.
#[derive(Parser)]
struct Options {
    /// The text to continue
    prompt: String,
    /// A model on the Hugging Face hub, or a folder with its config.json, tokenizer.json and model.safetensors
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// The most tokens to add
    #[arg(long, default_value = "64")]
    tokens: NonZero<usize>,
    /// Pack the matrices into four bits an element
    #[arg(long)]
    int4: bool,
    /// How freely to sample; 0 takes the likeliest token
    #[arg(long, default_value_t = 0.0, value_parser = temperature)]
    temperature: f32,
    /// The seed for sampling
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// cpu, interp, cuda or opencl
    #[arg(long, default_value = "cpu")]
    backend: String,
    /// Print the new tokens' numbers and the timings as JSON, in place of the text
    #[arg(long)]
    json: bool,
}

fn temperature(text: &str) -> Result<f32> {
    Ok(Some(text.parse()?).filter(|number: &f32| *number >= 0.0).ok_or("it must be 0 or more")?)
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let client = Client::named(&options.backend)?;
    let config = open(&options.model, "config.json", read_config)?;
    let tokenizer = open(&options.model, "tokenizer.json", |path| tokenizers::from_file(path))?;
    let checkpoint = ArrayFile::open(find(&options.model, "model.safetensors")?)?;
    let mut model = Model::new(&client, config, |name| {
        checkpoint.get(&format!("transformer.{name}")).or_else(|_| checkpoint.get(name))?.load(&client)
    })?;
    if options.int4 {
        model.quantize()?;
    }
    let mut prompt = tokenizer.encode(&*options.prompt, &EncodeOptions::default()).wait()?[0].ids().to_vec();
    if prompt.is_empty() {
        prompt.push(config.eos_token_id as u32);
    }
    let generate = model.generator(prompt.len().saturating_add(options.tokens.get()), options.temperature)?;
    let mut random = fastrand::Rng::with_seed(options.seed);
    let draws: Vec<_> = (0..options.tokens.get()).map(|_| random.f32()).collect();

    let mut out: Box<dyn Write> = if options.json { Box::new(io::sink()) } else { Box::new(io::stdout()) };
    let mut text = tokenizer.decode_stream(prompt.clone(), DecodeOptions::default());
    let (outfeed, start, mut tokens, mut times) = (client.outfeed(), Instant::now(), Vec::new(), Vec::new());
    thread::scope(|scope| -> Result<()> {
        let run = scope.spawn(|| {
            let outcome = generate(&prompt.iter().map(|&token| token as i32).collect::<Vec<_>>(), &draws);
            outfeed.close();
            outcome
        });
        let mut print = || -> Result<()> {
            write!(out, "{}", options.prompt)?;
            while let Ok(item) = outfeed.pop() {
                let token = item[0].as_slice::<i32>()?[0] as u32;
                times.push(start.elapsed().as_secs_f64());
                tokens.push(token);
                write!(out, "{}", text.step(&[token])?.unwrap_or_default())?;
                out.flush()?;
            }
            Ok(writeln!(out)?)
        };
        // If nobody reads, this stops the run at its next token.
        print().inspect_err(|_| outfeed.close())?;
        Ok(run.join().expect("a run does not panic")?)
    })?;

    let (first, count) = (times[0], times.len());
    let rate = (count > 1).then(|| (count - 1) as f64 / (times[count - 1] - first));
    if options.json {
        println!("{}", json!({"tokens": tokens, "first_token_seconds": first, "tokens_per_second": rate}));
    } else if let Some(rate) = rate {
        eprintln!("[first token in {:.0} ms, compiling included; then {rate:.0} tokens/s]", first * 1e3);
    }
    Ok(())
}

/// Refuses the variants of GPT-2 that compute something else from the same weights.
fn read_config(path: &Path) -> Result<Config> {
    let settings: Value = serde_json::from_slice(&fs::read(path)?)?;
    let usual = json!({
        "model_type": "gpt2",
        "activation_function": "gelu_new",
        "scale_attn_weights": true,
        "scale_attn_by_inverse_layer_idx": false,
        "tie_word_embeddings": true,
    });
    for (key, usual) in usual.as_object().into_iter().flatten() {
        if let Some(other) = settings.get(key).filter(|&value| value != usual) {
            return Err(format!("`{key}` is {other}, and only {usual} is supported").into());
        }
    }
    Ok(serde_json::from_value(settings)?)
}

fn open<T>(model: &str, file: &str, read: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let path = find(model, file)?;
    Ok(read(&path).map_err(|error| format!("{}: {error}", path.display()))?)
}

/// A file of the model's folder, or else of its copy in the hub's cache.
fn find(model: &str, file: &str) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        return Ok(Path::new(model).join(file));
    }
    let (owner, name) = hf_hub::split_id(model);
    let path = hf_hub::HFClientSync::new()?.model(owner, name).download_file().filename(file).send();
    Ok(path.map_err(|error| format!("{model} is not a folder, and the hub did not give its {file}: {error}"))?)
}
