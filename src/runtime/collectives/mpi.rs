//! The transport between MPI processes, one for each replica.
//!
//! MPI's own collectives fix no order of addition, cannot be cancelled, and hang when ranks disagree. So everything
//! here is a letter from one rank to another, which is numbered by its run and sorted into an inbox as it arrives.
//! A thread of ours keeps collecting letters, so that a send always completes and a failure elsewhere stops this
//! rank whatever it is doing.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Place;
use super::transport::{Meeting, Route, Transport, deadlock, different_collectives, ended_early};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Grid;
use crate::runtime::CancelToken;
use crate::runtime::queue::{Arrays, Queue, Queued};
use crate::tensor::{ArrayShape, ElementType, Tensor};
use crate::threads::{lock, spawn};

const LETTER_TAG: i32 = 1;
const ARRAY_TAG: i32 = 2;
/// MPI counts bytes in an `int`.
const PIECE_BYTES: usize = 1 << 30;
/// How often letters are collected while nobody is in a hurry for one.
const IDLE_POLL: Duration = Duration::from_millis(1);
/// After this long a wait is no longer polled in a hurry, and is reported to the other ranks.
const PATIENCE: Duration = Duration::from_millis(20);

/// The bytes of the arrays follow in messages of their own.
#[derive(Serialize, Deserialize)]
struct Letter {
    run: u64,
    content: Content,
    arrays: Vec<ArrayShape>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Content {
    Offer {
        meeting: String,
    },
    Value {
        handle: i64,
    },
    Waiting(Report),
    Ended,
    Failed(ErrorKind, String),
    /// The sender's client is gone, and takes no part in this run or any later one.
    Left,
}

/// A rank waits `at` an op for a letter from `source`. The counts are of offers and values in this run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Report {
    at: String,
    source: usize,
    received: u64,
    sent: Vec<u64>,
}

struct Inbox {
    /// The run in progress, or else the next. Letters of earlier runs are dropped.
    current: u64,
    token: Option<CancelToken>,
    runs: BTreeMap<u64, Run>,
    /// Each rank that has left, and the first run without it.
    left: BTreeMap<usize, u64>,
}

#[derive(Default)]
struct Run {
    peers: FxHashMap<usize, Peer>,
    failure: Option<Error>,
}

/// What has come from one rank in one run, and how much has gone to it.
#[derive(Default)]
struct Peer {
    offers: VecDeque<(String, Arrays)>,
    channels: FxHashMap<i64, Queue>,
    report: Option<Report>,
    has_ended: bool,
    received: u64,
    sent: u64,
}

impl Inbox {
    fn peer(&mut self, rank: usize) -> &mut Peer {
        self.runs.entry(self.current).or_default().peers.entry(rank).or_default()
    }

    fn sort(&mut self, source: usize, number: u64, content: Content, arrays: Arrays) {
        let run = self.runs.entry(number).or_default();
        let peer = run.peers.entry(source).or_default();
        peer.received += u64::from(content.is_counted());
        match content {
            Content::Offer { meeting } => peer.offers.push_back((meeting, arrays)),
            Content::Value { handle } => peer.channels.entry(handle).or_default().push(Queued::new(arrays)),
            Content::Waiting(report) => peer.report = Some(report),
            Content::Ended => peer.has_ended = true,
            Content::Failed(kind, message) => _ = run.failure.get_or_insert(Error::new(kind, message)),
            Content::Left => _ = self.left.insert(source, number),
        }
        self.runs.retain(|&number, _| number >= self.current);
        self.stop_if_failed();
    }

    fn stop_if_failed(&self) {
        let failure = self.runs.get(&self.current).and_then(|run| run.failure.clone()).or_else(|| {
            let (rank, _) = self.left.iter().find(|&(_, &first_without)| first_without <= self.current)?;
            Some(Error::new(ErrorKind::Collective, format!("MPI rank {rank} has dropped its client")))
        });
        if let (Some(token), Some(failure)) = (&self.token, failure) {
            token.cancel_with(&failure);
        }
    }
}

impl Content {
    fn is_counted(&self) -> bool {
        matches!(self, Self::Offer { .. } | Self::Value { .. })
    }
}

/// What the collecting thread shares with the one that runs the replica.
struct Office {
    rank: usize,
    size: usize,
    inbox: Mutex<Inbox>,
    is_closing: AtomicBool,
}

