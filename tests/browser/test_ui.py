"""`kubectl traintrace ui`, as someone uses it in a browser."""

import json
from urllib.parse import urlencode

import requests
from playwright.sync_api import expect

from harness.browser import MARKUP
from harness.fine_tuning import submit_watched
from harness.kubelet import stamp
from harness.local_jaeger import local_jaeger
from harness.proxy import WatchFate
from harness.reporter import death, last_words
from harness.trainjobs import delivered, ended, reach, submit
from harness.wait import until
from harness.workload import IMAGE, record, resource, trainjob

QUEUE = "kueue.x-k8s.io/queue-name"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "train.py", line 42\nValueError: bad label 7'
)


def names(page):
    return page.locator("#jobs tbody th")


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError("the keyboard does not reach it")


def finished(kube, name, state="Complete"):
    """A job that ended long ago, with no operator."""
    kube.create(trainjob(name))
    said = {"type": state, "status": "True", "reason": "Done", "message": "Done"}
    status = {"conditions": [said | {"lastTransitionTime": stamp(1e9)}]}
    kube.patch("TrainJob", name, {"status": status}, "status")


def test_a_failing_job_is_found_and_its_cause_read_with_the_keyboard_alone(
    kube, new_namespace, kubelet, train, start_ui, page, explained, assert_usable
):
    crashed = train("crashed")
    said = last_words(death(11, 16), traceback=TRACEBACK)
    kubelet.finish(crashed.pods[1], 1, said=said)
    ended(kube, "Failed", "crashed")
    train("busy", nodes=1)
    other = new_namespace()
    submit(other, trainjob("queued", labels={QUEUE: "gpus"}, suspend=True))
    reach(other, "Suspended", "queued")

    ui = start_ui(TRAINTRACE_TRACE_URL_TEMPLATE="http://127.0.0.1:9/trace/{traceId}")
    page.goto(ui.link())
    assert page.url == f"{ui.origin}/"
    expect(names(page)).to_have_count(3)
    expect(names(page).first).to_have_text("crashed")
    expect(page.get_by_role("link", name="1 needs a person")).to_be_visible()
    assert_usable()

    page.get_by_label("Namespace").select_option(other.namespace)
    expect(names(page)).to_have_text(["queued"])
    page.get_by_label("State").select_option("Running")
    expect(page.get_by_text("No job matches")).to_be_visible()
    page.go_back()
    expect(names(page)).to_have_text(["queued"])
    expect(page.get_by_label("State")).to_have_value("")
    page.go_back()
    expect(names(page)).to_have_count(3)
    page.get_by_role("link", name="Job", exact=True).click()
    expect(names(page)).to_have_text(["busy", "crashed", "queued"])
    page.get_by_label("Queue").select_option("gpus")
    expect(page).to_have_url(f"{ui.origin}/?queue=gpus&sort=name")
    page.reload()
    expect(names(page)).to_have_text(["queued"])

    page.goto(ui.origin)
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("bad label")
    expect(names(page)).to_have_text(["crashed"])
    tab_to(page, page.get_by_role("link", name="crashed"))
    page.keyboard.press("Enter")
    told = explained("crashed")
    assert "rank 11 raised ValueError: bad label 7, at train.py:42" in told["verdict"]
    expect(page.locator(".headline")).to_have_text(told["verdict"])
    expect(page.locator("#lines pre")).to_have_text(TRACEBACK)
    expect(page.locator("#ranks .grid .named")).to_have_text(["Rank 11: named by a finding"])
    link = page.get_by_role("link", name="Open trace")
    expect(link).to_have_attribute("href", f"http://127.0.0.1:9/trace/{told['traceId']}")
    assert_usable()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("bad label")
    expect(names(page)).to_have_text(["crashed"])


def test_a_filter_works_as_soon_as_it_shows_however_late_the_script_comes(kube, start_ui, page):
    finished(kube, "done")
    ui = start_ui()
    page.route("**/live.js", lambda route: page.wait_for_timeout(2000) or route.continue_())
    page.goto(ui.link(), wait_until="commit")
    page.get_by_label("State").select_option("Running")
    expect(page).to_have_url(f"{ui.origin}/?state=Running")
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_a_hang_appears_with_no_reload_and_no_list_and_a_deleted_job_stays_readable(
    kube, train, start_ui, proxy, page, assert_usable
):
    ranks = train("llama", nodes=9, per_pod=2)
    ui = start_ui(f"-n={kube.namespace}", kubeconfig=proxy.kubeconfig)
    page.goto(ui.link(f"/jobs/{kube.namespace}/llama"))
    expect(page.locator(".headline")).to_contain_text("Running for")
    expect(page.locator("#figures")).to_contain_text("of 5000")
    page.get_by_text("1 other node").click()
    page.evaluate("window.isSameDocument = true")
    seen = len(proxy.requests)

    proxy.end_watches(WatchFate.DROPPED)
    ranks.hang(5, seconds_ago=10)
    expect(page.locator(".headline")).to_contain_text("rank 5 is in load_batch, at data.py:88")
    expect(page.locator("#ranks .grid .named")).to_have_text(["Rank 5: named by a finding"])
    expect(page.locator("#ranks .grid .paused")).to_have_count(17)
    expect(page.locator("#stacks h3")).to_contain_text(["Rank 5", "Ranks 0-4,6-17 (17): waits in"])
    assert page.evaluate("window.isSameDocument")
    expect(page.locator("details")).to_have_attribute("open", "")
    expect(page.locator("summary")).to_be_focused()
    later = [it for it in proxy.requests[seen:] if "limit=" in it.url]
    assert later == [] and not any(it.is_write for it in proxy.requests)
    proxy.end_watches(WatchFate.EXPIRED)
    until(lambda: any("limit=" in it.url for it in proxy.requests[seen:]), "a list")
    assert "cannot be" not in page.get_by_role("status").inner_text()
    assert_usable()

    kube.delete("TrainJob", "llama")
    expect(page.get_by_role("status")).to_contain_text("This job has been deleted")
    expect(page.get_by_role("heading", level=1)).to_contain_text("llama")


