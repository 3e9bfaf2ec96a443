//! The example's checked-in images.

use offload_conformance::{fixture, fixture_path};

#[test]
fn the_checked_in_images_are_what_their_source_compiles_to() {
    const PATH: &str = "crates/offload/examples/saxpy/saxpy.offload";
    let checked_in = include_bytes!("../../../../crates/offload/examples/saxpy/saxpy.offload");
    assert!(
        fixture("example.offload") == checked_in,
        "the source, the header or the compiler has changed; copy {} to {PATH}",
        fixture_path("example.offload").display()
    );
}
