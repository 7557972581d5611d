//! The body and mover traits, implemented for Rapier.
