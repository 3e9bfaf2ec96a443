"""The Python examples of the manual run, and their own assertions hold."""

import importlib.util
import re
import shutil

import pytest

PAGES = ["README.md", "docs/python.md"]
GPU_LIBRARIES = {"torch", "cupy", "jax"}


def blocks_of(page):
    """Each Python block of `page`, behind as many blank lines as keep its line numbers."""
    text = page.read_text()
    found = re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def gpu_libraries_of(block):
    imports = " ".join(re.findall(r"^(?:import|from) .*", block, re.MULTILINE))
    return GPU_LIBRARIES & set(re.findall(r"\w+", imports))


@pytest.fixture
def run_blocks(run_python, kernels_file, tmp_path, device):
    """Runs blocks in one namespace, in a folder that has the file `kernels.offload`."""
    script = """
        import sys
        page, *blocks = sys.argv[1:]
        names = {}
        for block in blocks:
            exec(compile(block, page, "exec"), names)
    """
    shutil.copy(kernels_file, tmp_path / "kernels.offload")
    return lambda page, blocks: run_python(script, page, *blocks, device=device)


@pytest.mark.backends("cuda", "host")
@pytest.mark.usefixtures("clang")
def test_the_examples_without_gpu_libraries_run(repository, run_blocks):
    page = repository / "docs/python.md"
    blocks = [block for block in blocks_of(page) if not gpu_libraries_of(block)]
    assert len(blocks) > 1
    run_blocks(page, blocks)


@pytest.mark.backends("cuda", "host")
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_with_gpu_libraries_run(repository, run_blocks, device, page):
    """It leaves out the blocks that compile, since a machine with a GPU may have no clang."""
    blocks = [block for block in blocks_of(repository / page) if ".compile(" not in block]
    for block in blocks:
        compile(block, page, "exec")
    needed = set().union(*map(gpu_libraries_of, blocks))
    if device.backend == "host" or not all(map(importlib.util.find_spec, needed)):
        pytest.skip(f"these examples need a real GPU, and {' and '.join(sorted(needed))}")
    run_blocks(repository / page, blocks)
