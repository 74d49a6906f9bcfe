//! The transport between threads. Members read each other's arrays where they are, so an exchange copies nothing.
#![allow(unsafe_code)]

use std::mem;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::transport::{Meeting, Route, Transport, deadlock, different_collectives, ended_early};
use crate::error::{Error, Result};
use crate::ir::Grid;
use crate::runtime::CancelToken;
use crate::runtime::queue::{Arrays, Queue, Queued};
use crate::runtime::watched::Watched;
use crate::tensor::ArrayShape;

/// Where the threads of one run meet.
pub struct Hub<'a> {
    state: Watched<State>,
    token: &'a CancelToken,
}

struct State {
    grid: Grid,
    seats: Vec<Seat>,
    channels: FxHashMap<Route, Queue>,
    capacity_bytes: usize,
}

#[derive(Clone, Copy, Default)]
struct Seat {
    activity: Activity,
    /// What this process offers in its current exchange, and how many members have yet to finish reading that.
    offers: &'static [&'static [u8]],
    readers: usize,
}

#[derive(Clone, Copy, Default)]
enum Activity {
    #[default]
    Running,
    Meeting(&'static Meeting<'static>),
    Sending(Route),
    Receiving(Route),
    Ended,
}

impl<'a> Hub<'a> {
    /// Each queue of a channel takes `capacity_bytes`.
    pub fn new(grid: Grid, capacity_bytes: usize, token: &'a CancelToken) -> Self {
        let seats = vec![Seat::default(); grid.processes()];
        Self { state: Watched::new(State { grid, seats, channels: FxHashMap::default(), capacity_bytes }), token }
    }

    /// Only one thread may use a process's link.
    pub fn link(&self, process: usize) -> Link<'_> {
        Link { hub: self, process }
    }
}

/// Dropping it tells the others that the process has ended.
pub struct Link<'a> {
    hub: &'a Hub<'a>,
    process: usize,
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.hub.state.change(|state| state.seats[self.process].activity = Activity::Ended);
    }
}

impl Link<'_> {
    /// Waits until `attempt` gives a value, unless that can no longer happen. The seat must say what it waits for.
    fn wait<R>(&self, mut attempt: impl FnMut(&mut State) -> Option<Result<R>>) -> Result<R> {
        let outcome = self
            .hub
            .state
            .until(Some(self.hub.token), |state| attempt(state).or_else(|| state.fault(self.process).map(Err)));
        outcome.flatten()
    }

    fn on_channel<R>(&self, activity: Activity, mut attempt: impl FnMut(&mut State) -> Option<Result<R>>) -> Result<R> {
        let outcome = self.wait(|state| {
            let outcome = attempt(state);
            state.seats[self.process].activity = if outcome.is_some() { Activity::Running } else { activity };
            outcome
        });
        self.hub.state.notify();
        outcome
    }
}

impl Transport for Link<'_> {
    fn exchange(&self, meeting: &Meeting<'_>, offers: &[&[u8]], take: &mut dyn FnMut(&[&[u8]])) -> Result<()> {
        let rank = meeting.members.iter().position(|&member| member == self.process).expect("only members meet");
        let _loan = Loan { link: self, members: meeting.members };
        // SAFETY: the loan is dropped before this call ends. That takes both references off the seat, once nobody reads
        // through them.
        let (lent_meeting, offers) = unsafe {
            (mem::transmute::<&Meeting<'_>, &Meeting<'static>>(meeting), mem::transmute::<&[&[u8]], &[&[u8]]>(offers))
        };
        if self.hub.state.lock().arrive(self.process, lent_meeting, offers) {
            self.hub.state.notify();
        }
        let parts: SmallVec<[_; 8]> = self.wait(|state| {
            let parts = meeting.members.iter().map(|&member| state.seats[member].offers[rank]);
            matches!(state.seats[self.process].activity, Activity::Running).then(|| Ok(parts.collect()))
        })?;
        take(&parts);
        Ok(())
    }

    fn send(&self, route: Route, value: Arrays) -> Result<()> {
        let mut value = Some(value);
        self.on_channel(Activity::Sending(route), |state| {
            let queue = state.channels.entry(route).or_default();
            value.take_if(|_| queue.has_room(state.capacity_bytes)).map(|value| queue.push(Queued::new(value))).map(Ok)
        })
    }

    fn receive(&self, route: Route, shapes: &[ArrayShape]) -> Result<Arrays> {
        self.on_channel(Activity::Receiving(route), |state| state.channels.get_mut(&route)?.pop(route, shapes.iter()))?
            .into_arrays()
    }
}

