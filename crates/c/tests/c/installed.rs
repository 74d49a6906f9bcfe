//! The library, installed in a temporary folder by its own script. The benchmark uses it too.

use std::path::{Path, PathBuf};
use std::process::Command;

pub const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// The linker's flags for the shared library.
pub const SHARED: &[&str] = &["-Llib", "-ltensorlift_c"];

pub struct Installed(pub tempfile::TempDir);

impl Installed {
    pub fn new() -> Self {
        let (prefix, this) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
        // Cargo puts the libraries beside the tests that depend on them.
        output(Command::new(Path::new(PACKAGE).join("install")).args([prefix.path(), this.parent().unwrap()]));
        Self(prefix)
    }

    /// A command that finds the library, and runs in its folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("LD_LIBRARY_PATH", self.0.path().join("lib")).current_dir(self.0.path());
        command
    }

    /// Compiles a file of this package with the system's C compiler.
    pub fn build(&self, source: &str, libraries: &[&str]) -> PathBuf {
        let strict =
            ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-g", "-O1", "-pthread", "-o", "program"];
        output(self.command("cc").args(strict).arg("-Iinclude").arg(Path::new(PACKAGE).join(source)).args(libraries));
        self.0.path().join("program")
    }
}

/// What a command prints. It must succeed.
pub fn output(command: &mut Command) -> String {
    let ended = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(ended.status.success(), "{command:?}: {}\n{}", ended.status, String::from_utf8_lossy(&ended.stderr));
    String::from_utf8(ended.stdout).unwrap()
}
