//! Reads all that follows a packet's roster, without changing anything.

use super::observer::Observer;
use super::tracks::{Track, Tracks};
use crate::delivery::{IncomingTransfers, Parcel};
use crate::format::bits::BitReader;
use crate::format::packet_error::PacketError;
use crate::format::quantise::{Flags, Quantised, Quantiser, WireTime};
use crate::format::v2::fields::Subject;
use crate::format::v2::motion::{Baseline, LANES, Model, MotionReader, Readers, Sample, Wanted};
use crate::format::v2::packet::{
    Block, Contents, Header, Mark, MarkReader, SPLIT_MOTIONS, SPLIT_ORDER, Settings, members, read_sections,
};
use crate::format::v2::ring::CACHED_RINGS;

/// One entity's part of a packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Update {
    pub index: u32,
    /// Its place among the packet's marks, if it has one.
    pub mark: Option<u16>,
    /// Its place among the packet's motions, and its baseline's age.
    pub motion: Option<(u16, u8)>,
    pub settings: Settings,
}

#[derive(Debug, Default)]
pub(super) struct Body {
    pub updates: Vec<Update>,
    pub marks: Vec<Mark>,
    pub parcel: Option<Parcel>,
    motions: Vec<[Quantised; LANES]>,
    reader: Box<MotionReader>,
}

/// What a packet's body is read with.
pub(super) struct Context<'a> {
    pub quantiser: &'a Quantiser,
    /// A packet without motion needs none.
    pub model: Option<&'a Model>,
    pub sender: &'a str,
    pub header: &'a Header,
    pub contents: &'a Contents,
    pub roster: &'a [Block],
    pub tracks: &'a Tracks,
    pub transfers: &'a IncomingTransfers,
}

impl Body {
    /// An update's state, unless it is a removal. An empty state has its packet's time.
    #[inline(always)]
    pub fn sample(&self, update: &Update, packet_time: WireTime) -> Option<Sample> {
        let time = update.settings.time;
        if let Some((at, _)) = update.motion {
            return Some(Sample { state: self.motions.as_flattened()[usize::from(at)], time });
        }
        let state = self.marks[usize::from(update.mark?)].full?;
        Some(Sample { state, time: if state.flags == Flags::EMPTY { packet_time } else { time } })
    }

    /// The states of the updates that have motion, in order.
    #[inline(always)]
    pub fn motions(&self) -> &[Quantised] {
        self.motions.as_flattened()
    }

    /// What the game's fields need to know of an update, unless it is a removal.
    #[inline]
    pub fn subject(&self, place: usize, horizon: Option<u64>) -> Option<Subject> {
        let Update { index, mark, settings, .. } = self.updates[place];
        let baseline = horizon.and_then(|horizon| horizon.checked_sub(settings.baseline_distance));
        let is_removal = mark.is_some_and(|at| self.marks[usize::from(at)].removal.is_some());
        (!is_removal).then_some(Subject { number: index, baseline })
    }

