//! Compares the server's snapshots with what was predicted, and steps again from one that differs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::bystanders::{Bystanders, put_body};
use super::mismatch::{Tolerance, fields_agree};
use super::simulation::{DimOf, HandleOf, Simulation};
use super::tick::{End, Tick};
use super::track::{Comparison, Frame, Track};
use crate::bind::engine::{BodySource, Engine};
use crate::correct::capture_mover;
use crate::endpoint::Client;
use crate::state::fields::{Schema, Values};
use crate::state::{Dim, EntityId, NetState};
use crate::stream::Entity;

/// An entity at rest is not sent, but silence may also be a lost packet. It counts after this and a round trip.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) type Tracks<S> = BTreeMap<EntityId, Track<DimOf<S>, HandleOf<S>>>;

/// What the server's news amount to on one tick.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    /// The frames that it has confirmed, whether or not they were predicted rightly.
    confirmed: BTreeMap<EntityId, Frame>,
    /// The earliest tick that was not.
    pub first_wrong: Option<u64>,
}

impl Verdict {
    pub fn judge<D: Dim, H>(
        &mut self,
        client: &Client,
        entity: Entity,
        track: &mut Track<D, H>,
        tolerance: Tolerance,
    ) {
        let (schema, row, state) = (client.receiver().schema(), entity.fields().row, *entity.state());
        let comparison = Comparison { sequence: entity.sequence(), server_tick: client.server_tick() };
        let before = track.compared.replace(comparison);
        let is_news = before.is_none_or(|before| before.sequence != comparison.sequence);
        if !is_news && (before == Some(comparison) || !state.is_at_rest()) {
            return;
        }
        // A state at rest holds until another is sent.
        let is_dated = is_news && (before.is_some() || !state.is_at_rest());
        let tick = client.state_tick(entity.id()).filter(|_| is_dated).unwrap_or(comparison.server_tick);
        schema.into_iter().for_each(|schema| track.adopt_other_fields(schema, row));
        // Another player's secrets are never sent, so what the rules make of them here is all that there is.
        let unsent =
            schema.filter(|_| !client.controls(entity.id())).map(Schema::holder_only).unwrap_or_default();
        let (compared, unsent) =
            (track.predicted_fields.without(unsent), track.predicted_fields.within(unsent));
        let is_right = track.frame(tick).is_some_and(|frame| {
            tolerance.states_agree::<D>(&frame.state, &state)
                && schema.is_none_or(|schema| fields_agree(schema, compared, frame.fields.row(), row))
        });
        if is_right || is_news {
            track.doubted_since = None;
        } else if !has_lost_patience(client, *track.doubted_since.get_or_insert(tick)) {
            return;
        }
        if !is_right {
            self.first_wrong = Some(self.first_wrong.map_or(tick, |first| first.min(tick)));
        }
        // A right prediction of a rest is kept, as a rounded pose would stir a pile.
        if !is_right || is_news && !state.is_at_rest() {
            let mut fields = Values::default();
            if let Some(schema) = schema {
                let predicted = track.frame(tick).map_or(&track.fields, |frame| &frame.fields).row();
                fields.reset(schema, row);
                schema.select(unsent).for_each(|field| fields.put(field, predicted.stored(field)));
            }
            self.confirmed.insert(entity.id(), Frame { tick, state, fields });
        }
    }
}

fn has_lost_patience(client: &Client, since_tick: u64) -> bool {
    let patience = PATIENCE + client.stats().round_trip.unwrap_or_default();
    client.server_tick().saturating_sub(since_tick) as f64
        > patience.div_duration_f64(client.config().tick_length())
}

/// Steps a game, and keeps the frames of its predicted entities.
pub(super) struct Stepper<'a, S: Simulation> {
    client: &'a Client,
    game: &'a mut S,
    pub tracks: &'a mut Tracks<S>,
    /// The bodies that have been restored since the last step.
    moved: Vec<HandleOf<S>>,
}

impl<'a, S: Simulation> Stepper<'a, S> {
    pub fn new(client: &'a Client, game: &'a mut S, tracks: &'a mut Tracks<S>) -> Self {
        Self { client, game, tracks, moved: Vec::new() }
    }

    pub fn capture(&mut self, id: EntityId) -> Option<NetState> {
        match self.tracks.get(&id)?.handle {
            Some(handle) => self.game.engine().state(handle).map(NetState::from),
            None => Some(capture_mover(self.game.mover(id)?).into()),
        }
    }

    pub fn ids(&self) -> Vec<EntityId> {
        self.tracks.keys().copied().collect()
    }

    pub fn step(&mut self, tick: u64, steps_followed: bool) {
        let end = End::Client { client: self.client, tracks: self.tracks, steps_followed };
        self.game.step(&mut Tick { end, number: tick, length: self.client.config().tick_length() });
        for id in self.ids() {
            if let Some((state, track)) = self.capture(id).zip(self.tracks.get_mut(&id)) {
                track.record(Frame { tick, state, fields: track.fields.clone() });
            }
        }
    }

    /// Takes the predicted entities from the end of tick `start` to just before the present one, and returns the
    /// ticks stepped. If that would be more than `most`, the oldest are left out.
    pub fn replay(
        &mut self,
        verdict: &Verdict,
        start: u64,
        most: u32,
        bystanders: &Bystanders<DimOf<S>, HandleOf<S>>,
    ) -> u32 {
        let present = self.client.tick_number();
        let first = (start + 1).max(present.saturating_sub(most.into())).min(present);
        for id in self.ids() {
            let confirmed =
                verdict.confirmed.get(&id).filter(|frame| frame.tick < first || frame.tick >= present);
            let frame =
                confirmed.filter(|it| it.tick >= start).or_else(|| self.tracks[&id].frame_since(first - 1));
            if let Some(frame) = frame.or(verdict.confirmed.get(&id)).cloned() {
                self.restore(id, frame);
            }
        }
        for tick in first..present {
            self.set_scene(bystanders, tick);
            self.step(tick, false);
            for (&id, frame) in verdict.confirmed.iter().filter(|(_, frame)| frame.tick == tick) {
                self.restore(id, frame.clone());
            }
        }
        self.set_scene(bystanders, present);
        (present - first) as u32
    }

    /// Makes the world ready for the step of a tick, once the predicted entities are.
    fn set_scene(&mut self, bystanders: &Bystanders<DimOf<S>, HandleOf<S>>, tick: u64) {
        let (engine, mut moved) = (self.game.engine(), std::mem::take(&mut self.moved));
        moved.extend(bystanders.restore(engine, tick));
        engine.fit_links(&moved);
        engine.update_queries(&moved);
    }

    fn restore(&mut self, id: EntityId, frame: Frame) {
        let Some(track) = self.tracks.get_mut(&id) else { return };
        match (track.handle, frame.state.body(), frame.state.mover()) {
            (Some(handle), Some(state), _) => {
                let engine = self.game.engine();
                self.moved.push(handle);
                let may_be_kinematic = engine.is_link(handle) == Some(false);
                engine.edit(handle, |body| {
                    body.set_locks(state.locks);
                    if may_be_kinematic || !state.kinematic {
                        body.set_kinematic(state.kinematic);
                    }
                });
                engine.edit(handle, |body| put_body(body, &state));
            }
            (None, _, Some(state)) => self.game.mover(id).into_iter().for_each(|mover| mover.restore(&state)),
            _ => {}
        }
        track.fields.clone_from(&frame.fields);
        track.record(frame);
    }
}
