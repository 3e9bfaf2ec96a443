"""Loading programs, and their kernels, variables and messages."""

import gc
import shutil

import numpy
import offload
import pytest


def saxpy(program):
    device = program.device
    x, y = device.upload([1, 2, 3], "float32"), device.upload([10, 20, 30], "float32")
    program["saxpy"][1, 4](numpy.float32(2), x, y, numpy.uint32(3))
    return y.numpy().tolist()


@pytest.mark.parametrize("form", [str, lambda path: path], ids=["str", "Path"])
def test_a_path_loads(cpu, kernels_file, form):
    assert saxpy(cpu.load(form(kernels_file))) == [12, 24, 36]


@pytest.mark.parametrize("form", [bytes, bytearray, memoryview])
def test_bytes_load(cpu, kernels_file, form):
    assert saxpy(cpu.load(form(kernels_file.read_bytes()))) == [12, 24, 36]


def test_bytes_need_no_alignment_and_may_change_afterwards(cpu, kernels_file):
    data = bytearray(b"\0" + kernels_file.read_bytes())
    program = cpu.load(memoryview(data)[1:])
    data[:] = bytes(len(data))
    assert saxpy(program) == [12, 24, 36]


def test_a_file_may_have_any_name(cpu, kernels_file, tmp_path):
    path = shutil.copy(kernels_file, tmp_path / "kérnels \udcff.TXT")
    assert saxpy(cpu.load(path)) == [12, 24, 36]


def test_the_devices_own_image_loads(bare_program):
    assert saxpy(bare_program) == [12, 24, 36]


@pytest.mark.backends("cuda", "level-zero", "host")
def test_spirv_loads(device, fixtures):
    assert saxpy(device.load(fixtures / "python/basic.spv")) == [12, 24, 36]


def test_another_vendors_image_does_not_fit(device, fixtures):
    extension, target = ("co", "gfx942") if device.backend == "cuda" else ("ptx", "sm_70")
    with pytest.raises(offload.DoesNotFitError, match=target):
        device.load(fixtures / f"python/basic.{extension}")


def test_a_missing_file_is_named(cpu, tmp_path):
    with pytest.raises(offload.FileError, match="absent.offload"):
        cpu.load(tmp_path / "absent.offload")


def test_a_file_without_device_code_is_refused(cpu, kernels_file, tmp_path):
    (tmp_path / "notes.txt").write_text("no kernels here")
    with pytest.raises(offload.FileError, match="notes.txt"):
        cpu.load(tmp_path / "notes.txt")
    for data in [b"", b"no kernels here", kernels_file.read_bytes()[:100]]:
        with pytest.raises(offload.FileError):
            cpu.load(data)


@pytest.mark.parametrize("file", [None, 3, ["a"]])
def test_a_file_is_a_path_or_bytes(cpu, file):
    with pytest.raises(TypeError, match="path"):
        cpu.load(file)


def test_a_program_lists_its_kernels(device, fixtures):
    program = device.load(fixtures / "python/messages.offload")
    assert sorted(program) == ["greet", "halve"]
    assert len(program) == 2
    assert "greet" in program
    assert "absent" not in program
    assert program.device == device


def test_a_missing_kernel_is_named_beside_those_that_exist(cpu_program):
    with pytest.raises(offload.NotFoundError, match="(?s)saxpi.*saxpy"):
        cpu_program["saxpi"]


def test_a_kernel_describes_itself(program):
    kernel = program["saxpy"]
    assert kernel.name == "saxpy"
    assert "float a" in kernel.signature
    assert "uint32_t n" in kernel.signature
    assert kernel.max_group_items >= 256
    assert "saxpy" in repr(kernel)


def test_a_template_is_found_by_its_name_in_cpp(device, vectors):
    floats, ints = device.upload([1.5], "float32"), device.upload([7], "int32")
    vectors["scale<float>"][1, 1](floats, 3)
    vectors["scale<int>"][1, 1](ints, -3)
    assert (floats.numpy()[0], ints.numpy()[0]) == (4.5, -21)


def test_every_listed_name_finds_a_kernel(vectors):
    assert len({vectors[name].signature for name in vectors}) == 6


def test_a_launcher_keeps_its_program(device, kernels_file):
    launch = device.load(kernels_file)["affine"][1, 1]
    gc.collect()
    word = device.upload([4], "uint32")
    launch(word, word, 10, 2)
    assert word.numpy()[0] == 42


def test_variables_are_read_and_written_in_order(device, kernels_file):
    program = device.load(kernels_file)
    counter, table = program.variable("counter", "uint32"), program.variable("table", "float32")
    assert (counter.shape, table.shape) == ((1,), (4,))
    program["count"][1, 1](1)
    assert counter.numpy()[0] == 42
    counter.fill(100)
    program["count"][1, 1](5)
    assert counter.numpy()[0] == 105

    out = device.zeros(4)
    table[1:3].copy_from(numpy.array([20, 30], "float32"))
    program["look_up"][1, 4](out)
    assert out.numpy().tolist() == [1, 20, 30, 4]


def test_each_load_has_its_own_variables_which_keep_it(device, kernels_file):
    first, second = (device.load(kernels_file).variable("counter", "uint32") for _ in range(2))
    gc.collect()
    first.fill(7)
    assert (first.numpy()[0], second.numpy()[0]) == (7, 41)


def test_a_wrong_variable_is_named(cpu_program):
    with pytest.raises(offload.NotFoundError, match="absent"):
        cpu_program.variable("absent", "uint32")
    with pytest.raises((TypeError, ValueError), match="counter"):
        cpu_program.variable("counter", "uint64")


def test_printf_has_printed_when_a_wait_returns(device, messages, capfd):
    messages["greet"][1, 1](-7, 1.5)
    device.synchronize()
    assert capfd.readouterr().out == "hello -7 1.50\n"


@pytest.mark.parametrize("wait", ["synchronize", "numpy", "event"])
def test_a_failed_assertion_is_raised_once(device, messages, wait):
    words = device.upload([2, 4, 7, 8], "uint32")
    messages["halve"][1, 4](words)
    waits = {"synchronize": device.synchronize, "numpy": words.numpy, "event": device.record().wait}
    with pytest.raises(offload.DeviceError, match=r"words\[i\] % 2 == 0.*messages\.c:11"):
        waits[wait]()
    device.synchronize()
    assert words.numpy().tolist() == [1, 2, 7, 4]


def test_a_launch_on_numpy_raises_its_own_failed_assertion(cpu, fixtures):
    halve = cpu.load(fixtures / "python/messages.offload")["halve"][1, 1]
    with pytest.raises(offload.DeviceError, match="assertion"):
        halve(numpy.array([3], "uint32"))
    words = numpy.array([8], "uint32")
    halve(words)
    assert words[0] == 4
