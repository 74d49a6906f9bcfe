//! The options of `tensorlift.compile`, and compiling under them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use tensorlift::{Backend, Client, ClientOptions, CompileOptions, Computation, DiskCache, Isa, Result, Tensor};

use crate::arrays::to_tensor;
use crate::context::Context;
use crate::errors::{invalid_argument, raise};
use crate::executable::Executable;
use crate::host::Hosts;

/// Checked options, with the client that they ask for.
#[pyclass(frozen, module = "tensorlift._native")]
pub struct Compiler {
    client: Client,
    options: CompileOptions,
    context: Option<Py<Context>>,
}

enum Source<'a> {
    Text(String),
    Saved(&'a [u8]),
    File(PathBuf),
}

#[pymethods]
impl Compiler {
    #[new]
    fn new(
        backend: &Bound<'_, PyAny>,
        isa: &Bound<'_, PyAny>,
        threads: &Bound<'_, PyAny>,
        cache_dir: &Bound<'_, PyAny>,
        context: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let backend = choose("backend", backend, &[("jit", Backend::Jit), ("interpreter", Backend::Interpreter)])?;
        let isa = choose("isa", isa, &[("native", Isa::Native), ("avx2", Isa::Avx2), ("portable", Isa::Portable)])?;
        let threads = threads.extract().map_err(|_| wrong("threads", "a positive integer", threads))?;
        let folder: Option<PathBuf> = cache_dir.extract().map_err(|_| wrong("cache_dir", "a path", cache_dir))?;
        let folder = folder.or_else(|| std::env::var_os("TENSORLIFT_CACHE_DIR").map(PathBuf::from));
        Ok(Self {
            // An empty path has no absolute form, and means no cache.
            client: client(threads, folder.and_then(|folder| std::path::absolute(folder).ok())).map_err(raise)?,
            options: CompileOptions { backend, isa, ..CompileOptions::default() },
            context: context.extract().map_err(|_| wrong("context", "a tensorlift.Context", context))?,
        })
    }

    /// `constants` are what the text's `dense_resource<0>`, `dense_resource<1>` and so on stand for. `recipe` makes the
    /// executable again, in the process that unpickles it.
    #[pyo3(signature = (program, host_functions, *, constants = Vec::new(), recipe = None))]
    fn compile(
        &self,
        program: &Bound<'_, PyAny>,
        host_functions: &Bound<'_, PyAny>,
        constants: Vec<Bound<'_, PyAny>>,
        recipe: Option<Py<PyAny>>,
    ) -> PyResult<Executable> {
        let py = program.py();
        let source = if let Ok(text) = program.cast::<PyString>() {
            Source::Text(text.to_string_lossy().into_owned())
        } else if let Ok(saved) = program.cast::<PyBytes>() {
            Source::Saved(saved.as_bytes())
        } else {
            let kinds = "StableHLO text, the bytes of a saved executable or a path";
            Source::File(program.extract().map_err(|_| wrong("the program", kinds, program.get_type().as_any()))?)
        };
        let constants = constants.iter().map(to_tensor).collect::<PyResult<_>>()?;
        let hosts = Hosts::new(host_functions)?;
        let options = CompileOptions { host_functions: hosts.registered(), ..self.options.clone() };
        let work = || self.compile_source(source, constants, &options);
        let executable = py.detach(|| match &self.context {
            Some(context) => context.get().0.run("compile", |_| work()),
            None => tensorlift::catch_panic(work),
        });
        let context = self.context.as_ref().map(|context| context.clone_ref(py));
        Ok(Executable::new(executable.map_err(raise)?, hosts, context, recipe))
    }
}

impl Compiler {
    fn compile_source(
        &self,
        source: Source<'_>,
        constants: Vec<Tensor>,
        options: &CompileOptions,
    ) -> Result<tensorlift::Executable> {
        match source {
            Source::Text(text) if constants.is_empty() => self.client.compile_stablehlo(text, options),
            Source::Text(text) => {
                self.client.compile(&Computation::from_stablehlo_with_constants(&text, constants)?, options)
            }
            Source::Saved(bytes) => self.client.load(bytes, options),
            Source::File(path) => self.client.compile_file(path, options),
        }
    }
}

/// Executables of equal options share their threads, their idle memory and their cache.
fn client(threads: Option<usize>, cache_folder: Option<PathBuf>) -> Result<Client> {
    type Key = (Option<usize>, Option<PathBuf>);
    static CLIENTS: Mutex<BTreeMap<Key, Client>> = Mutex::new(BTreeMap::new());
    let (mut clients, key) = (CLIENTS.lock().unwrap_or_else(PoisonError::into_inner), (threads, cache_folder));
    if let Some(client) = clients.get(&key) {
        return Ok(client.clone());
    }
    let disk_cache = key.1.clone().map(DiskCache::new);
    let client = Client::with_options(&ClientOptions { threads, disk_cache, ..ClientOptions::default() })?;
    // Nothing can serve the feeds, so no run may wait for them.
    client.infeed(0)?.close();
    client.outfeed(0)?.close();
    Ok(clients.entry(key).or_insert(client).clone())
}

fn choose<T: Copy>(option: &str, given: &Bound<'_, PyAny>, choices: &[(&str, T)]) -> PyResult<T> {
    let name = given.extract::<&str>().ok();
    choices.iter().find(|choice| Some(choice.0) == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| format!("'{}'", choice.0)).collect();
        wrong(option, &format!("one of {}", names.join(", ")), given)
    })
}

fn wrong(option: &str, expected: &str, given: &Bound<'_, PyAny>) -> PyErr {
    invalid_argument(format!("{option} must be {expected}, not {given:?}"))
}
