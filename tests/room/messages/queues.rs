//! Large messages, thin links and full queues.

use snapwire::limits::{MAX_MESSAGE_BYTES, MAX_QUEUED_BYTES};
use snapwire::link::Conditions;
use snapwire::room::{DeliveryFailure, RoomError, Spawn};
use snapwire::{Payload, Timestamp};

use super::{Failure, failures, numbered, received, trio};
use crate::net::{Net, Shape, at, in_every_shape, ms};

/// Has "b" send "c" a message of this length while it moves a ball at 1 m/s, and gives the most seconds that the
/// ball lagged at "c" until the message was there.
fn worst_lag_beside_message(net: &mut Net, length: usize) -> f32 {
    net["b"].send("c", &numbered(1, length)).unwrap();
    let (start, mut worst) = (net.time, 0f32);
    while received(net, "c", "b").is_empty() {
        net.step();
        let seconds = net.time.since(start).as_secs_f32();
        assert!(seconds < 30.0, "the message is starved");
        net.set("b", "ball", at(seconds));
        worst = worst.max(seconds - net.x("c", "ball").unwrap());
    }
    worst
}

fn with_ball(net: Net) -> Net {
    let mut net = trio(net);
    net.spawn("b", Spawn::persistent("ball", at(0.0)));
    net.run(1000);
    net
}

#[test]
fn the_largest_message_arrives_whole() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net["b"].send("c", &numbered(1, MAX_MESSAGE_BYTES)).unwrap();
        net.run(5000);
        assert_eq!(received(&net, "c", "b"), [1]);
    });
}

#[test]
fn a_large_message_keeps_to_the_budget_and_starves_no_states() {
    in_every_shape(|shape| {
        let (mut net, budget) = (Net::new(shape), if shape.is_json() { 24_000 } else { 8000 });
        net.adjust_stream = Box::new(move |stream| stream.with_budget(budget));
        let mut net = with_ball(net);
        let link = net["b"].find_peer(if shape.star { "a" } else { "c" }).unwrap();
        let (start, before) = (net.time, net["b"].stats_to(link).unwrap().bytes_sent);
        let lag = worst_lag_beside_message(&mut net, 10_000);
        let sent = net["b"].stats_to(link).unwrap().bytes_sent - before;
        let allowed = net.time.since(start).as_secs_f64() * f64::from(budget);
        assert!(lag < 0.4, "a lag of {lag} s");
        assert!((10_000..allowed as u64).contains(&sent), "{sent} bytes of {allowed}");
    });
}

#[test]
fn states_that_fill_the_least_budget_starve_no_message() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust_stream = Box::new(|stream| stream.with_budget(2000));
        ["a", "b"].into_iter().for_each(|name| net.join(name));
        let names: Vec<String> = (0..12).map(|number| format!("ball {number}")).collect();
        names.iter().for_each(|name| _ = net.spawn("b", Spawn::persistent(name, at(0.0))));
        net["b"].send("a", &numbered(1, 1000)).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        while received(&net, "a", "b").is_empty() {
            assert!(net.time < Timestamp::from_millis(3500), "{:?}", failures(&net, "b"));
            for name in &names {
                net.set("b", name, at(100.0 * random.f32()));
                let data = Payload::from_bytes(vec![random.u8(..); if shape.is_json() { 10 } else { 450 }]);
                net.call("b", name, |room, id| room.set_data(id, data.ok())).unwrap();
            }
            net.step();
        }
    });
}

#[test]
fn a_large_message_does_not_flood_a_thin_link() {
    for shape in [Shape::MESH, Shape::STAR] {
        let thin = Conditions::default().with_delay(ms(30)).with_rate_limit(20_000, 60_000);
        let mut net = with_ball(Net::with_conditions(shape, thin, 1));
        let lag = worst_lag_beside_message(&mut net, 100_000);
        assert!(lag < 0.7, "a lag of {lag} s");
    }
}

/// Sends large messages from this number on until the queue is full, and gives the next number.
fn fill(net: &mut Net, from: &str, to: &str, first: u32) -> u32 {
    let refused = |&number: &u32| match net[from].send(to, &numbered(number, 100_000)) {
        Ok(()) => false,
        Err(error) => {
            assert_eq!(error, RoomError::QueueFull(vec![to.to_owned()]));
            true
        }
    };
    (first..).find(refused).unwrap()
}

#[test]
fn a_full_queue_is_an_error_for_that_peer_alone() {
    let mut net = trio(Net::new(Shape::MESH));
    let count = fill(&mut net, "b", "c", 0);
    assert_eq!(count as usize, MAX_QUEUED_BYTES / 100_000);
    assert_eq!(net["b"].broadcast(&numbered(99, 100_000)), Err(RoomError::QueueFull(vec!["c".into()])));
    net.run(5000);
    assert_eq!((received(&net, "a", "b"), received(&net, "c", "b")), (vec![99], (0..count).collect()));
    assert_eq!(fill(&mut net, "b", "c", 0), count);
}

#[test]
fn a_relay_with_more_than_it_can_pass_on_fills_the_senders_queues_and_drops_nothing() {
    let mut net = trio(Net::new(Shape::STAR));
    net.join("d");
    net.run(1000);
    let mut counts = [("a", 0), ("b", 0), ("d", 0)];
    for _ in 0..8 {
        counts.iter_mut().for_each(|(sender, count)| *count = fill(&mut net, sender, "c", *count));
        net.run(500);
    }
    net.run(12_000);
    for (sender, count) in counts {
        assert_eq!(received(&net, "c", sender), (0..count).collect::<Vec<_>>());
        assert_eq!(failures(&net, sender), []);
    }
}

#[test]
fn an_unreliable_message_that_a_relay_has_no_space_for_is_an_error_there() {
    let mut net = trio(Net::new(Shape::STAR));
    net.break_link("a", "c");
    while net["a"].send("c", &numbered(0, 500).unreliable()).is_ok() {}
    net["b"].send("c", &numbered(1, 1000).unreliable()).unwrap();
    net.run(1000);
    assert_eq!(net.nodes["a"].errors, [RoomError::QueueFull(vec!["c".into()])]);
}

#[test]
fn a_peer_that_reads_no_events_holds_a_limited_amount_and_its_senders_are_told() {
    let mut net = trio(Net::new(Shape::MESH));
    let mut deaf = net.nodes.remove("c").unwrap();
    let (to_b, to_c) = (deaf.room.find_peer("b").unwrap(), net["b"].find_peer("c").unwrap());
    let (mut count, mut refusals) = (0, Vec::new());
    for _ in 0..25 {
        count = fill(&mut net, "b", "c", count);
        for _ in 0..50 {
            net.log = Some(Vec::new());
            net.step();
            let (now, now_at_b) = (net.time + deaf.clock_ahead, net.now("b"));
            for sent in net.log.take().unwrap().iter().filter(|sent| sent.from == "b" && sent.to == "c") {
                refusals.extend(deaf.room.receive(to_b, now, &sent.packet).err());
            }
            while let Some((peer, packet)) = deaf.room.poll_transmit(now) {
                if peer == to_b {
                    net["b"].receive(to_c, now_at_b, &packet).unwrap();
                }
            }
        }
    }
    assert!(!refusals.is_empty() && refusals.iter().all(|it| *it == RoomError::QueueFull(vec!["c".into()])));
    net.nodes.insert("c".into(), deaf);
    net.step();
    let held = received(&net, "c", "b").len();
    assert_eq!(held, MAX_QUEUED_BYTES.div_ceil(100_000));
    assert_eq!(failures(&net, "b")[0], Failure::new(held as u32, "c", DeliveryFailure::NotReading));
}
