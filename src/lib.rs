//! tensorlift compiles tensor programs to fused, vectorised, threaded native code, inside the process that runs them.
//!
//! ```
//! use tensorlift::ndarray::{Array1, array};
//! use tensorlift::{ComputationBuilder, Shape};
//!
//! let b = ComputationBuilder::new("classify");
//! let x = b.parameter("x", Shape::array::<f32>([2, 3]));
//! let w = b.parameter("w", Shape::array::<f32>([3, 2]));
//! let classify = b.build((x.matmul(w) + 0.5).relu().argmax(-1))?.compile()?;
//!
//! let x = array![[1.0_f32, 0.0, 0.0], [0.0, 1.0, 1.0]];
//! let w = array![[2.0_f32, 1.0], [0.0, 1.0], [1.0, 1.0]];
//! let classes: Array1<i32> = classify.execute((&x, &w))?.try_into()?;
//! assert_eq!(classes, array![0, 1]);
//! # Ok::<(), tensorlift::Error>(())
//! ```
//!
//! A [`ComputationBuilder`] records ops on [`Value`]s and makes a [`Computation`] of them, as
//! [`Computation::from_stablehlo`] does of the text that JAX prints. Compiling one gives an [`Executable`], which any
//! number of threads may call on `ndarray` arrays, [`Tensor`]s and scalars. The [`tutorial`] goes on from here.
//!
//! | To | See |
//! |---|---|
//! | Write array code | [`Value`] |
//! | Loop and branch | [`for_loop`](ComputationBuilder::for_loop), [`scan`](ComputationBuilder::scan), [`while_loop`](ComputationBuilder::while_loop), [`if_else`](ComputationBuilder::if_else) |
//! | Differentiate | [`grad`](ComputationBuilder::grad), [`Computation::grad`] |
//! | Load a model's weights | [`Weights`] |
//! | Take arguments of varying shapes | [`Specialized`] |
//! | Choose threads, the back end or the instruction set | [`Client`], [`CompileOptions`] |
//! | Update state in place | [`Buffer`], [`Computation::donating`] |
//! | Call with no allocation | [`PreparedCall`] |
//! | Cancel, queue or limit runs | [`RunOptions`], [`Device`] |
//! | Compile once | [`DiskCache`], [`SavedExecutable`], [`ObjectFile`] |
//! | Check or inspect the generated code | [`compare()`], [`Computation::explain`] |
//!
//! Bad input gives an [`Error`] that names the cause and the line of your source that it came from.
//!
//! Later releases may add fields to the structs of options, so end each one that you write with `..Default::default()`.
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `cli`, the default | The `tensorlift` command, and `npz` |
//! | `npz` | Reading and writing NumPy's `.npz` files |
//! | `mpi` | Replicas in several processes |

#![warn(missing_docs)]

mod builder;
mod cache;
mod codegen;
mod compare;
mod computation;
mod derivatives;
mod error;
mod explain;
mod facade;
mod files;
mod interpreter;
mod ir;
mod kernel;
pub mod limits;
mod logger;
mod origin;
mod passes;
mod plan;
mod runtime;
mod stablehlo;
mod status;
mod tensor;
mod text;
mod threads;

pub use builder::{
    AxisIndex, AxisList, Bundle, ComputationBuilder, ConvolutionOptions, OpMetadata, Operand, TriangularOptions, Value,
};
pub use cache::{CacheSize, CacheStatistics, DiskCache};
pub use codegen::Isa;
pub use compare::{Distribution, Inputs, compare, random_inputs};
pub use computation::Computation;
pub use error::{Error, ErrorKind, Result};
pub use explain::Stage;
#[cfg(unix)]
#[doc(hidden)]
pub use facade::Edge;
pub use facade::{
    Backend, CompileOptions, DeviceInfo, ObjectFile, ObjectOptions, SavedExecutable, SpecializeOptions, Specialized,
    Statistics,
};
pub use ir::{
    BinaryOp, ConvolutionAxes, Direction, Donation, DotAxes, FftKind, GatherAxes, PadAxis, Padding, Parameter,
    RandomAlgorithm, ReplicaGroups, Signature, Transposition, UnaryOp, Window,
};
pub use logger::{Logger, Severity, set_logger, set_verbosity};
pub use origin::Origin;
pub use runtime::{
    Argument, Buffer, CancelToken, Client, ClientOptions, Context, Counters, Device, DeviceOptions, Executable, Feed,
    HostError, HostFunctions, KernelTime, Output, PreparedCall, Run, RunOptions, Stop, catch_panic,
};
pub use status::Status;
#[cfg(feature = "npz")]
pub use tensor::npz;
pub use tensor::{
    ArrayShape, Axes, BorrowedArray, Dimensions, Element, ElementKind, ElementType, IntoLiteral, Literal, Shape,
    Tensor, Weights,
};
// The crates whose types are in the API, so that users need not match their versions.
pub use {half, ndarray, num_complex};

#[cfg(any(doc, doctest))]
#[doc = include_str!("../docs/tutorial.md")]
pub mod tutorial {}

#[cfg(doctest)]
mod manual;
