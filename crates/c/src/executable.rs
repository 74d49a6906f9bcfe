//! Compiling, loading and running.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use smallvec::SmallVec;
use tensorlift::{ArrayShape, BorrowedArray, Client, CompileOptions, Computation, Executable, Result};

use crate::client::tl_client;
use crate::context::tl_context;
use crate::handles::{self, Object};
use crate::pointers::{check_list, list, text};
use crate::status::{Outcome, attempt, attempt_to_make, invalid};
use crate::tensor::{Tensors, check_outputs, tensors, tl_tensor, tl_type};

/// A program that is ready to run. Its arguments and results are flat lists of arrays: tuples count depth first.
pub struct tl_executable {
    executable: Executable,
    arguments: Vec<ArrayShape>,
    results: Vec<ArrayShape>,
}

impl Object for tl_executable {
    const NAME: &str = "tl_executable";
}

/// The type and dimensions of an argument or a result.
#[repr(C)]
pub struct tl_shape {
    pub r#type: tl_type,
    pub rank: c_int,
    /// It lasts as long as the executable.
    pub dimensions: *const usize,
}

/// Compiles StableHLO text, whose entry is `@main` or its only function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_compile(
    context: *mut tl_context,
    client: *mut tl_client,
    program: *const c_char,
) -> *mut tl_executable {
    handles::make("tl_compile", || {
        // SAFETY: the caller's promise.
        let program = unsafe { text("program", program) }?;
        compile("compile", context, client, |client, options| client.compile_stablehlo(program, options))
    })
}

/// Compiles a file of StableHLO text, or loads a saved executable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_compile_file(
    context: *mut tl_context,
    client: *mut tl_client,
    path: *const c_char,
) -> *mut tl_executable {
    handles::make("tl_compile_file", || {
        // SAFETY: the caller's promise.
        let path = unsafe { text("path", path) }?;
        compile("compile", context, client, |client, options| client.compile_file(path, options))
    })
}

/// Loads the bytes of a saved executable, and keeps no pointer to them. They hold machine code: load only what you
/// would trust as a shared library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_load(
    context: *mut tl_context,
    client: *mut tl_client,
    bytes: *const c_void,
    size: usize,
) -> *mut tl_executable {
    handles::make("tl_load", || {
        // SAFETY: the caller's promise.
        let bytes = unsafe { list("bytes", bytes.cast(), size) }?;
        compile("load", context, client, |client, options| client.load(bytes, options))
    })
}

fn compile(
    event: &str,
    context: *const tl_context,
    client: *const tl_client,
    work: impl FnOnce(&Client, &CompileOptions) -> Result<Executable>,
) -> Outcome<tl_executable> {
    let (context, client) = (handles::get("context", context)?, handles::get("client", client)?);
    let executable = context.0.run(event, |_| work(&client.client, &client.options))?;
    let signature = executable.signature();
    let arguments = signature.parameters.iter().flat_map(|parameter| parameter.shape.leaves()).cloned().collect();
    let results = signature.result.leaves().into_iter().cloned().collect();
    Ok(tl_executable { executable, arguments, results })
}

/// Compiles StableHLO text to a file that holds a saved executable, as `tensorlift compile` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_save(
    context: *mut tl_context,
    client: *mut tl_client,
    program: *const c_char,
    path: *const c_char,
) -> bool {
    let work = || {
        let (context, client) = (handles::get("context", context)?, handles::get("client", client)?);
        // SAFETY: the caller's promise.
        let (program, path) = unsafe { (text("program", program)?, text("path", path)?) };
        Ok(context.0.run("save", |_| {
            client.client.save(&Computation::from_stablehlo(program)?, &client.options)?.write(path)
        })?)
    };
    attempt("tl_save", work).is_some()
}

/// How many arrays it takes, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn tl_executable_argument_count(executable: *const tl_executable) -> isize {
    let work = || Ok(handles::get("executable", executable)?.arguments.len() as isize);
    attempt("tl_executable_argument_count", work).unwrap_or(-1)
}

/// How many arrays it gives, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn tl_executable_result_count(executable: *const tl_executable) -> isize {
    let work = || Ok(handles::get("executable", executable)?.results.len() as isize);
    attempt("tl_executable_result_count", work).unwrap_or(-1)
}

