//! Which builder call each op of `xla_client.ComputationBuilder` is. The shape rules are the builder's.

use pyo3::prelude::*;
use tensorlift::{
    ArrayShape, BinaryOp, Computation, ComputationBuilder, ConvolutionOptions, Direction, ElementType, Shape, Value,
};

use super::operands::Operands;

/// Adds the op of this name. Only `Outfeed` has no result.
pub fn add<'b>(b: &'b ComputationBuilder, given: &Operands<'_, '_, 'b>) -> PyResult<Option<Value<'b>>> {
    let x = || given.value(0);
    let binary = |op| PyResult::Ok(x()?.binary(op, given.value(1)?, given.sizes(2)?));
    let compare = |direction| PyResult::Ok(x()?.compare(direction, given.value(1)?, given.sizes(2)?));
    let only_f32 = || x().map(|operand| only_f32(given.op, operand));
    let applied = |position| given.computation(position).map(|function| move |a, c| b.call(&function, [a, c]));
    let drawn = || PyResult::Ok(ArrayShape::new(element_of(x()?).unwrap_or(ElementType::F32), given.sizes(2)?));
    Ok(Some(match given.op {
        "Parameter" => {
            let (shape, name) = (given.shape(0)?, given.optional(1, Operands::text)?.unwrap_or("unnamed".into()));
            match given.optional(2, Operands::size)? {
                Some(number) => b.parameter_at(number, name, shape),
                None => b.parameter(name, shape),
            }
        }
        "Constant" => b.constant(given.literal(0)?),
        "Tuple" => b.tuple(given.values(0)?),
        "GetTupleElement" => x()?.element(given.size(1)?),

        "Not" => !x()?,
        "Neg" => -x()?,
        "Abs" => x()?.abs(),
        "Sign" => x()?.sign(),
        "Floor" => x()?.floor(),
        "Ceil" => x()?.ceil(),
        "Exp" => x()?.exp(),
        "Log" => x()?.log(),
        "Cos" => x()?.cos(),
        "Sin" => x()?.sin(),
        "Tanh" => x()?.tanh(),
        "IsFinite" => x()?.is_finite(),
        "SqrtF32" => only_f32()?.sqrt(),
        "SquareF32" => only_f32()?.square(),
        "ReciprocalF32" => only_f32()?.recip(),
        "Add" => binary(BinaryOp::Add)?,
        "Sub" => binary(BinaryOp::Subtract)?,
        "Mul" => binary(BinaryOp::Multiply)?,
        "Div" => binary(BinaryOp::Divide)?,
        "Rem" => binary(BinaryOp::Remainder)?,
        "Pow" => binary(BinaryOp::Power)?,
        "Max" => binary(BinaryOp::Maximum)?,
        "Min" => binary(BinaryOp::Minimum)?,
        "And" => binary(BinaryOp::And)?,
        "Or" => binary(BinaryOp::Or)?,
        "Eq" => compare(Direction::Eq)?,
        "Ne" => compare(Direction::Ne)?,
        "Ge" => compare(Direction::Ge)?,
        "Gt" => compare(Direction::Gt)?,
        "Le" => compare(Direction::Le)?,
        "Lt" => compare(Direction::Lt)?,
        "ConvertElementType" => x()?.convert(given.element(1)?),
        "Select" => x()?.select_exact(given.value(1)?, given.value(2)?),

        "Broadcast" => x()?.broadcast(given.sizes(1)?),
        "Reshape" => x()?.transpose(given.sizes(1)?).reshape(given.sizes(2)?),
        "Collapse" => x()?.collapse(given.sizes(1)?),
        "Transpose" => x()?.transpose(given.sizes(1)?),
        "Rev" => x()?.reverse(given.sizes(1)?),
        "Concatenate" => b.concatenate(given.values(0)?, given.size(1)?),
        "Slice" => {
            let starts = given.sizes(1)?;
            let strides = given.optional(3, Operands::sizes)?.unwrap_or_else(|| vec![1; starts.len()]);
            x()?.slice_strided(starts, given.sizes(2)?, strides)
        }
        "DynamicSlice" => x()?.dynamic_slice(given.value(1)?, given.sizes(2)?),
        "DynamicUpdateSlice" => x()?.dynamic_update_slice(given.value(1)?, given.value(2)?),
        "Sort" => x()?.sort(),

        "Call" => b.call(&given.computation(0)?, given.values(1)?),
        "While" => {
            let (condition, body) = (given.computation(0)?, given.computation(1)?);
            b.while_loop(given.value(2)?, |carry| b.call(&condition, [carry]), |carry| b.call(&body, [carry]))
        }
        "Map" => map(b, given.values(0)?, &given.computation(1)?, &given.sizes(2)?, given.values(3)?),
        "Reduce" => x()?.reduce(given.value(1)?, given.sizes(3)?, applied(2)?),
        "ReduceWindow" => x()?.reduce_window(given.value(1)?, &given.window(3)?, applied(2)?),
        "SelectAndScatter" => {
            x()?.select_and_scatter(given.value(1)?, given.value(2)?, &given.window(3)?, applied(6)?, applied(7)?)
        }

        "Dot" => x()?.dot(given.value(1)?),
        "Conv" => {
            let options = ConvolutionOptions {
                strides: given.sizes(2)?,
                padding: given.padding(3)?,
                input_dilations: given.sizes(4)?,
                kernel_dilations: given.sizes(5)?,
                ..ConvolutionOptions::default()
            };
            x()?.conv_general(given.value(1)?, &options)
        }

        "RngNormal" => b.random_normal(drawn()?, x()?, given.value(1)?),
        "RngUniform" => b.random_uniform(drawn()?, x()?, given.value(1)?),
        "CrossReplicaSum" => x()?.cross_replica_sum(),
        "Infeed" => b.infeed(given.shape(0)?),
        "Outfeed" => return x().map(|operand| b.outfeed(operand)).map(|()| None),
        unknown => b.fail(format!("there is no op `{unknown}`")),
    }))
}

/// `None` for a tuple, or after an error. The op that takes the value then reports that.
fn element_of(value: Value<'_>) -> Option<ElementType> {
    value.shape().ok()?.as_array().map(|array| array.element)
}

fn only_f32<'b>(op: &str, operand: Value<'b>) -> Value<'b> {
    match element_of(operand) {
        None | Some(ElementType::F32) => operand,
        Some(other) => operand.builder().fail(format!("{op}: takes f32, not {other}")),
    }
}

/// The builder always maps over every axis, so `axes` is only checked.
fn map<'b>(
    b: &'b ComputationBuilder,
    arrays: Vec<Value<'b>>,
    function: &Computation,
    axes: &[usize],
    whole: Vec<Value<'b>>,
) -> Value<'b> {
    if let Some(Ok(Shape::Array(shape))) = arrays.first().map(|first| first.shape())
        && !axes.iter().copied().eq(0..shape.rank())
    {
        return b.fail(format!("Map: dimensions must be all the axes of {shape} in order, not {axes:?}"));
    }
    let count = arrays.len();
    b.map(b.tuple(arrays), |elements| b.call(function, (0..count).map(|index| elements.element(index)).chain(whole)))
}
