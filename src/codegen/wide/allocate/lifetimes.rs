//! Finds where each virtual register is used, and what each loop needs.
//!
//! Positions count through the blocks in order: one for the start of each, one for each instruction, one for its exit.
//! The code is structured, so a register is live wherever a later use of it is not in a stretch that control skips.

use std::cmp::Reverse;
use std::ops::Range;

use crate::codegen::wide::machine::{Exit, Operand, Program, Register};
use crate::codegen::wide::opcodes::MEMORY;

pub struct Lifetimes {
    lives: Vec<Life>,
    /// Lists of uses in order: a position and the next entry. Entry 0 ends every list.
    uses: Vec<(u32, u32)>,
    /// The position of each block, and then the end.
    pub starts: Vec<u32>,
    /// The loop that each block is the head of.
    pub loops: Vec<Option<Loop>>,
    /// What control cannot reach from the current block.
    skips: Vec<Skip>,
}

#[derive(Clone, Copy, Default)]
pub struct Life {
    /// Zero for a constant.
    defined: u32,
    /// The first use that has not been passed, and the last use.
    next: u32,
    last: u32,
    /// The first and last positions at which a slot of the frame may be written or read for the register.
    pub span: (u32, u32),
    /// A parameter of a loop that the value flows into.
    pub destination: Option<Register>,
}

impl Life {
    pub fn is_used(&self) -> bool {
        self.last != 0
    }
}

#[derive(Default)]
pub struct Loop {
    head: usize,
    last_block: usize,
    /// The registers from outside that the loop reads, with how much it gains from holding each, the most first.
    pub invariants: Vec<(Register, u32)>,
    /// For each class, the most of the loop's own values that are live at once, outside cold blocks.
    pub pressure: [i32; 3],
}

struct Skip {
    positions: Range<u32>,
    /// It concerns only registers that are defined at this position or later.
    defined_from: u32,
    until_block: usize,
}

impl Lifetimes {
    pub fn new(program: &Program) -> Self {
        let mut loops: Vec<Option<Loop>> = program.blocks.iter().map(|_| None).collect();
        let mut starts = vec![1];
        for (id, block) in program.blocks.iter().enumerate() {
            starts.push(starts[id] + block.instructions.len() as u32 + 2);
            if let Some(head) = block.exit.loop_head(id) {
                loops[head] = Some(Loop { head, last_block: id, ..Loop::default() });
            }
        }
        let mut uses = Vec::with_capacity(2 * starts[program.blocks.len()] as usize);
        uses.push((0, 0));
        let mut this = Self { lives: vec![Life::default(); program.registers], uses, starts, loops, skips: Vec::new() };
        this.find_uses(program);
        this.find_pressure(program);
        this.find_destinations(program);
        this
    }

    pub fn life(&self, register: Register) -> &Life {
        &self.lives[register.number()]
    }

    /// The next use at `position` or after it. Positions must be asked about in order.
    pub fn next_use(&mut self, register: Register, position: u32) -> Option<u32> {
        let life = &mut self.lives[register.number()];
        while life.next != 0 && self.uses[life.next as usize].0 < position {
            life.next = self.uses[life.next as usize].1;
        }
        let mut entry = life.next;
        while entry != 0 {
            let (used, next) = self.uses[entry as usize];
            if !self.skips.iter().any(|skip| skip.positions.contains(&used) && life.defined >= skip.defined_from) {
                return Some(used);
            }
            entry = next;
        }
        None
    }

    /// Moves on to the next block.
    pub fn enter(&mut self, program: &Program, id: usize) {
        self.skips.retain(|skip| skip.until_block > id);
        let Some(Exit::Branch(_, on_true, until_block)) = id.checked_sub(1).map(|before| &program.blocks[before].exit)
        else {
            return;
        };
        let until_block = *until_block;
        if let (true, &Exit::Jump(to, _)) = (*on_true == id, &program.blocks[until_block - 1].exit) {
            let start = self.starts[until_block];
            self.skips.push(if to >= until_block {
                // The first arm skips the second.
                Skip { positions: start..self.starts[to], defined_from: 0, until_block }
            } else {
                // Past a loop's exit, its own values are defined again before anything after it can see them.
                Skip { positions: start..u32::MAX, defined_from: self.starts[to], until_block }
            });
        }
    }

