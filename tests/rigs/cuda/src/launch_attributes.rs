//! Cooperative launches and cluster sizes.

use crate::control::misuse;
use crate::objects::Handle;
use crate::status::{COOPERATIVE_LAUNCH_TOO_LARGE, INVALID_CLUSTER_SIZE, INVALID_VALUE, Result};

const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    which: u32,
    _padding: u32,
    value: [u32; 3],
    _rest_of_value: [u32; 13],
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct Config {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    list: *const Attribute,
    count: u32,
}

impl Config {
    /// # Safety
    /// The list is as long as stated.
    pub unsafe fn attributes(&self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        for index in 0..self.count as usize {
            // SAFETY: as the caller promises.
            let attribute = unsafe { &*self.list.add(index) };
            attributes.set(attribute.which, attribute.value)?;
        }
        Ok(attributes)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub is_cooperative: bool,
    cluster_size: Option<[u32; 3]>,
}

impl Attributes {
    pub fn set(&mut self, which: u32, value: [u32; 3]) -> Result {
        match which {
            COOPERATIVE => self.is_cooperative = value[0] != 0,
            CLUSTER_DIMENSION if !value.contains(&0) => self.cluster_size = Some(value),
            _ => {
                return Err(misuse(
                    INVALID_VALUE,
                    format!("attribute {which} cannot be {value:?}"),
                ));
            }
        }
        Ok(())
    }

    pub fn cluster_groups(&self) -> u32 {
        self.cluster_size
            .into_iter()
            .flatten()
            .fold(1, u32::saturating_mul)
    }

    /// Checks a grid of `groups`, where the kernel states a cluster's `required_width` or 0, and the
    /// GPU holds `at_once` groups.
    pub fn check(&self, groups: [u32; 3], required_width: u32, at_once: u32) -> Result {
        let required = [required_width.max(1), 1, 1];
        let size = self.cluster_size.unwrap_or(required);
        let divides = (0..3).all(|axis| groups[axis].is_multiple_of(size[axis]));
        if !divides || required_width > 0 && size != required {
            return Err(INVALID_CLUSTER_SIZE);
        }
        match self.is_cooperative && groups.into_iter().fold(1, u32::saturating_mul) > at_once {
            true => Err(COOPERATIVE_LAUNCH_TOO_LARGE),
            false => Ok(()),
        }
    }
}
