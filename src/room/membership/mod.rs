//! Who is in the room, and the incoming stream from each peer.

mod peer;
mod roster;

pub use peer::{Peer, Presence};
pub use roster::Membership;
