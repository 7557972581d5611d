//! One entity's motion: the sender's choices of predictor, and the residuals in both directions.

use wide::{f32x4, i32x4};

use super::Meter;
use super::ops::Situation;
use crate::binary::PacketError;
use crate::binary::entropy::{
    BitReader, BitWriter, Codes, Context, Mark, Measured, Slot, read_vector, write_vector,
};
use crate::binary::model::{
    Flags, Kind, Memo, Model, Physics, Prediction, Quantised, Rotation, Tick, axes, lanes,
};

/// A linear residual of this level or more is taken for an impact, whose moment is then sent.
const IMPACT_LEVEL: u8 = 4;
/// The quarters of its trend that a rotation continues for, by predictor.
const TREND_QUARTERS: [i32; 4] = [0, 4, 2, 3];
/// The correction to the elapsed time is at most this many fixed steps from the one before it.
const MAX_STEP_CHANGE: i64 = 7;

/// A state that later ones can be coded against.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Baseline {
    pub state: Quantised,
    pub memo: Memo,
    /// The low bits of its capture time.
    pub time: u32,
}

/// What coding depends on besides the baseline.
pub(super) struct Coder<'a> {
    pub model: &'a Model,
    pub codes: &'static Codes,
    pub physics: Physics,
    /// The last correction to the elapsed time in this packet.
    pub correction: Option<i64>,
}

/// The baseline of one update.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub state: &'a Quantised,
    pub memo: &'a Memo,
    /// How much older it is; none for the stand-in of a full state.
    pub ticks: Option<i64>,
}

impl<'a> Start<'a> {
    #[inline(always)]
    pub fn after(state: &'a Quantised, memo: &'a Memo, then: u32, now: Tick) -> Self {
        Self { state, memo, ticks: Some(((now.0 as u32).wrapping_sub(then) as i32).into()) }
    }
}

/// The sender's choices for one update, and the residuals that follow from them.
pub(super) struct Plan<'a> {
    prediction: Prediction<'a>,
    pub mode: u8,
    pub likely_chart: u32,
    correction: Option<i64>,
    eighths: Option<i64>,
    /// Linear velocity, angular velocity, position and rotation.
    residuals: [Measured; 4],
}

type VectorContext = (Slot, u8, Mark, u8);

/// Which vectors an update has, and the contexts of each.
#[derive(Clone, Copy)]
struct Scheme {
    linear: bool,
    angular: bool,
    mover: bool,
    before: [Mark; 4],
}

impl Scheme {
    #[inline(always)]
    fn new(model: &Model, flags: Flags, memo: &Memo) -> Self {
        let mover = flags.is_mover();
        Self {
            linear: model.sends_linear(),
            angular: model.sends_angular() && !mover,
            mover,
            before: memo.marks,
        }
    }

    #[inline(always)]
    fn linear(&self, mode: u8) -> VectorContext {
        let slot = if self.mover { Slot::MoverLinear } else { Slot::Linear };
        (slot, mode % 4 + 4 * (mode / 4).min(2), self.before[0], self.before[0].small_axes())
    }

    #[inline(always)]
    fn angular(&self, linear: Mark) -> VectorContext {
        (Slot::Angular, linear.level(), self.before[1], self.before[1].small_axes())
    }

    #[inline(always)]
    fn position(&self, mode: u8, linear: Mark) -> VectorContext {
        if !self.linear {
            return (
                Slot::TrendPosition,
                mode % 4 + 4 * (mode / 4).min(2),
                self.before[2],
                self.before[2].small_axes(),
            );
        }
        let slot = if self.mover { Slot::MoverPosition } else { Slot::Position };
        (slot, linear.level(), self.before[2], linear.small_axes())
    }

    #[inline(always)]
    fn rotation(&self, mode: u8, angular: Mark, position: Mark) -> VectorContext {
        match (self.angular, self.mover) {
            (true, _) => (Slot::Rotation, angular.level(), self.before[3], angular.small_axes()),
            (_, true) => (Slot::MoverRotation, mode / 4, self.before[3], self.before[3].small_axes()),
            _ => (Slot::TrendRotation, position.level(), self.before[3], self.before[3].small_axes()),
        }
    }

    /// A mover has no angular velocity, and keeps how its velocity was split in that place.
    fn parts(&self) -> Context {
        Context::parts(if self.before[1].0 < 24 { self.before[1].0 } else { 0 })
    }
}

