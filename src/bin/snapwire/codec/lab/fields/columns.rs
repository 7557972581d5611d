//! The fields of a packet's rows as the rivals hand them to bitcode: in order, in a column for each type.

use std::rc::Rc;

use anyhow::Result;

use super::record::Shape;

/// A packet with the rows `M`. bitcode spends time even on an empty column, so only the used parts are sent.
#[derive(Default, bitcode::Encode, bitcode::Decode)]
pub struct Packet<M> {
    narrow: NarrowPacket<M>,
    wide: Vec<Wide>,
}

#[derive(Default, bitcode::Encode, bitcode::Decode)]
struct NarrowPacket<M> {
    motion: M,
    flags: Vec<bool>,
    bytes: Vec<u8>,
}

/// bitcode gives each variant a column of its own.
#[derive(bitcode::Encode, bitcode::Decode)]
pub enum Wide {
    Small(i8),
    Integer(i64),
    Single(f32),
    Double(f64),
    Text(Rc<[u8]>),
}

/// These bits of a packet's first byte say which parts it has, besides its motion.
pub const HAS_FIELDS: u8 = 8;
const HAS_WIDE: u8 = 16;
pub const PARTS: u8 = HAS_FIELDS | HAS_WIDE;

pub struct ColumnWriter<'a> {
    pub flags: &'a mut Vec<bool>,
    pub bytes: &'a mut Vec<u8>,
    pub wide: &'a mut Vec<Wide>,
}

/// What is left to read of each column.
pub struct ColumnReader<'a> {
    pub flags: &'a [bool],
    pub bytes: &'a [u8],
    pub wide: &'a [Wide],
}

impl<M: bitcode::Encode + bitcode::DecodeOwned> Packet<M> {
    #[inline]
    pub fn motion(&mut self) -> &mut M {
        &mut self.narrow.motion
    }

    /// Empties the columns, for the fields of the present motion.
    #[inline]
    pub fn start_fields(&mut self) -> (&M, ColumnWriter<'_>) {
        let Self { narrow: NarrowPacket { motion, flags, bytes }, wide } = self;
        flags.clear();
        bytes.clear();
        wide.clear();
        (motion, ColumnWriter { flags, bytes, wide })
    }

    #[inline]
    pub fn fields(&self) -> (&M, ColumnReader<'_>) {
        let Self { narrow: NarrowPacket { motion, flags, bytes }, wide } = self;
        (motion, ColumnReader { flags, bytes, wide })
    }

    /// Makes `out` the packet. Every row with fields has a flag, so one without flags is only motion.
    #[inline]
    pub fn encode(&self, kind: u8, buffer: &mut bitcode::Buffer, out: &mut Vec<u8>) {
        let (parts, encoded) = if self.narrow.flags.is_empty() {
            (0, buffer.encode(&self.narrow.motion))
        } else if self.wide.is_empty() {
            (HAS_FIELDS, buffer.encode(&self.narrow))
        } else {
            (PARTS, buffer.encode(self))
        };
        out.clear();
        out.push(kind | parts);
        out.extend_from_slice(encoded);
    }

    /// Decodes what follows a first byte that has [`HAS_FIELDS`].
    #[inline]
    pub fn decode(parts: u8, bytes: &[u8], buffer: &mut bitcode::Buffer) -> Result<Self> {
        if parts & HAS_WIDE == 0 {
            return Ok(Self { narrow: buffer.decode(bytes)?, wide: Vec::new() });
        }
        Ok(buffer.decode(bytes)?)
    }
}

impl ColumnWriter<'_> {
    /// Returns the flag.
    #[inline]
    pub fn flag(&mut self, flag: bool) -> bool {
        self.flags.push(flag);
        flag
    }

    /// Most games have few shapes, which then take a byte.
    #[inline]
    pub fn shape(&mut self, shape: &Shape) {
        let byte = u8::try_from(shape.number).unwrap_or(u8::MAX);
        self.bytes.push(byte);
        if byte == u8::MAX {
            self.wide.push(Wide::Integer(shape.number.into()));
        }
    }
}

impl<'a> ColumnReader<'a> {
    #[inline]
    pub fn flag(&mut self) -> Option<bool> {
        self.flags.split_off_first().copied()
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    #[inline]
    pub fn wide(&mut self) -> Option<&'a Wide> {
        self.wide.split_off_first()
    }

    #[inline]
    pub fn text(&mut self) -> Option<&'a Rc<[u8]>> {
        if let Wide::Text(text) = self.wide()? { Some(text) } else { None }
    }

    #[inline]
    pub fn shape<'t>(&mut self, table: &'t [Rc<Shape>]) -> Option<&'t Rc<Shape>> {
        match self.byte()? {
            u8::MAX => {
                let Wide::Integer(number) = *self.wide()? else { return None };
                table.get(number as usize)
            }
            number => table.get(usize::from(number)),
        }
    }
}
