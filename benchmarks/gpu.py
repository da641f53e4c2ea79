"""Maps on a CUDA card, beside fastersom on the same card. Both start from a NumPy array."""

import importlib.util

from benchmarks import maps
from benchmarks.harness import measure
from benchmarks.workloads import WORKLOADS


def run(card, options):
    if (
        not importlib.util.find_spec("torch")
        or not (torch := __import__("torch")).cuda.is_available()
    ):
        print("  skipped: PyTorch sees no CUDA device")
        return
    print(f"  {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name in options.only or ("pixels", "clusters", "fashion", "fashion50"):
        X, shape = WORKLOADS[name].load(), WORKLOADS[name].shape
        peer = measure(maps.fastersom, name, device="cuda")
        peer_qe, peer_te = maps.errors(X, peer.result, shape)
        for algorithm, target in (("auto", 2), ("batch", 1)):
            label = f"{name} {algorithm} on the card / fastersom"
            ours = measure(maps.ours, name, algorithm=algorithm, device="cuda")
            qe, te = maps.errors(X, card.compare(label, ours, peer, target)[0], shape)
            card.at_most(f"{label}, QE", qe / peer_qe, 1.01)
            card.at_most(f"{label}, TE above", te - peer_te, 0.02)
        print(f"  {name} auto on the processor: {measure(maps.ours, name).seconds:.4g} s")
