//! Reads what stands outside any block: modules, functions, aliases and resources.

use super::lexer::{Token, unquote};
use super::{Attribute, Block, Nesting, Parser, Types};
use crate::error::{Error, Result};
use crate::stablehlo::encoding::not_stablehlo;

impl<'a> Parser<'a> {
    /// What a file or a module holds: modules, functions, meshes and aliases.
    pub(super) fn declarations(&mut self, close: Token) -> Result<()> {
        while self.tokens.next != close {
            self.ops.growth.add_entries(2)?;
            match (self.tokens.next, self.tokens.text()) {
                (Token::Alias, _) => self.alias()?,
                (Token::Word, name) if name.starts_with('!') => self.type_alias()?,
                (_, "module" | "builtin.module" | "\"builtin.module\"") => {
                    self.nested(Nesting::Modules, Self::module)?
                }
                (_, "func.func") => self.function()?,
                (_, "\"func.func\"") => self.generic_function()?,
                (_, "sdy.mesh") => {
                    self.tokens.advance();
                    self.tokens.expect(Token::Symbol, "the mesh's name")?;
                    self.tokens.expect_text("=")?;
                    self.tokens.group()?;
                    self.skip_dictionary()?;
                }
                (_, "\"sdy.mesh\"") => _ = self.operation()?,
                (_, "HloModule" | "ENTRY") => return Err(not_stablehlo("HLO text")),
                (Token::OpenBrace, _) if self.tokens.clone().rest().nth(1) == Some((Token::Word, "lambda")) => {
                    return Err(not_stablehlo("a jaxpr"));
                }
                _ => return Err(self.tokens.unexpected("a module or a function")),
            }
            self.tokens.skip(Token::Location);
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<()> {
        let name = self.tokens.advance();
        self.tokens.expect_text("=")?;
        if let Some(location) = self.tokens.take(Token::Location) {
            self.module.locations.insert(name, location);
            return Ok(());
        }
        self.tokens.group()?;
        if self.tokens.next == Token::OpenAngle {
            self.tokens.group()?;
        }
        Ok(())
    }

    /// `!tuple = tuple<...>`, which is how MLIR prints a tuple of more than 16 elements.
    fn type_alias(&mut self) -> Result<()> {
        let name = self.tokens.advance();
        self.tokens.expect_text("=")?;
        let meaning = self.one_type()?;
        match self.known_types.insert(name, meaning) {
            Some(_) => Err(Error::invalid_program(format!("{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// Each `name: "blob"` in the `{-# ... #-}` that may follow a module.
    pub(super) fn resources(&mut self) -> Result<()> {
        self.tokens.advance();
        while self.tokens.next != Token::End {
            let name = self.tokens.advance();
            if self.tokens.skip(Token::Colon) {
                self.ops.growth.add_entries(2)?;
                self.module.resources.extend(self.tokens.take(Token::String).map(|blob| (name, blob)));
            }
        }
        Ok(())
    }

    fn module(&mut self) -> Result<()> {
        let is_generic = self.tokens.advance().starts_with('"');
        if is_generic {
            self.tokens.group()?;
            let properties = self.properties()?;
            self.module.name = properties.find("sym_name").map(Attribute::symbol).transpose()?;
            self.tokens.expect_text("(")?;
        } else {
            self.module.name = self.tokens.take(Token::Symbol).map(unquote);
            self.skip_attributes()?;
        }
        self.tokens.expect_text("{")?;
        self.declarations(Token::CloseBrace)?;
        self.tokens.advance();
        if is_generic {
            self.tokens.expect_text(")")?;
            self.skip_dictionary()?;
            self.tokens.expect_text(":")?;
            self.signature()?;
        }
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        let place = self.place();
        self.tokens.advance();
        self.tokens.skip(Token::Word);
        let name = unquote(self.tokens.expect(Token::Symbol, "the function's name")?);
        let mut parameter_attributes = Vec::new();
        let parameters = self.parameters(|attributes| parameter_attributes.push(attributes))?;
        let results = if self.tokens.skip(Token::Arrow) { self.result_types()? } else { Types::new() };
        self.skip_attributes()?;
        let body = Block { parameter_attributes, ..self.block(parameters)? };
        self.check_types(&body.results, &results, "result")
            .map_err(|error| error.within(&format!("@{name}")))
            .and_then(|()| self.add_function(name, body))
            .map_err(|error| error.at(&self.module.origin(place)))
    }

    fn generic_function(&mut self) -> Result<()> {
        let (mut function, _) = self.operation()?;
        let mut body = function.regions.pop().ok_or_else(|| Error::invalid_program("a function must have a body"))?;
        if let Some(list) = function.attributes.find("arg_attrs") {
            body.parameter_attributes =
                list.braced().take(body.parameters.len()).map(|entry| entry.map(Some)).collect::<Result<_>>()?;
        }
        self.add_function(function.attributes.get("sym_name")?.symbol()?, body)
    }

    fn add_function(&mut self, name: &'a str, body: Block<'a>) -> Result<()> {
        match self.module.functions.insert(name, body) {
            Some(_) => Err(Error::invalid_program(format!("@{name} is defined twice"))),
            None => Ok(()),
        }
    }
}
