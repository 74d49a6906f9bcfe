//! Attributes, which stay text until an op asks for one as a number, a list, a keyword or a dictionary.

use smallvec::SmallVec;

use super::lexer::{Token, Tokens, excerpt, unquote};
use super::literal::{self, Dense};
use super::types::tensor_type;
use crate::error::{Error, Result};
use crate::limits::{Growth, short_list};
use crate::tensor::{ArrayShape, ElementType};

#[derive(Clone, Debug, Default)]
pub struct Attributes<'a>(Vec<Attribute<'a>>);

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// A type that an attribute's integers can be read as.
pub trait Integer: TryFrom<i128> {}
impl<T: TryFrom<i128>> Integer for T {}

impl<'a> Attributes<'a> {
    pub(super) fn push(&mut self, name: &'a str, text: &'a str) {
        self.0.push(Attribute { name, text });
    }

    /// Reads `name = value, name, ...` and the bracket that closes it.
    pub(super) fn read(&mut self, tokens: &mut Tokens<'a>, close: Token, growth: &mut Growth) -> Result<()> {
        while !tokens.skip(close) {
            growth.add_entries(1)?;
            let name = tokens.take(Token::String).map_or_else(|| tokens.expect(Token::Word, "an attribute"), Ok)?;
            let value = tokens.skip(Token::Equals).then(|| tokens.groups_until(|token| token == Token::Comma));
            self.push(unquote(name), value.transpose()?.unwrap_or("true"));
            if tokens.next != close {
                tokens.expect_text(",")?;
            }
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = Attribute<'a>> {
        self.0.iter().copied()
    }

    pub fn find(&self, name: &str) -> Option<Attribute<'a>> {
        self.iter().find(|attribute| attribute.name == name)
    }

    pub fn get(&self, name: &str) -> Result<Attribute<'a>> {
        self.find(name).ok_or_else(|| Error::invalid_program(format!("the attribute `{name}` is missing")))
    }

    pub fn integer_or<T: Integer>(&self, name: &str, default: T) -> Result<T> {
        self.find(name).map_or(Ok(default), Attribute::integer)
    }

    /// A list of integers, which is empty if it is left out.
    pub fn list<T: Integer>(&self, name: &str) -> Result<SmallVec<[T; 4]>> {
        self.find(name).map_or(Ok(SmallVec::new()), Attribute::integers)
    }

    /// A boolean, which is false if it is left out.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.integer_or(name, 0u8)? != 0)
    }
}

impl<'a> Attribute<'a> {
    pub fn malformed(self, expected: &str) -> Error {
        Error::invalid_program(format!("`{}` must be {expected}, not `{}`", self.name, excerpt(self.text)))
    }

    /// `3`, `3 : i64`, `[3]` or `true`.
    pub fn integer<T: Integer>(self) -> Result<T> {
        self.convert(literal::integer(Tokens::new(self.text.trim_start_matches('[')).text()))
    }

    pub fn float(self) -> Result<f64> {
        let mut tokens = Tokens::new(self.text);
        let number = tokens.advance();
        let declared = if tokens.skip(Token::Colon) { tokens.text() } else { "f64" };
        let value = match declared {
            "f32" => literal::element_bits(number, ElementType::F32).map(|bits| f32::from_bits(bits as u32).into()),
            "f64" => literal::element_bits(number, ElementType::F64).map(f64::from_bits),
            _ => number.parse().ok(),
        };
        value.ok_or_else(|| self.malformed("a number"))
    }

    /// The integers of `[1, 2]`, `[[1, 2]]`, `array<i64: 1, 2>` or `dense<[1, 2]> : tensor<2xi64>`, in order.
    pub fn integers<T: Integer>(self) -> Result<SmallVec<[T; 4]>> {
        let mut tokens = Tokens::new(self.text);
        if tokens.next == Token::Dense {
            let shape = self.dense_type()?.ok_or_else(|| self.malformed("followed by its type"))?;
            let literal = self.dense(&shape)?;
            let integers = literal.integers(shape.element_count()).ok_or_else(|| self.malformed("made of integers"))?;
            return short_list(self.name, integers.map(|integer| self.convert(Some(integer))));
        }
        if tokens.skip_word("array") && tokens.skip(Token::OpenAngle) {
            tokens.advance();
        }
        use Token::*;
        let items = tokens
            .rest()
            .filter(|(token, _)| !matches!(token, OpenBracket | CloseBracket | Comma | Colon | CloseAngle));
        short_list(self.name, items.map(|(_, text)| self.convert(literal::integer(text))))
    }

