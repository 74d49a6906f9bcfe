//! Greedy text generation with GPT-2 or `distilbert/distilgpt2`.

use std::num::NonZeroUsize;

use ndarray::{Array3, aview1, s};
use serde::Deserialize;
use tensorlift::{Buffer, ElementType, Error, ErrorKind, IntoLiteral, Literal, Result, Specialized, Value, Weights};

/// What the model needs of `config.json`.
#[derive(Clone, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub n_positions: usize,
    pub n_embd: usize,
    pub n_head: NonZeroUsize,
    pub n_layer: usize,
    pub layer_norm_epsilon: f64,
    pub activation_function: String,
    pub bos_token_id: u32,
    pub eos_token_id: u32,
}

/// A decoder that compiles itself once for a prompt, and once for the single tokens after it.
pub struct Gpt2 {
    config: Config,
    /// From tokens, the position of the first, and the cache, to the likeliest next token and the cache.
    ///
    /// The cache holds each layer's keys and values, `f32[heads, places, head width]`. It is donated, so a step
    /// writes only its own tokens' places.
    pub step: Specialized<'static>,
}

impl Gpt2 {
    pub fn new(config: Config, weights: Weights) -> Result<Self> {
        if config.activation_function != "gelu_new" {
            let message = format!("the model's activation is {}, not gelu_new", config.activation_function);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let prefix = if weights.contains("wte.weight") { "" } else { "transformer." };
        let model = Model { config: config.clone(), weights, prefix };
        let step = Specialized::new("gpt2", move |_, [tokens, start, cache]| Ok(model.step(tokens, start, cache)));
        Ok(Self { config, step: step.donating([2]) })
    }

    /// The `count` tokens that follow `prompt`, or fewer if the model ends the text. Each is computed when it is asked for.
    pub fn generate(&self, prompt: &[u32], count: usize) -> Result<impl Iterator<Item = Result<u32>>> {
        let Config { n_positions, n_embd, n_head, n_layer, bos_token_id, eos_token_id, .. } = self.config;
        let mut tokens = if prompt.is_empty() { vec![bos_token_id] } else { prompt.to_vec() };
        let places = tokens.len().saturating_add(count);
        if places > n_positions {
            let message = format!("{} + {count} tokens do not fit the model's {n_positions} positions", tokens.len());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let empty = Array3::<f32>::zeros([n_head.get(), places, n_embd / n_head]);
        let layers = (0..n_layer).map(|_| (&empty, &empty).into_literal()).collect::<Result<_>>()?;
        let (mut cache, mut start) = (Buffer::new(Literal::Tuple(layers))?, 0);
        let steps = (0..count).map(move |_| {
            let (next, updated): (u32, Literal) = self.step.execute((aview1(&tokens), start, &cache))?.try_into()?;
            (cache, start, tokens) = (updated.into(), start + tokens.len() as i32, vec![next]);
            Ok(next)
        });
        Ok(steps.take_while(move |token| *token != Ok(eos_token_id)))
    }
}

struct Model {
    config: Config,
    weights: Weights,
    /// What stands before every weight's name.
    prefix: &'static str,
}

impl Model {
    fn step<'b>(&self, tokens: Value<'b>, start: Value<'b>, cache: Value<'b>) -> Value<'b> {
        let (b, config, width) = (tokens.builder(), &self.config, self.config.n_embd);
        let words = self.weight(tokens, "wte.weight", [config.vocab_size, width]);
        let positions = self.weight(tokens, "wpe.weight", [config.n_positions, width]);
        let mut x = words.take(tokens, 0) + positions.dynamic_slice_axis(0, start, tokens.size(0));

        let updated = b.tuple((0..config.n_layer).map(|layer| {
            let name = |part: &str| format!("h.{layer}.{part}");
            let projected = self.linear(self.norm(x, &name("ln_1")), &name("attn.c_attn"), 3 * width);
            let (attended, cache) = self.attend(projected, start, cache.element(layer).unpack());
            x += self.linear(attended, &name("attn.c_proj"), width);
            let hidden = self.linear(self.norm(x, &name("ln_2")), &name("mlp.c_fc"), 4 * width).gelu_tanh();
            x += self.linear(hidden, &name("mlp.c_proj"), width);
            b.tuple(cache)
        }));

        let scores = words.matmul(self.norm(x.slice(s![-1]), "ln_f"));
        b.tuple([scores.argmax(0).convert(ElementType::U32), updated])
    }

    /// Adds the new tokens' keys and values to a layer's cache, and lets each token attend to those up to its own.
    fn attend<'b>(&self, projected: Value<'b>, start: Value<'b>, cache: [Value<'b>; 2]) -> (Value<'b>, [Value<'b>; 2]) {
        let (b, length, [heads, places, head_width]) = (start.builder(), projected.size(0), cache[0].dimensions());
        let [queries, keys, values] =
            projected.split(-1).map(|part| part.reshape([length, heads, head_width]).swap_axes(0, 1));
        let keys = cache[0].dynamic_update_slice_axis(1, start, keys);
        let values = cache[1].dynamic_update_slice_axis(1, start, values);

        let scores = queries.matmul(keys.swap_axes(1, 2)) * (head_width as f64).sqrt().recip();
        let is_visible = b.arange(places).le((start + b.arange(length)).expand_dims(-1));
        let attended = is_visible.select(scores, f32::NEG_INFINITY).softmax(-1).matmul(values);
        (attended.swap_axes(0, 1).reshape([length, heads * head_width]), [keys, values])
    }

    fn linear<'b>(&self, x: Value<'b>, name: &str, outputs: usize) -> Value<'b> {
        x.matmul(self.weight(x, &format!("{name}.weight"), [x.size(-1), outputs]))
            + self.weight(x, &format!("{name}.bias"), [outputs])
    }

    fn norm<'b>(&self, x: Value<'b>, name: &str) -> Value<'b> {
        let weight = |part: &str| self.weight(x, &format!("{name}.{part}"), [x.size(-1)]);
        x.layer_norm(weight("weight"), weight("bias"), self.config.layer_norm_epsilon)
    }

    fn weight<'b, const RANK: usize>(&self, beside: Value<'b>, name: &str, dimensions: [usize; RANK]) -> Value<'b> {
        beside.builder().weight::<f32>(&self.weights, &format!("{}{name}", self.prefix), dimensions)
    }
}
