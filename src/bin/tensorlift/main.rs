//! The `tensorlift` command. It holds no semantics: each subcommand is a few calls of the library.

mod bench;
mod check;
mod compile;
#[cfg(unix)]
mod exhaustion;
mod options;
mod outputs;
mod serve;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tensorlift::{Client, CompileOptions, Computation, Inputs, Stage, catch_panic, npz};

use self::options::{Program, Target};

type Outcome = Result<ExitCode, Box<dyn Error + Send + Sync>>;

/// Compiles StableHLO programs to native code, and runs them.
#[derive(Parser)]
#[command(name = "tensorlift", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Runs a program once, and prints or saves its results
    Run {
        #[command(flatten)]
        program: Program,
        /// Saves the results as arr_0, arr_1, ... instead of printing them
        #[arg(long, value_name = "OUT.npz")]
        output: Option<PathBuf>,
    },
    /// Times compiling and running a program, on random inputs unless some are given
    Bench {
        #[command(flatten)]
        program: Program,
        /// How long to keep calling it
        #[arg(long, default_value = "1", value_parser = options::seconds)]
        seconds: Duration,
        /// Prints one JSON object
        #[arg(long)]
        json: bool,
        /// Also times each kernel, in a second executable that is compiled for that
        #[arg(long)]
        kernels: bool,
    },
    /// Runs self-checking programs
    Check {
        /// Programs, or folders to search for .mlir files
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Folds constants while compiling, which leaves less for generated code to do
        #[arg(long)]
        fold: bool,
    },
    /// Runs the JIT against the interpreter, and names the first op that differs
    Compare {
        #[command(flatten)]
        program: Program,
        /// Fixes the random inputs that are drawn when none are given
        #[arg(long, default_value_t = 0, value_name = "N", conflicts_with = "inputs")]
        seed: u64,
    },
    /// Saves a compiled program, as an executable or as an object file with a C header
    Compile(compile::Compile),
    /// Shows or empties the disk cache
    Cache {
        #[command(subcommand)]
        action: compile::CacheAction,
    },
    /// Serves models to a compiler over two named pipes, by the ACPO protocol
    Serve(serve::Serve),
    /// Shows what the compiler makes of a program
    Explain {
        /// A file of StableHLO text, or a saved executable
        program: PathBuf,
        /// What to show
        #[arg(long, value_enum, default_value_t = Stage::Fusions)]
        stage: Stage,
    },
}

impl Command {
    /// The files that it reads, and those that it writes.
    fn files(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        match self {
            Self::Run { program, output } => (program.files(), Vec::from_iter(output.clone())),
            Self::Bench { program, .. } | Self::Compare { program, .. } => (program.files(), Vec::new()),
            Self::Check { paths, .. } => (paths.clone(), Vec::new()),
            Self::Compile(arguments) => arguments.files(),
            Self::Explain { program, .. } => (vec![program.clone()], Vec::new()),
            Self::Cache { .. } | Self::Serve(_) => Default::default(),
        }
    }
}

fn main() -> ExitCode {
    #[cfg(unix)]
    exhaustion::exit_cleanly();
    let Arguments { command, target } = Arguments::parse();
    // A panic is a bug, but callers are still promised status 1. The default hook has said where it was.
    let outcome = catch_panic(|| Ok(traced(command, &target)));
    outcome.unwrap_or_else(|bug| Err(bug.into())).unwrap_or_else(|error| {
        // A reader that has seen enough, as `head` does, needs no message.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            _ = writeln!(io::stderr(), "error: {error}");
        }
        ExitCode::FAILURE
    })
}

/// The trace is written even if the command fails, which is when it may be wanted most.
fn traced(command: Command, target: &Target) -> Outcome {
    let (read, mut written) = command.files();
    written.extend(target.trace.clone());
    outputs::check(&read, &written)?;
    let client = target.client()?;
    let Some(path) = &target.trace else { return dispatch(command, target, &client) };
    client.start_trace();
    let outcome = dispatch(command, target, &client);
    let written = std::fs::write(path, client.finish_trace());
    let status = outcome?;
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(status)
}

fn dispatch(command: Command, target: &Target, client: &Client) -> Outcome {
    match command {
        Command::Run { program, output } => run(&program, target, client, output.as_deref()),
        Command::Bench { program, seconds, json, kernels } => {
            bench::bench(&program, target, client, seconds, json, kernels)
        }
        Command::Check { paths, fold } => check::check(
            &paths,
            client,
            &CompileOptions { fold_constants: fold, ..target.options() },
            &target.run_options(),
        ),
        Command::Compare { program, seed } => {
            let computation = program.read()?;
            let given = program.inputs(computation.signature())?;
            let inputs = given.as_deref().map_or(Inputs::Random { seed }, Inputs::Given);
            target.timeout.map_or(Ok(()), exit_after)?;
            client.compare(&computation, inputs, &target.options())?;
            print("the JIT and the interpreter agree")
        }
        Command::Compile(arguments) => compile::compile(arguments, target, client),
        Command::Cache { action } => compile::cache(action, target),
        Command::Serve(arguments) => serve::serve(arguments, target, client),
        Command::Explain { program, stage } => {
            print(Computation::from_file(program)?.explain(stage, &target.options())?.trim_end())
        }
    }
}

fn run(program: &Program, target: &Target, client: &Client, output: Option<&Path>) -> Outcome {
    let executable = program.compile(client, &target.options())?;
    let inputs = program.inputs(executable.signature())?.unwrap_or_default();
    let results = executable.run_with(&inputs, &target.run_options())?;
    if let Some(path) = output {
        npz::write(path, &results)?;
    } else {
        for (number, result) in results.iter().enumerate() {
            print(format_args!("arr_{number}: {}\n{result}", result.shape()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A comparison is many runs, so its time-out is for the whole of it.
fn exit_after(timeout: Duration) -> io::Result<()> {
    let watch = move || {
        std::thread::sleep(timeout);
        _ = writeln!(io::stderr(), "error: the comparison timed out after {timeout:?}");
        std::process::exit(1)
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// Prints a line. Unlike `println!`, it does not panic when the output is closed or full.
fn print(line: impl std::fmt::Display) -> Outcome {
    let unwritable =
        |error: io::Error| io::Error::new(error.kind(), format!("cannot write to standard output: {error}"));
    writeln!(io::stdout(), "{line}").map_err(unwritable)?;
    Ok(ExitCode::SUCCESS)
}
