//! Short ways to ask a rewriter about its values, and to emit the common ops.

use cranelift_entity::EntityRef;

use super::range::Range;
use super::rewriter::Rewriter;
use crate::error::Result;
use crate::interpreter::Scalar;
use crate::ir::{BinaryOp, Constant, Elementwise, Graph, Op, PadAxis, SliceAxis, ValueId, Values};
use crate::tensor::{ArrayShape, Dimensions, ElementType, Tensor};

/// The op and the operands of a value that is computed element by element.
pub fn elementwise(graph: &Graph, value: ValueId) -> Option<(Elementwise, &[ValueId])> {
    let node = graph.producer(value);
    if let Op::Elementwise(op) = node.op { Some((op, &node.operands)) } else { None }
}

/// Whether an op only changes where the elements of its one operand are found.
pub fn is_view(op: &Op) -> bool {
    matches!(op, Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) | Op::Slice(_))
}

/// The slice that takes everything.
pub fn whole(dimensions: &[usize]) -> Vec<SliceAxis> {
    dimensions.iter().map(|&size| span(0, size)).collect()
}

pub fn span(start: usize, size: usize) -> SliceAxis {
    SliceAxis { start, limit: start + size, stride: 1 }
}

impl Rewriter {
    pub fn shape(&self, value: ValueId) -> &ArrayShape {
        self.graph.shape(value)
    }

    pub fn dimensions(&self, value: ValueId) -> Dimensions {
        self.shape(value).dimensions.clone()
    }

    pub fn element(&self, value: ValueId) -> ElementType {
        self.shape(value).element
    }

    pub fn shapes(&self, values: &[ValueId]) -> Vec<ArrayShape> {
        self.graph.shapes(values).cloned().collect()
    }

    pub fn range(&self, value: ValueId) -> Range {
        self.ranges[value.index()]
    }

    /// Records what the arguments for a parameter can be.
    pub fn assume(&mut self, parameter: ValueId, range: Range) {
        self.ranges[parameter.index()] = range;
    }

    /// The op that makes a value, and its first operand. An op without operands gives the value itself.
    pub fn source(&self, value: ValueId) -> (&Op, ValueId) {
        let node = self.graph.producer(value);
        (&node.op, node.operands.first().copied().unwrap_or(value))
    }

    /// Emits something for each of `values`.
    pub fn each(
        &mut self,
        values: &[ValueId],
        mut emit: impl FnMut(&mut Self, ValueId) -> Result<ValueId>,
    ) -> Result<Values> {
        values.iter().map(|&value| emit(self, value)).collect()
    }

    pub fn constant(&mut self, tensor: Tensor) -> Result<ValueId> {
        self.emit_one(Op::Constant(Constant(tensor)), &[])
    }

    /// An array whose elements all have these low bits.
    pub fn filled(&mut self, shape: &ArrayShape, bits: i128) -> Result<ValueId> {
        let bytes = &bits.to_le_bytes()[..shape.element.bytes()];
        let scalar = self.constant(Tensor::from_bytes(ArrayShape::scalar(shape.element), bytes)?)?;
        self.broadcast(scalar, &shape.dimensions, &[])
    }

    pub fn integer(&mut self, element: ElementType, value: i128) -> Result<ValueId> {
        self.filled(&ArrayShape::scalar(element), value)
    }

    /// The scalar of a float type that is nearest to `value`.
    pub fn float(&mut self, element: ElementType, value: f64) -> Result<ValueId> {
        self.constant(Scalar::from_float(element, value).to_tensor()?)
    }

    pub fn iota(&mut self, element: ElementType, dimensions: &[usize], axis: usize) -> Result<ValueId> {
        self.emit_one(Op::Iota { shape: ArrayShape { element, dimensions: dimensions.into() }, axis }, &[])
    }

    pub fn apply(&mut self, op: Elementwise, operands: &[ValueId]) -> Result<ValueId> {
        self.emit_one(Op::Elementwise(op), operands)
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: ValueId, rhs: ValueId) -> Result<ValueId> {
        self.apply(Elementwise::Binary(op), &[lhs, rhs])
    }