impl Office {
    fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.size).filter(|&rank| rank != self.rank)
    }

    /// Sorts what has arrived into the inbox. The lock is held throughout, which keeps each rank's letters in order.
    fn collect(&self) {
        let (world, mut inbox) = (SimpleCommunicator::world(), lock(&self.inbox));
        while let Some(status) = world.any_process().immediate_probe_with_tag(LETTER_TAG) {
            let source = world.process_at_rank(status.source_rank());
            let Ok(letter) = postcard::from_bytes::<Letter>(&source.receive_vec_with_tag(LETTER_TAG).0) else {
                // Only another version of tensorlift, or other code that uses these tags, could have sent it.
                world.abort(1)
            };
            let receive = |bytes: &mut [u8]| {
                bytes.chunks_mut(PIECE_BYTES).for_each(|piece| _ = source.receive_into_with_tag(piece, ARRAY_TAG));
            };
            // With no memory to receive into, the sender could never go on.
            let arrays = letter.arrays.into_iter().map(|shape| Tensor::build(shape, receive));
            let arrays = arrays.collect::<Result<_>>().unwrap_or_else(|_| world.abort(1));
            inbox.sort(status.source_rank() as usize, letter.run, letter.content, arrays);
        }
    }

    fn post(&self, target: usize, content: Content, arrays: Vec<ArrayShape>, bytes: &[&[u8]]) {
        let mut inbox = lock(&self.inbox);
        inbox.peer(target).sent += u64::from(content.is_counted());
        let letter =
            postcard::to_stdvec(&Letter { run: inbox.current, content, arrays }).expect("a letter is plain data");
        drop(inbox);
        let world = SimpleCommunicator::world();
        let target = world.process_at_rank(target as i32);
        let pieces = bytes.iter().flat_map(|bytes| bytes.chunks(PIECE_BYTES)).map(|piece| (piece, ARRAY_TAG));
        mpi::request::scope(|scope| {
            let messages = [(&letter[..], LETTER_TAG)].into_iter().chain(pieces);
            // All are under way before any is waited for, because `collect` blocks between a letter and its arrays.
            let requests: Vec<_> =
                messages.map(|(bytes, tag)| target.immediate_send_with_tag(scope, bytes, tag)).collect();
            for mut request in requests {
                while let Err(pending) = request.test() {
                    request = pending;
                    self.collect();
                    thread::yield_now();
                }
            }
        });
    }

    fn announce(&self, content: &Content) {
        self.others().for_each(|rank| self.post(rank, content.clone(), Vec::new(), &[]));
    }

    /// The life of the collecting thread, which MPI requires to be the one that both starts and ends it.
    fn serve(started: &mpsc::Sender<Result<Arc<Self>>>) {
        let universe = match mpi::initialize_with_threading(Threading::Multiple) {
            Some((universe, Threading::Multiple)) => Ok(universe),
            Some(_) => Err(Error::unsupported("this MPI lacks MPI_THREAD_MULTIPLE")),
            None => Err(Error::invalid_argument("a process can start MPI only once")),
        };
        let Ok(universe) = universe.map_err(|error| started.send(Err(error))) else { return };
        let (rank, size) = (universe.world().rank() as usize, universe.world().size() as usize);
        let inbox = Mutex::new(Inbox { current: 0, token: None, runs: BTreeMap::new(), left: BTreeMap::new() });
        let office = Arc::new(Self { rank, size, inbox, is_closing: AtomicBool::new(false) });
        _ = started.send(Ok(office.clone()));
        let collect_until = |is_done: &dyn Fn() -> bool| {
            while !is_done() {
                thread::park_timeout(IDLE_POLL);
                office.collect();
            }
        };
        collect_until(&|| office.is_closing.load(Ordering::Acquire));
        office.announce(&Content::Left);
        collect_until(&|| lock(&office.inbox).left.len() == size - 1);
    }
}

/// This process's membership of `MPI_COMM_WORLD`. Dropping it waits until every rank has, and ends MPI.
pub struct World {
    office: Arc<Office>,
    collector: Option<JoinHandle<()>>,
}

impl World {
    pub fn join() -> Result<Self> {
        let (started, outcome) = mpsc::channel();
        let collector = spawn("tensorlift-mpi".into(), move || Office::serve(&started))?;
        Ok(Self { office: outcome.recv().map_err(Error::internal)??, collector: Some(collector) })
    }

    pub fn rank(&self) -> usize {
        self.office.rank
    }

    pub fn size(&self) -> usize {
        self.office.size
    }

    /// This rank's part in the next run. It fails if any rank's does, which cancels `token`.
    pub fn run<R>(&self, grid: Grid, token: &CancelToken, work: impl FnOnce(&dyn Transport) -> Result<R>) -> Result<R> {
        let office = &*self.office;
        {
            let mut inbox = lock(&office.inbox);
            if inbox.token.is_some() {
                return Err(Error::invalid_argument("a client on MPI takes one run at a time"));
            }
            inbox.token = Some(token.clone());
            inbox.stop_if_failed();
        }
        let link = Link { office, place: Place { grid, process: office.rank }, token };
        let outcome = token.check().and_then(|()| work(&link)).and_then(|value| {
            office.announce(&Content::Ended);
            let have_ended =
                |inbox: &mut Inbox, _| office.others().all(|rank| inbox.peer(rank).has_ended).then_some(());
            link.poll(have_ended).map(|()| value)
        });
        if let Err(error) = &outcome {
            office.announce(&Content::Failed(error.kind(), error.to_string()));
        }
        let mut inbox = lock(&office.inbox);
        let finished = inbox.current;
        inbox.runs.remove(&finished);
        (inbox.current, inbox.token) = (finished + 1, None);
        outcome
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.office.is_closing.store(true, Ordering::Release);
        _ = self.collector.take().map(JoinHandle::join);
    }
}