/// Ends a process's part in an exchange, however that went.
struct Loan<'a> {
    link: &'a Link<'a>,
    members: &'a [usize],
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let (watched, process) = (&self.link.hub.state, self.link.process);
        watched.change(|state| {
            // A meeting can be complete even though this member's wait for it was cancelled a moment before.
            if matches!(mem::take(&mut state.seats[process].activity), Activity::Running) {
                self.members.iter().for_each(|&member| state.seats[member].readers -= 1);
            }
        });
        // Readers only copy, so this wait is short, and nothing may cut it off.
        _ = watched.until(None, |state| (state.seats[process].readers == 0).then(|| state.seats[process].offers = &[]));
    }
}

impl State {
    /// Takes a seat at a meeting. If that makes it complete, lets all its members go on, and says so.
    fn arrive(&mut self, process: usize, meeting: &'static Meeting<'_>, offers: &'static [&[u8]]) -> bool {
        self.seats[process] = Seat { activity: Activity::Meeting(meeting), offers, readers: 0 };
        let is_here =
            |&member: &usize| matches!(self.seats[member].activity, Activity::Meeting(other) if other == meeting);
        let is_complete = meeting.members.iter().all(is_here);
        if is_complete {
            for &member in meeting.members {
                (self.seats[member].activity, self.seats[member].readers) = (Activity::Running, meeting.members.len());
            }
        }
        is_complete
    }

    /// Why a waiting process would wait for ever, if it would.
    fn fault(&self, process: usize) -> Option<Error> {
        let wait = |process: usize| (process, self.seats[process].activity.describe().unwrap_or_default());
        let own = self.seats[process].activity;
        let awaited = match &own {
            Activity::Meeting(meeting) => meeting.members,
            Activity::Receiving(Route { ends: Some((source, _)), .. }) => std::slice::from_ref(source),
            _ => &[],
        };
        for &member in awaited {
            match (own, self.seats[member].activity) {
                (_, Activity::Ended) => return Some(ended_early(self.grid, member, wait(process))),
                (Activity::Meeting(own), Activity::Meeting(other))
                    if own != other && other.members.contains(&process) =>
                {
                    return Some(different_collectives(self.grid, [wait(process), wait(member)]));
                }
                _ => {}
            }
        }
        let waits =
            self.seats.iter().enumerate().filter_map(|(process, seat)| Some((process, seat.activity.describe()?)));
        (!self.seats.iter().any(|seat| self.can_go_on(seat.activity))).then(|| deadlock(self.grid, waits.collect()))
    }

    fn can_go_on(&self, activity: Activity) -> bool {
        match activity {
            Activity::Running => true,
            Activity::Sending(route) => {
                self.channels.get(&route).is_none_or(|queue| queue.has_room(self.capacity_bytes))
            }
            Activity::Receiving(route) => self.channels.get(&route).is_some_and(|queue| !queue.is_empty()),
            Activity::Meeting(_) | Activity::Ended => false,
        }
    }
}

impl Activity {
    /// What a process is waiting at.
    fn describe(self) -> Option<String> {
        match self {
            Self::Meeting(meeting) => Some(meeting.to_string()),
            Self::Sending(route) => Some(format!("send on {route}, which is full")),
            Self::Receiving(route) => Some(format!("recv on {route}")),
            Self::Running | Self::Ended => None,
        }
    }
}
