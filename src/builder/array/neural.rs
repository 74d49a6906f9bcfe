//! The activations and normalisations of neural networks.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::AxisIndex;
use crate::builder::{Operand, Value};

/// # Neural networks
///
/// `f16` and `bf16` go through each formula as `f32`, and are rounded once.
impl<'b> Value<'b> {
    /// The greater of `x` and 0.
    #[track_caller]
    pub fn relu(self) -> Self {
        // `maximum` would give the same values, but a derivative of a half at 0.
        self.le(0).select(0, self)
    }

    /// `x * sigmoid(x)`.
    #[doc(alias = "swish")]
    #[track_caller]
    pub fn silu(self) -> Self {
        self.on_floats("silu", |x| Ok(x * x.sigmoid()))
    }

    /// `x * (1 + erf(x / √2)) / 2`, as in BERT.
    #[track_caller]
    pub fn gelu(self) -> Self {
        self.on_floats("gelu", |x| Ok(x * 0.5 * ((x * FRAC_1_SQRT_2).erf() + 1)))
    }

    /// The approximation of [`gelu`](Self::gelu) by `tanh`, as in GPT-2.
    #[track_caller]
    pub fn gelu_tanh(self) -> Self {
        self.on_floats("gelu_tanh", |x| {
            let inner = (x + x * x * x * 0.044715) * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
            Ok(x * 0.5 * (inner.tanh() + 1))
        })
    }

    /// `log(1 + e^x)`, without overflow.
    #[track_caller]
    pub fn softplus(self) -> Self {
        self.on_floats("softplus", |x| {
            // `maximum` and `abs` would give the same values, but not the derivative at 0.
            let positive = x.gt(0);
            Ok(positive.select(x, 0) + positive.select(-x, x).exp().log1p())
        })
    }

    /// `e^x` over its sum along `axis`, without overflow. An element of `-inf` gets no weight.
    #[track_caller]
    pub fn softmax(self, axis: impl AxisIndex) -> Self {
        self.on_floats("softmax", |x| {
            let axis = x.array("softmax")?.axis("softmax", axis)?;
            let weights = x.below_max(axis).exp();
            Ok(weights / weights.sum(axis).expand_dims(axis))
        })
    }

    /// The logarithm of [`softmax`](Self::softmax), which stays finite where that rounds to 0.
    #[track_caller]
    pub fn log_softmax(self, axis: impl AxisIndex) -> Self {
        self.on_floats("log_softmax", |x| {
            let axis = x.array("log_softmax")?.axis("log_softmax", axis)?;
            let shifted = x.below_max(axis);
            Ok(shifted - shifted.exp().sum(axis).log().expand_dims(axis))
        })
    }

    /// `(x - mean) / sqrt(variance + epsilon)` along the last axis, then times `scale` and plus `bias`.
    #[track_caller]
    pub fn layer_norm(self, scale: impl Operand<'b>, bias: impl Operand<'b>, epsilon: f64) -> Self {
        let normal = self.on_floats("layer_norm", |x| {
            let axis = x.array("layer_norm")?.axis("layer_norm", -1)?;
            let centred = x - x.mean(axis).expand_dims(axis);
            Ok(centred * (centred.square().mean(axis) + epsilon).rsqrt().expand_dims(axis))
        });
        normal * scale + bias
    }

    fn below_max(self, axis: usize) -> Self {
        // The shift cancels in what is made of it, so its derivative would be wasted work.
        self - self.max(axis).stop_gradient().expand_dims(axis)
    }
}
