//! Codes each state once for each age of baseline, when the first peer asks for it.

use super::source::Source;
use super::versions::MAX_AGE;
use crate::format::bits::BitWriter;
use crate::format::interface::PacketPlan;
use crate::format::quantise::WireTime;
use crate::format::v2::codes::Book;
use crate::format::v2::motion::{Baseline, LANES, MAX_UPDATE_BYTES, MotionWriter, Sample};
use crate::world::Views;

/// About what an update takes, to tell how many a packet may have space for.
const USUAL_BITS: usize = 48;
/// A piece is copied in words of seven bytes, which may reach this far past its end.
const SLACK: usize = 24;

/// The coded motion of one update.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Piece {
    /// Where it starts among the cache's bytes.
    start: u32,
    /// Zero if the state has to be sent in full.
    pub bits: u16,
    /// In the cache: one more than the age that its trend begins at, or zero if there is no piece yet.
    key: u8,
    /// In a packet: the update has nothing but this motion, from the packet's time and horizon.
    pub is_plain: bool,
}

#[derive(Debug, Default)]
pub(super) struct Cache {
    epoch: u64,
    /// By the baseline's age, and the entity's place in the round.
    pieces: [Vec<Piece>; MAX_AGE + 1],
    /// The pieces end to end, each from the start of a byte.
    bytes: Vec<u8>,
    length: usize,
    writer: MotionWriter,
}

/// Updates that are still to be coded.
struct Misses<'a> {
    count: usize,
    baselines: [Baseline<'a>; LANES],
    samples: [&'a Sample; LANES],
    owners: [Owner; LANES],
}

/// Where a piece belongs: in the packet, and in the cache.
#[derive(Clone, Copy, Default)]
struct Owner {
    in_packet: u16,
    age: u8,
    place: u32,
}

impl Cache {
    /// Forgets what is out of date. Repeats of states from earlier rounds are not kept, but leave bytes behind.
    #[inline]
    pub fn refresh(&mut self, source: &Source) {
        let most = (1 << 16) + (source.written as usize * (MAX_AGE + 1) * MAX_UPDATE_BYTES).min(1 << 30);
        if std::mem::replace(&mut self.epoch, source.epoch) != source.epoch || self.length > most {
            self.pieces.iter_mut().for_each(Vec::clear);
            self.length = 0;
        }
    }

    /// Appends the pieces of the first few entities to `out`, about as many as `bits` have space for.
    #[inline(always)]
    pub fn fetch(
        &mut self,
        source: &Source,
        plan: &PacketPlan,
        views: &Views,
        entities: &[u32],
        bits: usize,
        out: &mut Vec<Piece>,
    ) {
        let (round, time) = (plan.world.closed_round(), WireTime::nearest(plan.time));
        let mut misses = Misses {
            count: 0,
            baselines: [Baseline::BLANK; LANES],
            samples: [Sample::BLANK; LANES],
            owners: Default::default(),
        };
        let (mut expected, follows_trends) = (0, source.model.follows_trends());
        for &index in entities {
            let (versions, mut piece) = (&source.entities[index as usize], Piece::default());
            if let Some(view) = views.get(index).filter(|view| view.is_wanted() && view.acked_round() > 0) {
                let age = versions.age_at(view.acked_round());
                let trend_age = if follows_trends { versions.trend_age(view, age) } else { age };
                let (place, key) =
                    (if versions.round == round { versions.place } else { u32::MAX }, trend_age as u8 + 1);
                let is_plain = !(view.is_uncertain() | view.refers())
                    & (versions.time == time)
                    & (plan.world.status[index as usize].attributes_changed <= view.acked_round());
                match self.pieces.get(age).and_then(|pieces| pieces.get(place as usize)) {
                    Some(&known) if known.key == key => {
                        piece = Piece { is_plain: is_plain & known.is_plain, ..known }
                    }
                    _ => {
                        if let Some(baseline) = versions.baseline(age, trend_age) {
                            let lane = misses.count % LANES;
                            (misses.baselines[lane], misses.samples[lane]) = (baseline, versions.newest());
                            misses.owners[lane] =
                                Owner { in_packet: out.len() as u16, age: age as u8, place };
                            misses.count += 1;
                            piece = Piece { key, is_plain, ..piece };
                        }
                    }
                }
            }
            out.push(piece);
            expected += if piece.bits == 0 { USUAL_BITS } else { piece.bits.into() };
            // A batch that has begun is filled, as the next packet will want the rest.
            if misses.count == LANES || expected > bits && misses.count.is_multiple_of(8) {
                break;
            }
        }
        if misses.count > 0 {
            self.code(source, &misses, out);
        }
    }

    #[inline(always)]
    fn code(&mut self, source: &Source, misses: &Misses, out: &mut [Piece]) {
        let (model, book, start) = (&source.model, Book::get(), self.length);
        self.writer.prepare(model, misses.count, &misses.baselines, &misses.samples);
        let needed = start + LANES * MAX_UPDATE_BYTES + SLACK;
        if self.bytes.len() < needed {
            self.bytes.resize(needed + needed / 4, 0);
        }
        let mut bits = BitWriter::new(&mut self.bytes[start..]);
        for (lane, owner) in misses.owners.iter().enumerate().take(misses.count) {
            let before = bits.bits();
            let fits = self.writer.write(
                model,
                book,
                lane,
                misses.baselines[lane].latest,
                misses.samples[lane],
                &mut bits,
            );
            let piece = &mut out[usize::from(owner.in_packet)];
            piece.start = (start + before / 8) as u32;
            piece.bits = if fits { (bits.bits() - before) as u16 } else { 0 };
            piece.is_plain &= fits;
            bits.pad();
            if owner.place != u32::MAX {
                let pieces = &mut self.pieces[usize::from(owner.age)];
                if pieces.is_empty() {
                    pieces.resize(source.written as usize, Piece::default());
                }
                pieces[owner.place as usize] = Piece { is_plain: fits, ..*piece };
            }
        }
        self.length += bits.bits() / 8;
    }

    /// Copies a piece into a packet.
    #[inline(always)]
    pub fn copy(&self, piece: Piece, writer: &mut BitWriter) {
        writer.put_run(&self.bytes[piece.start as usize..], piece.bits.into());
    }
}
