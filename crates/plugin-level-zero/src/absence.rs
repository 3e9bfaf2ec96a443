//! Why a loader finds no GPU. Its own status is the same for every cause.

use plugin_core::backend::{Backend, Unavailable, UnavailableCause};
use plugin_core::support::denied_device_node;
use std::fs;
use std::path::Path;

/// Looks for Intel's render nodes in the file system at `root`. `finding` is what the loader said.
pub fn explain(root: &Path, finding: &str) -> Unavailable {
    let (cause, advice) = match intel_render_node(root) {
        None => (
            UnavailableCause::NoDevice,
            "the kernel lists no Intel GPU".to_owned(),
        ),
        Some(node) => match denied_device_node(root.join("dev/dri"), &node) {
            Some(path) => (
                UnavailableCause::NoPermission,
                format!(
                    "this user may not open {}; join the group `render`",
                    path.display()
                ),
            ),
            None => (
                UnavailableCause::NoDriver,
                format!(
                    "{node} is an Intel GPU; install a libze_intel_gpu.so.1 that supports it \
                     (package libze-intel-gpu1), and check ZE_AFFINITY_MASK"
                ),
            ),
        },
    };
    let details = format!("the Level Zero loader is installed, but {finding}: {advice}");
    Unavailable::new(Backend::LevelZero, cause, details)
}

fn intel_render_node(root: &Path) -> Option<String> {
    let is_intel = |node: &fs::DirEntry| {
        fs::read_to_string(node.path().join("device/vendor")).is_ok_and(|id| id.trim() == "0x8086")
    };
    (fs::read_dir(root.join("sys/class/drm")).ok()?.flatten())
        .filter(is_intel)
        .filter_map(|node| node.file_name().into_string().ok())
        .find(|name| name.starts_with("renderD"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_gpu_that_may_not_be_opened_calls_for_the_group() {
        const NOBODY: libc::uid_t = 65534;
        let root = tempfile::tempdir().unwrap();
        let device = root.path().join("sys/class/drm/renderD128/device");
        let node = root.path().join("dev/dri/renderD128");
        fs::create_dir_all(&device).unwrap();
        fs::create_dir_all(node.parent().unwrap()).unwrap();
        fs::write(device.join("vendor"), "0x8086\n").unwrap();
        fs::write(&node, "").unwrap();
        fs::set_permissions(&node, fs::Permissions::from_mode(0o444)).unwrap();
        let as_ordinary_user = || {
            // SAFETY: it concerns this thread alone. Root may open anything; for others it does nothing.
            unsafe { libc::setfsuid(NOBODY) };
            explain(root.path(), "it lists no GPU")
        };
        let reason = std::thread::scope(|scope| scope.spawn(as_ordinary_user).join().unwrap());
        assert_eq!(reason.cause, UnavailableCause::NoPermission);
        assert!(
            reason
                .details
                .contains("renderD128; join the group `render`"),
            "{reason}"
        );
    }

    #[test]
    fn only_an_intel_gpu_calls_for_intels_driver() {
        let cases = [
            ("0x1002\n", UnavailableCause::NoDevice, "no Intel GPU"),
            (
                "0x8086\n",
                UnavailableCause::NoDriver,
                "renderD128 is an Intel GPU",
            ),
        ];
        for (vendor, cause, words) in cases {
            let root = tempfile::tempdir().unwrap();
            let device = root.path().join("sys/class/drm/renderD128/device");
            fs::create_dir_all(&device).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
            let reason = explain(root.path(), "it lists no GPU");
            assert_eq!(reason.cause, cause);
            assert!(reason.details.contains(words), "{reason}");
        }
    }
}
