use std::{fs, sync::Arc};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::{CACHED_DEFINITIONS, CONFIG, Model, POOLING, TOKENIZER, UNRELATED, WEIGHTS, math::dot};

const VOCABULARY: [&str; 12] = [
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "car",
    "automobile",
    "rain",
    "weather",
    "cafe",
    "##s",
    ":",
    "天",
    "file",
];
const WIDTH: usize = 8;

/// A model of one layer with arbitrary weights, in which `automobile` is `car`, and `weather` is `rain`.
pub(crate) fn tiny_folder() -> TempDir {
    let folder = TempDir::new().expect("a folder");
    fs::create_dir(folder.path().join("1_Pooling")).expect("a folder");
    let write = |file, bytes: Vec<u8>| fs::write(folder.path().join(file), bytes).expect("a file");
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "vocab_size": VOCABULARY.len(), "type_vocab_size": 2,
        "max_position_embeddings": 16, "hidden_size": WIDTH, "intermediate_size": 20,
        "num_attention_heads": 2, "num_hidden_layers": 1, "layer_norm_eps": 1e-12,
    });
    let vocab: Map<_, _> =
        VOCABULARY.iter().zip(0..).map(|(&word, id)| (word.into(), json!(id))).collect();
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "lowercase": true},
        "model": {"type": "WordPiece", "vocab": vocab},
    });
    let pooling = json!({"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true});
    for (file, value) in [(CONFIG, config), (TOKENIZER, tokenizer), (POOLING, pooling)] {
        write(file, value.to_string().into());
    }
    write(WEIGHTS, tiny_weights());
    folder
}

fn tiny_weights() -> Vec<u8> {
    let (mut header, mut numbers) = (Map::new(), Vec::<f32>::new());
    let mut tensor = |name: String, shape: &[usize], centre: f32, spread: f32| {
        let (from, to) = (numbers.len(), numbers.len() + shape.iter().product::<usize>());
        numbers.extend((from..to).map(|n| centre + spread * ((n * n % 101) as f32 / 50.0 - 1.0)));
        header.insert(
            name,
            json!({"dtype": "F32", "shape": shape, "data_offsets": [from * 4, to * 4]}),
        );
    };
    for (name, rows, spread) in
        [("word", VOCABULARY.len(), 1.0), ("position", 16, 0.1), ("token_type", 2, 0.1)]
    {
        tensor(format!("embeddings.{name}_embeddings.weight"), &[rows, WIDTH], 0.0, spread);
    }
    for name in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        tensor(format!("{name}.LayerNorm.weight"), &[WIDTH], 1.0, 0.1);
        tensor(format!("{name}.LayerNorm.bias"), &[WIDTH], 0.0, 0.1);
    }
    let square = ["self.query", "self.key", "self.value", "output.dense"]
        .map(|it| (format!("attention.{it}"), WIDTH, WIDTH));
    let oblong = [("intermediate.dense".into(), 20, WIDTH), ("output.dense".into(), WIDTH, 20)];
    for (name, to, from) in square.into_iter().chain(oblong) {
        tensor(format!("encoder.layer.0.{name}.weight"), &[to, from], 0.0, 0.3);
        tensor(format!("encoder.layer.0.{name}.bias"), &[to], 0.0, 0.1);
    }
    for word in [3, 5] {
        numbers.copy_within(word * WIDTH..(word + 1) * WIDTH, (word + 1) * WIDTH);
    }
    let header = Value::from(header).to_string();
    let numbers = numbers.into_iter().flat_map(f32::to_le_bytes);
    (header.len() as u64).to_le_bytes().into_iter().chain(header.bytes()).chain(numbers).collect()
}

pub(crate) fn tiny() -> Model {
    Model::load(tiny_folder().path()).expect("a model")
}

fn refusal(file: &str, damage: impl Fn(Vec<u8>) -> Vec<u8>) -> String {
    let folder = tiny_folder();
    let path = folder.path().join(file);
    fs::write(&path, damage(fs::read(&path).expect("a file"))).expect("a file");
    Model::load(folder.path()).err().expect("a refusal").to_string()
}

