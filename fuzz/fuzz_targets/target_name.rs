#![no_main]

libfuzzer_sys::fuzz_target!(|name: &str| offload_fuzz::target_name(name));
