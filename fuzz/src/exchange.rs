//! Two peers that each send and receive over one connection, driven by a script.

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::VelocityPrecision::{Half, Omitted, Step as By};
use snapwire::{Attributes, Bytes, Config, Entity, EntityId, Interest, NetState, PeerId, Profile};
use snapwire::{Receiver, Recipient, Sender, Timestamp, Visibility};

use crate::script::{self, Damage, Fate, State, Wire, pick};
use crate::truth::{distance_from, is_delivery_of, is_moving};
use crate::watch::{Allowance, MAX_ENTITIES};

const NAMES: [&str; 8] = ["a", "ball", "ball1", "ball2", "", "zoë \"\\", "crate-17", "crate-18"];
/// Keeps a JSON stream talking, since it opens only when it has something to say.
const ANCHOR: &str = "anchor";

/// Which packets the script may damage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threat {
    /// None, so every state must be one that was sent, and the last ones must arrive.
    None,
    /// Those for a receiver, in the binary format.
    Packets,
    /// Those for a sender.
    Acks,
}

#[derive(Arbitrary, Debug)]
struct Setup {
    format: u8,
    profile: u8,
    mtu: u8,
    rate: u8,
    budget: u8,
    tolerance: u8,
    origin: u8,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Set(u8, State),
    Despawn(u8),
    Edit {
        name: u8,
        field: u8,
        value: u8,
    },
    Relevant(u8, bool),
    Priority(u8, u8),
    Tick(u8),
    /// Many ticks on a network that loses packets by these bits.
    Play {
        ticks: u8,
        pause: u8,
        losses: u16,
    },
    Network(Fate),
    Damage(u8, Damage),
    Restart(Part),
    ResetRelevant(u8),
    Visibility(u8, u8),
    Interest(Option<([i8; 3], u8)>),
    SendRate(u8),
    Mtu(u8),
    /// Delivers again any packet that was ever sent to this end.
    Replay(u16),
    TickActive,
}

#[derive(Arbitrary, Debug)]
enum Part {
    Sender,
    Peer,
    Receiver,
}

/// An entity as the script has it now.
struct Live {
    id: EntityId,
    state: NetState,
    relevant: Option<bool>,
    visibility: Visibility,
}

/// All that was ever given under one name.
#[derive(Default)]
struct Past {
    states: Vec<(Timestamp, NetState)>,
    attributes: Vec<Attributes>,
}

struct End {
    sender: Sender,
    peer: PeerId,
    receiver: Receiver,
    sender_mtu: usize,
    receiver_mtu: usize,
    /// The centre and the radius of what the peer sees.
    interest: Option<([f32; 3], f32)>,
    live: BTreeMap<&'static str, Live>,
    past: BTreeMap<&'static str, Past>,
    incoming: Wire,
    /// The packets that were last sent to it, of those that may be damaged.
    recent: Vec<Bytes>,
    /// Every packet that was sent to it.
    archive: Vec<Bytes>,
    allowance: Allowance,
}

struct Exchange {
    threat: Threat,
    config: Config,
    mtu: usize,
    nonces: u32,
    now: Timestamp,
    ends: [End; 2],
}

pub fn run(input: &[u8], threat: Threat) {
    let Some((setup, steps)) = script::read::<Setup, (bool, Step)>(input) else { return };
    let mut exchange = Exchange::new(&setup, threat);
    for (side, step) in steps {
        exchange.step(side.into(), step);
    }
    if threat == Threat::None {
        exchange.settle();
    }
}

impl Exchange {
    fn new(setup: &Setup, threat: Threat) -> Self {
        let profiles = [
            (0.001, 0.001, By(0.01), By(0.01)),
            (0.002, 0.005, Half, Half),
            (0.002, 0.004, Omitted, Omitted),
            (1e-5, 1e-6, By(1e-4), Half),
            (3.0, 0.5, By(1e4), By(1e-6)),
            (1e-9, 1e-4, By(1e9), Omitted),
        ];
        let (position, rotation, linear, angular) = pick(&profiles, setup.profile);
        let profile = Profile::new(position, rotation, linear, angular).unwrap();
        let config = match setup.format % 8 {
            6 if threat != Threat::Packets => Config::json(),
            7 if threat != Threat::Packets => Config::json().with_rounding(profile),
            _ => Config::binary(profile),
        };
        let mtu = pick(&[1200, 400, 800], setup.mtu).max(if setup.format % 8 < 6 { 0 } else { 800 });
        let mut config = config.with_mtu(mtu).with_max_entities(MAX_ENTITIES);
        if let Some(rate) = pick(&[None, None, Some(20.0)], setup.rate) {
            config = config.with_send_rate(rate);
        }
        if let Some(budget) = pick(&[None, None, Some(2 * mtu as u32), Some(8000)], setup.budget) {
            config = config.with_budget(budget);
        }
        if let Some(distance) = pick(&[None, None, Some(0.02), Some(0.0)], setup.tolerance) {
            config = config.with_tolerance(distance, 0.05);
        }
        let now = Timestamp::from_millis(pick(&[0, -3000, 1_800_000_000_000, 536_000], setup.origin));
        let ends = [1, 2].map(|nonce| End::new(&config.clone().with_nonce(nonce << 16), mtu));
        let mut exchange = Self { threat, config, mtu, nonces: 0, now, ends };
        for (name, state) in NAMES.into_iter().zip(crate::states(1.0)) {
            exchange.ends[0].set(name, now, state);
        }
        exchange
    }

