//! A stream is the same, bit for bit, with each fast path and without it.

use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::format::Shortcut;
use crate::link::{Conditions, Link};
use crate::{
    Config, D2, D3, Dim, MoverNetState, NetState, Payload, Profile, Receiver, RigidBodyNetState, Sender,
    Timestamp, VelocityPrecision,
};

const SEEDS: u64 = 6;
const BODIES: usize = 48;
const TICKS: u32 = 50;
const TICK: Duration = Duration::from_micros(16_667);

/// All that can be seen of a stream.
#[derive(PartialEq)]
enum Step {
    Refused(String),
    Sent(Bytes),
    /// An entity as text, which tells the two zeros apart.
    Updated(String),
    Replied(Bytes),
}

/// A body that mostly flies and tumbles, and now and then does what a fast path has to leave alone.
struct Body {
    state: RigidBodyNetState<D3>,
    /// Below 3 it is sent as something other than a body in 3D.
    kind: u8,
}

impl Body {
    fn new(rng: &mut Rng) -> Self {
        let state = RigidBodyNetState::new(vector(rng, 50.0), D3::IDENTITY);
        Self { state: state.with_velocities(vector(rng, 5.0), vector(rng, 8.0)), kind: rng.u8(..40) }
    }

    /// A rough world is hard to predict, so that its updates fill packets.
    fn step(&mut self, rng: &mut Rng, is_rough: bool) -> NetState {
        let (body, dt) = (&mut self.state, TICK.as_secs_f32());
        match rng.u8(..200) {
            0..6 => (body.linear_velocity, body.angular_velocity) = (vector(rng, 20.0), vector(rng, 30.0)),
            6 => body.position = vector(rng, 20_000.0),
            7 => body.kinematic ^= true,
            8 => self.kind = rng.u8(..12),
            9..11 => *body = body.with_velocities([0.0; 3], [0.0; 3]),
            11..20 => body.asleep = !body.asleep && rng.u8(..3) == 0,
            20 => return RigidBodyNetState::<D3>::new([f32::NAN; 3], body.rotation).into(),
            _ if is_rough => {
                (body.linear_velocity, body.angular_velocity) = (vector(rng, 9.0), vector(rng, 9.0))
            }
            _ => {}
        }
        if !body.asleep && body.linear_velocity != [0.0; 3] {
            body.linear_velocity[1] -= 9.81 * dt;
            body.position = (Vec3::from(body.position) + Vec3::from(body.linear_velocity) * dt).into();
            let turn = Quat::from_scaled_axis(Vec3::from(body.angular_velocity) * dt);
            body.rotation = (turn * Quat::from_array(body.rotation)).normalize().to_array();
        }
        match self.kind {
            0 => RigidBodyNetState::<D2>::new([body.position[0], body.position[1]], body.rotation[0]).into(),
            1 => MoverNetState::<D3>::new(body.position, body.rotation).into(),
            2 => NetState::Empty,
            _ => (*body).into(),
        }
    }
}

fn vector(rng: &mut Rng, size: f32) -> [f32; 3] {
    [(); 3].map(|()| (rng.f32() * 2.0 - 1.0) * size)
}

fn profile(seed: u64) -> Profile {
    use VelocityPrecision::{Half, Omitted, Step};
    match seed % 6 {
        3 => Profile::new(0.02, 0.05, Step(0.5), Step(0.25)).unwrap(),
        4 => Profile::new(0.0001, 0.0001, Half, Step(0.001)).unwrap(),
        5 => Profile::new(0.001, 0.001, Step(0.01), Omitted).unwrap(),
        _ => Profile::default(),
    }
}

/// Runs a seeded world over a link that loses and reorders packets.
fn stream(format: fn(Profile) -> Config, seed: u64) -> Vec<Step> {
    let is_rough = seed % 2 == 1;
    let config = format(profile(seed)).with_nonce(7).with_mtu(if is_rough { 400 } else { 1200 });
    let (mut sender, mut receiver) = (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
    let (peer, mut rng, mut steps) = (sender.add_peer().unwrap(), Rng::with_seed(seed), Vec::new());
    let conditions = Conditions::default().with_delay(TICK * 2).with_jitter(TICK / 2).with_duplication(0.02);
    let conditions =
        conditions.with_loss([0.0, 0.1, 0.03][seed as usize % 3]).with_reordering(0.05, TICK * 3);
    let [mut down, mut up] = [0, 1].map(|way| Link::new(&conditions, 2 * seed + way).unwrap());
    let mut bodies: Vec<_> =
        (0..BODIES).map(|number| (sender.spawn(&number.to_string()).unwrap(), Body::new(&mut rng))).collect();
    for tick in 0..TICKS {
        let now = Timestamp::ZERO + TICK * tick;
        while let Some((arrival, reply)) = up.poll(now) {
            sender.receive(peer, arrival, &reply).unwrap();
        }
        for (number, (entity, body)) in bodies.iter_mut().enumerate() {
            let mut captured_at = now;
            match rng.u16(..400) {
                0..8 => continue,
                8..12 => captured_at = now - TICK / 3,
                12..16 => sender.set_data(*entity, Payload::from_json(&tick).ok()).unwrap(),
                16 => {
                    sender.despawn(*entity).unwrap();
                    *entity = sender.spawn(&format!("{number} of {tick}")).unwrap();
                }
                _ => {}
            }
            let refusal = sender.set_state(*entity, captured_at, body.step(&mut rng, is_rough)).err();
            steps.extend(refusal.map(|error| Step::Refused(error.to_string())));
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            steps.push(Step::Sent(packet.clone()));
            down.send(now, packet);
        }
        while let Some((arrival, packet)) = down.poll(now) {
            steps.extend(receiver.receive(arrival, &packet).unwrap().updated().map(|it| {
                Step::Updated(format!(
                    "{:?}",
                    (it.name(), it.captured_at(), it.state(), &it.attributes().data)
                ))
            }));
        }
        while let Some(reply) = receiver.poll_transmit(now) {
            steps.push(Step::Replied(reply.clone()));
            up.send(now, reply);
        }
    }
    steps
}

fn assert_all_agree(format: fn(Profile) -> Config, own: Shortcut) {
    let shortcuts = [
        #[cfg(target_arch = "x86_64")]
        Shortcut::Avx2,
        Shortcut::Set,
        Shortcut::Restore,
        Shortcut::Write,
        own,
    ];
    for seed in 0..SEEDS {
        let fast = stream(format, seed);
        let updates = fast.iter().filter(|step| matches!(step, Step::Updated(_))).count();
        assert!(updates > BODIES * TICKS as usize / 3, "seed {seed} has only {updates} updates");
        for shortcut in shortcuts {
            let general = shortcut.without(|| stream(format, seed));
            let agreed = fast.iter().zip(&general).take_while(|(fast, general)| fast == general).count();
            assert!(fast == general, "{shortcut:?} differs at step {agreed} of seed {seed}");
        }
    }
}

#[test]
fn the_fast_paths_of_version_1_agree_with_the_general_ones() {
    assert_all_agree(Config::binary, Shortcut::Read);
}

#[test]
fn the_fast_paths_of_version_2_agree_with_the_general_ones() {
    assert_all_agree(Config::binary_v2, Shortcut::Apply);
}
