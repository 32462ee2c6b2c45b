//! BERT's forward pass, from tokens to a vector for each.

use serde::Deserialize;

use super::{
    ModelError,
    math::{Matrix, add, dot, gelu, softmax},
    weights::Weights,
};

/// What is missing gets a value that [`Config::fault`] refuses, so that another kind of model is named as such.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    pub(super) vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
}

impl Config {
    pub(super) fn fault(&self) -> Option<&'static str> {
        let sizes = [
            self.type_vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
        ];
        if self.model_type != "bert" {
            Some("only the model_type \"bert\" is supported")
        } else if self.hidden_act != "gelu" {
            Some("only the hidden_act \"gelu\" is supported")
        } else if self.position_embedding_type.as_ref().is_some_and(|kind| kind != "absolute") {
            Some("only the position_embedding_type \"absolute\" is supported")
        } else if sizes.contains(&0)
            || self.max_position_embeddings < 3
            || self.layer_norm_eps <= 0.0
        {
            Some("a size or layer_norm_eps is missing or too small")
        } else if !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            Some("hidden_size is not a multiple of num_attention_heads")
        } else {
            None
        }
    }
}

pub(super) struct Bert {
    width: usize,
    heads: usize,
    words: Vec<f32>,
    positions: Vec<f32>,
    token_types: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Linear,
    attention_norm: Norm,
    expand: Linear,
    contract: Linear,
    output_norm: Norm,
}

impl Bert {
    pub(super) fn load(config: &Config, weights: &Weights) -> Result<Self, ModelError> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let table = |name, rows| {
            weights.tensor(&format!("embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let layer = |number| {
            let path = |name| format!("encoder.layer.{number}.{name}");
            let linear = |name, from, to| Linear::load(weights, &path(name), from, to);
            Ok(Layer {
                query: linear("attention.self.query", width, width)?,
                key: linear("attention.self.key", width, width)?,
                value: linear("attention.self.value", width, width)?,
                merge: linear("attention.output.dense", width, width)?,
                attention_norm: Norm::load(weights, &path("attention.output"), config)?,
                expand: linear("intermediate.dense", width, inner)?,
                contract: linear("output.dense", inner, width)?,
                output_norm: Norm::load(weights, &path("output"), config)?,
            })
        };
        Ok(Self {
            width,
            heads: config.num_attention_heads,
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            token_types: table("token_type", config.type_vocab_size)?,
            norm: Norm::load(weights, "embeddings", config)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// The most tokens that it can read.
    pub(super) fn positions(&self) -> usize {
        self.positions.len() / self.width
    }

    pub(super) fn encode(&self, tokens: &[usize]) -> Vec<f32> {
        let mut states = self.token_types[..self.width].repeat(tokens.len());
        for (state, token) in states.chunks_exact_mut(self.width).zip(tokens) {
            add(state, &self.words[token * self.width..]);
        }
        self.norm.add_and_apply(&mut states, &self.positions);
        for layer in &self.layers {
            let attended = layer.merge.apply(&self.attend(layer, &states));
            layer.attention_norm.add_and_apply(&mut states, &attended);
            let mut expanded = layer.expand.apply(&states);
            expanded.iter_mut().for_each(|value| *value = gelu(*value));
            layer.output_norm.add_and_apply(&mut states, &layer.contract.apply(&expanded));
        }
        states
    }

    fn attend(&self, layer: &Layer, states: &[f32]) -> Vec<f32> {
        let (width, span, tokens) =
            (self.width, self.width / self.heads, states.len() / self.width);
        let [queries, keys, values] =
            [&layer.query, &layer.key, &layer.value].map(|it| it.apply(states));
        let scale = (span as f32).sqrt().recip();
        let mut attended = vec![0.0; states.len()];
        for left in (0..width).step_by(span) {
            let queries: Vec<_> =
                queries.chunks_exact(width).map(|row| &row[left..][..span]).collect();
            let keys =
                Matrix::from_fn(span, tokens, |at, token| keys[token * width + left + at] * scale);
            let values =
                Matrix::from_fn(tokens, span, |token, at| values[token * width + left + at]);
            let mut attention = keys.apply(&queries.concat());
            attention.chunks_exact_mut(tokens).for_each(softmax);
            let mixed = values.apply(&attention);
            for (row, mixed) in attended.chunks_exact_mut(width).zip(mixed.chunks_exact(span)) {
                row[left..][..span].copy_from_slice(mixed);
            }
        }
        attended
    }
}

struct Linear {
    matrix: Matrix,
    bias: Vec<f32>,
}

impl Linear {
    fn load(weights: &Weights, name: &str, from: usize, to: usize) -> Result<Self, ModelError> {
        let transposed = weights.tensor(&format!("{name}.weight"), &[to, from])?;
        Ok(Self {
            matrix: Matrix::from_fn(from, to, |row, column| transposed[column * from + row]),
            bias: weights.tensor(&format!("{name}.bias"), &[to])?,
        })
    }

    fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let mut product = self.matrix.apply(rows);
        product.chunks_exact_mut(self.bias.len()).for_each(|row| add(row, &self.bias));
        product
    }
}

struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn load(weights: &Weights, name: &str, config: &Config) -> Result<Self, ModelError> {
        let tensor =
            |part| weights.tensor(&format!("{name}.LayerNorm.{part}"), &[config.hidden_size]);
        Ok(Self { gain: tensor("weight")?, bias: tensor("bias")?, epsilon: config.layer_norm_eps })
    }

    fn add_and_apply(&self, rows: &mut [f32], residue: &[f32]) {
        add(rows, residue);
        let width = self.gain.len() as f32;
        for row in rows.chunks_exact_mut(self.gain.len()) {
            let mean = row.iter().sum::<f32>() / width;
            row.iter_mut().for_each(|value| *value -= mean);
            let scale = (dot(row, row) / width + self.epsilon).sqrt().recip();
            row.iter_mut().zip(&self.gain).for_each(|(value, gain)| *value *= scale * gain);
            add(row, &self.bias);
        }
    }
}
