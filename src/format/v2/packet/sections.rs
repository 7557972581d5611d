//! Room for what travels with states: each section has a kind and a length, so an unknown one can be passed over.

use crate::format::bits::BitReader;
use crate::format::packet_error::PacketError;

pub(crate) fn skip_sections(reader: &mut BitReader) -> Result<(), PacketError> {
    loop {
        let (_kind, bits) = (reader.take_number(2)?, reader.take_number(6)?);
        reader.skip(bits.min(1 << 20) as u32);
        reader.check()?;
        if !reader.take_flag() {
            return Ok(());
        }
    }
}
