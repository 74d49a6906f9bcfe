//! Clients and their options.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use tensorlift::{Backend, Client, ClientOptions, CompileOptions, DiskCache, Isa};

use crate::handles::{self, Object};
use crate::pointers::{choice, optional_text};

/// What runs a program.
#[repr(C)]
pub enum tl_backend {
    /// Fused native code.
    Jit = 0,
    /// One op at a time: slow, and the reference.
    Interpreter = 1,
}

/// The instructions that generated code may use.
#[repr(C)]
pub enum tl_isa {
    /// All that the processor has.
    Native = 0,
    /// No AVX-512, which Valgrind cannot run.
    Avx2 = 1,
    /// 128-bit vectors only.
    Portable = 2,
}

/// How a client compiles and runs. A field that is zero has its default, so start from `{0}`.
#[repr(C)]
pub struct tl_options {
    /// How many threads work on one call, the caller included. By default, one for each core.
    pub threads: usize,
    /// How many copies of a program each run has, all on the same arguments. By default, 1.
    pub replicas: usize,
    /// How much each feed holds before a push waits. By default, 1 GiB.
    pub feed_bytes: usize,
    pub backend: MaybeUninit<tl_backend>,
    pub isa: MaybeUninit<tl_isa>,
    /// Fixes the programs' random numbers.
    pub seed: u64,
    /// The folder that keeps compiled programs for other processes. By default, there is none.
    pub cache_dir: *const c_char,
}

/// The owner of what executables share: threads, memory, caches and feeds.
pub struct tl_client {
    pub(crate) client: Client,
    pub(crate) options: CompileOptions,
}

impl Object for tl_client {
    const NAME: &str = "tl_client";
}

const BACKENDS: &[(c_int, Backend)] =
    &[(tl_backend::Jit as _, Backend::Jit), (tl_backend::Interpreter as _, Backend::Interpreter)];
const ISAS: &[(c_int, Isa)] =
    &[(tl_isa::Native as _, Isa::Native), (tl_isa::Avx2 as _, Isa::Avx2), (tl_isa::Portable as _, Isa::Portable)];

/// A client. Its threads start when a program first has work for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_client_new(options: tl_options) -> *mut tl_client {
    handles::make("tl_client_new", || {
        let (defaults, given) = (ClientOptions::default(), |count| Some(count).filter(|&count| count != 0));
        let client = Client::with_options(&ClientOptions {
            threads: given(options.threads),
            replicas: given(options.replicas).unwrap_or(defaults.replicas),
            feed_bytes: given(options.feed_bytes).unwrap_or(defaults.feed_bytes),
            // SAFETY: the caller's promise.
            disk_cache: unsafe { optional_text("options.cache_dir", options.cache_dir) }?.map(DiskCache::new),
            ..defaults
        })?;
        let backend = choice("options.backend", options.backend, BACKENDS)?;
        let isa = choice("options.isa", options.isa, ISAS)?;
        Ok(tl_client {
            client,
            options: CompileOptions { backend, isa, seed: options.seed, ..CompileOptions::default() },
        })
    })
}

/// Frees the handle. The client's executables go on working, and its threads end with the last of them.
#[unsafe(no_mangle)]
pub extern "C" fn tl_client_free(client: *mut tl_client) -> bool {
    handles::free("tl_client_free", "client", client)
}
