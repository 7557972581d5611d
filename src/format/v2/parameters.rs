//! What a sender has learnt of its world. It affects sizes only, never the decoded values.

use super::codes::{Choice, MAX_EXCEPTIONS, family_named};
use crate::format::binary::Physics;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::Quantiser;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Parameters {
    /// Counts the changes, so that parameters which come back are told from their first time.
    pub revision: u32,
    pub physics: Physics,
    /// The rate at which spins die down, in 1,024ths per second.
    pub angular_damping: u16,
    pub codes: Choice,
}

impl Parameters {
    /// What a sender assumes until it has seen some motion.
    pub fn first(quantiser: &Quantiser) -> Self {
        let names = match quantiser.linear {
            linear if !linear.is_sent() => ["poses", "flat-poses", "flat-poses", "flat-poses"],
            linear if linear.is_half() => ["half", "planar", "players", "planar-movers"],
            _ => ["mixed", "planar", "players", "planar-movers"],
        };
        let codes =
            Choice { families: names.map(family_named), exceptions: Vec::with_capacity(MAX_EXCEPTIONS) };
        Self { codes, ..Self::default() }
    }

    pub fn write(&self, writer: &mut BitWriter) {
        let Physics { gravity: [x, y, z], lead, step } = self.physics;
        for number in [
            self.revision.into(),
            x.into(),
            y.into(),
            z.into(),
            lead.into(),
            step.into(),
            self.angular_damping.into(),
        ] {
            writer.put_signed(number, 2);
        }
        self.codes.write(writer);
    }

    /// Replaces these parameters, and keeps their memory.
    pub fn read(&mut self, reader: &mut BitReader) -> Result<(), PacketError> {
        fn take<T: TryFrom<i64>>(reader: &mut BitReader) -> Result<T, PacketError> {
            T::try_from(reader.take_signed(2)?).map_err(|_| reader.malformed("a parameter is out of range"))
        }
        self.revision = take(reader)?;
        let gravity = [take(reader)?, take(reader)?, take(reader)?];
        self.physics = Physics { gravity, lead: take(reader)?, step: take(reader)? };
        self.angular_damping = take(reader)?;
        self.codes.read(reader)
    }
}
