//! Plans loops and branches, so that the arrays which pass through them are not copied on the way.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Planner};
use super::expr::{BufferId, Place};
use super::fuse::Stage;
use super::holders::updated_parameters;
use super::steps::{Buffers, Carry, Case, Home, Loop, Step, Takeover, Work, distinct, is_small};
use crate::error::Result;
use crate::ir::Region;

impl Planner {
    /// A carry in memory is updated in place where the body allows that. Otherwise two buffers take turns.
    pub fn repeat(
        &mut self,
        condition: &Region,
        body: &Region,
        operands: &[BufferId],
        stages: &mut Vec<Stage>,
    ) -> Result<Step> {
        self.loops.push((self.buffers.0.next_key(), Vec::new()));
        let shapes: Vec<_> = body.shapes(&body.results).collect();
        let currents: Vec<_> = shapes.iter().map(|shape| self.buffers.add_preferring_registers(shape)).collect();
        let parameters = [&currents, &operands[currents.len()..]].concat();
        let condition = self.body(condition, &parameters, &[])?;
        let mut pass = self.body(body, &parameters, &currents)?;
        let in_memory: Vec<_> = (0..currents.len()).filter(|&k| !self.buffers[currents[k]].in_registers).collect();
        let movable: FxHashSet<_> = currents.iter().copied().collect();
        self.separate_results(&mut pass, &in_memory, |_, owner| movable.contains(&owner));

        let mut carries: Vec<_> = (0..currents.len())
            .map(|k| Carry {
                initial: operands[k],
                current: currents[k],
                next: pass.results[k],
                result: self.buffers.add_preferring_registers(shapes[k]),
            })
            .collect();
        let mut rotating = Vec::new();
        let uses = Uses::new(&pass, &self.buffers);
        for &k in &in_memory {
            let (current, next) = (currents[k], self.buffers.owner(pass.results[k]));
            if next == current || !movable.contains(&next) && uses.may_overwrite(current, next, &self.buffers) {
                self.buffers.share(next, current);
                self.buffers.share(carries[k].result, current);
            } else {
                rotating.push(k);
            }
        }
        let rotation = rotation(rotating.iter().map(|&k| (currents[k], self.buffers.owner(pass.results[k]))).collect());
        let mut exit = Vec::new();
        for k in rotating {
            carries[k].result = self.copy(currents[k], &body.producer(body.results[k]).origin, &mut exit);
        }

        let (_, lifted) = self.loops.pop().expect("the loop is being planned");
        lifted.into_iter().for_each(|nest| self.add_repacking(nest, stages));
        let initials =
            carries.iter().filter(|carry| self.buffers[carry.current].in_registers).map(|carry| carry.initial);
        Ok(Step {
            reads: distinct(outer_reads(&[&condition, &pass], &currents).chain(initials)),
            writes: carries.iter().map(|carry| carry.result).collect(),
            takeovers: in_memory.iter().map(|&k| Takeover { from: operands[k], to: currents[k] }).collect(),
            work: Work::Loop(Box::new(Loop {
                carries,
                predicate: condition.results[0],
                condition: condition.steps,
                body: pass.steps,
                rotation,
                exit,
            })),
        })
    }

    /// A result that some branch passes through, or updates in place, takes over that operand.
    pub fn case(&mut self, branches: &[Region], operands: &[BufferId]) -> Result<Step> {
        let shapes: Vec<_> = branches[0].shapes(&branches[0].results).collect();
        let results: Vec<_> = shapes.iter().map(|shape| self.buffers.add_preferring_registers(shape)).collect();
        let in_memory: Vec<_> = (0..results.len()).filter(|&k| !is_small(shapes[k])).collect();
        let (mut parameters, mut takeovers, mut donated) = (operands[1..].to_vec(), Vec::new(), FxHashMap::default());
        let updated = updated_parameters(branches);
        for &k in &in_memory {
            if let Some(source) = updated[k].filter(|&source| parameters[source] == operands[source + 1]) {
                parameters[source] = self.buffers.add(shapes[k].clone());
                takeovers.push(Takeover { from: operands[source + 1], to: parameters[source] });
                donated.insert(k, parameters[source]);
            }
        }
        let own = distinct(takeovers.iter().map(|takeover| takeover.to));
        let mut bodies = Vec::new();
        for branch in branches {
            let mut body = self.body(branch, &parameters, &own)?;
            self.separate_results(&mut body, &in_memory, |k, owner| donated.get(&k) == Some(&owner));
            bodies.push(body);
        }
        // Results that stay in registers are read when a branch ends, so none may be left in memory that it reuses.
        for body in &mut bodies {
            for k in (0..results.len()).filter(|&k| is_small(shapes[k])) {
                if own.binary_search(&self.buffers.owner(body.results[k])).is_ok() {
                    self.copy_result(body, k);
                }
            }
            for &k in &in_memory {
                if donated.get(&k).is_some_and(|&taken| self.buffers.owner(body.results[k]) != taken) {
                    self.copy_result(body, k);
                }
                self.buffers.share(body.results[k], donated.get(&k).copied().unwrap_or(results[k]));
            }
        }
        donated.iter().for_each(|(&k, &taken)| self.buffers.share(results[k], taken));
        let reads = distinct(outer_reads(&bodies.iter().collect::<Vec<_>>(), &own).chain([operands[0]]));
        let branches = bodies.into_iter().map(|body| (body.steps, body.results)).collect();
        Ok(Step { work: Work::Case(Case { index: operands[0], branches }), reads, writes: results, takeovers })
    }

