//! Lets plain loops use the widest vectors that the processor has.
#![allow(unsafe_code)]

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

/// Runs `work`, compiled once for each instruction set. Only what is inlined into it gains, so mark it and its hot
/// callees `#[inline(always)]`. The results are the same on each, because Rust neither reorders nor fuses float ops.
#[inline(always)]
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "avx512vl,avx512bw,avx512dq")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        if has!("avx512vl") && has!("avx512bw") && has!("avx512dq") {
            // SAFETY: the processor has the features.
            return unsafe { avx512(work) };
        } else if has!("avx2") {
            // SAFETY: likewise.
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// How many numbers a [`Lanes`] holds, whatever the processor, so that sums have one order.
pub(crate) const LANES: usize = 16;

/// Numbers that go through the same arithmetic side by side.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Lanes<T>(pub [T; LANES]);

impl<T: Copy> Lanes<T> {
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    /// Replaces each number by a function of its lane and itself.
    #[inline(always)]
    pub fn map(mut self, function: impl Fn(usize, T) -> T) -> Self {
        for lane in 0..LANES {
            self.0[lane] = function(lane, self.0[lane]);
        }
        self
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Copy + $name<Output = T>> $name for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.map(|lane, value| value.$method(other.0[lane]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

/// Starts on a cache line. A vector on the stack would otherwise straddle two, and in some processes two pages.
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub T);

/// Marks a loop whose body works on [`Lanes`]. LLVM would otherwise vectorise it across its turns, with gathers.
#[inline(always)]
pub(crate) fn already_vectorised() {
    std::hint::black_box(());
}