    fn step(&mut self, side: usize, step: Step) {
        let end = &mut self.ends[side];
        match step {
            Step::Set(name, state) => end.set(pick(&NAMES, name), self.now, state.build()),
            Step::Despawn(name) => {
                if let Some(live) = end.live.remove(pick(&NAMES, name)) {
                    end.sender.despawn(live.id).unwrap();
                }
            }
            Step::Edit { name, field, value } => end.edit(pick(&NAMES, name), field, value),
            Step::Relevant(name, relevant) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    end.sender.set_relevant(end.peer, live.id, relevant).unwrap();
                    live.relevant = Some(relevant);
                }
            }
            Step::Priority(name, priority) => {
                if let Some(live) = end.live.get(pick(&NAMES, name)) {
                    end.sender.set_priority(live.id, pick(&[0.25, 1.0, 8.0], priority)).unwrap();
                }
            }
            Step::Tick(pause) => self.tick(script::pause(pause), true),
            Step::Play { ticks, pause, losses } => {
                for tick in 0..script::ticks(ticks) {
                    self.tick(script::pause(pause), true);
                    for side in [0, 1] {
                        let is_lost = losses >> (usize::from(tick % 8) + 8 * side) & 1 == 1;
                        self.network(side, if is_lost { Fate::LoseAll } else { Fate::DeliverAll });
                    }
                }
            }
            Step::Network(fate) => self.network(side, fate),
            Step::Damage(which, damage) if !end.recent.is_empty() => {
                let packet = damage.apply(&pick(&end.recent, which));
                end.take_anything(self.now, &packet, self.threat == Threat::Acks);
            }
            Step::Damage(..) => {}
            Step::Restart(part) => {
                self.nonces += 1;
                end.restart(part, &self.config.clone().with_nonce(self.nonces), self.mtu, self.now);
            }
            Step::ResetRelevant(name) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    end.sender.reset_relevant(end.peer, live.id).unwrap();
                    live.relevant = None;
                }
            }
            Step::Visibility(name, choice) => {
                if let Some(live) = end.live.get_mut(pick(&NAMES, name)) {
                    live.visibility =
                        pick(&[Visibility::Normal, Visibility::Everyone, Visibility::Hidden], choice);
                    end.sender.set_visibility(live.id, live.visibility).unwrap();
                }
            }
            Step::Interest(area) => {
                let radii = [0.0, 3.0, 20.0, 200.0, 1e6];
                end.interest = area
                    .map(|(centre, radius)| (centre.map(|axis| f32::from(axis) / 8.0), pick(&radii, radius)));
                let interest = end.interest.map(|(centre, radius)| Interest::new(centre, radius));
                end.sender.set_interest(end.peer, interest).unwrap();
            }
            Step::SendRate(rate) => {
                end.sender
                    .set_send_rate(end.peer, pick(&[None, Some(2.0), Some(30.0), Some(1000.0)], rate))
                    .unwrap();
            }
            Step::Mtu(mtu) => {
                end.receiver_mtu = pick(&[400, 800, 1162, 9000], mtu);
                end.receiver.set_mtu(end.receiver_mtu).unwrap();
                // It is refused if an entity would no longer fit.
                if end.sender.set_mtu(end.peer, end.receiver_mtu).is_ok() {
                    end.sender_mtu = end.receiver_mtu;
                }
            }
            Step::Replay(which) if !end.archive.is_empty() => {
                let packet = end.archive[usize::from(which) % end.archive.len()].clone();
                self.deliver(side, &packet);
            }
            Step::Replay(_) => {}
            Step::TickActive => end.check_active(self.now),
        }
    }

    fn tick(&mut self, pause: Duration, is_moving: bool) {
        self.now += pause;
        let now = self.now;
        for side in [0, 1] {
            let [end, other] = self.ends.get_disjoint_mut([side, 1 - side]).unwrap();
            let moved: Vec<_> = end.live.iter().map(|(&name, live)| (name, live.state)).collect();
            for (name, mut state) in moved.into_iter().filter(|_| is_moving) {
                script::advance(&mut state, pause.as_secs_f32());
                end.set(name, now, state);
            }
            for packet in end.transmit(now) {
                let is_for_sender = Recipient::of(&packet) == Recipient::Sender;
                if self.threat == if is_for_sender { Threat::Acks } else { Threat::Packets } {
                    other.recent.insert(0, packet.clone());
                    other.recent.truncate(4);
                }
                other.archive.push(packet.clone());
                other.incoming.flying.push(packet);
            }
        }
    }

    fn network(&mut self, side: usize, fate: Fate) {
        for packet in self.ends[side].incoming.suffer(fate) {
            self.deliver(side, &packet);
        }
    }

    fn deliver(&mut self, side: usize, packet: &[u8]) {
        let [end, other] = self.ends.get_disjoint_mut([side, 1 - side]).unwrap();
        let is_for_sender = Recipient::of(packet) == Recipient::Sender;
        if self.threat != Threat::None || is_for_sender {
            end.take_anything(self.now, packet, is_for_sender);
        } else if let Ok(received) = end.receiver.receive(self.now, packet) {
            received.updated().for_each(|entity| other.check_was_sent(entity, self.config.profile()));
        }
    }

    /// Once the network is sound, each peer has to end up with just what the other has.
    fn settle(&mut self) {
        for _ in 0..600 {
            self.tick(Duration::from_millis(100), false);
            (0..2).for_each(|side| self.network(side, Fate::DeliverAll));
            let ([first, second], profile) = (&self.ends, self.config.profile());
            if first.has_reached(second, profile) && second.has_reached(first, profile) {
                return;
            }
        }
        let known = self.ends.each_ref().map(|end| end.receiver.entities().collect::<Vec<_>>());
        panic!("the peers still differ after a minute: {known:?}");
    }
}

