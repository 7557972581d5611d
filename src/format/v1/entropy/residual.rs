//! Codes a residual vector as two symbols and raw bits.
//!
//! The *size* is the bit length of the largest axis. The *shape* puts each axis in a class relative to
//! that. Coding the three axes jointly keeps a prefix code close to the entropy, where one code per axis
//! would waste most of a bit on each axis that is nearly always zero.
//!
//! A *mark* is what a coded vector tells about later ones: its level, which is its size up to 11, above
//! three bits for the axes that were small.

use super::shape::{SHAPES, TOP_LEVEL, classes};
use super::{Codes, Context, SymbolLog};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::Triple;

/// The size of a vector whose low bits follow separately. Its high part has the size just below.
pub(crate) const WIDE: i32 = 15;
/// Stands in where no vector came before.
pub(crate) const NO_MARK: u8 = (TOP_LEVEL as u8) << 3 | 7;

/// A vector of at most 14 bits an axis, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    pub size: i32,
    pub shape: i32,
    pub small_axes: i32,
    /// The raw bits of x and y, and of z, each with its count.
    pub xy: (i32, i32),
    pub z: (i32, i32),
}

/// The bit length of a magnitude below 2^24, and at least 24 for a larger one.
#[inline(always)]
pub(crate) fn bit_length(axis: i32) -> i32 {
    // A float's exponent, which vectorises where counting zeros does not. The half makes it zero for zero.
    (((axis as f32).abs() + 0.5).to_bits() >> 23) as i32 - 126
}

/// Classes 0 to 2 are that many bits shorter than the size. Below those, 3 has at least two bits, 4 has one
/// and 5 none.
#[inline(always)]
fn class(size: i32, length: i32) -> i32 {
    let short = if length > 1 { 3 } else { 4 };
    let class = if size - length > 2 { short } else { size - length };
    if length == 0 { 5 } else { class }
}

impl Split {
    /// Has no branches, for use in vectorised loops. A size of [`WIDE`] or more makes the rest meaningless.
    #[inline(always)]
    pub fn new(residual: Triple) -> Self {
        let lengths = residual.map(bit_length).0;
        let size = lengths[0].max(lengths[1]).max(lengths[2]);
        let classes = Triple(lengths).map(|length| class(size, length)).0;
        let widths = Triple::from_fn(|axis| if classes[axis] == 3 { size - 2 } else { lengths[axis] } & 15).0;
        // The sign goes below the magnitude, whose top bit the class implies unless it is 3.
        let folded = residual.map(|axis| axis.wrapping_abs() << 1 | (axis as u32 >> 31) as i32).0;
        let raw = Triple::from_fn(|axis| folded[axis] & !(-1 << widths[axis])).0;
        let [x, y, z] = classes;
        let shape = if y == 0 { 35 + x + 5 * z } else { 60 + x + 5 * y };
        Self {
            size,
            shape: if x == 0 { y + 6 * z } else { shape },
            small_axes: i32::from(x > 2) | i32::from(y > 2) << 1 | i32::from(z > 2) << 2,
            xy: (raw[0] | raw[1] << widths[0], widths[0] + widths[1]),
            z: (raw[2], widths[2]),
        }
    }

    #[inline(always)]
    pub fn mark(&self) -> i32 {
        self.size.min(TOP_LEVEL) << 3 | self.small_axes
    }
}

/// The raw bits of a size and shape. Each axis has a byte: its width, and 16 if a top bit is implied. The
/// top byte is the sum of the widths, and bit 21 is set for a wide vector.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout(pub u32);

const WIDE_BIT: u32 = 1 << 21;

static LAYOUTS: [u32; 16 * 128] = {
    let (mut layouts, mut at) = ([0; 16 * 128], 128);
    while at < 16 * 128 {
        let size = if at / 128 == WIDE as usize { WIDE as usize - 1 } else { at / 128 };
        let (classes, mut axis) = (classes(at % 128 % SHAPES), 0);
        while axis < 3 {
            let (width, implied) = match classes[axis] {
                shorter @ 0..=2 => (size.saturating_sub(shorter), size > shorter),
                3 => (size.saturating_sub(2), false),
                class => (5 - class, class == 4),
            };
            layouts[at] += ((width | (implied as usize) << 4) << (8 * axis) | width << 24) as u32;
            axis += 1;
        }
        layouts[at] |= if at / 128 == WIDE as usize { WIDE_BIT } else { 0 };
        at += 1;
    }
    layouts
};

impl Layout {
    #[inline(always)]
    pub fn new(size: u32, shape: u32) -> Self {
        Self(LAYOUTS[(size * 128 + shape) as usize % LAYOUTS.len()])
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0 >> 24
    }

    #[inline(always)]
    pub fn is_wide(self) -> bool {
        self.0 & WIDE_BIT != 0
    }

