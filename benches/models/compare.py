"""Times pretrained models in tensorlift and its rivals, side by side. `run` builds what this starts.

Each contender is a process. It prints its result as a JSON list, and then, for each number of seconds on its standard
input, calls the model for that long and prints the median time of a call. The contenders take turns, so that a change
in the machine's speed falls on all of them.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

HERE = Path(__file__).parent
TARGET = HERE.parent.parent / "target"
TENSORLIFT = TARGET / "release/examples/models"
CONTENDERS: dict[str, list[str | Path]] = {
    "tensorlift": [TENSORLIFT],
    "candle": [TARGET / "candle/release/candle-models"],
    "ONNX Runtime": [sys.executable, HERE / "with_onnx.py"],
    "XLA": [sys.executable, HERE / "with_xla.py"],
}
REPOSITORIES = {"minilm": "sentence-transformers/all-MiniLM-L6-v2", "distilgpt2": "distilbert/distilgpt2"}
# The numbers in the matrices that every token is multiplied by.
PARAMETERS = {"minilm": 6 * 12 * 384**2, "distilgpt2": 6 * 12 * 768**2 + 50257 * 768}
# Long enough for the last contender's threads to stop spinning.
PAUSE_SECONDS = 0.15


@dataclass
class Case:
    model: str
    sentences: int
    tokens: int

    def inputs(self) -> dict[str, np.ndarray]:
        """Sentences are padded to the first. The decoder starts from one token, and makes `count` more."""
        random = np.random.default_rng(0)
        lengths = [self.tokens, *random.integers(self.tokens // 2, self.tokens + 1, self.sentences - 1)]
        mask = (np.arange(self.tokens) < np.array(lengths)[:, None]).astype(np.int64)
        return {"ids": random.integers(1000, 30000, mask.shape) * mask, "mask": mask, "count": np.array(self.tokens)}

    @property
    def steps(self) -> int:
        return self.tokens if self.model == "distilgpt2" else 1


CASES = {
    "MiniLM, 1 sentence of 12 tokens": Case("minilm", 1, 12),
    "MiniLM, 32 sentences of 32 tokens": Case("minilm", 32, 32),
    "distilgpt2, each of 32 tokens": Case("distilgpt2", 1, 32),
}


class Contender(subprocess.Popen[str]):
    def __init__(self, command: list[str | Path]) -> None:
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.result = np.array(self.reply())

    def reply(self) -> float | list[float]:
        line = self.stdout.readline() if self.stdout else ""
        return json.loads(line) if line else sys.exit(f"{self.args!r} ended early")

    def time(self, seconds: float) -> float:
        time.sleep(PAUSE_SECONDS)
        print(seconds, file=self.stdin, flush=True)
        return float(np.array(self.reply()))


def folder_of(model: str) -> Path:
    hf_hub_download(REPOSITORIES[model], "config.json")
    return Path(hf_hub_download(REPOSITORIES[model], "model.safetensors")).parent


def measure(case: Case, names: list[str], rounds: int, seconds: float) -> dict[str, float]:
    """The median round of each contender, and of two loops that only read the weights or only multiply by them."""
    weight_bytes = 4 * PARAMETERS[case.model]
    multiplications = PARAMETERS[case.model] * case.sentences * case.tokens // case.steps
    # A call of either loop does many steps' work, beside which starting its threads takes no time.
    steps = dict.fromkeys(names, case.steps)
    steps |= {"Reading": 1 + 2 * 10**9 // weight_bytes, "Arithmetic": 1 + 10**10 // multiplications}
    machine = TARGET / "candle/release/machine"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        inputs = Path(folder, "inputs.safetensors")
        save_file(case.inputs(), inputs)
        commands = {name: [*CONTENDERS[name], case.model, folder_of(case.model), inputs] for name in names}
        commands["Reading"] = [machine, "read", str(weight_bytes), str(steps["Reading"])]
        commands["Arithmetic"] = [machine, "multiply", str(multiplications), str(steps["Arithmetic"])]
        contenders = {name: stack.enter_context(Contender(command)) for name, command in commands.items()}
        for name in names:
            np.testing.assert_allclose(contenders[name].result, contenders[names[0]].result, 0, 1e-4, err_msg=name)
        times = [{name: each.time(seconds) for name, each in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) / steps[name] for name in contenders}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("filter", nargs="?", default="", help="runs only the cases whose names hold this")
    parser.add_argument("--without", action="append", default=[], choices=list(CONTENDERS)[1:])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.4, help="the length of each contender's round")
    arguments = parser.parse_args()
    names = [name for name in CONTENDERS if name not in arguments.without]
    columns = [*names, "Reading", "Arithmetic"]
    print("| Case |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for title, case in CASES.items():
        if arguments.filter in title:
            times = measure(case, names, arguments.rounds, arguments.seconds)
            cells = (f"{seconds * 1e3:.3g} ms ({seconds / times['tensorlift']:.2f}x)" for seconds in times.values())
            print(f"| {title} |", " | ".join(cells).replace(" (1.00x)", "", 1), "|", flush=True)
    if not arguments.filter:
        for model in REPOSITORIES:
            subprocess.run([TENSORLIFT, model, folder_of(model)], check=True)


if __name__ == "__main__":
    main()
