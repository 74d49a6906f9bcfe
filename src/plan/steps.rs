//! What a plan is made of: buffers, and the steps that fill them.

use cranelift_entity::PrimaryMap;
use tensorlift_support::Routine;

use super::expr::{BufferId, Place};
use super::nest::Nest;
use crate::ir::Effect;
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Tensor};

pub struct Plan {
    pub buffers: Buffers,
    pub steps: Vec<Step>,
    /// The parameters that start in the memory of a result.
    pub donated: Vec<BufferId>,
    /// The buffer that holds each of the program's results.
    pub results: Vec<BufferId>,
    pub constants: Vec<Tensor>,
    pub arena_bytes: usize,
}

/// An array that one step defines. Buffers share memory only where an update in place or a loop says so.
pub struct Buffer {
    pub shape: ArrayShape,
    /// Whether the program's own code holds the elements as values. It stores them too if the buffer has a home.
    pub in_registers: bool,
    /// The buffer whose memory this one takes over.
    pub shares: Option<BufferId>,
    /// Set on the buffer that shares no other's memory.
    pub home: Option<Home>,
    /// For a packed constant that is too large to stay in the cache between calls, the columns in each of its panels.
    pub panel_width: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Home {
    Input(usize),
    Result(usize),
    Constant(usize),
    /// At this byte offset in the call's arena.
    Arena(usize),
    /// At this byte offset in the running thread's own memory, for one tile of one kernel.
    Local(usize),
}

#[derive(Default)]
pub struct Buffers(pub PrimaryMap<BufferId, Buffer>);

impl Buffers {
    pub fn add(&mut self, shape: ArrayShape) -> BufferId {
        self.0.push(Buffer { shape, in_registers: false, shares: None, home: None, panel_width: None })
    }

    /// A buffer that lives in registers if it is small.
    pub fn add_preferring_registers(&mut self, shape: &ArrayShape) -> BufferId {
        let buffer = self.add(shape.clone());
        self[buffer].in_registers = is_small(shape);
        buffer
    }

    /// The buffer that owns this one's memory.
    pub fn owner(&self, mut buffer: BufferId) -> BufferId {
        while let Some(next) = self[buffer].shares {
            buffer = next;
        }
        buffer
    }

    /// Moves `buffer`, and all that share its memory, into the memory of `host`.
    pub fn share(&mut self, buffer: BufferId, host: BufferId) {
        let (buffer, host) = (self.owner(buffer), self.owner(host));
        if buffer != host {
            self[buffer].shares = Some(host);
        }
    }

    pub fn home(&self, buffer: BufferId) -> Option<Home> {
        self[self.owner(buffer)].home
    }

    /// The load of a product's weight that comes from memory a panel at a time, and the width of a panel.
    pub fn streamed_weight<'a>(&self, nest: &'a Nest) -> Option<(&'a Place, i64)> {
        nest.reads().find_map(|place| Some((place, self[place.buffer].panel_width?)))
    }

    pub fn bytes(&self, buffer: BufferId) -> usize {
        self[buffer].shape.bytes()
    }
}

impl std::ops::Index<BufferId> for Buffers {
    type Output = Buffer;

    fn index(&self, buffer: BufferId) -> &Buffer {
        &self.0[buffer]
    }
}

impl std::ops::IndexMut<BufferId> for Buffers {
    fn index_mut(&mut self, buffer: BufferId) -> &mut Buffer {
        &mut self.0[buffer]
    }
}

/// Whether an array is better off as separate scalars: it has few elements, and they do not fill vectors.
pub fn is_small(shape: &ArrayShape) -> bool {
    is_small_box(shape.dimensions.iter().copied())
}

pub fn is_small_box(dimensions: impl DoubleEndedIterator<Item = usize> + Clone) -> bool {
    dimensions.clone().fold(1, usize::saturating_mul) <= 16
        && dimensions.rev().find(|&size| size > 1).is_none_or(|size| size % 8 != 0)
}

pub struct Step {
    pub work: Work,
    /// The buffers from other steps that it reads, in order and each once, apart from those that it only takes over.
    pub reads: Vec<BufferId>,
    /// The buffers that it defines for other steps.
    pub writes: Vec<BufferId>,
    pub takeovers: Vec<Takeover>,
}

/// `to` starts with the contents of `from`, in the same memory, so nothing may read `from` afterwards.
#[derive(Clone, Copy)]
pub struct Takeover {
    pub from: BufferId,
    pub to: BufferId,
}

