//! Products whose axes are matched by label: `einsum`, and `matmul` as a case of it.

use rustc_hash::FxHashMap;

use crate::builder::{ComputationBuilder, Value};
use crate::error::{Error, Result};
use crate::ir::DotAxes;
use crate::tensor::Axes;

/// Their order is that of a result whose labels are not written out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Label {
    /// One of the axes that `...` stands for, counted back from the last, which is -1.
    Unnamed(isize),
    Letter(char),
}

/// An array with one label for each axis.
struct Term<'b> {
    array: Value<'b>,
    labels: Vec<Label>,
}

impl<'b> ComputationBuilder {
    /// NumPy's `einsum`, as in `b.einsum("bqd,bkd->bqk", [queries, keys])`.
    ///
    /// Each letter names an axis, and `...` the remaining ones. Letters that the result lacks are summed over, and
    /// one that an operand repeats takes a diagonal. Without `->`, the result has the letters that appear once, in
    /// alphabetical order. An axis of size 1 stretches. The operands are multiplied from left to right.
    #[track_caller]
    pub fn einsum(&'b self, subscripts: &str, operands: impl IntoIterator<Item = Value<'b>>) -> Value<'b> {
        let operands: Vec<_> = operands.into_iter().collect();
        self.record(|| {
            self.leaves(&operands)?;
            let context = format!("einsum: `{}`", subscripts.escape_debug());
            let (terms, result) = parse(subscripts, &operands).map_err(|error| error.within(&context))?;
            contract(terms, &result).map_err(|error| error.within(&context))
        })
    }
}

impl Value<'_> {
    /// NumPy's `matmul`: the product of the matrices in the last two axes. The axes before those broadcast. A vector
    /// counts as a row on the left and as a column on the right, and the result lacks that axis.
    #[track_caller]
    pub fn matmul(self, other: Self) -> Self {
        self.builder.record(|| {
            self.builder.leaves(&[other])?;
            let (lhs, rhs) = (self.array("matmul")?, other.array("matmul")?);
            let context = format!("matmul: cannot multiply {lhs} by {rhs}");
            let (Some(columns), Some(rows)) = (lhs.dimensions.last(), rhs.dimensions.get(rhs.rank().saturating_sub(2)))
            else {
                return Err(Error::invalid_program(format!("{context}: a scalar takes `*`")));
            };
            if columns != rows {
                return Err(Error::invalid_program(format!("{context}: {columns} columns meet {rows} rows")));
            }
            let (left, right) =
                (if lhs.rank() > 1 { "...ij" } else { "j" }, if rhs.rank() > 1 { "...jk" } else { "j" });
            let (terms, result) = parse(&format!("{left},{right}"), &[self, other])?;
            contract(terms, &result).map_err(|error| error.within(&context))
        })
    }
}

/// The labels of the operands, and of the result.
fn parse<'b>(subscripts: &str, operands: &[Value<'b>]) -> Result<(Vec<Term<'b>>, Vec<Label>)> {
    let subscripts = subscripts.replace(' ', "");
    let (inputs, output) = subscripts.split_once("->").map_or((&subscripts[..], None), |(from, to)| (from, Some(to)));
    let inputs: Vec<_> = inputs.split(',').collect();
    if inputs.len() != operands.len() {
        return Err(Error::invalid_program(format!("describes {} operands, not {}", inputs.len(), operands.len())));
    }
    let (mut terms, mut most_unnamed) = (Vec::new(), 0);
    for (text, &array) in inputs.into_iter().zip(operands) {
        let shape = array.array("an operand")?;
        let unnamed = shape.rank().saturating_sub(labels(text, 0)?.len());
        let labels = labels(text, unnamed)?;
        if labels.len() != shape.rank() {
            return Err(Error::invalid_program(format!("`{text}` does not name each axis of {shape}")));
        }
        most_unnamed = most_unnamed.max(unnamed);
        terms.push(Term { array, labels });
    }

    let mut all: Vec<Label> = terms.iter().flat_map(|term| term.labels.iter().copied()).collect();
    all.sort_unstable();
    let Some(output) = output else {
        let kept = all.chunk_by(Label::eq).filter(|uses| uses.len() == 1 || matches!(uses[0], Label::Unnamed(_)));
        return Ok((terms, kept.map(|uses| uses[0]).collect()));
    };
    let result = labels(output, most_unnamed)?;
    for (axis, label) in result.iter().enumerate() {
        if !all.contains(label) || result[..axis].contains(label) {
            return Err(Error::invalid_program(format!("the result's {label} is repeated, or is in no operand")));
        }
    }
    Ok((terms, result))
}

