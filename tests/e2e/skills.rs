//! The Skills extension: a skill's files stay under one root, and lead back to its server.

use rmcp::model::{
    GetSkillRequestParams, ReadResourceDirectoryRequestParams, SkillResources, validate_skills,
};
use serde_json::{Value, json};
use testkit::{ALICE, Client, ERAS, HANDSHAKE, List, Mock, Reply, Revision, STATELESS};

use crate::resources::{PAIRINGS, before, each, library, read, template};

const SKILLS: &str = "io.modelcontextprotocol/skills";

fn skill(root: &str) -> Value {
    let digest = format!("sha256:{}", "0".repeat(64));
    let file = |path| json!({"uri": format!("{root}/{path}"), "digest": digest, "size": 1});
    json!({
        "uri": format!("{root}/SKILL.md"),
        "frontmatter": {"name": root.rsplit('/').next(), "description": "d"},
        "resources": [file("SKILL.md"), file("refs/guide.md")],
    })
}

fn declaring(settings: &Value) -> Value {
    json!({"tools": {}, "resources": {"listChanged": true}, "extensions": {SKILLS: settings}})
}

fn listing(mock: &Mock, skills: impl IntoIterator<Item = Value>) -> Mock {
    let page = Reply::result(json!({"skills": Vec::from_iter(skills)}));
    mock.on("skills/list", move |_| std::future::ready(page.clone()))
}

/// Lists the skills at `roots`, and has one at any other root that it is asked for.
fn teacher(name: &'static str, era: Revision, roots: &[&str]) -> Mock {
    listing(&library(name, era, &[]), roots.iter().map(|root| skill(root)))
        .capabilities(declaring(&json!({"directoryRead": true})))
        .on("skills/get", |call| async move {
            let root = call.params()["uri"].as_str().unwrap().strip_suffix("/SKILL.md");
            let found = |root| Reply::result(json!({"skill": skill(root)}));
            root.map_or(Reply::error(-32602, "no such skill"), found)
        })
        .on("resources/directory/read", move |call| async move {
            let child = format!("{}/child", call.params()["uri"].as_str().unwrap());
            Reply::result(json!({"resources": [{"uri": child, "name": name}]}))
        })
}

async fn listed(client: &Client) -> Value {
    client.request("skills/list", "{}").await.result()["skills"].clone()
}

async fn get(client: &Client, root: &str) -> Value {
    let reply = client.request("skills/get", json!({"uri": format!("{root}/SKILL.md")})).await;
    reply.result()["skill"].clone()
}

#[tokio::test]
async fn rmcp_accepts_the_skills_of_two_servers_that_clash() {
    for (era, server) in PAIRINGS {
        let b = teacher("b", server, &["skill://pdf", "skill://git"]);
        let gateway = before(&teacher("a", server, &["skill://pdf"]), &b).await;
        let rmcp = crate::rmcp_client::connect(&gateway, era).await;
        let client = gateway.client(ALICE, era).await;
        let skills = rmcp.list_all_skills().await.unwrap();
        validate_skills(&skills).unwrap();
        let expected = [
            ("skill://pdf", "a skill://pdf"),
            ("skill://mcp--b/pdf", "b skill://pdf"),
            ("skill://git", "b skill://git"),
        ];
        assert_eq!(skills.len(), expected.len());
        for (skill, (root, origin)) in skills.iter().zip(expected) {
            let got = rmcp.get_skill(GetSkillRequestParams::new(&skill.uri)).await.unwrap();
            assert_eq!(&got.skill, skill);
            assert!(era != STATELESS || got.ttl_ms.is_some());
            let SkillResources::Files(files) = &skill.resources else { panic!("{skill:?}") };
            for file in files {
                assert_eq!(read(&client, &file.uri).await, file.uri.replace(root, origin));
            }
            let folder = ReadResourceDirectoryRequestParams::new(root);
            let child = &rmcp.read_resource_directory(folder).await.unwrap().resources[0];
            assert_eq!((&child.uri, &*child.name), (&format!("{root}/child"), &origin[..1]));
        }
    }
}

