//! Shape rules of factorisations and solves.

use smallvec::smallvec;

use super::Shapes;
use super::checks::{same_element, same_size};
use crate::error::{Error, Result};
use crate::ir::Linalg;
use crate::tensor::{ArrayShape, ElementType};

pub fn linalg(op: Linalg, operands: &[&ArrayShape]) -> Result<Shapes> {
    let arity = if matches!(op, Linalg::PivotedQr | Linalg::HouseholderProduct) { 2 } else { op.main_operand() + 1 };
    require!(operands.len() == arity, "takes {arity} operands, not {}", operands.len());
    let (first, main) = (operands[0], operands[op.main_operand()]);
    let element = main.element;
    same_element(first, main)?;
    require!(element.real().is_float(), "takes float or complex elements, not {main}");
    let is_stablehlo = matches!(op, Linalg::Cholesky { .. } | Linalg::TriangularSolve { .. });
    require!(is_stablehlo || element.bits() >= 32, "takes f32, f64 or complex elements, not {main}");
    let [ref batch @ .., rows, columns] = main.dimensions[..] else {
        return Err(Error::invalid_program(format!("takes matrices, not {main}")));
    };
    require!(i32::try_from(rows.max(columns)).is_ok(), "the sides of {main} are too long for s32 positions");

    let each = |element, sizes: &[usize]| ArrayShape::new(element, batch.iter().chain(sizes).copied());
    let status = each(ElementType::I32, &[]);
    let square = || -> Result<()> {
        require!(
            matches!(first.dimensions[..], [.., high, wide] if high == wide),
            "takes square matrices, not {first}"
        );
        Ok(())
    };
    let batched = |operand: &ArrayShape, axes: usize| -> Result<()> {
        let fits = operand.rank() == batch.len() + axes && operand.dimensions.starts_with(batch);
        require!(fits, "batch sizes differ: {operand} and {main}");
        same_element(operand, main)
    };
    let is = |what: &str, operand: &ArrayShape, expected: ArrayShape| -> Result<()> {
        require!(*operand == expected, "{what} for {main} must be {expected}, not {operand}");
        Ok(())
    };
    let reflectors = || -> Result<()> {
        let taus = operands[1];
        batched(first, 2)?;
        batched(taus, 1)?;
        let fits = first.dimensions[batch.len()..].iter().all(|&side| taus.dimensions[batch.len()] <= side);
        require!(fits, "{first} has too few reflectors for the taus {taus}");
        Ok(())
    };
    let (short, steps) = (rows.min(columns), rows.saturating_sub(1));
    let complex = if element.real() == ElementType::F32 { ElementType::C64 } else { ElementType::C128 };
    Ok(match op {
        Linalg::Cholesky { .. } => {
            square()?;
            smallvec![main.clone(), status]
        }
        Linalg::TriangularSolve { left_side, .. } | Linalg::ApplyHouseholder { left_side, .. } => {
            if is_stablehlo { square().and_then(|()| batched(first, 2)) } else { reflectors() }?;
            same_size("matrix", (first, batch.len()), (main, batch.len() + usize::from(!left_side)))?;
            smallvec![main.clone()]
        }
        Linalg::TridiagonalSolve => {
            operands[..3].iter().try_for_each(|diagonal| is("each diagonal", diagonal, each(element, &[rows])))?;
            operands.iter().map(|&operand| operand.clone()).chain([status]).collect()
        }
        Linalg::Lu => smallvec![main.clone(), each(ElementType::I32, &[short]), status],
        Linalg::Qr => smallvec![main.clone(), each(element, &[short])],
        Linalg::PivotedQr => {
            is("the fixed columns", operands[1], each(ElementType::I32, &[columns]))?;
            smallvec![main.clone(), operands[1].clone(), each(element, &[short])]
        }
        Linalg::HouseholderProduct => {
            reflectors()?;
            require!(columns <= rows, "takes matrices that are no wider than high, not {main}");
            smallvec![main.clone()]
        }
        Linalg::Hessenberg => {
            square()?;
            smallvec![main.clone(), each(element, &[steps])]
        }
        Linalg::Tridiagonalize { .. } => {
            square()?;
            smallvec![
                main.clone(),
                each(element.real(), &[rows]),
                each(element.real(), &[steps]),
                each(element, &[steps])
            ]
        }
        Linalg::SymmetricEigen { vectors, .. } => {
            square()?;
            vectors.then(|| main.clone()).into_iter().chain([each(element.real(), &[rows]), status]).collect()
        }
        Linalg::Eigen { left, right } => {
            square()?;
            let vectors = std::iter::repeat_n(main.with_element(complex), usize::from(left) + usize::from(right));
            [each(complex, &[rows])].into_iter().chain(vectors).chain([status]).collect()
        }
        Linalg::Schur => {
            square()?;
            smallvec![main.clone(), main.clone(), each(complex, &[rows]), status]
        }
        Linalg::Svd { vectors, full } => {
            let [high, wide] = if full { [rows, columns] } else { [short, short] };
            let sides = [each(element, &[rows, high]), each(element, &[wide, columns])].into_iter().filter(|_| vectors);
            [each(element.real(), &[short])].into_iter().chain(sides).chain([status]).collect()
        }
    })
}
