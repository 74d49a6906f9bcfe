//! What a binding for another language needs: values that it can keep, errors of its own, and XLA's stricter forms.

use super::recorder::EntryId;
use super::{ComputationBuilder, Value};
use crate::error::Error;
use crate::ir::{Elementwise, Op};
use crate::tensor::Shape;

impl Value<'_> {
    /// A number that borrows nothing, and from which [`ComputationBuilder::value`] makes this value again.
    pub fn number(self) -> u32 {
        self.entry.as_bits()
    }

    /// [`select`](Self::select) as XLA has it: nothing is stretched but a scalar predicate.
    #[track_caller]
    pub fn select_exact(self, on_true: Self, on_false: Self) -> Self {
        self.builder.record(|| {
            let Shape::Array(shape) = on_true.shape()? else { return Ok(self.select(on_true, on_false)) };
            let predicate = if self.array("select")?.rank() == 0 { self.broadcast(shape.dimensions) } else { self };
            self.builder.emit(Op::Elementwise(Elementwise::Select), &[predicate, on_true, on_false])
        })
    }
}

/// # For language bindings
impl ComputationBuilder {
    /// The value of this builder that has this [`number`](Value::number). It adds no op.
    #[track_caller]
    pub fn value(&self, number: u32) -> Value<'_> {
        let entry = EntryId::from_bits(number);
        let is_known = self.recorder.borrow().has(entry);
        if is_known { self.handle(entry) } else { self.fail(format!("`{}` has no value {number}", self.name)) }
    }

    /// Stands for an op that cannot be added. As for any other, [`build`](Self::build) reports the first such error.
    #[track_caller]
    pub fn fail(&self, message: impl Into<String>) -> Value<'_> {
        self.record(|| Err(Error::invalid_program(message)))
    }
}
