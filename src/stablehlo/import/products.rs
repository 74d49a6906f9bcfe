//! Imports products, transforms and random bits.

use super::{Site, reductions};
use crate::error::{Error, Result};
use crate::ir::{Convolution, ConvolutionAxes, DotAxes, Op, ValueId, Values};
use crate::stablehlo::names;
use crate::stablehlo::syntax::Attribute;
use crate::tensor::{Axes, ElementType};

/// The two factors, of one element type, and the type to multiply in. Factors that differ are both converted to it.
fn factors(site: &mut Site) -> Result<([ValueId; 2], ElementType)> {
    let ([lhs, rhs], result) = (site.operands()?, site.declared(0)?.element);
    let element =
        [lhs, rhs].into_iter().fold(result, |element, factor| site.shape(factor).element.product_type(element));
    if site.shape(lhs).element == site.shape(rhs).element {
        return Ok(([lhs, rhs], element));
    }
    Ok(([site.convert(lhs, element)?, site.convert(rhs, element)?], element))
}

/// Adds a product, and gives it the declared element type.
fn product(site: &mut Site, op: Op, factors: [ValueId; 2]) -> Result<ValueId> {
    let product = site.push_one(op, &factors)?;
    site.convert(product, site.declared(0)?.element)
}

pub fn dot(site: &mut Site) -> Result<ValueId> {
    let (factors, element) = factors(site)?;
    let lhs_contracting = Axes::from_slice(&[site.shape(factors[0]).rank().saturating_sub(1)]);
    let axes = DotAxes { lhs_contracting, rhs_contracting: Axes::from_slice(&[0]), ..DotAxes::default() };
    product(site, Op::Dot { axes: Box::new(axes), element }, factors)
}

pub fn dot_general(site: &mut Site) -> Result<ValueId> {
    let axes = if let Some(numbers) = site.attributes.find("dot_dimension_numbers") {
        let numbers = numbers.dictionary()?;
        names::DOT_AXES.map(|name| numbers.list(name))
    } else {
        let pair = |name| match site.attributes.find(name) {
            Some(pair) => match pair.bracketed()?[..] {
                [lhs, rhs] => Ok([lhs.integers(), rhs.integers()]),
                _ => Err(pair.malformed("like [0] x [1]")),
            },
            None => Ok([Ok(Axes::new()), Ok(Axes::new())]),
        };
        let ([first, second], [third, fourth]) = (pair("batching_dims")?, pair("contracting_dims")?);
        [first, second, third, fourth]
    };
    let [lhs_batching, rhs_batching, lhs_contracting, rhs_contracting] = axes;
    let axes = DotAxes {
        lhs_batching: lhs_batching?,
        rhs_batching: rhs_batching?,
        lhs_contracting: lhs_contracting?,
        rhs_contracting: rhs_contracting?,
    };
    let (factors, element) = factors(site)?;
    product(site, Op::Dot { axes: Box::new(axes), element }, factors)
}

pub fn convolution(site: &mut Site) -> Result<ValueId> {
    let dynamic_padding = site.is_dynamic().then(|| site.operands.pop()).flatten();
    let ([input, mut kernel], element) = factors(site)?;
    let (axes, shape) = (convolution_axes(site.attributes.get("dimension_numbers")?)?, site.shape(kernel));
    let sizes = axes.kernel_spatial.iter().map(|&axis| shape.dimensions.get(axis).copied()).collect::<Option<_>>();
    let sizes = sizes.ok_or_else(|| Error::invalid_program(format!("the kernel {shape} has too few axes")))?;
    let mut window = reductions::window(site.attributes, sizes, ["lhs_dilation", "rhs_dilation"])?;
    if let Some(amounts) = dynamic_padding {
        window.padding = reductions::padding(&site.known_integers(amounts)?)?;
    }
    let reversals = site.attributes.list::<u8>("window_reversal")?;
    let reversed: Axes =
        axes.kernel_spatial.iter().zip(reversals).filter(|pair| pair.1 != 0).map(|pair| *pair.0).collect();
    if !reversed.is_empty() {
        kernel = site.push_one(Op::Reverse(reversed), &[kernel])?;
    }
    let feature_groups = site.attributes.integer_or("feature_group_count", 1)?;
    let batch_groups = site.attributes.integer_or("batch_group_count", 1)?;
    let convolution = Convolution { axes, window, feature_groups, batch_groups, element };
    product(site, Op::Convolution(Box::new(convolution)), [input, kernel])
}

/// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
fn convolution_axes(numbers: Attribute) -> Result<ConvolutionAxes> {
    let malformed = || numbers.malformed("like [b, 0, f]x[0, i, o]->[b, 0, f]");
    let [input, kernel, output] = numbers.bracketed()?[..] else { return Err(malformed()) };
    let layout = |list: Attribute, first: &str, second: &str| {
        let items = list.items()?;
        let axis = |label: &str| items.iter().position(|item| item.text == label).ok_or_else(malformed);
        let mut spatial = Axes::from_elem(usize::MAX, items.len().saturating_sub(2));
        for (axis, item) in items.iter().enumerate().filter(|(_, item)| ![first, second].contains(&item.text)) {
            *spatial.get_mut(item.integer::<usize>()?).ok_or_else(malformed)? = axis;
        }
        Ok::<_, Error>((axis(first)?, axis(second)?, spatial))
    };
    let (input_batch, input_feature, input_spatial) = layout(input, "b", "f")?;
    let (kernel_input_feature, kernel_output_feature, kernel_spatial) = layout(kernel, "i", "o")?;
    let (output_batch, output_feature, output_spatial) = layout(output, "b", "f")?;
    Ok(ConvolutionAxes {
        input_batch,
        input_feature,
        input_spatial,
        kernel_input_feature,
        kernel_output_feature,
        kernel_spatial,
        output_batch,
        output_feature,
        output_spatial,
    })
}

pub fn fft(site: &mut Site) -> Result<ValueId> {
    let kind = site.attributes.get("fft_type")?.one_of(names::FFT_KINDS)?;
    site.apply(Op::Fft { kind, lengths: site.attributes.get("fft_length")?.integers()? })
}

pub fn random_bits(site: &mut Site) -> Result<Values> {
    let algorithm = site.attributes.get("rng_algorithm")?.one_of(names::RANDOM_ALGORITHMS)?;
    site.apply_all(Op::RandomBits { algorithm, shape: site.declared(1)?.clone() })
}
