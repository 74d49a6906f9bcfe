//! MiniLM and distilgpt2 in candle, with its fused layer normalisation and softmax. `compare.py` runs it.

#[path = "../../serve.rs"]
mod serve;

use candle_core::{D, DType, Device, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serve::serve;

const LAYERS: usize = 6;
const HEADS: usize = 12;

/// `[batch, tokens, width]` as `[batch, heads, tokens, width / heads]`.
fn heads(x: &Tensor) -> Result<Tensor> {
    let (batch, tokens, width) = x.dims3()?;
    x.reshape((batch, tokens, HEADS, width / HEADS))?.transpose(1, 2)?.contiguous()
}

fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let scores = (queries.matmul(&keys.t()?)? / (queries.dim(D::Minus1)? as f64).sqrt())?;
    let scores = bias.map_or(Ok(scores.clone()), |bias| scores.broadcast_add(bias))?;
    softmax_last_dim(&scores)?.matmul(values)?.transpose(1, 2)?.flatten_from(2)
}

struct MiniLm {
    embeddings: [Embedding; 3],
    norm: LayerNorm,
    layers: Vec<([Linear; 6], [LayerNorm; 2])>,
}

impl MiniLm {
    fn load(weights: &VarBuilder) -> Result<Self> {
        let table = |name, rows| embedding(rows, 384, weights.pp(format!("embeddings.{name}_embeddings")));
        let layer = |number| {
            let weights = weights.pp(format!("encoder.layer.{number}"));
            let square = |name| linear(384, 384, weights.pp("attention").pp(name));
            let products = [
                square("self.query")?,
                square("self.key")?,
                square("self.value")?,
                square("output.dense")?,
                linear(384, 1536, weights.pp("intermediate.dense"))?,
                linear(1536, 384, weights.pp("output.dense"))?,
            ];
            let norm = |name| layer_norm(384, 1e-12, weights.pp(name));
            Ok((products, [norm("attention.output.LayerNorm")?, norm("output.LayerNorm")?]))
        };
        Ok(Self {
            embeddings: [table("word", 30522)?, table("position", 512)?, table("token_type", 2)?],
            norm: layer_norm(384, 1e-12, weights.pp("embeddings.LayerNorm"))?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
        })
    }

    fn embed(&self, ids: &Tensor, mask: &Tensor) -> Result<Vec<f32>> {
        let [words, positions, types] = &self.embeddings;
        let added = positions.embeddings().narrow(0, 0, ids.dim(1)?)?.broadcast_add(&types.embeddings().get(0)?)?;
        let mut x = self.norm.forward(&words.forward(ids)?.broadcast_add(&added)?)?;
        let bias = mask.affine(1e9, -1e9)?.unsqueeze(1)?.unsqueeze(1)?;
        for ([query, key, value, output, up, down], [first_norm, second_norm]) in &self.layers {
            let [queries, keys, values] = [query, key, value].map(|product| heads(&product.forward(&x)?));
            let attended = attend(&queries?, &keys?, &values?, Some(&bias))?;
            x = first_norm.forward(&(output.forward(&attended)? + x)?)?;
            x = second_norm.forward(&(down.forward(&up.forward(&x)?.gelu_erf()?)? + x)?)?;
        }
        let sums = x.broadcast_mul(&mask.unsqueeze(2)?)?.sum(1)?;
        sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)?.flatten_all()?.to_vec1()
    }
}

struct Gpt2 {
    words: Tensor,
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<([Linear; 4], [LayerNorm; 2])>,
}

impl Gpt2 {
    fn load(weights: &VarBuilder) -> Result<Self> {
        let layer = |number| {
            let weights = weights.pp(format!("h.{number}"));
            let product = |name, inputs, outputs| -> Result<Linear> {
                let matrix = weights.pp(name).get((inputs, outputs), "weight")?.t()?.contiguous()?;
                Ok(Linear::new(matrix, Some(weights.pp(name).get(outputs, "bias")?)))
            };
            let products = [
                product("attn.c_attn", 768, 2304)?,
                product("attn.c_proj", 768, 768)?,
                product("mlp.c_fc", 768, 3072)?,
                product("mlp.c_proj", 3072, 768)?,
            ];
            Ok((products, [layer_norm(768, 1e-5, weights.pp("ln_1"))?, layer_norm(768, 1e-5, weights.pp("ln_2"))?]))
        };
        Ok(Self {
            words: weights.get((50257, 768), "wte.weight")?,
            positions: weights.get((1024, 768), "wpe.weight")?,
            norm: layer_norm(768, 1e-5, weights.pp("ln_f"))?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
        })
    }

    fn generate(&self, mut token: u32, count: usize) -> Result<Vec<f32>> {
        let mut caches = vec![candle_nn::kv_cache::KvCache::new(2, count); LAYERS];
        let step = |position| {
            let mut x = (self.words.get(token as usize)? + self.positions.get(position)?)?.reshape((1, 1, 768))?;
            for (([mix, output, up, down], [first_norm, second_norm]), cache) in self.layers.iter().zip(&mut caches) {
                let mixed = mix.forward(&first_norm.forward(&x)?)?.chunk(3, 2)?;
                let (keys, values) = cache.append(&heads(&mixed[1])?, &heads(&mixed[2])?)?;
                x = (output.forward(&attend(&heads(&mixed[0])?, &keys, &values, None)?)? + x)?;
                x = (down.forward(&up.forward(&second_norm.forward(&x)?)?.gelu()?)? + x)?;
            }
            let scores = self.norm.forward(&x)?.squeeze(0)?.matmul(&self.words.t()?)?;
            token = scores.flatten_all()?.argmax(0)?.to_scalar()?;
            Ok(token as f32)
        };
        (0..count).map(step).collect()
    }
}

fn main() -> Result<()> {
    let [_, model, folder, inputs] = &std::env::args().collect::<Vec<_>>()[..] else {
        candle_core::bail!("usage: candle-models minilm|distilgpt2 FOLDER INPUTS")
    };
    let file = std::fs::read(format!("{folder}/model.safetensors"))?;
    let weights = VarBuilder::from_buffered_safetensors(file, DType::F32, &Device::Cpu)?;
    let inputs = candle_core::safetensors::load(inputs, &Device::Cpu)?;
    let ids = inputs["ids"].to_dtype(DType::U32)?;
    if model == "minilm" {
        let (model, mask) = (MiniLm::load(&weights)?, inputs["mask"].to_dtype(DType::F32)?);
        serve(|| model.embed(&ids, &mask))
    } else {
        let (model, count) = (Gpt2::load(&weights.pp("transformer"))?, inputs["count"].to_dtype(DType::U32)?);
        serve(|| model.generate(ids.flatten_all()?.get(0)?.to_scalar()?, count.to_scalar::<u32>()? as usize))
    }
}
