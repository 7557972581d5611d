//! The rival `bitcode`: whole `f32` states, with no header but their kind.

use anyhow::Result;
use snapwire::{NetState, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Label};
use super::rows::{self, BODY2, BODY3, Body, MOVER2, MOVER3, Mover, Row};
use super::script::{Change, Update};

/// An entity's number, flags and numbers.
type Rows<R> = Vec<(u32, u8, R)>;

/// The codec, and either end of it.
#[derive(Default)]
pub struct Plain {
    buffer: bitcode::Buffer,
    packet: Vec<u8>,
    bodies2: Rows<Body<[f32; 2], [f32; 1], [f32; 1]>>,
    bodies3: Rows<Body<[f32; 3], [f32; 4], [f32; 3]>>,
    movers2: Rows<Mover<[f32; 2], [f32; 1]>>,
    movers3: Rows<Mover<[f32; 3], [f32; 4]>>,
}

impl Codec for Plain {
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&self, _: &str) -> Result<Self> {
        Ok(Self::default())
    }

    fn decoder(&self) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Encoder for Plain {
    fn send(
        &mut self,
        _: Timestamp,
        _: &[Change],
        updates: &[Update],
        mut emit: impl FnMut(&[u8]),
    ) -> Result<()> {
        for kind in rows::kinds(updates) {
            let encoded = match kind {
                BODY2 => encode::<BODY2, _>(&mut self.buffer, &mut self.bodies2, updates),
                BODY3 => encode::<BODY3, _>(&mut self.buffer, &mut self.bodies3, updates),
                MOVER2 => encode::<MOVER2, _>(&mut self.buffer, &mut self.movers2, updates),
                _ => encode::<MOVER3, _>(&mut self.buffer, &mut self.movers3, updates),
            };
            self.packet.clear();
            self.packet.push(kind);
            self.packet.extend_from_slice(encoded);
            emit(&self.packet);
        }
        Ok(())
    }
}

impl Decoder for Plain {
    fn receive(&mut self, _: Timestamp, packet: &[u8], each: impl FnMut(Label, &NetState)) -> Result<()> {
        match rows::open(packet)? {
            (BODY2, rest) => {
                decode::<BODY2, Body<[f32; 2], [f32; 1], [f32; 1]>>(&mut self.buffer, rest, each)
            }
            (BODY3, rest) => {
                decode::<BODY3, Body<[f32; 3], [f32; 4], [f32; 3]>>(&mut self.buffer, rest, each)
            }
            (MOVER2, rest) => decode::<MOVER2, Mover<[f32; 2], [f32; 1]>>(&mut self.buffer, rest, each),
            (_, rest) => decode::<MOVER3, Mover<[f32; 3], [f32; 4]>>(&mut self.buffer, rest, each),
        }
    }
}

fn encode<'a, const KIND: u8, R: Row<f32>>(
    buffer: &'a mut bitcode::Buffer,
    rows: &mut Rows<R>,
    updates: &[Update],
) -> &'a [u8] {
    rows.clear();
    rows.extend(updates.iter().filter_map(|update| {
        rows::flatten::<KIND>(&update.state).map(|(flags, groups)| (update.entity, flags, R::pack(&groups)))
    }));
    buffer.encode(rows)
}

fn decode<const KIND: u8, R: Row<f32>>(
    buffer: &mut bitcode::Buffer,
    bytes: &[u8],
    mut each: impl FnMut(Label, &NetState),
) -> Result<()> {
    for (entity, flags, row) in &buffer.decode::<Rows<R>>(bytes)? {
        each(Label::Number(*entity), &rows::assemble::<KIND>(*flags, &row.unpack()));
    }
    Ok(())
}
