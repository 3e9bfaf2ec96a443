#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| offload_fuzz::image(offload_image::Format::Ptx, bytes));
