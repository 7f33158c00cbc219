use super::*;

fn entries(text: &str, scale: u32) -> Result<Vec<i32>> {
    Ok(Vector::read("x", text.as_bytes())?.scaled(scale)?.to_vec())
}

#[test]
fn every_plain_form_gives_the_same_vector() {
    for text in [
        "1,-20,300",
        "1, -20, 300,\r\n\r\n",
        "\"1\";\"-20\";\"300\"\n;;\n",
        "1\t-20\t+300\n",
        "  1  \u{2212}20 300 ",
        "1 -20\n300\n",
        "1\n\n-20\n300",
        "1\r-20\r300\r",
        ",1,\n,-20,\n,300,\n",
        "Weights of 2026\n\nweight\n1\n-20\n300\n",
        "Report\n\"\"\nweight\n1\n-20\n300\n",
        "# saved 2026, by hand\n# 3 entries\n1,-20,300\n",
        "sep=;\nx1;x2;x3\n1;-20;300\n",
        "[1, -20,\n 300]\n",
        "[  1. -20. 300.]",
        "[1;-20;300]",
        "[[1, -20, 300]]",
        "[\n  [1],\n  [-20],\n  [300]\n]\n",
        "[[  1]\n [-20]\n [300]]",
        ",,Report\n1,,\n-20,,\n300,,\n",
        ",,Report\n1,-20,300\n",
        ",weight\n,1\n,-20\n,300\n",
        "1.0\n-20.00\n3.000000000000000000e+02\n",
    ] {
        assert_eq!(entries(text, 1).expect(text), [1, -20, 300], "{text:?}");
    }
}

#[test]
fn an_index_is_not_data() {
    for text in [
        // pandas: to_csv, then to_string and print, then to_json
        ",0\n0,1\n1,-20\n2,300\n",
        ",weight\n0,1\n1,-20\n2,300\n",
        "\t0\n0\t1.0\n1\t-20.0\n2\t300.0\n",
        ",\"price, net\"\n\"a,b\",1\nc,-20\nd,300\n",
        ",2026\n0,1\n4,-20\n9,300\n",
        "index,weight\n0,1\n1,-20\n2,300\n",
        "day,weight\n2026-03-01,1\n2026-03-02,-20\n2026-03-03,300\n",
        "Report\n\nitem;weight\nsalt;1\nrye;-20\noil;300\n",
        ",0,1,2\n0,1,-20,300\n",
        ",a,b,c\n0,1,-20,300\n",
        "id,a,b,c\n7,1,-20,300\n",
        "   weight\n0       1\n1     -20\n2     300\n",
        "0      1\n1    -20\n2    300\nName: weight, dtype: int64\n",
        r#"{"0":1,"1":-20,"2":300}"#,
        "{\n \"weight\": {\n  \"0\": 1,\n  \"1\": -20,\n  \"2\": 300\n }\n}\n",
        r#"{"weight": [1, -20, 300]}"#,
        // R: write.csv, write.csv2 and write.table
        "\"\",\"x\"\n\"1\",1\n\"2\",-20\n\"3\",3e+02\n",
        "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";1;-20;300\n",
        "\"x\"\n\"1\" 1\n\"2\" -20\n\"3\" 300\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 1 -20 300\n",
    ] {
        assert_eq!(entries(text, 1).expect(text), [1, -20, 300], "{text:?}");
    }
}

