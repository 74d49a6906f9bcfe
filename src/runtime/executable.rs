//! A compiled program, and the calls that run it.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::arguments::Inputs;
use super::counters::Counter;
use super::environment::Environment;
use super::native::{WorkingMemory, Workspace};
use super::outputs::{self, Addresses};
use super::raw::copy_of;
use super::replicas::Launch;
use super::trace::Category;
use super::{Argument, CancelToken, Client, Effects, KernelTime, Native, Output};
use crate::error::Result;
use crate::interpreter;
use crate::ir::{Alias, Interface, Region, Signature};
use crate::tensor::{ArrayShape, Literal, MemoryPool, Storage, Tensor};

/// What runs a program.
pub(crate) enum Engine {
    Native(Box<Native>),
    Interpreter(Region),
}

/// The memory of a family of executables, which together keep no more than the largest of them would.
#[derive(Default)]
pub(crate) struct SharedMemory {
    working: Arc<WorkingMemory>,
    idle: Arc<MemoryPool>,
}

/// What may stop a run early.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Ends the run with an [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when it is cancelled.
    pub cancel: Option<CancelToken>,
    /// Ends the run with an [`ErrorKind::TimedOut`](crate::ErrorKind::TimedOut) after this long.
    pub timeout: Option<Duration>,
}

/// A computation that is ready to run. Any number of threads may call it at once. Its code is freed on drop.
// Invariant: the engine takes and gives the leaves of the signature.
pub struct Executable {
    name: String,
    signature: Signature,
    pub(super) result_shapes: Vec<ArrayShape>,
    has_donations: bool,
    engine: Engine,
    pub(super) effects: Effects,
    pub(super) client: Client,
    pub(super) launch: Option<Launch>,
    /// Where results and working memory come from: the client's pool, or the one that a device gave it.
    memory: Arc<MemoryPool>,
    /// The token of runs that are given none.
    never_cancelled: CancelToken,
}

impl Executable {
    pub(crate) fn new(program: &Interface, engine: Engine, effects: Effects, client: Client) -> Self {
        let signature = program.signature.clone();
        Self {
            name: program.name.clone(),
            result_shapes: signature.result.leaves().into_iter().cloned().collect(),
            has_donations: signature.has_donations(),
            launch: client.replicas.launch_for(program),
            signature,
            engine,
            effects,
            memory: client.memory.clone(),
            client,
            never_cancelled: CancelToken::new(),
        }
    }

    /// Runs the computation on a tuple or a slice of arguments, or on a single one: see [`Argument`].
    ///
    /// Every argument is checked before anything runs. Arrays in row-major order are read where they are.
    pub fn execute(&self, arguments: impl Argument) -> Result<Literal> {
        self.execute_under(arguments, &self.never_cancelled)
    }

    /// [`Executable::execute`], with a way to stop it.
    pub fn execute_with(&self, arguments: impl Argument, options: &RunOptions) -> Result<Literal> {
        self.under(options, |token| self.execute_under(arguments, token))
    }

    /// [`Executable::execute`], with the results written into the caller's memory: see [`Output`].
    ///
    /// A run that starts and then fails leaves zeros there.
    pub fn execute_into(&self, arguments: impl Argument, mut outputs: impl Output) -> Result<()> {
        let (mut inputs, mut results) = (Inputs::default(), Addresses::new());
        let bound = inputs.bind(&self.name, &self.signature, &arguments);
        bound
            .and_then(|()| outputs::bind(&mut outputs, &self.result_shapes, &mut results))
            .inspect_err(|error| self.refuse(error))?;
        if self.has_donations {
            inputs.claim(&self.signature, &arguments, |_, _| false);
        }
        // SAFETY: both were checked against the signature, and this call holds the outputs exclusively.
        unsafe { self.overwrite(&inputs, &results, &self.never_cancelled, None) }
    }

