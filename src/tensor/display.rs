//! Prints host values as NumPy does: nested rows in aligned columns, with the middle of a large array left out.

use std::fmt::{self, Write};

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use super::{ElementType, Literal, Tensor, row_major_strides};

/// Arrays with more elements than this show only the ends of each axis.
const MOST_ELEMENTS: usize = 1000;
const KEPT_AT_EACH_END: usize = 3;
const LINE_WIDTH: usize = 100;

/// A precision, as in `{:.3}`, applies to each float. The alternate form, `{:#}`, leaves nothing out.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dimensions, count) = (&self.shape().dimensions, self.shape().element_count());
        if count == 0 {
            return f.write_str("[]");
        }
        let budget = if f.alternate() { usize::MAX } else { MOST_ELEMENTS };
        let mut printer =
            Printer { tensor: self, elide: count > budget, budget, precision: f.precision(), pieces: Vec::new() };
        printer.block(0, 0, &row_major_strides(dimensions));
        printer.write(f)
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Token => f.write_str("token"),
            Self::Tuple(elements) => {
                let is_flat = |element: &Self| element.shape().leaves().iter().all(|leaf| leaf.rank() < 2);
                let separator = if elements.iter().all(is_flat) { ", " } else { ",\n" };
                f.write_char('(')?;
                for (position, element) in elements.iter().enumerate() {
                    f.write_str(if position == 0 { "" } else { separator })?;
                    element.fmt(f)?;
                }
                f.write_char(')')
            }
        }
    }
}

/// The text is gathered first, because the width of the columns depends on all of it.
enum Piece {
    Text(&'static str),
    Element(String),
    /// What stands between neighbours along an axis.
    Separator {
        axis: usize,
    },
}

struct Printer<'a> {
    tensor: &'a Tensor,
    elide: bool,
    /// How many more elements may be shown. The ends of many short axes would otherwise be the whole array.
    budget: usize,
    precision: Option<usize>,
    pieces: Vec<Piece>,
}

impl Printer<'_> {
    fn block(&mut self, axis: usize, position: usize, strides: &[usize]) {
        let Some(&size) = self.tensor.shape().dimensions.get(axis) else {
            self.budget = self.budget.saturating_sub(1);
            return self.pieces.push(Piece::Element(self.tensor.element_text(position, self.precision)));
        };
        self.pieces.push(Piece::Text("["));
        let mut index = 0;
        while index < size {
            if index > 0 {
                self.pieces.push(Piece::Separator { axis });
            }
            if self.budget == 0 || self.elide && index == KEPT_AT_EACH_END && size > 2 * KEPT_AT_EACH_END {
                self.pieces.push(Piece::Text("..."));
                index = if self.budget == 0 { size } else { size - KEPT_AT_EACH_END };
            } else {
                self.block(axis + 1, position + index * strides[axis], strides);
                index += 1;
            }
        }
        self.pieces.push(Piece::Text("]"));
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.pieces.iter().map(|piece| if let Piece::Element(text) = piece { text.len() } else { 0 });
        let (width, rank) = (widths.max().unwrap_or(0), self.tensor.shape().rank());
        let mut in_line = 0;
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => f.write_str(text)?,
                Piece::Element(text) => {
                    in_line += 1;
                    write!(f, "{text:>width$}")?;
                }
                Piece::Separator { axis } if axis + 1 == rank && rank + (in_line + 1) * (width + 2) <= LINE_WIDTH => {
                    f.write_str(", ")?;
                }
                Piece::Separator { axis } => {
                    in_line = 0;
                    write!(f, ",{}{}", if rank - axis > 2 { "\n\n" } else { "\n" }, " ".repeat(axis + 1))?;
                }
            }
        }
        Ok(())
    }
}

impl Tensor {
    /// The element at a row-major position. With no `precision`, a float has the fewest digits that identify it.
    pub(crate) fn element_text(&self, position: usize, precision: Option<usize>) -> String {
        let size = self.shape().element.bytes();
        let bytes = &self.bytes()[position * size..][..size];
        let float = |value: &dyn fmt::Debug| match precision {
            Some(digits) => format!("{value:.digits$?}"),
            None => format!("{value:?}"),
        };
        let complex = |real: &dyn fmt::Debug, imaginary: &dyn fmt::Debug| {
            let imaginary = float(imaginary);
            format!("{}{}{imaginary}i", float(real), if imaginary.starts_with('-') { "" } else { "+" })
        };
        match self.shape().element {
            ElementType::Pred => (bytes[0] != 0).to_string(),
            element @ (ElementType::I8 | ElementType::I16 | ElementType::I32 | ElementType::I64)
            | element @ (ElementType::U8 | ElementType::U16 | ElementType::U32 | ElementType::U64) => {
                element.integer(self.bits_at(position)).to_string()
            }
            ElementType::F16 => float(&bytemuck::from_bytes::<f16>(bytes).to_f32()),
            ElementType::BF16 => float(&bytemuck::from_bytes::<bf16>(bytes).to_f32()),
            ElementType::F32 => float(bytemuck::from_bytes::<f32>(bytes)),
            ElementType::F64 => float(bytemuck::from_bytes::<f64>(bytes)),
            ElementType::C64 => {
                let value = bytemuck::from_bytes::<Complex32>(bytes);
                complex(&value.re, &value.im)
            }
            ElementType::C128 => {
                let value = bytemuck::from_bytes::<Complex64>(bytes);
                complex(&value.re, &value.im)
            }
        }
    }
}
