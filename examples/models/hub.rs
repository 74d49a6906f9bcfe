//! Finds a pretrained model's files, in a folder or on the Hugging Face hub.

use std::error::Error;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use hf_hub::api::sync::ApiBuilder;
use hf_hub::{Cache, Repo};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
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
    let (cache, repository) = (Cache::from_env(), Repo::model(model.into()));
    let kept = cache.path().with_file_name("assets").join("tensorlift").join(repository.folder_name()).join(file);
    let path = cache.repo(repository).get(file).unwrap_or(kept);
    if !path.exists() {
        download(model, file, cache.token(), &path).map_err(|error| {
            format!(
                "cannot download {file} of {model}: {error}\nCheck the model's name and the connection, and run this \
                 again. Or put config.json, tokenizer.json and model.safetensors in a folder, and pass --model FOLDER."
            )
        })?;
    }
    Ok(path)
}

/// A plain request, because the hub client's own download needs headers that mirrors leave out, and keeps half files.
fn download(model: &str, file: &str, token: Option<String>, path: &Path) -> Result<()> {
    let agent = ureq::builder().try_proxy_from_env(true).timeout_read(Duration::from_secs(300)).build();
    let mut request = agent.get(&ApiBuilder::from_env().build()?.model(model.into()).url(file));
    if let Some(token) = token {
        request = request.set("Authorization", &format!("Bearer {token}"));
    }
    let response = request.call()?;
    let bar = response.header("Content-Length").and_then(|bytes| bytes.parse().ok());
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    let bar = bar.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_message(file.to_owned());

    let folder = path.parent().expect("the file is in a folder");
    fs::create_dir_all(folder)?;
    // A file with no name goes with the process, even if that is interrupted.
    let mut partial = tempfile::tempfile_in(folder)?;
    io::copy(&mut bar.wrap_read(response.into_reader()), &mut partial)?;
    partial.rewind()?;
    let mut whole = NamedTempFile::new_in(folder)?;
    io::copy(&mut partial, whole.as_file_mut())?;
    whole.as_file().sync_all()?;
    whole.persist(path)?;
    Ok(())
}
