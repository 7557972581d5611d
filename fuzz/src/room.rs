//! Three peers in a room, driven by a script of moves and messages. In some runs, packets are forged or damaged.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::fields::Schema;
use snapwire::json::{Item, write_state};
use snapwire::room::{Event, Following, RestoreError, Room, RoomConfig, RoomError, Spawn};
use snapwire::{Attributes, Bytes, Config, D3, EntityId, Message, Profile, RigidBodyNetState, Timestamp};

use crate::fields::{self, Assignment};
use crate::forger::Forger;
use crate::imprint::Imprint;
use crate::script::{self, Damage, Fate, State, Wire, pick};
use crate::truth::is_finite;
use crate::watch::Allowance;

const PEERS: [&str; 3] = ["ann", "bob", "cy"];
const ENTITIES: [&str; 6] = ["ball", "crate", "hand", "a", "b", "c"];
const NOTICES: [&str; 10] = [
    "$to:ann",
    "$to:bob",
    "$member:dee",
    "$member:ann",
    "$veto:1",
    "$probe:1",
    "$gone:0:ball",
    "$void:0:0:ball",
    "$gone:7:a",
    "$",
];
const RECORDS: [&str; 8] = [
    "{}",
    r#"{"birth":7}"#,
    r#"{"birth":7,"transient":true,"locked":true}"#,
    r#"{"lap":4294967295,"kinematic":true}"#,
    r#"{"sum":0,"restoring":true}"#,
    r#"{"left":true,"heard":true}"#,
    r#"{"entity":"ball","epoch":9007199254740991}"#,
    "[]",
];
/// The limit on entities and on removals in a hostile run. An honest one never reaches its limits.
const TIGHT_LIMIT: usize = 4;
const MTU: usize = 1200;
/// The first byte of a binary packet of messages.
const MESSAGES: u8 = 0x7f;

#[derive(Arbitrary, Debug)]
struct Setup {
    format: u8,
    fields: u8,
    is_star: bool,
    is_kinematic: bool,
    is_hostile: bool,
    has_veto: bool,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Spawn {
        name: u8,
        kind: u8,
        state: State,
    },
    Act(u8, Action),
    Send(Letter),
    Tick(u8),
    /// Many ticks, with the links that these bits name cut.
    Play {
        ticks: u8,
        cuts: u8,
        is_cut: bool,
    },
    Network(bool, Fate),
    Damage(bool, Damage),
    /// The same for the last packet of messages, which then gets the right check.
    DamageMessages(bool, Damage),
    Forge(bool, Forgery),
    Leave,
    Reconnect(bool),
    Restart {
        restores: bool,
    },
}

#[derive(Arbitrary, Debug)]
enum Action {
    Grab,
    Release,
    Take,
    Remove,
    Teleport,
    Lock(bool),
    Set(State),
    Attach(u8, State),
    Detach(State),
    Data(u8),
    Input(u8),
    Field(Assignment),
}

#[derive(Arbitrary, Debug, Default)]
struct Letter {
    /// None for a broadcast.
    to: Option<u8>,
    length: u8,
    about: Option<u8>,
    is_unreliable: bool,
    is_at_playback: bool,
}

/// What became of a message. Its first bytes are its place in the list of these.
struct Posted {
    from: usize,
    to: Option<usize>,
    message: Message,
    has_arrived: [bool; 3],
    is_reported: bool,
}

/// A well-formed JSON item that says whatever it likes.
#[derive(Arbitrary, Debug)]
struct Forgery {
    name: u8,
    owner: u8,
    epoch: u8,
    record: u8,
    parent: Option<u8>,
    is_held: bool,
    state: State,
}

struct Member {
    room: Room,
    is_leaving: bool,
    /// The entities that the application was told of.
    known: BTreeSet<EntityId>,
    /// By the peer that they come from.
    incoming: [Wire; 3],
    /// The last packet from each that was longer than an ack.
    last: [Bytes; 3],
    last_messages: [Bytes; 3],
}

/// What all peers have to agree on about an entity.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    name: &'a str,
    owner: Option<&'a str>,
    epoch: i64,
    fields: Imprint,
    data: Option<&'a [u8]>,
}

