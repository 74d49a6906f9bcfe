//! The native side of `tensorlift.xla_client`: the library's builder, buffers and feeds, as Python objects.

mod builder;
mod computation;
mod operands;
mod ops;
mod service;
mod values;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<builder::XlaBuilder>()?;
    module.add_class::<computation::XlaComputation>()?;
    module.add_class::<operands::ComputationDataHandle>()?;
    module.add_class::<service::XlaBuffer>()?;
    module.add_class::<service::XlaService>()
}
