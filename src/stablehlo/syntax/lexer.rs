//! Cuts MLIR text into tokens. Tensor types, dense literals and locations are one token each, read only on demand.

use logos::{Lexer, Logos};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n]+")]
pub enum Token {
    #[regex(r"[A-Za-z_!][A-Za-z0-9_.$]*")]
    Word,
    #[regex(r"%([A-Za-z0-9_.$-]|[^\x00-\x7f])+(#[0-9]+)?")]
    Value,
    #[regex(r"@([A-Za-z0-9_.$-]|[^\x00-\x7f])+")]
    #[token("@\"", string)]
    Symbol,
    #[regex(r"#[A-Za-z0-9_.$]+")]
    Alias,
    #[regex(r"\^[A-Za-z0-9_.$-]+")]
    Label,
    #[regex(r"[-+]?(0x[0-9a-fA-F]+|[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?)")]
    Number,
    #[token("\"", string)]
    String,
    #[token("tensor<", |lexer| balanced(lexer, b'<', b'>'))]
    TensorType,
    #[token("loc(", |lexer| balanced(lexer, b'(', b')'))]
    Location,
    #[token("dense<", dense)]
    Dense,
    #[token("//", comment)]
    Comment,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    OpenAngle,
    #[token(">")]
    CloseAngle,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equals,
    #[token("->")]
    Arrow,
    /// Anything else, which only an attribute that we ignore may hold.
    Other,
    /// The end of the text, or the start of the resources that may trail it.
    #[token("{-#")]
    End,
}

/// The length of the rest of a string, with its closing quote.
fn string_length(rest: &str) -> Option<usize> {
    let is_escaped = |end: usize| rest[..end].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
    rest.match_indices('"').find(|&(end, _)| !is_escaped(end)).map(|(end, _)| end + 1)
}

/// Takes `length` more bytes. A token that never closes takes all that is left, so that nothing is scanned twice.
fn extend(lexer: &mut Lexer<Token>, length: Option<usize>) -> bool {
    lexer.bump(length.unwrap_or(lexer.remainder().len()));
    length.is_some()
}

fn string(lexer: &mut Lexer<Token>) -> bool {
    extend(lexer, string_length(lexer.remainder()))
}

fn comment(lexer: &mut Lexer<Token>) {
    extend(lexer, memchr::memchr2(b'\n', b'\r', lexer.remainder().as_bytes()));
}

fn balanced(lexer: &mut Lexer<Token>, open: u8, close: u8) -> bool {
    let rest = lexer.remainder();
    let length = || {
        let (mut length, mut depth) = (0, 1usize);
        while depth > 0 {
            let byte = *rest.as_bytes().get(length)?;
            length += 1;
            depth = depth + usize::from(byte == open) - usize::from(byte == close);
            if byte == b'"' {
                length += string_length(&rest[length..])?;
            }
        }
        Some(length)
    };
    extend(lexer, length())
}

fn dense(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    let length = || {
        let mut start = 0;
        loop {
            let end = start + rest[start..].find('>')?;
            let last_line = rest[start..end].rsplit('\n').next()?;
            if !last_line.contains('/') {
                return Some(end + 1);
            }
            // This `>` is in a comment.
            start = end + rest[end..].find('\n')?;
        }
    };
    extend(lexer, length())
}

/// A position in text, one token ahead.
#[derive(Clone)]
pub struct Tokens<'a> {
    lexer: Lexer<'a, Token>,
    pub next: Token,
    previous_end: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { lexer: Token::lexer(text), next: Token::End, previous_end: 0 };
        tokens.advance();
        tokens
    }

    /// The next token's text.
    pub fn text(&self) -> &'a str {
        self.lexer.slice()
    }

    /// Where the next token starts, in bytes.
    pub fn offset(&self) -> usize {
        self.lexer.span().start
    }

    /// The text from `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> &'a str {
        &self.lexer.source()[start..self.previous_end.max(start)]
    }

    /// Takes the next token, and gives its text.
    pub fn advance(&mut self) -> &'a str {
        let text = self.text();
        self.previous_end = self.lexer.span().end;
        loop {
            self.next = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Other));
            if self.next != Token::Comment {
                return text;
            }
        }
    }

    /// All the tokens that are left, each with its text.
    pub fn rest(mut self) -> impl Iterator<Item = (Token, &'a str)> {
        std::iter::from_fn(move || (self.next != Token::End).then(|| (self.next, self.advance())))
    }

    pub fn take(&mut self, token: Token) -> Option<&'a str> {
        (self.next == token).then(|| self.advance())
    }

    pub fn skip(&mut self, token: Token) -> bool {
        self.take(token).is_some()
    }

    pub fn skip_word(&mut self, word: &str) -> bool {
        self.text() == word && self.skip(Token::Word)
    }

    pub fn expect(&mut self, token: Token, description: &str) -> Result<&'a str> {
        self.take(token).ok_or_else(|| self.unexpected(description))
    }

    /// Takes a keyword or a punctuation mark.
    pub fn expect_text(&mut self, text: &str) -> Result<()> {
        if self.text() != text {
            return Err(self.unexpected(&format!("`{text}`")));
        }
        self.advance();
        Ok(())
    }

    pub fn unexpected(&self, description: &str) -> Error {
        Error::invalid_program(match self.next {
            Token::End => format!("expected {description}, but the text ends"),
            _ => format!("expected {description}, but found `{}`", excerpt(self.text())),
        })
    }

    /// Takes one token, or one bracketed group with all that is inside it.
    pub fn group(&mut self) -> Result<&'a str> {
        use Token::*;
        let (start, mut depth) = (self.offset(), 0usize);
        loop {
            match self.next {
                OpenParen | OpenBracket | OpenBrace | OpenAngle => depth += 1,
                CloseParen | CloseBracket | CloseBrace | CloseAngle if depth > 0 => depth -= 1,
                CloseParen | CloseBracket | CloseBrace | CloseAngle | End => {
                    return Err(self.unexpected(if depth == 0 { "a value" } else { "a closing bracket" }));
                }
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(self.since(start));
            }
        }
    }

    /// Takes at least one group, and more until `is_end` holds or the enclosing bracket closes.
    pub fn groups_until(&mut self, is_end: impl Fn(Token) -> bool) -> Result<&'a str> {
        use Token::*;
        let start = self.offset();
        self.group()?;
        while !is_end(self.next) && !matches!(self.next, CloseParen | CloseBracket | CloseBrace | CloseAngle | End) {
            self.group()?;
        }
        Ok(self.since(start))
    }
}

/// The name in a string or a symbol, without its `@` and quotes.
pub fn unquote(text: &str) -> &str {
    let text = text.strip_prefix('@').unwrap_or(text);
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// Replaces each `\22` in a name by the byte that it stands for.
pub fn unescape(name: &str) -> String {
    let mut pieces = name.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(code, rest)| Some((u8::from_str_radix(code, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend(piece.bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The start of some text, short enough for a message, and with nothing that a terminal would obey.
pub fn excerpt(text: &str) -> String {
    let start: String = text.chars().take_while(|character| !matches!(character, '\n' | '\r')).take(60).collect();
    let shown = |character: char| match character.is_control() {
        true => character.escape_debug().to_string(),
        false => character.to_string(),
    };
    start.chars().map(shown).collect::<String>() + if start.len() < text.len() { "..." } else { "" }
}
