//! Calls a program's machine code, and serves what that code asks for through its context.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use tensorlift_support::{Call, Context, Kernel, Matmul, Number, Pool, Prepared, Routine, Status};

use super::environment::Environment;
use super::profile::{KernelTime, Tally};
use super::raw::copy_of;
use super::{CancelToken, Client, Effects, catch_panic};
use crate::codegen::{self, Artifact, Code, SPARE_STACK_BYTES};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Effect;
use crate::kernel::{Resources, TimingContext};
use crate::limits;
use crate::tensor::{MemoryPool, Storage};
use crate::threads::STACK_BYTES;

/// Working memory of up to this size is on the caller's stack.
#[repr(align(64))]
struct StackMemory([MaybeUninit<u8>; 3 << 10]);

/// Code that takes at most this much stack is called as any function is. Asking how much is left is a system call.
const USUAL_STACK_BYTES: usize = 16 << 10;

/// Linked code with all that it refers to.
///
/// The working memory of a call is the arena, followed by a part that is each thread's local memory while a kernel
/// runs, and a routine's scratch while that runs.
pub(crate) struct Native {
    code: Code,
    resources: Resources,
    pub constants: Vec<*const u8>,
    pub routines: Vec<Box<dyn Prepared>>,
    tallies: Vec<Tally>,
    arena_bytes: usize,
    local_bytes: usize,
    stack_bytes: usize,
    shares_kernels: bool,
    /// Found at the first call, because it may take the system a while to say how many threads there are.
    working_bytes: OnceLock<usize>,
    /// The working memory of the last call. A call that finds it in use takes its own from the client's pool.
    pub(super) working_memory: Arc<WorkingMemory>,
}

/// Programs that seldom run at once may share it. It grows to the most that one of them has needed.
pub(crate) type WorkingMemory = Mutex<Option<Storage>>;

// SAFETY: the only pointers are to the immutable constants in `resources`.
unsafe impl Send for Native {}
// SAFETY: likewise.
unsafe impl Sync for Native {}

impl Native {
    pub fn link(artifact: &Artifact) -> Result<Self> {
        let (code, resources) = (codegen::link(artifact)?, artifact.resources.clone());
        Ok(Self {
            code,
            constants: resources.constants.iter().map(|constant| constant.address().cast_const()).collect(),
            routines: resources.prepare_routines()?,
            tallies: resources.timed_steps.iter().map(|_| Tally::default()).collect(),
            arena_bytes: resources.padded_arena_bytes(),
            local_bytes: resources.padded_local_bytes(),
            stack_bytes: artifact.stack_bytes(),
            shares_kernels: resources.parallel && artifact.can_share_kernels(),
            working_bytes: OnceLock::new(),
            working_memory: Arc::default(),
            resources,
        })
    }

    fn working_bytes(&self, pool: &Pool) -> usize {
        self.arena_bytes.saturating_add(self.resources.shared_bytes(&self.routines, pool))
    }

    /// Makes the packed and aligned copies that the code reads, unless they are made. It must not run before this.
    pub(super) fn pack_weights(&self, pool: &Pool) {
        let weights: Vec<_> = self.resources.constants.iter().filter(|constant| constant.is_weight()).collect();
        let pack = |number: usize, _| _ = weights[number].bytes();
        if self.resources.parallel {
            pool.run(weights.len(), &pack);
        } else {
            (0..weights.len()).for_each(|number| pack(number, 0));
        }
    }

    pub(super) fn scratch_bytes(&self, pool: &Pool) -> usize {
        let packing = self.routines.iter().map(|routine| routine.packing_bytes(pool)).max();
        self.working_bytes(pool).saturating_add(packing.unwrap_or(0))
    }

    pub(super) fn resources(&self) -> &Resources {
        &self.resources
    }

    pub(super) fn kernel_times(&self) -> Vec<KernelTime> {
        self.tallies.iter().zip(&self.resources.timed_steps).map(|(tally, step)| tally.report(step)).collect()
    }

    /// Runs on the client's threads, in the kept working memory or in some from `memory`.
    ///
    /// # Safety
    /// `inputs` and `results` are the addresses of arrays of the program's shapes, as the entry point requires them.
    #[inline]
    pub(super) unsafe fn run(
        &self,
        client: &Client,
        memory: &Arc<MemoryPool>,
        environment: &Environment<'_>,
        inputs: &[*const u8],
        results: &[*mut u8],
    ) -> Result<()> {
        let bytes = self.working_bytes.get().copied().unwrap_or_else(|| {
            // Packing takes long, so it is not done under a lock, which a forked child would wait at.
            self.pack_weights(&client.threads);
            let bytes = self.working_bytes(&client.threads);
            *self.working_bytes.get_or_init(|| bytes)
        });
        let mut stack = StackMemory([MaybeUninit::uninit(); _]);
        let (mut kept, mut own);
        let arena = if bytes <= stack.0.len() {
            stack.0.as_mut_ptr().cast()
        } else {
            (kept, own) = (self.working_memory.try_lock(), None);
            match kept.as_deref_mut().unwrap_or(&mut own) {
                Some(storage) if storage.len() >= bytes => storage.address(),
                // SAFETY: only generated code gets the address, and routines see what that has left there.
                unfit => unfit
                    .insert(
                        unsafe { Storage::uninitialized(bytes, memory) }
                            .map_err(|error| error.within("working memory"))?,
                    )
                    .address(),
            }
        };
        // A program with effects may be waiting, and not using its core.
        let _member = (self.resources.parallel && self.resources.effects.is_empty()).then(|| client.crowd.join());
        // SAFETY: the caller vouches for the arrays, and the working memory is this call's own and large enough.
        unsafe { self.enter(client, &client.threads, arena, environment, inputs, results) }
    }

