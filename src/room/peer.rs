//! The peers that this one exchanges packets with.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use super::wire::{self, Greeting, Veto};
use crate::{EntityId, PeerId, Receiver};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Added, and not heard yet.
    Awaited,
    Present,
    Silent,
    Left,
}

/// Times are on the room's waking clock.
#[derive(Debug)]
pub struct Peer {
    pub id: PeerId,
    pub name: String,
    pub receiver: Receiver,
    pub presence: Presence,
    pub added_at: Duration,
    pub heard_at: Option<Duration>,
    /// When its present stream was first heard.
    pub arrived_at: Duration,
    /// It has said all that it owns.
    pub has_spoken: bool,
    /// Its stream began anew, and it has not spoken since.
    pub has_restarted: bool,
    /// The sum of the weights in its stream as received.
    pub sum: u32,
    weights: HashMap<EntityId, u32>,
    /// Its removals that were applied, and must not be learnt again once they are forgotten here.
    pub removals_taken: BTreeSet<EntityId>,
    pub greeting_in: Greeting,
    pub greeting_out: Greeting,
    pub greeting_notice: EntityId,
    /// The relay's notice that this peer is in the room.
    pub member_notice: Option<EntityId>,
    /// Whom it says is in the room, if it is the relay.
    pub members: BTreeSet<String>,
    pub vetoes_in: BTreeMap<EntityId, Veto>,
    /// The notices against its claims, by the name of the entity.
    pub vetoes_out: BTreeMap<String, EntityId>,
    /// Something in its stream was passed over for lack of space.
    pub has_backlog: bool,
}

impl Peer {
    pub fn new(
        id: PeerId,
        name: &str,
        receiver: Receiver,
        greeting_notice: EntityId,
        awake: Duration,
    ) -> Self {
        Self {
            id,
            name: name.to_owned(),
            receiver,
            presence: Presence::Awaited,
            added_at: awake,
            heard_at: None,
            arrived_at: awake,
            has_spoken: false,
            has_restarted: false,
            sum: 0,
            weights: HashMap::new(),
            removals_taken: BTreeSet::new(),
            greeting_in: Greeting::default(),
            greeting_out: Greeting::default(),
            greeting_notice,
            member_notice: None,
            members: BTreeSet::new(),
            vetoes_in: BTreeMap::new(),
            vetoes_out: BTreeMap::new(),
            has_backlog: false,
        }
    }

    /// All that its stream holds.
    pub fn offers(&self) -> Vec<EntityId> {
        self.receiver.entities().map(|entity| entity.id()).collect()
    }

    /// An entity that came and went in one packet has no name any more, and weighs nothing.
    pub fn add_to_sum(&mut self, offer: EntityId) {
        let weight = self.receiver.entity(offer).map_or(0, |entity| wire::weight(entity.name()));
        self.weights.insert(offer, weight);
        self.sum = self.sum.wrapping_add(weight);
    }

    pub fn take_from_sum(&mut self, offer: EntityId) {
        self.sum = self.sum.wrapping_sub(self.weights.remove(&offer).unwrap_or(0));
    }

    pub fn is_present(&self) -> bool {
        self.presence == Presence::Present
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.presence, Presence::Silent | Presence::Left)
    }

    pub fn silence(&self, awake: Duration) -> Duration {
        awake.saturating_sub(self.heard_at.unwrap_or(self.added_at))
    }
}

/// Indexed by the sender's own handles.
#[derive(Debug, Default)]
pub struct Peers(Vec<Option<Peer>>);

impl Peers {
    pub fn insert(&mut self, peer: Peer) {
        let index = peer.id.index();
        if self.0.len() <= index {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index] = Some(peer);
    }

    pub fn remove(&mut self, id: PeerId) -> Option<Peer> {
        self.0.get_mut(id.index())?.take_if(|peer| peer.id == id)
    }

    pub fn get(&self, id: PeerId) -> Option<&Peer> {
        self.0.get(id.index())?.as_ref().filter(|peer| peer.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.0.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.0.iter_mut().flatten()
    }

    /// The ids of those that pass the test, for a loop that changes the room.
    pub fn select(&self, test: impl Fn(&Peer) -> bool) -> Vec<PeerId> {
        self.iter().filter(|peer| test(peer)).map(|peer| peer.id).collect()
    }
}

/// For ids that the room itself has just looked up. A caller's id goes through [`Peers::get`] first.
impl Index<PeerId> for Peers {
    type Output = Peer;

    fn index(&self, id: PeerId) -> &Peer {
        self.0[id.index()].as_ref().expect("the id is of a known peer")
    }
}

impl IndexMut<PeerId> for Peers {
    fn index_mut(&mut self, id: PeerId) -> &mut Peer {
        self.0[id.index()].as_mut().expect("the id is of a known peer")
    }
}
