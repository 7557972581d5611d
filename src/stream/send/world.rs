//! The owner's entities, as all peers see them.
//!
//! Changes are stamped with the *round* in which they will first be sent. A peer that has acknowledged an
//! entity as of some round therefore lacks exactly what has a later stamp.

use std::collections::HashMap;

use super::history::{History, Ring, Version};
use crate::format::v1::{self, Estimator, Fields, Flags, Model, Quantised, Tick};
use crate::json;
use crate::state::{
    Attributes, D3, EntityId, Field, InputTrail, NetState, Problem, RigidBodyNetState, SettingError,
    StateError, Timestamp,
};
use crate::stream::{Config, Format, SendError};

/// A state that is unchanged but has a velocity is captured anew this often, in microseconds, or replicas
/// would extrapolate it away.
const RECAPTURE: i64 = 100_000;

/// What every update reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    generation: u32,
    pub live: bool,
    pub ring: Ring,
    /// The rounds of the last change of any kind, and of the attributes.
    pub changed: u64,
    pub attributes_changed: u64,
}

#[derive(Debug, Default)]
pub(super) struct Details {
    pub name: String,
    pub attributes: Attributes,
    pub field_rounds: [u64; Fields::COUNT],
    pub inputs: InputTrail,
    /// The round in which each of the earlier inputs was set.
    input_rounds: Vec<u64>,
    pub priority: f32,
    /// The latest state in the JSON format, which has no history.
    pub state: NetState,
    pub captured_at: Timestamp,
}

#[derive(Debug)]
pub(super) struct World {
    pub name: String,
    pub config: Config,
    pub model: Model,
    pub estimator: Estimator,
    pub slots: Vec<Slot>,
    pub details: Vec<Details>,
    pub history: History,
    names: HashMap<String, u32>,
    free: Vec<u32>,
    draft: Attributes,
    /// The round that changes are now stamped with.
    pub round: u64,
    /// The entities that have changed in it.
    pub changed: Vec<u32>,
    /// The latest capture time given in it.
    pub captured_at: Option<Timestamp>,
    /// The last capture time that was checked and quantised, as all states of a tick share one.
    last_capture: Option<(Timestamp, Tick)>,
}

impl Slot {
    #[inline(always)]
    fn touch(&mut self, index: u32, round: u64, changed: &mut Vec<u32>) {
        if std::mem::replace(&mut self.changed, round) != round {
            changed.push(index);
        }
    }
}

impl Details {
    /// The earlier inputs that a peer has not had as of a round.
    pub fn inputs_after(&self, round: u64) -> &[Option<crate::Payload>] {
        let known =
            if round == 0 { usize::MAX } else { self.input_rounds.partition_point(|&set| set <= round) };
        self.inputs.earlier.get(known..).unwrap_or_default()
    }
}

impl World {
    pub fn new(name: &str, config: &Config) -> Self {
        Self {
            name: name.to_owned(),
            config: config.clone(),
            model: Model::new(config.profile.unwrap_or_default()),
            estimator: Estimator::default(),
            slots: Vec::new(),
            details: Vec::new(),
            history: History::default(),
            names: HashMap::new(),
            free: Vec::new(),
            draft: Attributes::default(),
            round: 1,
            changed: Vec::new(),
            captured_at: None,
            last_capture: None,
        }
    }

    /// Refuses settings under which not even the smallest entity could be spawned.
    pub fn check_room(&self) -> Result<(), SettingError> {
        let fits = self.check_size("a", &Attributes::new(&self.name), &InputTrail::default()).is_ok();
        match self.config.budget.filter(|_| self.config.entity_limit() < self.config.mtu) {
            Some(budget) => SettingError::require(
                fits,
                "budget",
                "enough for two packets of one entity",
                format_args!("{budget} bytes a second"),
            ),
            None => SettingError::require(fits, "mtu", "enough for a packet of one entity", self.config.mtu),
        }
    }

