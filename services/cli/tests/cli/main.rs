//! The `peks` command, run as its users run it.

#![cfg(unix)]

mod desk;
mod failures;
mod frozen;
mod habits;
mod inputs;
mod keys;
mod mending;
mod months;
mod notes;
mod output;
mod sharing;
mod unattended;
