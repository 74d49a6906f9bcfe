//! The native module of tensorlift's Python package: conversions and the call path. It holds no semantics of its own.

mod arrays;
mod compiler;
mod context;
mod dispatch;
mod dlpack;
mod donors;
mod dtypes;
mod errors;
mod executable;
mod host;
mod interrupt;
mod process;
mod xla;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<compiler::Compiler>()?;
    module.add_class::<context::Context>()?;
    module.add_class::<dispatch::Dispatcher>()?;
    module.add_class::<dispatch::Specialisation>()?;
    module.add_class::<executable::Executable>()?;
    module.add_function(wrap_pyfunction!(process::get_perf_counter, module)?)?;
    module.add_function(wrap_pyfunction!(process::perf_counters, module)?)?;
    module.add_function(wrap_pyfunction!(process::set_logger, module)?)?;
    module.add_function(wrap_pyfunction!(process::set_perf_counter, module)?)?;
    module.add_function(wrap_pyfunction!(process::set_verbosity, module)?)?;
    xla::register(module)
}
