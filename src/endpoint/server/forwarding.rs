//! Which of the other players' commands a client is sent.

use std::time::Duration;

use super::command_buffer::CommandBuffer;
use crate::delivery::Conditions;
use crate::format::datagram::{Forwarded, max_command_bytes};
use crate::state::fields::Schema;
use crate::state::{EntityId, PeerId};

/// A player's forwarded commands are cut to this, unless one command can be longer.
const MAX_BYTES: usize = 128;
/// Forwarded commands get at most this share of a budget or of a thin link, as states matter more.
const SHARE: f64 = 0.25;

/// One player's commands, for the clients that see one of its entities.
#[derive(Debug)]
pub(super) struct Offer {
    pub from: PeerId,
    pub entities: Vec<EntityId>,
    pub forwarded: Forwarded,
}

/// The commands of the player with this number, as they are forwarded on this tick.
pub(super) fn code(player: u32, commands: &CommandBuffer, tick: u64, schema: &Schema) -> Option<Forwarded> {
    let mut run = commands.to_forward(tick)?;
    run.truncate_to(schema, MAX_BYTES.max(max_command_bytes(schema)));
    Some(Forwarded { player, run: run.to_bytes(schema) })
}

#[derive(Debug, Default)]
pub(super) struct Forwarding {
    /// The last tick on which the client was sent any.
    pub tick: u64,
    /// The bytes by which it has had more than its share.
    debt: f64,
    /// How many it was ever sent, so that the players take turns when not all fit.
    turn: usize,
}

impl Forwarding {
    /// Those of the offers that are sent on this tick, with the first to go last.
    pub fn choose(
        &mut self,
        mut offers: Vec<&Forwarded>,
        tick: u64,
        tick_length: Duration,
        link: Conditions,
    ) -> Vec<Forwarded> {
        let seconds = (tick - std::mem::replace(&mut self.tick, tick)) as f64 * tick_length.as_secs_f64();
        let capacity = link.budget.into_iter().chain(link.link_rate).fold(f64::MAX, f64::min);
        let mut credit = SHARE * capacity * seconds.min(1.0) - self.debt;
        let first = self.turn % offers.len().max(1);
        offers.rotate_left(first);
        let is_affordable = |offer: &&Forwarded| {
            let has_credit = credit > 0.0;
            credit -= if has_credit { offer.usual_bytes() as f64 } else { 0.0 };
            has_credit
        };
        let mut chosen: Vec<_> = offers.into_iter().take_while(is_affordable).cloned().collect();
        (self.debt, self.turn) = ((-credit).max(0.0), first + chosen.len());
        chosen.reverse();
        chosen
    }
}
