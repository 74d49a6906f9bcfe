//! Rebuilds an op's regions against the graph around them. They then take only what they read, and make for
//! themselves the constants, iotas and views that cost nothing there.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::SMALL_ELEMENTS;
use crate::error::Result;
use crate::ir::{Op, Region, ValueId, Values};
use crate::limits::OPTIONAL_ELEMENTS;
use crate::passes::rewriter::{Rewriter, operations};
use crate::passes::shorthand::is_view;
use crate::tensor::{Axes, Dimensions, pick, same_long_axes, sorting_order};

/// The longest chain of views that a region repeats.
const MAX_VIEWS: usize = 4;

/// A run of fewer neighbouring elements fills little of a vector.
const SHORT_RUN: usize = 8;

/// How many columns may lie side by side for one of them to be cheap to read.
const FEW_COLUMNS: usize = 4;

/// Which graph a value is in.
#[derive(Clone, Copy)]
pub enum Place {
    Outer(ValueId),
    Inner(ValueId),
}

/// A region that is being rebuilt.
pub struct Inner {
    pub rewriter: Rewriter,
    /// What stands for each outer value that has been read.
    imports: FxHashMap<ValueId, ValueId>,
    /// The outer values that became parameters.
    captures: Vec<ValueId>,
    /// How often the region is known to run.
    pub trips: usize,
}

impl Inner {
    pub fn new(outer: &Rewriter) -> Self {
        Self { rewriter: outer.nested(), imports: FxHashMap::default(), captures: Vec::new(), trips: 0 }
    }

    /// Copies `source`, to give these of its values. Ops that `lifts` allows go to the outer graph if all their operands are there.
    pub fn copy(
        &mut self,
        outer: &mut Rewriter,
        source: &Region,
        arguments: &[Place],
        results: &[ValueId],
        lifts: impl Fn(&Op) -> bool,
    ) -> Result<()> {
        outer.context.count_copy(source).map_err(|error| error.at(&outer.origin))?;
        let origin = outer.origin.clone();
        let mut places: FxHashMap<_, _> = source.parameters.iter().copied().zip(arguments.iter().copied()).collect();
        places.reserve(source.value_count());
        for node in operations(source) {
            let outside = |operand| if let Place::Outer(value) = places[operand] { Some(value) } else { None };
            if let Some(operands) = node.operands.iter().map(outside).collect::<Option<Values>>()
                && lifts(&node.op)
            {
                outer.origin.clone_from(&node.origin);
                let results = outer.copy(source, node, &operands)?;
                places.extend(node.results.iter().copied().zip(results.into_iter().map(Place::Outer)));
            } else {
                let mut sources: SmallVec<[_; 4]> = node.operands.iter().map(|operand| places[operand]).collect();
                if let (Op::DynamicSlice(sizes), Some(Place::Outer(array))) = (&node.op, sources.first_mut())
                    && self.trips.saturating_mul(sizes.iter().product()) >= outer.shape(*array).element_count() / 2
                    && let Some(order) = outer.order_for_slices(*array, sizes)
                {
                    outer.origin.clone_from(&node.origin);
                    let arranged = outer.transpose(*array, &order)?;
                    let stored = outer.emit_one(Op::Barrier, &[arranged])?;
                    *array = outer.transpose(stored, &sorting_order(&order))?;
                }
                let operands = sources.into_iter().map(|source| self.import(outer, source));
                let operands = operands.collect::<Result<Values>>()?;
                self.rewriter.origin.clone_from(&node.origin);
                let results = self.rewriter.copy(source, node, &operands)?;
                places.extend(node.results.iter().copied().zip(results.into_iter().map(Place::Inner)));
            }
        }
        outer.origin = origin;
        self.rewriter.graph.results =
            results.iter().map(|result| self.import(outer, places[result])).collect::<Result<_>>()?;
        Ok(())
    }

    fn import(&mut self, outer: &mut Rewriter, place: Place) -> Result<ValueId> {
        let value = match place {
            Place::Inner(value) => return Ok(value),
            Place::Outer(value) => value,
        };
        if let Some(&known) = self.imports.get(&value) {
            return Ok(known);
        }
        let element = outer.element(value);
        let imported = if outer.is_free_to_remake(value) {
            let node = outer.graph.producer(value).clone();
            let operands = node.operands.iter().map(|&operand| self.import(outer, Place::Outer(operand)));
            let operands = operands.collect::<Result<Values>>()?;
            self.rewriter.origin.clone_from(&node.origin);
            self.rewriter.copy(&outer.graph, &node, &operands)?[0]
        } else if element.is_complex() {
            // Regions take only real values.
            let pairs = outer.emit_one(Op::Reinterpret(element.real()), &[value])?;
            let pairs = self.import(outer, Place::Outer(pairs))?;
            self.rewriter.emit_one(Op::Reinterpret(element), &[pairs])?
        } else {
            self.captures.push(value);
            let parameter = self.rewriter.parameter_like(&outer.graph, value)?;
            self.rewriter.assume(parameter, outer.range(value));
            parameter
        };
        self.imports.insert(value, imported);
        Ok(imported)
    }

