"""The command as Python runs it, and `check` on made-up environments."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import offload
import pytest

COMMAND = [sys.executable, "-m", "offload"]
SITE = Path("lib") / f"python{sysconfig.get_python_version()}" / "site-packages"
# It runs on sm_90 and later, so it fits an H100 and fails on an A100.
PTX = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "-1", "ZE_AFFINITY_MASK": "99"}


@pytest.fixture(autouse=True)
def _import_this_copy(monkeypatch):
    """Lets a command in another folder find the package under test."""
    monkeypatch.setenv("PYTHONPATH", str(Path(offload.__file__).parents[1]))


def command(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*COMMAND, *words], timeout=60, **options)


def test_help_and_version_name_the_command():
    assert command("--version").stdout == f"offload {offload.__version__}\n"
    result = command("--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Usage: offload [OPTIONS] <COMMAND>" in result.stdout
    listed = re.findall(r"^  ([a-z]+) ", result.stdout, re.MULTILINE)
    names = "devices selftest inspect check extract pack build run completions help"
    assert listed == names.split()


def test_selftest_starts_its_checks_in_another_interpreter(tmp_path):
    result = command("selftest", "--device", "cpu", "--json", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    [device] = json.loads(result.stdout)["devices"]
    outcomes = {check["name"]: check["outcome"] for check in device["checks"]}
    assert [outcomes[name] for name in ["launch", "printf", "exit"]] == ["passed"] * 3


@pytest.mark.parametrize(
    ("words", "status", "output", "error"),
    [
        (["check", "k.ptx", "-t", "H100"], 0, "k.ptx fits sm_90", ""),
        (["check", "k.ptx", "-t", "A100"], 1, "k.ptx does not fit sm_80", ""),
        (["check", "absent"], 2, "", "error: cannot read absent"),
        (["check", "-t", "H1000"], 2, "", "error: invalid value 'H1000'"),
        (["inspect"], 2, "", "error: the following required arguments"),
    ],
)
def test_statuses_and_streams(tmp_path, words, status, output, error):
    (tmp_path / "k.ptx").write_text(PTX)
    result = command(*words, cwd=tmp_path)
    assert result.returncode == status
    for found, start in [(result.stdout, output), (result.stderr, error)]:
        assert found.startswith(start) if start else not found


def test_a_name_need_not_be_utf8(tmp_path):
    name = os.fsencode(tmp_path) + b"/caf\xe9.ptx"
    Path(os.fsdecode(name)).write_text(PTX)
    assert command("check", name, "-t", "H100").returncode == 0


def test_a_closed_pipe_leaves_the_status(tmp_path):
    (tmp_path / "k.ptx").write_text(PTX)
    reader, writer = os.pipe()
    os.close(reader)
    result = command("check", "k.ptx", "-t", "A100", cwd=tmp_path, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


def test_closed_streams_are_no_error(fixtures):
    kernel = ["run", fixtures / "python/messages.offload", "greet", "1", "2", "-n1", "-dcpu"]
    result = command(*kernel, "--json", preexec_fn=lambda: (os.close(0), os.close(2)))
    assert (result.returncode, json.loads(result.stdout)["launches"]) == (0, 1)


def test_a_limit_on_files_ends_it_as_it_ends_any_program(tmp_path, kernels_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = command("pack", kernels_file, "-o", tmp_path / "out", preexec_fn=limit, env=variables)
    assert result.returncode == -signal.SIGXFSZ


def test_a_kernel_prints_on_the_device(device, fixtures):
    words = ["run", fixtures / "python/messages.offload", "greet", "-3", "-.5", "-n", "1"]
    words += ["--device", f"{device.backend}:{device.index}"]
    assert "hello -3 -0.50\n" in command(*words).stdout
    result = command(*words, "--json")
    assert "hello -3 -0.50\n" in result.stderr
    assert json.loads(result.stdout)["launches"] == 1


# `pack` watches for signals, and `inspect` leaves them alone.
@pytest.mark.parametrize("words", [["inspect", "pipe"], ["pack", "pipe", "-o", "out"]])
@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_ctrl_c_ends_it_at_once_unless_it_is_ignored(tmp_path, words, action):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [*COMMAND, *words],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, action),
    ) as child:
        # This returns once the command has opened the other end.
        with open(tmp_path / "pipe", "w") as pipe:
            child.send_signal(signal.SIGINT)
            if action == signal.SIG_DFL:
                assert child.wait(30) == -signal.SIGINT
            else:
                pipe.write(PTX)
        assert child.stderr.read() == b""
        assert child.wait(30) == (-signal.SIGINT if action == signal.SIG_DFL else 0)


def write(path, text=PTX):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def package(folder, code=PTX):
    """Makes a package with GPU code, which ends any interpreter that imports it."""
    write(folder / "__init__.py", "import os; os._exit(77)")
    write(folder / "libkernels.so", code)


def install(site, name, version, files):
    """Installs `files`, a dict of their contents by their paths, as pip would."""
    for path, text in files.items():
        write(site / path, text)
    write(site / f"{name}-{version}.dist-info/RECORD", "".join(f"{path},,\n" for path in files))


class Environment:
    """A virtual environment that holds only this package. `root` also holds the user's folders."""

    def __init__(self, root):
        self.root = root
        self.prefix = root / "env"
        venv.create(self.prefix, symlinks=True)
        self.site = self.prefix / SITE
        self.python = self.prefix / "bin/python"
        (self.site / "offload").symlink_to(Path(offload.__file__).parent)
        self.cwd = root / "cwd"
        self.cwd.mkdir()
        self.variables = {"PYTHONPATH": "", "PYTHONUSERBASE": str(root / "user")}

    def run(self, *words):
        variables = os.environ | {"PYTHONNOUSERSITE": ""} | self.variables
        options = {"cwd": self.cwd, "env": variables, "capture_output": True, "text": True}
        return subprocess.run([self.python, *words], timeout=60, **options)

    def check(self, *words):
        return self.run("-m", "offload", "check", *words)

    def report(self, target="A100"):
        result = self.check("--json", "--target", target)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def files(self):
        """The files that are judged, as paths from `root`, with their packages' names."""
        return {
            str(Path(file["file"]).relative_to(self.root)): package["name"]
            for package in self.report()["targets"][0]["packages"]
            for file in package["files"]
        }


