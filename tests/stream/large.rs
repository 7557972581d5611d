//! Entities whose data and description do not fit a packet, which version 2 sends in fragments.

use std::collections::BTreeSet;

use fastrand::Rng;
use snapwire::limits::MAX_PAYLOAD_BYTES;
use snapwire::link::Conditions;
use snapwire::{
    Attributes, Bytes, Config, EntityId, Format, Payload, Problem, Profile, ReceiveError, Receiver,
    SendError, Timestamp,
};

use crate::support::traffic::{Report, Traffic};
use crate::support::*;

fn config() -> Config {
    Config::binary_v2(Profile::default()).with_nonce(1)
}

/// Bytes that begin with their seed, and of which no two runs are alike.
fn noise(seed: u64, length: usize) -> Option<Payload> {
    let mut bytes = vec![0; length.max(8)];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes[..8].copy_from_slice(&seed.to_le_bytes());
    Some(Payload::from_bytes(bytes).unwrap())
}

/// The seed of a payload of [`noise`], which has to be whole.
#[track_caller]
fn seed_of(payload: &Payload) -> u64 {
    let seed = u64::from_le_bytes(*payload.as_bytes().first_chunk().unwrap());
    assert!(noise(seed, payload.as_bytes().len()).as_ref() == Some(payload), "payload {seed} is garbled");
    seed
}

fn json_text(length: usize) -> Option<Payload> {
    let digits: String =
        (0..).flat_map(|n: u32| n.to_string().into_bytes()).take(length - 2).map(char::from).collect();
    Some(Payload::from_json(&digits).unwrap())
}

fn largest(seed: u64) -> Attributes {
    let mut attributes = Attributes::new("host");
    attributes.data = noise(seed, MAX_PAYLOAD_BYTES);
    attributes.description = json_text(MAX_PAYLOAD_BYTES);
    attributes
}

fn spawn_largest(pair: &mut Pair, name: &str, seed: u64) -> EntityId {
    let entity = pair.spawn(name, standing(1.0));
    pair.sender.set_attributes(entity, &largest(seed)).unwrap();
    entity
}

#[track_caller]
fn assert_replicated(pair: &Pair, name: &str, entity: EntityId) {
    let replica = pair.receiver.find(name).expect("the replica exists");
    assert!(Some(replica.attributes()) == pair.sender.attributes(entity), "{name} has other attributes");
}

fn data_seed(pair: &Pair, name: &str) -> Option<u64> {
    pair.receiver.find(name)?.attributes().data.as_ref().map(seed_of)
}

fn bad_network() -> Conditions {
    network(40, 20, 0.2).with_duplication(0.1).with_reordering(0.2, ms(120))
}

/// A pair that is part of the way through sending an entity named "big".
fn in_mid_transfer() -> (Pair, EntityId) {
    let mut pair = Pair::over(&config(), &network(30, 0, 0.0), 1);
    let entity = spawn_largest(&mut pair, "big", 1);
    while pair.bytes_sent() < 8000 {
        pair.step();
    }
    assert!(pair.receiver.find("big").is_none());
    (pair, entity)
}

#[test]
fn the_largest_entity_appears_whole_at_any_mtu_and_is_then_free() {
    for (mtu, most_bytes) in [(400, 36_000), (1200, 35_000), (1501, 35_000), (20_000, 35_000)] {
        let mut pair = Pair::over(&config().with_mtu(mtu), &network(25, 0, 0.0), 1);
        let entity = spawn_largest(&mut pair, "big", 1);
        while pair.receiver.find("big").is_none() {
            assert!(pair.seconds() < 1.5 && !pair.sender.is_delivered(pair.peer, entity));
            pair.step();
        }
        println!("MTU {mtu}: {} bytes in {:.2} s", pair.bytes_sent(), pair.seconds());
        assert_replicated(&pair, "big", entity);
        pair.settle();
        assert!(pair.sender.is_delivered(pair.peer, entity));
        assert!(pair.sent.iter().all(|&(_, length)| length <= mtu));
        assert!(pair.bytes_sent() < most_bytes, "{} bytes at an MTU of {mtu}", pair.bytes_sent());

        pair.wait(0.5);
        assert!(pair.packet_of(entity, standing(1.5)).len() < 40);
    }
}

