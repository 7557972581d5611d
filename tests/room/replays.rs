//! Old packets that arrive again, or for the first time, long after they were sent.

use fastrand::Rng;
use snapwire::link::Conditions;
use snapwire::room::{Room, Spawn};

use crate::chaos::seeds;
use crate::net::{Net, Shape, at, in_every_shape, ms};

const TIMEOUT: u64 = 1000;

/// What the peers make of the room.
fn picture(net: &Net) -> Vec<String> {
    let describe = |room: &Room| {
        let entities: Vec<_> = room.entities().map(|entity| (entity, entity.is_held())).collect();
        format!("{}: {:?}, {entities:?}", room.name(), room.members().collect::<Vec<_>>())
    };
    net.nodes.values().map(|node| describe(&node.room)).collect()
}

/// Every peer spawns, grabs, moves and removes at random, under few names.
fn play(net: &mut Net, random: &mut Rng, millis: u64) {
    net.watch(millis, |net| {
        let peer = random.choice(net.nodes.keys()).unwrap().clone();
        let name = format!("e{}", random.u8(..8));
        let (now, state) = (net.now(&peer), at(random.u8(1..) as f32).with_asleep(true));
        let room = &mut net[&peer];
        match room.find(&name).map(|entity| entity.id()) {
            None if random.bool() => room.spawn(now, Spawn::persistent(name, state)).map(drop),
            None => room.spawn(now, Spawn::transient(name, state)).map(drop),
            Some(id) if random.bool() => room.remove(id),
            Some(id) => room.grab(id).and_then(|()| room.set_state(id, now, state)),
        }
        .unwrap();
    });
}

/// Starts a peer that has entities from the first, so that its opening packets carry them.
fn join(net: &mut Net, random: &mut Rng, name: &str) {
    if random.bool() {
        net.forget(name);
    }
    net.join_with_box(name);
    net.spawn(name, Spawn::transient(format!("avatar{}", random.u32(..)), at(1.0).with_asleep(true)));
}

/// Has "d" go in one of the ways that a peer can.
fn depart(net: &mut Net, random: &mut Rng) {
    if random.bool() {
        net["d"].leave();
        net.run(1000);
    } else {
        // Its last packets are all still to arrive.
        net.cut_off("d");
        play(net, random, 500);
        net.heal();
    }
    net.crash("d");
    if random.bool() {
        for node in net.nodes.values_mut() {
            if let Some(peer) = node.room.find_peer("d") {
                node.room.remove_peer(peer).unwrap();
                node.room.add_peer("d").unwrap();
            }
        }
    }
}

/// Plays while these peers restart, lets "d" go, and then replays all that was ever sent into the quiet room.
fn replay_history(seed: u64, restarting: &[&str]) {
    Shape::for_seed(seed).into_iter().for_each(|shape| replay_history_in(shape, seed, restarting));
}

fn replay_history_in(shape: Shape, seed: u64, restarting: &[&str]) {
    println!("seed {seed} in {shape:?}");
    let mut random = Rng::with_seed(seed);
    let clean = Conditions::default().with_delay(ms(50));
    let bad = clean.clone().with_loss(0.15).with_reordering(0.2, ms(200));
    let mut net = Net::with_conditions(shape, bad, seed);
    net.adjust = Box::new(|config| config.with_timeout(ms(TIMEOUT)));
    net.tick = ms(50);
    net.log = Some(Vec::new());
    ["a", "b", "c", "d"].iter().for_each(|name| join(&mut net, &mut random, name));
    for name in restarting {
        play(&mut net, &mut random, 2000);
        join(&mut net, &mut random, name);
    }
    play(&mut net, &mut random, 2000);
    net.set_conditions(clean);
    net.run(1000);
    depart(&mut net, &mut random);
    let mut log = net.log.take().unwrap();

    // Sometimes that is long enough for every tombstone to go.
    net.run(TIMEOUT * if random.bool() { 5 } else { 22 });
    let before = picture(&net);
    net.nodes.values_mut().for_each(|node| node.events.clear());
    if random.bool() {
        random.shuffle(&mut log);
    }
    for packets in log.chunks(40).chain([&[][..]; 60]) {
        packets.iter().for_each(|sent| net.replay(sent));
        net.step();
        assert_eq!(picture(&net), before);
        net.nodes.iter().for_each(|(name, node)| assert_eq!(node.events, [], "at {name}"));
    }
}

#[test]
fn no_replay_of_a_live_stream_or_of_a_peer_that_has_gone_disturbs_the_room() {
    seeds(16).for_each(|seed| replay_history(seed, &["d", "d"]));
}

#[test]
fn no_replay_of_a_live_peers_earlier_run_disturbs_the_room() {
    seeds(16).for_each(|seed| replay_history(seed, &["b", "d", "a", "c"]));
}

#[test]
fn a_peers_old_state_counts_for_nothing_after_its_goodbye() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.spawn("c", Spawn::persistent("vase", at(1.0)));
        net.run(300);
        net.cut_off("b");
        net.log = Some(Vec::new());
        net.grab_to("b", "box", 5.0);
        net.spawn("b", Spawn::persistent("ball", at(1.0)));
        net.call("b", "vase", Room::remove).unwrap();
        net.step();
        let late = net.log.take().unwrap();
        net.heal();
        // Only the goodbye gets through.
        net["b"].leave();
        net.step();
        net.crash("b");
        net.run(5000);
        net.assert_at("vase", 1.0);
        let before = picture(&net);
        late.iter().for_each(|sent| net.replay(sent));
        net.watch(5000, |net| assert_eq!(picture(net), before));
    });
}

#[test]
fn a_removed_entity_does_not_return_in_the_old_opening_of_a_peer_that_is_added_again() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a"]);
        net.log = Some(Vec::new());
        net.join_with_box("b");
        net.spawn("b", Spawn::persistent("ball", at(1.0)));
        net.run(500);
        let old = net.log.take().unwrap();
        net.call("a", "ball", Room::remove).unwrap();
        net.crash("b");
        net.forget("b");
        net.run(70_000);

        net["a"].add_peer("b").unwrap();
        old.iter().for_each(|sent| net.replay(sent));
        net.watch(1000, |net| net.assert_absent("ball"));
        net.join_with_box("b");
        net.watch(6000, |net| net.assert_absent("ball"));
        assert_eq!(net["a"].members().collect::<Vec<_>>(), ["b"]);
    });
}
