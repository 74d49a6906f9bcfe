//! Object files with a C header: a compiled program that runs with no compiler in the process.

use std::io::Write;
use std::path::Path;

use tensorlift_support::{Pool, Status};

use super::compile::{Backend, CompileOptions};
use crate::codegen::{self, Machine, ObjectLayout, SPARE_STACK_BYTES};
use crate::computation::Computation;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::ir::{Effect, Signature};
use crate::kernel::Resources;
use crate::runtime::{Effects, check_threads, is_python_callback};

/// How an object file is made, beyond its [`CompileOptions`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectOptions {
    /// With `model`, the default, the function is `model_run` and the header defines `MODEL_SCRATCH_BYTES`.
    /// What C does not allow in a name becomes `_`.
    pub name: String,
    /// A triple such as `aarch64-unknown-linux-gnu`. The code then runs on any processor of that architecture,
    /// unless [`Isa::Avx2`](crate::Isa::Avx2) is asked for. By default it is for this processor, with all that it has.
    pub target: Option<String>,
    /// How many threads work on one call, the caller included. More than 1, the default, needs the support library.
    pub threads: usize,
}

impl Default for ObjectOptions {
    fn default() -> Self {
        Self { name: "model".into(), target: None, threads: 1 }
    }
}

/// An object file and its C header.
#[derive(Clone)]
#[non_exhaustive]
pub struct ObjectFile {
    /// What the linker takes.
    pub bytes: Vec<u8>,
    /// Declares the function and the size of its scratch.
    pub header: String,
    /// The working memory that each call must be given: a multiple of 64, and never 0.
    pub scratch_bytes: usize,
    /// Whether it must be linked with the support library, for large products, factorisations, transforms, sorts
    /// or threads.
    pub needs_support: bool,
}

impl ObjectFile {
    /// Writes the object to `path`, and the header beside it with the extension `h`. If either cannot be written,
    /// both old files are left whole.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, header_path) = (path.as_ref(), path.as_ref().with_extension("h"));
        if path == header_path {
            return Err(Error::invalid_argument(format!("cannot write {}: its header has that name", path.display())));
        }
        let object = files::stage(path, |file| file.write_all(&self.bytes))?;
        let header = files::stage(&header_path, |file| file.write_all(self.header.as_bytes()))?;
        object.commit().and_then(|()| header.commit())
    }
}

impl std::fmt::Debug for ObjectFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ObjectFile({} bytes)", self.bytes.len())
    }
}

impl Computation {
    /// Compiles to an object file that C, or Rust without tensorlift, can call.
    ///
    /// A program that has checks, host functions or other effects that need the runtime is refused.
    pub fn compile_object(&self, options: &CompileOptions, object: &ObjectOptions) -> Result<ObjectFile> {
        if options.backend != Backend::Jit {
            return Err(Error::invalid_argument("an object file holds native code, so it cannot use the interpreter"));
        }
        let ObjectOptions { name, target, threads } = object;
        check_threads(*threads)?;
        let machine = Machine::named(target.as_deref(), options.isa)?;
        // The C function's results never overlap its arguments, and nothing there would receive the times of steps.
        let options = &CompileOptions { profile: false, ..options.clone() };
        // The machine that runs the object may have more processors than this one.
        let compilers = Pool::new(Some(Pool::new(None).threads().min(*threads)));
        let artifact = self.without_donations().generate(options, &machine, &compilers)?.artifact;
        let resources = &artifact.resources;
        let has_tasks = resources.parallel || !resources.routines.is_empty();
        let threads = if has_tasks && artifact.can_share_kernels() { *threads } else { 1 };
        let (pool, name) = (Pool::new(Some(threads)), identifier(name));
        let routines = resources.prepare_routines()?;
        let layout = ObjectLayout {
            name: &name,
            needs_support: threads > 1 || !routines.is_empty(),
            threads,
            arena_bytes: resources.padded_arena_bytes(),
            shared_bytes: resources.shared_bytes(&routines, &pool),
            local_bytes: resources.padded_local_bytes(),
            random_effects: random_effects(resources)?,
            first_random_key: Effects::first_key(options.seed),
        };
        let total = layout.arena_bytes.saturating_add(layout.shared_bytes).max(1).checked_next_multiple_of(64);
        let scratch_bytes = total.filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or_else(|| {
            Error::new(ErrorKind::ResourceExhausted, "the program needs more memory than can be addressed")
        })?;
        // A page covers the saved registers and the exported function.
        let stack_bytes = artifact.stack_bytes() + if layout.needs_support { SPARE_STACK_BYTES } else { 4096 };
        Ok(ObjectFile {
            bytes: codegen::write_object(&artifact, &machine, &layout)?,
            header: header(self.signature(), &machine, &layout, scratch_bytes, stack_bytes),
            scratch_bytes,
            needs_support: layout.needs_support,
        })
    }
}