    /// Runs the computation with its tuples flattened: one tensor for each array among the parameters, depth first,
    /// gives one for each array in the result.
    pub fn run(&self, arrays: &[Tensor]) -> Result<Vec<Tensor>> {
        self.run_with(arrays, &RunOptions::default())
    }

    /// Packs its constant weights into the layout that its products read, which the first run would otherwise do.
    ///
    /// This happens once for each weight: executables that use the same one share its packed form.
    pub fn pack_weights(&self) {
        self.native().inspect(|native| native.pack_weights(&self.client.threads));
    }

    /// The name of the computation.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the computation takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The working memory of one call: the arena, each thread's own memory, and what large products pack their
    /// operands into. The interpreter plans no memory, and reports 0.
    pub fn scratch_bytes(&self) -> usize {
        self.native().map_or(0, |native| native.scratch_bytes(&self.client.threads))
    }

    /// What a [`Device`](crate::Device) accounts for it: its constants, and the arguments, results and scratch of one run.
    pub fn memory_bytes(&self) -> usize {
        let constants = self
            .native()
            .iter()
            .flat_map(|native| &native.resources().constants)
            .map(|constant| constant.shape().bytes())
            .sum();
        self.run_bytes().saturating_add(constants)
    }

    /// The time of each kernel so far, in program order. Empty unless it was compiled to native code with
    /// [`profile`](crate::CompileOptions::profile).
    pub fn kernel_times(&self) -> Vec<KernelTime> {
        self.native().map(Native::kernel_times).unwrap_or_default()
    }

    /// Whether a run may reach a `while`, at whose turns a token can stop it. The interpreter's always may.
    pub fn has_loops(&self) -> bool {
        self.native().is_none_or(|native| native.resources().has_loops)
    }

