//! The ops. Each means what the StableHLO op of its name does, unless it says otherwise.

use std::hash::{Hash, Hasher};

use smallvec::{SmallVec, smallvec};

use super::{
    Convolution, DotAxes, Effect, Elementwise, FftKind, GatherAxes, Linalg, PadAxis, RandomAlgorithm, Region,
    SliceAxis, Window,
};
use crate::tensor::{ArrayShape, Axes, Dimensions, ElementType, Tensor};

/// The most terms that a sum must add in index order.
pub const ORDERED_TERMS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Parameter(ArrayShape),
    /// A splat is a [`Op::Broadcast`] of a scalar constant, so that it takes no memory.
    Constant(Constant),
    Iota {
        shape: ArrayShape,
        axis: usize,
    },
    /// All operands have the result's dimensions: the two ways in broadcast scalar predicates and bounds.
    Elementwise(Elementwise),
    /// The same bytes as elements of another size: the result gains a last axis, or loses one. A complex number
    /// counts as its two parts, so `c64[n]` reinterprets as `f32[n,2]`.
    Reinterpret(ElementType),
    /// The identity, through which nothing is folded or fused.
    Barrier,

    /// `broadcast_in_dim`: operand axis `i` becomes result axis `axes[i]`.
    Broadcast {
        dimensions: Dimensions,
        axes: Axes,
    },
    Reshape(Dimensions),
    /// Result axis `i` is operand axis `permutation[i]`.
    Transpose(Axes),
    Reverse(Axes),
    Slice(Vec<SliceAxis>),
    /// Operands: the array, then one scalar start for each axis.
    DynamicSlice(Dimensions),
    /// Operands: the array, the update, then one scalar start for each axis.
    DynamicUpdateSlice,
    Concatenate {
        axis: usize,
    },
    /// Operands: the array and a scalar to pad with.
    Pad(Vec<PadAxis>),
    /// Operands: the array and the start indices.
    Gather {
        axes: Box<GatherAxes>,
        slice_sizes: Dimensions,
    },
    /// Operands: N arrays, the indices, N updates. The region takes N current values, then N updates.
    /// Updates apply in row-major order of the indices, and a window that is partly out of range is dropped whole.
    Scatter {
        axes: Box<GatherAxes>,
        update: Region,
    },

    /// Operands: N arrays, then N scalar initial values. The region takes N accumulators, then N elements, all
    /// of the arrays' own element types. `axes` is in increasing order.
    Reduce {
        axes: Axes,
        reducer: Region,
    },
    /// Operands and region as for [`Op::Reduce`]. Padding and holes count as the initial value.
    ReduceWindow {
        window: Box<Window>,
        reducer: Region,
    },
    /// Each result is the initial value reduced with the elements along `axis` up to and including its own,
    /// from the far end if `reverse`. Operands and region as for [`Op::Reduce`].
    Scan {
        axis: usize,
        reverse: bool,
        reducer: Region,
    },
    /// Operands: the array, the source and a scalar initial value.
    SelectAndScatter {
        window: Box<Window>,
        select: Region,
        scatter: Region,
    },
    /// The region takes one element of each of the first `mapped` operands, then the other operands whole.
    Map {
        mapped: usize,
        function: Region,
    },
    /// Always stable. The region takes a pair of elements from each operand in turn.
    Sort {
        axis: usize,
        comparator: Region,
    },
    /// The `s32` positions that sort each row of `u32` or `u64` keys along the last axis: ascending and stable.
    ArgSort,
    /// The `k` largest of each row along the last axis, in total order, and their `s32` positions. Ties go to the
    /// lower position.
    TopK {
        k: usize,
    },

    /// `dot_general`. Both operands have one element type, which is converted to `element` before multiplying.
    Dot {
        axes: Box<DotAxes>,
        element: ElementType,
    },
    Convolution(Box<Convolution>),
    Fft {
        kind: FftKind,
        lengths: Dimensions,
    },
    Linalg(Linalg),
    /// `rng_bit_generator`. Operand: the state. Results: the next state and the bits.
    RandomBits {
        algorithm: RandomAlgorithm,
        shape: ArrayShape,
    },

    /// Operands: the initial carries, one for each result of `body`, then values that the loop only reads.
    /// Both regions take them all. Results: the final carries.
    While {
        condition: Region,
        body: Region,
    },
    /// Operands: a scalar `s32` index, then values that every branch takes. An index out of range picks the last.
    Case(Vec<Region>),
    Call(Region),
    Effect(Effect),
}

