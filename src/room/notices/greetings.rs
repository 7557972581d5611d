//! The greeting to each peer, and the notices of which peers this one hears.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use crate::room::config::Role;
use crate::room::membership::{Membership, Peer};
use crate::room::publisher::{Notice, Publisher};
use crate::room::wire::{self, Greeting, Name};
use crate::state::PeerId;
use crate::stream::SendError;

#[derive(Debug, Default)]
pub struct Greetings {
    peers: BTreeMap<PeerId, Posted>,
}

#[derive(Debug)]
struct Posted {
    notice: Notice,
    greeting: Greeting,
    /// The notice to the other peers that this one is heard here.
    member: Option<Notice>,
}

impl Greetings {
    pub fn add_peer(&mut self, id: PeerId, name: &str, publisher: &mut Publisher) -> Result<(), SendError> {
        let notice = publisher.post_to(id, Name::To(name))?;
        self.peers.insert(id, Posted { notice, greeting: Greeting::default(), member: None });
        Ok(())
    }

    pub fn remove_peer(&mut self, id: PeerId, publisher: &mut Publisher) {
        if let Some(posted) = self.peers.remove(&id) {
            posted.member.into_iter().chain([posted.notice]).for_each(|notice| publisher.take_down(notice));
        }
    }

    /// Tells the other peers whether this one is heard here.
    pub fn list_member(&mut self, peer: &Peer, is_heard: bool, publisher: &mut Publisher) {
        let Some(posted) = self.peers.get_mut(&peer.id) else { return };
        if is_heard && posted.member.is_none() {
            posted.member = publisher.post(Name::Member(&peer.name)).ok().flatten();
        } else if let Some(notice) = posted.member.take_if(|_| !is_heard) {
            publisher.take_down(notice);
        }
    }

    /// Rewrites the greetings that have changed.
    ///
    /// A joiner that gets the sum claims all scene bodies that it was not offered, at their starting poses.
    /// So the sum is held back while some are between two owners, which `has_orphans` tells, and while
    /// their owner may have crashed unnoticed.
    pub fn update(
        &mut self,
        membership: &Membership,
        publisher: &mut Publisher,
        restoring: bool,
        has_orphans: impl FnOnce() -> bool,
    ) {
        let has_orphans = LazyCell::new(has_orphans);
        let heard = membership.peers().filter(|peer| peer.is_heard());
        let all_heard_since = heard.filter_map(|peer| peer.heard_at).min();
        for (&id, posted) in &mut self.peers {
            let peer = &membership[id];
            let sends_sum = peer.is_present()
                && !peer.greeting.heard
                && (!restoring || peer.greeting.restoring)
                && (membership.role == Role::Relay || all_heard_since >= Some(peer.arrived_at))
                && !*has_orphans;
            let sum = sends_sum.then(|| publisher.sum_for(id));
            let greeting =
                Greeting { sum, heard: peer.is_synced, restoring, left: membership.says_goodbye() };
            if greeting != posted.greeting && publisher.write(posted.notice, wire::write(&greeting)).is_ok() {
                posted.greeting = greeting;
            }
        }
    }
}
