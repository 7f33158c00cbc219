//! The `peks` command, run as its users run it.

#![cfg(unix)]

mod audit;
mod corpus;
mod desk;
mod documents;
mod failures;
mod frozen;
mod habits;
mod index;
mod index_faults;
mod inputs;
mod keys;
mod mail;
mod mending;
mod months;
mod notes;
mod output;
mod removing;
mod sharing;
mod unattended;
