//! The state behind a builder, and the few steps from which every op is made.
//!
//! Each public op runs inside [`ComputationBuilder::record`], which turns a failure into a remembered error and a
//! value that stands for nothing. Once an error is remembered, no op is added and no closure is called.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Arc;

use cranelift_entity::packed_option::ReservedValue;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::scope::{ScopeId, Scopes};
use super::{Bundle, ComputationBuilder, OpMetadata, Value};
use crate::error::{Error, Result};
use crate::ir::{Op, Parameter, ValueId, Values};
use crate::limits::OpCount;
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct EntryId(u32);
entity_impl!(EntryId, "entry");

/// What a [`Value`] stands for. Graphs hold only arrays, so a tuple is a shape and the arrays at its leaves.
#[derive(Debug)]
struct Entry {
    scope: ScopeId,
    shape: Shape,
    leaves: Values,
}

#[derive(Debug)]
pub struct Declared {
    pub parameter: Parameter,
    pub leaves: Values,
}

#[derive(Debug)]
pub struct Recorder {
    pub scopes: Scopes,
    pub parameters: BTreeMap<usize, Declared>,
    /// Where each op under way came from. Ops are made of other ops, and the first of these is the user's.
    pub callers: Vec<Origin>,
    entries: PrimaryMap<EntryId, Entry>,
    /// Where each element's leaves end, for the tuples that were taken apart. Counting anew would be quadratic.
    element_ends: FxHashMap<EntryId, Vec<usize>>,
    automatic_parameters: usize,
    pub ops: OpCount,
    /// Overrides the caller's place if it has a file, and always gives the label.
    metadata: Origin,
    /// The latest caller's file, so that the ops from one file share one copy of its name.
    file: Arc<str>,
    last: Option<EntryId>,
    error: Option<Error>,
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            scopes: Scopes::new(),
            parameters: BTreeMap::new(),
            callers: Vec::new(),
            entries: PrimaryMap::new(),
            element_ends: FxHashMap::default(),
            automatic_parameters: 0,
            ops: OpCount::default(),
            metadata: Origin::default(),
            file: Arc::default(),
            last: None,
            error: None,
        }
    }

    pub fn next_parameter_number(&mut self) -> usize {
        self.automatic_parameters += 1;
        self.automatic_parameters - 1
    }

    pub fn declare(&mut self, number: usize, name: String, shape: Shape) -> Result<EntryId> {
        if let Some(Declared { parameter: other, .. }) = self.parameters.get(&number) {
            return Err(Error::invalid_program(format!(
                "parameter: `{name}` and `{}` both have number {number}",
                other.name
            )));
        }
        shape.check_limits()?;
        let origin = self.origin();
        let leaves = self.scopes.add_parameters(ScopeId::OUTERMOST, &shape, &origin)?;
        let entry =
            self.entries.push(Entry { scope: ScopeId::OUTERMOST, shape: shape.clone(), leaves: leaves.clone() });
        self.parameters
            .insert(number, Declared { parameter: Parameter { name, shape, origin, donation: None }, leaves });
        Ok(entry)
    }

    /// The element stays in its tuple's scope, so that a closure which uses it captures nothing else.
    pub fn element(&mut self, tuple: EntryId, index: usize) -> Result<EntryId> {
        match &self.entries[tuple] {
            Entry { scope, shape: Shape::Tuple(elements), leaves } if index < elements.len() => {
                let ends = self.element_ends.entry(tuple).or_insert_with(|| {
                    let add = |end: &mut usize, element: &Shape| {
                        *end += element.leaf_count();
                        Some(*end)
                    };
                    elements.iter().scan(0, add).collect()
                });
                let shape = elements[index].clone();
                let leaves = leaves[ends[index] - shape.leaf_count()..ends[index]].into();
                Ok(self.entries.push(Entry { scope: *scope, shape, leaves }))
            }
            Entry { shape, .. } => {
                Err(Error::invalid_program(format!("get_tuple_element: {shape} has no element {index}")))
            }
        }
    }

    pub fn set_metadata(&mut self, OpMetadata { op_type, op_name, source }: OpMetadata) {
        let label = op_type.into_iter().chain(op_name).reduce(|op_type, op_name| format!("{op_type} {op_name}"));
        let (file, line) = source.map_or((None, 0), |(file, line)| (Some(self.shared_name(&file)), line));
        self.metadata = Origin { file, line, column: 0, label: label.map(Arc::from) };
    }

    pub fn has(&self, entry: EntryId) -> bool {
        self.entries.is_valid(entry)
    }

    pub fn last(&self) -> Result<Option<EntryId>> {
        self.healthy().map(|()| self.last)
    }

    /// Where the op under way came from.
    pub fn origin(&self) -> Origin {
        self.callers.first().cloned().unwrap_or_default()
    }

    fn healthy(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    fn shared_name(&mut self, file: &str) -> Arc<str> {
        if *self.file != *file {
            self.file = file.into();
        }
        self.file.clone()
    }

    fn enter(&mut self, location: &Location<'_>) {
        let mut origin = self.callers.first().unwrap_or(&self.metadata).clone();
        if origin.file.is_none() {
            origin.file = Some(self.shared_name(location.file()));
            (origin.line, origin.column) = (location.line(), location.column());
        }
        self.callers.push(origin);
    }
}

