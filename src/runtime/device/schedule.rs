//! A device's books: which functions it holds, what memory they take, and whose turn it is. No threads are in here.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::DeviceOptions;
use super::run::Job;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Executable;

/// A loaded function, as its runs see it.
pub(super) struct Function {
    /// Never given to another function, as its name may be.
    key: u64,
    pub name: String,
    pub executable: Executable,
    /// What it takes while it is loaded, which covers one run at a time.
    bytes: usize,
    /// What each further run at the same time takes.
    run_bytes: usize,
    pub last_brief_run: Mutex<Option<Instant>>,
}

struct Account<W> {
    function: Arc<Function>,
    queue: VecDeque<(Arc<Job>, W)>,
    /// Places in the queue that are promised to runs whose arguments are being gathered.
    promised: usize,
    /// Its runs in progress and its leases, each of which has the memory of one run.
    running: usize,
    is_evicted: bool,
}

/// `W` is whatever a run needs in order to start.
pub(super) struct Schedule<W> {
    limit_bytes: usize,
    queue_capacity: usize,
    workers: usize,
    used_bytes: usize,
    next_key: u64,
    keys: BTreeMap<String, u64>,
    accounts: HashMap<u64, Account<W>>,
    /// The functions whose queues are not empty. One that starts a run goes to the back.
    turns: VecDeque<u64>,
    running: Vec<Arc<Job>>,
}

impl<W> Account<W> {
    /// What one more run would take.
    fn next_run_bytes(&self) -> usize {
        if self.running > 0 { self.function.run_bytes } else { 0 }
    }
}

impl<W> Schedule<W> {
    pub fn new(options: &DeviceOptions, workers: usize) -> Self {
        Self {
            limit_bytes: options.memory_limit_bytes,
            queue_capacity: options.queue_capacity,
            workers,
            used_bytes: 0,
            next_key: 0,
            keys: BTreeMap::new(),
            accounts: HashMap::new(),
            turns: VecDeque::new(),
            running: Vec::new(),
        }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit_bytes
    }

    pub fn used_bytes(&self) -> usize {
        self.used_bytes
    }

    pub fn available_bytes(&self) -> usize {
        self.limit_bytes - self.used_bytes
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &String> {
        self.keys.keys()
    }

    /// Every run that is queued, and then every one that is running.
    pub fn jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.turns.iter().flat_map(|key| &self.accounts[key].queue).map(|(job, _)| job).chain(&self.running)
    }

    /// Takes all of the functions, or leaves them all.
    pub fn add(&mut self, functions: &mut Vec<(String, Executable)>) -> Result<()> {
        let mut available = self.available_bytes();
        let mut costs = BTreeMap::new();
        for (name, executable) in &*functions {
            let bytes = executable.memory_bytes();
            if self.keys.contains_key(name) || costs.insert(name, bytes).is_some() {
                return Err(Error::new(
                    ErrorKind::AlreadyExists,
                    format!("there is a function named \"{name}\" already"),
                ));
            }
            available = available.checked_sub(bytes).ok_or_else(|| {
                let room = format!("{available} of the device's {} are available", self.limit_bytes);
                Error::new(ErrorKind::ResourceExhausted, format!("\"{name}\" needs {bytes} bytes, but {room}"))
            })?;
        }
        for (name, executable) in functions.drain(..) {
            let (key, bytes, run_bytes) = (self.next_key, executable.memory_bytes(), executable.run_bytes());
            self.next_key += 1;
            self.used_bytes += bytes;
            self.keys.insert(name.clone(), key);
            let function = Arc::new(Function { key, name, executable, bytes, run_bytes, last_brief_run: None.into() });
            let account = Account { function, queue: VecDeque::new(), promised: 0, running: 0, is_evicted: false };
            self.accounts.insert(key, account);
        }
        Ok(())
    }

    /// Frees the name now, and the memory when the function's last run has ended.
    pub fn evict(&mut self, name: &str) -> Result<Arc<Function>> {
        let key = self.keys.remove(name).ok_or_else(|| unknown(name))?;
        let account = self.account(key);
        account.is_evicted = true;
        let function = account.function.clone();
        self.close_if_unused(key);
        Ok(function)
    }

