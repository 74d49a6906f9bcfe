//! What a call accepts as arguments, and how they are checked against the signature and found in memory.

use half::{bf16, f16};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension};
use num_complex::{Complex32, Complex64};
use smallvec::SmallVec;

use self::sealed::{Form, Sealed};
use super::Buffer;
use crate::error::{Error, Result};
use crate::ir::{Parameter, Signature};
use crate::tensor::{ArrayShape, BorrowedArray, Element, ElementType, Literal, Shape, Tensor};

/// A value that can be passed to [`Executable::execute`](crate::Executable::execute).
///
/// An array is an `ndarray` array or view, a [`Tensor`], a [`Literal`], a [`Buffer`] or a plain scalar, or a reference to
/// one. A Rust tuple, array, slice or `Vec` of arguments is the list of a call's arguments or, inside that list, a tuple.
pub trait Argument: Sealed {}

impl<A: Sealed + ?Sized> Argument for A {}

mod sealed {
    use super::{Buffer, ElementType, Result, Tensor};

    pub enum Form<'a> {
        /// An array, and its bytes if they are dense and row-major.
        Array(ElementType, &'a [usize], Option<&'a [u8]>),
        /// This many values, which at the top are the call's arguments.
        List(usize),
        /// One value of this many elements.
        Tuple(usize),
        Token,
        Buffer(&'a Buffer),
    }

    pub trait Sealed {
        fn form(&self) -> Form<'_>;

        /// An element of a list or a tuple.
        fn element(&self, _position: usize) -> &dyn Sealed {
            unreachable!("only lists and tuples have elements")
        }

        /// A dense copy of an array that has no bytes to lend.
        fn gather(&self) -> Result<Tensor> {
            unreachable!("only strided arrays are gathered")
        }

        /// The tensor that an array is.
        fn tensor(&self) -> Option<&Tensor> {
            None
        }

        /// Whether someone else owns the value.
        fn is_reference(&self) -> bool {
            false
        }
    }
}

/// The address of each array among a call's arguments, checked against the parameter that it is for.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    pub addresses: SmallVec<[*const u8; 16]>,
    /// For each array, its tensor if the one run of these inputs may overwrite it. Empty if nothing is donated.
    pub donors: Vec<Option<Tensor>>,
    /// Dense copies and the arrays of buffers, each with its position among the addresses.
    held: Vec<(usize, Tensor)>,
    arguments: std::marker::PhantomData<&'a [u8]>,
}

// SAFETY: the addresses stand for shared borrows of plain bytes.
#[allow(unsafe_code)]
unsafe impl Sync for Inputs<'_> {}

