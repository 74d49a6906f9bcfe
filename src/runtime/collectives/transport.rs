//! What a way of moving bytes between processes must do, and the faults that each reports alike.

use std::fmt;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Collective, Grid};
use crate::runtime::queue::Arrays;
use crate::tensor::ArrayShape;

/// One process's link to the others, for one run. No call waits for what can no longer happen, or once the run's token
/// is cancelled.
pub trait Transport {
    /// Waits until every member has come to an equal meeting, with an offer for each rank. `take` is then given what
    /// each has offered to this one.
    fn exchange(&self, meeting: &Meeting<'_>, offers: &[&[u8]], take: &mut dyn FnMut(&[&[u8]])) -> Result<()>;

    /// Queues a value, and does not wait for it to be received.
    fn send(&self, route: Route, value: Arrays) -> Result<()>;

    fn receive(&self, route: Route, shapes: &[ArrayShape]) -> Result<Arrays>;
}

/// All that the members of a collective must agree on.
#[derive(PartialEq, Eq)]
pub struct Meeting<'a> {
    pub collective: Collective,
    pub members: &'a [usize],
    pub shape: &'a ArrayShape,
    pub root: usize,
    pub pairs: &'a [Vec<usize>],
}

impl fmt::Display for Meeting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} among {:?}", self.collective.name(), self.shape, self.members)?;
        match self.collective {
            Collective::AllReduce(combiner) | Collective::ReduceScatter { combiner, .. } => {
                write!(f, " with {}", combiner.op().name())
            }
            Collective::Broadcast => write!(f, " from rank {}", self.root),
            Collective::Permute => write!(f, " along {:?}", self.pairs),
            Collective::AllGather { .. } | Collective::AllToAll { .. } | Collective::Position => Ok(()),
        }
    }
}

/// One queue of a channel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    pub handle: i64,
    /// The source and the target, unless all processes share the queue.
    pub ends: Option<(usize, usize)>,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "channel {}", self.handle)?;
        self.ends.map_or(Ok(()), |(source, target)| write!(f, " from {source} to {target}"))
    }
}

/// A process, and what it is waiting at.
pub type Wait = (usize, String);

pub fn different_collectives(grid: Grid, waits: [Wait; 2]) -> Error {
    out_of_step("the replicas reached different collectives", grid, waits.into())
}

pub fn ended_early(grid: Grid, ended: usize, wait: Wait) -> Error {
    out_of_step(&format!("{} ended while another waits for it", grid.name(ended)), grid, vec![wait])
}

pub fn deadlock(grid: Grid, waits: Vec<Wait>) -> Error {
    out_of_step("no replica can go on", grid, waits)
}

fn out_of_step(fault: &str, grid: Grid, mut waits: Vec<Wait>) -> Error {
    const MOST_LISTED: usize = 8;
    waits.sort();
    let listed = waits.iter().take(MOST_LISTED).map(|(process, at)| format!("{} is at {at}", grid.name(*process)));
    let rest = (waits.len() > MOST_LISTED).then(|| format!("and {} more", waits.len() - MOST_LISTED));
    Error::new(ErrorKind::Collective, format!("{fault}: {}", listed.chain(rest).collect::<Vec<_>>().join("; ")))
}
