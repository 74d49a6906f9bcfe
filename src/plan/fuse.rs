//! Groups loop nests into kernels.
//!
//! Nests that use each other's results only within one row can run a few rows at a time, while those are in the
//! cache: a softmax becomes one kernel. Those that also visit the same points become one nest, and pass values
//! in registers. Nests with little work share a kernel in any case, to share its call.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::expr::{BufferId, Expr, Exprs, Place};
use super::index::ExprId;
use super::nest::{Combiner, Nest, Rewrite, Role};
use super::rows::Member;
use super::steps::{Buffers, Step, distinct};
use super::tile;

/// A kernel's function stays small enough to compile in linear time.
const MEMBER_LIMIT: usize = 24;
const EXPRESSION_LIMIT: usize = 768;
/// In instructions for one point of each member.
const COST_LIMIT: f32 = 2048.0;

pub enum Stage {
    Nest(Nest),
    /// Fuses with nothing.
    Step(Step),
}

/// Takes stages in an order in which they can run, and gives steps in such an order.
pub fn fuse(stages: Vec<Stage>, results: &[BufferId], buffers: &mut Buffers, options: &Options) -> Vec<Step> {
    let mut fusion = Fusion {
        buffers,
        options,
        groups: Vec::new(),
        writers: FxHashMap::default(),
        readers: FxHashMap::default(),
        taken: FxHashSet::default(),
        last_light: None,
        clock: 0,
    };
    for stage in stages {
        match stage {
            Stage::Nest(nest) => fusion.add_nest(nest),
            Stage::Step(step) => fusion.add_step(step),
        }
    }
    let Fusion { mut groups, writers, readers, .. } = fusion;
    let results: FxHashSet<_> = results.iter().copied().collect();
    let is_private = |buffer| {
        let group = writers.get(&buffer).map(|&(group, _)| group);
        !results.contains(&buffer)
            && readers.get(&buffer).is_none_or(|readers| readers.iter().all(|&reader| Some(reader) == group))
    };
    groups.sort_by_cached_key(|group| group.position);
    let steps = groups.into_iter().flat_map(|group| match group.step {
        Some(step) => vec![step],
        None => tile::kernel(
            group.members,
            group.rows,
            &|buffer| writers.contains_key(&buffer) && is_private(buffer),
            buffers,
            options,
        ),
    });
    steps.collect()
}

struct Fusion<'a> {
    buffers: &'a Buffers,
    options: &'a Options,
    groups: Vec<Group>,
    /// The group and the member that write each buffer.
    writers: FxHashMap<BufferId, (usize, usize)>,
    readers: FxHashMap<BufferId, Vec<usize>>,
    /// The buffers that a step has taken over.
    taken: FxHashSet<BufferId>,
    /// The latest group with little work.
    last_light: Option<usize>,
    clock: usize,
}

#[derive(Default)]
struct Group {
    step: Option<Step>,
    members: Vec<Member>,
    /// How many rows the members share.
    rows: usize,
    work: f32,
    cost: f32,
    /// Groups run in this order.
    position: usize,
    /// Whether a later group must follow it. If none does, it can move to the end.
    is_pinned: bool,
}