pub enum Work {
    /// A few points and no folds, as straight-line code in the program's own function.
    Unrolled(Nest),
    Kernel(Kernel),
    /// Each argument is a buffer and a byte offset into it.
    Routine {
        routine: Routine,
        arguments: Vec<(BufferId, usize)>,
        source: (&'static str, Origin),
    },
    /// The effect's results are the step's writes.
    Effect {
        effect: Effect,
        operands: Vec<(BufferId, ArrayShape)>,
        origin: Origin,
    },
    Loop(Box<Loop>),
    Case(Case),
    /// Steps in a function of their own. It lists no buffers itself, and none in registers passes in or out.
    Part(Vec<Step>),
}

/// Loop nests that run one after another on each tile of the rows that they share.
pub struct Kernel {
    /// The extent of each `Var::Row`, then of the row that is cut into tiles. Empty if there is one tile.
    pub rows: Vec<i64>,
    /// The extent of a tile along the last row. The last tile may have less.
    pub tile: i64,
    pub tiles_per_task: i64,
    pub tasks: i64,
    /// Each nest, and its axis that runs along a tile.
    pub nests: Vec<(Nest, Option<usize>)>,
    pub local_bytes: usize,
}

impl Kernel {
    /// A kernel with no nests yet.
    pub fn new(rows: Vec<i64>, tile: i64, tiles_per_task: i64) -> Self {
        let kernel = Self { rows, tile, tiles_per_task, tasks: 1, nests: Vec::new(), local_bytes: 0 };
        Self { tasks: (kernel.tiles() + tiles_per_task - 1) / tiles_per_task, ..kernel }
    }

    /// How many tiles the last row is cut into.
    pub fn tiles_per_row(&self) -> i64 {
        self.rows.last().map_or(1, |&extent| (extent + self.tile - 1) / self.tile)
    }

    pub fn tiles(&self) -> i64 {
        self.rows.iter().rev().skip(1).product::<i64>() * self.tiles_per_row()
    }
}

pub struct Loop {
    pub carries: Vec<Carry>,
    pub condition: Vec<Step>,
    pub predicate: BufferId,
    pub body: Vec<Step>,
    /// Pairs of buffers whose memory changes hands after each pass: the first gets the memory that the second had.
    pub rotation: Vec<(BufferId, BufferId)>,
    /// Runs after the last pass, and copies the carries that rotate to their results.
    pub exit: Vec<Step>,
}

/// A carry in memory takes over `initial`, and `next` either shares its memory or rotates into it.
#[derive(Clone, Copy)]
pub struct Carry {
    pub initial: BufferId,
    pub current: BufferId,
    pub next: BufferId,
    pub result: BufferId,
}

/// The results are the step's writes. A branch's result in memory shares the memory of the step's.
pub struct Case {
    pub index: BufferId,
    pub branches: Vec<(Vec<Step>, Vec<BufferId>)>,
}

impl Step {
    /// A step that runs loop nests, and takes over nothing.
    pub fn of_nests(work: Work, is_private: impl Fn(BufferId) -> bool) -> Self {
        let writes = distinct(work.nests().flat_map(Nest::writes).map(|place| place.buffer));
        let reads = work.nests().flat_map(Nest::reads).map(|place| place.buffer);
        let reads = distinct(reads.filter(|buffer| writes.binary_search(buffer).is_err()));
        let writes = writes.into_iter().filter(|&buffer| !is_private(buffer)).collect();
        Self { work, reads, writes, takeovers: Vec::new() }
    }

    /// Every buffer from another step that it needs.
    pub fn inputs(&self) -> impl Iterator<Item = BufferId> {
        self.reads.iter().copied().chain(self.takeovers.iter().map(|takeover| takeover.from))
    }

    pub fn has_effects(&self) -> bool {
        matches!(self.work, Work::Effect { .. }) || self.work.bodies().into_iter().flatten().any(Self::has_effects)
    }
}

impl Work {
    pub fn nests(&self) -> impl Iterator<Item = &Nest> {
        let unrolled = if let Self::Unrolled(nest) = self { Some(nest) } else { None };
        let fused = if let Self::Kernel(kernel) = self { &kernel.nests[..] } else { &[] };
        unrolled.into_iter().chain(fused.iter().map(|(nest, _)| nest))
    }

    /// The lists of steps directly inside it.
    pub fn bodies(&self) -> Vec<&[Step]> {
        match self {
            Self::Loop(repeat) => vec![&repeat.condition, &repeat.body, &repeat.exit],
            Self::Case(case) => case.branches.iter().map(|(steps, _)| &steps[..]).collect(),
            Self::Part(steps) => vec![steps],
            Self::Unrolled(_) | Self::Kernel(_) | Self::Routine { .. } | Self::Effect { .. } => Vec::new(),
        }
    }
}

/// The buffers in order, each once.
pub fn distinct(buffers: impl IntoIterator<Item = BufferId>) -> Vec<BufferId> {
    let mut buffers: Vec<_> = buffers.into_iter().collect();
    buffers.sort_unstable();
    buffers.dedup();
    buffers
}