    /// Reads up to the end of the motion, and returns a reader that is there.
    #[inline(always)]
    pub fn read<'a>(
        &mut self,
        mut reader: BitReader<'a>,
        context: &Context,
        entities: usize,
        meter: &mut impl Observer,
    ) -> Result<BitReader<'a>, PacketError> {
        let Context { quantiser, sender, header, contents, transfers, .. } = *context;
        self.marks.clear();
        self.parcel = None;
        if contents.has_marks {
            let marks = MarkReader { quantiser, sender, time: header.time, places: entities, transfers };
            reader.aside(|reader| marks.read(reader, &mut self.marks, meter))?;
        }
        if contents.has_sections {
            self.parcel = reader.aside(|reader| read_sections(reader, transfers))?;
            meter.spent("sections", reader.position());
        }
        let motions = entities - self.marks.iter().filter(|mark| !mark.has_motion()).count();
        let mut readers = Readers { first: reader, second: None };
        if motions >= SPLIT_MOTIONS {
            let length = readers.first.take_number(SPLIT_ORDER)?;
            readers.second.insert(readers.first.clone()).skip(length.min(1 << 20) as u32);
            meter.spent("header", readers.first.position());
        }
        let second_start = readers.second.as_ref().map(BitReader::position);
        if self.motions.len() * LANES < motions {
            self.motions.resize(motions.div_ceil(LANES), [Quantised::ORIGIN; LANES]);
        }

        self.read_updates(&mut readers, context, meter)?;
        if second_start.is_some_and(|start| start != readers.first.position()) {
            return Err(readers.first.malformed("its two runs of motion do not meet"));
        }
        let last = readers.second.unwrap_or(readers.first);
        last.check()?;
        let mut states = self.motions.as_flattened()[..motions]
            .iter()
            .chain(self.marks.iter().flat_map(|mark| &mark.full));
        if quantiser.has_halves() && !states.all(|state| quantiser.can_restore(state)) {
            return Err(PacketError::Malformed("a velocity is not finite"));
        }
        Ok(last)
    }

    #[inline(always)]
    fn read_updates(
        &mut self,
        readers: &mut Readers,
        context: &Context,
        meter: &mut impl Observer,
    ) -> Result<(), PacketError> {
        let Context { model, header, roster, tracks, .. } = *context;
        let mut wanted =
            Wanted { count: 0, baselines: [Baseline::BLANK; LANES], times: [WireTime(0); LANES] };
        let (mut settings, mut next_mark) = (Settings { baseline_distance: 0, time: header.time }, 0);
        let (mut newest_baseline, with_trend, mut motions) =
            (header.horizon, model.is_some_and(Model::follows_trends), 0);
        let mut indices = roster.iter().flat_map(|&block| members(block));
        let mut upcoming = indices.clone();
        self.updates.clear();
        loop {
            if tracks.tracks.len() > CACHED_RINGS {
                // One batch loads while the one before is read.
                let count = if motions == 0 { 2 * LANES } else { LANES };
                upcoming
                    .by_ref()
                    .take(count)
                    .filter_map(|index| tracks.tracks.get(index))
                    .for_each(Track::prefetch);
            }
            let first = self.updates.len();
            for index in indices.by_ref() {
                let mut update = Update { index, mark: None, motion: None, settings };
                if let Some(mark) = self.marks.get(next_mark).filter(|mark| mark.place == self.updates.len())
                {
                    settings = mark.settings;
                    newest_baseline =
                        header.horizon.and_then(|horizon| horizon.checked_sub(settings.baseline_distance));
                    update = Update { mark: Some(next_mark as u16), settings, ..update };
                    next_mark += 1;
                    meter.mark(index, mark.bits);
                    if !mark.has_motion() {
                        self.updates.push(update);
                        continue;
                    }
                }
                let track = tracks.tracks.get(index).zip(newest_baseline);
                let Some(found) = track.and_then(
                    #[inline(always)]
                    |(track, sequence)| track.find(sequence, with_trend),
                ) else {
                    return Err(PacketError::MissingBaseline(index));
                };
                let lane = wanted.count % LANES;
                (wanted.baselines[lane], wanted.times[lane]) = (found.baseline, settings.time);
                meter.baseline(index, found.sequence);
                self.updates.push(Update { motion: Some(((motions + lane) as u16, found.age)), ..update });
                wanted.count += 1;
                if wanted.count == LANES {
                    break;
                }
            }
            if wanted.count == 0 {
                return Ok(());
            }
            // Without the parameters, no baseline is of any use.
            let model = model
                .ok_or_else(|| PacketError::MissingBaseline(self.updates[self.updates.len() - 1].index))?;
            self.reader.read(model, &wanted, readers, &mut self.motions[motions / LANES], meter);
            if with_trend {
                self.check_trends(model, &wanted, first)?;
            }
            motions += std::mem::take(&mut wanted.count);
        }
    }

    /// Refuses the batch that begins at the update `first` if it follows a trend that is no longer kept.
    fn check_trends(&self, model: &Model, wanted: &Wanted, first: usize) -> Result<(), PacketError> {
        let updates = self.updates[first..].iter().filter(|update| update.motion.is_some());
        for (lane, (update, baseline)) in updates.zip(&wanted.baselines).enumerate() {
            if std::ptr::eq(baseline.earlier, baseline.latest) && self.reader.follows_trend(model, lane) {
                return Err(PacketError::MissingBaseline(update.index));
            }
        }
        Ok(())
    }
}
