//! An embedding model that knows a few synonyms. Its one layer changes nothing, so a text's embedding is the
//! mean of its words'.

use serde_json::{Map, Value, json};

const SYNONYMS: [[&str; 2]; 3] = [["push", "publish"], ["status", "health"], ["log", "history"]];
/// These mean nothing.
const MARKS: [&str; 3] = ["[UNK]", "[CLS]", "[SEP]"];
const WIDTH: usize = 8;
const POSITIONS: usize = 32;

/// Each file's path in the model's folder, and its contents.
pub fn files() -> [(&'static str, Vec<u8>); 4] {
    let words = MARKS.iter().chain(SYNONYMS.as_flattened());
    let vocab: Map<_, _> = words.zip(0..).map(|(word, id)| (word.to_string(), json!(id))).collect();
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12,
        "vocab_size": vocab.len(), "type_vocab_size": 2, "max_position_embeddings": POSITIONS,
        "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 1, "num_hidden_layers": 1,
    });
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "lowercase": true},
        "model": {"type": "WordPiece", "vocab": vocab},
    });
    let pooling = json!({"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true});
    [
        ("config.json", config.to_string().into()),
        ("tokenizer.json", tokenizer.to_string().into()),
        ("1_Pooling/config.json", pooling.to_string().into()),
        ("model.safetensors", weights()),
    ]
}

fn weights() -> Vec<u8> {
    let (mut header, mut bytes) = (Map::new(), Vec::new());
    let mut tensor = |name: &str, shape: &[usize], start: &[f32]| {
        let (from, size) = (bytes.len(), shape.iter().product());
        bytes.extend(
            start.iter().chain([0.0].iter().cycle()).take(size).flat_map(|it| it.to_le_bytes()),
        );
        let offsets = [from, bytes.len()];
        header
            .insert(name.into(), json!({"dtype": "F32", "shape": shape, "data_offsets": offsets}));
    };
    let mut words = vec![[0.0; WIDTH]; MARKS.len()];
    for meaning in 0..SYNONYMS.len() {
        words.extend([std::array::from_fn(|at| f32::from(at == meaning)); 2]);
    }
    tensor("embeddings.word_embeddings.weight", &[words.len(), WIDTH], words.as_flattened());
    tensor("embeddings.position_embeddings.weight", &[POSITIONS, WIDTH], &[]);
    tensor("embeddings.token_type_embeddings.weight", &[2, WIDTH], &[]);
    for name in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        tensor(&format!("{name}.LayerNorm.weight"), &[WIDTH], &[1.0; WIDTH]);
        tensor(&format!("{name}.LayerNorm.bias"), &[WIDTH], &[]);
    }
    let attention = ["self.query", "self.key", "self.value", "output.dense"];
    let others = ["intermediate.dense", "output.dense"].map(String::from);
    for name in attention.map(|it| format!("attention.{it}")).into_iter().chain(others) {
        tensor(&format!("encoder.layer.0.{name}.weight"), &[WIDTH, WIDTH], &[]);
        tensor(&format!("encoder.layer.0.{name}.bias"), &[WIDTH], &[]);
    }
    let header = Value::from(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &bytes].concat()
}
