#!/usr/bin/env python3
"""Times the example beside eager PyTorch on the first NVIDIA GPU, and compares their texts."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import example
import torch
from torch.nn import functional
from transformers import GPT2LMHeadModel, PreTrainedTokenizerFast

# A step takes the next tokens and the position of the first, and returns the last one's logits.
Step = Callable[[torch.Tensor, int], torch.Tensor]


def library_step(model: Any) -> Step:
    """Runs the model of the package `transformers`, with its cache of keys and values."""
    cache = None

    def step(tokens: torch.Tensor, position: int) -> torch.Tensor:
        nonlocal cache
        output = model(tokens[None], past_key_values=cache if position else None, use_cache=True)
        cache = output.past_key_values
        return output.logits[0, -1]

    return step


def lean_step(model: Any) -> Step:
    """Runs the same weights with few calls of PyTorch, and with a cache that never moves."""
    net, heads = model.transformer, model.config.n_head
    shape = (len(net.h), 2, 1, heads, model.config.n_positions, model.config.n_embd // heads)
    caches = torch.zeros(shape, dtype=model.dtype, device=model.device).unbind()

    def linear(layer: Any, x: torch.Tensor) -> torch.Tensor:
        return torch.addmm(layer.bias, x, layer.weight)

    def step(tokens: torch.Tensor, position: int) -> torch.Tensor:
        end = position + len(tokens)
        x = net.wte(tokens) + net.wpe.weight[position:end]
        for layer, cache in zip(net.h, caches, strict=True):
            three = linear(layer.attn.c_attn, layer.ln_1(x))
            three = three.view(1, len(x), 3, heads, -1).permute(2, 0, 3, 1, 4)
            cache[..., position:end, :] = three[1:]
            keys, values = cache[..., :end, :]
            y = functional.scaled_dot_product_attention(
                three[0], keys, values, is_causal=position == 0
            )
            x = x + linear(layer.attn.c_proj, y.transpose(1, 2).reshape(x.shape))
            y = functional.gelu(linear(layer.mlp.c_fc, layer.ln_2(x)), approximate="tanh")
            x = x + linear(layer.mlp.c_proj, y)
        return model.lm_head(net.ln_f(x[-1]))

    return step


def run_pytorch(step: Step, prompt: list[int], count: int) -> tuple[list[int], float]:
    """Returns the new tokens, which stay on the device until the end, and their rate."""
    start, chosen, position = time.perf_counter(), [], 0
    tokens = torch.tensor(prompt, device="cuda")
    with torch.inference_mode():
        for _ in range(count):
            tokens, position = step(tokens, position).argmax()[None], position + len(tokens)
            chosen.append(tokens)
    return torch.cat(chosen).tolist(), count / (time.perf_counter() - start)


def main() -> None:
    options = example.parser(__doc__).parse_args()
    # cuDNN would make a new plan for each length of the text.
    torch.backends.cuda.enable_cudnn_sdp(False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(options.model / "tokenizer.json"))
    prompt = tokenizer.encode(example.PROMPT)

    for weights, dtype in [("f32", torch.float32), ("f16", torch.float16)]:
        model = GPT2LMHeadModel.from_pretrained(options.model, dtype=dtype).cuda().eval()
        rates: dict[str, list[float]] = defaultdict(list)
        texts: dict[str, str] = {}
        for _ in range(example.ROUNDS):
            for name, flags in [("plain", []), ("graph", ["--graph"])]:
                texts[name], rate = example.run(options, f"--weights={weights}", *flags)
                rates[name].append(rate)
        # PyTorch's first pass warms it up, and its second is timed.
        for name, step in [("lean", lean_step(model)), ("transformers", library_step(model))]:
            tokens, _ = run_pytorch(step, prompt, options.tokens)
            texts[name] = tokenizer.decode(prompt + tokens) + "\n"
            rates[name].append(run_pytorch(step, prompt, options.tokens)[1])
        for name, found in rates.items():
            same = "the same" if texts[name] == texts["plain"] else "another"
            print(
                f"{weights} {name:13}{statistics.median(found):7.0f} tokens a second, {same} text"
            )


if __name__ == "__main__":
    main()
