//! A model of the size of ACPO's inliner, and questions whose answers `ndarray` worked out. The benchmark uses it too.

use std::path::Path;

use ndarray::{Array1, Array2, Axis};
use tensorlift::{ComputationBuilder, Shape};

const WIDTHS: [usize; 6] = [100, 64, 128, 256, 64, 2];
/// Far above the rounding of `f32`, so that it cannot change an answer.
const MARGIN: f64 = 1e-3;

pub struct Question {
    /// The line that sets the features.
    pub features: String,
    /// The reply to `GetModelOutput inline`.
    pub answer: String,
}

/// Writes `inliner.acpo` and its program, and gives this many questions, about half of which have each answer.
pub fn write(folder: &Path, count: usize) -> Vec<Question> {
    let mut random = fastrand::Rng::with_seed(7);
    // The sixty-fourths from -0.5 to 0.5 are exact in `f32` and in six decimals.
    let mut draw =
        |rows, columns| Array2::from_shape_simple_fn([rows, columns], || f64::from(random.i32(-32..=32)) / 64.0);
    let layers = Vec::from_iter(WIDTHS.array_windows().map(|&[inputs, outputs]| draw(inputs, outputs)));
    let (last, hidden) = layers.split_last().unwrap();
    let features = draw(count + count / 4 + 16, WIDTHS[0]) * 200.0 + 100.0;
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let scores =
        hidden.iter().fold((&features - 100.0) / 64.0, |x, weights| x.dot(weights).mapv_into(sigmoid)).dot(last);
    let bias: Array1<f64> = -scores.mean_axis(Axis(0)).unwrap();

    let b = ComputationBuilder::new("inliner");
    let constant = |weights: &Array2<f64>| b.constant(weights.mapv(|weight| weight as f32));
    let x = (b.parameter("features", Shape::array::<f32>([1, WIDTHS[0]])) - 100.0) / 64.0;
    let x = hidden.iter().fold(x, |x, weights| x.dot(constant(weights)).sigmoid());
    let best = (x.dot(constant(last)) + constant(&bias.clone().insert_axis(Axis(0)))).top_k(1).1;
    std::fs::write(folder.join("inliner.mlir"), b.build(best).unwrap().to_stablehlo()).unwrap();
    let names = Vec::from_iter((0..WIDTHS[0]).map(|index| format!("{{f{index}, float32}}"))).join(",");
    let spec = format!(
        "ModelName=inliner\nFeatures={names}\nOutputs={{inline, int64}}\nSignature=default\n\
         ModelDirectory=.\nModelFileName=inliner.mlir\n"
    );
    std::fs::write(folder.join("inliner.acpo"), spec).unwrap();

    let leads = (scores + bias).map_axis(Axis(1), |scores| scores[1] - scores[0]);
    let clear = features.rows().into_iter().zip(leads).filter(|(_, lead)| lead.abs() > MARGIN);
    let questions = clear.take(count).map(|(row, lead)| {
        let pairs = String::from_iter(row.iter().enumerate().map(|(index, value)| format!(" {index} {value:.6}")));
        Question {
            features: format!("InitializeFeatures inliner{pairs}\n"),
            answer: format!("inline,int64_t,{}", u8::from(lead > 0.0)),
        }
    });
    questions.collect()
}
