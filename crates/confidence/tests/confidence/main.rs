//! The crate against worked examples, brute force and simulated laws.
#![cfg(test)]

mod abstention;
mod audit;
mod calibration;
mod cross_fit;
mod evaluation;
mod laws;
mod novelty;
mod pairs;
#[cfg(feature = "serde")]
mod saving;
mod sets;
