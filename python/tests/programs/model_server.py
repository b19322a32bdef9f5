"""A KServe model server: a transformer if given --predictor_host, and otherwise a predictor."""

import grpc
import kserve
import uvicorn
from kserve.errors import InvalidInput
from kserve.protocol.rest.multiprocess.server import RESTServerProcess

import traintrace

traintrace.configure()

# KServe has no setting for the address that it listens on.
configure_http, listen = uvicorn.Config.__init__, grpc.aio._server.Server.add_insecure_port
uvicorn.Config.__init__ = lambda *args, host, **rest: configure_http(*args, **rest)
grpc.aio._server.Server.add_insecure_port = lambda server, address: listen(
    server, address.replace("[::]", "127.0.0.1")
)
# Nor for the five seconds after which it kills a worker that is still starting.
RESTServerProcess.is_alive.__defaults__ = (300,)


class Predictor(kserve.Model):
    def __init__(self, name):
        super().__init__(name)
        self.load()

    def load(self):
        return super().load()

    def predict(self, payload, headers=None):
        if isinstance(payload, dict):
            if not payload["instances"]:
                raise InvalidInput("nothing to predict")
            return {"predictions": [1 / number for number in payload["instances"]]}
        output = kserve.InferOutput("y", [1], "FP32", [1 / payload.inputs[0].as_numpy().item()])
        return kserve.InferResponse("1", self.name, [output])

    async def explain(self, payload, headers=None):
        return {"because": "division"}


class Transformer(kserve.Model):
    async def preprocess(self, payload, headers=None):
        traintrace.get_tracer().start_span("tokenize").end()
        return await super().preprocess(payload, headers)


if __name__ == "__main__":
    model = (Transformer if kserve.model_server.args.predictor_host else Predictor)("m")
    model.ready = True
    kserve.ModelServer().start([model])
