//! Finds a pretrained model's files, in a folder or on the Hugging Face hub.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};
use serde::de::DeserializeOwned;
use tensorlift::Weights;
use tokenizers::Tokenizer;

/// The tokenizer's errors are of this type, and any other converts to it.
pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// The configuration, the tokenizer and the weights of `model`, which is a folder or a name on the hub.
pub fn load<Config: DeserializeOwned>(model: &str) -> Result<(Config, Tokenizer, Weights)> {
    let (config, tokenizer) = (json(model, "config.json")?, json(model, "tokenizer.json")?);
    Ok((config, tokenizer, Weights::open(find(model, "model.safetensors")?)?))
}

fn json<T: DeserializeOwned>(model: &str, file: &str) -> Result<T> {
    let path = find(model, file)?;
    let text = fs::read_to_string(&path).map_err(|error| unreadable(&path, error))?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unreadable(&path, error))?)
}

/// The message for a file that is missing, or is not what it should be.
pub fn unreadable(path: &Path, error: impl std::fmt::Display) -> String {
    format!("cannot read {}: {error}", path.display())
}

fn find(model: &str, file: &str) -> Result<PathBuf> {
    let path = Path::new(model);
    if path.exists() || path.is_absolute() || model.starts_with('.') {
        return Ok(path.join(file));
    }
    download(model, file)
}

/// The file in the hub's cache. If it is not there yet, it is downloaded, with a progress bar.
fn download(model: &str, file: &str) -> Result<PathBuf> {
    ApiBuilder::from_env().build()?.model(model.into()).get(file).map_err(|error| {
        if let ApiError::LockAcquisition(_) = error {
            return format!("another program is downloading {file} of {model}; run this again when it ends").into();
        }
        // The hub's client keeps what it got of a file, however large, under this extension.
        let blobs = fs::read_dir(Cache::from_env().path().join(Repo::model(model.into()).folder_name()).join("blobs"));
        let blobs = blobs.into_iter().flatten().flatten().map(|entry| entry.path());
        blobs.filter(|path| path.extension() == Some("part".as_ref())).for_each(|path| _ = fs::remove_file(path));
        format!(
            "cannot download {file} of {model}: {error}\nCheck the model's name and the connection, and run this again. \
             Or put config.json, tokenizer.json and model.safetensors in a folder, and pass --model FOLDER."
        )
        .into()
    })
}
