//! The named counters of each client, and of the whole process.

use std::fmt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use super::Client;
use super::striped::Striped;
use crate::error::{Error, ErrorKind, Result};

macro_rules! counters {
    ($($counter:ident $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Counter { $($counter,)* }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

// Direct calls that succeed are not counted, because that would show in the time of a small one.
counters! {
    Compiles "compiles",
    CompileNanoseconds "compile_nanoseconds",
    ArraysDonated "arrays_donated",
    DonationsCopied "donations_copied",
    RunsFailed "runs_failed",
    RunsCancelled "runs_cancelled",
    RunsTimedOut "runs_timed_out",
    RunsSubmitted "runs_submitted",
    RunsDelivered "runs_delivered",
    DevicesInUse "devices_in_use",
    FunctionsLoaded "functions_loaded",
    DeviceBytesUsed "device_bytes_used",
}

/// Named counts of what clients have done.
#[derive(Default)]
pub struct Counters(Striped<[AtomicI64; NAMES.len()]>);

impl Counters {
    /// The counters that every client of the process adds to, besides its own.
    pub fn process() -> &'static Self {
        static PROCESS: LazyLock<Counters> = LazyLock::new(Counters::default);
        &PROCESS
    }

    /// The value of the counter of this name, if there is one.
    pub fn get(&self, name: &str) -> Option<i64> {
        self.iter().find(|counter| counter.0 == name).map(|counter| counter.1)
    }

    /// Each counter's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, i64)> {
        NAMES.iter().enumerate().map(|(position, &name)| (name, self.total(position)))
    }

    /// Sets a counter, which goes on counting from there. Nothing in the runtime depends on one.
    pub fn set(&self, name: &str, value: i64) -> Result<()> {
        let unknown = || Error::new(ErrorKind::NotFound, format!("there is no counter named \"{name}\""));
        let position = NAMES.iter().position(|&known| known == name).ok_or_else(unknown)?;
        self.0.first()[position].fetch_add(value.wrapping_sub(self.total(position)), Ordering::Relaxed);
        Ok(())
    }

    fn total(&self, position: usize) -> i64 {
        self.0.iter().map(|stripe| stripe[position].load(Ordering::Relaxed)).fold(0, i64::wrapping_add)
    }

    fn add(&self, counter: Counter, change: i64) {
        // A reader that summed a level over the stripes could see a fall without the rise before it.
        let is_level = matches!(counter, Counter::DevicesInUse | Counter::FunctionsLoaded | Counter::DeviceBytesUsed);
        let stripe = if is_level { self.0.first() } else { self.0.own() };
        stripe[counter as usize].fetch_add(change, Ordering::Relaxed);
    }
}

impl fmt::Debug for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Client {
    /// This client's own counters.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    pub(crate) fn count(&self, counter: Counter, change: i64) {
        if change != 0 {
            self.counters.add(counter, change);
            Counters::process().add(counter, change);
        }
    }

    /// Counts and logs a run that gave no result.
    #[cold]
    pub(super) fn note_failure(&self, name: &str, error: &Error) {
        tracing::debug!(name, %error, "a run ended early");
        let counter = match error.kind() {
            ErrorKind::Cancelled => Counter::RunsCancelled,
            ErrorKind::TimedOut => Counter::RunsTimedOut,
            _ => Counter::RunsFailed,
        };
        self.count(counter, 1);
    }
}
