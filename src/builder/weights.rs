//! Constants that are weights from a file.

use super::{ComputationBuilder, Value};
use crate::ir::{Elementwise, Op};
use crate::tensor::{ArrayShape, Element, Weights};

impl ComputationBuilder {
    /// The weight of this name, as a constant of these dimensions. One that is missing or has others is an error.
    ///
    /// A float may be stored in another float type than `T`. It then stays so in memory, and is converted where it is
    /// used. Compiling does not read the weight.
    #[track_caller]
    pub fn weight<T: Element>(
        &self,
        weights: &Weights,
        name: &str,
        dimensions: impl IntoIterator<Item = usize>,
    ) -> Value<'_> {
        self.record(|| {
            let tensor = weights.convertible_to(name, &ArrayShape::new(T::TYPE, dimensions))?;
            let (stored, constant) = (tensor.shape().element, self.constant(tensor));
            if stored == T::TYPE {
                Ok(constant)
            } else {
                self.emit(Op::Elementwise(Elementwise::Convert(T::TYPE)), &[constant])
            }
        })
    }
}
