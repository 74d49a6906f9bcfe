//! Ops that move elements to and from places known only at run time.

use ndarray::{Axis, array, s};
use tensorlift::ElementType::*;
use tensorlift::GatherAxes;

use super::data::*;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    dynamic_slices_clamp_their_starts,
    starts_of_every_integer_type_clamp_without_wrapping,
    a_loop_counts_negative_starts_from_the_end_and_then_clamps_them,
    a_loop_reads_the_columns_of_an_array_in_any_order,
    dynamic_update_leaves_its_operand_for_other_uses,
    gather_takes_every_arrangement_of_axes,
    scatter_takes_every_arrangement_of_axes,
    scatter_applies_repeated_indices_in_order,
    scatter_updates_several_arrays_together,
    a_long_scatter_of_narrow_rows_keeps_the_greatest,
);

/// Whole rows, by a vector of indices.
pub fn rows(rank: usize) -> GatherAxes {
    GatherAxes {
        window: (1..rank).collect(),
        collapsed: vec![0].into(),
        index_map: vec![0].into(),
        index_vector: 1,
        ..GatherAxes::default()
    }
}

fn dynamic_slices_clamp_their_starts(runner: &Runner) {
    let input = drawn(1, &[6, 40], 0..=120);
    for element in STORED {
        for sizes in [[2, 19], [6, 40], [1, 1], [0, 3]] {
            let update = drawn(2, &sizes, 0..=120);
            let (operand, new) = (typed(element, &input), typed(element, &update));
            let executable = runner.compile([&operand, &new, &tensor([0, 0])], |b, [x, update, starts]| {
                b.tuple([x.dynamic_slice(starts, sizes), x.dynamic_update_slice(update, starts)])
            });
            for starts in [[0, 0], [3, 7], [5, 39], [-1, 100], [i32::MAX, i32::MIN]] {
                let [row, column] =
                    [0, 1].map(|axis| (starts[axis].max(0) as usize).min(input.shape()[axis] - sizes[axis]));
                let (window, mut updated) = (s![row..row + sizes[0], column..column + sizes[1]], input.clone());
                updated.slice_mut(window).assign(&update);
                let expected = [typed(element, &input.slice(window).to_owned().into_dyn()), typed(element, &updated)];
                assert_eq!(
                    executable.run(&[operand.clone(), new.clone(), tensor(starts)]).unwrap(),
                    expected,
                    "from {starts:?}"
                );
            }
        }
    }
}

fn starts_of_every_integer_type_clamp_without_wrapping(runner: &Runner) {
    let input = tensor((0..300).collect::<Vec<i32>>());
    for element in INTEGERS {
        let start = |n: i128| integers(element, [n]).reshape([]).unwrap();
        let executable = runner.compile([&input, &start(0)], |_, [x, start]| x.dynamic_slice(start, [2]));
        for n in edge_integers(element) {
            let first = n.clamp(0, 298) as i32;
            assert_eq!(
                executable.run(&[input.clone(), start(n)]).unwrap(),
                [tensor([first, first + 1])],
                "{element} {n}"
            );
        }
    }
}

fn a_loop_counts_negative_starts_from_the_end_and_then_clamps_them(runner: &Runner) {
    let table = grid(&[40], |at| 100 + at[0] as i64);
    let starts = [0, 39, 40, -1, -40, -41, 7, i32::MAX.into(), i32::MIN.into(), -7];
    let wrapped = [100, 139, 139, 139, 100, 100, 107, 139, 100, 133];
    let plain = [100, 139, 139, 100, 100, 100, 107, 139, 100, 100];
    for element in [I32, I64] {
        runner.check(
            [&typed(I32, &table), &integers(element, starts)],
            |b, [table, starts]| {
                let (_, found) = b.scan(b.constant(0), starts, |unused, start| {
                    let from_end = start.lt(0).select(start + 40, start);
                    (unused, [from_end, start].map(|start| table.dynamic_slice([start], [1]).reshape([])))
                });
                b.tuple(found)
            },
            (wrapped, plain),
        );
    }
}

fn a_loop_reads_the_columns_of_an_array_in_any_order(runner: &Runner) {
    let (input, order) = (drawn(1, &[37, 11, 2], 0..=120), drawn(2, &[30], 0..=10));
    runner.check(
        [&typed(F32, &input), &typed(I32, &order)],
        |b, [x, order]| {
            let zero = b.constant(0);
            b.scan(zero, order, |zero, at| (zero, x.dynamic_slice([zero, at, zero], [37, 1, 2]).reshape([37, 2]))).1
        },
        typed(F32, &grid(&[30, 37, 2], |at| input[[at[1], order[[at[0]]] as usize, at[2]]])),
    );
}

