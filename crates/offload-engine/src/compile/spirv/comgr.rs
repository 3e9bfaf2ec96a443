//! ROCm's compiler library, which makes a code object of LLVM IR. It is large, so it is opened only to compile.

use super::comgr_api::{self as api, Functions, Status};
use crate::compile::programs::Installed;
use crate::process::text_from_environment;
use offload_image::Target;
use offload_support::{call, text};
use plugin_core::backend::Backend;
use plugin_core::support::DriverLibrary;
use plugin_core::{Result, error};
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const NAMES: [&str; 3] = ["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"];
/// Every release of ROCm that we support loads version 5.
const OPTIONS: [&CStr; 2] = [c"-O3", c"-mcode-object-version=5"];

/// The library's file.
pub(super) struct Comgr(Installed);

impl Comgr {
    /// The one that `OFFLOAD_COMGR` names, or else that of the ROCm in use.
    pub(super) fn find() -> Option<Self> {
        if let Some(path) = text_from_environment("OFFLOAD_COMGR") {
            return Installed::at(std::path::absolute(path).ok()?).map(Self);
        }
        let loaded = loaded_libraries();
        let called = |start: &'static str| {
            let is_meant = move |name: &OsStr| name.as_bytes().starts_with(start.as_bytes());
            (loaded.iter()).filter(move |path| path.file_name().is_some_and(is_meant))
        };
        let searched = text_from_environment("LD_LIBRARY_PATH");
        let folders = (called("libhsa-runtime64").filter_map(|path| path.parent().map(Into::into)))
            .chain(text_from_environment("ROCM_PATH").map(|path| Path::new(&path).join("lib")))
            .chain(searched.iter().flat_map(std::env::split_paths))
            .chain(["/opt/rocm/lib".into()])
            .filter(|folder: &PathBuf| folder.is_absolute());
        // If HIP has loaded one, a second would bring a second LLVM into the process.
        let mut paths = (called("libamd_comgr").cloned())
            .chain(folders.flat_map(|folder| NAMES.map(|name| folder.join(name))));
        paths.find_map(Installed::at).map(Self)
    }

    pub(super) fn version(self) -> String {
        self.0.version()
    }

    /// Loads the library, or says why that fails.
    pub(super) fn open(self) -> Result<Opened, String> {
        let path = self.0.path;
        // SAFETY: it is AMD's library, or one that the user has named as such.
        let library = unsafe { DriverLibrary::open(Backend::Amdgpu, &[&path], "") };
        let library = library.map_err(|it| it.details.trim_end_matches("; ").to_owned())?;
        // SAFETY: the declarations are those of its header, and it is never unmapped.
        let functions = unsafe { Functions::find(|name| library.symbol(name)) };
        let functions = functions.map_err(|name| format!("{path:?} lacks {name}"))?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid.
        unsafe { (functions.amd_comgr_get_version)(&mut major, &mut minor) };
        let actions = api::actions(major)
            .ok_or_else(|| format!("{path:?} is version {major}.{minor}, and not 2 or 3"))?;
        Ok(Opened { functions, actions })
    }
}

/// The paths of the shared libraries in this process.
fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, whose name is a C string, and our own pointer.
        let (name, paths) = unsafe {
            let paths = &mut *paths.cast::<Vec<PathBuf>>();
            (CStr::from_ptr((*info).dlpi_name), paths)
        };
        paths.push(OsStr::from_bytes(name.to_bytes()).into());
        0
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    // SAFETY: `add` is called only until this returns.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}

pub(super) struct Opened {
    functions: Functions,
    actions: [u32; 2],
}

impl Deref for Opened {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

/// An object of the library, with the function that frees it.
struct Owned(u64, unsafe extern "C" fn(u64) -> Status);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: nothing else frees the object.
        unsafe { self.1(self.0) };
    }
}

