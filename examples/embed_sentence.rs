//! Embeds a sentence with MiniLM, as `bench/models_export.py models` saved it, with no Python.

use xlift::{ArrayFile, Client, Program};

fn main() -> xlift::Result<()> {
    let (client, checkpoint) = (Client::cpu()?, ArrayFile::open("models/minilm.safetensors")?);
    let weights = checkpoint.iter().filter(|array| array.name() != "embeddings.position_ids");
    let model = client.model(Program::open("models/minilm.exported")?, weights)?;
    let tokens = client.buffer(&[1, 6], &[101, 1996, 4937, 25126, 1012, 102])?; // "The cat sleeps."
    let results = model.run([&tokens, &client.buffer(&[1, 6], &[1; 6])?])?;
    println!("{:.5?}", &results[0].to_vec::<f32>()?[..4]);
    Ok(())
}
