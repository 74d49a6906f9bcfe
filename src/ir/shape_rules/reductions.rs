//! Shape rules of the ops that reduce, map and order elements.

use smallvec::smallvec;

use super::checks::{
    AxisSet, axis_of, combiner, gives_predicate, increasing, list, pure, same_dimensions, scalar_for, scalars, takes,
};
use super::{Shapes, window};
use crate::error::Result;
use crate::ir::{Region, Window};
use crate::tensor::{ArrayShape, Dimensions, ElementType};

pub fn reduce(operands: &[&ArrayShape], axes: &[usize], reducer: &Region) -> Result<Shapes> {
    let arrays = reduced_arrays(operands, reducer)?;
    let reduced = AxisSet::distinct("reduced axes", &[axes], arrays[0])?;
    increasing("reduced axes", axes)?;
    Ok(resized(arrays, &reduced.others(&arrays[0].dimensions).collect()))
}

pub fn reduce_window(operands: &[&ArrayShape], window: &Window, reducer: &Region) -> Result<Shapes> {
    let arrays = reduced_arrays(operands, reducer)?;
    Ok(resized(arrays, &window::places(window, arrays[0], 0..arrays[0].rank())?))
}

pub fn scan(operands: &[&ArrayShape], axis: usize, reducer: &Region) -> Result<Shapes> {
    let arrays = reduced_arrays(operands, reducer)?;
    axis_of(axis, arrays[0])?;
    Ok(resized(arrays, &arrays[0].dimensions))
}

/// Checks N arrays against their N initial values and their reducer, and returns the arrays.
fn reduced_arrays<'a>(operands: &'a [&'a ArrayShape], reducer: &Region) -> Result<&'a [&'a ArrayShape]> {
    let (arrays, initial) = operands.split_at(operands.len() / 2);
    let paired = !arrays.is_empty() && arrays.len() == initial.len();
    require!(paired, "takes N arrays and N initial values, not {}", list(operands));
    for (array, initial) in arrays.iter().zip(initial) {
        same_dimensions(arrays[0], array)?;
        scalar_for("initial value", initial, array)?;
    }
    combiner("reducer", reducer, arrays)?;
    Ok(arrays)
}

fn resized(arrays: &[&ArrayShape], dimensions: &Dimensions) -> Shapes {
    arrays.iter().map(|array| ArrayShape { element: array.element, dimensions: dimensions.clone() }).collect()
}

pub fn select_and_scatter(
    [operand, source, initial]: [&ArrayShape; 3],
    window: &Window,
    select: &Region,
    scatter: &Region,
) -> Result<ArrayShape> {
    let places =
        ArrayShape { element: operand.element, dimensions: window::places(window, operand, 0..operand.rank())? };
    let undilated = window.base_dilations.iter().chain(&window.window_dilations).all(|&dilation| dilation == 1);
    require!(undilated, "the window over {operand} cannot be dilated");
    require!(*source == places, "the windows over {operand} need a source of {places}, not {source}");
    scalar_for("initial value", initial, operand)?;
    comparison("select function", select, &[operand])?;
    combiner("scatter function", scatter, &[operand])?;
    Ok(operand.clone())
}

pub fn map(operands: &[&ArrayShape], mapped: usize, function: &Region) -> Result<ArrayShape> {
    require!((1..=operands.len()).contains(&mapped), "cannot map over {mapped} of the operands {}", list(operands));
    let (arrays, whole) = operands.split_at(mapped);
    arrays.iter().try_for_each(|array| same_dimensions(arrays[0], array))?;
    takes("function", function, scalars(arrays).chain(whole.iter().copied().cloned()))?;
    pure("function", function)?;
    let gives_scalar = matches!(function.results[..], [result] if function.shape(result).rank() == 0);
    require!(gives_scalar, "the function must give one scalar, not {}", list(function.shapes(&function.results)));
    Ok(arrays[0].with_element(function.shape(function.results[0]).element))
}

pub fn sort(arrays: &[&ArrayShape], axis: usize, comparator: &Region) -> Result<Shapes> {
    require!(!arrays.is_empty(), "takes at least one operand");
    arrays.iter().try_for_each(|array| same_dimensions(arrays[0], array))?;
    axis_of(axis, arrays[0])?;
    comparison("comparator", comparator, arrays)?;
    Ok(resized(arrays, &arrays[0].dimensions))
}

/// A region that takes a pair of elements from each array in turn, and answers yes or no.
fn comparison(what: &str, region: &Region, arrays: &[&ArrayShape]) -> Result<()> {
    takes(what, region, scalars(arrays).flat_map(|scalar| [scalar.clone(), scalar]))?;
    gives_predicate(what, region)?;
    pure(what, region)
}

pub fn arg_sort([keys]: [&ArrayShape; 1]) -> Result<ArrayShape> {
    require!(matches!(keys.element, ElementType::U32 | ElementType::U64), "takes u32 or u64 keys, not {keys}");
    row_length(keys)?;
    Ok(keys.with_element(ElementType::I32))
}

pub fn top_k([operand]: [&ArrayShape; 1], k: usize) -> Result<Shapes> {
    require!(!operand.element.is_complex(), "the elements of {operand} have no total order");
    require!(k <= row_length(operand)?, "cannot take {k} elements from each row of {operand}");
    let mut values = operand.clone();
    values.dimensions[operand.rank() - 1] = k;
    let positions = values.with_element(ElementType::I32);
    Ok(smallvec![values, positions])
}

/// The size of the last axis, along which positions must fit in an `s32`.
fn row_length(operand: &ArrayShape) -> Result<usize> {
    require!(operand.rank() > 0, "takes an array with at least one axis, not {operand}");
    let length = operand.dimensions[operand.rank() - 1];
    if i32::try_from(length).is_err() {
        return Err(crate::limits::exceeded(format!("the rows of {operand} are too long for s32 positions")));
    }
    Ok(length)
}