#[test]
fn every_size_around_a_packet_s_arrives() {
    let (mut pair, entity) = Pair::with_entity(&config().with_mtu(400), standing(0.0));
    for length in (60..130).chain(370..420).chain([16_383]) {
        pair.sender.set_data(entity, noise(length as u64, length)).unwrap();
        pair.settle();
        assert_replicated(&pair, "a", entity);
    }
}

#[test]
fn it_arrives_through_loss_reordering_and_duplication() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 10) {
        let mut pair = Pair::over(&config().with_mtu([400, 1200][seed as usize % 2]), &bad_network(), seed);
        let entity = spawn_largest(&mut pair, "big", seed);
        pair.settle();
        assert_replicated(&pair, "big", entity);
        assert_eq!(pair.seen, [Seen::Spawned("big".into())]);
        assert!(pair.seconds() < 6.0 && pair.bytes_sent() < 70_000, "seed {seed}: {} s", pair.seconds());
    }
}

#[test]
fn an_entity_moves_and_takes_input_while_its_new_data_is_on_the_way() {
    let (mut pair, entity) = Pair::with_entity(&config(), standing(0.0));
    pair.sender.set_data(entity, noise(1, 100)).unwrap();
    pair.settle();
    pair.sender.set_data(entity, noise(2, MAX_PAYLOAD_BYTES)).unwrap();
    for tick in 1..10u8 {
        pair.set(entity, standing(tick.into()));
        pair.sender.set_input(entity, number(tick.into())).unwrap();
        pair.step();
        assert_eq!((pair.x("a"), data_seed(&pair, "a")), (tick.into(), Some(1)));
        assert_eq!(pair.seen.last(), Some(&Seen::Input(number(tick.into()))));
        assert!(!pair.sender.is_delivered(pair.peer, entity) && !pair.sender.is_acknowledged(pair.peer));
    }
    pair.settle();
    assert_replicated(&pair, "a", entity);
}

