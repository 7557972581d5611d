//! Quantises each state once, for all peers.

use super::rings::{Ring, Rings, Version};
use crate::format::interface::{Capture, RoundEnd, Store};
use crate::format::quantise::{Flags, Quantised, WireTime};
use crate::format::v1::model::{Estimator, Model};
use crate::format::v1::packet::largest_packet;
use crate::state::{D3, Field, NetState, Problem, Profile, RigidBodyNetState, Timestamp};
use crate::world::{Description, World};

#[derive(Debug)]
pub(crate) struct V1Store {
    pub(super) model: Model,
    pub(super) estimator: Estimator,
    pub(super) rings: Rings,
    /// Each entity's ring.
    pub(super) entities: Vec<Ring>,
    /// The last capture time that was checked and quantised, as all states of a tick share one.
    last_capture: Option<(Timestamp, WireTime)>,
}

impl V1Store {
    pub fn new(profile: Profile) -> Self {
        Self {
            model: Model::new(profile),
            estimator: Estimator::default(),
            rings: Rings::default(),
            entities: Vec::new(),
            last_capture: None,
        }
    }

    #[inline(always)]
    pub(super) fn newest(&self, index: u32) -> &Version {
        self.rings.get(self.entities[index as usize].newest)
    }
}

impl Store for V1Store {
    fn spawn(&mut self, index: u32, round: u64) {
        if index as usize == self.entities.len() {
            self.entities.push(self.rings.new_ring());
        }
        let empty = Quantised { flags: Flags::EMPTY, ..Quantised::default() };
        self.rings.write(&mut self.entities[index as usize], empty, WireTime::default(), round);
    }

    fn set(&mut self, capture: Capture, state: &NetState) -> Result<bool, (Field, Problem)> {
        let tick = WireTime::nearest(capture.at);
        self.last_capture = Some((capture.at, tick));
        let ring = &mut self.entities[capture.index as usize];
        let before = self.rings.get(ring.newest);
        let state = self.model.quantise(state, before.state.flags)?;
        if state == before.state && !capture.renews(before.time.timestamp(), state.is_at_rest()) {
            return Ok(false);
        }
        self.rings.write(ring, state, tick, capture.round);
        Ok(true)
    }

    #[inline(always)]
    fn set_quickly(&mut self, capture: Capture, body: &RigidBodyNetState<D3>) -> Option<bool> {
        let (_, tick) = self.last_capture.filter(|&(time, _)| time == capture.at)?;
        let ring = &mut self.entities[capture.index as usize];
        let before = &self.rings.get(ring.newest).state;
        let state = self.model.quantise_quickly(body, ring.chart())?;
        if state.is_same_body(before) {
            // What has not changed is most often asleep, and costs nothing.
            return (before.is_at_rest() && !capture.is_sent_anyway).then_some(false);
        }
        self.rings.write(ring, state, tick, capture.round);
        Some(true)
    }

    fn check(&self, state: &NetState) -> Result<(), (Field, Problem)> {
        self.model.quantise(state, Flags::EMPTY).map(drop)
    }

    fn state(&self, index: u32) -> NetState {
        self.model.restore(&self.newest(index).state)
    }

    fn captured_at(&self, index: u32) -> Timestamp {
        self.newest(index).time.timestamp()
    }

    fn size_bound(&self, Description { sender, name, attributes, inputs }: Description) -> usize {
        largest_packet(sender, name, attributes, inputs)
    }

    fn end_round(&mut self, world: &World, end: RoundEnd) {
        let (entities, rings) = (&self.entities, &self.rings);
        self.estimator.observe(&self.model, WireTime::nearest(end.time), &world.changed, |index| {
            let newest = world.ids.is_used(index).then(|| rings.get(entities[index as usize].newest))?;
            Some((&newest.state, newest.time))
        });
        self.rings.reach_back(end.reach);
    }
}
