//! Checks that an entity could be sent by whichever peer comes to own it.

use super::wire::{self, MAX_PEER_NAME_BYTES, Record};
use crate::state::limits::MAX_EPOCH;
use crate::state::{Attributes, EntityId, NetState, SettingError, Timestamp};
use crate::stream::{Config, SendError, Sender};

/// Enough for a body or a notice in JSON, with the longest peer names.
const MIN_PACKET_BYTES: usize = 1000;

#[derive(Debug)]
pub struct SizeCheck {
    /// It has the longest name that a peer can have, and no peers to send to.
    trial: Sender,
}

impl SizeCheck {
    pub fn new(config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        SettingError::require(config.mtu >= MIN_PACKET_BYTES, "mtu", "at least 1000 in a room", config.mtu)?;
        // A stream keeps each entity within half its budget.
        let budget = config.budget.unwrap_or(u32::MAX);
        let is_enough = budget as usize / 2 >= MIN_PACKET_BYTES;
        SettingError::require(is_enough, "budget", "at least 2000 bytes a second in a room", budget)?;
        Ok(Self { trial: Sender::new(&"x".repeat(MAX_PEER_NAME_BYTES), config)? })
    }

    /// Refuses an entity that would not fit a packet of some other peer, which could then never own it.
    pub fn check_sendable(
        &mut self,
        name: &str,
        state: NetState,
        attributes: &Attributes,
    ) -> Result<(), SendError> {
        let longest = "x".repeat(MAX_PEER_NAME_BYTES);
        let worst = Attributes {
            owner: longest.clone(),
            epoch: MAX_EPOCH,
            holder: Some(longest),
            room: wire::write(&Record::LONGEST),
            ..attributes.clone()
        };
        self.try_out(name, |trial, id| {
            trial.set_attributes(id, &worst).and(trial.set_state(id, Timestamp::ZERO, state))
        })
    }

    fn try_out(
        &mut self,
        name: &str,
        attempt: impl FnOnce(&mut Sender, EntityId) -> Result<(), SendError>,
    ) -> Result<(), SendError> {
        let id = self.trial.spawn(name)?;
        let outcome = attempt(&mut self.trial, id);
        self.trial.despawn(id).and(outcome)
    }
}
