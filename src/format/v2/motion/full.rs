//! States without a baseline. Each is coded against the one before it in its packet, as neighbours are often alike.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::{Flags, Kind, Quantised, Quantiser, Triple};

const FLAG_BITS: u32 = Flags::SWITCH_BITS + 2;

#[derive(Debug, Default)]
pub(crate) struct FullStates {
    last: Quantised,
    /// How each vector last differed from the one before, as in a row of crates.
    strides: [Triple; 5],
    /// The bits that each axis last took.
    widths: [[u32; 3]; 5],
}

fn vectors(state: &mut Quantised) -> [&mut Triple; 5] {
    [&mut state.position, &mut state.rotation, &mut state.linear, &mut state.angular, &mut state.air]
}

/// Which of the [`vectors`] a state with these flags sends.
fn sent(quantiser: &Quantiser, flags: Flags) -> impl Iterator<Item = usize> + use<> {
    let (linear, is_mover) = (quantiser.linear.is_sent(), flags.is_mover());
    let is_sent =
        [true, true, linear, if is_mover { linear } else { quantiser.angular.is_sent() }, is_mover && linear];
    (0..5).filter(move |&vector| is_sent[vector] && flags.kind() != Kind::Empty)
}

impl FullStates {
    /// A position is near the last. Any other vector that is not the same is more likely near zero.
    fn origin(vector: usize, before: Triple) -> Triple {
        if vector == 0 { before } else { Triple::ZERO }
    }

    pub fn write(&mut self, writer: &mut BitWriter, quantiser: &Quantiser, state: &Quantised) {
        let mut before = std::mem::replace(&mut self.last, *state);
        writer.put_flag(state.flags == before.flags);
        if state.flags != before.flags {
            writer.put(state.flags.0.into(), FLAG_BITS);
        }
        for vector in sent(quantiser, state.flags) {
            let offset =
                *vectors(&mut self.last)[vector] - Self::origin(vector, *vectors(&mut before)[vector]);
            let is_repeat = std::mem::replace(&mut self.strides[vector], offset) == offset;
            writer.put_flag(is_repeat);
            for (axis, last_width) in
                offset.0.into_iter().zip(&mut self.widths[vector]).filter(|_| !is_repeat)
            {
                let folded = u64::from((axis << 1 ^ axis >> 31) as u32) + 1;
                let width = folded.ilog2();
                writer.put_signed(i64::from(width) - i64::from(std::mem::replace(last_width, width)), 1);
                writer.put(folded - (1 << width), width);
            }
        }
    }

    pub fn read(&mut self, reader: &mut BitReader, quantiser: &Quantiser) -> Result<Quantised, PacketError> {
        let flags = if reader.take_flag() { self.last.flags } else { Flags(reader.take(FLAG_BITS) as u32) };
        if flags.kind() == Kind::Empty && flags != Flags::EMPTY {
            return Err(reader.malformed("a state is of no known kind"));
        }
        let mut before = std::mem::replace(&mut self.last, Quantised { flags, ..Quantised::default() });
        for vector in sent(quantiser, flags) {
            if !reader.take_flag() {
                for (axis, last_width) in self.strides[vector].0.iter_mut().zip(&mut self.widths[vector]) {
                    let width = u32::try_from(reader.take_signed(1)? + i64::from(*last_width)).ok();
                    *last_width = width
                        .filter(|&width| width <= 32)
                        .ok_or_else(|| reader.malformed("a number is too long"))?;
                    let folded = ((1 << *last_width | reader.take(*last_width)) - 1) as u32;
                    *axis = (folded >> 1) as i32 ^ -((folded & 1) as i32);
                }
            }
            *vectors(&mut self.last)[vector] =
                Self::origin(vector, *vectors(&mut before)[vector]) + self.strides[vector];
        }
        Ok(self.last)
    }
}
