//! Builds `shim.c` over the real driver, and makes the back end load it.

use libloading::Library;
use offload::AmdgpuDriver;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

const HIP_NAMES: [&str; 2] = ["libamdhip64.so.7", "libamdhip64.so.6"];

/// Words in the names of functions, by their role in `shim.c`. The first match counts.
const ROLES: [(&str, &[&str]); 4] = [
    ("PLAIN", &["freeze"]),
    (
        "NO_STATUS",
        &[
            "_load_sc",
            "_store_",
            "_wait_",
            "_index_",
            "status_string",
            "GetErrorName",
            "GetLastError",
        ],
    ),
    (
        "FREES",
        &[
            "destroy",
            "free",
            "unlock",
            "shut_down",
            "Destroy",
            "Free",
            "Unregister",
            "Unload",
        ],
    ),
    (
        "MAKES",
        &[
            "create", "allocate", "lock_to", "hsa_init", "Create", "Malloc", "Register", "LoadData",
        ],
    ),
];

pub fn rocm_folder() -> PathBuf {
    env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from)
}

/// HIP's library, as another library of the process would call it.
pub fn open_hip() -> Library {
    // SAFETY: the library of these names is HIP's.
    let open = |name: &&str| unsafe { Library::new(rocm_folder().join("lib").join(name)) }.ok();
    HIP_NAMES.iter().find_map(open).unwrap()
}

pub fn role(function: &str) -> &'static str {
    let matches = |(_, words): &&(&str, &[&str])| words.iter().any(|word| function.contains(word));
    ROLES.iter().find(matches).map_or("PLAIN", |(role, _)| role)
}

pub struct Shim {
    pub functions: Vec<String>,
    library: Library,
    _folder: TempDir,
}

impl Shim {
    /// Forwards all of the driver's functions but `missing`.
    pub fn install(driver: AmdgpuDriver, missing: &str) -> Self {
        let (names, prefix): (&[&str], &str) = match driver {
            AmdgpuDriver::Hip => (&HIP_NAMES, "hip"),
            _ => (&["libhsa-runtime64.so.1"], "hsa_"),
        };
        let libraries = rocm_folder().join("lib");
        let name = names
            .iter()
            .find(|name| libraries.join(name).exists())
            .unwrap();
        let real = libraries.join(name);
        let symbols = Command::new("llvm-nm-22")
            .args(["-Dj", "--defined-only"])
            .arg(&real)
            .output()
            .unwrap();
        let mut functions: Vec<String> = String::from_utf8_lossy(&symbols.stdout)
            .lines()
            .filter_map(|symbol| symbol.split('@').next())
            .filter(|name| name.starts_with(prefix) && !name.contains('.') && *name != missing)
            .map(String::from)
            .collect();
        functions.dedup();

        let folder = tempfile::tempdir().unwrap();
        let list = functions
            .iter()
            .map(|name| format!("FUNCTION({name}, {})\n", role(name)));
        fs::write(folder.path().join("functions.h"), list.collect::<String>()).unwrap();
        fs::write(folder.path().join("shim.c"), include_str!("shim.c")).unwrap();
        let path = folder.path().join(name);
        let mut clang = Command::new("clang-22");
        clang
            .current_dir(&folder)
            .args(["-shared", "-fPIC", "shim.c", "-o"])
            .arg(&path)
            .arg(format!("-DREAL_LIBRARY={real:?}"))
            // The back end takes the first loaded library of this name, whatever ROCM_PATH says.
            .arg(format!("-Wl,-soname,{name}"));
        assert!(clang.status().unwrap().success());
        // SAFETY: the shim's constructor only opens the driver.
        let library = unsafe { Library::new(&path).unwrap() };
        Self {
            functions,
            library,
            _folder: folder,
        }
    }

    fn call(&self, name: &str, [first, second, third]: [usize; 3]) -> usize {
        type Control = unsafe extern "C" fn(usize, usize, usize) -> usize;
        // SAFETY: the shim's controls take up to three integers, and ignore the rest.
        unsafe { self.library.get::<Control>(name).unwrap()(first, second, third) }
    }

    fn index(&self, function: &str) -> usize {
        self.functions
            .iter()
            .position(|name| name == function)
            .unwrap()
    }

    /// Counts calls from 0 again, and fails that of `function` with the number `call`, from 1.
    pub fn fail(&self, function: &str, call: usize, status: usize) {
        self.call("shim_fail", [self.index(function), call, status]);
    }

    pub fn fail_nothing(&self) {
        self.call("shim_fail", [0; 3]);
    }

    pub fn calls(&self, function: &str) -> usize {
        self.call("shim_calls", [self.index(function), 0, 0])
    }

    /// From now on each call of `function` takes a millisecond longer.
    pub fn slow_down(&self, function: &str) {
        self.call("shim_slow_down", [self.index(function), 0, 0]);
    }

    /// The driver's objects that were made and not freed.
    pub fn live(&self) -> isize {
        self.call("shim_live", [0; 3]) as isize
    }

    /// From now on ROCr knows only the attributes of ROCm 5.4.
    pub fn act_old(&self) {
        self.call("shim_act_old", [0; 3]);
    }
}
