use std::io;

use super::page_data;
use crate::Timeline;
use crate::text::plain;
use crate::timeline::fixture::{HOSTILE, bracket, everything, path, span, watched};

pub(super) fn text(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn csv(run: &Timeline) -> Vec<Vec<String>> {
    cells(&text(|out| run.write_csv_to(out)))
}

pub(super) fn cells(csv: &str) -> Vec<Vec<String>> {
    let cells = |line: &str| {
        let (mut cells, mut quoted, mut last) = (vec![String::new()], false, ',');
        for c in line.chars() {
            quoted ^= c == '"';
            match c {
                ',' if !quoted => cells.push(String::new()),
                '"' if !(quoted && last == '"') => {}
                _ => cells.last_mut().unwrap().push(c),
            }
            last = c;
        }
        cells
    };
    csv.lines().map(cells).collect()
}

#[test]
fn csv_has_a_row_for_each_span_and_no_zero_for_a_missing_time() {
    let run = everything();
    let rows = csv(&run);
    assert!(rows.iter().all(|row| row.len() == rows[0].len()));
    assert_eq!(rows.iter().filter(|row| row[0] != "note").count(), run.len() + 1);
    let cell =
        |row: usize, name| &*rows[row][rows[0].iter().position(|head| head == name).unwrap()];
    let columns = ["kind", "busy_ns", "delay_ns", "not_measured", "bytes", "parent"];
    let cells = |row| columns.map(|name| cell(row, name));
    assert_eq!(cells(1), ["function", "3500", "2000", "", "1099511627776", ""]);
    assert_eq!(cells(3), ["function", "", "", "needs-encoder-timestamps", "", "5"]);
    assert!(rows.iter().any(|row| row[0] == "note" && row[1].starts_with("12 skipped")));
}

#[test]
fn no_csv_cell_can_become_a_formula() {
    let mut run = watched(1);
    let names = ["=A1", "+1", "-1", "@x", " =A1", "\t=A1", "a;=A1", "a,\"b\"", "a-b"];
    run.spans
        .extend((1..).zip(names).map(|(id, name)| span(id, 0, &path(&format!("#{name}")), 0, 1)));
    let written: Vec<_> = csv(&run).into_iter().skip(1).map(|row| row[1].clone()).collect();
    let expected = ["'=A1", "'+1", "'-1", "'@x", "' =A1", "\\t=A1", "a;'=A1", "a,\"b\"", "a-b"];
    assert_eq!(written, expected);
}

#[test]
fn folded_stacks_add_up_to_the_busy_time() {
    let mut run = watched(1);
    run.spans = vec![
        span(1, 0, &path(" #1 frame"), 0, 100).with_busy(100, 70),
        span(2, 1, &path(" #1 frame/#a;b"), 0, 20),
        span(3, 1, &path(" #1 frame/level 2"), 20, 50),
        span(4, 3, &path(" #1 frame/level 2/#p\nq"), 20, 50),
    ];
    run.brackets.push(bracket(&run.spans[0], 0, 100));
    let expected = "_#1 frame 50\n_#1 frame;a,b 20\n_#1 frame;level_2;p\\nq 30\n";
    assert_eq!(text(|out| run.write_folded_stacks_to(out)), expected);
    run.retain_newest(0);
    let evicted = text(|out| run.write_folded_stacks_to(out));
    assert!(evicted.strip_prefix(expected).unwrap().starts_with("# Evicted"), "{evicted}");
}

#[test]
fn a_failed_write_names_the_file_or_is_passed_on() {
    let run = everything();
    let path = "no/such/folder/out";
    let errors = [
        run.write_csv(path),
        run.write_chrome_trace(path),
        run.write_folded_stacks(path),
        run.save(path),
    ];
    assert!(errors.into_iter().all(|error| error.unwrap_err().to_string().contains(path)));
    let full = &mut [0; 16][..];
    assert!(
        run.write_csv_to(&mut *full).is_err() && run.write_chrome_trace_to(&mut *full).is_err()
    );
    assert!(run.write_folded_stacks_to(&mut *full).is_err() && run.save_to(&mut *full).is_err());
    assert!(run.write_html(path).is_err() && run.write_html_to(&mut *full).is_err());
}

#[test]
fn names_reach_the_page_only_as_json() {
    let page = text(|out| everything().write_html_to(out));
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
    assert!(!page.contains("innerHTML"));
    let data = page_data(&page);
    assert_eq!(data["devices"][0]["tree"][2]["name"], *plain(HOSTILE));
    assert_eq!(data["devices"][0]["tree"][0]["calls"], 3);
    assert_eq!(data["spans"].as_array().unwrap().len(), 7 * everything().len());
}

#[test]
fn only_a_plain_device_is_told_to_use_the_watched_instance() {
    for is_watched in [true, false] {
        let mut run = watched(1);
        run.devices[0].info.watched = is_watched;
        run.frames = vec![0, 9000];
        run.spans.push(span(1, 0, &path("idle"), 0, 0).with_loss(crate::Reason::NoGpuWork));
        run.spans.push(span(2, 0, &path("#work"), 100, 2000));
        let outputs = [
            run.losses()[0].to_string(),
            run.summary().to_string(),
            run.frames().to_string(),
            run.activity().to_string(),
            text(|out| run.write_csv_to(out)),
            text(|out| run.kernels().write_csv_to(out)),
            text(|out| run.write_json_to(out)),
            text(|out| run.write_folded_stacks_to(out)),
            text(|out| run.write_chrome_trace_to(out)),
            page_data(&text(|out| run.write_html_to(out)))["losses"].to_string(),
        ];
        for output in outputs {
            assert!(output.contains("no GPU work"), "{output}");
            assert_eq!(output.contains("gpu_profile::instance"), !is_watched, "{output}");
        }
    }
}
