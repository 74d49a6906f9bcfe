//! Loops that run a region for one element after another, for regions that are more than a scalar formula.

use smallvec::smallvec;

use crate::error::Result;
use crate::ir::{BinaryOp, GatherAxes, Op, Region, ValueId, Values, Window};
use crate::passes::range::Range;
use crate::passes::rewriter::Rewriter;
use crate::tensor::{ArrayShape, Dimensions, ElementType, other_axes, pick, row_major_strides};

/// A row-major walk through a flat array: the size and the step of each axis.
struct Walk {
    sizes: Dimensions,
    steps: Dimensions,
}

impl Walk {
    fn along(dimensions: &[usize], axes: &[usize]) -> Self {
        Self { sizes: pick(dimensions, axes), steps: pick(&row_major_strides(dimensions), axes) }
    }

    fn length(&self) -> usize {
        self.sizes.iter().product()
    }

    /// Where the walk is after `count` moves from `start`.
    fn position(&self, rewriter: &mut Rewriter, start: ValueId, count: ValueId) -> Result<ValueId> {
        let periods = row_major_strides(&self.sizes);
        rewriter.formula([start, count], |[start, count]| {
            (0..periods.len()).fold(start, |position, axis| {
                position + count / periods[axis] as i128 % self.sizes[axis] as i128 * self.steps[axis] as i128
            })
        })
    }
}

impl Rewriter {
    /// The loops of an op that folds elements together with its region, in index order.
    pub fn serially(&mut self, op: &Op, operands: &[ValueId], shapes: &[ArrayShape]) -> Result<Option<Values>> {
        Ok(Some(match op {
            Op::Reduce { axes, reducer } => self.serial_reduce(axes, reducer, operands, shapes)?,
            Op::ReduceWindow { window, reducer } => self.serial_reduce_window(window, reducer, operands, shapes)?,
            Op::Scan { axis, reverse, reducer } => self.serial_scan(*axis, *reverse, reducer, operands)?,
            Op::Scatter { axes, update } => self.serial_scatter(axes, update, operands)?,
            _ => return Ok(None),
        }))
    }

    /// Runs `step` on an `s64` counter from 0 to `count`, the carries and the values that it only reads.
    pub fn repeat(
        &mut self,
        count: usize,
        carries: &[ValueId],
        reads: &[ValueId],
        step: impl FnOnce(&mut Self, ValueId, &[ValueId], &[ValueId]) -> Result<Values>,
    ) -> Result<Values> {
        let operands = [&[self.integer(ElementType::I64, 0)?], carries, reads].concat();
        let condition = self.region(self.shapes(&operands), |inner, parameters| {
            Ok(smallvec![inner.formula([parameters[0]], |[counter]| counter.lt(count as i128))?])
        })?;
        let body = self.region(self.shapes(&operands), |inner, parameters| {
            let (carries, reads) = parameters[1..].split_at(carries.len());
            let mut results = step(inner, parameters[0], carries, reads)?;
            results.insert(0, inner.formula([parameters[0]], |[counter]| counter + 1)?);
            Ok(results)
        })?;
        Ok(self.emit(Op::While { condition, body }, &operands)?[1..].into())
    }

    /// Runs `region` only if `predicate` holds. Otherwise the results are those of `otherwise`.
    fn run_when(
        &mut self,
        predicate: ValueId,
        region: &Region,
        arguments: &[ValueId],
        otherwise: impl FnOnce(&mut Self, &[ValueId]) -> Result<Values>,
    ) -> Result<Values> {
        let branches = vec![self.region(self.shapes(arguments), otherwise)?, region.clone()];
        let index = self.convert(predicate, ElementType::I32)?;
        self.emit(Op::Case(branches), &[&[index], arguments].concat())
    }

    /// Whether `predicate` holds and then `test` does. A test that loops need not end on other arguments.
    pub(super) fn holds_when(&mut self, predicate: ValueId, test: &Region, arguments: &[ValueId]) -> Result<ValueId> {
        Ok(self.run_when(predicate, test, arguments, |inner, _| Ok(smallvec![inner.integer(ElementType::Pred, 0)?]))?
            [0])
    }

    pub(super) fn load(&mut self, flat: ValueId, position: ValueId) -> Result<ValueId> {
        let element = self.dynamic_slice(flat, &[position], &[1])?;
        self.reshape(element, &[])
    }

    pub(super) fn store(&mut self, flat: ValueId, position: ValueId, element: ValueId) -> Result<ValueId> {
        let element = self.reshape(element, &[1])?;
        self.dynamic_update(flat, element, &[position])
    }

    fn load_all(&mut self, flats: &[ValueId], position: ValueId) -> Result<Values> {
        self.each(flats, |rewriter, flat| rewriter.load(flat, position))
    }

