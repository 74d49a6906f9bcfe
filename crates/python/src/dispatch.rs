//! The warm path of `tensorlift.jit`: from a call's arguments to their program, and from its results to a pytree.

use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;
use tensorlift::{Buffer, Literal, Parameter, Shape, Tensor};

use crate::arrays::{Loan, is_numpy_scalar, to_numpy};
use crate::donors;
use crate::dtypes::element_of;
use crate::executable::{Arguments, Executable};

/// `_jax.Hooks`, which says what each is.
#[derive(FromPyObject)]
struct Hooks {
    usual_settings: Vec<(Py<PyAny>, Py<PyAny>)>,
    trace_context: Py<PyAny>,
    parse_arguments: Py<PyAny>,
    registry: Py<PyAny>,
    array_type: Py<PyType>,
    normalise: Py<PyAny>,
    device_put: Py<PyAny>,
    zero_copy: Py<PyAny>,
    collect_garbage: Py<PyAny>,
}

/// A function compiled for one set of arguments, from the fields of a `_jax.Lowering`.
#[pyclass(frozen, module = "tensorlift._native")]
pub struct Specialisation {
    executable: Py<Executable>,
    lowering: Lowering,
    donates: bool,
}

#[derive(FromPyObject)]
struct Lowering {
    trace_context: Py<PyAny>,
    kept: Vec<usize>,
    results: Vec<(Py<PyAny>, Option<Py<PyAny>>)>,
    unflatten: Option<Py<PyAny>>,
    sharding: Py<PyAny>,
    devices: Py<PyAny>,
}

#[pymethods]
impl Specialisation {
    #[new]
    fn new(executable: Py<Executable>, lowering: Lowering) -> Self {
        let parameters = &executable.get().inner.signature().parameters;
        Self { donates: parameters.iter().any(|parameter| parameter.donation.is_some()), executable, lowering }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.executable)?;
        visit.call(&self.lowering.unflatten)
    }
}

/// The base of `_jit.Jitted`, whose methods `_defer`, `_specialise` and `_explain` are the cold paths.
#[pyclass(frozen, subclass, module = "tensorlift._native")]
pub struct Dispatcher {
    hooks: Hooks,
    static_argnums: Py<PyTuple>,
    static_argnames: Py<PyTuple>,
    /// For each key, a list of specialisations, which differ in their trace context.
    #[pyo3(get, name = "_specialisations")]
    specialisations: Py<PyDict>,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(py: Python<'_>, hooks: Hooks, static_argnums: Py<PyTuple>, static_argnames: Py<PyTuple>) -> Self {
        Self { hooks, static_argnums, static_argnames, specialisations: PyDict::new(py).unbind() }
    }

    #[pyo3(signature = (*values, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        values: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, dispatcher) = (this.py(), this.get());
        let mut call = Call { hooks: &dispatcher.hooks, leaves: SmallVec::new(), types: SmallVec::new() };
        let Some(structure) = dispatcher.flatten(values, keywords, &mut call)? else {
            return this.call_method(intern!(py, "_defer"), values, keywords);
        };
        let key = (structure, PyBytes::new(py, &call.types)).into_pyobject(py)?;
        let specialisation = match dispatcher.find(&key)? {
            Some(known) => known,
            None => this.call_method1(intern!(py, "_specialise"), (key, values, keywords))?.cast_into()?,
        };
        let gives_jax_arrays = call.leaves.iter().any(|leaf| leaf.is_jax);
        let specialisation = specialisation.get();
        let results = call.run(py, specialisation).map_err(|error| {
            this.call_method1(intern!(py, "_explain"), (error,)).map_or_else(|failure| failure, PyErr::from_value)
        })?;
        specialisation.deliver(py, &dispatcher.hooks, results, gives_jax_arrays)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.specialisations)
    }
}

