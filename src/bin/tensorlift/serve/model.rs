//! A compiled program that fits its spec: one row of `f32` features in, and one integer out for each output.

use std::path::Path;

use tensorlift::ndarray::ArrayView2;
use tensorlift::{Client, CompileOptions, ElementKind, Executable, RunOptions, Shape, Tensor};

use super::Fallible;
use super::spec::{Spec, check_regular};

pub struct Model {
    pub spec: Spec,
    executable: Executable,
}

impl Model {
    pub fn load(spec: Spec, root: &Path, client: &Client, options: &CompileOptions) -> Fallible<Self> {
        let path = root.join(&spec.program);
        let executable = client.compile_file(check_regular(&path)?, options)?;
        let (path, signature) = (path.display(), executable.signature());

        let taken = Shape::tuple(signature.parameters.iter().map(|parameter| parameter.shape.clone()));
        let row = Shape::array::<f32>([1, spec.features.len()]);
        if taken != Shape::tuple([row.clone()]) {
            return Err(format!("{path} takes {taken}, but the spec's features are {row}").into());
        }
        let (results, expected) = (signature.result.leaves(), spec.outputs.len());
        if results.len() != expected {
            return Err(format!(
                "{path} gives {}, but the number of the spec's outputs is {expected}",
                signature.result
            )
            .into());
        }
        for (result, output) in results.iter().zip(&spec.outputs) {
            let is_whole = !matches!(result.element.kind(), ElementKind::Float | ElementKind::Complex);
            if !is_whole || result.element_count() != 1 {
                return Err(format!("{path} gives {result} for {}, which must be one integer", output.name).into());
            }
        }
        Ok(Self { spec, executable })
    }

    pub fn run(&self, features: &[f32], options: &RunOptions) -> Fallible<Vec<i64>> {
        let row = ArrayView2::from_shape([1, features.len()], features)?;
        let results = self.executable.run_with(&[row], options)?;
        let narrow = |(value, output): (i128, &str)| {
            i64::try_from(value).map_err(|_| format!("{output} is {value}, which does not fit in int64_t").into())
        };
        results.iter().map(integer).zip(self.spec.outputs.iter().map(|output| &*output.name)).map(narrow).collect()
    }
}

/// The one element of an integer or boolean array.
fn integer(result: &Tensor) -> i128 {
    let is_signed = result.shape().element.kind() == ElementKind::Signed;
    let is_negative = is_signed && result.bytes().last().is_some_and(|&top| top >= 0x80);
    result.bytes().iter().rfold(-i128::from(is_negative), |value, &byte| value << 8 | i128::from(byte))
}
