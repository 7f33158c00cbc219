//! Deleting the files in which a query has a hit.

use crate::desk::{Desk, mail};

#[test]
fn a_query_deletes_only_what_was_listed_and_agreed_to() {
    for desk in [Desk::local(), Desk::served()] {
        desk.write("in/a.eml", mail("Pond", 1, "heron"));
        desk.write("in/b.eml", mail("Roof", 2, "stork"));
        desk.write("in/c.eml", mail("Lake", 3, "swan"));
        desk.write("in/gate.log", "a heron came\na fox came\n");
        desk.ok("peks put in");
        let names = || desk.fields("peks ls --json", "name");

        for answer in ["echo no", "echo", "true"] {
            let refused = desk.run(&format!("{answer} | peks rm --query heron"));
            assert_eq!((refused.status, refused.out.lines().count()), (2, 2), "{refused:?}");
            assert!(refused.out.contains("Pond") && refused.out.contains("gate.log"));
            assert!(refused.err.contains("Delete 2 files for good, each log with all its lines?"));
        }
        desk.fails("peks rm --yes --query egret", 1, "nothing is deleted");
        desk.fails("peks rm --yes --query ''", 2, "query");
        desk.fails("peks rm --yes 0123 --query heron", 2, "cannot be used with");
        assert_eq!(names().len(), 4);

        assert!(desk.ok("echo y | peks rm --query heron").err.ends_with("Deleted 2 files.\n"));
        assert_eq!(desk.count("heron OR fox"), 0);
        assert_eq!(desk.ok("peks rm --yes --query stork OR egret").err, "Deleted 1 file.\n");
        assert_eq!(names(), ["in/c.eml"]);

        let give_up = format!("peks rm --unreadable {}", desk.id("swan"));
        assert_eq!(desk.ok(&give_up).err, "Deleted 1 record.\n");
        desk.fails(&give_up, 2, "there is no record");
    }
}
