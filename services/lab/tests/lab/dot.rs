//! Two parties that share only message files.

use crate::Lab;

fn product(x: impl AsRef<[u8]>, y: impl AsRef<[u8]>, options: &str) -> String {
    let first = Lab::new();
    let second = Lab::new();
    first.write("x", x);
    second.write("y", y);
    second.write("offer", first.run(&format!("dot offer --state state x{options}")));
    first.write("answer", second.run("dot answer --insecure offer - < y"));
    String::from_utf8(first.run("dot result --state state answer")).unwrap()
}

#[test]
fn products_are_exact_whatever_the_files_look_like() {
    assert_eq!(product("\u{feff}1,-2,3\r\n", "price\n40\n5\n-60\n", ""), "-150\n");
    let utf16: Vec<u8> = "\u{feff}1\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(product(utf16, "0 0", ""), "0\n");
    assert_eq!(product("1 1", "2000000000 2000000000", " --bound 1"), "4000000000\n");
    assert_eq!(product("3 0 1", "4 1 2", " --set set-4-literal --insecure"), "14\n");

    let column =
        |factor: i64| (0..10_000).map(|i| format!("{}\n", i % 1000 * factor)).collect::<String>();
    let expected: i64 = (0..10_000).map(|i| -(i % 1000) * (i % 1000)).sum();
    assert_eq!(product(column(1), column(-1), ""), format!("{expected}\n"));
}

#[test]
fn an_index_adds_nothing_to_the_product_and_a_matrix_has_none() {
    let series = ",0\n0,3\n1,-4\n2,5\n";
    let from_r = "\"\",\"x\"\n\"1\",10\n\"2\",20\n\"3\",30\n";
    assert_eq!(product(series, from_r, ""), "100\n");
    assert_eq!(product(",a,b,c\n0,3,-4,5\n", r#"{"0":10,"1":20,"2":30}"#, ""), "100\n");

    let lab = Lab::new();
    lab.write("matrix", "1 2\n3 4\n");
    lab.refuses("dot offer --state state matrix", "matrix: line 1 holds several values");
    lab.write("series", series);
    lab.write("unnamed", "0\n10\n20\n30\n");
    lab.run("dot offer --state state series -o offer");
    lab.refuses("dot answer offer unnamed", "header=False");
}

#[test]
fn lengths_ranges_and_mixed_up_messages_are_named() {
    let lab = Lab::new();
    lab.write("x", "1\n2\n3\n");
    lab.write("short", "1 2");
    lab.write("large", "1\n\n2\n999999999\n");
    lab.run("dot offer --state state x -o offer");
    lab.refuses("dot answer offer short", "short: its length is 2, but the offer's is 3");
    lab.refuses("dot answer offer large", "large: line 4: entry 3 is 999999999, outside the range");
    lab.refuses("dot offer --state s x --bound 2", "entry 3 is 3, outside the range -2 to 2");
    lab.write("negative", "1 -2");
    lab.refuses("dot offer --state s negative --set set-1 --insecure", "no negative entries");
    lab.refuses("dot offer --state s x --bound 4000000000", "--bound is too large");
    lab.refuses("dot offer --state x x", "already exists");
    lab.refuses("dot offer --state s x -o ./s", "a file each");
    lab.refuses("dot offer --state - x", "--state needs a file");
    lab.refuses("dot offer --state s offer", "offer: it is not text");
    lab.refuses("dot answer x offer", "x: it is not a peks-lab dot offer");
    lab.refuses("dot answer - - < offer", "only one of the two");
    lab.refuses("dot result --state - - < state", "only one of the two");

    lab.run("dot answer offer x -o answer");
    lab.refuses("dot result --state state offer", "where a peks-lab dot answer is needed");
    let mut changed = lab.read("answer");
    changed[1000] ^= 1;
    lab.write("changed", changed);
    lab.refuses("dot result --state state changed", "changed: it is damaged");
    assert_eq!(lab.run("dot result --state state answer"), b"14\n");
    lab.run("dot offer --state state x -o offer");
    lab.refuses("dot result --state state answer", "another offer");
}

#[test]
fn each_party_opts_in_to_a_weak_set_for_itself() {
    let lab = Lab::new();
    lab.write("x", "1 0");
    lab.refuses("dot offer --state state x --set set-4-literal", "add --insecure");
    lab.run("dot offer --state state x --set set-4-literal --insecure -o offer");
    lab.refuses("dot answer offer x", "add --insecure");
}

/// NumPy wrote these. Each is named by its type, and holds 0.5, -1.25, 3 or else 1, 0, 1.
fn saved(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/saved/{name}.npy")).unwrap()
}

#[test]
fn decimals_and_arrays_of_numpy_count_at_the_offers_scale() {
    for name in ["float16", "float32-row", "float64-big-endian"] {
        assert_eq!(product(saved(name), "0.01 2 -0.3", " --scale 100"), "-3.395\n", "{name}");
        assert_eq!(product("0.01 2 -0.3", saved(name), " --scale 100"), "-3.395\n", "{name}");
    }
    for name in ["int64", "uint8-column", "bool"] {
        assert_eq!(product(saved(name), "4 5 6", ""), "10\n", "{name}");
    }
    assert_eq!(product("0.126", "1", " --scale 100"), "0.13\n");
}

#[test]
fn what_cannot_be_scaled_or_is_no_vector_is_named() {
    let lab = Lab::new();
    for (name, cause) in [
        ("float16", "entry 1 is 0.5, not a whole number; for decimals, the offer needs a --scale"),
        ("matrix", "its shape is [2, 3], which is a matrix"),
        ("nan", "entry 2 is NaN"),
        ("complex", "not an array of plain numbers"),
        ("objects", "not an array of plain numbers"),
    ] {
        lab.write("x", saved(name));
        lab.refuses("dot offer --state state x", cause);
    }
    let whole = saved("int64");
    lab.write("x", &whole[..whole.len() - 1]);
    lab.refuses("dot offer --state state x", "cut short");

    lab.write("x", "0.5 2");
    lab.refuses("dot offer --state state x --scale 1000000", "lower --scale");
    lab.run("dot offer --state state x --scale 10 -o offer");
    let mut damaged = lab.read("offer");
    damaged["peks-lab 2 ring dot offer\n".len()] += 2;
    lab.write("damaged", damaged);
    lab.run("dot answer damaged x -o answer");
    lab.refuses("dot result --state state answer", "its scale is not the state's");
}
