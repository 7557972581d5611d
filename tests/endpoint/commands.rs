//! The server gets each command once, at its tick, and is told when it has to repeat one.

use snapwire::endpoint::{Client, EndpointConfig, Server};
use snapwire::fields::{Key, Kind, Schema};

use crate::support::*;

fn cars(seed: u64, seats: usize, link: &snapwire::link::Conditions) -> Rig {
    Rig::new(seed, stream().with_send_rate(30.0), |it| Controls::new().config(it))
        .with_seats(seats, link)
        .joined()
}

#[test]
fn each_command_comes_at_its_tick_or_is_flagged_as_a_repeat() {
    for_seeds(12, |seed| {
        let (mut rig, controls) = (cars(seed, 2, &awful_link()), Controls::new());
        let (mut fresh, mut last_tick) = (0, rig.server.tick_number());
        for round in 0..6 {
            let outage = awful_link().with_outage(rig.now, ms(rig.random.u64(..3000)));
            match round {
                1 => rig.seats[0].up.set_conditions(&outage).unwrap(),
                2 => rig.seats[1].down.set_conditions(&outage).unwrap(),
                3 => rig.restart_client(0),
                _ => {}
            }
            rig.run(3.0, |rig, turn| {
                let Turn::Client(seat) = turn else {
                    assert_eq!(std::mem::replace(&mut last_tick, rig.server.tick_number()) + 1, last_tick);
                    for (peer, command) in rig.server.commands() {
                        let (seat, input) = (*rig.server.address(peer).unwrap(), controls.read(command));
                        if command.is_repeat() {
                            let mut earlier = (0..last_tick).rev().map(|tick| Controls::input(seat, tick));
                            assert!(
                                input == Default::default()
                                    || earlier.by_ref().take(180).any(|it| it == input)
                            );
                        } else if round > 0 || input != Default::default() {
                            assert_eq!(input, Controls::input(seat, last_tick));
                            fresh += 1;
                        }
                    }
                    return;
                };
                controls.drive(seat, rig.client(seat));
            });
        }
        assert!(fresh > 1400, "only {fresh} of 2160 came in time");
    });
}

#[test]
fn a_missing_command_is_repeated_for_600_ms_and_is_then_neutral() {
    let (mut rig, controls, mut inputs) = (cars(1, 1, &delayed(30)), Controls::new(), Vec::new());
    for link in [delayed(30), dead_link()] {
        rig.seats[0].up.set_conditions(&link).unwrap();
        inputs.clear();
        rig.run(1.5, |rig, turn| match turn {
            Turn::Client(seat) => controls.drive(seat, rig.client(seat)),
            Turn::Server => {
                inputs.extend(rig.server.commands().map(|(_, it)| (it.is_repeat(), controls.read(it))))
            }
        });
    }
    let (fresh, repeats) = inputs.split_at(inputs.iter().position(|&(is_repeat, _)| is_repeat).unwrap());
    assert_eq!(repeats[..36], [(true, fresh.last().unwrap().1); 36]);
    assert!(repeats.len() > 50 && repeats[36..].iter().all(|&it| it == (true, Default::default())));
}

#[test]
fn a_player_whose_commands_all_come_late_still_steers() {
    let (mut rig, controls) = (cars(1, 1, &delayed(30)), Controls::new());
    let drive = |rig: &mut Rig| controls.drive(0, rig.client(0));
    rig.run(6.0, |rig, turn| {
        if turn != Turn::Server {
            drive(rig);
        }
    });
    rig.seats[0].up.set_conditions(&delayed(180)).unwrap();
    let mut repeats = 0;
    rig.run(4.0, |rig, turn| match turn {
        Turn::Client(_) => drive(rig),
        Turn::Server => {
            let (command, tick) = (rig.server.command(rig.peer(0)).unwrap(), rig.server.tick_number());
            assert!((tick - 12..=tick).any(|tick| Controls::input(0, tick) == controls.read(command)));
            repeats += usize::from(command.is_repeat());
        }
    });
    assert!(repeats > 36);
}

#[test]
fn a_client_with_a_fast_clock_gains_no_ticks() {
    for clock_speed in [1.5, 10.0] {
        let (mut rig, controls) = (Rig::new(1, stream(), |it| Controls::new().config(it)), Controls::new());
        rig.add_seat(&delayed(30));
        rig.seats[0].frames.clock_speed = clock_speed;
        let mut commands = 0;
        rig.run(10.0, |rig, turn| match turn {
            Turn::Client(seat) => {
                assert!(rig.seats[0].client.tick_number() <= rig.server.tick_number() + 120);
                controls.drive(seat, rig.client(seat));
            }
            Turn::Server => {
                for (_, command) in rig.server.commands().filter(|(_, command)| !command.is_repeat()) {
                    assert_eq!(controls.read(command), Controls::input(0, rig.server.tick_number()));
                    commands += 1;
                }
            }
        });
        assert!((300..=600).contains(&commands), "{commands} commands in 600 ticks");
    }
}

#[test]
fn a_command_drives_only_the_entities_of_its_client() {
    let (mut rig, controls) = (cars(1, 2, &delayed(30)), Controls::new());
    let [car, ball] = ["car", "ball"].map(|name| rig.server.spawn(name).unwrap());
    for driver in [0, 1] {
        rig.server.set_controller(car, Some(rig.peer(driver))).unwrap();
        rig.run(1.0, |rig, turn| {
            if let Turn::Client(seat) = turn {
                controls.drive(seat, rig.client(seat));
            }
        });
        let expected = Controls::input(driver, rig.server.tick_number());
        assert_eq!(controls.read(rig.server.command_for(car).unwrap()), expected);
        assert!(rig.server.command_for(ball).is_none());
        for (place, Seat { client, .. }) in rig.seats.iter().enumerate() {
            let car = client.receiver().find("car").unwrap().id();
            assert_eq!([client.controls(car), client.command_for(car).is_some()], [place == driver; 2]);
        }
    }
}

