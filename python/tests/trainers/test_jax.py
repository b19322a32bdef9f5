"""JAX has ranks, compiles and stacks to give, and no steps."""

from harness.process import free_port


def test_two_processes_join_and_compile(jobs):
    pods, address = [jobs(), jobs()], f"127.0.0.1:{free_port()}"

    def report(pod, phase, function):
        def matches(heartbeat):
            return any(
                rank["phase"] == phase and function in (it["function"] for it in rank["stack"])
                for rank in heartbeat["ranks"]
                if "stack" in rank
            )

        pod.operator.reply["detail"] = True
        [rank] = pod.operator.next(matches)["ranks"]
        return rank["rank"], rank["worldSize"]

    programs = [pods[0].start("descend.py", address, "0")]
    assert report(pods[0], "joining", "initialize") == (0, 2)
    programs.append(pods[1].start("descend.py", address, "1"))
    assert [report(pod, "compiling", "step") for pod in pods] == [(0, 2), (1, 2)]

    for program in programs:
        program.process.stdin.close()
    for pod, program in zip(pods, programs, strict=True):
        assert program.finish().warnings == []
        [rank] = pod.operator.heartbeats[-1]["ranks"]
        assert rank["seconds"]["compile"] > 0
        assert rank["step"] == 0 and not {"totalSteps", "loss", "pace"} & set(rank)
