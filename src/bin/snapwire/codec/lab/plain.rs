//! The rival `bitcode`: whole `f32` states and fields, with no header but their kind.

use anyhow::{Context, Result};
use snapwire::{NetState, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Subject};
use super::fields::{HAS_FIELDS, Packet, Record, Shapes, WholeWriter, read_whole};
use super::rows::{self, BARE, BODY2, BODY3, Body, MOVER2, MOVER3, Mover, Opened, Row};
use super::script::{Tick, Update};

/// An entity's number, flags and numbers.
type Rows<R> = Vec<(u32, u8, R)>;

type Body2 = Body<[f32; 2], [f32; 1], [f32; 1]>;
type Body3 = Body<[f32; 3], [f32; 4], [f32; 3]>;
type Mover2 = Mover<[f32; 2], [f32; 1]>;
type Mover3 = Mover<[f32; 3], [f32; 4]>;

pub struct Plain(pub Shapes);

#[derive(Default)]
pub struct Sending {
    writer: Writer,
    bodies2: Packet<Rows<Body2>>,
    bodies3: Packet<Rows<Body3>>,
    movers2: Packet<Rows<Mover2>>,
    movers3: Packet<Rows<Mover3>>,
    bare: Packet<Rows<()>>,
}

#[derive(Default)]
struct Writer {
    buffer: bitcode::Buffer,
    bytes: Vec<u8>,
    fields: WholeWriter,
}

pub struct Receiving {
    buffer: bitcode::Buffer,
    shapes: Shapes,
    record: Record,
}

impl Codec for Plain {
    type Encoder = Sending;
    type Decoder = Receiving;

    fn encoder(&self, _: &str) -> Result<Sending> {
        Ok(Sending::default())
    }

    fn decoder(&self) -> Result<Receiving> {
        Ok(Receiving { buffer: bitcode::Buffer::new(), shapes: self.0.clone(), record: Record::default() })
    }
}

impl Encoder for Sending {
    fn send(&mut self, _: Timestamp, tick: &Tick, mut emit: impl FnMut(&[u8])) -> Result<()> {
        tick.records.iter().for_each(|new| self.writer.fields.set(new.entity, &new.record));
        for kind in rows::kinds(&tick.updates, self.writer.fields.is_used()) {
            match kind {
                BODY2 => self.writer.encode::<BODY2, _>(&mut self.bodies2, &tick.updates),
                BODY3 => self.writer.encode::<BODY3, _>(&mut self.bodies3, &tick.updates),
                MOVER2 => self.writer.encode::<MOVER2, _>(&mut self.movers2, &tick.updates),
                MOVER3 => self.writer.encode::<MOVER3, _>(&mut self.movers3, &tick.updates),
                _ => self.writer.encode::<BARE, _>(&mut self.bare, &tick.updates),
            }
            emit(&self.writer.bytes);
        }
        Ok(())
    }
}

impl Writer {
    fn encode<const KIND: u8, R: Row<f32>>(&mut self, packet: &mut Packet<Rows<R>>, updates: &[Update]) {
        let rows = packet.motion();
        rows.clear();
        rows.extend(updates.iter().filter_map(|update| {
            rows::flatten::<KIND>(&update.state)
                .map(|(flags, groups)| (update.entity, flags, R::pack(&groups)))
        }));
        if self.fields.is_used() {
            let (rows, mut columns) = packet.start_fields();
            self.fields.write(rows.iter().map(|(entity, ..)| *entity), &mut columns);
        }
        packet.encode(KIND, &mut self.buffer, &mut self.bytes);
    }
}

impl Decoder for Receiving {
    fn receive(&mut self, _: Timestamp, packet: &[u8], each: impl FnMut(Subject, &NetState)) -> Result<()> {
        let packet = rows::open(packet)?;
        match packet.kind {
            BODY2 => self.decode::<BODY2, Body2>(&packet, each),
            BODY3 => self.decode::<BODY3, Body3>(&packet, each),
            MOVER2 => self.decode::<MOVER2, Mover2>(&packet, each),
            MOVER3 => self.decode::<MOVER3, Mover3>(&packet, each),
            _ => self.decode::<BARE, ()>(&packet, each),
        }
    }
}

impl Receiving {
    fn decode<const KIND: u8, R: Row<f32>>(
        &mut self,
        packet: &Opened,
        mut each: impl FnMut(Subject, &NetState),
    ) -> Result<()> {
        if packet.parts & HAS_FIELDS == 0 {
            for (entity, flags, row) in &self.buffer.decode::<Rows<R>>(packet.rest)? {
                each(
                    Subject::Row { entity: *entity, record: None },
                    &rows::assemble::<KIND>(*flags, &row.unpack()),
                );
            }
            return Ok(());
        }
        let packet = Packet::<Rows<R>>::decode(packet.parts, packet.rest, &mut self.buffer)?;
        let (rows, mut columns) = packet.fields();
        let table = self.shapes.table();
        for (entity, flags, row) in rows {
            let has_fields = read_whole(&mut columns, &table, &mut self.record)
                .context("the fields do not fit their shape")?;
            let subject = Subject::Row { entity: *entity, record: has_fields.then_some(&self.record) };
            each(subject, &rows::assemble::<KIND>(*flags, &row.unpack()));
        }
        Ok(())
    }
}
