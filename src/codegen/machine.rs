//! The processor that code is made for, and Cranelift's settings for it.

use std::fmt;
use std::hash::{Hash, Hasher};

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, PointerWidth, Triple};

use crate::error::{Error, Result};
use crate::kernel::ir::{Target, Unit};

/// The instructions that generated code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// The widest vectors that this processor has.
    #[default]
    Native,
    /// Vectors of 256 bits, and no AVX-512 instruction. It is an error on a processor without AVX2.
    Avx2,
    /// Cranelift alone: vectors of 128 bits, with this processor's fused multiply-add and rounding.
    Portable,
}

#[derive(Clone)]
pub struct Machine {
    target: Target,
    pub(super) cranelift: OwnedTargetIsa,
    /// The same with the single-pass register allocator: far quicker, but its code is too slow for a loop.
    pub(super) hasty_cranelift: OwnedTargetIsa,
}

const AVX512_SETTINGS: [&str; 6] =
    ["has_avx512f", "has_avx512vl", "has_avx512dq", "has_avx512bitalg", "has_avx512vbmi", "has_avx512vnni"];

/// What a processor has if it can run AVX2 leaves.
const AVX2_SETTINGS: [&str; 11] = [
    "has_sse3",
    "has_ssse3",
    "has_sse41",
    "has_sse42",
    "has_avx",
    "has_avx2",
    "has_fma",
    "has_bmi1",
    "has_bmi2",
    "has_lzcnt",
    "has_popcnt",
];

impl Machine {
    /// The target of this triple, or the host if there is none. A triple says nothing of extensions, so the code
    /// uses only those that `isa` asks for by name, even if it is the host's.
    pub fn named(triple: Option<&str>, isa: Isa) -> Result<Self> {
        let Some(name) = triple else { return Self::host(isa) };
        let refuse = |reason: &dyn fmt::Display| Error::unsupported(format!("cannot compile for `{name}`: {reason}"));
        let triple: Triple = name.parse().map_err(|error| refuse(&error))?;
        let is_x86 = triple.architecture == Architecture::X86_64;
        let is_known = is_x86 || triple.architecture == Architecture::Aarch64(Aarch64Architecture::Aarch64);
        if !is_known || triple.binary_format != BinaryFormat::Elf || triple.pointer_width() != Ok(PointerWidth::U64) {
            return Err(refuse(&"the targets are x86_64 and aarch64, with 64-bit ELF objects"));
        }
        let mut features = isa::lookup(triple).map_err(|error| refuse(&error))?;
        let target = match isa {
            Isa::Native | Isa::Portable => Target::new(Unit::Vector128, !is_x86),
            Isa::Avx2 if is_x86 => {
                AVX2_SETTINGS.iter().try_for_each(|name| features.enable(name)).map_err(Error::internal)?;
                Target::new(Unit::Avx2, true)
            }
            Isa::Avx2 => return Err(refuse(&"the instruction set avx2 is for x86_64")),
        };
        Self::new(target, &features)
    }

    pub fn host(isa: Isa) -> Result<Self> {
        let mut target = host_target();
        target.vector = match (isa, target.vector) {
            (Isa::Native, widest) => widest,
            (Isa::Portable, _) => Unit::Vector128,
            (Isa::Avx2, Unit::Avx2 | Unit::Avx512) => Unit::Avx2,
            (Isa::Avx2, Unit::Scalar | Unit::Vector128) => {
                return Err(Error::invalid_argument(
                    "the instruction set avx2 needs AVX2, FMA, F16C and BMI2, and this processor lacks one of them",
                ));
            }
        };
        let mut features = cranelift_native::builder().map_err(unsupported_host)?;
        if cfg!(target_arch = "x86_64") && target.vector != Unit::Avx512 {
            AVX512_SETTINGS.iter().try_for_each(|name| features.set(name, "false")).map_err(Error::internal)?;
        }
        Self::new(target, &features)
    }

    /// The host's architecture with no extension: SSE2 on x86-64.
    pub(super) fn baseline() -> Result<Self> {
        let features = cranelift_native::builder_with_options(false).map_err(unsupported_host)?;
        Self::new(Target::new(Unit::Vector128, false), &features)
    }

    fn new(target: Target, features: &isa::Builder) -> Result<Self> {
        let mut flags = settings::builder();
        for (name, value) in [
            // Kernel IR is already shared, folded, hoisted and in order. Optimising costs time, and undoes the order.
            ("opt_level", "none"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("unwind_info", "false"),
            // A large frame must not step over the stack's guard page, and the other strategy needs a library call.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).map_err(Error::internal)?;
        }
        let finish = |flags| features.finish(settings::Flags::new(flags)).map_err(Error::internal);
        let cranelift = finish(flags.clone())?;
        flags.set("regalloc_algorithm", "single_pass").map_err(Error::internal)?;
        Ok(Self { target, cranelift, hasty_cranelift: finish(flags)? })
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub(super) fn is_x86(&self) -> bool {
        self.cranelift.triple().architecture == Architecture::X86_64
    }
}

/// Covers all that the code depends on. Cranelift's other settings are the same throughout a build.
impl Hash for Machine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { target, cranelift, hasty_cranelift: _ } = self;
        (target, cranelift.triple(), cranelift.isa_flags_hash_key()).hash(state);
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = self.cranelift.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
        let extensions: Vec<_> = flags.filter_map(|flag| flag.name.strip_prefix("has_")).collect();
        write!(f, "{}", self.cranelift.triple())?;
        if extensions.is_empty() { Ok(()) } else { write!(f, " with {}", extensions.join(", ")) }
    }
}

fn unsupported_host(reason: &str) -> Error {
    Error::unsupported(format!("cannot generate code for this processor: {reason}"))
}

#[cfg(target_arch = "x86_64")]
fn host_target() -> Target {
    macro_rules! has {
        ($($feature:tt),*) => { $(std::is_x86_feature_detected!($feature))&&* };
    }
    let vector = if !has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt") {
        Unit::Vector128
    } else if has!("avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512cd") {
        Unit::Avx512
    } else {
        Unit::Avx2
    };
    Target { vector, fma: has!("avx", "fma"), rounding: has!("sse4.1"), population_count: has!("avx512vpopcntdq") }
}

#[cfg(not(target_arch = "x86_64"))]
fn host_target() -> Target {
    Target::new(Unit::Vector128, true)
}
