//! The bitmap of an ack: as a list of its gaps, or as it is if that is shorter.

use crate::delivery::Ack;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;

const LENGTH_ORDER: u32 = 2;
const GAP_ORDER: u32 = 3;

/// The distance of each packet that is missing from the one before it.
fn gaps(bitmap: &[u8]) -> impl Iterator<Item = u64> {
    let missing = (0..8 * bitmap.len()).filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 == 0);
    missing.scan(0, |next, bit| Some((bit - std::mem::replace(next, bit + 1)) as u64))
}

/// It takes at most four bytes more than the bitmap.
pub(super) fn write_bitmap(writer: &mut BitWriter, bitmap: &[u8]) {
    let gap_bits = |gap: u64| 2 + 2 * (gap + (1 << GAP_ORDER)).ilog2() - GAP_ORDER;
    let is_listed = gaps(bitmap).map(gap_bits).sum::<u32>() < 8 * bitmap.len() as u32;
    writer.put_flag(is_listed);
    if !is_listed {
        return writer.put_bytes(bitmap);
    }
    writer.put_number(bitmap.len() as u64 - 1, LENGTH_ORDER);
    for gap in gaps(bitmap) {
        writer.put_flag(true);
        writer.put_number(gap, GAP_ORDER);
    }
    writer.put_flag(false);
}

pub(super) fn read_bitmap(reader: &mut BitReader) -> Result<Vec<u8>, PacketError> {
    let (what, limit, mut bitmap) = ("bytes of acknowledgements", Ack::MAX_BYTES, Vec::new());
    if !reader.take_flag() {
        reader.take_bytes(&mut bitmap, what, limit)?;
        return Ok(bitmap);
    }
    let length = reader.take_number(LENGTH_ORDER)? + 1;
    if length > limit as u64 {
        return Err(PacketError::Limit { what, limit });
    }
    bitmap.resize(length as usize, u8::MAX);
    let mut next = 0;
    while reader.take_flag() {
        let bit = next + reader.take_number(GAP_ORDER)?;
        if bit >= 8 * length {
            return Err(reader.malformed("an acknowledgement has a gap beyond its end"));
        }
        bitmap[bit as usize / 8] &= !(1 << (bit % 8));
        next = bit + 1;
    }
    Ok(bitmap)
}
