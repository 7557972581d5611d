use crate::format::inspection::{InspectedUpdate, Inspection};
use crate::format::v1::entropy::{Context, SymbolLog};

/// Observes a packet as it is read. `()` observes nothing and costs nothing.
pub(crate) trait Meter: SymbolLog {
    /// The bits up to `position` that are not yet accounted for went on `part`.
    #[inline(always)]
    fn spent(&mut self, _part: &'static str, _position: usize) {}

    #[inline(always)]
    fn update(&mut self, _index: u32, _baseline: Option<u64>, _bits: usize) {}
}

impl Meter for () {}

impl SymbolLog for Inspection {
    fn symbol(&mut self, context: Context, symbol: u32) {
        self.symbols.extend(context.digit(symbol));
    }
}

impl Meter for Inspection {
    fn spent(&mut self, part: &'static str, position: usize) {
        let bits = position.saturating_sub(self.bits.iter().map(|(_, bits)| bits).sum());
        match self.bits.iter_mut().find(|(known, _)| *known == part) {
            Some((_, total)) => *total += bits,
            None => self.bits.push((part, bits)),
        }
    }

    fn update(&mut self, index: u32, baseline: Option<u64>, bits: usize) {
        self.updates.push(InspectedUpdate { index, name: None, baseline, bits });
    }
}
