//! Streams that no well-behaved room would send, made with a plain `Sender`.

use snapwire::limits::MAX_EPOCH;
use snapwire::room::{Room, RoomError};
use snapwire::{Attributes, PeerId, Recipient, Sender};

use crate::net::{Net, at, in_every_shape};

/// A peer that the rooms have added as "m", and that sends whatever it is told to.
struct Rogue {
    sender: Sender,
    targets: Vec<(PeerId, &'static str)>,
}

impl Rogue {
    fn new(net: &mut Net, name: &str) -> Self {
        let config = net.shape.stream(0);
        let mut sender = Sender::new(name, &config.with_nonce(77)).unwrap();
        let names = if net.shape.star { &["a"][..] } else { &["a", "b"] };
        names.iter().for_each(|&name| _ = net[name].add_peer("m").unwrap());
        Self { targets: names.iter().map(|&name| (sender.add_peer().unwrap(), name)).collect(), sender }
    }

    /// Sends one entity, and gives the errors of the rooms.
    fn send(&mut self, net: &mut Net, name: &str, x: f32, edit: impl Fn(&mut Attributes)) -> Vec<RoomError> {
        let id = self.sender.find(name).unwrap_or_else(|| self.sender.spawn(name).unwrap());
        let mut attributes = Attributes::new("m");
        edit(&mut attributes);
        self.sender.set_attributes(id, &attributes).unwrap();
        self.sender.set_state(id, net.time, at(x)).unwrap();
        let mut errors = Vec::new();
        net.watch(300, |net| {
            while let Some((to, packet)) = self.sender.poll_transmit(net.time) {
                let target = self.targets.iter().find(|(peer, _)| *peer == to).unwrap().1;
                let (now, from) = (net.now(target), net[target].find_peer("m").unwrap());
                errors.extend(net[target].receive(from, now, &packet).err());
            }
        });
        errors
    }
}

#[test]
fn state_without_a_winning_claim_is_ignored_and_counted() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.grab_to("b", "box", 1.0);
        net.run(300);
        let (mut rogue, epoch) = (Rogue::new(&mut net, "m"), net.entity("a", "box").epoch());
        for (epoch, held) in [(-1, false), (0, true), (epoch, false), (epoch, true)] {
            let before = net["a"].stats().ignored;
            let errors = rogue
                .send(&mut net, "box", 66.0, |it| (it.epoch, it.holder) = (epoch, held.then(|| "m".into())));
            assert!(errors.is_empty() && net["a"].stats().ignored > before, "{errors:?}");
            net.assert_owner("box", "b");
            net.assert_at("box", 1.0);
        }
    });
}

#[test]
fn a_claim_in_another_peers_name_is_ignored_and_counted() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let mut rogue = Rogue::new(&mut net, "m");
        for (name, owner, holder) in
            [("box", "a", None), ("box", "b", None), ("box", "m", Some("b")), ("$gone:0:box", "b", None)]
        {
            let before = net["a"].stats().forged;
            rogue.send(&mut net, name, 66.0, |it| {
                (it.owner, it.epoch, it.holder) = (owner.into(), 9, holder.map(Into::into))
            });
            assert!(net["a"].stats().forged > before);
            net.assert_owner("box", "a");
            net.assert_at("box", 0.0);
        }
    });
}

#[test]
fn a_stream_under_another_name_than_its_peers_is_refused() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let errors = Rogue::new(&mut net, "b").send(&mut net, "box", 66.0, |it| it.epoch = 9);
        assert_eq!(errors[0].to_string(), r#"the packet is from "b", not from "m""#);
        net.assert_owner("box", "a");
    });
}

#[test]
fn an_absurd_epoch_does_not_lock_a_body() {
    in_every_shape(|shape| {
        for epoch in [MAX_EPOCH, MAX_EPOCH - 1, 1 << 52, (1 << 52) - 1, (1 << 52) - 2] {
            let mut net = Net::new(shape).with_box(&["a", "b"]);
            let mut rogue = Rogue::new(&mut net, "m");
            let absurd = |it: &mut Attributes| (it.epoch, it.holder) = (epoch, Some("m".into()));
            rogue.send(&mut net, "box", 66.0, absurd);
            net.assert_owner("box", "m");
            for (peer, x) in [("b", 1.0), ("a", 2.0), ("b", 3.0)] {
                net.grab_to(peer, "box", x);
                rogue.send(&mut net, "box", 66.0 + x, absurd);
                net.assert_owner("box", peer);
                net.assert_at("box", x);
            }
            net.join_with_box("c");
            net.run(500);
            net.grab_to("c", "box", 4.0);
            net.run(500);
            net.assert_owner("box", "c");
        }
    });
}

#[test]
fn a_body_with_an_absurd_epoch_is_taken_over_when_its_owner_goes() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        Rogue::new(&mut net, "m").send(&mut net, "box", 66.0, |it| it.epoch = MAX_EPOCH);
        net.run(5000);
        net.assert_owner("box", "a");
        net.call("b", "box", Room::grab).unwrap();
        net.run(300);
        net.assert_owner("box", "b");
    });
}

#[test]
fn damaged_packets_never_panic() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        let mut random = fastrand::Rng::with_seed(5);
        let (from, mut refused) = (net["a"].find_peer("b").unwrap(), 0);
        for round in 0..500 {
            let now = net.now("b");
            let _ =
                net["b"].spawn(now, snapwire::room::Spawn::persistent(format!("n{}", round % 7), at(1.0)));
            let ids: Vec<_> = net["b"].entities().map(|entity| entity.id()).collect();
            let _ = [Room::grab, Room::release, Room::remove][round % 3](
                &mut net["b"],
                random.choice(ids).unwrap(),
            );
            while let Some((_, packet)) = net["b"].poll_transmit(now) {
                let (mut packet, now) = (packet.to_vec(), net.now("a"));
                let place = random.usize(..packet.len());
                packet[place] ^= 1 << random.u8(..4);
                let outcome = net["a"].receive(from, now, &packet);
                refused += u32::from(!matches!(outcome, Ok(Recipient::Receiver | Recipient::Sender)));
            }
            net.step();
        }
        assert!(refused > 0);
        assert!(net["a"].save().starts_with(b"SWRM"));
    });
}
