//! Arrays in files, as `numpy.savez`, `numpy.savez_compressed` and `numpy.save` write them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Tensor, npy};
use crate::error::{Error, Result};
use crate::files;

/// Reads the arrays `arr_0`, `arr_1`, ... of an `.npz` file, or the one array of an `.npy` file. For arrays with other
/// names, see [`Signature::read_inputs`](crate::Signature::read_inputs).
///
/// Either byte order and either axis order will do. Two bytes of void, `|V2`, are a bf16.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Tensor>> {
    let Arrays { numbered, named } = read_arrays(path.as_ref())?;
    match named.keys().next() {
        Some(name) => Err(unreadable(path.as_ref(), format!("it has {name:?}, but no arr_{}", numbered.len()))),
        None => Ok(numbered),
    }
}

/// What a file holds.
pub(crate) struct Arrays {
    /// `arr_0`, `arr_1` and so on.
    pub numbered: Vec<Tensor>,
    /// One that cannot be read is an error only for whoever wants it.
    pub named: BTreeMap<String, Result<Tensor>>,
}

impl Arrays {
    pub fn new(mut named: BTreeMap<String, Result<Tensor>>) -> Result<Self> {
        let numbered = (0..).map_while(|number| named.remove(&format!("arr_{number}"))).collect::<Result<_>>()?;
        Ok(Self { numbered, named })
    }
}

pub(crate) fn read_arrays(path: &Path) -> Result<Arrays> {
    let failed = |error| unreadable(path, error);
    let mut reader = BufReader::new(File::open(path).map_err(failed)?);
    if reader.fill_buf().map_err(failed)?.starts_with(npy::MAGIC) {
        return Ok(Arrays { numbered: vec![npy::read(reader).map_err(failed)?], named: BTreeMap::new() });
    }
    let mut archive = ZipArchive::new(reader).map_err(|_| unreadable(path, "it is not an .npz or .npy file"))?;
    let count = archive.len();
    let entry = |index| {
        let name = archive.name_for_index(index).unwrap_or_default();
        let name = name.strip_suffix(".npy").unwrap_or(name).to_owned();
        let array = archive.by_index(index).map_err(io::Error::from).and_then(npy::read);
        let array = array.map_err(|error| unreadable(path, format!("{name}: {error}")));
        (name, array)
    };
    Arrays::new((0..count).map(entry).collect())
}

fn unreadable(path: &Path, reason: impl Display) -> Error {
    Error::invalid_argument(format!("cannot read {}: {reason}", path.display()))
}

/// Writes arrays as `arr_0`, `arr_1`, ..., or one array by itself if the path ends in `.npy`.
///
/// The file appears whole or not at all.
pub fn write(path: impl AsRef<Path>, arrays: &[Tensor]) -> Result<()> {
    let path = path.as_ref();
    files::replace(path, |file| match (path.extension().and_then(|extension| extension.to_str()), arrays) {
        (Some("npy"), [array]) => npy::write(file, array),
        (Some("npy"), _) => Err(io::Error::other(format!("an .npy file holds one array, not {}", arrays.len()))),
        (Some("safetensors"), _) => Err(io::Error::other("arrays are written as .npz or .npy")),
        _ => write_archive(file, arrays),
    })
}

fn write_archive(writer: impl Write + Seek, arrays: &[Tensor]) -> io::Result<()> {
    let mut archive = ZipWriter::new(writer);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (number, array) in arrays.iter().enumerate() {
        archive.start_file(format!("arr_{number}.npy"), options)?;
        npy::write(&mut archive, array)?;
    }
    archive.finish()?;
    Ok(())
}
