"""Runs the example, for the scripts that compare it with others."""

import argparse
import re
import subprocess
from pathlib import Path

PROMPT = "The meaning of life is"
ROUNDS = 5


def parser(description: str | None) -> argparse.ArgumentParser:
    """Returns a parser of the arguments that all the scripts take."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("program", help="the example, built with --release")
    arguments.add_argument("model", type=Path, help="a folder, as for the example's --model")
    arguments.add_argument("--tokens", type=int, default=1000)
    return arguments


def run(options: argparse.Namespace, *flags: str) -> tuple[str, float]:
    """Returns the text and the rate that the example prints."""
    command = [options.program, PROMPT, f"--model={options.model}", f"--tokens={options.tokens}"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=True)
    return done.stdout, float(re.findall(r"([\d.]+) a second", done.stderr)[-1])
