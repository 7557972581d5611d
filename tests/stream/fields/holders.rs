//! Fields for the holder only.

use snapwire::fields::Value;
use snapwire::{Bytes, PeerId, Receiver, Sender, Timestamp};

use super::*;
use crate::support::*;

struct Player {
    peer: PeerId,
    receiver: Receiver,
    packets: Vec<Bytes>,
}

/// Ann, Bob, and a peer without a name.
struct Table {
    sender: Sender,
    players: [Player; 3],
    now: Timestamp,
}

impl Table {
    fn new(config: &Config) -> Self {
        let mut sender = Sender::new("host", config).unwrap();
        let peers = [sender.add_named_peer("ann"), sender.add_named_peer("bob"), sender.add_peer()];
        let player = |peer: Result<_, _>| Player {
            peer: peer.unwrap(),
            receiver: Receiver::new(config).unwrap(),
            packets: Vec::new(),
        };
        Self { sender, players: peers.map(player), now: Timestamp::ZERO }
    }

    /// What each player has of the entity after a few ticks.
    fn exchange(&mut self) -> [String; 3] {
        for _ in 0..3 {
            self.now += TICK;
            while let Some((peer, packet)) = self.sender.poll_transmit(self.now) {
                let player = &mut self.players[peer.index()];
                player.receiver.receive(self.now, &packet).unwrap();
                player.packets.push(packet);
            }
            for player in &mut self.players {
                while let Some(reply) = player.receiver.poll_transmit(self.now) {
                    self.sender.receive(player.peer, self.now, &reply).unwrap();
                }
            }
        }
        self.players.each_ref().map(|player| player.receiver.find("a").unwrap().fields().to_json())
    }
}

#[test]
fn they_follow_the_holder() {
    in_every_format_with_fields(|config| {
        let mut table = Table::new(&config);
        let entity = table.sender.spawn("a").unwrap();
        table.sender.set_fields_and_data(entity, json(r#"{"health":7,"ammo":30}"#).as_ref()).unwrap();
        let (open, full) = (r#"{"health":7}"#, r#"{"health":7,"ammo":30}"#);
        assert_eq!(table.exchange(), [open, open, open]);
        table.sender.set_holder(entity, Some("ann")).unwrap();
        assert_eq!(table.exchange(), [full, open, open]);
        table.sender.set_holder(entity, Some("bob")).unwrap();
        assert_eq!(table.exchange(), [open, full, open]);
        table.sender.set_field(entity, "ammo", Value::Integer(29)).unwrap();
        assert_eq!(table.exchange(), [open, r#"{"health":7,"ammo":29}"#, open]);
        table.sender.set_holder(entity, None).unwrap();
        assert_eq!(table.exchange(), [open, open, open]);
    });
}

#[test]
fn the_packets_of_the_others_do_not_depend_on_the_values() {
    in_every_format_with_fields(|config| {
        let [first, second] = [(1, "hold"), (900, "attack at dawn")].map(|(ammo, orders)| {
            let mut table = Table::new(&config);
            let entity = table.sender.spawn("a").unwrap();
            table.sender.set_holder(entity, Some("ann")).unwrap();
            for step in 0..5 {
                table.sender.set_field(entity, "health", Value::Integer(step / 2)).unwrap();
                table.sender.set_field(entity, "ammo", Value::Integer(ammo + step)).unwrap();
                table.sender.set_field(entity, "orders", Value::Text(orders)).unwrap();
                table.exchange();
            }
            table.players.map(|player| player.packets)
        });
        assert_ne!(first[0], second[0]);
        assert_eq!(first[1..], second[1..]);
    });
}
