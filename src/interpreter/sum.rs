//! Sums of floats.
//!
//! A short sum adds in index order and rounds after each term, in at least `f32`. A long one is compensated, in
//! `f64`, so its error does not grow with its length.

use crate::ir::ORDERED_TERMS;
use crate::tensor::ElementType;

#[derive(Clone, Copy)]
pub struct Sum {
    method: Method,
    total: f64,
    lost: f64,
}

#[derive(Clone, Copy)]
enum Method {
    Single,
    Double,
    Compensated,
}

impl Sum {
    /// Starts a sum of `terms` floats of type `element`, or of one part of as many complex numbers.
    pub fn new(element: ElementType, terms: usize, initial: f64) -> Self {
        let method = match element.real() {
            _ if terms > ORDERED_TERMS => Method::Compensated,
            ElementType::F64 => Method::Double,
            _ => Method::Single,
        };
        Self { method, total: initial, lost: 0.0 }
    }

    /// Starts a sum that is as accurate as `f64` allows.
    pub fn wide(initial: f64) -> Self {
        Self { method: Method::Compensated, total: initial, lost: 0.0 }
    }

    #[inline]
    pub fn add(&mut self, term: f64) {
        match self.method {
            Method::Single => self.total = f64::from(self.total as f32 + term as f32),
            Method::Double => self.total += term,
            Method::Compensated => {
                let total = self.total + term;
                let added = total - self.total;
                self.lost += (self.total - (total - added)) + (term - added);
                self.total = total;
            }
        }
    }

    pub fn total(&self) -> f64 {
        // Adding a zero would lose the sign of a zero total, and an infinite total has lost NaN.
        if self.lost == 0.0 || !self.lost.is_finite() { self.total } else { self.total + self.lost }
    }
}
