//! Codes a residual vector as two symbols and raw bits.
//!
//! The *size* is the bit length of the largest axis. The *shape* puts each axis in a class relative to
//! that. Coding the three axes jointly keeps a prefix code close to the entropy, where one code per axis
//! would waste most of a bit on each axis that is nearly always zero.

use wide::{f32x4, i32x4};

use super::{BitReader, BitWriter, Codes, Context, SymbolLog};
use crate::binary::PacketError;

const ESCAPE: u8 = 15;
const SHAPES: usize = 91;

/// Which quantity a residual belongs to. Each has its own codes.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Linear,
    Angular,
    Position,
    Rotation,
    MoverLinear,
    MoverPosition,
    TrendPosition,
    TrendRotation,
    MoverRotation,
    Other,
}

impl Slot {
    pub const COUNT: usize = 10;
}

/// What a coded vector tells about later ones: a level for its size, and which axes were small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark(pub u8);

impl Mark {
    pub const ZERO: Self = Self::new(0, 7);
    /// Stands in where no vector came before.
    pub const NONE: Self = Self::new(11, 7);

    const fn new(level: u8, small_axes: u8) -> Self {
        Self(level << 3 | small_axes)
    }

    #[inline(always)]
    pub fn level(self) -> u8 {
        self.0 >> 3
    }

    #[inline(always)]
    pub fn small_axes(self) -> u8 {
        self.0 & 7
    }
}

/// The raw bits of a size and shape: each axis has `width` bits, its sign and then its magnitude less `base`.
#[derive(Clone, Copy)]
struct Layout {
    base: [u16; 3],
    width: [u8; 3],
    mark: Mark,
}

const LEVELS: [u8; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 9, 10, 10, 10];
const SHAPE_ROWS: [u8; 16] = [0, 0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3];

/// Classes 0 to 2 are that many bits shorter than the size. Below those, 3 has at least two bits and 4 one.
const fn class(size: usize, length: usize) -> usize {
    match length {
        0 => 5,
        _ if size - length <= 2 => size - length,
        1 => 4,
        _ => 3,
    }
}

const fn classes_of(triple: usize) -> [usize; 3] {
    [triple % 6, triple / 6 % 6, triple / 36]
}

/// Numbers the triples of classes that have an axis of class 0.
const SHAPE_OF_TRIPLE: [Option<u8>; 216] = {
    let (mut shapes, mut triple, mut shape) = ([None; 216], 0, 0);
    while triple < 216 {
        let [x, y, z] = classes_of(triple);
        if x * y * z == 0 {
            shapes[triple] = Some(shape);
            shape += 1;
        }
        triple += 1;
    }
    shapes
};

/// The shape of three bit lengths, packed four bits each.
static SHAPE_OF_LENGTHS: [u8; 4096] = {
    let (mut shapes, mut packed) = ([0; 4096], 1);
    while packed < 4096 {
        let [x, y, z] = [packed & 15, packed >> 4 & 15, packed >> 8];
        let size = if x > y { x } else { y };
        let size = if z > size { z } else { size };
        shapes[packed] = SHAPE_OF_TRIPLE[class(size, x) + 6 * class(size, y) + 36 * class(size, z)].unwrap();
        packed += 1;
    }
    shapes
};

static LAYOUTS: [[Layout; SHAPES]; 16] = {
    let mut layouts = [[Layout { base: [0; 3], width: [0; 3], mark: Mark::ZERO }; SHAPES]; 16];
    let mut at = 216;
    while at < 15 * 216 {
        if let Some(shape) = SHAPE_OF_TRIPLE[at % 216] {
            layouts[at / 216][shape as usize] = layout(at / 216, classes_of(at % 216));
        }
        at += 1;
    }
    layouts
};

