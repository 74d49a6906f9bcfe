//! Loads and stores for a vector of points. Lanes that lie in a fixed pattern are shuffled out of whole vectors,
//! which neighbouring accesses then share; only lanes placed at run time are gathered and scattered.

use super::indices::Parts;
use super::point::{Emitter, Point};
use crate::kernel::element;
use crate::kernel::ir::{Access, Address, Binary, Type, Unit, Value};
use crate::kernel::term::formula;
use crate::plan::expr::Place;
use crate::plan::index::Index;
use crate::plan::vectorize::NEARBY_VECTORS;
use crate::tensor::ElementType;

/// Some lanes of one vector's worth of memory. Stores of its other lanes join it, until it is flushed.
pub struct PendingStore {
    element: ElementType,
    address: Address,
    value: Value,
    lanes: u32,
}

/// Names a square of memory that is part of the way to being transposed.
#[derive(PartialEq, Eq, Hash)]
pub struct Square {
    place: Place,
    rows: Vec<i64>,
    active: u32,
    /// The high bits of the columns that are left, after a leading one.
    columns: usize,
}

/// The offset of each lane that counts, after the part that the lanes share.
struct Pattern {
    offsets: [i64; 16],
    active: u32,
}

impl Pattern {
    fn lanes(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        let active = self.active;
        (0..16).filter(move |lane| active >> lane & 1 == 1)
    }

    fn range(&self) -> (i64, i64) {
        self.lanes()
            .fold((i64::MAX, i64::MIN), |(low, high), lane| (low.min(self.offsets[lane]), high.max(self.offsets[lane])))
    }

    /// The offset that lane 0 has or would have, and the step from each lane to the next, if there is one step.
    fn line(&self) -> Option<(i64, i64)> {
        let (first, last) = (self.lanes().next()?, self.lanes().next_back()?);
        let stride = (self.offsets[last] - self.offsets[first]) / ((last - first) as i64).max(1);
        let start = self.offsets[first] - first as i64 * stride;
        self.lanes().all(|lane| self.offsets[lane] == start + lane as i64 * stride).then_some((start, stride))
    }

    /// The lanes whose offsets lie in the `width` elements from `start`.
    fn within(&self, start: i64, width: i64) -> u32 {
        self.lanes().filter(|&lane| (start..start + width).contains(&self.offsets[lane])).map(|lane| 1 << lane).sum()
    }

    /// The elements from `start` on that some lanes use, element `i` as bit `i`.
    fn used(&self, lanes: u32, start: i64) -> u32 {
        self.lanes()
            .filter(|lane| lanes >> lane & 1 == 1)
            .fold(0, |used, lane| used | 1 << (self.offsets[lane] - start))
    }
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

    fn indexed(&mut self, point: &mut Point, place: &Place, offset: &Index) -> (Address, Access) {
        let uniform = self.parts(offset).uniform;
        let offsets = self.lane_index(point, &offset.clone().plus(&uniform, -1), self.offset_type);
        let mask = self.mask_of(point.active, point.mask);
        (self.address(point, place, &uniform), Access::Indexed { offsets, scale: place.element.bytes() as u8, mask })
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
        // Each round swaps one bit of the row number with that bit of the lane number.
        while let bit @ 1.. = rows.len() / 2 {
            self.squares.extend(is_shared.then(|| (key(2 * bit), rows.clone())));
            let source = |lane: usize| (lane & !bit | column as usize & bit) + if lane & bit == 0 { 0 } else { width };
            let pairs = (0..bit).map(|row| (rows[row].or(rows[row + bit]), rows[row + bit].or(rows[row])));
            rows = pairs.map(|(first, second)| Some(self.b.shuffle(first?, second?, source))).collect();
        }
        self.convert(rows[0].expect("some lane counts"), movable(place.element), place.element)
    }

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
            let earlier =
                self.pending.iter().position(|pending| pending.address == address).map(|at| self.pending.remove(at));
            let source = |at: usize| pattern.lanes().find(|&lane| pattern.offsets[lane] == start + at as i64);
            let value = match &earlier {
                Some(earlier) => {
                    self.b.shuffle(earlier.value, value, |at| source(at).map_or(at, |lane| width as usize + lane))
                }
                None => self.b.shuffle(value, value, |at| source(at).unwrap_or(at)),
            };
            self.pending.push(PendingStore {
                element,
                address,
                value,
                lanes: lanes | earlier.map_or(0, |earlier| earlier.lanes),
            });
        }
    }

    pub fn flush_stores(&mut self) {
        for PendingStore { element, address, value, lanes } in std::mem::take(&mut self.pending) {
            let mask = self.mask_of(lanes, None);
            element::store(self.b, element, address, Access::Contiguous { mask }, value);
        }
    }

    /// A shuffle of data of any element type.
    pub fn shuffle(&mut self, element: ElementType, values: [Value; 2], source: impl Fn(usize) -> usize) -> Value {
        let [first, second] = values.map(|value| self.convert(value, element, movable(element)));
        let shuffled = self.b.shuffle(first, second, source);
        self.convert(shuffled, movable(element), element)
    }
}

/// The type in which elements move between lanes: masks cannot.
fn movable(element: ElementType) -> ElementType {
    if element == ElementType::Pred { ElementType::U8 } else { element }
}