impl Owned {
    /// # Safety
    /// If `create` succeeds it has stored a handle, which `free` frees.
    unsafe fn new(
        create: impl FnOnce(*mut u64) -> Result<()>,
        free: unsafe extern "C" fn(u64) -> Status,
    ) -> Result<Self> {
        let mut handle: u64 = 0;
        create(&mut handle)?;
        Ok(Self(handle, free))
    }
}

impl Opened {
    fn check(&self, name: &str, status: Status) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(error!(BuildFailed, "{name} failed with status {status}")),
        }
    }

    /// Compiles for the processor of `target`, with its settings of xnack and sramecc.
    pub(super) fn compile(&self, text: &str, target: &Target) -> Result<Vec<u8>> {
        let isa = CString::new(format!("amdgcn-amd-amdhsa--{target}")).unwrap_or_default();
        let [generate, link] = self.actions;
        let input = self.data_set()?;
        // SAFETY: every handle is live, and comgr copies the text and its name. It takes text for bitcode.
        unsafe {
            let create = |data| call!(self, amd_comgr_create_data(api::DATA_KIND_BC, data));
            let data = Owned::new(create, self.amd_comgr_release_data)?;
            call!(self, amd_comgr_set_data(data.0, text.len(), text.as_ptr()))?;
            call!(
                self,
                amd_comgr_set_data_name(data.0, c"kernels.bc".as_ptr())
            )?;
            call!(self, amd_comgr_data_set_add(input.0, data.0))?;
        }
        let object = self.run(generate, &isa, &OPTIONS, &input)?;
        let linked = self.run(link, &isa, &[], &object)?;
        self.first_of(&linked, api::DATA_KIND_EXECUTABLE)
    }

    fn data_set(&self) -> Result<Owned> {
        // SAFETY: these two functions make and free a data set.
        unsafe {
            let create = |set| call!(self, amd_comgr_create_data_set(set));
            Owned::new(create, self.amd_comgr_destroy_data_set)
        }
    }

    /// Runs one action, and returns the set of its results.
    fn run(&self, action: u32, isa: &CStr, options: &[&CStr], input: &Owned) -> Result<Owned> {
        let result = self.data_set()?;
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: every handle is live, and comgr copies the strings.
        let done = unsafe {
            let create = |info| call!(self, amd_comgr_create_action_info(info));
            let info = Owned::new(create, self.amd_comgr_destroy_action_info)?;
            call!(
                self,
                amd_comgr_action_info_set_isa_name(info.0, isa.as_ptr())
            )
            .map_err(|_| {
                error!(
                    Unsupported,
                    "comgr does not know {isa:?}; install a newer ROCm"
                )
            })?;
            let (list, count) = (options.as_ptr(), options.len());
            call!(
                self,
                amd_comgr_action_info_set_option_list(info.0, list, count)
            )?;
            call!(self, amd_comgr_action_info_set_logging(info.0, true))?;
            call!(self, amd_comgr_do_action(action, info.0, input.0, result.0))
        };
        if let Err(error) = done {
            let log = self.first_of(&result, api::DATA_KIND_LOG);
            let log = text::from_driver(&log.unwrap_or_default());
            return Err(error!(BuildFailed, "{error}:\n{log}"));
        }
        Ok(result)
    }

    /// The bytes of the first data of `kind` in `set`.
    fn first_of(&self, set: &Owned, kind: u32) -> Result<Vec<u8>> {
        let mut size: usize = 0;
        // SAFETY: the set is live, a null pointer asks for the size, and the buffer has that size.
        unsafe {
            let get = |data| call!(self, amd_comgr_action_data_get_data(set.0, kind, 0, data));
            let data = Owned::new(get, self.amd_comgr_release_data)?;
            call!(
                self,
                amd_comgr_get_data(data.0, &mut size, std::ptr::null_mut())
            )?;
            let mut bytes: Vec<u8> = vec![0; size];
            call!(
                self,
                amd_comgr_get_data(data.0, &mut size, bytes.as_mut_ptr())
            )?;
            Ok(bytes)
        }
    }
}
