use std::cell::Cell;

use crate::{Document, Index, bm25::Bm25, model::tests::tiny};

fn tool(server: &str, name: &str, description: &str) -> Document {
    Document {
        server: server.into(),
        name: name.into(),
        description: description.into(),
        parameters: Vec::new(),
    }
}

fn by_words(index: &Index, query: &str) -> Vec<usize> {
    index.search(query, None, 10, |_| true)
}

fn car_and_rain() -> Index {
    Index::new(vec![tool("", "car", ""), tool("", "rain", "")])
}

#[test]
fn every_part_of_a_definition_is_searched() {
    let parameters = vec![("dueDate".into(), "A deadline".into())];
    let index = Index::new(vec![
        tool("github", "listBranches", "Shows the refs of a repository"),
        Document { parameters, ..tool("tracker", "create_issue", "Files a ticket") },
    ]);
    for (query, found) in
        [("GitHub", 0), ("branch", 0), ("filing tickets", 1), ("due", 1), ("deadlines", 1)]
    {
        assert_eq!(by_words(&index, query), [found], "{query}");
    }
    assert!(by_words(&index, "the weather").is_empty());
}

#[test]
fn a_name_outranks_a_description_and_a_rare_word_a_common_one() {
    let index = Index::new(vec![
        tool("s", "copy", "move"),
        tool("s", "move", "copy"),
        tool("s", "zip", "pack"),
    ]);
    assert_eq!(by_words(&index, "moving"), [1, 0]);
    assert_eq!(by_words(&index, "move zip"), [2, 1, 0]);
}

#[test]
fn the_limit_counts_only_what_is_allowed() {
    let (index, model) = (Index::new(vec![tool("s", "car", ""); 6]), tiny());
    index.embed(&model, || true);
    for model in [None, Some(&model)] {
        assert_eq!(index.search("car", model, 2, |at| at % 2 == 1), [1, 3]);
        assert_eq!(index.search("car", model, usize::MAX, |at| at == 4), [4]);
        assert!(index.search("car", model, 0, |_| true).is_empty());
        assert!(index.search(" ?", model, 5, |_| true).is_empty());
    }
    assert!(by_words(&Index::new(Vec::new()), "car").is_empty());
}

#[test]
fn only_the_start_of_long_text_is_read() {
    let long = format!("early {}late", "é ".repeat(5000));
    let parameters = vec![("p".into(), long.clone()), ("later".into(), String::new())];
    let index =
        Index::new(vec![Document { parameters, ..tool("s", &long, &long) }, tool("s", "late", "")]);
    assert_eq!(by_words(&index, "late later"), [1]);
    assert_eq!(by_words(&index, &long), [0]);
}

#[test]
fn the_model_finds_a_tool_that_shares_no_word() {
    let (index, model) = (car_and_rain(), tiny());
    let search = |query| index.search(query, Some(&model), 1, |_| true);
    assert!(search("automobile").is_empty());
    index.embed(&model, || true);
    assert_eq!([search("automobile"), search("weather")], [[0], [1]]);
}

#[test]
fn the_model_reads_the_server_and_a_name_stands_in_for_no_description() {
    assert_eq!(
        tool("my-git", "listRefs", " Shows refs\n").reading(),
        ["my git list Refs", "Shows refs"]
    );
    assert_eq!(tool("my-git", "listRefs", " ").reading(), ["my git list Refs", "list Refs"]);
}

#[test]
fn words_decide_between_tools_that_mean_the_same() {
    let (index, model) =
        (Index::new(vec![tool("a", "car", ""), tool("b", "automobile", "")]), tiny());
    index.embed(&model, || true);
    assert_eq!(index.search("automobile rain", Some(&model), 2, |_| true), [1, 0]);
}

#[test]
fn other_words_of_a_query_do_not_dilute_a_match() {
    let bm25 = Bm25::new(&[tool("a", "car", ""), tool("a", "rain", "")]);
    let alone = bm25.scores("car");
    assert!(alone[0] > 0.0 && alone[0] < 1.0, "{alone:?}");
    assert_eq!(bm25.scores("kindly fetch grandmother's car tomorrow"), alone);
}

#[test]
fn a_name_or_an_identifier_finds_its_tool_first() {
    let parameters = vec![("carFile".into(), "weather ".repeat(50))];
    let index = Index::new(vec![
        tool("s", "file_car", "car file, car file"),
        Document { parameters, ..tool("s", "rain", "") },
        tool("s", "rain_rain", "rains"),
        tool("s", "Do", ""),
    ]);
    let model = tiny();
    index.embed(&model, || true);
    for model in [None, Some(&model)] {
        for (query, first) in [
            ("car file", 0),
            ("car_file", 1),
            ("`carFile`", 1),
            ("rains", 2),
            (" Rain ", 1),
            ("do", 3),
        ] {
            assert_eq!(index.search(query, model, 1, |_| true), [first], "{query}");
        }
        assert_eq!(index.search("rain", model, 1, |at| at != 1), [2]);
    }
}

#[test]
fn embedding_stops_when_told_and_can_be_resumed() {
    let (index, model, first) = (car_and_rain(), tiny(), Cell::new(true));
    index.embed(&model, || first.replace(false));
    assert!(!index.is_embedded());
    index.embed(&model, || true);
    assert!(index.is_embedded());
}

#[test]
fn another_model_than_the_one_that_embedded_searches_by_words() {
    let index = car_and_rain();
    index.embed(&tiny(), || true);
    assert_eq!(index.search("rain", Some(&tiny()), 5, |_| true), [1]);
}
