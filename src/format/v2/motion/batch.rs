//! The rows that encoding and decoding work on.

use super::layout::Layout;
use super::model::Model;
use super::rows::{Axes, LANES, Row, States};
use crate::format::quantise::{Flags, Kind, Quantised, Triple, WireTime};

/// The longest time that a prediction spans, in quarter milliseconds.
const MAX_ELAPSED: i64 = 8191;

/// A state, and when it was captured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sample {
    pub state: Quantised,
    pub time: WireTime,
}

impl Sample {
    /// Fills the lanes that have no entity.
    pub const BLANK: &Self = &Self { state: Quantised::ORIGIN, time: WireTime(0) };
}

/// What an update is coded against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Baseline<'a> {
    pub latest: &'a Sample,
    /// Where its trend began, in a profile without velocities. It is `latest` again if there is no trend.
    pub earlier: &'a Sample,
}

impl Baseline<'_> {
    pub const BLANK: Self = Self { latest: Sample::BLANK, earlier: Sample::BLANK };
}

/// An update's vectors, in the order of their symbols. The first two are the pose's if the velocities are not sent.
pub(super) const LINEAR: usize = 0;
pub(super) const ANGULAR: usize = 1;
pub(super) const POSITION: usize = 2;
pub(super) const ROTATION: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub count: usize,
    /// The flags of all baselines in one, to tell whether any is planar or a mover.
    pub kinds: Flags,
    pub layout: Layout,
    pub from: States,
    pub to: States,
    pub earlier: States,
    /// In seconds: from the baseline to the state, and from the earlier state to the baseline.
    pub elapsed: Row<f32>,
    pub span: Row<f32>,
    /// The class of each baseline's speed, or of its trend.
    pub hints: Row<u32>,
    /// The parts of each [`Head`](super::head::Head).
    pub linear_modes: Row<u32>,
    pub stills: Row<u32>,
    pub timings: Row<u32>,
    pub surprises: Row<u32>,
    /// Not zero if a lane's flags changed in a way that a head cannot say.
    pub misfits: Row<u32>,
    pub residuals: [Axes<i32>; 4],
    /// What one stage leaves for the next.
    pub rates: [Axes<f32>; 2],
    pub guesses: [Axes<i32>; 2],
    pub half_angles: Axes<f32>,
    pub likely_charts: Row<u32>,
}

impl Batch {
    /// Loads the baselines of states that were captured at these times.
    #[inline(always)]
    pub fn load(
        &mut self,
        model: &Model,
        count: usize,
        baselines: &[Baseline; LANES],
        time: impl Fn(usize) -> WireTime,
    ) {
        debug_assert!((1..=LANES).contains(&count));
        let seconds = |from: WireTime, to: WireTime| (to.0 - from.0).clamp(0, MAX_ELAPSED) as f32 * 0.00025;
        let mut kinds = 0;
        for (lane, baseline) in baselines.iter().enumerate().take(count) {
            debug_assert_ne!(baseline.latest.state.flags.kind(), Kind::Empty);
            self.elapsed[lane] = seconds(baseline.latest.time, time(lane));
            kinds |= baseline.latest.state.flags.0;
        }
        (self.count, self.kinds, self.layout) = (count, Flags(kinds), Layout::new(model, Flags(kinds)));
        self.from.gather(count, |lane| &baselines[lane % LANES].latest.state);
        if model.follows_trends() {
            self.earlier.gather(count, |lane| &baselines[lane % LANES].earlier.state);
            for (span, baseline) in self.span.iter_mut().zip(&baselines[..count]) {
                *span = seconds(baseline.earlier.time, baseline.latest.time);
            }
        }
    }

    /// Moves the axes of 2D residuals to where they are coded: the first horizontal one, and the vertical one.
    pub fn arrange_planar_residuals(&mut self, model: &Model) {
        self.move_planar_axes(model, |rows, own, coded| {
            Triple::from_fn(|axis| (0..2).find(|&at| coded[at] == axis).map_or(0, |at| rows.0[own[at]]))
        });
    }

    pub fn restore_planar_residuals(&mut self, model: &Model) {
        self.move_planar_axes(model, |rows, own, coded| {
            Triple::from_fn(|axis| (0..2).find(|&at| own[at] == axis).map_or(0, |at| rows.0[coded[at]]))
        });
    }

    /// `change` is given a residual, its horizontal and vertical axis, and the axes that those are coded on.
    #[inline(always)]
    fn move_planar_axes(&mut self, model: &Model, change: impl Fn(Triple, [usize; 2], [usize; 2]) -> Triple) {
        let ([side, _, up], linear) = (model.axis_order(), if model.up == 0 { [1, 0] } else { [0, 1] });
        for (residuals, own) in self.residuals.iter_mut().zip([linear, [0, 2], linear, [0, 2]]) {
            for lane in (0..self.count).filter(|&lane| self.from.flags(lane).is_planar()) {
                residuals.set(lane, change(residuals.get(lane), own, [side, up]));
            }
        }
    }
}
