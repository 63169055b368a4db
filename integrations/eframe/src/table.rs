//! Draws a [`Recent`] with egui.

use std::time::Duration;

use eframe::egui::{Color32, Grid, ProgressBar, Ui};
use gpu_profile::report::Recent;

const BAR: Color32 = Color32::from_rgb(255, 128, 0);

/// A time that leaves some work out is a lower bound.
fn text(time: Option<Duration>, is_whole: bool) -> String {
    let bound = if is_whole { "" } else { ">= " };
    time.map_or("not measured".into(), |time| format!("{bound}{time:.1?}"))
}

pub fn show(ui: &mut Ui, recent: &Recent) {
    let gpu = text(recent.gpu_time(), !recent.history().any(|frame| frame.is_partial()));
    ui.heading(format!("Last {} frames", recent.frame_count()));
    ui.label(format!("GPU time {gpu} in a frame of {}", text(recent.frame_time(), true)));
    ui.separator();

    let lists =
        [("function", recent.functions()), ("pass", recent.passes()), ("kernel", recent.kernels())];
    Grid::new("times").min_col_width(90.0).show(ui, |ui| {
        for (title, rows) in lists {
            for heading in [title, "a frame", "share"] {
                ui.strong(heading);
            }
            ui.end_row();
            for row in rows {
                ui.label(row.name());
                ui.monospace(text(row.per_frame(), row.is_whole()));
                if let Some(share) = row.share() {
                    let bar = ProgressBar::new(share as f32).fill(BAR).corner_radius(0);
                    ui.add(bar.desired_width(90.0).desired_height(10.0));
                }
                ui.end_row();
            }
            ui.end_row();
        }
    });
}
