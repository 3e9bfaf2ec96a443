//! The cache of compiled code. The CPU's compiler is a script that counts its runs.

use crate::shell::{OFFLOAD, Shell};
use crate::spirv::{assert_saxpy, saxpy_command, with_saxpy};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

const COMPILER: &str = "#!/bin/sh\necho >> \"$0.runs\"\nexec cc \"$@\"\n";

struct User(Shell);

impl User {
    fn new() -> Self {
        let user = Self(with_saxpy());
        user.0.write("compiler", COMPILER);
        user.0.write("compiler.runs", "");
        user.set_mode("compiler", 0o755);
        user
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.path(name), Permissions::from_mode(mode)).unwrap();
    }

    fn command(&self, file: &str) -> Command {
        let mut command = saxpy_command(&self.0, file, "cpu");
        command.env("OFFLOAD_CC", self.0.path("compiler"));
        command.env("OFFLOAD_CACHE_DIR", self.0.path("cache"));
        command
    }

    /// Runs `command`, checks its result, and tells whether it ran the compiler.
    #[track_caller]
    fn compiles_in(&self, command: &mut Command) -> bool {
        let before = self.0.read("compiler.runs");
        assert_saxpy(&self.0, command);
        self.0.read("compiler.runs") != before
    }

    #[track_caller]
    fn compiles(&self, file: &str) -> bool {
        self.compiles_in(&mut self.command(file))
    }

    /// Writes a module that differs from `saxpy.spv` in the number of the tool that made it.
    fn write_variant(&self, name: &str, number: u8) {
        let mut module = self.0.read("saxpy.spv");
        module[8] = number;
        self.0.write(name, module);
    }

    fn entries(&self) -> Vec<PathBuf> {
        let names = self.0.list("cache").into_iter();
        names.map(|name| self.0.path("cache").join(name)).collect()
    }
}

#[test]
fn code_is_compiled_once_for_each_module_and_compiler() {
    let user = User::new();
    assert!(user.compiles("saxpy.spv"));
    assert!(!user.compiles("saxpy.spv"));
    user.0.text("pack saxpy.spv -o packed");
    assert!(!user.compiles("packed"));
    user.write_variant("other.spv", 201);
    assert!(user.compiles("other.spv"));
    user.0.write("compiler", format!("{COMPILER}# updated\n"));
    assert!(user.compiles("saxpy.spv"));
    assert!(!user.compiles("saxpy.spv"));
    assert!(user.compiles_in(user.command("saxpy.spv").env("OFFLOAD_CACHE", "0")));
    assert_eq!(user.entries().len(), 3);
}

#[test]
fn it_is_in_the_users_cache_folder_and_private() {
    let user = User::new();
    for (xdg, folder) in [
        (user.0.path("xdg"), "xdg/offload"),
        ("relative".into(), "home/.cache/offload"),
    ] {
        let mut command = user.command("saxpy.spv");
        command.env_remove("OFFLOAD_CACHE_DIR");
        command.env("HOME", user.0.path("home"));
        assert!(user.compiles_in(command.env("XDG_CACHE_HOME", xdg)));
        let mode = |path: PathBuf| fs::metadata(path).unwrap().mode() & 0o777;
        let [entry] = &user.0.list(folder)[..] else {
            panic!("{folder} does not have one entry");
        };
        assert_eq!(mode(user.0.path(folder)), 0o700);
        assert_eq!(mode(user.0.path(folder).join(entry)), 0o600);
    }
}

#[test]
fn what_others_may_write_is_not_used() {
    let user = User::new();
    assert!(user.compiles("saxpy.spv"));
    let entry = &user.entries()[0];
    fs::set_permissions(entry, Permissions::from_mode(0o602)).unwrap();
    assert!(user.compiles("saxpy.spv"));
    assert!(!user.compiles("saxpy.spv"));

    user.set_mode("cache", 0o770);
    assert!(user.compiles("saxpy.spv"));
    fs::remove_file(entry).unwrap();
    assert!(user.compiles("saxpy.spv"));
    assert!(user.entries().is_empty());

    user.set_mode("cache", 0o700);
    assert!(user.compiles("saxpy.spv"));
    // Only root can give a folder away.
    if std::os::unix::fs::chown(user.0.path("cache"), Some(65_533), None).is_ok() {
        assert!(user.compiles("saxpy.spv"));
    }
}

