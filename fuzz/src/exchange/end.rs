//! One peer of an exchange: its sender and receiver, all that it was given, and the checks of what arrives.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use snapwire::fields::Declaration;
use snapwire::{Attributes, Bytes, Config, Entity, EntityId, Format, NetState, PeerId, Profile};
use snapwire::{Receiver, Sender, Timestamp, Visibility};

use super::{ANCHOR, CROWD, DRIFTING, DRIFTING_FIELDS, NAMES, PEER, Part};
use crate::bystander::Bystander;
use crate::fields::{self, Assignment};
use crate::forger::Forger;
use crate::imprint::Imprint;
use crate::script::{self, Wire, pick};
use crate::setup::Setup;
use crate::truth::{distance_from, is_delivery_of, is_moving};
use crate::watch::Allowance;

/// An entity as the script has it now.
pub struct Live {
    pub id: EntityId,
    state: NetState,
    pub relevant: Option<bool>,
    pub visibility: Visibility,
}

/// All that was ever given under one name.
#[derive(Default)]
struct Past {
    pub states: Vec<(Timestamp, NetState)>,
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
pub struct Origin {
    pub format: Format,
    pub fields: FieldsByName,
}

pub struct End {
    /// Those of the sender.
    pub setup: Setup,
    pub config: Config,
    pub sender: Sender,
    pub peer: PeerId,
    is_peer_named: bool,
    pub bystander: Option<Bystander>,
    pub receiver: Receiver,
    pub sender_mtu: usize,
    pub receiver_mtu: usize,
    /// The centre and the radius of what the peer sees.
    pub interest: Option<([f32; 3], f32)>,
    pub live: BTreeMap<&'static str, Live>,
    past: BTreeMap<&'static str, Past>,
    pub incoming: Wire,
    /// The packets that were last sent to it, of those that may be damaged.
    pub recent: Vec<Bytes>,
    /// Every packet that was sent to it.
    pub archive: Vec<Bytes>,
    /// For each packet that it has sent. Only a run without a threat looks them up.
    pub origins: BTreeMap<Bytes, Rc<Origin>>,
    /// Follows the packets that are sent to it.
    pub forger: Forger,
    allowance: Allowance,
}

impl End {
    pub fn new(setup: Setup, listening: Setup, nonce: u32) -> Self {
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

    pub fn restart(&mut self, part: Part, listening: Setup, nonce: u32, now: Timestamp) {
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
    pub fn set(&mut self, name: &'static str, now: Timestamp, state: NetState) {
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
    pub fn advance(&mut self, now: Timestamp, dt: f32) {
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

    pub fn despawn(&mut self, name: &str) {
        if let Some(live) = self.live.remove(name) {
            self.sender.despawn(live.id).unwrap();
        }
    }

    pub fn gather_crowd(&mut self, size: usize, gaps: u8, now: Timestamp) {
        for (number, name) in CROWD.iter().enumerate() {
            if number >= size || gaps >> (number % 23).min(7) & 1 == 1 {
                self.despawn(name);
            } else if !self.live.contains_key(&name[..]) {
                self.set(name, now, crate::states(number as f32)[[0, 0, 1, 2, 0, 3][number % 6]]);
            }
        }
    }

    /// A value that is refused changes nothing.
    pub fn assign(&mut self, name: &str, assignment: Assignment) {
        let Some((live, schema)) = self.live.get(name).zip(self.config.fields()) else { return };
        _ = assignment.apply(schema, |field, value| match value {
            Some(value) => self.sender.set_field(live.id, field, value),
            None => self.sender.unset_field(live.id, field),
        });
    }

    pub fn assign_all(&mut self, name: &str, choice: u8) {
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

    pub fn payload_bytes(&self) -> usize {
        let attributes = self.live.values().map(|live| self.sender.attributes(live.id).unwrap());
        attributes.flat_map(|it| [&it.data, &it.description]).flatten().map(|it| it.as_bytes().len()).sum()
    }

    pub fn origin(&self, is_named: bool) -> Origin {
        Origin { format: self.config.format(), fields: self.visible_fields(is_named) }
    }

    fn visible_fields(&self, is_named: bool) -> FieldsByName {
        let describe = |id| {
            let is_holder = is_named && self.sender.attributes(id).unwrap().holder.as_deref() == Some(PEER);
            fields::describe(self.sender.fields(id).unwrap(), self.config.fields(), is_holder)
        };
        self.live.iter().map(|(&name, live)| (name, describe(live.id))).collect()
    }

    pub fn edit(&mut self, name: &'static str, field: u8, value: u8) {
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
    pub fn transmit(&mut self, now: Timestamp, keeps_origins: bool) -> Vec<Bytes> {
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

    pub fn check_active(&mut self, now: Timestamp) {
        let active = self.receiver.tick_active(now, Duration::from_millis(700));
        let active: Vec<_> = active.map(|(entity, _)| entity.id()).collect();
        for entity in self.receiver.entities() {
            let visits = active.iter().filter(|&&id| id == entity.id()).count();
            let is_calm = !is_moving(entity.state()) && entity.input().is_none();
            assert!(visits == 1 || visits == 0 && is_calm, "{entity:?} was visited {visits} times");
        }
    }

    pub fn take_anything(&mut self, now: Timestamp, packet: &[u8], is_for_sender: bool) {
        if is_for_sender {
            let read = || self.sender.receive(self.peer, now, packet).map_err(|error| error.to_string());
            Allowance::default().spend(packet, read).ok();
        } else {
            self.allowance.receive(&mut self.receiver, now, packet);
        }
    }

    pub fn check_was_sent(&self, entity: Entity, Origin { format, fields }: &Origin) {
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

    pub fn has_reached(&self, other: &Self, profile: Option<Profile>) -> bool {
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
