use snapwire::Receiver;

/// All that a game can see of a receiver's entities, to tell whether a packet changed any of it.
pub fn portrait(receiver: &Receiver) -> String {
    let entities = receiver.entities().map(|entity| {
        (
            entity.id(),
            entity.name(),
            entity.state(),
            entity.attributes(),
            entity.captured_at(),
            entity.sequence(),
            entity.fields().to_json(),
        )
    });
    format!("{:?}", (entities.collect::<Vec<_>>(), receiver.sender_name(), receiver.last_heard()))
}
