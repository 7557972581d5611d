//! A client runs just far enough ahead, whatever its frames, its clock and the link do.

use crate::support::*;

/// What some seconds of driving were like.
#[derive(Debug, Default)]
struct Drive {
    server_ticks: u32,
    missed: u32,
    client_ticks: u32,
    /// By how many ticks the client was ahead of the server, summed over its ticks.
    leads: f64,
    /// Whether each tick followed the last within 5% of the tick rate.
    has_jumped: bool,
}

impl Drive {
    fn of(rig: &mut Rig, duration: f64, tick_rate: f64) -> Self {
        let (mut drive, controls, mut last) = (Self::default(), Controls::new(), None);
        rig.run(duration, |rig, turn| {
            if turn == Turn::Server {
                drive.server_ticks += 1;
                drive.missed += u32::from(rig.server.commands().all(|(_, command)| command.is_repeat()));
                return;
            }
            let client = &mut rig.seats[0].client;
            controls.drive(0, client);
            drive.client_ticks += 1;
            drive.leads += client.tick_number() as f64 - rig.server.tick_number() as f64;
            assert!((0.949..1.053).contains(&client.tick_speed()));
            if let Some((tick, time)) = last.replace((client.tick_number(), seconds(client.tick_time()))) {
                // A tick may be run an eighth of its length early.
                let interval = (seconds(client.tick_time()) - time) * tick_rate;
                drive.has_jumped |= client.tick_number() != tick + 1 || !(0.82..1.18).contains(&interval);
            }
        });
        drive
    }

    fn missed_share(&self) -> f64 {
        f64::from(self.missed) / f64::from(self.server_ticks)
    }

    /// In seconds.
    fn lead(&self, tick_rate: f64) -> f64 {
        self.leads / f64::from(self.client_ticks) / tick_rate
    }
}

fn driver(seed: u64, tick_rate: f64, send_rate: f32) -> Rig {
    let configure = move |stream| Controls::new().config(stream).with_tick_rate(tick_rate);
    let mut rig = Rig::new(seed, stream().with_send_rate(send_rate), configure).with_seats(1, &usual_link());
    rig.frames.hertz = tick_rate;
    rig
}

/// Holds a client on the usual link to few misses, with a lead that is at most this many seconds more than the delay.
fn check_steady(tick_rate: f64, send_rate: f32, most_margin: f64, arrange: fn(&mut Rig)) {
    for_seeds(2, |seed| {
        let mut rig = driver(seed, tick_rate, send_rate);
        arrange(&mut rig);
        Drive::of(&mut rig, 3.0, tick_rate);
        let drive = Drive::of(&mut rig, 30.0, tick_rate);
        let (missed, margin) = (drive.missed_share(), drive.lead(tick_rate) - 0.06);
        println!("missed {missed:.4}, margin {margin:.3} s");
        assert!(missed < 0.004 && margin < most_margin && !drive.has_jumped, "{missed} {margin} {drive:?}");
        rig.assert_no_errors();
    });
}

#[test]
fn few_commands_are_missed_at_20_frames_a_second() {
    check_steady(60.0, 30.0, 0.2, |rig| rig.seats[0].frames.hertz = 20.0);
}

#[test]
fn few_commands_are_missed_at_60_frames_a_second() {
    check_steady(60.0, 30.0, 0.09, |_| {});
}

#[test]
fn few_commands_are_missed_at_144_frames_a_second() {
    check_steady(60.0, 30.0, 0.09, |rig| rig.seats[0].frames.hertz = 144.0);
}

#[test]
fn few_commands_are_missed_at_1000_frames_a_second() {
    check_steady(60.0, 30.0, 0.09, |rig| (rig.frames.hertz, rig.seats[0].frames.hertz) = (1000.0, 1000.0));
}

#[test]
fn few_commands_are_missed_with_jittery_frames() {
    check_steady(60.0, 30.0, 0.15, |rig| {
        (rig.frames.jitter, rig.seats[0].frames.hertz, rig.seats[0].frames.jitter) = (0.5, 45.0, 0.9);
    });
}

#[test]
fn few_commands_are_missed_at_a_low_tick_rate() {
    check_steady(20.0, 20.0, 0.22, |_| {});
}

#[test]
fn few_commands_are_missed_at_a_high_tick_rate() {
    check_steady(128.0, 64.0, 0.09, |_| {});
}

