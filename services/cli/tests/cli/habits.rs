//! Queries as people type them who come from Gmail, notmuch or mu.

use crate::desk::{Desk, mail};

fn contracts() -> Desk {
    let desk = Desk::local();
    desk.write("in/a.eml", mail("Gas", 1, "The contract for gas is signed."));
    desk.write("in/b.eml", mail("Power", 2, "The contract for power or heat is late."));
    desk.write("in/c.eml", mail("Draft", 3, "The contract for water, id:4711, is at -5 percent."));
    desk.ok("peks put in");
    desk
}

#[test]
fn a_minus_excludes_but_not_before_a_number() {
    let desk = contracts();
    for (query, subjects) in [
        ("contract -gas", &["Draft", "Power"][..]),
        ("-(gas OR power) contract", &["Draft"]),
        ("contract -\"is late\" subject:-draft", &["Gas"]),
        ("contract -5", &["Draft"]),
    ] {
        let search = format!("peks search --json -- '{query}'");
        assert_eq!(desk.fields(&search, "subject"), subjects, "{query}");
    }
}

#[test]
fn another_programs_field_is_refused_with_a_spelling_that_works() {
    let desk = contracts();
    for (habit, spelling, count) in [
        ("before:2026/03/03", "date:..2026-03-02", 2),
        ("after:2026/03/03", "date:2026-03-03..", 1),
        ("s:gas", "subject:gas", 1),
        ("id:4711", "\"id:4711\"", 1),
    ] {
        desk.fails(&format!("peks search {habit}"), 2, &format!("write {spelling}"));
        assert_eq!(desk.count(spelling), count, "{spelling}");
    }
    desk.fails("peks ls contract mimetype:pdf", 2, "name:pdf");
}
