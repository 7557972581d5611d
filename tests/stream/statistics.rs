//! What each end reports of its stream.

use crate::support::*;

#[test]
fn round_trip_jitter_and_loss_match_the_network() {
    in_every_format(|config| {
        let mut pair = Pair::over(&config, &network(60, 20, 0.2), 1);
        let entity = pair.spawn("a", moving(0.0));
        assert_eq!(pair.receiver.stats().round_trip, None);
        pair.run(20.0, |pair| pair.set(entity, moving(pair.seconds())));
        for stats in [pair.receiver.stats(), pair.sender.stats(pair.peer).unwrap()] {
            assert!((ms(100)..ms(145)).contains(&stats.round_trip.unwrap()), "{stats:?}");
            assert!((ms(2)..ms(25)).contains(&stats.jitter), "{stats:?}");
            assert!((0.13..0.28).contains(&stats.loss), "{stats:?}");
        }
    });
}

#[test]
fn both_ends_count_the_same_bytes_and_no_loss_on_a_clean_network() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        pair.run(2.0, |pair| pair.set(entity, moving(pair.seconds())));
        pair.wait(0.1);
        while let Some((_, reply)) = pair.up.poll(pair.now) {
            pair.deliver_replies(&[reply]);
        }
        let (sender, receiver) = (pair.sender.stats(pair.peer).unwrap(), pair.receiver.stats());
        assert_eq!(
            (sender.bytes_sent, sender.packets_sent),
            (pair.bytes_sent() as u64, pair.sent.len() as u64)
        );
        for (from, to) in [(sender, receiver), (receiver, sender)] {
            assert_eq!((from.bytes_sent, from.packets_sent), (to.bytes_received, to.packets_received));
            assert_eq!((to.loss, to.stale, to.duplicate, to.refused), (0.0, 0, 0, 0));
        }
    });
}

#[test]
fn stale_duplicate_and_refused_packets_are_counted_apart() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        let packets = [1.0, 2.0].map(|x| pair.packet_of(entity, moving(x)));
        for index in [1, 0, 0, 1] {
            pair.deliver(&packets[index]);
        }
        for _ in 0..3 {
            pair.receiver.receive(pair.now, b"nonsense").unwrap_err();
        }
        let stats = pair.receiver.stats();
        assert_eq!((stats.stale, stats.duplicate, stats.refused), (1, 2, 3));

        let ack = &pair.replies()[..1];
        (0..3).for_each(|_| pair.deliver_replies(ack));
        pair.sender.receive(pair.peer, pair.now, b"nonsense").unwrap_err();
        let stats = pair.sender.stats(pair.peer).unwrap();
        assert_eq!((stats.stale, stats.duplicate, stats.refused), (0, 2, 1));
    });
}