impl ComputationBuilder {
    /// Adds an op at the caller's line, or remembers why it cannot be added.
    #[track_caller]
    pub(super) fn record<'b>(&'b self, add: impl FnOnce() -> Result<Value<'b>>) -> Value<'b> {
        let value = self.attempt(add).unwrap_or(self.nothing());
        self.recorder.borrow_mut().last = Some(value.entry);
        value
    }

    /// [`Self::record`] for an op whose result is handed back in pieces.
    #[track_caller]
    pub(super) fn record_bundle<'b, B: Bundle<'b>>(&'b self, add: impl FnOnce() -> Result<Value<'b>>) -> B {
        self.record(add).unpack()
    }

    /// [`Self::record`] for a step that does not count as the last op added.
    #[track_caller]
    pub(super) fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        let last = self.recorder.borrow().last().ok()?;
        self.recorder.borrow_mut().enter(Location::caller());
        let outcome = step();
        let mut recorder = self.recorder.borrow_mut();
        recorder.last = last;
        let origin = recorder.callers.pop().unwrap_or_default();
        outcome.map_err(|error| _ = recorder.error.get_or_insert(error.at(&origin))).ok()
    }

    /// Where an op that the caller added now would be said to come from.
    #[track_caller]
    pub(super) fn place(&self) -> Origin {
        self.attempt(|| Ok(self.recorder.borrow().origin())).unwrap_or_default()
    }

    pub(super) fn handle(&self, entry: EntryId) -> Value<'_> {
        Value { builder: self, entry }
    }

    /// The result of an op that failed. Its entry is never looked up, because the error is found first.
    pub(super) fn nothing(&self) -> Value<'_> {
        self.handle(EntryId::reserved_value())
    }

    /// A value made of arrays of the current scope.
    pub(super) fn assemble(&self, shape: Shape, leaves: Values) -> Value<'_> {
        let mut recorder = self.recorder.borrow_mut();
        let scope = recorder.scopes.current();
        self.handle(recorder.entries.push(Entry { scope, shape, leaves }))
    }

    pub(super) fn inspect<T>(&self, entry: EntryId, look: impl FnOnce(&Shape) -> T) -> Result<T> {
        let recorder = self.recorder.borrow();
        recorder.healthy().map(|()| look(&recorder.entries[entry].shape))
    }

    /// The arrays in `values`, as the current scope knows them.
    pub(super) fn leaves(&self, values: &[Value<'_>]) -> Result<Values> {
        let recorder = &mut *self.recorder.borrow_mut();
        recorder.healthy()?;
        let mut leaves = Values::new();
        for value in values {
            if !std::ptr::eq(value.builder, self) {
                let (owner, user) = (&value.builder.name, &self.name);
                return Err(Error::invalid_program(format!(
                    "a value from the builder `{owner}` is used in the builder `{user}`"
                )));
            }
            let entry = &recorder.entries[value.entry];
            recorder.scopes.reach(entry.scope, &entry.leaves, &mut leaves)?;
        }
        Ok(leaves)
    }

    pub(super) fn push(&self, op: Op, operands: &[ValueId]) -> Result<Values> {
        let mut recorder = self.recorder.borrow_mut();
        let origin = recorder.origin();
        recorder.ops.add(1)?;
        recorder.scopes.graph_mut().push(op, operands, &origin)
    }

    /// Adds an op on arrays. Several results make a tuple.
    pub(super) fn emit(&self, op: Op, operands: &[Value<'_>]) -> Result<Value<'_>> {
        operands.iter().try_for_each(|operand| operand.array(op.name()).map(drop))?;
        self.emit_leaves(op, &self.leaves(operands)?)
    }

    pub(super) fn emit_leaves(&self, op: Op, operands: &[ValueId]) -> Result<Value<'_>> {
        Ok(self.assemble_flat(self.push(op, operands)?))
    }

    /// One array as itself, and any other number of them as a tuple.
    pub(super) fn assemble_flat(&self, arrays: Values) -> Value<'_> {
        let shape = match <[_; 1]>::try_from(self.shapes_of(&arrays)) {
            Ok([array]) => Shape::Array(array),
            Err(arrays) => Shape::tuple(arrays.into_iter().map(Shape::Array)),
        };
        self.assemble(shape, arrays)
    }

    /// Adds an op on the leaves of `operands`, whose results are nested as the first operand is.
    pub(super) fn emit_nested(&self, op: Op, operands: &[Value<'_>]) -> Result<Value<'_>> {
        self.nest_like(operands[0], self.push(op, &self.leaves(operands)?)?)
    }

    pub(super) fn nest_like(&self, pattern: Value<'_>, results: Values) -> Result<Value<'_>> {
        let mut shapes = self.shapes_of(&results).into_iter();
        let shape = pattern.shape()?.map_leaves(&mut |leaf| shapes.next().unwrap_or_else(|| leaf.clone()));
        Ok(self.assemble(shape, results))
    }

    fn shapes_of(&self, values: &Values) -> Vec<ArrayShape> {
        self.recorder.borrow_mut().scopes.graph_mut().shapes(values).cloned().collect()
    }
}
