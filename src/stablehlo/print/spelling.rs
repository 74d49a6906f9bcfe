//! How MLIR spells types, names, lists and literals.

use std::fmt::Display;

use half::{bf16, f16};

use crate::stablehlo::syntax::{element_bits, element_name};
use crate::tensor::{ArrayShape, ElementKind, ElementType, Shape, Tensor};
use crate::text::joined;

/// A constant with more elements than this is printed as its bytes.
pub const MOST_LISTED: usize = 100;

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", joined(items))
}

pub fn array(items: &[usize]) -> String {
    if items.is_empty() { "array<i64>".to_owned() } else { format!("array<i64: {}>", joined(items)) }
}

/// The first spelling of a value in a table of keywords.
pub fn keyword<T: PartialEq>(table: &[(&'static str, T)], value: T) -> &'static str {
    table.iter().find(|entry| entry.1 == value).expect("each table has every variant").0
}

pub fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("\\{:02X}", character as u32),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub fn symbol(name: &str) -> String {
    let is_bare = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "_.$".contains(character));
    format!("@{}", if is_bare { name.to_owned() } else { quoted(name) })
}

pub fn array_type(shape: &ArrayShape) -> String {
    let sizes: String = shape.dimensions.iter().map(|size| format!("{size}x")).collect();
    format!("tensor<{sizes}{}>", element_name(shape.element))
}

pub fn value_type(shape: &Shape) -> String {
    match shape {
        Shape::Array(array) => array_type(array),
        Shape::Tuple(elements) => format!("tuple<{}>", joined(elements.iter().map(value_type))),
        Shape::Token => "!stablehlo.token".to_owned(),
    }
}

pub fn dense(tensor: &Tensor) -> String {
    let shape = tensor.shape();
    if shape.element_count() > MOST_LISTED {
        return format!("dense<\"0x{}\">", hex::encode_upper(tensor.bytes()));
    }
    let elements = tensor.bytes().chunks(shape.element.bytes());
    let mut items: Vec<_> = elements.map(|bytes| element(shape.element, bytes)).collect();
    for &size in shape.dimensions.iter().rev() {
        items = items.chunks(size.max(1)).map(list).collect();
    }
    format!("dense<{}>", items.concat())
}

fn element(of: ElementType, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
    match of.kind() {
        ElementKind::Pred => (bits != 0).to_string(),
        ElementKind::Signed | ElementKind::Unsigned => of.integer(bits).to_string(),
        ElementKind::Float => float(of, bits),
        ElementKind::Complex => {
            format!("({})", joined(bytes.chunks(bytes.len() / 2).map(|part| element(of.real(), part))))
        }
    }
}

/// The shortest decimal if that reads back as the same bits, and otherwise the bits.
pub fn float(element: ElementType, bits: u64) -> String {
    let shortest = match element {
        ElementType::F16 => format!("{:?}", f16::from_bits(bits as u16)),
        ElementType::BF16 => format!("{:?}", bf16::from_bits(bits as u16)),
        ElementType::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        _ => format!("{:?}", f64::from_bits(bits)),
    };
    // MLIR's floats always have a point, which infinities and NaNs cannot be given.
    let decimal = if shortest.contains('.') { shortest } else { shortest.replace('e', ".0e") };
    if decimal.contains('.') && element_bits(&decimal, element) == Some(bits) {
        return decimal;
    }
    format!("0x{bits:0digits$X}", digits = element.bytes() * 2)
}
