//! The transformer of `benches/xla/gradients.py`, written with the builder.

use tensorlift::ndarray::s;
use tensorlift::{Computation, ComputationBuilder, Result, Signature, Value};

const HEADS: usize = 4;

/// The loss of next-token prediction, with the parameters of JAX's program.
pub fn loss(signature: &Signature) -> Result<Computation> {
    let b = ComputationBuilder::new("built");
    let all: Vec<_> = signature.parameters.iter().map(|each| b.parameter(&each.name, each.shape.clone())).collect();
    let (tokens, embedding, head) = (all[0], all[1], all[2]);
    let x = all[3..].as_chunks().0.iter().fold(embedding.take(tokens.slice(s![.., ..-1]), 0), block);
    let is_next = tokens.slice(s![.., 1..]).expand_dims(-1).eq(b.arange(head.size(-1)));
    b.build(-is_next.select(x.matmul(head).log_softmax(-1), 0).sum(-1).mean(..))
}

fn block<'b>(x: Value<'b>, &[gain, bias, attend, merge, up, down]: &[Value<'b>; 6]) -> Value<'b> {
    let (b, [batch, length, width]) = (x.builder(), x.dimensions());
    let parts = x.layer_norm(gain, bias, 1e-5).matmul(attend).split(-1);
    let [query, key, value] = parts.map(|part| part.reshape([batch, length, HEADS, width / HEADS]));
    let scores = b.einsum("bqhd,bkhd->bhqk", [query, key]) / ((width / HEADS) as f64).sqrt();
    let is_visible = b.arange(length).expand_dims(-1).ge(b.arange(length));
    let weights = is_visible.select(scores, f64::NEG_INFINITY).softmax(-1);
    let x = x + b.einsum("bhqk,bkhd->bqhd", [weights, value]).reshape([batch, length, width]).matmul(merge);
    x + x.layer_norm(gain, bias, 1e-5).matmul(up).gelu_tanh().matmul(down)
}
