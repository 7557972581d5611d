//! Links that are too thin, and links that only look it.

use fastrand::Rng;
use snapwire::link::Conditions;
use snapwire::{Config, Timestamp};

use crate::support::traffic::Traffic;
use crate::support::*;

/// A stream of some 50 kB/s in either format.
fn bodies_for(config: &Config) -> usize {
    if config.profile().is_some() { 120 } else { 3 }
}

/// A stream that has run on an open link, and the bytes a second that it needs.
fn warmed_up(config: &Config, bodies: usize, link: &Conditions, seed: u64) -> (Traffic, f32) {
    let mut traffic = Traffic::single(config, bodies, link, seed);
    traffic.run(1.5);
    let need = traffic.run(1.0).offered;
    (traffic, need)
}

fn narrow(traffic: &mut Traffic, link: &Conditions, rate: f32, queue_seconds: f32) {
    let queue = (rate * queue_seconds).max(4000.0) as usize;
    traffic.down.set_conditions(&link.clone().with_rate_limit(rate as u32, queue)).unwrap();
}

fn random_config(rng: &mut Rng) -> Config {
    let config =
        [Config::json(), Config::default(), version_2()][usize::from(rng.u8(..3))].clone().with_nonce(1);
    if rng.bool() { config.with_send_rate(30.0) } else { config }
}

#[test]
fn a_short_outage_on_a_nearly_full_link_is_recovered_from() {
    in_every_format(|config| {
        let link = network(25, 0, 0.0);
        let (mut traffic, need) = warmed_up(&config, 2 * bodies_for(&config), &link, 1);
        let outage = link.with_outage(traffic.now, ms(200));
        narrow(&mut traffic, &outage, 1.3 * need, 0.1);
        traffic.flows[0].up.set_conditions(&outage).unwrap();
        traffic.run(4.0);
        let report = traffic.run(2.0);
        assert!(report.oldest < 0.2 && report.offered < 1.3 * need, "{report:?} for {need}");
    });
}

#[test]
fn random_loss_and_jitter_hold_nothing_back() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 6) {
        let rng = &mut Rng::with_seed(seed);
        let (config, delay) = (random_config(rng), rng.u64(10..120));
        let link =
            network(delay, rng.u64(..=delay / 2), [0.3, 0.1][seed as usize % 2]).with_duplication(0.05);
        let report = Traffic::single(&config, 3 * bodies_for(&config), &link, seed).run(6.0);
        assert_eq!(report.congested, 0.0, "seed {seed}");
    }
}

#[test]
fn a_longer_route_is_not_congestion() {
    in_every_format(|config| {
        let (mut traffic, _) = warmed_up(&config, bodies_for(&config), &network(20, 2, 0.0), 1);
        traffic.down.set_conditions(&network(150, 2, 0.0)).unwrap();
        assert_eq!(traffic.run(3.0).congested, 0.0);
    });
}

#[test]
fn a_thin_link_is_filled_and_its_queue_stays_short_however_deep_it_is() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 10) {
        let rng = &mut Rng::with_seed(seed);
        let (config, loss) = (random_config(rng), [0.0, 0.02, 0.3][rng.usize(..3)]);
        let link = network(rng.u64(10..60), rng.u64(..=5), loss);
        let (mut traffic, need) = warmed_up(&config, 3 * bodies_for(&config), &link, seed);
        let rate = need * (0.3 + 0.4 * rng.f32());
        let outage = link.clone().with_outage(traffic.now + ms(rng.u64(..3000)), ms(rng.u64(..1500)));
        narrow(&mut traffic, &outage, rate, [0.03, 0.2, 1.0, 100.0][seed as usize % 4]);
        traffic.run(8.0);
        let report = traffic.run(5.0);
        let context = format!("seed {seed}: {report:?} for {rate}");
        assert!(report.delivered[0] > 0.7 * rate * (1.0 - loss) && report.offered < 1.75 * rate, "{context}");
        assert!(report.mean_queue < 0.12 && report.longest_queue < 0.4, "{context}");
        assert!(report.oldest < 0.8 + 7.0 * loss, "{context}");

        traffic.down.set_conditions(&link).unwrap();
        traffic.run(6.0);
        assert!(traffic.run(1.0).offered > 0.85 * need, "seed {seed} does not use the link once it is wide");
    }
}

#[test]
fn a_route_that_lengthens_under_a_limit_is_not_taken_for_a_queue_for_good() {
    in_both_versions(|config| {
        let link = network(20, 0, 0.0);
        let (mut traffic, need) = warmed_up(&config, 240, &link, 1);
        narrow(&mut traffic, &link, need / 2.0, 1.0);
        traffic.run(3.0);
        narrow(&mut traffic, &network(170, 0, 0.0), need / 2.0, 1.0);
        traffic.run(5.0);
        let report = traffic.run(3.0);
        assert!(report.delivered[0] > 0.75 * need / 2.0 && report.mean_queue < 0.12, "{report:?} for {need}");
    });
}

#[test]
fn two_streams_that_share_a_bottleneck_each_get_a_third_of_it() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 4) {
        let rng = &mut Rng::with_seed(seed);
        let (config, link) = (random_config(rng), network(25, rng.u64(..=5), 0.0));
        let (mut traffic, need) = warmed_up(&config, 2 * bodies_for(&config), &link, seed);
        narrow(&mut traffic, &link, 0.8 * need, [0.3, 5.0][seed as usize % 2]);
        traffic.run(rng.f32() * 3.0 + 0.1);
        traffic.add_flow(&config, rng.usize(2..5) * bodies_for(&config), &network(rng.u64(10..60), 0, 0.0));
        traffic.run(8.0);
        let report = traffic.run(10.0);
        assert!(report.delivered.iter().all(|&rate| rate > 0.8 * need / 3.0), "seed {seed}: {report:?}");
    }
}

