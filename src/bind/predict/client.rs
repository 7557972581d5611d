use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use super::bystanders::Bystanders;
use super::mismatch::Tolerance;
use super::movers::{FollowedMovers, state_in_world};
use super::replay::{Stepper, Verdict};
use super::settings::PredictionSettings;
use super::simulation::Simulation;
use super::track::{Track, kinematics};
use crate::bind::engine::{BodySource, Engine};
use crate::bind::follow::longest_glide;
use crate::bind::stream::{NewBody, StreamBinding};
use crate::correct::internals::{Kinematics, Offset};
use crate::correct::{Follower, Pose, StepBlend};
use crate::endpoint::Client;
use crate::state::fields::{Fields, Values};
use crate::state::{Dim, EntityId, Profile, VelocityPrecision};
use crate::stream::Entity;

/// Runs a [`Client`]'s ticks on a physics engine. It predicts the entities that the game chooses, so that they
/// respond to commands at once, and corrects the others toward the server's states.
///
/// When the server's state for a tick differs from the prediction, it rolls back to that state and replays the
/// ticks since. The drawn pose hides the jump. `docs/players.md` shows the loop.
#[derive(Debug)]
pub struct ClientBinding<D: Dim, H> {
    binding: StreamBinding<D, H>,
    settings: PredictionSettings,
    tracks: BTreeMap<EntityId, Track<D, H>>,
    bystanders: Bystanders<D, H>,
    movers: FollowedMovers<D>,
    /// The last tick that was stepped.
    tick: u64,
    replayed: u32,
    /// A replay that was cut short leaves wrong frames before this tick. Comparing them would repeat it at once.
    trusted_from: u64,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> ClientBinding<D, H> {
    /// Each body that is not predicted gets a copy of this corrector. If it is
    /// [interpolation](crate::correct::Interpolation), characters are interpolated too. Otherwise they are
    /// [corrected](crate::correct::correct_mover) and stepped.
    pub fn new(follower: impl Into<Follower<D>>) -> Self {
        let follower = follower.into();
        Self {
            movers: FollowedMovers::new(follower.interpolation().cloned()),
            binding: StreamBinding::new(follower),
            settings: PredictionSettings::default(),
            tracks: BTreeMap::new(),
            bystanders: Bystanders::new(),
            tick: 0,
            replayed: 0,
            trusted_from: 0,
        }
    }

    /// Sets the settings for prediction.
    #[must_use]
    pub fn with_prediction(self, settings: PredictionSettings) -> Self {
        Self { settings, ..self }
    }

    /// Runs the client's present tick. Call it once for each [`tick`](Client::tick), after setting the command.
    ///
    /// It creates, corrects and destroys the replicas, replays if it has to, and calls [`Simulation::step`]. It
    /// does nothing if the client is not connected, or if this tick has been run already.
    pub fn step<S>(&mut self, client: &mut Client, game: &mut S)
    where
        S: Simulation<Engine: Engine<Dim = D, Handle = H>>,
    {
        let (tick, dt) = (client.tick_number(), client.config().tick_length());
        if !client.is_connected() || std::mem::replace(&mut self.tick, tick) == tick {
            self.binding.clear_events();
            self.replayed = 0;
            return;
        }
        client.close_command();
        self.follow(client, game, dt);
        let memory = client.config().max_lead().min(self.settings.max_replay(dt).into());
        let oldest = client.server_tick().min(tick).saturating_sub(memory);
        self.note_bystanders(game.engine(), tick, oldest);
        self.reconcile(client, game);
        self.tracks.values_mut().for_each(|track| track.forget_before(oldest));
        Stepper::new(client, game, &mut self.tracks).step(tick, self.movers.need_steps());
        self.draw(client, game, dt);
        client.set_view_delay(self.view_delay(dt));
    }

    /// Has the others follow the server, and settles which entities those are.
    fn follow<S>(&mut self, client: &mut Client, game: &mut S, dt: Duration)
    where
        S: Simulation<Engine: Engine<Dim = D, Handle = H>>,
    {
        let is_wanted = |game: &S, client: &Client, entity: Entity| {
            can_be_restored::<D>(entity, client.config().profile())
                && game.is_predicted(entity, client.controls(entity.id()))
        };
        self.tracks.retain(|&id, track| {
            let fits = |entity: &Entity| match track.handle {
                Some(handle) => entity.body::<D>().is_some() && game.engine().state(handle).is_some(),
                None => entity.mover::<D>().is_some(),
            };
            let stays = client.entity(id).filter(fits).is_some_and(|entity| is_wanted(game, client, entity));
            if !stays {
                self.binding.resume_following(client.receiver_mut(), id);
                if track.handle.is_none() {
                    self.movers.insert(id, track.drawn);
                }
            }
            stays
        });

        let deadzone = client.config().tuning().deadzone();
        self.movers.wake_strays(client.receiver_mut(), deadzone);
        let now = client.tick_time();
        let create = |game: &mut S, entity: Entity<'_>| {
            let handle = game.create(entity)?;
            Some(NewBody { handle, follower: game.follower(entity) })
        };
        self.binding.correct_in(client.receiver_mut(), game, S::engine, now, dt, create);

        let client = &*client;
        for entity in client.receiver().active() {
            if !self.tracks.contains_key(&entity.id()) && is_wanted(game, client, entity) {
                self.adopt(client, game, entity);
            }
        }
        for (id, context) in self.binding.unbound().filter(|(id, _)| !self.tracks.contains_key(id)) {
            if let Some(state) = state_in_world(client.receiver(), id)
                && let Some(mover) = game.mover(id)
            {
                self.movers.follow(id, mover, &state, &context);
            }
        }
    }

