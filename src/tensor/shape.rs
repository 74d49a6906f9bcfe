//! The types of values: arrays, tuples and tokens.

use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Element, ElementType};
use crate::error::{Error, Result};
use crate::limits;
use crate::text::joined;

/// One size for each axis.
pub type Dimensions = SmallVec<[usize; 4]>;

/// A list of axis numbers.
pub type Axes = SmallVec<[usize; 4]>;

/// The element type and dimensions of a dense, row-major array.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrayShape {
    /// The type of each element.
    pub element: ElementType,
    /// The size of each axis, outermost first.
    pub dimensions: Dimensions,
}

impl ArrayShape {
    /// An array of `element` with these dimensions.
    pub fn new(element: ElementType, dimensions: impl IntoIterator<Item = usize>) -> Self {
        Self { element, dimensions: dimensions.into_iter().collect() }
    }

    /// A single `element`.
    pub fn scalar(element: ElementType) -> Self {
        Self::new(element, [])
    }

    /// The same dimensions with another element type.
    pub fn with_element(&self, element: ElementType) -> Self {
        Self { element, dimensions: self.dimensions.clone() }
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.dimensions.len()
    }

    /// The number of elements, saturating at `usize::MAX`.
    pub fn element_count(&self) -> usize {
        self.dimensions.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// The size in memory, saturating at `usize::MAX`.
    pub fn bytes(&self) -> usize {
        self.element_count().saturating_mul(self.element.bytes())
    }

    /// Fails unless data of this size is exactly one such array.
    pub(super) fn check_bytes(&self, given: u64) -> Result<()> {
        let expected = self.bytes() as u64;
        if given != expected {
            return Err(Error::invalid_argument(format!("{self} takes {expected} bytes, but the data has {given}")));
        }
        Ok(())
    }
}

/// How many elements apart the neighbours along each axis of a row-major array are.
pub(crate) fn row_major_strides(dimensions: &[usize]) -> Dimensions {
    let mut strides = Dimensions::from_elem(1, dimensions.len());
    for axis in (1..dimensions.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(dimensions[axis]);
    }
    strides
}

/// The type of a parameter or a result, as the user sees it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// One array.
    Array(ArrayShape),
    /// Several values, which may be tuples themselves.
    Tuple(Vec<Shape>),
    /// StableHLO's ordering token. It holds no data, because effects run in program order.
    Token,
}

impl Shape {
    /// An array of `T`, as in `Shape::array::<f32>([64, 784])`.
    pub fn array<T: Element>(dimensions: impl IntoIterator<Item = usize>) -> Self {
        Self::Array(ArrayShape::new(T::TYPE, dimensions))
    }

    /// A single `T`.
    pub fn scalar<T: Element>() -> Self {
        Self::array::<T>([])
    }

    /// A tuple of these shapes.
    pub fn tuple(elements: impl IntoIterator<Item = Shape>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    /// The array's shape, unless this is a tuple or a token.
    pub fn as_array(&self) -> Option<&ArrayShape> {
        match self {
            Self::Array(array) => Some(array),
            Self::Tuple(_) | Self::Token => None,
        }
    }

    /// The arrays inside, depth first. Graphs hold only these.
    pub fn leaves(&self) -> Vec<&ArrayShape> {
        match self {
            Self::Array(array) => vec![array],
            Self::Tuple(elements) => elements.iter().flat_map(Self::leaves).collect(),
            Self::Token => Vec::new(),
        }
    }

    pub(crate) fn leaf_count(&self) -> usize {
        match self {
            Self::Array(_) => 1,
            Self::Tuple(elements) => elements.iter().map(Self::leaf_count).sum(),
            Self::Token => 0,
        }
    }

    /// The elements of a tuple, with those of the tuples inside it.
    pub(crate) fn tuple_elements(&self) -> usize {
        let Self::Tuple(elements) = self else { return 0 };
        elements.len() + elements.iter().map(Self::tuple_elements).sum::<usize>()
    }

    /// Fails if tuples nest too deeply in it, or have too many elements.
    pub(crate) fn check_limits(&self) -> Result<()> {
        self.check_depth(1)?;
        limits::check_tuple(self.tuple_elements())
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        let Self::Tuple(elements) = self else { return Ok(()) };
        limits::check_depth("tuples", depth)?;
        elements.iter().try_for_each(|element| element.check_depth(depth + 1))
    }

    /// The same nesting around other arrays.
    pub(crate) fn map_leaves(&self, replace: &mut impl FnMut(&ArrayShape) -> ArrayShape) -> Self {
        match self {
            Self::Array(array) => Self::Array(replace(array)),
            Self::Tuple(elements) => Self::Tuple(elements.iter().map(|element| element.map_leaves(replace)).collect()),
            Self::Token => Self::Token,
        }
    }
}

impl From<ArrayShape> for Shape {
    fn from(array: ArrayShape) -> Self {
        Self::Array(array)
    }
}

impl fmt::Display for ArrayShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.dimensions.iter().map(usize::to_string).collect();
        write!(f, "{}[{}]", self.element, sizes.join(","))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(array) => write!(f, "{array}"),
            Self::Tuple(elements) => {
                write!(f, "({})", joined(elements))
            }
            Self::Token => f.write_str("token"),
        }
    }
}

impl fmt::Debug for ArrayShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
