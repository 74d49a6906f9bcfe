"""The models in ONNX Runtime, with all its graph optimisations and its default threads."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import NodeProto, TensorProto, helper, numpy_helper

from contender import Arrays, Call, serve

LAYERS, HEADS, WIDTH = 6, 12, 768


def minilm(_: Arrays, inputs: Arrays) -> Call:
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    feed = {"input_ids": inputs["ids"], "attention_mask": inputs["mask"], "token_type_ids": 0 * inputs["ids"]}
    counted = inputs["mask"].astype(np.float32)[:, None, :]

    def call() -> np.ndarray:
        sums = counted @ session.run(None, feed)[0]
        return sums / np.linalg.norm(sums, axis=-1, keepdims=True)

    return call


def decoder(weights: Arrays) -> bytes:
    """One step, from a token, its position and the caches, in the runtime's own fused ops."""
    nodes: list[NodeProto] = []
    constants: Arrays = {}

    def op(kind: str, *operands: str, results: int = 1, **attributes: object) -> list[str]:
        names = [f"{kind}{len(nodes)}.{number}" for number in range(results)]
        domain = "com.microsoft" if kind in ("Attention", "FastGelu") else None
        nodes.append(helper.make_node(kind, operands, names, domain=domain, **attributes))
        return names

    def weight(name: str) -> str:
        constants[name] = weights[f"transformer.{name}"]
        return name

    def norm(x: str, name: str) -> str:
        return op("LayerNormalization", x, weight(f"{name}.weight"), weight(f"{name}.bias"), epsilon=1e-5)[0]

    def linear(x: str, name: str) -> str:
        return op("Add", *op("MatMul", x, weight(f"{name}.weight")), weight(f"{name}.bias"))[0]

    [x] = op("Add", *op("Gather", weight("wte.weight"), "token"), *op("Gather", weight("wpe.weight"), "position"))
    caches = []
    for layer in range(LAYERS):
        name = f"h.{layer}"
        operands = norm(x, f"{name}.ln_1"), weight(f"{name}.attn.c_attn.weight"), weight(f"{name}.attn.c_attn.bias")
        attended, cache = op("Attention", *operands, "", f"past{layer}", results=2, num_heads=HEADS, unidirectional=1)
        caches.append(cache)
        [x] = op("Add", x, linear(attended, f"{name}.attn.c_proj"))
        [hidden] = op("FastGelu", linear(norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc"))
        [x] = op("Add", x, linear(hidden, f"{name}.mlp.c_proj"))
    constants["head"] = constants["wte.weight"].T
    [token] = op("ArgMax", *op("MatMul", norm(x, "ln_f"), "head"), axis=-1, keepdims=0)

    declare = helper.make_tensor_value_info
    inputs = [declare(name, TensorProto.INT64, [1, 1]) for name in ("token", "position")]
    inputs += [declare(f"past{at}", TensorProto.FLOAT, [2, 1, HEADS, "past", WIDTH // HEADS]) for at in range(LAYERS)]
    outputs = [declare(token, TensorProto.INT64, [1, 1]), *(declare(name, TensorProto.FLOAT, None) for name in caches)]
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "distilgpt2", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def distilgpt2(weights: Arrays, inputs: Arrays) -> Call:
    session = onnxruntime.InferenceSession(decoder(weights))

    def call() -> np.ndarray:
        tokens, caches = [inputs["ids"][:, :1]], [np.zeros((2, 1, HEADS, 0, WIDTH // HEADS), np.float32)] * LAYERS
        for position in range(inputs["count"]):
            pasts = {f"past{layer}": cache for layer, cache in enumerate(caches)}
            token, *caches = session.run(None, {"token": tokens[-1], "position": np.array([[position]]), **pasts})
            tokens.append(token)
        return np.array(tokens[1:])

    return call


if __name__ == "__main__":
    serve(minilm=minilm, distilgpt2=distilgpt2)
