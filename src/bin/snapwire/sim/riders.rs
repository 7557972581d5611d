//! How far riders are drawn from their place on their carriers.

use glam::Vec3;
use serde::Serialize;

use super::layout::{Drive, Layout, Shape};
use super::metrics::{Distribution, Spread};
use super::observe::{Seen, Truth};
use super::time::TICK_RATE;

/// A body rides while its underside is this close to the top of a carrier.
const FOOTING: f32 = 0.1;

/// Gathers the errors, in a carrier's frame, of whatever stands on a moving carrier in the owner's world.
#[derive(Default)]
pub struct RiderMeter {
    characters: Distribution,
    bodies: Distribution,
}

/// Characters and rigid bodies are kept apart, because different correctors move them.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Riders {
    pub characters: Rides,
    pub bodies: Rides,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rides {
    pub error_m: Spread,
    /// Summed over the riders. A small error says little if they fell off at once.
    pub seconds: f64,
}

impl RiderMeter {
    pub fn observe(&mut self, layout: &Layout, truth: &[Option<Truth>], seen: &[Option<Seen>]) {
        let bodies = || {
            let views = layout.bodies.iter().zip(truth).zip(seen);
            views.filter_map(|((spec, truth), seen)| {
                Some((spec, truth.as_ref()?.motion, seen.as_ref()?.motion))
            })
        };
        for (spec, carrier, drawn_carrier) in bodies().filter(|(spec, ..)| spec.drive == Drive::Carrier) {
            if !carrier.is_moving() && !carrier.is_turning() {
                continue;
            }
            for (rider_spec, rider, drawn) in bodies().filter(|(spec, ..)| spec.drive == Drive::Free) {
                let place = carrier.pose.to_local(rider.pose.position);
                if stands_on(spec.shape, rider_spec.shape, place, layout.up()) {
                    let is_character = matches!(rider_spec.shape, Shape::Walker { .. });
                    let errors = if is_character { &mut self.characters } else { &mut self.bodies };
                    errors.add(drawn_carrier.pose.to_local(drawn.pose.position).distance(place));
                }
            }
        }
    }

    /// `None` for a scene without carriers.
    pub fn figures(&self, layout: &Layout) -> Option<Riders> {
        let rides = |errors: &Distribution| Rides {
            error_m: errors.spread(),
            seconds: errors.count() as f64 / f64::from(TICK_RATE),
        };
        let has_carriers = layout.bodies.iter().any(|body| body.drive == Drive::Carrier);
        has_carriers.then(|| Riders { characters: rides(&self.characters), bodies: rides(&self.bodies) })
    }
}

/// `place` is the rider's centre in the carrier's frame.
fn stands_on(carrier: Shape, rider: Shape, place: Vec3, up: Vec3) -> bool {
    let (deck, reach) = (carrier.half_size(up), rider.half_size(up));
    let is_above = place.reject_from_normalized(up).abs().cmple(deck).all();
    is_above && (place - deck - reach).dot(up).abs() <= FOOTING
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;
    use crate::sim::layout::Material;
    use crate::sim::motion::{Motion, Pose};

    #[test]
    fn only_what_stands_on_a_moving_carrier_counts_and_in_the_carriers_frame() {
        let mut layout = Layout::default();
        layout.add_body(Shape::cube(4.0), Vec3::ZERO, Material::PLAIN).drive = Drive::Carrier;
        // One rides, one is beside the carrier, and one is in the air above it.
        for position in [[1.0, 0.0, 2.5], [3.0, 0.0, 2.5], [1.0, 0.0, 3.0]] {
            layout.add_body(Shape::cube(1.0), position.into(), Material::PLAIN);
        }
        let mut meter = RiderMeter::default();
        for spin in [Vec3::ZERO, Vec3::Z] {
            let drawn_carrier = Pose { position: Vec3::X * 9.0, rotation: Quat::from_rotation_z(1.0) };
            let (mut truth, mut seen) = (Vec::new(), Vec::new());
            for body in &layout.bodies {
                let pose = Pose { position: body.position, ..Pose::default() };
                truth.push(Some(Truth { motion: Motion { pose, spin, ..Motion::default() }, owner: 0 }));
                // Each is drawn a tenth further from the carrier's axis than it is.
                let position = drawn_carrier.to_world(body.position * Vec3::new(1.1, 1.1, 1.0));
                let motion = Motion { pose: Pose { position, ..drawn_carrier }, ..Motion::default() };
                seen.push(Some(Seen { motion, ..Seen::default() }));
            }
            meter.observe(&layout, &truth, &seen);
        }
        let Riders { characters, bodies } = meter.figures(&layout).unwrap();
        assert_eq!([characters.seconds, bodies.seconds], [0.0, 1.0 / 60.0]);
        assert!((bodies.error_m.mean.unwrap() - 0.1).abs() < 1e-5, "{bodies:?}");
    }
}
