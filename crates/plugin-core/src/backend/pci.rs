//! Where a device is plugged in.

use crate::{Error, error};
use std::fmt;
use std::str::FromStr;

/// A device's place on the PCI bus. It prints and parses as `lspci -D` writes it: `0000:3b:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct PciAddress {
    /// The domain, which is also called the segment.
    pub domain: u32,
    /// The bus within the domain.
    pub bus: u8,
    /// The slot on the bus.
    pub device: u8,
    /// The function of that slot.
    pub function: u8,
}

impl PciAddress {
    /// The address with these parts.
    pub fn new(domain: u32, bus: u8, device: u8, function: u8) -> Self {
        Self {
            domain,
            bus,
            device,
            function,
        }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            domain,
            bus,
            device,
            function,
        } = self;
        f.pad(&format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }
}

impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (domain, rest) = text.trim().split_once(':')?;
            let (bus, rest) = rest.split_once(':')?;
            let (device, function) = rest.split_once('.')?;
            let byte = |digits: &str| u8::from_str_radix(digits, 16).ok();
            let domain = u32::from_str_radix(domain, 16).ok()?;
            Some(Self::new(
                domain,
                byte(bus)?,
                byte(device)?,
                byte(function)?,
            ))
        };
        parse().ok_or_else(|| {
            error!(
                InvalidArgument,
                "{text:?} is no PCI address; expected one like 0000:3b:00.0"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::PciAddress;

    #[test]
    fn an_address_prints_as_linux_names_it_however_a_driver_wrote_it() {
        let printed = |text: &str| Some(text.parse::<PciAddress>().ok()?.to_string());
        assert_eq!(printed("00000000:3B:00.0").unwrap(), "0000:3b:00.0");
        assert_eq!(printed("10001:0:1f.7").unwrap(), "10001:00:1f.7");
        assert_eq!(printed("3b:00.0"), None);
    }
}
