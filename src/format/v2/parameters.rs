//! What a sender has learnt of its world. It affects sizes only, never the decoded values.

use super::codes::{FAMILIES, family_named};
use crate::format::binary::Physics;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::Quantiser;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Parameters {
    pub physics: Physics,
    /// The rate at which spins die down, in 1,024ths per second.
    pub angular_damping: u16,
    /// The family of codes for each kind of state.
    pub families: [u8; 4],
    /// How many entity numbers are in use, if they are few enough for a plain bitmap; else zero.
    pub numbers: u8,
}

impl Parameters {
    pub const MAX_NUMBERS: u8 = 32;

    /// What a sender assumes until it has seen some motion.
    pub fn first(quantiser: &Quantiser) -> Self {
        let names = match quantiser.linear {
            linear if !linear.is_sent() => ["poses", "flat-poses", "flat-poses", "flat-poses"],
            linear if linear.is_half() => ["half", "planar", "players", "planar-movers"],
            _ => ["mixed", "planar", "players", "planar-movers"],
        };
        Self { families: names.map(family_named), ..Self::default() }
    }

    fn numbers(&self) -> [i64; 11] {
        let Physics { gravity: [x, y, z], lead, step } = self.physics;
        let [a, b, c, d] = self.families.map(i64::from);
        let (damping, numbers) = (self.angular_damping.into(), self.numbers.into());
        [x.into(), y.into(), z.into(), lead.into(), step.into(), damping, a, b, c, d, numbers]
    }

    pub fn write(&self, writer: &mut BitWriter) {
        self.numbers().into_iter().for_each(|number| writer.put_signed(number, 2));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, PacketError> {
        let mut numbers = [0; _];
        for number in &mut numbers {
            *number = reader.take_signed(2)?;
        }
        Self::from_numbers(numbers).ok_or_else(|| reader.malformed("a parameter is out of range"))
    }

    fn from_numbers([x, y, z, lead, step, damping, a, b, c, d, numbers]: [i64; 11]) -> Option<Self> {
        fn narrow<T: TryFrom<i64>>(number: i64) -> Option<T> {
            number.try_into().ok()
        }
        let family = |number| narrow::<u8>(number).filter(|&family| usize::from(family) < FAMILIES);
        Some(Self {
            physics: Physics {
                gravity: [narrow(x)?, narrow(y)?, narrow(z)?],
                lead: narrow(lead)?,
                step: narrow(step)?,
            },
            angular_damping: narrow(damping)?,
            families: [family(a)?, family(b)?, family(c)?, family(d)?],
            numbers: narrow(numbers).filter(|&numbers| numbers <= Self::MAX_NUMBERS)?,
        })
    }
}
