//! Runs the program of an object file that needs routines or threads.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{ptr, slice};

use crate::{Call, Context, Entry, Kernel, Pool, Prepared, Routine, Status};

/// The release is part of the name, so that an object links only with the library that can read it.
macro_rules! runner_name {
    () => {
        concat!(
            "tensorlift_run_object_",
            env!("CARGO_PKG_VERSION_MAJOR"),
            "_",
            env!("CARGO_PKG_VERSION_MINOR"),
            "_",
            env!("CARGO_PKG_VERSION_PATCH")
        )
    };
}

/// How an object file describes its program, in read-only data.
///
/// A call's scratch is the arena, then a part that is the threads' local memory or a routine's scratch.
#[repr(C)]
pub struct Object {
    /// The table of a run on one thread with no routines, but for `local`.
    pub context: Context,
    /// The program.
    pub entry: Entry,
    /// What [`Object::encode_routines`] gave.
    pub routines: *const u8,
    /// The length of that.
    pub routines_bytes: usize,
    /// The size of the arena: a multiple of 64.
    pub arena_bytes: usize,
    /// The size of the rest of the scratch.
    pub shared_bytes: usize,
    /// Each thread's share of that while a kernel runs.
    pub local_bytes: usize,
    /// How many threads the scratch has room for.
    pub threads: usize,
    /// A writable word that starts as zero.
    pub state: *const AtomicPtr<()>,
}

impl Object {
    /// The symbol of the function that runs an object. It is an [`Entry`] that takes the object for a context.
    pub const RUNNER: &str = runner_name!();

    /// Describes a program's routines.
    pub fn encode_routines(routines: &[Routine]) -> Vec<u8> {
        postcard::to_stdvec(routines).expect("routines are plain data")
    }

    /// Made by the first call, and kept until the process ends.
    ///
    /// # Safety
    /// The fields are as they are described.
    unsafe fn state(&self) -> Option<&State> {
        // SAFETY: the caller's promise.
        let (slot, encoded) = unsafe { (&*self.state, slice::from_raw_parts(self.routines, self.routines_bytes)) };
        if slot.load(Ordering::Acquire).is_null() {
            let routines: Vec<_> =
                postcard::from_bytes::<Vec<Routine>>(encoded).ok()?.iter().map(Routine::prepare).collect();
            let pool = Pool::new(Some(self.threads));
            let scratch_bytes = routines.iter().map(|routine| routine.scratch_bytes(&pool)).max().unwrap_or(0);
            let state = Box::into_raw(Box::new(State { pool, routines, scratch_bytes }));
            if slot.compare_exchange(ptr::null_mut(), state.cast(), Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread came first, so nothing else has seen this one.
                drop(unsafe { Box::from_raw(state) });
            }
        }
        // SAFETY: the word holds a state that is never freed.
        unsafe { slot.load(Ordering::Acquire).cast::<State>().as_ref() }
    }
}

struct State {
    pool: Pool,
    routines: Vec<Box<dyn Prepared>>,
    scratch_bytes: usize,
}

/// One call in progress. Generated code sees only its first field.
#[repr(C)]
struct Run<'a> {
    context: Context,
    state: &'a State,
    local_bytes: usize,
    routine_scratch: *mut u8,
}

#[unsafe(export_name = runner_name!())]
unsafe extern "C" fn run(object: &Object, inputs: *const *const u8, results: *const *mut u8, arena: *mut u8) -> Status {
    // SAFETY: the compiler wrote the object.
    let Ok(Some(state)) = panic::catch_unwind(AssertUnwindSafe(|| unsafe { object.state() })) else {
        return Status::FAILED;
    };
    let local = arena.wrapping_add(object.arena_bytes);
    // A Fourier transform's plan depends on the processor, so it may need more here than where it was compiled.
    let mut spare = Vec::<u8>::new();
    let routine_scratch = if state.scratch_bytes <= object.shared_bytes {
        local
    } else if spare.try_reserve_exact(state.scratch_bytes + 64).is_ok() {
        spare.as_mut_ptr().map_addr(|address| address.next_multiple_of(64))
    } else {
        return Status::FAILED;
    };
    // SAFETY: a context is plain data.
    let context = Context { parallel, routine, local, ..unsafe { ptr::read(&object.context) } };
    let run = Run { context, state, local_bytes: object.local_bytes, routine_scratch };
    // SAFETY: the caller passes the arrays and the scratch that the object's header asks for.
    unsafe { (object.entry)(ptr::from_ref(&run).cast(), inputs, results, arena) }
}

unsafe extern "C" fn parallel(
    context: *const Context,
    kernel: Kernel,
    arguments: *const *mut u8,
    tasks: usize,
) -> usize {
    // SAFETY: generated code passes back the context that it was given, which is the start of a `Run`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    let call = Call { pool: &run.state.pool, arguments, scratch: run.context.local };
    // SAFETY: the code chose the kernel's arguments, and the scratch has room for the object's threads.
    unsafe { call.run_kernel(kernel, run.local_bytes, tasks) };
    Status::OK.0
}

unsafe extern "C" fn routine(context: *const Context, number: usize, arguments: *const *mut u8) -> Status {
    // SAFETY: as in `parallel`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    let call = Call { pool: &run.state.pool, arguments, scratch: run.routine_scratch };
    // SAFETY: the code passes the arrays that the routine was made for, and the scratch suits every routine.
    let work = || unsafe { run.state.routines[number].run(&call) };
    panic::catch_unwind(AssertUnwindSafe(work)).map_or(Status::FAILED, |()| Status::OK)
}
