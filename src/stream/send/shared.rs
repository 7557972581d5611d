//! What all of a sender's peers read.

use std::time::Duration;

use super::teleports::Teleports;
use crate::delivery::SteadyClock;
use crate::format::{AnyStore, Capture, Format, RoundEnd};
use crate::state::fields::Values;
use crate::state::{
    Attributes, D3, EntityId, Field, InputTrail, NetState, Problem, RigidBodyNetState, SettingError,
    StateError, Timestamp,
};
use crate::stream::config::Config;
use crate::stream::error::SendError;
use crate::world::{AttributeSet, Description, Locator, Separable, World};

/// One peer's chance to send.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    /// On the steady clock, as is `next_beat`.
    pub now: Timestamp,
    pub caller_now: Timestamp,
    /// The time that packets carry.
    pub time: Timestamp,
    /// Whether the peer's send rate allows new states.
    pub is_beat: bool,
    /// Whether states are sent: on a beat, or those that the link had no space for on the last one.
    pub sends_states: bool,
    /// The time between the last two beats.
    pub interval: Duration,
    pub next_beat: Timestamp,
}

/// The entities and their states, with the checks that keep every one of them sendable.
#[derive(Debug)]
pub(super) struct Shared {
    pub config: Config,
    pub world: World,
    pub store: AnyStore,
    /// A copy in version 1, while a sender of version 2 has peers that read only that.
    pub older_store: Option<AnyStore>,
    pub locator: Locator,
    pub clock: SteadyClock,
    pub teleports: Teleports,
    /// The largest packet that one entity may need, so that every peer can be sent it.
    pub entity_limit: usize,
    /// A copy of an entity's attributes to edit, kept so that an edit on every tick allocates nothing.
    pub draft: Attributes,
    /// The same for its fields.
    pub field_draft: Values,
}

impl Shared {
    /// Refuses settings under which not even the smallest entity could be spawned.
    pub fn new(name: &str, config: &Config) -> Result<Self, SettingError> {
        let store = AnyStore::new(config.format, config.profile, config.fields());
        let mut shared = Self {
            config: config.clone(),
            world: World::new(name, config.is_hidden_by_default),
            store,
            older_store: None,
            locator: Locator::default(),
            clock: SteadyClock::default(),
            teleports: Teleports::default(),
            entity_limit: config.entity_limit(),
            draft: Attributes::default(),
            field_draft: Values::default(),
        };
        shared.serve_own_format();
        let fits = shared.check_entity(name, "a", &Attributes::new(name), &NetState::Empty).is_ok();
        if let Some(schema) = config.fields().filter(|_| config.format == Format::BinaryV2) {
            let expected = "few and short enough to leave space for an entity in a stream's first packet";
            let found = format_args!("{} fields", schema.fields().len());
            SettingError::require(fits, "fields", expected, found)?;
        }
        match config.budget.filter(|_| config.entity_limit() < config.mtu) {
            Some(budget) => SettingError::require(
                fits,
                "budget",
                "enough for two packets of one entity",
                format_args!("{budget} bytes a second"),
            ),
            None => SettingError::require(fits, "mtu", "enough for a packet of one entity", config.mtu),
        }?;
        Ok(shared)
    }

    /// The store that a peer of this format is served from.
    #[inline]
    pub fn store_for(&self, format: Format) -> &AnyStore {
        self.older_store.as_ref().filter(|_| format != self.config.format).unwrap_or(&self.store)
    }

    /// Makes ready to serve a peer in this format.
    pub fn offer(&mut self, format: Format) -> Result<(), SendError> {
        if format == self.config.format {
            return Ok(());
        }
        let is_older = format == Format::Binary && self.config.format == Format::BinaryV2;
        let expected = "the sender's own, or version 1 for a sender of version 2";
        SettingError::require(is_older, "format", expected, format_args!("{format:?}"))?;
        if self.older_store.is_none() {
            self.check_entities(self.entity_limit, AttributeSet::default())?;
            debug_assert_eq!(self.world.large_entities, 0);
            self.world.separable = AttributeSet::default();
            let mut store = AnyStore::new(format, self.config.profile, self.config.fields());
            for index in 0..self.world.status.len() as u32 {
                store.spawn(index, 0);
                store.mirror(&self.store, &self.world, index);
            }
            self.older_store = Some(store);
        }
        Ok(())
    }

    /// Drops what only peers of an older format need.
    pub fn serve_own_format(&mut self) {
        self.older_store = None;
        if self.config.format == Format::BinaryV2 {
            self.world.separable = Separable::SET;
        }
    }

    /// Is called before the world's round closes.
    pub fn end_round(&mut self, end: RoundEnd) {
        self.world.field_reach = (self.config.format == Format::BinaryV2).then_some(end.reach);
        self.store.end_round(&self.world, end);
        if let Some(older) = &mut self.older_store {
            self.world.changed.iter().for_each(|&index| older.mirror(&self.store, &self.world, index));
            older.end_round(&self.world, end);
        }
    }

    #[inline(always)]
    pub fn index(&self, id: EntityId) -> Result<u32, SendError> {
        if self.world.ids.contains(id) { Ok(id.index) } else { Err(SendError::UnknownEntity) }
    }

    /// Refuses an entity that a sender of this name and these settings could not send.
    pub fn check_entity(
        &self,
        sender: &str,
        name: &str,
        attributes: &Attributes,
        state: &NetState,
    ) -> Result<(), StateError> {
        let entity = Description {
            sender,
            name,
            attributes,
            inputs: &InputTrail::default(),
            field_bytes: 0,
            apart: self.world.separable,
        };
        Attributes::check_name(Field::Name, name)
            .and_then(|()| attributes.check())
            .and_then(|()| check_size(&self.store, entity, self.entity_limit))
            .and_then(|()| self.store.check(state))
            .map_err(|fault| StateError::new(name, fault))
    }

