//! A reader that has seen a message before reads it again without allocating.

use snapwire::json::Reader;

use crate::plain_data::door;
use crate::support::vector;

#[test]
fn nested_inputs_escaped_names_and_plain_data_are_read_without_allocating() {
    let mut messages: Vec<String> = (1..=9).map(|line| vector(line).into()).collect();
    messages.extend([vector(2).replace("ball", r#"\"ball\u00e9"#), door(r#"{"open":[true]}"#)]);
    let mut reader = Reader::new();
    let mut read_all = || messages.iter().for_each(|text| assert!(reader.read(text.as_bytes()).is_ok()));
    read_all();
    read_all();
    assert_eq!(allocation_counter::measure(read_all).count_total, 0);
}
