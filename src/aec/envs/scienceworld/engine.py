"""ScienceWorld's simulator, in a Java process of its own."""

from typing import Any

from aec.core.errors import needs_extra
from aec.envs.java import java_call, starting_java

with needs_extra("scienceworld", "ScienceWorld"):
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
    from scienceworld.constants import BASEPATH, ID2TASK, JAR_PATH

TASKS: list[str] = list(ID2TASK.values())


class Engine:
    """The package's own wrapper fetches a list one item at a time, which costs more than the step does."""

    def __init__(self) -> None:
        with starting_java("ScienceWorld"):
            port, self.process = launch_gateway(
                classpath=JAR_PATH, javaopts=["-XX:+UseSerialGC"], die_on_exit=True, cwd=BASEPATH, return_proc=True
            )
            self._gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port))
            self._simulator = self._gateway.jvm.scienceworld.runtime.pythonapi.PythonInterface()
            self._join = self._gateway.jvm.String.join

    def call(self, method: str, *arguments: Any) -> Any:
        with java_call("ScienceWorld"):
            return getattr(self._simulator, method)(*arguments)

    def strings(self, method: str) -> list[str]:
        with java_call("ScienceWorld"):
            return self._join("\n", self.call(method)).splitlines()

    def numbers(self, method: str) -> list[int]:
        with java_call("ScienceWorld"):
            return list(self.call(method))

    def close(self) -> None:
        self._gateway.close()
        with self.process:
            self.process.kill()
