//! How an owner searches.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// How an [`Owner`](super::Owner) searches. With the defaults, no trapdoor leaves this machine.
#[derive(Clone)]
#[non_exhaustive]
pub struct OwnerOptions {
    /// Which way searches go.
    pub route: Route,
    /// The folder under which indexes are kept. By default that is `peks` in the user's data
    /// folder, as for the command.
    pub state: Option<PathBuf>,
    /// The most bytes that are downloaded unasked: for a first index, or to hide which files an
    /// export wants.
    pub download_limit: u64,
    /// Is told how an update of the index is going.
    pub progress: Arc<dyn Fn(IndexEvent) + Send + Sync>,
}

/// Which way searches go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// Through this device's index, which is brought up to date first.
    ///
    /// Without an index, a local store or this user's own server runs Test. For any other store an
    /// index is built, if that stays within the [limit](OwnerOptions::download_limit).
    #[default]
    Private,
    /// Through the store's Test, wherever it is. A server that can get text into the inbox learns
    /// the words of each query.
    Trapdoors,
    /// Through this device's index as it is. Nothing calls the store.
    Offline,
}

/// A step in an update of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexEvent {
    /// Another process is updating it, and this one waits.
    Waiting,
    /// It is damaged, or another version made it, so it is built anew.
    Rebuilding,
    /// A long update is under way.
    Progress {
        /// How many records the index has.
        records: u64,
        /// How many the store says that it has.
        total: u64,
    },
    /// The long update has ended, well or badly.
    Ended,
}

impl Default for OwnerOptions {
    fn default() -> Self {
        Self {
            route: Route::default(),
            state: None,
            download_limit: 256 << 20,
            progress: Arc::new(|_| {}),
        }
    }
}

impl From<Route> for OwnerOptions {
    fn from(route: Route) -> Self {
        Self { route, ..Self::default() }
    }
}

impl fmt::Debug for OwnerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("OwnerOptions");
        fields.field("route", &self.route).field("state", &self.state).finish_non_exhaustive()
    }
}
