//! The examples' models, at a tiny size and with random weights. `.ci/examples` compares the pretrained ones with
//! their reference implementations.

#[path = "../../examples/models/bert.rs"]
mod bert;
#[path = "../../examples/models/gpt2.rs"]
mod gpt2;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use tempfile::NamedTempFile;
use tensorlift::{Client, Result, SpecializeOptions, Weights};

const WIDTH: usize = 16;
const WORDS: usize = 50;
const POSITIONS: usize = 12;

/// Seeded weights. Each layer has a name, the dimensions of its weight, and the size of its bias.
fn weights(layers: impl IntoIterator<Item = (String, Vec<usize>, usize)>) -> Weights {
    let mut random = fastrand::Rng::with_seed(1);
    let mut arrays = Vec::new();
    for (name, dimensions, outputs) in layers {
        for (part, dimensions) in [("weight", dimensions), ("bias", vec![outputs])] {
            let elements = (0..dimensions.iter().product()).flat_map(|_| (2.0 * random.f32() - 1.0).to_le_bytes());
            arrays.push((format!("{name}.{part}"), Vec::from_iter(elements), dimensions));
        }
    }
    let views =
        arrays.iter().map(|(name, bytes, sizes)| (name, TensorView::new(Dtype::F32, sizes.clone(), bytes).unwrap()));
    let file = NamedTempFile::new().unwrap();
    safetensors::serialize_to_file(views, None, file.path()).unwrap();
    Weights::open(file.path()).unwrap()
}

fn layer(name: &str, dimensions: &[usize], outputs: usize) -> (String, Vec<usize>, usize) {
    (name.into(), dimensions.into(), outputs)
}

fn decoder() -> gpt2::Gpt2 {
    let blocks = (0..2).flat_map(|block| {
        let norms = ["ln_1", "ln_2"].map(|name| layer(&format!("h.{block}.{name}"), &[WIDTH], WIDTH));
        let products = [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)]
            .map(|(name, from, to)| layer(&format!("h.{block}.{name}"), &[from * WIDTH, to * WIDTH], to * WIDTH));
        norms.into_iter().chain(products)
    });
    let ends = [layer("wte", &[WORDS, WIDTH], 1), layer("wpe", &[POSITIONS, WIDTH], 1), layer("ln_f", &[WIDTH], WIDTH)];
    let config = json!({
        "vocab_size": WORDS, "n_positions": POSITIONS, "n_embd": WIDTH, "n_head": 2, "n_layer": 2,
        "layer_norm_epsilon": 1e-5, "activation_function": "gelu_new", "bos_token_id": 0, "eos_token_id": WORDS,
    });
    gpt2::Gpt2::new(serde_json::from_value(config).unwrap(), weights(blocks.chain(ends))).unwrap()
}

/// The configuration may ask for more than the one layer that has weights.
fn encoder(layers: usize) -> bert::Bert {
    let tables = [("word", WORDS), ("token_type", 2), ("position", POSITIONS)]
        .map(|(name, rows)| layer(&format!("embeddings.{name}_embeddings"), &[rows, WIDTH], 1));
    let norms = ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"]
        .map(|name| layer(&format!("{name}.LayerNorm"), &[WIDTH], WIDTH));
    let attention = ["self.query", "self.key", "self.value", "output.dense"].map(|name| format!("attention.{name}"));
    let products = (attention.into_iter().chain(["intermediate.dense".into(), "output.dense".into()]))
        .map(|name| layer(&format!("encoder.layer.0.{name}"), &[WIDTH, WIDTH], WIDTH));
    let config = json!({
        "vocab_size": WORDS, "type_vocab_size": 2, "max_position_embeddings": POSITIONS, "hidden_size": WIDTH,
        "intermediate_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": layers, "layer_norm_eps": 1e-12,
        "model_type": "bert", "hidden_act": "gelu",
    });
    let weights = weights(tables.into_iter().chain(norms).chain(products));
    bert::Bert::new(serde_json::from_value(config).unwrap(), weights).unwrap()
}

#[test]
fn the_cache_is_updated_in_place_and_gives_the_tokens_of_a_whole_prompt() -> Result<()> {
    let (mut model, client) = (decoder(), Client::new());
    model.step = model.step.with_options(SpecializeOptions { client: client.clone(), ..Default::default() });
    let mut tokens = vec![7, 31, 4];
    tokens.extend(model.generate(&tokens.clone(), 6)?.collect::<Result<Vec<_>>>()?);
    assert_eq!(model.step.executable_count(), 2);
    assert_eq!(
        [client.counters().get("arrays_donated"), client.counters().get("donations_copied")],
        [Some(6 * 4), Some(0)]
    );
    assert!(tokens[3..].iter().any(|&token| token != tokens[3]), "{tokens:?} would hide a cache that is never read");
    for length in 4..tokens.len() {
        assert_eq!(model.generate(&tokens[..length], 1)?.next(), Some(Ok(tokens[length])));
    }
    Ok(())
}

#[test]
fn a_text_cannot_outgrow_the_positions() {
    let error = decoder().generate(&[1, 2], POSITIONS - 1).err().unwrap();
    assert_eq!(error.message(), "2 + 11 tokens do not fit the model's 12 positions");
}

#[test]
fn padding_does_not_change_an_embedding() -> Result<()> {
    let (model, sentences) = (encoder(1), [vec![3, 9], vec![8, 1, 40, 22, 5]]);
    for (sentence, together) in sentences.iter().zip(model.embed(&sentences)?.outer_iter()) {
        // Only the order of some sums differs.
        assert!((model.embed(&[sentence])? - together).iter().all(|difference| difference.abs() < 1e-5));
        assert!((together.dot(&together) - 1.0).abs() < 1e-5);
    }
    Ok(())
}

#[test]
fn a_model_names_the_weight_that_it_lacks() {
    let error = encoder(2).embed(&[[1, 2]]).unwrap_err();
    assert!(error.message().contains("\"encoder.layer.1.attention.self.query.weight\""), "{error}");
}
