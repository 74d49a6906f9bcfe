//! Checks a buffer plan without the planner's own liveness: it runs the plan on the names of buffers, and sees
//! that each read finds the buffer that it expects.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expr::{BufferId, Place};
use super::steps::{Buffers, Home, Loop, Plan, Step, Work};
use crate::error::{Error, Result};

pub fn check(plan: &Plan) -> Result<()> {
    let mut memory = Memory {
        buffers: &plan.buffers,
        arena_bytes: plan.arena_bytes,
        contents: BTreeMap::new(),
        journal: Vec::new(),
        rotated: FxHashMap::default(),
        is_second_pass: false,
    };
    plan.donated.iter().try_for_each(|&buffer| memory.write(buffer))?;
    memory.run(&plan.steps)?;
    plan.results.iter().try_for_each(|&result| memory.read(result))
}

/// A range of bytes in the arena, in a thread's own memory, or in one argument.
type Extent = (Home, Range<usize>);

/// Where an extent starts.
type Start = (Home, usize);

struct Memory<'a> {
    buffers: &'a Buffers,
    arena_bytes: usize,
    /// The buffers that are in memory now. None overlaps another.
    contents: BTreeMap<Start, BufferId>,
    /// What each change to the contents replaced, so that a branch can be undone.
    journal: Vec<(Start, Option<BufferId>)>,
    /// Where the memory of each owner that a loop has rotated is now.
    rotated: FxHashMap<BufferId, Option<Home>>,
    is_second_pass: bool,
}

