//! The algorithms that iterate: Jacobi's for Hermitian eigenvalues and singular values, and QR for the general case.

use num_complex::Complex64;
use tensorlift_support::{complex_schur, real_schur};

use super::matrix::{Matrix, Number, dot, norm, sum};
use super::{Outcome, direct};

/// The status of a matrix that is not finite, or on which an iteration did not converge.
const FAILED: usize = 1;
const SWEEPS: usize = 100;

/// The matrix divided by its largest part, so that no square overflows, and that divisor.
fn normalized(matrix: &Matrix) -> Result<(Matrix, Number), usize> {
    if !matrix.elements.iter().all(|element| element.0.is_finite()) {
        return Err(FAILED);
    }
    let parts = matrix.elements.iter().flat_map(|element| [element.0.re.abs(), element.0.im.abs()]);
    let largest = parts.fold(f64::MIN_POSITIVE, f64::max);
    Ok((matrix.map(|element| Number(element.0 / largest)), Number::real(largest)))
}

/// What turns the first element that is within 0.1% of the largest real and positive.
fn phase(vector: &[Number]) -> Number {
    let largest = vector.iter().map(|element| element.0.norm_sqr()).fold(0.0, f64::max);
    let chosen = vector.iter().find(|element| element.0.norm_sqr() > 0.998 * largest);
    chosen.map_or(Number::ONE, |&element| element.conj() / Number::real(element.abs()))
}

fn times(vector: &[Number], factor: Number) -> Vec<Number> {
    vector.iter().map(|&element| element * factor).collect()
}

fn canonical(vector: &[Number]) -> Vec<Number> {
    times(vector, phase(vector) / Number::real(norm(vector)))
}

/// The unitary matrix `[[conj(cosine), sine], [-conj(sine), cosine]]`, in the plane of two axes.
#[derive(Clone, Copy)]
struct Rotation {
    axes: (usize, usize),
    cosine: Number,
    sine: Number,
}

impl Rotation {
    fn new(axes: (usize, usize), cosine: Number, sine: Number) -> Self {
        let length = Number::real(norm(&[cosine, sine]));
        if length == Number::ZERO {
            return Self { axes, cosine: Number::ONE, sine };
        }
        Self { axes, cosine: cosine / length, sine: sine / length }
    }

    /// The smaller of the two that diagonalise `[[first, coupling], [conj(coupling), second]]`.
    fn diagonalizing(axes: (usize, usize), first: f64, second: f64, coupling: Number) -> Self {
        let gap = (second - first) / 2.0;
        Self::new(axes, Number::real(gap + gap.hypot(coupling.abs()).copysign(gap)), coupling)
    }

    fn rotate(self, x: Number, y: Number) -> (Number, Number) {
        (x * self.cosine.conj() - y * self.sine.conj(), x * self.sine + y * self.cosine)
    }

    /// Multiplies by the rotation on the right.
    fn columns(self, matrix: &mut Matrix) {
        for (x, y) in (0..matrix.rows).map(|row| ((row, self.axes.0), (row, self.axes.1))) {
            (matrix[x], matrix[y]) = self.rotate(matrix[x], matrix[y]);
        }
    }

    /// Multiplies by its adjoint on the left.
    fn rows(self, matrix: &mut Matrix) {
        let conjugate = Self { cosine: self.cosine.conj(), sine: self.sine.conj(), ..self };
        for (x, y) in (0..matrix.columns).map(|column| ((self.axes.0, column), (self.axes.1, column))) {
            (matrix[x], matrix[y]) = conjugate.rotate(matrix[x], matrix[y]);
        }
    }
}

/// Visits every pair of axes, again and again until `visit` has nothing to do for any.
fn sweep(order: usize, mut visit: impl FnMut((usize, usize)) -> bool) -> Result<(), usize> {
    let pairs = || (0..order).flat_map(|first| (first + 1..order).map(move |second| (first, second)));
    (0..SWEEPS).any(|_| pairs().filter(|&pair| visit(pair)).count() == 0).then_some(()).ok_or(FAILED)
}

fn sorted_by<const N: usize>(count: usize, key: impl Fn(usize) -> [f64; N]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
    order
}