struct Party {
    setup: Setup,
    now: Timestamp,
    starts: u32,
    schema: Option<Schema>,
    members: Vec<Member>,
    posted: Vec<Posted>,
    /// By the peer that packets go to, and the one that they come from.
    forgers: [[Forger; 3]; 3],
}

pub fn run(input: &[u8]) {
    let Some((setup, steps)) = script::read::<Setup, (u8, Step)>(input) else { return };
    let schema = Some(fields::count(setup.fields, MTU)).filter(|&count| count > 0).map(fields::schema);
    let mut party = Party {
        setup,
        now: Timestamp::ZERO,
        starts: 0,
        schema,
        members: Vec::new(),
        posted: Vec::new(),
        forgers: Default::default(),
    };
    party.members = (0..3).map(|me| party.start(me, None)).collect();
    for (me, step) in steps {
        party.step(usize::from(me % 3), step);
    }
    let saves: BTreeSet<_> = party.members.iter().map(|member| member.room.save()).collect();
    saves.iter().for_each(|saved| crate::saved_room::check_restores(saved));
    if !party.setup.is_hostile {
        party.settle();
        party.check_channels();
    }
}

impl Party {
    fn start(&mut self, me: usize, saved: Option<&[u8]>) -> Member {
        self.starts += 1;
        let [older, newer] = [Config::binary, Config::binary_v2].map(|version| version(Profile::default()));
        // With this one, each start takes the other version.
        let mixed = if self.starts.is_multiple_of(2) { older.clone() } else { newer.clone() };
        let mut stream =
            pick(&[newer, mixed, older, Config::json()], self.setup.format).with_nonce(self.starts << 8);
        if let Some(schema) = &self.schema {
            stream = stream.with_fields(schema.clone());
        }
        let mut config =
            if self.setup.is_star { RoomConfig::star(stream, PEERS[0]) } else { RoomConfig::mesh(stream) };
        if self.setup.is_kinematic {
            config = config.with_following(Following::Kinematic);
        }
        if self.setup.is_hostile {
            config = config.with_max_entities(TIGHT_LIMIT).with_max_removals(TIGHT_LIMIT);
        }
        let mut room = Room::new(PEERS[me], &config).unwrap();
        if self.setup.has_veto {
            room.set_veto(|claim| claim.claimant == PEERS[2] && claim.held);
        }
        for other in (0..3).filter(|&other| other != me && (!self.setup.is_star || me == 0 || other == 0)) {
            room.add_peer(PEERS[other]).unwrap();
        }
        let scene = ENTITIES[..2].iter().map(|&name| Spawn::scene(name, RigidBodyNetState::<D3>::default()));
        let known = scene.map(|spawn| room.spawn(self.now, spawn).unwrap()).collect();
        if let Some(saved) = saved {
            // Version 1 has no fragments, so it refuses what version 2 has saved of a large entity.
            let is_mixed = self.setup.format % 4 == 1;
            let outcome = room.restore(self.now, saved);
            let is_too_large = matches!(outcome, Err(RestoreError::Room(RoomError::Send(_))));
            assert!(outcome.is_ok() || self.setup.is_hostile || is_mixed && is_too_large, "{outcome:?}");
        }
        let (incoming, last, last_messages) = Default::default();
        Member { room, is_leaving: false, known, incoming, last, last_messages }
    }

