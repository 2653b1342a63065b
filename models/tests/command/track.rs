//! The reader of track files, through `track`.

use crate::{HEADER, Outcome, ROWS, folder_with, run};

fn describe(contents: &[u8]) -> Outcome {
    run(folder_with(&[("t.csv", contents)]).path(), &["track", "t.csv"])
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = format!("{HEADER}{ROWS}");
    let reordered = "Note,W_TR_LEFT_M,Y_M,X_M,w_tr_right_m\nstart,4,0,0.5,5.25\n,4.5,0,80.5,5\n,4,60,80.5,6\n,3.75,60,0.5,5\n";
    let texts = [
        clean.clone(),
        ROWS.into(),
        format!("# x, y, widths in metres\n{ROWS}#TODO check, 12\n"),
        reordered.into(),
        reordered.replace("start", "#1"),
        format!("{clean}#40.5,30,5,5\n"),
        clean.replace(',', ";").replace('.', ","),
        "1,125;1,000;5,250;4\n81,125;1,000;5;4,500\n81,125;61,000;6;4\n1,125;61,000;5;3,750".into(),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace('\n', "\r"),
        format!("x,y,right_width,left_width\n[m],[m],[m],[m]\n{ROWS}"),
        format!("X,Y,w_r,w_l\n,,m,m\n{ROWS}"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        ROWS.lines()
            .map(|row| format!("\"{}\"\n", row.replace(',', "\",\"").replace('.', ",")))
            .collect(),
        format!("My circuit,,,\nYear,2024,,\n,,,\n{}", clean.replace('\n', "\n\n")),
        format!("{clean}# the end\n0.5,0,5.25,4\n"),
        clean.replace("80.5,0,5,4.5\n", "80.5,0,5,4.5\n80.5,0,5,4.5\n"),
        format!(
            "{HEADER}{}",
            ROWS.lines()
                .map(|row| format!(
                    "60000{:0>2}.{}\n",
                    row.split_once('.').unwrap().0,
                    row.split_once('.').unwrap().1
                ))
                .collect::<String>()
        ),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let outcome = describe(&bytes);
        let expected = "points: 4\nlength: 280.000 m\nright width: 5.000 to 6.000 m\nleft width: 3.750 to 4.500 m\n";
        assert_eq!(
            outcome.stdout,
            expected,
            "{}\n{}",
            String::from_utf8_lossy(&bytes),
            outcome.stderr
        );
    }
}

#[test]
fn malformed_files_are_refused_with_line_and_cause() {
    let with_row = |row: &str| format!("{HEADER}{ROWS}{row}\n");
    for (contents, message) in [
        (with_row("1,abc,5,5"), "t.csv, line 6: y_m is \"abc\", which is not a finite number"),
        (with_row("1,NaN,5,5"), "line 6: y_m is \"NaN\""),
        (with_row("#N/A,2,5,5"), "line 6: x_m is \"#N/A\""),
        (with_row("#WERT!,2,5,5"), "line 6: x_m is \"#WERT!\""),
        (with_row("####,2,5,5"), "line 6: x_m is \"####\""),
        (
            format!("east,north,left,right\n# surveyed 2024\n{ROWS}"),
            "line 1: the header has 0 columns",
        ),
        (with_row("1,2,5"), "line 6: w_tr_left_m is missing"),
        (with_row("1,2,5,5,7"), "line 6: expected 4 values, found 5"),
        (with_row("1,2,-5,5"), "line 6: the width -5 is negative"),
        (with_row("0.5,60,-5,5"), "line 6: the width -5 is negative"),
        (with_row("1e200,2,5,5"), "line 6: 1e200 is not a length"),
        (
            with_row("\"1,234\",2,5,5"),
            "line 6: x_m is \"1,234\", but line 2 marks decimals with `.`",
        ),
        (format!("1,oops,5,5\n{ROWS}"), "line 1: y_m is \"oops\""),
        (format!("a,b,c,d\n{ROWS}"), "line 1: the header has 0 columns named x_m"),
        ("x_m,y_m\n0,0\n1,0\n1,1\n".into(), "line 1: the header has 0 columns named w_tr_right_m"),
        (
            "0,0,1,1\n1,0,1,1\n".into(),
            "t.csv: a circuit needs at least 3 different points, found 2",
        ),
        (with_row("#N/A,#N/A,#N/A,#N/A"), "line 6: x_m is \"#N/A\""),
        (format!("# east,north,left,right\n{ROWS}"), "line 1: the header has 0 columns named x_m"),
        (format!("1;2;5;5\n{ROWS}"), "line 1: x_m is"),
        (format!("0,1,2,3\n{ROWS}"), "line 1: this row may be a point or number the columns"),
        (
            "0\t0\t5\t5\n1,803\t8\t4\t5\n9\t700\t4\t5".into(),
            "line 2: `,` may mark decimals or thousands",
        ),
        ("0;0;5;5\n-1.803;8;4;5\n9;700;4;5".into(), "line 2: `.` may mark decimals or thousands"),
        (format!("{HEADER}# mm,mm,mm,mm\n{ROWS}"), "line 2: x_m is in mm"),
        (String::new(), "t.csv: found no rows"),
    ] {
        let outcome = describe(contents.as_bytes());
        assert!(
            !outcome.succeeded && outcome.stderr.contains(message),
            "expected `{message}`, got `{}`",
            outcome.stderr
        );
    }
}
