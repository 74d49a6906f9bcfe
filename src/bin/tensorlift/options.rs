//! The arguments that several subcommands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorlift::{
    Backend, Client, ClientOptions, CompileOptions, Computation, DiskCache, Executable, Feed, Isa, Result, RunOptions,
    Signature, Tensor,
};

const BACKENDS: &[(&str, Backend)] = &[("jit", Backend::Jit), ("interpreter", Backend::Interpreter)];
const ISAS: &[(&str, Isa)] = &[("native", Isa::Native), ("avx2", Isa::Avx2), ("portable", Isa::Portable)];

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Target {
    /// What runs the program
    #[arg(long, global = true, default_value = "jit", value_parser = one_of(BACKENDS))]
    backend: Backend,
    /// The instructions that generated code may use; portable is Cranelift alone
    #[arg(long, global = true, default_value = "native", value_parser = one_of(ISAS))]
    isa: Isa,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Keeps compiled programs in this folder [default: TENSORLIFT_CACHE_DIR, or else no disk cache]
    #[arg(long, global = true, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// The most that the disk cache may hold [default: 1 GiB]
    #[arg(long, global = true, value_name = "BYTES")]
    cache_limit: Option<u64>,
    /// How many replicas run at once, all on the same inputs; the first one's results are kept
    #[arg(long, global = true, value_name = "N", default_value = "1")]
    replicas: NonZeroUsize,
    /// Fails a run that is still looping or waiting after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Writes a Chrome trace of compile stages, runs and kernels, for Perfetto
    #[arg(long, global = true, value_name = "TRACE.json")]
    pub trace: Option<PathBuf>,
}

impl Target {
    /// Nothing serves the feeds, so no run may wait for them: infeeds are closed, and outfeeds take everything.
    pub fn client(&self) -> Result<Client> {
        let client = Client::with_options(&ClientOptions {
            threads: self.threads(),
            disk_cache: self.disk_cache(),
            replicas: self.replicas.into(),
            feed_bytes: usize::MAX,
            ..ClientOptions::default()
        })?;
        client.local_replicas().try_for_each(|replica| client.infeed(replica).map(Feed::close))?;
        Ok(client)
    }

    pub fn threads(&self) -> Option<usize> {
        self.threads.map(usize::from)
    }

    pub fn disk_cache(&self) -> Option<DiskCache> {
        let from_environment = || std::env::var_os("TENSORLIFT_CACHE_DIR").filter(|folder| !folder.is_empty());
        let mut cache = DiskCache::new(self.cache_dir.clone().or_else(|| from_environment().map(PathBuf::from))?);
        cache.limit.bytes = self.cache_limit.unwrap_or(cache.limit.bytes);
        Some(cache)
    }

    pub fn options(&self) -> CompileOptions {
        CompileOptions {
            backend: self.backend,
            isa: self.isa,
            profile: self.trace.is_some(),
            ..CompileOptions::default()
        }
    }

    pub fn run_options(&self) -> RunOptions {
        RunOptions { timeout: self.timeout, ..RunOptions::default() }
    }
}

#[derive(clap::Args)]
pub struct Program {
    /// A saved executable, or a file of StableHLO text whose entry is @main or its only function
    #[arg(value_name = "PROGRAM")]
    pub path: PathBuf,
    /// The arguments, in order or by name: an .npz, .npy or .safetensors file. It may be repeated
    #[arg(long, value_name = "IN.npz")]
    inputs: Vec<PathBuf>,
}

impl Program {
    pub fn files(&self) -> Vec<PathBuf> {
        self.inputs.iter().chain([&self.path]).cloned().collect()
    }

    pub fn read(&self) -> Result<Computation> {
        Computation::from_file(&self.path)
    }

    pub fn compile(&self, client: &Client, options: &CompileOptions) -> Result<Executable> {
        client.compile_file(&self.path, options)
    }

    pub fn inputs(&self, signature: &Signature) -> Result<Option<Vec<Tensor>>> {
        (!self.inputs.is_empty()).then(|| signature.read_inputs(&self.inputs)).transpose()
    }
}

fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let chosen = |name: String| choices.iter().find(|choice| choice.0 == name).expect("the name is a choice").1;
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(chosen)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, 0 or more")
}