    /// Chooses between two arrays, by a predicate that may be a scalar.
    pub fn select(&mut self, predicate: ValueId, on_true: ValueId, on_false: ValueId) -> Result<ValueId> {
        let predicate = self.stretch(predicate, &self.dimensions(on_true))?;
        self.apply(Elementwise::Select, &[predicate, on_true, on_false])
    }

    pub fn convert(&mut self, value: ValueId, element: ElementType) -> Result<ValueId> {
        if self.element(value) == element { Ok(value) } else { self.apply(Elementwise::Convert(element), &[value]) }
    }

    pub fn broadcast(&mut self, value: ValueId, dimensions: &[usize], axes: &[usize]) -> Result<ValueId> {
        if dimensions.is_empty() {
            return Ok(value);
        }
        self.emit_one(Op::Broadcast { dimensions: dimensions.into(), axes: axes.into() }, &[value])
    }

    /// Broadcasts a scalar, and leaves an array as it is.
    pub fn stretch(&mut self, value: ValueId, dimensions: &[usize]) -> Result<ValueId> {
        if self.shape(value).rank() == 0 { self.broadcast(value, dimensions, &[]) } else { Ok(value) }
    }

    pub fn reshape(&mut self, value: ValueId, dimensions: &[usize]) -> Result<ValueId> {
        if self.shape(value).dimensions[..] == *dimensions {
            return Ok(value);
        }
        self.emit_one(Op::Reshape(dimensions.into()), &[value])
    }

    pub fn flatten(&mut self, value: ValueId) -> Result<ValueId> {
        self.reshape(value, &[self.shape(value).element_count()])
    }

    /// Adds an axis of size 1, which becomes number `axis`.
    pub fn insert_axis(&mut self, value: ValueId, axis: usize) -> Result<ValueId> {
        let mut dimensions = self.dimensions(value);
        dimensions.insert(axis, 1);
        self.reshape(value, &dimensions)
    }

    pub fn transpose(&mut self, value: ValueId, permutation: &[usize]) -> Result<ValueId> {
        self.emit_one(Op::Transpose(permutation.into()), &[value])
    }

    pub fn slice(&mut self, value: ValueId, ranges: Vec<SliceAxis>) -> Result<ValueId> {
        self.emit_one(Op::Slice(ranges), &[value])
    }

    pub fn slice_along(&mut self, value: ValueId, axis: usize, range: SliceAxis) -> Result<ValueId> {
        let mut ranges = whole(&self.shape(value).dimensions);
        ranges[axis] = range;
        self.slice(value, ranges)
    }

    /// The elements at one position of an axis, without that axis.
    pub fn index_along(&mut self, value: ValueId, axis: usize, position: usize) -> Result<ValueId> {
        let mut dimensions = self.dimensions(value);
        dimensions.remove(axis);
        let slice = self.slice_along(value, axis, span(position, 1))?;
        self.reshape(slice, &dimensions)
    }

    /// Joins arrays of one shape along a new axis.
    pub fn stack(&mut self, values: &[ValueId], axis: usize) -> Result<ValueId> {
        let pieces = self.each(values, |rewriter, value| rewriter.insert_axis(value, axis))?;
        self.emit_one(Op::Concatenate { axis }, &pieces)
    }

    /// Joins arrays of one shape along `axis`, taking one position from each in turn, and keeps the first `size`.
    pub fn interleave(&mut self, values: &[ValueId], axis: usize, size: usize) -> Result<ValueId> {
        let mut dimensions = self.dimensions(values[0]);
        dimensions[axis] *= values.len();
        let stacked = self.stack(values, axis + 1)?;
        let joined = self.reshape(stacked, &dimensions)?;
        self.slice_along(joined, axis, span(0, size))
    }

    pub fn pad(&mut self, value: ValueId, filler: ValueId, padding: Vec<PadAxis>) -> Result<ValueId> {
        self.emit_one(Op::Pad(padding), &[value, filler])
    }

    pub fn dynamic_slice(&mut self, array: ValueId, starts: &[ValueId], sizes: &[usize]) -> Result<ValueId> {
        self.emit_one(Op::DynamicSlice(sizes.into()), &[&[array], starts].concat())
    }

    pub fn dynamic_update(&mut self, array: ValueId, update: ValueId, starts: &[ValueId]) -> Result<ValueId> {
        self.emit_one(Op::DynamicUpdateSlice, &[&[array, update], starts].concat())
    }
}
