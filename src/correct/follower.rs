use super::blend_follower::BlendFollower;
use super::kinematics::Kinematics;
use super::slumber::Slumber;
use super::{Body, CorrectionOutcome, Forecast, History, Interpolation, Pose};
use crate::state::{Dim, NetworkApplyContext, RigidBodyNetState, SettingError};

/// One replica's corrector, of any kind. Keep one beside each body.
///
/// ```
/// use snapwire::correct::{Body, Follower, History, Pose};
/// use snapwire::{D3, NetworkApplyContext, RigidBodyNetState};
///
/// let follower = Follower::from(History::<D3>::new([0.0, -9.81, 0.0]));
///
/// fn tick(
///     follower: &mut Follower<D3>,
///     body: &mut impl Body<Dim = D3>,
///     state: &RigidBodyNetState<D3>,
///     ctx: &NetworkApplyContext,
/// ) -> Pose<D3> {
///     follower.correct(body, state, ctx);
///     // ... step the world ...
///     follower.pose(body)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Follower<D: Dim> {
    corrector: Corrector<D>,
    slumber: Option<Slumber<D>>,
}

#[derive(Clone, Debug)]
enum Corrector<D: Dim> {
    Blend(Box<BlendFollower<D>>),
    Forecast(Box<Forecast<D>>),
    History(Box<History<D>>),
    Interpolation(Box<Interpolation<D>>),
}

impl<D: Dim> Follower<D> {
    /// A follower that blends like [`RigidBodyCorrection`](super::RigidBodyCorrection), but also remembers earlier
    /// ticks. It leaves a replica alone if it is already right. It snaps a replica that is stuck, or is still out
    /// of place a second after its owner fell asleep.
    ///
    /// To make a follower of the other three correctors, use `from`.
    pub fn blend() -> Self {
        Self { corrector: Corrector::Blend(Box::default()), slumber: None }
    }

    /// Scales the settings for a world with this many units to the metre, such as 100 pixels. Gravity is not
    /// scaled.
    pub fn scaled(mut self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        match self.corrector_mut() {
            Corrector::Forecast(forecast) => {
                forecast.set_settings(forecast.settings().scaled(units_per_metre)?)
            }
            Corrector::History(history) => history.set_settings(history.settings().scaled(units_per_metre)?),
            Corrector::Blend(_) | Corrector::Interpolation(_) => {}
        }
        Ok(self)
    }

    /// Corrects the replica. Call it on every tick, whether or not a snapshot has come.
    pub fn correct<B: Body<Dim = D> + ?Sized>(
        &mut self,
        body: &mut B,
        state: &RigidBodyNetState<D>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        Slumber::around(&mut self.slumber, body, state, ctx, |body| match &mut self.corrector {
            Corrector::Blend(blend) => blend.correct(body, state, ctx),
            Corrector::Forecast(forecast) => forecast.correct(body, state, ctx),
            Corrector::History(history) => history.correct(body, state, ctx),
            Corrector::Interpolation(interpolation) => interpolation.correct(body, state, ctx),
        })
    }

    /// The pose to draw the body at.
    pub fn pose<B: Body<Dim = D> + ?Sized>(&self, body: &B) -> Pose<D> {
        match &self.corrector {
            Corrector::History(history) => history.pose(body),
            _ => Pose::of(body),
        }
    }

    pub(crate) fn drawn(&self, body: &Kinematics) -> Kinematics {
        self.history().map_or(*body, |history| history.drawn(body))
    }

    /// The interpolation that moves the body, which may be a forecast's fallback.
    pub(crate) fn playback(&mut self) -> Option<&mut Interpolation<D>> {
        match self.corrector_mut() {
            Corrector::Interpolation(interpolation) => Some(interpolation),
            Corrector::Forecast(forecast) => forecast.fallback(),
            _ => None,
        }
    }

    /// The pose that the last call aimed at, for debug drawing.
    pub fn target(&self) -> Option<Pose<D>> {
        match &self.corrector {
            Corrector::Blend(blend) => blend.target(),
            Corrector::Forecast(forecast) => forecast.target(),
            Corrector::History(history) => history.target(),
            Corrector::Interpolation(interpolation) => interpolation.target(),
        }
    }

    /// Forgets the past and keeps the settings. Call it when the body gets another owner, or after
    /// ticks on which it wasn't followed.
    pub fn reset(&mut self) {
        match self.corrector_mut() {
            Corrector::Blend(blend) => **blend = BlendFollower::default(),
            Corrector::Forecast(forecast) => forecast.reset(),
            Corrector::History(history) => history.reset(),
            Corrector::Interpolation(interpolation) => interpolation.reset(),
        }
    }

    /// Whatever is changed may give the corrector something to do.
    fn corrector_mut(&mut self) -> &mut Corrector<D> {
        self.slumber = None;
        &mut self.corrector
    }

    /// The history corrector, if that is what this is.
    pub fn history(&self) -> Option<&History<D>> {
        if let Corrector::History(history) = &self.corrector { Some(history) } else { None }
    }

    /// The history corrector, to change.
    pub fn history_mut(&mut self) -> Option<&mut History<D>> {
        if let Corrector::History(history) = self.corrector_mut() { Some(history) } else { None }
    }

    /// The interpolation corrector, if that is what this is.
    pub fn interpolation(&self) -> Option<&Interpolation<D>> {
        if let Corrector::Interpolation(interpolation) = &self.corrector { Some(interpolation) } else { None }
    }

    /// The interpolation corrector, to change.
    pub fn interpolation_mut(&mut self) -> Option<&mut Interpolation<D>> {
        if let Corrector::Interpolation(interpolation) = self.corrector_mut() {
            Some(interpolation)
        } else {
            None
        }
    }

    /// The forecast corrector, if that is what this is.
    pub fn forecast(&self) -> Option<&Forecast<D>> {
        if let Corrector::Forecast(forecast) = &self.corrector { Some(forecast) } else { None }
    }

    /// The forecast corrector, to report contacts to or to change.
    pub fn forecast_mut(&mut self) -> Option<&mut Forecast<D>> {
        if let Corrector::Forecast(forecast) = self.corrector_mut() { Some(forecast) } else { None }
    }
}

impl<D: Dim> From<Forecast<D>> for Follower<D> {
    fn from(forecast: Forecast<D>) -> Self {
        Self { corrector: Corrector::Forecast(Box::new(forecast)), slumber: None }
    }
}

impl<D: Dim> From<History<D>> for Follower<D> {
    fn from(history: History<D>) -> Self {
        Self { corrector: Corrector::History(Box::new(history)), slumber: None }
    }
}

impl<D: Dim> From<Interpolation<D>> for Follower<D> {
    fn from(interpolation: Interpolation<D>) -> Self {
        Self { corrector: Corrector::Interpolation(Box::new(interpolation)), slumber: None }
    }
}