    /// Finishes the regions of one op. After any parameters of their own they all take the returned outer values.
    pub fn finish(outer: &mut Rewriter, inners: Vec<Self>) -> Result<(Vec<Region>, Values)> {
        let mut seen = FxHashSet::default();
        let captures: Values =
            inners.iter().flat_map(|inner| &inner.captures).copied().filter(|&value| seen.insert(value)).collect();
        let finish = |mut inner: Self| {
            let own = inner.rewriter.graph.parameters.len() - inner.captures.len();
            let shared =
                captures.iter().map(|&value| inner.import(outer, Place::Outer(value))).collect::<Result<Values>>()?;
            inner.rewriter.graph.parameters.splice(own.., shared);
            Ok(inner.rewriter.finish())
        };
        Ok((inners.into_iter().map(finish).collect::<Result<_>>()?, captures))
    }
}

impl Rewriter {
    /// Whether a region that is given these values would be better off rebuilt against them.
    pub(super) fn is_worth_capturing(&self, operands: &[ValueId]) -> bool {
        let mut seen = FxHashSet::default();
        operands.iter().any(|&operand| self.is_free_to_remake(operand) || !seen.insert(operand))
    }

    /// The order of axes in which a slice is contiguous, if it now lies in many short runs. Transposing the array
    /// once, in blocks, is then faster.
    fn order_for_slices(&self, mut array: ValueId, sizes: &[usize]) -> Option<Axes> {
        let is_whole: Axes =
            sizes.iter().zip(&self.shape(array).dimensions).map(|(a, b)| usize::from(a == b)).collect();
        let is_section = sizes.iter().zip(&is_whole).all(|(&size, &is_whole)| size == 1 || is_whole == 1);
        let is_affordable = self.shape(array).element_count() <= OPTIONAL_ELEMENTS;
        let may_reorder = is_section && is_affordable && !self.context.keeps_derivatives;
        let order = if may_reorder { sorting_order(&is_whole) } else { (0..sizes.len()).collect() };
        let (mut sizes, mut is_transposed) = (Dimensions::from_slice(sizes), false);
        for _ in 0..MAX_VIEWS {
            array = match self.source(array) {
                (Op::Reverse(_), operand) => operand,
                (Op::Transpose(permutation), operand) => {
                    sizes = pick(&sizes, &sorting_order(permutation));
                    is_transposed = true;
                    operand
                }
                _ => break,
            };
        }
        let cut = sizes.iter().zip(&self.shape(array).dimensions).rposition(|(size, whole)| size != whole).unwrap_or(0);
        let [runs, length] = [&sizes[..cut], &sizes[cut..]].map(|sizes| sizes.iter().product::<usize>());
        let is_scattered = runs > SMALL_ELEMENTS && length < SHORT_RUN && !is_symbolic(self.source(array).0);
        let is_sparse = self.shape(array).dimensions.get(cut) > Some(&FEW_COLUMNS);
        (is_scattered && (is_transposed || may_reorder && is_sparse)).then_some(order)
    }

    fn is_free_to_remake(&self, value: ValueId) -> bool {
        match self.source(value) {
            (Op::Constant(_) | Op::Iota { .. }, _) => true,
            // A loop that read one row of such a view would add to the whole array's gradient on every trip.
            _ if self.context.keeps_derivatives && self.splat(value).is_none() => false,
            // Regrouping the axes is free only when the elements lie in memory in order.
            (Op::Reshape(dimensions), operand)
                if is_symbolic(self.source(operand).0)
                    && !same_long_axes(dimensions, &self.shape(operand).dimensions) =>
            {
                false
            }
            _ => {
                let chain = std::iter::successors(Some(self.source(value)), |&(_, operand)| Some(self.source(operand)));
                (1..=MAX_VIEWS).contains(&chain.take(MAX_VIEWS + 1).take_while(|(op, _)| is_view(op)).count())
            }
        }
    }
}

fn is_symbolic(op: &Op) -> bool {
    is_view(op) || matches!(op, Op::Iota { .. })
}
