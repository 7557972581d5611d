//! What `inspect` finds out. These types are its JSON output too.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Serialize, Serializer};
use snapwire::fields::Schema;
use snapwire::recording::Record;
use snapwire::{Event, PacketKind, Receiver};

#[derive(Default, Serialize)]
pub struct Packet {
    /// Its place in the recording, from 1.
    pub number: u64,
    pub arrived_ms: f64,
    pub stream: u16,
    pub bytes: usize,
    pub kind: &'static str,
    pub sequence: Option<u64>,
    /// The packets that its updates build on.
    pub baselines: BTreeSet<u64>,
    pub updates: Vec<Update>,
    pub removed: Vec<String>,
    /// What its bits were spent on.
    pub bits: BTreeMap<&'static str, usize>,
    /// What each of the game's fields took of the part "fields".
    pub field_bits: BTreeMap<String, usize>,
    /// Why the receiver refused it, or some of its items.
    pub refused: Vec<String>,
}

#[derive(Serialize)]
pub struct Update {
    /// `None` if the packet gives only a number that no longer stands for an entity.
    pub entity: Option<String>,
    pub baseline: Option<u64>,
    /// `None` in a JSON packet.
    pub bits: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Total {
    pub packets: u64,
    pub bytes: u64,
    #[serde(serialize_with = "count")]
    pub streams: HashSet<u16>,
    #[serde(serialize_with = "count")]
    pub entities: HashSet<String>,
    pub updates: u64,
    pub updates_with_baseline: u64,
    pub bits: BTreeMap<&'static str, u64>,
    pub field_bits: BTreeMap<String, u64>,
}

impl Packet {
    pub fn receive(number: u64, record: &Record, receiver: &mut Receiver) -> Self {
        let (arrived_ms, bytes) = (record.arrived_at.as_micros() as f64 / 1000.0, record.packet.len());
        let mut packet =
            Self { number, arrived_ms, stream: record.stream, bytes, kind: "refused", ..Self::default() };
        match receiver.inspect(record.arrived_at, record.packet) {
            Err(error) => packet.refused.push(error.to_string()),
            Ok((received, inspection)) => {
                packet.kind = kind_name(received.kind());
                packet.sequence = received.sequence();
                packet.refused.extend(received.refused().iter().map(ToString::to_string));
                packet.removed.extend(received.events().iter().filter_map(|event| match event {
                    Event::Removed { name, .. } => Some(name.clone()),
                    _ => None,
                }));
                for (part, bits) in inspection.bits.into_iter().filter(|(_, bits)| *bits > 0) {
                    *packet.bits.entry(part).or_default() += bits;
                }
                for update in inspection.updates {
                    packet.baselines.extend(update.baseline);
                    packet.updates.push(Update {
                        entity: update.name,
                        baseline: update.baseline,
                        bits: Some(update.bits),
                    });
                }
                if packet.updates.is_empty() {
                    let names = received.updated().map(|entity| Some(entity.name().to_owned()));
                    packet.updates.extend(names.map(|entity| Update { entity, baseline: None, bits: None }));
                }
                let names = receiver
                    .schema()
                    .into_iter()
                    .flat_map(Schema::fields)
                    .map(|field| field.name().to_owned());
                packet.field_bits.extend(names.zip(inspection.field_bits).filter(|(_, bits)| *bits > 0));
            }
        }
        // So that the parts add up to the whole, even for a packet that is not taken apart.
        if packet.bits.is_empty() {
            packet.bits.insert(packet.kind, bytes * 8);
        }
        packet
    }
}

impl Total {
    pub fn add(&mut self, packet: &Packet) {
        self.packets += 1;
        self.bytes += packet.bytes as u64;
        self.streams.insert(packet.stream);
        for update in &packet.updates {
            self.updates += 1;
            self.updates_with_baseline += u64::from(update.baseline.is_some());
            self.entities.extend(update.entity.clone());
        }
        for (part, bits) in &packet.bits {
            *self.bits.entry(part).or_default() += *bits as u64;
        }
        for (field, bits) in &packet.field_bits {
            *self.field_bits.entry(field.clone()).or_default() += *bits as u64;
        }
    }
}

fn kind_name(kind: PacketKind) -> &'static str {
    match kind {
        PacketKind::State => "state",
        PacketKind::Pong => "pong",
        PacketKind::Duplicate => "duplicate",
        PacketKind::Stale => "stale",
        _ => "other",
    }
}

fn count<T, S: Serializer>(set: &HashSet<T>, serializer: S) -> Result<S::Ok, S::Error> {
    set.len().serialize(serializer)
}
