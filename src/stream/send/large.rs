//! The large payloads that one peer lacks.
//!
//! Such a payload is left out of its entity's updates, and sent as a transfer. Once all of that is acknowledged,
//! the updates refer to it, until one of them is acknowledged too. A payload that has changed by then is sent anew.

use std::collections::BTreeMap;

use crate::delivery::OutgoingTransfers;
use crate::state::TransferId;
use crate::world::{Apart, Presence, Separable, Views, World};

/// An entity takes its turn in a lane, which has a slot for each of its payloads. So it never holds one slot
/// while it waits for another.
const LANES: usize = TransferId::SLOTS / Separable::ALL.len();

#[derive(Clone, Copy, Debug)]
enum Turn {
    Waiting { ticket: u64 },
    InLane(usize),
}

/// What the peer lacks of one entity, in the order of [`Separable::ALL`].
#[derive(Debug)]
struct Debt {
    turn: Turn,
    payloads: [Option<Owed>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Owed {
    /// The round of the newest value that has been left out of an update.
    round: u64,
    transfer: Option<Transfer>,
}

#[derive(Clone, Copy, Debug)]
struct Transfer {
    id: TransferId,
    /// The round of the value that it has.
    round: u64,
    /// The packet from which on the entity's updates refer to it.
    referred_since: Option<u64>,
}

impl Debt {
    fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.payloads.iter().flatten().flat_map(|owed| &owed.transfer)
    }

    fn is_paid(&self) -> bool {
        self.payloads.iter().all(Option::is_none)
    }

    fn apart(&self) -> Apart {
        let mut apart = Apart::default();
        for (place, owed) in self.payloads.iter().enumerate() {
            let Some(owed) = owed else { continue };
            apart.withheld = apart.withheld.with(Separable::ALL[place].field());
            apart.references[place] = owed.transfer.and_then(|it| it.referred_since.and(Some(it.id)));
        }
        apart
    }

    /// Whether an update would bring some value of every payload, as an introduction has to.
    fn is_referred(&self) -> bool {
        let is_referred = |owed: &Owed| owed.transfer.is_some_and(|it| it.referred_since.is_some());
        self.payloads.iter().flatten().all(is_referred)
    }
}

/// The parts of a peer that its large entities act on.
pub(super) struct Stream<'a> {
    pub views: &'a mut Views,
    pub transfers: &'a mut OutgoingTransfers,
    pub next_sequence: u64,
}

#[derive(Debug, Default)]
pub(super) struct LargeEntities {
    /// By entity index.
    debts: BTreeMap<u32, Debt>,
    /// The entities that have their turn, and by their tickets those that wait for it.
    lanes: Vec<Option<u32>>,
    waiting: BTreeMap<u64, u32>,
    next_ticket: u64,
}

