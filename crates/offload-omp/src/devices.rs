//! The devices' numbers.

use crate::device::Device;
use plugin_core::Result;

pub fn count() -> usize {
    0
}

pub fn resolve(_number: i64) -> Result<Option<&'static Device>> {
    Ok(None)
}

pub fn for_construct(number: i64) -> Result<Option<&'static Device>> {
    resolve(number)
}
