//! Large payloads: the section that carries their fragments, and how an update refers to a whole one.

use crate::delivery::{Fragment, IncomingTransfers, Parcel, SlotSet};
use crate::format::binary::Change;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::TransferId;
use crate::state::limits::MAX_PAYLOAD_BYTES;
use crate::world::{Apart, Separable};

const SLOT_BITS: u32 = TransferId::SLOTS.ilog2();
/// For how many bits the set of slots has, from none to all.
const WIDTH_BITS: u32 = SLOT_BITS + 1;
/// For a payload's length less one, and for an offset. No payload over the limit can be declared.
const LENGTH_BITS: u32 = 14;
const _: () = assert!(1 << LENGTH_BITS == MAX_PAYLOAD_BYTES);

fn write_id(writer: &mut BitWriter, id: TransferId) {
    writer.put(id.slot.into(), SLOT_BITS);
    writer.put_number(id.number, 6);
}

fn read_id(reader: &mut BitReader) -> Result<TransferId, PacketError> {
    Ok(TransferId { slot: reader.take(SLOT_BITS) as u8, number: reader.take_number(6)? })
}

/// Writes all but the fragment's bytes, which take the rest of the section.
fn write_head(writer: &mut BitWriter, parcel: &Parcel) {
    let width = u64::BITS - parcel.slots.0.leading_zeros();
    writer.put(width.into(), WIDTH_BITS);
    writer.put_wide(parcel.slots.0, width);
    if let Some(fragment) = &parcel.fragment {
        write_id(writer, fragment.id);
        writer.put_flag(fragment.is_json);
        writer.put(fragment.length as u64 - 1, LENGTH_BITS);
        writer.put(fragment.offset as u64, LENGTH_BITS);
    }
}

/// What a parcel takes besides its fragment's bytes.
pub(super) fn head_bits(parcel: &Parcel) -> usize {
    let mut buffer = [0; 48];
    let mut writer = BitWriter::new(&mut buffer);
    write_head(&mut writer, parcel);
    writer.bits()
}

pub(super) fn parcel_bits(parcel: &Parcel) -> usize {
    head_bits(parcel) + parcel.fragment.as_ref().map_or(0, |fragment| 8 * fragment.bytes.len())
}

pub(super) fn write_parcel(writer: &mut BitWriter, parcel: &Parcel) {
    write_head(writer, parcel);
    parcel.fragment.iter().flat_map(|fragment| &fragment.bytes).for_each(|&byte| writer.put(byte.into(), 8));
}

/// Reads a section that ends at the bit `end`, within the packet.
pub(super) fn read_parcel(
    reader: &mut BitReader,
    end: usize,
    transfers: &IncomingTransfers,
) -> Result<Parcel, PacketError> {
    let width = reader.take(WIDTH_BITS) as u32;
    if width > u64::BITS {
        return Err(PacketError::Limit { what: "payloads in fragments at once", limit: TransferId::SLOTS });
    }
    let slots = SlotSet(reader.take_wide(width));
    if reader.position() == end {
        return Ok(Parcel { slots, fragment: None });
    }
    let (id, is_json) = (read_id(reader)?, reader.take_flag());
    let (length, offset) = (reader.take(LENGTH_BITS) as usize + 1, reader.take(LENGTH_BITS) as usize);
    let bits = end.checked_sub(reader.position()).filter(|&bits| bits > 0 && bits.is_multiple_of(8));
    let count = bits.ok_or(PacketError::Malformed("a fragment does not fill its section"))? / 8;
    if offset + count > length {
        return Err(PacketError::Malformed("a fragment reaches past the end of its payload"));
    }
    if !slots.contains(id.slot) {
        return Err(PacketError::Malformed("a fragment is for a slot that is not in use"));
    }
    let bytes = (0..count).map(|_| reader.take(8) as u8).collect();
    let fragment = Fragment { id, is_json, length, offset, bytes };
    if transfers.contradicts(&fragment) {
        return Err(PacketError::Malformed("two fragments disagree on their payload's kind or length"));
    }
    Ok(Parcel { slots, fragment: Some(fragment) })
}

pub(super) fn write_references(writer: &mut BitWriter, apart: &Apart) {
    for reference in apart.references {
        writer.put_flag(reference.is_some());
        reference.into_iter().for_each(|id| write_id(writer, id));
    }
}

/// Adds the payloads that an update refers to to its other attributes.
pub(super) fn read_references(
    reader: &mut BitReader,
    change: &mut Change,
    transfers: &IncomingTransfers,
) -> Result<(), PacketError> {
    for attribute in Separable::ALL {
        if reader.take_flag() {
            let id = read_id(reader)?;
            reader.check()?;
            if change.fields.contains(attribute.field()) {
                return Err(PacketError::Malformed("an update both has a payload and refers to it"));
            }
            change.add(attribute, transfers.payload(id).ok_or(PacketError::MissingPayload)??);
        }
    }
    Ok(())
}
