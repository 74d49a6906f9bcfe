//! A function that is compiled for each list of shapes that it is called with.

use std::fmt;
use std::sync::Arc;

use super::compile::CompileOptions;
use crate::builder::{ComputationBuilder, OpMetadata, Value};
use crate::cache::{CacheSize, MemoryCache};
use crate::computation::Computation;
use crate::error::{Error, Result};
use crate::runtime::{Argument, Client, Executable, SharedMemory, shapes_of};
use crate::tensor::{Literal, Shape};

/// How a [`Specialized`] function is compiled, and how much of that is kept.
#[derive(Clone, Debug)]
pub struct SpecializeOptions {
    /// How many executables are kept. The one that was used longest ago makes room. The default is 128.
    pub capacity: usize,
    /// What compiles and runs them. By default, the client that the whole process shares.
    pub client: Client,
    /// How each is compiled.
    pub compile: CompileOptions,
}

impl Default for SpecializeOptions {
    fn default() -> Self {
        Self { capacity: 128, client: Client::shared().clone(), compile: CompileOptions::default() }
    }
}

/// A function that compiles itself for the shapes and types of its arguments, when it first meets them.
///
/// Any number of threads may call it at once, and each list of shapes is compiled once. Its executables share their
/// weights, the packed forms of those, and their working memory.
///
/// ```
/// use ndarray::{Array1, array};
/// use tensorlift::Specialized;
///
/// let affine = Specialized::new("affine", |_, [w, x]| Ok(w.dot(x) + 1.0));
/// let y: Array1<f32> = affine.execute((array![[1.0_f32, 2.0]], array![3.0_f32, 4.0]))?.try_into()?;
/// assert_eq!(y, array![12.0]);
/// let y: Array1<f64> = affine.execute((array![[1.0], [2.0]], array![3.0]))?.try_into()?;
/// assert_eq!(y, array![4.0, 7.0]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
pub struct Specialized<'a> {
    build: Box<Build<'a>>,
    donated: Vec<usize>,
    options: SpecializeOptions,
    executables: MemoryCache<Vec<Shape>, Arc<Executable>>,
    memory: SharedMemory,
}

type Build<'a> = dyn Fn(&[Shape]) -> Result<Computation> + Send + Sync + 'a;

impl<'a> Specialized<'a> {
    /// A function of `N` arguments. `body` gets a new builder and its parameters for each list of shapes.
    ///
    /// For several results, it gives a [`tuple`](ComputationBuilder::tuple).
    #[track_caller]
    pub fn new<const N: usize>(
        name: impl Into<String>,
        body: impl for<'b> Fn(&'b ComputationBuilder, [Value<'b>; N]) -> Result<Value<'b>> + Send + Sync + 'a,
    ) -> Self {
        let (name, caller) = (name.into(), OpMetadata::of_caller());
        Self::from_shapes(move |shapes| {
            if shapes.len() != N {
                let (plural, given) = (if N == 1 { "" } else { "s" }, shapes.len());
                return Err(Error::invalid_argument(format!(
                    "{name} takes {N} argument{plural}, but was given {given}"
                )));
            }
            let b = ComputationBuilder::new(&name);
            b.set_metadata(caller.clone());
            let parameters = std::array::from_fn(|number| b.parameter(format!("arg{number}"), shapes[number].clone()));
            b.clear_metadata();
            b.build(body(&b, parameters)?)
        })
    }

    /// A function for which `build` makes the whole computation, given the shape of each argument.
    pub fn from_shapes(build: impl Fn(&[Shape]) -> Result<Computation> + Send + Sync + 'a) -> Self {
        Self::assemble(Box::new(build), Vec::new(), SpecializeOptions::default())
    }

    /// The same function under other options, with nothing compiled yet.
    pub fn with_options(self, options: SpecializeOptions) -> Self {
        Self::assemble(self.build, self.donated, options)
    }

    /// The same function with nothing compiled yet, and with these arguments donated: see [`Computation::donating`].
    pub fn donating(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self::assemble(self.build, self.donated.into_iter().chain(positions).collect(), self.options)
    }

    fn assemble(build: Box<Build<'a>>, donated: Vec<usize>, options: SpecializeOptions) -> Self {
        let executables = MemoryCache::new(CacheSize { entries: options.capacity, bytes: u64::MAX });
        Self { build, donated, options, executables, memory: SharedMemory::default() }
    }

    /// Runs it, as [`Executable::execute`] does, after compiling it if these shapes are new.
    pub fn execute(&self, arguments: impl Argument) -> Result<Literal> {
        self.executable_for(&arguments)?.execute(arguments)
    }

    /// Does all that the first call with these shapes would do before it runs: compiles, and packs the weights.
    pub fn warm_up(&self, shapes: impl IntoIterator<Item = Shape>) -> Result<()> {
        self.executable(shapes).map(|executable| executable.pack_weights())
    }

    /// The executable for arguments of these shapes. It stays good for as long as it is held.
    pub fn executable(&self, shapes: impl IntoIterator<Item = Shape>) -> Result<Arc<Executable>> {
        let compile = |shapes: &Vec<Shape>| {
            let computation = self.computation(shapes)?;
            let mut executable = self.options.client.compile(&computation, &self.options.compile)?;
            executable.share_memory(&self.memory);
            Ok((Arc::new(executable), 0))
        };
        self.executables.get_or_make(shapes.into_iter().collect(), compile).map(|(executable, _)| executable)
    }

    /// The executable that [`Specialized::execute`] would run on these arguments.
    pub fn executable_for(&self, arguments: &impl Argument) -> Result<Arc<Executable>> {
        self.executable(shapes_of(arguments))
    }

    /// The computation for arguments of these shapes, to explain or to save.
    pub fn computation(&self, shapes: &[Shape]) -> Result<Computation> {
        (self.build)(shapes)?.donating(self.donated.iter().copied())
    }

    /// How many executables it keeps now.
    pub fn executable_count(&self) -> usize {
        self.executables.size().entries
    }
}

impl fmt::Debug for Specialized<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specialized").field("executables", &self.executable_count()).finish_non_exhaustive()
    }
}