    fn step(&mut self, me: usize, step: Step) {
        let (now, member) = (self.now, &mut self.members[me]);
        let other = |second: bool| (me + 1 + usize::from(second)) % 3;
        match step {
            Step::Spawn { name, kind, state } => {
                // A scene is the same on every peer, so only a hostile one adds to it alone.
                let kinds = [Spawn::persistent, Spawn::transient, Spawn::scene];
                let spawn = pick(&kinds[..2 + usize::from(self.setup.is_hostile)], kind);
                member.known.extend(member.room.spawn(now, spawn(pick(&ENTITIES, name), state.build())));
            }
            Step::Act(name, action) => drop(act(&mut member.room, self.schema.as_ref(), now, name, action)),
            Step::Send(letter) => drop(self.send(me, &letter)),
            Step::Tick(pause) => self.tick(script::pause(pause)),
            Step::Play { ticks, cuts, is_cut } => {
                (0..script::ticks(ticks)).for_each(|_| self.play(if is_cut { cuts } else { 0 }));
            }
            Step::Network(from, fate) => self.network(me, other(from), fate),
            Step::Damage(from, damage) if self.setup.is_hostile => {
                let packet = damage.apply(&member.last[other(from)], &self.forgers[me][other(from)]);
                Allowance::default().spend(&packet, || member.receive(other(from), now, &packet));
            }
            // A piece of a few bytes may begin a long message, so only the queues' limits bound its memory.
            Step::DamageMessages(from, damage) if self.setup.is_hostile => {
                let packet = &member.last_messages[other(from)];
                let mut packet = damage.apply(&packet[..packet.len().saturating_sub(4)], &Forger::default());
                packet.extend(crc32fast::hash(&packet).to_le_bytes());
                member.receive(other(from), now, &packet);
            }
            Step::Forge(from, forgery) if self.setup.is_hostile => {
                member.receive(other(from), now, &forgery.build(now))
            }
            Step::Damage(..) | Step::DamageMessages(..) | Step::Forge(..) => {}
            Step::Leave => {
                member.room.leave();
                member.is_leaving = true;
            }
            Step::Reconnect(to) => {
                if let Some(peer) = member.room.find_peer(PEERS[other(to)]) {
                    member.room.remove_peer(peer).unwrap();
                    member.room.add_peer(PEERS[other(to)]).unwrap();
                }
            }
            Step::Restart { restores } => {
                let saved = restores.then(|| member.room.save());
                self.members[me] = self.start(me, saved.as_deref());
            }
        }
    }

    fn send(&mut self, me: usize, letter: &Letter) -> Result<(), RoomError> {
        let room = &mut self.members[me].room;
        let mut bytes = vec![letter.length; pick(&[4, 4, 9, 70, 300, 1500, 5000], letter.length)];
        bytes[..4].copy_from_slice(&(self.posted.len() as u32).to_le_bytes());
        let mut message = Message::from_bytes(bytes).unwrap();
        if let Some(entity) = letter.about.and_then(|name| room.find(pick(&ENTITIES, name))) {
            message = message.about(entity.id());
        }
        message = if letter.is_unreliable { message.unreliable() } else { message };
        message = if letter.is_at_playback { message.at_playback() } else { message };
        let to = letter.to.map(|to| usize::from(to % 3));
        let outcome = match to {
            Some(to) => room.send(PEERS[to], &message),
            None => room.broadcast(&message),
        };
        self.posted.push(Posted { from: me, to, message, has_arrived: [false; 3], is_reported: false });
        outcome
    }

    /// A message has to be one that was sent to this peer, and come once and in order, whoever has restarted.
    fn check_message(&mut self, me: usize, event: &Event) {
        let (Event::Message { message, .. } | Event::Undelivered { message, .. }) = event else { return };
        let number = u32::from_le_bytes(*message.as_bytes().first_chunk().unwrap()) as usize;
        let (posted, later) = self.posted[number..].split_first_mut().unwrap();
        assert_eq!(message.as_bytes(), posted.message.as_bytes());
        assert_eq!(message.is_reliable(), posted.message.is_reliable());
        let Event::Message { from, .. } = event else {
            assert!(posted.from == me && message.is_reliable(), "{event:?} is not for this peer");
            posted.is_reported = true;
            return;
        };
        assert!(
            *from == PEERS[posted.from] && posted.to.is_none_or(|to| to == me),
            "{event:?} has gone astray"
        );
        assert!(!std::mem::replace(&mut posted.has_arrived[me], true), "{event:?} has come twice");
        let overtook = |it: &Posted| it.from == posted.from && it.message.is_reliable() && it.has_arrived[me];
        assert!(!message.is_reliable() || !later.iter().any(overtook), "{event:?} is out of order");
    }