def test_the_page_says_when_the_cluster_or_the_plugin_is_lost_and_comes_back(
    bed, kube, start_ui, page
):
    finished(kube, "before")
    ui = start_ui(f"-n={kube.namespace}")
    page.goto(ui.link(f"/jobs/{kube.namespace}/before"))
    expect(page.locator("#job .badge")).to_have_text("Complete")
    listed = page.context.new_page()
    listed.goto(ui.origin)
    expect(names(listed)).to_have_text(["before"])

    bed.stop_api_server()
    try:
        late = page.context.new_page()
        late.goto(start_ui(f"-n={kube.namespace}").link())
        for it in (page, listed, late):
            expect(it.get_by_role("status")).to_contain_text("The cluster cannot be reached")
        expect(page.locator("#job .badge")).to_have_text("Complete")
        expect(names(listed)).to_have_text(["before"])
        expect(late.get_by_text("There is no TrainJob")).to_have_count(0)
    finally:
        bed.start_api_server()
        bed.restart_with_controllers()

    finished(kube, "after", "Failed")
    for it in (listed, late):
        expect(names(it)).to_have_text(["after", "before"])
    for it in (page, listed, late):
        expect(it.get_by_role("status")).to_be_empty()
    with page.expect_download():
        page.get_by_role("link", name="Save as one file").click()
    ui.daemon.kill()
    expect(page.get_by_role("alert")).to_contain_text("no longer live", use_inner_text=True)


def test_an_update_keeps_a_selection_until_it_is_let_go_and_others_text_stays_text(
    kube, start_ui, page
):
    def store(state, message):
        said = {"state": state, "since": stamp(), "reason": "Odd", "message": message}
        kube.patch("TrainJob", "train", {"status": {"traintrace": said}}, "status")

    kube.create(trainjob())
    store("Blocked", "first")
    ui, listed = start_ui(f"-n={kube.namespace}"), page.context.new_page()
    listed.goto(ui.link())
    page.goto(ui.link(f"/jobs/{kube.namespace}/train"))
    page.locator(".headline").select_text()

    store("Failed", MARKUP)
    expect(page.locator("#job .badge")).to_have_text("Failed")
    assert page.evaluate("getSelection().toString()").strip().endswith("first.")
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator(".headline")).to_contain_text(MARKUP)
    expect(listed.locator(".why")).to_contain_text(MARKUP)
    page.goto(f"{ui.origin}/compare?{urlencode({'a': MARKUP, 'b': 'train'})}")
    expect(page.get_by_label("The run to compare with")).to_have_value(MARKUP)
    for it in (page, listed):
        expect(it.locator("main :is(img, script)")).to_have_count(0)


def test_a_missing_right_an_empty_list_and_an_unknown_job_are_each_said(
    bed, kube, start_ui, page, assert_usable
):
    reader = {"kind": "ServiceAccount", "name": "reader"}
    kube.create(resource(**reader))

    def allow(name, groups, resources):
        rules = [{"apiGroups": groups, "resources": resources, "verbs": ["list", "watch"]}]
        role = {"kind": "Role", "name": name}
        kube.create(resource(**role, rules=rules))
        kube.create(resource("RoleBinding", name, subjects=[reader], roleRef=role))

    token = bed.service_account_token(kube.namespace, "reader")
    ui = start_ui(kubeconfig=bed.write_kubeconfig("reader", token, namespace=kube.namespace))
    page.goto(ui.link())
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Jobs in {kube.namespace}")
    expect(page.get_by_role("status")).to_contain_text("the right to list and watch trainjobs")
    assert_usable()

    allow("trainjobs", ["trainer.kubeflow.org"], ["trainjobs"])
    expect(page.get_by_text(f"There is no TrainJob in namespace {kube.namespace}")).to_be_visible()
    finished(kube, "old")
    page.get_by_role("link", name="old").click()
    expect(page.get_by_role("status")).to_contain_text("the right to list and watch jobs")
    expect(page.locator("#verdict")).to_have_count(0)
    allow("pods", ["", "batch"], ["jobs", "pods"])
    expect(page.locator(".headline")).to_contain_text("Complete")
    expect(page.get_by_role("status")).to_contain_text("You may not watch events")

    page.goto(f"{ui.origin}/jobs/{kube.namespace}/new")
    expect(page.get_by_text("There is no TrainJob new")).to_be_visible()
    finished(kube, "new")
    expect(page.locator(".headline")).to_contain_text("Complete")


