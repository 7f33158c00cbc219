//! The library as applications use it, on a local store and through a real server on loopback.

mod cost;
mod exact;
mod follow;
mod follower;
mod frozen;
mod hostile;
mod identity;
mod incomplete;
mod logs;
mod months;
mod moving;
mod owners;
mod put;
mod recovery;
mod rotation;
mod search;
mod watch;
mod world;