#[test]
fn fields_do_not_wait_for_data() {
    let config = config().with_fields(serde_json::from_str(r#"{"fuel":1}"#).unwrap());
    let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
    let map = Payload::from_json(&serde_json::json!({ "map": "x".repeat(16_000) })).unwrap();
    pair.sender.set_data(entity, Some(map)).unwrap();
    pair.sender.set_field(entity, config.fields().unwrap().key::<f32>("fuel").unwrap(), 5.0).unwrap();
    pair.step();
    assert_eq!(pair.seen, [Seen::Fields(vec!["fuel".into()])]);
    assert!(pair.receiver.find("a").unwrap().attributes().data.is_none());
    pair.settle();
    assert_replicated(&pair, "a", entity);
}

#[test]
fn a_recording_of_a_lossy_transfer_can_be_replayed() {
    let (mut pair, mut rng) = (Pair::new(&config()), Rng::with_seed(1));
    let mut replaying = Receiver::replaying(&Config::default()).unwrap();
    let entity = spawn_largest(&mut pair, "big", 1);
    for _ in 0..300 {
        for packet in pair.transmit().iter().filter(|_| rng.u8(..5) > 0) {
            pair.deliver(packet);
            replaying.receive(pair.now, packet).unwrap();
        }
        pair.acknowledge();
    }
    pair.receiver = replaying;
    assert_replicated(&pair, "big", entity);
}

#[test]
fn a_payload_that_changes_in_mid_transfer_ends_as_the_latest() {
    for latest in [noise(2, MAX_PAYLOAD_BYTES), noise(2, 3000), noise(2, 20), None] {
        let (mut pair, entity) = in_mid_transfer();
        pair.sender.set_data(entity, latest).unwrap();
        pair.settle();
        assert_replicated(&pair, "big", entity);
    }
}

#[test]
fn a_payload_that_changes_on_every_tick_does_not_starve() {
    for (link, least) in [(network(30, 0, 0.0), 20), (bad_network(), 5)] {
        let (mut pair, mut tick, mut seen) = (Pair::over(&config(), &link, 1), 0, vec![]);
        let entity = spawn_largest(&mut pair, "big", 0);
        pair.run(10.0, |pair| {
            tick += 1;
            pair.sender.set_data(entity, noise(tick, MAX_PAYLOAD_BYTES)).unwrap();
            seen.extend(data_seed(pair, "big"));
        });
        seen.dedup();
        assert!(seen.is_sorted() && seen.len() >= least, "{seen:?}");
        pair.settle();
        assert_eq!(data_seed(&pair, "big"), Some(tick));
    }
}

#[test]
fn a_despawn_or_leaving_relevance_ends_the_transfer() {
    for despawns in [true, false] {
        let (mut pair, entity) = in_mid_transfer();
        match despawns {
            true => pair.sender.despawn(entity).unwrap(),
            false => pair.sender.set_relevant(pair.peer, entity, false).unwrap(),
        }
        pair.sent.clear();
        pair.wait(2.0);
        assert!(pair.sent.iter().all(|&(_, length)| length < 40) && pair.sender.is_acknowledged(pair.peer));
        assert_eq!(pair.seen, []);

        let entity = if despawns { spawn_largest(&mut pair, "big", 2) } else { entity };
        pair.sender.set_relevant(pair.peer, entity, true).unwrap();
        pair.settle();
        assert_replicated(&pair, "big", entity);
    }
}

#[test]
fn a_large_entity_that_never_appeared_leaves_nothing_to_the_next_in_its_place() {
    let (mut pair, first) = Pair::with_entity(&config(), standing(0.0));
    pair.set_network(&network(100, 0, 0.0));
    pair.sender.despawn(first).unwrap();
    let second = spawn_largest(&mut pair, "second", 1);
    pair.step();
    pair.sender.despawn(second).unwrap();
    let third = pair.spawn("third", standing(0.0));
    pair.sender.set_data(third, number(3)).unwrap();
    pair.settle();
    assert_replicated(&pair, "third", third);
    assert_eq!(pair.receiver.entities().count(), 1);
}

#[test]
fn either_end_may_restart_in_mid_transfer() {
    let (mut pair, entity) = in_mid_transfer();
    pair.receiver = Receiver::new(&config()).unwrap();
    pair.settle();
    assert_replicated(&pair, "big", entity);

    // The new sender's transfers have the same numbers as those that the receiver has parts of.
    let (mut pair, _) = in_mid_transfer();
    let restarted = Pair::new(&config().with_nonce(2));
    (pair.sender, pair.peer) = (restarted.sender, restarted.peer);
    let entity = spawn_largest(&mut pair, "big", 2);
    pair.settle();
    assert_replicated(&pair, "big", entity);
}

#[test]
fn a_late_joiner_gets_the_latest_even_after_a_teleport() {
    let mut pair = Pair::new(&config());
    let entity = spawn_largest(&mut pair, "big", 1);
    pair.settle();
    pair.sender.set_data(entity, noise(2, 9000)).unwrap();
    pair.sender.teleport(entity).unwrap();
    pair.set(entity, standing(50.0));
    pair.settle();

    pair.sender.remove_peer(pair.peer).unwrap();
    (pair.peer, pair.receiver) = (pair.sender.add_peer().unwrap(), Receiver::new(&config()).unwrap());
    pair.settle();
    assert_replicated(&pair, "big", entity);
    assert_eq!((pair.x("big"), data_seed(&pair, "big")), (50.0, Some(2)));
}

#[test]
fn a_smaller_mtu_sets_a_payload_apart_that_is_on_its_way() {
    let (mut pair, entity) = Pair::with_entity(&config(), standing(0.0));
    pair.sender.set_data(entity, noise(1, 800)).unwrap();
    assert!(pair.transmit().iter().any(|lost| lost.len() > 800));
    pair.sender.set_mtu(pair.peer, 400).unwrap();
    pair.sent.clear();
    pair.settle();
    assert_replicated(&pair, "a", entity);
    assert!(pair.sent.iter().all(|&(_, length)| length <= 400));
}

#[test]
fn many_large_entities_appear_one_after_another() {
    let mut pair = Pair::over(&config(), &network(30, 10, 0.05), 1);
    let entities: Vec<_> = (0..100).map(|seed| spawn_largest(&mut pair, &seed.to_string(), seed)).collect();
    pair.wait(3.0);
    assert!((5..60).contains(&pair.receiver.entities().count()));
    pair.settle();
    (0..).zip(entities).for_each(|(name, entity)| assert_replicated(&pair, &name.to_string(), entity));
    assert!(pair.bytes_sent() < 100 * 2 * MAX_PAYLOAD_BYTES * 5 / 4, "{}", pair.bytes_sent());
}

#[test]
fn any_mix_of_changes_ends_with_the_latest_and_never_goes_back() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 24) {
        let rng = &mut Rng::with_seed(seed);
        let config = match seed % 4 {
            0 => config().with_mtu(400),
            1 => config().with_budget(30_000),
            2 => config().with_send_rate(10.0).with_tolerance(0.05, 0.05),
            _ => config(),
        };
        let mut pair =
            Pair::over(&config, &if rng.bool() { bad_network() } else { network(20, 0, 0.0) }, seed);
        let (mut entities, mut newest, mut stamp) = (pair.spawn_many(4), [0; 4], 0);
        pair.run(8.0, |pair| {
            let (place, length) = (rng.usize(..4), [8, 500, 700, 1500, 5000][rng.usize(..5)]);
            let (name, entity) = (place.to_string(), entities[place]);
            stamp += 1;
            match rng.u8(..40) {
                0..4 => pair.sender.set_data(entity, noise(stamp, length)).unwrap(),
                4..7 => {
                    let mut attributes = pair.sender.attributes(entity).unwrap().clone();
                    attributes.description = noise(stamp, length).filter(|_| rng.u8(..4) > 0);
                    pair.sender.set_attributes(entity, &attributes).unwrap();
                }
                7 => {
                    pair.sender.despawn(entity).unwrap();
                    entities[place] = pair.sender.spawn(&name).unwrap();
                }
                8 => pair.sender.set_relevant(pair.peer, entity, rng.bool()).unwrap(),
                9 => pair.sender.teleport(entity).unwrap(),
                10 => pair.sender.set_input(entity, number(stamp)).unwrap(),
                _ => pair.set(entity, standing(rng.f32())),
            }
            if let Some(seen) = data_seed(pair, &name) {
                assert!(seen >= std::mem::replace(&mut newest[place], seen), "seed {seed}");
            }
        });
        entities.iter().for_each(|&entity| pair.sender.set_relevant(pair.peer, entity, true).unwrap());
        pair.settle();
        (0..).zip(entities).for_each(|(name, entity)| assert_replicated(&pair, &name.to_string(), entity));
        assert!(!pair.seen.contains(&Seen::Restarted), "seed {seed}");
    }
}

