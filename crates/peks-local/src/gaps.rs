//! The ranges of a segment's file that no record uses.

use std::ops::Range;

use crate::append::ALIGNMENT;
use crate::folder::Part;

/// The ranges of a file of `len` bytes that lie outside all of `used`, and are more than padding.
pub(crate) fn gaps(used: &[(Part, Range<u64>)], part: Part, len: u64) -> Vec<Range<u64>> {
    let of_part = used.iter().filter(|(other, _)| *other == part);
    let mut used: Vec<_> = of_part.map(|(_, range)| range.clone()).collect();
    used.sort_by_key(|range| range.start);
    // An empty range at the end closes the last gap.
    used.push(len..len);
    let mut gaps = Vec::new();
    let mut covered = 0u64;
    for range in used {
        let padded =
            if part == Part::Keywords { covered.next_multiple_of(ALIGNMENT) } else { covered };
        let end = range.start.min(len);
        if end > padded {
            gaps.push(covered..end);
        }
        covered = covered.max(range.end);
    }
    gaps
}

#[test]
fn gaps_leave_out_what_is_used_and_its_padding() {
    let used = [300..400, 0..100, 128..200, 350..360, 900..2000].map(|r| (Part::Keywords, r));
    assert_eq!(gaps(&used, Part::Keywords, 800), [200..300, 400..800]);
    assert_eq!(gaps(&used, Part::Payload, 0), []);
}
