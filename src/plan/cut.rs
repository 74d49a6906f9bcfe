//! Chooses the size of a kernel's tiles and tasks: a tile stays in the cache, and there are tasks for every thread.
//!
//! The choice depends on shapes alone, so results do not depend on the number of threads.

use rustc_hash::FxHashMap;

use super::expr::{BufferId, Place};
use super::index::gcd;
use super::nest::Role;
use super::rows::Member;
use super::steps::{Buffers, Kernel, distinct};
use super::{Options, axes};

/// Enough for threads to balance their load.
const TASK_LIMIT: f32 = 32.0;
/// A task adds its tiles' sums one after another, so more would cost accuracy.
const SUMMED_TILE_LIMIT: i64 = 64;
/// The rows of a product's tile, over which a panel of the other operand is reused.
const PRODUCT_ROWS: f32 = 48.0;
/// The same for a weight, whose panels come from memory for each tile.
const WEIGHT_ROWS: f32 = 64.0;

/// A kernel with no nests yet.
pub fn cut(members: &[Member], is_private: &dyn Fn(BufferId) -> bool, buffers: &Buffers, options: &Options) -> Kernel {
    let mut rows: Vec<_> = members[0].rows.iter().map(|&axis| members[0].nest.axes[axis].extent).collect();
    let work: f32 = members.iter().map(Member::work).sum();
    if rows.is_empty() || work < options.parallel_work() {
        return Kernel::new(Vec::new(), 1, 1);
    }
    let row_count: f32 = rows.iter().map(|&extent| extent as f32).product();
    let tasks = (2.0 * work / options.parallel_work()).min(most_tasks(members)).max(2.0).log2().floor().exp2();
    let has_product = members.iter().any(|member| member.columns.is_some());
    let cache_bytes = options.tile_bytes() * if has_product { 8.0 } else { 1.0 };
    let mut wanted = (row_count / tasks).min(cache_bytes * row_count / revisited_bytes(members, is_private, buffers));
    if !options.cramped {
        wanted = wanted.max(least_rows(members, buffers).min(row_count / 2.0));
    }
    // Whole inner rows go into a tile, as many as fit.
    while let [_, .., last] = rows[..]
        && wanted >= last as f32
    {
        wanted /= last as f32;
        rows.pop();
    }
    let (&extent, outer) = rows.split_last().expect("a row is left");
    let granule = if options.cramped { 1 } else { granule(members, &rows, wanted >= 32.0 && !has_product) };
    let tile = tile_extent(extent, wanted, granule, outer.iter().product());
    let tiles = outer.iter().product::<i64>() * ((extent + tile - 1) / tile);
    let most_tiles = if members.iter().any(Member::sums_across_rows) { SUMMED_TILE_LIMIT } else { tiles };
    let tiles_per_task = ((tiles as f32 / tasks).ceil() as i64).min(most_tiles);
    let is_uneven = tiles_per_task > 1 && matches!((tiles + tiles_per_task - 1) / tiles_per_task, 3 | 5);
    Kernel::new(rows, tile, tiles_per_task - i64::from(is_uneven))
}

fn most_tasks(members: &[Member]) -> f32 {
    let limit = |member: &Member| match member.nest.is_contraction() {
        // Each task has its own partial sums to write, and to be added up.
        true if member.sums_across_rows() => member.nest.terms() / 128.0,
        false if member.sums_across_rows() => member.nest.terms() / 32.0,
        // Each task that has a strip of a scatter's windows goes through all the indices.
        _ if member.nest.axes_with(Role::Sequential).any(|axis| axis < member.rows[0]) => 4.0,
        _ => TASK_LIMIT,
    };
    members.iter().map(limit).fold(TASK_LIMIT, f32::min)
}

/// The rows that a tile needs, whatever the cache holds, to pay for what it does once.
fn least_rows(members: &[Member], buffers: &Buffers) -> f32 {
    let needed = |member: &Member| match member.columns {
        Some(_) if buffers.streamed_weight(&member.nest).is_some() => WEIGHT_ROWS / product_rows_per_row(member),
        Some(_) => PRODUCT_ROWS / product_rows_per_row(member),
        None if member.sums_across_rows() => 8.0,
        None => 1.0,
    };
    members.iter().map(needed).fold(1.0, f32::max)
}

