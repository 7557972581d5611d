//! What is coded one entity at a time: full states, and how a mover's velocity divides into its parts.

use super::Meter;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::format::quantise::{Flags, Kind, Quantised, Triple};
use crate::format::v1::entropy::{Codes, Context, NO_MARK, read_lone, write_lone};
use crate::format::v1::model::Model;

/// The role of a mover's part among lone vectors, after those of a full state.
const PART: u32 = 5;
const PART_SYMBOLS: u8 = 24;

/// A full state is coded against the one before it in the packet, as neighbours are often alike.
pub(super) struct FullStates {
    pub last: Quantised,
    marks: [u8; 5],
}

impl Default for FullStates {
    fn default() -> Self {
        Self { last: Quantised::default(), marks: [NO_MARK; 5] }
    }
}

/// The vectors that a state with these flags has on the wire, each with its role.
fn vectors<'a>(
    model: &Model,
    state: &'a mut Quantised,
) -> impl Iterator<Item = (usize, &'a mut Triple)> + use<'a> {
    let (linear, mover, moves) =
        (model.sends_linear(), state.flags.is_mover(), state.flags.kind() != Kind::Empty);
    let sent = [true, true, linear, if mover { linear } else { model.sends_angular() }, mover && linear];
    let all =
        [&mut state.position, &mut state.rotation, &mut state.linear, &mut state.angular, &mut state.air];
    all.into_iter().enumerate().filter(move |&(role, _)| moves && sent[role])
}

impl FullStates {
    /// The last state's vectors, whether or not they were sent.
    fn before(&self) -> [Triple; 5] {
        [self.last.position, self.last.rotation, self.last.linear, self.last.angular, self.last.air]
    }

    pub fn write(&mut self, writer: &mut BitWriter, codes: &Codes, model: &Model, state: &Quantised) {
        let before = self.before();
        self.last = *state;
        for (role, vector) in vectors(model, &mut self.last) {
            self.marks[role] =
                write_lone(writer, codes, role as u32, self.marks[role], *vector - before[role]);
        }
    }

    pub fn read(
        &mut self,
        reader: &mut BitReader,
        codes: &Codes,
        model: &Model,
        flags: Flags,
        meter: &mut impl Meter,
    ) -> Result<Quantised, PacketError> {
        let before = self.before();
        self.last = Quantised { flags, ..Quantised::default() };
        for (role, vector) in vectors(model, &mut self.last) {
            let change;
            (change, self.marks[role]) = read_lone(reader, codes, role as u32, self.marks[role], meter)?;
            *vector = before[role] + change;
        }
        meter.spent("full states", reader.position());
        Ok(self.last)
    }
}

/// A mover's fall and air velocities, which are usually zero, unchanged, or parts of its real velocity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Parts {
    pub symbol: u8,
    /// What each is unless it follows from the real velocity.
    fall: Triple,
    air: Triple,
}

/// A mover has no angular velocity, and keeps the symbol of its parts in the place of that mark.
fn parts_context(before: u8) -> Context {
    Context::parts(if before < PART_SYMBOLS { before.into() } else { 0 })
}

fn usual_falls(Triple([x, y, z]): Triple, before: Triple) -> [Triple; 5] {
    [Triple::ZERO, Triple([x, 0, 0]), Triple([0, y, 0]), Triple([0, 0, z]), before]
}

fn usual_airs(state: &Quantised, before: Triple) -> [Triple; 3] {
    [Triple::ZERO, state.linear - state.angular, before]
}

impl Parts {
    /// Returns the symbol.
    pub fn write(
        writer: &mut BitWriter,
        codes: &Codes,
        before: u8,
        from: &Quantised,
        state: &Quantised,
    ) -> u8 {
        let fall = usual_falls(state.linear, from.angular).iter().position(|&usual| usual == state.angular);
        let air = usual_airs(state, from.air).iter().position(|&usual| usual == state.air);
        let symbol = (fall.unwrap_or(5) * 4 + air.unwrap_or(3)) as u8;
        codes.write(writer, parts_context(before), symbol.into());
        for (usual, change) in [(fall, state.angular - from.angular), (air, state.air - from.air)] {
            if usual.is_none() {
                write_lone(writer, codes, PART, NO_MARK, change);
            }
        }
        symbol
    }

    pub fn read(
        reader: &mut BitReader,
        codes: &Codes,
        before: u8,
        from: &Quantised,
        meter: &mut impl Meter,
    ) -> Result<Self, PacketError> {
        let symbol = codes.read(reader, parts_context(before), meter).symbol() as u8;
        let mut part = |is_sent: bool, before: Triple| match is_sent {
            true => read_lone(reader, codes, PART, NO_MARK, meter).map(|(change, _)| before + change),
            false => Ok(before),
        };
        let parts = Self {
            symbol,
            fall: part(symbol / 4 == 5, from.angular)?,
            air: part(symbol % 4 == 3, from.air)?,
        };
        meter.spent("mover velocities", reader.position());
        Ok(parts)
    }

    /// Completes a state whose real velocity is known.
    pub fn fill(&self, state: &mut Quantised) {
        state.angular = usual_falls(state.linear, self.fall)[usize::from(self.symbol / 4).min(4)];
        state.air = usual_airs(state, self.air)[usize::from(self.symbol % 4).min(2)];
    }
}
