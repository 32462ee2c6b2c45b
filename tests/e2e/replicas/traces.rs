use testkit::{ALICE, ERAS};

use super::Cluster;
use crate::telemetry::{Collector, trace_id, traceparent};

#[tokio::test]
async fn a_trace_crosses_the_hop_to_the_replica_that_has_the_process() {
    let (collector, mut cluster) = (Collector::start().await, Cluster::of(0).await);
    for name in ["first", "second"] {
        let setup = collector.hears(cluster.setup()).env("OTEL_SERVICE_NAME", name);
        cluster.replicas.push(setup.start().await);
    }
    cluster.assemble().await;
    for (number, era) in ERAS.into_iter().enumerate() {
        let (alice, trace) = (cluster.replicas[0].client(ALICE, era).await, trace_id(number));
        cluster.process(0, &alice).await;
        let call = cluster.at(1, &alice).prepare_call("mcp__own__echo", "{}");
        call.header("traceparent", &traceparent(&trace)).send().await.reply().await.text();
        let (received, _) = collector.connects(&trace, &cluster.own.calls().pop().unwrap()).await;
        assert_eq!(received.resource["service.name"], "first");
    }
}