    /// Puts the program's results in the caller's memory. Some have a target: a parameter that is there already.
    pub fn deliver(&mut self, body: &mut Body, targets: &[Option<BufferId>]) {
        let numbers: Vec<_> = (0..targets.len()).filter(|&k| self.buffers.bytes(body.results[k]) > 0).collect();
        let mut claimed = FxHashSet::default();
        for &k in &numbers {
            let owner = self.buffers.owner(body.results[k]);
            if self.buffers[owner].home.is_some() && targets[k] != Some(owner) || !claimed.insert(owner) {
                self.copy_result(body, k);
            }
        }
        let uses = Uses::new(body, &self.buffers);
        let must_wait = |&k: &usize| {
            let owner = self.buffers.owner(body.results[k]);
            targets[k].is_some_and(|target| target != owner && !uses.may_overwrite(target, owner, &self.buffers))
        };
        for k in numbers.iter().copied().filter(must_wait).collect::<Vec<_>>() {
            self.copy_result(body, k);
        }
        for k in numbers {
            let owner = self.buffers.owner(body.results[k]);
            match targets[k] {
                Some(target) => self.buffers.share(owner, target),
                None => self.buffers[owner].home = Some(Home::Result(k)),
            }
        }
    }

    /// Copies results until each of `numbers` has memory of its own, which the body made or `may_keep` allows.
    fn separate_results(&mut self, body: &mut Body, numbers: &[usize], may_keep: impl Fn(usize, BufferId) -> bool) {
        let made: FxHashSet<_> = body.steps.iter().flat_map(|step| &step.writes).copied().collect();
        let mut claimed = FxHashSet::default();
        for &k in numbers {
            let owner = self.buffers.owner(body.results[k]);
            if self.buffers[owner].in_registers
                || !(made.contains(&owner) || may_keep(k, owner))
                || !claimed.insert(owner)
            {
                self.copy_result(body, k);
            }
        }
    }
}

/// The buffers from outside that some bodies read or return, apart from `own`.
fn outer_reads(bodies: &[&Body], own: &[BufferId]) -> impl Iterator<Item = BufferId> {
    let steps = || bodies.iter().flat_map(|body| &body.steps);
    let inner: FxHashSet<_> = steps().flat_map(|step| &step.writes).chain(own).copied().collect();
    let results = bodies.iter().flat_map(|body| body.results.iter().copied());
    steps().flat_map(Step::inputs).chain(results).filter(move |buffer| !inner.contains(buffer))
}

/// Completes `moves`, in which each carry gets the memory of its next value, by giving each buffer that the body
/// fills the memory of a carry that is not passed on.
fn rotation(mut moves: Vec<(BufferId, BufferId)>) -> Vec<(BufferId, BufferId)> {
    let receiver: FxHashMap<_, _> = moves.iter().map(|&(current, next)| (next, current)).collect();
    let currents: FxHashSet<_> = moves.iter().map(|&(current, _)| current).collect();
    let filled: Vec<_> = moves.iter().map(|&(_, next)| next).filter(|next| !currents.contains(next)).collect();
    for buffer in filled {
        let chain = std::iter::successors(Some(buffer), |passed| receiver.get(passed).copied());
        moves.push((buffer, chain.last().expect("the chain starts with the buffer")));
    }
    moves
}

/// When a body last needs, and first fills, the memory of each buffer that owns some.
struct Uses<'a> {
    steps: &'a [Step],
    last_read: FxHashMap<BufferId, usize>,
    first_write: FxHashMap<BufferId, usize>,
}

impl<'a> Uses<'a> {
    fn new(body: &'a Body, buffers: &Buffers) -> Self {
        let (mut last_read, mut first_write) = (FxHashMap::default(), FxHashMap::default());
        for (time, step) in body.steps.iter().enumerate() {
            last_read.extend(step.inputs().map(|buffer| (buffers.owner(buffer), time)));
            step.writes.iter().for_each(|&buffer| _ = first_write.entry(buffers.owner(buffer)).or_insert(time));
        }
        last_read.extend(body.results.iter().map(|&buffer| (buffers.owner(buffer), usize::MAX)));
        Self { steps: &body.steps, last_read, first_write }
    }

    /// Whether the body can fill `new` in the memory of `old`.
    fn may_overwrite(&self, old: BufferId, new: BufferId, buffers: &Buffers) -> bool {
        let (Some(&read), written) = (self.last_read.get(&old), self.first_write[&new]) else { return true };
        let step = &self.steps[written];
        let writer = step.work.nests().position(|nest| nest.writes_to(new));
        let Some(writer) = writer.filter(|_| read == written && step.takeovers.is_empty()) else {
            return read < written;
        };
        let store =
            step.work.nests().flat_map(|nest| &nest.stores).map(|(place, _)| place).find(|place| place.buffer == new);
        let is_overwritten_later = |place: &Place| {
            store.is_some_and(|store| (&store.offset, store.element.bytes()) == (&place.offset, place.element.bytes()))
        };
        let is_one_tile = matches!(&step.work, Work::Kernel(kernel) if kernel.tiles() == 1);
        step.work.nests().enumerate().all(|(reader, nest)| {
            let mut reads = nest.reads().filter(|place| buffers.owner(place.buffer) == old);
            reads.all(|place| reader < writer && is_one_tile || reader <= writer && is_overwritten_later(place))
        })
    }
}
