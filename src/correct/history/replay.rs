use glam::Vec3;

use super::History;
use super::trail::Sample;
use crate::correct::Body;
use crate::correct::access::Access;
use crate::correct::feed::Snapshot;
use crate::correct::kinematics::{Kinematics, rotated, rotation_between, turn};
use crate::{Dim, NetworkApplyContext};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Push {}

pub(super) fn extrapolate(motion: &Kinematics, seconds: f32, gravity: Vec3) -> Kinematics {
    let airborne = motion.linear.dot(gravity).abs() > gravity.length_squared() * 0.02;
    motion.advanced(seconds, if airborne { gravity } else { Vec3::ZERO })
}

pub(super) fn keep_pushing<B: Body + ?Sized>(
    _: &mut History<B::Dim>,
    _: &mut Access<B>,
    _: &NetworkApplyContext,
) {
}

pub(super) fn reconcile<D: Dim>(
    history: &mut History<D>,
    snapshot: &Snapshot,
    gravity: Vec3,
    ctx: &NetworkApplyContext,
) -> Kinematics {
    let age = ctx.age.min(history.settings.window).as_secs_f64();
    let time = history.feed.now - age;
    let samples = &mut history.trail.samples;
    let next = samples.partition_point(|sample| sample.time <= time);
    let remote = snapshot.motion;
    let past = match (next.checked_sub(1).map(|last| samples[last]), samples.get(next)) {
        (Some(from), Some(to)) => {
            let share = ((time - from.time) / (to.time - from.time)) as f32;
            let (from, to) = (from.state, to.state);
            Some(Kinematics {
                position: from.position.lerp(to.position, share),
                rotation: turn(from.rotation, to.rotation, share),
                linear: from.linear.lerp(to.linear, share),
                angular: from.angular.lerp(to.angular, share),
            })
        }
        _ => None,
    };
    samples.drain(..next);
    let past = past.filter(|past| past.linear.distance(remote.linear) <= history.settings.velocity_threshold);
    let mut last = past.map(|past| (time, past, remote));
    for sample in samples.iter_mut() {
        let local = sample.state;
        sample.state = match last {
            None => extrapolate(&remote, (sample.time - time) as f32, gravity),
            Some((then, from, owner)) => {
                let span = (sample.time - then) as f32;
                let (linear, angular) = (owner.linear - from.linear, owner.angular - from.angular);
                Kinematics {
                    position: owner.position + (local.position - from.position) + linear * span,
                    rotation: rotated(
                        owner.rotation,
                        rotation_between(from.rotation, local.rotation) + angular * span,
                    ),
                    linear: local.linear + linear,
                    angular: local.angular + angular,
                }
            }
        };
        last = last.map(|_| (sample.time, local, sample.state));
    }
    samples.push_front(Sample { time, state: remote });
    history.trail.slept_before = false;
    samples.back().map_or(remote, |sample| sample.state)
}
