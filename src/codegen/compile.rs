//! Sends each function to its back end as soon as it is lowered, on several threads where that pays.
//!
//! Few functions wait at any time, so a large program's kernel IR stays in the cache.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use cranelift_codegen::Context;
use tensorlift_support::Pool;

use super::artifact::{Artifact, MachineCode};
use super::{Machine, cranelift, wide};
use crate::error::Result;
use crate::kernel::Module;
use crate::kernel::ir::{Function, FunctionId, Unit};
use crate::limits::check_memory;
use crate::threads::{lock, spawn_in};

/// An instruction takes about a microsecond to compile, and a new thread about a hundred to be of use.
const INSTRUCTIONS_PER_THREAD: usize = 400;
/// With more functions waiting, the thread that lowers stops to compile one.
const BACKLOG: usize = 64;
/// Likewise with more instructions waiting, besides those of the largest function.
const BACKLOG_INSTRUCTIONS: usize = 1 << 17;
/// What compiling takes for each instruction of a large function.
const CRANELIFT_BYTES: usize = 2560;
const WIDE_BYTES: usize = 128;
/// A thread's stack, and the address space that glibc sets aside for its allocations, with as much left over.
const THREAD_BYTES: usize = 256 << 20;

/// `lower` hands each function of its module to the closure that it is given. At most as many threads as `pool`
/// has take part, though not its own, which may be running programs.
pub fn compile(
    machine: &Machine,
    pool: &Pool,
    lower: impl FnOnce(&mut dyn FnMut(FunctionId, Arc<Function>)) -> Module<()>,
) -> Result<Artifact> {
    let queue = Queue::default();
    let work =
        |context: &mut Option<Context>, (id, function): Job| (id, compile_function(id, &function, machine, context));
    let drain =
        |mut context| std::iter::from_fn(|| queue.take()).map(|job| work(&mut context, job)).collect::<Vec<_>>();
    let (module, mut compiled) = thread::scope(|scope| {
        let closing = Closing(&queue);
        let (mut compiled, mut threads, mut context) = (Vec::new(), Vec::new(), None);
        let module = lower(&mut |id, function| {
            let (waiting, spare_instructions) = queue.add(id, function);
            // Counting the processors reads files, so small programs never ask.
            if spare_instructions >= INSTRUCTIONS_PER_THREAD * (threads.len() + 1) && threads.len() + 1 < pool.threads()
            {
                // A thread that cannot start leaves its share to the others.
                let room = check_memory(THREAD_BYTES, "start a thread");
                threads.push(room.and_then(|()| spawn_in(scope, "tensorlift-compile".into(), || drain(None))));
            }
            if waiting > BACKLOG || spare_instructions > BACKLOG_INSTRUCTIONS {
                let job = queue.lock().pop();
                compiled.extend(job.map(|job| work(&mut context, job)));
            }
        });
        drop(closing);
        compiled.extend(drain(context));
        for thread in threads.into_iter().flatten() {
            compiled.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        (module, compiled)
    });
    compiled.sort_by_key(|&(id, _)| id);
    let functions = module.names.into_iter().zip(compiled).map(|((_, name), (_, code))| Ok((name, code?)));
    Ok(Artifact { functions: functions.collect::<Result<_>>()?, entry: module.entry, resources: module.resources })
}

/// `context` keeps Cranelift's allocations from one function to the next.
pub(super) fn compile_function(
    id: FunctionId,
    function: &Function,
    machine: &Machine,
    context: &mut Option<Context>,
) -> Result<MachineCode> {
    let check = |bytes: usize| check_memory(bytes * function.values.len(), "compile a kernel");
    match function.unit {
        Unit::Scalar | Unit::Vector128 => {
            check(CRANELIFT_BYTES)?;
            let context = context.get_or_insert_with(Context::new);
            context.clear();
            cranelift::compile(id, function, machine, context)
        }
        Unit::Avx2 | Unit::Avx512 => check(WIDE_BYTES).and_then(|()| wide::compile(function)),
    }
}

type Job = (FunctionId, Arc<Function>);

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    by_size: BTreeMap<(usize, FunctionId), Arc<Function>>,
    is_closed: bool,
}

impl Waiting {
    /// The largest goes first, so that the threads end together.
    fn pop(&mut self) -> Option<Job> {
        self.by_size.pop_last().map(|((_, id), function)| (id, function))
    }
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        lock(&self.waiting)
    }

    /// Returns how many functions wait, and how many instructions there are in all but the largest.
    fn add(&self, id: FunctionId, function: Arc<Function>) -> (usize, usize) {
        let mut waiting = self.lock();
        waiting.by_size.insert((function.values.len(), id), function);
        self.changed.notify_one();
        (waiting.by_size.len(), waiting.by_size.keys().rev().skip(1).map(|&(size, _)| size).sum())
    }

    fn take(&self) -> Option<Job> {
        let waiting = self.changed.wait_while(self.lock(), |waiting| waiting.by_size.is_empty() && !waiting.is_closed);
        waiting.unwrap_or_else(PoisonError::into_inner).pop()
    }
}

/// Ends the other threads' wait, also if lowering panics.
struct Closing<'a>(&'a Queue);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.changed.notify_all();
    }
}
