//! Slices, and the concatenations and pads that they undo.

use super::Simpler;
use crate::ir::{Op, PadAxis, SliceAxis, ValueId, Values};
use crate::passes::rewriter::Rewriter;
use crate::passes::shorthand::{span, whole};
use crate::tensor::{ArrayShape, reshape_runs};

/// The one way to write `count` elements, `stride` apart.
fn stepping(start: usize, count: usize, stride: usize) -> SliceAxis {
    if count <= 1 { span(start, count) } else { SliceAxis { start, limit: start + (count - 1) * stride + 1, stride } }
}

fn count(range: SliceAxis) -> usize {
    (range.limit - range.start).div_ceil(range.stride)
}

impl Rewriter {
    pub(super) fn simplify_slice(&mut self, operand: ValueId, ranges: &[SliceAxis], shape: &ArrayShape) -> Simpler {
        let tight = |&range: &SliceAxis| stepping(range.start, count(range), range.stride);
        let result = match self.source(operand) {
            _ if self.shape(operand) == shape => Ok(operand),
            _ if ranges.iter().any(|range| tight(range) != *range) => {
                self.slice(operand, ranges.iter().map(tight).collect())
            }
            (Op::Slice(inner), original) => {
                let compose = |(inner, &outer): (&SliceAxis, &SliceAxis)| {
                    stepping(inner.start + outer.start * inner.stride, count(outer), inner.stride * outer.stride)
                };
                self.slice(original, inner.iter().zip(ranges).map(compose).collect())
            }
            (&Op::Iota { axis, .. }, _) if ranges[axis] == span(0, shape.dimensions[axis]) => {
                self.iota(shape.element, &shape.dimensions, axis)
            }
            (Op::Broadcast { .. }, _) => {
                let Some((original, axes)) = self.repeated(operand) else { return Ok(None) };
                let sliced = self.slice(original, axes.iter().map(|&axis| ranges[axis]).collect())?;
                self.broadcast(sliced, &shape.dimensions, &axes)
            }
            (Op::Reshape(_), _) => return self.slice_before_reshape(operand, ranges, shape),
            (&Op::Concatenate { axis }, _) => return self.slice_of_pieces(operand, axis, ranges),
            (Op::Pad(padding), _) => return self.slice_of_pad(operand, &padding.clone(), ranges, shape),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    /// Applies when each run of axes is cut only along its outermost, and at places that its source has too.
    fn slice_before_reshape(&mut self, reshaped: ValueId, ranges: &[SliceAxis], shape: &ArrayShape) -> Simpler {
        let original = self.source(reshaped).1;
        let (from, to) = (self.dimensions(original), self.dimensions(reshaped));
        let mut moved = whole(&from);
        for (sources, results) in reshape_runs(&from, &to) {
            let inner = |sizes: &[usize], axes: &[usize]| axes[1..].iter().map(|&axis| sizes[axis]).product::<usize>();
            let (range, source_step, result_step) = (ranges[results[0]], inner(&from, &sources), inner(&to, &results));
            let (start, limit) = (range.start * result_step, range.limit * result_step);
            let aligned = start.is_multiple_of(source_step) && limit.is_multiple_of(source_step);
            if inner(&shape.dimensions, &results) != result_step
                || !aligned
                || range.stride > 1 && source_step != result_step
            {
                return Ok(None);
            }
            moved[sources[0]] = SliceAxis { start: start / source_step, limit: limit / source_step, ..range };
        }
        let sliced = self.slice(original, moved)?;
        self.reshape(sliced, &shape.dimensions).map(Some)
    }

    /// Applies when the slice lies in one piece, or takes whole pieces. Cutting more would only multiply the ops.
    fn slice_of_pieces(&mut self, joined: ValueId, axis: usize, ranges: &[SliceAxis]) -> Simpler {
        let (pieces, SliceAxis { start, limit, stride }) = (&self.graph.producer(joined).operands, ranges[axis]);
        let (mut ranges, mut end, mut inside) = (ranges.to_vec(), 0, Values::new());
        for &piece in pieces {
            let begin = end;
            end += self.shape(piece).dimensions[axis];
            if begin <= start && limit <= end {
                ranges[axis] = SliceAxis { start: start - begin, limit: limit - begin, stride };
                return self.slice(piece, ranges).map(Some);
            }
            if start <= begin && end <= limit {
                inside.push(piece);
            }
        }
        let size: usize = inside.iter().map(|&piece| self.shape(piece).dimensions[axis]).sum();
        if size != limit - start || inside.len() == pieces.len() {
            return Ok(None);
        }
        ranges[axis] = SliceAxis { start: 0, limit: size, stride };
        let fewer = self.emit_one(Op::Concatenate { axis }, &inside)?;
        self.slice(fewer, ranges).map(Some)
    }

    /// Applies when the slice takes no padding, or nothing else.
    fn slice_of_pad(
        &mut self,
        padded: ValueId,
        padding: &[PadAxis],
        ranges: &[SliceAxis],
        shape: &ArrayShape,
    ) -> Simpler {
        let [original, filler] = self.graph.producer(padded).operands[..] else { return Ok(None) };
        let mut inner = Vec::new();
        for ((pad, &range), size) in padding.iter().zip(ranges).zip(self.dimensions(original)) {
            let (first, last, step) =
                (range.start as i64 - pad.low, range.limit as i64 - 1 - pad.low, pad.interior + 1);
            let end = ((size - 1) * step) as i64;
            if last < 0 || first > end {
                return self.broadcast(filler, &shape.dimensions, &[]).map(Some);
            }
            let on_elements =
                (first as usize).is_multiple_of(step) && (first == last || range.stride.is_multiple_of(step));
            if first >= 0 && last <= end && on_elements {
                inner.push(stepping(first as usize / step, count(range), range.stride / step));
            }
        }
        if inner.len() == ranges.len() { self.slice(original, inner).map(Some) } else { Ok(None) }
    }

    pub(super) fn simplify_concatenate(&mut self, pieces: &[ValueId], axis: usize, shape: &ArrayShape) -> Simpler {
        if let [only] = *pieces {
            return Ok(Some(only));
        }
        if let Some((original, axes)) = self.repeated(pieces[0])
            && !axes.contains(&axis)
            && pieces
                .iter()
                .all(|&piece| self.repeated(piece).is_some_and(|other| other.0 == original && other.1 == axes))
        {
            return self.broadcast(original, &shape.dimensions, &axes).map(Some);
        }
        // Neighbouring slices of one array are one slice.
        let (Op::Slice(first), original) = self.source(pieces[0]) else { return Ok(None) };
        let mut ranges = first.clone();
        let (start, mut end) = (first[axis].start, first[axis].start);
        for &piece in pieces {
            ranges[axis] = span(end, self.shape(piece).dimensions[axis]);
            end = ranges[axis].limit;
            if !matches!(self.source(piece), (Op::Slice(other), array) if array == original && *other == ranges) {
                return Ok(None);
            }
        }
        ranges[axis] = span(start, end - start);
        self.slice(original, ranges).map(Some)
    }

    pub(super) fn simplify_pad(
        &mut self,
        operand: ValueId,
        filler: ValueId,
        padding: &[PadAxis],
        shape: &ArrayShape,
    ) -> Simpler {
        // What negative edges crop is sliced off first.
        let sizes = self.dimensions(operand);
        let (mut ranges, mut rest) = (Vec::new(), Vec::new());
        for (&PadAxis { low, high, interior }, &size) in padding.iter().zip(&sizes) {
            let cropped = |edge: i64| (edge.min(0).unsigned_abs() as usize).div_ceil(interior + 1);
            let left = |edge: i64| edge + (cropped(edge) * (interior + 1)) as i64;
            let kept = size.saturating_sub(cropped(low) + cropped(high));
            if kept == 0 {
                return self.broadcast(filler, &shape.dimensions, &[]).map(Some);
            }
            ranges.push(span(cropped(low), kept));
            rest.push(PadAxis { low: left(low), high: left(high), interior: if kept == 1 { 0 } else { interior } });
        }
        if rest != padding || ranges != whole(&sizes) {
            let cropped = self.slice(operand, ranges)?;
            return self.pad(cropped, filler, rest).map(Some);
        }
        let result = match self.source(operand) {
            _ if sizes == shape.dimensions => Ok(operand),
            (Op::Broadcast { .. }, original) if original == filler => self.broadcast(filler, &shape.dimensions, &[]),
            (Op::Pad(inner), original)
                if self.graph.producer(operand).operands[1] == filler
                    && inner
                        .iter()
                        .zip(padding)
                        .all(|(inner, outer)| inner.low.min(inner.high) >= 0 && outer.interior == 0) =>
            {
                let add = |(inner, outer): (&PadAxis, &PadAxis)| PadAxis {
                    low: inner.low + outer.low,
                    high: inner.high + outer.high,
                    ..*inner
                };
                self.pad(original, filler, inner.iter().zip(padding).map(add).collect())
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }
}