const fn layout(size: usize, classes: [usize; 3]) -> Layout {
    let (mut base, mut width, mut small_axes, mut axis) = ([0; 3], [0; 3], 0, 0);
    while axis < 3 {
        (base[axis], width[axis]) = match classes[axis] {
            shorter @ 0..=2 if shorter < size => (1 << (size - shorter - 1), (size - shorter) as u8),
            3 if size > 5 => (2, size as u8 - 2),
            3 => (2, 2),
            4 => (1, 1),
            _ => (0, 0),
        };
        small_axes |= ((classes[axis] > 2) as u8) << axis;
        axis += 1;
    }
    Layout { base, width, mark: Mark::new(LEVELS[size], small_axes) }
}

/// A residual with all that writing it needs.
#[derive(Clone, Copy)]
pub(crate) struct Measured {
    residual: i32x4,
    /// Each magnitude above its sign.
    folded: [i32; 4],
    lengths: [i32; 4],
}

impl Measured {
    /// The fourth lane is ignored.
    #[inline(always)]
    pub fn new(residual: i32x4) -> Self {
        let negative: i32x4 = residual >> 31;
        let magnitude = (residual ^ negative) - negative;
        // A float's exponent is the bit length, without the slow scalar instruction. The half makes it
        // zero for zero, and rounding only matters far above the escape.
        let float = f32x4::from_i32x4(residual).abs() + f32x4::splat(0.5);
        let lengths: i32x4 = (wide::bytemuck::cast::<_, i32x4>(float) >> 23) - i32x4::splat(126);
        Self { residual, folded: (magnitude + magnitude - negative).to_array(), lengths: lengths.to_array() }
    }

    #[inline(always)]
    pub fn size(&self) -> i32 {
        self.lengths[0].max(self.lengths[1]).max(self.lengths[2])
    }
}

/// The contexts of a vector: `cause` is a level just coded, `before` the same vector's mark in the
/// baseline, and `small_axes` the axes that are expected to be small.
#[inline(always)]
fn size_context(slot: Slot, cause: u8, before: Mark) -> Context {
    Context::size(slot as usize * 12 + usize::from(cause), before.level().into())
}

#[inline(always)]
fn shape_context(slot: Slot, size: u8, small_axes: u8) -> Context {
    Context::shape(slot as usize * 4 + usize::from(SHAPE_ROWS[usize::from(size & 15)]), small_axes.into())
}

#[inline(always)]
pub(crate) fn write_vector(
    writer: &mut BitWriter,
    codes: &Codes,
    (slot, cause, before, small_axes): (Slot, u8, Mark, u8),
    vector: &Measured,
) -> Mark {
    let size = vector.size();
    if size >= ESCAPE.into() {
        codes.write(writer, size_context(slot, cause, before), ESCAPE);
        return write_escaped(writer, codes, vector.residual, size);
    }
    let [x, y, z, _] = vector.lengths;
    let shape = SHAPE_OF_LENGTHS[(x | y << 4 | z << 8) as usize % 4096];
    let (size_word, size_bits) = codes.word(size_context(slot, cause, before), size as u8);
    let (shape_word, shape_bits) = codes.word(shape_context(slot, size as u8, small_axes), shape);
    let present = u32::from(size != 0).wrapping_neg();
    writer
        .put(size_word | (shape_word & u64::from(present)) << size_bits, size_bits + (shape_bits & present));

    let layout = &LAYOUTS[size as usize % 16][usize::from(shape)];
    let (mut raw, mut bits) = (0, 0);
    for axis in 0..3 {
        raw |= u64::from(vector.folded[axis] as u32 - 2 * u32::from(layout.base[axis])) << bits;
        bits += u32::from(layout.width[axis]);
    }
    writer.put(raw, bits);
    layout.mark
}

const ESCAPED: (Slot, u8, Mark, u8) = (Slot::Other, 1, Mark::NONE, 7);

