//! Faults that the targets in `fuzz/` have found, each cut down to its cause.

use snapwire::{Config, D3, Payload, Profile, Receiver, RigidBodyNetState, Sender, Timestamp};

/// The two ends had different times for the empty state, and so predicted different positions from it.
#[test]
fn a_first_state_is_right_after_the_empty_one_was_acknowledged() {
    let config = Config::default().with_nonce(1);
    let (mut sender, mut receiver) = (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
    let (peer, ball) = (sender.add_peer().unwrap(), sender.spawn("ball").unwrap());
    let body = RigidBodyNetState::<D3>::new([-2.875, 34.0, 0.0], [0.0, 0.0, 0.0, 1.0])
        .with_velocities([-2.0, 0.0, 0.0], [0.0; 3]);
    for now in [500, 600].map(Timestamp::from_millis) {
        if sender.is_delivered(peer, ball) {
            sender.set_state(ball, now, body).unwrap();
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            receiver.receive(now, &packet).unwrap();
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            sender.receive(peer, now, &packet).unwrap();
        }
    }
    assert_eq!(receiver.find("ball").unwrap().body(), Some(body));
}

/// Sends a large payload while polling far more often than asked, and loses the packets that `is_lost` counts off.
fn check_fragments_wait_for_the_timeout(config: Config, peer_rate: Option<f32>, is_lost: fn(u32) -> bool) {
    let config = config.with_nonce(1).with_send_rate(500.0);
    let (mut sender, mut receiver) = (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
    let (peer, map, mut count) = (sender.add_peer().unwrap(), sender.spawn("map").unwrap(), 0);
    sender.set_send_rate(peer, peer_rate).unwrap();
    sender.set_data(map, Some(Payload::from_bytes(vec![7; 16_000]).unwrap())).unwrap();
    for now in (0..8000).map(Timestamp::from_millis) {
        let due = sender.poll_timeout().unwrap();
        while let Some((_, packet)) = sender.poll_transmit(now) {
            assert!(due <= now, "a packet was ready at {now:?}, before {due:?}");
            count += 1;
            if !is_lost(count) {
                receiver.receive(now, &packet).unwrap();
            }
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            sender.receive(peer, now, &packet).unwrap();
        }
    }
    assert!(receiver.find("map").is_some());
}

/// A beat worked the pace out anew, so a caller that slept until the timeout sent later than one that polled.
#[test]
fn no_fragment_is_ready_before_the_timeout() {
    let config = Config::binary_v2(Profile::default()).with_budget(4000);
    check_fragments_wait_for_the_timeout(config, None, |_| false);
}

/// The timeout left a loss for the peer's next beat, though a fragment is sent again at once.
#[test]
fn no_lost_fragment_is_ready_before_the_timeout() {
    let config = Config::binary_v2(Profile::default());
    check_fragments_wait_for_the_timeout(config, Some(2.0), |count| count % 3 == 0);
}
