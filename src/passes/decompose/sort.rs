//! Turns a sort into the positions that sort each row, and a gather from each operand.
//!
//! A comparator that orders by keys gives unsigned keys to `ArgSort`. Any other drives a merge sort.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::{BinaryOp, Direction, Elementwise, GatherAxes, Graph, Op, Region, ValueId, Values, is_scalar_formula};
use crate::passes::rewriter::{Rewriter, operations};
use crate::passes::shorthand::elementwise;
use crate::passes::simplify::mirrored;
use crate::tensor::{ArrayShape, Axes, ElementKind, ElementType, other_axes};

/// A comparison `first < second`, or `first > second`, in a strict weak order.
#[derive(Clone, Copy)]
struct Comparison {
    first: ValueId,
    second: ValueId,
    direction: Direction,
}

impl Rewriter {
    pub(super) fn sort(&mut self, axis: usize, comparator: &Region, operands: &[ValueId]) -> Result<Values> {
        let (last, length) = (self.shape(operands[0]).rank() - 1, self.shape(operands[0]).dimensions[axis]);
        if length == 1 {
            return Ok(operands.into());
        }
        if i32::try_from(length).is_err() {
            let message = format!("sort: the rows of {} are too long for s32 positions", self.shape(operands[0]));
            return Err(Error::new(ErrorKind::ResourceExhausted, message).at(&self.origin));
        }
        let (mut forth, mut back): (Axes, Axes) = (other_axes(last + 1, &[axis]), (0..last).collect());
        forth.push(axis);
        back.insert(axis, last);
        let rows = self.each(operands, |rewriter, operand| rewriter.transpose(operand, &forth))?;
        let order = match self.sort_keys(comparator, &rows)? {
            Some(keys) => self.order_by_keys(&keys)?,
            None => self.order_by_merging(comparator, &rows)?,
        };
        self.each(&rows, |rewriter, row| {
            let sorted = rewriter.permute(row, order)?;
            rewriter.transpose(sorted, &back)
        })
    }

    /// Takes the elements at `order` from each row.
    pub fn permute(&mut self, rows: ValueId, order: ValueId) -> Result<ValueId> {
        let last = self.shape(rows).rank() - 1;
        if matches!(self.source(rows).0, Op::Iota { axis, .. } if *axis == last) {
            return self.convert(order, self.element(rows));
        }
        let axes = GatherAxes {
            window: Axes::new(),
            collapsed: smallvec![last],
            operand_batching: (0..last).collect(),
            index_batching: (0..last).collect(),
            index_map: smallvec![last],
            index_vector: last + 1,
        };
        self.emit_one(Op::Gather { axes: axes.into(), slice_sizes: smallvec![1; last + 1] }, &[rows, order])
    }

    /// Unsigned keys, the most significant first, whose ascending order is the comparator's.
    fn sort_keys(&mut self, comparator: &Region, rows: &[ValueId]) -> Result<Option<Values>> {
        let Some(comparisons) = lexicographic_comparisons(comparator) else { return Ok(None) };
        // With the same rows on both sides, sharing makes the two sides of a comparison one value if they are one
        // function.
        let arguments: Values = rows.iter().flat_map(|&row| [row, row]).collect();
        let copies = self.apply_formula(comparator, &arguments, &self.dimensions(rows[0]))?;
        if comparisons.iter().any(|comparison| copies.one(comparison.first) != copies.one(comparison.second)) {
            return Ok(None);
        }
        let keys =
            comparisons.iter().map(|comparison| self.unsigned_key(copies.one(comparison.first), comparison.direction));
        keys.collect::<Result<_>>().map(Some)
    }

