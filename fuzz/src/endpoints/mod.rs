//! A server and two clients, driven by a script. One client's datagrams meet any fate, and in some runs they are
//! forged or damaged in both directions. The other is a bystander on a perfect link, whose promises always hold.

mod craft;
mod player;
mod seal;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use arbitrary::Arbitrary;
use snapwire::endpoint::{EndpointConfig, Server, ServerEvent};
use snapwire::fields::Schema;
use snapwire::{Bytes, Config, D3, EntityId, Message, PeerId, Profile, Timestamp};

use self::craft::Craft;
use self::player::{MAX_BURST, Player, describe};
use self::seal::{Sealer, key_in};
use crate::fields::{self, Assignment};
use crate::imprint::Imprint;
use crate::script::{self, Fate, State, Wire, Wound, pick};
use crate::watch::{Allowance, MAX_ENTITIES};

const ENTITIES: [&str; 4] = ["ball", "car", "a", "b"];
/// The addresses of the two clients.
const SCRIPTED: usize = 0;
const BYSTANDER: usize = 1;
/// The bystander is never silent for as long as the timeout.
const LONGEST_FRAME: Duration = Duration::from_millis(700);

#[derive(Arbitrary, Debug)]
struct Setup {
    is_hostile: bool,
    forwards_commands: bool,
    commands: u8,
    mtu: u8,
    budget: u8,
    send_rate: u8,
    tick_rate: u8,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct Letter {
    length: u8,
    is_unreliable: bool,
    is_at_playback: bool,
    entity: Option<u8>,
}

impl Letter {
    /// It begins with its place among the reliable ones, and with whether it is about an entity.
    fn build(self, number: u32, entity: Option<EntityId>) -> Message {
        let mut bytes = [&number.to_le_bytes()[..], &[entity.is_some().into()]].concat();
        bytes.extend(
            (0..pick(&[0, 3, 40, 40, 300, 1300, 5000], self.length)).map(|count: u32| (count % 251) as u8),
        );
        let message = entity.into_iter().fold(Message::from_bytes(bytes).unwrap(), Message::about);
        let message = if self.is_unreliable { message.unreliable() } else { message };
        if self.is_at_playback { message.at_playback() } else { message }
    }
}

#[derive(Arbitrary, Debug)]
enum Step {
    /// With the scripted client's datagrams delivered, or left on their way.
    Run {
        frames: u8,
        pause: u8,
    },
    RunApart {
        frames: u8,
        pause: u8,
    },
    Suffer {
        is_up: bool,
        fate: Fate,
    },
    Damage {
        is_up: bool,
        datagram: u8,
        ahead: u8,
        wound: Wound,
    },
    Craft {
        is_up: bool,
        ahead: u8,
        craft: Craft,
    },
    Replay {
        is_up: bool,
        datagram: u8,
    },
    Send {
        is_bystander: bool,
        letter: Letter,
    },
    Answer {
        is_bystander: bool,
        letter: Letter,
    },
    SetState {
        entity: u8,
        state: State,
        is_teleport: bool,
    },
    SetField {
        entity: u8,
        assignment: Assignment,
    },
    Describe {
        entity: u8,
        payload: u8,
    },
    SetParent {
        entity: u8,
        parent: Option<u8>,
    },
    Control {
        entity: u8,
        is_bystander: bool,
    },
    Show {
        entity: u8,
        is_bystander: bool,
        is_shown: bool,
    },
    Despawn(u8),
    Leave,
    Disconnect,
    Restart,
}

/// One direction of the scripted client's link.
struct Way {
    wire: Wire,
    sealer: Sealer,
    history: Vec<Bytes>,
    /// Of the end that it leads to.
    allowance: Allowance,
}

/// How many reliable messages the server has sent and read in one session.
#[derive(Default)]
struct Tally {
    sent: u32,
    read: u32,
}

struct Game {
    is_hostile: bool,
    config: Box<dyn Fn(u32) -> EndpointConfig>,
    mtu: usize,
    commands: Schema,
    fields: Schema,
    now: Timestamp,
    nonce: u32,
    server: Server<usize>,
    players: [Player; 2],
    /// Down, and then up.
    ways: [Way; 2],
    keys: Vec<[u8; 8]>,
    tallies: HashMap<PeerId, Tally>,
    /// What the bystander has yet to read, and its commands that the server has yet to get.
    owed: VecDeque<Message>,
    issued: BTreeMap<u64, Imprint>,
}

/// Runs the script that these bytes are.
pub fn run(input: &[u8]) {
    let Some((setup, steps)) = script::read::<Setup, Step>(input) else { return };
    let Some(mut game) = Game::new(&setup) else { return };
    (0..6).for_each(|_| game.frame(Duration::from_millis(17), true));
    steps.into_iter().for_each(|step| game.step(step));
    game.finish();
}

fn number_of(message: &Message) -> u32 {
    u32::from_le_bytes(*message.as_bytes().first_chunk().unwrap())
}

impl Game {
    /// There is none if the commands are too large for the MTU.
    fn new(setup: &Setup) -> Option<Self> {
        let (mtu, fields) = (pick(&[1200, 440, 4000], setup.mtu), fields::schema(3));
        let commands = fields::schema(pick(&[4, 0, 2, 6, 7, 15], setup.commands));
        let mut stream = Config::binary_v2(Profile::default()).with_mtu(mtu).with_fields(fields.clone());
        stream = stream.with_max_entities(MAX_ENTITIES).with_max_peers(3);
        stream = pick(&[None, None, Some(20_000), Some(3000)], setup.budget)
            .into_iter()
            .fold(stream, Config::with_budget);
        stream = pick(&[None, Some(30.0), Some(4.0)], setup.send_rate)
            .into_iter()
            .fold(stream, Config::with_send_rate);
        let (tick_rate, forwards) =
            (pick(&[60.0, 60.0, 20.0, 1.0, 240.0], setup.tick_rate), setup.forwards_commands);
        let schema = commands.clone();
        let config = move |nonce| {
            let config = EndpointConfig::new(stream.clone().with_nonce(nonce)).with_tick_rate(tick_rate);
            config.with_commands(schema.clone()).with_forwarded_commands(forwards)
        };
        let way = |is_from_server| Way {
            wire: Wire::default(),
            sealer: Sealer::new(is_from_server),
            history: Vec::new(),
            allowance: Allowance::default(),
        };
        Some(Self {
            is_hostile: setup.is_hostile,
            server: Server::new(&config(0)).ok()?,
            players: [1, 2].map(|nonce| Player::new(&config(nonce))),
            config: Box::new(config),
            mtu,
            commands,
            fields,
            now: Timestamp::ZERO,
            nonce: 2,
            ways: [way(true), way(false)],
            keys: Vec::new(),
            tallies: HashMap::new(),
            owed: VecDeque::new(),
            issued: BTreeMap::new(),
        })
    }

