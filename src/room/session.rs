//! This peer's connection to the room: its peers, the streams to and from them, and its notices.
//! It knows nothing of who owns what.

use std::time::Duration;

use super::clock::Clock;
use super::config::{Role, RoomConfig};
use super::error::RoomError;
use super::membership::{Membership, Peer, Presence};
use super::notices::{Greetings, Mentions, Probes, Removals, Vetoes};
use super::publisher::Publisher;
use super::wire::Name;
use crate::state::fields::Values;
use crate::state::{PeerId, SettingError, Timestamp};
use crate::stream::{Receiver, SendError};

/// It is the receiver that guards a stream that was heard this recently against an old opening packet.
const RECENTLY_LIVE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Session {
    pub config: RoomConfig,
    pub clock: Clock,
    pub membership: Membership,
    pub publisher: Publisher,
    pub greetings: Greetings,
    pub mentions: Mentions,
    pub probes: Probes,
    pub removals: Removals,
    pub vetoes: Vetoes,
    /// For nonces and births.
    pub random: fastrand::Rng,
    /// A copy of an entity's fields to edit, kept so that an edit allocates nothing.
    pub field_draft: Values,
}

impl Session {
    pub fn new(name: &str, config: &RoomConfig) -> Result<Self, SettingError> {
        config.check(name)?;
        let streams = config.for_streams();
        let seed = u64::from(config.stream.pick_nonce()) << 32 | u64::from(crc32fast::hash(name.as_bytes()));
        Ok(Self {
            config: config.clone(),
            clock: Clock::new(config.timeout),
            membership: Membership::new(name, config),
            publisher: Publisher::new(name, &streams)?,
            greetings: Greetings::default(),
            mentions: Mentions::default(),
            probes: Probes::default(),
            removals: Removals::new(config),
            vetoes: Vetoes::default(),
            random: fastrand::Rng::with_seed(seed),
            field_draft: Values::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.membership.local_name
    }

    pub fn role(&self) -> Role {
        self.membership.role
    }

    /// Refuses if this peer may not own, spawn or remove anything.
    pub fn check_entitled(&self) -> Result<(), RoomError> {
        match &self.config.authority {
            _ if self.membership.is_leaving => Err(RoomError::Left),
            Some(authority) if authority != self.name() => Err(RoomError::NotAuthority(authority.clone())),
            _ => Ok(()),
        }
    }

    pub fn is_entitled(&self) -> bool {
        !self.membership.is_leaving && self.config.entitles(self.name())
    }

    pub fn add_peer(&mut self, name: &str) -> Result<PeerId, RoomError> {
        self.membership.check_addable(name, self.config.relay.as_deref())?;
        // A peer that is added again has to see a new receiver, even where the nonce is fixed.
        let config = self.config.for_streams().with_nonce(self.random.u32(..));
        let mut receiver = Receiver::new(&config).expect("the sender accepted the same settings");
        receiver.expect_sender(name);
        // This peer could not pass on fields that its own streams lack.
        receiver.expect_declared_fields();
        let id = self.publisher.add_peer()?;
        self.greetings.add_peer(id, name, &mut self.publisher)?;
        self.probes.add_peer(id, name, &mut self.publisher);
        self.membership.insert(Peer::new(id, name, receiver, self.clock.uptime()));
        self.demote_removals();
        Ok(id)
    }

    pub fn remove_peer(&mut self, id: PeerId) -> Result<(), RoomError> {
        debug_assert!(self.membership[id].has_left(), "its entities have to be abandoned first");
        self.probes.remove_peer(id, &self.membership[id].name, &mut self.publisher);
        self.membership.remove(id);
        self.vetoes.remove_peer(id, &mut self.publisher);
        self.greetings.remove_peer(id, &mut self.publisher);
        Ok(self.publisher.remove_peer(id)?)
    }

    pub fn set_mtu(&mut self, id: PeerId, mtu: usize) -> Result<(), RoomError> {
        self.membership.get(id).ok_or(RoomError::UnknownPeer)?;
        // Any peer may come to own any entity, and each has made sure that those fit the configured size.
        let is_enough = mtu >= self.config.stream.mtu;
        SettingError::require(is_enough, "mtu", "at least the room's configured one", mtu)
            .map_err(SendError::from)?;
        self.publisher.set_mtu(id, mtu)?;
        Ok(self.membership[id].receiver.set_mtu(mtu).map_err(SendError::from)?)
    }

    /// Takes in a peer's acknowledgement or ping.
    pub fn receive_feedback(&mut self, id: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), RoomError> {
        self.publisher.receive(id, now, packet)?;
        self.probes.note_answer(id);
        Ok(())
    }

    /// Handles the start of a new stream from a peer.
    pub fn note_restart(&mut self, id: PeerId) {
        let peer = &mut self.membership[id];
        if !peer.is_heard() || peer.silence(self.clock.uptime()) >= RECENTLY_LIVE {
            self.probes.probe(id, &mut self.publisher);
        }
        peer.note_restart(self.clock.uptime());
        self.demote_removals();
    }

    /// Returns whether that is a change.
    pub fn set_presence(&mut self, id: PeerId, presence: Presence) -> bool {
        let is_change = self.membership.set_presence(id, presence);
        if is_change && presence == Presence::Silent {
            self.probes.probe(id, &mut self.publisher);
        }
        let peer = &self.membership[id];
        if self.role() == Role::Relay {
            self.greetings.list_member(peer, peer.is_present(), &mut self.publisher);
        }
        is_change
    }

    /// Tells the peers of a mesh whom this one hears, so that one with a broken link does not take over.
    pub fn list_mesh_members(&mut self) {
        if self.role() != Role::Mesh {
            return;
        }
        let has_audience = self.membership.len() > 1;
        for peer in self.membership.peers() {
            let is_listed = has_audience && self.membership.is_heard_lately(peer, self.clock.uptime());
            self.greetings.list_member(peer, is_listed, &mut self.publisher);
        }
    }

    /// Stops changing the outgoing streams. A relay that went on passing on its spokes' states, or a peer
    /// that went on repeating the others' removals, would never have everything acknowledged.
    pub fn leave(&mut self, has_last_words: bool) {
        self.membership.has_last_words = has_last_words && !self.membership.says_goodbye();
        self.membership.is_leaving = true;
        self.publisher.freeze();
    }

    /// Whether every peer that is still heard has acknowledged this peer's goodbye, and all before it.
    pub fn has_left(&self) -> bool {
        let is_done = |peer: &Peer| !peer.is_expected() || self.publisher.is_acknowledged(peer.id);
        self.membership.says_goodbye() && self.membership.peers().all(is_done)
    }

    /// Lets a peer that has to catch up have the live entities first.
    pub fn demote_removals(&mut self) {
        self.removals.demote(self.clock.uptime(), &mut self.publisher);
    }

    /// Remembers a removal or a void lap, and tells every peer.
    pub fn remember(&mut self, removal: Name<'_>) -> Result<(), RoomError> {
        self.removals.remember(removal, self.clock.uptime(), &mut self.publisher)
    }
}
