//! Moves a replica toward the snapshots of its owner.
