//! Saved executables, and files that may hold either one of those or StableHLO text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::compile::{Backend, CompileOptions, Given};
use crate::cache::{self, Reader, Writer, portable};
use crate::codegen::Machine;
use crate::computation::Computation;
use crate::error::{Error, Result};
use crate::runtime::{Client, Executable};
use crate::{files, limits, stablehlo};

/// The bytes of a saved executable: a program, and its machine code for one build of tensorlift and one processor.
#[derive(Clone, PartialEq, Eq)]
pub struct SavedExecutable(Vec<u8>);

impl SavedExecutable {
    /// What [`Client::load`] takes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Writes the file that [`Client::compile_file`] takes. If that fails, any old file is left whole.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        files::replace(path.as_ref(), |file| io::Write::write_all(file, &self.0))
    }
}

impl std::fmt::Debug for SavedExecutable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SavedExecutable({} bytes)", self.0.len())
    }
}

impl Client {
    /// Compiles a computation for this processor, in a form that outlives the process.
    ///
    /// ```
    /// use tensorlift::{Client, CompileOptions, ComputationBuilder, Shape};
    ///
    /// let b = ComputationBuilder::new("double");
    /// let double = b.build(b.parameter("x", Shape::scalar::<f32>()) * 2.0)?;
    /// let saved = Client::new().save(&double, &CompileOptions::default())?;
    ///
    /// let elsewhere = Client::new();
    /// let executable = elsewhere.load(saved.bytes(), &CompileOptions::default())?;
    /// assert_eq!(f32::try_from(executable.execute(4.0f32)?)?, 8.0);
    /// assert_eq!(elsewhere.cache_statistics().compiles, 0);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    pub fn save(&self, computation: &Computation, options: &CompileOptions) -> Result<SavedExecutable> {
        self.save_for(computation, options, None)
    }

    /// [`Client::save`], for the target that a triple such as `aarch64-unknown-linux-gnu` names, if one is given.
    pub fn save_for(
        &self,
        computation: &Computation,
        options: &CompileOptions,
        target: Option<&str>,
    ) -> Result<SavedExecutable> {
        let (machine, mut writer) = (Machine::named(target, options.isa)?, Writer::default());
        stablehlo::check_printable(computation.program(), true)?;
        portable::write(computation.program(), &mut writer);
        if options.backend == Backend::Jit {
            let compiled = match target {
                None => self.compiled(&Given::Graph(computation), options)?,
                Some(_) => Arc::new(computation.clone().generate(options, &machine, &self.threads)?),
            };
            compiled.write(&mut writer, &cache::code_key(&machine, &options.code_options(), None));
        }
        // Once for the file, and once to read it back.
        limits::check_memory(2 * writer.bytes() as usize, "save the program")?;
        let mut bytes = Vec::with_capacity(writer.bytes() as usize);
        writer.write_to(&mut bytes).map_err(Error::internal)?;
        // Text that does not read back must show now, and not when another release opens the file.
        portable::read(&Reader::new(&bytes)?).map_err(|error| error.with_note("so the program cannot be saved"))?;
        Ok(SavedExecutable(bytes))
    }

    /// Opens a saved executable. Its code is used if this build made it, for this processor and with these options.
    /// Otherwise its program is compiled again.
    ///
    /// The checksum finds damage, and not forgery: load only what you would trust as a shared library.
    pub fn load(&self, saved: &[u8], options: &CompileOptions) -> Result<Executable> {
        self.compile_given(&Given::Saved(&Reader::new(saved)?), options)
    }

    /// Compiles a file of StableHLO text as [`Client::compile_stablehlo`] does, or opens a saved executable as
    /// [`Client::load`] does. Errors name the file.
    pub fn compile_file(&self, path: impl AsRef<Path>, options: &CompileOptions) -> Result<Executable> {
        let name = path.as_ref().to_string_lossy();
        match read(path.as_ref())? {
            Contents::Saved(bytes) => self.load(&bytes, options).map_err(|error| error.within(&name)),
            Contents::Text(text) => {
                let given = Given::Text { text: Arc::new(text), file: Some(&name) };
                self.compile_given(&given, options).map_err(|error| error.within(&name))
            }
        }
    }
}

impl Computation {
    /// The program in a saved executable.
    pub fn from_saved(saved: &[u8]) -> Result<Self> {
        Given::Saved(&Reader::new(saved)?).computation()
    }

    /// Reads a file of StableHLO text, or the program in a saved executable.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().to_string_lossy();
        match read(path.as_ref())? {
            Contents::Saved(bytes) => Self::from_saved(&bytes).map_err(|error| error.within(&name)),
            Contents::Text(text) => Given::Text { text: Arc::new(text), file: Some(&name) }.computation(),
        }
    }
}

enum Contents {
    Text(String),
    Saved(Vec<u8>),
}

fn read(path: &Path) -> Result<Contents> {
    read_contents(path).map_err(files::reading(path))
}

fn read_contents(path: &Path) -> Result<Contents> {
    // Enough to tell the formats apart.
    const HEAD_BYTES: u64 = 16;
    let failed = files::read_error;
    let (mut file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
    (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes).map_err(failed)?;
    if cache::is_container(&bytes) {
        return file.read_to_end(&mut bytes).map(|_| Contents::Saved(bytes)).map_err(failed);
    }
    let size = file.metadata().map_err(failed)?.len();
    limits::check_text(size)?;
    bytes.try_reserve_exact(size as usize).map_err(|error| failed(error.into()))?;
    // A pipe has no size, and may have no end.
    file.take(limits::TEXT_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
    stablehlo::decode(bytes).map(Contents::Text)
}
