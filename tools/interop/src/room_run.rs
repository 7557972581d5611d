//! Runs a room scenario, and checks that its peers end in agreement.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::ends::{Action, Lifetime, Outgoing, Release, Room, RoomEntity};
use crate::motion::{KINDS, state_at};
use crate::network::Path;
use crate::precision::is_alike;
use crate::scenarios::RoomScenario;
use crate::values::{Payload, Settings, State};

/// The first is the relay of a star.
const NAMES: [&str; 4] = ["ann", "bob", "cy", "dee"];
const SCENE_BODIES: usize = 4;
const PLAY_TICKS: u32 = 600;
/// Over two of a room's timeouts, since a takeover can wait for one.
const SETTLING_TICKS: u32 = 600;

struct Run<'a> {
    scenario: &'a RoomScenario,
    releases: [&'a dyn Release; 2],
    random: Rng,
    seats: Vec<Seat>,
    entities: BTreeMap<String, Record>,
    joins: usize,
    has_returned: bool,
}

struct Seat {
    room: Option<Box<dyn Room>>,
    is_leaving: bool,
    /// By sender.
    inbound: Vec<Path>,
}

/// What the peers have done with an entity.
struct Record {
    number: usize,
    lifetime: Lifetime,
    is_removed: bool,
    /// Whether its peer began to leave before any other had heard of it.
    is_unheard: bool,
}

impl Record {
    fn new(number: usize, lifetime: Lifetime) -> Self {
        Self { number, lifetime, is_removed: false, is_unheard: false }
    }
}

/// Peers take turns between the two releases, in the order in which they join.
pub fn run(scenario: &RoomScenario, releases: [&dyn Release; 2], seed: u64) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    let seat = |_| {
        let inbound = (0..scenario.peers).map(|_| Path::new(scenario.network, &mut random)).collect();
        Seat { room: None, is_leaving: false, inbound }
    };
    let seats = (0..scenario.peers).map(seat).collect();
    let mut run =
        Run { scenario, releases, random, seats, entities: BTreeMap::new(), joins: 0, has_returned: false };
    for tick in 0..PLAY_TICKS + SETTLING_TICKS {
        run.step(tick).map_err(|fault| format!("tick {tick}: {fault}"))?;
    }
    run.check_agreement()
}