#[test]
fn fragments_keep_to_a_budget_and_share_it_with_motion() {
    for (budget, bodies, most_seconds) in [(2000, 0, 25.0), (20_000, 0, 3.0), (20_000, 200, 9.0)] {
        let mut pair = Pair::over(&config().with_budget(budget), &network(25, 0, 0.0), 1);
        let (bodies, entity) = (pair.spawn_many(bodies), spawn_largest(&mut pair, "big", 1));
        while pair.receiver.find("big").is_none() {
            assert!(pair.seconds() < most_seconds, "at {budget} bytes a second");
            (0..).zip(&bodies).for_each(|(index, &body)| pair.set(body, traffic::orbit(index, pair.now)));
            pair.step();
        }
        println!("{budget} bytes a second, {} bodies: {:.2} s", bodies.len(), pair.seconds());
        assert_replicated(&pair, "big", entity);
        for (at, &(start, _)) in pair.sent.iter().enumerate() {
            let second = pair.sent[at..].iter().take_while(|(time, _)| time.since(start) < ms(1000));
            assert!(second.map(|(_, length)| length).sum::<usize>() <= budget as usize);
        }
        // Bodies that could use all of it keep the greater part.
        assert!(bodies.is_empty() || pair.bytes_sent() > 3 * 2 * MAX_PAYLOAD_BYTES);
    }
}

#[test]
fn other_entities_are_updated_at_the_very_same_times() {
    for config in [config(), config().with_send_rate(20.0), config().with_budget(30_000)] {
        let [without, with] = [0, 3].map(|count| {
            let mut pair = Pair::over(&config, &network(25, 0, 0.0), 1);
            let bodies = pair.spawn_many(20);
            (0..count).for_each(|seed| _ = spawn_largest(&mut pair, &format!("big {seed}"), seed));
            pair.run(8.0, |pair| {
                (0..).zip(&bodies).for_each(|(index, &body)| pair.set(body, traffic::orbit(index, pair.now)));
            });
            assert_eq!(pair.receiver.entities().count(), 20 + count as usize);
            pair.updates.retain(|(_, name)| !name.starts_with("big"));
            pair.updates
        });
        assert!(without.len() > 3000 && with == without, "{} and {}", with.len(), without.len());
    }
}

