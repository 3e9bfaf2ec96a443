//! How a device gets at memory that may belong to another.

use crate::backend::{CopyKind, MemoryKind};
use crate::common::{Device, Region};
use crate::{Result, error};

/// The way from one device to a region, with the address to use.
#[derive(Clone, Copy)]
pub(in crate::common) enum Route {
    /// Its own memory or, for the CPU, any that the host reaches and a driver keeps alive.
    Local(usize),
    /// Host memory that its copy engines and kernels reach.
    Pinned(usize),
    /// Memory of the plugin's device of this index.
    Peer(usize, usize),
    /// Memory that only the host reaches.
    Host(usize),
    /// Memory that only its owner reaches.
    Remote,
}

impl Route {
    #[inline]
    pub(in crate::common) fn of(region: &Region<'_>, device: &Device) -> Self {
        match region.owner() {
            None => Self::Host(region.address),
            Some((owner, MemoryKind::Pinned)) if owner == device => Self::Pinned(region.address),
            Some((owner, _)) if owner == device => Self::Local(region.address),
            Some((owner, kind)) => Self::abroad(region, owner, kind, device),
        }
    }

    #[cold]
    fn abroad(region: &Region<'_>, owner: &Device, kind: MemoryKind, device: &Device) -> Self {
        let ours = device.if_started().map(|started| &*started.driver);
        let theirs = owner.if_started().map(|started| &*started.driver);
        let sibling = ours.filter(|ours| theirs.is_some_and(|theirs| ours.shares_domain(theirs)));
        let is_shared =
            sibling.is_some() && kind == MemoryKind::Pinned && region.registered_at().is_none();
        match region.host_address() {
            // A driver's memory is not mapped in a forked child.
            _ if theirs.is_some_and(|theirs| theirs.is_forked()) => Self::Remote,
            Some(host) if ours.is_some_and(|ours| ours.abilities.is_host) => Self::Local(host),
            Some(host) if is_shared => Self::Pinned(host),
            Some(host) => Self::Host(host),
            None if region.is_borrowed()
                && sibling.is_some_and(|ours| ours.abilities.peers_need_own_allocations) =>
            {
                Self::Remote
            }
            None if sibling.is_some_and(|ours| ours.backend().reaches_peer(owner.index())) => {
                Self::Peer(region.address, owner.index())
            }
            None => Self::Remote,
        }
    }

    /// The address at which a kernel on `device` reaches `region`.
    #[inline(always)]
    pub(in crate::common) fn for_kernel(region: &Region<'_>, device: &Device) -> Result<usize> {
        match Self::of(region, device) {
            Self::Local(address) | Self::Pinned(address) => Ok(address),
            _ => Err(error!(
                InvalidArgument,
                "the buffer belongs to {}, and {} cannot reach it; copy it to a buffer of that device",
                region
                    .owner()
                    .map_or("the host", |(owner, _)| owner.label()),
                device.label()
            )),
        }
    }

    /// The addresses and kind of a copy that the back end can make by itself.
    pub(in crate::common) fn direct(to: Self, from: Self) -> Option<(usize, usize, CopyKind)> {
        Some(match (to, from) {
            (Self::Local(to), Self::Local(from)) => (to, from, CopyKind::DeviceToDevice),
            (Self::Local(to), Self::Pinned(from)) => (to, from, CopyKind::HostToDevice),
            (Self::Pinned(to), Self::Local(from)) => (to, from, CopyKind::DeviceToHost),
            (Self::Pinned(to), Self::Pinned(from)) => (to, from, CopyKind::HostToHost),
            (Self::Peer(to, peer), Self::Local(from)) => (to, from, CopyKind::ToPeer(peer)),
            (Self::Local(to), Self::Peer(from, peer)) => (to, from, CopyKind::FromPeer(peer)),
            _ => return None,
        })
    }
}
