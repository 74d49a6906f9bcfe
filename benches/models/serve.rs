//! The side of `compare.py`'s protocol that each contender in Rust has.

use std::time::Instant;

/// Prints the result. Then, for each number of seconds on the standard input, prints the median time of a call.
pub fn serve<E>(mut call: impl FnMut() -> Result<Vec<f32>, E>) -> Result<(), E> {
    println!("{:?}", call()?);
    for seconds in std::io::stdin().lines().map_while(|line| line.ok()?.parse::<f64>().ok()) {
        let mut times = Vec::new();
        while times.iter().sum::<f64>() < seconds {
            let start = Instant::now();
            call()?;
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        println!("{}", times[times.len() / 2]);
    }
    Ok(())
}
