//! What clang must be told to turn a source into IR.
//!
//! C is compiled for the target itself, and OpenCL C for SPIR-V. The other languages are compiled in clang's CUDA mode, which has
//! generic pointers on every target, takes the host's C++ headers, and leaves host code out.

use crate::Language;
use crate::machine::Machine;
use std::env;
use std::ffi::OsString;
use std::path::Path;

/// The version of PTX whose builtins a source may use. The image gets the oldest that serves.
const NEWEST_PTX: &str = "--cuda-feature=+ptx90";

/// Without these, clang chooses atomic instructions that many AMD GPUs drop on pinned and managed memory.
const ATOMICS_ON_ANY_MEMORY: &str = "-fatomic-fine-grained-memory -fatomic-remote-memory";

/// The optional parts of OpenCL C that clang declares and defines macros for. Images and pipes are among them,
/// so that a kernel that uses them gets an error that names the feature.
const OPENCL_EXTENSIONS: &str = "cl_khr_fp64 cl_khr_fp16 cl_khr_byte_addressable_store \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics \
    cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics \
    cl_khr_subgroups cl_clang_storage_class_specifiers __opencl_c_fp64 __opencl_c_subgroups \
    __opencl_c_generic_address_space __opencl_c_program_scope_global_variables \
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device \
    __opencl_c_atomic_scope_all_devices __opencl_c_int64 __opencl_c_work_group_collective_functions \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_intel_required_subgroup_size cl_ext_float_atomics __opencl_c_ext_fp32_global_atomic_add \
    __opencl_c_ext_fp32_local_atomic_add __opencl_c_ext_fp64_global_atomic_add \
    __opencl_c_ext_fp64_local_atomic_add __opencl_c_images __opencl_c_read_write_images \
    __opencl_c_3d_image_writes cl_khr_3d_image_writes __opencl_c_pipes";

/// The flags that come before the user's. Our headers are in `headers`.
pub(crate) fn flags(language: Language, machine: &Machine, headers: &Path) -> Vec<OsString> {
    let (flags, folders) = match language {
        Language::OpenCl => (for_opencl(machine), Vec::new()),
        _ => with_our_headers(language, machine),
    };
    let flags = flags
        .iter()
        .flat_map(|flags| flags.split(' '))
        .map(OsString::from);
    let folders = folders
        .iter()
        .flat_map(|folder| ["-isystem".into(), headers.join(folder).into()]);
    // An assertion keeps its file's name in the image, which should not depend on where it was built.
    let homes = [Ok(headers.to_owned()), env::current_dir()];
    let maps = homes
        .into_iter()
        .flatten()
        .filter_map(|home| relative_names(&home));
    flags.chain(folders).chain(maps).collect()
}

/// The flags for OpenCL C, which has its own built-in functions and needs none of our headers.
fn for_opencl(machine: &Machine) -> Vec<String> {
    let extensions = OPENCL_EXTENSIONS.replace(' ', ",+");
    let own = format!(
        "-cl-std=CL1.2 -D__OPENCL_VERSION__=300 -U__IMAGE_SUPPORT__ -fno-discard-value-names \
         -Xclang -cl-ext=-all,+{extensions}"
    );
    [machine.flags(), vec![own]].concat()
}

/// The flags for any other language, and the folders of our headers that it searches.
fn with_our_headers(language: Language, machine: &Machine) -> (Vec<String>, Vec<&'static str>) {
    let mut flags = vec![
        "-DOFFLOAD_BUILD_ -fno-math-errno -fno-builtin-printf -fno-discard-value-names".to_owned(),
    ];
    // Without this, glibc's headers define `putchar` and others through variables that only the host has.
    flags.push("-D__NO_INLINE__".into());
    // C's full rules for complex numbers call functions of the compiler's library, which no GPU has.
    flags.extend(
        (language != Language::C || !machine.is_host())
            .then(|| "-fcomplex-arithmetic=improved".into()),
    );
    flags.extend(matches!(machine, Machine::Amd(_)).then(|| ATOMICS_ON_ANY_MEMORY.into()));
    let mut folders: Vec<&str> = vec![""];
    if language == Language::C {
        flags.extend(machine.flags());
        flags.push("-std=gnu23 -ffreestanding".into());
        match machine {
            Machine::Nvidia(_) => flags.push(NEWEST_PTX.into()),
            // Without the first flag, the optimiser may copy a function's barrier into divergent branches.
            // The others make a plain pointer generic, as it is on the other GPUs.
            Machine::Spirv => {
                flags.push("-fconvergent-functions -Xclang -fcuda-is-device -U__CUDA_ARCH__".into())
            }
            _ => {}
        }
        folders.extend((!machine.is_host()).then_some("offload/libc"));
    } else {
        flags.push(cuda_mode(machine));
        flags.push("--offload-device-only -nogpuinc -nogpulib -fuse-cuid=none -Wno-unknown-cuda-version -include offload/cxx.h".into());
        if language == Language::Cpp {
            flags.push("-std=gnu++20 -DOFFLOAD_CPP_".into());
        } else {
            flags.push("-std=gnu++17 -include cuda_runtime.h".into());
            flags.extend((language == Language::Hip).then(|| "-DOFFLOAD_HIP_".into()));
            folders.push("offload/cuda");
        }
    }
    (flags, folders)
}

/// The flag that makes `__FILE__` relative to `folder`. Clang would end the folder's name at a `=`.
fn relative_names(folder: &Path) -> Option<OsString> {
    let folder = folder.to_str().filter(|name| !name.contains('='))?;
    Some(format!("-fmacro-prefix-map={folder}/=").into())
}

/// The name of the language for clang's `-x`.
pub(crate) fn dialect(language: Language, machine: &Machine) -> &'static str {
    match (language, machine) {
        (Language::C, _) => "c",
        (Language::OpenCl, _) => "cl",
        (_, Machine::Nvidia(_) | Machine::Cpu(_)) => "cuda",
        (_, Machine::Amd(_) | Machine::Spirv) => "hip",
    }
}

fn cuda_mode(machine: &Machine) -> String {
    match machine {
        Machine::Nvidia(sm) => format!("--offload-arch={sm} {NEWEST_PTX}"),
        Machine::Amd(id) => format!(
            "--offload-arch={id} --no-gpu-bundle-output {}",
            Machine::code_object_flag(id)
        ),
        Machine::Spirv => "--offload=spirv64 --no-gpu-bundle-output".into(),
        // `passes::cpu_target` moves the IR to the CPU.
        Machine::Cpu(_) => format!("--offload-arch=sm_70 {NEWEST_PTX} -U__NVPTX__ -DOFFLOAD_CPU"),
    }
}
