//! Reads a model's spec file: `Key=Value` lines, with keys in any letter case, and `#` comments.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Fallible;

/// The last three are for Python's frameworks, and are ignored.
const KEYS: [&str; 9] = [
    "ModelName",
    "Features",
    "Outputs",
    "Signature",
    "ModelDirectory",
    "ModelFileName",
    "OutputKey",
    "ModelInference",
    "LoadModelType",
];

// Invariant: no name, type or signature holds anything that would split a reply.
pub struct Spec {
    pub name: String,
    pub features: Vec<Field>,
    pub outputs: Vec<Field>,
    pub signature: String,
    pub program: PathBuf,
}

pub struct Field {
    pub name: String,
    pub type_name: String,
}

impl Spec {
    pub fn read(path: &Path) -> Fallible<Self> {
        let text = std::fs::read_to_string(check_regular(path)?).map_err(|error| unreadable(path, error))?;
        let entries = Entries::read(path, text.trim_start_matches('\u{feff}'))?;
        let word = |value: &str| check_name(value).map(str::to_owned);
        let file = |value: &str| Ok(PathBuf::from(value));
        Ok(Self {
            name: entries.get("ModelName", word)?,
            features: entries.get("Features", fields)?,
            outputs: entries.get("Outputs", fields)?,
            signature: entries.get("Signature", |value| {
                value.split(' ').filter(|part| !part.is_empty()).try_for_each(|part| check_name(part).map(drop))?;
                Ok(value.to_owned())
            })?,
            program: entries.get("ModelDirectory", file)?.join(entries.get("ModelFileName", file)?),
        })
    }
}

/// The line number and the value of each key.
struct Entries<'a> {
    path: &'a Path,
    by_key: HashMap<&'static str, (usize, &'a str)>,
}

impl<'a> Entries<'a> {
    fn read(path: &'a Path, text: &'a str) -> Fallible<Self> {
        let mut by_key = HashMap::new();
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let fault = |fault: String| format!("{}:{number}: {fault}", path.display());
            // A `#` inside a word, as in a path, is part of it.
            let comment = line.match_indices('#').find(|&(at, _)| at == 0 || line[..at].ends_with(char::is_whitespace));
            let line = line[..comment.map_or(line.len(), |(at, _)| at)].trim();
            if line.is_empty() {
                continue;
            }
            let (key, value) =
                line.split_once('=').ok_or_else(|| fault(format!("expected Key=Value, not {line:.40}")))?;
            let known = KEYS.into_iter().find(|known| known.eq_ignore_ascii_case(key.trim()));
            let key = known.ok_or_else(|| fault(format!("{:.40} is not one of {}", key.trim(), KEYS.join(" "))))?;
            if let Some((first, _)) = by_key.insert(key, (number, value.trim())) {
                return Err(fault(format!("{key} was given on line {first} already")).into());
            }
        }
        Ok(Self { path, by_key })
    }

    fn get<T>(&self, key: &str, parse: impl FnOnce(&str) -> Fallible<T>) -> Fallible<T> {
        let path = self.path.display();
        let &(number, value) = self.by_key.get(key).ok_or_else(|| format!("{path}: there is no {key}"))?;
        let parsed = if value.is_empty() { Err("it is empty".into()) } else { parse(value) };
        Ok(parsed.map_err(|error| format!("{path}:{number}: {key}: {error}"))?)
    }
}

/// Reads `{name, type},{name, type}`. Nothing is skipped, because a feature's position is its index.
fn fields(mut rest: &str) -> Fallible<Vec<Field>> {
    let (mut fields, mut names) = (Vec::new(), HashSet::new());
    while !rest.is_empty() {
        let malformed = || format!("expected {{name, type}} at {rest:.40}");
        let (inside, after) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or_else(malformed)?;
        let (name, type_name) = inside.split_once(',').filter(|_| !inside.contains('{')).ok_or_else(malformed)?;
        let (name, type_name) = (check_name(name.trim())?, check_name(type_name.trim())?);
        if !names.insert(name) {
            return Err(format!("{name} is listed twice").into());
        }
        fields.push(Field { name: name.to_owned(), type_name: type_name.to_owned() });
        let after = after.trim_start();
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
    }
    Ok(fields)
}

/// Commands are split on white space and replies on commas, and neither can quote.
pub fn check_name(name: &str) -> Fallible<&str> {
    if name.is_empty() || name.contains(|letter: char| letter == ',' || letter.is_whitespace() || letter.is_control()) {
        return Err(format!("{name:?} is not one word without commas").into());
    }
    Ok(name)
}

/// Reading a pipe or a device might never end.
pub fn check_regular(path: &Path) -> Fallible<&Path> {
    let is_regular = path.metadata().map_err(|error| unreadable(path, error))?.is_file();
    if is_regular { Ok(path) } else { Err(unreadable(path, "it is not a regular file").into()) }
}

fn unreadable(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot read {}: {reason}", path.display())
}