struct Link<'a> {
    office: &'a Office,
    place: Place,
    token: &'a CancelToken,
}

impl Link<'_> {
    /// Collects letters until `attempt`, which is told whether the wait has become long, gives a value.
    fn poll<R>(&self, mut attempt: impl FnMut(&mut Inbox, bool) -> Option<R>) -> Result<R> {
        let start = Instant::now();
        loop {
            self.office.collect();
            let is_long = start.elapsed() > PATIENCE;
            if let Some(value) = attempt(&mut lock(&self.office.inbox), is_long) {
                return Ok(value);
            }
            self.token.check()?;
            if is_long { thread::sleep(IDLE_POLL) } else { thread::yield_now() }
        }
    }

    /// Waits `at` an op until `take` finds something from `source`, unless that can no longer come.
    fn await_from<R>(
        &self,
        source: usize,
        at: &str,
        mut take: impl FnMut(&mut Peer) -> Option<Result<R>>,
    ) -> Result<R> {
        let (Place { grid, process }, mut reported) = (self.place, None);
        loop {
            // Gives the outcome, or else a report that the others have not had.
            let step = self.poll(|inbox, is_long| {
                let peer = inbox.peer(source);
                let ended = |peer: &Peer| peer.has_ended.then(|| Err(ended_early(grid, source, (process, at.into()))));
                if let Some(outcome) = take(peer).or_else(|| ended(peer)) {
                    return Some(Ok(outcome));
                }
                let received = is_long.then_some(peer.received)?;
                let sent = (0..self.office.size).map(|rank| inbox.peer(rank).sent).collect();
                let report = Report { at: at.into(), source, received, sent };
                if reported.as_ref() != Some(&report) {
                    return Some(Err(report));
                }
                inbox.peer(process).report = Some(report);
                self.cycle(inbox).map(|error| Ok(Err(error)))
            });
            match step? {
                Ok(outcome) => return outcome,
                Err(report) => self.office.announce(&Content::Waiting(reported.insert(report).clone())),
            }
        }
    }

    /// Follows the reports from this rank back to it. If each waiter had had all that its source had sent, then none
    /// can have gone on before its source did, so none has.
    fn cycle(&self, inbox: &mut Inbox) -> Option<Error> {
        let (mut waits, mut waiter) = (Vec::new(), self.place.process);
        while waits.len() < self.office.size {
            let Report { at, source, received, .. } = inbox.peer(waiter).report.clone()?;
            if inbox.peer(source).report.as_ref()?.sent[waiter] != received {
                return None;
            }
            waits.push((waiter, at));
            waiter = source;
            if waiter == self.place.process {
                return Some(deadlock(self.place.grid, waits));
            }
        }
        None
    }
}

impl Transport for Link<'_> {
    fn exchange(&self, meeting: &Meeting<'_>, offers: &[&[u8]], take: &mut dyn FnMut(&[&[u8]])) -> Result<()> {
        let (Place { grid, process }, at) = (self.place, meeting.to_string());
        for (&member, &offer) in meeting.members.iter().zip(offers).filter(|&(&member, _)| member != process) {
            let bytes = ArrayShape::new(ElementType::U8, [offer.len()]);
            self.office.post(member, Content::Offer { meeting: at.clone() }, vec![bytes], &[offer]);
        }
        let offer_of = |member: usize| {
            self.await_from(member, &at, |peer| {
                peer.offers.pop_front().map(|(other, arrays)| match other == at {
                    true => Ok(arrays),
                    false => Err(different_collectives(grid, [(process, at.clone()), (member, other)])),
                })
            })
        };
        let received = meeting.members.iter().map(|&member| (member != process).then(|| offer_of(member)).transpose());
        let received = received.collect::<Result<Vec<_>>>()?;
        let parts =
            received.iter().zip(offers).map(|(arrays, &own)| arrays.as_ref().map_or(own, |arrays| arrays[0].bytes()));
        take(&parts.collect::<Vec<_>>());
        Ok(())
    }

    fn send(&self, route: Route, value: Arrays) -> Result<()> {
        let (shapes, bytes): (_, Vec<_>) = value.iter().map(|array| (array.shape().clone(), array.bytes())).unzip();
        self.office.post(ends(route)?.1, Content::Value { handle: route.handle }, shapes, &bytes);
        Ok(())
    }

    fn receive(&self, route: Route, shapes: &[ArrayShape]) -> Result<Arrays> {
        let take = |peer: &mut Peer| peer.channels.get_mut(&route.handle)?.pop(route, shapes.iter());
        self.await_from(ends(route)?.0, &format!("recv on {route}"), take)?.into_arrays()
    }
}

fn ends(route: Route) -> Result<(usize, usize)> {
    route.ends.ok_or_else(|| Error::unsupported("across MPI processes, a channel needs `source_target_pairs`"))
}
