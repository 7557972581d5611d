//! Tells where a packet's bits went.

use crate::format::inspection::{InspectedUpdate, Inspection};
use crate::format::meter::Meter;
use crate::format::quantise::Flags;
use crate::format::v2::codes::Context;
use crate::format::v2::motion::SymbolLog;

/// Observes a packet as it is read. `()` observes nothing and costs nothing.
pub(super) trait Observer: Meter + SymbolLog {
    /// An entity has a mark of this size.
    #[inline(always)]
    fn mark(&mut self, _index: u32, _bits: usize) {}

    /// An entity has motion, from the state in this packet.
    #[inline(always)]
    fn baseline(&mut self, _index: u32, _sequence: u64) {}
}

impl Observer for () {}

pub(super) struct Inspector<'a> {
    inspection: &'a mut Inspection,
    /// The update that the next motion is of, or one before it.
    next_motion: usize,
}

impl<'a> Inspector<'a> {
    pub fn new(inspection: &'a mut Inspection) -> Self {
        Self { inspection, next_motion: 0 }
    }

    pub fn finish(self, name_of: impl Fn(u32) -> Option<String>) {
        self.inspection.updates.iter_mut().for_each(|update| update.name = name_of(update.index));
    }

    fn update(&mut self, index: u32) -> &mut InspectedUpdate {
        let updates = &mut self.inspection.updates;
        if updates.last().is_none_or(|last| last.index != index) {
            updates.push(InspectedUpdate { index, name: None, baseline: None, bits: 0 });
        }
        let last = updates.len() - 1;
        &mut updates[last]
    }
}

impl Meter for Inspector<'_> {
    fn spent(&mut self, part: &'static str, position: usize) {
        self.inspection.spent(part, position);
    }

    fn field(&mut self, entity: u32, field: usize, bits: usize) {
        let Inspection { field_bits, updates, .. } = &mut *self.inspection;
        field_bits.resize(field_bits.len().max(field + 1), 0);
        field_bits[field] += bits;
        if let Ok(place) = updates.binary_search_by_key(&entity, |update| update.index) {
            updates[place].bits += bits;
        }
    }
}

impl Observer for Inspector<'_> {
    fn mark(&mut self, index: u32, bits: usize) {
        self.update(index).bits += bits;
    }

    fn baseline(&mut self, index: u32, sequence: u64) {
        self.update(index).baseline = Some(sequence);
    }
}

impl SymbolLog for Inspector<'_> {
    fn symbol(&mut self, flags: Flags, context: Context, symbol: u32) {
        self.inspection.symbols.push(context.tally_place(flags.kind() as usize, symbol));
    }

    fn motion(&mut self, parts: &[(&'static str, usize)]) {
        parts.iter().for_each(|&(part, bits)| self.inspection.add(part, bits));
        let mut moving = self.inspection.updates.iter_mut().enumerate().skip(self.next_motion);
        if let Some((at, update)) = moving.find(|(_, update)| update.baseline.is_some()) {
            update.bits += parts.iter().map(|(_, bits)| bits).sum::<usize>();
            self.next_motion = at + 1;
        }
    }
}