#[test]
fn few_commands_are_missed_at_a_low_send_rate() {
    check_steady(60.0, 5.0, 0.1, |_| {});
}

#[test]
fn few_commands_are_missed_with_a_slow_clock() {
    check_steady(60.0, 30.0, 0.09, |rig| rig.seats[0].frames.clock_speed = 0.99);
}

#[test]
fn few_commands_are_missed_with_a_fast_clock() {
    check_steady(60.0, 30.0, 0.1, |rig| rig.seats[0].frames.clock_speed = 1.01);
}

#[test]
fn the_lead_follows_a_change_of_delay_by_speed_alone() {
    for_seeds(4, |seed| {
        let (mut rig, step) = (driver(seed, 60.0, 30.0), 30 + 40 * (seed % 4));
        Drive::of(&mut rig, 5.0, 60.0);
        for delay in [60 + step, 60] {
            rig.seats[0].set_links(&usual_link().with_delay(ms(delay)));
            // At 5% a step takes 20 times its length.
            let change = Drive::of(&mut rig, 1.5 + 0.02 * step as f64, 60.0);
            let after = Drive::of(&mut rig, 4.0, 60.0);
            let margin = after.lead(60.0) - delay as f64 / 1000.0;
            println!(
                "{step} ms to {delay}: missed {} then {}, margin {margin:.3} s",
                change.missed, after.missed
            );
            assert!(!change.has_jumped && !after.has_jumped);
            assert!(after.missed <= 3 && margin < 0.1, "{margin} {after:?}");
            assert!(delay > 60 || change.missed <= 3, "{change:?}");
        }
    });
}

#[test]
fn the_lead_recovers_from_a_stall_of_either_end_and_from_an_outage() {
    for_seeds(12, |seed| {
        let (mut rig, length) = (driver(seed, 60.0, 30.0), [120, 400, 1500, 4000][seed as usize % 4]);
        Drive::of(&mut rig, 4.0, 60.0);
        match seed % 3 {
            0 => rig.frames.next += ms(length),
            1 => rig.seats[0].frames.next += ms(length),
            _ => {
                let outage = usual_link().with_outage(rig.now, ms(length));
                rig.seats[0].set_links(&outage);
            }
        }
        Drive::of(&mut rig, length as f64 / 1000.0 + 0.5, 60.0);
        let (soon, later) = (Drive::of(&mut rig, 9.0, 60.0), Drive::of(&mut rig, 3.0, 60.0));
        println!(
            "{seed}: missed {} then {}, lead {:.3} then {:.3}",
            soon.missed,
            later.missed,
            soon.lead(60.0),
            later.lead(60.0)
        );
        assert!(soon.missed + later.missed <= 6, "{soon:?} {later:?}");
        assert!(later.lead(60.0) < 0.16 && !later.has_jumped, "{later:?}");
    });
}

#[test]
fn a_server_says_how_far_it_is_between_two_ticks() {
    let mut server = snapwire::endpoint::Server::<u8>::new(&plain(stream()).with_tick_rate(50.0)).unwrap();
    let at = snapwire::Timestamp::from_millis;
    assert!(server.tick(at(1000)));
    assert_eq!(
        [990, 1000, 1005, 1015, 1100].map(|now| server.tick_fraction(at(now))),
        [0.0, 0.0, 0.25, 0.75, 1.0]
    );
}

#[test]
fn without_early_ticks_neither_end_is_ever_ahead_of_its_frame() {
    for is_on in [true, false] {
        let mut rig = Rig::new(1, stream(), move |it| plain(it).with_early_ticks(is_on));
        rig = rig.with_seats(1, &delayed(30)).joined();
        rig.frames.hertz = 144.0;
        rig.seats[0].frames.hertz = 144.0;
        // An early tick is dated by its frame, and is before the start of its own fraction.
        let mut was_early = [false; 2];
        rig.run(2.0, |rig, turn| {
            let later = |time| time + std::time::Duration::from_micros(10);
            let client = &rig.seats[0].client;
            match turn {
                Turn::Server => {
                    was_early[0] |= rig.server.tick_fraction(later(rig.server.tick_time())) == 0.0
                }
                Turn::Client(_) => was_early[1] |= client.tick_fraction(later(client.tick_time())) == 0.0,
            }
        });
        assert_eq!(was_early, [is_on; 2]);
    }
}
