//! Which of a peer's pending entities go out now.

use crate::format::PacketSize;
use crate::world::Views;

/// The bytes that a budget allows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    pub due: usize,
    /// With what can be borrowed from the time to come, which only the most urgent entity may.
    pub most: usize,
    pub mtu: usize,
}

#[derive(Debug, Default)]
pub(super) struct Selector {
    /// The entity that goes first among equally urgent ones.
    turn: u32,
}

impl Selector {
    /// Keeps the most urgent entities that fit, in order, and queues the others again.
    pub fn fit(
        &mut self,
        chosen: &mut Vec<u32>,
        views: &mut Views,
        Allowance { due, most, mtu }: Allowance,
        mut measure: impl FnMut(&Views, u32) -> PacketSize,
    ) {
        let urgency = |index: &u32| views.get(*index).map_or(0.0, |view| view.urgency);
        let place = |index: &u32| index.wrapping_sub(self.turn);
        chosen
            .sort_unstable_by(|a, b| urgency(b).total_cmp(&urgency(a)).then_with(|| place(a).cmp(&place(b))));
        let (mut total, mut taken) = (0, 0);
        for &index in chosen.iter() {
            let PacketSize { header, update } = measure(views, index);
            let starts_packet = (total + update).div_ceil(mtu) > usize::div_ceil(total, mtu);
            total += update + if starts_packet { header } else { 0 };
            // Nothing overtakes the most urgent entity, so a large one gets its turn by waiting.
            if total > if taken == 0 { most } else { due } {
                break;
            }
            taken += 1;
            self.turn = index + 1;
        }
        chosen.drain(taken..).for_each(|index| views.queue(index));
        chosen.sort_unstable();
    }
}
