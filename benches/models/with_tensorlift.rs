//! The examples' models, as a contender for `compare.py`. Without inputs, it reports what they cost before they run.

#[allow(dead_code, reason = "the examples use more of them")]
#[path = "../../examples/models"]
mod models {
    pub mod bert;
    pub mod gpt2;
}
mod serve;

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use models::bert::Bert;
use models::gpt2::Gpt2;
use ndarray::Array2;
use serve::serve;
use tensorlift::{Shape, Specialized, Weights};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, model, folder, inputs @ ..] = &arguments[..] else {
        return Err("usage: models minilm|distilgpt2 FOLDER [INPUTS]; benches/models/run runs it".into());
    };
    let config = std::fs::read(Path::new(folder).join("config.json"))?;
    let weights = Weights::open(Path::new(folder).join("model.safetensors"))?;
    let inputs = inputs.first().map(read_sentences).transpose()?;
    if model == "minilm" {
        let bert = Bert::new(serde_json::from_slice(&config)?, weights)?;
        if let Some(sentences) = inputs {
            return serve(|| Ok(bert.embed(&sentences)?.into_iter().collect()));
        }
        report_start(model, &bert.encode, &[Shape::array::<u32>([32, 128]), Shape::array::<i32>([32])])?;
        report_memory(&bert)
    } else {
        let gpt2 = Gpt2::new(serde_json::from_slice(&config)?, weights)?;
        if let Some([sentence]) = inputs.as_deref() {
            return serve(|| gpt2.generate(&sentence[..1], sentence.len())?.map(|token| Ok(token? as f32)).collect());
        }
        let cache = Shape::tuple(vec![Shape::tuple(vec![Shape::array::<f32>([12, 32, 64]); 2]); 6]);
        report_start(model, &gpt2.step, &[Shape::array::<u32>([1]), Shape::scalar::<i32>(), cache])
    }
}

/// Each sentence's tokens. Its padding is 0, which no token is.
fn read_sentences(path: &String) -> Result<Vec<Vec<u32>>> {
    let ids: Array2<i64> = Weights::open(path)?.tensor("ids")?.try_into()?;
    Ok(ids.outer_iter().map(|row| row.iter().filter(|&&id| id != 0).map(|&id| id as u32).collect()).collect())
}

fn report_start(name: &str, function: &Specialized, shapes: &[Shape]) -> Result<()> {
    let start = Instant::now();
    let executable = function.executable(shapes.to_vec())?;
    let compiling = start.elapsed();
    executable.pack_weights();
    println!("{name}: built and compiled in {compiling:.1?}, packed in {:.1?}", start.elapsed() - compiling);
    Ok(())
}

/// Runs the largest of fifty shapes, and then all of them from the smallest up.
fn report_memory(bert: &Bert) -> Result<()> {
    let resident_mebibytes = || -> Result<f64> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let field = status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1);
        Ok(field.ok_or("the system does not say how much memory is in use")?.parse::<f64>()? / 1024.0)
    };
    let run = |sentences, tokens| bert.embed(&vec![vec![1000; tokens]; sentences]);
    run(32, 128)?;
    let largest = resident_mebibytes()?;
    for sentences in [1, 4, 8, 16, 32] {
        [8, 12, 16, 24, 32, 48, 64, 80, 96, 128].into_iter().try_for_each(|tokens| run(sentences, tokens).map(drop))?;
    }
    let (all, count) = (resident_mebibytes()?, bert.encode.executable_count());
    println!("minilm: {largest:.0} MiB at the largest shape, {all:.0} MiB at {count} shapes ({:.2}x)", all / largest);
    Ok(())
}