@pytest.fixture
def env(tmp_path):
    return Environment(tmp_path.resolve())


def test_it_judges_the_installed_packages_and_imports_none(env):
    package(env.site / "new")
    install(env.site, "new_gpu", "2.0", {"new/libkernels.so": PTX})
    install(env.site, "old_gpu", "1.0", {"old/k.ptx": PTX.replace("sm_90", "sm_70")})
    result = env.check("--target", "A100")
    assert (result.returncode, result.stderr) == (1, "")
    lines = result.stdout.splitlines()
    assert lines[:3] == [f"the packages of {env.python}, in", f"  {env.site}", ""]
    assert lines[-1] == "partly: 1 of 2 packages will fail on sm_80: new_gpu"
    report = env.report("H100")
    assert (report["fits"], report["file"]) == (True, str(env.python))
    assert report["paths"] == [str(env.site)]
    script = "import offload; print(offload.check(target='A100'))"
    assert env.run("-c", script).stdout == result.stdout


@pytest.mark.backends("cuda", "amdgpu", "level-zero")
def test_the_default_is_this_machines_gpus_without_its_cpu(env, device, fixtures, kernels_file):
    shutil.copy(kernels_file, env.site)
    report = json.loads(env.check("--json").stdout)
    assert report["fits"]
    assert f"{device.backend}:{device.index}" in [one["device"] for one in report["targets"]]
    (env.site / kernels_file.name).unlink()
    shutil.copy(fixtures / "python/basic.so", env.site)
    assert env.check().returncode == 1


def test_no_gpu_code_and_no_gpu_get_an_answer(env):
    env.variables |= NO_GPU

    def answer(*words):
        result = env.check(*words)
        assert (result.returncode, result.stderr) == (1, "")
        return result.stdout.splitlines()[-1]

    assert answer("-t", "H100") == "none: there is no device code, so nothing for sm_90"
    assert answer() == "none: this machine has no GPU, and no package has device code"
    package(env.site / "fast")
    assert answer() == (
        "none: this machine has no GPU to judge 1 package for: fast; name one, as in --target H100"
    )


def test_our_own_package_is_left_out(env):
    (env.site / "offload").unlink()
    (env.site / "offload").mkdir()
    for path in Path(offload.__file__).parent.iterdir():
        (env.site / "offload" / path.name).symlink_to(path)
    write(env.site / "offload/k.ptx")
    assert env.files() == {}


def test_the_starting_folder_counts_only_if_it_is_installed(env):
    package(env.cwd / "mine")
    assert env.files() == {}
    write(env.cwd / "script.py", "import offload; print(*offload.check(target='A100').paths)")
    env.cwd = env.root
    assert env.run("cwd/script.py").stdout == f"{env.site}\n"
    env.cwd = env.root / "cwd"
    write(env.site / "mine.pth", f"{env.cwd}\n")
    assert env.files() == {"cwd/mine/libkernels.so": "mine"}


def test_starting_among_the_packages_hides_none(env):
    package(env.site / "fast")
    env.cwd = env.site
    assert list(env.files().values()) == ["fast"]
    assert env.run("-I", "-m", "offload", "check", "-t", "H100").returncode == 0


def test_of_a_source_tree_only_the_packages_are_read(env):
    tree = env.root / "tree"
    package(tree / "mine")
    package(tree / "company/theirs")
    write(tree / "single.abi3.so")
    for other in ["build/lib/mine", ".venv/other", "old-copy"]:
        package(tree / other)
    for other in ["loose.ptx", "data/k.ptx", "out/libk.so"]:
        write(tree / other)
    env.variables["PYTHONPATH"] = os.pathsep.join([str(env.root / "absent"), "../tree", str(tree)])
    assert env.files() == {
        "tree/company/theirs/libkernels.so": "theirs",
        "tree/mine/libkernels.so": "mine",
        "tree/single.abi3.so": "single.abi3.so",
    }
    assert env.report()["paths"] == [str(tree), str(env.site)]


