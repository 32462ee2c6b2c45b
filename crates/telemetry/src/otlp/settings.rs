//! Which signals are exported. The SDK reads most variables itself, but passes over a value that it
//! does not know, so those are checked here.

use std::time::Duration;

use crate::SettingError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const SAMPLERS: &[&str] = &[
    "always_on",
    "always_off",
    "traceidratio",
    "parentbased_always_on",
    "parentbased_always_off",
    "parentbased_traceidratio",
];

/// For each signal that is on, how long one export may take.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Settings {
    pub traces: Option<Duration>,
    pub metrics: Option<Duration>,
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Variable {
    name: String,
    value: String,
}

impl Settings {
    pub fn read(env: Lookup<'_>) -> Result<Self, SettingError> {
        if env("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(Self::default());
        }
        let settings = Self { traces: signal(env, "TRACES")?, metrics: signal(env, "METRICS")? };
        if settings.traces.is_some() {
            check_sampler(env)?;
        }
        Ok(settings)
    }
}

fn signal(env: Lookup<'_>, signal: &str) -> Result<Option<Duration>, SettingError> {
    let option = |option: &str| {
        Variable::get(env, &format!("OTEL_EXPORTER_OTLP_{signal}_{option}"))
            .or_else(|| Variable::get(env, &format!("OTEL_EXPORTER_OTLP_{option}")))
    };
    let endpoint = option("ENDPOINT");
    let is_on = match Variable::get(env, &format!("OTEL_{signal}_EXPORTER")) {
        Some(exporter) => exporter.among(&["otlp", "none"])? == "otlp",
        None => endpoint.is_some(),
    };
    if !is_on {
        return Ok(None);
    }
    if let Some(protocol) = option("PROTOCOL").filter(|it| it.value != "http/protobuf") {
        return Err(protocol.refuse("http/protobuf, which collectors take on port 4318"));
    }
    if let Some(compression) = option("COMPRESSION") {
        compression.among(&["none"])?;
    }
    let is_http = |url: &str| url.starts_with("http://") || url.starts_with("https://");
    if let Some(endpoint) = endpoint.filter(|it| !is_http(&it.value)) {
        return Err(SettingError::NotHttp(endpoint.name));
    }
    let Some(timeout) = option("TIMEOUT") else { return Ok(Some(DEFAULT_TIMEOUT)) };
    match timeout.value.parse() {
        Ok(millis @ 1..) => Ok(Some(Duration::from_millis(millis))),
        _ => Err(timeout.refuse("a number of milliseconds above 0")),
    }
}

fn check_sampler(env: Lookup<'_>) -> Result<(), SettingError> {
    let Some(sampler) = Variable::get(env, "OTEL_TRACES_SAMPLER") else { return Ok(()) };
    let takes_ratio = sampler.among(SAMPLERS)?.ends_with("ratio");
    let is_ratio = |text: &str| text.parse().is_ok_and(|it: f64| (0.0..=1.0).contains(&it));
    match Variable::get(env, "OTEL_TRACES_SAMPLER_ARG") {
        Some(ratio) if takes_ratio && !is_ratio(&ratio.value) => {
            Err(ratio.refuse("a number from 0 to 1"))
        }
        _ => Ok(()),
    }
}

impl Variable {
    /// One that is empty is not set.
    fn get(env: Lookup<'_>, name: &str) -> Option<Self> {
        let value = env(name).filter(|value| !value.is_empty())?;
        Some(Self { name: name.into(), value })
    }

    fn among(&self, known: &[&str]) -> Result<&str, SettingError> {
        match known.contains(&&*self.value) {
            true => Ok(&self.value),
            false => Err(self.refuse(&known.join(" or "))),
        }
    }

    fn refuse(&self, wanted: &str) -> SettingError {
        let (name, value) = (self.name.clone(), self.value.clone());
        SettingError::Unsupported { name, value, wanted: wanted.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDPOINT: &str = "EXPORTER_OTLP_ENDPOINT=http://collector.test";

    /// From words such as `SDK_DISABLED=true`.
    fn read(words: &[&str]) -> Result<Settings, SettingError> {
        Settings::read(&|name| {
            let start = format!("{}=", name.strip_prefix("OTEL_")?);
            words.iter().find_map(|word| word.strip_prefix(&start)).map(String::from)
        })
    }

    #[test]
    fn a_signal_is_on_once_it_has_an_endpoint_or_an_exporter() {
        let cases: [(&[&str], _); 8] = [
            (&[], (false, false)),
            (&["EXPORTER_OTLP_ENDPOINT=", "EXPORTER_OTLP_PROTOCOL=grpc"], (false, false)),
            (&[ENDPOINT], (true, true)),
            (&[ENDPOINT, "SDK_DISABLED=TRUE"], (false, false)),
            (&[ENDPOINT, "SDK_DISABLED=false", "METRICS_EXPORTER=none"], (true, false)),
            (&["METRICS_EXPORTER=otlp"], (false, true)),
            (&["EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.test/t"], (true, false)),
            (
                &[
                    "TRACES_EXPORTER=otlp",
                    "EXPORTER_OTLP_PROTOCOL=grpc",
                    "EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
                ],
                (true, false),
            ),
        ];
        for (words, expected) in cases {
            let Settings { traces, metrics } = read(words).unwrap();
            assert_eq!((traces.is_some(), metrics.is_some()), expected, "{words:?}");
        }
    }

    #[test]
    fn a_value_that_would_be_passed_over_is_refused_by_name() {
        for word in [
            "EXPORTER_OTLP_PROTOCOL=http/json",
            "EXPORTER_OTLP_METRICS_COMPRESSION=gzip",
            "EXPORTER_OTLP_TRACES_ENDPOINT=collector.test:4318",
            "EXPORTER_OTLP_TIMEOUT=5s",
            "TRACES_EXPORTER=zipkin",
            "TRACES_SAMPLER=ratio",
            "TRACES_SAMPLER_ARG=10",
        ] {
            let error = read(&[word, ENDPOINT, "TRACES_SAMPLER=traceidratio"]).unwrap_err();
            let name = word.split_once('=').unwrap().0;
            assert!(error.to_string().starts_with(&format!("OTEL_{name} ")), "{error}");
        }
    }
}
