//! Entities that come, change and go.

use snapwire::{Attributes, EntityId, NetState, SendError};

use crate::support::*;

fn replaced(name: &str) -> [Seen; 2] {
    [Seen::Removed(name.into()), Seen::Spawned(name.into())]
}

#[test]
fn a_delayed_update_and_ack_of_a_reused_name_are_ignored() {
    in_every_format(|config| {
        let (mut pair, old) = Pair::with_entity(&config, moving(1.0));
        pair.sender.set_data(old, number(100)).unwrap();
        let acknowledged = pair.packet_of(old, moving(2.0));
        pair.deliver(&acknowledged);
        let delayed_ack = pair.replies();
        let delayed_update = pair.packet_of(old, moving(3.0));

        pair.sender.despawn(old).unwrap();
        let new = pair.spawn("a", moving(50.0));
        assert_eq!(new.index(), old.index());
        assert_eq!(pair.sender.set_state(old, pair.now, moving(4.0)), Err(SendError::UnknownEntity));
        let lost = pair.transmit();
        assert!(!lost.is_empty());
        pair.deliver_replies(&delayed_ack);
        assert!(!pair.sender.is_delivered(pair.peer, new));

        let next = pair.packet_of(new, moving(51.0));
        pair.deliver(&next);
        pair.deliver(&delayed_update);
        assert_eq!(pair.x("a"), 51.0);
        assert_eq!(pair.receiver.find("a").unwrap().attributes().data, None);
        assert_eq!(pair.seen, replaced("a"));
    });
}

#[test]
fn a_despawn_that_overtakes_a_full_state_is_final() {
    in_every_format(|config| {
        let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
        let entity = pair.sender.spawn("brief").unwrap();
        let introduction = pair.packet_of(entity, moving(1.0));
        pair.sender.despawn(entity).unwrap();
        pair.settle();
        pair.deliver(&introduction);
        pair.wait(1.0);
        assert_eq!(pair.seen, []);
    });
}

#[test]
fn a_lost_despawn_is_repaired() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        let replica = pair.receiver.find("a").unwrap().id();
        pair.sender.despawn(entity).unwrap();
        pair.transmit();
        pair.settle();
        assert_eq!(pair.seen, [Seen::Removed("a".into())]);
        pair.spawn("b", standing(2.0));
        pair.settle();
        assert!(pair.receiver.entity(replica).is_none());
    });
}

#[test]
fn a_level_that_restarts_during_an_outage_respawns_every_entity() {
    in_every_format(|config| {
        // A count of removals that wraps must not make new entities look like the old ones.
        for count in [255, 256, 512] {
            let mut pair = Pair::new(&config);
            let entities = pair.spawn_many(count);
            pair.settle();
            pair.seen.clear();
            entities.into_iter().for_each(|entity| pair.sender.despawn(entity).unwrap());
            pair.spawn_many(count);
            pair.transmit();
            pair.settle();
            assert_eq!(pair.seen.iter().filter(|seen| matches!(seen, Seen::Spawned(_))).count(), count);
            assert_eq!(pair.receiver.entities().count(), count);
        }
    });
}

#[test]
fn an_entity_that_leaves_and_returns_is_spawned_anew_with_all_its_attributes() {
    in_every_format(|config| {
        for hears_of_it in [true, false] {
            let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
            pair.sender.set_data(entity, number(80)).unwrap();
            pair.settle();
            assert!(pair.context("a").snap);
            pair.sender.set_relevant(pair.peer, entity, false).unwrap();
            pair.set(entity, standing(2.0));
            if hears_of_it {
                pair.settle();
                assert!(pair.receiver.find("a").is_none());
            } else {
                pair.transmit();
            }
            pair.sender.set_relevant(pair.peer, entity, true).unwrap();
            pair.settle();
            assert_eq!(pair.seen, replaced("a"));
            assert_eq!(pair.receiver.find("a").unwrap().attributes().data, number(80));
            assert_eq!((pair.x("a"), pair.context("a").snap), (2.0, true));
        }
    });
}

