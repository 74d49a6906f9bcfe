//! `tensorlift check`: runs self-checking programs, several at a time.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{fs, io, thread};

use tensorlift::{Client, CompileOptions, ErrorKind, RunOptions, catch_panic};

use crate::{Outcome, print};

/// As much as the main thread has, so that a program which `run` takes is not too deep for `check`.
const STACK_BYTES: usize = 8 << 20;

/// How many checks held, or why the case failed.
type Verdict = Result<u64, String>;

pub fn check(paths: &[PathBuf], client: &Client, options: &CompileOptions, limits: &RunOptions) -> Outcome {
    let mut cases = Vec::new();
    for path in paths {
        let found = cases.len();
        search(path, &mut cases).map_err(|error| format!("cannot search {}: {error}", path.display()))?;
        if cases.len() == found {
            return Err(format!("there is no .mlir file in {}", path.display()).into());
        }
    }

    let (next_case, (sender, verdicts)) = (AtomicUsize::new(0), mpsc::channel());
    let work = |sender: mpsc::Sender<_>| {
        let numbers = std::iter::repeat_with(|| next_case.fetch_add(1, Ordering::Relaxed));
        let mut taken = numbers.map_while(|number| Some((number, cases.get(number)?)));
        // Sending fails only when reporting has stopped.
        _ = taken.try_for_each(|(number, case)| sender.send((number, judge(case, client, options, limits))));
    };
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, client.threads().min(cases.len())) {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || work(sender))
                .map_err(|error| format!("cannot start a thread: {error}"))?;
        }
        report(&cases, verdicts)
    })
}

/// Whether a file in a folder is checked.
pub fn is_case(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "mlir")
}

/// A file is a case whatever its name. In a folder, each `.mlir` file is.
fn search(path: &Path, cases: &mut Vec<PathBuf>) -> io::Result<()> {
    if !path.is_dir() {
        cases.push(path.to_owned());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        // A link to a folder is not followed, because it could lead back here.
        if entry.file_type()?.is_dir() {
            search(&entry.path(), cases)?;
        } else if is_case(&entry.path()) {
            cases.push(entry.path());
        }
    }
    Ok(())
}

fn judge(case: &Path, client: &Client, options: &CompileOptions, limits: &RunOptions) -> Verdict {
    let run = || {
        let executable = client.compile_file(case, options)?;
        executable.execute_with((), limits).map(|_| executable.checks_held())
    };
    catch_panic(run).map_err(|error| {
        if error.kind() != ErrorKind::CheckFailed {
            return error.to_string();
        }
        let place = error.origin().map(|origin| format!(" at line {}", origin.line)).unwrap_or_default();
        format!("check failed{place}: {}", error.message().trim_start_matches("check failed: "))
    })
}

/// Prints the failures in the order of the cases, each as soon as those before it are known.
fn report(cases: &[PathBuf], verdicts: mpsc::Receiver<(usize, Verdict)>) -> Outcome {
    let (mut passed, mut failed, mut checks, mut early) = (0, 0, 0, BTreeMap::new());
    for (number, verdict) in verdicts {
        early.insert(number, verdict);
        while let Some(verdict) = early.remove(&(passed + failed)) {
            match verdict {
                Ok(held) => (passed, checks) = (passed + 1, checks + held),
                Err(reason) => {
                    print(format_args!("FAIL {}: {}", cases[passed + failed].display(), reason.replace('\n', " ")))?;
                    failed += 1;
                }
            }
        }
    }
    // Standard error comes first, so that the count of cases is the last line even where the two are merged.
    writeln!(io::stderr(), "{checks} checks held in the cases that passed; {failed} of {} cases failed", cases.len())?;
    print(format_args!("{passed} passed, {failed} failed"))?;
    Ok(if failed == 0 { std::process::ExitCode::SUCCESS } else { std::process::ExitCode::FAILURE })
}