#[test]
fn forwarded_commands_are_their_players_latest_and_reach_those_that_see_them() {
    for_seeds(4, |seed| {
        let configure = |stream| Controls::new().config(stream).with_forwarded_commands(true);
        let mut rig =
            Rig::new(seed, stream().with_send_rate(30.0), configure).with_seats(3, &usual_link()).joined();
        let (car, controls) = (rig.server.spawn("car").unwrap(), Controls::new());
        rig.server.set_controller(car, Some(rig.peer(0))).unwrap();
        rig.seats[1].set_links(&awful_link());
        let (start, mut ages) = (rig.now, Vec::new());
        rig.run(8.0, |rig, turn| {
            let Turn::Client(seat) = turn else { return };
            controls.drive(seat, rig.client(seat));
            let client = &rig.seats[seat].client;
            if seat > 0 && rig.now.since(start) > ms(3000) {
                let command = client.command_for(client.receiver().find("car").unwrap().id()).unwrap();
                let is_of =
                    |age: &u64| Controls::input(0, client.tick_number() - age) == controls.read(command);
                let age = (0..90).find(is_of).expect("it is a recent command of that player's");
                assert!(age == 0 || command.is_repeat());
                ages.extend((seat == 2).then_some(age));
            }
        });
        let mean = ages.iter().sum::<u64>() as f64 / ages.len() as f64;
        assert!(mean < 13.0, "they are {mean} ticks old");
        rig.assert_no_errors();
    });
}

#[test]
fn commands_of_every_kind_arrive_even_if_each_fills_half_a_datagram() {
    let mut schema = Schema::new();
    let count: Key<i64> = schema.add("count", Kind::Integer { min: 5, max: 1 << 50 }).unwrap();
    let aim: Key<[f32; 3]> = schema.add("aim", Kind::Vector3 { step: 0.5 }).unwrap();
    let turn: Key<f32> = schema.add("turn", Kind::Angle { step: 0.01 }).unwrap();
    let say: Key<str> = schema.add("say", Kind::Text).unwrap();
    let configure = move |stream| EndpointConfig::new(stream).with_commands(schema.clone());
    assert!(Server::<usize>::new(&configure(stream().with_mtu(440))).is_err());
    assert!(Client::new(&configure(stream().with_mtu(440))).is_err());

    let mut rig = Rig::new(1, stream().with_mtu(700), configure).with_seats(1, &usual_link());
    rig.seats[0].frames.hertz = 20.0;
    let sign = |tick: u64| if tick.is_multiple_of(2) { 1.0 } else { -1.0 };
    let (words, mut fresh) = (|tick: u64| format!("{tick:é>120}"), 0);
    rig.run(5.0, |rig, whose| match whose {
        Turn::Client(_) => {
            let (tick, client) = (rig.client(0).tick_number(), rig.client(0));
            client.set_command(count, 5 + (tick as i64 % 2) * ((1 << 50) - 5)).unwrap();
            client.set_command(aim, [1e6 * sign(tick); 3]).unwrap();
            client.set_command(turn, 3.1 * sign(tick)).unwrap();
            client.set_command(say, &words(tick)).unwrap();
            assert!(client.set_command(count, 4).is_err());
        }
        Turn::Server => {
            let tick = rig.server.tick_number();
            for (_, command) in rig.server.commands().filter(|(_, command)| !command.is_repeat()) {
                assert_eq!(command.get(count), Some(5 + (tick as i64 % 2) * ((1 << 50) - 5)));
                assert_eq!(command.get(aim), Some([1e6 * sign(tick); 3]));
                assert_eq!(command.get(turn), Some(3.1 * sign(tick)));
                assert_eq!(command.get(say), Some(&*words(tick)));
                fresh += 1;
            }
        }
    });
    assert!(fresh > 240, "{fresh}");
    assert!(rig.seats[0].sent_up.iter().all(|sent| sent.datagram.len() <= 700));
}

#[test]
fn fields_for_the_holder_reach_only_the_controller() {
    let mut fields = Schema::new();
    let ammo: Key<i64> = fields.add_holder_only("ammo", Kind::Integer { min: 0, max: 99 }).unwrap();
    let mut rig = Rig::new(1, stream().with_fields(fields), plain).with_seats(2, &usual_link()).joined();
    let gun = rig.server.spawn("gun").unwrap();
    for (rounds, holder) in (10..).zip([None, Some(0), Some(1), None]) {
        rig.server.set_controller(gun, holder.map(|seat| rig.peer(seat))).unwrap();
        rig.server.set_field(gun, ammo, rounds).unwrap();
        let seen = |rig: &Rig, seat: usize| rig.seats[seat].client.receiver().find("gun")?.fields().get(ammo);
        rig.run(1.0, |rig, _| {
            assert!((0..2).all(|seat| holder == Some(seat) || seen(rig, seat) != Some(rounds)))
        });
        assert_eq!(
            [0, 1].map(|seat| seen(&rig, seat)),
            [0, 1].map(|seat| (holder == Some(seat)).then_some(rounds))
        );
    }
}
