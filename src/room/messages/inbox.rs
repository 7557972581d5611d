//! The messages that the application has yet to be given, and what each waits for.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use super::channel::Arrival;
use crate::room::entities::Table;
use crate::room::error::DeliveryFailure;
use crate::room::session::Session;
use crate::room::wire::Identity;
use crate::state::{EntityId, Message, PeerId};

/// No message waits longer than this for playback, which stands still while the game does not tick.
const MAX_PLAYBACK_WAIT: Duration = Duration::from_secs(1);

/// A message of this peer's that the room has given up on.
#[derive(Debug)]
pub struct Undelivered {
    pub to: String,
    pub message: Message,
    pub reason: DeliveryFailure,
}

/// A message holds up only the later ones in its lane.
#[derive(Clone, Copy, Debug)]
enum Lane {
    Reliable,
    Prompt,
    AtPlayback,
}

#[derive(Debug)]
struct Unread {
    arrival: Arrival,
    /// The peer that it came through.
    link: PeerId,
}

#[derive(Debug, Default)]
struct FromSender {
    lanes: [VecDeque<Unread>; 3],
    bytes: usize,
}

/// A message whose turn it is.
#[derive(Debug)]
pub struct Due {
    pub from: String,
    pub entity: Option<EntityId>,
    lane: Lane,
}

#[derive(Debug, Default)]
pub struct Inbox {
    /// None of them is empty.
    senders: BTreeMap<String, FromSender>,
    undelivered: VecDeque<Undelivered>,
}

impl Inbox {
    pub fn senders(&self) -> impl Iterator<Item = &str> {
        self.senders.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.senders.is_empty() && self.undelivered.is_empty()
    }

    /// What the unread messages of one sender count as.
    pub fn bytes_from(&self, sender: &str) -> usize {
        self.senders.get(sender).map_or(0, |from| from.bytes)
    }

    pub fn bytes(&self) -> usize {
        self.senders.values().map(|from| from.bytes).sum()
    }

    /// An unreliable message about an entity that is not here counts as lost.
    pub fn push(&mut self, table: &mut Table, sender: &str, link: PeerId, arrival: Arrival) {
        let lane = match (arrival.number, arrival.letter.time) {
            (Some(_), _) => Lane::Reliable,
            (None, None) => Lane::Prompt,
            (None, Some(_)) => Lane::AtPlayback,
        };
        if let Some(subject) = &arrival.letter.subject {
            if arrival.number.is_none() && table.identify(subject).is_none() {
                return;
            }
            table.pin(subject);
        }
        let from = self.senders.entry(sender.to_owned()).or_default();
        from.bytes += arrival.cost;
        from.lanes[lane as usize].push_back(Unread { arrival, link });
    }

    /// `members` are the peers that the application believes to be in the room.
    pub fn next_due(&self, table: &Table, session: &Session, members: &BTreeSet<String>) -> Option<Due> {
        self.senders.iter().find_map(|(sender, from)| {
            let is_announced = members.contains(sender);
            let has_left = is_announced && !session.membership.is_member(sender);
            [Lane::Reliable, Lane::Prompt, Lane::AtPlayback].into_iter().find_map(|lane| {
                let queue = &from.lanes[lane as usize];
                let Unread { arrival, link } = queue.front()?;
                let is_overdue = session.clock.since(arrival.arrived_at) >= session.config.timeout;
                let is_ready = || {
                    is_announced
                        && !awaits_entity(arrival, table, session)
                        && (!awaits_playback(arrival, *link, session) || holds_up_namesake(queue, table))
                };
                (has_left || is_overdue || is_ready()).then(|| {
                    let entity = arrival.letter.subject.as_ref().and_then(|subject| table.identify(subject));
                    Due { from: sender.clone(), entity, lane }
                })
            })
        })
    }

    pub fn take(&mut self, due: &Due, table: &mut Table) -> Message {
        let from = self.senders.get_mut(&due.from).expect("it was found to be due");
        let Arrival { letter, number, cost, .. } =
            from.lanes[due.lane as usize].pop_front().expect("it was found to be due").arrival;
        from.bytes -= cost;
        if from.lanes.iter().all(VecDeque::is_empty) {
            debug_assert_eq!(from.bytes, 0);
            self.senders.remove(&due.from);
        }
        letter.subject.iter().for_each(|subject| table.unpin(subject));
        Message { entity: due.entity, ..Message::received(letter.bytes, number.is_some()) }
    }

    pub fn report(&mut self, undelivered: Undelivered) {
        self.undelivered.push_back(undelivered);
    }

    pub fn pop_undelivered(&mut self) -> Option<Undelivered> {
        self.undelivered.pop_front()
    }
}

/// Whether it is about an entity that is not here, and may yet come.
pub fn awaits_entity(arrival: &Arrival, table: &Table, session: &Session) -> bool {
    let is_to_come = |it: &Identity| table.identify(it).is_none() && !session.removals.contains(it.gone());
    arrival.letter.subject.as_ref().is_some_and(is_to_come)
        && session.clock.since(arrival.arrived_at) < session.config.timeout
}

/// A peer that never ticks, as a relay need not, has no playback to wait for.
fn awaits_playback(arrival: &Arrival, link: PeerId, session: &Session) -> bool {
    let Some((time, peer)) = arrival.letter.time.zip(session.membership.get(link)) else { return false };
    peer.receiver.local_playback().is_some_and(|playback| playback.time < peer.receiver.to_local(time))
        && session.clock.since(arrival.arrived_at) < MAX_PLAYBACK_WAIT
}

/// Whether one of these messages keeps an entity that has to make way for another of its name.
fn holds_up_namesake(queue: &VecDeque<Unread>, table: &Table) -> bool {
    let mut subjects = queue.iter().filter_map(|unread| unread.arrival.letter.subject.as_ref());
    table.has_superseded() && subjects.any(|subject| table.is_superseded(subject))
}
