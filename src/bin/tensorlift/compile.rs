//! `tensorlift compile` and `tensorlift cache`: code that outlives the process.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use tensorlift::{Client, Computation, ObjectOptions};

use crate::{Arguments, Outcome, Target, print};

#[derive(clap::Args)]
pub struct Compile {
    /// A file of StableHLO text, or a saved executable
    program: PathBuf,
    /// The file to write. An object's header goes beside it, and its function is named after it
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Executable)]
    emit: Emit,
    /// Any processor of this kind, such as aarch64-unknown-linux-gnu [default: this very processor]
    #[arg(long = "target", value_name = "TRIPLE")]
    triple: Option<String>,
}

impl Compile {
    /// The files that it reads, and those that it writes.
    pub fn files(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let header = matches!(self.emit, Emit::Object).then(|| self.output.with_extension("h"));
        (vec![self.program.clone()], [self.output.clone()].into_iter().chain(header).collect())
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// A saved executable, which every other command takes as its program
    Executable,
    /// An object file and its C header. It runs on one thread, unless --threads is given
    Object,
}

#[derive(Clone, Copy, clap::Subcommand)]
pub enum CacheAction {
    /// Shows what the cache holds
    Info,
    /// Deletes its entries, and nothing else in its folder
    Clear,
}

pub fn compile(Compile { program, output, emit, triple }: Compile, target: &Target, client: &Client) -> Outcome {
    let (computation, options) = (Computation::from_file(program)?, target.options());
    match emit {
        Emit::Executable => client.save_for(&computation, &options, triple.as_deref())?.write(output)?,
        Emit::Object => {
            let name = output.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let object = ObjectOptions { name, target: triple, threads: target.threads().unwrap_or(1) };
            computation.compile_object(&options, &object)?.write(output)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn cache(action: CacheAction, target: &Target) -> Outcome {
    let Some(cache) = target.disk_cache() else {
        let message = "there is no disk cache: give --cache-dir, or set TENSORLIFT_CACHE_DIR";
        Arguments::command().error(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
    };
    match action {
        CacheAction::Info => {
            let (folder, size, limit) = (cache.folder.display(), cache.size()?, cache.limit);
            print(format_args!(
                "folder   {folder}\nentries  {} (at most {})\nbytes    {} (at most {})",
                size.entries, limit.entries, size.bytes, limit.bytes
            ))
        }
        CacheAction::Clear => {
            let size = cache.clear()?;
            print(format_args!("deleted {} entries, {} bytes", size.entries, size.bytes))
        }
    }
}