    /// The vector that these bits start with, given as the first 32 and the 32 after the first 16. Has no
    /// branches.
    #[inline(always)]
    pub fn join(self, low: u32, high: u32) -> Triple {
        let (x_width, y_width) = (self.0 & 15, self.0 >> 8 & 15);
        let z_at = x_width + y_width;
        let raw = [low, low >> x_width, if z_at < 16 { low >> z_at } else { high >> (z_at & 15) }];
        Triple::from_fn(
            #[inline(always)]
            |axis| {
                let (width, implied) = (self.0 >> (8 * axis) & 15, self.0 >> (8 * axis + 4) & 1);
                let folded = (raw[axis] & !(u32::MAX << width) | implied << width) as i32;
                ((folded >> 1) ^ -(folded & 1)) + (folded & 1)
            },
        )
    }
}

/// The low bits of a vector that is too wide for a size of its own.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overflow {
    shift: u32,
    low: Triple,
}

impl Overflow {
    /// Returns the high part, which has a size of 14, and the rest; or nothing if the vector is not wide.
    pub fn split(residual: Triple) -> Option<(Triple, Self)> {
        let length = residual.0.iter().fold(0, |all, axis| all | axis.unsigned_abs()).checked_ilog2()? + 1;
        let shift = length.checked_sub(WIDE as u32)? + 1;
        let high = residual.map(|axis| axis / (1 << shift));
        Some((high, Self { shift, low: residual - high.map(|axis| axis << shift) }))
    }

    pub fn join(&self, high: Triple) -> Triple {
        high.map(|axis| axis << self.shift) + self.low
    }

    pub fn write(&self, writer: &mut BitWriter) {
        writer.put_number((self.shift - 1).into(), 0);
        self.low.0.into_iter().for_each(|axis| writer.put(axis as u64 % (2 << self.shift), self.shift + 1));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, PacketError> {
        let shift = match reader.take_number(0)? {
            less @ ..18 => less as u32 + 1,
            _ => return Err(reader.malformed("a residual is wider than 32 bits")),
        };
        let low = [(); 3].map(|()| (reader.take(shift + 1) as i32) << (31 - shift) >> (31 - shift));
        Ok(Self { shift, low: Triple(low) })
    }
}

/// Writes one vector by itself, outside a batch. `before` is the mark of the last vector in this `role`.
pub(crate) fn write_lone(
    writer: &mut BitWriter,
    codes: &Codes,
    role: u32,
    before: u8,
    residual: Triple,
) -> u8 {
    let wide = Overflow::split(residual);
    let split = Split::new(wide.map_or(residual, |(high, _)| high));
    let size = if wide.is_some() { WIDE } else { split.size } as u32;
    codes.write(writer, Context::size(Context::LONE, role, before.into()), size);
    codes.write(writer, Context::shape(Context::LONE, size, u32::from(before) & 7), split.shape as u32);
    writer.put(split.xy.0 as u64, split.xy.1 as u32);
    writer.put(split.z.0 as u64, split.z.1 as u32);
    wide.iter().for_each(|(_, overflow)| overflow.write(writer));
    split.mark() as u8
}

pub(crate) fn read_lone(
    reader: &mut BitReader,
    codes: &Codes,
    role: u32,
    before: u8,
    log: &mut impl SymbolLog,
) -> Result<(Triple, u8), PacketError> {
    let size = codes.read(reader, Context::size(Context::LONE, role, before.into()), log).symbol();
    let shape = codes.read(reader, Context::shape(Context::LONE, size, u32::from(before) & 7), log);
    let (layout, bits) = (Layout::new(size, shape.symbol()), reader.peek());
    reader.skip(layout.bits());
    let mut residual = layout.join(bits as u32, (bits >> 16) as u32);
    if size == WIDE as u32 {
        residual = Overflow::read(reader)?.join(residual);
    }
    Ok((residual, shape.mark(size) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mix_of_lengths_comes_back() {
        let edges = (0..31).flat_map(|bits| [1 << bits, (1 << bits) - 1, -(1 << bits), 1 - (1 << bits)]);
        let values: Vec<i32> = edges.chain([i32::MIN, i32::MAX]).collect();
        for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
            for z in [0, -1, 3, 700, -16_383] {
                let mut buffer = [0; 64];
                let mut writer = BitWriter::new(&mut buffer);
                let mark = write_lone(&mut writer, Codes::get(), 0, NO_MARK, Triple([x, y, z]));
                let mut padded = Vec::new();
                let mut reader = BitReader::new(writer.finish(), &mut padded);
                let read = read_lone(&mut reader, Codes::get(), 0, NO_MARK, &mut ());
                assert_eq!(read, Ok((Triple([x, y, z]), mark)));
                assert_eq!(reader.finish(), Ok(()));
            }
        }
    }
}