/// The shape of an argument. On failure its type is `TL_TYPE_INVALID`.
#[unsafe(no_mangle)]
pub extern "C" fn tl_executable_argument_shape(executable: *const tl_executable, index: usize) -> tl_shape {
    shape("tl_executable_argument_shape", executable, index, |executable| &executable.arguments)
}

/// The shape of a result. On failure its type is `TL_TYPE_INVALID`.
#[unsafe(no_mangle)]
pub extern "C" fn tl_executable_result_shape(executable: *const tl_executable, index: usize) -> tl_shape {
    shape("tl_executable_result_shape", executable, index, |executable| &executable.results)
}

fn shape(
    function: &str,
    executable: *const tl_executable,
    index: usize,
    shapes: fn(&tl_executable) -> &[ArrayShape],
) -> tl_shape {
    let work = || {
        let executable = handles::get("executable", executable)?;
        let shapes = shapes(&executable);
        let shape =
            shapes.get(index).ok_or_else(|| invalid(format!("index is {index}, but there are {}", shapes.len())))?;
        Ok(tl_shape {
            r#type: shape.element.into(),
            rank: shape.rank() as c_int,
            dimensions: shape.dimensions.as_ptr(),
        })
    };
    attempt(function, work).unwrap_or(tl_shape { r#type: tl_type::Invalid, rank: -1, dimensions: ptr::null() })
}

/// Runs the program, and fills `results` with new tensors, each for the caller to free. On failure it fills it with
/// NULL. Arguments are never changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_execute(
    context: *mut tl_context,
    executable: *const tl_executable,
    arguments: *const *mut tl_tensor,
    argument_count: usize,
    results: *mut *mut tl_tensor,
    result_count: usize,
) -> bool {
    let run = || {
        let (context, object) = (handles::get("context", context)?, handles::get("executable", executable)?);
        // SAFETY: the caller's promise.
        let arguments = unsafe { tensors("arguments", arguments, argument_count) }?;
        let (executable, expected) = (&object.executable, object.results.len());
        if result_count != expected {
            return Err(invalid(format!("result_count is {result_count}, but {} gives {expected}", executable.name())));
        }
        let values = context.0.run(executable.name(), |options| executable.run_with(&arrays(&arguments), options))?;
        Ok(values.into_iter().map(tl_tensor::owning).collect::<Result<Vec<_>>>()?)
    };
    let work = || {
        check_list("results", results, result_count)?;
        // Only now is the list written, because it may be the list of arguments.
        let mut outcome = run().map(Vec::into_iter);
        for position in 0..result_count {
            let handle = outcome.as_mut().ok().and_then(Iterator::next).map_or(ptr::null_mut(), handles::insert);
            // SAFETY: the caller's promise.
            unsafe { results.add(position).write(handle) };
        }
        outcome
    };
    attempt_to_make("tl_execute", work).is_some()
}

/// Runs the program, and writes its results to borrowed tensors of their shapes.
///
/// Outputs may have any strides that keep their elements apart, and may overlap the arguments. If none does either,
/// nothing is copied. A run that starts and then fails leaves each output as it was, or zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_execute_into(
    context: *mut tl_context,
    executable: *const tl_executable,
    arguments: *const *mut tl_tensor,
    argument_count: usize,
    outputs: *const *mut tl_tensor,
    output_count: usize,
) -> bool {
    let work = || {
        let (context, object) = (handles::get("context", context)?, handles::get("executable", executable)?);
        // SAFETY: the caller's promise.
        let (arguments, outputs) =
            unsafe { (tensors("arguments", arguments, argument_count)?, tensors("outputs", outputs, output_count)?) };
        check_outputs(&outputs)?;
        // SAFETY: the caller lent the outputs' memory for writing.
        let run = |options: &_| unsafe {
            object.executable.run_borrowed_into(&arrays(&arguments), &arrays(&outputs), options)
        };
        Ok(context.0.run(object.executable.name(), run)?)
    };
    attempt("tl_execute_into", work).is_some()
}

fn arrays(tensors: &Tensors) -> SmallVec<[&BorrowedArray<'static>; 8]> {
    tensors.iter().map(|tensor| &tensor.array).collect()
}

/// Frees the executable. Its results stay valid, and so do its runs on other threads.
#[unsafe(no_mangle)]
pub extern "C" fn tl_executable_free(executable: *mut tl_executable) -> bool {
    handles::free("tl_executable_free", "executable", executable)
}