impl Coder<'_> {
    #[inline(always)]
    fn corrects_time(&self, start: Start) -> bool {
        self.physics.step != 0 && start.ticks.is_some()
    }

    #[inline(always)]
    fn predict<'a>(&'a self, start: Start<'a>, correction: Option<i64>) -> Prediction<'a> {
        let mut elapsed = Physics::elapsed(start.ticks.unwrap_or(0));
        if let Some(correction) = correction {
            elapsed = self.physics.length_of(self.physics.steps_in(elapsed) + correction);
        }
        Prediction::new(self.model, &self.physics, start.state, start.memo, elapsed)
    }

    /// The correction, in fixed steps, that best explains how far the entity went.
    fn choose_correction(&self, start: Start, state: &Quantised) -> i64 {
        let last = self.correction.unwrap_or(0);
        let usual = self.physics.steps_in(Physics::elapsed(start.ticks.unwrap_or(0)));
        let best =
            self.model.steps_between(&self.physics, start.state, state).map_or(last, |steps| steps - usual);
        best.clamp(last - MAX_STEP_CHANGE, last + MAX_STEP_CHANGE)
    }

    #[inline(always)]
    pub fn plan<'a>(&'a self, start: Start<'a>, state: &Quantised) -> Plan<'a> {
        let scheme = Scheme::new(self.model, state.flags, start.memo);
        let correction = self.corrects_time(start).then(|| self.choose_correction(start, state));
        let prediction = self.predict(start, correction);
        let (zero, mut eighths) = (i32x4::splat(0), None);

        let (linear_mode, linear, position);
        if scheme.linear {
            let (mode, surprise) = cheapest(lanes(state.linear), prediction.linear_velocities());
            let mut missed = lanes(state.position) - prediction.position(state.linear);
            (linear_mode, linear) = (mode, Measured::new(surprise));
            if linear.size() >= IMPACT_LEVEL.into() && !self.model.has_half_linear() {
                let moment = impact_moment(missed, surprise, prediction.travel());
                missed -= prediction.impact(axes(surprise), moment);
                eighths = Some(moment);
            }
            position = missed;
        } else {
            (linear_mode, position) = cheapest(lanes(state.position), prediction.trend_positions());
            linear = Measured::new(zero);
        }

        let target = lanes(state.rotation);
        let (angular_mode, angular, turned, rotation);
        if scheme.angular {
            (angular_mode, angular) = cheapest(lanes(state.angular), prediction.angular_velocities());
            turned = prediction.rotation(state.flags, state.angular, axes(angular), eighths.unwrap_or(0));
            rotation = target - prediction.point(turned, state.flags.chart());
        } else {
            (angular_mode, turned, rotation) = choose_trend_rotation(&prediction, state);
            angular = zero;
        }

        let residuals = [linear, Measured::new(angular), Measured::new(position), Measured::new(rotation)];
        let (mode, likely_chart) = (linear_mode + 4 * angular_mode, turned.likely_chart());
        Plan { prediction, mode, likely_chart, correction, eighths, residuals }
    }

    /// Writes all that follows the mode. Returns the memo, and the correction for the next update.
    #[inline(always)]
    pub fn write(
        &self,
        writer: &mut BitWriter,
        plan: &Plan,
        start: Start,
        state: &Quantised,
    ) -> (Memo, Option<i64>) {
        let (codes, scheme) = (self.codes, Scheme::new(self.model, state.flags, start.memo));
        let [mut linear, mut angular] = [Mark::ZERO; 2];
        if let Some(correction) = plan.correction {
            let change = correction - self.correction.unwrap_or(0) + MAX_STEP_CHANGE;
            codes.write(writer, Context::steps(self.correction.is_none()), change as u8);
        }
        if scheme.linear {
            linear = write_vector(writer, codes, scheme.linear(plan.mode), &plan.residuals[0]);
            if let Some(eighths) = plan.eighths {
                codes.write(writer, Context::impact(scheme.mover, plan.mode), (eighths + 4) as u8);
            }
            if scheme.mover {
                angular = write_parts(writer, codes, scheme.parts(), start.state, state);
            }
        }
        if scheme.angular {
            angular = write_vector(writer, codes, scheme.angular(linear), &plan.residuals[1]);
        }
        let position = write_vector(writer, codes, scheme.position(plan.mode, linear), &plan.residuals[2]);
        let rotation =
            write_vector(writer, codes, scheme.rotation(plan.mode, angular, position), &plan.residuals[3]);
        (
            memo(&plan.prediction, start, state, [linear, angular, position, rotation]),
            plan.correction.or(self.correction),
        )
    }

    /// Reads all that follows the mode. `chart` is the one that the packet named, if it did.
    #[inline(always)]
    pub fn read(
        &mut self,
        reader: &mut BitReader,
        (mode, flags, chart): (u8, Flags, Option<u32>),
        start: Start,
        meter: &mut impl Meter,
    ) -> Result<(Quantised, Memo), PacketError> {
        let (codes, scheme) = (self.codes, Scheme::new(self.model, flags, start.memo));
        let correction = self.corrects_time(start).then(|| {
            let change = codes.read(reader, Context::steps(self.correction.is_none()), meter);
            meter.spent("time", reader.position());
            self.correction.unwrap_or(0) + i64::from(change) - MAX_STEP_CHANGE
        });
        self.correction = correction.or(self.correction);
        let prediction = self.predict(start, correction);
        let (linear_mode, angular_mode) = (usize::from(mode % 4), usize::from(mode / 4 % 4));
        let mut state = Quantised { flags, ..Quantised::default() };
        let (mut marks, mut eighths) = ([Mark::ZERO; 4], 0);

        let mut position;
        if scheme.linear {
            let surprise;
            (surprise, marks[0]) = read_vector(reader, codes, scheme.linear(mode), meter)?;
            state.linear = axes(prediction.linear_velocities()[linear_mode] + lanes(surprise));
            position = prediction.position(state.linear);
            meter.spent("linear velocity", reader.position());
            if marks[0].level() >= IMPACT_LEVEL && !self.model.has_half_linear() {
                eighths = i64::from(codes.read(reader, Context::impact(scheme.mover, mode), meter)) - 4;
                position += prediction.impact(surprise, eighths);
                meter.spent("impact", reader.position());
            }
            if scheme.mover {
                marks[1] = read_parts(reader, codes, scheme.parts(), start.state, &mut state, meter)?;
                meter.spent("mover velocities", reader.position());
            }
        } else {
            position = prediction.trend_positions()[linear_mode];
        }

        let turned = if scheme.angular {
            let surprise;
            (surprise, marks[1]) = read_vector(reader, codes, scheme.angular(marks[0]), meter)?;
            state.angular = axes(prediction.angular_velocities()[angular_mode] + lanes(surprise));
            meter.spent("angular velocity", reader.position());
            prediction.rotation(flags, state.angular, surprise, eighths)
        } else {
            prediction.trend_rotation(flags, TREND_QUARTERS[angular_mode])
        };

        let missed;
        (missed, marks[2]) = read_vector(reader, codes, scheme.position(mode, marks[0]), meter)?;
        state.position = axes(position + lanes(missed));
        meter.spent("position", reader.position());

        let missed;
        (missed, marks[3]) = read_vector(reader, codes, scheme.rotation(mode, marks[1], marks[2]), meter)?;
        state.flags = flags.with_chart(chart.unwrap_or_else(|| turned.likely_chart()));
        state.rotation = axes(prediction.point(turned, state.flags.chart()) + lanes(missed));
        meter.spent("rotation", reader.position());
        Ok((state, memo(&prediction, start, &state, marks)))
    }

    /// The hint that a later packet codes this entity's mode under.
    #[inline(always)]
    pub fn hint(&self, start: Start, state: &Quantised, memo: &Memo, mode: u8) -> u8 {
        let surprise =
            |mark: Mark| [0, 0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2][usize::from(mark.level() & 15)];
        match state.flags {
            flags if flags.kind() == Kind::Empty || flags.toggle() && !flags.is_mover() => {
                Situation::WasResting.hint(self.model)
            }
            _ if start.ticks.is_none() => Situation::WasFull.hint(self.model),
            flags if flags.is_mover() => 6 * 16 + mode,
            _ if self.model.sends_linear() => surprise(memo.marks[0]) * 16 + mode,
            _ => (3 + surprise(memo.marks[2])) * 16 + mode,
        }
    }
}

