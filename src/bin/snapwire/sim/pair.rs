//! An owner and a replica, joined by nothing but packets.
//!
//! Each corrector gets a world of its own, and all of them share the one owner and stream.

use anyhow::{Context, Result};
use snapwire::link::Link;
use snapwire::{EntityId, Event, Payload, PeerId, Receiver, Sender, Timestamp};

use super::corrector::Corrector;
use super::joints::JointMeter;
use super::layout::{Layout, Shape};
use super::metrics::{FIRST_MEASURED_TICK, Meter, Settled, Traffic, kbits_per_second, settle};
use super::names::{OWNER, name_of};
use super::observe::{Seen, Truth};
use super::queue::QueueMeter;
use super::report::Report;
use super::riders::RiderMeter;
use super::scene::{Scene, SceneName, Script};
use super::setup::Setup;
use super::summary::Summary;
use super::time::{Clock, TICK, time_of};
use super::world::{self, Input, World};

pub fn run(
    setup: &Setup,
    scene: SceneName,
    correctors: &[Corrector],
    forward_input: bool,
) -> Result<(Vec<Summary>, Option<Report>)> {
    let Scene { layout, mut script, needs_drag } = scene.build(setup.seed);
    // Characters have only the one corrector, and their figures must not go under another's name.
    let has_rigid_bodies = layout.bodies.iter().any(|body| !matches!(body.shape, Shape::Walker { .. }));
    let correctors = if has_rigid_bodies { correctors } else { &[Corrector::Blend] };
    let mut pair = Pair::new(setup, &layout, correctors, forward_input)?;
    let mut meters: Vec<Meters> = correctors.iter().map(|_| Meters::default()).collect();
    let mut report =
        setup.start_report(format!("snapwire: {}", name_of(&scene)), &layout, vec![OWNER.into()]);
    if let Some(report) = &mut report {
        correctors
            .iter()
            .for_each(|corrector| report.add_view(name_of(corrector), corrector.stall_thresholds()));
    }

    script.start(&mut *pair.owner.world);
    for tick in 1..=setup.ticks() {
        pair.step(Some(&mut *script))?;
        let (truth, views) = pair.observe();
        meters.iter_mut().zip(&views).for_each(|(meters, seen)| meters.observe(tick, &layout, &truth, seen));
        if let Some(report) = &mut report {
            report.observe(tick, &truth, &views, pair.traffic.bytes);
        }
    }
    let mean_kbits = kbits_per_second(pair.traffic.bytes, setup.ticks());
    let queue = setup.has_bottleneck().then(|| pair.queue.figures());

    pair.come_to_rest(needs_drag)?;
    let (truth, views) = pair.observe();
    let summaries = correctors.iter().zip(&meters).zip(&views).map(|((corrector, meters), seen)| {
        let mut settled = Settled::default();
        settled.include(&truth, seen);
        let peak = pair.traffic.peak;
        Summary {
            joints: meters.joints.figures(&layout),
            riders: meters.riders.figures(&layout),
            ..Summary::new(name_of(&scene), name_of(corrector), &meters.errors, mean_kbits, peak, settled)
        }
        .with_queue(queue)
    });
    Ok((summaries.collect(), report))
}

/// What is measured of one corrector's world.
#[derive(Default)]
struct Meters {
    errors: Meter,
    joints: JointMeter,
    riders: RiderMeter,
}

impl Meters {
    fn observe(&mut self, tick: u32, layout: &Layout, truth: &[Option<Truth>], seen: &[Option<Seen>]) {
        self.errors.observe(tick, 0, truth, seen);
        if tick > FIRST_MEASURED_TICK {
            self.joints.observe(layout, truth, seen);
            self.riders.observe(layout, truth, seen);
        }
    }
}

struct Pair {
    owner: Owner,
    replica: Replica,
    to_replica: Link,
    to_owner: Link,
    /// What the owner sends.
    traffic: Traffic,
    queue: QueueMeter,
    tick: u32,
}

struct Owner {
    world: Box<dyn World>,
    clock: Clock,
    sender: Sender,
    peer: PeerId,
    entities: Vec<EntityId>,
    forward_input: bool,
}

struct Replica {
    worlds: Vec<Box<dyn World>>,
    clock: Clock,
    receiver: Receiver,
    names: Vec<String>,
    /// The body of each entity, by the entity's index.
    bodies: Vec<usize>,
}