pub fn symmetric_eigen(matrix: &Matrix) -> Outcome {
    let (order, (mut matrix, scale)) = (matrix.rows, normalized(matrix)?);
    let mut vectors = Matrix::identity(order, order);
    sweep(order, |(first, second)| {
        let coupling = matrix[(first, second)];
        let is_coupled = coupling.abs() > f64::EPSILON / 4.0;
        if is_coupled {
            let rotation = Rotation::diagonalizing(
                (first, second),
                matrix[(first, first)].0.re,
                matrix[(second, second)].0.re,
                coupling,
            );
            rotation.rows(&mut matrix);
            rotation.columns(&mut matrix);
            rotation.columns(&mut vectors);
            (matrix[(first, second)], matrix[(second, first)]) = (Number::ZERO, Number::ZERO);
        }
        is_coupled
    })?;
    let sorted = sorted_by(order, |number| [matrix[(number, number)].0.re]);
    let columns: Vec<_> = sorted.iter().map(|&number| canonical(&vectors.column(number))).collect();
    Ok(vec![Matrix::from_columns(order, &columns), Matrix::vector(sorted.iter().map(|&at| matrix[(at, at)] * scale))])
}

/// Rotates the columns until they are orthogonal: they are then those of `U S`, and the rotations make `V`.
pub fn svd(matrix: &Matrix, vectors: bool, full: bool) -> Outcome {
    let is_wide = matrix.rows < matrix.columns;
    let (mut tall, scale) = normalized(&matrix.transposed_if(is_wide))?;
    let (rows, count) = (tall.rows, tall.columns);
    let mut rotations = Matrix::identity(count, count);
    sweep(count, |(first, second)| {
        let (x, y) = (tall.column(first), tall.column(second));
        let (xx, yy, coupling) = (dot(&x, &x).0.re, dot(&y, &y).0.re, dot(&x, &y));
        let is_coupled =
            xx.min(yy) > f64::EPSILON.powi(4) && coupling.abs() > 2.0 * f64::EPSILON * (rows as f64 * xx * yy).sqrt();
        if is_coupled {
            let rotation = Rotation::diagonalizing((first, second), xx, yy, coupling);
            rotation.columns(&mut tall);
            rotation.columns(&mut rotations);
        }
        is_coupled
    })?;
    let norms: Vec<f64> = (0..count).map(|number| norm(&tall.column(number))).collect();
    let sorted = sorted_by(count, |number| [-norms[number]]);
    let values = Matrix::vector(sorted.iter().map(|&number| Number::real(norms[number]) * scale));
    if !vectors {
        return Ok(vec![values]);
    }
    // `Q` has the columns' directions, up to the signs in `R`, and completes them where some are zero or missing.
    let [factors, _, taus] =
        direct::qr(Matrix::new(rows, count, |row, place| tall[(row, sorted[place])]), &vec![Number::ONE; count]);
    let q = direct::product(&factors, &taus, 0, if full { rows } else { count });
    let u: Vec<_> = (0..q.columns).map(|place| canonical(&q.column(place))).collect();
    let factor = |place: usize| phase(&q.column(place)) * Number::real(factors[(place, place)].0.re.signum());
    let v: Vec<_> = (0..count).map(|place| times(&rotations.column(sorted[place]), factor(place))).collect();
    let (u, v) = (Matrix::from_columns(rows, &u), Matrix::from_columns(count, &v).adjoint());
    Ok(if is_wide { vec![values, v.transposed_if(true), u.transposed_if(true)] } else { vec![values, u, v] })
}

/// The form, the vectors and the values. A matrix has many forms, so only the routine's own steps would find its one.
pub fn schur_form(matrix: &Matrix, is_complex: bool) -> Outcome {
    fn through<T: Copy + Into<Complex64>>(
        matrix: &Matrix,
        part: fn(&Number) -> T,
        routine: impl Fn(&mut [T], &mut [T], &mut [Complex64]) -> Result<(), usize>,
    ) -> Outcome {
        let (order, mut form) = (matrix.rows, matrix.elements.iter().map(part).collect::<Vec<_>>());
        let (mut vectors, mut values) = (form.clone(), vec![Complex64::ZERO; order]);
        routine(&mut form, &mut vectors, &mut values)?;
        let square = |all: Vec<T>| Matrix::new(order, order, |row, column| Number(all[row * order + column].into()));
        Ok(vec![square(form), square(vectors), Matrix::vector(values.into_iter().map(Number))])
    }
    if is_complex { through(matrix, |z| z.0, complex_schur) } else { through(matrix, |z| z.0.re, real_schur) }
}