    fn peer(&self, address: usize) -> Option<PeerId> {
        self.server.peers().find(|&peer| self.server.address(peer) == Some(&address))
    }

    fn entity(&mut self, number: u8) -> EntityId {
        let name = pick(&ENTITIES, number);
        self.server.sender().find(name).unwrap_or_else(|| self.server.spawn(name).unwrap())
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Run { frames, pause } | Step::RunApart { frames, pause } => {
                let pause = script::pause(pause).min(LONGEST_FRAME);
                (0..script::ticks(frames)).for_each(|_| self.frame(pause, matches!(step, Step::Run { .. })));
            }
            Step::Suffer { is_up, fate } => self.suffer(is_up, fate),
            Step::Damage { is_up, datagram, ahead, wound } => {
                if let Some(original) = self.earlier(is_up, datagram) {
                    let sealer = &self.ways[usize::from(is_up)].sealer;
                    self.forge(is_up, &sealer.mended(&wound.apply(&original), distance(ahead)));
                }
            }
            Step::Craft { is_up, ahead, craft } => {
                let body = if is_up { Craft::up } else { Craft::down }(&craft, self.server.tick_number());
                self.forge(is_up, &self.ways[usize::from(is_up)].sealer.sealed(&body, distance(ahead)));
            }
            Step::Replay { is_up, datagram } => {
                self.earlier(is_up, datagram).into_iter().for_each(|datagram| self.deliver(is_up, &datagram));
            }
            Step::Send { is_bystander, letter } => {
                let player = &mut self.players[usize::from(is_bystander)];
                let message = letter.build(player.sent, letter.entity.and_then(|it| player.any_entity(it)));
                player.sent += u32::from(player.client.send(&message).is_ok() && message.is_reliable());
            }
            Step::Answer { is_bystander, letter } => self.answer(is_bystander.into(), letter),
            Step::Leave => self.players[SCRIPTED].client.leave(),
            Step::Disconnect => {
                self.peer(SCRIPTED).into_iter().for_each(|it| self.server.disconnect(it).unwrap())
            }
            Step::Restart => {
                self.nonce += 1;
                self.players[SCRIPTED] = Player::new(&(self.config)(self.nonce));
            }
            step => self.change_world(&step),
        }
    }