    /// Runs on the calling thread alone.
    ///
    /// # Safety
    /// As for [`Native::run`], and the workspace was made for this code.
    #[inline]
    pub(super) unsafe fn run_in(
        &self,
        client: &Client,
        workspace: &mut Workspace,
        environment: &Environment<'_>,
        inputs: &[*const u8],
        results: &[*mut u8],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enter(client, Pool::alone(), workspace.memory.address(), environment, inputs, results) }
    }

    /// Runs on the calling thread alone, in the caller's working memory.
    ///
    /// # Safety
    /// As for [`Native::enter`].
    pub unsafe fn run_alone(
        &self,
        effects: &Effects,
        arena: *mut u8,
        inputs: &[*const u8],
        results: &[*mut u8],
    ) -> Result<()> {
        let (client, token) = (Client::with_threads(1)?, &CancelToken::new());
        // SAFETY: the caller's promise.
        unsafe {
            self.enter(&client, &client.threads, arena, &Environment { effects, token, replica: None }, inputs, results)
        }
    }

    /// # Safety
    /// As for [`Native::run`], and `arena` is the call's own, with the working bytes that `pool` needs.
    #[inline]
    unsafe fn enter(
        &self,
        client: &Client,
        pool: &Pool,
        arena: *mut u8,
        environment: &Environment<'_>,
        inputs: &[*const u8],
        results: &[*mut u8],
    ) -> Result<()> {
        let context = Context {
            parallel,
            routine,
            effect,
            constants: self.constants.as_ptr(),
            local: arena.wrapping_add(self.arena_bytes),
            cancelled: environment.token.flag(),
        };
        let table = TimingContext { context, start_step, end_step };
        let run =
            Run { table, native: self, client, pool, environment, step_start: Cell::new(None), error: Cell::new(None) };
        // SAFETY: the caller's promise.
        let call =
            || unsafe { self.code.entry()(ptr::from_ref(&run).cast(), inputs.as_ptr(), results.as_ptr(), arena) };
        match if self.stack_bytes <= USUAL_STACK_BYTES { call() } else { with_stack(self.stack_bytes, call)? } {
            Status::OK => Ok(()),
            Status::CANCELLED => Err(environment.token.reason()),
            Status(other) => Err(run.error.take().unwrap_or_else(|| Error::internal(format!("status {other}")))),
        }
    }
}

/// Calls code that takes this much stack: on the thread's own if that has room, and otherwise on a new one.
#[inline(never)]
fn with_stack(bytes: usize, call: impl FnOnce() -> Status) -> Result<Status> {
    if stacker::remaining_stack().is_some_and(|left| left >= bytes + SPARE_STACK_BYTES) {
        return Ok(call());
    }
    // `stacker` panics if it is refused the memory, which a host may have made fatal. Generated code never does.
    limits::check_memory(bytes + STACK_BYTES, "give the program a stack")?;
    let refused = |_| Error::new(ErrorKind::ResourceExhausted, format!("cannot allocate {bytes} bytes of stack"));
    catch_panic(|| Ok(stacker::grow(bytes + STACK_BYTES, call))).map_err(refused)
}

/// The working memory of a prepared call, which runs on the calling thread alone.
pub(super) struct Workspace {
    memory: Storage,
}

impl Workspace {
    pub fn new(native: Option<&Native>) -> Result<Self> {
        let pool = Pool::alone();
        native.inspect(|native| native.pack_weights(pool));
        let mut memory = Storage::zeroed(native.map_or(0, |native| native.working_bytes(pool)))?;
        Self::touch(memory.bytes_mut());
        // The system is asked once for each thread.
        _ = stacker::remaining_stack();
        let multiplies = |routine: &Routine| matches!(routine, Routine::Matmul(_) | Routine::Linalg(_));
        if native.is_some_and(|native| native.resources.routines.iter().any(multiplies)) {
            reserve_packing_memory(pool);
        }
        Ok(Self { memory })
    }

    /// Makes the system back zeroed memory now, and not at its first use.
    pub fn touch(bytes: &mut [u8]) {
        std::hint::black_box(bytes).fill(0);
    }
}

