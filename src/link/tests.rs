use super::*;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn perfect() -> Conditions {
    Conditions::default()
}

/// Sends four-byte packets numbered by the millisecond of sending. Gives each arrival's number and time.
fn arrivals(conditions: &Conditions, seed: u64, count: u32) -> (Vec<(u32, Timestamp)>, LinkStats) {
    let mut link = Link::new(conditions, seed).unwrap();
    for number in 0..count {
        link.send(Timestamp::from_millis(number.into()), number.to_le_bytes().to_vec());
    }
    let arrived = std::iter::from_fn(|| link.poll(Timestamp::from_micros(i64::MAX)))
        .map(|(arrival, packet)| (u32::from_le_bytes(packet[..].try_into().unwrap()), arrival))
        .collect();
    (arrived, link.stats())
}

fn numbers(conditions: &Conditions, count: u32) -> Vec<u32> {
    arrivals(conditions, 1, count).0.into_iter().map(|(number, _)| number).collect()
}

#[test]
fn packets_arrive_after_the_delay_in_order() {
    let mut link = Link::new(&perfect().with_delay(ms(50)), 1).unwrap();
    link.send(Timestamp::ZERO, "a");
    link.send(Timestamp::ZERO, "b");
    let due = Timestamp::from_millis(50);
    assert_eq!(link.next_arrival(), Some(due));
    assert_eq!(link.poll(Timestamp::from_micros(49_999)), None);
    assert_eq!(link.poll(due), Some((due, "a".into())));
    assert_eq!(link.poll(due + ms(9)), Some((due, "b".into())));
    assert_eq!(link.next_arrival(), None);
}

#[test]
fn jitter_fills_its_range_and_never_turns_time_back() {
    for (delay, jitter, least, most) in [(60, 30, 30, 90), (5, 30, 0, 35)] {
        let (arrived, _) = arrivals(&perfect().with_delay(ms(delay)).with_jitter(ms(jitter)), 1, 5000);
        assert!(arrived.is_sorted_by_key(|&(_, arrival)| arrival));
        let trips = || arrived.iter().map(|&(sent, arrival)| arrival.as_micros() - i64::from(sent) * 1000);
        assert!((0..200).contains(&(trips().min().unwrap() - least * 1000)));
        assert!((0..200).contains(&(most * 1000 - trips().max().unwrap())));
    }
}

#[test]
fn loss_and_duplication_follow_their_chances() {
    let (arrived, stats) = arrivals(&perfect().with_loss(0.2).with_duplication(0.1), 1, 20_000);
    assert!((3800..4200).contains(&stats.lost), "{stats:?}");
    assert!((1450..1750).contains(&stats.duplicated), "{stats:?}");
    assert_eq!(arrived.len() as u64, stats.sent - stats.lost + stats.duplicated);
    assert_eq!((stats.delivered, stats.bytes_sent), (arrived.len() as u64, 80_000));
    assert_eq!(numbers(&perfect().with_loss(1.0), 1000), [0; 0]);
}

#[test]
fn bursts_have_their_mean_length() {
    let arrived = numbers(&perfect().with_burst_loss(0.02, 8.0), 50_000);
    let gaps: Vec<u32> = arrived.windows(2).map(|two| two[1] - two[0] - 1).filter(|&gap| gap > 0).collect();
    let mean = f64::from(gaps.iter().sum::<u32>()) / gaps.len() as f64;
    assert!((7.3..9.0).contains(&mean), "{mean}");
    assert!((750..970).contains(&gaps.len()), "{}", gaps.len());
}

#[test]
fn held_packets_are_overtaken_but_not_lost() {
    let mut arrived = numbers(&perfect().with_reordering(0.1, ms(20)), 1000);
    assert!(!arrived.is_sorted());
    arrived.sort();
    assert!(arrived.into_iter().eq(0..1000));
}

#[test]
fn outages_lose_exactly_their_spans() {
    let at = Timestamp::from_millis;
    let conditions = perfect().with_delay(ms(5)).with_outage(at(2), ms(3)).with_outage(at(7), ms(1));
    assert_eq!(numbers(&conditions, 10), [0, 1, 5, 6, 8, 9]);
}

#[test]
fn a_rate_limit_queues_and_then_drops() {
    // Twice the rate is offered, so the buffer of 50 ms fills and half of the rest is dropped.
    let (arrived, stats) = arrivals(&perfect().with_rate_limit(2000, 100), 1, 1000);
    assert!(arrived.windows(2).all(|two| two[1].1.since(two[0].1) == ms(2)));
    assert!(arrived.iter().all(|&(sent, at)| at.since(Timestamp::from_millis(sent.into())) <= ms(50)));
    assert_eq!((stats.delivered, stats.overflowed, stats.queue_dropped), (524, 476, 476));
}

