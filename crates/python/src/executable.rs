//! What `tensorlift.compile` returns, and the one way by which Python runs a program.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;
use tensorlift::{Argument, ElementKind, Error, ErrorKind, Literal, Parameter, RunOptions, Shape, catch_panic};

use crate::arrays::{Loan, to_python};
use crate::context::Context;
use crate::errors::{blamed_on, caused_by, invalid_argument, raise};
use crate::host::{self, Hosts};
use crate::interrupt::interruptibly;

/// The arguments of one call.
pub type Arguments<'a> = SmallVec<[&'a (dyn Argument + Sync); 16]>;

/// A compiled program. Call it with an array for each parameter, to get an array or a tuple of them.
///
/// Any number of threads may call it at once. `context=` gives one call a context of its own.
#[pyclass(frozen, weakref, module = "tensorlift")]
pub struct Executable {
    pub inner: tensorlift::Executable,
    hosts: Hosts,
    context: Option<Py<Context>>,
    recipe: Option<Py<PyAny>>,
}

impl Executable {
    pub fn new(
        inner: tensorlift::Executable,
        hosts: Hosts,
        context: Option<Py<Context>>,
        recipe: Option<Py<PyAny>>,
    ) -> Self {
        Self { inner, hosts, context, recipe }
    }

    /// Runs without the GIL, in the given context or else in its own. A run that `donates` cannot be repeated.
    #[inline]
    pub fn run(
        &self,
        py: Python<'_>,
        arguments: &[&(dyn Argument + Sync)],
        context: Option<&Context>,
        donates: bool,
    ) -> PyResult<Literal> {
        let mut interruption = None;
        let mut work = |options: &RunOptions| {
            let run = |options: &RunOptions| self.inner.execute_with(arguments, options);
            let is_distributed = self.inner.is_distributed();
            if !self.inner.has_loops() && !is_distributed {
                return py.detach(|| run(options));
            }
            interruptibly(py, options, !donates && !is_distributed && self.hosts.is_empty(), run).unwrap_or_else(
                |error| {
                    interruption = Some(error);
                    Err(Error::new(ErrorKind::Cancelled, "the run was interrupted"))
                },
            )
        };
        let outcome = match context.or_else(|| self.context.as_ref().map(Py::get)) {
            Some(context) => context.0.run(self.inner.name(), work),
            None => catch_panic(|| work(&RunOptions::default())),
        };
        outcome.map_err(|error| match (interruption, host::take_raised()) {
            (Some(interruption), _) => interruption,
            (None, Some(cause)) => caused_by(py, raise(error), cause),
            (None, None) => raise(error),
        })
    }
}

#[pymethods]
impl Executable {
    #[pyo3(signature = (*values, **keywords))]
    fn __call__<'py>(
        &self,
        values: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, parameters) = (values.py(), &self.inner.signature().parameters);
        let context = keywords.map(context_among).transpose()?.flatten();
        let mut given = SmallVec::<[Given<'py>; 8]>::with_capacity(parameters.len());
        for (position, (parameter, value)) in parameters.iter().zip(values.iter_borrowed()).enumerate() {
            given.push(Given::new(&value, &parameter.shape).map_err(|error| blame(py, error, parameter, position))?);
        }
        let mut arguments: Arguments<'_> = given.iter().map(Given::argument).collect();
        // Only the number of any further ones matters, since it fails the call.
        arguments.resize(values.len(), &());
        to_python(py, self.run(py, &arguments, context.as_ref().map(Bound::get), false)?)
    }

    /// The program's name.
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    /// The working memory of one call.
    #[getter]
    fn scratch_bytes(&self) -> usize {
        self.inner.scratch_bytes()
    }

    fn __repr__(&self) -> String {
        let signature = self.inner.signature();
        let parameters = Shape::tuple(signature.parameters.iter().map(|parameter| parameter.shape.clone()));
        format!("<tensorlift.Executable {}{parameters} -> {}>", self.inner.name(), signature.result)
    }

    fn __reduce__(&self) -> PyResult<(&Py<PyAny>, ())> {
        let recipe = self.recipe.as_ref().ok_or_else(|| PyTypeError::new_err("this executable cannot be pickled"))?;
        Ok((recipe, ()))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.recipe)?;
        self.hosts.traverse(visit)
    }
}

fn context_among<'py>(keywords: &Bound<'py, PyDict>) -> PyResult<Option<Bound<'py, Context>>> {
    let mut context = None;
    for (name, value) in keywords {
        let wrong =
            || invalid_argument(format!("the only keyword is context, a tensorlift.Context, not {name}={value:?}"));
        context = if name.eq("context")? { value.extract().map_err(|_| wrong())? } else { return Err(wrong()) };
    }
    Ok(context)
}

#[cold]
fn blame(py: Python<'_>, cause: PyErr, parameter: &Parameter, position: usize) -> PyErr {
    let Parameter { origin, name, shape, .. } = parameter;
    blamed_on(py, &format!("{origin}: parameter {position} ({name}) takes {shape}"), cause)
}

/// The argument for one parameter.
enum Given<'py> {
    Array(Loan<'py>),
    Nested(Literal),
}

impl<'py> Given<'py> {
    #[inline]
    fn new(value: &Bound<'py, PyAny>, shape: &Shape) -> PyResult<Self> {
        match shape {
            Shape::Array(array) if let Some(kinds) = kinds_for_number(value) => {
                if !kinds.contains(&array.element.kind()) {
                    return Err(invalid_argument(format!("the argument is a Python {}", value.get_type().name()?)));
                }
                Loan::converted(value, array.element).map(Self::Array)
            }
            Shape::Array(_) => Loan::new(value).map(Self::Array),
            Shape::Tuple(shapes) => Self::tuple(value, shapes).map(Self::Nested),
            Shape::Token if value.is_none() => Ok(Self::Nested(Literal::Token)),
            Shape::Token => Err(invalid_argument("expected None, for a token")),
        }
    }

    fn tuple(value: &Bound<'py, PyAny>, shapes: &[Shape]) -> PyResult<Literal> {
        if !(value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>()) || value.len()? != shapes.len() {
            return Err(invalid_argument(format!("expected a tuple of length {}", shapes.len())));
        }
        let elements = value.try_iter()?.zip(shapes).map(|(element, shape)| match Self::new(&element?, shape)? {
            Self::Array(loan) => loan.array().to_tensor().map(Literal::from).map_err(raise),
            Self::Nested(literal) => Ok(literal),
        });
        elements.collect::<PyResult<_>>().map(Literal::Tuple)
    }

    fn argument(&self) -> &(dyn Argument + Sync) {
        match self {
            Self::Array(loan) => loan.array(),
            Self::Nested(literal) => literal,
        }
    }
}

/// A plain Python number has no width, so it may stand for any type of these kinds. `numpy.float64` is not plain.
#[inline]
fn kinds_for_number(value: &Bound<'_, PyAny>) -> Option<&'static [ElementKind]> {
    use ElementKind::{Complex, Float, Pred, Signed, Unsigned};
    match value {
        _ if value.is_exact_instance_of::<PyFloat>() => Some(&[Float, Complex]),
        _ if value.is_exact_instance_of::<PyInt>() => Some(&[Signed, Unsigned, Float, Complex]),
        _ if value.is_exact_instance_of::<PyBool>() => Some(&[Pred]),
        _ if value.is_exact_instance_of::<PyComplex>() => Some(&[Complex]),
        _ => None,
    }
}
