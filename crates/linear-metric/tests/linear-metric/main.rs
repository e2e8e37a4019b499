//! Worked examples, and properties checked against brute force on small cubes.
#![cfg(test)]

mod brute;
mod examples;
mod potentials;
mod reduction;
mod rule;
mod separability;
mod tables;
mod tolerance;
