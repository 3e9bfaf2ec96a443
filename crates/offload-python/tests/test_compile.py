"""`Device.compile`: the languages, the messages, the cache and interrupts."""

import os
import shutil
import signal
import threading
import time
import warnings
from pathlib import Path

import numpy
import offload
import pytest

pytestmark = pytest.mark.usefixtures("clang")

C = "#include <offload.h>\nOFFLOAD_KERNEL(answer, (OFFLOAD_GLOBAL int *, out)) { *out = VALUE; }\n"
CUDA = "__global__ void answer(int *out) { *out = VALUE; }\n"
HOST_CODE = "void run(int *out) { answer << <1, 1>> > (out); }\n"
OPENCL = "__kernel void answer(__global int *out) { *out = VALUE; }\n"
CPP = "template <int N> constexpr int same() { return N; }\n" + C.replace("VALUE", "same<VALUE>()")


def answer(program):
    out = program.device.zeros(1, "int32")
    program["answer"][1, 1](out)
    return out.numpy()[0]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and an empty current folder."""
    monkeypatch.delenv("OFFLOAD_CACHE", raising=False)
    monkeypatch.setenv("OFFLOAD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


class Wrapper:
    """A script that stands in for clang, and notes that it was run."""

    def __init__(self, folder):
        self.clang = shutil.which(os.environ.get("OFFLOAD_CLANG") or "clang-22")
        self.path, self.mark = folder / "clang", folder / "has-run"
        self.write("")

    def write(self, commands):
        self.path.write_text(f'#!/bin/sh\n: > "{self.mark}"\n{commands}\nexec {self.clang} "$@"\n')
        self.path.chmod(0o700)

    def has_run(self):
        """Whether it has run since this was last asked."""
        has_run = self.mark.exists()
        self.mark.unlink(missing_ok=True)
        return has_run


@pytest.fixture
def wrapper(tmp_path, monkeypatch):
    wrapper = Wrapper(tmp_path)
    monkeypatch.setenv("OFFLOAD_CLANG", str(wrapper.path))
    return wrapper


@pytest.mark.parametrize(("source", "language"), [(CUDA, "CUDA"), (OPENCL, "cl")], ids=["cu", "cl"])
def test_a_source_runs_on_the_device_and_has_its_signature(device, source, language):
    program = device.compile(source, language=language, defines={"VALUE": 42})
    assert answer(program) == 42
    with pytest.raises(TypeError, match="out"):
        program["answer"][1, 1](device.zeros(1, "float32"))


def test_every_spelling_of_a_language_means_the_same_build(cpu, wrapper):
    hip = "#include <hip/hip_runtime.h>\n" + CUDA
    for source, first, *others in [
        (C, "c", "C", None),
        (CPP, "c++", "cpp", "CXX"),
        (CUDA, "cuda", "cu", "CUDA C++", None),
        (hip + HOST_CODE, "HIP", None),
        (OPENCL, "opencl", "OpenCL C", ".cl", None),
    ]:
        assert answer(cpu.compile(source, first, defines={"VALUE": 7})) == 7
        assert wrapper.has_run()
        for language in others:
            assert answer(cpu.compile(source, language, defines={"VALUE": 7})) == 7
            assert not wrapper.has_run(), language
    with pytest.raises(offload.CompileError, match="read as C; if it is not, pass `language`"):
        cpu.compile(CPP, defines={"VALUE": 7})


def test_a_file_has_its_language_and_its_headers_beside_it(cpu, wrapper):
    folder = Path("my kernels $1")
    folder.mkdir()
    source = '\ufeff#include "value.h"\n' + CUDA
    (folder / "k.CU").write_bytes(source.replace("\n", "\r\n").encode())
    (folder / "value.h").write_text("#define VALUE 1")
    assert answer(cpu.compile(folder / "k.CU")) == 1
    assert wrapper.has_run()
    assert answer(cpu.compile(folder / "k.CU")) == 1
    assert not wrapper.has_run()
    (folder / "k.CU").write_text(source.replace("VALUE", "VALUE + 1"), encoding="utf-8")
    assert answer(cpu.compile(folder / "k.CU")) == 2


def test_options_reach_clang_and_the_key(cpu):
    source = C.replace("VALUE", "1000 * BARE + 100 * TRUTH + (int)(10 * REAL) + FLAG")
    defines = {"BARE": None, "TRUTH": True, "REAL": numpy.float32(2)}
    assert answer(cpu.compile(source, defines=defines, flags=["-DFLAG=3"])) == 1123
    assert answer(cpu.compile(source, defines=defines, flags=("-D", "FLAG=4"))) == 1124


def test_wrong_arguments_say_what_to_pass(cpu, wrapper):
    for kind, message, source, options in [
        (ValueError, r"pass pathlib.Path\('kernels/k.cu'\)", "kernels/k.cu", {}),
        (TypeError, "str or a path, not bytes", C.encode(), {}),
        (ValueError, 'or "opencl", not "fortran"', C, {"language": "fortran"}),
        (TypeError, "`flags` must be a list", C, {"flags": "-O2 -g"}),
        (TypeError, "`include_dirs` must be a list", C, {"include_dirs": Path("headers")}),
        (ValueError, "null character", C, {"defines": {"A": "\0"}}),
        (offload.FileError, "cannot read missing.cu", Path("missing.cu"), {}),
        (offload.FileError, "is a folder", Path(), {}),
    ]:
        with pytest.raises(kind, match=message):
            cpu.compile(source, **options)
    assert not wrapper.has_run()


def test_an_error_has_its_line_and_no_temporary_path(cpu, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    source = "\ufeff\r\n__global__ void k(int *out) {\r\n  atomicAdd(out);\r\n}\r\n"
    with pytest.raises(offload.CompileError) as caught:
        cpu.compile(source, "cuda")
    text = str(caught.value)
    assert "<source>:3:3: error: no matching function" in text
    assert "3 |   atomicAdd(out);" in text
    assert "\noffload/cuda/" in text
    assert str(scratch) not in text
    # This one is ours, and not clang's.
    source = "int elsewhere(void);\n" + C.replace("VALUE", "elsewhere()")
    with pytest.raises(offload.CompileError, match="\n<source>:3: error: .*elsewhere"):
        cpu.compile(source)
    assert not list(scratch.iterdir())


def test_a_warning_is_shown_from_the_cache_too(cpu, wrapper):
    source = "#warning careful\n" + C.replace("VALUE", "5")
    for is_first in [True, False]:
        with pytest.warns(offload.CompileWarning, match="<source>:1:2: warning: careful") as shown:
            assert answer(cpu.compile(source)) == 5
        assert shown[0].filename == __file__
        assert wrapper.has_run() == is_first
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert answer(cpu.compile(source, flags=["-w"])) == 5


def test_the_cache_notices_every_header(cpu, wrapper, monkeypatch):
    source = '#include "value.h"\n#if __has_include(<more.h>)\n#include <more.h>\n#endif\n' + C

    def define(path, value):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(f"#undef VALUE\n#define VALUE {value}\n")
        os.utime(path, (0, 0))

    def check(value):
        for is_first in [True, False]:
            assert answer(cpu.compile(source, include_dirs=[Path("first")])) == value
            assert wrapper.has_run() == is_first

    define("system/value.h", 1)
    define("other/value.h", 2)
    monkeypatch.setenv("CPATH", "other")
    check(2)
    monkeypatch.delenv("CPATH")
    monkeypatch.setenv("C_INCLUDE_PATH", "system")
    check(1)
    # Each of these changes a header, or makes one that is found before the last.
    for value, path in enumerate(["system/value.h", "first/value.h", "value.h", "first/more.h"], 3):
        define(path, value)
        check(value)


def test_a_header_that_is_saved_during_the_build_is_read_again(cpu, wrapper):
    Path("value.h").write_text("#define VALUE 1\n")
    wrapper.write('case "$*" in *"-x ir"*) echo "#define VALUE 2" > value.h; esac')
    source = '#include "value.h"\n' + C
    assert answer(cpu.compile(source)) == 1
    assert answer(cpu.compile(source)) == 2


def test_another_clang_or_a_bad_cache_only_costs_time(cpu, wrapper, cache, monkeypatch):
    def compiles():
        assert answer(cpu.compile(C, defines={"VALUE": 9})) == 9
        return wrapper.has_run()

    assert compiles()
    [entry] = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compiles()
    assert not compiles()
    wrapper.write("# a later release")
    assert compiles()
    monkeypatch.setenv("OFFLOAD_CACHE_DIR", str(entry / "under a file"))
    assert compiles()


def test_processes_share_the_cache(cpu, wrapper, cache, run_python):
    script = f"""
        import multiprocessing, offload

        def build(_):
            return list(offload.Device("cpu").compile({C!r}, defines={{"VALUE": 3}}))

        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(pool.map(build, range(3)))
    """
    assert run_python(script).stdout == f"{[['answer']] * 3}\n"
    assert wrapper.has_run()
    assert answer(cpu.compile(C, defines={"VALUE": 3})) == 3
    assert not wrapper.has_run()
    assert len(list(cache.iterdir())) == 1


def test_a_missing_or_old_clang_says_how_to_install_one(cpu, wrapper, monkeypatch):
    wrapper.write("echo 19.1.7; exit")
    with pytest.raises(offload.CompileError, match=r"is version 19; .*apt install clang-22"):
        cpu.compile(C)
    monkeypatch.delenv("OFFLOAD_CLANG")
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(offload.CompileError, match=r"no clang 22 .*apt install clang-22"):
        cpu.compile(C)


def test_ctrl_c_ends_clang_and_other_threads_run_meanwhile(cpu, wrapper, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    wrapper.write('[ "$1" = -dumpversion ] || { echo $$ > new; mv new pid; exec sleep 600; }')

    def interrupt():
        while not Path("pid").exists():
            time.sleep(0.005)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            cpu.compile(OPENCL)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    assert not list(scratch.iterdir())
    wrapper.write("")
    assert answer(cpu.compile(C, defines={"VALUE": 8})) == 8


@pytest.mark.backends("cuda", "amdgpu")
def test_a_gpu_that_clang_does_not_know_gets_code_that_serves_it(device, wrapper):
    # The first run for the device's own target gets a processor that does not exist in its place.
    own = device.target.split(":")[0]
    unknown = "sm_999" if device.backend == "cuda" else "gfx1999"
    wrapper.write(
        f'case "$*" in *--offload-arch={own}*) : > refused; set -- --offload-arch={unknown} "$@"; esac'
    )
    assert answer(device.compile(CUDA, defines={"VALUE": 6})) == 6
    assert Path("refused").exists()
