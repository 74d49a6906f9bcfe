//! Matrix products and convolutions. Each result is the inner product of two rows of widened elements.

use num_complex::Complex64;

use super::Scalar;
use super::sum::Sum;
use super::view::{View, build_arrays, index_of};
use super::window::Windows;
use crate::error::Result;
use crate::ir::{Convolution, DotAxes};
use crate::tensor::{ArrayShape, ElementKind, ElementType, Tensor};

pub fn dot(lhs: &Tensor, rhs: &Tensor, axes: &DotAxes, shape: &ArrayShape) -> Result<Tensor> {
    match shape.element.kind() {
        ElementKind::Pred | ElementKind::Signed | ElementKind::Unsigned => dot_as::<u64>(lhs, rhs, axes, shape),
        ElementKind::Float => dot_as::<f64>(lhs, rhs, axes, shape),
        ElementKind::Complex => dot_as::<Complex64>(lhs, rhs, axes, shape),
    }
}

pub fn convolve(input: &Tensor, kernel: &Tensor, convolution: &Convolution, shape: &ArrayShape) -> Result<Tensor> {
    let convolve = match shape.element.kind() {
        ElementKind::Pred | ElementKind::Signed | ElementKind::Unsigned => convolve_as::<u64>,
        ElementKind::Float => convolve_as::<f64>,
        ElementKind::Complex => convolve_as::<Complex64>,
    };
    convolve(input, kernel, convolution, shape)
}

fn dot_as<T: Factor>(lhs: &Tensor, rhs: &Tensor, axes: &DotAxes, shape: &ArrayShape) -> Result<Tensor> {
    // Each side becomes an array of [batch, row, term].
    let rows = |operand: &Tensor, batching: &[usize], contracting: &[usize]| {
        let view = View::of(operand.shape());
        let free = view.other_axes(&[batching, contracting].concat());
        let ordered = view.along(&[batching, &free, contracting].concat());
        (widen::<T>(operand, &ordered, shape.element), view.along(&free).count())
    };
    let terms = View::of(lhs.shape()).along(&axes.lhs_contracting).count();
    let (lhs, lhs_rows) = rows(lhs, &axes.lhs_batching, &axes.lhs_contracting);
    let (rhs, rhs_rows) = rows(rhs, &axes.rhs_batching, &axes.rhs_contracting);
    let results = (0..).map(|position| {
        let lhs_row = position / rhs_rows;
        let rhs_row = lhs_row / lhs_rows * rhs_rows + position % rhs_rows;
        T::inner_product(&lhs[lhs_row * terms..][..terms], &rhs[rhs_row * terms..][..terms], shape.element)
    });
    Scalar::collect(shape, results)
}

fn convolve_as<T: Factor>(
    input: &Tensor,
    kernel: &Tensor,
    convolution: &Convolution,
    shape: &ArrayShape,
) -> Result<Tensor> {
    let Convolution { axes, window, feature_groups, batch_groups, element } = convolution;
    let (source, filters, target) = (View::of(input.shape()), View::of(kernel.shape()), View::of(shape));
    let order = [&[axes.kernel_output_feature], &axes.kernel_spatial[..], &[axes.kernel_input_feature]].concat();
    let weights = widen::<T>(kernel, &filters.along(&order), *element);
    let values = widen::<T>(input, &source, *element);
    let windows = Windows::new(window, source.along(&axes.input_spatial));
    let places = target.along(&axes.output_spatial);

    // At most one of the two group counts is above 1. Each group has its own run of output features.
    let groups = feature_groups * batch_groups;
    let (batches, features) = (target.sizes[axes.output_batch], filters.sizes[axes.kernel_input_feature]);
    let outputs = target.sizes[axes.output_feature] / groups;
    let (batch_stride, feature_stride) = (source.strides[axes.input_batch], source.strides[axes.input_feature]);
    let mut patch = Vec::new();
    let mut results = build_arrays(&[shape], |results| {
        // With no weights, every sum is empty.
        for (batch, group) in (0..batches * groups).map(|n| (n / groups, n % groups)).filter(|_| !weights.is_empty()) {
            let first = (group % batch_groups * batches + batch) * batch_stride
                + group % feature_groups * features * feature_stride;
            for (place, position) in places.positions_from(batch * target.strides[axes.output_batch]).enumerate() {
                patch.clear();
                windows.visit(&index_of(place, &places.sizes), &mut |offset| {
                    let value = |feature| offset.map(|offset| values[first + offset + feature * feature_stride]);
                    patch.extend((0..features).map(|feature| value(feature).unwrap_or_default()));
                    Ok(())
                })?;
                for output in group * outputs..(group + 1) * outputs {
                    let result = T::inner_product(&patch, &weights[output * patch.len()..][..patch.len()], *element);
                    result.write(results[0], position + output * target.strides[axes.output_feature]);
                }
            }
        }
        Ok(())
    })?;
    Ok(results.remove(0))
}

fn widen<T: Factor>(operand: &Tensor, view: &View, element: ElementType) -> Vec<T> {
    view.positions().map(|position| T::widen(Scalar::at(operand, position).convert(element))).collect()
}

/// A type that holds every value of one family of element types. Its default is zero.
trait Factor: Copy + Default {
    fn widen(scalar: Scalar) -> Self;
    fn inner_product(lhs: &[Self], rhs: &[Self], element: ElementType) -> Scalar;
}

impl Factor for u64 {
    fn widen(scalar: Scalar) -> Self {
        scalar.bits() as u64
    }

    fn inner_product(lhs: &[Self], rhs: &[Self], element: ElementType) -> Scalar {
        let total = lhs.iter().zip(rhs).fold(0u64, |total, (x, y)| total.wrapping_add(x.wrapping_mul(*y)));
        Scalar::from_integer(element, total.into())
    }
}

impl Factor for f64 {
    fn widen(scalar: Scalar) -> Self {
        scalar.float()
    }

    fn inner_product(lhs: &[Self], rhs: &[Self], element: ElementType) -> Scalar {
        let mut sum = Sum::new(element, lhs.len(), 0.0);
        lhs.iter().zip(rhs).for_each(|(x, y)| sum.add(x * y));
        Scalar::from_float(element, sum.total())
    }
}

impl Factor for Complex64 {
    fn widen(scalar: Scalar) -> Self {
        scalar.complex()
    }

    fn inner_product(lhs: &[Self], rhs: &[Self], element: ElementType) -> Scalar {
        let [mut real, mut imaginary] = [Sum::new(element, lhs.len(), 0.0); 2];
        for product in lhs.iter().zip(rhs).map(|(x, y)| x * y) {
            real.add(product.re);
            imaginary.add(product.im);
        }
        Scalar::from_complex(element, Self::new(real.total(), imaginary.total()))
    }
}
