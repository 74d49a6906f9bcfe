//! Where the lanes of a vector lie in memory, and how they are moved about. Loads and stores share this.

use super::point::{Emitter, Point};
use crate::kernel::ir::{Access, Address, Value};
use crate::plan::expr::Place;
use crate::plan::index::Index;
use crate::tensor::ElementType;

/// The offset of each lane that counts, after the part that the lanes share.
#[derive(PartialEq)]
pub struct Pattern {
    pub offsets: [i64; 16],
    pub active: u32,
}

impl Pattern {
    pub fn lanes(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        let active = self.active;
        (0..16).filter(move |lane| active >> lane & 1 == 1)
    }

    pub fn range(&self) -> (i64, i64) {
        self.lanes()
            .fold((i64::MAX, i64::MIN), |(low, high), lane| (low.min(self.offsets[lane]), high.max(self.offsets[lane])))
    }

    /// The offset that lane 0 has or would have, and the step from each lane to the next, if there is one step.
    pub fn line(&self) -> Option<(i64, i64)> {
        let (first, last) = (self.lanes().next()?, self.lanes().next_back()?);
        let stride = (self.offsets[last] - self.offsets[first]) / ((last - first) as i64).max(1);
        let start = self.offsets[first] - first as i64 * stride;
        self.lanes().all(|lane| self.offsets[lane] == start + lane as i64 * stride).then_some((start, stride))
    }

    /// The lanes whose offsets lie in the `width` elements from `start`.
    pub fn within(&self, start: i64, width: i64) -> u32 {
        self.lanes().filter(|&lane| (start..start + width).contains(&self.offsets[lane])).map(|lane| 1 << lane).sum()
    }

    /// The elements from `start` on that some lanes use, element `i` as bit `i`.
    pub fn used(&self, lanes: u32, start: i64) -> u32 {
        self.lanes()
            .filter(|lane| lanes >> lane & 1 == 1)
            .fold(0, |used, lane| used | 1 << (self.offsets[lane] - start))
    }
}

impl Emitter<'_> {
    /// An access in which each lane has its own offset.
    pub fn indexed(&mut self, point: &mut Point, place: &Place, offset: &Index) -> (Address, Access) {
        let uniform = self.parts(offset).uniform;
        let offsets = self.lane_index(point, &offset.clone().plus(&uniform, -1), self.offset_type);
        let mask = self.mask_of(point.active, point.mask);
        (self.address(point, place, &uniform), Access::Indexed { offsets, scale: place.element.bytes() as u8, mask })
    }

    /// One round of transposing a square, for two rows whose numbers differ in `bit`: that bit of the row's number is
    /// swapped with that of the lane's. Gives the one of the two on the way to `column`. A missing row holds anything.
    pub fn exchange(&mut self, [first, second]: [Option<Value>; 2], bit: usize, column: usize) -> Option<Value> {
        let width = self.b.lanes();
        let source = |lane: usize| (lane & !bit | column & bit) + if lane & bit == 0 { 0 } else { width };
        Some(self.b.shuffle(first.or(second)?, second.or(first)?, source))
    }

    /// A shuffle of data of any element type.
    pub fn shuffle(&mut self, element: ElementType, values: [Value; 2], source: impl Fn(usize) -> usize) -> Value {
        let [first, second] = values.map(|value| self.convert(value, element, movable(element)));
        let shuffled = self.b.shuffle(first, second, source);
        self.convert(shuffled, movable(element), element)
    }
}

/// The type in which elements move between lanes: masks cannot.
pub fn movable(element: ElementType) -> ElementType {
    if element == ElementType::Pred { ElementType::U8 } else { element }
}
