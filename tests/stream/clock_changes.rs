//! Clocks that step, stall or change their rate, and links that only look as if they had.

use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::{Config, EntityId, PacketKind, PeerId, Receiver, Sender, Timestamp};

use crate::support::*;

const SENDER: usize = 0;
const RECEIVER: usize = 1;
const TWO_SECONDS: usize = 125;

/// Two ends with clocks of their own, over links that run on real time.
struct Ends {
    sender: Sender,
    peer: PeerId,
    entity: Option<EntityId>,
    receiver: Receiver,
    down: Link,
    up: Link,
    real: Timestamp,
    clocks: [Timestamp; 2],
    rates: [f64; 2],
    frame: Duration,
    pongs: usize,
}

impl Ends {
    fn settled(config: &Config, conditions: &Conditions, is_idle: bool, seed: u64) -> Self {
        let Pair { mut sender, peer, receiver, down, up, .. } = Pair::over(config, conditions, seed);
        let entity = (!is_idle).then(|| sender.spawn("a").unwrap());
        let clocks = [5_000_000, 9_000_000].map(Timestamp::from_millis);
        let (real, rates) = (Timestamp::ZERO, [1.0; 2]);
        let mut ends =
            Self { sender, peer, entity, receiver, down, up, real, clocks, rates, frame: TICK, pongs: 0 };
        // The change that follows falls anywhere between two pings.
        ends.run(400 + seed as usize * 37 % TWO_SECONDS);
        ends
    }

    /// Returns the largest error of the receiver's estimate, in milliseconds.
    fn run(&mut self, ticks: usize) -> f64 {
        (0..ticks).map(|_| self.tick()).fold(0.0, f64::max)
    }

    fn tick(&mut self) -> f64 {
        self.real += self.frame;
        for end in [SENDER, RECEIVER] {
            self.clocks[end] += self.frame.mul_f64(self.rates[end]);
        }
        let Self { real, clocks, rates, .. } = *self;
        let on_clock = |end: usize, arrival| clocks[end] - real.since(arrival).mul_f64(rates[end]);
        while let Some((arrival, packet)) = self.up.poll(real) {
            self.sender.receive(self.peer, on_clock(SENDER, arrival), &packet).unwrap();
        }
        if let Some(entity) = self.entity {
            let x = real.since(Timestamp::ZERO).as_secs_f32();
            self.sender.set_state(entity, clocks[SENDER], moving(x)).unwrap();
        }
        while let Some((_, packet)) = self.sender.poll_transmit(clocks[SENDER]) {
            self.down.send(real, packet);
        }
        while let Some((arrival, packet)) = self.down.poll(real) {
            let kind = self.receiver.receive(on_clock(RECEIVER, arrival), &packet).unwrap().kind();
            self.pongs += usize::from(kind == PacketKind::Pong);
        }
        self.receiver.tick(clocks[RECEIVER], self.frame.mul_f64(rates[RECEIVER])).for_each(drop);
        while let Some(packet) = self.receiver.poll_transmit(clocks[RECEIVER]) {
            self.up.send(real, packet);
        }
        self.receiver.to_local(clocks[SENDER]).as_micros().abs_diff(clocks[RECEIVER].as_micros()) as f64 / 1e3
    }

    fn step_clock(&mut self, end: usize, millis: i64) {
        self.clocks[end] = Timestamp::from_micros(self.clocks[end].as_micros() + 1000 * millis);
    }
}

/// The worst error from `ticks` after a change on, on busy and idle streams in every format.
fn error_after(ticks: usize, change: impl Fn(&mut Ends)) -> f64 {
    let errors = (0..amount("SNAPWIRE_CLOCK_CHANGE_SEEDS", 4)).map(|seed| {
        let config = match seed % 4 {
            3 => Config::json(),
            1 => Config::default(),
            _ => version_2(),
        }
        .with_nonce(1);
        let config = if seed % 3 == 1 { config.with_send_rate(20.0) } else { config };
        let mut ends = Ends::settled(&config, &network(50, 4, 0.03), seed % 3 == 2, seed);
        change(&mut ends);
        ends.run(ticks);
        ends.run(TWO_SECONDS)
    });
    errors.fold(0.0, f64::max)
}

