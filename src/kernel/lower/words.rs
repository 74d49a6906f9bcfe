//! Narrow elements that lie whole words apart are read as those words. A vector of them then takes a half or a quarter
//! of the loads and shuffles, and its neighbours in the word take none.

use crate::ir::{BinaryOp, Elementwise};
use crate::plan::expr::{Expr, Exprs, Place};
use crate::plan::index::ExprId;
use crate::plan::nest::{Nest, Rewrite};
use crate::plan::steps::Buffers;
use crate::tensor::ElementType;

/// The nest with such loads replaced, if it has any.
pub fn reading_words(nest: &Nest, buffers: &Buffers) -> Option<Nest> {
    let words = Words { nest, buffers };
    nest.reads().any(|place| words.suits(&nest.exprs, place)).then(|| nest.rewritten(nest.axes.clone(), &words))
}

struct Words<'a> {
    nest: &'a Nest,
    buffers: &'a Buffers,
}

impl Words<'_> {
    /// `exprs` has the run-time values in the place's offset.
    fn suits(&self, exprs: &Exprs, place: &Place) -> bool {
        let (bytes, terms) = (place.element.bytes() as i64, place.offset.terms());
        let owner = |place: &Place| self.buffers.owner(place.buffer);
        bytes < 4
            && exprs.axes_in(&place.offset) >> self.nest.axes.len().saturating_sub(1) != 0
            && terms.iter().all(|(_, step)| step * bytes % 4 == 0)
            && self.buffers.bytes(place.buffer).is_multiple_of(4)
            // A word is slow to load just after a part of it was stored.
            && self.nest.writes().all(|written| owner(written) != owner(place))
    }
}

impl Rewrite for Words<'_> {
    fn load(&self, exprs: &mut Exprs, place: Place) -> ExprId {
        if !self.suits(exprs, &place) {
            return exprs.load(place);
        }
        let (element, bytes) = (place.element, place.element.bytes() as i64);
        let (offset, within) = place.offset.divide(4 / bytes);
        let word = exprs.load(Place { element: ElementType::U32, offset, ..place });
        let skipped = exprs.push(Expr::Constant((8 * bytes * within.constant) as u64), ElementType::U32);
        let lowered = exprs.binary(BinaryOp::ShiftRightLogical, word, skipped);
        let bits = exprs.convert(lowered, if bytes == 1 { ElementType::U8 } else { ElementType::U16 });
        match element.is_float() {
            true => exprs.push(Expr::Apply(Elementwise::Bitcast(element), smallvec::smallvec![bits]), element),
            false => exprs.convert(bits, element),
        }
    }
}