#[test]
fn a_thin_link_is_shared_by_priority_and_the_statistics_say_how_thin_it_is() {
    in_every_format(|config| {
        let (rate, count) = (30_000, if config.profile().is_some() { 1000 } else { 32 });
        let mut pair = Pair::over(&config, &network(25, 0, 0.0), 1);
        pair.down.set_conditions(&network(25, 0, 0.0).with_rate_limit(rate, 64_000)).unwrap();
        let entities = pair.spawn_many(count);
        pair.sender.set_priority(entities[0], 3.0).unwrap();
        pair.sender.set_peer_priority(pair.peer, entities[1], Some(3.0)).unwrap();
        let fly = |pair: &mut Pair| {
            entities.iter().for_each(|&id| pair.set(id, traffic::orbit(id.index(), pair.now)))
        };
        pair.run(6.0, fly);
        pair.updates.clear();
        pair.run(5.0, fly);
        let [own, per_peer, usual] = ["0", "1", "2"].map(|name| pair.updates_of(name).len() as f32);
        assert!(
            [own, per_peer].iter().all(|count| (2.0..4.0).contains(&(count / usual))),
            "{own} {per_peer} {usual}"
        );

        let stats = pair.sender.stats(pair.peer).unwrap();
        assert!(
            stats.is_congested && stats.estimated_rate.unwrap().abs_diff(rate.into()) < 10_000,
            "{stats:?}"
        );
        assert!((1..10_000).contains(&stats.bytes_in_flight), "{stats:?}");
    });
}

#[test]
fn a_large_join_is_done_near_the_rate_of_the_link() {
    in_every_format(|config| {
        for config in [config.clone(), config.with_send_rate(10.0)] {
            let mut pair = Pair::over(&config, &network(25, 0, 0.0), 1);
            pair.down.set_conditions(&network(25, 0, 0.0).with_rate_limit(2_500_000, 64_000)).unwrap();
            for entity in pair.spawn_many(10_000) {
                pair.sender.set_data(entity, filler(400)).unwrap();
            }
            pair.settle();
            let least = pair.receiver.stats().bytes_received as f32 / 2.5e6;
            assert_eq!(pair.receiver.entities().count(), 10_000);
            assert!(pair.seconds() < 1.5 * least + 0.5 && least < 2.8, "{} s for {least}", pair.seconds());
        }
    });
}

#[test]
fn a_peer_that_stops_answering_gets_a_trickle_and_returns_at_once() {
    in_every_format(|config| {
        let link = network(25, 0, 0.0);
        let (mut traffic, need) = warmed_up(&config, 6 * bodies_for(&config), &link, 1);
        traffic.down.set_conditions(&network(25, 0, 1.0)).unwrap();
        traffic.run(1.5);
        assert!(traffic.run(4.0).offered < 0.1 * need);
        traffic.down.set_conditions(&link).unwrap();
        traffic.run(0.4);
        assert!(traffic.run(1.0).oldest < 0.1);
    });
}

#[test]
fn a_peer_that_never_answered_gets_a_trickle_unless_control_is_off() {
    in_every_format(|config| {
        let [on, off] = [true, false].map(|is_on| {
            let config = config.clone().with_congestion_control(is_on);
            let mut traffic = Traffic::single(&config, 100, &network(25, 0, 1.0), 1);
            traffic.run(1.5);
            traffic.run(1.0).offered
        });
        assert!(on < 0.1 * off, "{on} against {off}");
    });
}

#[test]
fn a_peer_that_asks_for_a_restart_on_every_tick_gets_few() {
    let mut pair = Pair::new(&Config::json().with_nonce(1));
    pair.spawn_many(200);
    let mut streams = std::collections::BTreeSet::new();
    while pair.now < Timestamp::from_millis(20_000) {
        if let Some(packet) = pair.transmit().pop() {
            let message: serde_json::Value = serde_json::from_slice(&packet).unwrap();
            let (stream, number) = (message["sw"]["id"].as_u64().unwrap(), &message["n"]);
            let ack = serde_json::json!({"t": "sw-ack", "stream": stream, "receiver": 1, "n": number});
            let reset = serde_json::json!({"t": "sw-reset", "stream": stream, "n": number});
            pair.deliver_replies(&[ack, reset].map(|reply| reply.to_string().into()));
            streams.insert(stream);
        }
    }
    assert!((5..=12).contains(&streams.len()), "{}", streams.len());
}

#[test]
fn churn_does_not_stop_the_states_of_a_peer_that_only_pings() {
    let mut pair = Pair::new(&Config::json());
    let car = pair.sender.spawn("car").unwrap();
    for tick in 0..400 {
        pair.deliver_replies(&[r#"{"t":"ping","t0":0}"#.into()]);
        pair.set(car, moving(tick as f32));
        let shots: Vec<_> = (0..10).map(|shot| pair.spawn(&format!("{tick}-{shot}"), moving(0.0))).collect();
        let packets = pair.transmit();
        assert!(
            packets.iter().any(|packet| str::from_utf8(packet).unwrap().contains(r#""id":"car""#)),
            "{tick}"
        );
        shots.into_iter().for_each(|shot| pair.sender.despawn(shot).unwrap());
    }
}
