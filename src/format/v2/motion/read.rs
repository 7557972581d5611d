//! Turns bits into a batch of states.

use super::batch::{ANGULAR, Baseline, Batch, LINEAR, POSITION, ROTATION};
use super::head::Head;
use super::head::linear_mode::STOPPED;
use super::layout::Layout;
use super::model::{Model, Rate};
use super::parts::Parts;
use super::rows::{LANES, Row, lanes};
use crate::format::bits::BitReader;
use crate::format::quantise::{Flags, Quantised, Triple, WireTime};
use crate::format::v2::codes::{Book, Context, join, raw_bits};

/// Observes motion as it is read. `()` observes nothing and costs nothing.
pub(crate) trait SymbolLog {
    #[inline(always)]
    fn symbol(&mut self, _flags: Flags, _context: Context, _symbol: u32) {}

    /// The next update took these bits.
    #[inline(always)]
    fn motion(&mut self, _parts: &[(&'static str, usize)]) {}
}

impl SymbolLog for () {}

#[derive(Debug, Default)]
pub(crate) struct MotionReader {
    batch: Batch,
    heads: Row<u32>,
    symbols: [Row<u32>; 4],
    /// The bits from the start of each vector's raw ones, in a row for each half.
    raw: [[Row<u32>; 2]; 4],
    parts: Row<Parts>,
}

impl MotionReader {
    /// Reads `count` states. If there is a second reader, the two take turns, so that the look-ups of one
    /// update do not have to wait for those of the last.
    #[inline(always)]
    pub fn read(
        &mut self,
        model: &Model,
        wanted: &Wanted,
        readers: &mut Readers,
        out: &mut [Quantised; LANES],
        log: &mut impl SymbolLog,
    ) {
        let count = wanted.count;
        self.batch.load(model, count, &wanted.baselines, |lane| wanted.times[lane]);
        self.batch.find_hints(model);
        self.batch.layout.specialise(
            #[inline(always)]
            |layout| {
                self.read_lanes(Codes { model, layout, book: Book::get() }, readers, log);
                self.unpack(model, layout);
            },
        );
        self.batch.decode(model);
        self.batch.to.scatter(count, out);
        if self.batch.kinds.is_mover() {
            for lane in (0..count).filter(|&lane| self.batch.from.flags(lane).is_mover()) {
                match model.linear {
                    Rate::Omitted => out[lane].angular = Triple::ZERO,
                    _ => self.parts[lane].fill(model, &wanted.baselines[lane].latest.state, &mut out[lane]),
                }
            }
        }
    }

    /// Whether a lane that has been read builds on the trend of its baselines.
    pub fn follows_trend(&self, model: &Model, lane: usize) -> bool {
        let head = Head::of(self.heads[lane]);
        model.linear == Rate::Omitted && head.linear_mode < STOPPED
            || model.angular == Rate::Omitted && !head.is_still
    }

    #[inline(always)]
    fn read_lanes(&mut self, codes: Codes, readers: &mut Readers, log: &mut impl SymbolLog) {
        // Copies can stay in registers.
        let (count, mut first) = (self.batch.count.min(LANES), readers.first.clone());
        if let Some(mut second) = readers.second.as_ref().map(|second| first.at(second.position())) {
            for pair in 0..count.div_ceil(2) {
                self.read_lane(codes, 2 * pair, &mut first, log);
                if 2 * pair + 1 < count {
                    self.read_lane(codes, 2 * pair + 1, &mut second, log);
                }
            }
            readers.second = Some(second);
        } else {
            for lane in 0..count {
                self.read_lane(codes, lane, &mut first, log);
            }
        }
        readers.first = first;
    }

    #[inline(always)]
    fn read_lane(
        &mut self,
        Codes { model, layout, book }: Codes,
        lane: usize,
        reader: &mut BitReader,
        log: &mut impl SymbolLog,
    ) {
        let (flags, hint, start) =
            (layout.kind(self.batch.from.flags(lane)), self.batch.hints[lane], reader.position());
        let (codes, has_position, has_rotation) =
            (model.codes(flags), layout.has_position(), layout.has_rotation(flags));
        let mut window = reader.peek();
        macro_rules! take {
            ($is_sent:expr, $context:expr) => {{
                let symbol = book.read(codes.code($context) * u8::from($is_sent), &mut window, reader);
                if $is_sent {
                    log.symbol(flags, $context, symbol);
                }
                symbol
            }};
        }
        self.heads[lane] = take!(true, layout.head_context(hint));
        let head = Head::of(self.heads[lane]);
        let linear = take!(true, layout.linear_context(head, hint));
        let angular = take!(true, Context::angular(head.is_still, linear));
        let position = take!(has_position, Context::position(linear));
        let rotation = take!(has_rotation, Context::rotation(angular));

        let (raw_bits, mut bits) = (raw_bits(flags.is_planar()), [0; 6]);
        bits[4] = reader.position() - start;
        for (vector, symbol) in
            [(LINEAR, linear), (ANGULAR, angular), (POSITION, position), (ROTATION, rotation)]
        {
            let (raw, width) = (reader.peek(), raw_bits[symbol as usize % raw_bits.len()]);
            self.symbols[vector][lane] = symbol;
            (self.raw[vector][0][lane], self.raw[vector][1][lane]) = (raw as u32, (raw >> 32) as u32);
            reader.skip(width.into());
            bits[vector] = width.into();
        }
        if flags.is_mover() && has_position {
            let (start, was_falling) =
                (reader.position(), self.batch.from.angular().get(lane) != Triple::ZERO);
            let log = |context, symbol| log.symbol(flags, context, symbol);
            self.parts[lane] =
                reader.aside(|reader| Parts::read(reader, codes, head.linear_mode, was_falling, log));
            bits[5] = reader.position() - start;
        }
        log.motion(&[
            ("sizes and modes", bits[4]),
            (if has_position { "linear velocity" } else { "position" }, bits[LINEAR]),
            (if has_rotation { "angular velocity" } else { "rotation" }, bits[ANGULAR]),
            ("position", bits[POSITION]),
            ("rotation", bits[ROTATION]),
            ("mover velocities", bits[5]),
        ]);
    }

    #[inline(always)]
    fn unpack(&mut self, model: &Model, layout: Layout) {
        let batch = &mut self.batch;
        for lane in lanes(batch.count) {
            let Head { linear_mode, is_still, timing, surprise } = Head::of(self.heads[lane]);
            (batch.linear_modes[lane], batch.stills[lane]) = (linear_mode, is_still.into());
            (batch.timings[lane], batch.surprises[lane]) = (timing, surprise);
        }
        for (vector, residuals) in batch.residuals.iter_mut().enumerate() {
            let rows = residuals.0.get_disjoint_mut(model.axis_order()).expect("the axes differ");
            join_rows(
                &self.symbols[vector],
                &self.raw[vector],
                |lane| layout.kind(batch.from.flags(lane)).is_planar(),
                rows,
                batch.count,
            );
        }
        if batch.kinds.is_planar() {
            batch.restore_planar_residuals(model);
        }
    }
}

/// What finds the code of each symbol.
#[derive(Clone, Copy)]
struct Codes<'a> {
    model: &'a Model,
    layout: Layout,
    book: &'a Book,
}

/// The updates to read in one batch.
#[derive(Debug)]
pub(crate) struct Wanted<'a> {
    pub count: usize,
    pub baselines: [Baseline<'a>; LANES],
    pub times: [WireTime; LANES],
}

pub(crate) struct Readers<'a> {
    pub first: BitReader<'a>,
    pub second: Option<BitReader<'a>>,
}

/// A function of its own tells the compiler that these rows do not overlap.
#[inline(always)]
fn join_rows(
    symbols: &Row<u32>,
    [low, high]: &[Row<u32>; 2],
    is_planar: impl Fn(usize) -> bool,
    [x, y, z]: [&mut Row<i32>; 3],
    count: usize,
) {
    for lane in lanes(count) {
        Triple([x[lane], y[lane], z[lane]]) = join(symbols[lane], [low[lane], high[lane]], is_planar(lane));
    }
}
