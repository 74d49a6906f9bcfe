//! Turns a window's padding and base dilation into a `Pad`, and a running reduction into a `Scan`.

use smallvec::smallvec;

use crate::error::Result;
use crate::ir::{
    ORDERED_TERMS, Op, PadAxis, Padding, Region, ValueId, Values, Window, ignores_order, is_log_add_exp,
    is_scalar_formula,
};
use crate::passes::rewriter::Rewriter;

/// The padding of an array whose `axes` the window slides along, and the window over the padded array.
pub fn split_padding(
    window: &Window,
    dimensions: &[usize],
    axes: impl Iterator<Item = usize>,
) -> (Vec<PadAxis>, Window) {
    let mut padding = vec![PadAxis::default(); dimensions.len()];
    for (position, axis) in axes.enumerate() {
        let (low, high) = window.padding_amounts(position, dimensions[axis]);
        padding[axis] = PadAxis { low, high, interior: window.base_dilations[position] - 1 };
    }
    (padding, Window { padding: Padding::Valid, base_dilations: smallvec![1; window.sizes.len()], ..window.clone() })
}

impl Rewriter {
    pub(super) fn plain_reduce_window(
        &mut self,
        window: &Window,
        reducer: &Region,
        operands: &[ValueId],
    ) -> Result<Values> {
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let dimensions = self.dimensions(arrays[0]);
        let (padding, window) = split_padding(window, &dimensions, 0..dimensions.len());
        // A short sum of floats must add in index order, which a scan from the far end does not.
        let may_reverse = |axis: usize| {
            let has_floats = initial.iter().any(|&value| self.shape(value).element.real().is_float());
            (ignores_order(reducer) || is_log_add_exp(reducer)) && (!has_floats || window.sizes[axis] > ORDERED_TERMS)
        };
        if let Some((axis, reverse)) = running_axis(&window, &padding, &dimensions)
            && (!reverse || may_reverse(axis))
            && self.absorbs_padding(reducer, initial)?
        {
            return self.emit(Op::Scan { axis, reverse, reducer: reducer.clone() }, operands);
        }
        let mut operands = Values::from(operands);
        for (array, &filler) in operands.iter_mut().zip(initial) {
            *array = self.pad(*array, filler, padding.clone())?;
        }
        self.emit(Op::ReduceWindow { window: window.into(), reducer: reducer.clone() }, &operands)
    }

    /// Whether reducing the initial values with themselves leaves them as they are.
    pub fn absorbs_padding(&mut self, reducer: &Region, initial: &[ValueId]) -> Result<bool> {
        // Looking behind a barrier computes nothing ahead of time: the scan still reads the hidden value.
        let visible = |&value: &ValueId| if let (Op::Barrier, hidden) = self.source(value) { hidden } else { value };
        let initial: Values = initial.iter().map(visible).collect();
        Ok(is_scalar_formula(reducer) && self.inline(reducer, &initial.repeat(2))? == initial)
    }
}

/// The axis of a window that takes everything up to each element, and whether it does so from the far end.
fn running_axis(window: &Window, padding: &[PadAxis], dimensions: &[usize]) -> Option<(usize, bool)> {
    let mut sliding =
        (0..dimensions.len()).filter(|&axis| window.sizes[axis] > 1 || padding[axis] != PadAxis::default());
    let (axis, None) = (sliding.next()?, sliding.next()) else { return None };
    let PadAxis { low, high, interior } = padding[axis];
    let dense = interior == 0 && window.window_dilations[axis] == 1 && window.strides.iter().all(|&stride| stride == 1);
    let full =
        window.sizes[axis] >= dimensions[axis] && (low.min(high), low.max(high)) == (0, window.sizes[axis] as i64 - 1);
    (dense && full).then_some((axis, high > 0))
}
