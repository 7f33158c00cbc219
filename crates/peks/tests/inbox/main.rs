//! The library as applications use it, on a local store and through a real server on loopback.

mod cost;
mod exact;
mod follow;
mod follower;
mod frozen;
mod growth;
mod hostile;
mod identity;
mod incomplete;
mod items;
mod logs;
mod months;
mod moving;
mod notes;
mod owners;
mod put;
mod recovery;
mod rotation;
mod search;
mod spy;
mod upgrade;
mod watch;
mod world;
