//! The clients that have joined, and those that are on their way out.

use std::collections::HashMap;
use std::hash::Hash;

use super::player::Player;
use crate::endpoint::closing::Closing;
use crate::state::PeerId;

/// Even the smallest server has space for this many.
const MIN_CLOSING: usize = 16;

#[derive(Debug)]
pub(super) struct Roster<A> {
    /// By the index of the peer.
    players: Vec<Option<Box<Player<A>>>>,
    ids: HashMap<A, PeerId>,
    pub closing: Vec<(A, Closing)>,
}

impl<A: Clone + Eq + Hash> Roster<A> {
    pub fn new() -> Self {
        Self { players: Vec::new(), ids: HashMap::new(), closing: Vec::new() }
    }

    pub fn insert(&mut self, player: Player<A>) {
        let index = player.id.index();
        self.closing.retain(|(address, _)| *address != player.address);
        self.ids.insert(player.address.clone(), player.id);
        self.players.resize_with(self.players.len().max(index + 1), || None);
        self.players[index] = Some(Box::new(player));
    }

    pub fn remove(&mut self, id: PeerId) -> Option<Box<Player<A>>> {
        let player = self.players.get_mut(id.index())?.take_if(|player| player.id == id)?;
        self.ids.remove(&player.address);
        Some(player)
    }

    /// Beyond the limit the oldest goodbye is cut short, so that clients who come and go cannot use up memory.
    pub fn add_closing(&mut self, address: A, closing: Closing, limit: usize) {
        if self.closing.len() >= limit.max(MIN_CLOSING) {
            self.closing.remove(0);
        }
        self.closing.push((address, closing));
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn find(&self, address: &A) -> Option<&Player<A>> {
        self.get(*self.ids.get(address)?)
    }

    pub fn get(&self, id: PeerId) -> Option<&Player<A>> {
        self.players.get(id.index())?.as_deref().filter(|player| player.id == id)
    }

    pub fn get_mut(&mut self, id: PeerId) -> Option<&mut Player<A>> {
        self.players.get_mut(id.index())?.as_deref_mut().filter(|player| player.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Player<A>> {
        self.players.iter().flatten().map(|player| &**player)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Player<A>> {
        self.players.iter_mut().flatten().map(|player| &mut **player)
    }
}
