//! Orders steps so that an array is updated in place only after its last reader, and copies it where that fails.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Planner;
use super::expr::BufferId;
use super::steps::{Step, Work, distinct};
use crate::origin::Origin;

/// Takes steps in an order in which they can run. A step may overwrite what the steps make, and `donated`.
pub fn in_place_order(
    steps: Vec<Step>,
    results: &[BufferId],
    donated: &[BufferId],
    planner: &mut Planner,
) -> Vec<Step> {
    if steps.iter().all(|step| step.takeovers.is_empty()) {
        return steps;
    }
    let mut own: FxHashSet<_> = steps.iter().flat_map(|step| &step.writes).chain(donated).copied().collect();
    own.retain(|&buffer| !planner.buffers[buffer].in_registers);
    results.iter().for_each(|result| _ = own.remove(result));

    let mut users = users(&steps);
    let order = readers_first(&steps, &own);
    let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(steps.len());
    for mut step in order.into_iter().filter_map(|position| steps[position].take()) {
        step.inputs().for_each(|buffer| *users.entry(buffer).or_default() -= 1);
        let origin = step.work.nests().flat_map(|nest| &nest.sources).map(|(_, origin)| origin.clone()).next();
        for takeover in &mut step.takeovers {
            let from = takeover.from;
            if users[&from] > 0 || step.reads.binary_search(&from).is_ok() || !own.remove(&from) {
                takeover.from = planner.copy(from, origin.as_ref().unwrap_or(&Origin::default()), &mut ordered);
            }
            planner.buffers.share(takeover.to, takeover.from);
        }
        if let Work::Loop(repeat) = &mut step.work {
            let taken: FxHashMap<_, _> = step.takeovers.iter().map(|takeover| (takeover.to, takeover.from)).collect();
            repeat
                .carries
                .iter_mut()
                .for_each(|carry| carry.initial = *taken.get(&carry.current).unwrap_or(&carry.initial));
        }
        ordered.push(step);
    }
    ordered
}

/// How many times each buffer is a step's input.
fn users(steps: &[Step]) -> FxHashMap<BufferId, usize> {
    let mut users = FxHashMap::default();
    steps.iter().flat_map(Step::inputs).for_each(|buffer| *users.entry(buffer).or_default() += 1);
    users
}

/// Keeps the order, except that a step which takes a buffer over waits for the buffer's other users if it can.
fn readers_first(steps: &[Step], own: &FxHashSet<BufferId>) -> Vec<usize> {
    let (mut followers, mut unmet) = (vec![Vec::new(); steps.len()], vec![0; steps.len()]);
    let (mut writer, mut last_effect) = (FxHashMap::<BufferId, usize>::default(), None);
    for (position, step) in steps.iter().enumerate() {
        let effect = if step.has_effects() { last_effect.replace(position) } else { None };
        for earlier in step.inputs().filter_map(|buffer| writer.get(&buffer).copied()).chain(effect) {
            followers[earlier].push(position);
            unmet[position] += 1;
        }
        writer.extend(step.writes.iter().map(|&buffer| (buffer, position)));
    }

    let mut users = users(steps);
    let mut ready: BinaryHeap<_> = (0..steps.len()).filter(|&position| unmet[position] == 0).map(Reverse).collect();
    let (mut waiting, mut waits_for) = (BTreeSet::new(), FxHashMap::<BufferId, usize>::default());
    // How many of each step's takeovers are known to need no waiting for.
    let mut cleared = vec![0; steps.len()];
    let mut order = Vec::with_capacity(steps.len());
    while order.len() < steps.len() {
        let position = match ready.pop() {
            Some(Reverse(position)) => {
                let taken = &steps[position].takeovers[cleared[position]..];
                if let Some(at) = taken.iter().position(|taken| own.contains(&taken.from) && users[&taken.from] > 1) {
                    cleared[position] += at;
                    waiting.insert(position);
                    waits_for.insert(taken[at].from, position);
                    continue;
                }
                position
            }
            None => waiting.pop_first().expect("the steps have no cycle"),
        };
        order.push(position);
        steps[position].inputs().for_each(|buffer| *users.entry(buffer).or_default() -= 1);
        let freed = distinct(steps[position].inputs().filter(|buffer| users[buffer] == 1));
        ready.extend(
            freed
                .iter()
                .filter_map(|buffer| waits_for.remove(buffer))
                .filter(|waiter| waiting.remove(waiter))
                .map(Reverse),
        );
        for &follower in &followers[position] {
            unmet[follower] -= 1;
            ready.extend((unmet[follower] == 0).then_some(Reverse(follower)));
        }
    }
    order
}
