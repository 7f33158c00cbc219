//! An inbox's files, by the device that sent them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Error, File, Format, Provenance, Timestamp};

/// The files that name one device as their source. That name is the sender's claim.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// The name, as a query's `source:` finds it.
    pub name: String,
    /// They bear the name of an enrolled device, which has not signed them.
    pub is_claimed: bool,
    /// Its files. A log belongs to the device that wrote its last lines.
    pub files: Vec<File>,
}

impl Device {
    /// Groups files, from one inbox or several, into devices in the order of their names.
    pub fn group(files: impl IntoIterator<Item = File>) -> Vec<Self> {
        let mut by_name = BTreeMap::<String, Vec<File>>::new();
        for file in files {
            let name = file.last().description().source.clone();
            by_name.entry(name).or_default().push(file);
        }
        by_name.into_iter().map(|(name, files)| Self { name, is_claimed: false, files }).collect()
    }

    /// Like [`group`](Self::group), but the files that only claim a device's name come apart, after it.
    pub fn group_by_provenance(files: impl IntoIterator<Item = File>) -> Result<Vec<Self>, Error> {
        let (mut true_ones, mut claimed) = (Vec::new(), Vec::new());
        for file in files {
            if file.provenance()? == Provenance::Claimed { &mut claimed } else { &mut true_ones }
                .push(file);
        }
        let mut devices = Self::group(true_ones);
        devices.extend(
            Self::group(claimed).into_iter().map(|device| Self { is_claimed: true, ..device }),
        );
        devices.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(devices)
    }

    /// When its latest record arrived, by the store's clock.
    pub fn last_arrival(&self) -> Option<Timestamp> {
        self.files.iter().filter_map(|file| file.last().arrived()).max()
    }

    /// How many of its files are logs.
    pub fn log_count(&self) -> usize {
        self.files.iter().filter(|file| file.first().description().format == Format::Log).count()
    }

    /// The [gaps](File::gaps) in its logs, each with the name of its log.
    pub fn gaps(&self) -> impl Iterator<Item = (&str, Range<u64>)> {
        self.files.iter().flat_map(|file| {
            let name = file.first().description().name.as_str();
            file.gaps().into_iter().map(move |gap| (name, gap))
        })
    }

    /// The [losses](File::losses) that it has reported, each with the name of its log.
    pub fn losses(&self) -> impl Iterator<Item = (&str, u64)> {
        self.files.iter().flat_map(|file| {
            let name = file.first().description().name.as_str();
            file.losses().iter().map(move |&line| (name, line))
        })
    }
}