impl<'a> Inputs<'a> {
    /// Takes one argument for each parameter.
    #[inline]
    pub fn bind(&mut self, name: &str, signature: &Signature, arguments: &'a impl Sealed) -> Result<()> {
        let listed = if let Form::List(count) = arguments.form() { Some(count) } else { None };
        check_count(name, "argument", signature.parameters.len(), listed.unwrap_or(1))?;
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let argument = if listed.is_some() { arguments.element(position) } else { arguments };
            if !self.push(&parameter.shape, argument).map_err(|error| blame(error, parameter, position))? {
                return Err(mismatch(parameter, position, &parameter.shape, &shape_of(argument)));
            }
        }
        Ok(())
    }

    /// Takes one array for each array among the parameters.
    pub fn bind_flat(&mut self, name: &str, signature: &Signature, arrays: &'a [impl Sealed]) -> Result<()> {
        let mut expected = 0;
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let nested: Vec<Shape>;
            let leaves = match &parameter.shape {
                array @ Shape::Array(_) => std::slice::from_ref(array),
                other => {
                    nested = other.leaves().into_iter().cloned().map(Shape::Array).collect();
                    &nested
                }
            };
            for (leaf, array) in leaves.iter().zip(arrays.iter().skip(expected)) {
                if !self.push(leaf, array).map_err(|error| blame(error, parameter, position))? {
                    return Err(mismatch(parameter, position, leaf, &shape_of(array)));
                }
            }
            expected += leaves.len();
        }
        check_count(name, "array", expected, arrays.len())
    }

    /// Appends the arrays of an argument, and says whether it has the expected shape.
    fn push(&mut self, expected: &Shape, argument: &'a dyn Sealed) -> Result<bool> {
        match (expected, argument.form()) {
            (Shape::Array(array), Form::Array(element, dimensions, bytes)) => {
                if array.element != element || !array.dimensions.iter().eq(dimensions) {
                    return Ok(false);
                }
                match bytes {
                    Some(bytes) => self.addresses.push(bytes.as_ptr()),
                    None => self.hold(argument.gather()?),
                }
                Ok(true)
            }
            (_, Form::Buffer(buffer)) if buffer.shape() == expected => {
                buffer.arrays()?.into_iter().for_each(|array| self.hold(array));
                Ok(true)
            }
            (Shape::Tuple(shapes), Form::List(count) | Form::Tuple(count)) if shapes.len() == count => {
                for (position, shape) in shapes.iter().enumerate() {
                    if !self.push(shape, argument.element(position))? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Shape::Token, Form::Token | Form::List(0)) => Ok(true),
            _ => Ok(false),
        }
    }

    fn hold(&mut self, array: Tensor) {
        self.addresses.push(array.bytes().as_ptr());
        self.held.push((self.addresses.len() - 1, array));
    }

    /// Deletes the donated buffers among the bound arguments, and gives the tensor of each array that has one which
    /// is `wanted`. That is also told whether the tensor is donated and belongs to the arguments or to these inputs.
    pub fn claim(
        &self,
        signature: &Signature,
        arguments: &impl Sealed,
        wanted: impl Fn(&Tensor, bool) -> bool,
    ) -> Vec<Option<Tensor>> {
        let mut found = Vec::with_capacity(self.addresses.len());
        let is_list = matches!(arguments.form(), Form::List(_));
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let argument = if is_list { arguments.element(position) } else { arguments };
            find_tensors(argument, parameter.donation.is_some(), !arguments.is_reference(), &mut found);
        }
        for (position, array) in &self.held {
            found[*position] = Found { tensor: Some(array), is_owned: true, ..found[*position] };
        }
        let claim =
            |found: Found| found.tensor.filter(|tensor| wanted(tensor, found.is_donated && found.is_owned)).cloned();
        found.into_iter().map(claim).collect()
    }
}

#[derive(Clone, Copy)]
struct Found<'a> {
    tensor: Option<&'a Tensor>,
    is_donated: bool,
    is_owned: bool,
}

fn find_tensors<'a>(argument: &'a dyn Sealed, is_donated: bool, is_owned: bool, found: &mut Vec<Found<'a>>) {
    let is_owned = is_owned && !argument.is_reference();
    let leaf = Found { tensor: argument.tensor(), is_donated, is_owned };
    match argument.form() {
        Form::Array(..) => found.push(leaf),
        Form::List(count) | Form::Tuple(count) => {
            (0..count).for_each(|position| find_tensors(argument.element(position), is_donated, is_owned, found));
        }
        Form::Token => {}
        Form::Buffer(buffer) => {
            found.extend(std::iter::repeat_n(leaf, buffer.shape().leaf_count()));
            if is_donated {
                buffer.end("donated to an earlier run");
            }
        }
    }
}

#[cold]
fn blame(error: Error, parameter: &Parameter, position: usize) -> Error {
    error.within(&format!("parameter {position} ({})", parameter.name)).at(&parameter.origin)
}

#[inline]
fn check_count(name: &str, noun: &str, expected: usize, given: usize) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    let plural = if expected == 1 { "" } else { "s" };
    Err(Error::invalid_argument(format!("{name} takes {expected} {noun}{plural}, but was given {given}")))
}

#[cold]
fn mismatch(parameter: &Parameter, position: usize, expected: &Shape, given: &Shape) -> Error {
    let message = format!("parameter {position} ({}) takes {expected}, but the argument is {given}", parameter.name);
    Error::invalid_argument(message).at(&parameter.origin)
}

/// The shape of each of a call's arguments.
pub(crate) fn shapes_of(arguments: &impl Argument) -> Vec<Shape> {
    match arguments.form() {
        Form::List(count) => (0..count).map(|position| shape_of(arguments.element(position))).collect(),
        _ => vec![shape_of(arguments)],
    }
}

