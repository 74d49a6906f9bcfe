//! Imports linear algebra: StableHLO's two ops, the LAPACK calls that JAX makes on the CPU, and what the printer writes.

use smallvec::smallvec;

use super::Site;
use crate::error::{Error, Result};
use crate::ir::{Elementwise, Linalg, Op, Transposition, UnaryOp, ValueId, Values};
use crate::stablehlo::names;
use crate::stablehlo::syntax::{Attributes, Dense};
use crate::tensor::{ArrayShape, ElementType, Tensor};

pub fn cholesky(site: &mut Site) -> Result<Values> {
    let lower = site.attributes.flag("lower")?;
    Ok(site.apply_all(Op::Linalg(Linalg::Cholesky { lower }))?[..1].into())
}

pub fn triangular_solve(site: &mut Site) -> Result<ValueId> {
    site.apply(Op::Linalg(Linalg::TriangularSolve {
        left_side: site.attributes.flag("left_side")?,
        lower: site.attributes.flag("lower")?,
        unit_diagonal: site.attributes.flag("unit_diagonal")?,
        transpose: site.attributes.get("transpose_a")?.one_of(names::TRANSPOSITIONS)?,
    }))
}

/// The op that the printer writes as a custom call of this target, if there is one.
pub fn printed(target: &str, options: &Attributes) -> Result<Option<Linalg>> {
    let Some(name) = target.strip_prefix("tensorlift.") else { return Ok(None) };
    let lower = options.flag("lower")?;
    let ops = [
        Linalg::Cholesky { lower },
        Linalg::TridiagonalSolve,
        Linalg::Lu,
        Linalg::Qr,
        Linalg::PivotedQr,
        Linalg::HouseholderProduct,
        Linalg::ApplyHouseholder { left_side: options.flag("left_side")?, adjoint: options.flag("adjoint")? },
        Linalg::Hessenberg,
        Linalg::Schur,
        Linalg::Tridiagonalize { lower },
        Linalg::SymmetricEigen { lower, vectors: options.flag("vectors")? },
        Linalg::Eigen { left: options.flag("left")?, right: options.flag("right")? },
        Linalg::Svd { vectors: options.flag("vectors")?, full: options.flag("full")? },
    ];
    Ok(ops.into_iter().find(|op| op.name() == name))
}

/// A call such as `lapack_dgetrf_ffi`. What LAPACK would leave unwritten or spoiled is zeros.
pub fn lapack(site: &mut Site, target: &str, options: &Attributes) -> Result<Values> {
    let unsupported = |what: &str| Error::unsupported(format!("{target} is not supported{what}"));
    let name = target.strip_prefix("lapack_").and_then(|name| name.strip_suffix("_ffi")?.split_at_checked(1));
    let (element, routine) = match name {
        Some(("s", routine)) => (ElementType::F32, routine),
        Some(("d", routine)) => (ElementType::F64, routine),
        Some(("c", routine)) => (ElementType::C64, routine),
        Some(("z", routine)) => (ElementType::C128, routine),
        _ => return Err(unsupported("")),
    };
    let op = lapack_op(routine, options)?.ok_or_else(|| unsupported(""))?;
    let results = site.apply_all(Op::Linalg(op))?;
    let matrix = site.shape(site.operands[op.main_operand()]).clone();
    if matrix.element != element {
        return Err(Error::invalid_program(format!("{target} takes {element} elements, not {matrix}")));
    }
    let batch = &matrix.dimensions[..matrix.rank() - 2];
    if !has_lapack_layouts(site, batch.len())? {
        return Err(unsupported(" on matrices that are not column-major"));
    }
    Ok(match op {
        Linalg::Hessenberg => {
            if (options.get("low")?.integer()?, options.get("high")?.integer()?) != (1, matrix.dimensions[batch.len()])
            {
                return Err(unsupported(" on part of a matrix"));
            }
            smallvec![results[0], results[1], zeros(site, 2)?]
        }
        Linalg::Tridiagonalize { .. } => results.into_iter().chain([zeros(site, 4)?]).collect(),
        Linalg::Eigen { left, right } => {
            let mut all = eigenvalues(site, results[0], element)?;
            for (computed, position) in [(left, 1), (right, 1 + usize::from(left))] {
                all.push(if computed { results[position] } else { zeros(site, all.len())? });
            }
            all.into_iter().chain(results.last().copied()).collect()
        }
        Linalg::Schur => {
            let mut all = Values::from_slice(&results[..2]);
            all.extend(eigenvalues(site, results[2], element)?);
            // No values were selected to come first.
            all.push(zeros(site, all.len())?);
            all.into_iter().chain([results[3]]).collect()
        }
        Linalg::Svd { vectors: true, .. } => [zeros(site, 0)?].into_iter().chain(results).collect(),
        Linalg::Svd { vectors: false, .. } => {
            smallvec![zeros(site, 0)?, results[0], zeros(site, 2)?, zeros(site, 3)?, results[1]]
        }
        _ => results,
    })
}

