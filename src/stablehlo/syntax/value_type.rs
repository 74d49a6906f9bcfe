//! The type of a value in the text. Tuples share their elements, so an alias costs its name however much it stands for.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::Result;
use crate::limits;
use crate::tensor::{ArrayShape, Shape};

/// Shared, because a program spells the same few types thousands of times.
pub type Type = Rc<ValueType>;
pub type Types = SmallVec<[Type; 2]>;

#[derive(PartialEq, Eq, Hash)]
pub enum ValueType {
    Array(ArrayShape),
    Tuple(Tuple),
    Token,
}

/// Only [`Tuples`] makes one, so two are equal only if they are the same.
pub struct Tuple {
    elements: Rc<[Type]>,
    /// How many arrays come before each element, and then how many there are.
    starts: Box<[usize]>,
    /// Its elements, with those of the tuples inside it.
    size: usize,
    depth: usize,
}

/// The tuples of one text.
#[derive(Default)]
pub struct Tuples(FxHashMap<Rc<[Type]>, Type>);

impl Tuples {
    pub fn of(&mut self, elements: Vec<Type>) -> Result<Type> {
        if let Some(known) = self.0.get(&elements[..]) {
            return Ok(known.clone());
        }
        let size = elements.iter().map(|element| 1 + element.tuple_elements()).sum();
        let depth = 1 + elements.iter().filter_map(|element| Some(element.as_tuple()?.depth)).max().unwrap_or(0);
        limits::check_tuple(size)?;
        limits::check_depth("tuples", depth)?;
        let mut starts = vec![0];
        elements.iter().for_each(|element| starts.push(starts[starts.len() - 1] + element.leaf_count()));
        let elements = Rc::<[Type]>::from(elements);
        let tuple = Tuple { elements: elements.clone(), starts: starts.into(), size, depth };
        Ok(self.0.entry(elements).or_insert(Rc::new(ValueType::Tuple(tuple))).clone())
    }
}

impl Tuple {
    /// Which of the tuple's arrays an element has.
    pub fn leaves_of(&self, index: usize) -> Option<std::ops::Range<usize>> {
        (index < self.elements.len()).then(|| self.starts[index]..self.starts[index + 1])
    }
}

impl ValueType {
    pub fn as_array(&self) -> Option<&ArrayShape> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn as_tuple(&self) -> Option<&Tuple> {
        if let Self::Tuple(tuple) = self { Some(tuple) } else { None }
    }

    /// The arrays inside, depth first.
    pub fn leaves(&self) -> SmallVec<[&ArrayShape; 2]> {
        let mut leaves = SmallVec::new();
        self.visit_leaves(&mut |leaf| leaves.push(leaf));
        leaves
    }

    fn visit_leaves<'a>(&'a self, visit: &mut impl FnMut(&'a ArrayShape)) {
        match self {
            Self::Array(array) => visit(array),
            Self::Tuple(tuple) => tuple.elements.iter().for_each(|element| element.visit_leaves(visit)),
            Self::Token => {}
        }
    }

    pub fn leaf_count(&self) -> usize {
        self.as_tuple().map_or(self.as_array().is_some().into(), |tuple| tuple.starts[tuple.elements.len()])
    }

    /// The elements of a tuple, with those of the tuples inside it.
    pub fn tuple_elements(&self) -> usize {
        self.as_tuple().map_or(0, |tuple| tuple.size)
    }

    /// The type with nothing shared.
    pub fn to_shape(&self) -> Shape {
        match self {
            Self::Array(array) => Shape::Array(array.clone()),
            Self::Tuple(tuple) => Shape::tuple(tuple.elements.iter().map(|element| element.to_shape())),
            Self::Token => Shape::Token,
        }
    }
}

impl PartialEq for Tuple {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.elements, &other.elements)
    }
}

impl Eq for Tuple {}

impl Hash for Tuple {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(Rc::as_ptr(&self.elements), state);
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tuple_elements() {
            ..=64 => self.to_shape().fmt(f),
            count => write!(f, "a tuple of {count} elements"),
        }
    }
}
