//! The threads that replicas run and block on. They are kept from one run to the next, and are not the pool's.
#![allow(unsafe_code)]

use std::mem;
use std::sync::{Arc, Mutex};

use tensorlift_support::PerProcess;

use crate::error::Result;
use crate::runtime::watched::Watched;
use crate::threads::{lock, spawn};

type Job<'a> = dyn Fn(usize) + Sync + 'a;

/// Each run takes threads of its own, so runs that overlap cannot starve each other.
#[derive(Default)]
pub struct Threads {
    idle: PerProcess<Mutex<Vec<Worker>>>,
}

impl Threads {
    /// Calls `first` on this thread, and meanwhile `job` on each number from 1 up to `count`. `job` must not panic.
    pub fn run<R>(&self, count: usize, first: impl FnOnce() -> R, job: &Job<'_>) -> Result<R> {
        let mut crew = Crew { workers: Vec::new(), home: self };
        if count > 1 {
            let mut idle = lock(self.idle.get());
            let kept = idle.len().saturating_sub(count - 1);
            crew.workers = idle.split_off(kept);
        }
        while crew.workers.len() + 1 < count {
            crew.workers.push(Worker::start()?);
        }
        // SAFETY: dropping the crew waits until no worker has the job.
        let lent = unsafe { mem::transmute::<&Job<'_>, &Job<'static>>(job) };
        for (worker, number) in crew.workers.iter().zip(1..) {
            worker.order.change(|order| *order = Order::Run(lent, number));
        }
        Ok(first())
    }
}

struct Crew<'a> {
    workers: Vec<Worker>,
    home: &'a Threads,
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        for worker in &self.workers {
            _ = worker.order.until(None, |order| matches!(order, Order::Wait).then_some(()));
        }
        lock(self.home.idle.get()).append(&mut self.workers);
    }
}

struct Worker {
    order: Arc<Watched<Order>>,
}

#[derive(Clone, Copy)]
enum Order {
    Wait,
    Run(&'static Job<'static>, usize),
    Stop,
}

impl Worker {
    fn start() -> Result<Self> {
        let order = Arc::new(Watched::new(Order::Wait));
        let orders = order.clone();
        let serve = move || {
            let next = |order: &mut Order| (!matches!(order, Order::Wait)).then_some(*order);
            while let Ok(Order::Run(job, number)) = orders.until(None, next) {
                job(number);
                orders.change(|order| *order = Order::Wait);
            }
        };
        spawn("tensorlift-replica".into(), serve)?;
        Ok(Self { order })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.order.change(|order| *order = Order::Stop);
    }
}