impl Fusion<'_> {
    fn add_step(&mut self, step: Step) {
        let group = self.open_group();
        self.record(group, &distinct(step.inputs()), step.writes.iter().copied(), 0);
        // A reader that moved behind the update would force a copy.
        for takeover in step.takeovers.iter().filter(|takeover| self.taken.insert(takeover.from)) {
            self.readers[&takeover.from].iter().for_each(|&reader| self.groups[reader].is_pinned = true);
        }
        self.groups[group].step = Some(step);
    }

    fn add_nest(&mut self, nest: Nest) {
        let reads = distinct(nest.reads().map(|place| place.buffer));
        let mut member = Member::new(nest, self.buffers, self.options);
        let work = member.work();
        let is_late_reader = reads.iter().any(|buffer| self.taken.contains(buffer));
        let host = if is_late_reader { None } else { self.find_host(&member, &reads) };
        let group = match host {
            Some((group, rows)) => {
                member.rows = rows;
                if !self.groups[group].is_pinned {
                    self.groups[group].position = self.tick();
                }
                group
            }
            None => self.open_group(),
        };
        self.groups[group].rows = member.rows.len();
        self.groups[group].work += work;
        self.groups[group].cost += member.nest.cost();
        self.groups[group].is_pinned |= is_late_reader;
        if self.is_light(self.groups[group].work) {
            self.last_light = Some(group);
        }
        let writes: Vec<_> = member.nest.writes().map(|place| place.buffer).collect();
        let place = self.merge_or_append(group, member);
        self.record(group, &reads, writes, place);
    }

    /// The group that a nest should join, and the nest's axes along the rows that they would share.
    fn find_host(&self, member: &Member, reads: &[BufferId]) -> Option<(usize, Vec<usize>)> {
        let mut by_size = reads.to_vec();
        by_size.sort_by_key(|&buffer| Reverse(self.buffers.bytes(buffer)));
        let producers: Vec<_> =
            by_size.iter().filter_map(|buffer| self.writers.get(buffer)).map(|&(group, _)| group).collect();
        let ready = producers.iter().map(|&group| self.groups[group].position).max().unwrap_or(0);
        // Sharing an input pays only if reading it is much of the nest's work, and that work is not slight.
        let is_streamed = |buffer: &&BufferId| {
            let elements = self.buffers[**buffer].shape.element_count() as f32;
            4.0 * elements >= member.nest.points() && (self.options.cramped || !self.is_light(8.0 * elements))
        };
        let siblings = reads.iter().filter(is_streamed).filter_map(|buffer| self.readers.get(buffer)?.last().copied());
        let mut candidates = producers.iter().copied().take(4).chain(siblings.take(4)).chain(self.last_light);
        candidates.find_map(|id| {
            let group = &self.groups[id];
            let is_full = group.members.len() >= MEMBER_LIMIT || group.cost >= COST_LIMIT;
            if group.step.is_some() || group.is_pinned && group.position < ready || is_full {
                return None;
            }
            let mut rows = if producers.contains(&id) {
                self.rows_of_user(id, &member.nest)
            } else {
                self.rows_of_sibling(id, &member.nest)
            };
            rows.truncate(member.usable_rows(&rows));
            (self.is_light(group.work + member.work()) || self.is_worth_sharing(id, member, &rows))
                .then_some((id, rows))
        })
    }

    /// The axes of a nest that pick the group's rows in everything that it reads from the group.
    fn rows_of_user(&self, id: usize, nest: &Nest) -> Vec<usize> {
        let group = &self.groups[id];
        let per_read = nest.reads().filter_map(|read| {
            let &(_, writer) = self.writers.get(&read.buffer).filter(|&&(writer, _)| writer == id)?;
            let writer = &group.members[writer];
            let written = writer.nest.writes().find(|place| place.buffer == read.buffer)?;
            let along = writer.rows[..group.rows].iter().map_while(|&row| {
                let (stride, axis) = (written.offset.stride(row), writer.nest.axes[row]);
                if axis.role != Role::Free || written.element != read.element || !written.offset.is_affine() {
                    return None;
                }
                read.offset.coordinate_axis(stride, axis.extent)
            });
            Some(along.collect::<Vec<_>>())
        });
        per_read
            .reduce(|a, b| a.into_iter().zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect())
            .unwrap_or_default()
    }

    /// The axes of a nest that walk an input as the group's rows do.
    fn rows_of_sibling(&self, id: usize, nest: &Nest) -> Vec<usize> {
        let group = &self.groups[id];
        let mut longest = Vec::new();
        for other in group.members.iter().rev() {
            for theirs in other.nest.reads().rev() {
                if longest.len() == group.rows {
                    return longest;
                }
                let Some(ours) = nest.reads().find(|place| place.buffer == theirs.buffer) else { continue };
                let along = other.rows[..group.rows].iter().map_while(|&row| {
                    let walk = (theirs.offset.stride(row), other.nest.axes[row].extent);
                    (0..nest.axes.len())
                        .find(|&axis| walk.0 != 0 && (ours.offset.stride(axis), nest.axes[axis].extent) == walk)
                });
                longest = std::cmp::max_by_key(along.collect(), longest, Vec::len);
            }
        }
        longest
    }

    /// Whether these rows suit both sides: a light group does not impose its own on a heavy nest, and whoever gives
    /// up finer rows still gets tiles that are small enough for the cache, and many enough for the threads.
    fn is_worth_sharing(&self, id: usize, member: &Member, rows: &[usize]) -> bool {
        let (group, nest) = (&self.groups[id], &member.nest);
        let count: f32 = rows.iter().map(|&axis| nest.axes[axis].extent as f32).product();
        let fits = |member: &Member| {
            let bytes = member.nest.writes().map(|place| self.buffers.bytes(place.buffer)).max().unwrap_or(0);
            (count >= 8.0 || self.options.cramped) && bytes as f32 / count <= 8.0 * self.options.tile_bytes()
        };
        let splits_columns = member.columns.is_some_and(|columns| rows.contains(&columns));
        !rows.is_empty()
            && (member.rows.starts_with(rows) || !splits_columns && 4.0 * group.work >= member.work())
            && (rows.len() >= member.rows.len() || fits(member))
            && (rows.len() == group.rows || group.members.iter().all(fits))
    }

    fn is_light(&self, work: f32) -> bool {
        work < self.options.parallel_work()
    }

    /// Makes the nest part of a member that visits the same points, or else a new member. Returns which member.
    fn merge_or_append(&mut self, id: usize, member: Member) -> usize {
        let writer =
            |read: &Place| self.writers.get(&read.buffer).filter(|&&(group, _)| group == id).map(|&(_, member)| member);
        let earliest = member.nest.reads().filter_map(writer).max().unwrap_or(0);
        let Group { members, rows, .. } = &mut self.groups[id];
        let host = (earliest..members.len())
            .rev()
            .find(|&host| members[host].rows[..*rows] == member.rows && can_merge(&members[host].nest, &member.nest));
        let Some(host) = host else {
            members.push(member);
            return members.len() - 1;
        };
        let nest = &mut members[host].nest;
        if nest.folds.is_empty() {
            nest.axes.clone_from(&member.nest.axes);
        }
        let forwarded =
            nest.stores.iter().filter(|(place, _)| member.nest.reads().any(|read| read == place)).cloned().collect();
        nest.absorb(&member.nest, &Forward(forwarded));
        host
    }

    fn open_group(&mut self) -> usize {
        let position = self.tick();
        self.groups.push(Group { position, ..Group::default() });
        self.groups.len() - 1
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    fn record(&mut self, group: usize, reads: &[BufferId], writes: impl IntoIterator<Item = BufferId>, member: usize) {
        for &buffer in reads {
            self.readers.entry(buffer).or_default().push(group);
            if let Some(&(writer, _)) = self.writers.get(&buffer) {
                self.groups[writer].is_pinned |= writer != group;
            }
        }
        self.writers.extend(writes.into_iter().map(|buffer| (buffer, (group, member))));
    }
}

