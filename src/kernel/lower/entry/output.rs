//! Collects what lowering makes, and hands each new function on.

use std::hash::BuildHasher;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::kernel::Resources;
use crate::kernel::ir::{Function, FunctionId};

/// How many functions are remembered, to be used again where an equal one is needed.
const REMEMBERED_FUNCTIONS: usize = 512;
/// And how many instructions, because one function can take tens of megabytes.
const REMEMBERED_INSTRUCTIONS: usize = 1 << 18;

pub struct Output<'a> {
    emit: &'a mut dyn FnMut(Arc<Function>) -> FunctionId,
    pub names: PrimaryMap<FunctionId, String>,
    pub resources: Resources,
    known: FxHashMap<u64, (FunctionId, Arc<Function>)>,
    known_instructions: usize,
    /// How many kernels have been lowered, equal ones included.
    pub kernels: usize,
    pub timed: bool,
}

impl<'a> Output<'a> {
    pub fn new(emit: &'a mut dyn FnMut(Arc<Function>) -> FunctionId, resources: Resources, timed: bool) -> Self {
        Self {
            emit,
            names: PrimaryMap::new(),
            resources,
            known: FxHashMap::default(),
            known_instructions: 0,
            kernels: 0,
            timed,
        }
    }

    /// Equal functions are compiled once.
    pub fn add(&mut self, function: Function, name: String) -> FunctionId {
        let hash = FxBuildHasher.hash_one(&function);
        if let Some(&(id, _)) = self.known.get(&hash).filter(|(_, known)| **known == function) {
            return id;
        }
        if self.known.len() == REMEMBERED_FUNCTIONS || self.known_instructions > REMEMBERED_INSTRUCTIONS {
            self.known.clear();
            self.known_instructions = 0;
        }
        self.known_instructions += function.values.len();
        let function = Arc::new(function);
        self.known.insert(hash, (self.names.push(name), function.clone()));
        (self.emit)(function)
    }
}
