//! Splits a select-and-scatter into a windowed reduction that finds each window's chosen place, and the updates.

use smallvec::smallvec;

use super::window::split_padding;
use crate::error::Result;
use crate::ir::{GatherAxes, Op, PadAxis, Region, ValueId, Values, Window, is_scalar_formula};
use crate::passes::rewriter::Rewriter;
use crate::tensor::{ArrayShape, Axes, Dimensions, ElementType, row_major_strides};

/// Up to this many windows over one element, it is faster for each element to ask them all than to scatter.
const MAX_OVERLAP: usize = 4;
/// The same holds for any overlap of windows that have up to this many elements.
const SMALL_WINDOW: usize = 25;

impl Rewriter {
    /// Operands: N arrays, N sources and N initial values, so that a complex number can be two.
    pub fn select_and_scatter(
        &mut self,
        window: &Window,
        select: &Region,
        scatter: &Region,
        operands: &[ValueId],
    ) -> Result<Values> {
        let (arrays, rest) = operands.split_at(operands.len() / 3);
        let (sources, initial) = rest.split_at(arrays.len());
        let dimensions = self.dimensions(arrays[0]);
        let blank = self.each(initial, |rewriter, initial| rewriter.stretch(initial, &dimensions))?;
        if dimensions.contains(&0) || self.shape(sources[0]).element_count() == 0 {
            return Ok(blank);
        }
        let (padding, window) = split_padding(window, &dimensions, 0..dimensions.len());
        let overlaps: Dimensions =
            window.sizes.iter().zip(&window.strides).map(|(size, &stride)| size.div_ceil(stride)).collect();
        let is_dense = window.sizes.iter().zip(&window.strides).all(|(size, stride)| size >= stride);
        let is_unpadded = padding.iter().all(|&pad| pad == PadAxis::default());
        let mut steps = row_major_strides(&dimensions);
        if let (&[source], &[filler]) = (sources, initial)
            && is_dense
            && is_unpadded
            && (overlaps.iter().product::<usize>() <= MAX_OVERLAP
                || window.sizes.iter().product::<usize>() <= SMALL_WINDOW)
            && is_scalar_formula(scatter)
        {
            // Places need only be told apart within a window.
            steps.iter_mut().zip(&window.sizes).filter(|(_, size)| **size == 1).for_each(|(step, _)| *step = 0);
            let values = [self.choose(&window, &padding, &steps, select, arrays, initial)?, source, filler];
            return Ok(smallvec![self.ask_windows(
                &window.strides,
                &overlaps,
                &steps,
                scatter,
                values,
                &dimensions
            )?]);
        }
        let chosen = self.choose(&window, &padding, &steps, select, arrays, initial)?;
        let operands = [&self.each(&blank, Self::flatten)?, &[chosen][..], sources].concat();
        let axes = GatherAxes {
            collapsed: smallvec![0],
            index_map: smallvec![0],
            index_vector: dimensions.len(),
            ..GatherAxes::default()
        };
        let results = self.emit(Op::Scatter { axes: axes.into(), update: scatter.clone() }, &operands)?;
        self.each(&results, |rewriter, result| rewriter.reshape(result, &dimensions))
    }

    /// The place that each window chooses, counted in `steps`. That of padding is -1, where a scatter drops its update.
    fn choose(
        &mut self,
        window: &Window,
        padding: &[PadAxis],
        steps: &[usize],
        select: &Region,
        arrays: &[ValueId],
        fillers: &[ValueId],
    ) -> Result<ValueId> {
        let places = self.positions(&self.dimensions(arrays[0]), steps)?;
        let initial = [&[self.integer(self.element(places), -1)?], fillers].concat();
        let has_padding = padding.iter().any(|pad| pad.low > 0 || pad.high > 0);
        let reducer = self.region(self.shapes(&initial.repeat(2)), |inner, parameters| {
            let (kept, next) = parameters.split_at(initial.len());
            let [has_kept, has_next] = inner.formulas([kept[0], next[0]], |places| places.map(|place| place.ge(0)))?;
            let has_next = if has_padding { has_next } else { inner.integer(ElementType::Pred, 1)? };
            let has_both = inner.formula([has_kept, has_next], |[first, second]| first & second)?;
            let keeps = inner.holds_when(has_both, select, &[&kept[1..], &next[1..]].concat())?;
            let takes = inner.formula([has_next, keeps], |[has_next, keeps]| !keeps & has_next)?;
            next.iter().zip(kept).map(|(&next, &kept)| inner.select(takes, next, kept)).collect()
        })?;
        let padded = [places]
            .iter()
            .chain(arrays)
            .zip(&initial)
            .map(|(&array, &filler)| self.pad(array, filler, padding.into()))
            .collect::<Result<Values>>()?;
        self.emit_one(Op::ReduceWindow { window: window.clone().into(), reducer }, &[&padded[..], &initial].concat())
    }

