//! Stores for a vector of points. Lanes that lie in a fixed pattern wait for their neighbours, and are shuffled with
//! those into whole vectors; only the others are scattered.

use super::indices::Parts;
use super::lanes::{Pattern, movable};
use super::point::{Emitter, Point};
use crate::kernel::element;
use crate::kernel::ir::{Access, Address, Value};
use crate::plan::expr::Place;
use crate::plan::index::Index;
use crate::tensor::ElementType;

/// The stores that wait for [`Emitter::flush_stores`].
#[derive(Default)]
pub struct Pending {
    vectors: Vec<PartOfVector>,
    columns: Vec<Column>,
}

/// Some lanes of one vector's worth of memory. Stores of its other lanes join it.
struct PartOfVector {
    element: ElementType,
    address: Address,
    value: Value,
    lanes: u32,
}

/// Lanes that lie far apart, at one step from each other.
struct Column {
    point: Point,
    place: Place,
    /// The part of the place's offset that the lanes share, and the rest.
    uniform: Index,
    pattern: Pattern,
    value: Value,
}

impl Emitter<'_> {
    pub fn store(&mut self, point: &mut Point, place: &Place, value: Value) {
        let (offset, buffer) = (point.index(&place.offset), &self.buffers[place.buffer]);
        if buffer.in_registers {
            let registers = self
                .storage
                .registers
                .entry(place.buffer)
                .or_insert_with(|| smallvec::smallvec![value; buffer.shape.element_count()]);
            registers[offset.constant as usize] = value;
        }
        if self.buffers.home(place.buffer).is_none() {
            return;
        }
        let Parts { uniform, pattern, varying } = self.parts(&offset);
        let pattern = Pattern { offsets: pattern, active: point.active };
        let (address, access) = match pattern.line() {
            _ if varying.as_constant().is_none() => self.indexed(point, place, &offset),
            Some((start, 0)) if point.mask.is_none() && point.active == 1 => {
                (self.address(point, place, &(uniform + start)), Access::Uniform)
            }
            Some((start, 1)) => (
                self.address(point, place, &(uniform + start)),
                Access::Contiguous { mask: self.mask_of(point.active, point.mask) },
            ),
            _ if point.mask.is_none() && pattern.range().1 - pattern.range().0 < self.b.lanes().pow(2) as i64 => {
                return self.store_nearby(point, place, uniform, &pattern, value);
            }
            // An offset that is read at run time looks the same at every point, but need not be.
            Some(_) if point.mask.is_none() && !uniform.is_dynamic() => {
                let (point, place) = (point.clone(), Place { offset, ..*place });
                return self.pending.columns.push(Column { point, place, uniform, pattern, value });
            }
            _ => self.indexed(point, place, &offset),
        };
        element::store(self.b, place.element, address, access, value);
    }

    fn store_nearby(&mut self, point: &mut Point, place: &Place, uniform: Index, pattern: &Pattern, value: Value) {
        let (width, element) = (self.b.lanes() as i64, movable(place.element));
        let value = self.convert(value, place.element, element);
        let (low, high) = pattern.range();
        let first = if high - low < width { low } else { low - (uniform.constant + low).rem_euclid(width) };
        for start in (first..=high).step_by(width as usize) {
            let lanes = pattern.used(pattern.within(start, width), start);
            if lanes == 0 {
                continue;
            }
            let address = self.address(point, place, &(uniform.clone() + start));
            let earlier = self
                .pending
                .vectors
                .iter()
                .position(|pending| pending.address == address)
                .map(|at| self.pending.vectors.remove(at));
            let source = |at: usize| pattern.lanes().find(|&lane| pattern.offsets[lane] == start + at as i64);
            let value = match &earlier {
                Some(earlier) => {
                    self.b.shuffle(earlier.value, value, |at| source(at).map_or(at, |lane| width as usize + lane))
                }
                None => self.b.shuffle(value, value, |at| source(at).unwrap_or(at)),
            };
            self.pending.vectors.push(PartOfVector {
                element,
                address,
                value,
                lanes: lanes | earlier.map_or(0, |earlier| earlier.lanes),
            });
        }
    }

    pub fn flush_stores(&mut self) {
        let Pending { vectors, mut columns } = std::mem::take(&mut self.pending);
        for PartOfVector { element, address, value, lanes } in vectors {
            let mask = self.mask_of(lanes, None);
            element::store(self.b, element, address, Access::Contiguous { mask }, value);
        }
        let width = self.b.lanes() as i64;
        columns.sort_by_key(|column| std::cmp::Reverse(column.uniform.constant));
        while let Some(first) = columns.pop() {
            let is_beside = |other: &mut Column| {
                (other.place.buffer, other.uniform.terms(), &other.pattern)
                    == (first.place.buffer, first.uniform.terms(), &first.pattern)
                    && other.uniform.constant < first.uniform.constant + width
            };
            let others: Vec<_> = columns.extract_if(.., is_beside).collect();
            self.store_columns(first, others);
        }
    }

    /// Transposes columns into rows, unless a column is alone.
    fn store_columns(&mut self, first: Column, others: Vec<Column>) {
        let Column { mut point, place, uniform, pattern, value } = first;
        if others.is_empty() {
            let (address, access) = self.indexed(&mut point, &place, &place.offset);
            return element::store(self.b, place.element, address, access, value);
        }
        let (width, element) = (self.b.lanes(), movable(place.element));
        let (mut rows, mut filled) = (vec![None; width], 0);
        let others = others.iter().map(|other| (other.uniform.constant - uniform.constant, other.value));
        for (position, value) in others.chain([(0, value)]) {
            rows[position as usize] = Some(self.convert(value, place.element, element));
            filled |= 1 << position;
        }
        for bit in (0..width.ilog2()).map(|round| 1 << round) {
            rows = (0..width).map(|row| self.exchange([rows[row & !bit], rows[row | bit]], bit, row)).collect();
        }
        let mask = self.mask_of(filled, None);
        for lane in pattern.lanes() {
            let address = self.address(&mut point, &place, &(uniform.clone() + pattern.offsets[lane]));
            element::store(
                self.b,
                element,
                address,
                Access::Contiguous { mask },
                rows[lane].expect("there is a column"),
            );
        }
    }
}
