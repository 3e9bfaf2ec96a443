//! The variables through which an image that `offload-build` made gets its buffers for `printf` and `assert`.

use super::setup::Setup;
use crate::messages::{Assertions, Buffers, Messages, Output, PinnedWords};
use crate::process::number_from_environment;
use crate::program::{LoadedImage, Program};
use plugin_core::Result;
use std::sync::Arc;

/// Each name ends in the version of its buffer's layout.
const PRINTF: &str = "__offload_printf_1";
const ASSERT: &str = "__offload_assert_1";

const USUAL_RING_BYTES: u64 = 4 << 20;
const LEAST_RING_BYTES: u64 = 1 << 10;
const MOST_RING_BYTES: u64 = 1 << 30;

/// Gives `image` the buffers that it asks for. An image without messages needs no call of the driver.
pub(super) fn supply(image: &Arc<LoadedImage>) -> Result<()> {
    let has = |name: &str| image.source.metadata.global(name).is_some();
    let (prints, asserts) = (has(PRINTF), has(ASSERT));
    if !prints && !asserts {
        return Ok(());
    }
    let program = Program::of_image(image);
    let setup = Setup::new(&program)?;
    let device = program.device();
    let is_native = image.source.translated.is_none();
    let mut buffers = Buffers {
        uses_c_library: prints && is_native && image.device.driver().abilities.is_host,
        ..Buffers::default()
    };
    if prints && !buffers.uses_c_library {
        let bytes = number_from_environment(Output::SIZE_VARIABLE).unwrap_or(USUAL_RING_BYTES);
        let bytes = bytes.clamp(LEAST_RING_BYTES, MOST_RING_BYTES);
        let ring_words = bytes.next_power_of_two() / 8;
        let words = PinnedWords::new(device, Output::words(ring_words as usize))?;
        let value: [u64; 2] = [words.address() as u64, ring_words];
        setup.write(PRINTF, bytemuck::bytes_of(&value))?;
        buffers.output = Some(Output::new(words));
    }
    if asserts {
        let words = PinnedWords::new(device, Assertions::WORDS)?;
        setup.write(ASSERT, &(words.address() as u64).to_le_bytes())?;
        buffers.assertions = Some(Assertions::new(words));
    }
    _ = image.messages.set(Messages::new(device.label(), buffers));
    Ok(())
}
