//! The ways in which an op is written: the generic form, and the short forms.
//!
//! All short forms but those of `reduce` and `while` are operands and attributes in some order, and then types. One
//! routine reads them, and a table gives their attributes the names that the generic form has.

use super::lexer::{Token, unquote};
use super::{Attributes, Block, Declared, Operation, Parser, Types, ValueType};
use crate::error::{Error, Result};
use crate::tensor::ArrayShape;

/// The generic name of an attribute that a short form calls `written`, or leaves unnamed if that is `None`.
fn generic_name<'a>(operation: &Operation<'a>, written: Option<&'a str>) -> &'a str {
    let op = operation.name.rsplit('.').next().unwrap_or_default();
    let Some(written) = written else {
        return match op {
            "compare" if operation.attributes.find("comparison_direction").is_none() => "comparison_direction",
            "compare" => "compare_type",
            "call" => "callee",
            "custom_call" => "call_target_name",
            "composite" => "name",
            "get_tuple_element" => "index",
            "slice" => "ranges",
            _ => "value",
        };
    };
    match (op, written) {
        ("broadcast_in_dim" | "dynamic_broadcast_in_dim", "dims") => "broadcast_dimensions",
        ("broadcast", "sizes") => "broadcast_sizes",
        ("transpose", "dims") => "permutation",
        ("iota" | "dynamic_iota", "dim") => "iota_dimension",
        (_, "dim") => "dimension",
        (_, "dims") => "dimensions",
        (_, "sizes") => "slice_sizes",
        ("pad", "low") => "edge_padding_low",
        ("pad", "high") => "edge_padding_high",
        ("pad", "interior") => "interior_padding",
        ("fft", "type") => "fft_type",
        ("fft", "length") => "fft_length",
        ("rng", "distribution") => "rng_distribution",
        ("rng_bit_generator", "algorithm") => "rng_algorithm",
        (_, "dim_numbers") => "dimension_numbers",
        (_, "stride") => "window_strides",
        (_, "pad") => "padding",
        (_, "lhs_dilate") => "lhs_dilation",
        (_, "rhs_dilate") => "rhs_dilation",
        (_, "reverse") => "window_reversal",
        _ => written,
    }
}

impl<'a> Parser<'a> {
    /// Reads an op from its name to its types, and gives those of its results, of which `named` have names.
    pub(super) fn form(&mut self, operation: &mut Operation<'a>, named: usize) -> Result<Types> {
        if let Some(name) = self.tokens.take(Token::String) {
            operation.name = unquote(name);
            return self.generic_form(operation);
        }
        operation.name = self.tokens.expect(Token::Word, "an op")?;
        match operation.name {
            "stablehlo.reduce" => self.reduce_form(operation),
            "stablehlo.while" => self.while_form(operation),
            // These have forms of their own, which would otherwise be reported as malformed.
            "sdy.manual_computation" | "sdy.named_computation" | "chlo.scan" => {
                Err(self.blame(operation, Error::unsupported("this op is not supported")))
            }
            _ => self.short_form(operation, named),
        }
    }

