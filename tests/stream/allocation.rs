//! The steady state allocates nothing.

use std::collections::VecDeque;

use snapwire::{Config, Receiver, Sender, Timestamp};

use crate::support::*;

/// A delay that copies packets into buffers of its own, as a socket does.
struct Delay {
    packets: VecDeque<(u32, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
}

impl Delay {
    fn new() -> Self {
        Self {
            packets: VecDeque::with_capacity(256),
            spare: (0..256).map(|_| Vec::with_capacity(1200)).collect(),
        }
    }

    fn send(&mut self, tick: u32, packet: &[u8]) {
        let mut buffer = self.spare.pop().unwrap();
        packet.clone_into(&mut buffer);
        self.packets.push_back((tick + 3, buffer));
    }

    fn deliver(&mut self, tick: u32, mut receive: impl FnMut(&[u8])) {
        while let Some((_, buffer)) = self.packets.pop_front_if(|(due, _)| *due <= tick) {
            receive(&buffer);
            self.spare.push(buffer);
        }
    }
}

/// The allocations of both ends in 600 ticks, after their buffers have grown to a motion that repeats.
fn allocations(config: &Config, loses: fn(u32) -> bool, acknowledges: bool) -> u64 {
    let (mut sender, mut receiver) = (Sender::new("host", config).unwrap(), Receiver::new(config).unwrap());
    let peer = sender.add_peer().unwrap();
    let entities: Vec<_> = (0..12).map(|index| sender.spawn(&format!("entity {index}")).unwrap()).collect();
    let (mut down, mut up, data) = (Delay::new(), Delay::new(), number(80));
    let keys = config.fields().map(|schema| ["fuel", "aim"].map(|name| schema.key::<f32>(name).unwrap()));
    let data = data.filter(|_| keys.is_none());
    let mut run = |tick: u32| {
        let (now, mut updates) = (Timestamp::ZERO + TICK * tick, 0);
        up.deliver(tick, |reply| sender.receive(peer, now, reply).unwrap());
        for (index, &entity) in (0u8..).zip(&entities) {
            let state = random::flight(index % 4, index.into(), (tick % 100) as f32 * 0.016);
            sender.set_state(entity, now, state).unwrap();
            sender.set_data(entity, data.clone()).unwrap();
            for (pace, &key) in (1..).zip(keys.iter().flatten()) {
                sender.set_field(entity, key, (tick % 100 / (pace * u32::from(index + 1))) as f32).unwrap();
            }
            sender.set_relevant(peer, entity, true).unwrap();
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            if !loses(tick) {
                down.send(tick, &packet);
            }
        }
        if acknowledges {
            down.deliver(tick, |packet| updates += receiver.receive(now, packet).unwrap().updated().count());
        } else {
            // A peer that never answers is another program, so its JSON items are only counted.
            down.deliver(tick, |packet| {
                updates += str::from_utf8(packet).unwrap().matches(r#""seq":"#).count()
            });
        }
        while let Some(reply) = receiver.poll_transmit(now) {
            up.send(tick, &reply);
        }
        receiver.tick(now, TICK).for_each(drop);
        updates
    };
    (0..900).map(&mut run).for_each(drop);
    let mut updates = 0;
    let counted = allocation_counter::measure(|| updates = (900..1500).map(&mut run).sum());
    assert!(updates > 500, "only {updates} updates arrived while allocations were counted");
    counted.count_total
}

#[test]
fn neither_end_allocates_on_a_clean_network() {
    in_every_format(|config| assert_eq!(allocations(&config, |_| false, true), 0));
}

#[test]
fn neither_end_allocates_with_loss_a_budget_and_a_tolerance() {
    in_every_format(|config| {
        let config = config.with_budget(20_000).with_tolerance(0.02, 0.02).with_send_rate(31.25);
        assert_eq!(allocations(&config, |tick| tick % 10 < 2, true), 0);
    });
}

#[test]
fn numeric_fields_allocate_nothing_in_version_2() {
    let schema = serde_json::from_str(r#"{"fuel":0.1,"name":"text","aim":{"angle":0.01}}"#).unwrap();
    let config = version_2().with_fields(schema);
    assert_eq!(allocations(&config, |_| false, true), 0);
    assert_eq!(allocations(&config, |tick| tick % 10 < 2, true), 0);
}

#[test]
fn a_json_sender_whose_peer_never_answers_does_not_allocate() {
    assert_eq!(allocations(&Config::json(), |_| false, false), 0);
}