    #[inline(always)]
    pub fn index(&self, id: EntityId) -> Result<usize, SendError> {
        match self.slots.get(id.index()) {
            Some(slot) if slot.generation == id.generation && slot.live => Ok(id.index()),
            _ => Err(SendError::UnknownEntity),
        }
    }

    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.names
            .get(name)
            .map(|&index| EntityId { index, generation: self.slots[index as usize].generation })
    }

    #[inline(always)]
    pub fn newest(&self, index: usize) -> &Version {
        self.history.get(self.slots[index].ring.newest)
    }

    /// The latest state as replicas will get it, and its capture time.
    pub fn state(&self, index: usize) -> (NetState, Timestamp) {
        match self.config.format {
            Format::Binary => {
                (self.model.restore(&self.newest(index).state), self.newest(index).time.timestamp())
            }
            Format::Json => (self.details[index].state, self.details[index].captured_at),
        }
    }

    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        let attributes = Attributes::new(&self.name);
        Attributes::check_name(Field::Name, name)
            .and_then(|()| self.check_size(name, &attributes, &InputTrail::default()))
            .map_err(|fault| StateError::new(name, fault))?;
        if self.names.contains_key(name) {
            return Err(SendError::NameTaken(name.to_owned()));
        }
        if self.names.len() == self.config.max_entities {
            return Err(SendError::TooManyEntities(self.config.max_entities));
        }
        let index = self.free.pop().unwrap_or_else(|| {
            let ring = self.history.new_ring();
            self.slots.push(Slot { generation: 0, live: false, ring, changed: 0, attributes_changed: 0 });
            self.details.push(Details::default());
            self.slots.len() as u32 - 1
        });
        self.names.insert(name.to_owned(), index);
        self.details[index as usize] =
            Details { name: name.to_owned(), attributes, priority: 1.0, ..Details::default() };
        let slot = &mut self.slots[index as usize];
        (slot.live, slot.attributes_changed) = (true, self.round);
        let empty = Quantised { flags: Flags::EMPTY, ..Quantised::default() };
        self.history.write(&mut slot.ring, empty, Tick::default(), self.round);
        let id = EntityId { index, generation: slot.generation };
        self.touch(id.index());
        Ok(id)
    }

    pub fn despawn(&mut self, index: usize) {
        self.names.remove(&std::mem::take(&mut self.details[index]).name);
        let slot = &mut self.slots[index];
        (slot.live, slot.generation) = (false, slot.generation.wrapping_add(1));
        self.free.push(index as u32);
    }

    /// Does what [`Self::set_state`] does for the usual body in the binary format, if this is one.
    #[inline(always)]
    pub fn set_quickly(
        &mut self,
        id: EntityId,
        captured_at: Timestamp,
        body: &RigidBodyNetState<D3>,
    ) -> Option<()> {
        let (_, tick) = self.last_capture.filter(|&(time, _)| time == captured_at)?;
        let slot =
            self.slots.get_mut(id.index()).filter(|slot| slot.generation == id.generation && slot.live)?;
        let before = &self.history.get(slot.ring.newest).state;
        let state = self.model.quantise_quickly(body, slot.ring.chart())?;
        if state.is_same_body(before) {
            // What has not changed is most often asleep, and costs nothing.
            return (before.is_at_rest() && slot.attributes_changed != self.round).then_some(());
        }
        self.history.write(&mut slot.ring, state, tick, self.round);
        self.captured_at = Some(captured_at);
        slot.touch(id.index, self.round, &mut self.changed);
        Some(())
    }

    pub fn set_state(
        &mut self,
        index: usize,
        captured_at: Timestamp,
        state: &NetState,
    ) -> Result<(), (Field, Problem)> {
        if !captured_at.fits_wire() {
            return Err((
                Field::CapturedAt,
                Problem::OutOfRange { limit: Timestamp::WIRE_LIMIT as f64 / 1000.0 },
            ));
        }
        let changed = match self.config.format {
            Format::Binary => self.set_quantised(index, captured_at, state)?,
            Format::Json => self.set_plain(index, captured_at, state)?,
        };
        if changed {
            self.captured_at = Some(captured_at);
            self.touch(index);
        }
        Ok(())
    }

    fn set_quantised(
        &mut self,
        index: usize,
        captured_at: Timestamp,
        state: &NetState,
    ) -> Result<bool, (Field, Problem)> {
        self.last_capture = Some((captured_at, Tick::nearest(captured_at)));
        let Slot { ring, attributes_changed, .. } = &mut self.slots[index];
        let before = self.history.get(ring.newest);
        let state = self.model.quantise(state, before.state.flags)?;
        let fresh =
            || (0..RECAPTURE).contains(&(captured_at.as_micros() - before.time.timestamp().as_micros()));
        if state == before.state && (state.is_at_rest() || fresh()) && *attributes_changed != self.round {
            return Ok(false);
        }
        self.history.write(ring, state, Tick::nearest(captured_at), self.round);
        Ok(true)
    }

    fn set_plain(
        &mut self,
        index: usize,
        captured_at: Timestamp,
        state: &NetState,
    ) -> Result<bool, (Field, Problem)> {
        state.check()?;
        let state = self.config.profile.map_or(*state, |profile| json::round_state(state, &profile));
        let details = &mut self.details[index];
        let fresh = (0..RECAPTURE).contains(&(captured_at.as_micros() - details.captured_at.as_micros()));
        let goes_anyway = self.slots[index].attributes_changed == self.round;
        if state == details.state && (state.is_at_rest() || fresh) && !goes_anyway {
            return Ok(false);
        }
        (details.state, details.captured_at) = (state, captured_at);
        Ok(true)
    }

    pub fn set_attributes(&mut self, index: usize, attributes: &Attributes) -> Result<(), StateError> {
        let details = &self.details[index];
        let fields = Fields::between(&details.attributes, attributes);
        if fields.is_empty() {
            return Ok(());
        }
        let count = details.inputs.count.wrapping_add(fields.contains(Fields::INPUT).into());
        let checked = attributes.check();
        checked
            .and_then(|()| {
                self.check_size(&details.name, attributes, &InputTrail { count, earlier: Vec::new() })
            })
            .map_err(|fault| StateError::new(&details.name, fault))?;

        let mut details = std::mem::take(&mut self.details[index]);
        if fields.contains(Fields::INPUT) {
            details.inputs.count = count;
            details.inputs.earlier.push(details.attributes.input.take());
            details.input_rounds.push(details.field_rounds[Fields::INPUT]);
        }
        // Earlier inputs are only insurance, so they give way to whatever has to fit.
        while !details.inputs.earlier.is_empty()
            && (details.inputs.earlier.len() > InputTrail::MAX_EARLIER
                || self.check_size(&details.name, attributes, &details.inputs).is_err())
        {
            details.inputs.earlier.remove(0);
            details.input_rounds.remove(0);
        }
        details.attributes.copy_from(attributes);
        (0..Fields::COUNT)
            .filter(|&field| fields.contains(field))
            .for_each(|field| details.field_rounds[field] = self.round);
        self.details[index] = details;
        self.slots[index].attributes_changed = self.round;
        self.touch(index);
        Ok(())
    }

    /// Changes a copy that is kept for the purpose, so that a call each tick allocates nothing.
    pub fn edit_attributes(
        &mut self,
        index: usize,
        change: impl FnOnce(&mut Attributes),
    ) -> Result<(), StateError> {
        let mut draft = std::mem::take(&mut self.draft);
        draft.copy_from(&self.details[index].attributes);
        change(&mut draft);
        let set = self.set_attributes(index, &draft);
        self.draft = draft;
        set
    }

    fn check_size(
        &self,
        name: &str,
        attributes: &Attributes,
        inputs: &InputTrail,
    ) -> Result<(), (Field, Problem)> {
        let bytes = match self.config.format {
            Format::Binary => v1::largest_packet(&self.name, name, attributes, inputs),
            Format::Json => json::largest_packet(&self.name, name, attributes, inputs),
        };
        let limit = self.config.entity_limit();
        if bytes > limit { Err((Field::Attributes, Problem::TooLong { bytes, limit })) } else { Ok(()) }
    }

    fn touch(&mut self, index: usize) {
        self.slots[index].touch(index as u32, self.round, &mut self.changed);
    }

    /// Lets the estimator see this round's motion.
    pub fn learn(&mut self, time: Timestamp) {
        let (slots, history) = (&self.slots, &self.history);
        self.estimator.observe(&self.model, Tick::nearest(time), &self.changed, |index| {
            let slot = Some(&slots[index as usize]).filter(|slot| slot.live)?;
            let newest = history.get(slot.ring.newest);
            Some((&newest.state, newest.time))
        });
    }
}
