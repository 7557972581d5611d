//! The rival `bitcode-delta`: quantised differences from each entity's latest acknowledged state.
//!
//! It leaves out what the decoder is known to have. It does not repair losses or expect reordering.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use snapwire::{NetState, Profile, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Subject, slot};
use super::fields::{DifferenceReader, DifferenceWriter, HAS_FIELDS, Packet, Shapes};
use super::quantise::Quantiser;
use super::rows::{
    self, BARE, BODY2, BODY3, Body, Groups, Integers, MOVER2, MOVER3, Mover, Opened, Pose, Row,
};
use super::script::{Tick, Update};

pub struct Delta {
    pub profile: Profile,
    pub shapes: Shapes,
}

/// Whole states have their own list, or one of them would widen the columns of all differences.
#[derive(bitcode::Encode, bitcode::Decode)]
struct Motion<R> {
    /// The low bits of the packet's number.
    sequence: u16,
    /// The entity's number, flags and integers.
    whole: Vec<(u32, u8, R)>,
    /// The step from the last entity's number, the baseline's age in packets, flags and differences.
    changed: Vec<(i32, u32, u8, R)>,
}

/// A state as both ends remember it.
#[derive(Clone, Copy, Default)]
struct Sample {
    groups: Groups<i32>,
    /// The packet that carried it, from 1.
    sequence: u32,
    kind: u8,
    flags: u8,
}

/// Calls a method with the kind as a constant, and a packet of the rows that the kind needs.
macro_rules! by_kind {
    ($end:ident . $method:ident ($kind:expr, $packets:expr $(, $argument:expr)*)) => {
        match ($kind, $end.quantiser.has_velocities($kind)) {
            (BARE, _) => $end.$method::<BARE, _>(&mut $packets.bare $(, $argument)*),
            (BODY2, true) => $end.$method::<BODY2, _>(&mut $packets.bodies2 $(, $argument)*),
            (BODY3, true) => $end.$method::<BODY3, _>(&mut $packets.bodies3 $(, $argument)*),
            (MOVER2, true) => $end.$method::<MOVER2, _>(&mut $packets.movers2 $(, $argument)*),
            (_, true) => $end.$method::<MOVER3, _>(&mut $packets.movers3 $(, $argument)*),
            (BODY2, false) => $end.$method::<BODY2, _>(&mut $packets.poses2 $(, $argument)*),
            (BODY3, false) => $end.$method::<BODY3, _>(&mut $packets.poses3 $(, $argument)*),
            (MOVER2, false) => $end.$method::<MOVER2, _>(&mut $packets.poses2 $(, $argument)*),
            (_, false) => $end.$method::<MOVER3, _>(&mut $packets.poses3 $(, $argument)*),
        }
    };
}

#[derive(Default)]
struct Packets {
    bodies2: Packet<Motion<Body<Integers<2>, Integers<1>, Integers<1>>>>,
    bodies3: Packet<Motion<Body<Integers<3>, Integers<3>, Integers<3>>>>,
    movers2: Packet<Motion<Mover<Integers<2>, Integers<1>>>>,
    movers3: Packet<Motion<Mover<Integers<3>, Integers<3>>>>,
    poses2: Packet<Motion<Pose<Integers<2>, Integers<1>>>>,
    poses3: Packet<Motion<Pose<Integers<3>, Integers<3>>>>,
    bare: Packet<Motion<()>>,
}

/// Either end, with the packets that it uses again.
pub struct End<T>(T, Packets);

pub struct Sending {
    quantiser: Quantiser,
    buffer: bitcode::Buffer,
    bytes: Vec<u8>,
    sequence: u32,
    /// Each entity's baseline, and the last packet that it was in.
    entities: Vec<(Sample, u32)>,
    in_flight: VecDeque<(u32, Sample)>,
    fields: DifferenceWriter,
}

pub struct Receiving {
    quantiser: Quantiser,
    buffer: bitcode::Buffer,
    /// Each entity's states from its baseline on.
    entities: Vec<VecDeque<Sample>>,
    highest: u32,
    /// Bit `n` is set if packet `highest - n` arrived.
    arrived: u32,
    acknowledged: u32,
    fields: DifferenceReader,
}