fn shape_of(argument: &dyn Sealed) -> Shape {
    match argument.form() {
        Form::Array(element, dimensions, _) => ArrayShape::new(element, dimensions.iter().copied()).into(),
        Form::List(count) | Form::Tuple(count) => Shape::tuple((0..count).map(|at| shape_of(argument.element(at)))),
        Form::Token => Shape::Token,
        Form::Buffer(buffer) => buffer.shape().clone(),
    }
}

impl Sealed for Tensor {
    #[inline]
    fn form(&self) -> Form<'_> {
        Form::Array(self.shape().element, &self.shape().dimensions, Some(self.bytes()))
    }

    fn tensor(&self) -> Option<&Tensor> {
        Some(self)
    }
}

impl Sealed for BorrowedArray<'_> {
    #[inline]
    fn form(&self) -> Form<'_> {
        Form::Array(self.shape().element, &self.shape().dimensions, self.dense_bytes())
    }

    fn gather(&self) -> Result<Tensor> {
        self.to_tensor()
    }
}

impl Sealed for Buffer {
    fn form(&self) -> Form<'_> {
        Form::Buffer(self)
    }
}

impl Sealed for Literal {
    fn form(&self) -> Form<'_> {
        match self {
            Self::Tensor(tensor) => tensor.form(),
            Self::Tuple(elements) => Form::Tuple(elements.len()),
            Self::Token => Form::Token,
        }
    }

    fn element(&self, position: usize) -> &dyn Sealed {
        match self {
            Self::Tuple(elements) => &elements[position],
            Self::Tensor(_) | Self::Token => self,
        }
    }

    fn tensor(&self) -> Option<&Tensor> {
        self.as_tensor()
    }
}

impl<T: Element, D: Dimension> Sealed for ArrayRef<T, D> {
    fn form(&self) -> Form<'_> {
        Form::Array(T::TYPE, self.shape(), self.as_slice().map(bytemuck::cast_slice))
    }

    fn gather(&self) -> Result<Tensor> {
        Tensor::build(ArrayShape::new(T::TYPE, self.shape().iter().copied()), |bytes| {
            let slots = bytes.chunks_exact_mut(size_of::<T>());
            slots.zip(self).for_each(|(slot, element)| slot.copy_from_slice(bytemuck::bytes_of(element)));
        })
    }
}

impl<A: Sealed> Sealed for [A] {
    fn form(&self) -> Form<'_> {
        Form::List(self.len())
    }

    fn element(&self, position: usize) -> &dyn Sealed {
        &self[position]
    }
}

/// Lets a type stand for the argument that it holds or points to.
macro_rules! forward {
    ($([$($generics:tt)*] $outer:ty => $inner:ty, is_reference: $is_reference:literal;)*) => {$(
        impl<$($generics)*> Sealed for $outer {
            fn form(&self) -> Form<'_> {
                <$inner>::form(self)
            }

            fn element(&self, position: usize) -> &dyn Sealed {
                <$inner>::element(self, position)
            }

            fn gather(&self) -> Result<Tensor> {
                <$inner>::gather(self)
            }

            fn tensor(&self) -> Option<&Tensor> {
                <$inner>::tensor(self)
            }

            fn is_reference(&self) -> bool {
                $is_reference
            }
        }
    )*};
}

forward! {
    [A: Sealed + ?Sized] &A => A, is_reference: true;
    [A: Sealed] Vec<A> => [A], is_reference: false;
    [A: Sealed, const N: usize] [A; N] => [A], is_reference: false;
    [T: Element, S: Data<Elem = T>, D: Dimension] ArrayBase<S, D> => ArrayRef<T, D>, is_reference: false;
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Sealed for $scalar {
            fn form(&self) -> Form<'_> {
                Form::Array(Self::TYPE, &[], Some(bytemuck::bytes_of(self)))
            }
        }
    )*};
}

scalars!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, Complex32, Complex64);

impl Sealed for () {
    fn form(&self) -> Form<'_> {
        Form::List(0)
    }
}

/// Implements the trait for tuples of as many elements as are named, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Sealed, $($rest: Sealed),*> Sealed for ($first, $($rest,)*) {
            fn form(&self) -> Form<'_> {
                Form::List([stringify!($first), $(stringify!($rest)),*].len())
            }

            #[allow(non_snake_case)]
            fn element(&self, position: usize) -> &dyn Sealed {
                let ($first, $($rest,)*) = self;
                [$first as &dyn Sealed, $($rest),*][position]
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
