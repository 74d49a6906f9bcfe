//! Fits the Lotka-Volterra equations to the hare and lynx pelts that the Hudson's Bay Company bought from 1900 to 1920,
//! by gradient descent through a Runge-Kutta solver, and plots the fit.
//!
//! ```sh
//! cargo run --release --example fit_ode -- fit.svg
//! ```

use std::error::Error;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use ndarray::{Array1, Array2, arr2, s};
use plotters::prelude::*;
use tensorlift::{ComputationBuilder, Executable, Shape, Value};

const FIRST_YEAR: f64 = 1900.0;
/// Thousands of hares and of lynxes, year by year.
#[rustfmt::skip]
const PELTS: [[f64; 2]; 21] = [
    [30.0, 4.0], [47.2, 6.1], [70.2, 9.8], [77.4, 35.2], [36.3, 59.4], [20.6, 41.7], [18.1, 19.0],
    [21.4, 13.0], [22.0, 8.3], [25.4, 9.1], [27.1, 7.4], [40.3, 8.0], [57.0, 12.3], [76.6, 19.5],
    [52.3, 45.7], [19.5, 51.1], [11.2, 29.7], [7.6, 15.8], [14.6, 9.7], [16.2, 10.1], [24.7, 8.6],
];
/// The unknowns, each with a first guess. Their logarithms are fitted, which keeps them positive.
const UNKNOWNS: [(&str, f64); 6] = [
    ("hare births", 0.8),
    ("hares eaten", 0.05),
    ("lynx deaths", 0.8),
    ("lynx births", 0.05),
    ("hares in 1900", 30.0),
    ("lynxes in 1900", 4.0),
];
const STEPS_A_YEAR: usize = 20;
const ITERATIONS: u64 = 5000;
const LEARNING_RATE: f64 = 0.01;
const MOMENTUM: f64 = 0.9;

/// The two populations at each step of the solver.
fn solve(logarithms: Value<'_>) -> Value<'_> {
    let b = logarithms.builder();
    let [births, eaten, deaths, fed, hares, lynxes] = logarithms.exp().split(0);
    let slope = |state| {
        let [hares, lynxes] = Value::split(state, 0);
        b.concatenate([hares * (births - eaten * lynxes), lynxes * (fed * hares - deaths)], 0)
    };
    let (start, h) = (b.concatenate([hares, lynxes], 0), 1.0 / STEPS_A_YEAR as f64);
    let (_, path) = b.scan(start, b.arange((PELTS.len() - 1) * STEPS_A_YEAR + 1), |state, _| {
        let k1 = slope(state);
        let k2 = slope(state + k1 * (h / 2.0));
        let k3 = slope(state + k2 * (h / 2.0));
        let k4 = slope(state + k3 * h);
        (state + (k1 + (k2 + k3) * 2 + k4) * (h / 6.0), state)
    });
    path
}

/// One step of gradient descent with momentum. It also gives the misfit and the path that it started from.
fn descent() -> tensorlift::Result<Executable> {
    let b = ComputationBuilder::new("descent");
    let [logarithms, velocity] = ["logarithms", "velocity"].map(|name| b.parameter(name, Shape::array::<f64>([6])));
    let ((misfit, path), gradient) = b.value_and_grad(logarithms, |logarithms| {
        let path = solve(logarithms);
        ((path.slice(s![..;STEPS_A_YEAR]) / b.constant(arr2(&PELTS))).log().square().mean(..), path)
    });
    let velocity = velocity * MOMENTUM - gradient * LEARNING_RATE;
    b.build((logarithms + velocity, velocity, misfit, path))?.compile()
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).unwrap_or("fit_ode.svg".into());
    let started = Instant::now();
    let descent = descent()?;
    println!("differentiated and compiled in {:.1?}", started.elapsed());

    let (mut logarithms, mut velocity) =
        (Array1::from_iter(UNKNOWNS.map(|(_, guess)| guess.ln())), Array1::<f64>::zeros(6));
    let (mut misfit, mut guessed, mut fitted) = (0.0, None, Array2::<f64>::zeros((0, 2)));
    let bar =
        ProgressBar::new(ITERATIONS).with_style(ProgressStyle::with_template("{bar:40} {pos}/{len}  misfit {msg}")?);
    for _ in 0..ITERATIONS {
        (logarithms, velocity, misfit, fitted) = descent.execute((&logarithms, &velocity))?.try_into()?;
        guessed.get_or_insert_with(|| (misfit, fitted.clone()));
        bar.set_message(format!("{misfit:.4}"));
        bar.inc(1);
    }
    bar.finish_and_clear();

    let (first_misfit, guessed) = guessed.unwrap_or_default();
    println!("{ITERATIONS} steps in {:.1?} took the misfit from {first_misfit:.4} to {misfit:.4}", bar.elapsed());
    for ((name, guess), logarithm) in UNKNOWNS.iter().zip(logarithms) {
        println!("  {name:<15} {guess:>7.3} -> {:>7.3}", logarithm.exp());
    }
    plot(&file, &guessed, &fitted).map_err(|error| format!("cannot write {file}: {error}"))?;
    println!("wrote {file}");
    Ok(())
}

fn plot(file: &str, guessed: &Array2<f64>, fitted: &Array2<f64>) -> Result<(), Box<dyn Error>> {
    let page = SVGBackend::new(file, (900, 520)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption("Lotka-Volterra equations fitted to Hudson's Bay Company pelts", ("sans-serif", 24))
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(55)
        .build_cartesian_2d(FIRST_YEAR..FIRST_YEAR + 20.0, 0.0..110.0)?;
    let whole = |number: &f64| format!("{number:.0}");
    (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.07)).label_style(("sans-serif", 16)))
        .x_desc("Year")
        .y_desc("Pelts (thousands)")
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .draw()?;
    for (column, (name, colour)) in
        [("Hares", RGBColor(0, 114, 178)), ("Lynxes", RGBColor(213, 94, 0))].iter().enumerate()
    {
        for (what, path, style) in
            [("first guess", guessed, colour.mix(0.3).into()), ("fit", fitted, colour.stroke_width(2))]
        {
            let years = (0..).map(|step| FIRST_YEAR + f64::from(step) / STEPS_A_YEAR as f64);
            chart
                .draw_series(LineSeries::new(years.zip(path.column(column).to_vec()), style))?
                .label(format!("{name}, {what}"))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let (points, dot) =
            (PELTS.iter().zip(0..).map(|(row, year)| (FIRST_YEAR + f64::from(year), row[column])), colour.filled());
        chart
            .draw_series(points.map(|point| Circle::new(point, 4, dot)))?
            .label(format!("{name}, recorded"))
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, dot));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).label_font(("sans-serif", 15)).background_style(WHITE).draw()?;
    Ok(page.present()?)
}
