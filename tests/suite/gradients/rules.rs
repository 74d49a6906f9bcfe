//! The rule of each op on arrays, over random shapes and attributes.

use tensorlift::{
    BinaryOp, ConvolutionOptions, DotAxes, ElementType, GatherAxes, PadAxis, Padding, Transposition, TriangularOptions,
    UnaryOp, Value, Window,
};

use super::differences::{Case, check};
use crate::ops::data::{convolution_options, placed};

#[test]
fn functions_of_one_operand() {
    use UnaryOp::*;
    let on_floats = |op: &&UnaryOp| ![Not, PopulationCount, CountLeadingZeros, IsFinite].contains(op);
    let ops: Vec<_> = UnaryOp::ALL.iter().filter(on_floats).collect();
    check(ops.len(), |case| {
        let (op, x) = (*ops[case.seed], case.input(&[case.size(1..=3), case.size(4..=6)]));
        match op {
            Sqrt | Rsqrt | Log | Acosh | Digamma => x * 2 + 3.2,
            Lgamma => x * 0.4 + case.b.arange(x.size(1)).convert(case.element) - 1.5,
            Cbrt => x + x.sign(),
            Asin | Acos | Atanh | ErfInv | Log1p | Tan => x * 0.9,
            // Both of its series, on both sides of 0.
            BesselI1e => x * x * x * 60,
            _ => x * 3,
        }
        .unary(op)
    });
}

#[test]
fn functions_of_two_operands() {
    use BinaryOp::*;
    let ops = [Add, Subtract, Multiply, Divide, Remainder, Maximum, Minimum, Power, Atan2, NextAfter, Polygamma, Zeta];
    check(3 * ops.len(), |case| {
        let (op, dimensions) = (ops[case.seed % ops.len()], case.dimensions(0..=2));
        let (x, y) = (case.input(&dimensions), case.input(&dimensions));
        let (x, y) = match op {
            Divide | Remainder => (x * 9, y + y.sign()),
            Power => (x + 1.5, y * 3),
            Polygamma | Zeta => (case.integers(&dimensions, 2..=4).convert(case.element), y + 2.5),
            _ => (x, y),
        };
        x.binary(op, y, [])
    });
}

#[test]
fn other_elementwise_ops() {
    check(8, |case| {
        let dimensions = case.dimensions(1..=3);
        let [x, y, z] = [(); 3].map(|()| case.input(&dimensions));
        let whole = (x * 5).convert(ElementType::I32).convert(case.element);
        let powers = x.square() + y.pow(3) + z.pow(1) + x.pow(0) + (y + 2).pow(-0.5);
        case.b.tuple([y.clamp(x, z), x.gt(y).select(y, z), powers, whole * z, x.reduce_precision(11, 52).barrier()])
    });
}

#[test]
fn broadcasts_reshapes_transposes_and_reversals() {
    check(24, |case| {
        let dimensions = case.dimensions(0..=4);
        let axes = &case.permutation(dimensions.len())[..case.size(0..=dimensions.len())];
        let own: Vec<_> = axes.iter().map(|&axis| if case.size(0..=3) == 0 { 1 } else { dimensions[axis] }).collect();
        let spread = case.input(&own).broadcast_in_dim(dimensions.clone(), axes.to_vec()) * case.input(&dimensions);
        let moved = spread.reverse(case.some_axes(dimensions.len())).transpose(case.permutation(dimensions.len()));
        moved.sin().reshape(dimensions)
    });
}

#[test]
fn slices_pads_and_concatenations() {
    check(24, |case| {
        let dimensions = case.sizes(case.size(1..=3), 3..=7);
        let (x, rank) = (case.input(&dimensions), dimensions.len());
        let mut results = Vec::from_iter((0..case.size(0..=3)).map(|_| {
            let starts = case.sizes(rank, 0..=2);
            let limits: Vec<_> =
                starts.iter().zip(&dimensions).map(|(&start, &size)| case.size(start..=size)).collect();
            x.slice_strided(starts, limits, case.sizes(rank, 1..=case.size(1..=3)))
        }));
        let (axis, cut) = (case.size(0..=rank - 1), case.size(1..=2));
        let pieces = [x.slice_axis(axis, cut..).exp(), case.input(&dimensions), x.slice_axis(axis, ..cut).sin()];
        results.push(case.b.concatenate(pieces, axis));
        let edges = |_| PadAxis { low: case.offset(-1..=2), high: case.offset(-2..=2), interior: case.size(0..=1) };
        results.push(case.input(&dimensions).pad(case.input(&[]), (0..rank).map(edges)));
        case.b.tuple(results)
    });
}

