//! Continues a text with a pretrained language model, taking the likeliest token at each step.
//!
//! `cargo run --release --example generate -- "The meaning of life is" --tokens 30`

mod models {
    pub mod gpt2;
    pub mod hub;
}

use std::io::{Write, stdout};
use std::process::ExitCode;

use clap::Parser;
use models::gpt2::Gpt2;
use models::hub::{self, Result};

/// Prints a prompt and its greedy continuation.
#[derive(Parser)]
#[command(name = "generate")]
struct Arguments {
    /// The text to continue
    prompt: String,
    /// How many tokens to add, unless the model ends the text sooner
    #[arg(long, default_value_t = 40)]
    tokens: usize,
    /// A GPT-2 model: a folder, or a name on the Hugging Face hub
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
}

fn generate(arguments: Arguments) -> Result<()> {
    let (config, tokenizer, weights) = hub::load(&arguments.model)?;
    let model = Gpt2::new(config, weights)?;
    let prompt = tokenizer.encode(&*arguments.prompt, false)?;
    let tokens = model.generate(prompt.get_ids(), arguments.tokens)?;

    // A token may end inside a character, so the decoder holds back what is not whole yet.
    let (mut decoder, mut output) = (tokenizer.decode_stream(true), stdout().lock());
    write!(output, "{}", arguments.prompt)?;
    for token in tokens {
        write!(output, "{}", decoder.step(token?)?.unwrap_or_default())?;
        output.flush()?;
    }
    Ok(writeln!(output)?)
}

fn main() -> ExitCode {
    let outcome = generate(Arguments::parse()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
