//! Weights from files, their packed forms, and functions that specialise themselves to shapes.

mod files;
mod products;
mod specialized;

use std::path::PathBuf;

use tempfile::TempDir;
use tensorlift::{Backend, CompileOptions, Computation, Literal, Tensor, Weights};

/// A `safetensors` file in a folder of its own.
struct Stored {
    path: PathBuf,
    _folder: TempDir,
}

impl Stored {
    /// Each entry has a name, the format's name for its type, and a tensor. The data starts `skew` bytes after a
    /// multiple of 8.
    fn new(entries: &[(&str, &str, &Tensor)], skew: usize) -> Self {
        let (mut header, mut data) = (serde_json::Map::new(), Vec::new());
        for (name, dtype, tensor) in entries {
            let (shape, offsets) = (&tensor.shape().dimensions[..], [data.len(), data.len() + tensor.bytes().len()]);
            header.insert((*name).into(), serde_json::json!({"dtype": dtype, "shape": shape, "data_offsets": offsets}));
            data.extend_from_slice(tensor.bytes());
        }
        let mut header = serde_json::to_vec(&header).unwrap();
        header.resize(header.len().next_multiple_of(8) + skew, b' ');
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("model.safetensors");
        std::fs::write(&path, [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()).unwrap();
        Self { path, _folder: folder }
    }

    fn open(&self) -> Weights {
        Weights::open(&self.path).unwrap()
    }
}

/// Small whole numbers, which every float type holds, and whose sums of products are exact in any order.
fn numbers<T: tensorlift::Element>(dimensions: &[usize], convert: impl Fn(f32) -> T) -> Tensor {
    let count = dimensions.iter().product();
    let mut random = fastrand::Rng::with_seed(count as u64);
    let elements: Vec<_> = (0..count).map(|_| convert(random.i8(-4..5).into())).collect();
    Tensor::new(dimensions.to_vec(), &elements).unwrap()
}

fn floats(dimensions: &[usize]) -> Tensor {
    numbers(dimensions, |number| number)
}

fn interpreted(computation: &Computation, arguments: &[Tensor]) -> Literal {
    let options = CompileOptions { backend: Backend::Interpreter, ..CompileOptions::default() };
    computation.compile_with(&options).unwrap().execute(arguments).unwrap()
}
