//! Sentence embeddings from a BERT encoder, such as `sentence-transformers/all-MiniLM-L6-v2`.

use std::num::NonZeroUsize;

use ndarray::{Array1, Array2, NewAxis, s};
use serde::Deserialize;
use tensorlift::{ElementType, Error, ErrorKind, Result, Specialized, Value, Weights};

/// What the model needs of `config.json`.
#[derive(Clone, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: NonZeroUsize,
    pub num_hidden_layers: usize,
    pub layer_norm_eps: f64,
    pub model_type: String,
    pub hidden_act: String,
}

/// An encoder that compiles itself for each size of batch and length of sentence that it meets.
pub struct Bert {
    /// From tokens, `u32[batch, length]`, and each sentence's own length, `s32[batch]`, to `f32[batch, width]`.
    pub encode: Specialized<'static>,
}

impl Bert {
    pub fn new(config: Config, weights: Weights) -> Result<Self> {
        if config.model_type != "bert" || config.hidden_act != "gelu" {
            let message = format!("the model is {} with {}, not bert with gelu", config.model_type, config.hidden_act);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let model = Model { config, weights };
        Ok(Self { encode: Specialized::new("bert", move |_, [tokens, lengths]| Ok(model.encode(tokens, lengths))) })
    }

    /// One row of length 1 for each sentence's tokens.
    pub fn embed(&self, sentences: &[impl AsRef<[u32]>]) -> Result<Array2<f32>> {
        let lengths = Array1::from_iter(sentences.iter().map(|sentence| sentence.as_ref().len() as i32));
        let longest = lengths.fold(0, |longest, &length| longest.max(length as usize));
        let token = |(row, place): (usize, usize)| sentences[row].as_ref().get(place).copied().unwrap_or(0);
        self.encode.execute((Array2::from_shape_fn([sentences.len(), longest], token), lengths))?.try_into()
    }
}

struct Model {
    config: Config,
    weights: Weights,
}

impl Model {
    fn encode<'b>(&self, tokens: Value<'b>, lengths: Value<'b>) -> Value<'b> {
        let (b, config, length) = (tokens.builder(), &self.config, tokens.size(1));
        let table = |name: &str, rows| {
            b.weight::<f32>(&self.weights, &format!("embeddings.{name}_embeddings.weight"), [rows, config.hidden_size])
        };
        let x = table("word", config.vocab_size).take(tokens, 0)
            + table("token_type", config.type_vocab_size).slice(s![0])
            + table("position", config.max_position_embeddings).slice(s![..length]);
        let mut x = self.norm(x, "embeddings.LayerNorm");

        let is_token = b.arange(length).lt(lengths.expand_dims(-1));
        for layer in 0..config.num_hidden_layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let attended = self.attend(x, is_token, &name("attention.self"));
            let attended = self.linear(attended, &name("attention.output.dense"), config.hidden_size);
            x = self.norm(x + attended, &name("attention.output.LayerNorm"));
            let hidden = self.linear(x, &name("intermediate.dense"), config.intermediate_size).gelu();
            x = self
                .norm(x + self.linear(hidden, &name("output.dense"), config.hidden_size), &name("output.LayerNorm"));
        }

        // The sum over a sentence's tokens has the direction of their mean.
        let sum = (x * is_token.convert(ElementType::F32).expand_dims(-1)).sum(1);
        sum / sum.square().sum(-1).sqrt().expand_dims(-1)
    }

    fn attend<'b>(&self, x: Value<'b>, is_token: Value<'b>, name: &str) -> Value<'b> {
        let (b, [batch, length, width], heads) = (x.builder(), x.dimensions(), self.config.num_attention_heads.get());
        let [queries, keys, values] = ["query", "key", "value"].map(|part| {
            self.linear(x, &format!("{name}.{part}"), width).reshape([batch, length, heads, width / heads])
        });
        let scores = b.einsum("bqhd,bkhd->bhqk", [queries, keys]) * ((width / heads) as f64).sqrt().recip();
        let attention = is_token.slice(s![.., NewAxis, NewAxis, ..]).select(scores, f32::NEG_INFINITY).softmax(-1);
        b.einsum("bhqk,bkhd->bqhd", [attention, values]).reshape([batch, length, width])
    }

    fn linear<'b>(&self, x: Value<'b>, name: &str, outputs: usize) -> Value<'b> {
        let weight = x.builder().weight::<f32>(&self.weights, &format!("{name}.weight"), [outputs, x.size(-1)]);
        x.matmul(weight.t()) + x.builder().weight::<f32>(&self.weights, &format!("{name}.bias"), [outputs])
    }

    fn norm<'b>(&self, x: Value<'b>, name: &str) -> Value<'b> {
        let weight = |part: &str| x.builder().weight::<f32>(&self.weights, &format!("{name}.{part}"), [x.size(-1)]);
        x.layer_norm(weight("weight"), weight("bias"), self.config.layer_norm_eps)
    }
}