fn a_long_scatter_of_narrow_rows_keeps_the_greatest(runner: &Runner) {
    let (starts, updates) = (drawn(1, &[30_011], -2..=12), drawn(2, &[30_011, 5], 0..=1_000_000));
    let mut greatest = grid(&[11, 5], |_| -1);
    for at in indices(&[30_011, 5]).filter(|at| (1..=11).contains(&starts[[at[0]]])) {
        let place = &mut greatest[[starts[[at[0]]] as usize - 1, at[1]]];
        *place = updates[&at[..]].max(*place);
    }
    runner.check(
        [&typed(I32, &starts), &typed(F32, &updates)],
        |b, [at, new]| {
            b.scatter(b.constant(-1.0_f32).broadcast([11, 5]), at - 1, new, &rows(2), |old, new| old.maximum(new))
        },
        typed(F32, &greatest),
    );
}

fn dynamic_update_leaves_its_operand_for_other_uses(runner: &Runner) {
    let input = drawn(1, &[200], 0..=50);
    let mut shifted = &input * 2;
    shifted.slice_mut(s![3..153]).assign(&(&input.slice(s![..150]) * 2));
    runner.check(
        [&typed(F32, &input), &tensor(3)],
        |b, [x, start]| {
            let (kept, overwritten) = ((x * 2).barrier(), (x + x).barrier());
            let onto_itself = overwritten.dynamic_update_slice(overwritten.slice_axis(0, 0..150), start);
            b.tuple([kept.dynamic_update_slice(kept.slice_axis(0, 0..150), start) - kept, onto_itself])
        },
        (typed(F32, &(&shifted - &input * 2)), typed(F32, &shifted)),
    );
}

/// A gather, and the scatter that mirrors it.
struct Arrangement {
    operand: &'static [usize],
    indices: &'static [usize],
    slice: &'static [usize],
    /// The gather's result, and the scatter's updates.
    windows: &'static [usize],
    axes: GatherAxes,
}

#[rustfmt::skip]
fn arrangements() -> Vec<Arrangement> {
    let case = |operand, indices, slice, windows, [window, collapsed, index_map]: [&[usize]; 3], index_vector| {
        let (window, collapsed, index_map) = (window.into(), collapsed.into(), index_map.into());
        let axes = GatherAxes { window, collapsed, index_map, index_vector, ..GatherAxes::default() };
        Arrangement { operand, indices, slice, windows, axes }
    };
    let batched = |mut case: Arrangement, operand: &[usize], indices: &[usize]| {
        (case.axes.operand_batching, case.axes.index_batching) = (operand.into(), indices.into());
        case
    };
    vec![
        case(&[9],       &[37],      &[1],       &[37],         [&[],     &[0],    &[0]],    1),
        case(&[9, 21],   &[5, 1],    &[1, 21],   &[5, 21],      [&[1],    &[0],    &[0]],    1),
        case(&[5, 9],    &[19],      &[5, 1],    &[5, 19],      [&[0],    &[1],    &[1]],    1),
        case(&[7, 8],    &[3, 6, 2], &[1, 1],    &[3, 6],       [&[],     &[0, 1], &[1, 0]], 2),
        case(&[7, 8],    &[2, 11],   &[2, 3],    &[2, 11, 3],   [&[0, 2], &[],     &[0, 1]], 0),
        case(&[6, 5, 8], &[3, 2, 4], &[2, 1, 3], &[3, 2, 3, 4], [&[1, 2], &[1],    &[2, 1]], 1),
        case(&[9, 4],    &[],        &[3, 4],    &[3, 4],       [&[0, 1], &[],     &[0]],    0),
        case(&[9, 4],    &[0, 1],    &[1, 4],    &[0, 4],       [&[1],    &[0],    &[0]],    1),
        case(&[4, 3],    &[2, 0],    &[2, 3],    &[2, 2, 3],    [&[1, 2], &[],     &[]],     1),
        batched(case(&[4, 9],       &[4, 18, 1],  &[1, 1],       &[4, 18],      [&[],  &[1], &[1]], 2), &[0],    &[0]),
        batched(case(&[3, 8, 2, 5], &[1, 2, 4, 3], &[1, 3, 1, 1], &[2, 3, 4, 3], [&[1], &[3], &[1]], 0), &[0, 2], &[3, 1]),
    ]
}