impl LargeEntities {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.debts.is_empty()
    }

    /// Notes what the updates of the entities that are about to be sent must leave out, and begins what
    /// transfers it can. An entity that cannot be introduced yet is taken off the list.
    pub fn prepare(&mut self, world: &World, stream: &mut Stream, chosen: &mut Vec<u32>) {
        chosen.retain(|&index| self.admit(world, stream, index));
        while let Some(lane) = self.free_lane()
            && let Some((_, index)) = self.waiting.pop_first()
        {
            self.lanes.resize(self.lanes.len().max(lane + 1), None);
            self.lanes[lane] = Some(index);
            self.debts.entry(index).and_modify(|debt| debt.turn = Turn::InLane(lane));
        }
        (0..self.lanes.len()).for_each(|lane| self.start_transfers(world, stream, lane));
        self.settle(stream);
    }

    /// Whether [`Self::prepare`] has a transfer to begin.
    pub fn can_start(&self) -> bool {
        let lacks_transfer =
            |index| self.debts[index].payloads.iter().flatten().any(|owed| owed.transfer.is_none());
        !self.waiting.is_empty() && self.free_lane().is_some()
            || self.lanes.iter().flatten().any(lacks_transfer)
    }

    fn free_lane(&self) -> Option<usize> {
        (0..LANES).find(|&lane| self.lanes.get(lane).is_none_or(Option::is_none))
    }

    /// Returns whether there is anything to send of the entity now.
    fn admit(&mut self, world: &World, stream: &mut Stream, index: u32) -> bool {
        let Some(view) = stream.views.get(index).filter(|view| view.is_wanted()) else { return true };
        let acked_round = view.acked_round();
        if world.status[index as usize].attributes_changed <= acked_round {
            return true;
        }
        self.note_changes(world, stream, index, acked_round);
        if acked_round > 0 || self.debts.get(&index).is_none_or(Debt::is_referred) {
            return true;
        }
        let view = stream.views.of(index);
        if view.removal.is_some() {
            // The removal of the entity that had its index need not wait with it.
            view.presence = Presence::Held;
            return true;
        }
        // An earlier introduction may yet be acknowledged, and then it can move on.
        if view.presence == Presence::Shown {
            stream.views.queue(index);
        }
        false
    }

    fn note_changes(&mut self, world: &World, stream: &mut Stream, index: u32, acked_round: u64) {
        let details = &world.details[index as usize];
        let mut payloads = match self.debts.get(&index) {
            Some(debt) => debt.payloads,
            None if details.apart.is_empty() => return,
            None => [None; 2],
        };
        for (owed, attribute) in payloads.iter_mut().zip(Separable::ALL) {
            let round = details.field_round(attribute.field());
            debug_assert!(
                round <= world.closed_round(),
                "a round stands for one value only once it is closed"
            );
            // A value that was ever left out stays apart: an ack of the updates since says nothing of it.
            if round <= acked_round || owed.is_some_and(|owed| owed.round == round) {
                continue;
            }
            let mut transfer = owed.take().and_then(|owed| owed.transfer);
            match attribute.of(&details.attributes).filter(|_| details.apart.contains(attribute.field())) {
                Some(payload) => {
                    if let Some(unsent) = transfer.as_mut()
                        && stream.transfers.replace(unsent.id, payload)
                    {
                        unsent.round = round;
                    }
                    *owed = Some(Owed { round, transfer });
                }
                None => transfer.into_iter().for_each(|overtaken| stream.transfers.end(overtaken.id)),
            }
        }
        match self.debts.get_mut(&index) {
            Some(debt) => debt.payloads = payloads,
            None => self.enqueue(index, payloads),
        }
        self.publish(stream, index);
    }

    fn enqueue(&mut self, index: u32, payloads: [Option<Owed>; 2]) {
        self.waiting.insert(self.next_ticket, index);
        self.debts.insert(index, Debt { turn: Turn::Waiting { ticket: self.next_ticket }, payloads });
        self.next_ticket += 1;
    }

    /// Brings the entity's updates into line with its debt.
    fn publish(&mut self, stream: &mut Stream, index: u32) {
        let apart = self.debts.get(&index).filter(|debt| !debt.is_paid()).map(Debt::apart);
        stream.views.set_apart(index, apart);
        if apart.is_none() {
            self.cancel(stream.transfers, index);
        }
    }

    fn start_transfers(&mut self, world: &World, stream: &mut Stream, lane: usize) {
        let Some(index) = self.lanes[lane] else { return };
        let (details, debt) = (&world.details[index as usize], self.debts.get_mut(&index));
        for (place, owed) in debt.into_iter().flat_map(|debt| &mut debt.payloads).enumerate() {
            let attribute = Separable::ALL[place];
            // A value that has changed since is noted with the entity's next update, and may be small.
            if let Some(Owed { round, transfer: transfer @ None }) = owed
                && *round == details.field_round(attribute.field())
                && let Some(payload) = attribute.of(&details.attributes)
            {
                let id = stream.transfers.start((lane * Separable::ALL.len() + place) as u8, payload);
                *transfer = Some(Transfer { id, round: *round, referred_since: None });
            }
        }
    }

    /// Acts on what the peer has acknowledged.
    pub fn settle(&mut self, stream: &mut Stream) {
        for lane in 0..self.lanes.len() {
            if let Some(index) = self.lanes[lane] {
                self.refer(stream, index);
                self.retire(stream, index);
            }
        }
    }

    /// Has an entity's updates refer to its transfers once all are complete, so that they apply together.
    fn refer(&mut self, stream: &mut Stream, index: u32) {
        let Some(debt) = self.debts.get_mut(&index) else { return };
        if debt.transfers().all(|transfer| transfer.referred_since.is_some())
            || !debt.transfers().all(|transfer| stream.transfers.is_complete(transfer.id))
        {
            return;
        }
        for transfer in debt.payloads.iter_mut().flatten().flat_map(|owed| &mut owed.transfer) {
            transfer.referred_since.get_or_insert(stream.next_sequence);
        }
        self.publish(stream, index);
        stream.views.of(index).set_lost();
        stream.views.queue(index);
    }

    /// Ends the transfers that an acknowledged update has referred to. If more is owed, others go first.
    fn retire(&mut self, stream: &mut Stream, index: u32) {
        let Some(debt) = self.debts.get_mut(&index) else { return };
        let (view, mut has_retired) = (stream.views[index], false);
        for payload in &mut debt.payloads {
            let is_applied = |it: &mut Transfer| it.referred_since.is_some_and(|at| view.is_acked_since(at));
            if let Some(applied) = payload.as_mut().and_then(|owed| owed.transfer.take_if(is_applied)) {
                stream.transfers.end(applied.id);
                payload.take_if(|owed| owed.round == applied.round);
                has_retired = true;
            }
        }
        if !has_retired {
            return;
        }
        if debt.transfers().next().is_none() && !debt.is_paid() {
            let payloads = debt.payloads;
            self.cancel(stream.transfers, index);
            self.enqueue(index, payloads);
        }
        self.publish(stream, index);
    }

    /// Forgets an entity, and stops its transfers.
    pub fn cancel(&mut self, transfers: &mut OutgoingTransfers, index: u32) {
        let Some(debt) = self.debts.remove(&index) else { return };
        debt.transfers().for_each(|transfer| transfers.end(transfer.id));
        match debt.turn {
            Turn::Waiting { ticket } => _ = self.waiting.remove(&ticket),
            Turn::InLane(lane) => self.lanes[lane] = None,
        }
    }
}
