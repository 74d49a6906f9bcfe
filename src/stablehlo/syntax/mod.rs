//! Parses MLIR text into functions, blocks and operations, with each value's name resolved. Gives no op a meaning.

mod attributes;
mod declarations;
mod forms;
mod lexer;
mod literal;
mod location;
mod tree;
mod types;
mod value_type;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use attributes::{Attribute, Attributes, Integer};
pub use lexer::unescape;
use lexer::{Token, Tokens};
pub use literal::{Dense, element_bits, resource};
pub use location::{Labels, is_users_line, plain_name};
pub use tree::{Block, Module, Operation, Place, Slot};
pub use types::element_name;
use value_type::Tuples;
pub use value_type::{Type, Types, ValueType};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::{self, OpCount};
use crate::origin::Origin;

pub fn parse<'a>(text: &'a str, file: Option<&str>) -> Result<Module<'a>> {
    check_size(text, Origin { file: file.map(Arc::from), ..Origin::default() })?;
    let mut parser = Parser {
        tokens: Tokens::new(text),
        lines: Lines { text, offset: 0, line: 1, line_start: 0 },
        module: Module { file: file.map(Arc::from), ..Module::default() },
        known_types: FxHashMap::default(),
        tuples: Tuples::default(),
        names: FxHashMap::default(),
        scope: Scope::default(),
        depths: [0; _],
        ops: OpCount::default(),
    };
    match parser.declarations(Token::End).and_then(|()| parser.resources()) {
        Ok(()) => Ok(parser.module),
        Err(error) => {
            let place = parser.place();
            let is_unsupported = error.kind() == ErrorKind::Unsupported;
            let label = if is_unsupported { location::label_ahead(text, parser.tokens) } else { None };
            Err(error.at(&parser.module.origin(place)).with_label(label))
        }
    }
}

/// Counting what looks like an op is many times faster than reading it. Printers give each op a line, and text without
/// line ends still has its assignments.
fn check_size(text: &str, file: Origin) -> Result<()> {
    const STARTS: [&str; 8] = ["%", "\"", "stablehlo.", "check.", "call ", "func.call ", "return", "func.return"];
    limits::check_text(text.len() as u64).map_err(|error| error.at(&file))?;
    if text.len() <= limits::OPS {
        return Ok(());
    }
    let starts_op = |&start: &usize| {
        let line = text[start..].trim_start_matches([' ', '\t']);
        STARTS.iter().any(|start| line.starts_with(start))
    };
    let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
    let assignments = || memchr::memmem::find_iter(text.as_bytes(), "= stablehlo.").nth(limits::OPS);
    let Some(offset) = line_starts.filter(starts_op).nth(limits::OPS).or_else(assignments) else {
        return Ok(());
    };
    let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u32;
    limits::check_ops(limits::OPS + 1).map_err(|error| error.at(&Origin { line, ..file }))
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    lines: Lines<'a>,
    module: Module<'a>,
    /// By how they are spelt: tensor types, and aliases such as `!tuple`.
    known_types: FxHashMap<&'a str, Type>,
    tuples: Tuples,
    /// The values in sight. `%r:2` names two.
    names: FxHashMap<&'a str, Range<Slot>>,
    scope: Scope<'a>,
    /// One for each [`Nesting`].
    depths: [usize; 3],
    ops: OpCount,
}

/// What the parser recurses into.
#[derive(Clone, Copy)]
enum Nesting {
    Modules,
    Regions,
    Tuples,
}

/// What is known of the innermost open block.
#[derive(Default)]
struct Scope<'a> {
    first_slot: Slot,
    defined: Vec<&'a str>,
    captures: Vec<Slot>,
}

/// Counts lines, only ever forwards.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    line_start: usize,
}

/// A block's parameter, before it has a slot.
#[derive(Clone)]
struct Declared<'a> {
    name: &'a str,
    declared: Type,
    place: Place<'a>,
}