/// A pattern for the ops that only move elements. Their other operands are indices.
macro_rules! data_movement {
    () => {
        Op::Broadcast { .. }
            | Op::Reshape(_)
            | Op::Transpose(_)
            | Op::Reverse(_)
            | Op::Slice(_)
            | Op::DynamicSlice(_)
            | Op::DynamicUpdateSlice
            | Op::Concatenate { .. }
            | Op::Pad(_)
            | Op::Gather { .. }
    };
}
pub(crate) use data_movement;

impl Op {
    /// The name that errors and listings use: StableHLO's, where it has one.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Parameter(_) => "parameter",
            Self::Constant(_) => "constant",
            Self::Iota { .. } => "iota",
            Self::Elementwise(op) => op.name(),
            Self::Reinterpret(_) => "bitcast_convert",
            Self::Barrier => "optimization_barrier",
            Self::Broadcast { .. } => "broadcast_in_dim",
            Self::Reshape(_) => "reshape",
            Self::Transpose(_) => "transpose",
            Self::Reverse(_) => "reverse",
            Self::Slice(_) => "slice",
            Self::DynamicSlice(_) => "dynamic_slice",
            Self::DynamicUpdateSlice => "dynamic_update_slice",
            Self::Concatenate { .. } => "concatenate",
            Self::Pad(_) => "pad",
            Self::Gather { .. } => "gather",
            Self::Scatter { .. } => "scatter",
            Self::Reduce { .. } => "reduce",
            Self::ReduceWindow { .. } => "reduce_window",
            Self::Scan { .. } => "scan",
            Self::SelectAndScatter { .. } => "select_and_scatter",
            Self::Map { .. } => "map",
            Self::Sort { .. } => "sort",
            Self::ArgSort => "arg_sort",
            Self::TopK { .. } => "top_k",
            Self::Dot { .. } => "dot_general",
            Self::Convolution(_) => "convolution",
            Self::Fft { .. } => "fft",
            Self::Linalg(op) => op.name(),
            Self::RandomBits { .. } => "rng_bit_generator",
            Self::While { .. } => "while",
            Self::Case(_) => "case",
            Self::Call(_) => "call",
            Self::Effect(effect) => effect.name(),
        }
    }

    /// Whether running the op matters beyond its results. Such ops keep their order, and are never shared,
    /// pruned, folded or moved out of a branch or a loop.
    pub fn has_effects(&self) -> bool {
        matches!(self, Self::Effect(_)) || self.regions().into_iter().any(Region::has_effects)
    }
}

/// Lists an op's regions, once for shared and once for exclusive access.
macro_rules! regions_of {
    ($op:expr, $iter:ident) => {
        match $op {
            Op::Scatter { update: region, .. }
            | Op::Reduce { reducer: region, .. }
            | Op::ReduceWindow { reducer: region, .. }
            | Op::Scan { reducer: region, .. }
            | Op::Map { function: region, .. }
            | Op::Sort { comparator: region, .. }
            | Op::Call(region) => smallvec![region],
            Op::SelectAndScatter { select: first, scatter: second, .. }
            | Op::While { condition: first, body: second } => smallvec![first, second],
            Op::Case(branches) => branches.$iter().collect(),
            Op::Parameter(_)
            | Op::Constant(_)
            | Op::Iota { .. }
            | Op::Elementwise(_)
            | Op::Reinterpret(_)
            | Op::Barrier
            | data_movement!()
            | Op::ArgSort
            | Op::TopK { .. }
            | Op::Dot { .. }
            | Op::Convolution(_)
            | Op::Fft { .. }
            | Op::Linalg(_)
            | Op::RandomBits { .. }
            | Op::Effect(_) => SmallVec::new(),
        }
    };
}

impl Op {
    pub fn regions(&self) -> SmallVec<[&Region; 2]> {
        regions_of!(self, iter)
    }

    pub fn regions_mut(&mut self) -> SmallVec<[&mut Region; 2]> {
        regions_of!(self, iter_mut)
    }
}

/// A tensor in a graph. Large ones are equal only when they share memory, so that compiling never reads weights.
#[derive(Clone, Debug)]
pub struct Constant(pub Tensor);

impl Constant {
    const COMPARED_BYTES: usize = 4096;

    fn identity(&self) -> (&ArrayShape, Result<&[u8], *const u8>) {
        let is_compared = self.0.shape().bytes() <= Self::COMPARED_BYTES && !self.0.is_weight();
        (self.0.shape(), if is_compared { Ok(self.0.bytes()) } else { Err(self.0.address().cast_const()) })
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
