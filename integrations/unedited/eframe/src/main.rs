//! A window that repaints for ever.

struct Clock;

impl eframe::App for Clock {
    fn ui(&mut self, ui: &mut eframe::egui::Ui, _: &mut eframe::Frame) {
        ui.heading(format!("{:.2} s", ui.input(|input| input.time)));
        ui.spinner();
    }
}

fn main() -> eframe::Result {
    eframe::run_native("unedited-eframe", Default::default(), Box::new(|_| Ok(Box::new(Clock))))
}
