//! Two peers that each send and receive over one connection, driven by a script.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::fields::Declaration;
use snapwire::{Attributes, Bytes, Config, Entity, EntityId, Format, Interest, NetState, PeerId, Profile};
use snapwire::{Receiver, Recipient, Sender, Timestamp, Visibility};

use crate::bystander::Bystander;
use crate::fields::{self, Assignment};
use crate::forger::Forger;
use crate::imprint::Imprint;
use crate::script::{self, Damage, Fate, State, Wire, pick};
use crate::setup::Setup;
use crate::truth::{distance_from, is_delivery_of, is_moving};
use crate::watch::Allowance;

const NAMES: [&str; 8] = ["a", "ball", "ball1", "ball2", "", "zoë \"\\", "crate-17", "crate-18"];
/// Keeps a JSON stream talking, since it opens only when it has something to say.
const ANCHOR: &str = "anchor";
/// The name of the peer. It is among [`NAMES`], so that a script can make it an entity's holder.
const PEER: &str = "a";
/// The other entities' fields change only when the script says so, which lets them come back to a baseline.
const DRIFTING: [&str; 3] = ["ball", "ball1", "ball2"];
/// How many of an entity's fields change with each tick. More would only slow a run.
const DRIFTING_FIELDS: usize = 15;
/// Version 2 codes 32 entities at a time, and has a short roster for those within 64 numbers.
static CROWD: LazyLock<Vec<String>> = LazyLock::new(|| (0..70).map(|number| format!("b{number}")).collect());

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
    /// Many ticks on a network that keeps about so many packets in flight, and loses and reorders them at random.
    Storm {
        ticks: u8,
        depth: u8,
        seed: u8,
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
    Field(u8, Assignment),
    /// Gives an entity every field that fits.
    AllFields(u8, u8),
    /// Makes the crowd this large, less the members that these bits name.
    Crowd {
        size: u8,
        gaps: u8,
    },
    /// Gives an entity data or a description that needs fragments.
    Large {
        name: u8,
        is_data: bool,
        value: u8,
    },
    Bystander {
        is_older: bool,
    },
}

#[derive(Arbitrary, Debug)]
enum Part {
    Sender,
    Peer,
    Receiver,
    /// The sender, in the other version of the binary format.
    Version,
    /// The peer, as one that a sender of version 2 serves in version 1.
    OlderPeer,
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

impl Past {
    /// In version 2, data and descriptions that come in fragments fall behind the other attributes.
    fn has(&self, got: &Attributes, format: Format) -> bool {
        let is_whole = self.attributes.iter().rev().any(|set| set == got);
        if is_whole || format != Format::BinaryV2 {
            return is_whole;
        }
        let has_the_rest = |set: &Attributes| {
            let mut set = set.clone();
            (set.data, set.description) = (got.data.clone(), got.description.clone());
            set == *got
        };
        self.attributes.iter().any(has_the_rest)
            && self.attributes.iter().any(|set| set.data == got.data)
            && self.attributes.iter().any(|set| set.description == got.description)
    }
}

/// The fields that a peer may see of each entity.
type FieldsByName = BTreeMap<&'static str, Imprint>;

/// What held when a packet was sent. By the time it arrives, its sender may have restarted in another version.
struct Origin {
    format: Format,
    fields: FieldsByName,
}

struct End {
    /// Those of the sender.
    setup: Setup,
    config: Config,
    sender: Sender,
    peer: PeerId,
    is_peer_named: bool,
    bystander: Option<Bystander>,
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
    /// For each packet that it has sent. Only a run without a threat looks them up.
    origins: BTreeMap<Bytes, Rc<Origin>>,
    /// Follows the packets that are sent to it.
    forger: Forger,
    allowance: Allowance,
}

struct Exchange {
    threat: Threat,
    /// That of the receivers.
    listening: Setup,
    profile: Option<Profile>,
    nonces: u32,
    now: Timestamp,
    ends: [End; 2],
}

pub fn run(input: &[u8], threat: Threat) {
    let Some((setup, steps)) = script::read::<Setup, (bool, Step)>(input) else { return };
    let mut exchange = Exchange::new(setup, threat);
    for (side, step) in steps {
        exchange.step(side.into(), step);
    }
    if threat == Threat::None {
        exchange.settle();
    }
}

impl Exchange {
    fn new(setup: Setup, threat: Threat) -> Self {
        let setup = if threat == Threat::Packets { setup.without_json() } else { setup };
        let listening =
            if threat == Threat::Packets && setup.adopts_schema { setup.without_fields() } else { setup };
        let (now, ends) = (setup.origin(), [1, 2].map(|nonce| End::new(setup, listening, nonce << 16)));
        let mut exchange =
            Self { threat, listening, profile: ends[0].config.profile(), nonces: 0, now, ends };
        for (name, state) in NAMES.into_iter().zip(crate::states(1.0)) {
            exchange.ends[0].set(name, now, state);
        }
        exchange
    }

