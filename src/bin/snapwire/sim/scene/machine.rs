//! Kinematic bodies that run to a timetable: platforms, lifts and doors.

use glam::{Quat, Vec3};

use crate::sim::motion::Pose;

/// It waits at its start, travels to its end, waits there, and travels back.
#[derive(Clone, Copy)]
pub struct Machine {
    pub body: usize,
    /// Its position at the start.
    pub home: Vec3,
    pub stroke: Stroke,
    pub wait_ticks: u32,
    pub travel_ticks: u32,
}

/// The move from a machine's start to its end.
#[derive(Clone, Copy)]
pub enum Stroke {
    Slide(Vec3),
    /// About an upright axis through `pivot`.
    Swing {
        pivot: Vec3,
        angle: f32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Start,
    End,
}

impl Machine {
    pub fn pose(&self, tick: u32) -> Pose {
        let travelled =
            self.since_stop(tick).saturating_sub(self.wait_ticks) as f32 / self.travel_ticks as f32;
        let eased = travelled * travelled * (3.0 - 2.0 * travelled);
        let share = if self.last_stop(tick) == Stop::Start { eased } else { 1.0 - eased };
        match self.stroke {
            Stroke::Slide(way) => Pose { position: self.home + way * share, rotation: Quat::IDENTITY },
            Stroke::Swing { pivot, angle } => {
                let rotation = Quat::from_rotation_z(angle * share);
                Pose { position: pivot + rotation * (self.home - pivot), rotation }
            }
        }
    }

    /// Whether it is at this stop with at least half its wait to come, which is time enough to get on or off.
    pub fn has_arrived(&self, stop: Stop, tick: u32) -> bool {
        self.last_stop(tick) == stop && self.since_stop(tick) <= self.wait_ticks / 2
    }

    fn last_stop(&self, tick: u32) -> Stop {
        if (tick / (self.wait_ticks + self.travel_ticks)).is_multiple_of(2) { Stop::Start } else { Stop::End }
    }

    fn since_stop(&self, tick: u32) -> u32 {
        tick % (self.wait_ticks + self.travel_ticks)
    }
}
