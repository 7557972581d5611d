//! What one peer has acknowledged, and so what its next packet can build on.

use super::rings::Place;
use crate::format::packet_log::{Logged, PacketLog};
use crate::format::v1::model::Memo;
use crate::format::v1::packet::{Anchor, Listed};
use crate::state::SparseMap;
use crate::world::Views;

/// How far before the horizon a packet's list of entities may be taken from.
const LIST_REACH: u64 = 16;
const REMOVAL: Place = Place::MAX;

/// An entity's newest acknowledged update.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Baseline {
    pub sequence: u64,
    pub place: Place,
    pub memo: Memo,
    /// How many updates of the entity had been sent by then, and have been by now. Both wrap.
    acked_sends: u16,
    sends: u16,
    /// The peer may have a state between this one and the horizon, so a packet has to name this one.
    pub is_ambiguous: bool,
}

impl Baseline {
    /// How many updates the peer may have had since this one.
    #[inline(always)]
    pub fn age(&self) -> u16 {
        self.sends.wrapping_sub(self.acked_sends)
    }
}

/// One entity's part of a packet in flight.
#[derive(Clone, Copy, Debug)]
struct Entry {
    listed: Listed,
    place: Place,
    memo: Memo,
    sends: u16,
}

#[derive(Clone, Copy, Debug)]
struct Packet {
    anchor: Anchor,
    round: u64,
    is_acked: bool,
}

#[derive(Debug, Default)]
pub(super) struct Baselines {
    entities: SparseMap<Baseline>,
    log: PacketLog<Packet, Entry>,
    /// The newest acknowledged packet.
    horizon: Option<Packet>,
}

impl Baselines {
    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&Baseline> {
        self.entities.get(index)
    }

    pub fn bytes_held(&self) -> usize {
        self.log.bytes_held()
    }

    pub fn horizon(&self) -> Option<Anchor> {
        self.horizon.map(|packet| packet.anchor)
    }

    /// Notes that the packet being filled has the state at this place.
    #[inline(always)]
    pub fn log_update(&mut self, listed: Listed, place: Place, memo: Memo) {
        let baseline = self.entities.get_or_insert_with(listed.index(), Baseline::default);
        // Once this far behind, the acknowledged state stays out of reach rather than wrap back into it.
        baseline.acked_sends = baseline.acked_sends.wrapping_add((baseline.age() >= 1 << 15).into());
        baseline.sends = baseline.sends.wrapping_add(1);
        self.log.push(Entry { listed, place, memo, sends: baseline.sends });
    }

    pub fn log_removal(&mut self, listed: Listed) {
        self.log.push(Entry { listed, place: REMOVAL, memo: Memo::default(), sends: 0 });
    }

    pub fn close_packet(&mut self, anchor: Anchor, round: u64) {
        self.log.close(anchor.sequence, Packet { anchor, round, is_acked: false });
    }

    pub fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views) {
        self.log.get_mut(sequence).is_acked = true;
        let (logged, first_unpassed) = (self.log.get(sequence), self.first_unpassed());
        let is_in_order = sequence >= first_unpassed;
        if is_in_order {
            for skipped in self.log.starting_at(first_unpassed).take_while(|other| other.sequence < sequence)
            {
                mark_ambiguous(&mut self.entities, self.log.entries_of(skipped));
            }
            self.horizon = Some(logged.packet);
        }
        for slice in self.log.slices_of(&logged) {
            for entry in slice {
                let index = entry.listed.index();
                if entry.place == REMOVAL {
                    if views.on_removal_acked(index, sequence) {
                        self.entities.remove(index);
                    }
                } else if views.on_update_acked(index, sequence, round, is_in_order)
                    && let Some(baseline) = self.entities.get_mut(index)
                    && sequence > baseline.sequence
                {
                    baseline.sequence = sequence;
                    baseline.place = entry.place;
                    baseline.memo = entry.memo;
                    baseline.acked_sends = entry.sends;
                    baseline.is_ambiguous &= !is_in_order;
                }
            }
        }
    }

    pub fn on_lost(&mut self, sequence: u64, views: &mut Views) {
        for entry in self.log.entries_of(&self.log.get(sequence)) {
            views.on_lost(entry.listed.index(), sequence);
        }
    }

    pub fn on_forgotten(&mut self, sequence: u64) {
        if sequence >= self.first_unpassed() {
            mark_ambiguous(&mut self.entities, self.log.entries_of(&self.log.get(sequence)));
        }
        self.log.drop_oldest();
    }

    /// The first packet after the horizon.
    fn first_unpassed(&self) -> u64 {
        self.horizon().map_or(0, |anchor| anchor.sequence + 1)
    }

    /// Copies the acknowledged list that best predicts a packet of the first of these entities.
    pub fn list_for(&self, entities: &[u32], out: &mut Vec<Listed>) -> Option<u64> {
        let first = entities.first().copied().unwrap_or(u32::MAX);
        let Packet { anchor: Anchor { sequence: horizon, .. }, round, .. } = self.horizon?;
        let near = self.log.starting_at((horizon + 1).saturating_sub(LIST_REACH));
        let mut usable = (near.take_while(|logged| logged.sequence <= horizon))
            .filter(|logged| logged.packet.is_acked && logged.packet.round == round);
        // A list that ends only a few entities after the first is of less use than the next one.
        let reaches = |logged: &&Logged<Packet>| {
            let late_entry = self.log.entries_of(logged).nth_back(8);
            logged.sequence == horizon || late_entry.is_some_and(|entry| entry.listed.index() >= first)
        };
        let logged = usable.find(reaches)?;
        out.clear();
        for slice in self.log.slices_of(logged) {
            out.extend(slice.iter().map(|entry| entry.listed));
        }
        // Each entity before a list's first would have to be inserted, at more cost than having no list.
        let misses =
            out.first().is_some_and(|listed| entities.get(12).is_some_and(|&index| index < listed.index()));
        (!misses).then_some(logged.sequence)
    }
}

/// These entries may have arrived, and no ack has said so.
fn mark_ambiguous<'a>(entities: &mut SparseMap<Baseline>, entries: impl Iterator<Item = &'a Entry>) {
    for entry in entries {
        if let Some(baseline) = entities.get_mut(entry.listed.index()) {
            baseline.is_ambiguous = true;
        }
    }
}
