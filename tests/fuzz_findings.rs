//! Faults that the targets in `fuzz/` have found, each cut down to its cause.

use snapwire::{Config, D3, Receiver, RigidBodyNetState, Sender, Timestamp};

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