/// Complex values as LAPACK gives them: for a real matrix, in two parts.
fn eigenvalues(site: &mut Site, values: ValueId, element: ElementType) -> Result<Values> {
    if element.is_complex() {
        return Ok(smallvec![values]);
    }
    let part = |part| site.push_one(Op::Elementwise(Elementwise::Unary(part)), &[values]);
    [UnaryOp::Real, UnaryOp::Imag].into_iter().map(part).collect()
}

/// A result that is all zeros.
fn zeros(site: &mut Site, number: usize) -> Result<ValueId> {
    let shape = site.declared(number)?;
    site.literal(Dense::Splat(Tensor::build(ArrayShape::scalar(shape.element), |_| ())?), &shape.dimensions)
}

fn lapack_op(routine: &str, options: &Attributes) -> Result<Option<Linalg>> {
    // An option is the code of the letter that LAPACK takes.
    let letter = |name: &str, letters: &str| {
        let option = options.get(name)?;
        let letter = char::from(option.integer::<u8>()?);
        if letters.contains(letter) {
            Ok(letter)
        } else {
            Err(option.malformed(&format!("the code of a letter of {letters}")))
        }
    };
    let lower = || letter("uplo", "LU").map(|letter| letter == 'L');
    Ok(Some(match routine {
        "potrf" => Linalg::Cholesky { lower: lower()? },
        "trsm" => Linalg::TriangularSolve {
            left_side: letter("side", "LR")? == 'L',
            lower: lower()?,
            unit_diagonal: letter("diag", "NU")? == 'U',
            transpose: match letter("trans_x", "NTC")? {
                'N' => Transposition::None,
                'T' => Transposition::Transpose,
                _ => Transposition::Adjoint,
            },
        },
        "gtsv" => Linalg::TridiagonalSolve,
        "getrf" => Linalg::Lu,
        "geqrf" => Linalg::Qr,
        "geqp3" => Linalg::PivotedQr,
        "orgqr" | "ungqr" => Linalg::HouseholderProduct,
        "ormqr" | "unmqr" => {
            Linalg::ApplyHouseholder { left_side: options.flag("left")?, adjoint: options.flag("transpose")? }
        }
        "gehrd" => Linalg::Hessenberg,
        "sytrd" | "hetrd" => Linalg::Tridiagonalize { lower: lower()? },
        "syevd" | "heevd" => Linalg::SymmetricEigen { lower: lower()?, vectors: true },
        "geev" => {
            Linalg::Eigen { left: letter("compute_left", "NV")? == 'V', right: letter("compute_right", "NV")? == 'V' }
        }
        "gees" => letter("sort", "N").map(|_| Linalg::Schur)?,
        "gesdd" | "gesvd" => {
            let mode = letter("mode", "ASN")?;
            Linalg::Svd { vectors: mode != 'N', full: mode == 'A' }
        }
        _ => return Ok(None),
    }))
}

/// Whether LAPACK would see each array as the program does: in a row-major batch, with its columns contiguous.
fn has_lapack_layouts(site: &Site, batch_rank: usize) -> Result<bool> {
    for name in ["operand_layouts", "result_layouts"] {
        let Some(layouts) = site.attributes.find(name) else { return Ok(false) };
        for text in layouts.text.split("dense<").skip(1) {
            let mut layout = layouts;
            layout.text = text.split_once('>').map_or(text, |(axes, _)| axes);
            let minor_to_major = layout.integers::<usize>()?;
            if !minor_to_major.iter().copied().eq((batch_rank..minor_to_major.len()).chain((0..batch_rank).rev())) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
