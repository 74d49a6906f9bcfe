//! tensorlift compiles tensor programs to native code inside the process that runs them.

mod error;
mod files;
pub mod limits;
mod logger;
mod origin;
mod status;
mod tensor;

mod ir;

mod builder;
mod stablehlo;

mod interpreter;

mod passes;

mod derivatives;

mod plan;

mod kernel;

mod codegen;

mod cache;

mod runtime;

mod compare;
mod compile;
mod computation;
mod device_info;
mod differentiation;
mod donation;
mod explain;
#[cfg(feature = "npz")]
mod inputs;
mod object;
mod saving;
mod specialized;
mod statistics;

pub use builder::{
    AxisIndex, AxisList, Bundle, ComputationBuilder, ConvolutionOptions, OpMetadata, Operand, TriangularOptions, Value,
};
pub use cache::{CacheSize, CacheStatistics, DiskCache};
pub use codegen::Isa;
pub use compare::{Distribution, Inputs, compare, random_inputs};
pub use compile::{Backend, CompileOptions};
pub use computation::Computation;
pub use device_info::DeviceInfo;
pub use error::{Error, ErrorKind, Result};
pub use explain::Stage;
pub use ir::{
    BinaryOp, ConvolutionAxes, Direction, Donation, DotAxes, FftKind, GatherAxes, PadAxis, Padding, Parameter,
    RandomAlgorithm, ReplicaGroups, Signature, Transposition, UnaryOp, Window,
};
pub use logger::{Logger, Severity, set_logger, set_verbosity};
pub use object::{ObjectFile, ObjectOptions};
pub use origin::Origin;
pub use runtime::{
    Argument, Buffer, CancelToken, Client, ClientOptions, Device, DeviceOptions, Executable, Feed, HostError,
    HostFunctions, KernelTime, Output, PreparedCall, Run, RunOptions, Stop,
};
pub use runtime::{Context, Counters, catch_panic};
pub use saving::SavedExecutable;
pub use specialized::{SpecializeOptions, Specialized};
pub use statistics::Statistics;
pub use status::Status;
pub use tensor::BorrowedArray;
#[cfg(feature = "npz")]
pub use tensor::npz;
pub use tensor::{
    ArrayShape, Axes, Dimensions, Element, ElementKind, ElementType, IntoLiteral, Literal, Shape, Tensor, Weights,
};
// The crates whose types are in the API, so that users need not match their versions.
pub use {half, ndarray, num_complex};