    fn unsigned_key(&mut self, key: ValueId, direction: Direction) -> Result<ValueId> {
        let element = self.element(key);
        let as_kind = |kind| ElementType::of(kind, element.bits()).unwrap_or(ElementType::U8);
        let (unsigned, signed, top) =
            (as_kind(ElementKind::Unsigned), as_kind(ElementKind::Signed), i128::from(element.bits()) - 1);
        self.formula([key], |[key]| {
            let ascending = match element.kind() {
                ElementKind::Signed => key.bitcast(unsigned) ^ (1 << top),
                // The bits of negative floats count the wrong way.
                ElementKind::Float => {
                    let negative = key.bitcast(signed).binary(BinaryOp::ShiftRightArithmetic, top).bitcast(unsigned);
                    key.bitcast(unsigned) ^ (negative | (1 << top))
                }
                _ => key.convert(unsigned),
            };
            if direction == Direction::Lt { ascending } else { !ascending }
        })
    }

    /// Packs the keys into as few words as hold them, and sorts by each word in turn, the least significant first.
    fn order_by_keys(&mut self, mut keys: &[ValueId]) -> Result<ValueId> {
        let dimensions = self.dimensions(keys[0]);
        let mut order = None;
        while !keys.is_empty() {
            let (mut start, mut bits) = (keys.len(), 0);
            while start > 0 && bits + self.element(keys[start - 1]).bits() <= 64 {
                start -= 1;
                bits += self.element(keys[start]).bits();
            }
            let element = if bits <= 32 { ElementType::U32 } else { ElementType::U64 };
            let mut word = self.filled(&ArrayShape { element, dimensions: dimensions.clone() }, 0)?;
            for &key in &keys[start..] {
                bits -= self.element(key).bits();
                word = self.formula([word, key], |[word, key]| word | key.convert(element) << i128::from(bits))?;
            }
            keys = &keys[..start];
            order = Some(match order {
                None => self.emit_one(Op::ArgSort, &[word])?,
                Some(order) => {
                    let word = self.permute(word, order)?;
                    let refinement = self.emit_one(Op::ArgSort, &[word])?;
                    self.permute(order, refinement)?
                }
            });
        }
        Ok(order.expect("a comparator that orders by keys has one"))
    }

    /// A bottom-up merge sort of flat positions, which gives a permutation whatever the comparator answers.
    fn order_by_merging(&mut self, comparator: &Region, rows: &[ValueId]) -> Result<ValueId> {
        let dimensions = self.dimensions(rows[0]);
        let (length, total) = (dimensions[dimensions.len() - 1] as i128, self.shape(rows[0]).element_count());
        let (arrays, unsorted) = (self.each(rows, Self::flatten)?, self.iota(ElementType::I64, &[total], 0)?);
        let passes = (length - 1).ilog2() as usize + 1;
        let sorted = self.repeat(passes, &[unsorted], &arrays, |outer, pass, runs, arrays| {
            let [zero, width] = outer.formulas([pass], |[pass]| [pass.like(0), pass.like(1) << pass])?;
            let blank = outer.stretch(zero, &[total])?;
            let reads = [&[runs[0], width], arrays].concat();
            let merged = outer.repeat(total, &[blank, zero], &reads, |inner, target, carries, reads| {
                let (merged, taken, runs, width, arrays) = (carries[0], carries[1], reads[0], reads[1], &reads[2..]);
                // `taken` counts what the current pair of runs has given from its left one.
                let [taken, left, right, has_left, has_right] =
                    inner.formulas([target, taken, width], |[target, taken, width]| {
                        let column = target % length;
                        let done = column & (width * 2 - 1);
                        let (start, row_end, taken) =
                            (target - done, target - column + length, done.ne(0).select(taken, 0));
                        let (middle, end) = ((start + width).min(row_end), (start + width * 2).min(row_end));
                        let (left, right) = (start + taken, middle + done - taken);
                        [taken, left, right, left.lt(middle), right.lt(end)]
                    })?;
                let (left, right) = (inner.load(runs, left)?, inner.load(runs, right)?);
                let pairs = arrays.iter().flat_map(|&array| [(array, right), (array, left)]);
                let pairs = pairs.map(|(array, position)| inner.load(array, position)).collect::<Result<Values>>()?;
                let has_both = inner.binary(BinaryOp::And, has_left, has_right)?;
                let right_is_less = inner.holds_when(has_both, comparator, &pairs)?;
                let [next, taken] = inner.formulas(
                    [has_left, right_is_less, left, right, taken],
                    |[has_left, right_is_less, left, right, taken]| {
                        let takes_left = has_left & !right_is_less;
                        [takes_left.select(left, right), taken + takes_left.convert(ElementType::I64)]
                    },
                )?;
                Ok(smallvec![inner.store(merged, target, next)?, taken])
            })?;
            Ok(smallvec![merged[0]])
        })?;
        let sorted = self.reshape(sorted[0], &dimensions)?;
        self.formula([sorted], |[position]| (position % length).convert(ElementType::I32))
    }
}

