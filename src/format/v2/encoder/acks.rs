//! The packets that one peer has been sent, and what their fates mean for its views.

use crate::delivery::Reset;
use crate::format::packet_log::{Logged, PacketLog};
use crate::format::v2::packet::{Anchor, Block, Echo, members};
use crate::world::{Acked, Views};

/// How far before the horizon a packet's roster may be taken from.
const ROSTER_REACH: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Packet {
    pub anchor: Anchor,
    pub echo: Echo,
    /// The low bits of its round.
    pub round: u16,
    /// That of the parameters, if it carries them.
    pub revision: Option<u32>,
    pub follows_trends: bool,
    pub is_acked: bool,
}

/// A block of a packet's roster, and those of its members that the packet removes.
#[derive(Clone, Copy, Debug)]
struct Entry {
    block: Block,
    removals: u32,
}

#[derive(Debug, Default)]
pub(super) struct Acks {
    log: PacketLog<Packet, Entry>,
    /// The newest acknowledged packet.
    pub horizon: Option<(u64, Packet)>,
    /// The newest revision of the parameters that the peer is known to have.
    pub revision: Option<u32>,
}

impl Acks {
    pub fn bytes_held(&self) -> usize {
        self.log.bytes_held()
    }

    pub fn shrink_to_fit(&mut self) {
        self.log.shrink_to_fit();
    }

    /// Notes that a packet carries these entities.
    #[inline(always)]
    pub fn on_sent(&mut self, sequence: u64, packet: Packet, roster: &[Block], views: &mut Views) {
        for &block in roster {
            let removals = views.note_all_sent(block.first, block.members, sequence);
            self.log.push(Entry { block, removals });
        }
        self.log.close(sequence, packet);
    }

    #[inline(always)]
    pub fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views) {
        self.log.get_mut(sequence).is_acked = true;
        let (logged, first_unpassed) = (self.log.get(sequence), self.first_unpassed());
        self.revision = self.revision.max(logged.packet.revision);
        let is_in_order = sequence >= first_unpassed;
        if is_in_order {
            (first_unpassed.max(self.log.oldest())..sequence).for_each(|skipped| self.doubt(skipped, views));
            self.horizon = Some((sequence, logged.packet));
        }
        let acked =
            Acked { sequence, round, is_in_turn: is_in_order, keeps_gaps: logged.packet.follows_trends };
        for entry in self.log.entries_of(&logged) {
            views.on_all_acked(entry.block.first, entry.block.members & !entry.removals, acked);
            for index in members(Block { members: entry.removals, ..entry.block }) {
                views.on_removal_acked(index, sequence);
            }
        }
    }

    pub fn on_lost(&mut self, sequence: u64, views: &mut Views) {
        self.entities(sequence).for_each(|index| views.on_lost(index, sequence));
    }

    pub fn on_forgotten(&mut self, sequence: u64, views: &mut Views) {
        if sequence >= self.first_unpassed() {
            self.doubt(sequence, views);
        }
        self.log.drop_oldest();
    }

    /// This packet may have arrived, and no ack has said so.
    fn doubt(&self, sequence: u64, views: &mut Views) {
        self.entities(sequence).for_each(|index| views.doubt(index));
    }

    fn entities(&self, sequence: u64) -> impl Iterator<Item = u32> {
        self.log.entries_of(&self.log.get(sequence)).flat_map(|entry| members(entry.block))
    }

    /// The first packet after the horizon.
    fn first_unpassed(&self) -> u64 {
        self.horizon.map_or(0, |(sequence, _)| sequence + 1)
    }

    /// The recent packet that a reset repeats the start of.
    pub fn echoed_by(&self, reset: &Reset) -> Option<u64> {
        let echo = Echo { tag: reset.stream.try_into().ok()?, number: reset.sequence.try_into().ok()? };
        self.log
            .starting_at(self.first_unpassed())
            .find(|logged| logged.packet.echo == echo)
            .map(|it| it.sequence)
    }

    /// Copies the acknowledged roster that best predicts a packet of the first of these entities, and returns
    /// how far before the horizon it is.
    #[inline]
    pub fn reference_for(&self, entities: &[u32], out: &mut Vec<Block>) -> Option<u64> {
        let (horizon, Packet { round, .. }) = self.horizon?;
        // A roster that ends only a few entities after the first is of less use than the next one.
        let early = entities.get(16).or(entities.last()).copied().unwrap_or(u32::MAX);
        let reaches = |logged: &&Logged<Packet>| {
            let last = self.log.entries_of(logged).next_back();
            logged.sequence == horizon
                || last.is_some_and(|Entry { block, .. }| block.first + block.members.ilog2() >= early)
        };
        let near = self.log.starting_at((horizon + 1).saturating_sub(ROSTER_REACH));
        let logged = (near.take_while(|logged| logged.sequence <= horizon))
            .filter(|logged| logged.packet.is_acked && logged.packet.round == round)
            .find(reaches)?;
        out.clear();
        out.extend(self.log.entries_of(logged).map(|entry| entry.block));
        Some(horizon - logged.sequence)
    }
}