impl Pair {
    fn new(setup: &Setup, layout: &Layout, correctors: &[Corrector], forward_input: bool) -> Result<Self> {
        let config = setup.config()?;
        let names: Vec<String> = layout.bodies.iter().map(|body| body.name.clone()).collect();
        let mut sender = Sender::new(OWNER, &config)?;
        let peer = sender.add_peer()?;
        let entities = names.iter().map(|name| sender.spawn(name)).collect::<Result<_, _>>()?;
        let world = world::build(layout);
        let owner = Owner { world, clock: Clock::of_peer(0), sender, peer, entities, forward_input };

        let mut worlds: Vec<_> = correctors.iter().map(|_| world::build(layout)).collect();
        worlds.iter_mut().zip(correctors).for_each(|(world, &corrector)| world.set_corrector(corrector));
        let receiver = Receiver::new(&config)?;
        let replica = Replica { worlds, clock: Clock::of_peer(1), receiver, names, bodies: Vec::new() };

        let (to_replica, to_owner) = (setup.link(0)?, setup.link(1)?);
        Ok(Self {
            owner,
            replica,
            to_replica,
            to_owner,
            traffic: Traffic::default(),
            queue: QueueMeter::default(),
            tick: 0,
        })
    }

    /// Each peer reads, writes and steps once, as its game loop would.
    fn step(&mut self, script: Option<&mut dyn Script>) -> Result<()> {
        let Self { owner, replica, .. } = self;
        let time = time_of(self.tick);

        while let Some((arrival, packet)) = self.to_owner.poll(time) {
            let received = owner.sender.receive(owner.peer, owner.clock.read(arrival), &packet);
            received.context("the owner refused a packet")?;
        }
        owner.capture(owner.clock.read(time))?;
        if let Some(script) = script {
            script.act(self.tick, &mut *owner.world);
        }
        owner.forward_inputs()?;
        while let Some((_, packet)) = owner.sender.poll_transmit(owner.clock.read(time)) {
            // A budget is per second of the sender's own clock.
            self.traffic.add(owner.clock.read(time), packet.len());
            self.queue.send(&mut self.to_replica, time, packet);
        }
        owner.world.step();

        while let Some((arrival, packet)) = self.to_replica.poll(time) {
            replica.receive(replica.clock.read(arrival), &packet).context("the replica refused a packet")?;
        }
        while let Some(packet) = replica.receiver.poll_transmit(replica.clock.read(time)) {
            self.to_owner.send(time, packet);
        }
        replica.correct(replica.clock.read(time))?;
        replica.worlds.iter_mut().for_each(|world| world.step());

        self.tick += 1;
        Ok(())
    }

    fn observe(&self) -> (Vec<Option<Truth>>, Vec<Vec<Option<Seen>>>) {
        let bodies = || 0..self.owner.entities.len();
        let truth = bodies().map(|body| Some(Truth { motion: self.owner.world.motion(body), owner: 0 }));
        let views =
            self.replica.worlds.iter().map(|world| bodies().map(|body| Some(world.seen(body))).collect());
        (truth.collect(), views.collect())
    }

    fn come_to_rest(&mut self, needs_drag: bool) -> Result<()> {
        let bodies = 0..self.owner.entities.len();
        bodies.clone().for_each(|body| self.owner.world.set_input(body, Input::default()));
        if needs_drag {
            self.owner.world.add_drag();
            self.replica.worlds.iter_mut().for_each(|world| world.add_drag());
        }
        settle(|| {
            self.step(None)?;
            let Owner { world, sender, peer, .. } = &self.owner;
            Ok(bodies.clone().all(|body| world.motion(body).asleep) && sender.is_acknowledged(*peer))
        })
    }
}

impl Owner {
    fn capture(&mut self, now: Timestamp) -> Result<()> {
        for (body, &entity) in self.entities.iter().enumerate() {
            self.sender.set_state(entity, now, self.world.capture(body))?;
        }
        Ok(())
    }

    fn forward_inputs(&mut self) -> Result<()> {
        for (body, &entity) in self.entities.iter().enumerate().filter(|_| self.forward_input) {
            if let Some(input) = self.world.input(body) {
                self.sender.set_input(entity, Some(Payload::from_json(&input)?))?;
            }
        }
        Ok(())
    }
}

impl Replica {
    fn receive(&mut self, now: Timestamp, packet: &[u8]) -> Result<()> {
        for event in self.receiver.receive(now, packet)?.events().to_vec() {
            if let Event::Spawned(id) = event {
                let entity = self.receiver.entity(id).context("a new entity is missing")?;
                let body = self.names.iter().position(|name| name == entity.name());
                self.bodies.resize(self.bodies.len().max(id.index() + 1), 0);
                self.bodies[id.index()] = body.context("an entity is not part of the scene")?;
            }
        }
        Ok(())
    }

    fn correct(&mut self, now: Timestamp) -> Result<()> {
        for (entity, context) in self.receiver.tick(now, TICK) {
            let body = self.bodies[entity.id().index()];
            let input = entity.input().map(Payload::to_json).transpose()?.unwrap_or_default();
            for world in &mut self.worlds {
                world.set_input(body, input);
                world.follow(body, entity.state(), &context);
            }
        }
        Ok(())
    }
}
