//! Signs that a clock may have changed, which cost no traffic. They prove nothing, and only call for pings.

use std::time::Duration;

use crate::state::Timestamp;

/// A little under the time between keep-alives, so that on an idle stream each one ends a block.
const BLOCK: Duration = Duration::from_millis(150);
const BLOCKS: usize = 15;
/// The newest blocks are compared with the earlier ones, of which there have to be some.
const NEW_BLOCKS: usize = 3;
const MIN_BLOCKS: usize = 8;
/// Their mean has to be this many standard deviations from that of the earlier ones.
const DEVIATIONS: f64 = 2.0;
/// And this many microseconds more, so that one packet which is a frame late is no shift.
const SHIFT: f64 = 6_000.0;
const FRAMES: usize = 15;

/// Notices when state packets seem to take longer or shorter than they did.
#[derive(Debug, Default)]
pub(super) struct TransitWatch {
    /// The offset that the fastest packet of each block suggests, in microseconds, newest first.
    blocks: [i64; BLOCKS],
    count: usize,
    fastest: Option<i64>,
    block_began: Timestamp,
}

impl TransitWatch {
    /// Takes a packet's time minus that of its arrival, and returns whether that has shifted.
    pub fn has_shifted(&mut self, now: Timestamp, offset: i64) -> bool {
        let fastest = self.fastest.take().map_or(offset, |fastest| fastest.max(offset));
        if now.distance(self.block_began) < BLOCK {
            self.fastest = Some(fastest);
            return false;
        }
        self.block_began = now;
        self.blocks.rotate_right(1);
        self.blocks[0] = fastest;
        self.count = (self.count + 1).min(BLOCKS);
        if self.count < MIN_BLOCKS {
            return false;
        }
        let (new, earlier) = self.blocks[..self.count].split_at(NEW_BLOCKS);
        let offsets = |blocks: &[i64]| blocks.iter().map(|block| (block - fastest) as f64).sum::<f64>();
        let [new_mean, mean] = [new, earlier].map(|blocks| offsets(blocks) / blocks.len() as f64);
        let squares = earlier.iter().map(|block| (block - fastest) as f64 - mean).map(|error| error * error);
        let deviation = (squares.sum::<f64>() / (earlier.len() - 1) as f64).sqrt();
        let has_shifted = (new_mean - mean).abs() > SHIFT + DEVIATIONS * deviation;
        if has_shifted {
            self.count = NEW_BLOCKS;
        }
        has_shifted
    }
}

/// Measures the caller's frames on its own clock. Their length changes with a game's time scale.
#[derive(Debug, Default)]
pub(super) struct FrameWatch {
    /// The usual length, in microseconds.
    pub frame: Option<i64>,
    lengths: [i64; FRAMES],
    count: usize,
    ticked_at: Option<Timestamp>,
}

impl FrameWatch {
    /// Takes the time of a tick, and returns whether the usual length has changed.
    pub fn has_changed(&mut self, now: Timestamp) -> bool {
        let Some(before) = self.ticked_at.replace(now).filter(|&before| before < now) else { return false };
        self.lengths[self.count] = now.as_micros() - before.as_micros();
        self.count = (self.count + 1) % FRAMES;
        if self.count > 0 {
            return false;
        }
        let median = *self.lengths.select_nth_unstable(FRAMES / 2).1;
        let has_changed = !is_same_frame(*self.frame.get_or_insert(median), median);
        if has_changed {
            self.frame = Some(median);
        }
        has_changed
    }
}

/// Whether two lengths of a frame are within a sixth of each other.
pub(super) fn is_same_frame(first: i64, second: i64) -> bool {
    (first - second).abs() <= first.max(second) / 6
}
