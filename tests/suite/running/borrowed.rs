//! Arrays in someone else's memory, against `ndarray`'s reading of the same strides.
#![allow(unsafe_code)]

use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, IxDyn, Slice};
use tensorlift::num_complex::Complex64;
use tensorlift::{ArrayShape, BorrowedArray, Client, Element, ElementType, ErrorKind, Result, RunOptions, Tensor};

use super::{BACKENDS, assert_fails, compile, increment};

fn borrow<T: Element>(data: *const T, dimensions: &[usize], strides: &[isize]) -> Result<BorrowedArray<'static>> {
    let strides: Vec<_> = strides.iter().map(|stride| stride.saturating_mul(size_of::<T>() as isize)).collect();
    // SAFETY: each test keeps its memory for longer than it uses the array.
    unsafe { BorrowedArray::new(data.cast(), ArrayShape::new(T::TYPE, dimensions.iter().copied()), Some(&strides)) }
}

/// Some of the array's elements, with its axes stepped, reversed and permuted.
fn scramble<T>(array: &mut ArrayD<T>, seed: u64) -> ArrayViewMutD<'_, T> {
    let (mut random, mut order) = (fastrand::Rng::with_seed(seed), Vec::from_iter(0..array.ndim()));
    if random.bool() {
        random.shuffle(&mut order);
    }
    let mut view = array.view_mut().permuted_axes(order);
    view.slice_each_axis_inplace(|_| Slice::new(0, None, [1, 1, 1, -1, 2, -3][random.usize(..6)]));
    view
}

fn copies_agree<T: Element + Default + PartialEq>(element: impl Fn(u32) -> T) {
    let random = &mut fastrand::Rng::with_seed(1);
    for seed in 0..150 {
        let rank = random.usize(..5);
        let dimensions = Vec::from_iter((0..rank).map(|_| random.usize(..if rank <= 2 { 150 } else { 7 })));
        let mut source = ArrayD::from_shape_simple_fn(IxDyn(&dimensions), || element(random.u32(..)));
        let view = scramble(&mut source, seed);
        let tensor = borrow(view.as_ptr(), view.shape(), view.strides()).unwrap().to_tensor().unwrap();
        assert_eq!(tensor.view::<T, IxDyn>().unwrap(), view);

        let (mut written, mut expected) = (ArrayD::<T>::default(&dimensions[..]), ArrayD::default(&dimensions[..]));
        scramble(&mut expected, seed).assign(&view);
        let mut target = scramble(&mut written, seed);
        // SAFETY: the target is this test's own.
        unsafe { borrow(target.as_mut_ptr(), target.shape(), target.strides()).unwrap().copy_from(&tensor) }.unwrap();
        assert_eq!(written, expected);
    }
}

#[test]
fn copies_in_both_directions_follow_any_strides() {
    copies_agree(|bits| bits as u8);
    copies_agree(|bits| bits as i16);
    copies_agree(|bits| bits);
    copies_agree(f64::from);
    copies_agree(|bits| Complex64::new(bits.into(), 1.0));
}

#[test]
fn an_array_that_cannot_exist_is_refused() {
    let (data, invalid) = ([0.0_f32; 4].as_ptr(), ErrorKind::InvalidArgument);
    assert_fails(borrow(std::ptr::null::<f32>(), &[1], &[1]), invalid, "data is NULL");
    assert_fails(borrow(data, &[2, 2], &[1]), invalid, "there are 1 strides");
    assert_fails(borrow(data, &[1 << 40, 1 << 40], &[0, 0]), invalid, "too large");
    for stride in [isize::MAX, isize::MIN, -(1 << 55)] {
        assert_fails(borrow(data, &[3], &[stride]), invalid, "outside the address space");
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let b = tensorlift::ComputationBuilder::new("count");
    let flags = b.parameter("flags", tensorlift::Shape::array::<bool>([3]));
    let count = b.build(flags.convert(ElementType::I32)).unwrap().compile().unwrap();
    let bytes = [0_u8, 2, 255];
    let result = count.execute(borrow(bytes.as_ptr().cast::<bool>(), &[3], &[1]).unwrap()).unwrap();
    assert_eq!(Vec::<i32>::try_from(result).unwrap(), [0, 1, 1]);
}

#[test]
fn an_output_may_overlap_an_argument_but_not_itself() {
    for backend in BACKENDS {
        let (increment, options) = (compile(&Client::new(), &increment(100), backend), RunOptions::default());
        let mut memory = Vec::from_iter((0..200).map(|at| at as f32));
        let base = memory.as_mut_ptr();
        let at = |start, stride| borrow(base.wrapping_add(start), &[100], &[stride]).unwrap();
        // SAFETY: the memory is this test's own.
        let run = |from: BorrowedArray<'_>, to| unsafe { increment.run_borrowed_into(&[&from], &[&to], &options) };
        for (from, to) in
            [(at(0, 1), at(100, 1)), (at(0, 1), at(1, 1)), (at(99, -1), at(0, 1)), (at(0, 1), at(199, -2))]
        {
            let before = from.to_tensor().unwrap();
            let before: ArrayViewD<'_, f32> = before.view().unwrap();
            run(from, to.clone()).unwrap();
            assert_eq!(to.to_tensor().unwrap(), Tensor::try_from(&before + 1.0).unwrap());
        }
        assert_fails(
            run(at(0, 1), at(100, 0)),
            ErrorKind::InvalidArgument,
            "output 0: its strides make elements overlap",
        );
    }
}