/// What a tile's extent should be a multiple of, so that vectors along the last row are whole.
fn granule(members: &[Member], rows: &[i64], is_long: bool) -> i64 {
    let (last, row_count) = (rows.len() - 1, rows.iter().product::<i64>() as f32);
    let heaviest = members.iter().max_by(|a, b| a.work().total_cmp(&b.work()));
    let runs_along = |Member { nest, rows, columns }: &Member| {
        let walks_row =
            |place: &Place| place.offset.stride(rows[last]) == 1 && nest.exprs.axes_in(&place.offset).count_ones() > 1;
        columns.map_or_else(|| nest.reads().any(walks_row), |columns| columns == rows[last])
    };
    // Whole vectors for a slight part of the work are not worth leaving the threads too few tiles.
    let least_work = if row_count < 64.0 { heaviest.map_or(0.0, Member::work) / 16.0 } else { 0.0 };
    let has_vectors = heaviest.is_some_and(|member| member.nest.points() < 16.0 * row_count)
        || members.iter().any(|member| member.work() >= least_work && runs_along(member));
    let vectors = match (has_vectors, is_long) {
        (true, _) => (rows[last] / 32 * 16).clamp(16, 64),
        (false, true) => 16,
        (false, false) => 1,
    };
    // A quotient or a remainder of the row should be the same in every tile.
    let periods = members.iter().flat_map(|member| axes::periods(&member.nest, member.rows[last]));
    periods.fold(vectors, |granule, period| {
        Some(granule / gcd(granule, period) * period).filter(|&common| common <= 256).unwrap_or(granule)
    })
}

/// How many rows of a product's register tile lie within one of the kernel's rows.
fn product_rows_per_row(member: &Member) -> f32 {
    let inner =
        member.nest.axes_with(Role::Free).filter(|axis| !member.rows.contains(axis) && member.columns != Some(*axis));
    inner.map(|axis| member.nest.axes[axis].extent as f32).product()
}

/// The bytes, over all rows, that a kernel goes over more than once within a tile.
fn revisited_bytes(members: &[Member], is_private: &dyn Fn(BufferId) -> bool, buffers: &Buffers) -> f32 {
    let mut visits = FxHashMap::<BufferId, usize>::default();
    for member @ Member { nest, rows, .. } in members {
        let by_row = nest
            .reads()
            .chain(nest.writes())
            .filter(|place| nest.exprs.axes_in(&place.offset) >> rows[rows.len() - 1] & 1 == 1);
        // A sum across wide rows goes over them in strips.
        let in_strips = member.sums_across_rows() && nest.points() / nest.terms() > 128.0;
        for buffer in distinct(by_row.map(|place| place.buffer)) {
            *visits.entry(buffer).or_default() += if in_strips || is_private(buffer) { 2 } else { 1 };
        }
    }
    visits.into_iter().filter(|&(_, visits)| visits > 1).map(|(buffer, _)| buffers.bytes(buffer)).sum::<usize>() as f32
}

/// About `wanted` rows and a multiple of `granule`, for a row that is cut `times` times.
fn tile_extent(extent: i64, wanted: f32, granule: i64, times: i64) -> i64 {
    let granules = (wanted / granule as f32).ceil().max(1.0) as i64;
    let near = (granules - granules / 3..=granules + granules / 3).take(4096).map(|granules| granules * granule);
    // A few tiles share out evenly only if their number is even, and a divisor saves the code for a short last tile.
    let shares_out = |tiles: i64| tiles * times >= 24 || tiles * times % 2 == 0;
    let divisors = near.filter(|tile| extent % tile == 0 && shares_out(extent / tile));
    let divisor = divisors.min_by_key(|tile| tile.abs_diff(granules * granule));
    let tiles = (extent + granules * granule - 1) / (granules * granule);
    let tiles = tiles + i64::from(!shares_out(tiles));
    let even_share = ((extent + tiles - 1) / tiles + granule - 1) / granule * granule;
    let is_uneven = even_share > granule && !shares_out((extent + even_share - 1) / even_share);
    divisor.unwrap_or(even_share - if is_uneven { granule } else { 0 }).min(extent)
}
