//! Scene bodies, the ownership timer, and peers that come late.

use snapwire::link::Conditions;
use snapwire::room::{Event, Room, RoomError, Spawn};
use snapwire::{D3, Dim, MoverNetState, NetState, Payload, RigidBodyNetState};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape, ms};

#[test]
fn a_scene_body_is_hidden_until_its_timer_has_run_out() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire));
        net.join_with_box("a");
        let slow = net.spawn("a", Spawn::scene("slow", at(0.0)).with_ownership_timer(ms(3000)));
        let id = net.id("a", "box");
        net.run(980);
        assert_eq!((net.take_events("a"), net.entity("a", "box").epoch()), (vec![], -1));
        assert_eq!(net["a"].grab(id), Err(RoomError::Hidden("box".into())));
        net.run(20);
        assert_eq!(net.take_events("a"), [Event::OwnerChanged(id), Event::MakeDynamic(id), Event::Show(id)]);
        assert_eq!(net.entity("a", "box").epoch(), 0);
        net.run(1980);
        assert!(!net.entity("a", "slow").is_shown());
        net.run(20);
        assert!(net.take_events("a").contains(&Event::Show(slow)));
    });
}

#[test]
fn a_joiner_learns_of_everything_and_shows_each_body_where_it_is() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let shape_of_ball = Payload::from_bytes(vec![0, 159, 255]).unwrap();
        net.spawn(
            "b",
            Spawn::persistent("ball", at(2.0).with_asleep(true)).with_description(shape_of_ball.clone()),
        );
        let vase = net.spawn("b", Spawn::scene("vase", at(0.0)));
        net["b"].remove(vase).unwrap();
        net.set("a", "box", at(5.0).with_asleep(true));
        net.run(60_000);

        net.join_with_box("0");
        let vase = net.spawn("0", Spawn::scene("vase", at(0.0)));
        let mut snaps = 0;
        net.watch(2000, |net| {
            assert!(net.x("0", "box").is_none_or(|x| x == 5.0) && net.x("0", "vase").is_none());
            snaps += u32::from(net.nodes["0"].contexts.get("box").is_some_and(|context| context.snap));
        });
        assert_eq!(snaps, 1);
        net.assert_owner("box", "a");
        let (events, ball) = (net.take_events("0"), net.entity("0", "ball"));
        assert!(ball.body::<D3>().unwrap().asleep && ball.description() == Some(&shape_of_ball));
        let joined = ["a", "b"].map(|name| Event::PeerJoined(name.into()));
        let rest = [
            Event::Spawned(ball.id()),
            Event::Show(ball.id()),
            Event::Removed { id: vase, name: "vase".into() },
        ];
        joined
            .iter()
            .chain(&rest)
            .for_each(|event| assert!(events.contains(event), "{event:?} in {events:?}"));
    });
}

#[test]
fn a_scene_that_loads_late_takes_the_room_as_it_is() {
    in_both_versions(|wire| {
        let mut net = Net::new(Shape::mesh(wire)).with_box(&["a"]);
        net.set("a", "box", at(5.0));
        let vase = net.spawn("a", Spawn::scene("vase", at(0.0)));
        net["a"].remove(vase).unwrap();
        net.join("b");
        net.run(2000);
        net.take_events("b");
        let (id, vase) =
            (net.spawn("b", Spawn::scene("box", at(0.0))), net.spawn("b", Spawn::scene("vase", at(0.0))));
        net.step();
        let removed = Event::Removed { id: vase, name: "vase".into() };
        assert_eq!(net.take_events("b"), [removed, Event::MakeDynamic(id), Event::Show(id)]);
        assert!(net.nodes["b"].contexts["box"].snap);
        net.assert_at("box", 5.0);
    });
}

#[test]
fn a_first_sync_slower_than_the_timer_is_waited_for() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.set_conditions(Conditions::default().with_delay(ms(1500)));
        net.join_with_box("0");
        net.watch(10_000, |net| assert!(!net.entity("0", "box").is_mine()));
        net.assert_owner("box", "a");
    });
}

