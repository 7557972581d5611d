//! How far off a player's ball is just after the player's own hits.

/// A hit is watched for a third of a second, and touches within that time are part of it.
const WATCHED_TICKS: u64 = 20;
/// Clients do not predict goals, so hits are left out if they are watched from this long before one until this
/// long after it.
const BEFORE_GOAL: u64 = 2;
pub const AFTER_GOAL: u64 = 25;

struct Hit {
    tick: u64,
    worst_error: f32,
}

/// One player's hits.
#[derive(Default)]
pub struct HitMeter {
    /// Every tick with a touch, as one that is near a goal must not hide the next.
    touches: Vec<Hit>,
}

impl HitMeter {
    /// Call for each tick that the client drew, in order.
    pub fn observe(&mut self, tick: u64, is_hit: bool, ball_error: f32) {
        if is_hit {
            self.touches.push(Hit { tick, worst_error: 0.0 });
        }
        for hit in self.touches.iter_mut().rev().take_while(|hit| tick < hit.tick + WATCHED_TICKS) {
            hit.worst_error = hit.worst_error.max(ball_error);
        }
    }

    /// The worst error after each hit that counts, given the ticks of the goals and the last tick of the run.
    pub fn errors(&self, goals: &[u64], last_tick: u64) -> Vec<f32> {
        let is_clear = |hit: &&Hit| {
            let last_watched = hit.tick + WATCHED_TICKS - 1;
            let is_near = |&goal: &u64| last_watched + BEFORE_GOAL >= goal && hit.tick < goal + AFTER_GOAL;
            last_watched <= last_tick && !goals.iter().any(is_near)
        };
        let mut hits: Vec<&Hit> = self.touches.iter().filter(is_clear).collect();
        hits.dedup_by(|later, earlier| later.tick <= earlier.tick + WATCHED_TICKS);
        hits.iter().map(|hit| hit.worst_error).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ball's error is the number of the tick.
    fn errors(touches: &[u64], goals: &[u64]) -> Vec<f32> {
        let mut meter = HitMeter::default();
        (1..=200).for_each(|tick| meter.observe(tick, touches.contains(&tick), tick as f32));
        meter.errors(goals, 200)
    }

    #[test]
    fn a_hit_is_watched_for_twenty_ticks_with_the_touches_in_them() {
        assert_eq!(errors(&[10, 11, 30, 31, 190], &[]), [29.0, 50.0]);
    }

    #[test]
    fn hits_around_a_goal_are_left_out() {
        assert_eq!(errors(&[78, 125], &[100]), [97.0, 144.0]);
        assert!(errors(&[79, 124], &[100]).is_empty());
    }
}