    fn find_uses(&mut self, program: &Program) {
        let mut open: Vec<Loop> = Vec::new();
        for (id, block) in program.blocks.iter().enumerate() {
            open.extend(self.loops[id].take());
            let mut position = self.starts[id];
            let weight = u32::from(!block.cold);
            block.parameters.iter().for_each(|&parameter| self.define(parameter, position));
            for mut instruction in block.instructions.iter().copied() {
                position += 1;
                let foldable = if instruction.opcode.has(MEMORY) { instruction.last } else { Operand::None };
                instruction.reads(|&mut register| {
                    let gain = if foldable == register.into() { weight } else { 2 * weight };
                    self.read(register, position, open.last_mut(), gain);
                });
                instruction.result.into_iter().for_each(|result| self.define(result, position));
            }
            position += 1;
            for &register in block.exit.reads() {
                // A constant is as cheap to make for a parameter as to copy.
                let gain = if self.life(register).defined == 0 { 0 } else { weight };
                self.read(register, position, open.last_mut(), gain);
            }
            if let Exit::Jump(to, _) = block.exit {
                program.blocks[to].parameters.iter().for_each(|&parameter| self.touch(parameter, position));
            }
            if let Some(mut closed) = open.pop_if(|innermost| innermost.last_block == id) {
                closed.invariants.sort_unstable_by_key(|(register, _)| register.number());
                closed.invariants.dedup_by(|later, kept| {
                    kept.1 = kept.1.saturating_add(if later.0 == kept.0 { later.1 } else { 0 });
                    later.0 == kept.0
                });
                // The next turn needs them again.
                for &(register, gain) in &closed.invariants {
                    self.read(register, position, open.last_mut(), gain.saturating_mul(8));
                }
                closed.invariants.retain(|&(_, gain)| gain > 0);
                closed.invariants.sort_unstable_by_key(|&(register, gain)| (Reverse(gain), register.number()));
                let head = closed.head;
                self.loops[head] = Some(closed);
            }
        }
    }

    fn define(&mut self, register: Register, position: u32) {
        self.lives[register.number()].defined = position;
        self.touch(register, position);
    }

    fn touch(&mut self, register: Register, position: u32) {
        let span = &mut self.lives[register.number()].span;
        *span = (if span.0 == 0 { position } else { span.0 }, position);
    }

    fn read(&mut self, register: Register, position: u32, innermost: Option<&mut Loop>, gain: u32) {
        self.touch(register, position);
        let (life, entry) = (&mut self.lives[register.number()], self.uses.len() as u32);
        self.uses.push((position, 0));
        match std::mem::replace(&mut life.last, entry) {
            0 => life.next = entry,
            previous => self.uses[previous as usize].1 = entry,
        }
        if let Some(innermost) = innermost.filter(|innermost| life.defined < self.starts[innermost.head]) {
            innermost.invariants.push((register, gain));
        }
    }

    /// Counts each value as live from its definition to its last use, which is too long only around branches.
    fn find_pressure(&mut self, program: &Program) {
        let mut live = vec![[0i32; 3]; self.starts[program.blocks.len()] as usize + 1];
        for (id, block) in program.blocks.iter().enumerate() {
            let mut count = |register: Register, from: u32, to: u32| {
                live[from as usize][register.class() as usize] += 1;
                live[to.max(from) as usize][register.class() as usize] -= 1;
            };
            let results = block.instructions.iter().filter_map(|instruction| instruction.result);
            for register in block.parameters.iter().copied().chain(results) {
                let life = self.life(register);
                count(register, life.defined, self.uses[life.last as usize].0);
            }
            for (instruction, position) in block.instructions.iter().zip(self.starts[id] + 1..) {
                // The operands, the result and the temporary of a gather are all in registers at once.
                let extra =
                    instruction.temporary.into_iter().flat_map(|temporary| [Some(temporary), instruction.result]);
                extra.flatten().for_each(|register| count(register, position - 1, position));
            }
        }
        for position in 1..live.len() {
            live[position] = std::array::from_fn(|class| live[position - 1][class] + live[position][class]);
        }
        let most = |a: [i32; 3], b: &[i32; 3]| std::array::from_fn(|class| a[class].max(b[class]));
        let peaks: Vec<[i32; 3]> = (self.starts.windows(2))
            .map(|bounds| live[bounds[0] as usize..bounds[1] as usize].iter().fold([0; 3], most))
            .collect();
        for each in self.loops.iter_mut().flatten() {
            let hot = (each.head..=each.last_block).filter(|&id| !program.blocks[id].cold);
            let (peak, outside) =
                (hot.map(|id| &peaks[id]).fold([0; 3], most), live[self.starts[each.head] as usize - 1]);
            each.pressure = std::array::from_fn(|class| (peak[class] - outside[class]).max(0));
        }
    }

    fn find_destinations(&mut self, program: &Program) {
        for (id, block) in program.blocks.iter().enumerate().rev() {
            if let Exit::Jump(to, ref arguments) = block.exit {
                for (&argument, &parameter) in arguments.iter().zip(&program.blocks[to].parameters) {
                    let destination = if to <= id { Some(parameter) } else { self.life(parameter).destination };
                    self.lives[argument.number()].destination = destination.or(self.life(argument).destination);
                }
            }
            for instruction in block.instructions.iter().rev() {
                if let (Some(result), Some(input)) = (instruction.result, instruction.input) {
                    let destination = self.life(input).destination.or(self.life(result).destination);
                    self.lives[input.number()].destination = destination;
                }
            }
        }
    }
}