/// The labels in one operand's or the result's text, where `...` stands for `unnamed` axes.
fn labels(text: &str, unnamed: usize) -> Result<Vec<Label>> {
    let (before, unnamed, after) = text.split_once("...").map_or((text, 0, ""), |(from, to)| (from, unnamed, to));
    let letter = |letter: char| match letter {
        'a'..='z' | 'A'..='Z' => Ok(Label::Letter(letter)),
        _ => Err(Error::invalid_program(format!("{letter:?} is not a letter"))),
    };
    let unnamed = (-(unnamed as isize)..0).map(|number| Ok(Label::Unnamed(number)));
    before.chars().map(letter).chain(unnamed).chain(after.chars().map(letter)).collect()
}

/// Multiplies one or more terms, and sums over each label as soon as neither a later term nor the result has it.
fn contract<'b>(terms: Vec<Term<'b>>, result: &[Label]) -> Result<Value<'b>> {
    let mut terms = terms.into_iter().map(Term::diagonal).collect::<Result<Vec<_>>>()?;
    let mut sizes = FxHashMap::default();
    for Term { array, labels } in &terms {
        for (&label, size) in labels.iter().zip(array.array("einsum")?.dimensions).filter(|&(_, size)| size != 1) {
            if let Some(other) = sizes.insert(label, size).filter(|&other| other != size) {
                return Err(Error::invalid_program(format!("{label} is {other} in one operand and {size} in another")));
            }
        }
    }
    // An axis that stretches is the same as none, and the product then needs no copies of its operand.
    for Term { array, labels } in &mut terms {
        for axis in (0..labels.len()).rev() {
            if array.size(axis) == 1 && sizes.contains_key(&labels[axis]) {
                *array = array.squeeze(axis);
                labels.remove(axis);
            }
        }
    }

    let last_use: FxHashMap<Label, usize> = (terms.iter().map(|term| &term.labels[..]).chain([result]).enumerate())
        .flat_map(|(number, labels)| labels.iter().map(move |&label| (label, number)))
        .collect();
    let mut product = terms.remove(0).summed(|label| last_use[label] > 0);
    for (term, number) in terms.into_iter().zip(1..) {
        let is_needed = |label: &Label| last_use[label] > number;
        let term = term.summed(|label| is_needed(label) || product.labels.contains(label));
        product = product.times(term, is_needed);
    }
    let order: Axes = result.iter().filter_map(|label| product.axis_of(label)).collect();
    Ok(if order.is_sorted() { product.array } else { product.array.transpose(order) })
}

impl Term<'_> {
    fn axis_of(&self, label: &Label) -> Option<usize> {
        self.labels.iter().position(|own| own == label)
    }

    /// The same term with no label twice.
    fn diagonal(mut self) -> Result<Self> {
        while let Some((first, second)) = (self.labels.iter().enumerate())
            .find_map(|(axis, label)| self.axis_of(label).filter(|&first| first < axis).zip(Some(axis)))
        {
            let (label, rank, size) = (self.labels[first], self.labels.len(), self.array.size(first));
            if self.array.size(second) != size {
                let shape = self.array.shape()?;
                return Err(Error::invalid_program(format!("{label} names axes of {shape} that differ in size")));
            }
            let order = (0..rank).filter(|axis| ![first, second].contains(axis)).chain([first, second]);
            let flat = self.array.transpose(order).collapse([rank - 2, rank - 1]);
            self.array = flat.slice_axis(-1, ndarray::Slice::new(0, None, size as isize + 1));
            self.labels.remove(second);
            self.labels[first..].rotate_left(1);
        }
        Ok(self)
    }

    fn summed(mut self, keep: impl Fn(&Label) -> bool) -> Self {
        let axes: Axes = (0..self.labels.len()).filter(|&axis| !keep(&self.labels[axis])).collect();
        self.labels.retain(keep);
        Self { array: if axes.is_empty() { self.array } else { self.array.sum(axes) }, labels: self.labels }
    }

    /// The product, summed over the shared labels that are not to be kept.
    fn times(self, other: Self, keep: impl Fn(&Label) -> bool) -> Self {
        let (mut axes, mut labels) = (DotAxes::default(), Vec::new());
        for (left, label) in self.labels.iter().enumerate() {
            let Some(right) = other.axis_of(label) else { continue };
            if keep(label) {
                axes.lhs_batching.push(left);
                axes.rhs_batching.push(right);
                labels.push(*label);
            } else {
                axes.lhs_contracting.push(left);
                axes.rhs_contracting.push(right);
            }
        }
        labels.extend(self.labels.iter().filter(|label| !other.labels.contains(label)));
        labels.extend(other.labels.iter().filter(|label| !self.labels.contains(label)));
        Self { array: self.array.dot_general(other.array, &axes, None), labels }
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unnamed(_) => f.write_str("a batch axis"),
            Self::Letter(letter) => write!(f, "`{letter}`"),
        }
    }
}
