//! A timeline in the Trace Event format, which Perfetto opens.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use terrace_core::Result;
use terrace_timeline::{self as timeline, Event, Track};

/// The name of a track, and the category of its events.
fn describe(track: Track) -> (&'static str, &'static str) {
    match track {
        Track::Host => ("host", "host"),
        Track::Kernels => ("kernels", "launch"),
        Track::ToDevice => ("to device", "transfer"),
        Track::ToHost => ("to host", "transfer"),
    }
}

/// Makes a call of the function `entry`, and if it succeeds writes what happened in it to `file`.
pub fn record<T>(file: &Path, entry: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
    let (outcome, events) = timeline::recording(|| -> Result<T> {
        let outcome = timeline::timed(Track::Host, &format!("@{entry}"), None, call)?;
        terrace_runtime::record_kernels().map_err(crate::failure).map(|()| outcome)
    });
    let outcome = outcome?;
    terrace_opt::write_output(file, to_json(events).as_bytes()).map(|()| outcome)
}

fn to_json(mut events: Vec<Event>) -> String {
    events.sort_by_key(|event| (event.time.start, std::cmp::Reverse(event.time.end)));
    let origin = events.first().map_or_else(Instant::now, |event| event.time.start);
    let microseconds = |from: Instant, to: Instant| to.saturating_duration_since(from).as_nanos() as f64 / 1e3;
    // The events of one row must nest, so a track gets a further row for each that overlaps another.
    let (mut rows, mut records) = (Vec::<(Track, Vec<Instant>)>::new(), Vec::<Value>::new());
    for Event { track, name, bytes, time } in events {
        let (title, category) = describe(track);
        let category = if name == "wait" { "wait" } else { category };
        rows.iter_mut().for_each(|(_, open)| open.retain(|&end| end > time.start));
        let fits = |(own, open): &(Track, Vec<Instant>)| {
            *own == track && open.last().is_none_or(|&end| track == Track::Host && time.end <= end)
        };
        let row = rows.iter().position(fits).unwrap_or_else(|| {
            records.push(
                json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": rows.len() + 1, "args": {"name": title}}),
            );
            rows.push((track, Vec::new()));
            rows.len() - 1
        });
        rows[row].1.push(time.end);
        let name = if category == "transfer" { format!("{name} {title}") } else { name };
        records.push(json!({
            "name": name, "cat": category, "ph": "X", "pid": 1, "tid": row + 1,
            "ts": microseconds(origin, time.start), "dur": microseconds(time.start, time.end),
            "args": bytes.map_or(json!({}), |bytes| json!({"bytes": bytes})),
        }));
    }
    json!({"traceEvents": records}).to_string() + "\n"
}
