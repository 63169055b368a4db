//! Reports on timelines whose times are known.

mod commands;
mod derived;
mod exports;
mod host;
mod kernels;
mod names;
mod recent;
mod summary;
mod trace;

/// The JSON inside an HTML report.
pub(crate) fn page_data(page: &str) -> serde_json::Value {
    let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}
