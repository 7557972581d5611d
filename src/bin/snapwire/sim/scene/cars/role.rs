//! Who plays with whom, and who goes for the ball. `places` are the cars' positions, by seat.

use glam::Vec3;

/// A car is beaten to the ball if it is this many times as far from it as another.
const BEATEN_RATIO: f32 = 1.5;

/// The teams take alternate seats. Team 0 plays toward +x, and team 1 toward -x.
pub fn team_of(seat: usize) -> usize {
    seat % 2
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Drive at the ball.
    Attack,
    /// Keep moving, somewhere behind the ball.
    Support,
}

impl Role {
    /// Of each team, the car that is nearest to the ball attacks.
    pub fn in_derby(seat: usize, places: &[Vec3], ball: Vec3) -> Self {
        let mut team = (0..places.len()).filter(|&other| team_of(other) == team_of(seat));
        let is_nearest = team.all(|other| places[other].distance(ball) >= places[seat].distance(ball));
        if is_nearest { Self::Attack } else { Self::Support }
    }

    /// The same, but a car that is beaten to the ball falls back, as there is a goal to defend.
    pub fn in_match(seat: usize, places: &[Vec3], ball: Vec3) -> Self {
        let distance = places[seat].distance(ball);
        let is_beaten = places.iter().any(|other| distance > BEATEN_RATIO * other.distance(ball));
        if is_beaten { Self::Support } else { Self::in_derby(seat, places, ball) }
    }
}