#[test]
fn teleports_whose_packets_are_lost_snap_exactly_once() {
    in_every_format(|config| {
        for teleports in [1, 2] {
            let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
            assert_eq!([pair.context("a").snap, pair.context("a").snap], [true, false]);
            for _ in 0..teleports {
                pair.sender.teleport(entity).unwrap();
                pair.packet_of(entity, moving(0.5));
            }
            pair.set_network(&network(60, 40, 0.0).with_duplication(0.3));
            let mut snaps = 0;
            pair.run(2.0, |pair| {
                pair.set(entity, moving(0.5 + pair.seconds()));
                snaps += u32::from(pair.context("a").snap);
            });
            assert_eq!(snaps, 1);
        }
    });
}

#[test]
fn every_attribute_arrives_and_can_be_taken_back() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, NetState::Empty);
        let mut full = Attributes::new("Zoë \"the owner\"");
        (full.epoch, full.teleports) = (-1, u32::MAX);
        (full.holder, full.parent) = (Some("ann".into()), Some(String::new()));
        (full.data, full.input, full.description) = (number(1), filler(3), filler(0));
        for attributes in [full, Attributes::new("host")] {
            pair.sender.set_attributes(entity, &attributes).unwrap();
            pair.settle();
            assert_eq!(pair.receiver.find("a").unwrap().attributes(), &attributes);
        }
    });
}

#[test]
fn a_change_of_attributes_at_rest_carries_the_capture_time_of_its_tick() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.wait(1.0);
        let captured_at = pair.now;
        pair.sender.set_data(entity, number(1)).unwrap();
        pair.set(entity, standing(1.0));
        pair.step();
        assert_eq!(pair.receiver.find("a").unwrap().captured_at(), captured_at);
    });
}

#[test]
fn unchanged_data_is_free_in_binary() {
    in_both_versions(|config| {
        let [without, with] = [None, filler(500)].map(|data| {
            let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
            pair.sender.set_data(entity, data.clone()).unwrap();
            pair.wait(1.0);
            pair.sent.clear();
            pair.run(2.0, |pair| {
                pair.sender.set_data(entity, data.clone()).unwrap();
                pair.set(entity, moving(pair.seconds()));
            });
            pair.bytes_sent()
        });
        assert!(with.abs_diff(without) < 20, "{with} bytes against {without}");
    });
}

#[test]
fn a_thousand_tiny_updates_fit_the_mtu_and_are_all_served() {
    in_every_format(|config| {
        for mtu in [700, 1200] {
            let mut pair = Pair::over(&config.clone().with_mtu(mtu), &network(20, 0, 0.2), 1);
            let entities = pair.spawn_many(1000);
            for x in [0.0, 0.001] {
                entities.iter().for_each(|&entity| pair.set(entity, standing(x)));
                pair.settle();
                assert!((0..1000).all(|index| pair.x(&index.to_string()) == x));
            }
            let longest = pair.sent.iter().map(|&(_, length)| length).max().unwrap();
            assert!((mtu * 3 / 4..=mtu).contains(&longest), "{longest}");
        }
    });
}

#[test]
fn a_payload_too_large_for_a_packet_is_refused_and_the_largest_that_is_accepted_arrives() {
    in_every_format(|config| {
        let payload = |attributes: &Attributes| attributes.data.clone().or(attributes.input.clone());
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        let message = pair.set_whole_payload(entity, filler(2568)).unwrap_err().to_string();
        assert!(message.contains(r#"entity "a""#) && message.contains("limit of 1200"), "{message}");
        assert_eq!(payload(pair.sender.attributes(entity).unwrap()), None);

        let most =
            (0..1200).rev().find(|&bytes| pair.set_whole_payload(entity, filler(bytes)).is_ok()).unwrap();
        pair.spawn("b", standing(2.0));
        pair.settle();
        assert_eq!(payload(pair.receiver.find("a").unwrap().attributes()), filler(most));
        assert!(most > 400 && pair.x("b") == 2.0 && pair.sent.iter().all(|&(_, length)| length <= 1200));
    });
}

#[test]
fn a_handle_that_is_made_from_a_number_is_the_same_or_unknown() {
    in_every_format(|config| {
        let (mut pair, gone) = Pair::with_entity(&config, moving(1.0));
        let kept = pair.spawn("b", moving(2.0));
        pair.sender.despawn(gone).unwrap();
        assert_eq!(EntityId::from_bits(kept.to_bits()), Some(kept));
        // One of these is the generation that the free slot has now.
        for bit in 1..53 {
            let made_up = EntityId::from_bits(gone.to_bits() | 1 << bit).unwrap();
            assert_eq!(pair.sender.despawn(made_up), Err(SendError::UnknownEntity));
        }
    });
}
