//! `Serialize` and `Deserialize` for the types that are one number.

use serde::de::{self, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::state::body::AxisLocks;
use crate::state::time::Timestamp;

/// Writes a number of six bits: translation x, y, z, then rotation x, y, z, lowest first.
impl Serialize for AxisLocks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(self.to_bits())
    }
}

impl<'de> Deserialize<'de> for AxisLocks {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let bits = u8::deserialize(deserializer)?;
        if bits > Self::ALL_BITS {
            return Err(de::Error::invalid_value(Unexpected::Unsigned(bits.into()), &Self::EXPECTED));
        }
        Ok(Self::from_bits(bits))
    }
}

/// Writes fractional milliseconds, like an item's `ts`. A time over 142 years from the origin is an error.
impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.fits_wire() {
            return Err(ser::Error::custom(out_of_range(self.as_millis_f64())));
        }
        serializer.serialize_f64(self.as_millis_f64())
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let millis = f64::deserialize(deserializer)?;
        // Far from the origin, scaling the whole number at once could be a microsecond off.
        let whole = Self::from_millis(millis as i64).as_micros();
        let time = Self::from_micros(whole.saturating_add((millis.fract() * 1000.0).round() as i64));
        if millis.is_finite() && time.fits_wire() {
            Ok(time)
        } else {
            Err(de::Error::custom(out_of_range(millis)))
        }
    }
}

fn out_of_range(millis: f64) -> String {
    format!("a time of {millis:?} ms {}", Timestamp::OUT_OF_RANGE)
}
