//! Named arrays in `safetensors` files, which are mapped into memory and not read.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;
use safetensors::SafeTensors;
use safetensors::tensor::{Dtype, TensorInfo};

use super::{ArrayShape, ElementType, Packing, Storage, Tensor};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// The weights of a model, by name, from `safetensors` files. Clones share them.
///
/// Opening a file reads only its header and its single numbers. The rest is mapped into memory, so the file must not
/// be overwritten or cut short while any weight is in use. It may be deleted, or replaced by renaming another.
///
/// A weight is an argument through [`Weights::tensor`], or a constant through
/// [`ComputationBuilder::weight`](crate::ComputationBuilder::weight).
#[derive(Clone)]
pub struct Weights {
    /// What errors call the files.
    files: String,
    /// A weight of an unsupported type is an error only for whoever asks for it.
    tensors: Arc<BTreeMap<String, Result<Tensor>>>,
}

impl Weights {
    /// Maps one file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_shards([path])
    }

    /// Maps the files of a model that is stored in several. No name may be in two of them.
    pub fn open_shards(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let (mut files, mut tensors) = (Vec::new(), BTreeMap::new());
        for path in paths {
            let name = path.as_ref().display().to_string();
            let file = map(path.as_ref()).map_err(files::read_error).map_err(files::reading(path.as_ref()))?;
            let (header_bytes, header) = SafeTensors::read_metadata(&file)
                .map_err(|error| Error::invalid_argument(format!("{name} is not a whole safetensors file: {error}")))?;
            for (weight, entry) in header.tensors() {
                let tensor = in_file(&file, size_of::<u64>() + header_bytes, entry);
                let tensor = tensor.map_err(|error| error.within(&format!("the weight {weight:?} in {name}")));
                if tensors.insert(weight.clone(), tensor).is_some() {
                    let message = format!("the weight {weight:?} is in {name} and also in {}", files.join(" or "));
                    return Err(Error::invalid_argument(message));
                }
            }
            files.push(name);
        }
        Ok(Self { files: files.join(", "), tensors: Arc::new(tensors) })
    }

    /// Every name, in sorted order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// Whether a weight has this name.
    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// A weight, in the type and the shape that it is stored in. This copies nothing.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.tensors.get(name).cloned().unwrap_or_else(|| {
            let hint = self.most_like(name).map(|other| format!("; the most similar name is {other:?}"));
            let message = format!("no weight is named {name:?} in {}{}", self.files, hint.unwrap_or_default());
            Err(Error::new(ErrorKind::NotFound, message))
        })
    }

    /// A weight that has the dimensions of `expected`, and either its type or, if both are floats, any other.
    pub(crate) fn convertible_to(&self, name: &str, expected: &ArrayShape) -> Result<Tensor> {
        let tensor = self.tensor(name)?;
        let (stored, files) = (tensor.shape(), &self.files);
        let converts = stored.element == expected.element || stored.element.is_float() && expected.element.is_float();
        if converts && stored.dimensions == expected.dimensions {
            return Ok(tensor);
        }
        Err(Error::invalid_argument(format!("the weight {name:?} in {files} is {stored}, but {expected} is expected")))
    }

    /// The name that has the most in common with this one at its two ends, if that is half of it.
    fn most_like(&self, name: &str) -> Option<&str> {
        let common = |other: &str| {
            let start = name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            start + name.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count()
        };
        self.names().max_by_key(|other| common(other)).filter(|other| 2 * common(other) >= name.len())
    }
}

fn map(path: &Path) -> std::io::Result<Arc<Mmap>> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    // SAFETY: `Weights` states that the file must not change.
    unsafe { Mmap::map(&File::open(path)?) }.map(Arc::new)
}

/// The header's reader has checked that the entry's bytes lie in the file, and are as many as its shape needs.
fn in_file(file: &Arc<Mmap>, data_start: usize, entry: &TensorInfo) -> Result<Tensor> {
    let shape = ArrayShape::new(element_type(entry.dtype)?, entry.shape.iter().copied());
    let range = data_start + entry.data_offsets.0..data_start + entry.data_offsets.1;
    if shape.element_count() <= 1 {
        return Tensor::from_bytes(shape, &file[range]);
    }
    // The format promises neither that an array is aligned, nor that a boolean is 0 or 1.
    if range.start.is_multiple_of(shape.element.real().bytes()) && shape.element != ElementType::Pred {
        return Ok(Tensor::from_storage(shape, Storage::in_file(file, range)));
    }
    let bytes = Tensor::from_storage(ArrayShape::new(ElementType::U8, [range.len()]), Storage::in_file(file, range));
    bytes.packed(Packing::unchanged(&shape))?.reshape(shape.dimensions)
}

fn element_type(stored: Dtype) -> Result<ElementType> {
    Ok(match stored {
        Dtype::BOOL => ElementType::Pred,
        Dtype::I8 => ElementType::I8,
        Dtype::I16 => ElementType::I16,
        Dtype::I32 => ElementType::I32,
        Dtype::I64 => ElementType::I64,
        Dtype::U8 => ElementType::U8,
        Dtype::U16 => ElementType::U16,
        Dtype::U32 => ElementType::U32,
        Dtype::U64 => ElementType::U64,
        Dtype::F16 => ElementType::F16,
        Dtype::BF16 => ElementType::BF16,
        Dtype::F32 => ElementType::F32,
        Dtype::F64 => ElementType::F64,
        Dtype::C64 => ElementType::C64,
        other => return Err(Error::unsupported(format!("the type {other:?} is not supported"))),
    })
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Weights({} in {})", self.tensors.len(), self.files)
    }
}
