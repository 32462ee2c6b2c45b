//! A server without state: unit conversion.

use rmcp::{
    Json, ServerHandler, handler::server::wrapper::Parameters, tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct Units;

/// A value in this unit is `(value + offset) * scale` in the base unit of its kind.
struct Unit {
    symbol: &'static str,
    kind: &'static str,
    scale: f64,
    offset: f64,
}

const fn unit(symbol: &'static str, kind: &'static str, scale: f64) -> Unit {
    Unit { symbol, kind, scale, offset: 0.0 }
}

const UNITS: &[Unit] = &[
    unit("mm", "length", 0.001),
    unit("cm", "length", 0.01),
    unit("m", "length", 1.0),
    unit("km", "length", 1000.0),
    unit("in", "length", 0.0254),
    unit("ft", "length", 0.3048),
    unit("mi", "length", 1609.344),
    unit("g", "mass", 1.0),
    unit("kg", "mass", 1000.0),
    unit("oz", "mass", 28.349_523_125),
    unit("lb", "mass", 453.592_37),
    Unit { offset: -273.15, ..unit("K", "temperature", 1.0) },
    unit("C", "temperature", 1.0),
    Unit { offset: -32.0, ..unit("F", "temperature", 5.0 / 9.0) },
];

#[derive(Deserialize, JsonSchema)]
struct Conversion {
    value: f64,
    /// The symbol of the value's unit, such as "mi".
    from: String,
    /// The symbol of the unit wanted, such as "km".
    to: String,
}

#[derive(Serialize, JsonSchema)]
struct Quantity {
    value: f64,
    unit: &'static str,
}

#[tool_router]
impl Units {
    #[tool(
        description = "Convert a length (mm, cm, m, km, in, ft, mi), a mass (g, kg, oz, lb) or a \
                       temperature (K, C, F) to another unit of its kind.",
        annotations(title = "Convert units", read_only_hint = true, open_world_hint = false)
    )]
    fn convert(&self, Parameters(asked): Parameters<Conversion>) -> Result<Json<Quantity>, String> {
        convert(asked.value, &asked.from, &asked.to).map(Json)
    }
}

#[tool_handler(
    name = "units",
    instructions = "Converts lengths, masses and temperatures. Use it rather than doing the \
                    arithmetic yourself, and name units by their symbols."
)]
impl ServerHandler for Units {}

fn convert(value: f64, from: &str, to: &str) -> Result<Quantity, String> {
    let (from, to) = (find(from)?, find(to)?);
    if from.kind != to.kind {
        return Err(format!("Cannot convert a {} to a {}.", from.kind, to.kind));
    }
    let exact = (value + from.offset) * from.scale / to.scale - to.offset;
    // Twelve digits hide the noise of binary fractions.
    let rounded = format!("{exact:.11e}").parse().ok().filter(|value: &f64| value.is_finite());
    Ok(Quantity { value: rounded.ok_or("The result is too large.")?, unit: to.symbol })
}

fn find(symbol: &str) -> Result<&'static Unit, String> {
    UNITS.iter().find(|unit| unit.symbol == symbol).ok_or_else(|| {
        let known: Vec<_> = UNITS.iter().map(|unit| unit.symbol).collect();
        format!("Unknown unit {symbol:?}. Use one of {}.", known.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_give_the_defined_values() {
        for (value, from, to, expected) in [
            (1.0, "ft", "in", 12.0),
            (1.0, "lb", "oz", 16.0),
            (100.0, "C", "F", 212.0),
            (32.0, "F", "C", 0.0),
            (0.0, "K", "F", -459.67),
        ] {
            assert_eq!(convert(value, from, to).unwrap().value, expected, "{from} to {to}");
        }
    }

    #[test]
    fn what_cannot_be_converted_says_why() {
        for (value, from, to, why) in [
            (1.0, "kg", "m", "a mass to a length"),
            (1.0, "miles", "km", "Unknown unit \"miles\""),
            (f64::MAX, "km", "mm", "too large"),
        ] {
            assert!(convert(value, from, to).err().unwrap().contains(why), "{why}");
        }
    }
}