    fn step(&mut self, side: usize, step: Step) {
        let end = &mut self.ends[side];
        match step {
            Step::Set(name, state) => end.set(pick(&NAMES, name), self.now, state.build()),
            Step::Despawn(name) => end.despawn(pick(&NAMES, name)),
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
            Step::Storm { ticks, depth, seed } => {
                self.storm(pick(&[8, 20, 50], ticks), pick(&[1, 3, 8, 40], depth), seed)
            }
            Step::Network(fate) => self.network(side, fate),
            Step::Damage(which, damage) if !end.recent.is_empty() => {
                let packet = damage.apply(&pick(&end.recent, which), &end.forger);
                end.take_anything(self.now, &packet, self.threat == Threat::Acks);
            }
            Step::Damage(..) => {}
            Step::Restart(part) => {
                self.nonces += 1;
                end.restart(part, self.listening, self.nonces, self.now);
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
                        pick(&[Visibility::ByInterest, Visibility::Everyone, Visibility::Hidden], choice);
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
            Step::Field(name, assignment) => end.assign(pick(&NAMES, name), assignment),
            Step::AllFields(name, value) => end.assign_all(pick(&NAMES, name), value),
            Step::Crowd { size, gaps } => {
                end.gather_crowd(pick(&[0, 3, 26, 35, CROWD.len()], size), gaps, self.now)
            }
            Step::Large { name, is_data, value } => {
                end.edit(pick(&NAMES, name), if is_data { 5 } else { 6 }, script::FIRST_LARGE + value % 32);
            }
            Step::Bystander { is_older } => {
                if let Some(earlier) = end.bystander.take() {
                    end.sender.remove_peer(earlier.peer).unwrap();
                }
                let format = if is_older { Format::Binary } else { end.config.format() };
                end.bystander = Bystander::join(&mut end.sender, &end.config, format);
            }
        }
    }

    fn tick(&mut self, pause: Duration, is_moving: bool) {
        self.now += pause;
        let now = self.now;
        for side in [0, 1] {
            let [end, other] = self.ends.get_disjoint_mut([side, 1 - side]).unwrap();
            if is_moving {
                end.advance(now, pause.as_secs_f32());
            }
            for packet in end.transmit(now, self.threat == Threat::None) {
                let is_for_sender = Recipient::of(&packet) == Recipient::Sender;
                if self.threat == if is_for_sender { Threat::Acks } else { Threat::Packets } {
                    other.recent.insert(0, packet.clone());
                    other.recent.truncate(4);
                }
                other.forger.overhear(&packet);
                other.archive.push(packet.clone());
                other.incoming.flying.push(packet);
            }
        }
    }

    fn storm(&mut self, ticks: u8, depth: usize, seed: u8) {
        let mut random = fastrand::Rng::with_seed(seed.into());
        for _ in 0..ticks {
            self.tick(Duration::from_micros(16_667), true);
            for side in [0, 1] {
                while self.ends[side].incoming.flying.len() > depth {
                    let fate = match random.u8(..20) {
                        0..3 => Fate::Lose(0),
                        3 | 4 => Fate::Hold(0),
                        5 => Fate::Release,
                        _ => Fate::Deliver(random.u8(..3)),
                    };
                    self.network(side, fate);
                }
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
            received.updated().for_each(|entity| other.check_was_sent(entity, &other.origins[packet]));
        }
    }

    /// Once the network is sound, each peer has to end up with just what the other has.
    fn settle(&mut self) {
        // The least budget leaves fragments this much of each tick.
        const BYTES_PER_TICK: usize = 20;
        for _ in 0..600 + self.ends.iter().map(End::payload_bytes).sum::<usize>() / BYTES_PER_TICK {
            self.tick(Duration::from_millis(100), false);
            (0..2).for_each(|side| self.network(side, Fate::DeliverAll));
            let ([first, second], profile) = (&self.ends, self.profile);
            if first.has_reached(second, profile) && second.has_reached(first, profile) {
                return;
            }
        }
        let known = self.ends.each_ref().map(|end| end.receiver.entities().collect::<Vec<_>>());
        panic!("the peers still differ after a minute: {known:?}");
    }
}

impl End {
    fn new(setup: Setup, listening: Setup, nonce: u32) -> Self {
        let config = setup.config(nonce);
        let mut sender = Sender::new("host", &config).unwrap();
        let mut end = Self {
            setup,
            config,
            peer: sender.add_named_peer(PEER).unwrap(),
            is_peer_named: true,
            bystander: None,
            sender,
            receiver: Receiver::new(&listening.config(nonce)).unwrap(),
            sender_mtu: setup.mtu(),
            receiver_mtu: setup.mtu(),
            interest: None,
            live: BTreeMap::new(),
            past: BTreeMap::new(),
            incoming: Wire::default(),
            recent: Vec::new(),
            archive: Vec::new(),
            origins: BTreeMap::new(),
            forger: Forger::default(),
            allowance: Allowance::default(),
        };
        end.set(ANCHOR, Timestamp::ZERO, NetState::Empty);
        end
    }

    fn restart(&mut self, part: Part, listening: Setup, nonce: u32, now: Timestamp) {
        let mtu = self.setup.mtu();
        match part {
            Part::Version => {
                self.setup = self.setup.in_other_version();
                self.restart(Part::Sender, listening, nonce, now);
            }
            Part::Sender => {
                Self { config: self.config, sender: self.sender, peer: self.peer, .. } =
                    Self::new(self.setup, listening, nonce);
                (self.sender_mtu, self.interest) = (mtu, None);
                (self.is_peer_named, self.bystander) = (true, None);
                self.sender.despawn(self.sender.find(ANCHOR).unwrap()).unwrap();
                for (name, live) in std::mem::take(&mut self.live) {
                    self.set(name, now, live.state);
                }
            }
            Part::Peer | Part::OlderPeer => {
                self.sender.remove_peer(self.peer).unwrap();
                // Version 1 is refused while an entity needs fragments.
                let is_older = matches!(part, Part::OlderPeer);
                let older = is_older.then(|| self.sender.add_peer_with_format(Format::Binary).ok()).flatten();
                self.is_peer_named = older.is_none();
                self.peer = older.unwrap_or_else(|| self.sender.add_named_peer(PEER).unwrap());
                self.live.values_mut().for_each(|live| live.relevant = None);
                (self.sender_mtu, self.interest) = (mtu, None);
            }
            Part::Receiver => {
                self.receiver = Receiver::new(&listening.config(nonce)).unwrap();
                (self.receiver_mtu, self.allowance) = (mtu, Allowance::default());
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
                visibility: Visibility::ByInterest,
            }
        });
        if self.sender.set_state(live.id, now, state).is_ok() {
            live.state = state;
            past.states.push((now, state));
        }
    }

    /// Moves every entity on by this many seconds.
    fn advance(&mut self, now: Timestamp, dt: f32) {
        // Both are in the order of their names, so one pass finds every past.
        let mut pasts = self.past.iter_mut();
        for (name, live) in &mut self.live {
            let (_, past) = pasts.find(|(other, _)| *other == name).unwrap();
            let mut state = live.state;
            script::advance(&mut state, dt);
            if self.sender.set_state(live.id, now, state).is_ok() {
                live.state = state;
                past.states.push((now, state));
            }
        }
        DRIFTING.into_iter().for_each(|name| self.drift_fields(name));
    }

    fn despawn(&mut self, name: &str) {
        if let Some(live) = self.live.remove(name) {
            self.sender.despawn(live.id).unwrap();
        }
    }

    fn gather_crowd(&mut self, size: usize, gaps: u8, now: Timestamp) {
        for (number, name) in CROWD.iter().enumerate() {
            if number >= size || gaps >> (number % 23).min(7) & 1 == 1 {
                self.despawn(name);
            } else if !self.live.contains_key(&name[..]) {
                self.set(name, now, crate::states(number as f32)[[0, 0, 1, 2, 0, 3][number % 6]]);
            }
        }
    }

    /// A value that is refused changes nothing.
    fn assign(&mut self, name: &str, assignment: Assignment) {
        let Some((live, schema)) = self.live.get(name).zip(self.config.fields()) else { return };
        _ = assignment.apply(schema, |field, value| match value {
            Some(value) => self.sender.set_field(live.id, field, value),
            None => self.sender.unset_field(live.id, field),
        });
    }

    fn assign_all(&mut self, name: &str, choice: u8) {
        let Some((live, schema)) = self.live.get(name).zip(self.config.fields()) else { return };
        for field in schema.fields() {
            _ = fields::with_value(field, choice, |value| {
                self.sender.set_field(live.id, field.name(), value)
            });
        }
    }

    fn drift_fields(&mut self, name: &str) {
        let Some((&Live { id, .. }, schema)) = self.live.get(name).zip(self.config.fields()) else { return };
        let set = self.sender.fields(id).unwrap().iter().take(DRIFTING_FIELDS);
        let mut declared = schema.fields().iter().map(Declaration::name);
        let drifted: Vec<_> = set
            .filter_map(|(field, value)| {
                Some((declared.find(|&name| name == field)?, fields::drifted(value)?))
            })
            .collect();
        for (field, value) in drifted {
            _ = self.sender.set_field(id, field, value);
        }
    }

    fn payload_bytes(&self) -> usize {
        let attributes = self.live.values().map(|live| self.sender.attributes(live.id).unwrap());
        attributes.flat_map(|it| [&it.data, &it.description]).flatten().map(|it| it.as_bytes().len()).sum()
    }

    fn origin(&self, is_named: bool) -> Origin {
        Origin { format: self.config.format(), fields: self.visible_fields(is_named) }
    }

    fn visible_fields(&self, is_named: bool) -> FieldsByName {
        let describe = |id| {
            let is_holder = is_named && self.sender.attributes(id).unwrap().holder.as_deref() == Some(PEER);
            fields::describe(self.sender.fields(id).unwrap(), self.config.fields(), is_holder)
        };
        self.live.iter().map(|(&name, live)| (name, describe(live.id))).collect()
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
    fn transmit(&mut self, now: Timestamp, keeps_origins: bool) -> Vec<Bytes> {
        let dues = [self.sender.poll_timeout(), self.receiver.poll_timeout()];
        let states = self.poll_sender(now, keeps_origins);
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

    /// Returns the peer's packets, and gives the bystander its own.
    fn poll_sender(&mut self, now: Timestamp, keeps_origins: bool) -> Vec<Bytes> {
        let (own, others): (Vec<_>, Vec<_>) =
            std::iter::from_fn(|| self.sender.poll_transmit(now)).partition(|(peer, _)| *peer == self.peer);
        if let Some(mut bystander) = self.bystander.take() {
            let mut origin = None;
            for (_, packet) in others {
                let origin = origin.get_or_insert_with(|| self.origin(false));
                let received = bystander.receiver.receive(now, &packet).unwrap();
                received.updated().for_each(|entity| self.check_was_sent(entity, origin));
            }
            bystander.answer(&mut self.sender, now);
            self.bystander = Some(bystander);
        }
        let mut origin = None;
        for (_, packet) in own.iter().filter(|_| keeps_origins) {
            let origin = origin.get_or_insert_with(|| Rc::new(self.origin(self.is_peer_named)));
            self.origins.insert(packet.clone(), origin.clone());
        }
        own.into_iter().map(|(_, packet)| packet).collect()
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

    fn check_was_sent(&self, entity: Entity, Origin { format, fields }: &Origin) {
        let (past, profile) = (&self.past[entity.name()], self.config.profile());
        let was_set = past.states.iter().rev().any(|(time, state)| {
            let is_then = time.as_micros().abs_diff(entity.captured_at().as_micros()) <= 125;
            (is_then || *state == NetState::Empty) && is_delivery_of(entity.state(), state, profile)
        });
        assert!(was_set, "{entity:?} has a state that was never set: {:?}", past.states);
        assert!(past.has(entity.attributes(), *format), "{entity:?} has attributes that were never set");
        assert_eq!(
            fields::describe(entity.fields(), None, true),
            fields[entity.name()],
            "the fields of {entity:?}"
        );
    }

    /// Whether the peer has to see an entity. Nothing if either is right, or its ancestors decide.
    fn must_show(&self, live: &Live, profile: Option<Profile>) -> Option<bool> {
        let (centre, radius) = match (live.relevant, live.visibility, self.interest) {
            (Some(relevant), ..) => return Some(relevant),
            (None, Visibility::ByInterest, Some(interest)) => interest,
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
        let fields = LazyCell::new(|| self.visible_fields(self.is_peer_named));
        self.sender.is_acknowledged(self.peer)
            && shown.clone().count() == other.receiver.entities().count()
            && shown.all(|(name, live)| {
                other.receiver.find(name).is_some_and(|entity| {
                    is_delivery_of(entity.state(), &live.state, profile)
                        && Some(entity.attributes()) == self.sender.attributes(live.id)
                        && fields::describe(entity.fields(), None, true) == fields[name]
                })
            })
    }
}
