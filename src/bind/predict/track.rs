//! What is kept of one predicted entity.

use std::collections::VecDeque;

use crate::correct::StepBlend;
use crate::correct::internals::{Kinematics, Offset};
use crate::endpoint::Client;
use crate::state::fields::{FieldSet, Fields, Row, Schema, Values};
use crate::state::{Dim, NetState};

/// An entity at the end of a tick.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub tick: u64,
    pub state: NetState,
    pub fields: Values,
}

/// What the server had last said when an entity was compared with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Comparison {
    /// That of the entity's latest snapshot.
    pub sequence: u64,
    pub server_tick: u64,
}

#[derive(Debug)]
pub(super) struct Track<D: Dim, H> {
    /// A character has none.
    pub handle: Option<H>,
    /// In order of their ticks.
    frames: VecDeque<Frame>,
    /// Those of the tick that is being stepped, or else of the last.
    pub fields: Values,
    /// Those that the game has ever set. The others just take the server's values.
    pub predicted_fields: FieldSet,
    pub compared: Option<Comparison>,
    /// Its count of teleports on the last tick, and whether it was not drawn then.
    pub teleports: u32,
    pub is_new: bool,
    /// The server's tick since which it has been at rest there, and predicted otherwise here.
    pub doubted_since: Option<u64>,
    /// From where it is to where it is drawn.
    pub offset: Offset,
    pub drawn: Option<StepBlend<D>>,
}

impl<D: Dim, H> Track<D, H> {
    pub fn new(handle: Option<H>, fields: Values, teleports: u32) -> Self {
        Self {
            handle,
            frames: VecDeque::new(),
            fields,
            predicted_fields: FieldSet::default(),
            compared: None,
            is_new: true,
            teleports,
            doubted_since: None,
            offset: Offset::default(),
            drawn: None,
        }
    }

    pub fn fields<'a>(&'a self, client: &'a Client) -> Fields<'a> {
        client
            .receiver()
            .schema()
            .map_or(Fields::default(), |schema| Fields::current(schema, self.fields.row()))
    }

    pub fn frame(&self, tick: u64) -> Option<&Frame> {
        self.frame_since(tick).filter(|frame| frame.tick == tick)
    }

    /// The frame of this tick, or else the first after it.
    pub fn frame_since(&self, tick: u64) -> Option<&Frame> {
        self.frames.get(self.frames.partition_point(|frame| frame.tick < tick))
    }

    /// Adds a frame, in place of those from its tick on.
    pub fn record(&mut self, frame: Frame) {
        self.frames.truncate(self.frames.partition_point(|it| it.tick < frame.tick));
        self.frames.push_back(frame);
    }

    pub fn forget_before(&mut self, tick: u64) {
        self.frames.drain(..self.frames.partition_point(|frame| frame.tick < tick));
    }

    /// Gives every frame the server's values of the fields that the game does not predict.
    pub fn adopt_other_fields(&mut self, schema: &Schema, confirmed: Row) {
        let stale = self.fields.row().differences(confirmed, schema).without(self.predicted_fields);
        for field in schema.select(stale) {
            let all = self.frames.iter_mut().map(|frame| &mut frame.fields).chain([&mut self.fields]);
            all.for_each(|values| values.put(field, confirmed.stored(field)));
        }
    }
}

/// The pose and the velocities of any state.
pub(super) fn kinematics(state: &NetState) -> Kinematics {
    let motion = state.motion();
    Kinematics {
        position: motion.position,
        rotation: motion.rotation.normalize(),
        linear: motion.linear_velocity,
        angular: motion.angular_velocity,
    }
}
