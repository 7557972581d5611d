use super::inspection::Inspection;

/// Observes where a packet's bits go as it is read. `()` observes nothing and costs nothing.
pub(crate) trait Meter {
    /// The bits up to `position` that are not yet accounted for went on `part`.
    #[inline(always)]
    fn spent(&mut self, _part: &'static str, _position: usize) {}

    /// So many bits went on one of the game's fields, of the entity with this number.
    #[inline(always)]
    fn field(&mut self, _entity: u32, _field: usize, _bits: usize) {}
}

impl Meter for () {}

impl Meter for Inspection {
    fn spent(&mut self, part: &'static str, position: usize) {
        self.add(part, position.saturating_sub(self.bits.iter().map(|(_, bits)| bits).sum()));
    }
}

impl Inspection {
    pub(crate) fn add(&mut self, part: &'static str, bits: usize) {
        match self.bits.iter_mut().find(|(known, _)| *known == part) {
            Some((_, total)) => *total += bits,
            None => self.bits.push((part, bits)),
        }
    }
}