#[test]
fn dynamic_slices_and_updates_in_and_out_of_range() {
    check(12, |case| {
        let dimensions = case.dimensions(1..=3);
        let part = || dimensions.iter().map(|&size| case.size(1..=size)).collect::<Vec<_>>();
        let (x, starts) = (case.input(&dimensions), || case.integers(&[dimensions.len()], -1..=4));
        let updated = x.dynamic_update_slice(case.input(&part()), starts());
        case.b.tuple([x.dynamic_slice(starts(), part()), updated.dynamic_slice(starts(), part()).sin(), updated])
    });
}

/// An array, indices that repeat and stray out of range, and how to gather with them.
fn indexing<'b>(case: &Case<'b>) -> (Value<'b>, Value<'b>, GatherAxes, Vec<usize>) {
    let (mut dimensions, mut grid) = (case.sizes(case.size(1..=3), 2..=4), case.sizes(case.size(0..=2), 1..=3));
    let mut sizes: Vec<_> = dimensions.iter().map(|&size| if case.flip() { 1 } else { case.size(1..=size) }).collect();
    let mut axes = GatherAxes {
        collapsed: (0..sizes.len()).filter(|&axis| sizes[axis] == 1 && case.flip()).collect(),
        index_map: case.permutation(sizes.len())[..case.size(1..=sizes.len())].into(),
        index_vector: case.size(0..=grid.len()),
        ..GatherAxes::default()
    };
    let windows = sizes.len() - axes.collapsed.len();
    axes.window = case.permutation(windows + grid.len())[..windows].into();
    axes.window.sort_unstable();
    if !grid.is_empty() && case.flip() {
        axes.operand_batching.push(dimensions.len());
        axes.index_batching.push(usize::from(axes.index_vector == 0));
        dimensions.push(grid[0]);
        sizes.push(1);
    }
    if axes.index_map.len() > 1 || axes.index_vector < grid.len() || case.flip() {
        grid.insert(axes.index_vector, axes.index_map.len());
    }
    (case.input(&dimensions), case.integers(&grid, -case.offset(0..=1)..=case.offset(1..=2)), axes, sizes)
}

#[test]
fn gathers() {
    check(24, |case| {
        let (x, indices, axes, sizes) = indexing(case);
        let narrow = if case.flip() { indices.convert(ElementType::U8) } else { indices };
        case.b.tuple([x.gather(narrow, &axes, sizes), x.sin()])
    });
}

type Combine = for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>;

/// Those with rules, those that may be regrouped, those that may not, and one that is no scalar formula.
const COMBINERS: [Combine; 7] = [
    |a, b| a + b,
    |a, b| a.maximum(b),
    |a, b| a.minimum(b),
    |a, b| a * b,
    |_, b| b,
    |a, b| (a * 0.5 + b).sin(),
    |a, b| a.builder().if_else(b.gt(0), || a + b.sqrt() * b, || a.cos() * b),
];

#[test]
fn scatters() {
    check(6 * COMBINERS.len(), |case| {
        let (x, indices, axes, sizes) = indexing(case);
        let shape = x.gather(indices, &axes, sizes).shape().unwrap();
        let updates = case.input(&shape.as_array().unwrap().dimensions);
        case.b.scatter(x, indices, updates, &axes, COMBINERS[case.seed % COMBINERS.len()])
    });
}

/// A reducer, and an initial value that is neutral, or any constant, or a parameter.
fn reducer<'b>(case: &Case<'b>) -> (Value<'b>, Combine) {
    let number = case.seed % COMBINERS.len();
    let initial = match case.seed / COMBINERS.len() {
        0 => case.input(&[]),
        1 => case.constant(0.25),
        _ => case.constant([0.0, f64::NEG_INFINITY, f64::INFINITY, 1.0, 0.0, 0.0, 0.5][number]),
    };
    (initial, COMBINERS[number])
}

