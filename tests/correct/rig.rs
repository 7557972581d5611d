//! An owner's and a replica's Rapier world, joined by a delay. Up is z.

use std::collections::VecDeque;
use std::time::Duration;

use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, Follower, Forecast, History, Interpolation, capture_rigid_body};
use snapwire::rapier::d3::report_contacts;
use snapwire::{D3, Dim, NetworkApplyContext, RigidBodyNetState, Timestamp};

pub type State = RigidBodyNetState<D3>;

pub const GRAVITY: [f32; 3] = [0.0, 0.0, -9.81];
pub const WEIGHTLESS: [f32; 3] = [0.0; 3];

pub fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn tick_of(hertz: u32) -> Duration {
    Duration::from_secs(1) / hertz
}

pub fn followers<D: Dim>(gravity: D::Vector) -> [(&'static str, Follower<D>); 4] {
    [
        ("blend", Follower::blend()),
        ("forecast", Forecast::new(gravity).into()),
        ("history", History::new(gravity).into()),
        ("interpolation", Interpolation::new().into()),
    ]
}

pub fn state_at(position: [f32; 3]) -> State {
    State::new(position, D3::IDENTITY)
}

/// A floor at height zero.
pub fn world(gravity: [f32; 3]) -> PhysicsWorld {
    let mut world = PhysicsWorld::new();
    world.gravity = gravity.into();
    world.insert_collider(ColliderBuilder::cuboid(200.0, 200.0, 0.5).translation(Vector::Z * -0.5), None);
    world
}

/// A wall across the x axis, whose near face is at `x`.
pub fn add_wall(world: &mut PhysicsWorld, x: f32) {
    world.insert_collider(ColliderBuilder::cuboid(0.5, 50.0, 50.0).translation(Vector::X * (x + 0.5)), None);
}

pub fn dynamic_at(position: [f32; 3]) -> RigidBodyBuilder {
    RigidBodyBuilder::dynamic().translation(position.into())
}

pub fn cube() -> ColliderBuilder {
    ColliderBuilder::cuboid(0.5, 0.5, 0.5)
}

pub fn bouncy_ball() -> ColliderBuilder {
    ColliderBuilder::ball(0.3).restitution(0.9).restitution_combine_rule(CoefficientCombineRule::Max)
}

/// One body, which has the same handle in both worlds.
pub struct Entity {
    pub handle: RigidBodyHandle,
    pub follower: Follower<D3>,
    pub outcomes: Vec<CorrectionOutcome>,
    /// The latest state to arrive, and when it was captured.
    latest: Option<(State, Duration)>,
    teleports_seen: Option<u32>,
    pub teleports: u32,
}

pub struct Rig {
    pub owner: PhysicsWorld,
    pub replica: PhysicsWorld,
    pub entities: Vec<Entity>,
    pub now: Duration,
    pub dt: Duration,
    pub latency: Duration,
    pub send_interval: Duration,
    /// Whether packets that are sent now get lost.
    pub outage: bool,
    pub sends_velocities: bool,
    pub sends_capture_times: bool,
    next_send: Duration,
    last_heard: Duration,
    in_flight: VecDeque<(Duration, Vec<(State, u32)>)>,
}

impl Rig {
    /// 60 ticks and 20 snapshots a second, 50 ms apart.
    pub fn new(gravity: [f32; 3]) -> Self {
        Self {
            owner: world(gravity),
            replica: world(gravity),
            entities: Vec::new(),
            now: Duration::ZERO,
            dt: tick_of(60),
            latency: millis(49),
            send_interval: millis(50),
            outage: false,
            sends_velocities: true,
            sends_capture_times: true,
            next_send: Duration::ZERO,
            last_heard: Duration::ZERO,
            in_flight: VecDeque::new(),
        }
    }

    /// The same after the clocks have run for this long.
    pub fn after(self, uptime: Duration) -> Self {
        Self { now: uptime, next_send: uptime, last_heard: uptime, ..self }
    }

    pub fn with(mut self, body: RigidBodyBuilder, collider: ColliderBuilder, follower: Follower<D3>) -> Self {
        self.owner.insert(body.clone(), collider.clone());
        let handle = self.replica.insert(body, collider).0;
        let outcomes = Vec::new();
        self.entities.push(Entity {
            handle,
            follower,
            outcomes,
            latest: None,
            teleports_seen: None,
            teleports: 0,
        });
        self
    }

    pub fn owner_body(&mut self) -> &mut RigidBody {
        &mut self.owner.bodies[self.entities[0].handle]
    }

    pub fn replica_body(&mut self) -> &mut RigidBody {
        &mut self.replica.bodies[self.entities[0].handle]
    }

    pub fn drawn(&self) -> Vector {
        let entity = &self.entities[0];
        entity.follower.pose(&self.replica.bodies[entity.handle]).position.into()
    }

    /// The largest distance from where a replica is drawn to its owner.
    pub fn error(&self) -> f32 {
        let errors = self.entities.iter().map(|entity| {
            let drawn = entity.follower.pose(&self.replica.bodies[entity.handle]).position;
            self.owner.bodies[entity.handle].translation().distance(drawn.into())
        });
        errors.max_by(f32::total_cmp).expect("a body")
    }

    pub fn count(&self, outcome: CorrectionOutcome) -> usize {
        self.entities.iter().flat_map(|entity| &entity.outcomes).filter(|&&seen| seen == outcome).count()
    }

    /// Runs for this long, and returns the mean error.
    pub fn run(&mut self, seconds: f32) -> f32 {
        let ticks = (seconds / self.dt.as_secs_f32()).round();
        let errors = (0..ticks as u32).map(|_| {
            self.step();
            self.error()
        });
        errors.sum::<f32>() / ticks
    }

    pub fn step(&mut self) {
        self.step_with(|_, _| {});
    }

    /// `game` acts on the owner's world, as end 0, and on the replica's, just before their steps.
    pub fn step_with(&mut self, mut game: impl FnMut(usize, &mut PhysicsWorld)) {
        self.send();
        self.correct();
        for (end, world) in [&mut self.owner, &mut self.replica].into_iter().enumerate() {
            game(end, world);
            world.integration_parameters.dt = self.dt.as_secs_f32();
            world.step();
        }
        for entity in &mut self.entities {
            if let Some(forecast) = entity.follower.forecast_mut() {
                report_contacts(&self.replica.narrow_phase, &self.replica.bodies, entity.handle, forecast);
            }
        }
        self.now += self.dt;
    }

    fn send(&mut self) {
        if self.now + millis(1) < self.next_send {
            return;
        }
        self.next_send += self.send_interval;
        let states = self.entities.iter().map(|entity| {
            let state = capture_rigid_body(&self.owner.bodies[entity.handle]);
            (
                if self.sends_velocities { state } else { state.with_velocities([0.0; 3], [0.0; 3]) },
                entity.teleports,
            )
        });
        if !self.outage {
            self.in_flight.push_back((self.now, states.collect()));
        }
    }

    fn correct(&mut self) {
        let mut teleports = vec![None; self.entities.len()];
        while let Some((sent, states)) =
            self.in_flight.pop_front_if(|(sent, _)| *sent + self.latency <= self.now)
        {
            self.last_heard = self.now;
            for ((entity, (state, count)), seen) in self.entities.iter_mut().zip(states).zip(&mut teleports) {
                *seen = Some(count);
                // As in a stream, a state at rest that has not changed keeps its capture time.
                let moves = state.linear_velocity != [0.0; 3] && !state.asleep;
                if moves || entity.latest.is_none_or(|(latest, _)| latest != state) {
                    entity.latest = Some((state, sent));
                }
            }
        }
        for (entity, teleports) in self.entities.iter_mut().zip(teleports) {
            let Some((state, captured_at)) = entity.latest else { continue };
            let mut ctx = NetworkApplyContext::new(self.now - captured_at, self.dt);
            ctx.since_received = Some(self.now - self.last_heard);
            ctx.captured_at = self.sends_capture_times.then(|| Timestamp::from(captured_at));
            ctx.snap = teleports.is_some_and(|count| entity.teleports_seen.replace(count) != Some(count));
            let body = &mut self.replica.bodies[entity.handle];
            entity.outcomes.push(entity.follower.correct(body, &state, &ctx));
        }
    }
}
