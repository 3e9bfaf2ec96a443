#!/usr/bin/env python3
"""Times the example beside NumPy on all cores of the CPU, and compares their texts."""

import json
import os
import statistics
import time
from pathlib import Path
from typing import TypeAlias

import example
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Array: TypeAlias = NDArray[np.float32]


class Model:
    """GPT-2 in f32, one token at a time, with a cache of keys and values that never moves."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text())
        self.heads, self.epsilon = config["n_head"], config["layer_norm_epsilon"]
        # The BLAS is faster with a contiguous row for each output. A copy also gets huge pages.
        self.weights: dict[str, Array] = {
            name.removeprefix("transformer."): np.array(
                it.T if ".c_" in name else it, dtype=np.float32, order="C"
            )
            for name, it in load_file(folder / "model.safetensors").items()
        }
        shape = (self.heads, config["n_positions"], config["n_embd"] // self.heads)
        self.caches = np.zeros((config["n_layer"], 2, *shape), dtype=np.float32)

    def linear(self, name: str, x: Array) -> Array:
        return self.weights[name + ".weight"] @ x + self.weights[name + ".bias"]

    def normalize(self, name: str, x: Array) -> Array:
        x = x - x.sum() / len(x)
        x *= (x @ x / len(x) + self.epsilon) ** -0.5
        return x * self.weights[name + ".weight"] + self.weights[name + ".bias"]

    def step(self, token: int, position: int) -> int:
        """Reads one token, and returns the most likely next one."""
        x = self.weights["wte.weight"][token] + self.weights["wpe.weight"][position]
        for index, cache in enumerate(self.caches):
            layer = f"h.{index}."
            three = self.linear(layer + "attn.c_attn", self.normalize(layer + "ln_1", x))
            three = three.reshape(3, self.heads, -1)
            cache[:, :, position] = three[1:]
            keys, values = cache[:, :, : position + 1]
            scores = (keys @ (three[0, :, :, None] * keys.shape[2] ** -0.5))[:, None, :, 0]
            scores = np.exp(scores - scores.max(axis=2, keepdims=True))
            attended = scores @ values / scores.sum(axis=2, keepdims=True)
            x += self.linear(layer + "attn.c_proj", attended.ravel())
            y = self.linear(layer + "mlp.c_fc", self.normalize(layer + "ln_2", x))
            y *= 0.5 + 0.5 * np.tanh(0.7978845608 * (y + 0.044715 * y * y * y))
            x += self.linear(layer + "mlp.c_proj", y)
        return int((self.weights["wte.weight"] @ self.normalize("ln_f", x)).argmax())

    def generate(self, prompt: list[int], count: int) -> tuple[list[int], float]:
        """Returns the prompt with the new tokens, and their rate."""
        start, tokens = time.perf_counter(), list(prompt)
        for position in range(len(prompt) + count - 1):
            chosen = self.step(tokens[position], position)
            if position + 1 == len(tokens):
                tokens.append(chosen)
        return tokens, count / (time.perf_counter() - start)


def main() -> None:
    parser = example.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=example.ROUNDS)
    options = parser.parse_args()
    os.environ["OFFLOAD_DEVICE"] = "cpu"
    tokenizer = Tokenizer.from_file(str(options.model / "tokenizer.json"))
    model, prompt = Model(options.model), tokenizer.encode(example.PROMPT).ids

    def run_numpy() -> tuple[str, float]:
        tokens, rate = model.generate(prompt, options.tokens)
        return tokenizer.decode(tokens) + "\n", rate

    rounds = [
        (example.run(options), run_numpy(), example.run(options, "--weights=f16"))
        for _ in range(options.rounds)
    ]
    for name, runs in zip(["f32", "NumPy", "f16"], zip(*rounds, strict=True), strict=True):
        rate = statistics.median(rate for _, rate in runs)
        same = "the same" if runs[0][0] == rounds[0][0][0] else "another"
        print(f"{name:6}{rate:6.0f} tokens a second, {same} text")


if __name__ == "__main__":
    main()
