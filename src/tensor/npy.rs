//! One array in NumPy's `.npy` format.

use std::io::{self, Read, Write};

use ndarray::ArrayViewD;

use super::{ArrayShape, Dimensions, ElementType, Tensor};
use crate::error::{Error, Result};
use crate::files::read_error;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit, which also bounds the work that a header can ask for.
const MOST_HEADER_BYTES: usize = 10_000;

/// NumPy's code for a type, without the byte order. It has no bf16, and saves one as two bytes of void.
fn type_code(element: ElementType) -> &'static str {
    match element {
        ElementType::Pred => "b1",
        ElementType::I8 => "i1",
        ElementType::I16 => "i2",
        ElementType::I32 => "i4",
        ElementType::I64 => "i8",
        ElementType::U8 => "u1",
        ElementType::U16 => "u2",
        ElementType::U32 => "u4",
        ElementType::U64 => "u8",
        ElementType::F16 => "f2",
        ElementType::BF16 => "V2",
        ElementType::F32 => "f4",
        ElementType::F64 => "f8",
        ElementType::C64 => "c8",
        ElementType::C128 => "c16",
    }
}

/// `size` is how many bytes the reader claims to have. Memory is touched only for those that it gives.
pub fn read(reader: impl Read, size: u64) -> Result<Tensor> {
    let mut reader = reader.take(size);
    let header = read_header(&mut reader).map_err(read_error)?;
    let Header { shape, is_big_endian, is_column_major } = Header::parse(&header)
        .ok_or_else(|| Error::invalid_argument(format!("not an array of numbers or booleans: {}", header.trim())))?;
    shape.check_bytes(reader.limit())?;
    let mut reader = reader.into_inner();
    let stored = Tensor::try_build(shape.clone(), |bytes| {
        // An archive checks its checksum when a read meets the end.
        if reader.read_exact(bytes).and_then(|()| reader.read(&mut [0])).map_err(read_error)? != 0 {
            return Err(Error::invalid_argument("it is longer than it says"));
        }
        if is_big_endian {
            bytes.chunks_mut(shape.element.real().bytes()).for_each(<[u8]>::reverse);
        }
        Ok(())
    })?;
    if is_column_major && shape.element_count() > 1 { transposed(&stored) } else { Ok(stored) }
}

/// The array of this shape whose elements, in column-major order, are these.
fn transposed(stored: &Tensor) -> Result<Tensor> {
    let shape = stored.shape();
    let dimensions: Vec<_> = shape.dimensions.iter().rev().copied().chain([shape.element.bytes()]).collect();
    let axes: Vec<_> = (0..shape.rank()).rev().chain([shape.rank()]).collect();
    let view = ArrayViewD::from_shape(dimensions, stored.bytes()).map_err(Error::internal)?.permuted_axes(axes);
    Tensor::build(shape.clone(), |bytes| bytes.iter_mut().zip(view).for_each(|(to, from)| *to = *from))
}

fn read_header(reader: &mut impl Read) -> io::Result<String> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    reader.read_exact(&mut start)?;
    match start.strip_prefix(MAGIC) {
        Some([1, _]) => reader.read_exact(&mut length[..2])?,
        Some([2 | 3, _]) => reader.read_exact(&mut length)?,
        _ => return Err(io::Error::other("not in the .npy format")),
    }
    let length = u32::from_le_bytes(length) as usize;
    if length > MOST_HEADER_BYTES {
        return Err(io::Error::other(format!("the header is too long, at {length} bytes")));
    }
    let mut header = vec![0; length];
    reader.read_exact(&mut header)?;
    Ok(String::from_utf8_lossy(&header).into_owned())
}

struct Header {
    shape: ArrayShape,
    is_big_endian: bool,
    is_column_major: bool,
}

impl Header {
    /// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(text: &str) -> Option<Self> {
        let text = text.replace(' ', "").replace('"', "'");
        let between = |start: &str, end: char| Some(text.split_once(start)?.1.split_once(end)?.0);
        let (order, code) = between("{'descr':'", '\'').or_else(|| between(",'descr':'", '\''))?.split_at_checked(1)?;
        let element = ElementType::ALL.into_iter().find(|&element| type_code(element) == code)?;
        let sizes = between("'shape':(", ')')?.split_terminator(',').map(|size| size.parse().ok());
        Some(Self {
            shape: ArrayShape { element, dimensions: sizes.collect::<Option<Dimensions>>()? },
            is_big_endian: order == ">",
            is_column_major: text.split_once("'fortran_order':")?.1.starts_with("True"),
        })
    }
}

pub fn write(mut writer: impl Write, tensor: &Tensor) -> io::Result<()> {
    let ArrayShape { element, dimensions } = tensor.shape();
    let order = if element.bytes() == 1 || *element == ElementType::BF16 { '|' } else { '<' };
    let sizes: String = dimensions.iter().map(|size| format!("{size},")).collect();
    let header = format!("{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({sizes}), }}", type_code(*element));
    // The magic, the version and the length take ten bytes, and the data starts at a multiple of 64.
    let length = (10 + header.len() + 1).next_multiple_of(64) - 10;
    writer.write_all(&[MAGIC, &[1, 0], &u16::try_from(length).map_err(io::Error::other)?.to_le_bytes()].concat())?;
    writeln!(writer, "{header:0$}", length - 1)?;
    writer.write_all(tensor.bytes())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn page_faults() -> u64 {
        let statistics = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        statistics.rsplit_once(')').unwrap().1.split_whitespace().nth(7).unwrap().parse().unwrap()
    }

    #[test]
    fn bytes_that_are_only_claimed_take_no_memory() {
        for (code, length) in [(">i2", 1 << 28), ("|b1", 1 << 29)] {
            let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({length},), }}");
            let file = [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes()].concat();
            let before = page_faults();
            let error = read(&file[..], file.len() as u64 + (1 << 29)).unwrap_err();
            // Even in huge pages, the claim is 256 of them.
            assert!(error.to_string().contains("cut short") && page_faults() - before < 128, "{error}");
        }
    }
}
