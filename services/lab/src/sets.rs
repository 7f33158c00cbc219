//! Parameter sets, chosen by name at run time.

use anyhow::{Context, Result, bail};
use peks_core::Info;

use crate::remark;

/// A scheme's commands, compiled for one parameter set. The first of a list is the default.
pub(crate) struct Set<T> {
    pub(crate) info: Info,
    pub(crate) operations: T,
}

/// The options that choose a parameter set.
#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Use this parameter set instead of the default; `peks-lab sets` lists them
    #[arg(long, value_name = "SET")]
    set: Option<String>,
    /// Allow a parameter set that is weak or broken
    #[arg(long)]
    insecure: bool,
}

impl Choice {
    pub(crate) fn among<'a, T>(&self, all: &'a [Set<T>]) -> Result<&'a T> {
        let set = match &self.set {
            Some(name) => find(all, &name.to_lowercase())?,
            None => &all[0],
        };
        set.allowed(self.insecure)
    }
}

impl<T> Set<T> {
    /// Refuses an insecure set unless the user has opted in.
    pub(crate) fn allowed(&self, insecure: bool) -> Result<&T> {
        if !insecure && let Some(why) = self.info.insecure {
            bail!("the set {} is insecure: {why}; to study it, add --insecure", self.info.name);
        }
        warn(&self.info);
        Ok(&self.operations)
    }
}

pub(crate) fn find<'a, T>(all: &'a [Set<T>], name: &str) -> Result<&'a Set<T>> {
    all.iter().find(|set| set.info.name == name).with_context(|| {
        let names: Vec<_> = all.iter().map(|set| set.info.name).collect();
        format!("there is no parameter set {name}; there are {}", names.join(", "))
    })
}

pub(crate) fn warn(info: &Info) {
    if let Some(why) = info.insecure {
        remark(&format!("warning: the set {} is insecure: {why}", info.name));
    }
}
