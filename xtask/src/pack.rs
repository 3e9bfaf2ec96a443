//! The tests, for a GPU machine that has no cargo.

use crate::programs::Programs;
use crate::shell::{self, root};
use crate::{dist, fixtures, test};
use anyhow::Result;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The test programs that use a real GPU.
const TESTS: [&str; 7] = [
    test::CONFORMANCE,
    test::GPT2,
    test::LANGUAGE,
    test::MODEL,
    test::OPENMP,
    test::RANDOM,
    "tests/suites/cuda:hardware",
];

const RUNNER: &str = r#"#!/bin/bash
# Runs the saxpy example and every test here on the devices present.
# OFFLOAD_TEST_REQUIRE=cuda fails if that back end has none.
cd "$(dirname "$(readlink -f "$0")")" || exit
export OFFLOAD_FIXTURES=$PWD/fixtures OFFLOAD_CACHE_DIR=${OFFLOAD_CACHE_DIR:-$PWD/cache}
status=0
echo "== saxpy"
./saxpy || status=1
for program in tests/*; do
  echo "== $program"
  "$program" "$@" || status=1
done
for program in tests/{conformance,language}; do
  echo "== $program, from SPIR-V alone"
  OFFLOAD_TEST_SPIRV=1 "$program" "$@" || status=1
done
./c-api/run || status=1
./libomptarget/run "$@" || status=1
exit $status
"#;

const C_RUNNER: &str = r#"#!/bin/bash
# Runs the C API's behaviour program on each library and device, and leaves its reports here.
cd "$(dirname "$(readlink -f "$0")")" || exit
kernels=../fixtures/conformance
status=0
for program in behaviour-2?; do
  # A back end, an image that fits it, and one that does not.
  for job in "cuda ptx gfx942.co" "amdgpu offload ptx" "level-zero spv ptx" "host so ptx"; do
    read -r backend image misfit <<< "$job"
    "./$program" ours "$backend" $kernels.{"$image",offload,"$misfit"} > "$program.$backend.txt"
    case $? in
      0) result="passed, $(wc -l < "$program.$backend.txt") lines" ;;
      77) result="no device"; [[ ,$OFFLOAD_TEST_REQUIRE, == *,$backend,* ]] && status=1 ;;
      *) result=FAILED; status=1 ;;
    esac
    echo "== $program on $backend: $result"
  done
done
exit $status
"#;

const LANGUAGE_RUNNER: &str = r#"#!/bin/bash
# Runs the language suite on the devices present.
cd "$(dirname "$(readlink -f "$0")")" || exit
OFFLOAD_FIXTURES=$PWD/fixtures OFFLOAD_CACHE_DIR=${OFFLOAD_CACHE_DIR:-$PWD/cache} exec ./language "$@"
"#;

const LIBOMPTARGET_RUNNER: &str = r#"#!/bin/bash
# Runs the OpenMP programs on the library in `lib`, for each build that fits a device.
cd "$(dirname "$(readlink -f "$0")")" || exit
export LD_LIBRARY_PATH=$PWD/libomp${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
OFFLOAD_FIXTURES=$PWD/fixtures OFFLOAD_TEST_LIBOMPTARGET=${OFFLOAD_TEST_LIBOMPTARGET:-$PWD/lib} exec ./libomptarget --skip package:: "$@"
"#;

pub fn copy_stripped(from: &Path, to: &Path) -> Result<()> {
    shell::run(Command::new("strip").arg("-o").args([to, from]))
}

pub fn run(folder: &Path) -> Result<()> {
    fixtures::build(&[])?;
    fs::create_dir_all(folder.join("tests"))?;
    let programs = Programs::build(root())?;
    for name in TESTS {
        let target = name.rsplit(':').next().unwrap_or(name);
        copy_stripped(
            &programs.find(name)?.path,
            &folder.join("tests").join(target),
        )?;
    }
    copy_stripped(&programs.find(test::SAXPY)?.path, &folder.join("saxpy"))?;
    shell::run(
        Command::new("cp")
            .arg("-r")
            .arg(root().join("target/fixtures"))
            .arg(folder),
    )?;
    pack_c_tests(&folder.join("c-api"))?;
    pack_libomptarget(&programs, &folder.join("libomptarget"))?;
    write_script(&folder.join("run"), RUNNER)
}

/// Writes the language suite alone. It builds no fixture and no other program.
pub fn language_suite(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("fixtures"))?;
    let programs = Programs::build_package("offload-suite-language")?;
    copy_stripped(
        &programs.find(test::LANGUAGE)?.path,
        &folder.join("language"),
    )?;
    shell::run(
        Command::new("cp")
            .arg("-r")
            .arg(root().join("target/fixtures/language"))
            .arg(folder.join("fixtures")),
    )?;
    write_script(&folder.join("run"), LANGUAGE_RUNNER)
}

/// Writes the libomptarget suite alone. It builds its programs, but not the library.
pub fn libomptarget_suite(folder: &Path) -> Result<()> {
    fixtures::build(&[fixtures::Set::Libomptarget])?;
    let programs = Programs::build_package("offload-suite-libomptarget")?;
    pack_libomptarget(&programs, folder)
}

/// The suite, its programs, our library under each of its names, and LLVM's libomp.
fn pack_libomptarget(programs: &Programs, folder: &Path) -> Result<()> {
    fixtures::libomptarget::build_for_nvidia()?;
    let copy_into = |subfolder: &str, flags: &str, paths: &[PathBuf]| {
        let to = folder.join(subfolder);
        fs::create_dir_all(&to)?;
        shell::run(Command::new("cp").arg(flags).args(paths).arg(to))
    };
    let library = std::env::var_os("OFFLOAD_TEST_LIBOMPTARGET")
        .map_or_else(|| root().join("target/dist/lib"), PathBuf::from);
    let mut names = fixtures::entries(&library)?;
    names.retain(|path| path.to_string_lossy().contains("/libomptarget.so."));
    copy_into("lib", "-P", &names)?;
    copy_into("libomp", "-L", &[fixtures::libomptarget::libomp()])?;
    let mut builds = fixtures::entries(&root().join("target/fixtures/libomptarget"))?;
    // That one needs clang when it runs.
    builds.retain(|path| !path.ends_with(fixtures::libomptarget::BITCODE_BUILD));
    copy_into("fixtures/libomptarget", "-r", &builds)?;
    let suite = programs.find(test::LIBOMPTARGET)?;
    copy_stripped(&suite.path, &folder.join("libomptarget"))?;
    write_script(&folder.join("run"), LIBOMPTARGET_RUNNER)
}

/// Each C library, with the behaviour program built against it.
fn pack_c_tests(folder: &Path) -> Result<()> {
    dist::run()?;
    fs::create_dir_all(folder)?;
    let dist = root().join("target/dist");
    let files = fs::read_dir(root().join("tests/suites/capi/c/behaviour"))?;
    let mut sources: Vec<PathBuf> = files.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
    sources.retain(|path| path.extension().is_some_and(|end| end == "c"));
    for release in &dist::RELEASES {
        let library = folder.join(release.soname());
        fs::copy(dist.join("lib").join(release.soname()), &library)?;
        let mut cc = Command::new("cc");
        cc.arg("-I").arg(dist.join(release.include).join("offload"));
        cc.arg("-o")
            .arg(folder.join(format!("behaviour-{}", release.llvm)));
        cc.args(&sources).arg(library);
        shell::run(cc.args(["-Wl,-rpath,$ORIGIN", "-lpthread", "-ldl"]))?;
    }
    write_script(&folder.join("run"), C_RUNNER)
}

fn write_script(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text)?;
    Ok(fs::set_permissions(
        path,
        fs::Permissions::from_mode(0o755),
    )?)
}