/// Fifteen seconds of 40 bodies on a link of this rate, the first of which may be given large payloads.
fn on_a_thin_link(rate: u32, has_payloads: bool) -> Report {
    let link = network(25, 0, 0.0);
    let mut traffic = Traffic::single(&config(), 40, &link, 1);
    traffic.down.set_conditions(&link.with_rate_limit(rate, rate as usize / 2)).unwrap();
    traffic.run(3.0);
    let flow = &mut traffic.flows[0];
    if has_payloads {
        flow.sender.set_attributes(flow.bodies[0], &largest(1)).unwrap();
    }
    let report = traffic.run(15.0);
    assert_eq!(*traffic.flows[0].receiver.find("b0").unwrap().attributes() == largest(1), has_payloads);
    report
}

#[test]
fn fragments_build_no_long_queue_on_a_thin_link() {
    // The bodies need about 10,000 bytes a second.
    for (rate, most_delay) in [(10_000, 0.15), (16_000, 0.15), (30_000, 0.035), (60_000, 0.035)] {
        let [without, with] = [false, true].map(|has_payloads| on_a_thin_link(rate, has_payloads).oldest);
        println!("{rate} bytes a second: the oldest state is {with:.3} s old, against {without:.3} s");
        assert!(with < without + most_delay);
    }
}

#[test]
fn a_loop_that_sleeps_is_woken_for_fragments() {
    let (mut pair, mut polls) = (Pair::new(&config()), 0);
    let entity = spawn_largest(&mut pair, "big", 1);
    while !pair.sender.is_acknowledged(pair.peer) {
        pair.now = pair.now.max(pair.sender.poll_timeout().unwrap());
        while let Some((_, packet)) = pair.sender.poll_transmit(pair.now) {
            pair.deliver(&packet);
        }
        pair.acknowledge();
        polls += 1;
        assert!(polls < 500 && pair.seconds() < 1.5);
    }
    assert_replicated(&pair, "big", entity);
}

#[test]
fn a_peer_of_version_1_and_a_large_entity_exclude_each_other() {
    let assert_cause = |error: SendError| {
        let text = error.to_string();
        assert!(text.contains("\"big\"") && text.contains("version 1, which has no fragments"), "{text}");
        assert!(
            matches!(error, SendError::State(it) if matches!(it.problem, Problem::NeedsFragments { .. }))
        );
    };
    let (mut pair, entity) = in_mid_transfer();
    assert_cause(pair.sender.add_peer_with_format(Format::Binary).unwrap_err());

    pair.sender.set_attributes(entity, &Attributes::new("host")).unwrap();
    let old = pair.sender.add_peer_with_format(Format::Binary).unwrap();
    assert_cause(pair.sender.set_data(entity, filler(2000)).unwrap_err());

    pair.sender.remove_peer(old).unwrap();
    pair.sender.set_data(entity, filler(2000)).unwrap();
    pair.settle();
    assert_replicated(&pair, "big", entity);
}

#[test]
fn an_input_still_has_to_fit_and_so_does_everything_in_the_older_formats() {
    let is_too_long =
        |error| matches!(error, SendError::State(it) if matches!(it.problem, Problem::TooLong { .. }));
    let (mut pair, entity) = in_mid_transfer();
    assert!(is_too_long(pair.sender.set_input(entity, filler(2000)).unwrap_err()));
    for config in [Config::default(), Config::json()] {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        assert!(is_too_long(pair.sender.set_data(entity, filler(2000)).unwrap_err()));
    }
}

