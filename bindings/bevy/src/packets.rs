//! How packets come and go.

use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use bevy::prelude::*;
use snapwire::Bytes;

/// The other end's address in the transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// That of a socket.
    Socket(SocketAddr),
    /// Any number, such as that of a connection or of an account.
    Id(u64),
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self::Socket(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(address) => address.fmt(f),
            Self::Id(id) => write!(f, "id {id}"),
        }
    }
}

/// One datagram. It may be lost, repeated or overtaken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// The other end: the sender of an incoming packet, or the recipient of an outgoing one.
    pub address: Address,
    /// Its bytes.
    pub bytes: Bytes,
    /// For how long an incoming packet had been here when this frame began.
    ///
    /// Give it if the transport can tell. Without it the ends' clocks may disagree by up to half a frame, and
    /// replicas are drawn that much early or late.
    pub waited: Duration,
}

impl Packet {
    /// A packet whose `waited` is zero.
    pub fn new(address: Address, bytes: impl Into<Bytes>) -> Self {
        Self { address, bytes: bytes.into(), waited: Duration::ZERO }
    }
}

/// The queues between the plugin and any transport.
#[derive(Resource, Debug, Default)]
#[non_exhaustive]
pub struct Packets {
    /// A transport fills this in [`NetSystems::ReadPackets`](crate::NetSystems::ReadPackets).
    pub incoming: VecDeque<Packet>,
    /// A transport empties this in [`NetSystems::WritePackets`](crate::NetSystems::WritePackets).
    pub outgoing: VecDeque<Packet>,
}
