//! Reads types, and refuses by name those that tensorlift does not have.

use std::num::IntErrorKind;
use std::rc::Rc;

use super::lexer::{Token, excerpt};
use super::value_type::{Type, Types, ValueType};
use super::{Nesting, Parser};
use crate::error::{Error, Result};
use crate::limits::{self, ARRAY_BYTES, RANK, exceeded};
use crate::tensor::{ArrayShape, Dimensions, ElementType};

/// How MLIR spells an element type.
pub fn element_name(element: ElementType) -> &'static str {
    match element {
        ElementType::Pred => "i1",
        ElementType::I8 => "i8",
        ElementType::I16 => "i16",
        ElementType::I32 => "i32",
        ElementType::I64 => "i64",
        ElementType::U8 => "ui8",
        ElementType::U16 => "ui16",
        ElementType::U32 => "ui32",
        ElementType::U64 => "ui64",
        ElementType::F16 => "f16",
        ElementType::BF16 => "bf16",
        ElementType::F32 => "f32",
        ElementType::F64 => "f64",
        ElementType::C64 => "complex<f32>",
        ElementType::C128 => "complex<f64>",
    }
}

/// Reads the text of a [`Token::TensorType`].
pub fn tensor_type(text: &str) -> Result<ArrayShape> {
    let refuse = |what: &str| Error::unsupported(format!("{what} is not supported, in {}", excerpt(text)));
    let mut rest = text["tensor<".len()..text.len() - 1].trim();
    let mut dimensions = Dimensions::new();
    while rest.starts_with(|first: char| first.is_ascii_digit()) {
        let (size, after) = rest.split_once('x').unwrap_or((rest, ""));
        let size = size.trim().parse::<usize>().map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow => {
                exceeded(format!("{} is too large to address: the limit is {ARRAY_BYTES} bytes", excerpt(text)))
            }
            _ => Error::invalid_program(format!("bad size in {}", excerpt(text))),
        })?;
        if dimensions.len() == RANK {
            return Err(exceeded(format!("{} has more than {RANK} axes", excerpt(text))));
        }
        dimensions.push(size);
        rest = after.trim_start();
    }
    if rest.starts_with(['?', '*']) {
        return Err(refuse("a dynamic shape"));
    }
    let name = if rest == "index" { "i64" } else { rest };
    let element = ElementType::ALL.into_iter().find(|&element| element_name(element) == name);
    let element = element.ok_or_else(|| refuse(&format!("the element type {}", excerpt(name))))?;
    Ok(ArrayShape { element, dimensions })
}

impl Parser<'_> {
    pub(super) fn one_type(&mut self) -> Result<Type> {
        let text = self.tokens.text();
        let parsed = match self.tokens.next {
            _ if let Some(known) = self.known_types.get(text) => known.clone(),
            Token::TensorType => {
                // The table's entry, the shape, and a size for each two characters.
                self.ops.growth.add_bytes(128 + 4 * text.len())?;
                self.known_types.entry(text).or_insert(Rc::new(ValueType::Array(tensor_type(text)?))).clone()
            }
            Token::Word if text == "!stablehlo.token" => Rc::new(ValueType::Token),
            Token::Word if text == "tuple" => return self.nested(Nesting::Tuples, Self::tuple),
            Token::Word => return Err(Error::unsupported(format!("the type {} is not supported", excerpt(text)))),
            _ => return Err(self.tokens.unexpected("a type")),
        };
        self.tokens.advance();
        Ok(parsed)
    }

    /// `tuple<A, B>`.
    fn tuple(&mut self) -> Result<Type> {
        self.tokens.advance();
        self.tokens.expect_text("<")?;
        let mut elements = Vec::new();
        self.list(Token::CloseAngle, |parser| {
            elements.push(parser.one_type()?);
            limits::check_tuple(elements.len())
        })?;
        self.ops.growth.add_entries(4)?;
        self.tuples.of(elements)
    }

    /// `A` or `(A, B {attributes}, C)`.
    pub(super) fn result_types(&mut self) -> Result<Types> {
        if !self.tokens.skip(Token::OpenParen) {
            return Ok(Types::from_iter([self.one_type()?]));
        }
        let mut types = Types::new();
        self.list(Token::CloseParen, |parser| {
            types.push(parser.one_type()?);
            parser.skip_dictionary()
        })?;
        Ok(types)
    }

    /// `(A, B)` or `A, B`, then the result types if an arrow follows.
    pub(super) fn signature(&mut self) -> Result<(Types, Option<Types>)> {
        let is_bare = self.tokens.next != Token::OpenParen;
        let mut first = self.result_types()?;
        // A check's tolerance may follow the type of its literal.
        while is_bare && self.tokens.skip(Token::Comma) && self.tokens.text() != "tolerance" {
            self.ops.growth.add_entries(1)?;
            first.push(self.one_type()?);
        }
        Ok((first, self.tokens.skip(Token::Arrow).then(|| self.result_types()).transpose()?))
    }
}
