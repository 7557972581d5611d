//! An owner and a replica, joined by nothing but packets.
//!
//! Each corrector gets a world and a receiver of its own, and all of them get the same packets.

use anyhow::{Context, Result};
use snapwire::link::Link;
use snapwire::{EntityId, Payload, PeerId, Receiver, Sender, Timestamp};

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
use super::time::{Clock, time_of};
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
        setup.start_report(format!("snapwire: {}", name_of(&scene)), &layout, vec![OWNER.into()])?;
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
    replicas: Vec<Replica>,
    replica_clock: Clock,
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
    world: Box<dyn World>,
    receiver: Receiver,
}

impl Pair {
    fn new(setup: &Setup, layout: &Layout, correctors: &[Corrector], forward_input: bool) -> Result<Self> {
        let config = setup.config()?;
        let mut sender = Sender::new(OWNER, &config)?;
        let peer = sender.add_peer()?;
        let entities = layout.bodies.iter().map(|body| sender.spawn(&body.name)).collect::<Result<_, _>>()?;
        let world = world::build(layout);
        let owner = Owner { world, clock: Clock::of_peer(0), sender, peer, entities, forward_input };

        let replica = |&corrector| {
            let mut world = world::build(layout);
            world.set_corrector(corrector);
            Ok(Replica { world, receiver: Receiver::new(&config)? })
        };
        let replicas = correctors.iter().map(replica).collect::<Result<_>>()?;

        let (to_replica, to_owner) = (setup.link(0)?, setup.link(1)?);
        Ok(Self {
            owner,
            replicas,
            replica_clock: Clock::of_peer(1),
            to_replica,
            to_owner,
            traffic: Traffic::default(),
            queue: QueueMeter::default(),
            tick: 0,
        })
    }

    /// Each peer reads, writes and steps once, as its game loop would.
    fn step(&mut self, script: Option<&mut dyn Script>) -> Result<()> {
        let Self { owner, replicas, replica_clock, .. } = self;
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
            for Replica { receiver, .. } in replicas.iter_mut() {
                receiver
                    .receive(replica_clock.read(arrival), &packet)
                    .context("the replica refused a packet")?;
            }
        }
        let now = replica_clock.read(time);
        for (number, Replica { world, receiver }) in replicas.iter_mut().enumerate() {
            while let Some(packet) = receiver.poll_transmit(now) {
                // The receivers have one nonce and the same packets, so the first answers for all.
                if number == 0 {
                    self.to_owner.send(time, packet);
                }
            }
            world.follow(receiver, now)?;
            world.step();
        }

        self.tick += 1;
        Ok(())
    }

    fn observe(&self) -> (Vec<Option<Truth>>, Vec<Vec<Option<Seen>>>) {
        let bodies = || 0..self.owner.entities.len();
        let truth = bodies().map(|body| Some(Truth { motion: self.owner.world.motion(body), owner: 0 }));
        let views =
            self.replicas.iter().map(|replica| bodies().map(|body| Some(replica.world.seen(body))).collect());
        (truth.collect(), views.collect())
    }

    fn come_to_rest(&mut self, needs_drag: bool) -> Result<()> {
        let bodies = 0..self.owner.entities.len();
        bodies.clone().for_each(|body| self.owner.world.set_input(body, Input::default()));
        if needs_drag {
            self.owner.world.add_drag();
            self.replicas.iter_mut().for_each(|replica| replica.world.add_drag());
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
