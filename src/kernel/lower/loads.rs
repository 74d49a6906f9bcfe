//! Loads for a vector of points. Lanes that lie in a fixed pattern are shuffled out of whole vectors, which
//! neighbouring loads then share; only lanes placed at run time are gathered.

use super::indices::Parts;
use super::lanes::{Pattern, movable};
use super::point::{Emitter, Point};
use crate::kernel::element;
use crate::kernel::ir::{Access, Address, Binary, Type, Unit, Value};
use crate::kernel::term::formula;
use crate::plan::expr::Place;
use crate::plan::index::Index;
use crate::plan::vectorize::NEARBY_VECTORS;
use crate::tensor::ElementType;

/// Names a square of memory that is part of the way to being transposed.
#[derive(PartialEq, Eq, Hash)]
pub struct Square {
    place: Place,
    rows: Vec<i64>,
    active: u32,
    /// The high bits of the columns that are left, after a leading one.
    columns: usize,
}

impl Emitter<'_> {
    pub fn load(&mut self, point: &mut Point, place: &Place) -> Value {
        let offset = point.index(&place.offset);
        let in_register =
            offset.as_constant().and_then(|at| self.storage.register(self.buffers, place.buffer, place.element, at));
        if let Some(value) = in_register {
            return value;
        }
        let (lanes, pure) = (self.b.lanes() as i64, self.is_unchanging(place));
        let Parts { uniform, pattern, varying } = self.parts(&offset);
        let pattern = Pattern { offsets: pattern, active: point.active };
        let (low, high) = pattern.range();
        let is_safe = point.mask.is_none() || self.is_inside(place, &(uniform.clone() + low), high - low + 1);
        let gathers_words = self.b.function().unit.is_wide()
            && place.element.bytes() < 4
            && (4..1 << 30).contains(&self.buffers.bytes(place.buffer))
            && self.offset_type == Type::I32;
        let (address, access) = match pattern.line() {
            _ if varying.as_constant().is_none() && gathers_words => {
                return self.load_from_words(point, place, &offset);
            }
            _ if varying.as_constant().is_none() => self.indexed(point, place, &offset),
            Some((start, 0)) => (self.guarded_address(point, place, &(uniform + start), 1), Access::Uniform),
            Some((start, 1)) => self.contiguous(point, place, &(uniform + start), point.active, point.mask),
            _ if is_safe && high - low < NEARBY_VECTORS * lanes => {
                return self.load_nearby(point, place, uniform, &pattern);
            }
            Some(_) if is_safe => return self.load_column(point, place, uniform, &pattern),
            _ => self.indexed(point, place, &offset),
        };
        element::load(self.b, place.element, address, access, pure)
    }

    /// Whether a load may be shared and moved: nothing writes its memory before the function next looks at it.
    pub fn is_unchanging(&self, place: &Place) -> bool {
        self.storage.is_kernel && !self.nest.writes_to(place.buffer)
    }

    /// Reads one vector from `offset` on, of which some lanes are needed.
    fn contiguous(
        &mut self,
        point: &mut Point,
        place: &Place,
        offset: &Index,
        lanes: u32,
        mask: Option<Value>,
    ) -> (Address, Access) {
        let masks_are_free = self.b.function().unit == Unit::Avx512 && mask.is_none();
        let reads_whole = !masks_are_free && self.is_inside(place, offset, self.b.lanes() as i64);
        let mask = if reads_whole { self.b.constant(Type::Mask, 1) } else { self.mask_of(lanes, mask) };
        (self.guarded_address(point, place, offset, self.b.lanes() as i64), Access::Contiguous { mask })
    }

    /// Gathers elements narrower than any that a unit can, as the words that hold them. Neighbours share a word.
    fn load_from_words(&mut self, point: &mut Point, place: &Place, offset: &Index) -> Value {
        let bytes = place.element.bytes() as i64;
        let (per_word, rest) = (4 / bytes, offset.constant.rem_euclid(4 / bytes));
        let within = if offset.range().0 >= rest { rest } else { 0 };
        let wanted = self.lane_index(point, &(offset.clone() - within), Type::I32);
        let offsets = self.b.binary_with(Binary::Min, wanted, self.capacity(place) - per_word);
        let access = Access::Indexed { offsets, scale: bytes as u8, mask: self.mask_of(point.active, point.mask) };
        let address = self.address(point, place, &0.into());
        let words = element::load(self.b, ElementType::U32, address, access, self.is_unchanging(place));
        let bits =
            formula(self.b, &[words, wanted, offsets], |x| x[0] >> ((x[1] - x[2]) * (8 * bytes) + 8 * bytes * within));
        element::from_low_bits(self.b, place.element, bits)
    }

    /// A vector for shuffling, of which the elements in `used` are needed. It reads all that it safely can, so that
    /// loads of its other elements are the same load.
    fn load_window(&mut self, point: &mut Point, place: &Place, offset: &Index, used: u32) -> Value {
        let (low, high) = offset.range();
        let is_inside = |lane: &i64| low + lane >= 0 && high + lane < self.capacity(place);
        let readable = (0..self.b.lanes() as i64).filter(is_inside).fold(used, |lanes, lane| lanes | 1 << lane);
        let (address, mask) = (self.address(point, place, offset), self.mask_of(readable, None));
        element::load(self.b, movable(place.element), address, Access::Contiguous { mask }, self.is_unchanging(place))
    }

    fn load_nearby(&mut self, point: &mut Point, place: &Place, uniform: Index, pattern: &Pattern) -> Value {
        let width = self.b.lanes() as i64;
        let (low, high) = pattern.range();
        let aligned = low - (uniform.constant + low).rem_euclid(width);
        let first = if (high - aligned) / width == (high - low) / width { aligned } else { low };
        let windows = (first..=high)
            .step_by(width as usize)
            .map(|start| (start, pattern.within(start, width)))
            .filter(|&(_, lanes)| lanes != 0);
        // Each shuffle takes lanes from one more window. The first takes them from two.
        let mut sources = [0; 16];
        let mut result = None;
        for (start, lanes) in windows {
            let window = self.load_window(point, place, &(uniform.clone() + start), pattern.used(lanes, start));
            let skipped = if result.is_some() { width } else { 0 };
            let own = pattern.lanes().filter(|lane| lanes >> lane & 1 == 1);
            own.for_each(|lane| sources[lane] = (pattern.offsets[lane] - start + skipped) as usize);
            result = Some(match result {
                None => window,
                Some(earlier) => {
                    let taken = std::mem::replace(&mut sources, std::array::from_fn(|lane| lane));
                    self.b.shuffle(earlier, window, |lane| taken[lane])
                }
            });
        }
        let result = result.expect("some lane counts");
        let result = self.b.shuffle(result, result, |lane| sources[lane]);
        self.convert(result, movable(place.element), place.element)
    }

    /// Reads lanes that lie far apart as one column of a transposed square, whose other columns come almost free.
    fn load_column(&mut self, point: &mut Point, place: &Place, uniform: Index, pattern: &Pattern) -> Value {
        let width = self.b.lanes();
        let column = (uniform.constant + pattern.range().0).rem_euclid(width as i64);
        let offsets = pattern.offsets.map(|offset| offset - column);
        let (low, high) = pattern.range();
        let is_shared = self.is_unchanging(place)
            && !uniform.is_dynamic()
            && self.is_inside(place, &(uniform.clone() + low), high - low + 1);
        // The columns that agree in the bits from `bit` up have the same rows until that bit's round is over.
        let key = |bit: usize| {
            let rows = pattern.lanes().map(|lane| offsets[lane] + uniform.constant).collect();
            Square {
                place: Place { offset: uniform.clone() - uniform.constant, ..*place },
                rows,
                active: pattern.active,
                columns: (column as usize + width) / bit,
            }
        };
        let mut rounds = (1..=width.ilog2()).map(|round| 1 << round).filter(|_| is_shared);
        let mut rows = rounds.find_map(|bit| self.squares.get(&key(bit)).cloned()).unwrap_or_else(|| {
            let load = |lane: usize| self.load_window(point, place, &(uniform.clone() + offsets[lane]), 1 << column);
            let mut loaded = pattern.lanes().map(load);
            (0..width).map(|lane| if pattern.active >> lane & 1 == 1 { loaded.next() } else { None }).collect()
        });
        while let bit @ 1.. = rows.len() / 2 {
            self.squares.extend(is_shared.then(|| (key(2 * bit), rows.clone())));
            rows = (0..bit).map(|row| self.exchange([rows[row], rows[row + bit]], bit, column as usize)).collect();
        }
        self.convert(rows[0].expect("some lane counts"), movable(place.element), place.element)
    }
}
