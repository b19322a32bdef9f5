"""The webhook as a server: its certificate, its failure modes, and what it is sent."""

import base64
import json

import pytest

from fleet.admission import admit, ca_bundle, connect, post, serve_webhook
from fleet.serving import args, pod
from harness.wait import until
from harness.workload import env

PATIENT = {"enabled": True, "timeoutSeconds": 10}


@pytest.fixture
def dial(release, kube):
    host = f"traintrace.{release.namespace}.svc"
    return lambda replica: connect(replica, host, ca_bundle(kube))


def review(kube, pod):
    request = {
        "uid": "7d1c",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "operation": "CREATE",
        "namespace": kube.namespace,
        "userInfo": {},
        "object": pod,
    }
    envelope = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return json.dumps(envelope | {"request": request})


def test_every_replica_answers_from_its_caches_and_pods_start_without_any(install, kube, dial):
    release = install(webhook={"enabled": True}, pods={"endpoint": "http://otel:4318"})
    leader = serve_webhook(release, kube)
    until(lambda: leader.leads, "a leader")
    standby = release.replica()

    def asked():
        return [
            e
            for e in standby.pod.requests()
            if e.get("objectRef", {}).get("namespace") == kube.namespace
        ]

    before = asked()
    _, body = post(dial(standby), "/mutate", review(kube, pod(trainjob="absent")))
    assert json.loads(body)["response"]["patch"]
    assert [event for event in asked() if event["verb"] == "get" and event not in before] == []

    leader.freeze()
    assert env(admit(kube, pod())[0], "main") == {}
    leader.kill()
    assert env(admit(kube, pod())[0], "main") == {}


def test_without_an_endpoint_a_vllm_pod_is_left_alone(install, kube):
    serve_webhook(install(webhook=PATIENT), kube)
    admitted, _ = admit(kube, pod(role="inference-server"))
    assert (args(admitted), env(admitted, "main")) == (["model"], {})


def test_the_certificate_rotates_with_no_failed_admission(install, kube, dial):
    release = install(webhook=PATIENT)
    first = serve_webhook(release, kube, "--ca-lifetime=12")
    second = release.replica("--ca-lifetime=12")
    original = ca_bundle(kube).split("-----END")[0]
    served = set()

    def original_is_retired():
        if not env(admit(kube, pod())[0], "main"):
            pytest.fail("a pod was admitted without tracing")
        # The API server keeps its connection, so make new ones too; a bad chain raises.
        for replica in (first, second):
            connection = dial(replica)
            served.add(connection.sock.getpeercert(binary_form=True))
            connection.close()
        return original not in ca_bundle(kube) and len(served) > 2

    until(original_is_retired, "a new certificate, and the first CA to go", timeout=90)


def test_a_wiped_ca_bundle_is_restored(install, kube):
    serve_webhook(install(webhook=PATIENT), kube, "--ca-lifetime=60")
    name = f"traintrace-{kube.namespace}"
    webhooks = kube.get("MutatingWebhookConfiguration", name)["webhooks"]
    del webhooks[0]["clientConfig"]["caBundle"]
    kube.patch("MutatingWebhookConfiguration", name, {"webhooks": webhooks})
    kube.wait(
        "MutatingWebhookConfiguration", name, lambda c: c["webhooks"][0]["clientConfig"]["caBundle"]
    )


def test_odd_requests(install, kube, dial):
    replica = serve_webhook(install(webhook=PATIENT), kube)

    def answer(body):
        status, reply = post(dial(replica), "/mutate", body)
        assert status == 200, reply
        return json.loads(reply)["response"]

    # Fields from a later Kubernetes survive, because the patch only adds.
    future = pod(main={"quantumLimits": {"qubits": 3}})
    future["spec"]["teleport"] = True
    patch = json.loads(base64.b64decode(answer(review(kube, future))["patch"]))
    assert {step["op"] for step in patch} == {"add"}
    assert all("/env" in step["path"] for step in patch), patch

    for nonsense in (None, [], {"spec": {"containers": "main"}}):
        response = answer(review(kube, nonsense))
        assert (response["uid"], response["allowed"]) == ("7d1c", True)
        assert "patch" not in response
        assert response["warnings"]

    for malformed in ("", "{", "[" * 100_000, '{"request": 3}', b"\xff\xfe"):
        response = answer(malformed)
        assert response["allowed"] and response["warnings"] and "patch" not in response

    # Refused on its length alone: the body is never sent.
    assert post(dial(replica), "/mutate", None, **{"Content-Length": str(3 * 2**20 + 1)})[0] == 413
    assert env(admit(kube, pod())[0], "main")