#[tokio::test]
async fn a_clash_anywhere_in_a_skills_folder_moves_all_of_it() {
    let a = teacher("a", HANDSHAKE, &["skill://outer"]);
    a.add(List::Resources, json!({"uri": "skill://file/refs/guide.md", "name": "n"}));
    a.add(List::Templates, template("skill://templated/refs/{name}"));
    let paths = ["file", "file/nested", "templated", "outer/inner"];
    let b = teacher("b", HANDSHAKE, &[]);
    listing(&b, paths.map(|path| skill(&format!("skill://{path}"))));
    b.add(List::Resources, json!({"uri": "skill://file/SKILL.md", "name": "n"}));
    let gateway = before(&a, &b).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let marked = paths.map(|path| skill(&format!("skill://mcp--b/{path}")));
    assert_eq!(listed(&client).await.as_array().unwrap()[1..], marked);
    assert_eq!(client.list(List::Resources).await[1]["uri"], marked[0]["uri"]);
}

#[tokio::test]
async fn a_later_server_cannot_put_a_file_into_a_skill() {
    let b = library("b", HANDSHAKE, &["skill://pdf/refs/guide.md"]);
    b.add(List::Templates, template("skill://pdf/{path}"));
    let gateway = before(&teacher("a", HANDSHAKE, &["skill://pdf"]), &b).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(read(&client, "skill://pdf/refs/guide.md").await, "a skill://pdf/refs/guide.md");
    assert_eq!(client.list(List::Resources).await[0]["uri"], "skill://mcp--b/pdf/refs/guide.md");
    assert_eq!(client.list(List::Templates).await[0]["uriTemplate"], "skill://mcp--b/pdf/{path}");
}

#[tokio::test]
async fn an_unlisted_skill_is_found_through_instructions_or_a_link() {
    let b = teacher("b", STATELESS, &[]).instructions("Start with `skill://told/SKILL.md`.");
    let a = teacher("a", HANDSHAKE, &["skill://pdf"]);
    a.add(List::Resources, json!({"uri": "skill://torn/refs/guide.md", "name": "n"}));
    let gateway = before(&a, &b).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let links = ["linked", "torn"].map(
        |name| json!({"type": "resource_link", "uri": format!("skill://{name}/SKILL.md"), "name": name}),
    );
    client.call("mcp__b__give", json!({"content": links})).await.result();
    for root in ["skill://told", "skill://linked"] {
        assert_eq!(read(&client, &format!("{root}/x")).await, format!("b {root}/x"));
        assert_eq!(get(&client, root).await, skill(root));
    }
    assert_eq!(get(&client, "skill://torn").await, skill("skill://mcp--b/torn"));
    let unknown = client.request("skills/get", json!({"uri": "skill://who/SKILL.md"})).await;
    assert_eq!(unknown.error_code(), -32602);
    assert!(a.requests("skills/get").is_empty());
}

#[tokio::test]
async fn a_malformed_skill_is_withheld_and_the_list_follows_changes() {
    let mut stray = skill("skill://stray");
    stray["resources"][1]["uri"] = "skill://pdf/refs/guide.md".into();
    let nameless = json!({"uri": "skill://nameless/SKILL.md", "resources": "dynamic"});
    let b = listing(&teacher("b", STATELESS, &[]), [stray, nameless, skill("skill://git")]);
    let gateway = before(&Mock::http(HANDSHAKE), &b).await;
    let client = gateway.client(ALICE, STATELESS).await;
    assert_eq!(each(&listed(&client).await, "uri"), ["skill://git/SKILL.md"]);
    gateway.logs(&["withheld", "skill://stray"]).await;

    let mut changes = client.changes().await;
    b.listened_to().await;
    listing(&b, [skill("skill://new")]).announce(List::Resources);
    changes.expect("notifications/resources/list_changed").await;
    assert_eq!(listed(&client).await, json!([skill("skill://new")]));
}

#[tokio::test]
async fn directories_are_advertised_only_if_every_server_with_skills_reads_them() {
    let b = teacher("b", HANDSHAKE, &["skill://git"]).capabilities(declaring(&json!({})));
    let gateway = before(&teacher("a", STATELESS, &[]), &b).await;
    for era in ERAS {
        let client = gateway.client(ALICE, era).await;
        assert_eq!(client.greeting["capabilities"]["extensions"], json!({SKILLS: {}}));
        let reply = client.request("resources/directory/read", json!({"uri": "skill://git"})).await;
        assert_eq!(reply.error_code(), -32602);
    }
    assert!(b.requests("resources/directory/read").is_empty());
}
