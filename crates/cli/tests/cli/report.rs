use crate::{Desk, blobs};

fn sections(page: &str) -> Vec<&str> {
    page.split("<h2>").skip(1).map(|rest| rest.split_once("</h2>").unwrap().0).collect()
}

#[test]
fn each_report_has_its_sections_and_keeps_text_as_text() {
    let desk = Desk::new();
    let marked = blobs(400, 1, 0.0).replace("cat", "<script>&").replace("x,y", "<img src=x>,y");
    desk.write("<b>.csv", marked);
    let shared = ["Reliability", "Error against answered share", "Confusion matrix"];
    let geometry = ["Own and foreign distances", "Bandwidth maps", "Columns that matter"];
    let expected = [
        (
            "fit <b>.csv -o m",
            [&shared[..], &["Methods compared", "Learning curve"], &geometry, &["Suspect rows"]]
                .concat(),
        ),
        ("evaluate m <b>.csv", [shared, geometry].concat()),
        ("audit <b>.csv", [&["Suspect rows"][..], &shared, &geometry].concat()),
        ("separate <b>.csv", vec!["The rule", "Tolerated errors", "Confusion matrix"]),
    ];
    for (line, expected) in expected {
        desk.ok(&format!("{line} --report r.html"));
        let page = desk.read("r.html");
        assert_eq!(sections(&page), expected, "{line}");
        assert!(
            page.contains("&#60;script&#62;&#38;") && page.contains("&#60;img src=x&#62;"),
            "{line}"
        );
        assert!(
            ["<script", "<img", "<b>", "href=", "url("].iter().all(|live| !page.contains(live)),
            "{line}"
        );
    }
}

#[test]
fn the_verdict_gives_the_error_and_doubts_a_model_of_noise() {
    let desk = Desk::with_blobs();
    let error = crate::number(&desk.json("fit train.csv --report r.html")["held_out_error"]);
    assert!(desk.read("r.html").contains(&format!("Expect {:.2}% wrong answers", 100.0 * error)));
    assert!(!desk.read("r.html").contains("beats guessing"));

    let text = blobs(200, 1, 0.0);
    desk.write("noise.csv", text);
    desk.ok("fit noise.csv --label side --report r.html");
    assert!(desk.read("r.html").contains("has not shown that it beats guessing"));
}

#[test]
fn tiny_tables_get_a_report_and_an_input_is_never_one() {
    let desk = Desk::new();
    desk.write("t.csv", "a,b,class\n1,5,p\n2,3,q\n3,9,r\n");
    for command in ["fit", "audit", "separate"] {
        desk.ok(&format!("{command} t.csv --report r.html"));
        assert!(sections(&desk.read("r.html")).contains(&"Confusion matrix"));
        assert!(
            desk.refusal(&format!("{command} t.csv --report t.csv"))
                .contains("also uses that file")
        );
    }
}
