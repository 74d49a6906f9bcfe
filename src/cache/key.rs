//! When two requests may share their code.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Compiled, Writer, portable};
use crate::codegen::Machine;
use crate::computation::Computation;
use crate::ir::{Node, Op, Program, Region};

/// A request, as one process knows it. Making, hashing and comparing one reads no large constant.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    pub source: Source,
    pub options: CodeOptions,
}

/// The options that bear on the code, in a form that only this build can read.
#[derive(PartialEq, Eq, Hash)]
pub struct CodeOptions(Vec<u8>);

impl CodeOptions {
    pub fn new(options: impl Hash) -> Self {
        Self(bytes_of(options))
    }
}

/// A program, in the form that it was given in.
pub enum Source {
    /// It keeps its large constants alive, so their addresses can stand for them.
    Graph(Computation),
    Text {
        text: Arc<String>,
        file: Option<Arc<str>>,
    },
    /// The checksum of a saved executable.
    Saved(blake3::Hash),
}

impl Source {
    /// About how much memory a cache entry keeps from being freed.
    pub(super) fn bytes_kept_with(&self, compiled: &Compiled) -> u64 {
        let mut bytes = compiled.artifact.code_bytes();
        let mut constants: Vec<_> = compiled.artifact.resources.constants.iter().collect();
        match self {
            Self::Graph(computation) => {
                for graph in computation.program().graph.with_nested() {
                    bytes += graph.nodes().len() * size_of::<Node>();
                    for (_, node) in graph.nodes() {
                        if let Op::Constant(constant) = &node.op {
                            constants.push(&constant.0);
                        }
                    }
                }
            }
            Self::Text { text, .. } => bytes += text.len(),
            Self::Saved(_) => {}
        }
        let mut seen = FxHashSet::default();
        let sources: Vec<_> = constants.iter().filter_map(|tensor| Some(tensor.packed_from()?.0)).collect();
        let distinct = constants.into_iter().chain(&sources).filter(|tensor| seen.insert(tensor.address()));
        (bytes + distinct.map(|tensor| tensor.shape().bytes()).sum::<usize>()) as u64
    }

    /// Whether some of its constants are in a file. Hashing those would take far longer than compiling.
    pub(super) fn has_weights(&self) -> bool {
        let Self::Graph(computation) = self else { return false };
        let mut nodes = computation.program().graph.with_nested().into_iter().flat_map(|graph| graph.nodes());
        nodes.any(|(_, node)| matches!(&node.op, Op::Constant(constant) if constant.0.is_weight()))
    }

    /// Stands for the program in any process. It reads all of it.
    fn digest(&self) -> (u8, [u8; 32]) {
        match self {
            Self::Graph(computation) => {
                let mut writer = Writer::default();
                portable::write(computation.program(), &mut writer);
                (0, writer.checksum().into())
            }
            Self::Text { text, file: _ } => (1, blake3::hash(text.as_bytes()).into()),
            Self::Saved(checksum) => (2, (*checksum).into()),
        }
    }
}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Graph(computation) => computation.program().graph.hash(state),
            // Texts that differ nearly always differ early, where comparing them ends.
            Self::Text { text, .. } => text.len().hash(state),
            Self::Saved(checksum) => checksum.hash(state),
        }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Graph(this), Self::Graph(other)) => {
                let (Program { name, signature, graph }, other) = (this.program(), other.program());
                (name, signature, graph) == (&other.name, &other.signature, &other.graph)
                    && have_same_origins(graph, &other.graph)
            }
            (Self::Text { text, file }, Self::Text { text: other, file: its }) => (file, text) == (its, other),
            (Self::Saved(this), Self::Saved(other)) => this == other,
            (Self::Graph(_) | Self::Text { .. } | Self::Saved(_), _) => false,
        }
    }
}

impl Eq for Source {}

/// Of two equal regions. Compiled programs name their origins, so these are part of the key.
fn have_same_origins(first: &Region, second: &Region) -> bool {
    std::ptr::eq(&**first, &**second)
        || first.nodes().zip(second.nodes()).all(|((_, first), (_, second))| {
            let mut regions = first.op.regions().into_iter().zip(second.op.regions());
            first.origin == second.origin && regions.all(|(first, second)| have_same_origins(first, second))
        })
}

/// Names the code that this build makes for a processor under some options: of one program, if that is given.
pub fn code_key(machine: &Machine, options: &CodeOptions, source: Option<&Source>) -> blake3::Hash {
    // Without the lock file, a type's id stands for the dependencies: Cargo mixes their versions into it.
    let dependencies = option_env!("TENSORLIFT_DEPENDENCIES_UNKNOWN").map(|_| TypeId::of::<Key>());
    let build = (env!("TENSORLIFT_BUILD"), cranelift_codegen::VERSION, dependencies);
    blake3::hash(&bytes_of((build, machine, options, source.map(Source::digest))))
}

/// What a value would give a hasher, which tells it from every other value of its type.
fn bytes_of(value: impl Hash) -> Vec<u8> {
    struct Recorder(Vec<u8>);
    impl Hasher for Recorder {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend_from_slice(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("the bytes are taken whole")
        }
    }
    let mut recorder = Recorder(Vec::new());
    value.hash(&mut recorder);
    recorder.0
}
