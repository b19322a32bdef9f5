"""`python -m demo up` runs three jobs on a cluster and says what befalls them. `down` undoes it."""

import os
import sys
import time
from contextlib import ExitStack

from demo import clusters, jobs
from demo.clusters import Cluster
from demo.jobs import Job
from demo.progress import Progress
from demo.verdicts import Verdicts
from harness.jaeger import Jaeger, Trace
from harness.process import SetupError, free_port
from harness.release import Release, image_values, listening
from harness.tools import CACHE, binaries, say

JAEGER_PORT = 16686


def up(progress: Progress) -> None:
    chosen = jobs.choose(os.environ.get("JOBS", ""))
    cluster = clusters.choose(os.environ.get("CLUSTER", ""))
    progress.tell(f"Using {cluster.description}")
    jaeger, otlp_endpoint = set_up(cluster, progress)
    pages = cluster.page.serve()
    progress.tell(f"Watch the jobs at {pages.jobs}")
    ended = train(chosen, cluster.release, otlp_endpoint, progress)
    for verdicts in ended.values():
        jaeger.wait(verdicts.latest["traceId"], has_both_ranks)

    say("")
    for job, verdicts in ended.items():
        print(f"{job.label:<9}page   {pages.job(verdicts.name)}")
        print(f"{job.label:<9}trace  {jaeger.link(verdicts.latest['traceId'])}")
    path = os.pathsep.join(map(str, cluster.programs()))
    print(f"\nTo look around:    export KUBECONFIG={cluster.kubeconfig} PATH={path}:$PATH")
    print("                   kubectl traintrace list")
    print("Your own script:   docs/tutorial.md")
    print("To remove it:      make down")


def set_up(cluster: Cluster, progress: Progress) -> tuple[Jaeger, str]:
    """Returns Jaeger, and its OTLP endpoint."""
    os.environ["CARGO_TERM_QUIET"] = "true"  # Its progress bar would fight with ours.
    compiled = progress.start("Compiling traintrace", binaries)
    images = cluster.up(progress)
    compiled.result()

    with progress.step("Installing the Helm chart, with Jaeger"):
        release = cluster.release
        release.disconnect()
        port = free_port() if listening(JAEGER_PORT) else JAEGER_PORT
        values = image_values(images.operator) | {
            "replicaCount": 1,
            "traceUrlTemplate": f"http://127.0.0.1:{port}/trace/{{traceId}}",
            "jaeger.enabled": True,
            "jaeger.image": images.jaeger,
            "runtimes.images.torch": images.torch,
        }
        release.install({key: value for key, value in values.items() if value})
        release.kubectl("delete", "trainjobs", "--all", "--cascade=foreground")
        return release.connect(port)


def train(
    chosen: list[Job], release: Release, otlp_endpoint: str, progress: Progress
) -> dict[Job, Verdicts]:
    """Runs the jobs side by side, until each has ended as it is meant to."""
    followed = {}
    with progress.step("Training"), ExitStack() as submitters:
        for job in chosen:
            progress.tell(f"{job.label:<9}$ {job.how}")
            name = submitters.enter_context(job.submit(release, otlp_endpoint))
            if name != job.label:
                progress.tell(f"{job.label:<9}Its TrainJob is named {name}.")
            followed[job] = Verdicts(release, name)

        while running := [job for job in chosen if not followed[job].is_final]:
            time.sleep(1)
            for job in running:
                for line in followed[job].news():
                    progress.tell(f"{job.label:<9}{line}")
                if followed[job].is_final and followed[job].latest["state"] != job.ends:
                    raise SetupError(f"the job {job.label!r} should have ended as {job.ends}")
    return followed


def has_both_ranks(trace: Trace) -> bool:
    return trace.has("trainjob", "rank 0", "rank 1") and len(trace.named("rank.run")) >= 2


def down() -> None:
    if cluster := clusters.chosen():
        clusters.remove(cluster)
        say(f"Removed the demo, which used {cluster.description}.")
        say(f"Its downloads and builds stay in {CACHE} for the next run. You may delete that.")
    else:
        say("No demo is up.")


def main() -> None:
    # An error is told inside, since leaving waits for the builds that are still under way.
    with Progress() as progress:
        try:
            match sys.argv[1:]:
                case ["up"]:
                    up(progress)
                case ["down"]:
                    down()
                case _:
                    sys.exit(__doc__)
        except (SetupError, AssertionError) as error:  # The latter is a wait that gave up.
            say(f"error: {error}")
            sys.exit(1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. `make down` removes what was started.")
