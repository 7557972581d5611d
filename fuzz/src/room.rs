//! Three peers in a room, driven by a script. In some runs, packets are forged or damaged.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::fields::Schema;
use snapwire::json::{Item, write_state};
use snapwire::room::{Event, Following, Room, RoomConfig, RoomError, Spawn};
use snapwire::{Attributes, Bytes, Config, D3, EntityId, Profile, RigidBodyNetState, Timestamp};

use crate::fields::{self, Assignment};
use crate::forger::Forger;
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
    Tick(u8),
    /// Many ticks, with the links that these bits name cut.
    Play {
        ticks: u8,
        cuts: u8,
        is_cut: bool,
    },
    Network(bool, Fate),
    Damage(bool, Damage),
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
}

/// What all peers have to agree on about an entity.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    name: &'a str,
    owner: Option<&'a str>,
    epoch: i64,
    fields: String,
    data: Option<&'a [u8]>,
}

struct Party {
    setup: Setup,
    now: Timestamp,
    starts: u32,
    schema: Option<Schema>,
    members: Vec<Member>,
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
        forgers: Default::default(),
    };
    party.members = (0..3).map(|me| party.start(me, None)).collect();
    for (me, step) in steps {
        party.step(usize::from(me % 3), step);
    }
    for member in &party.members {
        crate::saved_room::check_restores(&member.room.save());
    }
    if !party.setup.is_hostile {
        party.settle();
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
            assert!(room.restore(self.now, saved).is_ok() || self.setup.is_hostile);
        }
        Member { room, is_leaving: false, known, incoming: Default::default(), last: Default::default() }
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
            Step::Tick(pause) => self.tick(script::pause(pause)),
            Step::Play { ticks, cuts, is_cut } => {
                (0..script::ticks(ticks)).for_each(|_| self.play(if is_cut { cuts } else { 0 }));
            }
            Step::Network(from, fate) => self.network(me, other(from), fate),
            Step::Damage(from, damage) if self.setup.is_hostile => {
                let packet = damage.apply(&member.last[other(from)], &self.forgers[me][other(from)]);
                Allowance::default().spend(&packet, || member.receive(other(from), now, &packet));
            }
            Step::Forge(from, forgery) if self.setup.is_hostile => {
                member.receive(other(from), now, &forgery.build(now))
            }
            Step::Damage(..) | Step::Forge(..) => {}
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

    fn tick(&mut self, pause: Duration) {
        self.now += pause;
        for me in 0..3 {
            self.members[me].apply_events(self.now, pause);
            let stats = self.members[me].room.stats();
            assert!(!self.setup.is_hostile || stats.entities.max(stats.removals) <= TIGHT_LIMIT, "{stats:?}");
            while let Some((peer, packet)) = self.members[me].room.poll_transmit(self.now) {
                assert!(packet.len() <= MTU, "a packet of {} bytes is over the MTU", packet.len());
                let name = self.members[me].room.peer_name(peer);
                let to = PEERS.iter().position(|&peer| Some(peer) == name).unwrap();
                self.forgers[to][me].overhear(&packet);
                let to = &mut self.members[to];
                if packet.len() > 24 {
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

    fn apply_events(&mut self, now: Timestamp, dt: Duration) {
        while let Some(event) = self.room.poll_event(now) {
            let is_in_order = match event {
                Event::Spawned(id) => self.known.insert(id),
                Event::Removed { id, .. } => self.known.remove(&id),
                Event::Show(id)
                | Event::OwnerChanged(id)
                | Event::MakeKinematic(id)
                | Event::MakeDynamic(id) => self.known.contains(&id),
                _ => true,
            };
            assert!(is_in_order, "{event:?} is out of order");
        }
        assert_eq!(
            self.known,
            self.room.entities().map(|entity| entity.id()).collect(),
            "an event is missing"
        );
        for (entity, _) in self.room.tick(now, dt) {
            assert!(entity.state().is_none_or(|state| is_finite(&state)), "{:?}", entity.state());
        }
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
