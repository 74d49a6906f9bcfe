//! The way from a computation to an executable: passes, plan, kernels, machine code.

use std::sync::Arc;

use tensorlift_support::Pool;

use crate::cache::{CodeOptions, Compiled, Key, Reader, Source, portable};
use crate::codegen::{self, Isa, Machine};
use crate::computation::Computation;
use crate::error::Result;
use crate::ir::{Interface, Region};
use crate::runtime::{Client, Effects, Engine, Executable, HostFunctions, Native, stage};
use crate::{kernel, passes, plan, stablehlo};

/// What runs a computation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Fused native code.
    #[default]
    Jit,
    /// Each op of the program as it was written, one at a time: slow, and the reference for the other.
    Interpreter,
}

/// How a computation is compiled.
#[derive(Clone, Debug)]
pub struct CompileOptions {
    /// What runs it.
    pub backend: Backend,
    /// Which of the processor's instructions generated code may use.
    pub isa: Isa,
    /// Whether small ops on constants are worked out while compiling. On by default.
    pub fold_constants: bool,
    /// Whether each stage's output is checked, to find the one that has a bug. On by default in debug builds.
    pub verify: bool,
    /// Tiles and threads even the smallest work, so that small tests reach the code that large programs run.
    #[doc(hidden)]
    pub cramped: bool,
    /// Fixes the random numbers of the executable's first run, second run and so on, on either back end. 0 by default.
    pub seed: u64,
    /// Whether generated code times each of its kernels, for [`Executable::kernel_times`] and for traces.
    pub profile: bool,
    /// The functions that the program may call by name.
    pub host_functions: HostFunctions,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            backend: Backend::Jit,
            isa: Isa::Native,
            fold_constants: true,
            verify: cfg!(debug_assertions),
            cramped: false,
            seed: 0,
            profile: false,
            host_functions: HostFunctions::default(),
        }
    }
}

impl CompileOptions {
    /// The options that cached code must have been made under. The others belong to each executable.
    pub(crate) fn code_options(&self) -> CodeOptions {
        let Self { isa, fold_constants, verify, cramped, profile, backend: _, seed: _, host_functions: _ } = self;
        CodeOptions::new((isa, fold_constants, verify, cramped, profile))
    }
}

impl Computation {
    /// Compiles to native code, on a client that the whole process shares.
    pub fn compile(&self) -> Result<Executable> {
        self.compile_with(&CompileOptions::default())
    }

    /// [`Computation::compile`], with options.
    pub fn compile_with(&self, options: &CompileOptions) -> Result<Executable> {
        Client::shared().compile(self, options)
    }

    pub(crate) fn optimize(&self, options: &CompileOptions) -> Result<Region> {
        let CompileOptions { fold_constants, verify, .. } = *options;
        passes::run(&self.program().graph, &passes::Options { fold_constants, verify })
    }

    /// Takes `self` so that, unless it is shared, the graph as it was written is freed before the plan grows.
    pub(crate) fn plan(self, options: &CompileOptions, machine: &Machine) -> Result<plan::Plan> {
        let CompileOptions { cramped, verify, .. } = *options;
        let unit = machine.target().vector;
        let (vector_bytes, vector_registers) = (4 * unit.lanes(32), unit.registers());
        let graph = stage("passes", || self.optimize(options))?;
        let options = plan::Options { vector_bytes, vector_registers, cramped, verify };
        let aliases = self.aliases();
        drop(self);
        stage("plan", || plan::plan(&graph, &aliases, &options))
    }

    pub(crate) fn generate(self, options: &CompileOptions, machine: &Machine, pool: &Pool) -> Result<Compiled> {
        let (interface, aliases) = (self.program().interface(), self.aliases());
        let plan = self.plan(options, machine)?;
        let lower = |emit: &mut dyn FnMut(_, _)| {
            stage("lower", || kernel::lower(&plan, machine.target(), options.profile, emit))
        };
        let mut artifact = stage("codegen", || codegen::compile(machine, pool, lower))?;
        artifact.resources.aliases = aliases;
        Ok(Compiled { interface, artifact })
    }
}

/// A program in the form that the caller has it in, which is read only if no cache has its code.
pub(crate) enum Given<'a> {
    Graph(&'a Computation),
    Text { text: Arc<String>, file: Option<&'a str> },
    Saved(&'a Reader<'a>),
}

impl Given<'_> {
    pub fn computation(&self) -> Result<Computation> {
        match self {
            Self::Graph(computation) => Ok(Computation::clone(computation)),
            Self::Text { text, file } => {
                stage("parse", || stablehlo::parse(text, *file)).map(Computation::from_program)
            }
            Self::Saved(reader) => portable::read(reader).map(Computation::from_program),
        }
    }
}

impl Client {
    /// Compiles a computation, to run on this client's threads and memory.
    ///
    /// Its code comes from the client's caches if they have it. Each executable still has its own host functions,
    /// random numbers and counters.
    pub fn compile(&self, computation: &Computation, options: &CompileOptions) -> Result<Executable> {
        self.compile_given(&Given::Graph(computation), options)
    }

    /// Compiles StableHLO text. The caches know it by its bytes, so a hit parses nothing.
    pub fn compile_stablehlo(&self, text: impl Into<String>, options: &CompileOptions) -> Result<Executable> {
        self.compile_given(&Given::Text { text: Arc::new(text.into()), file: None }, options)
    }

    pub(crate) fn compile_given(&self, given: &Given<'_>, options: &CompileOptions) -> Result<Executable> {
        let finish = |interface: &Interface, engine| {
            options.host_functions.check_calls(interface)?;
            let effects = Effects::new(options.host_functions.clone(), options.seed);
            Ok(Executable::new(interface, engine, effects, self.clone()))
        };
        self.compiling(|| match options.backend {
            Backend::Interpreter => {
                let computation = given.computation()?;
                let program = computation.program();
                finish(&program.interface(), Engine::Interpreter(program.graph.clone()))
            }
            Backend::Jit => {
                let compiled = self.compiled(given, options)?;
                let native = stage("link", || Native::link(&compiled.artifact))?;
                finish(&compiled.interface, Engine::Native(Box::new(native)))
            }
        })
    }

    pub(crate) fn compiled(&self, given: &Given<'_>, options: &CompileOptions) -> Result<Arc<Compiled>> {
        let (source, saved) = match given {
            Given::Graph(computation) => (Source::Graph(Computation::clone(computation)), None),
            Given::Text { text, file } => (Source::Text { text: text.clone(), file: file.map(Arc::from) }, None),
            Given::Saved(reader) => (Source::Saved(reader.checksum), Some(*reader)),
        };
        let (key, machine) = (Key { source, options: options.code_options() }, Machine::host(options.isa)?);
        self.caches.get(key, &machine, saved, || given.computation()?.generate(options, &machine, &self.threads))
    }
}
