//! Matches the arrays in files to a program's parameters.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use crate::error::{Error, Result};
use crate::ir::Signature;
use crate::tensor::npz::{self, Arrays, Entries};
use crate::tensor::{ArrayShape, Tensor, Weights};
use crate::text::joined;

impl Signature {
    /// Reads one tensor for each array among the parameters, from `.npz`, `.npy` and `.safetensors` files.
    ///
    /// A named array goes to the parameter of its name: `params['dense']['w']` takes `params.dense.w` or `dense.w`.
    /// The other parameters take, in order, the arrays of `.npy` files and those called `arr_0`, `arr_1` and so on.
    /// If there are none of those, they take the named arrays that are left, provided that shapes allow only one way.
    pub fn read_inputs(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Tensor>> {
        let (numbered, mut named) = read_all(paths)?;
        if named.is_empty() {
            return Ok(numbered);
        }
        let wanted = self.named_leaves();
        let mut found: Vec<_> = wanted.iter().map(|(name, _)| named.remove(&plain(name))).collect();
        take_by_inner_name(&wanted, &mut found, &mut named);

        let missing: Vec<_> =
            wanted.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|pair| pair.0).collect();
        let others = match numbered.len() {
            count if count == missing.len() => Some(numbered),
            0 => by_shape(&missing, &named),
            _ => None,
        };
        let mut others = others.ok_or_else(|| unmatched(&missing, &named))?.into_iter();
        found.into_iter().filter_map(|found| found.or_else(|| others.next().map(Ok))).collect()
    }

    /// The arrays of a tuple `t` are `t.0`, `t.1` and so on, depth first.
    fn named_leaves(&self) -> Vec<(String, &ArrayShape)> {
        let mut leaves = Vec::new();
        for parameter in &self.parameters {
            let name = |number| match parameter.shape.as_array() {
                Some(_) => parameter.name.clone(),
                None => format!("{}.{number}", parameter.name),
            };
            leaves.extend(parameter.shape.leaves().into_iter().enumerate().map(|(number, leaf)| (name(number), leaf)));
        }
        leaves
    }
}

/// The arrays that have no name, and the others by the [`plain`] forms of theirs.
fn read_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(Vec<Tensor>, Entries)> {
    let (mut numbered, mut named) = (Vec::new(), Entries::new());
    for path in paths {
        let path = path.as_ref();
        let arrays = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors")) {
            let weights = Weights::open(path)?;
            Arrays::new(weights.names().map(|name| (name.to_owned(), weights.tensor(name))).collect())?
        } else {
            npz::read_arrays(path)?
        };
        numbered.extend(arrays.numbered);
        for (name, array) in arrays.named {
            if named.insert(plain(&name), array).is_some() {
                return Err(Error::invalid_argument(format!("{name:?} in {} is given twice", path.display())));
            }
        }
    }
    Ok((numbered, named))
}

/// `a.b.0` for any of `a['b'][0]`, `a/b/0` and `a.b.0`.
fn plain(name: &str) -> String {
    name.split(['[', ']', '\'', '"', '/', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

/// A checkpoint does not know what a function calls its dictionary of weights, so the first part of a name may be
/// left out, unless two parameters then have one name.
fn take_by_inner_name(wanted: &[(String, &ArrayShape)], found: &mut [Option<Result<Tensor>>], named: &mut Entries) {
    let mut takers = BTreeMap::new();
    for ((name, _), found) in wanted.iter().zip(found).filter(|(_, found)| found.is_none()) {
        match plain(name).split_once('.').map(|(_, inner)| takers.entry(inner.to_owned())) {
            Some(Entry::Vacant(entry)) => _ = entry.insert(Some(found)),
            Some(Entry::Occupied(mut entry)) => _ = entry.insert(None),
            None => {}
        }
    }
    for (inner, found) in takers.into_iter().filter_map(|(inner, found)| Some((inner, found?))) {
        *found = named.remove(&inner);
    }
}

/// An array for each parameter, if each has a shape of its own, and no array is left over.
fn by_shape(missing: &[&(String, &ArrayShape)], named: &Entries) -> Option<Vec<Tensor>> {
    let arrays = named.values().map(|array| array.as_ref().ok().map(|array| (array.shape(), array)));
    let mut arrays =
        arrays.collect::<Option<rustc_hash::FxHashMap<_, _>>>().filter(|_| named.len() == missing.len())?;
    missing.iter().map(|(_, shape)| arrays.remove(shape).cloned()).collect()
}

fn unmatched(missing: &[&(String, &ArrayShape)], named: &Entries) -> Error {
    if missing.is_empty() {
        return Error::invalid_argument("each parameter has an array of its name, but there are unnamed arrays too");
    }
    let describe = |(name, array): (&String, &Result<Tensor>)| match array {
        Ok(array) => format!("{name:?} ({})", array.shape()),
        Err(error) => format!("{name:?} ({error})"),
    };
    Error::invalid_argument(format!(
        "no array is named for {}; left over: {}. Give the arrays these names, or one unnamed array for each, in \
         order. JAX keeps the names of parameters in `as_text(debug_info=True)`",
        some_of(missing.iter().map(|(name, shape)| format!("{name:?} ({shape})"))),
        some_of(named.iter().map(describe)),
    ))
}

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 6;
    let count = items.len();
    let first = joined(items.take(SHOWN));
    match count {
        0 => "none".to_owned(),
        1..=SHOWN => first,
        _ => format!("{first} and {} more", count - SHOWN),
    }
}