def test_a_folder_is_judged_once_under_any_name(env):
    package(env.site / "fast")
    (env.root / "link").symlink_to(env.prefix)
    env.variables["PYTHONPATH"] = str(env.root / "link" / SITE)
    report = env.report()
    assert (report["paths"], report["notes"]) == ([str(env.site)], [])
    assert list(env.files()) == [f"env/{SITE}/fast/libkernels.so"]


def test_the_user_site_counts_only_where_python_reads_it(env):
    package(env.root / "user" / SITE / "fast")
    assert env.files() == {}
    settings = env.prefix / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))
    # The base interpreter's own packages may be many, so they are listed and not read.
    script = "from offload._environment import find; print(*find().entries, sep='\\n')"
    assert str(env.root / "user" / SITE / "fast") in env.run("-c", script).stdout.splitlines()


def test_a_shadowed_copy_and_its_libraries_are_left_out(env):
    first = env.root / "first"
    install(first, "fast", "2.0", {"fast/__init__.py": "", "fast.libs/new.so": PTX})
    old = {"fast/__init__.py": "", "fast/old.so": PTX, "fast.libs/old.so": PTX}
    install(env.site, "fast", "1.0", old)
    # A folder without `__init__.py` hides nothing.
    write(first / "other/k.ptx")
    package(env.site / "other")
    env.variables["PYTHONPATH"] = str(first)
    assert env.files() == {
        "first/fast.libs/new.so": "fast",
        f"env/{SITE}/other/libkernels.so": "other",
    }
    assert env.report()["notes"] == [
        f"{env.site}/fast was left out, since {first}/fast comes first"
    ]


@pytest.mark.parametrize(("name", "marker"), [("company", "readme"), ("nvidia", "__init__.py")])
def test_a_shared_folder_is_merged(env, name, marker):
    first = env.root / "first"
    install(first, "blas", "2", {f"{name}/{marker}": "", f"{name}/lib/libblas.so.1": PTX})
    install(env.site, "blas", "1", {f"{name}/{marker}": "", f"{name}/lib/libblas.so.1": PTX})
    install(env.site, "fft", "1", {f"{name}/lib/libfft.so.1": PTX})
    env.variables["PYTHONPATH"] = str(first)
    assert env.files() == {
        f"first/{name}/lib/libblas.so.1": "blas",
        f"env/{SITE}/{name}/lib/libfft.so.1": "fft",
    }


def test_editable_installs_with_import_hooks(env):
    for name in ["mapped", "hidden"]:
        package(env.root / f"{name} project/source")
        origin = {"url": (env.root / f"{name} project").as_uri(), "dir_info": {"editable": True}}
        install(env.site, name, "1", {f"{name}-1.dist-info/direct_url.json": json.dumps(origin)})
    mapping = {"mapped": str(env.root / "mapped project/source"), "gone": str(env.root / "gone")}
    write(env.site / "__editable___mapped_1_finder.py", f"MAPPING = {mapping}")
    write(env.site / "__editable__.mapped-1.pth", "import __editable___mapped_1_finder")
    assert list(env.files()) == ["mapped project/source/libkernels.so"]
    [warning] = env.report()["warnings"]
    assert warning.startswith("hidden-1 is an editable install")


def test_a_wheels_libraries_beside_the_interpreter(env):
    install(env.site, "runtime", "1", {"../../libruntime.so.8": PTX})
    assert env.files() == {"env/lib/libruntime.so.8": "runtime"}


def test_condas_libraries_but_not_its_cache_or_other_environments(env):
    write(env.prefix / "targets/x86_64-linux/lib/libblas.so.12")
    (env.prefix / "lib/libblas.so.12").symlink_to("../targets/x86_64-linux/lib/libblas.so.12")
    write(env.prefix / "lib/blas/library/k.ptx")
    files = ["lib/libblas.so.12", "lib/blas/library/k.ptx"]
    record = {"name": "libblas", "version": "12", "files": files}
    write(env.prefix / "conda-meta/libblas-12-0.json", json.dumps(record))
    for other in ["pkgs/a/lib/a.so", "envs/b/lib/b.so", "lib/c.a", SITE.parent / "standard.so"]:
        write(env.prefix / other)
    assert env.files() == {f"env/{file}": "libblas" for file in files}
    assert env.report()["paths"] == [str(env.site), str(env.prefix / "lib")]


def test_odd_names_and_broken_links_lose_nothing(env):
    odd = env.root / os.fsdecode(b"caf\xe9\x1b[2J")
    for folder in [odd, env.site]:
        package(folder / "fast")
    (env.site / "broken").symlink_to("absent")
    env.variables["PYTHONPATH"] = str(odd)
    result = env.check("-v", "-t", "H100")
    assert result.returncode == 0
    assert "comes first" in result.stdout and "\x1b" not in result.stdout
    assert "broken: the link leads nowhere" in result.stderr
