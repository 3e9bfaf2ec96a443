"""Choosing a device, and what it says about itself."""

import re

import offload
import pytest

TARGETS = {"cuda": "sm_", "amdgpu": "gfx", "level-zero": r"\d+\.\d+", "host": "x86_64|aarch64"}


def test_a_device_describes_itself(device):
    assert re.match(TARGETS[device.backend], device.target)
    assert device.name.strip()
    assert device.memory_bytes >= 1 << 20
    assert device.name in repr(device)


def test_a_selector_opens_the_same_device_again(device, program):
    again = offload.Device(f"{device.backend.upper()}:{device.index}")
    assert again == device
    assert hash(again) == hash(device)
    words = again.upload([1, 2], "uint32")
    program["affine"][1, 2](words, words, 10, 1)
    assert words.numpy().tolist() == [11, 21]


def test_the_cpu_is_always_there(cpu):
    assert (cpu.backend, cpu.index) == ("host", 0)
    assert cpu != "cpu"


def test_the_default_is_the_first_gpu_or_else_the_cpu(device, run_python):
    script = "import offload; d = offload.Device(); print(d.backend, d == offload.Device(0))"
    assert run_python(script).stdout.split() == [device.backend, "True"]


def test_a_variable_chooses_the_default(run_python):
    script = "import offload; print(offload.Device().backend)"
    assert run_python(script, env={"OFFLOAD_DEVICE": "cpu"}).stdout == "host\n"


@pytest.mark.parametrize("selector", ["cpu:7", 99])
def test_a_missing_device_is_named(selector):
    with pytest.raises(offload.NotFoundError, match=str(selector)):
        offload.Device(selector)


@pytest.mark.parametrize("selector", ["quantum", "cuda:x", -1])
def test_a_selector_that_means_nothing_is_refused(selector):
    with pytest.raises((offload.NotFoundError, offload.ArgumentError), match=str(selector)):
        offload.Device(selector)


@pytest.mark.parametrize("selector", [1.5, b"cpu", ["cpu"]])
def test_a_selector_is_text_or_a_number(selector):
    with pytest.raises(TypeError):
        offload.Device(selector)


def test_memory_that_runs_out_leaves_the_device_usable(device):
    with pytest.raises(offload.OutOfMemoryError):
        device.empty(1 << 60, "uint8")
    assert device.upload([7], "uint8").tobytes() == b"\7"


def test_emptying_the_pools_keeps_live_arrays(device):
    kept = device.upload([1, 2, 3], "uint8")
    device.zeros(1000)
    device.empty_pools()
    device.zeros(3, "uint8")
    assert kept.tobytes() == b"\1\2\3"
