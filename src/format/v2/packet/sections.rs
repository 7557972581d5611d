//! Room for what travels with states: each section has a kind and a length, so an unknown one can be passed over.

use super::parcels::{head_bits, parcel_bits, read_parcel, write_parcel};
use crate::delivery::{IncomingTransfers, Parcel};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;

/// The kinds of section.
const PARCEL: u64 = 0;

const KIND_ORDER: u32 = 2;
const LENGTH_ORDER: u32 = 6;
/// The most that a section's kind and length take, with the bits that say that it is there and is the last.
const FRAME_BITS: usize = 40;

/// The most that a parcel adds to a packet besides its fragment's bytes.
pub(crate) fn parcel_overhead(parcel: &Parcel) -> usize {
    (FRAME_BITS + head_bits(parcel)).div_ceil(8)
}

#[inline(never)]
pub(crate) fn write_sections(writer: &mut BitWriter, parcel: &Parcel) {
    writer.put_number(PARCEL, KIND_ORDER);
    writer.put_number(parcel_bits(parcel) as u64, LENGTH_ORDER);
    write_parcel(writer, parcel);
    writer.put_flag(false);
}

pub(crate) fn read_sections(
    reader: &mut BitReader,
    transfers: &IncomingTransfers,
) -> Result<Option<Parcel>, PacketError> {
    let mut parcel = None;
    loop {
        let (kind, bits) = (reader.take_number(KIND_ORDER)?, reader.take_number(LENGTH_ORDER)?);
        let mut section = reader.clone();
        reader.skip(bits.min(1 << 20) as u32);
        reader.check()?;
        if kind == PARCEL
            && parcel.replace(read_parcel(&mut section, reader.position(), transfers)?).is_some()
        {
            return Err(PacketError::Malformed("it has two sections of fragments"));
        }
        if !reader.take_flag() {
            return Ok(parcel);
        }
    }
}