/// `faer` allocates a thread's packing memory in the first product there that is not tiny.
fn reserve_packing_memory(pool: &Pool) {
    const SIDE: usize = 64;
    let strides = [[SIDE as isize, 1]; 3];
    let product = Matmul { number: Number::F32, batch: Vec::new(), rows: SIDE, columns: SIDE, depth: SIDE, strides };
    let mut arrays = [(); 3].map(|()| vec![0_f32; SIDE * SIDE]);
    let arguments = arrays.each_mut().map(|array| array.as_mut_ptr().cast());
    let call = Call { pool, arguments: arguments.as_ptr(), scratch: ptr::null_mut() };
    // SAFETY: the arrays are as the product describes them, and a product has no scratch.
    unsafe { Routine::Matmul(product).prepare().run(&call) };
}

/// One call in progress. Generated code sees only its first field.
#[repr(C)]
struct Run<'a> {
    table: TimingContext,
    native: &'a Native,
    client: &'a Client,
    pool: &'a Pool,
    environment: &'a Environment<'a>,
    step_start: Cell<Option<Instant>>,
    error: Cell<Option<Error>>,
}

impl Run<'_> {
    /// Keeps the error for the caller. A panic may not unwind into generated code, so it becomes one too.
    fn status_of(&self, work: impl FnOnce() -> Result<()>) -> Status {
        let Err(error) = catch_panic(work) else { return Status::OK };
        self.error.set(Some(error));
        Status::FAILED
    }
}

unsafe extern "C" fn parallel(
    context: *const Context,
    kernel: Kernel,
    arguments: *const *mut u8,
    tasks: usize,
) -> usize {
    // SAFETY: generated code passes back the context that it was given, which is the start of a `Run`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    let is_shared = run.native.shares_kernels && run.pool.threads() > 1 && !run.client.crowd.fills(run.pool.threads());
    let pool = if is_shared { run.pool } else { Pool::alone() };
    let call = Call { pool, arguments, scratch: run.table.context.local };
    // SAFETY: the code chose the kernel's arguments, and `working_bytes` counts each thread of a parallel program.
    unsafe { call.run_kernel(kernel, run.native.local_bytes, tasks) };
    Status::OK.0
}

unsafe extern "C" fn routine(context: *const Context, number: usize, arguments: *const *mut u8) -> Status {
    // SAFETY: as in `parallel`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    run.status_of(|| {
        // SAFETY: the code passes the arrays that the routine was made for, and `working_bytes` counts its scratch.
        unsafe {
            run.native.routines[number].run(&Call { pool: run.pool, arguments, scratch: run.table.context.local })
        };
        Ok(())
    })
}

unsafe extern "C" fn effect(context: *const Context, number: usize, arguments: *const *mut u8) -> Status {
    // SAFETY: as in `parallel`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    run.status_of(|| {
        let site = &run.native.resources.effects[number];
        if let (Effect::Distributed(effect), Some(replica)) = (&site.effect, run.environment.replica) {
            // SAFETY: the code passes the address of each operand and then of each result, which has memory of its own.
            let outcome = unsafe { replica.carry_out_at(effect, [&site.operands, &site.results], arguments) };
            return outcome.map_err(|error| error.at(&site.origin));
        }
        if let Effect::RandomState = site.effect {
            // Written in place, so that a prepared call may draw random numbers without allocating.
            let state = run.environment.effects.random_state(run.environment.process());
            // SAFETY: this effect has no operand, and one result of two 64-bit words.
            unsafe { arguments.read().cast::<[u64; 2]>().write_unaligned(state) };
            return Ok(());
        }
        // SAFETY: the code passes the address of each operand and then of each result.
        let mut addresses = (0..).map(|position| unsafe { arguments.add(position).read() });
        // SAFETY: each operand has the shape that the site lists.
        let operands = site
            .operands
            .iter()
            .zip(&mut addresses)
            .map(|(shape, at)| unsafe { copy_of(shape, at, &run.client.memory) });
        let results = operands
            .collect::<Result<Vec<_>>>()
            .and_then(|operands| run.environment.carry_out(&site.effect, &operands));
        for ((result, shape), address) in
            results.map_err(|error| error.at(&site.origin))?.iter().zip(&site.results).zip(addresses)
        {
            let bytes = &result.bytes()[..shape.bytes()];
            // SAFETY: the code has room for each result that the site lists.
            unsafe { address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    })
}

unsafe extern "C" fn start_step(context: *const Context) -> usize {
    // SAFETY: as in `parallel`.
    unsafe { &*context.cast::<Run<'_>>() }.step_start.set(Some(Instant::now()));
    Status::OK.0
}

unsafe extern "C" fn end_step(context: *const Context, number: usize) -> usize {
    // SAFETY: as in `parallel`.
    let run = unsafe { &*context.cast::<Run<'_>>() };
    if let Some(start) = run.step_start.take() {
        run.native.tallies[number].add(&run.native.resources.timed_steps[number], start, run.client);
    }
    Status::OK.0
}
