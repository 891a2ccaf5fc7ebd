"""The proxy's counts, for Prometheus."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from aec.serving.proxy import Proxy

COUNTERS = {
    "answers": ("tool", "Requests that memory answered."),
    "model_calls": (None, "Requests that went to the model."),
    "tokens_saved": (None, "Tokens of the requests that memory answered, at four characters each."),
    "checks": (None, "Answers that memory would have given in conversations that were left to the model."),
    "checks_needed": (None, "Those of them that the model made too."),
    "checks_tokens": (None, "The tokens that those would have saved."),
    "not_understood": (None, "Requests and replies that were passed on unread."),
    "failures": ("stage", "Times that memory failed."),
    "late": (None, "Requests that went to the model because memory was too slow."),
    "upstream_errors": ("status", "Error statuses from the upstream, and times that it was unreachable."),
    "stored": (None, "Conversations stored in the memory."),
    "fits": (None, "Fits that have finished."),
}


class Metrics(Collector):
    def __init__(self, proxy: Proxy) -> None:
        self._proxy = proxy

    def collect(self) -> Iterator[Metric]:
        proxy = self._proxy
        for name, (label, meaning) in COUNTERS.items():
            family = CounterMetricFamily(f"aec_{name}", meaning, labels=[label] if label else [])
            for value, count in (proxy.by_label(name) if label else {"": proxy.total(name)}).items():
                family.add_metric([value] if label else [], count)
            yield family
        yield GaugeMetricFamily("aec_open_conversations", "Conversations that have not ended.", len(proxy.tracker))
        yield GaugeMetricFamily("aec_fitting", "Whether a fit is under way.", proxy.fitting)
        fitted = proxy.adviser.predictor.conversations
        yield GaugeMetricFamily("aec_fitted_conversations", "Conversations that the last fit saw.", fitted)
