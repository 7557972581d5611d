//! What an update has besides motion. Most have nothing, and no mark.

use super::parcels::{read_references, write_references};
use crate::delivery::IncomingTransfers;
use crate::format::binary::{
    Change, ChangeRef, read_attributes, read_introduction, read_time, write_attributes, write_introduction,
};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::meter::Meter;
use crate::format::packet_error::PacketError;
use crate::format::quantise::{Quantised, Quantiser, WireTime};
use crate::format::v2::motion::FullStates;
use crate::world::{Apart, RemovalReason};

// The parts of a mark, in their order. A removal has no other, so with attributes its bit is free.
const REMOVAL: u64 = 1;
const BASELINE: u64 = 2;
const TIME: u64 = 4;
const INTRODUCTION: u64 = 8;
const ATTRIBUTES: u64 = 16;
const FULL: u64 = 32;
/// Attributes that references to large payloads follow.
const REFERRING: u64 = REMOVAL | ATTRIBUTES;
const PART_BITS: u32 = 6;

/// What holds for every update from one mark until another changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settings {
    /// An entity's baseline is its newest state in a packet at least this far before the horizon.
    pub baseline_distance: u64,
    pub time: WireTime,
}

/// One update to mark.
pub(crate) struct Outgoing<'a> {
    pub settings: Settings,
    pub change: Option<ChangeRef<'a>>,
    /// The payloads that it refers to, if any. It then has a change.
    pub referred: Option<&'a Apart>,
    /// The state, unless it is among the packet's motions.
    pub full: Option<&'a Quantised>,
}

pub(crate) struct MarkWriter<'a> {
    pub bits: BitWriter<'a>,
    pub settings: Settings,
    /// The place in the roster after the last mark's.
    next_place: usize,
    parts: u64,
    last_name: &'a str,
    full_states: Option<FullStates>,
}

impl<'a> MarkWriter<'a> {
    #[inline]
    pub fn new(buffer: &'a mut [u8], time: WireTime) -> Self {
        let (bits, settings) = (BitWriter::new(buffer), Settings { baseline_distance: 0, time });
        Self { bits, settings, next_place: 0, parts: INTRODUCTION | FULL, last_name: "", full_states: None }
    }

    /// Each mark begins with a one, and a zero ends them all.
    fn begin(&mut self, place: usize, parts: u64) {
        self.bits.put_flag(true);
        self.bits.put_number((place - std::mem::replace(&mut self.next_place, place + 1)) as u64, 0);
        match std::mem::replace(&mut self.parts, parts) == parts {
            true => self.bits.put_flag(true),
            false => self.bits.put(parts << 1, 1 + PART_BITS),
        }
    }

    pub fn write_removal(&mut self, place: usize, reason: Option<RemovalReason>) {
        self.begin(place, REMOVAL);
        self.bits.put_flag(reason == Some(RemovalReason::OutOfRange));
    }

    /// Writes nothing if the update needs no mark.
    pub fn write(&mut self, place: usize, update: &Outgoing<'a>, quantiser: &Quantiser, sender: &str) {
        let (before, settings) = (std::mem::replace(&mut self.settings, update.settings), update.settings);
        let introduction = update.change.as_ref().and_then(|change| change.introduction);
        let attributes =
            update.change.as_ref().filter(|change| !change.fields.is_empty() || update.referred.is_some());
        let part = |is_there: bool, part: u64| if is_there { part } else { 0 };
        let parts = part(settings.baseline_distance != before.baseline_distance, BASELINE)
            | part(settings.time != before.time, TIME)
            | part(introduction.is_some(), INTRODUCTION)
            | part(attributes.is_some(), ATTRIBUTES)
            | part(update.referred.is_some(), REFERRING)
            | part(update.full.is_some(), FULL);
        if parts == 0 {
            return;
        }
        self.begin(place, parts);
        if parts & BASELINE != 0 {
            self.bits.put_number(settings.baseline_distance, 1);
        }
        if parts & TIME != 0 {
            self.bits.put_signed(settings.time.0 - before.time.0, 8);
        }
        if let Some((name, incarnation)) = introduction {
            write_introduction(
                &mut self.bits,
                name,
                incarnation,
                std::mem::replace(&mut self.last_name, name),
            );
        }
        if let Some(change) = attributes {
            write_attributes(&mut self.bits, change, sender);
            update.referred.into_iter().for_each(|apart| write_references(&mut self.bits, apart));
        }
        if let Some(state) = update.full {
            self.full_states.get_or_insert_default().write(&mut self.bits, quantiser, state);
        }
    }
}

/// A mark that has been read.
#[derive(Debug)]
pub(crate) struct Mark {
    pub place: usize,
    pub settings: Settings,
    pub removal: Option<RemovalReason>,
    pub change: Option<Change>,
    pub full: Option<Quantised>,
    pub bits: usize,
}

impl Mark {
    pub fn has_motion(&self) -> bool {
        self.removal.is_none() && self.full.is_none()
    }
}

pub(crate) struct MarkReader<'a> {
    pub quantiser: &'a Quantiser,
    pub sender: &'a str,
    pub time: WireTime,
    /// How many entities the roster has.
    pub places: usize,
    pub transfers: &'a IncomingTransfers,
}

impl MarkReader<'_> {
    pub fn read(
        &self,
        reader: &mut BitReader,
        marks: &mut Vec<Mark>,
        meter: &mut impl Meter,
    ) -> Result<(), PacketError> {
        let (mut settings, mut full_states) =
            (Settings { baseline_distance: 0, time: self.time }, FullStates::default());
        let (mut parts, mut last_name) = (INTRODUCTION | FULL, String::new());
        while reader.take_flag() {
            let start = reader.position() - 1;
            let place = marks.last().map_or(0, |last| last.place as u64 + 1) + reader.take_number(0)?;
            if !reader.take_flag() {
                parts = reader.take(PART_BITS);
            }
            let has = |part: u64| parts & part != 0;
            if place >= self.places as u64
                || has(REMOVAL) && parts != REMOVAL && !has(ATTRIBUTES)
                || has(INTRODUCTION) && !has(FULL)
            {
                return Err(reader.malformed("a mark fits no entity"));
            }
            let removal = (parts == REMOVAL).then(|| {
                if reader.take_flag() { RemovalReason::OutOfRange } else { RemovalReason::Despawned }
            });
            if has(BASELINE) {
                settings.baseline_distance = reader.take_number(1)?;
            }
            if has(TIME) {
                settings.time = read_time(reader, settings.time, 8)?;
            }
            meter.spent("marks", reader.position());
            let mut change = has(INTRODUCTION | ATTRIBUTES).then(Change::default);
            if let Some(change) = &mut change {
                if has(INTRODUCTION) {
                    let (name, _) = change.introduction.insert(read_introduction(reader, &last_name)?);
                    last_name.clone_from(name);
                    meter.spent("names", reader.position());
                }
                if has(ATTRIBUTES) {
                    read_attributes(reader, change, self.sender)?;
                    if parts & REFERRING == REFERRING {
                        read_references(reader, change, self.transfers)?;
                    }
                    meter.spent("attributes", reader.position());
                }
            }
            let full = has(FULL).then(|| full_states.read(reader, self.quantiser)).transpose()?;
            meter.spent("full states", reader.position());
            reader.check()?;
            marks.push(Mark {
                place: place as usize,
                settings,
                removal,
                change,
                full,
                bits: reader.position() - start,
            });
        }
        meter.spent("marks", reader.position());
        Ok(())
    }
}
