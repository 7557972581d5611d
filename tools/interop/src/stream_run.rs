//! Runs a stream scenario, and checks all that its receivers decode.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::ends::{Event, Outgoing, Receiver, Release};
use crate::history::History;
use crate::host::{GivenInput, Host};
use crate::network::Path;
use crate::scenarios::{Change, StreamScenario};
use crate::values::Settings;

const PLAY_TICKS: u32 = 400;
/// Long enough for every delayed packet to arrive, and for a restart to be noticed.
const LEAST_SETTLING_TICKS: u32 = 200;
const MOST_SETTLING_TICKS: u32 = 3000;
/// Far fewer than any scenario gives. A stream that only works on the healed link stays under it.
const LEAST_UPDATES: usize = 20;

#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub sender: &'a dyn Release,
    pub receiver: &'a dyn Release,
}

struct Run<'a> {
    scenario: &'a StreamScenario,
    ends: Ends<'a>,
    random: Rng,
    host: Host<'a>,
    history: History,
    remotes: Vec<Remote>,
    has_restarted: bool,
    updates: usize,
}

struct Remote {
    receiver: Box<dyn Receiver>,
    /// The entities that events have announced, each with the place of its last input among the host's.
    announced: BTreeMap<String, Option<usize>>,
    down: Path,
    up: Path,
}

pub fn run(scenario: &StreamScenario, ends: Ends<'_>, seed: u64) -> Result<(), String> {
    let mut run = Run::new(scenario, ends, seed);
    for tick in 0..PLAY_TICKS {
        run.restart_on_schedule(tick);
        run.host.play(tick).and_then(|()| run.exchange(tick)).map_err(at_tick(tick))?;
    }
    if run.updates < LEAST_UPDATES {
        return Err(format!("only {} updates arrived during play", run.updates));
    }
    for remote in &mut run.remotes {
        remote.down.heal();
        remote.up.heal();
    }
    for waited in 0..MOST_SETTLING_TICKS {
        let tick = PLAY_TICKS + waited;
        run.exchange(tick).map_err(at_tick(tick))?;
        if waited >= LEAST_SETTLING_TICKS && run.host.sender.is_acknowledged() {
            return run.check_settled();
        }
    }
    Err("the sender never had everything acknowledged".to_owned())
}

fn at_tick(tick: u32) -> impl Fn(String) -> String {
    move |fault| format!("tick {tick}: {fault}")
}

impl<'a> Run<'a> {
    fn new(scenario: &'a StreamScenario, ends: Ends<'a>, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let sender = ends.sender.sender(sender_settings(scenario, &mut random), scenario.peers);
        let host = Host::new(scenario, sender, random.fork());
        let remote = |_| Remote {
            receiver: ends.receiver.receiver(receiver_settings(scenario, &mut random)),
            announced: BTreeMap::new(),
            down: Path::new(scenario.network, &mut random),
            up: Path::new(scenario.network, &mut random),
        };
        let remotes = (0..scenario.peers).map(remote).collect();
        let history = History::new(scenario.settings.format.profile());
        Self { scenario, ends, random, host, history, remotes, has_restarted: false, updates: 0 }
    }

    fn restart_on_schedule(&mut self, tick: u32) {
        if !self.scenario.changes.contains(&Change::Restarts) {
            return;
        }
        match tick {
            90 | 330 => {
                let remote = &mut self.remotes[self.random.usize(..self.scenario.peers)];
                remote.receiver =
                    self.ends.receiver.receiver(receiver_settings(self.scenario, &mut self.random));
                remote.announced.clear();
            }
            210 => {
                let settings = sender_settings(self.scenario, &mut self.random);
                self.host.restart(self.ends.sender.sender(settings, self.scenario.peers));
            }
            _ => return,
        }
        self.has_restarted = true;
    }

    fn exchange(&mut self, tick: u32) -> Result<(), String> {
        self.history.push(self.host.world.clone());
        for Outgoing { to, packet } in self.host.sender.transmit(tick) {
            self.remotes[to].down.send(tick, packet);
        }
        for (peer, remote) in self.remotes.iter_mut().enumerate() {
            for packet in remote.down.arrivals(tick) {
                let received = match remote.receiver.receive(tick, &packet) {
                    Ok(received) => received,
                    // It may be meant for an earlier run of either end.
                    Err(_) if self.has_restarted => continue,
                    Err(error) => return Err(format!("peer {peer} refused a packet: {error}")),
                };
                if let Some(error) = received.refused_items.first() {
                    return Err(format!("peer {peer} refused an item: {error}"));
                }
                received.events.into_iter().try_for_each(|event| remote.follow(event, &self.host.inputs))?;
                received.updated.iter().try_for_each(|replica| self.history.check_update(peer, replica))?;
                self.updates += received.updated.len();
            }
            remote.receiver.transmit(tick).into_iter().for_each(|reply| remote.up.send(tick, reply));
            for reply in remote.up.arrivals(tick) {
                let result = self.host.sender.receive(tick, peer, &reply);
                result.map_err(|error| format!("the sender refused a reply: {error}"))?;
            }
        }
        Ok(())
    }

    fn check_settled(&self) -> Result<(), String> {
        for (peer, remote) in self.remotes.iter().enumerate() {
            let replicas = remote.receiver.replicas();
            self.history.check_settled(peer, &replicas)?;
            if replicas.len() != remote.announced.len() {
                return Err(format!("peer {peer}'s events announced {:?}", remote.announced.keys()));
            }
        }
        Ok(())
    }
}

impl Remote {
    /// Spawns and removals have to alternate, and inputs to come in order and once each.
    fn follow(&mut self, event: Event, inputs: &[GivenInput]) -> Result<(), String> {
        let is_in_order = match &event {
            Event::Spawned(name) => self.announced.insert(name.clone(), None).is_none(),
            Event::Removed(name) => self.announced.remove(name).is_some(),
            Event::Input { name, input: Some(input) } => {
                let place = inputs.iter().rposition(|given| given.name == *name && given.input == *input);
                self.announced.insert(name.clone(), place).is_some_and(|last| last < place)
            }
            Event::Input { input: None, .. } | Event::Restarted => true,
        };
        if is_in_order { Ok(()) } else { Err(format!("{event:?} is out of place")) }
    }
}

fn sender_settings(scenario: &StreamScenario, random: &mut Rng) -> Settings {
    Settings { nonce: random.u32(..), ..scenario.settings }
}

fn receiver_settings(scenario: &StreamScenario, random: &mut Rng) -> Settings {
    Settings {
        clock_start: Duration::from_millis(random.u64(..100_000)),
        ..sender_settings(scenario, random)
    }
}
