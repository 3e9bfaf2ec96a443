//! How a device gets at memory that may belong to another.

use super::Region;
use crate::device::Started;
use plugin_core::backend::{Command, CopyKind, MemoryKind};
use plugin_core::{Result, error};

/// The way from one device to a region, with the address to use.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    /// Its own memory or, for the CPU, any that the host reaches and a driver keeps alive.
    Local(usize),
    /// Host memory that its copy engines and kernels reach.
    Pinned(usize),
    /// Memory of the peer that has the second number as its index.
    Peer(usize, usize),
    /// Memory that the device does not reach, but the calling thread does.
    Host(usize),
    /// Memory that only its owner reaches.
    Remote,
}

impl Route {
    #[inline]
    pub(crate) fn of(region: &Region<'_>, device: &Started) -> Self {
        match region.owner() {
            None => Self::Host(region.address),
            Some((owner, MemoryKind::Pinned)) if owner == device => Self::Pinned(region.address),
            Some((owner, _)) if owner == device => Self::Local(region.address),
            Some((owner, kind)) => Self::to_other_device(region, owner, kind, device),
        }
    }

    /// The ways to both ends of a copy. The driver may leave a copy between peers to either of
    /// them, so each must reach the other's end.
    #[inline]
    pub(crate) fn of_copy<'a>(
        to: &Region<'a>,
        from: &Region<'a>,
        device: &Started,
    ) -> (Self, Self) {
        let is_hidden_from_peers = || {
            device.driver().abilities.peers_need_own_allocations
                && !(to.is_in_own_block() && from.is_in_own_block())
        };
        let route = |region| match Self::of(region, device) {
            Self::Peer(..) if is_hidden_from_peers() => Self::Remote,
            route => route,
        };
        (route(to), route(from))
    }

    #[cold]
    fn to_other_device(
        region: &Region<'_>,
        owner: &Started,
        kind: MemoryKind,
        device: &Started,
    ) -> Self {
        let (ours, theirs) = (device.driver(), owner.driver());
        // A driver's memory is not mapped in a forked child.
        if theirs.is_inherited() {
            return Self::Remote;
        }
        let is_sibling = ours.shares_domain(theirs);
        let peer = theirs
            .abilities
            .peer_index
            .unwrap_or(owner.device().index());
        let is_peer = || is_sibling && ours.backend().reaches_peer(peer);
        match region.host_address() {
            Some(host) if ours.abilities.is_host => Self::Local(host),
            Some(host)
                if is_sibling && kind == MemoryKind::Pinned && region.registered_at().is_none() =>
            {
                Self::Pinned(host)
            }
            Some(_) => region.address_for_caller().map_or(Self::Remote, Self::Host),
            None if is_peer() => Self::Peer(region.address, peer),
            None => Self::Remote,
        }
    }

    /// The address at which a kernel on `device` reaches `region`, to which this is the way.
    #[inline(always)]
    pub(crate) fn for_kernel(self, region: &Region<'_>, device: &Started) -> Result<usize> {
        match self {
            Self::Local(address) | Self::Pinned(address) => Ok(address),
            _ => Err(Self::unreachable(region, device)),
        }
    }

    #[cold]
    fn unreachable(region: &Region<'_>, device: &Started) -> plugin_core::Error {
        let owner = region
            .owner()
            .map_or("the host", |(owner, _)| owner.device().label());
        region.check_process().err().unwrap_or_else(|| {
            error!(
                InvalidArgument,
                "the buffer belongs to {owner}, and {} cannot reach it; copy it to a buffer of that device",
                device.device().label()
            )
        })
    }

    /// The addresses of the destination and the source, and the kind of copy, if the back end can
    /// copy between the two.
    #[inline]
    pub(crate) fn direct_ends(to: Self, from: Self) -> Option<(usize, usize, CopyKind)> {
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

    /// The command by which the back end copies `bytes` between the two, if it can.
    #[inline]
    pub(crate) fn direct_copy(to: Self, from: Self, bytes: usize) -> Option<Command<'static>> {
        let (to, from, kind) = Self::direct_ends(to, from)?;
        Some(Command::Copy {
            to,
            from,
            bytes,
            kind,
        })
    }
}
