//! The codes for whole numbers that fields are made of.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;

/// A quotient from this up is written as an exponential code, so that a jump does not take thousands of bits.
const ESCAPE: u32 = 4;

/// Appends a Rice code, which suits numbers of about `order` bits.
#[inline]
pub(super) fn put_rice(writer: &mut BitWriter, number: u64, order: u32) {
    let quotient = number >> order;
    if quotient < ESCAPE.into() {
        let remainder = number - (quotient << order);
        writer.put((remainder << 1 | 1) << quotient, quotient as u32 + 1 + order);
    } else {
        writer.put(0, ESCAPE);
        writer.put_number(number - (u64::from(ESCAPE) << order), order + 1);
    }
}

#[inline]
pub(super) fn take_rice(reader: &mut BitReader, order: u32) -> Result<u64, PacketError> {
    let quotient = reader.peek().trailing_zeros();
    if quotient < ESCAPE {
        reader.skip(quotient + 1);
        return Ok(u64::from(quotient) << order | reader.take(order));
    }
    reader.skip(ESCAPE);
    Ok(reader.take_number(order + 1)? + (u64::from(ESCAPE) << order))
}

/// About twice the bits that a number of this length takes as a Rice code.
pub(super) fn rice_half_bits(length: u32, order: u32) -> u32 {
    match length.saturating_sub(order) {
        excess @ 0..=1 => 2 * (order + 1 + excess),
        2 => 2 * order + 7,
        excess => 2 * (order + 2 * excess + 1),
    }
}

/// Appends a number below `count` in as few bits as tell them all apart, the lower ones in one bit less.
#[inline]
pub(super) fn put_choice(writer: &mut BitWriter, number: u32, count: u32) {
    debug_assert!(number < count);
    let width = count.ilog2();
    let short = (2 << width) - count;
    if number < short {
        writer.put(number.into(), width);
    } else {
        writer.put(((number + short) / 2).into(), width);
        writer.put(((number + short) % 2).into(), 1);
    }
}

/// The result is below `count`, whatever the bits are.
#[inline]
pub(super) fn take_choice(reader: &mut BitReader, count: u32) -> u32 {
    let width = count.ilog2();
    let (short, first) = ((2 << width) - count, reader.take(width) as u32);
    if first < short { first } else { 2 * first + reader.take(1) as u32 - short }
}

/// Numbers 0, −1, 1, −2 and so on from zero up.
#[inline]
pub(super) fn fold(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

#[inline]
pub(super) fn unfold(folded: u64) -> i64 {
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}
