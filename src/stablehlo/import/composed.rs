//! Imports the ops that are plain arithmetic on other ops, which the builder writes out.

use super::Site;
use crate::builder::{ComputationBuilder, Value};
use crate::error::{Error, Result};
use crate::ir::{Op, ValueId, Values};
use crate::tensor::{ArrayShape, ElementKind, ElementType};

/// Adds the nodes that `define` makes of the op's `N` operands, with the op's origin.
fn compose<const N: usize>(
    site: &mut Site,
    define: impl for<'b> FnOnce(&'b ComputationBuilder, [Value<'b>; N]) -> Value<'b>,
) -> Result<Values> {
    let (builder, operands) = (ComputationBuilder::new(""), site.operands::<N>()?);
    let result = define(&builder, operands.map(|operand| builder.parameter("", site.shape(operand).clone())));
    let computation = builder.build(result).map_err(|error| Error::new(error.kind(), error.message()))?;
    let definition = &computation.program().graph;
    // The parameters come first, and values are numbered in order.
    let mut copies = Vec::from(operands);
    let copied = |copies: &[ValueId], values: &[ValueId]| -> Values {
        values.iter().map(|value| copies[value.as_u32() as usize]).collect()
    };
    for (_, node) in definition.nodes().filter(|(_, node)| !matches!(node.op, Op::Parameter(_))) {
        copies.extend(site.push(node.op.clone(), &copied(&copies, &node.operands))?);
    }
    Ok(copied(&copies, &definition.results))
}

fn first_operand(site: &Site) -> Result<ArrayShape> {
    let shape = site.operands.first().map(|&operand| site.shape(operand).clone());
    shape.ok_or_else(|| Error::invalid_program("takes at least one operand"))
}

/// A CHLO op, or `None` if it is not one of these.
pub fn chlo(site: &mut Site, op: &str) -> Option<Result<Values>> {
    let is_complex = first_operand(site).is_ok_and(|shape| shape.element.is_complex());
    Some(match op {
        "square" => compose(site, |_, [x]| x.square()),
        "conj" => compose(site, |_, [x]| if is_complex { x.real().complex(-x.imag()) } else { x }),
        "mulhi" => compose(site, |_, [lhs, rhs]| lhs.multiply_high(rhs)),
        "is_inf" => compose(site, |_, [x]| x.abs().eq(f64::INFINITY)),
        "is_pos_inf" => compose(site, |_, [x]| x.eq(f64::INFINITY)),
        "is_neg_inf" => compose(site, |_, [x]| x.eq(f64::NEG_INFINITY)),
        "constant_like" => constant_like(site),
        _ => return None,
    })
}

fn constant_like(site: &mut Site) -> Result<Values> {
    let (shape, fill) = (site.declared(0)?.clone(), site.attributes.get("value")?.float()?);
    compose(site, |builder, [_]| builder.full(shape, fill))
}

pub fn random(site: &mut Site) -> Result<Values> {
    let shape = site.declared(0)?.clone();
    let is_normal = site.attributes.get("rng_distribution")?.one_of(&[("UNIFORM", false), ("NORMAL", true)])?;
    compose(site, |builder, [first, second, _sizes]| match is_normal {
        true => builder.random_normal(shape, first, second),
        false => builder.random_uniform(shape, first, second),
    })
}

/// `bitcast_convert` to or from booleans, which are an element's bits, lowest first, along a last axis.
pub fn bitcast_booleans(site: &mut Site) -> Result<Values> {
    let (from, to) = (first_operand(site)?, site.declared(0)?.clone());
    let is_unpacking = to.element == ElementType::Pred;
    let (flags, whole) = if is_unpacking { (&to, &from) } else { (&from, &to) };
    let word = ElementType::of(ElementKind::Unsigned, whole.element.bits());
    let Some(word) = word.filter(|word| flags.dimensions.last() == Some(&(word.bits() as usize))) else {
        return Err(Error::invalid_program(format!("cannot read the bits of {from} as {to}")));
    };
    let last = flags.rank() - 1;
    compose(site, |builder, [operand]| {
        let positions = builder.iota(flags.with_element(word), last);
        match is_unpacking {
            true => {
                ((operand.bitcast(word).broadcast_in_dim(flags.dimensions.clone(), 0..last) >> positions) & 1).eq(1)
            }
            false => (operand.convert(word) << positions).sum([last]).bitcast(to.element),
        }
    })
}

/// The attributes that the batch normalisations share.
struct Features {
    shape: ArrayShape,
    axis: usize,
    epsilon: f64,
}

impl Features {
    fn of(site: &Site) -> Result<Self> {
        let (axis, epsilon) = (site.attributes.get("feature_index")?, site.attributes.get("epsilon")?);
        Ok(Self { shape: first_operand(site)?, axis: axis.integer()?, epsilon: epsilon.float()? })
    }

    fn spread<'b>(&self, features: Value<'b>) -> Value<'b> {
        features.broadcast_in_dim(self.shape.dimensions.clone(), [self.axis])
    }

    fn other_axes(&self) -> Vec<usize> {
        (0..self.shape.rank()).filter(|&axis| axis != self.axis).collect()
    }

    fn mean<'b>(&self, array: Value<'b>) -> Value<'b> {
        array.mean(self.other_axes())
    }

    fn deviation<'b>(&self, variance: Value<'b>) -> Value<'b> {
        (variance + self.epsilon).sqrt()
    }

    fn standardize<'b>(&self, array: Value<'b>, mean: Value<'b>, variance: Value<'b>) -> Value<'b> {
        (array - self.spread(mean)) / self.spread(self.deviation(variance))
    }

    fn normalize<'b>(&self, [array, scale, offset, mean, variance]: [Value<'b>; 5]) -> Value<'b> {
        self.spread(scale) * self.standardize(array, mean, variance) + self.spread(offset)
    }
}

pub fn batch_norm_inference(site: &mut Site) -> Result<Values> {
    let features = Features::of(site)?;
    compose(site, |_, operands| features.normalize(operands))
}

pub fn batch_norm_training(site: &mut Site) -> Result<Values> {
    let features = Features::of(site)?;
    compose(site, |builder, [array, scale, offset]| {
        let mean = features.mean(array);
        let variance = features.mean((array - features.spread(mean)).square());
        builder.tuple([features.normalize([array, scale, offset, mean, variance]), mean, variance])
    })
}

pub fn batch_norm_gradient(site: &mut Site) -> Result<Values> {
    let features = Features::of(site)?;
    compose(site, |builder, [array, scale, mean, variance, incoming]| {
        let standard = features.standardize(array, mean, variance);
        let weighted = incoming * standard;
        let through_mean = features.spread(features.mean(incoming));
        let through_variance = standard * features.spread(features.mean(weighted));
        let gain = features.spread(scale / features.deviation(variance));
        let [of_scale, of_offset] = [weighted, incoming].map(|terms| terms.sum(features.other_axes()));
        builder.tuple([gain * (incoming - through_mean - through_variance), of_scale, of_offset])
    })
}
