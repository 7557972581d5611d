//! Decides what velocity to extrapolate by. The one that is sent is only that of the owner's last tick.
//!
//! It is zero if the profile leaves it out. If the owner moves the body once a frame, it is zero and too high
//! in turn, and after a jump from one cell to the next it is huge. The poses tell these cases apart.

use glam::Vec3;

/// The weight of each interval in the running errors.
const GAIN: f32 = 0.5;
/// The poses take over once they foretell the motion this many times as well.
const ADVANTAGE: f32 = 2.0;
/// Over more seconds than this, bounces and swings explain any difference between a velocity and the poses.
const BRIEF: f32 = 0.12;
/// In seconds: the time over which uneven steps are evened out, and the longest that a frame holds a body still.
const EVENING_TIME: f32 = 0.08;
pub(super) const LONGEST_FRAME: f32 = 0.09;
/// A body that was seen standing has set off anew if its next snapshot takes more seconds than this.
const LONGEST_STAND: f32 = 0.2;
/// A longer time between snapshots is an outage, and says nothing about the send rate.
pub(super) const LONGEST_INTERVAL: f32 = 1.0;
/// Less than this share of the noise is no motion at all.
const TRACE: f32 = 0.01;
/// A body that is moved by hand may get this much faster from one snapshot to the next and be believed at once.
const GROWTH: f32 = 1.5;

/// What one interval between snapshots says of a linear or an angular velocity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    pub sent: Vec3,
    /// The mean velocity between the two poses.
    pub chord: Vec3,
    /// A difference in velocity that the poses' rounding explains.
    pub noise: f32,
    /// Whether the owner moves the body by hand, so that nothing carries it on.
    pub is_kinematic: bool,
    /// The seconds between the two poses.
    pub gap: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trust {
    pub goes_by_poses: bool,
    /// Whether a velocity other than zero was ever sent.
    is_ever_sent: bool,
    sent: Vec3,
    /// What the poses gave for the velocity.
    by_poses: Vec3,
    /// How many intervals the body has moved in since it last stood for long, and whether it stood in the last.
    moves: u8,
    has_just_stood: bool,
    /// How far the sent velocity and the poses' have lately been from the motion that came next.
    sent_error: f32,
    poses_error: f32,
    /// The last velocity that was chosen, and how much that had changed.
    chosen: Vec3,
    change: f32,
}

impl Trust {
    /// The velocity of a snapshot that has no other to be compared with.
    pub fn first(&mut self, sent: Vec3) -> Vec3 {
        *self = Self { sent, chosen: sent, is_ever_sent: sent != Vec3::ZERO, ..Self::default() };
        sent
    }

    /// The velocity of a snapshot after a teleport, which may be that of the jump itself.
    pub fn after_jump(&mut self, sent: Vec3, is_kinematic: bool) -> Vec3 {
        self.sent = if is_kinematic { sent.clamp_length_max(self.limit()) } else { sent };
        self.choose(self.sent, is_kinematic)
    }

    pub fn weigh(&mut self, Evidence { sent, chord, noise, is_kinematic, gap }: Evidence) -> Vec3 {
        // An engine's arithmetic leaves a trace of motion in a body that stands still.
        let cleaned = |velocity: Vec3| if velocity.length() > TRACE * noise { velocity } else { Vec3::ZERO };
        let chord = cleaned(chord);
        self.is_ever_sent |= sent != Vec3::ZERO;
        self.sent_error += (self.sent.distance(chord) - self.sent_error) * GAIN;
        self.poses_error += (self.by_poses.distance(chord) - self.poses_error) * GAIN;
        if !(self.sent_error + self.poses_error).is_finite() {
            return self.first(sent);
        }
        // A velocity that is sent and yet wrong comes with poses that move in uneven steps.
        let is_uneven = self.is_ever_sent || is_kinematic;
        self.by_poses = if is_uneven { self.by_poses.lerp(chord, gap / (gap + EVENING_TIME)) } else { chord };
        let may_be_wrong = is_kinematic || sent == Vec3::ZERO || gap <= BRIEF;
        if may_be_wrong && self.sent_error > ADVANTAGE * self.poses_error + noise {
            self.goes_by_poses = true;
        } else if sent != Vec3::ZERO && self.sent_error <= self.poses_error + 0.5 * noise {
            self.goes_by_poses = false;
        }
        let has_paused = gap > LONGEST_INTERVAL || (self.has_just_stood && gap > LONGEST_STAND);
        let has_stopped =
            chord == Vec3::ZERO && cleaned(sent) == Vec3::ZERO && (!is_uneven || gap > LONGEST_FRAME);
        self.has_just_stood = chord == Vec3::ZERO;
        if has_paused || has_stopped {
            self.moves = 0;
        }
        if has_stopped {
            self.by_poses = Vec3::ZERO;
        }
        self.moves = self.moves.saturating_add((chord != Vec3::ZERO).into());
        self.sent = sent;
        // A single move may as well be a body being put somewhere else.
        let by_poses = if self.moves > 1 || !is_uneven { self.by_poses } else { Vec3::ZERO };
        self.choose(if self.goes_by_poses { by_poses } else { sent }, is_kinematic)
    }

    /// The highest speed that goes on from the last snapshots' motion.
    fn limit(&self) -> f32 {
        let speed = self.chosen.length();
        (speed * GROWTH).max(speed + self.change * GROWTH).max(0.0)
    }

    fn choose(&mut self, velocity: Vec3, is_kinematic: bool) -> Vec3 {
        let believed = if is_kinematic { velocity.clamp_length_max(self.limit()) } else { velocity };
        // A move that was not borne out must not vouch for the next.
        self.change = if velocity == Vec3::ZERO { 0.0 } else { velocity.distance(self.chosen) };
        self.chosen = velocity;
        believed
    }
}