impl Memory<'_> {
    fn run(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            step.inputs().try_for_each(|buffer| self.read(buffer))?;
            step.takeovers.iter().try_for_each(|takeover| self.rename(takeover.from, takeover.to))?;
            match &step.work {
                Work::Unrolled(_) | Work::Kernel(_) => self.run_nests(&step.work)?,
                Work::Routine { .. } | Work::Effect { .. } => {
                    step.writes.iter().try_for_each(|&buffer| self.write(buffer))?;
                    step.reads.iter().chain(&step.writes).try_for_each(|&buffer| self.read(buffer))?;
                }
                Work::Loop(repeat) => self.run_loop(repeat)?,
                Work::Part(steps) => self.run(steps)?,
                Work::Case(case) => {
                    let mut changed = Vec::new();
                    for (steps, results) in &case.branches {
                        let before = self.journal.len();
                        self.run(steps)?;
                        self.pass(results.iter().copied().zip(step.writes.iter().copied()))?;
                        for (start, earlier) in self.journal.split_off(before).into_iter().rev() {
                            self.replace(start, earlier);
                            changed.push(start);
                        }
                    }
                    changed.into_iter().for_each(|start| self.set(start, None));
                    step.writes.iter().try_for_each(|&buffer| self.write(buffer))?;
                }
            }
        }
        Ok(())
    }

    fn run_nests(&mut self, work: &Work) -> Result<()> {
        let is_tiled = matches!(work, Work::Kernel(kernel) if kernel.tiles() > 1);
        for (position, nest) in work.nests().enumerate() {
            nest.reads().filter(|read| !nest.writes_to(read.buffer)).try_for_each(|read| self.read(read.buffer))?;
            // Other tiles, and other points of this nest, may not have done their reading yet.
            let concurrent = work.nests().take(position + 1).skip(if is_tiled { 0 } else { position });
            for read in concurrent.flat_map(|nest| nest.reads()) {
                let clashes = |write: &&Place| {
                    write.buffer != read.buffer
                        && write.offset != read.offset
                        && overlap(&self.extent(write.buffer), &self.extent(read.buffer))
                };
                if let Some(write) = nest.writes().find(clashes) {
                    return Err(fault(
                        write.buffer,
                        format!("is written while {} is read from the same memory", read.buffer),
                    ));
                }
            }
            nest.writes().try_for_each(|write| self.write(write.buffer))?;
        }
        Ok(())
    }

    fn run_loop(&mut self, repeat: &Loop) -> Result<()> {
        let outer = self.rotated.clone();
        let in_registers = repeat.carries.iter().filter(|carry| self.buffers[carry.current].in_registers);
        self.pass(in_registers.map(|carry| (carry.initial, carry.current)))?;
        // The second pass sees what the first one destroyed. The loops inside have had theirs by then.
        let was_second_pass = self.is_second_pass;
        for pass in usize::from(was_second_pass)..2 {
            self.is_second_pass = pass == 1;
            self.run(&repeat.condition)?;
            self.read(repeat.predicate)?;
            self.run(&repeat.body)?;
            repeat.carries.iter().try_for_each(|carry| self.read(carry.next))?;
            let nexts: Vec<_> = repeat.carries.iter().map(|carry| self.extent(carry.next)).collect();
            let moves: Vec<_> =
                repeat.rotation.iter().map(|&(to, from)| (self.buffers.owner(to), self.home(from))).collect();
            self.rotated.extend(moves);
            for (carry, next) in repeat.carries.iter().zip(nexts) {
                if !self.buffers[carry.current].in_registers && self.extent(carry.current) != next {
                    return Err(fault(carry.next, format!("does not become {}", carry.current)));
                }
                self.write(carry.current)?;
            }
        }
        if !was_second_pass {
            self.run(&repeat.condition)?;
        }
        self.run(&repeat.exit)?;
        let copied: FxHashSet<_> = repeat.exit.iter().flat_map(writes).collect();
        let staying = repeat.carries.iter().filter(|carry| !copied.contains(&carry.result));
        self.pass(staying.map(|carry| (carry.current, carry.result)))?;
        (self.rotated, self.is_second_pass) = (outer, was_second_pass);
        Ok(())
    }

    /// Control flow makes each first buffer the second: by its registers, or by being in the same memory.
    fn pass(&mut self, pairs: impl Iterator<Item = (BufferId, BufferId)> + Clone) -> Result<()> {
        pairs.clone().try_for_each(|(from, _)| self.read(from))?;
        pairs.into_iter().try_for_each(|(from, to)| {
            if self.buffers[to].in_registers { self.write(to) } else { self.rename(from, to) }
        })
    }

    fn rename(&mut self, from: BufferId, to: BufferId) -> Result<()> {
        if self.extent(from) != self.extent(to) {
            return Err(fault(to, format!("is not in the memory of {from}")));
        }
        self.write(to)
    }

    fn read(&self, buffer: BufferId) -> Result<()> {
        let is_there = match self.extent(buffer) {
            _ if self.buffers.bytes(buffer) == 0 => true,
            None => self.buffers[buffer].in_registers,
            Some((Home::Input(_) | Home::Constant(_), _)) => true,
            Some((space, bytes)) => self.contents.get(&(space, bytes.start)) == Some(&buffer),
        };
        if is_there { Ok(()) } else { Err(fault(buffer, "is read, but its memory does not hold it")) }
    }

    fn write(&mut self, buffer: BufferId) -> Result<()> {
        match self.extent(buffer) {
            None if self.buffers[buffer].in_registers => Ok(()),
            None | Some((Home::Input(_) | Home::Constant(_), _)) => {
                Err(fault(buffer, "has no memory that may be written"))
            }
            Some((Home::Arena(_), bytes)) if bytes.end > self.arena_bytes => {
                Err(fault(buffer, "ends outside the arena"))
            }
            Some((_, bytes)) if bytes.is_empty() => Ok(()),
            Some((space, bytes)) => {
                while let Some((&start, &other)) = self.contents.range((space, 0)..(space, bytes.end)).next_back()
                    && start.1 + self.buffers.bytes(other) > bytes.start
                {
                    self.set(start, None);
                }
                self.set((space, bytes.start), Some(buffer));
                Ok(())
            }
        }
    }

    fn set(&mut self, start: Start, buffer: Option<BufferId>) {
        let earlier = self.replace(start, buffer);
        if earlier != buffer {
            self.journal.push((start, earlier));
        }
    }

    fn replace(&mut self, start: Start, buffer: Option<BufferId>) -> Option<BufferId> {
        match buffer {
            Some(buffer) => self.contents.insert(start, buffer),
            None => self.contents.remove(&start),
        }
    }

    fn home(&self, buffer: BufferId) -> Option<Home> {
        self.rotated.get(&self.buffers.owner(buffer)).copied().unwrap_or(self.buffers.home(buffer))
    }

    fn extent(&self, buffer: BufferId) -> Option<Extent> {
        let (space, start) = match self.home(buffer)? {
            Home::Arena(offset) => (Home::Arena(0), offset),
            Home::Local(offset) => (Home::Local(0), offset),
            argument => (argument, 0),
        };
        Some((space, start..start + self.buffers.bytes(buffer)))
    }
}