    fn tick(&mut self, pause: Duration) {
        self.now += pause;
        for me in 0..3 {
            let events = self.members[me].apply_events(self.now, pause);
            if !self.setup.is_hostile {
                events.iter().for_each(|event| self.check_message(me, event));
            }
            let stats = self.members[me].room.stats();
            assert!(!self.setup.is_hostile || stats.entities.max(stats.removals) <= TIGHT_LIMIT, "{stats:?}");
            while let Some((peer, packet)) = self.members[me].room.poll_transmit(self.now) {
                assert!(packet.len() <= MTU, "a packet of {} bytes is over the MTU", packet.len());
                let name = self.members[me].room.peer_name(peer);
                let to = PEERS.iter().position(|&peer| Some(peer) == name).unwrap();
                self.forgers[to][me].overhear(escort(&packet).as_deref().unwrap_or(&packet));
                let to = &mut self.members[to];
                if packet[0] == MESSAGES {
                    to.last_messages[me] = packet.clone();
                } else if packet.len() > 24 {
                    to.last[me] = packet.clone();
                }
                to.incoming[me].flying.push(packet);
            }
        }
    }

    fn play(&mut self, cuts: u8) {
        self.tick(Duration::from_millis(125));
        for (link, (me, from)) in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)].into_iter().enumerate() {
            self.network(me, from, if cuts >> link & 1 == 1 { Fate::LoseAll } else { Fate::DeliverAll });
        }
    }

    fn network(&mut self, me: usize, from: usize, fate: Fate) {
        let member = &mut self.members[me];
        member.incoming[from].suffer(fate).iter().for_each(|packet| member.receive(from, self.now, packet));
    }

    /// Once the network is sound, all peers have to agree on what there is, who owns it, its fields and its data.
    fn settle(&mut self) {
        for me in 0..3 {
            if self.members[me].is_leaving {
                self.members[me] = self.start(me, None);
            }
        }
        for _ in 0..480 {
            self.play(0);
            let pictures = self.pictures();
            let is_owned = pictures[0].iter().all(|entity| entity.owner.is_some());
            if is_owned && pictures.iter().all(|picture| *picture == pictures[0]) {
                return;
            }
        }
        panic!("the peers still differ after a minute: {:?}", self.pictures());
    }

    /// Whatever went before, messages have to get through again. The first may fail with a channel that has ended.
    fn check_channels(&mut self) {
        if self.posted.is_empty() {
            return;
        }
        for _ in 0..4 {
            let first = self.posted.len();
            for (me, to) in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)] {
                let is_refused = self.send(me, &Letter { to: Some(to), ..Letter::default() }).is_err();
                self.posted.last_mut().unwrap().is_reported = is_refused;
            }
            let has_arrived = |posted: &Posted| posted.has_arrived.contains(&true);
            let is_settled = (0..480).any(|_| {
                self.play(0);
                self.posted[first..].iter().all(|posted| posted.is_reported || has_arrived(posted))
            });
            assert!(is_settled, "a message has neither arrived nor been reported after a minute");
            if self.posted[first..].iter().all(has_arrived) {
                return;
            }
            (0..8).for_each(|_| self.play(0));
        }
        panic!("messages still fail on a sound network");
    }

    fn pictures(&self) -> Vec<BTreeSet<Likeness<'_>>> {
        self.members.iter().map(|member| member.picture(self.schema.as_ref())).collect()
    }
}

impl Member {
    fn receive(&mut self, from: usize, now: Timestamp, packet: &[u8]) {
        if let Some(peer) = self.room.find_peer(PEERS[from]) {
            self.room.receive(peer, now, packet).map_err(|error| error.to_string()).ok();
        }
    }

