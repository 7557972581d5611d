use crate::format::inspection::{InspectedUpdate, Inspection};
use crate::format::meter;
use crate::format::v1::entropy::{Context, SymbolLog};

/// Observes a packet as it is read. `()` observes nothing and costs nothing.
pub(crate) trait Meter: meter::Meter + SymbolLog {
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
    fn update(&mut self, index: u32, baseline: Option<u64>, bits: usize) {
        self.updates.push(InspectedUpdate { index, name: None, baseline, bits });
    }
}