    fn convert<T: Integer>(self, integer: Option<i128>) -> Result<T> {
        integer.and_then(|integer| integer.try_into().ok()).ok_or_else(|| self.malformed("made of integers in range"))
    }

    /// The `LT` of `LT` or of `#stablehlo<comparison_direction LT>`.
    pub fn keyword(self) -> &'a str {
        self.text.trim_end_matches(['>', ' ']).rsplit([' ', '<']).next().unwrap_or_default()
    }

    /// What a table of keywords gives for this one.
    pub fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let choice = choices.iter().find(|(keyword, _)| *keyword == self.keyword());
        choice.map(|&(_, value)| value).ok_or_else(|| {
            self.malformed(&choices.iter().map(|&(keyword, _)| keyword).collect::<Vec<_>>().join(" or "))
        })
    }

    /// The name in `@f`, `"f"` or `[@f]`.
    pub fn symbol(self) -> Result<&'a str> {
        let found = Tokens::new(self.text).rest().find(|(token, _)| matches!(token, Token::Symbol | Token::String));
        found.map(|(_, text)| unquote(text)).ok_or_else(|| self.malformed("a name"))
    }

    /// The entries of `{a = 1}` or of `#stablehlo.gather<a = 1>`.
    pub fn dictionary(self) -> Result<Attributes<'a>> {
        let mut tokens = Tokens::new(self.text);
        tokens.skip(Token::Alias);
        let close = match tokens.advance() {
            "{" => Token::CloseBrace,
            "<" => Token::CloseAngle,
            _ => return Err(self.malformed("a dictionary")),
        };
        let mut entries = Attributes::default();
        entries.read(&mut tokens, close, &mut Growth::default())?;
        Ok(entries)
    }

    /// The outermost `[...]` lists, as in `[0] x [1]`.
    pub fn bracketed(self) -> Result<SmallVec<[Self; 3]>> {
        short_list(self.name, self.groups(Token::OpenBracket))
    }

    /// The outermost `{...}` dictionaries, as in `[{a = 1}, {}]`.
    pub fn braced(self) -> impl Iterator<Item = Result<Self>> {
        self.groups(Token::OpenBrace)
    }

    fn groups(self, open: Token) -> impl Iterator<Item = Result<Self>> {
        let mut tokens = Tokens::new(self.text);
        std::iter::from_fn(move || {
            while ![open, Token::End].contains(&tokens.next) {
                tokens.advance();
            }
            (tokens.next == open).then(|| tokens.group().map(|text| Self { text, ..self }))
        })
    }

    /// What a `[...]` list holds.
    pub fn inside(self) -> Self {
        Self { text: self.text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(self.text), ..self }
    }

    /// The comma-separated items of one `[...]` list.
    pub fn items(self) -> Result<SmallVec<[Self; 4]>> {
        let items = self.text.trim_matches(['[', ']']).split(',').map(str::trim);
        short_list(self.name, items.filter(|text| !text.is_empty()).map(|text| Ok(Self { text, ..self })))
    }

    /// The type that follows `dense<...>` in the generic form.
    pub fn dense_type(self) -> Result<Option<ArrayShape>> {
        let start = self.text.ends_with('>').then(|| self.text.rsplit_once(':')).flatten();
        let declared = start.and_then(|(_, rest)| Tokens::new(rest).take(Token::TensorType));
        declared.map(tensor_type).transpose()
    }

    /// The elements of `dense<...>`, which must have this shape.
    pub fn dense(self, shape: &ArrayShape) -> Result<Dense> {
        let mut tokens = Tokens::new(self.text);
        let text = tokens.take(Token::Dense).ok_or_else(|| self.malformed("a dense literal"))?;
        if tokens.next != Token::End && self.dense_type()?.as_ref() != Some(shape) {
            return Err(self.malformed(&format!("of type {shape}")));
        }
        literal::dense(text["dense<".len()..text.len() - 1].trim(), shape)
    }
}
