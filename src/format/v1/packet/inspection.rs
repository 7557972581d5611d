use crate::format::v1::entropy::{Context, SymbolLog};

/// How a binary packet was made, from [`Receiver::inspect`](crate::Receiver::inspect).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// The packet's updates and removals, in order.
    pub updates: Vec<InspectedUpdate>,
    /// The bits spent on each part, which add up to the packet's size. The labels are for people to read.
    pub bits: Vec<(&'static str, usize)>,
    /// Each entropy-coded symbol, as the place of its digit among all those of `schema/code-lengths.txt`.
    pub symbols: Vec<usize>,
}

/// One entity's part of an [`Inspection`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InspectedUpdate {
    /// The entity's number on the wire.
    pub index: u32,
    /// Its name, if the receiver knows one.
    pub name: Option<String>,
    /// The packet that the update is coded against; none for a full state or a removal.
    pub baseline: Option<u64>,
    /// The size of the update.
    pub bits: usize,
}

/// Watches a packet being read. The unit type does so for free.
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