impl Codec for Delta {
    type Encoder = End<Sending>;
    type Decoder = End<Receiving>;

    fn encoder(&self, _: &str) -> Result<Self::Encoder> {
        let (quantiser, buffer) = (Quantiser::new(&self.profile), bitcode::Buffer::new());
        let (bytes, entities, in_flight, fields) = Default::default();
        Ok(End(
            Sending { quantiser, buffer, bytes, sequence: 0, entities, in_flight, fields },
            Packets::default(),
        ))
    }

    fn decoder(&self) -> Result<Self::Decoder> {
        let (quantiser, buffer) = (Quantiser::new(&self.profile), bitcode::Buffer::new());
        let receiving = Receiving {
            quantiser,
            buffer,
            entities: Vec::new(),
            highest: 0,
            arrived: 0,
            acknowledged: 0,
            fields: DifferenceReader::new(&self.shapes),
        };
        Ok(End(receiving, Packets::default()))
    }
}

impl Encoder for End<Sending> {
    fn send(&mut self, _: Timestamp, tick: &Tick, mut emit: impl FnMut(&[u8])) -> Result<()> {
        let Self(end, packets) = self;
        tick.records.iter().for_each(|new| end.fields.set(new.entity, &new.record, end.sequence + 1));
        for kind in rows::kinds(&tick.updates, end.fields.is_used()) {
            if let Some(packet) = by_kind!(end.encode(kind, packets, &tick.updates)) {
                emit(packet);
            }
        }
        Ok(())
    }

    fn receive(&mut self, _: Timestamp, feedback: &[u8]) -> Result<()> {
        let ack = u64::from_le_bytes(feedback.try_into()?);
        let (highest, arrived) = (ack as u32, (ack >> 32) as u32);
        let Sending { entities, in_flight, .. } = &mut self.0;
        let settled = in_flight.partition_point(|(_, sample)| sample.sequence <= highest);
        for (entity, sample) in in_flight.range(..settled) {
            if arrived.unbounded_shr(highest - sample.sequence) & 1 == 1 {
                entities[*entity as usize].0 = *sample;
            }
        }
        in_flight.drain(..settled);
        Ok(())
    }
}

impl Sending {
    fn encode<const KIND: u8, R: Row<i32>>(
        &mut self,
        packet: &mut Packet<Motion<R>>,
        updates: &[Update],
    ) -> Option<&[u8]> {
        let motion = packet.motion();
        let sequence = self.sequence + 1;
        motion.sequence = sequence as u16;
        motion.whole.clear();
        motion.changed.clear();
        let mut previous = 0;
        for &Update { entity, ref state, .. } in updates {
            let Some((flags, groups)) = self.quantiser.quantise::<KIND>(state) else { continue };
            let (baseline, last_sent) = slot(&mut self.entities, entity);
            if baseline.sequence == 0 || baseline.kind != KIND {
                motion.whole.push((entity, flags, R::pack(&groups)));
            } else if *last_sent == baseline.sequence
                && baseline.flags == flags
                && baseline.groups == groups
                && self.fields.is_unchanged_since(entity, baseline.sequence)
            {
                continue;
            } else {
                let row = R::pack(&combine(&groups, &baseline.groups, i32::wrapping_sub));
                motion.changed.push((
                    entity.wrapping_sub(previous) as i32,
                    sequence - baseline.sequence,
                    flags,
                    row,
                ));
                previous = entity;
            }
            *last_sent = sequence;
            self.in_flight.push_back((entity, Sample { groups, sequence, kind: KIND, flags }));
        }
        if motion.whole.is_empty() && motion.changed.is_empty() {
            return None;
        }
        self.sequence = sequence;
        if self.fields.is_used() {
            self.write_fields(packet);
        }
        packet.encode(KIND, &mut self.buffer, &mut self.bytes);
        Some(&self.bytes)
    }

