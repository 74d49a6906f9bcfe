//! Checks, before any work is done, that a command's output has somewhere to go and would destroy none of its input.

use std::io;
use std::path::{Path, PathBuf};

use crate::check;

pub fn check(read: &[PathBuf], written: &[PathBuf]) -> Result<(), String> {
    let read: Vec<_> = read.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut earlier = Vec::new();
    // A terminal can be both read and written.
    for path in written.iter().filter(|path| path.is_file() || !path.exists()) {
        let refusal = |reason: &dyn std::fmt::Display| format!("cannot write {}: {reason}", path.display());
        let target = resolved(path).map_err(|error| refusal(&error))?;
        let is_case = |folder: &PathBuf| target.starts_with(folder) && check::is_case(&target);
        if read.contains(&target) || read.iter().any(is_case) {
            return Err(refusal(&"the command reads that file"));
        }
        if earlier.contains(&target) {
            return Err(refusal(&"another of the command's outputs has that name"));
        }
        earlier.push(target);
    }
    Ok(())
}

/// The one name of a file, which need not exist as long as its folder does.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    path.canonicalize().or_else(|error| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
        _ => Err(error),
    })
}