/// An upper triangular `T` and a unitary `Z`, such that the matrix is `Z T Z^H`.
fn schur(matrix: Matrix) -> Result<(Matrix, Matrix), usize> {
    let order = matrix.rows;
    let [factors, taus] = direct::hessenberg(matrix);
    let mut basis = direct::product(&factors, &taus, 1, order);
    let mut form =
        Matrix::new(order, order, |row, column| if row > column + 1 { Number::ZERO } else { factors[(row, column)] });
    for last in (1..order).rev() {
        for step in 1.. {
            let first = (1..=last).rfind(|&row| form[(row, row - 1)].abs() <= f64::EPSILON).unwrap_or(0);
            if first > 0 {
                form[(first, first - 1)] = Number::ZERO;
            }
            if first == last {
                break;
            } else if step > 10 * SWEEPS {
                return Err(FAILED);
            }
            // The corner's eigenvalue that is nearer its last element; now and then another shift, to break cycles.
            let (corner, coupling) = (form[(last, last)], form[(last, last - 1)]);
            let gap = (form[(last - 1, last - 1)] - corner).0 / 2.0;
            let root = (gap * gap + (coupling * form[(last - 1, last)]).0).sqrt();
            let nearer = if (gap + root).norm() < (gap - root).norm() { gap + root } else { gap - root };
            let shift = corner + if step % 10 == 0 { Number::real(coupling.abs()) } else { Number(nearer) };
            (first..=last).for_each(|at| form[(at, at)] = form[(at, at)] - shift);
            let triangularize = |at: usize| {
                let rotation =
                    Rotation::new((at, at + 1), form[(at, at)].conj(), Number::ZERO - form[(at + 1, at)].conj());
                rotation.rows(&mut form);
                form[(at + 1, at)] = Number::ZERO;
                rotation
            };
            for rotation in (first..last).map(triangularize).collect::<Vec<_>>() {
                rotation.columns(&mut form);
                rotation.columns(&mut basis);
            }
            (first..=last).for_each(|at| form[(at, at)] = form[(at, at)] + shift);
        }
    }
    Ok((form, basis))
}

/// The eigenvector of an upper triangular matrix for one of its diagonal elements.
fn triangular_vector(form: &Matrix, number: usize) -> Vec<Number> {
    let mut vector = vec![Number::ZERO; form.rows];
    vector[number] = Number::ONE;
    for row in (0..number).rev() {
        let gap = Some(form[(number, number)] - form[(row, row)]).filter(|gap| gap.abs() > f64::EPSILON);
        let known = sum((row + 1..=number).map(|column| form[(row, column)] * vector[column]));
        vector[row] = known / gap.unwrap_or(Number::real(f64::EPSILON));
        vector = times(&vector, Number::real(norm(&vector).recip()));
    }
    vector
}

/// The values, the left vectors and the right vectors.
pub fn eigen(matrix: &Matrix, is_complex: bool) -> Outcome {
    let (order, (matrix, scale)) = (matrix.rows, normalized(matrix)?);
    let (form, basis) = schur(matrix)?;
    let mut values: Vec<Number> = (0..order).map(|at| form[(at, at)]).collect();
    // Rounding in complex arithmetic has spoilt the pairs of a real matrix: each value's nearest mirror image is its own
    // if it is real, and otherwise its partner.
    let mut unpaired: Vec<usize> = (0..order).filter(|_| !is_complex).collect();
    while let Some(&number) = unpaired.last() {
        let mirror = values[number].conj();
        let partner = unpaired[sorted_by(unpaired.len(), |at| [(values[unpaired[at]] - mirror).abs()])[0]];
        // An ill-conditioned value may be far from any, and must stay with its vector.
        if (values[partner] - mirror).abs() < 1e-12 {
            values[partner] = if partner == number { Number::real(mirror.0.re) } else { mirror };
        }
        unpaired.retain(|&other| other != number && other != partner);
    }
    let sorted = sorted_by(order, |number| [-values[number].0.re, -values[number].0.im.abs(), -values[number].0.im]);
    let side = |vector: &dyn Fn(usize) -> Vec<Number>| {
        let in_basis = |vector: Vec<Number>| {
            (0..order).map(|row| sum((0..order).map(|at| basis[(row, at)] * vector[at]))).collect::<Vec<_>>()
        };
        Matrix::from_columns(
            order,
            &sorted.iter().map(|&number| canonical(&in_basis(vector(number)))).collect::<Vec<_>>(),
        )
    };
    // A left vector is a right one of the adjoint, which is upper triangular when read backwards.
    let flipped = form.adjoint().reversed_if(true);
    let left = side(&|number| triangular_vector(&flipped, order - 1 - number).into_iter().rev().collect());
    let right = side(&|number| triangular_vector(&form, number));
    Ok(vec![Matrix::vector(sorted.iter().map(|&number| values[number] * scale)), left, right])
}
