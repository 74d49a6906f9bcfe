//! A client's replicas: their feeds, and runs of all of them at once, which end together.

mod calls;
mod replica;
mod threads;

use std::ops::Range;
use std::sync::{Arc, Mutex};

pub(super) use self::replica::Replica;
use self::threads::Threads;
use super::collectives::local::Hub;
#[cfg(feature = "mpi")]
use super::collectives::mpi::World;
use super::collectives::{Place, Transport};
use super::{CancelToken, Client, ClientOptions, Feed, catch_panic};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Distributed, Effect, Grid, Interface};
use crate::tensor::MemoryPool;
use crate::threads::lock;

pub(super) struct Replicas {
    grid: Grid,
    /// The processes that run here, and the feeds of each.
    local: Range<usize>,
    feeds: Vec<Feeds>,
    feed_bytes: usize,
    threads: Threads,
    #[cfg(feature = "mpi")]
    world: Option<World>,
}

struct Feeds {
    infeed: Feed,
    outfeed: Feed,
}

/// The processes that each run of an executable has, when it is more than a plain call.
#[derive(Clone, Copy)]
pub(super) enum Launch {
    /// The client's.
    Client,
    /// The program's own, which all run here.
    Own(Grid),
}

impl Replicas {
    pub fn new(options: &ClientOptions) -> Self {
        let grid = options.grid();
        Self::of(grid, 0..grid.processes(), options.feed_bytes)
    }

    fn of(grid: Grid, local: Range<usize>, feed_bytes: usize) -> Self {
        let feed = |which: &str, process| Feed::new(format!("the {which} of {}", grid.name(process)), feed_bytes);
        let feeds =
            local.clone().map(|process| Feeds { infeed: feed("infeed", process), outfeed: feed("outfeed", process) });
        Self {
            grid,
            feeds: feeds.collect(),
            local,
            feed_bytes,
            threads: Threads::default(),
            #[cfg(feature = "mpi")]
            world: None,
        }
    }

    /// How a program is run. `None` means that nothing in the call needs a replica.
    pub fn launch_for(&self, interface: &Interface) -> Option<Launch> {
        let mut launch = (self.grid != Grid::SINGLE).then_some(Launch::Client);
        for (effect, _) in &interface.effects {
            match effect {
                Effect::Distributed(effect) if let Distributed::Launch(grid) = **effect => {
                    return Some(Launch::Own(grid));
                }
                Effect::Distributed(_) => launch = Some(Launch::Client),
                Effect::Check(_) | Effect::HostCall { .. } | Effect::RandomState => {}
            }
        }
        launch
    }

    /// The processes of a run that are in this operating-system process.
    pub fn local(&self, launch: Launch) -> Range<usize> {
        match launch {
            Launch::Client => self.local.clone(),
            Launch::Own(grid) => 0..grid.processes(),
        }
    }