    fn store_all(&mut self, flats: &[ValueId], position: ValueId, elements: &[ValueId]) -> Result<Values> {
        flats.iter().zip(elements).map(|(&flat, &element)| self.store(flat, position, element)).collect()
    }

    fn reshape_all(&mut self, values: &[ValueId], dimensions: &[usize]) -> Result<Values> {
        self.each(values, |rewriter, value| rewriter.reshape(value, dimensions))
    }

    /// Arrays of these shapes, whose elements at each row-major position are what `compute` gives.
    fn tabulate(
        &mut self,
        shapes: &[ArrayShape],
        reads: &[ValueId],
        compute: impl FnOnce(&mut Self, ValueId, &[ValueId]) -> Result<Values>,
    ) -> Result<Values> {
        let count = shapes[0].element_count();
        let blank = shapes.iter().map(|shape| self.filled(&ArrayShape::new(shape.element, [count]), 0));
        let blank = blank.collect::<Result<Values>>()?;
        let results = self.repeat(count, &blank, reads, |inner, position, results, reads| {
            let elements = compute(inner, position, reads)?;
            inner.store_all(results, position, &elements)
        })?;
        self.reshape_all(&results, &shapes[0].dimensions)
    }

    /// The first `count` operands flattened, and the others as they are.
    fn flatten_first(&mut self, operands: &[ValueId], count: usize) -> Result<Values> {
        Ok(self.each(&operands[..count], Self::flatten)?.into_iter().chain(operands[count..].iter().copied()).collect())
    }

    pub(super) fn serial_map(
        &mut self,
        mapped: usize,
        function: &Region,
        operands: &[ValueId],
        shape: &ArrayShape,
    ) -> Result<Values> {
        let reads = self.flatten_first(operands, mapped)?;
        self.tabulate(std::slice::from_ref(shape), &reads, |inner, position, reads| {
            let elements = inner.load_all(&reads[..mapped], position)?;
            inner.inline(function, &[&elements, &reads[mapped..]].concat())
        })
    }

    fn serial_reduce(
        &mut self,
        axes: &[usize],
        reducer: &Region,
        operands: &[ValueId],
        shapes: &[ArrayShape],
    ) -> Result<Values> {
        let dimensions = self.dimensions(operands[0]);
        let starts = Walk::along(&dimensions, &other_axes(dimensions.len(), axes));
        self.reduce_walks(&starts, &Walk::along(&dimensions, axes), reducer, operands, shapes)
    }

    fn serial_reduce_window(
        &mut self,
        window: &Window,
        reducer: &Region,
        operands: &[ValueId],
        shapes: &[ArrayShape],
    ) -> Result<Values> {
        let steps = row_major_strides(&self.shape(operands[0]).dimensions);
        let walk = |sizes: &Dimensions, gaps: &[usize]| Walk {
            sizes: sizes.clone(),
            steps: steps.iter().zip(gaps).map(|(step, gap)| step * gap).collect(),
        };
        let (starts, terms) =
            (walk(&shapes[0].dimensions, &window.strides), walk(&window.sizes, &window.window_dilations));
        self.reduce_walks(&starts, &terms, reducer, operands, shapes)
    }

    fn reduce_walks(
        &mut self,
        starts: &Walk,
        terms: &Walk,
        reducer: &Region,
        operands: &[ValueId],
        shapes: &[ArrayShape],
    ) -> Result<Values> {
        let reads = self.flatten_first(operands, shapes.len())?;
        self.tabulate(shapes, &reads, |outer, result, reads| {
            let (arrays, initial) = reads.split_at(shapes.len());
            let zero = outer.integer(ElementType::I64, 0)?;
            let reads = [&[starts.position(outer, zero, result)?], arrays].concat();
            outer.repeat(terms.length(), initial, &reads, |inner, term, accumulators, reads| {
                let position = terms.position(inner, reads[0], term)?;
                let elements = inner.load_all(&reads[1..], position)?;
                inner.inline(reducer, &[accumulators, &elements].concat())
            })
        })
    }

    fn serial_scan(&mut self, axis: usize, reverse: bool, reducer: &Region, operands: &[ValueId]) -> Result<Values> {
        let (count, dimensions) = (operands.len() / 2, self.dimensions(operands[0]));
        let mut order = other_axes(dimensions.len(), &[axis]);
        order.push(axis);
        let (walk, length) = (Walk::along(&dimensions, &order), dimensions[axis] as i128);
        // The arrays are overwritten in place, and the accumulators start again with each row.
        let carries = self.flatten_first(operands, count)?;
        let results = self.repeat(walk.length(), &carries, &operands[count..], |inner, step, carries, initial| {
            let (arrays, accumulators) = carries.split_at(count);
            let [zero, moves, row_ends] = inner.formulas([step], |[step]| {
                let moves = if reverse { step.like(walk.length() as i128 - 1) - step } else { step };
                [step.like(0), moves, (step % length).eq(length - 1)]
            })?;
            let position = walk.position(inner, zero, moves)?;
            let elements = inner.load_all(arrays, position)?;
            let totals = inner.inline(reducer, &[accumulators, &elements].concat())?;
            let mut next = inner.store_all(arrays, position, &totals)?;
            for (&initial, total) in initial.iter().zip(totals) {
                next.push(inner.select(row_ends, initial, total)?);
            }
            Ok(next)
        })?;
        self.reshape_all(&results[..count], &dimensions)
    }