impl Dispatcher {
    /// Adds the leaves to the call, and gives JAX's key for the tree and the static arguments. `None` defers to JAX.
    #[inline]
    fn flatten<'py>(
        &self,
        values: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
        call: &mut Call<'_, 'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, hooks) = (values.py(), &self.hooks);
        for (setting, usual) in &hooks.usual_settings {
            if !setting.bind(py).getattr(intern!(py, "value"))?.is(usual) {
                return Ok(None);
            }
        }
        let is_leaf = |value: Borrowed<'_, 'py, PyAny>| {
            value.is_exact_instance_of::<PyUntypedArray>()
                || value.get_type_ptr() == hooks.array_type.as_ptr().cast()
                || number_code(&value).is_some()
        };
        let has_statics = !self.static_argnums.bind(py).is_empty() || !self.static_argnames.bind(py).is_empty();
        if keywords.is_none() && !has_statics && values.iter_borrowed().all(is_leaf) {
            return Ok(call.extend(values.iter())?.then(|| py.None().into_bound(py)));
        }
        let (names, given) = match keywords {
            Some(keywords) => (keywords.keys().to_tuple(), keywords.values().to_tuple()),
            None => (PyTuple::empty(py), PyTuple::empty(py)),
        };
        let arguments = (values, given, names, &self.static_argnums, &self.static_argnames, &hooks.registry);
        let (structure, leaves): (_, Bound<'py, PyList>) =
            hooks.parse_arguments.bind(py).call1(arguments)?.extract()?;
        Ok(call.extend(leaves.iter())?.then_some(structure))
    }

    #[inline]
    fn find<'py>(&self, key: &Bound<'py, PyTuple>) -> PyResult<Option<Bound<'py, Specialisation>>> {
        let Some(candidates) = self.specialisations.bind(key.py()).get_item(key)? else { return Ok(None) };
        let context = self.hooks.trace_context.bind(key.py()).call0()?;
        for candidate in candidates.cast::<PyList>()? {
            let candidate = candidate.cast_into::<Specialisation>()?;
            if context.eq(&candidate.get().lowering.trace_context)? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}

/// What a leaf adds to the key in place of an array's type, if it is a plain Python number.
#[inline]
fn number_code(value: &Bound<'_, PyAny>) -> Option<u8> {
    match value {
        _ if value.is_exact_instance_of::<PyFloat>() => Some(128),
        _ if value.is_exact_instance_of::<PyInt>() => Some(129),
        _ if value.is_exact_instance_of::<PyBool>() => Some(130),
        _ if value.is_exact_instance_of::<PyComplex>() => Some(131),
        _ => None,
    }
}

struct Call<'a, 'py> {
    hooks: &'a Hooks,
    leaves: SmallVec<[Leaf<'py>; 8]>,
    /// Each leaf's element type, weakness and dimensions.
    types: SmallVec<[u8; 256]>,
}

struct Leaf<'py> {
    value: Bound<'py, PyAny>,
    /// A Python number has none until its parameter gives it a type.
    loan: Option<Loan<'py>>,
    is_jax: bool,
}