impl Arrangement {
    /// For an element of a window: where the window starts in the operand, and the element's offset from there.
    fn locate(&self, starts: &Grid, at: &[usize]) -> (Vec<i64>, Vec<usize>) {
        let axes = &self.axes;
        let batch: Vec<_> = (0..at.len()).filter(|axis| !axes.window.contains(axis)).map(|axis| at[axis]).collect();
        let index_at = |part| {
            let mut index = batch.clone();
            if axes.index_vector < self.indices.len() {
                index.insert(axes.index_vector, part);
            }
            index
        };
        let (mut start, mut offset) = (vec![0; self.operand.len()], vec![0; self.operand.len()]);
        axes.index_map.iter().enumerate().for_each(|(part, &axis)| start[axis] = starts[&index_at(part)[..]]);
        axes.operand_batching
            .iter()
            .zip(&axes.index_batching)
            .for_each(|(&axis, &from)| offset[axis] = index_at(0)[from]);
        let spanned =
            (0..offset.len()).filter(|axis| !axes.collapsed.contains(axis) && !axes.operand_batching.contains(axis));
        spanned.zip(&axes.window).for_each(|(axis, &from)| offset[axis] = at[from]);
        (start, offset)
    }

    fn clamped(&self, start: &[i64]) -> Vec<i64> {
        start
            .iter()
            .enumerate()
            .map(|(axis, &start)| start.clamp(0, (self.operand[axis] - self.slice[axis]) as i64))
            .collect()
    }
}

fn moved(start: &[i64], offset: &[usize]) -> Vec<usize> {
    start.iter().zip(offset).map(|(&start, offset)| start as usize + offset).collect()
}

fn gather_takes_every_arrangement_of_axes(runner: &Runner) {
    for case in arrangements() {
        let (input, starts) = (drawn(1, case.operand, 0..=120), drawn(2, case.indices, -2..=10));
        let expected = grid(case.windows, |at| {
            let (start, offset) = case.locate(&starts, at);
            input[&moved(&case.clamped(&start), &offset)[..]]
        });
        for (element, index_type) in STORED.into_iter().zip([I32, I64, I8, I32, I16, I64, I32]) {
            let inputs = [&typed(element, &input), &typed(index_type, &starts)];
            runner.check(
                inputs,
                |_, [x, starts]| x.gather(starts, &case.axes, case.slice.to_vec()),
                typed(element, &expected),
            );
        }
    }
}

fn scatter_takes_every_arrangement_of_axes(runner: &Runner) {
    for case in arrangements() {
        let (input, starts, updates) =
            (drawn(1, case.operand, 0..=9), drawn(2, case.indices, -1..=8), drawn(3, case.windows, 0..=9));
        let mut expected = input.clone();
        for at in indices(case.windows) {
            let (start, offset) = case.locate(&starts, &at);
            if case.clamped(&start) == start {
                expected[&moved(&start, &offset)[..]] += updates[&at[..]];
            }
        }
        for (element, index_type) in [(F32, I32), (I8, I64), (BF16, I8), (C128, I16)] {
            let inputs = [&typed(element, &input), &typed(index_type, &starts), &typed(element, &updates)];
            runner.check(
                inputs,
                |b, [x, starts, updates]| b.scatter(x, starts, updates, &case.axes, |old, new| old + new),
                typed(element, &expected),
            );
        }
    }
}

fn scatter_applies_repeated_indices_in_order(runner: &Runner) {
    runner.check(
        [&tensor([7, 8, 9]), &tensor([2, 0, 2, 2]), &tensor([1, 2, 3, 4])],
        |b, [x, at, new]| {
            b.tuple([
                b.scatter(x, at, new, &rows(1), |_, new| new),
                b.scatter(x, at, new, &rows(1), |old, new| old * 10 + new),
                x,
            ])
        },
        ([2, 8, 4], [72, 8, 9134], [7, 8, 9]),
    );
    let (starts, updates) = (drawn(1, &[3000], 0..=49), drawn(2, &[3000, 33], 0..=999));
    let mut last = grid(&[50, 33], |_| -1);
    starts
        .iter()
        .zip(updates.outer_iter())
        .for_each(|(&row, update)| last.index_axis_mut(Axis(0), row as usize).assign(&update));
    runner.check(
        [&typed(U8, &starts), &typed(F32, &updates)],
        |b, [at, new]| b.scatter(b.constant(-1.0_f32).broadcast([50, 33]), at, new, &rows(2), |_, new| new),
        typed(F32, &last),
    );
}

fn scatter_updates_several_arrays_together(runner: &Runner) {
    runner.check(
        [
            &tensor([5.0_f32, 5.0]),
            &tensor([0_i8, 0]),
            &tensor(array![[1], [0], [1]]),
            &tensor([9.0_f32, 2.0, 7.0]),
            &tensor([1_i8, 2, 3]),
        ],
        |b, [best, owner, at, bids, bidders]| {
            b.tuple(b.scatter([best, owner], at, [bids, bidders], &rows(1), |[best, owner], [bid, bidder]| {
                [best.maximum(bid), bid.gt(best).select(bidder, owner)]
            }))
        },
        ([5.0_f32, 9.0], [0_i8, 1]),
    );
}