    /// Refuses a smaller limit on packets if an entity that there is, or the smallest, would not fit it.
    pub fn check_entity_limit(&self, limit: usize) -> Result<(), SendError> {
        let (sender, inputs) = (&*self.world.name, &InputTrail::default());
        let apart = self.world.separable;
        let smallest = Description {
            sender,
            name: "a",
            attributes: &Attributes::new(sender),
            inputs,
            field_bytes: 0,
            apart,
        };
        let fits = check_size(&self.store, smallest, limit).is_ok();
        SettingError::require(fits, "mtu", "enough for a packet of one entity", limit)?;
        self.check_entities(limit, apart)
    }

    /// Refuses the first entity that would not fit a packet even with these payloads apart.
    fn check_entities(&self, limit: usize, apart: AttributeSet) -> Result<(), SendError> {
        let (sender, inputs) = (&*self.world.name, &InputTrail::default());
        for index in self.world.ids.used() {
            let details = &self.world.details[index as usize];
            let entity = Description { inputs, apart, ..details.describe(sender) };
            check_size(&self.store, entity, limit).map_err(|fault| StateError::new(entity.name, fault))?;
        }
        Ok(())
    }

    pub fn set_entity_limit(&mut self, limit: usize) {
        if limit != std::mem::replace(&mut self.entity_limit, limit) {
            self.world.refit(|entity| check_size(&self.store, entity, limit).is_ok());
        }
    }

    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        let sender = &self.world.name;
        self.check_entity(sender, name, &Attributes::new(sender), &NetState::Empty)?;
        if self.world.find(name).is_some() {
            return Err(SendError::NameTaken(name.to_owned()));
        }
        if self.world.ids.len() == self.config.max_entities {
            return Err(SendError::TooManyEntities(self.config.max_entities));
        }
        let id = self.world.spawn(name);
        for store in self.older_store.iter_mut().chain([&mut self.store]) {
            store.spawn(id.index, self.world.round);
        }
        Ok(id)
    }

    #[inline(always)]
    fn capture(&self, index: u32, at: Timestamp) -> Capture {
        let (round, status) = (self.world.round, &self.world.status[index as usize]);
        Capture {
            index,
            at,
            round,
            is_sent_anyway: status.attributes_changed == round
                || (status.has_fields && status.changed == round),
            is_watched: status.watchers > 0,
        }
    }

    /// Does what [`Self::set_state`] does for the usual body, if this is one.
    #[inline(always)]
    pub fn set_quickly(&mut self, id: EntityId, at: Timestamp, body: &RigidBodyNetState<D3>) -> Option<()> {
        if !self.world.ids.contains(id) {
            return None;
        }
        let capture = self.capture(id.index, at);
        if self.store.set_quickly(capture, body)? {
            self.world.note_capture(id.index, at);
        }
        Some(())
    }

    pub fn set_state(&mut self, id: EntityId, at: Timestamp, state: &NetState) -> Result<(), SendError> {
        let capture = self.capture(self.index(id)?, at);
        let has_changed = if at.fits_wire() {
            self.store.set(capture, state)
        } else {
            Err((Field::CapturedAt, Problem::OutOfRange { limit: Timestamp::WIRE_LIMIT as f64 / 1000.0 }))
        };
        if has_changed.map_err(|fault| StateError::new(&self.world.details[id.index()].name, fault))? {
            self.world.note_capture(id.index, at);
        }
        Ok(())
    }

    pub fn set_attributes(&mut self, id: EntityId, attributes: &Attributes) -> Result<(), SendError> {
        let (index, limit) = (self.index(id)?, self.entity_limit);
        self.check_data(index, attributes.data.as_ref())?;
        Ok(self.world.set_attributes(index, attributes, |entity| check_size(&self.store, entity, limit))?)
    }

    pub fn teleport(&mut self, id: EntityId) -> Result<(), SendError> {
        let index = self.index(id)?;
        let details = &self.world.details[id.index()];
        self.draft.copy_from(&details.attributes);
        self.draft.teleports = self.draft.teleports.wrapping_add(1);
        self.check_entity(&self.world.name, &details.name, &self.draft, &NetState::Empty)?;
        self.teleports.mark(&self.world, &self.store, &self.config.tuning, index);
        self.world.resend(index);
        Ok(())
    }

    pub fn edit_attributes(
        &mut self,
        id: EntityId,
        edit: impl FnOnce(&mut Attributes),
    ) -> Result<(), SendError> {
        self.index(id)?;
        let mut draft = std::mem::take(&mut self.draft);
        draft.copy_from(&self.world.details[id.index()].attributes);
        edit(&mut draft);
        let outcome = self.set_attributes(id, &draft);
        self.draft = draft;
        outcome
    }
}

pub(super) fn check_size(
    store: &AnyStore,
    entity: Description,
    limit: usize,
) -> Result<(), (Field, Problem)> {
    let bytes = store.size_bound(entity) + entity.field_bytes - entity.saving();
    if bytes <= limit {
        return Ok(());
    }
    // In version 2, only a peer of version 1 keeps the payloads from travelling apart.
    let further_saving = Description { apart: Separable::SET, ..entity }.saving() - entity.saving();
    let problem = match store {
        AnyStore::V2(_) if bytes - further_saving <= limit => Problem::NeedsFragments { bytes, limit },
        _ => Problem::TooLong { bytes, limit },
    };
    Err((Field::Attributes, problem))
}