impl<'py> Call<'_, 'py> {
    /// Says whether tensorlift takes every leaf.
    #[inline]
    fn extend(&mut self, values: impl ExactSizeIterator<Item = Bound<'py, PyAny>>) -> PyResult<bool> {
        self.leaves.reserve(values.len());
        for value in values {
            if let Some(code) = number_code(&value) {
                self.types.push(code);
                self.leaves.push(Leaf { value, loan: None, is_jax: false });
                continue;
            }
            let Some((loan, flavour, is_jax)) = self.borrow(&value)? else { return Ok(false) };
            let shape = loan.array().shape();
            self.types.extend_from_slice(&[shape.element as u8, flavour, shape.rank() as u8]);
            shape.dimensions.iter().for_each(|length| self.types.extend_from_slice(&length.to_ne_bytes()));
            self.leaves.push(Leaf { value, loan: Some(loan), is_jax });
        }
        Ok(true)
    }

    /// The three things that `Hooks.normalise` gives, without calling that for the usual arrays.
    #[inline]
    fn borrow(&self, value: &Bound<'py, PyAny>) -> PyResult<Option<(Loan<'py>, u8, bool)>> {
        let py = value.py();
        if value.get_type_ptr() == self.hooks.array_type.as_ptr().cast() {
            let declared = value.getattr(intern!(py, "aval"))?;
            let element = element_of(declared.getattr(intern!(py, "dtype"))?.cast::<PyArrayDescr>()?)?;
            if let Some(loan) = Loan::of_buffer(value, element)? {
                return Ok(Some((loan, declared.getattr(intern!(py, "weak_type"))?.is_truthy()?.into(), true)));
            }
        } else if (value.is_exact_instance_of::<PyUntypedArray>() || is_numpy_scalar(value))
            && let Ok(loan) = Loan::new(value)
        {
            return Ok(Some((loan, 0, false)));
        }
        let normalised: Option<(Bound<'py, PyAny>, u8, bool)> =
            self.hooks.normalise.bind(py).call1((value,))?.extract()?;
        normalised.map(|(array, flavour, is_jax)| Ok((Loan::new(&array)?, flavour, is_jax))).transpose()
    }

    #[inline]
    fn run(&mut self, py: Python<'py>, specialisation: &Specialisation) -> PyResult<Literal> {
        let (executable, kept) = (specialisation.executable.get(), &specialisation.lowering.kept);
        let parameters = &executable.inner.signature().parameters;
        // JAX puts a token first for each ordered effect.
        let (tokens, parameters) = parameters.split_at(parameters.len() - kept.len());
        for (parameter, &position) in parameters.iter().zip(kept) {
            let leaf = &mut self.leaves[position];
            if let Shape::Array(array) = &parameter.shape
                && leaf.loan.as_ref().is_none_or(|loan| loan.array().shape().element != array.element)
            {
                leaf.loan = Some(Loan::converted(&leaf.value, array.element)?);
            }
        }
        let donated = if specialisation.donates { self.take_donors(py, parameters, kept)? } else { Vec::new() };
        let mut arguments: Arguments<'_> = tokens.iter().map(|_| &Literal::Token as _).collect();
        arguments.extend(kept.iter().enumerate().map(|(at, &position)| match &self.leaves[position].loan {
            Some(loan) => loan.array() as _,
            None => donated[at].as_ref().expect("a leaf without a loan is a donor") as _,
        }));
        let results = executable.run(py, &arguments, None, donated.iter().any(Option::is_some))?;
        drop(arguments);
        if specialisation.donates {
            for (_, &position) in parameters.iter().zip(kept).filter(|(parameter, _)| parameter.donation.is_some()) {
                let leaf = &mut self.leaves[position];
                if leaf.is_jax && leaf.loan.take().is_some() {
                    leaf.value.call_method0(intern!(py, "delete"))?;
                }
            }
        }
        Ok(results)
    }

    /// Deletes the donated JAX arrays that earlier calls made, and gives their memory in place of their loans.
    ///
    /// Where a view or a computation of JAX's still uses it, the tensor is still shared, and the run copies it.
    fn take_donors(
        &mut self,
        py: Python<'py>,
        parameters: &[Parameter],
        kept: &[usize],
    ) -> PyResult<Vec<Option<Buffer>>> {
        let mut donated = Vec::with_capacity(kept.len());
        for (parameter, &position) in parameters.iter().zip(kept) {
            let leaf = &mut self.leaves[position];
            let loan = leaf.loan.as_ref().filter(|_| leaf.is_jax && parameter.donation.is_some());
            let tensor = loan.and_then(|loan| donors::find(loan.array()));
            if tensor.is_some() {
                leaf.loan = None;
                leaf.value.call_method0(intern!(py, "delete"))?;
            }
            donated.push(tensor.map(|tensor| Literal::from(tensor).into()));
        }
        if donated.iter().any(Option::is_some) {
            self.hooks.collect_garbage.call0(py)?;
        }
        Ok(donated)
    }
}

impl Specialisation {
    #[inline]
    fn deliver<'py>(
        &self,
        py: Python<'py>,
        hooks: &Hooks,
        results: Literal,
        as_jax: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Lowering { results: declared, unflatten, sharding, devices, .. } = &self.lowering;
        let convert = |tensor: Tensor, (declared, finish): &(Py<PyAny>, Option<Py<PyAny>>)| {
            let mut array = if as_jax && self.donates { donors::enlist(py, tensor) } else { to_numpy(py, tensor) }?;
            if as_jax {
                let (is_committed, must_copy, keeps_64_bits) = (false, false, true);
                let arguments =
                    (declared, sharding, [array], devices, is_committed, must_copy, &hooks.zero_copy, keeps_64_bits);
                array = hooks.device_put.bind(py).call1(arguments)?;
            }
            match finish {
                Some(finish) => finish.bind(py).call1((array,)),
                None => Ok(array),
            }
        };
        match (results, unflatten) {
            (Literal::Tensor(tensor), None) => convert(tensor, &declared[0]),
            (results, unflatten) => {
                let leaves = PyList::empty(py);
                for (tensor, declared) in results.into_leaves().into_iter().zip(declared) {
                    leaves.append(convert(tensor, declared)?)?;
                }
                unflatten.as_ref().map_or_else(|| leaves.get_item(0), |unflatten| unflatten.bind(py).call1((&leaves,)))
            }
        }
    }
}
