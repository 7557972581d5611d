//! What a room adds to its streams: reserved names and their payloads. `schema/room.md` specifies them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::state::{Attributes, Payload};

pub const MAX_PEER_NAME_BYTES: usize = 64;
pub const PEER_NAME_RULE: &str = "1 to 64 bytes without quotes, backslashes or control characters";
/// Leaves space for the longest prefix of a removal.
const MAX_ENTITY_NAME_BYTES: usize = 200;
pub const ENTITY_NAME_RULE: &str = "1 to 200 bytes and not begin with '$'";
/// Further vetoed claims are still ignored, and their claimant is told once there is space.
pub const MAX_VETOES_PER_PEER: usize = 64;

/// Peer names need no escapes in JSON, so the space that the longest takes is known.
pub fn is_peer_name(name: &str) -> bool {
    (1..=MAX_PEER_NAME_BYTES).contains(&name.len())
        && !name.contains(|c: char| c.is_control() || c == '"' || c == '\\')
}

pub fn is_entity_name(name: &str) -> bool {
    (1..=MAX_ENTITY_NAME_BYTES).contains(&name.len()) && !name.starts_with('$')
}

/// What the name of an entity in a stream stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    Entity(&'a str),
    /// The [`Greeting`] to this peer.
    To(&'a str),
    /// A peer that the sender hears.
    Member(&'a str),
    /// A [`Veto`].
    Veto(u64),
    /// Asks for nothing but its acknowledgement, which shows that the recipient is alive.
    Probe(u64),
    /// The [`Handshake`] for messages to and from this peer.
    Channel(&'a str),
    /// The entity was removed.
    Gone {
        birth: u32,
        entity: &'a str,
    },
    /// Every claim in this lap of the entity's epochs is void.
    Void {
        birth: u32,
        lap: u32,
        entity: &'a str,
    },
}

impl<'a> Name<'a> {
    /// `None` for a notice of a later version, or a name that no room writes.
    pub fn parse(text: &'a str) -> Option<Self> {
        let Some(notice) = text.strip_prefix('$') else {
            return is_entity_name(text).then_some(Self::Entity(text));
        };
        let number = |text: &'a str| {
            let (digits, rest) = text.split_once(':')?;
            Some((digits.parse().ok()?, rest))
        };
        let name = match notice.split_once(':')? {
            ("to", peer) if is_peer_name(peer) => Self::To(peer),
            ("member", peer) if is_peer_name(peer) => Self::Member(peer),
            ("channel", peer) if is_peer_name(peer) => Self::Channel(peer),
            ("veto", digits) => Self::Veto(digits.parse().ok()?),
            ("probe", digits) => Self::Probe(digits.parse().ok()?),
            ("gone", rest) => {
                let (birth, entity) = number(rest)?;
                is_entity_name(entity).then_some(Self::Gone { birth, entity })?
            }
            ("void", rest) => {
                let (birth, rest) = number(rest)?;
                let (lap, entity) = number(rest)?;
                is_entity_name(entity).then_some(Self::Void { birth, lap, entity })?
            }
            _ => return None,
        };
        // One spelling each: no sign and no leading zero.
        (name.text() == text).then_some(name)
    }

    pub fn text(self) -> String {
        match self {
            Self::Entity(name) => name.to_owned(),
            Self::To(peer) => format!("$to:{peer}"),
            Self::Member(peer) => format!("$member:{peer}"),
            Self::Channel(peer) => format!("$channel:{peer}"),
            Self::Veto(number) => format!("$veto:{number}"),
            Self::Probe(number) => format!("$probe:{number}"),
            Self::Gone { birth, entity } => format!("$gone:{birth}:{entity}"),
            Self::Void { birth, lap, entity } => format!("$void:{birth}:{lap}:{entity}"),
        }
    }
}

/// What a name adds to a greeting's sum: entities and removals count, the other notices do not.
pub fn checksum(name: &str) -> u32 {
    let counts = !name.starts_with('$') || name.starts_with("$gone:") || name.starts_with("$void:");
    if counts { crc32fast::hash(name.as_bytes()) } else { 0 }
}

/// The room's own facts about an entity. The default, a dynamic scene body, is left off the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Tells apart the entities that have had one name. Zero for a scene body.
    #[serde(skip_serializing_if = "is_default")]
    pub birth: u32,
    /// How often the epochs have run out and begun again.
    #[serde(skip_serializing_if = "is_default")]
    pub lap: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub transient: bool,
    /// Kinematic even when nobody holds it, such as a platform.
    #[serde(skip_serializing_if = "is_default")]
    pub kinematic: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub locked: bool,
}

impl Record {
    pub const LONGEST: Self =
        Self { birth: u32::MAX, lap: u32::MAX, transient: true, kinematic: true, locked: true };
}

/// What a peer tells one other about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Greeting {
    /// The wrapping sum of the [`checksum`]s of the names in the stream. A receiver that gets the same sum
    /// has received them all.
    #[serde(skip_serializing_if = "is_default")]
    pub sum: Option<u32>,
    /// The other peer's sum has matched here, so that peer can stop sending it.
    #[serde(skip_serializing_if = "is_default")]
    pub heard: bool,
    /// This peer is about to claim the entities of a saved room.
    #[serde(skip_serializing_if = "is_default")]
    pub restoring: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub left: bool,
}

/// One end's half of the agreement on a channel for messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handshake {
    /// It is drawn anew for each channel, so that no packet of an earlier one fits.
    pub token: u32,
    /// The other end's token, as last seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub echo: Option<u32>,
}

/// What tells an entity from every other, on any peer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub name: String,
    pub birth: u32,
}

impl Identity {
    /// The notice of its removal.
    pub fn gone(&self) -> Name<'_> {
        Name::Gone { birth: self.birth, entity: &self.name }
    }
}

/// Tells a peer to give up a claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Veto {
    pub entity: String,
    pub epoch: i64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn write<T: Default + PartialEq + Serialize>(value: &T) -> Option<Payload> {
    // These are flat objects far below the size limit of a payload, so they always serialise.
    if is_default(value) { None } else { Payload::from_json(value).ok() }
}

/// `None` if the payload is not a `T`.
pub fn read<T: Default + DeserializeOwned>(attributes: &Attributes) -> Option<T> {
    match &attributes.room {
        // serde would also read a struct from an array.
        Some(payload) if payload.as_bytes().starts_with(b"{") => payload.to_json().ok(),
        Some(_) => None,
        None => Some(T::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back() {
        let void = Name::Void { birth: u32::MAX, lap: u32::MAX, entity: &"é:".repeat(66) };
        let gone = Name::Gone { birth: 0, entity: "1:2" };
        for name in [
            Name::Entity("a$"),
            Name::To("a:b"),
            Name::Member("$"),
            Name::Veto(7),
            Name::Probe(8),
            Name::Channel("b"),
            gone,
            void,
        ] {
            assert_eq!(Name::parse(&name.text()), Some(name));
            assert!(name.text().len() <= crate::state::limits::MAX_NAME_BYTES);
        }
    }

    #[test]
    fn other_spellings_are_not_notices() {
        for text in ["", "$", "$to:", "$gone:01:a", "$gone:+1:a", "$gone:1:$a", "$void:1:a", "$later:1"] {
            assert_eq!(Name::parse(text), None, "{text}");
        }
    }
}