    fn apply_events(&mut self, now: Timestamp, dt: Duration) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(event) = self.room.poll_event(now) {
            let is_in_order = match event {
                Event::Message { ref message, .. } => message
                    .entity()
                    .is_none_or(|id| self.known.contains(&id) && self.room.entity(id).is_some()),
                Event::Spawned(id) => self.known.insert(id),
                Event::Removed { id, .. } => self.known.remove(&id),
                Event::Show(id)
                | Event::OwnerChanged(id)
                | Event::MakeKinematic(id)
                | Event::MakeDynamic(id) => self.known.contains(&id),
                _ => true,
            };
            assert!(is_in_order, "{event:?} is out of order");
            events.push(event);
        }
        let mut ids: Vec<_> = self.room.entities().map(|entity| entity.id()).collect();
        ids.sort_unstable();
        assert!(ids.iter().eq(&self.known), "an event is missing: {ids:?} are not {:?}", self.known);
        for (entity, _) in self.room.tick(now, dt) {
            assert!(entity.state().is_none_or(|state| is_finite(&state)), "{:?}", entity.state());
        }
        events
    }

    fn picture(&self, schema: Option<&Schema>) -> BTreeSet<Likeness<'_>> {
        let likenesses = self.room.entities().map(|entity| Likeness {
            name: entity.name(),
            owner: entity.owner(),
            epoch: entity.epoch(),
            fields: fields::describe(entity.fields(), schema, false),
            data: entity.data().map(|data| data.as_bytes()),
        });
        likenesses.collect()
    }
}

/// The stream's packet within a binary packet of messages, which later ones of the stream may be numbered from.
fn escort(packet: &[u8]) -> Option<Vec<u8>> {
    let [MESSAGES, _, _, _, _, rest @ ..] = packet else { return None };
    let mut bits = rest.iter().flat_map(|byte| (0..8).map(move |place| usize::from(byte >> place & 1)));
    let mut take =
        |count: usize| bits.by_ref().take(count).enumerate().map(|(place, bit)| bit << place).sum::<usize>();
    if take(3) & 1 == 0 {
        return None;
    }
    let width = (2..).find(|_| take(1) == 1)?;
    let length = (1 << width) + take(width) - 4;
    Some((0..length).map(|_| take(8) as u8).collect())
}

fn act(
    room: &mut Room,
    schema: Option<&Schema>,
    now: Timestamp,
    name: u8,
    action: Action,
) -> Result<(), RoomError> {
    let find =
        |name| room.find(pick(&ENTITIES, name)).map(|entity| entity.id()).ok_or(RoomError::UnknownEntity);
    let id = find(name)?;
    match action {
        Action::Grab => room.grab(id),
        Action::Release => room.release(id),
        Action::Take => room.take(id),
        Action::Remove => room.remove(id),
        Action::Teleport => room.teleport(id),
        Action::Lock(locked) => room.set_locked(id, locked),
        Action::Set(state) => room.set_state(id, now, state.build()),
        Action::Attach(parent, state) => room.attach(id, now, find(parent)?, state.build()),
        Action::Detach(state) => room.detach(id, now, state.build()),
        Action::Data(data) => room.set_data(id, script::payload(data)),
        Action::Input(input) => room.set_input(id, script::payload(input)),
        Action::Field(assignment) => schema.map_or(Ok(()), |schema| {
            assignment.apply(schema, |field, value| match value {
                Some(value) => room.set_field(id, field, value),
                None => room.unset_field(id, field),
            })
        }),
    }
}

impl Forgery {
    fn build(&self, now: Timestamp) -> Vec<u8> {
        let mut attributes = Attributes::new(pick(&["ann", "bob", "cy", "dee", ""], self.owner));
        let most = snapwire::limits::MAX_EPOCH;
        attributes.epoch = pick(&[-1, 0, 1, 2, 3, 9, most - 1, most], self.epoch);
        attributes.holder = self.is_held.then(|| attributes.owner.clone());
        attributes.parent = self.parent.map(|parent| pick(&ENTITIES, parent).into());
        let name = pick(&[&ENTITIES[..], &NOTICES].concat(), self.name);
        let item = Item::new(name, now.as_micros() as u64, now, self.state.build(), attributes);
        let mut packet = Vec::new();
        write_state(&mut packet, &[item], None, None).ok();
        let record = format!(r#""room":{{"json":{}}},"owner":"#, pick(&RECORDS, self.record));
        String::from_utf8_lossy(&packet).replacen(r#""owner":"#, &record, 1).into_bytes()
    }
}
