//! Whatever serde reads, from JSON or from a binary format, it can write and read again unchanged.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::watch::Allowance;

pub trait Plain: Serialize + DeserializeOwned + PartialEq + Debug {}

impl<T: Serialize + DeserializeOwned + PartialEq + Debug> Plain for T {}

pub fn check<T: Plain>(input: &[u8]) {
    for value in read::<T>(input) {
        check_as_json(&value);
        let bytes = postcard::to_allocvec(&value).expect("what was read can be written");
        assert_eq!(postcard::from_bytes(&bytes), Ok(value));
    }
}

/// For a type that only a format which names its types can hold.
pub fn check_self_describing<T: Plain>(input: &[u8]) {
    read::<T>(input).for_each(|value| check_as_json(&value));
}

fn read<T: Plain>(input: &[u8]) -> impl Iterator<Item = T> {
    let text = || serde_json::from_slice(input).map_err(|error| error.to_string()).ok();
    let binary = || postcard::from_bytes(input).ok();
    [Allowance::default().spend(input, text), Allowance::default().spend(input, binary)].into_iter().flatten()
}

fn check_as_json<T: Plain>(value: &T) {
    let text = serde_json::to_string(value).expect("what was read can be written");
    let again = serde_json::from_str::<T>(&text).map_err(|error| error.to_string());
    assert_eq!(again.as_ref(), Ok(value), "{text}");
}
