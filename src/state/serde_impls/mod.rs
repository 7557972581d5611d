//! `Serialize` and `Deserialize` for the plain types. `docs/json.md` gives their forms.

mod attributes;
mod layout;
mod payload;
mod read_state;
mod read_value;
mod scalars;
mod write_state;