/// The numbers of the effects that draw random states. Fails at an effect that cannot work without the runtime.
fn random_effects(resources: &Resources) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for (number, site) in resources.effects.iter().enumerate() {
        let refuse =
            |what: &str| Err(Error::unsupported(format!("{what} cannot be in an object file")).at(&site.origin));
        match &site.effect {
            Effect::RandomState => numbers.push(number),
            // As with the JIT, only reaching one is a failure.
            Effect::HostCall { name, .. } if is_python_callback(name) => {}
            Effect::HostCall { name, .. } => return refuse(&format!("custom_call: the host function \"{name}\"")),
            other => return refuse(&format!("{}: this op needs the runtime, so it", other.name())),
        }
    }
    Ok(numbers)
}

/// A C identifier that is not reserved.
fn identifier(name: &str) -> String {
    let name = plain(name);
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("model_{name}") }
}

/// Nothing in the result can end a comment or a declaration.
fn plain(text: &str) -> String {
    text.chars().map(|character| if character.is_ascii_alphanumeric() { character } else { '_' }).collect()
}

fn header(
    signature: &Signature,
    machine: &Machine,
    layout: &ObjectLayout<'_>,
    scratch_bytes: usize,
    stack_bytes: usize,
) -> String {
    let inputs = signature.parameters.iter().flat_map(|parameter| {
        parameter.shape.leaves().into_iter().map(|shape| format!("{shape} {}", plain(&parameter.name)))
    });
    let inputs = inputs.enumerate().map(|(number, input)| format!(" *   inputs[{number}]   {input}\n"));
    let results = signature.result.leaves().into_iter().enumerate();
    let arrays: String =
        inputs.chain(results.map(|(number, shape)| format!(" *   results[{number}]  {shape}\n"))).collect();
    let linking = match layout.needs_support {
        true => "Link with libtensorlift_support.a of the same release, and -lm -lpthread -ldl.",
        false => "The object needs no library.",
    };
    let (name, upper, threads) = (layout.name, layout.name.to_ascii_uppercase(), layout.threads);
    let (version, failed, bad_scratch) = (env!("CARGO_PKG_VERSION"), Status::FAILED.0, codegen::BAD_SCRATCH);
    format!(
        r#"/* Made by tensorlift {version} for {machine}.
 * {linking} */
#ifndef TENSORLIFT_OBJECT_{name}_H
#define TENSORLIFT_OBJECT_{name}_H

/* The working memory of one call. It must be aligned to 64 bytes, and may hold anything. */
#define {upper}_SCRATCH_BYTES {scratch_bytes}
/* The most that a call takes of its caller's stack. */
#define {upper}_STACK_BYTES {stack_bytes}
/* How many threads may work on one call, the caller included. */
#define {upper}_THREADS {threads}

#ifdef __cplusplus
extern "C" {{
#endif

/* Arrays are dense, row-major and aligned to their element. No result may overlap another array or the scratch.
 * Calls that each have their own scratch may run at once.
 *
{arrays} *
 * Returns 0 on success, {failed} if the run failed, and {bad_scratch} if the scratch is null or misaligned. */
int {name}_run(const void *const *inputs, void *const *results, void *scratch);

#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}