    /// How far in the past the others will be drawn when the next tick begins; `None` if none of them tells.
    fn view_delay(&self, dt: Duration) -> Option<Duration> {
        if self.binding.template.interpolation().is_none() {
            return Some(Duration::ZERO);
        }
        let mut delays: Vec<_> = self.binding.playback_delays().chain(self.movers.delays()).collect();
        let middle = delays.len() / 2;
        (!delays.is_empty()).then(|| *delays.select_nth_unstable(middle).1 + dt)
    }

    fn adopt<S>(&mut self, client: &Client, game: &mut S, entity: Entity)
    where
        S: Simulation<Engine: Engine<Dim = D, Handle = H>>,
    {
        let (id, was_drawn) = (entity.id(), self.pose(entity.id()).is_some());
        let handle = self.binding.handle(id);
        if handle.is_none() && (entity.mover::<D>().is_none() || game.mover(id).is_none()) {
            return;
        }
        // The rules may read them before the entity is first compared with the server's.
        let mut fields = Values::default();
        client.receiver().schema().into_iter().for_each(|schema| fields.reset(schema, entity.fields().row));
        let mut track = Track::new(handle, fields, entity.attributes().teleports);
        track.offset = self.binding.stop_following(game.engine(), id);
        track.is_new = !was_drawn;
        track.drawn = self.movers.remove(id);
        self.tracks.insert(id, track);
    }

    fn note_bystanders(&mut self, engine: &impl Engine<Dim = D, Handle = H>, tick: u64, oldest: u64) {
        let mut bodies = Vec::new();
        if !self.tracks.is_empty() {
            bodies.extend(engine.awake_bodies().into_iter().flatten());
            // A body that a corrector has just woken may not be listed as awake yet.
            bodies.extend(self.binding.active.iter().filter_map(|&id| self.binding.handle(id)));
            bodies.retain(|&body| self.binding.id(body).is_none_or(|id| !self.tracks.contains_key(&id)));
        }
        self.bystanders.record(engine, tick, oldest, bodies);
    }

    fn reconcile<S>(&mut self, client: &Client, game: &mut S)
    where
        S: Simulation<Engine: Engine<Dim = D, Handle = H>>,
    {
        self.replayed = 0;
        if client.server_tick() < self.trusted_from {
            return;
        }
        let tolerance = Tolerance { profile: client.config().profile(), steps: self.settings.tolerance };
        let mut verdict = Verdict::default();
        for (&id, track) in &mut self.tracks {
            client.entity(id).into_iter().for_each(|entity| verdict.judge(client, entity, track, tolerance));
        }
        let Some(start) = verdict.first_wrong else { return };
        let mut stepper = Stepper::new(client, game, &mut self.tracks);
        let before: Vec<_> = stepper.ids().into_iter().map(|id| (id, stepper.capture(id))).collect();
        let most = self.settings.max_replay(client.config().tick_length());
        self.replayed = stepper.replay(&verdict, start, most, &self.bystanders);
        if client.server_tick() + u64::from(most) + 1 < self.tick {
            self.trusted_from = self.tick;
        }
        for (id, before) in before {
            let (after, Some(track)) = (stepper.capture(id), stepper.tracks.get_mut(&id)) else { continue };
            let has_teleported =
                client.entity(id).is_some_and(|it| it.attributes().teleports != track.teleports);
            let is_jump = has_teleported || track.is_new;
            let center = self.binding.center_of(id);
            let poses = before
                .zip(after)
                .filter(|_| !is_jump)
                .map(|(from, to)| [from, to].map(|it| kinematics(&it).shifted(center)));
            let longest = |to: &Kinematics| longest_glide(to.linear, client.config().tuning());
            if !poses.is_some_and(|[from, to]| track.offset.absorb(&from, &to, longest(&to))) {
                track.offset = Offset::default();
                track.drawn = None;
                self.binding.note_jump(id);
            }
        }
    }

