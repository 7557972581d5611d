//! Tells the other peers of a removal only after this peer's messages about the entity.
//!
//! Every peer repeats the removals that it hears of. So one that was told early would overtake the messages on
//! their way to another, and all have to wait.

use super::claims::Ownership;
use crate::room::config::Role;
use crate::room::entities::Status;
use crate::room::notices::Withheld;
use crate::room::session::Session;
use crate::state::EntityId;

/// A removal waits at most so many timeouts. A recipient that has crashed or stalls is given up sooner, so only a
/// link that is slow but alive takes this long.
const MAX_TIMEOUTS: u32 = 4;

/// Call it between remembering an entity's removal and discarding the entity.
pub fn withhold_if_mentioned(ownership: &mut Ownership, session: &mut Session, id: EntityId) {
    let entry = &mut ownership.table[id];
    let entity = entry.identity();
    if session.mentions.is_mentioned(&entity) && !session.publisher.is_frozen() {
        session.removals.withhold(entity.gone(), &mut session.publisher);
        let deadline = session.clock.uptime() + MAX_TIMEOUTS * session.config.timeout;
        session.mentions.withhold(Withheld { entity, offer: entry.published.take(), deadline });
    }
}

/// Posts the removals whose messages have arrived, and offers the entities that have taken their names.
pub fn disclose_due(ownership: &mut Ownership, session: &mut Session) {
    let (uptime, is_relay) = (session.clock.uptime(), session.role() == Role::Relay);
    for Withheld { entity, offer, .. } in session.mentions.take_due(uptime) {
        session.publisher.catch_up(|publisher| {
            session.removals.disclose(entity.gone(), uptime, publisher);
            let Some(offer) = offer else { return };
            publisher.withdraw_offer(offer);
            let Some(namesake) = ownership.table.find(&entity.name) else { return };
            let entry = &mut ownership.table[namesake];
            // One that is refused is not sent, as it would not have been earlier.
            match entry.status {
                Status::Owned => _ = publisher.publish(entry, None),
                Status::Followed { peer, .. } if is_relay => _ = publisher.publish(entry, Some(peer)),
                _ => {}
            }
        });
    }
}