fn can_merge(host: &Nest, nest: &Nest) -> bool {
    let is_plain = |nest: &Nest| {
        nest.folds
            .iter()
            .all(|fold| !fold.running && matches!(fold.combiner, Combiner::Commutative(_) | Combiner::Pick(_)))
    };
    let same_points = host.axes.iter().map(|axis| axis.extent).eq(nest.axes.iter().map(|axis| axis.extent));
    // A value that is first computed on one side of a choice would have to be computed again outside it.
    let has_choice = || nest.exprs.iter().any(|(_, expr)| matches!(expr, Expr::Choose { .. }));
    let is_at_hand = |read: &Place| {
        !host.writes_to(read.buffer) || host.stores.iter().any(|(place, _)| place == read) && !has_choice()
    };
    same_points
        && is_plain(host)
        && is_plain(nest)
        && (host.folds.is_empty() || nest.folds.is_empty() || host.axes == nest.axes)
        && host.exprs.count() + nest.exprs.count() <= EXPRESSION_LIMIT
        && nest.reads().all(is_at_hand)
}

/// Replaces loads with the values that were stored there.
struct Forward(Vec<(Place, ExprId)>);

impl Rewrite for Forward {
    fn load(&self, exprs: &mut Exprs, place: Place) -> ExprId {
        self.0.iter().find(|(stored, _)| *stored == place).map_or_else(|| exprs.load(place), |&(_, value)| value)
    }
}