#[test]
fn text_is_folded_split_and_cut_into_pieces() {
    let tokenizer = tiny().tokenizer;
    assert_eq!(tokenizer.encode("CAFÉS:天c\u{200b}ar\ncarx", 16), [1, 7, 8, 9, 10, 3, 0, 2]);
    assert_eq!(tokenizer.encode("[SEP]", 16), [1, 0, 0, 0, 2]);
    assert_eq!(tokenizer.encode("cars cars", 5), [1, 3, 8, 3, 2]);
}

#[test]
fn an_embedding_matches_the_same_model_worked_out_with_numpy() {
    let expected = [0.34709, 0.28564, -0.57199, 0.11336, 0.08512, -0.37009, 0.48596, -0.27848];
    let found = tiny().embed_query("cars: rain file");
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
}

#[test]
fn text_longer_than_the_model_reads_is_cut() {
    let model = tiny();
    let long = model.embed_query(&"car ".repeat(100));
    assert_eq!(long, model.embed_query(&"car ".repeat(14)));
    assert!((dot(&long, &long) - 1.0).abs() < 1e-5);
}

#[test]
fn nearness_runs_from_0_for_unrelated_texts_to_1() {
    let model = tiny();
    assert!(model.floor > 0.5, "this model puts all texts close together");
    let all = UNRELATED.map(|text| model.embed_query(text));
    let sum: f32 = all.iter().flat_map(|a| all.iter().map(|b| model.nearness(a, b))).sum();
    // Only each text with itself adds anything.
    assert!((sum - all.len() as f32).abs() < 0.01, "{sum}");
}

#[test]
fn a_name_counts_as_much_as_a_long_description() {
    let model = tiny();
    let reading = ["car".to_owned(), "rain ".repeat(12)];
    let tool = model.embed_definition(&reading);
    let [name, description] = reading.map(|text| dot(&tool, &model.embed_query(&text)));
    assert!((name - description).abs() < 1e-5 && name < 0.99, "{name} {description}");
}

#[test]
fn a_full_cache_keeps_what_is_in_use() {
    let (model, reading) = (tiny(), |text: &str| [text.into(), String::new()]);
    let held = model.embed_definition(&reading("car"));
    let unheld = (1..CACHED_DEFINITIONS).map(|n| (reading(&n.to_string()), [].into()));
    model.cache.lock().extend(unheld);
    model.embed_definition(&reading("rain"));
    assert_eq!(model.cache.lock().len(), 2);
    assert!(Arc::ptr_eq(&held, &model.embed_definition(&reading("car"))));
}

#[test]
fn an_unsupported_model_is_refused_with_the_cause() {
    for (file, from, to, cause) in [
        (CONFIG, "\"bert\"", "\"mpnet\"", "config.json: only the model_type \"bert\""),
        (CONFIG, "heads\":2", "heads\":0", "not a multiple of num_attention_heads"),
        (
            CONFIG,
            "layers\":1",
            "layers\":99999999999",
            "layer.1.attention.self.query.weight: it is missing",
        ),
        (
            CONFIG,
            "size\":20",
            "size\":24",
            "its shape is [20, 8], and the config calls for [24, 8]",
        ),
        (TOKENIZER, "WordPiece", "Unigram", "tokenizer.json: unknown variant `Unigram`"),
        (TOKENIZER, "[CLS]", "<s>", "lacks [CLS]"),
        (TOKENIZER, ":11", ":12", "larger than the model's vocab_size"),
        (POOLING, "true", "false", "either the mean or the first token"),
        (WEIGHTS, "F32", "F16", "only \"F32\" is supported"),
    ] {
        let said = refusal(file, |mut bytes| {
            let at = bytes.windows(from.len()).position(|it| it == from.as_bytes()).expect(from);
            bytes.splice(at..at + from.len(), to.bytes());
            bytes
        });
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_damaged_file_is_refused_by_name() {
    for file in Model::FILES {
        for kept in [0, 20, 90] {
            let said = refusal(file, |bytes| bytes[..bytes.len() * kept / 100].into());
            assert!(said.contains(file), "{said}");
        }
    }
    let said = refusal(WEIGHTS, |_| b"version https://git-lfs.github.com/spec/v1".into());
    assert!(said.contains("not a safetensors file"), "{said}");
    let said =
        refusal(WEIGHTS, |bytes| [&bytes[..bytes.len() - 4], &f32::NAN.to_le_bytes()].concat());
    assert!(said.contains("not a finite number"), "{said}");
}