/// A full state has no trend, and its residuals say nothing about the next ones.
#[inline(always)]
fn memo(prediction: &Prediction, start: Start, state: &Quantised, marks: [Mark; 4]) -> Memo {
    if start.ticks.is_some() { prediction.memo(state, marks) } else { Memo::default() }
}

/// The candidate whose residual has the fewest bits, and that residual.
#[inline(always)]
fn cheapest(target: i32x4, candidates: [i32x4; 4]) -> (u8, i32x4) {
    let residuals = candidates.map(|candidate| target - candidate);
    // A float's bits are a piecewise linear logarithm.
    let logs =
        residuals.map(|residual| wide::bytemuck::cast::<_, i32x4>(f32x4::from_i32x4(residual).abs() + 0.75));
    let [x, y, z, _] = i32x4::transpose(logs.map(|log| log >> 8));
    let ranks: i32x4 = (x + y + z) << 2 | i32x4::from_array([0, 1, 2, 3]);
    let [a, b, c, d] = ranks.to_array();
    let best = a.min(b).min(c.min(d)) as usize % 4;
    (best as u8, residuals[best])
}

/// When in the elapsed time a velocity changed, in eighths before its middle.
#[inline(always)]
fn impact_moment(missed: i32x4, surprise: i32x4, travel: f32) -> i64 {
    let (missed, surprise) = (f32x4::from_i32x4(missed), f32x4::from_i32x4(surprise));
    let sum = |products: f32x4| {
        let [x, y, z, _] = products.to_array();
        x + y + z
    };
    let eighths = 8.0 * sum(missed * surprise) / (sum(surprise * surprise) * travel + 1e-9);
    (eighths.clamp(-4.0, 4.0) + 4.5) as i64 - 4
}