#[test]
fn reductions() {
    check(4 * COMBINERS.len(), |case| {
        let ((initial, combine), dimensions) = (reducer(case), case.sizes(case.size(1..=3), 1..=5));
        let mut axes = case.permutation(dimensions.len());
        axes.truncate(case.size(1..=dimensions.len()));
        case.input(&dimensions).reduce(initial, axes, combine)
    });
}

#[test]
fn running_reductions() {
    check(4 * COMBINERS.len(), |case| {
        let ((initial, combine), dimensions) = (reducer(case), case.sizes(case.size(1..=2), 1..=7));
        case.b.accumulate(case.input(&dimensions), initial, case.size(0..=dimensions.len() - 1), case.flip(), combine)
    });
}

fn window(case: &Case, rank: usize, dilated: bool) -> Window {
    let edges = || (0..rank).map(|_| (case.offset(-1..=2), case.offset(0..=2))).collect();
    let padding = [Padding::Valid, Padding::Same, Padding::Explicit(edges())][case.size(0..=2)].clone();
    let gaps = || case.sizes(rank, 1..=if dilated && case.flip() { 2 } else { 1 }).into();
    let plain = Window::new(case.sizes(rank, 1..=3), case.sizes(rank, 1..=3), padding);
    Window { base_dilations: gaps(), window_dilations: gaps(), ..plain }
}

#[test]
fn windows() {
    check(7 * COMBINERS.len(), |case| {
        let ((initial, combine), dimensions) = (reducer(case), case.sizes(case.size(1..=2), 3..=6));
        let reduced = case.input(&dimensions).reduce_window(initial, &window(case, dimensions.len(), true), combine);
        // A window of nothing but padding gives the initial value, which may be infinite.
        reduced.clamp(-100, 100)
    });
}

#[test]
fn windows_that_are_running_reductions() {
    check(3 * COMBINERS.len(), |case| {
        let ((initial, combine), length) = (reducer(case), case.size(2..=20));
        let edges = if case.flip() { (length as i64 - 1, 0) } else { (0, length as i64 - 1) };
        let window = Window::new([1, length], [1, 1], Padding::Explicit(vec![(0, 0), edges]));
        case.input(&[2, length]).reduce_window(initial, &window, combine)
    });
}

#[test]
fn select_and_scatter() {
    check(2 * COMBINERS.len(), |case| {
        let dimensions = case.sizes(case.size(1..=2), 3..=6);
        let (x, window) = (case.input(&dimensions), window(case, dimensions.len(), false));
        let places = x.reduce_window(0, &window, |a, b| a + b).shape().unwrap();
        let (source, combine) = (case.input(&places.as_array().unwrap().dimensions), COMBINERS[case.seed / 2]);
        x.select_and_scatter(source, case.input(&[]), &window, |kept, next| kept.ge(next), combine)
    });
}

#[test]
fn ops_on_several_arrays_at_once() {
    check(4, |case| {
        let (b, length) = (case.b, case.size(2..=6));
        let [x, y, table] = [(); 3].map(|()| case.input(&[length]));
        let (zero, one) = (case.constant(0.0), case.constant(1.0));
        let apart = b.reduce([x, y], [zero, one], [0], |[sum, product], [x, y]| [sum + x, product * y]);
        let first = (case.constant(f64::NEG_INFINITY), b.constant(0));
        let (largest, _) = b.reduce((x, b.arange(length)), first, [0], |kept, next| {
            (kept.0.maximum(next.0), kept.0.ge(next.0).select(kept.1, next.1))
        });
        let affine = b.accumulate([x, y], [one, zero], 0, case.flip(), |[a, c], [d, e]| [a * d, c * d + e]);
        let axes =
            GatherAxes { collapsed: [0][..].into(), index_map: [0][..].into(), index_vector: 1, ..Default::default() };
        let crossed =
            b.scatter([x, y], case.integers(&[length], -1..=2), [table, x], &axes, |[a, c], [d, e]| [c + d, a * e]);
        let scale = case.input(&[]);
        let mapped = [b.map([x, y], |[x, y]| (x * y).sin() * scale), b.map(x, |x| (table * x).exp().sum(0))];
        b.tuple([apart, affine, crossed, mapped].into_iter().flatten().chain([largest]))
    });
}

