//! Searches texts by meaning, with a pretrained model's sentence embeddings.
//!
//! `cargo run --release --example embed -- "how do I stop a run?" --file docs/running.md`

mod models {
    pub mod bert;
    pub mod hub;
}

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressIterator;
use models::bert::{Bert, Config};
use models::hub::{self, Result};
use ndarray::Array2;
use tokenizers::{Tokenizer, TruncationParams};

const BATCH: usize = 32;
/// Where `sentence-transformers` cuts a text for all-MiniLM-L6-v2.
const MOST_TOKENS: usize = 256;
const SAMPLES: [&str; 5] = [
    "Knead the dough, let it rise, and put it in a hot oven.",
    "The train to the coast leaves every hour.",
    "A compiler turns source code into machine instructions.",
    "Cats sleep for most of the day.",
    "The central bank raised interest rates again.",
];

/// Prints the texts that are closest in meaning to a query, each with its cosine similarity.
#[derive(Parser)]
#[command(name = "embed")]
struct Arguments {
    /// What to look for
    #[arg(default_value = "How do I bake bread?")]
    query: String,
    /// The texts to search. With none and no file, a few samples
    texts: Vec<String>,
    /// A file whose lines are searched too
    #[arg(long)]
    file: Option<PathBuf>,
    /// How many texts to print
    #[arg(long, default_value_t = 5)]
    top: usize,
    /// Prints the embedding of the query and then of each text instead, as one JSON array a line
    #[arg(long)]
    vectors: bool,
    /// A BERT model with mean pooling: a folder, or a name on the Hugging Face hub
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
}

fn search(arguments: Arguments) -> Result<()> {
    let mut texts = [vec![arguments.query], arguments.texts].concat();
    if let Some(path) = &arguments.file {
        let file = std::fs::read_to_string(path).map_err(|error| hub::unreadable(path, error))?;
        texts
            .extend(file.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty()).map(Into::into));
    } else if texts.len() == 1 && !arguments.vectors {
        texts.extend(SAMPLES.map(Into::into));
    }
    let embeddings = embed(&arguments.model, &texts)?;

    let mut output = stdout().lock();
    if arguments.vectors {
        return embeddings.outer_iter().try_for_each(|row| Ok(writeln!(output, "{:?}", row.to_vec())?));
    }
    // Embeddings have length 1, so their products are cosines.
    let mut ranked: Vec<_> = embeddings.dot(&embeddings.row(0)).into_iter().zip(&texts).skip(1).collect();
    ranked.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    ranked.iter().take(arguments.top).try_for_each(|(score, text)| Ok(writeln!(output, "{score:6.3}  {text}")?))
}

/// One row for each text.
fn embed(model: &str, texts: &[String]) -> Result<Array2<f32>> {
    let (config, mut tokenizer, weights): (Config, Tokenizer, _) = hub::load(model)?;
    let max_length = MOST_TOKENS.min(config.max_position_embeddings);
    tokenizer.with_padding(None).with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
    let encodings = tokenizer.encode_batch(texts.to_vec(), true)?;

    // A batch is padded to its longest text, so texts of like length go together.
    let mut order: Vec<_> = (0..texts.len()).collect();
    order.sort_by_key(|&text| encodings[text].len());
    let mut embeddings = Array2::zeros([texts.len(), config.hidden_size]);
    let model = Bert::new(config, weights)?;
    for batch in order.chunks(BATCH).progress() {
        let rows = model.embed(&Vec::from_iter(batch.iter().map(|&text| encodings[text].get_ids())))?;
        batch.iter().zip(rows.outer_iter()).for_each(|(&text, row)| embeddings.row_mut(text).assign(&row));
    }
    Ok(embeddings)
}

fn main() -> ExitCode {
    let outcome = search(Arguments::parse()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