impl End {
    fn new(config: &Config, mtu: usize) -> Self {
        let mut sender = Sender::new("host", config).unwrap();
        let mut end = Self {
            peer: sender.add_peer().unwrap(),
            sender,
            receiver: Receiver::new(config).unwrap(),
            sender_mtu: mtu,
            receiver_mtu: mtu,
            interest: None,
            live: BTreeMap::new(),
            past: BTreeMap::new(),
            incoming: Wire::default(),
            recent: Vec::new(),
            archive: Vec::new(),
            allowance: Allowance::default(),
        };
        end.set(ANCHOR, Timestamp::ZERO, NetState::Empty);
        end
    }

    fn restart(&mut self, part: Part, config: &Config, mtu: usize, now: Timestamp) {
        match part {
            Part::Sender => {
                Self { sender: self.sender, peer: self.peer, .. } = Self::new(config, mtu);
                (self.sender_mtu, self.interest) = (mtu, None);
                self.sender.despawn(self.sender.find(ANCHOR).unwrap()).unwrap();
                for (name, live) in std::mem::take(&mut self.live) {
                    self.set(name, now, live.state);
                }
            }
            Part::Peer => {
                self.sender.remove_peer(self.peer).unwrap();
                self.peer = self.sender.add_peer().unwrap();
                self.live.values_mut().for_each(|live| live.relevant = None);
                (self.sender_mtu, self.interest) = (mtu, None);
            }
            Part::Receiver => {
                (self.receiver, self.allowance) = (Receiver::new(config).unwrap(), Allowance::default());
                self.receiver_mtu = mtu;
            }
        }
    }

    /// Spawns the entity if need be. A state that is refused changes nothing.
    fn set(&mut self, name: &'static str, now: Timestamp, state: NetState) {
        let past = self.past.entry(name).or_default();
        let live = self.live.entry(name).or_insert_with(|| {
            past.states.push((now, NetState::Empty));
            past.attributes.push(Attributes::new("host"));
            Live {
                id: self.sender.spawn(name).unwrap(),
                state: NetState::Empty,
                relevant: None,
                visibility: Visibility::Normal,
            }
        });
        if self.sender.set_state(live.id, now, state).is_ok() {
            live.state = state;
            past.states.push((now, state));
        }
    }