    fn draw<S>(&mut self, client: &Client, game: &mut S, dt: Duration)
    where
        S: Simulation<Engine: Engine<Dim = D, Handle = H>>,
    {
        // `max` turns the NaN of zero over zero into no offset.
        let kept = (-dt.div_duration_f32(self.settings.smoothing)).exp().max(0.0);
        for (&id, track) in &mut self.tracks {
            track.is_new = false;
            track.teleports = client.entity(id).map_or(0, |entity| entity.attributes().teleports);
            track.offset =
                Offset { position: track.offset.position * kept, rotation: track.offset.rotation * kept };
            if track.handle.is_some() {
                self.binding.draw_at(id, track.offset);
            } else if let Some(frame) = track.frame(self.tick) {
                let pose = track.offset.applied_to(&kinematics(&frame.state)).pose();
                track.drawn.get_or_insert(StepBlend::new(pose)).push(pose);
            }
        }
        self.binding.finish_step(game.engine());
        self.movers.finish_step(|id| {
            let mover = client.entity(id).and_then(Entity::mover::<D>).and_then(|_| game.mover(id))?;
            Some(Pose::new(mover.position(), mover.rotation()))
        });
    }

    /// The pose to draw any entity at after the last step, or `None` while it is hidden.
    pub fn pose(&self, id: EntityId) -> Option<Pose<D>> {
        self.pose_between(id, 1.0)
    }

    /// The pose for a frame that is drawn this [fraction](Client::tick_fraction) of a tick after the last step.
    pub fn pose_between(&self, id: EntityId, fraction: f32) -> Option<Pose<D>> {
        let mover = self.tracks.get(&id).and_then(|track| track.drawn.as_ref()).or(self.movers.drawn(id));
        mover.map(|drawn| drawn.at(fraction)).or_else(|| self.binding.pose_between(id, fraction))
    }

    /// Every entity that is shown, with its [`pose_between`](Self::pose_between).
    pub fn poses(&self, fraction: f32) -> impl Iterator<Item = (EntityId, Pose<D>)> {
        let predicted = self.tracks.iter().filter_map(|(id, track)| Some((id, track.drawn.as_ref()?)));
        let movers =
            predicted.chain(self.movers.all_drawn()).map(move |(&id, drawn)| (id, drawn.at(fraction)));
        self.binding.poses(fraction).chain(movers)
    }

    /// An entity's fields: as predicted for the last step if it is predicted, and else as the server last sent them.
    pub fn fields<'a>(&'a self, client: &'a Client, id: EntityId) -> Option<Fields<'a>> {
        match self.tracks.get(&id) {
            Some(track) => Some(track.fields(client)),
            None => client.entity(id).map(Entity::fields),
        }
    }

    /// Whether an entity is being predicted.
    pub fn is_predicted(&self, id: EntityId) -> bool {
        self.tracks.contains_key(&id)
    }

    /// How many earlier ticks the last [`step`](Self::step) ran again.
    pub fn replayed_ticks(&self) -> u32 {
        self.replayed
    }

    /// The replicas, for their bodies, correctors and events.
    pub fn replicas(&self) -> &StreamBinding<D, H> {
        &self.binding
    }

    /// The replicas, for example to give a body another corrector.
    pub fn replicas_mut(&mut self) -> &mut StreamBinding<D, H> {
        &mut self.binding
    }

    /// Destroys every body, and forgets the client. Call it before going on with a new one.
    pub fn clear(&mut self, engine: &mut impl Engine<Dim = D, Handle = H>) {
        self.binding.clear(engine);
        self.tracks.clear();
        self.movers.clear();
        self.bystanders = Bystanders::new();
        (self.tick, self.replayed, self.trusted_from) = (0, 0, 0);
    }
}

/// Whether an entity's snapshots have all that a replay has to start from.
fn can_be_restored<D: Dim>(entity: Entity, profile: Profile) -> bool {
    let has_spin = profile.angular_velocity() != VelocityPrecision::Omitted || entity.mover::<D>().is_some();
    entity.attributes().parent.is_none()
        && profile.linear_velocity() != VelocityPrecision::Omitted
        && has_spin
}
