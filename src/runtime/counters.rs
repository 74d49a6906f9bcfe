//! The named counters of each client, and of the whole process.

use std::sync::atomic::{AtomicI64, Ordering};

use super::Client;
use crate::error::{Error, ErrorKind, Result};

macro_rules! counters {
    ($($counter:ident $name:literal,)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Counter { $($counter,)* }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

// Direct calls that succeed are not counted: threads that share a counter would slow each other's small calls down.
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
#[derive(Debug, Default)]
pub struct Counters([AtomicI64; NAMES.len()]);

impl Counters {
    /// The counters that every client of the process adds to, besides its own.
    pub fn process() -> &'static Self {
        static PROCESS: Counters = Counters([const { AtomicI64::new(0) }; _]);
        &PROCESS
    }

    /// The value of the counter of this name, if there is one.
    pub fn get(&self, name: &str) -> Option<i64> {
        self.iter().find(|counter| counter.0 == name).map(|counter| counter.1)
    }

    /// Each counter's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, i64)> {
        NAMES.iter().zip(&self.0).map(|(&name, value)| (name, value.load(Ordering::Relaxed)))
    }

    /// Sets a counter, which goes on counting from there. Nothing in the runtime depends on one.
    pub fn set(&self, name: &str, value: i64) -> Result<()> {
        let unknown = || Error::new(ErrorKind::NotFound, format!("there is no counter named \"{name}\""));
        let position = NAMES.iter().position(|&known| known == name).ok_or_else(unknown)?;
        self.0[position].store(value, Ordering::Relaxed);
        Ok(())
    }
}

impl Client {
    /// The value of this client's counter of this name, if there is one.
    pub fn counter(&self, name: &str) -> Option<i64> {
        self.counters.get(name)
    }

    /// Each counter's name and value.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, i64)> {
        self.counters.iter()
    }

    /// Sets one of this client's counters, as [`Counters::set`] does.
    pub fn set_counter(&self, name: &str, value: i64) -> Result<()> {
        self.counters.set(name, value)
    }

    pub(crate) fn count(&self, counter: Counter, change: i64) {
        if change != 0 {
            for counters in [&*self.counters, Counters::process()] {
                counters.0[counter as usize].fetch_add(change, Ordering::Relaxed);
            }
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