fn choose_trend_rotation(prediction: &Prediction, state: &Quantised) -> (u8, Rotation, i32x4) {
    let turned = TREND_QUARTERS.map(|quarters| prediction.trend_rotation(state.flags, quarters));
    let points = turned.map(|turned| prediction.point(turned, state.flags.chart()));
    let (mode, residual) = cheapest(lanes(state.rotation), points);
    (mode, turned[usize::from(mode)], residual)
}

const PART: VectorContext = (Slot::Other, 0, Mark::NONE, 0);

/// What a mover's fall velocity usually is: zero, one axis of its velocity, or unchanged.
fn usual_falls(from: &Quantised, [x, y, z]: [i32; 3]) -> [[i32; 3]; 5] {
    [[0; 3], [x, 0, 0], [0, y, 0], [0, 0, z], from.angular]
}

/// What its air velocity usually is: zero, the rest of its velocity, or unchanged.
fn usual_airs(from: &Quantised, state: &Quantised) -> [[i32; 3]; 3] {
    [[0; 3], axes(lanes(state.linear) - lanes(state.angular)), from.air]
}

fn write_parts(
    writer: &mut BitWriter,
    codes: &Codes,
    context: Context,
    from: &Quantised,
    state: &Quantised,
) -> Mark {
    let fall = usual_falls(from, state.linear).iter().position(|&usual| usual == state.angular);
    let air = usual_airs(from, state).iter().position(|&usual| usual == state.air);
    let symbol = (fall.unwrap_or(5) * 4 + air.unwrap_or(3)) as u8;
    codes.write(writer, context, symbol);
    for (usual, value, before) in [(fall, state.angular, from.angular), (air, state.air, from.air)] {
        if usual.is_none() {
            write_vector(writer, codes, PART, &Measured::new(lanes(value) - lanes(before)));
        }
    }
    Mark(symbol)
}

fn read_parts(
    reader: &mut BitReader,
    codes: &Codes,
    context: Context,
    from: &Quantised,
    state: &mut Quantised,
    meter: &mut impl Meter,
) -> Result<Mark, PacketError> {
    let symbol = codes.read(reader, context, meter);
    let mut part = |usual: Option<&[i32; 3]>, before| match usual {
        Some(usual) => Ok(*usual),
        None => {
            read_vector(reader, codes, PART, meter).map(|(change, _)| axes(lanes(before) + lanes(change)))
        }
    };
    state.angular = part(usual_falls(from, state.linear).get(usize::from(symbol / 4)), from.angular)?;
    state.air = part(usual_airs(from, state).get(usize::from(symbol % 4)), from.air)?;
    Ok(Mark(symbol))
}