/// The comparisons of a comparator that moves on to the next only on a tie. In each, `first` depends only on the
/// first element of each pair, and `second` only on the second.
fn lexicographic_comparisons(comparator: &Graph) -> Option<Vec<Comparison>> {
    let (mut comparisons, mut rest) = (Vec::new(), is_scalar_formula(comparator).then_some(comparator.results[0])?);
    while let Some((comparison, on_tie)) = tie_break(comparator, rest) {
        comparisons.push(comparison);
        rest = on_tie;
    }
    comparisons.push(strict_comparison(comparator, rest)?);

    let mut sides = SecondaryMap::<ValueId, u8>::new();
    comparator.parameters.iter().enumerate().for_each(|(number, &parameter)| sides[parameter] = 1 << (number % 2));
    for node in operations(comparator) {
        sides[node.results[0]] = node.operands.iter().fold(0, |union, &operand| union | sides[operand]);
    }
    let orient = |Comparison { first, second, direction }| match (sides[first], sides[second]) {
        (1, 2) => Some(Comparison { first, second, direction }),
        (2, 1) => Some(Comparison { first: second, second: first, direction: mirrored(direction) }),
        _ => None,
    };
    comparisons.into_iter().map(orient).collect()
}

/// A comparison that puts all values of its type in order, which that of floats with NaN does not.
fn ordering(graph: &Graph, value: ValueId) -> Option<Comparison> {
    let (Elementwise::Compare { direction, total_order }, &[first, second]) = elementwise(graph, value)? else {
        return None;
    };
    (total_order || !graph.shape(first).element.is_float()).then_some(Comparison { first, second, direction })
}

fn strict_comparison(graph: &Graph, value: ValueId) -> Option<Comparison> {
    ordering(graph, value).filter(|comparison| matches!(comparison.direction, Direction::Lt | Direction::Gt))
}

/// Reads `a < b || a == b && rest`, in any order or as a select, as its comparison and its `rest`.
fn tie_break(graph: &Graph, value: ValueId) -> Option<(Comparison, ValueId)> {
    let matching = |strict, tie, asks, rest| {
        let (strict, tie) = (strict_comparison(graph, strict)?, ordering(graph, tie)?);
        let same_pair = [(tie.first, tie.second), (tie.second, tie.first)].contains(&(strict.first, strict.second));
        (same_pair && tie.direction == asks).then_some((strict, rest))
    };
    match elementwise(graph, value)? {
        (Elementwise::Select, &[tie, on_true, on_false]) => {
            matching(on_false, tie, Direction::Eq, on_true).or_else(|| matching(on_true, tie, Direction::Ne, on_false))
        }
        (Elementwise::Binary(BinaryOp::Or), &[lhs, rhs]) => {
            [(lhs, rhs), (rhs, lhs)].into_iter().find_map(|(strict, tied)| {
                let (Elementwise::Binary(BinaryOp::And), &[lhs, rhs]) = elementwise(graph, tied)? else { return None };
                matching(strict, lhs, Direction::Eq, rhs).or_else(|| matching(strict, rhs, Direction::Eq, lhs))
            })
        }
        _ => None,
    }
}