impl<'a> Parser<'a> {
    /// Where the next token is.
    fn place(&mut self) -> Place<'a> {
        let (lines, offset) = (&mut self.lines, self.tokens.offset());
        for (newline, _) in lines.text[lines.offset..offset].match_indices('\n') {
            lines.line += 1;
            lines.line_start = lines.offset + newline + 1;
        }
        lines.offset = offset;
        Place { line: lines.line as u32, column: (offset - lines.line_start + 1) as u32, location: None }
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, nesting: Nesting, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let kind = nesting as usize;
        self.depths[kind] += 1;
        limits::check_depth(["modules", "regions and calls", "tuples"][kind], self.depths[kind])?;
        let parsed = parse(self)?;
        self.depths[kind] -= 1;
        Ok(parsed)
    }

    /// Reads items separated by commas, and the bracket that closes them.
    fn list(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.tokens.skip(close) {
            self.ops.growth.add_entries(1)?;
            item(self)?;
            if self.tokens.next != close {
                self.tokens.expect(Token::Comma, "`,` or a closing bracket")?;
            }
        }
        Ok(())
    }

    fn skip_dictionary(&mut self) -> Result<()> {
        if self.tokens.next == Token::OpenBrace {
            self.tokens.group()?;
        }
        Ok(())
    }

    /// Skips `attributes {...}`.
    fn skip_attributes(&mut self) -> Result<()> {
        if self.tokens.skip_word("attributes") { self.skip_dictionary() } else { Ok(()) }
    }

    /// `(%a: A {attributes} loc(...), ...)`.
    fn parameters(&mut self, mut attributes: impl FnMut(Option<Attribute<'a>>)) -> Result<Vec<Declared<'a>>> {
        let mut parameters = Vec::new();
        self.tokens.expect_text("(")?;
        self.list(Token::CloseParen, |parser| {
            parser.ops.add(1)?;
            let mut place = parser.place();
            let name = parser.tokens.expect(Token::Value, "a parameter")?;
            parser.tokens.expect_text(":")?;
            let declared = parser.one_type()?;
            let text = (parser.tokens.next == Token::OpenBrace).then(|| parser.tokens.group()).transpose()?;
            attributes(text.map(|text| Attribute { name, text }));
            place.location = parser.tokens.take(Token::Location);
            parameters.push(Declared { name, declared, place });
            Ok(())
        })?;
        Ok(parameters)
    }

    /// `{ ^label(parameters): operations }`. Short forms declare the parameters beforehand.
    fn block(&mut self, mut parameters: Vec<Declared<'a>>) -> Result<Block<'a>> {
        self.tokens.expect_text("{")?;
        if self.tokens.skip(Token::Label) {
            if self.tokens.next == Token::OpenParen {
                parameters = self.parameters(drop)?;
            }
            self.tokens.expect_text(":")?;
        }
        let first_slot = self.module.types.len();
        self.ops.growth.add_entries(4 + parameters.len())?;
        let outer = std::mem::replace(&mut self.scope, Scope { first_slot, ..Scope::default() });
        let mut block = Block::default();
        for Declared { name, declared, place } in parameters {
            let slot = self.module.types.len();
            self.module.types.push(declared);
            self.define(name, slot..slot + 1)?;
            block.parameters.push((slot, place));
        }
        self.nested(Nesting::Regions, |parser| parser.operations(&mut block))?;
        self.tokens.expect(Token::CloseBrace, "`}` after the return")?;

        let inner = std::mem::replace(&mut self.scope, outer);
        inner.defined.iter().for_each(|name| _ = self.names.remove(name));
        block.captures = inner.captures;
        block.captures.sort_unstable();
        block.captures.dedup();
        self.scope.captures.extend(block.captures.iter().filter(|&&slot| slot < self.scope.first_slot));
        Ok(block)
    }

    /// A block's operations, up to and including its return.
    fn operations(&mut self, block: &mut Block<'a>) -> Result<()> {
        loop {
            let (operation, is_return) = self.operation()?;
            if is_return {
                block.results = operation.operands;
                // Most blocks have an op or two, and a vector starts with room for four.
                block.operations.shrink_to_fit();
                return Ok(());
            }
            block.operations.push(operation);
        }
    }

    /// `%a, %b:2 = op ... loc(...)`, and whether it is a return.
    fn operation(&mut self) -> Result<(Operation<'a>, bool)> {
        self.ops.add(1)?;
        let mut operation = Operation { place: self.place(), ..Operation::default() };
        let mut names = SmallVec::<[(&str, usize); 1]>::new();
        if self.tokens.next == Token::Value {
            self.list(Token::Equals, |parser| {
                let name = parser.tokens.expect(Token::Value, "a result's name")?;
                let count = if parser.tokens.skip(Token::Colon) { parser.tokens.advance().parse() } else { Ok(1u32) };
                names.push((name, count.map_err(|_| Error::invalid_program("bad number of results"))? as usize));
                Ok(())
            })?;
        }
        let named = names.iter().map(|&(_, count)| count).sum();
        let types = self.form(&mut operation, named)?;
        operation.place.location = self.tokens.take(Token::Location);

        let mut next = self.module.types.len();
        operation.results = next..next + types.len();
        self.module.types.extend(types);
        if named != 0 && named != operation.results.len() {
            let message = format!("{named} results are named, but {} have types", operation.results.len());
            return Err(self.blame(&operation, Error::invalid_program(message)));
        }
        for (name, count) in names {
            self.define(name, next..next + count).map_err(|error| self.blame(&operation, error))?;
            next += count;
        }
        let is_return = matches!(operation.name, "return" | "func.return" | "stablehlo.return");
        Ok((operation, is_return))
    }

    /// Places an error at the start of an op, when the op has been read past.
    fn blame(&self, operation: &Operation, error: Error) -> Error {
        error.within(operation.name).at(&self.module.origin(operation.place))
    }

    fn define(&mut self, name: &'a str, slots: Range<Slot>) -> Result<()> {
        self.scope.defined.push(name);
        match self.names.insert(name, slots) {
            Some(_) => Err(Error::invalid_program(format!("{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// `%a` or `%a#1`.
    fn operand(&mut self) -> Result<Slot> {
        if self.tokens.next != Token::Value {
            return Err(self.tokens.unexpected("a value"));
        }
        let text = self.tokens.text();
        let (name, number) = text.split_once('#').map_or((text, Ok(0)), |(name, number)| (name, number.parse()));
        let slot = self.names.get(name).and_then(|slots| slots.clone().nth(number.ok()?));
        let slot = slot.ok_or_else(|| Error::invalid_program(format!("{text} is not defined")))?;
        if slot < self.scope.first_slot {
            self.scope.captures.push(slot);
        }
        self.tokens.advance();
        Ok(slot)
    }

    /// Checks that values have the types written for them. `role` is what messages call each.
    fn check_types(&self, slots: &[Slot], declared: &[Type], role: &str) -> Result<()> {
        if slots.len() != declared.len() {
            let message = format!("there are {} {role}s, but {} types for them", slots.len(), declared.len());
            return Err(Error::invalid_program(message));
        }
        let pairs = slots.iter().map(|&slot| &self.module.types[slot]).zip(declared);
        match pairs.enumerate().find(|(_, (actual, declared))| actual != declared) {
            Some((number, (actual, declared))) => {
                Err(Error::invalid_program(format!("{role} {number} is {actual}, but is declared as {declared}")))
            }
            None => Ok(()),
        }
    }
}
