//! Transposes of the ops that move data to places known at compile time. Each is linear, and its own forward rule.

use super::backward::{Backward, Piece};
use crate::error::Result;
use crate::ir::{Op, PadAxis, SliceAxis, ValueId, Values, dilated};
use crate::passes::Rewriter;
use crate::passes::shorthand::{span, whole};
use crate::tensor::{ArrayShape, Axes, ElementType, other_axes, pick, sorting_order};

/// Up to this size, padding a slice to the whole array costs no more than adding it in place.
const MAX_PADDED_ELEMENTS: usize = 64;

impl Backward<'_, '_> {
    pub fn broadcast(&mut self, operand: ValueId, axes: &[usize], cotangent: ValueId) -> Result<()> {
        let sizes = &self.graph.shape(operand).dimensions;
        let kept = pick(axes, &(0..axes.len()).filter(|&axis| sizes[axis] != 1).collect::<Axes>());
        self.give(operand, |rewriter| {
            let sum = rewriter.sum(cotangent, &other_axes(rewriter.shape(cotangent).rank(), &kept))?;
            let ordered = rewriter.untranspose(sum, &sorting_order(&kept))?;
            rewriter.reshape(ordered, sizes)
        })
    }

    pub fn reshape(&mut self, operand: ValueId, cotangent: ValueId) -> Result<()> {
        let dimensions = &self.graph.shape(operand).dimensions;
        self.give(operand, |rewriter| rewriter.reshape(cotangent, dimensions))
    }

    pub fn slice(&mut self, operand: ValueId, ranges: &[SliceAxis], cotangent: ValueId) -> Result<()> {
        self.slices.entry(operand).or_default().push((ranges.into(), cotangent));
        Ok(())
    }

    pub fn concatenate(&mut self, pieces: &[ValueId], axis: usize, cotangent: ValueId) -> Result<()> {
        let mut start = 0;
        for &piece in pieces {
            let range = span(start, self.graph.shape(piece).dimensions[axis]);
            self.give(piece, |rewriter| rewriter.slice_along(cotangent, axis, range))?;
            start = range.limit;
        }
        Ok(())
    }

    pub fn pad(&mut self, operands: &[ValueId], padding: &[PadAxis], cotangent: ValueId) -> Result<()> {
        let shape = self.graph.shape(operands[0]);
        self.give(operands[0], |rewriter| {
            let edges = padding.iter().map(|pad| PadAxis { low: -pad.low, high: -pad.high, interior: 0 });
            let zero = rewriter.zero_for(cotangent)?;
            let spread = rewriter.pad(cotangent, zero, edges.collect())?;
            let stepping = |(pad, limit): (&PadAxis, usize)| SliceAxis { start: 0, limit, stride: pad.interior + 1 };
            rewriter.slice(spread, padding.iter().zip(rewriter.dimensions(spread)).map(stepping).collect())
        })?;
        self.give(operands[1], |rewriter| {
            let (no, yes) =
                (rewriter.filled(&shape.with_element(ElementType::Pred), 0)?, rewriter.integer(ElementType::Pred, 1)?);
            let is_padding = rewriter.pad(no, yes, padding.into())?;
            let shares =
                rewriter.formula([is_padding, cotangent], |[is_padding, share]| is_padding.select(share, 0.0))?;
            rewriter.sum(shares, &other_axes(shape.rank(), &[]))
        })
    }
}

impl Rewriter {
    /// Adds the cotangents of slices to that of their array, at a cost in proportion to the slices.
    pub fn add_pieces(
        &mut self,
        mut sum: Option<ValueId>,
        shape: &ArrayShape,
        mut pieces: Vec<Piece>,
    ) -> Result<Option<ValueId>> {
        if let Some((axis, tiles)) = (0..shape.rank()).find_map(|axis| Some((axis, tiling(shape, axis, &mut pieces)?)))
        {
            let joined = self.emit_one(Op::Concatenate { axis }, &tiles)?;
            sum = Some(self.add_to(sum, joined)?);
        }
        for (ranges, piece) in pieces {
            sum = Some(match sum {
                Some(sum)
                    if shape.element_count() > MAX_PADDED_ELEMENTS
                        && self.is_small_part(piece, sum)
                        && ranges.iter().all(|range| range.stride == 1) =>
                {
                    let starts = ranges.iter().map(|range| self.integer(ElementType::I64, range.start as i128));
                    let starts = starts.collect::<Result<Values>>()?;
                    self.add_in_place(sum, piece, &starts)?
                }
                _ => {
                    let axes = ranges.iter().zip(self.dimensions(piece)).zip(&shape.dimensions);
                    let padding = axes.map(|((range, count), &size)| PadAxis {
                        low: range.start as i64,
                        high: (size - range.start - dilated(count, range.stride)) as i64,
                        interior: range.stride - 1,
                    });
                    let zero = self.zero_for(piece)?;
                    let padded = self.pad(piece, zero, padding.collect())?;
                    self.add_to(sum, padded)?
                }
            });
        }
        Ok(sum)
    }
}

/// Takes out pieces that together cut the array along `axis`, and returns them in order.
fn tiling(shape: &ArrayShape, axis: usize, pieces: &mut Vec<Piece>) -> Option<Values> {
    pieces.sort_by_key(|(ranges, _)| ranges[axis].start);
    let (mut band, mut end, mut tiles, mut rest) = (whole(&shape.dimensions), 0, Values::new(), Vec::new());
    for piece in pieces.iter() {
        band[axis] = SliceAxis { start: end, limit: piece.0[axis].limit, stride: 1 };
        if piece.0 == band {
            end = band[axis].limit;
            tiles.push(piece.1);
        } else {
            rest.push(piece.clone());
        }
    }
    (end == shape.dimensions[axis]).then(|| {
        *pieces = rest;
        tiles
    })
}
