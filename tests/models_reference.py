"""Writes models_reference.json: what the reference implementations give for the examples' models.

Needs `pip install sentence-transformers`. `.ci/examples` compares the examples with the file.
"""

import json
from importlib.metadata import version
from pathlib import Path

from sentence_transformers import SentenceTransformer
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXTS = [
    "How do I bake bread?",
    "A compiler turns source code into machine instructions, one function at a time.",
    "Naïve cafés in 東京 charge ¥1,200!",
    "",
    "This text is longer than the model reads. " * 40,
]
PROMPTS = [
    ("The meaning of life is", 40),
    ("Once upon a time, in a village by the sea, there lived an old fisherman who", 150),
    ("日本の首都は", 12),
    ("Hello", 1),
    ("", 10),
    ("Follow us on Twitter @", 30),  # The model ends this text sooner.
]


def main() -> None:
    vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(TEXTS).tolist()
    cases: list[dict[str, object]] = [
        {"text": text, "embedding": [round(part, 7) for part in vector]} for text, vector in zip(TEXTS, vectors)
    ]

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    for prompt, count in PROMPTS:
        inputs = tokenizer(prompt or tokenizer.bos_token, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=count, do_sample=False)[0]
        text = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        cases.append({"prompt": prompt, "tokens": count, "continued": text})

    versions = {package: version(package) for package in ["sentence-transformers", "transformers", "torch"]}
    lines = ",\n".join(json.dumps(case) for case in cases)
    Path(__file__).with_suffix(".json").write_text(f'{{"versions": {json.dumps(versions)}, "cases": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