#[test]
fn the_queue_delay_grows_with_the_backlog_and_drains() {
    let at = Timestamp::from_millis;
    let mut link = Link::new(&perfect().with_delay(ms(50)).with_rate_limit(1000, 300), 1).unwrap();
    assert_eq!(link.queue_delay(at(0)), ms(0));
    (0..4).for_each(|_| link.send(at(0), vec![0; 100]));
    assert_eq!([0, 120, 300, 900].map(|now| link.queue_delay(at(now))), [300, 180, 0, 0].map(ms));
    assert_eq!(link.stats().queue_dropped, 1);
    link.set_conditions(&perfect()).unwrap();
    assert_eq!(link.queue_delay(at(0)), ms(0));
}

#[test]
fn the_queue_holds_the_same_bytes_after_a_change_of_rate() {
    for (before, after, delay) in [(1000, 10_000, 640), (10_000, 1000, 460)] {
        let mut link = Link::new(&perfect().with_rate_limit(before, 1000), 1).unwrap();
        link.send(Timestamp::ZERO, vec![0; 600]);
        link.set_conditions(&perfect().with_rate_limit(after, 1000)).unwrap();
        (0..10).for_each(|_| link.send(Timestamp::ZERO, vec![0; 100]));
        assert_eq!(link.stats().queue_dropped, 6, "from {before} to {after}");
        assert_eq!(link.queue_delay(Timestamp::ZERO), ms(delay));
    }
}

#[test]
fn an_outage_loses_the_queued_packets_that_leave_during_it() {
    // These leave at 4, 8, 12, 16 and 20 ms.
    let conditions = perfect().with_rate_limit(1000, 100).with_outage(Timestamp::from_millis(7), ms(6));
    assert_eq!(numbers(&conditions, 5), [0, 3, 4]);
}

#[test]
fn flows_share_the_queue_and_arrive_apart() {
    let at = Timestamp::from_millis;
    let mut link = Link::new(&perfect().with_rate_limit(1000, 6), 1).unwrap();
    link.send_on(7, at(0), "ann");
    link.send(at(0), "bob");
    link.send_on(7, at(0), "no space");
    assert_eq!((link.next_arrival(), link.stats().queue_dropped), (Some(at(3)), 1));
    assert_eq!(link.poll_on(1, at(99)), None);
    assert_eq!(link.poll(at(99)), Some((at(6), "bob".into())));
    assert_eq!(link.poll_on(7, at(99)), Some((at(3), "ann".into())));
    assert_eq!(link.next_arrival(), None);
}

#[test]
fn an_unpolled_link_stays_bounded() {
    let (arrived, stats) = arrivals(&perfect().with_capacity(10), 1, 100);
    assert_eq!((arrived.len(), stats.overflowed, stats.queue_dropped), (10, 90, 0));
}

#[test]
fn the_seed_decides_everything() {
    let bad = perfect().with_jitter(ms(9)).with_loss(0.1).with_burst_loss(0.1, 2.0).with_duplication(0.1);
    assert_eq!(arrivals(&bad, 7, 500), arrivals(&bad, 7, 500));
    assert_ne!(arrivals(&bad, 7, 500), arrivals(&bad, 8, 500));
}

#[test]
fn new_conditions_spare_packets_in_flight() {
    let mut link = Link::new(&perfect(), 1).unwrap();
    link.send(Timestamp::ZERO, "before");
    link.set_conditions(&perfect().with_loss(1.0)).unwrap();
    link.send(Timestamp::ZERO, "after");
    assert_eq!(link.poll(Timestamp::ZERO).unwrap().1, "before");
    assert_eq!(link.poll(Timestamp::ZERO), None);
}

#[test]
fn extreme_times_saturate() {
    let slow = perfect().with_delay(Duration::MAX).with_jitter(Duration::MAX).with_rate_limit(1, usize::MAX);
    let mut link = Link::new(&slow.with_reordering(1.0, Duration::MAX), 1).unwrap();
    for now in [i64::MIN, 0, i64::MAX] {
        link.send(Timestamp::from_micros(now), "packet");
    }
    assert_eq!(std::iter::from_fn(|| link.poll(Timestamp::from_micros(i64::MAX))).count(), 3);
}

#[test]
fn bad_settings_are_refused_by_name() {
    let refused = |conditions: Conditions| Link::new(&conditions, 1).unwrap_err().name;
    for bad in [-0.1, 1.1, f32::NAN, f32::INFINITY] {
        assert_eq!(refused(perfect().with_loss(bad)), "loss");
        assert_eq!(refused(perfect().with_burst_loss(bad, 2.0)), "burst_chance");
        assert_eq!(refused(perfect().with_duplication(bad)), "duplication");
        assert_eq!(refused(perfect().with_reordering(bad, ms(1))), "reordering");
    }
    for bad in [0.5, f32::NAN, f32::INFINITY] {
        assert_eq!(refused(perfect().with_burst_loss(0.1, bad)), "burst_length");
    }
    assert_eq!(refused(perfect().with_rate_limit(0, 1000)), "rate_limit");
    assert_eq!(refused(perfect().with_capacity(0)), "capacity");
}
