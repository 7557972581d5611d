//! Messages about entities, and at playback.

use snapwire::EntityId;
use snapwire::room::{Event, RoomError, Spawn};

use super::{bad_link, numbered, received, trio};
use crate::net::{Net, Shape, at, in_every_shape, ms};

#[derive(Debug, PartialEq)]
enum Step {
    Spawned(EntityId),
    Message(Option<EntityId>),
    Removed(EntityId),
}

fn steps(net: &Net, peer: &str) -> Vec<Step> {
    let step = |event: &Event| match event {
        Event::Spawned(id) => Some(Step::Spawned(*id)),
        Event::Message { message, .. } => Some(Step::Message(message.entity())),
        Event::Removed { id, .. } => Some(Step::Removed(*id)),
        _ => None,
    };
    net.nodes[peer].events.iter().filter_map(step).collect()
}

#[track_caller]
fn assert_whole_life(steps: &[Step]) {
    let [Step::Spawned(id), ..] = *steps else { panic!("{steps:?}") };
    assert_eq!(steps, [Step::Spawned(id), Step::Message(Some(id)), Step::Removed(id)]);
}

#[test]
fn an_entity_that_lives_for_one_tick_is_seen_around_its_message() {
    in_every_shape(|shape| {
        for seed in 0..4 {
            let mut net = trio(Net::with_conditions(shape, Default::default(), seed));
            net.set_conditions(bad_link());
            let shell = net.spawn("b", Spawn::transient("shell", at(1.0)));
            net["b"].broadcast(&numbered(1, 4).about(shell)).unwrap();
            net["b"].remove(shell).unwrap();
            assert!(net["b"].entity(shell).is_none());
            net.run(5000);
            ["a", "c"].into_iter().for_each(|peer| assert_whole_life(&steps(&net, peer)));
        }
    });
}

#[test]
fn an_unreliable_message_also_goes_before_the_removal() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net["b"].broadcast(&numbered(0, 4)).unwrap();
        net.run(1000);
        net.take_events("c");
        let shell = net.spawn("b", Spawn::transient("shell", at(1.0)));
        net["b"].broadcast(&numbered(1, 4).about(shell).unreliable()).unwrap();
        net["b"].remove(shell).unwrap();
        net.run(1000);
        assert_whole_life(&steps(&net, "c"));
    });
}

#[test]
fn a_namesake_comes_after_the_message_and_the_removal() {
    in_every_shape(|shape| {
        for is_leaving in [false, true] {
            let mut net = trio(Net::new(shape));
            let first = net.spawn("b", Spawn::persistent("avatar", at(1.0)));
            net.run(500);
            net["b"].broadcast(&numbered(1, 4).about(first).at_playback()).unwrap();
            net["b"].remove(first).unwrap();
            net.spawn("b", Spawn::persistent("avatar", at(2.0)));
            if is_leaving {
                net["b"].leave();
            }
            net.run(2000);
            let steps = steps(&net, "c");
            assert_whole_life(&steps[..3]);
            assert_eq!(steps[3..], [Step::Spawned(net.id("c", "avatar"))]);
            net.assert_at("avatar", 2.0);
        }
    });
}

#[test]
fn a_removed_entity_can_be_read_with_its_message_but_is_not_saved_or_changed() {
    let mut net = trio(Net::new(Shape::MESH));
    net["b"].send("c", &numbered(0, 4)).unwrap();
    net.run(1000);
    net.take_events("c");
    let (sent, here) = (net.id("b", "box"), net.id("c", "box"));
    net["b"].send("c", &numbered(1, 4).about(sent).at_playback()).unwrap();
    net.run(60);
    net["c"].remove(here).unwrap();
    assert_eq!(net["c"].grab(here), Err(RoomError::UnknownEntity));
    assert!(!String::from_utf8_lossy(&net["c"].save()).contains(r#""id":"box""#));

    let later = net.now("c") + ms(1000);
    let event = net["c"].poll_event(later);
    assert!(matches!(event, Some(Event::Message { message, .. }) if message.entity() == Some(here)));
    assert_eq!(net["c"].entity(here).map(|entity| (entity.name(), entity.owner())), Some(("box", None)));
    assert_eq!(net["c"].poll_event(later), Some(Event::Removed { id: here, name: "box".into() }));
    assert!(net["c"].entity(here).is_none());
}

#[test]
fn a_message_that_another_peers_removal_has_overtaken_comes_without_a_handle() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        let [sent, here] = ["b", "c"].map(|peer| net.id(peer, "box"));
        net["b"].send("c", &numbered(1, 4).about(sent)).unwrap();
        net["c"].remove(here).unwrap();
        net.run(1000);
        assert_eq!(steps(&net, "c"), [Step::Removed(here), Step::Message(None)]);
    });
}

#[test]
fn a_message_about_an_entity_that_never_comes_holds_the_next_up_only_for_the_timeout() {
    let mut net = trio(Net::new(Shape::MESH));
    net.break_link("a", "c");
    net.spawn("a", Spawn::transient("unseen", at(1.0)));
    net.run(200);
    let unseen = net.id("b", "unseen");
    net["b"].send("c", &numbered(1, 4).about(unseen)).unwrap();
    net["b"].send("c", &numbered(2, 4)).unwrap();
    net.run(3500);
    assert_eq!(steps(&net, "c"), []);
    net.run(1000);
    assert_eq!(steps(&net, "c"), [Step::Message(None), Step::Message(None)]);
    assert_eq!(received(&net, "c", "b"), [1, 2]);
}

#[test]
fn a_crashed_recipient_keeps_a_removal_back_only_for_the_timeout() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net.crash("c");
        let id = net.id("b", "box");
        net["b"].broadcast(&numbered(1, 4).about(id)).unwrap();
        net["b"].remove(id).unwrap();
        net.run(4500);
        net.assert_absent("box");
    });
}

#[test]
fn a_long_queue_on_a_thin_link_keeps_a_removal_back_only_for_four_timeouts() {
    let mut net = Net::new(Shape::MESH);
    net.adjust_stream = Box::new(|stream| stream.with_budget(2000));
    let mut net = trio(net);
    let id = net.id("b", "box");
    net["b"].send("c", &numbered(1, 100_000).about(id)).unwrap();
    net["b"].remove(id).unwrap();
    net.run(15_000);
    assert!(net["a"].find("box").is_some());
    net.run(2000);
    net.assert_absent("box");
}

#[test]
fn a_message_at_playback_waits_for_it_and_so_do_later_reliable_ones() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape);
        net.adjust_stream = Box::new(|stream| stream.with_send_rate(4.0));
        let mut net = trio(net);
        net["b"].send("c", &numbered(0, 4)).unwrap();
        net.run(3000);
        net["b"].send("c", &numbered(1, 4).at_playback()).unwrap();
        net["b"].send("c", &numbered(2, 4)).unwrap();
        net["b"].send("c", &numbered(3, 4).unreliable()).unwrap();
        // Playback is half a round trip and one interval of 250 ms behind, and some more for jitter.
        net.run(280);
        assert_eq!(received(&net, "c", "b"), [0, 3]);
        net.run(300);
        assert_eq!(received(&net, "c", "b"), [0, 3, 1, 2]);
    });
}

#[test]
fn playback_that_stands_still_holds_a_message_for_a_second() {
    let mut net = trio(Net::new(Shape::MESH));
    net.hands_out_contexts = false;
    net["b"].send("c", &numbered(1, 4).at_playback()).unwrap();
    net.run(1000);
    assert!(received(&net, "c", "b").is_empty());
    net.run(400);
    assert_eq!(received(&net, "c", "b"), [1]);
}
