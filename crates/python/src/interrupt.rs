//! Lets Ctrl-C stop a run or a wait on Python's main thread.
//!
//! Python acts on a signal only between bytecodes. So a handler of ours is put in front of Python's, and wakes a thread
//! that cancels the run: cancelling takes locks, which a signal handler may not.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;
use std::{mem, ptr, thread};

use pyo3::ffi;
use pyo3::prelude::*;
use tensorlift::{CancelToken, ErrorKind, Result, RunOptions};

use crate::errors;

/// The token of the main thread's run.
static RUNNING: Mutex<Option<CancelToken>> = Mutex::new(None);
/// Whether a signal came since that run started. The watcher may wake late, and must not then stop the next.
static IS_SIGNALLED: AtomicBool = AtomicBool::new(false);
/// The pipe to this process's watcher, or -1.
static WATCHER: AtomicI32 = AtomicI32::new(-1);
/// The handler that ours stands in front of, and whether that takes three arguments.
static NEXT_HANDLER: AtomicUsize = AtomicUsize::new(0);
static NEXT_TAKES_DETAILS: AtomicBool = AtomicBool::new(false);
/// Whether Python's answer to the signal is its default, `KeyboardInterrupt`.
static ALWAYS_RAISES: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_MAIN_THREAD: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Does `run` without the GIL, under options that Ctrl-C cancels too, and then raises what the signal's handler raises.
///
/// The user's own handler may raise nothing. A run that `is_repeatable` then starts again, so any other is stopped only
/// under the default handler.
pub fn interruptibly<R: Send>(
    py: Python<'_>,
    options: &RunOptions,
    is_repeatable: bool,
    run: impl Fn(&RunOptions) -> Result<R> + Sync,
) -> PyResult<Result<R>> {
    loop {
        if !(is_main_thread(py)? && listen(py)? && (is_repeatable || ALWAYS_RAISES.load(SeqCst))) {
            return Ok(py.detach(|| run(options)));
        }
        let token = options.cancel.as_ref().map_or_else(CancelToken::new, CancelToken::child);
        let (own, watched) =
            (RunOptions { cancel: Some(token.clone()), timeout: options.timeout }, Watched::new(token));
        py.check_signals()?;
        let outcome = py.detach(|| run(&own));
        drop(watched);
        let is_cancelled = |options: &RunOptions| options.cancel.as_ref().is_some_and(CancelToken::is_cancelled);
        if outcome.is_ok() || !is_cancelled(&own) || is_cancelled(options) {
            return Ok(outcome);
        }
        // SAFETY: the thread is attached. This runs the signal handlers, and what `raise_later` left.
        if unsafe { ffi::Py_MakePendingCalls() } != 0 {
            return Err(PyErr::fetch(py));
        }
        if !is_repeatable {
            return Ok(outcome);
        }
    }
}

/// Waits without the GIL, a short while at a time, so that Python can act on Ctrl-C and other signals.
pub fn wait<T: Send>(py: Python<'_>, attempt: impl Fn(Duration) -> Result<T> + Sync) -> PyResult<T> {
    loop {
        match py.detach(|| attempt(Duration::from_millis(50))) {
            Err(error) if error.kind() == ErrorKind::TimedOut => py.check_signals()?,
            outcome => return outcome.map_err(errors::raise),
        }
    }
}

/// Has the main thread raise what a signal handler raised where that could not be passed on.
pub fn raise_later(error: PyErr) {
    extern "C" fn raise(error: *mut c_void) -> c_int {
        // SAFETY: Python calls this once, with the box below.
        Python::attach(|py| unsafe { Box::from_raw(error.cast::<PyErr>()) }.restore(py));
        -1
    }
    // SAFETY: any thread may add a call.
    unsafe { ffi::Py_AddPendingCall(Some(raise), Box::into_raw(Box::new(error)).cast()) };
}