    /// A value that is out of range is refused, which other targets look into.
    fn change_world(&mut self, step: &Step) {
        let (Step::SetState { entity, .. }
        | Step::SetField { entity, .. }
        | Step::Describe { entity, .. }
        | Step::SetParent { entity, .. }
        | Step::Control { entity, .. }
        | Step::Show { entity, .. }
        | Step::Despawn(entity)) = *step
        else {
            unreachable!("{step:?} is about no entity")
        };
        let (id, peers) = (self.entity(entity), [SCRIPTED, BYSTANDER].map(|address| self.peer(address)));
        match *step {
            Step::SetState { state, is_teleport, .. } => {
                _ = self.server.set_state(id, state.build());
                is_teleport.then(|| self.server.teleport(id));
            }
            Step::SetField { assignment, .. } => {
                _ = assignment.apply(&self.fields, |name, value| match value {
                    Some(value) => self.server.set_field(id, name, value),
                    None => self.server.unset_field(id, name),
                });
            }
            Step::Describe { payload, .. } => _ = self.server.set_description(id, script::payload(payload)),
            Step::SetParent { parent, .. } => {
                let parent = parent.map(|parent| self.entity(parent));
                _ = self.server.set_parent(id, parent);
            }
            Step::Control { is_bystander, .. } => {
                _ = self.server.set_controller(id, peers[usize::from(is_bystander)])
            }
            Step::Show { is_bystander, is_shown, .. } => {
                if let Some(peer) = peers[usize::from(is_bystander)] {
                    self.server.set_relevant(peer, id, is_shown).unwrap();
                }
            }
            _ => self.server.despawn(id).unwrap(),
        }
    }

    fn answer(&mut self, address: usize, letter: Letter) {
        self.read_server_events();
        let Some(peer) = self.peer(address) else { return };
        let entity = letter.entity.map(|number| self.entity(number));
        let tally = self.tallies.get_mut(&peer).unwrap();
        let message = letter.build(tally.sent, entity);
        if self.server.send(peer, &message).is_ok() && message.is_reliable() {
            tally.sent += 1;
            self.owed.extend((address == BYSTANDER).then_some(message));
        }
    }

    fn earlier(&self, is_up: bool, number: u8) -> Option<Bytes> {
        let history = &self.ways[usize::from(is_up)].history;
        // The first ones are the handshake.
        let place = if number < 224 {
            history.len().checked_sub(1 + usize::from(number) % history.len().max(1))?
        } else {
            usize::from(number % 8)
        };
        history.get(place).cloned()
    }

    fn forge(&mut self, is_up: bool, datagram: &[u8]) {
        if !self.is_hostile {
            return;
        }
        self.keys.extend(key_in(datagram));
        let (now, Way { allowance, .. }) = (self.now, &mut self.ways[usize::from(is_up)]);
        _ = allowance.spend(datagram, || match is_up {
            true => self.server.receive(SCRIPTED, now, datagram).map_err(|error| error.to_string()),
            false => self.players[SCRIPTED].client.receive(now, datagram).map_err(|error| error.to_string()),
        });
    }

    fn deliver(&mut self, is_up: bool, datagram: &[u8]) {
        _ = match is_up {
            true => self.server.receive(SCRIPTED, self.now, datagram),
            false => self.players[SCRIPTED].client.receive(self.now, datagram),
        };
    }

    fn suffer(&mut self, is_up: bool, fate: Fate) {
        self.ways[usize::from(is_up)]
            .wire
            .suffer(fate)
            .iter()
            .for_each(|datagram| self.deliver(is_up, datagram));
    }

    fn put_on_wire(&mut self, is_up: bool, datagram: Bytes) {
        self.keys.extend(key_in(&datagram).filter(|key| self.keys.last() != Some(key)));
        let way = &mut self.ways[usize::from(is_up)];
        way.sealer.overhear(&datagram, &self.keys);
        way.history.push(datagram.clone());
        way.wire.flying.push(datagram);
    }