#[test]
fn a_receiver_at_its_memory_limit_refuses_fragments_and_goes_on_with_motion() {
    let (mut pair, limit) = (Pair::new(&config()), 120_000);
    pair.receiver = Receiver::new(&config().with_max_bytes_per_peer(limit)).unwrap();
    let mover = pair.spawn("mover", standing(0.0));
    let entities: Vec<_> = (0..6).map(|seed| spawn_largest(&mut pair, &seed.to_string(), seed)).collect();
    let run = |pair: &mut Pair| {
        let mut refusals = vec![];
        for tick in 0..300u16 {
            pair.set(mover, standing(tick.into()));
            for packet in pair.transmit() {
                refusals.extend(pair.receiver.receive(pair.now, &packet).err());
            }
            pair.acknowledge();
            assert!(tick < 10 || f32::from(tick) - pair.x("mover") <= 5.0, "at tick {tick}");
        }
        refusals
    };
    let refusals = run(&mut pair);
    assert!(!refusals.is_empty() && refusals.iter().all(|it| *it == ReceiveError::TooManyBytes(limit)));
    assert_eq!(pair.receiver.entities().count(), 1 + limit / (2 * MAX_PAYLOAD_BYTES));

    entities[..3].iter().for_each(|&entity| pair.sender.despawn(entity).unwrap());
    run(&mut pair);
    (3..6).for_each(|place| assert_replicated(&pair, &place.to_string(), entities[place]));
}

/// Flips a bit after the check of a packet with a short header, and makes the check right again.
fn with_flipped_bit(packet: &[u8], bit: usize) -> Vec<u8> {
    let mut flipped = packet.to_vec();
    flipped[3 + bit / 8] ^= 1 << (bit % 8);
    let difference = (crc32fast::hash(&packet[3..]) ^ crc32fast::hash(&flipped[3..])).to_le_bytes();
    (0..2).for_each(|at| flipped[1 + at] ^= difference[at]);
    flipped
}

#[test]
fn a_bad_fragment_or_reference_is_refused_with_its_cause() {
    let (mut pair, mut log) = (Pair::new(&config()), Vec::<(Timestamp, Bytes)>::new());
    let entity = pair.spawn("big", standing(0.0));
    pair.sender.set_data(entity, json_text(1500)).unwrap();
    for _ in 0..20 {
        for packet in pair.transmit() {
            pair.deliver(&packet);
            log.push((pair.now, packet));
        }
        pair.acknowledge();
    }
    assert_replicated(&pair, "big", entity);

    let mut causes = BTreeSet::new();
    let has_short_header = |at: &usize| log[*at].1[0] >= 0x80;
    for at in (0..log.len()).filter(has_short_header) {
        for bit in 0..8 * (log[at].1.len() - 3).min(24) {
            let (mut receiver, bad) = (Receiver::new(&config()).unwrap(), with_flipped_bit(&log[at].1, bit));
            log[..at].iter().for_each(|(now, packet)| _ = receiver.receive(*now, packet).unwrap());
            let refusal = receiver.receive(log[at].0, &bad).err().map(|error| error.to_string());
            let later = log[at..].iter().filter_map(|(now, packet)| receiver.receive(*now, packet).err());
            causes.extend(later.map(|error| error.to_string()));
            // A refused packet has left nothing behind.
            if let Some(refusal) = refusal {
                assert!(receiver.find("big").unwrap().attributes().data == json_text(1500), "{refusal}");
                causes.insert(refusal);
            }
        }
    }
    for cause in [
        "limit of 64 payloads in fragments",
        "does not fill its section",
        "reaches past the end of its payload",
        "slot that is not in use",
        "disagree on their payload's kind or length",
        "whose fragments this end does not have",
        "application data is invalid",
    ] {
        assert!(causes.iter().any(|it| it.contains(cause)), "{cause} is not among {causes:#?}");
    }
}

#[test]
fn nothing_is_allocated_without_a_large_entity_or_once_it_has_arrived() {
    for count in [0, 2] {
        let mut pair = Pair::new(&config());
        let mut entities = pair.spawn_many(10);
        entities.extend((0..count).map(|seed| spawn_largest(&mut pair, &format!("big {seed}"), seed)));
        pair.settle();
        let Pair { sender, peer, receiver, now, .. } = &mut pair;
        let mut updates = 0;
        let mut run = |tick: u32| {
            *now += TICK;
            for &entity in &entities {
                sender.set_state(entity, *now, moving((tick % 100) as f32 * 0.016)).unwrap();
            }
            while let Some((_, packet)) = sender.poll_transmit(*now) {
                updates += receiver.receive(*now, &packet).unwrap().updated().count();
            }
            while let Some(reply) = receiver.poll_transmit(*now) {
                sender.receive(*peer, *now, &reply).unwrap();
            }
        };
        (0..900).for_each(&mut run);
        assert_eq!(allocation_counter::measure(|| (900..1500).for_each(&mut run)).count_total, 0);
        assert_eq!(updates, 1500 * entities.len());
    }
}
