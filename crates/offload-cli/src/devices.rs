//! `offload devices`.

use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::terminal::Stdout;
use crate::text;
use anyhow::Result;
use offload::{Device, Runtime, Unavailable};
use serde_json::{Value, json};
use std::io::Write;

pub fn run(out: &mut Stdout) -> Result<()> {
    let (devices, unavailable) = (Device::all(), Runtime::shared().unavailable());
    if out.wants_json {
        out.json(&json!({
            "devices": Value::from_iter(devices.iter().map(device_json)),
            "unavailable": Value::from_iter(unavailable.iter().map(unavailable_json)),
        }))?;
    }
    if !out.wants_text {
        return Ok(());
    }
    let mut present = Table::new([
        ("DEVICE", Left),
        ("TARGET", Left),
        ("NAME", Left),
        ("UNITS", Right),
        ("MEMORY", Right),
        ("DRIVER", Left),
        ("PCI", Left),
        ("NUMA", Right),
    ]);
    for device in &devices {
        let info = device.info();
        present.row([
            &device.to_string(),
            &info.target.to_string(),
            &info.name,
            &info.compute_units.to_string(),
            &text::size(info.memory_bytes),
            &info.driver_version,
            &info
                .pci_address
                .map_or_else(String::new, |it| it.to_string()),
            &info.numa_node.map_or_else(String::new, |it| it.to_string()),
        ]);
    }
    present.write(out, "")?;
    write_unavailable(out, &unavailable)
}

pub fn write_unavailable(out: &mut Stdout, unavailable: &[Unavailable]) -> Result<()> {
    let mut table = Table::new([("UNAVAILABLE", Left), ("REASON", Left)]);
    for why in unavailable {
        let mut backend = why.backend.name();
        for line in why.to_string().replace("; ", "\n").lines() {
            table.row([std::mem::take(&mut backend), line]);
        }
    }
    if !unavailable.is_empty() {
        writeln!(out)?;
    }
    Ok(table.write(out, "")?)
}

pub fn unavailable_json(why: &Unavailable) -> Value {
    json!({
        "backend": why.backend.name(),
        "cause": why.cause.to_string(),
        "reason": why.to_string(),
    })
}

fn device_json(device: &Device) -> Value {
    let (info, limits) = (device.info(), &device.info().limits);
    json!({
        "selector": device.to_string(),
        "backend": device.backend().name(),
        "index": device.index(),
        "name": info.name,
        "target": info.target.to_string(),
        "vendor": info.vendor,
        "uid": info.uid,
        "driver_version": info.driver_version,
        "pci_address": info.pci_address.map(|address| address.to_string()),
        "numa_node": info.numa_node,
        "memory_bytes": info.memory_bytes,
        "compute_units": info.compute_units,
        "warp_size": info.warp_size,
        "fp64": info.has_fp64,
        "max_groups": limits.groups,
        "max_group_size": limits.group_size,
        "max_group_items": limits.group_items,
        "max_shared_bytes": limits.shared_bytes,
    })
}
