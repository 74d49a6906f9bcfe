//! Ties the layers together: each file adds to the public types what no one layer could give them alone.

mod compile;
mod device_info;
mod differentiation;
mod donation;
#[cfg(unix)]
mod guarded;
#[cfg(feature = "npz")]
mod inputs;
mod object;
mod saving;
mod specialized;
mod statistics;

pub use compile::{Backend, CompileOptions};
pub use device_info::DeviceInfo;
#[cfg(unix)]
pub use guarded::Edge;
pub use object::{ObjectFile, ObjectOptions};
pub use saving::SavedExecutable;
pub use specialized::{SpecializeOptions, Specialized};
pub use statistics::Statistics;