/// Keeps a token where the watcher finds it, and holds that of the run whose host function this one is in.
struct Watched(Option<CancelToken>);

impl Watched {
    fn new(token: CancelToken) -> Self {
        let mut running = running();
        IS_SIGNALLED.store(false, SeqCst);
        Self(running.replace(token))
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        *running() = self.0.take();
    }
}

fn running() -> MutexGuard<'static, Option<CancelToken>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    if let Some(known) = IS_MAIN_THREAD.get() {
        return Ok(known);
    }
    extern "C" fn after_fork() {
        WATCHER.store(-1, SeqCst);
        IS_MAIN_THREAD.set(None);
    }
    static REGISTER: Once = Once::new();
    // SAFETY: the function takes no lock and allocates nothing, as the child of a fork requires.
    REGISTER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(after_fork)) });
    let threading = py.import("threading")?;
    let is_main = threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)?;
    IS_MAIN_THREAD.set(Some(is_main));
    Ok(is_main)
}

/// Sees to it that the watcher hears of SIGINT, unless nothing handles that. Any `signal.signal` removes our handler.
fn listen(py: Python<'_>) -> PyResult<bool> {
    // SAFETY: zeros are a valid action, and this only reads the current one.
    let mut action = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGINT, ptr::null(), &raw mut action);
        action
    };
    if [libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction) {
        return Ok(false);
    }
    // A process that is out of threads or files can still run programs.
    if WATCHER.load(SeqCst) < 0 && start_watcher().is_err() {
        return Ok(false);
    }
    let ours = on_signal as *const () as usize;
    if action.sa_sigaction != ours {
        let signal = py.import("signal")?;
        let is_default = signal.call_method1("getsignal", (libc::SIGINT,))?.is(signal.getattr("default_int_handler")?);
        ALWAYS_RAISES.store(is_default, SeqCst);
        NEXT_HANDLER.store(action.sa_sigaction, SeqCst);
        NEXT_TAKES_DETAILS.store(action.sa_flags & libc::SA_SIGINFO != 0, SeqCst);
        (action.sa_sigaction, action.sa_flags) = (ours, action.sa_flags | libc::SA_SIGINFO);
        // SAFETY: the handler has the type that the flags say, and does only what a handler may.
        unsafe { libc::sigaction(libc::SIGINT, &raw const action, ptr::null_mut()) };
    }
    Ok(true)
}

fn start_watcher() -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    thread::Builder::new().name("tensorlift-ctrl-c".into()).spawn(move || {
        while reader.read_exact(&mut [0]).is_ok() {
            running().iter().filter(|_| IS_SIGNALLED.load(SeqCst)).for_each(CancelToken::cancel);
        }
    })?;
    WATCHER.store(writer.into_raw_fd(), SeqCst);
    Ok(())
}

extern "C" fn on_signal(number: c_int, details: *mut libc::siginfo_t, context: *mut c_void) {
    type Plain = extern "C" fn(c_int);
    type Detailed = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // Another library's handler may stand both in front of ours and behind it.
    static IS_INSIDE: AtomicBool = AtomicBool::new(false);
    // SAFETY: the next handler has the type that its flags gave, and the other two calls are async-signal-safe. The
    // write succeeds, so `errno` stays.
    unsafe {
        if IS_INSIDE.swap(true, SeqCst) {
            ffi::PyErr_SetInterruptEx(number);
            return;
        }
        match NEXT_HANDLER.load(SeqCst) {
            next if NEXT_TAKES_DETAILS.load(SeqCst) => {
                mem::transmute::<usize, Detailed>(next)(number, details, context)
            }
            next => mem::transmute::<usize, Plain>(next)(number),
        }
        IS_INSIDE.store(false, SeqCst);
        if !IS_SIGNALLED.swap(true, SeqCst) && WATCHER.load(SeqCst) >= 0 {
            libc::write(WATCHER.load(SeqCst), [0_u8].as_ptr().cast(), 1);
        }
    }
}
