use crate::text::bytes;
use crate::timeline::{HostKind, HostSpan, fixture};

#[test]
fn calls_add_up_by_kind_and_function_and_creations_say_what_their_bytes_are() {
    let mut run = fixture::timeline(1);
    let calls = [
        (HostKind::Submit, Some("frame/draw"), None, 4000, 0),
        (HostKind::Submit, Some("draw"), None, 2000, 0),
        (HostKind::Submit, None, None, 1000, 0),
        (HostKind::Buffer, Some("load"), Some("a\nb"), 100, 2048),
        (HostKind::Buffer, Some("load"), Some("a\nb"), 300, 2048),
        (HostKind::Buffer, Some("load"), Some("a\nb"), 200, 8192),
    ];
    run.host.extend(calls.map(|(kind, function, label, end, bytes)| {
        let (label, path) = (label.map(Into::into), function.map(fixture::path));
        HostSpan { kind, label, start: 0, end, bytes, key: 0, thread: 1, device: 1, span: 0, path }
    }));
    let text = run.summary().host.to_string();
    let lines: Vec<_> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines[2..10],
        [
            "submit 3 7.00 µs 2.33 µs 4.00 µs".into(),
            "├ draw 2 6.00 µs 3.00 µs 4.00 µs".into(),
            "└ (no function) 1 1.00 µs 1.00 µs 1.00 µs".into(),
            format!("create buffer in load 3 600 ns 200 ns 300 ns {}", bytes(12_288)),
            String::new(),
            "created in count size bytes".into(),
            format!("buffer a\\nb load 1 {0} {0}", bytes(8192)),
            format!("buffer a\\nb load 2 {} {}", bytes(2048), bytes(4096)),
        ]
    );
    assert!(text.contains("bytes created") && text.contains("GPU_PROFILE_RESOURCES"), "{text}");

    let samples = [(0, 1024.0), (1, 4096.0), (2, 2048.0)];
    run.resources.push(fixture::resource("GPU memory allocated", "B", &samples));
    let host = run.summary().host;
    let in_use = format!("{} at the peak and {} at the end.", bytes(4096), bytes(2048));
    assert!(host.notes()[0].ends_with(&in_use), "{:?}", host.notes());
    let json: serde_json::Value = serde_json::from_str(&host.json()).unwrap();
    assert_eq!(json["created"][1]["label"], "a\nb");
}