#[test]
fn a_damaged_entry_is_replaced() {
    let user = User::new();
    user.write_variant("other.spv", 201);
    assert!(user.compiles("other.spv"));
    let others = user.0.path("others");
    fs::rename(&user.entries()[0], &others).unwrap();
    assert!(user.compiles("saxpy.spv"));
    let entry = &user.entries()[0];
    let intact = fs::read(entry).unwrap();
    let mut flipped = intact.clone();
    flipped[intact.len() - 3000] ^= 1;
    let damages: [&dyn Fn(); 6] = [
        &|| fs::write(entry, "").unwrap(),
        &|| fs::write(entry, &intact[..intact.len() - 1]).unwrap(),
        &|| fs::write(entry, &flipped).unwrap(),
        &|| _ = fs::copy(&others, entry).unwrap(),
        &|| symlink(&others, entry).unwrap(),
        &|| {
            assert!(
                Command::new("mkfifo")
                    .arg(entry)
                    .status()
                    .unwrap()
                    .success()
            )
        },
    ];
    for (index, damage) in damages.iter().enumerate() {
        fs::remove_file(entry).unwrap();
        damage();
        assert!(user.compiles("saxpy.spv"), "damage {index}");
        assert!(!user.compiles("saxpy.spv"), "damage {index}");
    }
}

#[test]
fn a_folder_that_cannot_be_written_only_costs_time() {
    let user = User::new();
    // Permissions do not stop root, but these two do.
    for folder in [user.0.path("saxpy.spv/cache"), "/proc/self".into()] {
        let mut command = user.command("saxpy.spv");
        assert!(user.compiles_in(command.env("OFFLOAD_CACHE_DIR", folder)));
    }
    assert!(user.compiles("saxpy.spv"));
    user.set_mode("cache", 0o500);
    assert!(!user.compiles("saxpy.spv"));
    user.set_mode("cache", 0o700);
}

#[test]
fn the_entry_that_was_used_longest_ago_makes_room() {
    let user = User::new();
    let names = ["a.spv", "b.spv", "c.spv"];
    (names.iter().zip(201..)).for_each(|(name, number)| user.write_variant(name, number));
    let make_older = |hours: u64| {
        let time = SystemTime::now() - Duration::from_secs(3600 * hours);
        let set = |entry| File::open(entry).unwrap().set_modified(time).unwrap();
        user.entries().into_iter().for_each(set);
    };
    assert!(user.compiles("a.spv") && user.compiles("b.spv"));
    let bytes = fs::metadata(&user.entries()[0]).unwrap().len();
    user.0.write("cache/notes", vec![0; 3 * bytes as usize]);
    make_older(2);
    assert!(!user.compiles("a.spv"));
    let limit = (bytes * 5 / 2).to_string();
    assert!(user.compiles_in(user.command("c.spv").env("OFFLOAD_CACHE_BYTES", limit)));
    assert_eq!(user.entries().len(), 3, "two entries and the notes");
    assert_eq!(names.map(|name| user.compiles(name)), [false, true, false]);
}

#[test]
fn many_processes_fill_it_at_once() {
    let user = User::new();
    let start = |index: usize| {
        let arguments = format!("run -d cpu saxpy.spv saxpy 2 x.npy inout:y.npy:z{index}.npy 4");
        let mut command = user.0.command(OFFLOAD, &arguments);
        command.env("OFFLOAD_CACHE_DIR", user.0.path("cache"));
        command.env("OFFLOAD_CC", user.0.path("compiler"));
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    let children: Vec<Child> = (0..8).map(start).collect();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert!(!user.compiles("saxpy.spv"));
    assert_eq!(user.entries().len(), 1);
    (0..8)
        .for_each(|index| assert_eq!(user.0.read(&format!("z{index}.npy")), user.0.read("z.npy")));
}