/// Sends the low bits raw, and what is left as an ordinary vector.
#[cold]
fn write_escaped(writer: &mut BitWriter, codes: &Codes, residual: i32x4, size: i32) -> Mark {
    // One bit more than the excess, since shifting rounds a negative number away from zero.
    let shift = size as u32 - 13;
    writer.put_number((shift - 2).into(), 0);
    residual.to_array()[..3].iter().for_each(|&axis| writer.put(axis as u64 & ((1 << shift) - 1), shift));
    write_vector(writer, codes, ESCAPED, &Measured::new(residual >> shift))
}

#[inline(always)]
pub(crate) fn read_vector(
    reader: &mut BitReader,
    codes: &Codes,
    (slot, cause, before, small_axes): (Slot, u8, Mark, u8),
    log: &mut impl SymbolLog,
) -> Result<([i32; 3], Mark), PacketError> {
    let bits = reader.peek();
    let (size, size_bits) = codes.lookup(size_context(slot, cause, before), bits, log);
    reader.skip(size_bits);
    match size {
        0 => Ok(([0; 3], Mark::ZERO)),
        ESCAPE => read_escaped(reader, codes, log),
        _ => {
            Ok(read_axes(reader, codes, shape_context(slot, size, small_axes), size, bits >> size_bits, log))
        }
    }
}

#[inline(always)]
fn read_axes(
    reader: &mut BitReader,
    codes: &Codes,
    context: Context,
    size: u8,
    bits: u64,
    log: &mut impl SymbolLog,
) -> ([i32; 3], Mark) {
    let (shape, shape_bits) = codes.lookup(context, bits, log);
    reader.skip(shape_bits);
    let layout = &LAYOUTS[usize::from(size & 15)][usize::from(shape)];
    let (mut raw, mut axes) = (reader.peek(), [0; 3]);
    for (axis, value) in axes.iter_mut().enumerate() {
        let width = layout.width[axis];
        let folded = raw as i32 & ((1 << width) - 1);
        let sign = -(folded & 1);
        *value = (((folded >> 1) + i32::from(layout.base[axis])) ^ sign) - sign;
        raw >>= width;
        reader.skip(width.into());
    }
    (axes, layout.mark)
}

#[cold]
fn read_escaped(
    reader: &mut BitReader,
    codes: &Codes,
    log: &mut impl SymbolLog,
) -> Result<([i32; 3], Mark), PacketError> {
    let shift = reader.take_number(0)? + 2;
    if shift > 19 {
        return Err(reader.malformed("a residual is wider than 32 bits"));
    }
    let low = [(); 3].map(|()| reader.take(shift as u32) as i32);
    let (slot, cause, before, small_axes) = ESCAPED;
    let size = codes.read(reader, size_context(slot, cause, before), log);
    if size == 0 || size == ESCAPE {
        return Err(reader.malformed("an escaped residual has no proper size"));
    }
    let (high, mark) =
        read_axes(reader, codes, shape_context(slot, size, small_axes), size, reader.peek(), log);
    Ok(([0, 1, 2].map(|axis| high[axis] << shift | low[axis]), mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mix_of_lengths_comes_back() {
        let edges = (0..31).flat_map(|bits| [1 << bits, (1 << bits) - 1, -(1 << bits), 1 - (1 << bits)]);
        let values: Vec<i32> = edges.chain([i32::MIN, i32::MAX]).collect();
        let context = (Slot::Linear, 0, Mark::NONE, 0);
        for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
            for z in [0, -1, 3, 700] {
                let mut buffer = [0; 64];
                let mut writer = BitWriter::new(&mut buffer);
                let mark =
                    write_vector(&mut writer, Codes::get(), context, &Measured::new([x, y, z, 9].into()));
                let mut reader = BitReader::new(writer.finish());
                assert_eq!(read_vector(&mut reader, Codes::get(), context, &mut ()), Ok(([x, y, z], mark)));
                assert_eq!(reader.finish(), Ok(()));
            }
        }
    }
}
