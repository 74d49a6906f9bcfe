//! Arrays in files, as `numpy.savez`, `numpy.savez_compressed` and `numpy.save` write them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Tensor, npy};
use crate::error::{Error, Result};
use crate::files::{self, read_error, reading};

/// Reads the arrays `arr_0`, `arr_1`, ... of an `.npz` file, or the one array of an `.npy` file. For arrays with other
/// names, see [`Signature::read_inputs`](crate::Signature::read_inputs).
///
/// Either byte order and either axis order will do. Two bytes of void, `|V2`, are a bf16.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Tensor>> {
    let Arrays { numbered, named } = read_arrays(path.as_ref())?;
    match named.keys().next() {
        Some(name) => {
            let message = format!("it has {name:?}, but no arr_{}", numbered.len());
            Err(reading(path.as_ref())(Error::invalid_argument(message)))
        }
        None => Ok(numbered),
    }
}

/// Arrays by name. One that cannot be read is an error only for whoever wants it.
pub(crate) type Entries = BTreeMap<String, Result<Tensor>>;

/// What a file holds.
pub(crate) struct Arrays {
    /// `arr_0`, `arr_1` and so on.
    pub numbered: Vec<Tensor>,
    pub named: Entries,
}

impl Arrays {
    pub fn new(mut named: Entries) -> Result<Self> {
        let numbered = (0..).map_while(|number| named.remove(&format!("arr_{number}"))).collect::<Result<_>>()?;
        Ok(Self { numbered, named })
    }
}

pub(crate) fn read_arrays(path: &Path) -> Result<Arrays> {
    entries(path).map_err(reading(path)).and_then(Arrays::new)
}

/// The arrays of a file by name, where that of an `.npy` file is `arr_0`.
fn entries(path: &Path) -> Result<Entries> {
    // Enough to tell the formats apart.
    const HEAD_BYTES: u64 = 9;
    let (mut file, mut bytes) = (File::open(path).map_err(read_error)?, Vec::new());
    (&mut file).take(HEAD_BYTES).read_to_end(&mut bytes).map_err(read_error)?;
    let is_archive = match bytes[..] {
        _ if bytes.starts_with(npy::MAGIC) => false,
        [b'P', b'K', ..] => true,
        [.., 0, 0, b'{'] => return Err(Error::invalid_argument("a safetensors file's name must end in .safetensors")),
        _ => return Err(Error::invalid_argument("it is not an .npz or .npy file")),
    };
    if file.rewind().is_ok() {
        let size = file.metadata().map_err(read_error)?.len();
        return entries_in(BufReader::new(file), size, is_archive, path);
    }
    // A pipe has no size, and an archive's index is at its end.
    file.read_to_end(&mut bytes).map_err(read_error)?;
    entries_in(Cursor::new(&bytes), bytes.len() as u64, is_archive, path)
}

fn entries_in(source: impl Read + Seek, size: u64, is_archive: bool, path: &Path) -> Result<Entries> {
    if !is_archive {
        return Ok(Entries::from([("arr_0".to_owned(), Ok(npy::read(source, size)?))]));
    }
    let damaged = |error| Error::invalid_argument(format!("it is cut short or damaged ({error})"));
    let mut archive = ZipArchive::new(source).map_err(damaged)?;
    let count = archive.len();
    let entry = |index| {
        let name = archive.name_for_index(index).unwrap_or_default();
        let name = name.strip_suffix(".npy").unwrap_or(name).to_owned();
        let array = archive.by_index(index).map_err(|error| read_error(error.into())).and_then(|entry| {
            let size = entry.size();
            npy::read(entry, size)
        });
        let array = array.map_err(|error| reading(path)(error.within(&name)));
        (name, array)
    };
    Ok((0..count).map(entry).collect())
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
