//! Imports the ops that make or move elements, and their `dynamic_` siblings where the sizes are static.

use smallvec::SmallVec;

use super::Site;
use crate::error::{Error, Result};
use crate::ir::{Constant, GatherAxes, Op, PadAxis, SliceAxis, ValueId};
use crate::stablehlo::names;
use crate::stablehlo::syntax::{Attribute, Integer, resource};
use crate::tensor::{ArrayShape, Dimensions, Tensor};

pub fn constant(site: &mut Site) -> Result<ValueId> {
    let ([], shape) = (site.operands()?, site.declared(0)?);
    let value = site.attributes.get("value")?;
    let Some((name, _)) = value.text.strip_prefix("dense_resource<").and_then(|rest| rest.split_once('>')) else {
        return site.literal(value.dense(shape)?, &shape.dimensions);
    };
    let module = site.importer.module;
    let attached = module.attachments.and_then(|attachments| attachments.constants.get(name.parse::<usize>().ok()?));
    match (attached, module.resources.get(name)) {
        (Some(tensor), _) => site.push_one(Op::Constant(Constant(tensor.clone())), &[]),
        (None, Some(blob)) => site.literal(resource(blob, shape)?, &shape.dimensions),
        (None, None) => Err(Error::invalid_program(format!("the text has no data for dense_resource<{name}>"))),
    }
}

/// The declared result. A `dynamic_` op repeats its dimensions in a last operand, which this removes.
fn static_result<'a>(site: &mut Site<'_, 'a>) -> Result<&'a ArrayShape> {
    let result = site.declared(0)?;
    if site.is_dynamic()
        && let Some(operand) = site.operands.pop()
        && let Ok(sizes) = site.known_integers::<usize>(operand)
        && sizes != result.dimensions
    {
        return Err(Error::invalid_program(format!("is given the sizes {sizes:?}, but is declared to give {result}")));
    }
    Ok(result)
}

pub fn iota(site: &mut Site) -> Result<ValueId> {
    let shape = static_result(site)?.clone();
    site.apply(Op::Iota { shape, axis: site.attributes.get("iota_dimension")?.integer()? })
}

pub fn broadcast_in_dim(site: &mut Site) -> Result<ValueId> {
    let dimensions = static_result(site)?.dimensions.clone();
    site.apply(Op::Broadcast { dimensions, axes: site.attributes.get("broadcast_dimensions")?.integers()? })
}

pub fn broadcast(site: &mut Site) -> Result<ValueId> {
    let ([operand], mut dimensions) = (site.operands()?, site.attributes.get("broadcast_sizes")?.integers()?);
    let added = dimensions.len();
    dimensions.extend(site.dimensions(operand));
    site.broadcast(operand, &dimensions, (added..dimensions.len()).collect())
}

pub fn reshape(site: &mut Site) -> Result<ValueId> {
    let dimensions = static_result(site)?.dimensions.clone();
    site.apply(Op::Reshape(dimensions))
}

/// Lists of one length: attributes, or for a `dynamic_` op its last operands, which this removes.
fn lists<T: Integer, const N: usize>(site: &mut Site, names: [&str; N]) -> Result<[SmallVec<[T; 4]>; N]> {
    let mut lists = [(); N].map(|()| SmallVec::new());
    for (list, name) in lists.iter_mut().zip(names).rev() {
        *list = match site.is_dynamic().then(|| site.operands.pop()).flatten() {
            Some(operand) => site.known_integers(operand)?,
            None => site.attributes.get(name)?.integers()?,
        };
    }
    if lists.iter().any(|list| list.len() != lists[0].len()) {
        return Err(Error::invalid_program(format!("{} must have one length", names.join(", "))));
    }
    Ok(lists)
}

pub fn slice(site: &mut Site) -> Result<ValueId> {
    let ranges = match site.attributes.find("ranges") {
        Some(ranges) => ranges.items()?.into_iter().map(slice_axis).collect::<Result<_>>()?,
        None => {
            let [starts, limits, strides] = lists(site, ["start_indices", "limit_indices", "strides"])?;
            let axis = |axis| SliceAxis { start: starts[axis], limit: limits[axis], stride: strides[axis] };
            (0..starts.len()).map(axis).collect()
        }
    };
    site.apply(Op::Slice(ranges))
}

fn slice_axis(range: Attribute) -> Result<SliceAxis> {
    match range.integers()?[..] {
        [start, limit] => Ok(SliceAxis { start, limit, stride: 1 }),
        [start, limit, stride] => Ok(SliceAxis { start, limit, stride }),
        _ => Err(range.malformed("start:limit or start:limit:stride")),
    }
}

pub fn pad(site: &mut Site) -> Result<ValueId> {
    let [low, high, interior] = lists::<i64, 3>(site, ["edge_padding_low", "edge_padding_high", "interior_padding"])?;
    let axis = |axis: usize| {
        let negative = |_| Error::invalid_program(format!("the interior padding {interior:?} cannot be negative"));
        Ok(PadAxis { low: low[axis], high: high[axis], interior: interior[axis].try_into().map_err(negative)? })
    };
    site.apply(Op::Pad((0..low.len()).map(axis).collect::<Result<_>>()?))
}

pub fn gather(site: &mut Site) -> Result<ValueId> {
    let [slice_sizes]: [Dimensions; 1] = lists(site, ["slice_sizes"])?;
    let axes = gather_axes(site.attributes.get("dimension_numbers")?, names::GATHER_AXES)?;
    site.apply(Op::Gather { axes, slice_sizes })
}

/// The dimension numbers of a gather or a scatter, whose lists have these names.
pub fn gather_axes(numbers: Attribute, names: [&str; 5]) -> Result<Box<GatherAxes>> {
    let numbers = numbers.dictionary()?;
    let [window, collapsed, operand_batching, index_batching, index_map] = names.map(|name| numbers.list(name));
    Ok(Box::new(GatherAxes {
        window: window?,
        collapsed: collapsed?,
        operand_batching: operand_batching?,
        index_batching: index_batching?,
        index_map: index_map?,
        index_vector: numbers.integer_or("index_vector_dim", 0)?,
    }))
}

pub fn dimension_size(site: &mut Site) -> Result<ValueId> {
    let ([operand], axis) = (site.operands()?, site.attributes.get("dimension")?.integer::<usize>()?);
    let shape = site.shape(operand);
    let size = shape.dimensions.get(axis).and_then(|&size| i32::try_from(size).ok());
    let size =
        size.ok_or_else(|| Error::invalid_program(format!("{shape} has no axis {axis} whose size is an s32")))?;
    site.push_one(Op::Constant(Constant(Tensor::scalar(size))), &[])
}
