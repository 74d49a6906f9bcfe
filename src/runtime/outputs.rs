//! The caller's memory that results can be written into, and how it is checked against the signature.

use half::{bf16, f16};
use ndarray::{ArrayBase, ArrayRef, DataMut, Dimension};
use num_complex::{Complex32, Complex64};
use smallvec::SmallVec;

use self::sealed::{Places, Sealed};
use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, Element, ElementType, Literal, Tensor};

/// Where [`Executable::execute_into`](crate::Executable::execute_into) can write results.
///
/// Each array of the result, depth first, takes a row-major `ndarray` array or mutable view, a [`Tensor`], a [`Literal`] or
/// a plain scalar. Several go in a Rust tuple, array, slice or `Vec`, directly or by mutable reference.
pub trait Output: Sealed {}

impl<O: Sealed + ?Sized> Output for O {}

pub(super) type Addresses = SmallVec<[*mut u8; 16]>;

mod sealed {
    use super::{Addresses, ArrayShape, Result};

    pub struct Places<'a> {
        pub expected: &'a [ArrayShape],
        pub addresses: &'a mut Addresses,
    }

    pub trait Sealed {
        /// Appends the address of each array, which stays good until the value is next used or moved.
        fn lend(&mut self, places: &mut Places<'_>) -> Result<()>;
    }
}

/// Finds the address of one array of each expected shape. No two overlap, since each is borrowed exclusively.
#[inline]
pub(super) fn bind(outputs: &mut impl Output, expected: &[ArrayShape], addresses: &mut Addresses) -> Result<()> {
    addresses.clear();
    outputs.lend(&mut Places { expected, addresses })?;
    check_count(expected.len(), addresses.len())
}

#[inline]
pub(super) fn check_count(expected: usize, given: usize) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    let message = format!("the number of arrays in the result is {expected}, but the number of outputs is {given}");
    Err(Error::invalid_argument(message))
}

impl Places<'_> {
    #[inline]
    fn check(&self, element: ElementType, dimensions: &[usize]) -> Result<()> {
        let position = self.addresses.len();
        match self.expected.get(position) {
            Some(array) if array.element != element || !array.dimensions.iter().eq(dimensions) => {
                let given = ArrayShape::new(element, dimensions.iter().copied());
                Err(Error::invalid_argument(format!("result {position} is {array}, but its output is {given}")))
            }
            _ => Ok(()),
        }
    }
}

impl<T: Element, D: Dimension> Sealed for ArrayRef<T, D> {
    fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
        places.check(T::TYPE, self.shape())?;
        let position = places.addresses.len();
        let strided =
            || Error::invalid_argument(format!("the output for result {position} is not dense and row-major"));
        places.addresses.push(self.as_slice_mut().ok_or_else(strided)?.as_mut_ptr().cast());
        Ok(())
    }
}

impl<T: Element, S: DataMut<Elem = T>, D: Dimension> Sealed for ArrayBase<S, D> {
    fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
        ArrayRef::lend(self, places)
    }
}

impl Sealed for Tensor {
    fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
        places.check(self.shape().element, &self.shape().dimensions)?;
        if !self.is_unshared() {
            *self = Self::from_bytes(self.shape().clone(), self.bytes())?;
        }
        places.addresses.push(self.address());
        Ok(())
    }
}

impl Sealed for Literal {
    fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
        match self {
            Self::Tensor(tensor) => tensor.lend(places),
            Self::Tuple(elements) => elements.lend(places),
            Self::Token => Ok(()),
        }
    }
}

impl<O: Sealed + ?Sized> Sealed for &mut O {
    fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
        O::lend(self, places)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<$($generics)*> Sealed for $list {
            fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
                self.iter_mut().try_for_each(|output| output.lend(places))
            }
        }
    )*};
}

lists! {
    [O: Sealed] [O];
    [O: Sealed] Vec<O>;
    [O: Sealed, const N: usize] [O; N];
}

/// Only by reference, since a scalar that is passed by value is copied without a word, and its result is lost.
macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Sealed for &mut $scalar {
            fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
                places.check(<$scalar>::TYPE, &[])?;
                places.addresses.push(std::ptr::from_mut::<$scalar>(self).cast());
                Ok(())
            }
        }
    )*};
}

scalars!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Complex32, Complex64);

/// Implements the trait for tuples of as many elements as are named, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Sealed, $($rest: Sealed),*> Sealed for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn lend(&mut self, places: &mut Places<'_>) -> Result<()> {
                let ($first, $($rest,)*) = self;
                $first.lend(places)$(.and_then(|()| $rest.lend(places)))*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
