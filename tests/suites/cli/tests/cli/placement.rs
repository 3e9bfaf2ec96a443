//! Where devices are plugged in, and which one a rank gets.

use crate::shell::{OFFLOAD, Shell};
use offload::Device;
use serde_json::{Value, json};

#[test]
fn devices_gives_the_pci_address_and_numa_node() {
    let shell = Shell::with(&[]);
    let (listing, table) = (shell.json(0, "devices"), shell.text("devices"));
    for ((index, device), line) in Device::all().iter().enumerate().zip(table.lines().skip(1)) {
        let (info, listed) = (device.info(), &listing["devices"][index]);
        let address = info.pci_address.map(|address| address.to_string());
        assert_eq!(listed.get("pci_address"), Some(&json!(address)));
        assert_eq!(listed.get("numa_node"), Some(&json!(info.numa_node)));

        let node = info.numa_node.map(|node| node.to_string());
        let last_cells = [Some(info.driver_version.clone()), address, node];
        let expected = Vec::from_iter(last_cells.into_iter().flatten()).join(" ");
        let words = Vec::from_iter(line.split_whitespace()).join(" ");
        assert!(words.ends_with(&expected), "{expected:?} in {table}");
    }
}

#[test]
fn run_takes_the_device_of_its_rank() {
    let shell = Shell::with(&["conformance.offload"]);
    let all = Device::all();
    let shared = Vec::from_iter(all.iter().filter(|it| it.backend() == all[0].backend()));
    for rank in 0..3 {
        let mut run = shell.command(
            OFFLOAD,
            "run conformance.offload empty --device rank --json",
        );
        let output = run.env("LOCAL_RANK", rank.to_string()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["device"], shared[rank % shared.len()].to_string());
    }
}