fn writes(step: &Step) -> Vec<BufferId> {
    match &step.work {
        Work::Part(steps) => steps.iter().flat_map(writes).collect(),
        _ => step.writes.clone(),
    }
}

fn overlap(a: &Option<Extent>, b: &Option<Extent>) -> bool {
    matches!((a, b), (Some((space, a)), Some((other, b))) if space == other && a.start < b.end && b.start < a.end)
}

fn fault(buffer: BufferId, what: impl std::fmt::Display) -> Error {
    Error::internal(format!("the buffer plan is wrong: {buffer} {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{self, Options};
    use crate::{passes, stablehlo};

    #[test]
    fn a_buffer_that_one_branch_overwrites_is_missed_after_the_branches() {
        let text = r#"func.func @main(%x: tensor<96xf32>, %y: tensor<80xf32>, %index: tensor<i32>) -> tensor<96xf32> {
          %0 = stablehlo.exponential %x : tensor<96xf32>
          %kept = stablehlo.optimization_barrier %0 : tensor<96xf32>
          %1 = "stablehlo.case"(%index) ({
            %2 = stablehlo.sine %y : tensor<80xf32>
            %3 = stablehlo.fft %2, type = RFFT, length = [80] : (tensor<80xf32>) -> tensor<41xcomplex<f32>>
            %4 = stablehlo.real %3 : (tensor<41xcomplex<f32>>) -> tensor<41xf32>
            %5 = stablehlo.slice %x [0:55] : (tensor<96xf32>) -> tensor<55xf32>
            %6 = stablehlo.concatenate %4, %5, dim = 0 : (tensor<41xf32>, tensor<55xf32>) -> tensor<96xf32>
            stablehlo.return %6 : tensor<96xf32>
          }, {
            %7 = stablehlo.negate %kept : tensor<96xf32>
            stablehlo.return %7 : tensor<96xf32>
          }) : (tensor<i32>) -> tensor<96xf32>
          %8 = stablehlo.add %1, %kept : tensor<96xf32>
          return %8 : tensor<96xf32> }"#;
        let graph = stablehlo::parse(text, None).unwrap().graph;
        let graph = passes::run(&graph, &passes::Options { fold_constants: true, verify: true }).unwrap();
        let options = Options { vector_bytes: 16, vector_registers: 16, cramped: false, verify: true };
        let mut plan = plan::plan(&graph, &[], &options).unwrap();
        let [(kept, offset), (sine, _)] = [96, 80].map(|elements| {
            let mut buffers = plan.buffers.0.iter().filter(|(_, buffer)| buffer.shape.element_count() == elements);
            let in_arena = buffers.find_map(|(id, buffer)| match buffer.home {
                Some(Home::Arena(offset)) => Some((id, offset)),
                _ => None,
            });
            in_arena.unwrap()
        });
        plan.buffers[sine].home = Some(Home::Arena(offset + 64));
        assert_eq!(check(&plan), Err(fault(kept, "is read, but its memory does not hold it")));
    }
}
