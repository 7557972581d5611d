//! The server finds what a player was seeing.

use snapwire::endpoint::{RewindError, Server};
use snapwire::{D2, D3, EntityId, NetState, RigidBodyNetState, Timestamp};

use crate::support::*;

/// A server at 100 ticks a second, so that tick `n` is at `10 * n` ms.
struct Stage {
    server: Server<usize>,
    target: EntityId,
}

impl Stage {
    fn new() -> Self {
        let mut server =
            Server::new(&plain(stream()).with_tick_rate(100.0).with_max_rewind(ms(500))).unwrap();
        Self { target: server.spawn("target").unwrap(), server }
    }

    fn tick(&mut self) {
        assert!(self.server.tick(Timestamp::from_millis(10 * (self.server.tick_number() as i64 + 1))));
    }

    fn step(&mut self, state: impl Into<NetState>) {
        self.tick();
        self.server.set_state(self.target, state).unwrap();
    }

    fn x_at(&self, millis: i64) -> Result<f32, RewindError> {
        let pose = self.server.pose_at::<D3>(self.target, Timestamp::from_millis(millis))?;
        Ok((pose.position[0] * 1000.0).round() / 1000.0)
    }
}

#[test]
fn a_pose_lies_between_its_ticks_as_far_back_as_the_limit() {
    let mut stage = Stage::new();
    stage.step(at([1.0, 0.0, 0.0]));
    assert_eq!(stage.x_at(9), Err(RewindError::NoPose));
    (2..=100).for_each(|tick| stage.step(at([tick as f32, 0.0, 0.0])));
    assert_eq!([500, 733, 1000].map(|millis| stage.x_at(millis)), [Ok(50.0), Ok(73.3), Ok(100.0)]);
    assert_eq!(stage.x_at(499), Err(RewindError::TooOld(ms(500))));
    assert_eq!(stage.x_at(1001), Err(RewindError::Future));
    stage.server.despawn(stage.target).unwrap();
    stage.server.spawn("target").unwrap();
    assert_eq!(stage.x_at(900), Err(RewindError::UnknownEntity));
}

#[test]
fn a_sleeper_stays_put_until_the_tick_before_it_wakes() {
    let mut stage = Stage::new();
    stage.step(RigidBodyNetState::<D3>::new([1.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0]).with_asleep(true));
    (2..100).for_each(|_| stage.tick());
    stage.step(at([2.0, 0.0, 0.0]));
    assert_eq!([600, 990, 995].map(|millis| stage.x_at(millis)), [Ok(1.0), Ok(1.0), Ok(1.5)]);
}

#[test]
fn no_pose_is_on_the_way_of_a_teleport_whenever_that_is_marked() {
    for moment in ["before the tick", "before the state", "after the state"] {
        let mut stage = Stage::new();
        let mark =
            |stage: &mut Stage, now| (now == moment).then(|| stage.server.teleport(stage.target).unwrap());
        [1.0, 2.0].into_iter().for_each(|x| stage.step(at([x, 0.0, 0.0])));
        mark(&mut stage, "before the tick");
        stage.tick();
        mark(&mut stage, "before the state");
        stage.server.set_state(stage.target, at([50.0, 0.0, 0.0])).unwrap();
        mark(&mut stage, "after the state");
        stage.step(at([51.0, 0.0, 0.0]));
        assert_eq!([15, 25, 30, 35].map(|it| stage.x_at(it)), [1.5, 2.0, 50.0, 50.5].map(Ok), "{moment}");
    }
}

#[test]
fn a_riders_pose_is_in_the_world() {
    let mut stage = Stage::new();
    let ship = stage.server.spawn("ship").unwrap();
    stage.step(at([7.0, 0.0, 0.0]));
    stage.server.set_parent(stage.target, Some(ship)).unwrap();
    for x in [10.0, 20.0] {
        stage.step(at([1.0, 0.0, 0.0]));
        let about_turn = RigidBodyNetState::<D3>::new([x, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]);
        stage.server.set_state(ship, about_turn.with_velocities([1.0, 0.0, 0.0], [0.0; 3])).unwrap();
    }
    assert_eq!([15, 25].map(|millis| stage.x_at(millis)), [Ok(7.0), Ok(14.0)]);
    stage.server.set_parent(ship, Some(stage.target)).unwrap();
    stage.server.set_state(ship, at([0.0; 3])).unwrap();
    assert_eq!(stage.x_at(30), Err(RewindError::NoPose));
}

#[test]
fn a_flat_pose_turns_the_short_way() {
    let mut stage = Stage::new();
    for (y, angle) in [(1.0, 3.0), (2.0, -3.0)] {
        stage.step(RigidBodyNetState::<D2>::new([0.0, y], angle).with_velocities([0.0, 1.0], 1.0));
    }
    let pose = stage.server.pose_at::<D2>(stage.target, Timestamp::from_micros(12_500)).unwrap();
    assert!((pose.position[1] - 1.25).abs() < 1e-5 && (pose.rotation - 3.0708).abs() < 1e-3, "{pose:?}");
}

#[test]
fn the_view_time_is_what_the_player_was_drawing() {
    for_seeds(4, |seed| {
        let mut rig = Rig::new(seed, stream().with_send_rate(30.0), |it| Controls::new().config(it));
        rig = rig.with_seats(1, &usual_link().with_delay(ms(100))).joined();
        rig.client(0).set_view_delay(Some(ms(150)));
        rig.wait(4.0);
        let (mut drawn, mut errors) = (std::collections::HashMap::new(), Vec::new());
        rig.run(4.0, |rig, turn| match turn {
            Turn::Client(_) => {
                let Seat { client, frames, .. } = &rig.seats[0];
                let ago = frames.clock(rig.now).since(client.tick_time()) + ms(150);
                drawn.insert(client.tick_number(), rig.frames.clock(rig.now) - ago);
            }
            Turn::Server => {
                let view = rig.server.view_time(rig.peer(0)).unwrap();
                errors.extend(
                    drawn.get(&rig.server.tick_number()).map(|&drawn| seconds(view) - seconds(drawn)),
                );
            }
        });
        // The clocks are synchronised to within the link's jitter and a frame.
        assert!(errors.len() > 200 && errors.iter().all(|error| error.abs() < 0.02), "{errors:?}");
    });
}