def test_only_the_browser_that_had_the_link_reads_the_page(kube, start_ui, page):
    finished(kube, "private")
    ui, other = start_ui(f"-n={kube.namespace}"), start_ui(f"-n={kube.namespace}")
    user = requests.Session()
    user.trust_env = False
    assert user.get(ui.origin).status_code == 403
    assert user.get(f"{ui.origin}/?token={other.token}").status_code == 403
    until(lambda: "private" in user.get(ui.link()).text, "the list")
    refused = user.get(ui.link(), headers={"Host": "rebound.example"})
    assert refused.status_code == 403 and "only at 127.0.0.1" in refused.text
    assert user.post(ui.origin).status_code == 405
    for path, status in [("/jobs/a/b,c", 404), ("/nothing", 404), ("/?page=x", 400)]:
        assert user.get(ui.origin + path).status_code == status

    # Another site may link to it, and no more. Another port of this host is another site.
    page.goto(ui.link())
    site = page.context.new_page()
    site.goto(other.link())
    with site.expect_response(f"{ui.origin}/") as navigation:
        site.evaluate("url => { location = url }", ui.origin)
    assert navigation.value.status == 200
    asked = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"}
    refused = user.get(ui.origin, headers=asked)
    assert refused.status_code == 403 and "Another site" in refused.text
    assert "frame-ancestors 'none'" in user.get(ui.origin).headers["Content-Security-Policy"]


def test_two_runs_are_compared_from_a_jobs_page_and_that_page_can_be_saved(
    kube, kubelet, train, start_ui, page, plugin, assert_usable, tmp_path
):
    image = {"trainer": {"image": "registry.invalid/trainer:2"}}
    runs = {"fast": train("fast", 1, 2), "slow": train("slow", 1, 2, data=0.25, **image)}
    for name, ranks in runs.items():
        kube.wait("TrainJob", name, lambda job: record(job)["training"]["progress"]["step"] > 20)
        kubelet.finish(ranks.pods[0])
        ended(kube, "Complete", name)
    told = json.loads(plugin("compare", "fast", "slow", "-ojson").stdout)

    page.goto(start_ui().link(f"/jobs/{kube.namespace}/slow"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as one file").click()
    assert download.value.suggested_filename == "slow.html"
    saved = download.value.path().read_text()
    assert page.locator(".headline").inner_text() in saved and "<script" not in saved

    page.get_by_role("main").get_by_role("link", name="Compare").click()
    page.get_by_label("The run to compare with").fill(f"{kube.namespace}/gone")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("There is no TrainJob gone")
    page.get_by_label("The run to compare with").fill(f"{kube.namespace}/fast")
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_have_text(told["verdict"])
    expect(page.locator("#parts li", has_text="data")).to_contain_text("→ 25 ms a step")
    images = page.locator("#differences tr", has_text="image").locator("td")
    expect(images).to_have_text([IMAGE, "registry.invalid/trainer:2"])
    assert_usable()
    page.reload()
    page.locator("#totals").get_by_role("link", name="fast").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("fast")

    (file := tmp_path / "both.html").write_text(plugin("compare", "fast", "slow", "-ohtml").stdout)
    page.goto(file.as_uri())
    expect(page.locator(".headline")).to_have_text(told["verdict"])


def test_a_deleted_job_is_read_from_its_trace(
    kube, kubelet, start_operator, start_ui, page, assert_usable, tmp_path
):
    with local_jaeger(tmp_path) as jaeger:
        start_operator(env=jaeger.env)
        submit_watched(kube, "gone", 2)
        kubelet.finish(kubelet.run("gone", 2)[1], 1, said=last_words(death()))
        trace = delivered(kube, "gone")["status"]["traceId"]
        ui = start_ui(TRAINTRACE_TRACE_URL_TEMPLATE=jaeger.link("{traceId}"))
        page.goto(ui.link(f"/jobs/{kube.namespace}/gone"))
        verdict = page.locator(".headline").inner_text()
        assert "rank 1 raised ValueError" in verdict
        jaeger.wait(trace, lambda it: it.has("trainjob"))

        kube.delete("TrainJob", "gone")
        page.get_by_role("link", name="Read it from its trace").click()
        expect(page.locator("#job")).to_contain_text("from its trace")
        expect(page.locator(".headline")).to_have_text(verdict)
        expect(page.locator(".lane-name")).to_have_text(["Attempts", "Findings", "gpu-0", "gpu-1"])
        assert_usable()

        page.goto(f"{ui.origin}/?q={trace}")
        page.get_by_role("link", name="Read it from Jaeger").click()
        expect(page.locator(".headline")).to_have_text(verdict)
        page.goto(f"{ui.origin}/traces/{'1' * 32}")
        expect(page.get_by_role("status")).to_contain_text("has no trace")
