"""`offload.check`, `offload.inspect` and `offload.devices`."""

import dataclasses
import json
import os
import pickle
import shutil
import subprocess
import sys
import types
import typing
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import offload
import pytest
from offload import _reports

PTX = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"


def command(*words):
    run = subprocess.run([sys.executable, "-m", "offload", *words], capture_output=True, text=True)
    return run.stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory, fixtures, kernels_file):
    """A folder with files that, between them, give every field of the JSON."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copy(kernels_file, folder / "kernels")
    (folder / "new.ptx").write_text(PTX + ".visible .global .u32 counter;\n")
    # The byte after this key is one that MessagePack does not use.
    start, key, rest = (fixtures / "python/basic.co").read_bytes().partition(b"amdhsa.kernels")
    (folder / "damaged").write_bytes(start + key + b"\xc1" + rest[1:])
    with zipfile.ZipFile(folder / "fast.whl", "w") as wheel:
        wheel.writestr("fast/k.ptx", PTX)
    return folder


def compare(value, kind, facts, seen):
    """Asserts that `value` has the type `kind` and says what `facts` say. Notes the fields met."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        assert type(value) is kind
        hints = typing.get_type_hints(kind)
        for name, part in facts.items():
            compare(getattr(value, name), hints[name], part, seen)
        seen[kind] |= facts.keys()
    elif origin is types.UnionType:
        if facts is None:
            assert value is None
        else:
            compare(value, parts[0], facts, seen)
    elif origin is tuple:
        assert type(value) is tuple
        for item, part in zip(value, facts, strict=True):
            compare(item, parts[0], part, seen)
    else:
        assert value == facts
        if origin is typing.Literal:
            assert value in parts
        else:
            assert isinstance(value, Mapping) if origin else type(value) is kind


def test_the_objects_have_the_fields_and_the_text_of_the_command(files):
    cases = [(offload.devices(), ["devices"])]
    for name in ["", "kernels", "fast.whl"]:
        path = files / name
        report = offload.check(path, target=["H100", "A100"])
        cases.append((report, ["check", path, "-t", "H100,A100"]))
    for name in ["kernels", "new.ptx", "damaged"]:
        cases.append((offload.inspect(files / name, kernels=True), ["inspect", files / name, "-k"]))
    cases.append((offload.inspect(files), ["inspect", files]))
    seen = defaultdict(set)
    for report, words in cases:
        compare(report, type(report), json.loads(command(*words, "--json")), seen)
        assert str(report) == command(*words).strip("\n")
    if not cases[0][0].unavailable:
        seen[_reports.Unavailable] = {"backend", "cause", "reason"}
    classes = filter(dataclasses.is_dataclass, vars(_reports).values())
    assert seen == {kind: {field.name for field in dataclasses.fields(kind)} for kind in classes}


def test_a_result_is_true_if_everything_fits(files):
    assert offload.check(files / "new.ptx", target="H100")
    report = offload.check(files / "new.ptx", str(files / "kernels"), target="H100;A100")
    assert not report
    assert [bool(target) for target in report.targets] == [True, False]
    [failed] = [package for package in report.targets[1].packages if not package]
    assert [Path(file.file).name for file in failed.files if not file] == ["new.ptx"]


def test_options_reach_the_command(files):
    old = offload.check(files / "new.ptx", target="H100", cuda_driver="11.8")
    assert not old and old.targets[0].needs.version == "12.0"
    [target] = offload.check(files / "kernels", target="MI300X", rocm="5.0", strict=True).targets
    assert any("ROCm" in image.reason for image in target.rejected)
    assert "new.ptx" in str(offload.check(files, target="H100", verbose=True))


def test_a_result_is_read_only_short_and_can_be_pickled(files):
    report = offload.check(files / "new.ptx", target="A100")
    assert repr(report) == (
        "CheckReport(result='no', targets=(JudgedTarget(target='sm_80', device=None, result='no'),))"
    )
    with pytest.raises(AttributeError):
        report.targets[0].fits = True
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, hash(copy), str(copy)) == (report, hash(report), str(report))
    assert json.loads(json.dumps(dataclasses.asdict(report)))["targets"][0]["target"] == "sm_80"


def test_a_selector_opens_its_device(device):
    found = offload.devices()
    assert found[-1] is list(found)[len(found) - 1]
    [info] = [
        info for info in found if (info.backend, info.index) == (device.backend, device.index)
    ]
    opened = offload.Device(info.selector)
    assert (opened.name, opened.target, opened.index) == (info.name, info.target, info.index)


@pytest.mark.backends("amdgpu")
def test_the_list_comes_from_the_amd_driver_that_is_loaded(device, monkeypatch):
    expected = offload.devices()
    monkeypatch.delenv("OFFLOAD_AMDGPU_DRIVER", raising=False)
    assert offload.devices() == expected


@pytest.mark.parametrize("name", ["--json", "-1", os.fsdecode(b"caf\xe9")])
def test_any_name_is_a_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(PTX)
    # The child must not import from the current folder.
    Path("signal.py").write_text("raise SystemExit(77)")
    assert [image.target for image in offload.inspect(name).images] == ["sm_90"]


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: offload.check("absent"), offload.FileError, r"^cannot read absent: No such"),
        (lambda: offload.inspect(__file__), offload.FileError, r"test_reports.py: "),
        (lambda: offload.inspect("a\0b"), offload.FileError, r"^cannot read a"),
        (lambda: offload.check("x", target="H1000"), offload.ArgumentError, r"^invalid.*H1000.*\Z"),
        (lambda: offload.check("x", target=[]), offload.ArgumentError, "target"),
        (lambda: offload.check("x", cuda_driver="580.1"), offload.ArgumentError, "such as 13.0"),
        (lambda: offload.check(3), TypeError, "PathLike"),
    ],
)
def test_errors(call, kind, text):
    with pytest.raises(kind, match=text):
        call()


def test_a_program_that_is_no_interpreter_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(offload.UnsupportedError, match="offload devices --json"):
        offload.devices()


def test_warnings_go_to_the_result_and_nothing_is_printed(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("CLICOLOR_FORCE", "1")
    (tmp_path / "k.ptx").write_text(PTX)
    (tmp_path / "link").symlink_to("absent")
    report = offload.check(tmp_path, target="H100")
    assert report and "the link leads nowhere" in report.warnings[0]
    assert "\x1b" not in str(report)
    assert capfd.readouterr() == ("", "")


def test_they_load_lazily_and_leave_the_process_as_it_was(run_python):
    run_python("""
        import os, sys
        import offload
        assert "offload._reports" not in sys.modules and "check" in dir(offload)
        assert not hasattr(offload, "json")

        def state():
            with open("/proc/self/status") as status:
                return [line for line in status if line.startswith(("SigCgt", "SigIgn", "Threads"))]

        before = state()
        assert offload.devices() and offload.check(os.environ["KERNELS"], os.environ["KERNELS"])
        assert state() == before
    """)


def test_ctrl_c_ends_a_scan_while_other_threads_run(run_python):
    result = run_python("""
        import os, signal, threading
        import offload

        def interrupt():
            # This returns once the scan has opened the pipe, which then never ends.
            os.open("pipe", os.O_WRONLY)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.mkfifo("pipe")
        threading.Thread(target=interrupt).start()
        try:
            offload.inspect("pipe")
        except KeyboardInterrupt:
            try:
                os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                print("no child is left")
    """)
    assert result.stdout == "no child is left\n"