    /// `<{...}>`, if it is there.
    pub(super) fn properties(&mut self) -> Result<Attributes<'a>> {
        let mut properties = Attributes::default();
        if self.tokens.skip(Token::OpenAngle) {
            self.dictionary(&mut properties)?;
            self.tokens.expect_text(">")?;
        }
        Ok(properties)
    }

    /// `{...}`, if it is there.
    fn dictionary(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        if self.tokens.skip(Token::OpenBrace) {
            attributes.read(&mut self.tokens, Token::CloseBrace, &mut self.ops.growth)?;
        }
        Ok(())
    }

    /// `(operands) <{properties}> (regions) {attributes} : (types) -> types`.
    fn generic_form(&mut self, operation: &mut Operation<'a>) -> Result<Types> {
        self.tokens.expect_text("(")?;
        self.list(Token::CloseParen, |parser| parser.operand().map(|slot| operation.operands.push(slot)))?;
        operation.attributes = self.properties()?;
        if self.tokens.skip(Token::OpenParen) {
            self.list(Token::CloseParen, |parser| parser.block(Vec::new()).map(|block| operation.regions.push(block)))?;
        }
        self.dictionary(&mut operation.attributes)?;
        self.types(operation, 0)
    }

    /// `: (operands) -> results`, or `: types` of which the last `named` are the results'.
    fn types(&mut self, operation: &Operation, named: usize) -> Result<Types> {
        self.tokens.expect_text(":")?;
        let (mut listed, results) = self.signature()?;
        let is_abridged = listed.len() != operation.operands.len() || operation.name == "stablehlo.tuple";
        if results.is_some() || !is_abridged {
            self.check_types(&operation.operands, &listed, "operand").map_err(|error| self.blame(operation, error))?;
        }
        Ok(results.unwrap_or_else(|| {
            listed.drain(..listed.len().saturating_sub(named));
            listed
        }))
    }

    fn short_form(&mut self, operation: &mut Operation<'a>, named: usize) -> Result<Types> {
        let is_end = |token| matches!(token, Token::Comma | Token::Colon | Token::OpenBrace);
        for item in 0.. {
            // The first few are within what is counted for the op.
            self.ops.growth.add_entries(usize::from(item > 4_usize))?;
            match self.tokens.next {
                Token::Colon => break,
                Token::CloseBrace | Token::Location => return Ok(Types::new()),
                Token::Value => operation.operands.push(self.operand()?),
                // Without operands, a barrier has empty brackets and no types.
                Token::CloseParen if operation.name == "stablehlo.optimization_barrier" => {
                    self.tokens.advance();
                    return Ok(Types::new());
                }
                Token::Comma | Token::OpenParen | Token::CloseParen => _ = self.tokens.advance(),
                Token::OpenBrace => self.dictionary(&mut operation.attributes)?,
                Token::Word if self.tokens.text() == "dense_resource" => {
                    operation.attributes.push("value", self.tokens.groups_until(is_end)?);
                }
                Token::Word => {
                    let word = self.tokens.advance();
                    if !self.tokens.skip(Token::Equals) {
                        operation.attributes.push(generic_name(operation, None), word);
                    } else if word == "window" {
                        let mut window = Attributes::default();
                        self.dictionary(&mut window)?;
                        for entry in window.iter() {
                            operation.attributes.push(generic_name(operation, Some(entry.name)), entry.text);
                        }
                    } else {
                        let value = self.tokens.groups_until(is_end)?;
                        operation.attributes.push(generic_name(operation, Some(word)), value);
                    }
                }
                _ => operation.attributes.push(generic_name(operation, None), self.tokens.group()?),
            }
        }
        let results = self.types(operation, named)?;
        if self.tokens.skip_word("tolerance") {
            self.tokens.expect_text("=")?;
            operation.attributes.push("tolerance", self.tokens.advance());
        }
        self.dictionary(&mut operation.attributes)?;
        Ok(results)
    }

    /// `(%x init: %a), ... [applies op] across dimensions = [...] : types [reducer(%a: A, %x: A) ... {...}]`.
    fn reduce_form(&mut self, operation: &mut Operation<'a>) -> Result<Types> {
        let mut initial_values = Vec::new();
        while self.tokens.skip(Token::OpenParen) {
            self.ops.growth.add_entries(1)?;
            operation.operands.push(self.operand()?);
            self.tokens.expect_text("init")?;
            self.tokens.expect_text(":")?;
            initial_values.push(self.operand()?);
            self.tokens.expect_text(")")?;
            self.tokens.skip(Token::Comma);
        }
        operation.operands.extend(initial_values);
        let applied = self.tokens.skip_word("applies").then(|| self.tokens.advance());
        ["across", "dimensions", "="].into_iter().try_for_each(|text| self.tokens.expect_text(text))?;
        operation.attributes.push("dimensions", self.tokens.group()?);
        self.dictionary(&mut operation.attributes)?;
        let results = self.types(operation, 0)?;
        let reducer = match (applied, results.first().and_then(|result| result.as_array())) {
            (Some(name), Some(result)) => self.applied_reducer(name, ArrayShape::scalar(result.element), operation),
            _ => {
                self.tokens.expect_text("reducer")?;
                let (mut accumulators, mut elements) = (Vec::new(), Vec::new());
                while self.tokens.next == Token::OpenParen {
                    let mut pair = self.parameters(drop)?.into_iter();
                    accumulators.extend(pair.next());
                    elements.extend(pair);
                }
                accumulators.extend(elements);
                self.block(accumulators)?
            }
        };
        operation.regions.push(reducer);
        Ok(results)
    }

    /// The block that `applies name` stands for.
    fn applied_reducer(&mut self, name: &'a str, scalar: ArrayShape, reduce: &Operation<'a>) -> Block<'a> {
        let (first, place) = (self.module.types.len(), reduce.place);
        self.module.types.extend(std::iter::repeat_n(ValueType::Array(scalar).into(), 3));
        let (operands, results) = ((first..first + 2).collect(), first + 2..first + 3);
        Block {
            parameter_attributes: Vec::new(),
            parameters: vec![(first, place), (first + 1, place)],
            results: results.clone().collect(),
            operations: vec![Operation { name, operands, results, place, ..Operation::default() }],
            captures: Vec::new(),
        }
    }

    /// `(%carry = %initial, ...) : types cond {...} do {...}`.
    fn while_form(&mut self, operation: &mut Operation<'a>) -> Result<Types> {
        let mut carries = Vec::new();
        self.tokens.expect_text("(")?;
        self.list(Token::CloseParen, |parser| {
            let (place, name) = (parser.place(), parser.tokens.expect(Token::Value, "a loop carry")?);
            parser.tokens.expect_text("=")?;
            let initial = parser.operand()?;
            operation.operands.push(initial);
            carries.push(Declared { name, declared: parser.module.types[initial].clone(), place });
            Ok(())
        })?;
        let results = if carries.is_empty() { Types::new() } else { self.types(operation, carries.len())? };
        self.skip_attributes()?;
        for keyword in ["cond", "do"] {
            self.tokens.expect_text(keyword)?;
            operation.regions.push(self.block(carries.clone())?);
        }
        Ok(results)
    }
}