    pub fn has_room(&self, name: &str) -> Result<bool> {
        let account = &self.accounts[self.keys.get(name).ok_or_else(|| unknown(name))?];
        Ok(account.queue.len() + account.promised < self.queue_capacity)
    }

    /// Keeps a place in a function's queue, if it has one, until [`Schedule::enqueue`] or [`Schedule::withdraw`].
    pub fn promise(&mut self, name: &str) -> Result<Option<Arc<Function>>> {
        Ok(self.has_room(name)?.then(|| {
            let account = self.account(self.keys[name]);
            account.promised += 1;
            account.function.clone()
        }))
    }

    pub fn withdraw(&mut self, function: &Function) {
        self.account(function.key).promised -= 1;
        self.close_if_unused(function.key);
    }

    pub fn enqueue(&mut self, function: &Function, job: Arc<Job>, work: W) {
        let account = self.account(function.key);
        account.promised -= 1;
        account.queue.push_back((job, work));
        if account.queue.len() == 1 {
            self.turns.push_back(function.key);
        }
    }

    /// Takes a run out of its queue, if it is still there.
    pub fn dequeue(&mut self, function: &Function, id: u64) -> Option<W> {
        let queue = &mut self.accounts.get_mut(&function.key)?.queue;
        let (_, work) = queue.remove(queue.iter().position(|(job, _)| job.id == id)?)?;
        if queue.is_empty() {
            self.turns.retain(|&key| key != function.key);
        }
        self.close_if_unused(function.key);
        Some(work)
    }

    /// The position in `turns` of the first function that can start a run now.
    fn next_turn(&self) -> Option<usize> {
        let fits = |account: &Account<W>| account.next_run_bytes() <= self.available_bytes();
        (self.running.len() < self.workers).then(|| self.turns.iter().position(|key| fits(&self.accounts[key])))?
    }

    /// The id of the run that [`Schedule::start`] would give.
    pub fn next(&self) -> Option<u64> {
        Some(self.accounts[&self.turns[self.next_turn()?]].queue.front()?.0.id)
    }

    pub fn start(&mut self) -> Option<(Arc<Job>, W)> {
        let key = self.turns.remove(self.next_turn()?)?;
        let account = self.accounts.get_mut(&key)?;
        let (job, work) = account.queue.pop_front()?;
        self.used_bytes += account.next_run_bytes();
        account.running += 1;
        if !account.queue.is_empty() {
            self.turns.push_back(key);
        }
        self.running.push(job.clone());
        Some((job, work))
    }

    pub fn finish(&mut self, function: &Function, id: u64) {
        self.running.retain(|job| job.id != id);
        self.release(function);
    }

    /// Sets the memory of one run aside until [`Schedule::release`], if that leaves room for a queued one.
    pub fn reserve(&mut self, function: &Function) -> bool {
        let spare = self.available_bytes().checked_sub(function.run_bytes);
        let fits = |account: &&mut Account<W>| !account.is_evicted && Some(account.next_run_bytes()) <= spare;
        let Some(account) = self.accounts.get_mut(&function.key).filter(fits) else { return false };
        self.used_bytes += account.next_run_bytes();
        account.running += 1;
        true
    }

    pub fn release(&mut self, function: &Function) {
        let account = self.account(function.key);
        account.running -= 1;
        self.used_bytes -= account.next_run_bytes();
        self.close_if_unused(function.key);
    }

    fn account(&mut self, key: u64) -> &mut Account<W> {
        self.accounts.get_mut(&key).expect("an account is open while its function has a name or a run")
    }

    fn close_if_unused(&mut self, key: u64) {
        let account = self.account(key);
        if account.is_evicted && account.queue.len() + account.promised + account.running == 0 {
            self.used_bytes -= account.function.bytes;
            self.accounts.remove(&key);
        }
    }
}

fn unknown(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no function named \"{name}\""))
}
