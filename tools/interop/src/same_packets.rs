//! The `same-packets` mode: each release runs every scenario alone, and all that they say is compared.

use std::cell::RefCell;
use std::rc::Rc;

use crate::ends::{Action, Edit, Outgoing, Received, Receiver, Release, Replica, Room, RoomEntity, Sender};
use crate::stream_run::Ends;
use crate::values::Settings;
use crate::{room_run, scenarios, stream_run};

/// Prints a verdict for each scenario, and says whether all were the same.
pub fn check(first: &dyn Release, today: &dyn Release) -> bool {
    let mut all_same = true;
    let mut compare = |name: &str, run: &dyn Fn(&dyn Release) -> Result<(), String>| {
        let [old, new] = [first, today].map(|release| {
            let recorder = Recorder { release, log: Log::default() };
            let result = run(&recorder);
            Transcript { entries: recorder.log.0.take(), result }
        });
        let difference = first_difference(&old, &new);
        all_same &= difference.is_none();
        println!("{name}: {}", difference.as_deref().unwrap_or("same"));
    };
    for (scenario, seed) in scenarios::streams().iter().zip(0..) {
        compare(&scenario.name, &|both| {
            stream_run::run(scenario, Ends { sender: both, receiver: both }, seed)
        });
    }
    for (scenario, seed) in scenarios::rooms().iter().zip(0..) {
        compare(&scenario.name, &|both| room_run::run(scenario, [both, both], seed));
    }
    all_same
}

struct Transcript {
    entries: Vec<Entry>,
    result: Result<(), String>,
}

#[derive(PartialEq)]
struct Entry {
    tick: u32,
    direction: String,
    content: Content,
}

#[derive(PartialEq)]
enum Content {
    Packet(Vec<u8>),
    Events(String),
}

fn first_difference(old: &Transcript, new: &Transcript) -> Option<String> {
    let length = old.entries.len().max(new.entries.len());
    if let Some(index) = (0..length).find(|&index| old.entries.get(index) != new.entries.get(index)) {
        let [old, new] = [old, new].map(|transcript| describe(transcript.entries.get(index)));
        return Some(format!("DIFFERENT\n  first release: {old}\n  today:         {new}"));
    }
    // A run that fails stops early, so the rest of it was not compared.
    old.result.as_ref().and(new.result.as_ref()).err().map(|fault| format!("FAILED {fault}"))
}

fn describe(entry: Option<&Entry>) -> String {
    let Some(Entry { tick, direction, content }) = entry else { return "nothing more".to_owned() };
    let text = match content {
        Content::Packet(json) if json.starts_with(b"{") => String::from_utf8_lossy(json).into_owned(),
        Content::Packet(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        Content::Events(events) => events.clone(),
    };
    format!("tick {tick}, {direction}: {text}")
}

#[derive(Clone, Default)]
struct Log(Rc<RefCell<Vec<Entry>>>);

impl Log {
    fn packet(&self, tick: u32, direction: String, packet: &[u8]) {
        self.0.borrow_mut().push(Entry { tick, direction, content: Content::Packet(packet.to_vec()) });
    }

    fn events(&self, tick: u32, end: &str, events: String) {
        self.0.borrow_mut().push(Entry {
            tick,
            direction: format!("at {end}"),
            content: Content::Events(events),
        });
    }

    /// Whether a packet was refused counts, but the wording of the error does not.
    fn outcome<T: std::fmt::Debug>(&self, tick: u32, end: &str, result: &Result<T, String>) {
        self.events(
            tick,
            end,
            result.as_ref().map_or("refused".to_owned(), |taken| format!("took {taken:?}")),
        );
    }
}

struct Recorder<'a> {
    release: &'a dyn Release,
    log: Log,
}

struct Recorded<End: ?Sized> {
    end: Box<End>,
    name: String,
    log: Log,
}

impl Recorder<'_> {
    fn record<End: ?Sized>(&self, name: &str, end: Box<End>) -> Box<Recorded<End>> {
        Box::new(Recorded { end, name: name.to_owned(), log: self.log.clone() })
    }
}

impl Release for Recorder<'_> {
    fn sender(&self, settings: Settings, peers: usize) -> Box<dyn Sender> {
        self.record("sender", self.release.sender(settings, peers))
    }

    fn receiver(&self, settings: Settings) -> Box<dyn Receiver> {
        self.record(&format!("receiver with nonce {}", settings.nonce), self.release.receiver(settings))
    }

    fn room(&self, name: &str, settings: Settings, relay: Option<&str>) -> Box<dyn Room> {
        self.record(name, self.release.room(name, settings, relay))
    }
}

impl Sender for Recorded<dyn Sender> {
    fn edit(&mut self, tick: u32, name: &str, edit: Edit) -> Result<(), String> {
        self.end.edit(tick, name, edit)
    }

    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<usize>> {
        let packets = self.end.transmit(tick);
        packets
            .iter()
            .for_each(|out| self.log.packet(tick, format!("sender to peer {}", out.to), &out.packet));
        packets
    }

    fn receive(&mut self, tick: u32, peer: usize, packet: &[u8]) -> Result<(), String> {
        let result = self.end.receive(tick, peer, packet);
        self.log.outcome(tick, &self.name, &result);
        result
    }

    fn is_acknowledged(&self) -> bool {
        self.end.is_acknowledged()
    }
}

impl Receiver for Recorded<dyn Receiver> {
    fn receive(&mut self, tick: u32, packet: &[u8]) -> Result<Received, String> {
        let result = self.end.receive(tick, packet);
        self.log.outcome(tick, &self.name, &result);
        result
    }

    fn transmit(&mut self, tick: u32) -> Vec<Vec<u8>> {
        let packets = self.end.transmit(tick);
        packets.iter().for_each(|packet| self.log.packet(tick, format!("{} to sender", self.name), packet));
        packets
    }

    fn replicas(&self) -> Vec<Replica> {
        self.end.replicas()
    }
}

impl Room for Recorded<dyn Room> {
    fn add_peer(&mut self, name: &str) -> Result<(), String> {
        self.end.add_peer(name)
    }

    fn act(&mut self, tick: u32, name: &str, action: Action) -> Result<bool, String> {
        self.end.act(tick, name, action)
    }

    fn leave(&mut self) {
        self.end.leave();
    }

    fn has_left(&self) -> bool {
        self.end.has_left()
    }

    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<String>> {
        let packets = self.end.transmit(tick);
        packets
            .iter()
            .for_each(|out| self.log.packet(tick, format!("{} to {}", self.name, out.to), &out.packet));
        packets
    }

    fn receive(&mut self, tick: u32, from: &str, packet: &[u8]) -> Result<(), String> {
        let result = self.end.receive(tick, from, packet);
        self.log.outcome(tick, &self.name, &result);
        result
    }

    fn events(&mut self, tick: u32) -> Vec<String> {
        let events = self.end.events(tick);
        self.log.events(tick, &self.name, format!("{events:?}"));
        events
    }

    fn entities(&self) -> Vec<RoomEntity> {
        self.end.entities()
    }
}
