//! Time-outs: one thread that cancels each token when its time is up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tensorlift_support::PerProcess;

use super::cancel::{CancelToken, Monitor};
use crate::error::{Error, ErrorKind, Result};
use crate::threads::spawn;

/// Cancels tokens when their time is up. Its thread starts with the first alarm, and ends when it is dropped.
#[derive(Default)]
pub(crate) struct Timer(PerProcess<Clock>);

#[derive(Default)]
struct Clock(Arc<Monitor<Alarms>>);

#[derive(Default)]
struct Alarms {
    pending: BTreeMap<(Instant, u64), (CancelToken, Duration)>,
    next_key: u64,
    /// When the thread will next look, if it is not waiting for a notification.
    wakes_at: Option<Instant>,
    has_thread: bool,
    dropped: bool,
}

/// A time-out that holds until it is dropped.
pub(crate) struct Alarm {
    alarms: Arc<Monitor<Alarms>>,
    key: (Instant, u64),
}

impl Timer {
    /// Cancels the token after this long, with an [`ErrorKind::TimedOut`]. A time past the clock's range sets nothing.
    pub fn set(&self, token: &CancelToken, timeout: Duration) -> Result<Option<Alarm>> {
        let Some(deadline) = Instant::now().checked_add(timeout) else { return Ok(None) };
        let Clock(monitor) = self.0.get();
        let mut alarms = monitor.lock();
        if !alarms.has_thread {
            let monitor = monitor.clone();
            spawn("tensorlift-timer".into(), move || ring(&monitor))?;
            alarms.has_thread = true;
        }
        alarms.next_key += 1;
        let key = (deadline, alarms.next_key);
        alarms.pending.insert(key, (token.clone(), timeout));
        if alarms.wakes_at.is_none_or(|wakes_at| deadline < wakes_at) {
            alarms.wakes_at = Some(deadline);
            monitor.notify_all();
        }
        Ok(Some(Alarm { alarms: monitor.clone(), key }))
    }
}

fn ring(monitor: &Monitor<Alarms>) {
    let mut alarms = monitor.lock();
    while !alarms.dropped {
        let now = Instant::now();
        if let Some(due) = alarms.pending.first_entry().filter(|first| first.key().0 <= now) {
            let (token, timeout) = due.remove();
            drop(alarms);
            token.cancel_with(&Error::new(ErrorKind::TimedOut, format!("the run timed out after {timeout:?}")));
            alarms = monitor.lock();
        } else {
            let first = alarms.pending.first_key_value().map(|(key, _)| key.0);
            // Keeping a time whose alarm is gone spares the next, later alarm a notification.
            let next = first.into_iter().chain(alarms.wakes_at.filter(|&wakes_at| wakes_at > now)).min();
            alarms.wakes_at = next;
            alarms = monitor.sleep(alarms, next);
        }
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.0.lock().dropped = true;
        self.0.notify_all();
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.alarms.lock().pending.remove(&self.key);
    }
}
