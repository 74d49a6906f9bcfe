//! Reads types, and refuses by name those that tensorlift does not have.

use std::rc::Rc;

use smallvec::SmallVec;

use super::lexer::{Token, excerpt};
use super::{Nesting, Parser};
use crate::error::{Error, Result};
use crate::limits::{RANK, exceeded};
use crate::tensor::{ArrayShape, Dimensions, ElementType, Shape};

/// Shared, because a program spells the same few types thousands of times.
pub type Type = Rc<Shape>;
pub type Types = SmallVec<[Type; 2]>;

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
        let axis = rest.split_once('x').and_then(|(size, rest)| Some((size.trim().parse().ok()?, rest)));
        let (size, after) = axis.ok_or_else(|| Error::invalid_program(format!("bad size in {}", excerpt(text))))?;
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
            Token::TensorType => match self.tensor_types.get(text) {
                Some(known) => known.clone(),
                None => self.tensor_types.entry(text).or_insert(Rc::new(tensor_type(text)?.into())).clone(),
            },
            Token::Word if text == "!stablehlo.token" => Rc::new(Shape::Token),
            Token::Word if text == "tuple" => {
                self.tokens.advance();
                self.tokens.expect_text("<")?;
                let elements = self.nested(Nesting::Tuples, |parser| parser.types_until(Token::CloseAngle))?;
                let tuple = Shape::tuple(elements.into_iter().map(Rc::unwrap_or_clone));
                return tuple.check_limits().map(|()| Rc::new(tuple));
            }
            Token::Word => return Err(Error::unsupported(format!("the type {} is not supported", excerpt(text)))),
            _ => return Err(self.tokens.unexpected("a type")),
        };
        self.tokens.advance();
        Ok(parsed)
    }

    /// `A, B {attributes}, C)`.
    fn types_until(&mut self, close: Token) -> Result<Types> {
        let mut types = Types::new();
        self.list(close, |parser| {
            types.push(parser.one_type()?);
            parser.skip_dictionary()
        })?;
        Ok(types)
    }

    /// `A` or `(A, B)`.
    pub(super) fn result_types(&mut self) -> Result<Types> {
        if self.tokens.skip(Token::OpenParen) {
            return self.types_until(Token::CloseParen);
        }
        Ok(Types::from_iter([self.one_type()?]))
    }

    /// `(A, B)` or `A, B`, then the result types if an arrow follows.
    pub(super) fn signature(&mut self) -> Result<(Types, Option<Types>)> {
        let is_bare = self.tokens.next != Token::OpenParen;
        let mut first = self.result_types()?;
        // A check's tolerance may follow the type of its literal.
        while is_bare && self.tokens.skip(Token::Comma) && self.tokens.text() != "tolerance" {
            first.push(self.one_type()?);
        }
        Ok((first, self.tokens.skip(Token::Arrow).then(|| self.result_types()).transpose()?))
    }
}
