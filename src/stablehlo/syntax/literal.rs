//! Reads the inside of `dense<...>`: nested lists, splats, bit patterns and hexadecimal blobs.

use std::io::Write;

use half::{bf16, f16};

use super::lexer::{Token, Tokens, excerpt};
use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, Dimensions, ElementKind, ElementType, Tensor};

pub enum Dense {
    /// A scalar that stands for every element.
    Splat(Tensor),
    Elements(Tensor),
}

impl Dense {
    /// The `count` elements, if they are integers or booleans.
    pub fn integers(&self, count: usize) -> Option<impl Iterator<Item = i128>> {
        let (Self::Splat(tensor) | Self::Elements(tensor)) = self;
        let (element, stored) = (tensor.shape().element, tensor.shape().element_count());
        let integer = move |position| element.integer(tensor.bits_at(position % stored));
        (element.is_integer() || element == ElementType::Pred).then(|| (0..count).map(integer))
    }
}

pub fn dense(text: &str, shape: &ArrayShape) -> Result<Dense> {
    if let Some(digits) = text.strip_prefix("\"0x").and_then(|text| text.strip_suffix('"')) {
        return blob(digits, shape);
    }
    let mut tokens = Tokens::new(text);
    let is_splat = !matches!(tokens.next, Token::OpenBracket | Token::End);
    let stored = if is_splat { ArrayShape::scalar(shape.element) } else { shape.clone() };
    // Each element takes a character or more, so a shape that is far too large allocates nothing.
    if stored.element_count() > text.len() {
        return Err(misfit(shape));
    }
    let tensor = Tensor::try_build(stored, |mut bytes| {
        match tokens.next {
            Token::OpenBracket => lists(&mut tokens, shape, &mut bytes),
            Token::End => Ok(()),
            _ => element(&mut tokens, shape.element, &mut bytes),
        }?;
        if bytes.is_empty() { Ok(()) } else { Err(misfit(shape)) }
    })?;
    tokens.expect(Token::End, "the end of the literal")?;
    Ok(if is_splat { Dense::Splat(tensor) } else { Dense::Elements(tensor) })
}

/// A quoted resource. Its first four bytes are an alignment, and the rest are the elements.
pub fn resource(text: &str, shape: &ArrayShape) -> Result<Dense> {
    let digits = text.strip_prefix("\"0x").and_then(|text| text.strip_suffix('"')?.get(8..));
    blob(digits.filter(|digits| digits.len() / 2 == shape.bytes()).ok_or_else(|| misfit(shape))?, shape)
}

fn misfit(shape: &ArrayShape) -> Error {
    Error::invalid_program(format!("the literal does not have the shape {shape}"))
}

fn blob(digits: &str, shape: &ArrayShape) -> Result<Dense> {
    // Weights come this way, so both loops are free of branches and vectorise.
    if !digits.bytes().fold(digits.len().is_multiple_of(2), |is_valid, digit| is_valid & digit.is_ascii_hexdigit()) {
        return Err(Error::invalid_program("bad hexadecimal literal"));
    }
    let nibble = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
    let decoded = digits.as_bytes().as_chunks().0.iter().map(|&[high, low]| nibble(high) << 4 | nibble(low));
    let decode =
        |shape| Tensor::build(shape, |bytes| bytes.iter_mut().zip(decoded).for_each(|(byte, value)| *byte = value));
    let (bytes, count) = (digits.len() / 2, shape.element_count());
    if bytes == shape.bytes() {
        Ok(Dense::Elements(decode(shape.clone())?))
    } else if bytes == shape.element.bytes() {
        Ok(Dense::Splat(decode(ArrayShape::scalar(shape.element))?))
    } else if shape.element == ElementType::Pred && bytes == count.div_ceil(8) {
        // Older versions of MLIR pack eight booleans into a byte.
        let packed = decode(ArrayShape::new(ElementType::U8, [bytes]))?;
        let flag = |position: usize| packed.bytes()[position / 8] >> (position % 8) & 1;
        let unpack = |flags: &mut [u8]| (0..count).for_each(|position| flags[position] = flag(position));
        Tensor::build(shape.clone(), unpack).map(Dense::Elements)
    } else {
        Err(misfit(shape))
    }
}

/// Reads nested lists into what is left of `bytes`, and checks the length of each.
fn lists(tokens: &mut Tokens, shape: &ArrayShape, bytes: &mut &mut [u8]) -> Result<()> {
    let mut lengths = Dimensions::new();
    loop {
        while tokens.skip(Token::OpenBracket) {
            if lengths.len() == shape.rank() {
                return Err(misfit(shape));
            }
            lengths.push(0);
        }
        if tokens.next != Token::CloseBracket {
            if lengths.len() != shape.rank() || bytes.is_empty() {
                return Err(misfit(shape));
            }
            element(tokens, shape.element, bytes)?;
            lengths[shape.rank() - 1] += 1;
        }
        while tokens.skip(Token::CloseBracket) {
            if lengths.pop().as_ref() != shape.dimensions.get(lengths.len()) {
                return Err(misfit(shape));
            }
            let Some(outer) = lengths.last_mut() else { return Ok(()) };
            *outer += 1;
        }
        tokens.expect_text(",")?;
    }
}

fn element(tokens: &mut Tokens, element: ElementType, bytes: &mut &mut [u8]) -> Result<()> {
    let mut part = |tokens: &mut Tokens| {
        let (text, real) = (tokens.advance(), element.real());
        let bits = element_bits(text, real);
        let bits = bits.ok_or_else(|| Error::invalid_program(format!("`{}` is not a valid {real}", excerpt(text))))?;
        bytes.write_all(&bits.to_le_bytes()[..real.bytes()]).map_err(Error::internal)
    };
    if !element.is_complex() {
        return part(tokens);
    }
    tokens.expect_text("(")?;
    part(tokens)?;
    tokens.expect_text(",")?;
    part(tokens)?;
    tokens.expect_text(")")
}

/// The bits of a real element.
pub fn element_bits(text: &str, element: ElementType) -> Option<u64> {
    if element.is_float() && !text.starts_with("0x") {
        // As in MLIR, a decimal is read as an `f64` and then narrowed.
        let value: f64 = text.parse().ok()?;
        return Some(match element {
            ElementType::F16 => f16::from_f64(value).to_bits().into(),
            ElementType::BF16 => bf16::from_f64(value).to_bits().into(),
            ElementType::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        });
    }
    // MLIR's integers have no sign, so an `i8` may be written as anything from -128 to 255.
    let limit = 1i128 << element.bits();
    let lowest = if element.kind() == ElementKind::Unsigned { 0 } else { -limit / 2 };
    integer(text).filter(|value| (lowest..limit).contains(value)).map(|value| value as u64)
}

pub fn integer(text: &str) -> Option<i128> {
    match (text, text.split_once("0x")) {
        ("true", _) => Some(1),
        ("false", _) => Some(0),
        (_, Some(("", digits))) => i128::from_str_radix(digits, 16).ok(),
        (_, Some(("-", digits))) => i128::from_str_radix(digits, 16).ok()?.checked_neg(),
        _ => text.parse().ok(),
    }
}