#[test]
fn a_matrix_is_never_flattened() {
    for (text, cause) in [
        ("1 2\n3 4\n", "line 1 holds several values"),
        ("# saved\n1.0e+00 2.0e+00\n3.0e+00 4.0e+00\n", "line 2 holds several values"),
        ("2 3\n1 2 3\n4 5 6\n", "line 1 holds several values"),
        ("a,b\n1,5\n2,7\n", "could be an index"),
        (",a,b\n0,1,5\n1,2,7\n", "line 2 holds several values"),
        (",0,1\n0,1,5\n1,2,7\n", "line 2 holds several values"),
        ("[[1, 2], [3, 4]]", "several rows"),
        ("[[1 2]\n [3 4]]", "several rows"),
        ("[1, 2;\n 3, 4]", "several rows"),
        ("[[1], [], [3]]", "is empty"),
        (r#"{"a":[1,2],"b":[3,4]}"#, "orient"),
        (r#"{"a":{"0":1},"b":{"0":2}}"#, "orient"),
        (r#"{"1":5,"0":7}"#, "orient"),
        (r#"[{"a":5},{"a":7}]"#, "orient"),
        ("0,5\n1,7\n2,9\n", "could be an index"),
        ("0 5\n1 7\n2 9\n", "could be an index"),
        ("0 5\n1\n2 9\n", "could be an index"),
        ("0\n0 5\n1 7\n", "line 2 holds several values"),
        ("0,1,2\n3,4,5\n", "could be a header"),
        ("   2  7\n0  3  4\n", "could be a header"),
        ("2 5\n3 7\n8 9\n", "could be an index"),
        ("1 2 3\n4 5 6\n", "put it in [brackets]"),
        (r#"{"0":{"0":3},"1":{"0":4}}"#, "orient"),
        ("   a  b\n0  5  7\n", "could be an index"),
        (",x\n0,5\n1,\n", "line 3: entry 2: it is empty"),
        (",x\n0,\n1,\n", "line 2: entry 1: it is empty"),
        ("\"\",\"x\"\n\"1\",\n\"2\",\n", "line 2: entry 1: it is empty"),
        ("a,b,c\n5,7,\n", "line 2 does not have one value for each name"),
        ("a,b,c\nabout 5,7,9\n", "\"about 5\" is not a number"),
        (",a,b\n0,5,\n", "line 2 does not have one value for each name"),
        (",x\n1,5\n0,7\n", "line 3: the index is out of order"),
        ("item,x\nsalt,5\nTotal,5\n", "line 3 could be a total"),
    ] {
        let error = format!("{:#}", entries(text, 1).expect_err(text));
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_named() {
    for (text, cause) in [
        (" \n\n", "no numbers"),
        ("one two\n", "no numbers"),
        ("1,2\n3,4\n", "line 1 holds several values"),
        ("5\n1,234\n", "line 2 holds several values"),
        ("day value\n1 5\n2 7\n", "line 2 holds several values"),
        ("5\n1 234\n", "line 2 could be one number"),
        ("1,,3", "line 1: entry 2: it is empty"),
        (",2,3", "entry 1: it is empty"),
        ("\n7\n2.5\n", "line 3: entry 2 is 2.5, not a whole number"),
        ("1,5;2,5", "entry 1 is 1.5, not a whole number"),
        ("\"1,234\",5", "thousands separator"),
        ("1,234 5,678", "is not a number"),
        ("1.000\n", "thousands separator"),
        ("1,000", "thousands separator"),
        ("NaN\n1\n", "\"NaN\" is not a number"),
        ("weight\n#DIV/0!\n1\n", "line 2: entry 1: \"#DIV/0!\" is not a number"),
        ("weight\n\"\"\n1\n", "line 2: entry 1: it is empty"),
        ("weight\nabout 12\n1\n", "line 2 could be a title or hold an entry"),
        ("x 1 2\n3 4\n", "line 1 could be a title or hold an entry"),
        ("1\0\n\0", "not text"),
        ("x,1,2", "\"x\" is not a number"),
        ("1\n--2", "is not a number"),
        ("1\n2\nTotal 3", "\"Total\" is not a number"),
        ("\n[1,\n 2.5]", "line 3: entry 2"),
        ("[]", "no numbers"),
        ("1 99999999999999999999", "entry 2 is 100000000000000000000, out of range"),
    ] {
        let error = format!("{:#}", entries(text, 1).expect_err(text));
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn decimals_are_scaled_in_every_spelling() {
    for text in [
        "0.125, -1.250, 0.00004",
        ".125\n-1.25\n4e-05\n",
        "0,125;-1,250;0,00004\r\n",
        "\"0,125\",\"-1,250\",\"0\"",
        "[ 1.25e-01 -1.25e+00  4.00e-05]",
        ",weight\n0,0.125\n1,-1.25\n2,0.0\n",
    ] {
        assert_eq!(entries(text, 1000).expect(text), [125, -1250, 0], "{text:?}");
    }
    for (text, cause) in [
        ("1.250 2.500", "thousands separator"),
        ("1.250;0,5", "thousands separator"),
        ("1.250.000 2.500", "thousands separator"),
        ("1,250;0.5", "thousands separator"),
        ("1.250,5;2", "is not a number"),
        ("0,5\n1,25\n", "could be an index"),
        ("0.0001 -0.0004", "every entry rounds to 0"),
        ("1 234.5\n12.5\n7.25\n", "line 1 could be one number"),
        ("1,000.5,2,000.25", "thousands separator"),
        ("-inf\n0.5\n", "line 1: entry 1"),
        ("weight\n<NA>\n0.5\n", "line 2: entry 1"),
        ("1e400 1", "entry 1 is inf"),
    ] {
        let error = format!("{:#}", entries(text, 1000).expect_err(text));
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}
