//! Finds the user's own source line in a `loc(...)`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lexer::{Token, Tokens, unescape, unquote};
use crate::limits::DEPTH;

/// Gives locations their labels, and remembers them: many ops share each.
pub struct Labels<'a> {
    aliases: &'a FxHashMap<&'a str, &'a str>,
    known: FxHashMap<&'a str, Option<Arc<str>>>,
}

impl<'a> Labels<'a> {
    pub fn new(aliases: &'a FxHashMap<&'a str, &'a str>) -> Self {
        Self { aliases, known: FxHashMap::default() }
    }

    /// The innermost `file:line` of a location, or failing that the name that it gives.
    pub fn label(&mut self, location: &'a str) -> Option<Arc<str>> {
        self.follow(location, 0)
    }

    fn follow(&mut self, location: &'a str, depth: usize) -> Option<Arc<str>> {
        if let Some(label) = self.known.get(location) {
            return label.clone();
        }
        let (mut tokens, mut name) = (Tokens::new(&location["loc(".len()..]), None);
        let found = loop {
            match (tokens.next, tokens.advance()) {
                (Token::String, file) if tokens.skip(Token::Colon) => {
                    break Some(format!("{}:{}", unescape(unquote(file)), tokens.text()).into());
                }
                (Token::String, text) => name = name.or(Some(unquote(text))),
                (Token::Alias, alias) if depth < DEPTH => {
                    break self.aliases.get(alias).and_then(|target| self.follow(target, depth + 1));
                }
                (Token::End, _) => break None,
                _ => {}
            }
        };
        let label = found.or_else(|| name.map(|name| unescape(name).into()));
        self.known.insert(location, label.clone());
        label
    }
}

/// The `x` of `loc("x")`, which is how JAX names a parameter.
pub fn plain_name(location: &str) -> Option<&str> {
    location.strip_prefix("loc(\"")?.strip_suffix("\")").filter(|name| !name.contains('"'))
}
