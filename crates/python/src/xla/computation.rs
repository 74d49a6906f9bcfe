//! A computation that is built.

use pyo3::prelude::*;
use tensorlift::{Computation, Parameter, Statistics};

use super::values::{each, to_shape};
use crate::errors::invalid_argument;

#[pyclass(frozen, module = "tensorlift._native")]
pub struct XlaComputation(pub Computation);

#[pymethods]
impl XlaComputation {
    /// Refuses other shapes than the parameters have, in the words that XLA's users match.
    fn check_arguments(&self, shapes: &Bound<'_, PyAny>) -> PyResult<()> {
        let (name, parameters, shapes) = (self.0.name(), &self.0.signature().parameters, each(shapes, to_shape)?);
        if parameters.len() != shapes.len() {
            let (expected, given) = (parameters.len(), shapes.len());
            return Err(invalid_argument(format!(
                "Invalid number of arguments for {name}: expected {expected}, got {given}"
            )));
        }
        match parameters.iter().zip(&shapes).enumerate().find(|(_, (parameter, given))| parameter.shape != **given) {
            None => Ok(()),
            Some((position, (Parameter { origin, shape, .. }, given))) => Err(invalid_argument(format!(
                "Invalid argument shape for parameter {position} of {name}, declared at {origin}: expected {shape}, got {given}"
            ))),
        }
    }

    fn statistics(&self) -> (u64, u64, u64, u64, u64, u64, bool) {
        let Statistics {
            flops,
            transcendentals,
            bytes_moved,
            peak_bytes,
            parameter_bytes,
            result_bytes,
            has_loops,
            ..
        } = self.0.statistics();
        (flops, transcendentals, bytes_moved, peak_bytes, parameter_bytes, result_bytes, has_loops)
    }
}