    /// How many of the program's `check` ops have run and held, over all calls so far.
    pub fn checks_held(&self) -> u64 {
        self.effects.checks_held.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn native(&self) -> Option<&Native> {
        match &self.engine {
            Engine::Native(native) => Some(native),
            Engine::Interpreter(_) => None,
        }
    }

    fn aliases(&self) -> &[Alias] {
        self.native().map_or(&[], |native| &native.resources().aliases)
    }

    /// The arguments of one run, and the results and the scratch of each of its replicas.
    pub(super) fn run_bytes(&self) -> usize {
        let replicas = self.launch.map_or(1, |launch| self.client.replicas.local(launch).len());
        let each = self.result_shapes.iter().map(ArrayShape::bytes).fold(self.scratch_bytes(), usize::saturating_add);
        self.signature
            .parameter_leaves()
            .map(ArrayShape::bytes)
            .fold(each.saturating_mul(replicas), usize::saturating_add)
    }

    /// Takes results and working memory from a pool that ends with it.
    pub(super) fn use_memory(&mut self, pool: MemoryPool) {
        self.memory = Arc::new(pool);
    }

    /// Uses the same memory as the other executables of one function.
    pub(crate) fn share_memory(&mut self, shared: &SharedMemory) {
        // A loop holds the last result while it makes the next.
        let results = self.result_shapes.iter().map(ArrayShape::bytes).fold(0, usize::saturating_add);
        shared.idle.raise_limit(results.saturating_mul(2).min(self.client.memory.limit_bytes()));
        self.memory = shared.idle.clone();
        if let Engine::Native(native) = &mut self.engine {
            native.working_memory = shared.working.clone();
        }
    }

    /// Checks the arguments of a later run, and gives values that it can own. Their donated buffers are deleted.
    pub(super) fn keep(&self, arguments: impl Argument) -> Result<Vec<Literal>> {
        let mut inputs = Inputs::default();
        inputs.bind(&self.name, &self.signature, &arguments)?;
        let mut leaves = inputs.claim(&self.signature, &arguments, |_, _| true).into_iter().zip(&inputs.addresses);
        let mut keep_leaf = |array: &ArrayShape| match leaves.next().expect("each array was bound") {
            (Some(tensor), _) => Ok(tensor),
            // SAFETY: the inputs were checked against this shape.
            (None, &address) => unsafe { copy_of(array, address, &self.memory) },
        };
        self.signature.parameters.iter().map(|parameter| Literal::build(&parameter.shape, &mut keep_leaf)).collect()
    }

    pub(super) fn workspace(&self) -> Result<Workspace> {
        Workspace::new(self.native())
    }

    /// Gives `run` the one token that stands for all of the options.
    pub(super) fn under<R>(&self, options: &RunOptions, run: impl FnOnce(&CancelToken) -> Result<R>) -> Result<R> {
        let token = options.cancel.as_ref().unwrap_or(&self.never_cancelled);
        token.check().inspect_err(|error| {
            self.client.note_failure(&self.name, error);
            self.refuse(error);
        })?;
        let Some(timeout) = options.timeout else { return run(token) };
        let token = token.child();
        let _alarm = self.client.timer.set(&token, timeout).inspect_err(|error| self.refuse(error))?;
        run(&token)
    }

    #[inline]
    pub(super) fn execute_under(&self, arguments: impl Argument, token: &CancelToken) -> Result<Literal> {
        let mut inputs = Inputs::default();
        inputs.bind(&self.name, &self.signature, &arguments).inspect_err(|error| self.refuse(error))?;
        if self.has_donations {
            // The arguments are this function's own, so nobody can clone an unshared tensor among them, or read it.
            let is_free = |tensor: &Tensor, given| given && tensor.is_unshared() && self.has_one_reader();
            inputs.donors = inputs.claim(&self.signature, &arguments, is_free);
        }
        self.call(&inputs, token)
    }

    /// Whether the program allows an [`Executable::attempt`]: it changes nothing but its results.
    pub(super) fn is_pure(&self) -> bool {
        self.native().is_some_and(|native| native.resources().effects.is_empty())
            && !self.has_donations
            && self.launch.is_none()
    }

    /// A run whose failure leaves no trace.
    pub(super) fn attempt(&self, arguments: &impl Argument, token: &CancelToken) -> Result<Literal> {
        let mut inputs = Inputs::default();
        inputs.bind(&self.name, &self.signature, arguments)?;
        self.run_replica(&inputs, &Environment { effects: &self.effects, token, replica: None })
    }

    /// One whole run.
    #[inline]
    pub(super) fn call(&self, inputs: &Inputs<'_>, token: &CancelToken) -> Result<Literal> {
        let outcome = self.replicated(inputs, token, |environment| self.run_replica(inputs, environment));
        outcome.inspect_err(|error| self.client.note_failure(&self.name, error))
    }

    /// Runs one replica on the calling thread. Several threads may do so with the same inputs, if those have no donors.
    pub(super) fn run_replica(&self, inputs: &Inputs<'_>, environment: &Environment<'_>) -> Result<Literal> {
        let mut reused = if self.has_donations { self.reused(inputs) } else { Vec::new() };
        let mut results = Addresses::new();
        let result = Literal::build(&self.signature.result, &mut |array| {
            let tensor = match reused.get_mut(results.len()).and_then(Option::take) {
                Some(donor) => donor,
                None => {
                    // SAFETY: the result is dropped unread unless the run succeeds, and then every byte is written.
                    let storage = unsafe { Storage::uninitialized(array.bytes(), &self.memory) };
                    let storage =
                        storage.map_err(|error| error.within(&format!("result {} ({array})", results.len())))?;
                    Tensor::from_storage(array.clone(), storage)
                }
            };
            results.push(tensor.address());
            Ok(tensor)
        })?;
        // SAFETY: the inputs were checked against the signature. The results follow it, and are new or donated.
        unsafe { self.write(inputs, &results, environment, None) }?;
        Ok(result)
    }

    /// For each array of the result, the donor whose memory it takes.
    #[inline(never)]
    fn reused(&self, inputs: &Inputs<'_>) -> Vec<Option<Tensor>> {
        let mut reused = vec![None; self.result_shapes.len()];
        for alias in self.aliases() {
            reused[alias.result] = inputs.donors.get(alias.parameter).cloned().flatten();
        }
        let donated = reused.iter().flatten().count();
        self.client.count(Counter::ArraysDonated, donated as i64);
        self.client.count(Counter::DonationsCopied, (self.aliases().len() - donated) as i64);
        reused
    }

    /// One whole run into memory that can be read afterwards, whatever happens.
    ///
    /// # Safety
    /// As for [`Executable::write`].
    #[inline]
    pub(super) unsafe fn overwrite(
        &self,
        inputs: &Inputs<'_>,
        results: &[*mut u8],
        token: &CancelToken,
        workspace: Option<&mut Workspace>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let outcome = self.replicated(inputs, token, |first| unsafe { self.write(inputs, results, first, workspace) });
        outcome.inspect_err(|error| {
            self.client.note_failure(&self.name, error);
            // A result's memory may have held another array meanwhile, whose bytes need not be booleans.
            for (shape, address) in self.result_shapes.iter().zip(results) {
                // SAFETY: the caller's promise.
                unsafe { address.write_bytes(0, shape.bytes()) };
            }
        })
    }

    /// # Safety
    /// The inputs were checked against the signature. `results` are writable arrays of the result's shapes, which
    /// overlap nothing but their own donors. A workspace was made by this executable.
    #[inline]
    unsafe fn write(
        &self,
        inputs: &Inputs<'_>,
        results: &[*mut u8],
        environment: &Environment<'_>,
        workspace: Option<&mut Workspace>,
    ) -> Result<()> {
        let (client, inputs) = (&self.client, &inputs.addresses[..]);
        // Recording takes a lock, which a prepared call may not.
        let start = if workspace.is_none() { client.trace_time() } else { None };
        for &Alias { parameter, result } in self.aliases() {
            if inputs[parameter] != results[result] {
                // SAFETY: the two arrays have one shape, and are not the same.
                unsafe {
                    results[result].copy_from_nonoverlapping(inputs[parameter], self.result_shapes[result].bytes())
                };
            }
        }
        // SAFETY: the caller's promise, and donated parameters are now in their results.
        let outcome = unsafe {
            match (&self.engine, workspace) {
                (Engine::Native(native), None) => native.run(client, &self.memory, environment, inputs, results),
                (Engine::Native(native), Some(own)) => native.run_in(client, own, environment, inputs, results),
                (Engine::Interpreter(graph), _) => self.interpret(graph, inputs, results, *environment),
            }
        };
        client.trace(
            Category::Run,
            &self.name,
            start,
            || json!({"error": outcome.as_ref().err().map(ToString::to_string)}),
        );
        outcome
    }

    /// # Safety
    /// As for [`Executable::write`].
    #[inline(never)]
    unsafe fn interpret(
        &self,
        graph: &Region,
        inputs: &[*const u8],
        results: &[*mut u8],
        mut environment: Environment<'_>,
    ) -> Result<()> {
        // SAFETY: the inputs were checked against these shapes.
        let inputs = self
            .signature
            .parameter_leaves()
            .zip(inputs)
            .map(|(shape, &at)| unsafe { copy_of(shape, at, &self.memory) });
        let values = interpreter::run(graph, &inputs.collect::<Result<Vec<_>>>()?, &mut environment)?;
        let values = Literal::from_leaves(&self.signature.result, values)?.into_leaves();
        for (value, address) in values.iter().zip(results) {
            // SAFETY: `from_leaves` found that the value has the shape of the array there.
            unsafe { address.copy_from_nonoverlapping(value.bytes().as_ptr(), value.bytes().len()) };
        }
        Ok(())
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable")
            .field("name", &self.name)
            .field("signature", &self.signature)
            .finish_non_exhaustive()
    }
}
