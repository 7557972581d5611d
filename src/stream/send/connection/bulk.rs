//! What a connection sends besides states, at a pace of its own: fragments, and the cargo of a layer above.

use super::{Connection, Packed, Purpose};
use crate::delivery::{Conditions, Parcel};
use crate::format::PacketPlan;
use crate::state::Timestamp;
use crate::stream::send::shared::{Pass, Shared};
use crate::world::Views;

impl Connection {
    /// Fragments are wasted on a peer that does not acknowledge them.
    pub fn takes_fragments(&self, now: Timestamp) -> bool {
        !self.transfers.is_idle() && self.stream.partner.is_some() && self.stream.is_answered(now)
    }

    /// The count of bytes sent that fragments may take the peer up to in this pass, if there can be any. It is
    /// asked before states are sent, which could otherwise use up every chance.
    #[inline]
    pub fn fragment_limit(&mut self, shared: &Shared, pass: Pass, views: &mut Views) -> Option<u64> {
        self.takes_fragments(pass.now).then(|| self.byte_limit(shared, pass, views))
    }

    pub fn byte_limit(&mut self, shared: &Shared, pass: Pass, views: &mut Views) -> u64 {
        self.repair_losses(&shared.world, views, pass.now);
        let limit = if self.link_allowance(shared, pass) == Some(0) { 0 } else { self.budget_limit() };
        self.stats.bytes_sent.saturating_add(limit as u64)
    }

    /// What is left of a [`byte_limit`](Self::byte_limit).
    pub fn bytes_left(&self, byte_limit: u64) -> usize {
        let left = byte_limit.saturating_sub(self.stats.bytes_sent + self.hold.reserved as u64);
        left.try_into().unwrap_or(usize::MAX)
    }

    pub fn conditions(&self, shared: &Shared) -> Conditions {
        let is_controlled = shared.config.controls_congestion;
        Conditions {
            budget: shared.config.budget.map(f64::from),
            link_rate: self.congestion.limited_rate().filter(|_| is_controlled),
            has_queue: is_controlled && self.congestion.suspects_queue(),
            mtu: self.mtu,
            frame: shared.clock.frame(),
            bytes_sent: self.stats.bytes_sent,
        }
    }

    /// Counts bytes that have gone with the latest packets, as if the last of those had been that much longer.
    pub fn charge(&mut self, now: Timestamp, bytes: usize) {
        self.hold.reserved = 0;
        self.sent.add_to_newest(bytes, self.congestion.on_sent(now, bytes));
        self.stats.bytes_sent += bytes as u64;
        if let Some(budget) = &mut self.budget {
            budget.spend(bytes);
        }
    }

    /// Sends the fragments that are due. Each has a packet of its own, so that no state shares its fate.
    pub fn send_fragments(&mut self, shared: &Shared, pass: Pass, views: &mut Views, byte_limit: u64) {
        // A pass for another reason must not find a better pace than the timeout went by.
        if pass.now < self.transfers.pace.ready_at() {
            return;
        }
        self.transfers.pace.refill(pass.now, self.conditions(shared));
        while let Some(allowance) = self.transfers.pace.allowance()
            && let Some(parcel) = self.transfers.next_parcel()
        {
            let limit = self.bytes_left(byte_limit).min(allowance).min(self.mtu);
            let Some(packed) = self.send_parcel(shared, pass, views, parcel, limit) else { break };
            self.transfers.pace.spend(packed.bytes);
        }
    }

    /// Sends as much of a parcel as fits, unless that is nothing.
    fn send_parcel(
        &mut self,
        shared: &Shared,
        pass: Pass,
        views: &mut Views,
        mut parcel: Parcel,
        limit: usize,
    ) -> Option<Packed> {
        let sequence = self.sent.next_sequence();
        let plan = PacketPlan {
            limit: limit.saturating_sub(self.hold.framing),
            ..Self::plan(&self.stream, shared, pass, sequence, self.mtu)
        };
        let space = self.encoder.fragment_space(shared.store_for(self.format), &plan, views, &parcel)?;
        parcel.fragment.iter_mut().for_each(|fragment| fragment.bytes.truncate(space));
        let packed = self.send(shared, pass, views, Purpose::Parcel(&parcel), &[], limit)?;
        self.transfers.on_sent(sequence, &parcel);
        Some(packed)
    }

    /// When the next fragment is due.
    #[inline]
    pub fn next_fragment(&self, now: Timestamp) -> Option<Timestamp> {
        (self.takes_fragments(now) && self.transfers.has_parcel()).then(|| self.transfers.pace.ready_at())
    }
}
