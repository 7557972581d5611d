//! Quantises each state once, for all peers.

use super::rings::Rings;
use crate::format::binary::{Estimator, largest_packet};
use crate::format::interface::{Capture, RoundEnd, Store};
use crate::format::quantise::{Flags, Quantised, WireTime};
use crate::format::shortcut::Shortcut;
use crate::format::v1::model::Model;
use crate::state::{D3, Field, NetState, Problem, Profile, RigidBodyNetState, Timestamp};
use crate::world::{Description, World};

#[derive(Debug)]
pub(crate) struct V1Store {
    pub(super) model: Model,
    pub(super) estimator: Estimator,
    pub(super) rings: Rings,
    /// The last capture time that was checked and quantised, as all states of a tick share one.
    last_capture: Option<(Timestamp, WireTime)>,
}

impl V1Store {
    pub fn new(profile: Profile) -> Self {
        Self {
            model: Model::new(profile),
            estimator: Estimator::default(),
            rings: Rings::default(),
            last_capture: None,
        }
    }

    /// Takes a state that has been quantised with the same profile, as of the entity's last change.
    pub fn adopt(&mut self, world: &World, index: u32, state: Quantised, time: WireTime) {
        let status = &world.status[index as usize];
        self.rings.write(index, state, time, status.changed, status.watchers > 0);
    }
}

impl Store for V1Store {
    fn spawn(&mut self, index: u32, round: u64) {
        self.rings.spawn(index, round);
    }

    fn set(&mut self, capture: Capture, state: &NetState) -> Result<bool, (Field, Problem)> {
        let time = WireTime::nearest(capture.at);
        self.last_capture = Some((capture.at, time));
        let before = self.rings.newest(capture.index);
        let state = self.model.quantise(state, before.state.flags)?;
        // The kept time is rounded, so it is compared with a rounded one.
        let rounded = Capture { at: time.timestamp(), ..capture };
        if state == before.state && !rounded.renews(before.time.timestamp(), state.is_at_rest()) {
            return Ok(false);
        }
        self.rings.write(capture.index, state, time, capture.round, capture.is_watched);
        Ok(true)
    }

    #[inline(always)]
    fn set_quickly(&mut self, capture: Capture, body: &RigidBodyNetState<D3>) -> Option<bool> {
        let (_, time) = self.last_capture.filter(|&(at, _)| at == capture.at && Shortcut::Set.is_open())?;
        let ring = self.rings.of(capture.index);
        let before = &self.rings.get(ring.newest).state;
        let state = self.model.quantise_quickly(body, ring.chart())?;
        if state.is_same_body(before) {
            // What has not changed is most often asleep, and costs nothing.
            return (before.is_at_rest() && !capture.is_sent_anyway).then_some(false);
        }
        self.rings.write(capture.index, state, time, capture.round, capture.is_watched);
        Some(true)
    }

    fn check(&self, state: &NetState) -> Result<(), (Field, Problem)> {
        self.model.quantise(state, Flags::EMPTY).map(drop)
    }

    fn state(&self, index: u32) -> NetState {
        self.model.restore(&self.rings.newest(index).state)
    }

    fn captured_at(&self, index: u32) -> Timestamp {
        self.rings.newest(index).time.timestamp()
    }

    fn state_before(&self, index: u32, round: u64) -> Option<(NetState, Timestamp)> {
        let before = self.rings.second_newest(index).filter(|_| self.rings.newest(index).round == round)?;
        Some((self.model.restore(&before.state), before.time.timestamp()))
    }

    fn size_bound(&self, Description { sender, name, attributes, inputs, .. }: Description) -> usize {
        largest_packet(sender, name, attributes, inputs)
    }

    fn end_round(&mut self, world: &World, end: RoundEnd) {
        let rings = &self.rings;
        self.estimator.observe(&self.model, WireTime::nearest(end.time), &world.changed, |index| {
            let newest = world.ids.is_used(index).then(|| rings.newest(index))?;
            Some((&newest.state, newest.time))
        });
        self.rings.reach_back(end.reach);
        self.rings.trim(world.round, |index| world.status[index as usize].watchers > 0);
    }
}
