//! How a game's peers are linked, and how their replicas follow.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use snapwire::Dim;
use snapwire::correct::{Follower, Forecast, History, Interpolation};
use snapwire::link::Conditions;
use snapwire::room::Following;

use crate::net::{Net, Shape};

pub const DT: f32 = 1.0 / 60.0;
pub const PEERS: [&str; 3] = ["a", "b", "c"];
/// It is not a star's relay, so it may leave or crash.
pub const FIRST_OWNER: &str = "b";
/// In seconds.
pub const TIMEOUT: f32 = 3.0;

/// Runs a test with each setup, and fails at the end if it failed with any.
#[track_caller]
pub fn for_each(setups: impl IntoIterator<Item = Setup>, test: impl Fn(Setup)) {
    let fails = |setup: &Setup| {
        catch_unwind(AssertUnwindSafe(|| test(*setup))).inspect_err(|_| println!("  in {setup:?}")).is_err()
    };
    let failures = setups.into_iter().filter(fails).count();
    assert!(failures == 0, "{failures} setups failed");
}

pub fn ticks(seconds: f32) -> u32 {
    (seconds / DT).round() as u32
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Corrector {
    History,
    Forecast,
    Blend,
    Interpolation,
}

impl Corrector {
    pub const ALL: [Self; 4] = [Self::History, Self::Forecast, Self::Blend, Self::Interpolation];

    pub fn follower<D: Dim>(self, gravity: D::Vector) -> Follower<D> {
        match self {
            Self::History => History::new(gravity).into(),
            Self::Forecast => Forecast::new(gravity).into(),
            Self::Blend => Follower::blend(),
            Self::Interpolation => Interpolation::new().into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Helper {
    RoomBinding,
    RoomBodies,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub corrector: Corrector,
    pub following: Following,
    pub helper: Helper,
    pub is_star: bool,
    /// In seconds, between the two peers that are furthest apart.
    pub delay: f32,
    /// Updates a second.
    pub rate: f32,
    pub loss: f32,
    pub seed: u64,
}

impl Setup {
    pub const PLAIN: Self = Self {
        corrector: Corrector::History,
        following: Following::Dynamic,
        helper: Helper::RoomBinding,
        is_star: false,
        delay: 0.05,
        rate: 20.0,
        loss: 0.0,
        seed: 1,
    };

    /// Every corrector, and kinematic following in a `History` room, through `RoomBinding`.
    pub fn each_way() -> impl Iterator<Item = Self> {
        let dynamic = Corrector::ALL.map(|corrector| Self { corrector, ..Self::PLAIN });
        dynamic.into_iter().chain([Self { following: Following::Kinematic, ..Self::PLAIN }])
    }

    /// The same through both helpers.
    pub fn each_way_and_helper() -> impl Iterator<Item = Self> {
        Self::each_way().flat_map(|setup| [setup, Self { helper: Helper::RoomBodies, ..setup }])
    }

    /// Whether replicas are played back, rather than simulated.
    pub fn is_played(&self) -> bool {
        self.following == Following::Kinematic || self.corrector == Corrector::Interpolation
    }

    /// Of each link.
    pub fn conditions(&self) -> Conditions {
        let hops = if self.is_star { 2.0 } else { 1.0 };
        Conditions::default().with_delay(Duration::from_secs_f32(self.delay / hops)).with_loss(self.loss)
    }

    pub(super) fn net(self) -> Net {
        let shape = if self.is_star { Shape::STAR } else { Shape::MESH };
        let mut net = Net::with_conditions(shape, self.conditions(), self.seed);
        net.tick = Duration::from_secs_f32(DT);
        net.hands_out_contexts = false;
        net.adjust_stream =
            Box::new(move |stream| stream.with_send_rate(self.rate).with_nonce(self.seed as u32));
        net.adjust = Box::new(move |config| {
            config.with_following(self.following).with_timeout(Duration::from_secs_f32(TIMEOUT))
        });
        net
    }
}
