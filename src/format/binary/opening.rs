//! The parts of a header that every version writes alike.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::WireTime;
use crate::state::{Profile, VelocityPrecision};

pub(crate) const MAX_SEQUENCE: u64 = 1 << 53;

#[inline]
pub(crate) fn read_time(reader: &mut BitReader, from: WireTime, order: u32) -> Result<WireTime, PacketError> {
    from.offset(reader.take_signed(order)?).ok_or_else(|| reader.malformed("a time is out of range"))
}

pub(crate) fn write_profile(writer: &mut BitWriter, profile: &Profile) {
    writer.put_wide(profile.position().to_bits(), 64);
    writer.put_wide(profile.rotation().to_bits(), 64);
    for precision in [profile.linear_velocity(), profile.angular_velocity()] {
        match precision {
            VelocityPrecision::Omitted => writer.put(0, 8),
            VelocityPrecision::Half => writer.put(1, 8),
            VelocityPrecision::Step(step) => {
                writer.put(2, 8);
                writer.put_wide(step.to_bits(), 64);
            }
        }
    }
}

/// Refuses any profile but `ours`.
pub(crate) fn read_profile(reader: &mut BitReader, ours: &Profile) -> Result<(), PacketError> {
    let [position, rotation] = [(); 2].map(|()| f64::from_bits(reader.take_wide(64)));
    let mut precision = || match reader.take(8) {
        0 => Ok(VelocityPrecision::Omitted),
        1 => Ok(VelocityPrecision::Half),
        2 => Ok(VelocityPrecision::Step(f64::from_bits(reader.take_wide(64)))),
        _ => Err(reader.malformed("its profile has an unknown kind of velocity")),
    };
    let profile = Profile::new(position, rotation, precision()?, precision()?);
    reader.check()?;
    let theirs = profile.map_err(|_| PacketError::Malformed("its profile has a step out of range"))?;
    if theirs != *ours {
        return Err(PacketError::Profile { theirs: Box::new(theirs), ours: Box::new(*ours) });
    }
    Ok(())
}