    fn frame(&mut self, length: Duration, is_linked: bool) {
        self.now += length;
        self.run_scripted_client();
        is_linked.then(|| self.suffer(true, Fate::DeliverAll));
        self.run_bystander();
        self.run_server();
        is_linked.then(|| self.suffer(false, Fate::DeliverAll));
    }

    fn run_scripted_client(&mut self) {
        let player = &mut self.players[SCRIPTED];
        player.tick(self.now, &self.commands, |_, _| {});
        for message in player.read_events(!self.is_hostile) {
            if message.is_reliable() && !self.is_hostile {
                assert_eq!(number_of(&message), player.read);
                player.read += 1;
            }
        }
        player.transmit(self.now, self.mtu).into_iter().for_each(|datagram| self.put_on_wire(true, datagram));
    }

    fn run_bystander(&mut self) {
        let player = &mut self.players[BYSTANDER];
        player.tick(self.now, &self.commands, |tick, command| {
            assert!(self.issued.insert(tick, describe(command, &self.commands)).is_none());
        });
        for message in player.read_events(true).iter().filter(|message| message.is_reliable()) {
            assert_eq!(self.owed.pop_front().as_ref().map(Message::as_bytes), Some(message.as_bytes()));
        }
        for datagram in player.transmit(self.now, self.mtu) {
            self.server.receive(BYSTANDER, self.now, &datagram).unwrap();
        }
    }

    fn run_server(&mut self) {
        while self.server.tick(self.now) {
            for (peer, command) in self.server.commands() {
                let values = describe(command, &self.commands);
                if self.server.address(peer) == Some(&BYSTANDER) && !command.is_repeat() {
                    assert_eq!(self.issued.remove(&self.server.tick_number()), Some(values));
                }
                let (view, ball) = (self.server.view_time(peer).unwrap(), self.server.sender().find("ball"));
                let pose = ball.and_then(|ball| self.server.pose_at::<D3>(ball, view).ok());
                assert!(
                    pose.is_none_or(|pose| pose
                        .position
                        .iter()
                        .chain(&pose.rotation)
                        .all(|it| it.is_finite()))
                );
            }
        }
        self.read_server_events();
        for count in 0.. {
            let Some((address, datagram)) = self.server.poll_transmit(self.now) else { break };
            assert!(count < MAX_BURST && datagram.len() <= self.mtu);
            match address {
                SCRIPTED => self.put_on_wire(false, datagram),
                _ => self.players[BYSTANDER].client.receive(self.now, &datagram).unwrap(),
            }
        }
    }

    fn read_server_events(&mut self) {
        let bystander = self.peer(BYSTANDER);
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Joined(peer) => assert!(self.tallies.insert(peer, Tally::default()).is_none()),
                ServerEvent::Left { peer, .. } => assert!(self.tallies.remove(&peer).is_some()),
                ServerEvent::Message { peer, message, .. } => {
                    let tally = self.tallies.get_mut(&peer).expect("a message came outside its session");
                    if message.is_reliable() && (Some(peer) == bystander || !self.is_hostile) {
                        assert_eq!(number_of(&message), tally.read);
                        tally.read += 1;
                    }
                }
                _ => {}
            }
        }
    }

    /// The bystander's messages go on arriving until all have.
    fn finish(&mut self) {
        let peer = self.peer(BYSTANDER).expect("the bystander is still there");
        let missing =
            |game: &Self| game.owed.len() as u32 + game.players[BYSTANDER].sent - game.tallies[&peer].read;
        let (mut least, mut frames_left) = (u32::MAX, 0);
        while missing(self) > 0 {
            if missing(self) < least {
                (least, frames_left) = (missing(self), 1000);
            }
            assert!(frames_left > 0, "the bystander's messages are stuck");
            frames_left -= 1;
            self.frame(Duration::from_millis(250), false);
            self.ways.iter_mut().for_each(|way| way.wire.flying.clear());
        }
        assert!(self.players[BYSTANDER].client.is_connected());
    }
}

/// How far a forged datagram's number is after the last honest one's.
fn distance(number: u8) -> u64 {
    if number < 240 { 1 + u64::from(number % 16) } else { pick(&[0, 40, 16_000], number) }
}