    fn serial_scatter(&mut self, axes: &GatherAxes, update: &Region, operands: &[ValueId]) -> Result<Values> {
        let count = operands.len() / 2;
        let (arrays, indices, updates) = (&operands[..count], operands[count], &operands[count + 1..]);
        let (dimensions, update_dimensions) = (self.dimensions(arrays[0]), self.dimensions(updates[0]));
        let slice_sizes = self.scatter_window(arrays[0], updates[0], axes);
        let index_axes = other_axes(update_dimensions.len(), &axes.window);

        // For each element of the updates: whether its window is in range, and where in the flat array it goes.
        let fits = self.updates_fit(arrays[0], indices, updates[0], axes)?;
        let places = self.positions(&dimensions, &row_major_strides(&dimensions))?;
        let targets = self.emit_one(Op::Gather { axes: axes.clone().into(), slice_sizes }, &[places, indices])?;

        let walk = Walk::along(&update_dimensions, &[&index_axes[..], &axes.window].concat());
        let reads = self.each(&[&[fits, targets], updates].concat(), Self::flatten)?;
        let arrays = self.each(arrays, Self::flatten)?;
        let results = self.repeat(walk.length(), &arrays, &reads, |inner, step, arrays, reads| {
            let zero = inner.integer(ElementType::I64, 0)?;
            let position = walk.position(inner, zero, step)?;
            let loaded = inner.load_all(reads, position)?;
            let (fits, target, updates) = (loaded[0], loaded[1], &loaded[2..]);
            let arguments = [&inner.load_all(arrays, target)?, updates].concat();
            let combined = inner.run_when(fits, update, &arguments, |_, arguments| Ok(arguments[..count].into()))?;
            inner.store_all(arrays, target, &combined)
        })?;
        self.reshape_all(&results, &dimensions)
    }

    /// For each element of a scatter's updates, whether its window lies within the array.
    pub fn updates_fit(
        &mut self,
        array: ValueId,
        indices: ValueId,
        updates: ValueId,
        axes: &GatherAxes,
    ) -> Result<ValueId> {
        let vectors = if axes.index_vector == self.shape(indices).rank() {
            self.insert_axis(indices, axes.index_vector)?
        } else {
            indices
        };
        let parts = (0..axes.index_map.len()).map(|part| self.index_along(vectors, axes.index_vector, part));
        let parts = parts.collect::<Result<Values>>()?;
        let (sizes, dimensions) = (self.scatter_window(array, updates, axes), self.dimensions(updates));
        let fits = self.window_fits(array, &sizes, axes.index_map.iter().copied().zip(parts))?;
        self.broadcast(fits, &dimensions, &other_axes(dimensions.len(), &axes.window))
    }

    /// The extent of a scatter's window on each axis of its array.
    pub fn scatter_window(&self, array: ValueId, updates: ValueId, axes: &GatherAxes) -> Dimensions {
        let mut sizes = Dimensions::from_elem(1, self.shape(array).rank());
        let extended = axes.spanned(sizes.len());
        for (axis, &update_axis) in extended.into_iter().zip(&axes.window) {
            sizes[axis] = self.shape(updates).dimensions[update_axis];
        }
        sizes
    }

    /// The last place along `axis` at which a window fits in `array`, and that an `index` can name.
    pub fn last_start(&self, array: ValueId, sizes: &[usize], axis: usize, index: ElementType) -> i128 {
        Range::of(index).high.min((self.shape(array).dimensions[axis] - sizes[axis]) as i128)
    }

    /// Whether a window lies within `array`, given its starts on some of the axes.
    pub fn window_fits(
        &mut self,
        array: ValueId,
        sizes: &[usize],
        starts: impl Iterator<Item = (usize, ValueId)>,
    ) -> Result<ValueId> {
        let mut fits = None;
        for (axis, start) in starts {
            let last = self.last_start(array, sizes, axis, self.element(start));
            let inside = self.formula([start], |[start]| start.ge(0) & start.le(last))?;
            fits = Some(fits.map_or(Ok(inside), |fits| self.binary(BinaryOp::And, fits, inside))?);
        }
        fits.map_or_else(|| self.integer(ElementType::Pred, 1), Ok)
    }
}
