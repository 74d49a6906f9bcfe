//! Counters, kernel times and traces.

use ndarray::Array1;
use serde_json::Value;
use tensorlift::{Device, OpMetadata, RunOptions, Stop};

use super::*;

const HOSTILE: &str = "\"}],</script>\\\n\u{0}é";

/// A hundred passes of a loop whose body is one kernel on line 7, and then a sort.
fn profiled(client: &Client) -> Executable {
    let b = ComputationBuilder::new(HOSTILE);
    let start = (b.constant(0), b.parameter("x", Shape::array::<f32>([1000])));
    b.set_metadata(OpMetadata { op_name: Some(HOSTILE.into()), source: Some(("model.py".into(), 7)), op_type: None });
    let (_, x) = b.while_loop(start, |(n, _)| n.lt(100), |(n, x)| (n + 1, x.tanh()));
    let options = CompileOptions { profile: true, ..CompileOptions::default() };
    client.compile(&b.build(x.sort()).unwrap(), &options).unwrap()
}

#[test]
fn each_kernel_is_timed_only_when_that_is_asked_for() {
    let executable = profiled(&Client::new());
    let x = Array1::<f32>::linspace(1., -1., 1000);
    for _ in 0..2 {
        assert!(Vec::<f32>::try_from(executable.execute(&x).unwrap()).unwrap().is_sorted());
    }
    let times = executable.kernel_times();
    let tanh = times.iter().find(|kernel| kernel.sources[0].starts_with("tanh at model.py:7")).unwrap();
    assert!(tanh.name.starts_with("kernel") && tanh.calls == 200 && !tanh.time.is_zero(), "{times:?}");
    assert!(times.iter().any(|kernel| kernel.name == "arg_sort" && kernel.calls == 2), "{times:?}");
    assert_eq!(increment(1000).compile().unwrap().kernel_times(), []);
}

#[test]
fn a_trace_has_stages_queueing_and_kernels_and_keeps_user_text_as_text() {
    let (client, other) = (Client::new(), Client::new());
    client.start_trace();
    other.start_trace();
    let device = Device::new(&client).unwrap();
    device.add(HOSTILE, profiled(&client)).unwrap();
    let run = device.submit(HOSTILE, Array1::<f32>::zeros(1000), &RunOptions::default()).unwrap();
    device.stop(Stop::Drain);

    let events = |client: &Client| {
        let trace: Value = serde_json::from_str(&client.finish_trace()).unwrap();
        trace["traceEvents"].as_array().unwrap().clone()
    };
    let trace = events(&client);
    let find = |name: &str| trace.iter().find(|event| event["name"] == name).unwrap_or_else(|| panic!("no {name}"));
    let span =
        |event: &Value| [event["ts"].as_f64().unwrap(), event["ts"].as_f64().unwrap() + event["dur"].as_f64().unwrap()];
    let stages = ["passes", "plan", "codegen", "link"].map(|stage| span(find(stage)));
    let [start, end] = span(find("compile"));
    assert!([&[start], stages.as_flattened(), &[end]].concat().is_sorted(), "{stages:?}");
    assert!([&[stages[2][0]], &span(find("lower"))[..], &[stages[2][1]]].concat().is_sorted(), "{stages:?}");
    assert_eq!(find("compile")["args"]["computation"], HOSTILE);
    for name in ["queued", "run", "outputs"] {
        assert_eq!(
            find(name)["args"],
            serde_json::json!({"function": HOSTILE, "id": run.id(), "tensors": 1, "bytes": 4000})
        );
    }
    let worker = trace.iter().find(|event| event["name"] == "thread_name" && event["tid"] == find(HOSTILE)["tid"]);
    assert!(worker.unwrap()["args"]["name"].as_str().unwrap().starts_with("tensorlift-device"));
    let source = format!("tanh at model.py:7 ({HOSTILE})");
    assert_eq!(trace.iter().filter(|event| event["args"]["sources"][0] == *source).count(), 100);
    assert_eq!((events(&other).len(), events(&client).len()), (1, 1));
}

#[test]
fn counters_belong_to_one_client_and_can_be_set() {
    let (client, other) = (Client::new(), Client::new());
    client.counters().set("compiles", 10).unwrap();
    compile(&client, &countdown(), Backend::Jit);
    assert_eq!((client.counters().get("compiles"), client.counters().get("no such thing")), (Some(11), None));
    assert!(
        client.counters().get("compile_nanoseconds") > Some(0) && other.counters().iter().all(|(_, value)| value == 0)
    );
    assert_fails(client.counters().set("no such thing", 1), ErrorKind::NotFound, "\"no such thing\"");
}
