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

    /// The innermost `file:line` of a location that is not in an installed Python package. Failing that, the innermost of
    /// all, or the name that it gives.
    pub fn label(&mut self, location: &'a str) -> Option<Arc<str>> {
        self.follow(location, 0)
    }

    fn follow(&mut self, location: &'a str, depth: usize) -> Option<Arc<str>> {
        if let Some(label) = self.known.get(location) {
            return label.clone();
        }
        // Locations that refer to each other then end at once.
        self.known.insert(location, None);
        let (mut tokens, mut name) = (Tokens::new(&location["loc(".len()..]), None);
        let mut in_package = None;
        let found = loop {
            let frame: Option<Arc<str>> = match (tokens.next, tokens.advance()) {
                (Token::String, file) if tokens.skip(Token::Colon) => {
                    Some(format!("{}:{}", unescape(unquote(file)), tokens.text()).into())
                }
                (Token::String, text) => {
                    name = name.or(Some(unquote(text)));
                    continue;
                }
                (Token::Alias, alias) if depth < DEPTH => {
                    self.aliases.get(alias).and_then(|target| self.follow(target, depth + 1))
                }
                (Token::End, _) => break in_package,
                _ => continue,
            };
            match frame {
                Some(frame) if is_installed(&frame) => in_package = in_package.or(Some(frame)),
                frame => break frame.or(in_package),
            }
        };
        let label = found.or_else(|| name.map(|name| unescape(name).into()));
        self.known.insert(location, label.clone());
        label
    }
}

/// Whether a label's file is under Python's `site-packages` or `dist-packages`.
fn is_installed(label: &str) -> bool {
    label.contains("-packages")
}

/// Whether a label is a `file:line` of the user's own, and not one of a library's or a mere name.
pub fn is_users_line(label: &str) -> bool {
    label.rsplit_once(':').is_some_and(|(file, line)| line.parse::<u32>().is_ok() && !is_installed(file))
}

/// The label of the op within which parsing stopped, before `rest`. At a type, that is the first op or parameter to have it.
pub fn label_ahead(text: &str, rest: Tokens<'_>) -> Option<Arc<str>> {
    let (mut tokens, mut aliases) = (Tokens::new(text), FxHashMap::default());
    while tokens.next != Token::End {
        if let (Token::Alias, name) = (tokens.next, tokens.advance())
            && tokens.skip(Token::Equals)
        {
            aliases.extend(tokens.take(Token::Location).map(|location| (name, location)));
        }
    }
    let (stopped_at, mut depth) = (rest.text(), 0_usize);
    for (token, text) in rest.rest() {
        match token {
            Token::TensorType if text == stopped_at => depth = 0,
            Token::OpenParen | Token::OpenBrace => depth += 1,
            Token::CloseParen | Token::CloseBrace => depth = depth.saturating_sub(1),
            Token::Location if depth == 0 => return Labels::new(&aliases).label(text),
            _ => {}
        }
    }
    None
}

/// The `x` of `loc("x")`, which is how JAX names a parameter.
pub fn plain_name(location: &str) -> Option<&str> {
    location.strip_prefix("loc(\"")?.strip_suffix("\")").filter(|name| !name.contains('"'))
}
