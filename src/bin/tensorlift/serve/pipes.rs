//! Makes, opens and deletes the two named pipes. It deletes only those that it made, and replaces nothing.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, mem, ptr, thread};

use super::Fallible;

/// A device's number and an inode's.
type Identity = (u64, u64);

/// The pipes that this process made, and has yet to delete.
static MADE: Mutex<Vec<(PathBuf, Identity)>> = Mutex::new(Vec::new());

/// Waits for a client, and gives `serve` the pipe of its commands and that of the replies.
pub fn connect(commands: &Path, replies: &Path, serve: impl FnOnce(File, File) -> io::Result<()>) -> Fallible<()> {
    delete_on_signals()?;
    let attempt = || -> Fallible<()> {
        // A client opens the replies first. Both must be there by the time that succeeds, or its `fopen` would make
        // a regular file for the commands.
        if make(replies)? == make(commands)? {
            return Err(format!("{} cannot be both pipes", commands.display()).into());
        }
        let replies = open(replies, OpenOptions::new().write(true))?;
        Ok(serve(open(commands, OpenOptions::new().read(true))?, replies)?)
    };
    let outcome = attempt();
    drop(delete_made());
    outcome
}

/// A pipe that is there already is used, and is left for whoever made it.
fn make(path: &Path) -> Fallible<Identity> {
    let (name, mut made) = (CString::new(path.as_os_str().as_bytes())?, made());
    // SAFETY: the name is a C string. The pipe is the owner's alone, because a command can load machine code.
    let error = (unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0).then(io::Error::last_os_error);
    let cannot = |reason: &dyn std::fmt::Display| format!("cannot make the pipe {}: {reason}", path.display());
    if let Some(error) = error.as_ref().filter(|error| error.kind() != io::ErrorKind::AlreadyExists) {
        return Err(cannot(error).into());
    }
    let identity = pipe_identity(fs::metadata(path)).ok_or_else(|| cannot(&"something that is not a pipe is there"))?;
    made.extend(error.is_none().then(|| (path.to_owned(), identity)));
    Ok(identity)
}

fn open(path: &Path, options: &OpenOptions) -> Fallible<File> {
    let file = options.open(path).map_err(|error| format!("cannot open {}: {error}", path.display()))?;
    pipe_identity(file.metadata()).ok_or_else(|| format!("{} is no longer a pipe", path.display()))?;
    Ok(file)
}

fn pipe_identity(metadata: io::Result<Metadata>) -> Option<Identity> {
    metadata.ok().filter(|metadata| metadata.file_type().is_fifo()).map(|metadata| (metadata.dev(), metadata.ino()))
}

fn made() -> MutexGuard<'static, Vec<(PathBuf, Identity)>> {
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No pipe is made while the result is held.
fn delete_made() -> impl Sized {
    let mut made = made();
    for (path, identity) in made.drain(..) {
        if pipe_identity(fs::symlink_metadata(&path)) == Some(identity) {
            _ = fs::remove_file(path);
        }
    }
    made
}

/// An interrupted build would otherwise leave two pipes behind for each compiler. Call it before other threads start.
fn delete_on_signals() -> io::Result<()> {
    // SAFETY: all zeros are valid for both structures, and each call is given pointers to them or null where it may be.
    let signals = unsafe {
        let (mut signals, mut action): (libc::sigset_t, libc::sigaction) = mem::zeroed();
        libc::sigemptyset(&mut signals);
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // One that is ignored, as under `nohup`, stays so.
            if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction != libc::SIG_IGN {
                libc::sigaddset(&mut signals, signal);
            }
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
        signals
    };
    // SAFETY: the set was initialised above.
    let wait = move || unsafe {
        let mut signal = 0;
        libc::sigwait(&signals, &mut signal);
        let _none_are_made = delete_made();
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
        libc::raise(signal);
    };
    thread::Builder::new().name("tensorlift-signals".into()).spawn(wait).map(drop)
}