    fn write_fields<R: Row<i32>>(&mut self, packet: &mut Packet<Motion<R>>) {
        let (motion, mut columns) = packet.start_fields();
        for (entity, ..) in &motion.whole {
            self.fields.write(*entity, None, &mut columns);
        }
        let mut entity = 0u32;
        for (step, age, ..) in &motion.changed {
            entity = entity.wrapping_add_signed(*step);
            self.fields.write(entity, Some(self.sequence - age), &mut columns);
        }
    }
}

impl Decoder for End<Receiving> {
    fn receive(
        &mut self,
        _: Timestamp,
        packet: &[u8],
        mut each: impl FnMut(Subject, &NetState),
    ) -> Result<()> {
        let Self(end, packets) = self;
        let opened = rows::open(packet)?;
        by_kind!(end.decode(opened.kind, packets, &opened, &mut each))
    }

    fn send(&mut self, _: Timestamp, mut emit: impl FnMut(&[u8])) {
        let end = &mut self.0;
        if std::mem::replace(&mut end.acknowledged, end.highest) != end.highest {
            emit(&(u64::from(end.arrived) << 32 | u64::from(end.highest)).to_le_bytes());
        }
    }
}

impl Receiving {
    fn decode<const KIND: u8, R: Row<i32>>(
        &mut self,
        packet: &mut Packet<Motion<R>>,
        opened: &Opened,
        each: &mut impl FnMut(Subject, &NetState),
    ) -> Result<()> {
        if opened.parts & HAS_FIELDS == 0 {
            *packet.motion() = self.buffer.decode(opened.rest)?;
            self.restore::<KIND, R, false>(packet, each)
        } else {
            *packet = Packet::decode(opened.parts, opened.rest, &mut self.buffer)?;
            self.restore::<KIND, R, true>(packet, each)
        }
    }

    fn restore<const KIND: u8, R: Row<i32>, const READS_FIELDS: bool>(
        &mut self,
        packet: &Packet<Motion<R>>,
        each: &mut impl FnMut(Subject, &NetState),
    ) -> Result<()> {
        let (packet, mut columns) = packet.fields();
        let advance = u32::from(packet.sequence.wrapping_sub(self.highest as u16));
        (self.highest, self.arrived) = (self.highest + advance, self.arrived.unbounded_shl(advance) | 1);
        let mut keep = |entity, baseline, history: &mut VecDeque<Sample>, flags, groups| -> Result<()> {
            history.push_back(Sample { groups, sequence: self.highest, kind: KIND, flags });
            let record = READS_FIELDS.then(|| self.fields.read(&mut columns, entity, baseline, self.highest));
            let record =
                record.map(|record| record.context("the fields do not fit their shape")).transpose()?;
            each(Subject::Row { entity, record }, &self.quantiser.restore::<KIND>(flags, &groups));
            Ok(())
        };
        for (entity, flags, row) in &packet.whole {
            keep(*entity, None, slot(&mut self.entities, *entity), *flags, row.unpack())?;
        }
        let mut entity = 0u32;
        for (step, age, flags, row) in &packet.changed {
            entity = entity.wrapping_add_signed(*step);
            let (history, wanted) = (slot(&mut self.entities, entity), self.highest - age);
            while history.pop_front_if(|sample| sample.sequence < wanted).is_some() {}
            let baseline = history
                .front()
                .filter(|sample| sample.sequence == wanted)
                .context("a baseline is missing")?;
            let groups = combine(&baseline.groups, &row.unpack(), i32::wrapping_add);
            keep(entity, Some(wanted), history, *flags, groups)?;
        }
        Ok(())
    }
}

impl<R> Default for Motion<R> {
    fn default() -> Self {
        Self { sequence: 0, whole: Vec::new(), changed: Vec::new() }
    }
}

#[inline(always)]
fn combine(a: &Groups<i32>, b: &Groups<i32>, operation: impl Fn(i32, i32) -> i32) -> Groups<i32> {
    let mut result = *a;
    for (a, b) in result.as_flattened_mut().iter_mut().zip(b.as_flattened()) {
        *a = operation(*a, *b);
    }
    result
}