#[test]
fn a_joiner_that_gave_up_waiting_does_not_reset_the_room() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        // Nobody grabs it: it only falls, here and at the joiner, whose name would win a tie.
        net.set("a", "box", at(5.0));
        net.cut_off("0");
        net.join_with_box("0");
        net.run(4500);
        assert_eq!((net.entity("0", "box").is_mine(), net.entity("0", "box").epoch()), (true, 0));
        net.set("0", "box", at(0.1));
        net.heal();
        net.watch(3000, |net| assert_eq!(net.x("b", "box"), Some(5.0)));
        net.assert_owner("box", "a");
        net.assert_at("box", 5.0);
    });
}

#[test]
fn a_joiner_does_not_claim_the_bodies_of_a_peer_that_has_just_crashed() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.grab_to("b", "box", 5.0);
        net.run(500);
        net.crash("b");
        net.run(200);
        net.join_with_box("0");
        net.watch(8000, |net| assert!(net.x("0", "box").is_none_or(|x| x == 5.0)));
        net.assert_at("box", 5.0);
    });
}

#[test]
fn a_joiner_claims_what_nobody_has_while_the_others_keep_busy() {
    in_every_shape(|shape| {
        let lossy = Conditions::default().with_delay(ms(50)).with_loss(0.2);
        let mut net = Net::with_conditions(shape, lossy, 3).with_box(&["a"]);
        net.join_with_box("b");
        net.spawn("b", Spawn::scene("extra", at(0.0)));
        let mut shots = 0;
        net.watch(2000, |net| {
            shots += 1;
            net.set("a", "box", at(shots as f32));
            net.spawn("a", Spawn::transient(format!("shot{shots}"), at(0.0)));
        });
        net.assert_owner("extra", "b");
    });
}

#[test]
fn joining_a_thousand_sleeping_bodies_takes_under_a_second() {
    for (seed, shape) in (0..12).zip(Shape::ALL.into_iter().cycle()) {
        let conditions = Conditions::default().with_delay(ms(50)).with_loss(0.05);
        let mut net = Net::with_conditions(shape, conditions, seed);
        let mut random = fastrand::Rng::with_seed(seed);
        ["a", "b"].iter().for_each(|name| net.join(name));
        for n in 0..1000 {
            let state = RigidBodyNetState::<D3>::new([(); 3].map(|()| random.f32() * 100.0), D3::IDENTITY);
            let spawn = Spawn::persistent(format!("body-{n}"), state.with_asleep(true));
            net.spawn("b", spawn.with_description(Payload::from_json(&[0.4, 0.4, 0.4]).unwrap()));
        }
        net.run(1500);

        net.join("c");
        let start = net.time;
        // `Net` holds every packet to the MTU.
        while net["c"].entities().filter(|entity| entity.is_shown()).count() < 1000 {
            net.step();
            assert!(net.time.since(start) < ms(1000), "{shape:?}, seed {seed}");
        }
        println!("{shape:?}, seed {seed}: {:?}", net.time.since(start));
    }
}

#[test]
fn a_name_can_be_used_again_after_its_entity_was_removed() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.spawn("b", Spawn::persistent("ball", at(1.0)));
        net.run(300);
        // The old ball has the higher epoch, and a grab of it crosses its removal.
        net.grab_to("c", "ball", 2.0);
        net.call("b", "ball", Room::remove).unwrap();
        net.spawn("b", Spawn::persistent("ball", at(3.0)));
        net.run(600);
        net.assert_owner("ball", "b");
        net.assert_at("ball", 3.0);
    });
}

#[test]
fn an_entity_snaps_once_whenever_it_gains_a_body() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        let id = net.spawn("b", Spawn::persistent("ghost", NetState::Empty));
        net.run(300);
        let mover = MoverNetState::<D3>::new([7.0, 0.0, 0.0], D3::IDENTITY);
        for state in [at(5.0).into(), NetState::Empty, at(6.0).into(), mover.into()] {
            let now = net.now("b");
            net["b"].set_state(id, now, state).unwrap();
            net.take_events("c");
            let mut snaps = 0;
            net.watch(300, |net| snaps += u32::from(net.nodes["c"].contexts["ghost"].snap));
            assert_eq!(snaps, u32::from(state != NetState::Empty), "{state:?}");
            let is_made_dynamic = net.take_events("c") == [Event::MakeDynamic(net.id("c", "ghost"))];
            assert_eq!(is_made_dynamic, state.body::<D3>().is_some(), "{state:?}");
        }
    });
}
