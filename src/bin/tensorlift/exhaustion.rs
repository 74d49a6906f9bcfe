//! Ends the process with status 1 if it runs out of memory, or of its allowance for a file, where the library cannot tell.
//!
//! Rust aborts if an allocation fails, and a stable compiler has no hook for it. A library must leave signals to its host, but the
//! command is the host.
#![allow(unsafe_code)]

use std::io;

pub fn exit_cleanly() {
    // SAFETY: the handler calls only functions that a signal handler may call.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
    // SAFETY: ignoring a signal has no conditions. A write past `ulimit -f` then fails like any other.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

extern "C" fn on_abort(signal: libc::c_int) {
    const MESSAGE: &str = "error: out of memory\n";
    let is_exhausted = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    // SAFETY: the pointer and the length are those of the message, and the other calls take no pointers.
    unsafe {
        if is_exhausted {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
