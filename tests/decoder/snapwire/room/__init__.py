"""The messages of a room, and the saved room: `room-messages.md` and `room.md`."""
