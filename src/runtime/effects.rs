//! Carries out effects, for both back ends: checks, random states and calls of the user's functions.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tensorlift_support::Inherited;

use super::panics::panic_message;
use crate::error::{Error, ErrorKind, Result};
use crate::interpreter;
use crate::ir::{Effect, Interface};
use crate::tensor::{ArrayShape, Shape, Tensor};

/// Why a host function failed. Any error type converts into it, and so does a string.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

type HostFunction = dyn Fn(&[Tensor]) -> Result<Vec<Tensor>, HostError> + Send + Sync;

/// Rust functions that a program calls by name, through `custom_call` or the builder.
#[derive(Clone, Default)]
pub struct HostFunctions(BTreeMap<String, Arc<HostFunction>>);

impl HostFunctions {
    /// Registers a function, in place of any other of this name.
    ///
    /// It runs in program order, on the thread that called the executable or, for further replicas, on theirs. Its
    /// error, its panic, or results of other shapes than the program declares end the run with an
    /// [`ErrorKind::HostFunction`].
    pub fn register(
        &mut self,
        name: impl Into<String>,
        function: impl Fn(&[Tensor]) -> Result<Vec<Tensor>, HostError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.0.insert(name.into(), Arc::new(function));
        self
    }

    fn find(&self, name: &str) -> Result<&HostFunction> {
        let missing = || format!("custom_call: no host function is registered under the name \"{name}\"");
        self.0.get(name).map(Arc::as_ref).ok_or_else(|| Error::new(ErrorKind::HostFunction, missing()))
    }

    /// Refuses a program that calls a function which is not registered.
    pub(crate) fn check_calls(&self, interface: &Interface) -> Result<()> {
        for (effect, origin) in &interface.effects {
            if let Effect::HostCall { name, .. } = effect
                && !is_python_callback(name)
            {
                self.find(name).map_err(|error| Error::unsupported(error.message()).at(origin))?;
            }
        }
        Ok(())
    }

    fn call(&self, name: &str, operands: &[Tensor], declared: &[ArrayShape]) -> Result<Vec<Tensor>> {
        let function = self.find(name)?;
        let fault = match panic::catch_unwind(AssertUnwindSafe(|| function(operands))) {
            Ok(Ok(results)) if results.iter().map(Tensor::shape).eq(declared) => return Ok(results),
            Ok(Ok(results)) => {
                let given = Shape::tuple(results.iter().map(|result| result.shape().clone().into()));
                let declared = Shape::tuple(declared.iter().cloned().map(Shape::from));
                format!("returned {given}, but the program declares {declared}")
            }
            Ok(Err(error)) => format!("failed: {error}"),
            Err(payload) => format!("panicked: {}", panic_message(&*payload)),
        };
        Err(Error::new(ErrorKind::HostFunction, format!("host function \"{name}\" {fault}")))
    }
}

impl fmt::Debug for HostFunctions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// JAX libraries put these in branches that report errors, so a program that has them is useful without them.
pub(crate) fn is_python_callback(name: &str) -> bool {
    name.starts_with("xla_") && name.contains("_python_") && name.contains("_callback")
}

/// The state that an executable's effects keep from one run to the next.
pub(crate) struct Effects {
    host_functions: HostFunctions,
    first_key: u64,
    /// The first process's, and the others'.
    next_key: AtomicU64,
    other_keys: Inherited<BTreeMap<usize, u64>>,
    pub(super) checks_held: AtomicU64,
}

impl Effects {
    pub fn new(host_functions: HostFunctions, seed: u64) -> Self {
        let first_key = Self::first_key(seed);
        Self {
            host_functions,
            first_key,
            next_key: first_key.into(),
            other_keys: Inherited::new(),
            checks_held: AtomicU64::new(0),
        }
    }

    /// Each draw takes the next key. This multiplier, 2^64 over the golden ratio, keeps the keys of seeds far apart.
    pub fn first_key(seed: u64) -> u64 {
        seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// Carries out an effect that needs no more of the replica than the number of its process.
    pub fn carry_out(&self, effect: &Effect, operands: &[Tensor], process: usize) -> Result<Vec<Tensor>> {
        match effect {
            Effect::Check(check) => {
                interpreter::check(check, &operands[0], &operands[1])?;
                self.checks_held.fetch_add(1, Ordering::Relaxed);
                Ok(Vec::new())
            }
            Effect::HostCall { name, results } => self.host_functions.call(name, operands, results),
            Effect::RandomState => Ok(vec![Tensor::new([2], &self.random_state(process))?]),
            Effect::Distributed(effect) => {
                Err(Error::unsupported(format!("{}: a comparison has no feeds or replicas", effect.name())))
            }
        }
    }

    /// Each process counts its own draws, so that they do not depend on how threads interleave. Counters start further
    /// apart than any array is long.
    pub(super) fn random_state(&self, process: usize) -> [u64; 2] {
        let key = match process {
            0 => self.next_key.fetch_add(1, Ordering::Relaxed),
            _ => {
                let mut keys = self.other_keys.write();
                let next = keys.entry(process).or_insert(self.first_key);
                std::mem::replace(next, next.wrapping_add(1))
            }
        };
        [key, (process as u64) << 52]
    }
}