    /// Runs the first local process on this thread and the others on their own, and gives their results in order.
    ///
    /// The first failure cancels the token that they all have, and is the one that is reported.
    fn run<F, R: Send>(
        &self,
        launch: Launch,
        memory: &Arc<MemoryPool>,
        token: &CancelToken,
        first: impl FnOnce(&Replica<'_>) -> Result<F>,
        others: impl Fn(&Replica<'_>) -> Result<R> + Sync,
    ) -> Result<(F, Vec<R>)> {
        let (grid, token) = (if let Launch::Own(grid) = launch { grid } else { self.grid }, &token.child());
        let shared = Shared { replicas: self, grid, memory, token };
        #[cfg(feature = "mpi")]
        if let (Launch::Client, Some(world)) = (launch, &self.world) {
            return Ok((world.run(grid, token, |link| shared.run(world.rank(), link, first))?, Vec::new()));
        }
        token.check()?;
        let hub = Hub::new(grid, self.feed_bytes, token);
        let outcomes = Mutex::new(Vec::from_iter((1..grid.processes()).map(|_| None)));
        // Each link outlives its replica's failure, so that the others do not take that for an early end.
        let other = |process: usize| {
            let outcome = shared.run(process, &hub.link(process), &others);
            lock(&outcomes)[process - 1] = Some(outcome);
        };
        let first = self.threads.run(grid.processes(), || shared.run(0, &hub.link(0), first), &other)??;
        Ok((first, std::mem::take(&mut *lock(&outcomes)).into_iter().flatten().collect::<Result<_>>()?))
    }

    fn feeds(&self, process: usize) -> Result<&Feeds> {
        process.checked_sub(self.local.start).and_then(|position| self.feeds.get(position)).ok_or_else(|| {
            Error::invalid_argument(format!("there is no replica {process} here: this client runs {:?}", self.local))
        })
    }
}

/// What the replicas of one run have in common.
struct Shared<'a> {
    replicas: &'a Replicas,
    grid: Grid,
    memory: &'a Arc<MemoryPool>,
    token: &'a CancelToken,
}

impl Shared<'_> {
    fn run<R>(
        &self,
        process: usize,
        transport: &dyn Transport,
        work: impl FnOnce(&Replica<'_>) -> Result<R>,
    ) -> Result<R> {
        let (&Self { replicas, grid, memory, token }, place) = (self, Place { grid: self.grid, process });
        let replica = Replica { place, feeds: replicas.feeds(process).ok(), transport, memory, token };
        catch_panic(|| work(&replica)).map_err(|error| {
            let is_named = grid == Grid::SINGLE || matches!(error.kind(), ErrorKind::Collective | ErrorKind::Closed);
            token.cancel_with(&if is_named { error } else { error.with_note(format!("on {}", place.name())) });
            token.reason()
        })
    }
}

/// # Replicas and feeds
///
/// With several partitions, each partition of each replica counts as a replica here, replica by replica.
impl Client {
    /// A client whose replicas are the processes that `mpirun` started, one each. `options.replicas` is not used.
    ///
    /// Every process must make the same runs in the same order, one at a time. A process can do this once: dropping
    /// the client and its executables waits for the other processes to do so, and then ends MPI.
    #[cfg(feature = "mpi")]
    pub fn over_mpi(options: &ClientOptions) -> Result<Self> {
        let (mut client, world) =
            (Self::with_options(&ClientOptions { replicas: 1, ..options.clone() })?, World::join()?);
        let (rank, size, partitions) = (world.rank(), world.size(), options.partitions);
        if !size.is_multiple_of(partitions) {
            return Err(Error::invalid_argument(format!("{size} MPI processes do not make {partitions} partitions")));
        }
        let replicas =
            Replicas::of(Grid { replicas: size / partitions, partitions }, rank..rank + 1, options.feed_bytes);
        client.replicas = Arc::new(Replicas { world: Some(world), ..replicas });
        Ok(client)
    }

    /// How many replicas each run has.
    pub fn replicas(&self) -> usize {
        self.replicas.grid.processes()
    }

    /// The replicas that run in this process: all of them, or on MPI the one that is its rank.
    pub fn local_replicas(&self) -> Range<usize> {
        self.replicas.local.clone()
    }

    /// The queue that a local replica's `infeed` ops take from.
    pub fn infeed(&self, replica: usize) -> Result<&Feed> {
        Ok(&self.replicas.feeds(replica)?.infeed)
    }

    /// The queue that a local replica's `outfeed` ops add to.
    pub fn outfeed(&self, replica: usize) -> Result<&Feed> {
        Ok(&self.replicas.feeds(replica)?.outfeed)
    }

    /// The same threads and memory, with one replica whose infeed is closed, so that no run waits for the host.
    pub(crate) fn alone(&self) -> Self {
        let replicas = Replicas::of(Grid::SINGLE, 0..1, usize::MAX);
        replicas.feeds[0].infeed.close();
        Self { replicas: Arc::new(replicas), ..self.clone() }
    }
}
