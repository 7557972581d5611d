//! Quantises each state once, for all peers.

use super::assembly::Workspace;
use super::source::Source;
use super::tuner::Tuner;
use super::versions::Versions;
use crate::format::binary::largest_packet;
use crate::format::interface::{Capture, RoundEnd, Store};
use crate::format::quantise::{Flags, Quantised, Quantiser, WireTime};
use crate::format::shortcut::Shortcut;
use crate::format::v2::fields::FieldsEncoder;
use crate::format::v2::motion::Model;
use crate::format::v2::packet::{RETENTION, TREND_STATES};
use crate::format::v2::parameters::Parameters;
use crate::format::v2::ring::CACHED_RINGS;
use crate::state::fields::Schema;
use crate::state::{
    D3, Field, NetState, Problem, Profile, RigidBodyNetState, Timestamp, Workspaces, grow_slowly,
};
use crate::world::{Description, World};

/// An entity that has not been written for this many rounds gives up all but its newest state.
const IDLE_ROUNDS: u64 = 256;

#[derive(Debug)]
pub(crate) struct V2Store {
    pub(super) source: Source,
    pub(super) workspaces: Workspaces<Workspace>,
    /// How many entities have been written in the open round.
    written: u32,
    /// How many versions of an entity some peer may need.
    depth: usize,
    /// The entities that have more than one version, and the next of them to look at.
    grown: Vec<u32>,
    sweep: usize,
    tuner: Tuner,
    /// The most that the schema adds to a packet.
    schema_overhead: usize,
    /// The last capture time that was checked and quantised, as all states of a tick share one.
    last_capture: Option<(Timestamp, WireTime)>,
}

impl V2Store {
    pub fn new(profile: Profile, schema: Option<&Schema>) -> Self {
        let quantiser = Quantiser::new(profile);
        let (parameters, mut model) = (Parameters::first(&quantiser), Model::default());
        model.adopt(&quantiser, &parameters);
        Self {
            source: Source {
                quantiser,
                parameters,
                model,
                schema: schema.cloned(),
                entities: Vec::new(),
                epoch: 1,
                written: 0,
            },
            workspaces: Workspaces::default(),
            written: 0,
            depth: RETENTION,
            grown: Vec::new(),
            sweep: 0,
            tuner: Tuner::default(),
            schema_overhead: schema.map_or(0, FieldsEncoder::max_overhead),
            last_capture: None,
        }
    }

    /// An entity's latest state and its capture time, for a store of version 1 to copy.
    pub fn quantised(&self, index: u32) -> (Quantised, WireTime) {
        let newest = self.source.entities[index as usize].newest();
        (newest.state, newest.time)
    }

    #[inline(always)]
    fn write(&mut self, index: u32, state: Quantised, time: WireTime, round: u64, is_watched: bool) {
        let versions = &mut self.source.entities[index as usize];
        if versions.round != round {
            versions.place = self.written;
            self.written += 1;
            if versions.ring.capacity() == 1 && is_watched {
                self.grown.push(index);
            }
        }
        versions.write(state, time, round, if is_watched { self.depth } else { 1 });
    }

    /// Games mostly set their entities in the order in which they spawned them.
    #[inline(never)]
    fn prefetch_after(&self, index: u32) {
        const AHEAD: usize = 8;
        if let Some(versions) = self.source.entities.get(index as usize + AHEAD) {
            [0, -1].into_iter().for_each(|age| versions.ring.prefetch(age));
        }
    }

    /// Looks at a few of the grown rings, and frees the old states of entities that rest or that nobody sees.
    fn trim(&mut self, world: &World) {
        for _ in 0..self.grown.len().div_ceil(64) {
            self.sweep = if self.sweep + 1 < self.grown.len() { self.sweep + 1 } else { 0 };
            let index = self.grown[self.sweep] as usize;
            let versions = &mut self.source.entities[index];
            if world.status[index].watchers == 0 || world.round - versions.round >= IDLE_ROUNDS {
                self.grown.swap_remove(self.sweep);
                versions.ring.truncate(1);
                versions.ring.shrink_to_fit();
            }
        }
    }
}

impl Store for V2Store {
    fn spawn(&mut self, index: u32, round: u64) {
        if index as usize == self.source.entities.len() {
            grow_slowly(&mut self.source.entities);
            self.source.entities.push(Versions::default());
        }
        self.write(index, Quantised { flags: Flags::EMPTY, ..Quantised::ORIGIN }, WireTime(0), round, false);
        self.source.entities[index as usize].ring.truncate(1);
    }

    fn set(&mut self, capture: Capture, state: &NetState) -> Result<bool, (Field, Problem)> {
        let time = WireTime::nearest(capture.at);
        self.last_capture = Some((capture.at, time));
        let before = self.source.entities[capture.index as usize].newest();
        let state = self.source.quantiser.quantise(state, before.state.flags)?;
        // The kept time is rounded, so it is compared with a rounded one.
        let rounded = Capture { at: time.timestamp(), ..capture };
        if state == before.state && !rounded.renews(before.time.timestamp(), state.is_at_rest()) {
            return Ok(false);
        }
        self.write(capture.index, state, time, capture.round, capture.is_watched);
        Ok(true)
    }

    #[inline(always)]
    fn set_quickly(&mut self, capture: Capture, body: &RigidBodyNetState<D3>) -> Option<bool> {
        let (_, time) = self.last_capture.filter(|&(at, _)| at == capture.at && Shortcut::Set.is_open())?;
        if self.source.entities.len() > CACHED_RINGS {
            self.prefetch_after(capture.index);
        }
        let versions = &self.source.entities[capture.index as usize];
        let (state, before) =
            (self.source.quantiser.quantise_quickly(body, versions.flags.chart())?, &versions.newest().state);
        if state.is_same_body(before) {
            // What has not changed is most often asleep, and costs nothing.
            return (before.is_at_rest() && !capture.is_sent_anyway).then_some(false);
        }
        self.write(capture.index, state, time, capture.round, capture.is_watched);
        Some(true)
    }

    fn check(&self, state: &NetState) -> Result<(), (Field, Problem)> {
        self.source.quantiser.quantise(state, Flags::EMPTY).map(drop)
    }

    fn state(&self, index: u32) -> NetState {
        self.source.quantiser.restore(&self.source.entities[index as usize].newest().state)
    }

    fn captured_at(&self, index: u32) -> Timestamp {
        self.source.entities[index as usize].time.timestamp()
    }

    fn state_before(&self, index: u32, round: u64) -> Option<(NetState, Timestamp)> {
        let versions = &self.source.entities[index as usize];
        let before = versions.ring.get(1).filter(|_| versions.round == round)?.sample;
        Some((self.source.quantiser.restore(&before.state), before.time.timestamp()))
    }

    fn size_bound(&self, Description { sender, name, attributes, inputs, .. }: Description) -> usize {
        largest_packet(sender, name, attributes, inputs) + self.schema_overhead
    }

    fn end_round(&mut self, world: &World, end: RoundEnd) {
        self.source.epoch += 1;
        if !world.changed.is_empty() {
            self.source.written = std::mem::take(&mut self.written);
        }
        let spare = if self.source.model.follows_trends() { 1 + TREND_STATES } else { 1 };
        self.depth = end.reach.saturating_add(spare as u64).clamp(2, RETENTION as u64) as usize;
        self.tuner.observe(&mut self.source, world, WireTime::nearest(end.time));
        self.trim(world);
    }
}