fn assert_all_within(limit: f64, errors: &[(String, f64)]) {
    errors.iter().for_each(|(case, error)| println!("{case}: {error:.1} ms"));
    assert!(errors.iter().all(|(_, error)| *error <= limit));
}

#[test]
fn a_step_of_either_clock_is_followed_within_two_seconds() {
    let mut errors = Vec::new();
    for end in [SENDER, RECEIVER] {
        for millis in [20, 80, 200, 400, 1100, 3_600_000].into_iter().flat_map(|millis| [millis, -millis]) {
            let error = error_after(TWO_SECONDS, |ends| ends.step_clock(end, millis));
            errors.push((format!("clock {end} by {millis} ms"), error));
        }
    }
    assert_all_within(6.0, &errors);
}

#[test]
fn a_small_loss_of_time_is_slewed_away_within_four_seconds() {
    let errors = [35, 50, 60].map(|millis| {
        (format!("{millis} ms"), error_after(2 * TWO_SECONDS, |ends| ends.step_clock(SENDER, -millis)))
    });
    assert_all_within(6.0, &errors);
}

#[test]
fn a_stall_of_either_clock_is_followed_within_two_seconds_of_its_end() {
    let mut errors = Vec::new();
    for (end, ticks) in
        [SENDER, RECEIVER].into_iter().flat_map(|end| [6, 13, 30, 70, 200].map(|it| (end, it)))
    {
        let error = error_after(TWO_SECONDS, |ends| {
            ends.rates[end] = 0.0;
            ends.run(ticks);
            ends.rates[end] = 1.0;
        });
        errors.push((format!("clock {end} for {ticks} ticks"), error));
    }
    assert_all_within(6.0, &errors);
}

#[test]
fn a_time_scale_that_both_ends_take_up_is_followed_within_two_seconds() {
    let mut errors = Vec::new();
    for scale in [0.1, 0.5, 1.5, 3.0] {
        for (first, lag) in [(SENDER, 3), (SENDER, 9), (RECEIVER, 3)] {
            let error = error_after(TWO_SECONDS, |ends| {
                ends.rates[first] = scale;
                ends.run(lag);
                ends.rates = [scale; 2];
            });
            // The link's jitter grows with the scale.
            errors
                .push((format!("{scale} times, clock {first} first by {lag} ticks"), error / scale.max(1.0)));
        }
    }
    assert_all_within(6.0, &errors);
}

#[test]
fn queues_that_come_and_go_and_a_changing_frame_rate_leave_the_clock_alone() {
    in_both_versions(|config| {
        let errors = [0, 1, 2, 3, 4, 5].map(|seed| {
            let mut ends = Ends::settled(&config, &network(40, 4, 0.03), false, seed);
            let (mut random, mut worst) = (fastrand::Rng::with_seed(seed), 0f64);
            for _ in 0..30 {
                let queue = network(random.u64(40..300), 4, 0.03);
                let link = if seed % 2 == 0 { &mut ends.down } else { &mut ends.up };
                link.set_conditions(&if random.bool() { queue } else { network(40, 4, 0.03) }).unwrap();
                if seed >= 4 {
                    ends.frame = ms(random.u64(8..34));
                }
                worst = worst.max(ends.run(random.usize(20..120)));
            }
            (format!("seed {seed}"), worst)
        });
        assert_all_within(4.0, &errors);
    });
}

#[test]
fn jitter_and_loss_add_few_pings_and_do_not_move_the_clock() {
    in_both_versions(|config| {
        for (jitter, is_idle) in [0, 5, 30].into_iter().flat_map(|jitter| [(jitter, true), (jitter, false)]) {
            let mut ends = Ends::settled(&config, &network(60, jitter, 0.05), is_idle, 1);
            let before = ends.pongs;
            let error = ends.run(150 * TWO_SECONDS);
            let pongs = ends.pongs - before;
            println!("{jitter} ms of jitter, idle {is_idle}: {pongs} pongs in 300 s, {error:.1} ms off");
            assert!(pongs <= 180 && error <= 1.0 + jitter as f64 / 4.0);
        }
    });
}
