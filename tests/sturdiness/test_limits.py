"""Each stated limit is refused before the memory or time is spent."""

import subprocess
import sys
from pathlib import Path

import pytest

# Each would need far more than the cap, or never end.
REFUSALS = {
    "hk.SOM((1001, 1000)).fit(X)": "1,000,000",
    "hk.SOM((1, 10_001)).fit(X)": "10,000",
    "hk.SOM((1000, 1000)).fit(np.eye(251))": "250,000,000",
    "hk.SOM(n_epochs=10**9).fit(X)": "1,000,000",
    "hk.report(hk.SOM.from_codebook(np.zeros((201, 200, 4))), X, 'page')": "40,000",
    "hk.TableMap(encode=['a']).fit({'a': [f'x{n}' for n in range(201)]})": "200",
    "hk.PatternAssociator().fit(wide, wide)": "1,000,000,000",
    "hk.PatternAssociator('willshaw').fit(*[np.ones((1, 200_000))] * 2)": "limit",
    "hk.Hopfield().fit(wide)": "1,000,000,000",
    "hk.LinearAutoassociator().fit(wide)": "1,000,000,000",
    "hk.SparseAutoassociator().fit(wide)": "1,000,000,000",
    "hk.BidirectionalMemory().fit(wide, wide)": "1,000,000,000",
    "hk.Layer(40_000).fit(wide)": "1,000,000,000",
    "hk.InfoMax(40_000).fit(wide)": "1,000,000,000",
    "hk.Network([50_000]).fit(wide, [0])": "20,000,000",
    "hk.Leabra([40_000]).fit(wide, [[0, 1]])": "limit",
    "hk.lesion(hk.PatternAssociator('willshaw').fit(wide, wide), synapses=0.5)": "50,000,000",
    "hk.RescorlaWagner().fit('999999999 A+')": "1,000,000",
    "hk.patterns.random(10**6, 10**6)": "limit",
    "hk.Project.open(file('a.cf', 'NODES: nodes = 90000 inputs = 1 outputs = 1 '"
    "'output node is 1 CONNECTIONS: groups = 0'))": "50,000,000",
    "hk.Project.open(BUNDLED / 'xor').inputs(file('a.data', 'localist 999999999999 1'))": "line 1",
    "hk.read_codebook(file('a.cod', '99999 hexa 9999 9999 1'))": "a.cod",
    "hk.read_table(file('a.svm', '900000000:1'))": "100,000",
}
PROGRAM = """
import resource, sys, time
from pathlib import Path
import numpy as np, hebbkit as hk
from hebbkit.io.tlearn.project import BUNDLED

def file(name, text):
    Path(name).write_text(text)
    return Path(name)

X, wide = np.eye(4), np.ones((1, 40_000))
hk.TableMap().fit(X), [getattr(hk, name) for name in hk.__all__]
used = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 10**9,) * 2)
for line in sys.argv[1:]:
    try:
        eval(line)
        print("accepted")
    except (hk.InputError, MemoryError) as error:
        print(repr(error))
"""


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="caps memory as Linux does")
def test_limits_hold_within_a_gigabyte():
    command = [sys.executable, "-c", PROGRAM, *REFUSALS]
    printed = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, timeout=120, check=True
    ).stdout
    answers = dict(zip(REFUSALS, printed.splitlines(), strict=True))
    assert {
        line: said
        for line, said in answers.items()
        if not said.startswith("InputError") or REFUSALS[line] not in said
    } == {}
