//! Calls on memory that another language owns, which may be strided and may overlap.
#![allow(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use super::arguments::Inputs;
use super::outputs::{self, Addresses};
use super::{Argument, Executable, RunOptions};
use crate::error::{Error, Result};
use crate::tensor::{BorrowedArray, Literal, Tensor};

impl Executable {
    /// [`Executable::run`] with a way to stop it, on arrays of any kind, such as [`BorrowedArray`]s. None is overwritten.
    pub fn run_with(&self, arrays: &[impl Argument], options: &RunOptions) -> Result<Vec<Tensor>> {
        let mut inputs = Inputs::default();
        inputs.bind_flat(self.name(), self.signature(), arrays).inspect_err(|error| self.refuse(error))?;
        self.under(options, |token| self.call(&inputs, token)).map(Literal::into_leaves)
    }

    /// [`Executable::run_with`], with each array of the result written to its output.
    ///
    /// Generated code writes them itself if all are row-major and overlap no argument. Otherwise the results are
    /// copied there after the run. A run that starts and then fails leaves each output as it was, or zero.
    ///
    /// # Safety
    /// The outputs' elements are writable, and nobody else is using them.
    pub unsafe fn run_borrowed_into(
        &self,
        arrays: &[&BorrowedArray<'_>],
        outputs: &[&BorrowedArray<'_>],
        options: &RunOptions,
    ) -> Result<()> {
        let mut inputs = Inputs::default();
        let bound = inputs.bind_flat(self.name(), self.signature(), arrays);
        let is_direct =
            bound.and_then(|()| self.check_outputs(arrays, outputs)).inspect_err(|error| self.refuse(error))?;
        if is_direct {
            let results: Addresses = outputs.iter().map(|output| output.data().cast_mut()).collect();
            // SAFETY: both were checked against the signature, and the outputs are dense and overlap nothing.
            return self.under(options, |token| unsafe { self.overwrite(&inputs, &results, token, None) });
        }
        let results = self.under(options, |token| self.call(&inputs, token))?.into_leaves();
        // SAFETY: the caller's promise, and the results are new.
        outputs.iter().zip(&results).try_for_each(|(output, result)| unsafe { output.copy_from(result) })
    }

    /// Says whether generated code can write straight to the outputs.
    fn check_outputs(&self, arrays: &[&BorrowedArray<'_>], outputs: &[&BorrowedArray<'_>]) -> Result<bool> {
        outputs::check_count(self.result_shapes.len(), outputs.len())?;
        let mut written: SmallVec<[(Range<usize>, usize); 8]> = SmallVec::new();
        for (position, (output, shape)) in outputs.iter().zip(&self.result_shapes).enumerate() {
            output.check_target(shape).map_err(|error| error.within(&format!("output {position}")))?;
            // Strided outputs may interleave, as a matrix's columns do, so their spans say nothing.
            if output.is_dense() {
                written.push((output.span(), position));
            }
        }
        written.sort_unstable_by_key(|(span, _)| span.start);
        if let Some([(_, first), (_, second)]) = written.array_windows().find(|[low, high]| low.0.end > high.0.start) {
            return Err(Error::invalid_argument(format!("outputs {first} and {second} overlap")));
        }
        let is_overwritten = |read: Range<usize>| {
            let next = written.partition_point(|(span, _)| span.end <= read.start);
            written.get(next).is_some_and(|(span, _)| span.start < read.end)
        };
        Ok(written.len() == outputs.len() && !arrays.iter().any(|array| is_overwritten(array.span())))
    }
}
