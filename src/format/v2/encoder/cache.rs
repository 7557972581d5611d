//! Codes each state once for each age of baseline, when the first peer asks for it.

use super::piece::Piece;
use super::source::Source;
use super::versions::{MAX_AGE, Versions};
use crate::format::bits::BitWriter;
use crate::format::interface::PacketPlan;
use crate::format::quantise::WireTime;
use crate::format::v2::motion::{Baseline, LANES, MAX_UPDATE_BYTES, MotionWriter, Sample};
use crate::format::v2::ring::CACHED_RINGS;
use crate::world::Views;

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
    requests: [Request; LANES],
}

/// Which piece an update needs, and where that belongs.
#[derive(Clone, Copy, Default)]
struct Request {
    /// Its place in the round. A state from an earlier round has none, and its piece is not kept.
    place: u32,
    age: u8,
    trend_age: u8,
    may_be_plain: bool,
}

const NO_PLACE: u32 = u32::MAX;
/// An entity this much later in a packet most likely needs a piece too, of the same age.
const PREFETCH_AHEAD: usize = 16;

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

    /// Fills in the piece of each entity that has a baseline.
    #[inline(always)]
    pub fn fetch(
        &mut self,
        source: &Source,
        plan: &PacketPlan,
        views: &Views,
        entities: &[u32],
        out: &mut [Piece],
    ) {
        let (round, time) = (plan.world.closed_round(), WireTime::nearest(plan.time));
        let mut misses = Misses {
            count: 0,
            baselines: [Baseline::BLANK; LANES],
            samples: [Sample::BLANK; LANES],
            requests: Default::default(),
        };
        let (follows_trends, status) = (source.model.follows_trends(), &plan.world.status[..]);
        let (all_versions, mut places) = (&source.entities[..status.len()], [0; LANES]);
        let mut wanted = entities.iter().enumerate();
        while wanted.len() > 0 {
            for (at, &index) in wanted.by_ref() {
                let Some(view) = views.get(index).filter(|view| view.is_wanted() && view.acked_round() > 0)
                else {
                    continue;
                };
                let versions = &all_versions[index as usize];
                let age = versions.age_at(view.acked_round());
                let trend_age = if follows_trends { versions.trend_age(view, age) } else { age };
                let may_be_plain = !(view.is_uncertain() | view.refers())
                    && versions.time == time
                    && status[index as usize].attributes_changed <= view.acked_round();
                let place = if versions.round == round { versions.place } else { NO_PLACE };
                match self.pieces.get(age).and_then(|pieces| pieces.get(place as usize)) {
                    Some(known) if known.has_trend_from(trend_age) => {
                        out[at] = known.plain_only_if(may_be_plain)
                    }
                    _ => {
                        if all_versions.len() > CACHED_RINGS
                            && let Some(&later) = entities.get(at + PREFETCH_AHEAD)
                        {
                            all_versions[later as usize].prefetch(age);
                        }
                        places[misses.count % LANES] = at as u16;
                        misses.add(
                            versions,
                            Request { place, age: age as u8, trend_age: trend_age as u8, may_be_plain },
                        );
                        if misses.count == LANES {
                            break;
                        }
                    }
                }
            }
            if misses.count > 0 {
                self.code(source, &misses, |lane, piece| out[usize::from(places[lane])] = piece);
                misses.count = 0;
            }
        }
    }

    #[inline(always)]
    fn code(&mut self, source: &Source, misses: &Misses, mut deliver: impl FnMut(usize, Piece)) {
        self.writer.prepare(&source.model, misses.count, &misses.baselines, &misses.samples);
        let needed = self.length + LANES * MAX_UPDATE_BYTES + BitWriter::RUN_SLACK;
        if self.bytes.len() < needed {
            self.bytes.resize(needed + needed / 4, 0);
        }
        let (bytes, mut start) = (&mut self.bytes[..], self.length);
        for (lane, request) in misses.requests.iter().enumerate().take(misses.count) {
            let (from, to) = (misses.baselines[lane].latest, misses.samples[lane]);
            let bits = self.writer.write(&source.model, lane, from, to, &mut bytes[start..]);
            let piece = Piece::new(start, bits, request.trend_age.into());
            start += bits.div_ceil(8);
            deliver(lane, piece.plain_only_if(request.may_be_plain));
            if request.place != NO_PLACE {
                let pieces = &mut self.pieces[usize::from(request.age)];
                if pieces.is_empty() {
                    pieces.resize(source.written as usize, Piece::NONE);
                }
                pieces[request.place as usize] = piece;
            }
        }
        self.length = start;
    }

    /// Copies every `step`th piece into a packet.
    #[inline(always)]
    pub fn copy(&self, pieces: &[Piece], step: usize, writer: &mut BitWriter) {
        let (bytes, mut at) = (&self.bytes[..], 0);
        while let Some(piece) = pieces.get(at) {
            writer.put_run(&bytes[piece.start()..], piece.bits());
            at += step;
        }
    }
}

impl<'a> Misses<'a> {
    /// Adds an update, unless its baseline is gone.
    #[inline(always)]
    fn add(&mut self, versions: &'a Versions, request: Request) {
        if let Some(baseline) = versions.baseline(request.age.into(), request.trend_age.into()) {
            let lane = self.count % LANES;
            (self.baselines[lane], self.samples[lane], self.requests[lane]) =
                (baseline, versions.newest(), request);
            self.count += 1;
        }
    }
}
