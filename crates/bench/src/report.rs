//! The figures, as a Markdown table or as JSON.

use std::fmt;

use serde::Serialize;

use crate::{
    measure::{Figures, median},
    workloads::{Metric, Workload},
};

#[derive(Serialize)]
pub struct Report {
    machine: String,
    workloads: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    unit: &'static str,
    gateway: Option<f64>,
    yardstick: Option<f64>,
    direct: Option<f64>,
    ratio: Option<f64>,
    /// The most that `ratio` may be or, without one, `gateway`.
    target: Option<f64>,
    met: Option<bool>,
    gateway_rounds: Vec<f64>,
    yardstick_rounds: Vec<f64>,
}

impl Report {
    pub fn new(machine: String) -> Self {
        Self { machine, workloads: Vec::new() }
    }

    pub fn add(&mut self, workload: &Workload, figures: Figures) {
        let (gateway, yardstick) =
            (median(figures.gateway.clone()), median(figures.yardstick.clone()));
        let ratio = gateway.zip(yardstick).map(|(gateway, yardstick)| gateway / yardstick);
        self.workloads.push(Row {
            name: workload.name,
            unit: match workload.metric {
                Metric::Cpu => "µs CPU",
                Metric::RoundTrip => "µs",
                Metric::Memory => "MiB",
            },
            gateway,
            yardstick,
            direct: median(figures.direct),
            ratio,
            target: workload.target,
            met: ratio.or(gateway).zip(workload.target).map(|(figure, target)| figure <= target),
            gateway_rounds: figures.gateway,
            yardstick_rounds: figures.yardstick,
        });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.machine)?;
        line(f, ["Workload", "Unit", "Direct", "Yardstick", "Gateway", "Ratio", "Target", "Met"])?;
        line(f, ["---", "---", "---:", "---:", "---:", "---:", "---:", "---"])?;
        for row in &self.workloads {
            let [direct, yardstick, gateway] = [row.direct, row.yardstick, row.gateway]
                .map(|figure| figure.map(|figure| format!("{figure:.1}")).unwrap_or_default());
            let ratio = row.ratio.map(|ratio| format!("{ratio:.2}×")).unwrap_or_default();
            let times = if row.ratio.is_some() { "×" } else { "" };
            let target = row.target.map(|target| format!("{target}{times}")).unwrap_or_default();
            let met = row.met.map_or("", |met| if met { "yes" } else { "no" });
            line(f, [row.name, row.unit, &direct, &yardstick, &gateway, &ratio, &target, met])?;
        }
        Ok(())
    }
}

fn line(f: &mut fmt::Formatter<'_>, cells: [&str; 8]) -> fmt::Result {
    let [name, unit, figures @ .., met] = cells;
    write!(f, "| {name:20} | {unit:6} |")?;
    figures.iter().try_for_each(|figure| write!(f, " {figure:>9} |"))?;
    writeln!(f, " {met:3} |")
}