#[test]
fn sorts_and_top_k() {
    check(8, |case| {
        let dimensions = case.sizes(case.size(1..=3), 1..=5);
        let (x, y, axis) = (case.input(&dimensions), case.input(&dimensions), case.size(0..=dimensions.len() - 1));
        let [keys, values] = case.b.sort_by([x, y], axis, |[a, _], [b, _]| a.abs().gt(b.abs()));
        case.b.tuple([keys * values, x.sort(), y.top_k(case.size(1..=y.size(-1))).0])
    });
}

#[test]
fn products() {
    check(24, |case| {
        let [batch, summed] = [(); 2].map(|()| case.sizes(case.size(0..=2), 1..=3));
        let [(lhs, left), (rhs, right)] = [(); 2].map(|()| {
            let sizes = [&batch[..], &summed, &case.sizes(case.size(0..=2), 1..=3)].concat();
            let places = case.permutation(sizes.len());
            (case.input(&placed(&sizes, &places)), places)
        });
        let (paired, end) = (batch.len(), batch.len() + summed.len());
        let axes = DotAxes::contracting(left[paired..end].to_vec(), right[paired..end].to_vec());
        lhs.dot_general(rhs, &axes.batching(left[..paired].to_vec(), right[..paired].to_vec()), None)
    });
}

#[test]
fn convolutions() {
    check(36, |case| {
        let rank = case.size(0..=3).min(case.size(1..=3));
        let (window, groups) = (window(case, rank, true), case.size(2..=3));
        let (feature_groups, batch_groups) = [(1, 1), (groups, 1), (1, groups)][case.seed % 3];
        let [batch, inputs, outputs] = [(); 3].map(|()| case.size(1..=2));
        let [input, kernel, output] = [(); 3].map(|()| case.permutation(rank + 2));
        let sizes = [vec![batch * batch_groups, inputs * feature_groups], case.sizes(rank, 3..=5)].concat();
        let x = case.input(&placed(&sizes, &input));
        let sizes = [&[outputs * feature_groups * batch_groups, inputs], &window.sizes[..]].concat();
        let filters = case.input(&placed(&sizes, &kernel));
        let options =
            ConvolutionOptions { feature_groups, batch_groups, ..convolution_options(window, [input, kernel, output]) };
        x.conv_general(filters, &options)
    });
}

/// A batch of matrices that are not symmetric, with a heavy diagonal.
fn dominant<'b>(case: &Case<'b>, batch: &[usize], order: usize) -> Value<'b> {
    let (x, positions) = (case.input(&[batch, &[order, order]].concat()), case.b.arange(order));
    positions.expand_dims(-1).eq(positions).select(x + order + 1, x)
}

#[test]
fn cholesky() {
    check(8, |case| {
        dominant(case, &case.sizes(case.size(0..=2), 1..=2), case.size(1..=5)).cholesky(case.seed % 2 == 0).0
    });
}

#[test]
fn triangular_solves() {
    check(24, |case| {
        let (batch, order, count) = (case.sizes(case.size(0..=1), 1..=3), case.size(1..=4), case.size(1..=3));
        let [left_side, lower, unit_diagonal] = [1, 2, 4].map(|bit| case.seed & bit != 0);
        let transpose = [Transposition::None, Transposition::Transpose, Transposition::Adjoint][case.seed / 8];
        let sides =
            case.input(&[batch.clone(), if left_side { vec![order, count] } else { vec![count, order] }].concat());
        dominant(case, &batch, order)
            .triangular_solve(sides, TriangularOptions { left_side, lower, unit_diagonal, transpose })
    });
}

#[test]
fn arrays_with_no_elements() {
    check(2, |case| {
        let (b, x, none) = (case.b, case.input(&[3]), case.input(&[0, 3]));
        let (last, rows) = b.scan(x, none, |x, row| (x * row, row));
        b.tuple([none.sum(0) + x, none.t().dot(none), b.concatenate([none, x.expand_dims(0)], 0), last, rows * x])
    });
}