impl Run<'_> {
    fn step(&mut self, tick: u32) -> Result<(), String> {
        self.come_and_go(tick)?;
        if tick < PLAY_TICKS {
            (0..self.seats.len()).try_for_each(|seat| self.play(tick, seat))?;
        } else if tick == PLAY_TICKS {
            self.seats.iter_mut().flat_map(|seat| &mut seat.inbound).for_each(Path::heal);
        }
        self.exchange(tick)
    }

    /// With leaving, the last peer joins late and leaves for good, and the second leaves and returns.
    fn come_and_go(&mut self, tick: u32) -> Result<(), String> {
        let last = self.seats.len() - 1;
        match tick {
            0 if !self.scenario.has_leaving => return (0..=last).try_for_each(|seat| self.join(tick, seat)),
            _ if !self.scenario.has_leaving => {}
            0 => return (0..last).try_for_each(|seat| self.join(tick, seat)),
            130 => return self.join(tick, last),
            260 => self.leave(1),
            400.. if self.seats[1].room.is_none() => {
                self.has_returned = true;
                return self.join(tick, 1);
            }
            _ => {}
        }
        if self.scenario.has_leaving && tick == PLAY_TICKS - 50 {
            self.leave(last);
        }
        Ok(())
    }

    fn join(&mut self, tick: u32, seat: usize) -> Result<(), String> {
        let clock_start = Duration::from_millis(self.random.u64(..100_000));
        let settings = Settings { nonce: self.random.u32(..), clock_start, ..self.scenario.settings };
        let relay = self.scenario.is_star.then_some(NAMES[0]);
        let mut room = self.releases[self.joins % 2].room(NAMES[seat], settings, relay);
        self.joins += 1;
        for (other, Seat { room: other_room, .. }) in self.seats.iter_mut().enumerate() {
            if let Some(other_room) =
                other_room.as_mut().filter(|_| relay.is_none() || seat == 0 || other == 0)
            {
                other_room.add_peer(NAMES[seat])?;
                room.add_peer(NAMES[other])?;
            }
        }
        for number in 0..SCENE_BODIES {
            let name = format!("scene {number}");
            room.act(tick, &name, Action::Spawn(Lifetime::Scene, state_of(number, 0)))?;
            self.entities.entry(name).or_insert(Record::new(number, Lifetime::Scene));
        }
        self.seats[seat].room = Some(room);
        self.seats[seat].is_leaving = false;
        Ok(())
    }

    fn leave(&mut self, seat: usize) {
        let Some(room) = &mut self.seats[seat].room else { return };
        room.leave();
        let known = room.entities();
        self.seats[seat].is_leaving = true;
        let stayers = self.seats.iter().filter(|seat| !seat.is_leaving).filter_map(|seat| seat.room.as_ref());
        let known_to_others: Vec<_> = stayers.flat_map(|room| room.entities()).collect();
        for RoomEntity { facts, .. } in known {
            // The first release drops a spawn that arrives after its peer's notice of leaving.
            let is_unheard = known_to_others.iter().all(|other| other.facts.name != facts.name);
            self.entities.entry(facts.name).and_modify(|record| record.is_unheard |= is_unheard);
        }
    }

    fn play(&mut self, tick: u32, seat: usize) -> Result<(), String> {
        let Seat { room: Some(room), is_leaving: false, .. } = &mut self.seats[seat] else { return Ok(()) };
        let entities = room.entities();
        for RoomEntity { facts, .. } in entities.iter().filter(|entity| entity.is_mine) {
            room.act(tick, &facts.name, Action::Move(state_of(self.entities[&facts.name].number, tick)))?;
        }

        // Claims seldom cross by chance, so now and then, and last of all, everyone grabs the same entity.
        if let Some(prize) = entities.first().filter(|_| (PLAY_TICKS - tick) % 100 == 1) {
            return room.act(tick, &prize.facts.name, Action::Grab).map(drop);
        }
        let roll = self.random.u32(..300);
        if roll < 2 {
            let lifetime = if roll == 0 { Lifetime::Transient } else { Lifetime::Persistent };
            let number = self.entities.len();
            let name = format!("spawn {number}");
            room.act(tick, &name, Action::Spawn(lifetime, state_of(number, tick)))?;
            self.entities.insert(name, Record::new(number, lifetime));
            return Ok(());
        }
        let Some(RoomEntity { facts, .. }) = self.random.choice(&entities) else { return Ok(()) };
        let action = match roll {
            2 => Action::Remove,
            3..9 => Action::Grab,
            9..12 => Action::Take,
            12..16 => Action::Lock(roll == 12),
            16..22 => Action::SetData(Payload::Json(tick.to_string())),
            22..50 => Action::Release,
            _ => return Ok(()),
        };
        let is_removal = matches!(action, Action::Remove);
        if room.act(tick, &facts.name, action)? && is_removal {
            self.entities.entry(facts.name.clone()).and_modify(|record| record.is_removed = true);
        }
        Ok(())
    }

    fn exchange(&mut self, tick: u32) -> Result<(), String> {
        for from in 0..self.seats.len() {
            let packets = self.seats[from].room.as_mut().map(|room| room.transmit(tick));
            for Outgoing { to, packet } in packets.unwrap_or_default() {
                let to = NAMES.iter().position(|name| *name == to).ok_or("a packet is for a stranger")?;
                self.seats[to].inbound[from].send(tick, packet);
            }
        }
        for (seat, name) in self.seats.iter_mut().zip(NAMES) {
            for (path, from) in seat.inbound.iter_mut().zip(NAMES) {
                for packet in path.arrivals(tick) {
                    // Once a peer has returned, a packet may be meant for its earlier run.
                    if let Some(room) = &mut seat.room
                        && let Err(error) = room.receive(tick, from, &packet)
                        && !self.has_returned
                    {
                        return Err(format!("{name} refused a packet from {from}: {error}"));
                    }
                }
            }
            if let Some(room) = &mut seat.room {
                room.events(tick);
            }
            seat.room.take_if(|room| room.has_left());
        }
        Ok(())
    }

    fn check_agreement(&self) -> Result<(), String> {
        if let Some(seat) = self.seats.iter().position(|seat| seat.is_leaving && seat.room.is_some()) {
            return Err(format!("{} never finished leaving", NAMES[seat]));
        }
        let present = self.seats.iter().zip(NAMES);
        let views: BTreeMap<_, _> =
            present.filter_map(|(seat, name)| Some((name, seat.room.as_ref()?.entities()))).collect();
        for (name, record) in &self.entities {
            let copies: BTreeMap<_, _> = views
                .iter()
                .filter_map(|(&peer, view)| Some((peer, view.iter().find(|copy| copy.facts.name == *name)?)))
                .collect();
            let fault = if copies.is_empty() {
                // A transient entity goes with its owner.
                let may_have_left = record.lifetime == Lifetime::Transient && self.scenario.has_leaving;
                (!record.is_removed && !record.is_unheard && !may_have_left).then_some("was lost")
            } else if record.is_removed {
                Some("outlived its removal")
            } else if copies.len() < views.len() {
                Some("is missing at some peers")
            } else {
                self.disagreement(&copies)
            };
            if let Some(fault) = fault {
                return Err(format!("{name} {fault}: {copies:?}"));
            }
        }
        Ok(())
    }

    fn disagreement(&self, copies: &BTreeMap<&str, &RoomEntity>) -> Option<&'static str> {
        let Some((&owner, original)) = copies.iter().find(|(_, copy)| copy.is_mine) else {
            return Some("has no owner");
        };
        let is_agreed = |(&peer, copy): (&&str, &&RoomEntity)| {
            copy.facts == original.facts && copy.is_mine == (peer == owner)
        };
        let is_in_place = |copy: &&RoomEntity| match (&original.state, &copy.state) {
            (Some(sent), Some(got)) => is_alike(sent, got, self.scenario.settings.format.profile()),
            _ => false,
        };
        if !copies.iter().all(is_agreed) {
            Some("is disputed")
        } else if !copies.values().all(is_in_place) {
            Some("is not where its owner has it")
        } else {
            None
        }
    }
}

/// Bodies and movers, in 2D and 3D.
fn state_of(number: usize, tick: u32) -> State {
    state_at(KINDS[number % 4], number, tick)
}
