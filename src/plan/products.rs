//! Large matrix products: those that go to the support library, with transposes and slices as strides, and those with
//! a weight so deep that they take its terms a block at a time.

use tensorlift_support::{Matmul, Number, Routine};

use super::Options;
use super::axes::{merge_contiguous, permuted, sliced, split};
use super::expr::{Expr, Place};
use super::index::Index;
use super::nest::{Nest, Role};
use super::steps::{Buffers, Step, Work, distinct};
use crate::tensor::ElementType;

/// The size of one block of a panel, in tiles. The block, the next one and the rows that they meet share a core's cache.
const BLOCK_TILES: f32 = 4.0;

/// The call that does what `nest` does, if it is a product with at least `least_side` rows, columns and terms.
pub fn library_call(nest: &Nest, least_side: i64) -> Option<Step> {
    if !nest.is_contraction() || nest.points() < (least_side as f32).powi(3) {
        return None;
    }
    let nest = merge_contiguous(nest.clone());
    let fold = &nest.folds[0];
    let (Expr::Load(left), Expr::Load(right)) = (nest.exprs.get(fold.terms[0]), nest.exprs.get(fold.terms[1])) else {
        return None;
    };
    let places = [left, right, &fold.results[0]];
    let number = match places.map(|place| place.element) {
        [ElementType::F32, ElementType::F32, ElementType::F32] => Number::F32,
        [ElementType::F64, ElementType::F64, ElementType::F64] => Number::F64,
        _ => return None,
    };
    let longest_without = |place: &Place| {
        nest.axes_with(Role::Free)
            .filter(|&axis| place.offset.stride(axis) == 0)
            .max_by_key(|&axis| nest.axes[axis].extent)
    };
    let (row, column) = (longest_without(right)?, longest_without(left)?);
    let [depth] = nest.axes_with(Role::Reduced).collect::<Vec<_>>()[..] else { return None };
    let is_large = [row, column, depth].iter().all(|&axis| nest.axes[axis].extent >= least_side);
    if row == column || !is_large || !places.iter().all(|place| place.offset.is_affine()) {
        return None;
    }

    let extent = |axis: usize| nest.axes[axis].extent as usize;
    let stride = |place: &Place, axis| place.offset.stride(axis) as isize;
    let batch = nest.axes_with(Role::Free).filter(|&axis| axis != row && axis != column);
    let matmul = Matmul {
        number,
        batch: batch.map(|axis| (extent(axis), places.map(|place| stride(place, axis)))).collect(),
        rows: extent(row),
        columns: extent(column),
        depth: extent(depth),
        strides: [(left, [row, depth]), (right, [depth, column]), (places[2], [row, column])]
            .map(|(place, axes)| axes.map(|axis| stride(place, axis))),
    };
    let arguments =
        places.iter().map(|place| (place.buffer, place.offset.constant as usize * place.element.bytes())).collect();
    Some(Step {
        work: Work::Routine { routine: Routine::Matmul(matmul), arguments, source: nest.sources[0].clone() },
        reads: distinct([left.buffer, right.buffer]),
        writes: vec![places[2].buffer],
        takeovers: Vec::new(),
    })
}

/// A product with a new first axis over blocks of its terms, if a whole panel of its weight would crowd the cache, and
/// the product of any terms that are left over. Each adds to the results of those before it.
pub fn in_blocks(nest: &Nest, buffers: &Buffers, options: &Options) -> Option<(Nest, Option<Nest>)> {
    let (weight, width) = buffers.streamed_weight(nest)?;
    let most_terms = (BLOCK_TILES * options.tile_bytes()) as i64 / (width * weight.element.bytes() as i64);
    let rows = nest.points_along(!nest.exprs.axes_in(&weight.offset));
    let ([fold], outer) = (&nest.folds[..], nest.axes_with(Role::Reduced).next()?) else { return None };
    // A result of a narrower type would be rounded after each block.
    let keeps_sums = fold.results[0].element == nest.exprs.element(fold.initial[0]);
    let extent = nest.axes[outer].extent;
    let most = most_terms * extent / nest.terms() as i64;
    // Results that lie across the vectors are transposed twice for each block.
    let is_in_order = nest
        .axes_with(Role::Free)
        .any(|axis| fold.results[0].offset.stride(axis) == 1 && nest.moves_along(weight, axis));
    let least_blocks = if is_in_order { 2.0 } else { 8.0 };
    if rows <= 8.0 || nest.terms() <= least_blocks * most_terms as f32 || !keeps_sums || most < 2 {
        return None;
    }
    let block = (2.max(most / 4)..=most).rev().find(|block| extent % block == 0).unwrap_or(most);
    let whole = extent / block * block;
    let halves = split(&sliced(nest, outer, 0..whole), outer, block);
    let order: Vec<_> = [outer].into_iter().chain((0..halves.axes.len()).filter(|&axis| axis != outer)).collect();
    let mut blocks = permuted(&halves, &order);
    blocks.axes[0].role = Role::Sequential;
    let is_later = blocks.index_along(0) - 1;
    let rest = (whole < extent).then(|| continued(sliced(nest, outer, whole..extent), Vec::new()));
    Some((continued(blocks, vec![is_later]), rest))
}

/// A product that starts from its own results, where `tests` hold.
fn continued(mut nest: Nest, tests: Vec<Index>) -> Nest {
    let fold = &mut nest.folds[0];
    let inside = nest.exprs.load(fold.results[0].clone());
    fold.initial[0] =
        nest.exprs.push(Expr::Choose { tests, inside, outside: fold.initial[0] }, fold.results[0].element);
    nest
}
