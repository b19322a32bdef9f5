"""What healthy scripts do between steps. Each lasts about `seconds`, wherever `when` holds."""

from drills.script import Script


def evaluates(script: Script, when: str, seconds: float) -> None:
    evaluate = f"""
        @torch.no_grad()
        def evaluate(layers):
            layers.eval()
            for batch in DataLoader(torch.zeros({round(seconds * 10)}, 8)):
                layers(batch)
                time.sleep(0.1)
            layers.train()
    """
    script.plant("functions", evaluate)
    script.plant("step", f"if {when}:\n    evaluate(layers)")


def saves(script: Script, when: str, seconds: float) -> None:
    large = f"""
        class LargeState:
            def __reduce__(self):
                time.sleep({seconds})
                return dict, ()
    """
    script.plant("functions", large)
    state = "[layers.state_dict(), LargeState()]"
    script.plant("step", f"if {when}:\n    torch.save({state}, f'large-{{RANK}}.pt')")


def compiles(script: Script, when: str, seconds: float) -> None:
    """The real Dynamo, with a backend that is slow and needs no C++ compiler."""
    backend = f"""
        def backend(graph, inputs):
            time.sleep({seconds})
            return graph.forward

        @torch.compile(backend=backend, dynamic=False)
        def norm(values):
            return values.pow(2).sum().sqrt()
    """
    script.plant("functions", backend)
    script.plant("step", f"if {when}:\n    norm(torch.ones(step + 2))")
