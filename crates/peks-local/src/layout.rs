//! Laying an inventory over the files: which bytes are records, garbage or unexplained.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::catalogue::{Inbox, Segment};
use crate::entry::Span;
use crate::fault::Result;
use crate::files::Files;
use crate::folder::{BodyName, Folder, Name, Part, len_of};
use crate::gaps::gaps;
use crate::garbage::Garbage;
use crate::inventory::Inventory;
use crate::ledger::{Frame, Label, REWRITTEN};

pub(crate) struct Layout {
    /// Every segment that has a file or a live record. Each takes in its files to their ends.
    pub(crate) segments: Vec<Segment>,
    /// For each of those, the labels of its live records.
    labels: Vec<Vec<Label>>,
    unexplained: Vec<(u64, Part, Range<u64>)>,
    unexplained_bodies: Vec<PathBuf>,
}

impl Layout {
    /// It changes nothing. `is_dead` knows whether an inbox's record at a `seq` was deleted.
    pub(crate) fn new(
        inventory: &Inventory,
        folder: &Folder,
        is_dead: impl Fn(u64, u64) -> bool,
    ) -> Result<Self> {
        let mut by_segment: BTreeMap<_, _> =
            folder.segment_numbers()?.into_iter().map(|number| (number, Vec::new())).collect();
        for (&number, holdings) in &inventory.inboxes {
            let inbox = holdings.inbox(number);
            for entry in holdings.entries.values().filter(|entry| !entry.is_lost()) {
                let label = Label::new(REWRITTEN, inbox, *entry);
                by_segment.entry(entry.segment).or_default().push(label);
            }
        }

        let mut layout = Self {
            segments: Vec::new(),
            labels: Vec::new(),
            unexplained: Vec::new(),
            unexplained_bodies: Vec::new(),
        };
        for (number, labels) in by_segment {
            let explained = inventory.explained.get(&number).map_or(&[][..], Vec::as_slice);
            layout.add_segment(folder, number, labels, explained)?;
        }
        for (path, name) in Folder::files_in(&folder.bodies())? {
            let Name::Body(BodyName { inbox, seq, revision }) = name else { continue };
            let entry = inventory.inboxes.get(&inbox).and_then(|held| held.entries.get(&seq));
            let is_explained = match entry {
                // It is that record's body, or the body of one that it replaced.
                Some(entry) => revision <= entry.revision,
                None => is_dead(inbox, seq),
            };
            if !is_explained {
                layout.unexplained_bodies.push(path);
            }
        }
        Ok(layout)
    }

    fn add_segment(
        &mut self,
        folder: &Folder,
        number: u64,
        labels: Vec<Label>,
        explained: &[(Part, Range<u64>)],
    ) -> Result<()> {
        let inbox = labels.first().map(|label| Inbox::new(label.inbox_id, label.inbox));
        let mut segment = Segment::new(number, inbox.unwrap_or(Inbox::none()));
        let mut files = Files::new(folder);
        let mut used = Vec::new();
        for label in &labels {
            let entry = label.in_segment(number).entry;
            segment.cover(&entry);
            used.extend(files.ranges(&entry)?);
        }
        let known = [&used, explained].concat();
        let mut garbage_len = 0;
        for part in Part::DATA {
            let len = len_of(&folder.segment(number, part))?;
            segment.lens[part as usize] = segment.len(part).max(len);
            garbage_len +=
                gaps(&used, part, len).iter().map(|gap| gap.end - gap.start).sum::<u64>();
            self.unexplained
                .extend(gaps(&known, part, len).into_iter().map(|gap| (number, part, gap)));
        }
        if garbage_len > 0 || labels.is_empty() {
            segment.garbage = Garbage::overdue(garbage_len);
        }
        // The records' labels are written anew, with a filler after them.
        segment.lens[Part::Labels as usize] += Label::LEN as u64;
        self.segments.push(segment);
        self.labels.push(labels);
        Ok(())
    }

    /// Keeps a copy of all that is unexplained, and gives its size. The originals become garbage.
    pub(crate) fn set_aside(&self, folder: &Folder) -> Result<u64> {
        let mut files = Files::new(folder);
        let mut total = 0;
        for (number, part, gap) in &self.unexplained {
            let span = Span { offset: gap.start as u32, len: gap.end - gap.start, sum: 0 };
            let bytes = files.or_zeros(*number, *part, span)?;
            // Zeros are what erasing leaves, or a write that never reached the disk.
            if bytes.iter().any(|&byte| byte != 0) {
                folder.copy_aside(&folder.segment(*number, *part), gap.start, &bytes)?;
                total += span.len;
            }
        }
        for path in &self.unexplained_bodies {
            total += len_of(path)?;
            folder.move_aside(path)?;
        }
        Ok(total)
    }

    /// Writes every file of labels, and the tombstones, anew.
    pub(crate) fn write_ledgers(&self, inventory: &Inventory, folder: &Folder) -> Result<()> {
        // These go first: a new file of labels forgets the dead records that the old one named.
        let tombstones = Vec::from_iter(inventory.tombstones().flat_map(|t| t.encode()));
        folder.write_whole(&folder.tombstones(), &tombstones)?;
        folder.sync(&folder.root)?;
        for (segment, labels) in self.segments.iter().zip(&self.labels) {
            let filler = Label::filler(segment);
            let bytes = Vec::from_iter(labels.iter().chain([&filler]).flat_map(Label::encode));
            folder.write_whole(&folder.segment(segment.number, Part::Labels), &bytes)?;
        }
        folder.sync(&folder.segments())
    }
}