    /// Cuts each axis into cells of one stride. All elements of a cell lie under the same few windows, the one that
    /// starts there and those just before it, and each takes the source of the windows that chose it.
    fn ask_windows(
        &mut self,
        strides: &[usize],
        overlaps: &[usize],
        steps: &[usize],
        scatter: &Region,
        [chosen, source, initial]: [ValueId; 3],
        dimensions: &[usize],
    ) -> Result<ValueId> {
        let windows = self.dimensions(source);
        let (mut split, mut split_steps, mut cell_axes, mut covered) =
            (Dimensions::new(), Dimensions::new(), Axes::new(), Dimensions::new());
        for (axis, &stride) in strides.iter().enumerate() {
            let cells = windows[axis] + overlaps[axis] - 1;
            cell_axes.push(split.len());
            covered.push(cells * stride);
            let parts = if stride > 1 { 2 } else { 1 };
            split.extend_from_slice(&[cells, stride][..parts]);
            split_steps.extend_from_slice(&[steps[axis] * stride, steps[axis]][..parts]);
        }
        let places = self.positions(&split, &split_steps)?;
        let chosen = self.convert(chosen, self.element(places))?;
        let nowhere = self.integer(self.element(places), -1)?;

        let mut result = self.stretch(initial, &split)?;
        let shift_steps = row_major_strides(overlaps);
        // The largest shift is the earliest window, whose update comes first.
        for shifts in (0..overlaps.iter().product()).rev() {
            let shifted = |(step, &overlap): (&usize, &usize)| {
                let low = (shifts / step % overlap) as i64;
                PadAxis { low, high: overlap as i64 - 1 - low, interior: 0 }
            };
            let mut spread = Values::new();
            for (array, filler) in [(chosen, nowhere), (source, initial)] {
                let padded = self.pad(array, filler, shift_steps.iter().zip(overlaps).map(shifted).collect())?;
                spread.push(self.broadcast(padded, &split, &cell_axes)?);
            }
            let updated = self.apply_region(scatter, &[result, spread[1]], &split)?[0];
            result = self.formula([spread[0], places, updated, result], |[chosen, place, updated, result]| {
                chosen.eq(place).select(updated, result)
            })?;
        }
        let result = self.reshape(result, &covered)?;
        let fit =
            |(&size, &covered): (&usize, &usize)| PadAxis { high: size as i64 - covered as i64, ..PadAxis::default() };
        self.pad(result, initial, dimensions.iter().zip(&covered).map(fit).collect())
    }

    /// The sum over all axes of the index times the axis's step, in a signed type that holds it.
    pub fn positions(&mut self, dimensions: &[usize], steps: &[usize]) -> Result<ValueId> {
        let end: usize = dimensions.iter().zip(steps).map(|(size, step)| (size - 1) * step).sum();
        let element = if end < i32::MAX as usize { ElementType::I32 } else { ElementType::I64 };
        let mut sum = self.filled(&ArrayShape::new(element, dimensions.iter().copied()), 0)?;
        for (axis, &step) in steps.iter().enumerate() {
            let index = self.iota(element, dimensions, axis)?;
            sum = self.formula([sum, index], |[sum, index]| sum + index * step as i128)?;
        }
        Ok(sum)
    }
}