    fn edit(&mut self, name: &'static str, field: u8, value: u8) {
        let Some(live) = self.live.get(name) else { return };
        let mut attributes = self.sender.attributes(live.id).unwrap().clone();
        let named = (value < 200).then(|| pick(&NAMES, value).to_owned());
        match field % 10 {
            0 => attributes.owner = named.unwrap_or_default(),
            1 => attributes.epoch = pick(&[-1, 0, 1, 300, snapwire::limits::MAX_EPOCH], value),
            2 => attributes.holder = named,
            3 => attributes.parent = named,
            4 => attributes.teleports = pick(&[0, 1, 2, 256, u32::MAX], value),
            5 => attributes.data = script::payload(value),
            6 => attributes.description = script::payload(value),
            _ => attributes.input = script::payload(value),
        }
        if self.sender.set_attributes(live.id, &attributes).is_ok() {
            self.past.entry(name).or_default().attributes.push(attributes);
        }
    }

    /// All that both halves have to send. Neither may have anything before the time that it gave.
    fn transmit(&mut self, now: Timestamp) -> Vec<Bytes> {
        let dues = [self.sender.poll_timeout(), self.receiver.poll_timeout()];
        let states: Vec<_> = std::iter::from_fn(|| Some(self.sender.poll_transmit(now)?.1)).collect();
        let replies: Vec<_> = std::iter::from_fn(|| self.receiver.poll_transmit(now)).collect();
        for (half, packets, due, mtu) in [
            ("sender", &states, dues[0], self.sender_mtu),
            ("receiver", &replies, dues[1], self.receiver_mtu),
        ] {
            for packet in packets {
                assert!(packet.len() <= mtu, "a packet of {} bytes is over the MTU", packet.len());
                assert!(
                    due.is_some_and(|due| due <= now),
                    "the {half} had {packet:?} at {now:?}, before {due:?}"
                );
            }
        }
        [states, replies].concat()
    }

    fn check_active(&mut self, now: Timestamp) {
        let active = self.receiver.tick_active(now, Duration::from_millis(700));
        let active: Vec<_> = active.map(|(entity, _)| entity.id()).collect();
        for entity in self.receiver.entities() {
            let visits = active.iter().filter(|&&id| id == entity.id()).count();
            let is_calm = !is_moving(entity.state()) && entity.input().is_none();
            assert!(visits == 1 || visits == 0 && is_calm, "{entity:?} was visited {visits} times");
        }
    }

    fn take_anything(&mut self, now: Timestamp, packet: &[u8], is_for_sender: bool) {
        if is_for_sender {
            let read = || self.sender.receive(self.peer, now, packet).map_err(|error| error.to_string());
            Allowance::default().spend(packet, read).ok();
        } else {
            self.allowance.receive(&mut self.receiver, now, packet);
        }
    }

    fn check_was_sent(&self, entity: Entity, profile: Option<Profile>) {
        let past = &self.past[entity.name()];
        let was_set = past.states.iter().rev().any(|(time, state)| {
            let is_then = time.as_micros().abs_diff(entity.captured_at().as_micros()) <= 125;
            (is_then || *state == NetState::Empty) && is_delivery_of(entity.state(), state, profile)
        });
        assert!(was_set, "{entity:?} has a state that was never set: {:?}", past.states);
        assert!(
            past.attributes.contains(entity.attributes()),
            "{entity:?} has attributes that were never set"
        );
    }

    /// Whether the peer has to see an entity. Nothing if either is right, or its ancestors decide.
    fn must_show(&self, live: &Live, profile: Option<Profile>) -> Option<bool> {
        let (centre, radius) = match (live.relevant, live.visibility, self.interest) {
            (Some(relevant), ..) => return Some(relevant),
            (None, Visibility::Normal, Some(interest)) => interest,
            (None, visibility, _) => return Some(visibility != Visibility::Hidden),
        };
        if self.sender.attributes(live.id).unwrap().parent.is_some() {
            return None;
        }
        let Some(distance) = distance_from(centre, &live.state) else { return Some(true) };
        let (radius, rounding) =
            (f64::from(radius), 1e-3 + profile.map_or(0.0, |profile| profile.position()));
        let is_inside = distance < 0.999 * radius - rounding;
        (is_inside || distance > 1.101 * radius + rounding).then_some(is_inside)
    }

    fn has_reached(&self, other: &Self, profile: Option<Profile>) -> bool {
        let is_shown =
            |name, live| self.must_show(live, profile).unwrap_or(other.receiver.find(name).is_some());
        let mut shown = self.live.iter().filter(|(name, live)| is_shown(name, live));
        self.sender.is_acknowledged(self.peer)
            && shown.clone().count() == other.receiver.entities().count()
            && shown.all(|(name, live)| {
                other.receiver.find(name).is_some_and(|entity| {
                    is_delivery_of(entity.state(), &live.state, profile)
                        && Some(entity.attributes()) == self.sender.attributes(live.id)
                })
            })
    }
}
