//! Gives each buffer that needs memory, and has none yet, a place in the arena for as long as it is needed.

use cranelift_entity::SecondaryMap;

use super::arena::Arena;
use super::expr::BufferId;
use super::steps::{Buffers, Home, Step, Work};
use crate::error::Result;
use crate::limits::{PROGRAM_BYTES, exceeded};
use crate::tensor::{ElementType, Tensor};

/// Every buffer in working memory starts on a cache line.
pub const ALIGNMENT: usize = 64;

/// Returns the size of the arena. Of the constants, only those that some step reads are left.
pub fn assign_homes(steps: &[Step], buffers: &mut Buffers, constants: &mut Vec<Tensor>) -> Result<usize> {
    let mut lives = Lives {
        buffers,
        spans: SecondaryMap::new(),
        is_addressed: SecondaryMap::new(),
        functions: SecondaryMap::new(),
        function: 0,
        time: 0,
    };
    lives.walk(steps);
    let Lives { spans, is_addressed, .. } = lives;
    let all = std::mem::take(constants);
    for (id, buffer) in &mut buffers.0 {
        if let Some(Home::Constant(number)) = buffer.home {
            buffer.home = spans[id].map(|_| Home::Constant(constants.len()));
            constants.extend(spans[id].map(|_| all[number].clone()));
        }
    }
    let homeless = spans.iter().filter(|&(buffer, _)| {
        buffers[buffer].home.is_none() && (is_addressed[buffer] || !buffers[buffer].in_registers)
    });
    let mut events: Vec<_> = homeless
        .filter_map(|(buffer, span)| span.map(|(first, last)| [(first, false, buffer), (last, true, buffer)]))
        .flatten()
        .collect();
    events.sort_unstable();

    let mut arena = Arena::default();
    let too_large = || exceeded(format!("the program needs more than {PROGRAM_BYTES} bytes of working memory"));
    for (_, ends, buffer) in events {
        let bytes = buffers.bytes(buffer).max(1).checked_next_multiple_of(ALIGNMENT).ok_or_else(too_large)?;
        match buffers[buffer].home {
            Some(Home::Arena(offset)) if ends => arena.free(offset, bytes),
            _ => buffers[buffer].home = Some(Home::Arena(arena.allocate(bytes).ok_or_else(too_large)?)),
        }
    }
    Ok(arena.bytes)
}

struct Lives<'a> {
    buffers: &'a Buffers,
    /// When the memory of each buffer that owns some is first and last needed.
    spans: SecondaryMap<BufferId, Option<(usize, usize)>>,
    /// Whether something reads the buffer in a way that its registers cannot serve.
    is_addressed: SecondaryMap<BufferId, bool>,
    /// The function that defines each buffer, and the one being walked, by the time at which they start.
    functions: SecondaryMap<BufferId, Option<usize>>,
    function: usize,
    time: usize,
}

impl Lives<'_> {
    fn walk(&mut self, steps: &[Step]) {
        for step in steps {
            self.time += 1;
            self.touch(step.inputs().chain(step.writes.iter().copied()));
            match &step.work {
                Work::Unrolled(nest) => {
                    for place in nest.reads() {
                        let is_fixed =
                            !place.offset.is_dynamic() && place.element == self.buffers[place.buffer].shape.element;
                        self.is_addressed[place.buffer] |= !is_fixed;
                    }
                }
                Work::Kernel(_) | Work::Routine { .. } | Work::Effect { .. } => {
                    step.reads.iter().for_each(|&buffer| self.is_addressed[buffer] = true)
                }
                Work::Loop(repeat) => {
                    let rotating = repeat.rotation.iter().map(|&(buffer, _)| buffer);
                    let whole_loop = repeat.carries.iter().map(|carry| carry.current).chain(rotating);
                    self.touch(whole_loop.clone());
                    self.walk(&repeat.condition);
                    self.touch([repeat.predicate]);
                    self.walk(&repeat.body);
                    self.touch(repeat.carries.iter().map(|carry| carry.next));
                    self.walk(&repeat.exit);
                    self.touch(whole_loop);
                    repeat.carries.iter().for_each(|carry| self.pass([carry.initial, carry.next], carry.current));
                }
                Work::Part(steps) => {
                    let caller = std::mem::replace(&mut self.function, self.time);
                    self.walk(steps);
                    self.function = caller;
                }
                Work::Case(case) => {
                    for (steps, results) in &case.branches {
                        self.walk(steps);
                        self.touch(results.iter().copied());
                        results.iter().zip(&step.writes).for_each(|(&from, &to)| self.pass([from], to));
                    }
                    self.is_addressed[case.index] |= self.buffers[case.index].shape.element != ElementType::I32;
                }
            }
            self.touch(step.inputs().chain(step.writes.iter().copied()));
        }
    }

    /// Control flow reads each of `sources` as elements of the type that `target` has.
    fn pass(&mut self, sources: impl IntoIterator<Item = BufferId>, target: BufferId) {
        for source in sources {
            self.is_addressed[source] |= self.buffers[source].shape.element != self.buffers[target].shape.element;
        }
    }

    fn touch(&mut self, buffers: impl IntoIterator<Item = BufferId>) {
        for buffer in buffers {
            self.is_addressed[buffer] |= *self.functions[buffer].get_or_insert(self.function) != self.function;
            let span = &mut self.spans[self.buffers.owner(buffer)];
            *span = Some((span.map_or(self.time, |(first, _)| first), self.time));
        }
    }
}
