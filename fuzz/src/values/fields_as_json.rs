//! The first line is a schema, and each further line an object of fields and data for one entity.

use snapwire::fields::{Fields, Schema};
use snapwire::{Config, Payload, Profile, Receiver, Sender, Timestamp};

use crate::fields;
use crate::imprint::Imprint;
use crate::script::pick;
use crate::watch::Allowance;

const HOLDER: &str = "guest";

pub fn check(input: &[u8]) {
    let mut lines = input.split(|&byte| byte == b'\n');
    let declared = lines.next().and_then(|line| serde_json::from_slice::<Schema>(line).ok());
    let schema = declared.unwrap_or_else(|| fields::schema(15));
    let objects = lines.filter_map(|line| Payload::from_json_text(str::from_utf8(line).ok()?).ok());
    let formats = [Config::binary_v2(Profile::default()), Config::default(), Config::json()];
    let config = pick(&formats, input.len() as u8).with_fields(schema).with_mtu(9000).with_nonce(1);
    let mut sender = Sender::new("host", &config).unwrap();
    let mut receiver = Receiver::new(&config).unwrap();
    let (peer, ball) = (sender.add_named_peer(HOLDER).unwrap(), sender.spawn("ball").unwrap());
    sender.set_holder(ball, Some(HOLDER)).unwrap();
    for (tick, object) in (0..8).zip(objects) {
        let set = || sender.set_fields_and_data(ball, Some(&object)).map_err(|error| error.to_string());
        Allowance::default().spend(object.as_bytes(), set).ok();
        let sent = contents(sender.fields(ball).unwrap(), &sender.attributes(ball).unwrap().data);

        let merged =
            sender.fields(ball).unwrap().merged_with(sent.1.as_ref()).expect("what was set can be merged");
        let mut other = Sender::new("host", &config).unwrap();
        let copy = other.spawn("ball").unwrap();
        other.set_fields_and_data(copy, merged.as_ref()).expect("what was merged can be set");
        assert_eq!(contents(other.fields(copy).unwrap(), &other.attributes(copy).unwrap().data), sent);

        for now in (0..3).map(|round| Timestamp::from_millis(50 * (3 * tick + round))) {
            while let Some((_, packet)) = sender.poll_transmit(now) {
                assert_eq!(receiver.receive(now, &packet).unwrap().refused(), []);
            }
            while let Some(packet) = receiver.poll_transmit(now) {
                sender.receive(peer, now, &packet).unwrap();
            }
        }
        let got = receiver.find("ball").expect("the entity has arrived");
        assert_eq!(contents(got.fields(), &got.attributes().data), sent);
    }
}

fn contents(fields: Fields, data: &Option<Payload>) -> (Imprint, Option<Payload>) {
    (fields.iter().collect(), data.clone())
}
